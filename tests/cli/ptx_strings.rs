//! PTX that a program keeps as a plain string, as Rust programs do.

use crate::support::{Shell, fixture};

/// Rust's strings lie back to back, with no NUL between them.
fn with_strings() -> Shell {
    let shell = Shell::new();
    let strings = [
        b"\0see https://example.org/".to_vec(),
        fixture("a.ptx"),
        fixture("resources.ptx"),
        b"called `Option::unwrap()` on a `None` value { x; }".to_vec(),
    ];
    shell.write("program", strings.concat());
    shell
}

#[test]
fn each_text_is_extracted_without_its_neighbours() {
    let shell = with_strings();
    for (number, name) in ["a.ptx", "resources.ptx"].iter().enumerate() {
        let run = shell.run(&format!(
            "extract program --deep --container {number} --stdout"
        ));
        assert_eq!(run.stdout, String::from_utf8(fixture(name)).unwrap());
    }
}

#[test]
fn every_command_points_to_deep() {
    let shell = with_strings();
    for command in [
        "info",
        "list",
        "kernels",
        "check --arch 9.0",
        "select --arch 9.0",
    ] {
        let hint = ["program: it holds PTX", "only --deep reads"];
        shell.says(1, &format!("{command} program"), &hint);
    }
    let notes = &shell.json(1, "check program --arch 9.0")["notes"];
    assert!(notes.to_string().contains("--deep"));
    let deep = shell.expect(0, "check program --arch 9.0 --allow-jit --deep");
    assert!(!deep.contains("--deep"));
}

#[test]
fn check_does_not_advise_passing_over_the_ptx() {
    let printed = with_strings().expect(1, "check program --arch 9.0");
    assert!(printed.contains("Fix: pass --deep"), "{printed}");
    assert!(!printed.contains("--allow-empty"), "{printed}");
}

#[test]
fn the_hint_comes_beside_other_device_code_too() {
    let shell = Shell::new();
    shell.write("k.so", [fixture("whole.so"), fixture("a.ptx")].concat());
    shell.says(0, "check k.so --arch 9.0", &["only --deep reads"]);
}

#[test]
fn ptx_that_is_read_anyway_or_defines_nothing_gets_no_hint() {
    let shell = Shell::new();
    shell.write("compiler", "\0.version 8.0\n.target sm_80\n%s\0");
    let printed = shell.expect(0, "list legacy_elf64.so plain.fatbin a.ptx compiler");
    assert!(!printed.contains("--deep"), "{printed}");
}
