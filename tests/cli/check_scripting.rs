//! What the Python package, the CMake module and the action ask of `check`.

use crate::support::{Shell, fixture, zip};

#[test]
fn the_default_list_gives_way_to_the_configs() {
    let shell = Shell::new();
    shell.write("promise.toml", "arch = '8.0 9.0'");
    shell.write("rules.toml", "no-debug = true");
    shell.expect(1, "check gap.so --config promise.toml --default-arch 8.0");
    shell.expect(0, "check gap.so --config rules.toml --default-arch 8.0");
    shell.expect(1, "check gap.so --config rules.toml --default-arch 9.0");
}

#[test]
fn a_check_of_no_gpu_can_be_refused() {
    let shell = Shell::new();
    shell.write("rules.toml", "no-debug = true");
    shell.write("expect.toml", "[[expect]]\nfile = 'gap.so'\narch = '8.0'");
    shell.expect(0, "check gap.so --config rules.toml");
    shell.says(
        2,
        "check gap.so --config rules.toml --require-arch",
        &["no GPU was checked"],
    );
    shell.expect(0, "check gap.so --config expect.toml --require-arch");
}

#[test]
fn the_summary_is_the_markdown_report() {
    let shell = Shell::new();
    let check = "check gap.so --arch 8.0,9.0";
    let log = shell.expect(1, &format!("{check} --format github --summary s.md"));
    assert_eq!(log, shell.expect(1, &format!("{check} --format github")));
    let markdown = shell.run(&format!("{check} --format markdown")).stdout;
    assert_eq!(String::from_utf8(shell.read("s.md")).unwrap(), markdown);

    shell.expect(2, &format!("{check} --summary gap.so"));
    assert!(shell.read("gap.so") == fixture("gap.so"));
}

#[test]
fn a_config_that_a_list_passes_over_is_mentioned() {
    let shell = Shell::new();
    shell.write("fatbin.toml", "arch = '9.0'");
    shell.says(
        0,
        "check gap.so --arch 8.0",
        &["fatbin.toml is read only with --config"],
    );
    let printed = shell.expect(0, "check gap.so --arch 8.0 --write-config fatbin.toml");
    assert!(!printed.contains("is read only"), "{printed}");
}

#[test]
fn a_name_in_an_error_is_no_workflow_command() {
    let shell = Shell::new();
    shell.write(
        "p.whl",
        zip(&[("p/##[warning]hi.so", &fixture("whole.so")[..200])]),
    );
    let run = shell.run("check p.whl --arch 9.0 --format github");
    assert!(run.stderr.contains("p/## [warning]hi.so"), "{}", run.stderr);
    assert!(!run.stderr.contains("##["));
}
