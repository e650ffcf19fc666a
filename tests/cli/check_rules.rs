//! The rules of `check` beyond coverage, and accepting their failures.

use crate::support::{Shell, ar, fixture, zip};

#[track_caller]
fn violations(shell: &Shell, arguments: &str) -> String {
    shell.column(
        1,
        &format!("check {arguments}"),
        "violations",
        "rule/arch/kernels",
    )
}

#[track_caller]
fn check_with_config(shell: &Shell, status: i32, config: &str, phrases: &[&str]) {
    shell.write("fatbin.toml", config);
    shell.says(status, "check gap.so --config fatbin.toml", phrases);
}

fn waiver(pattern: &str) -> String {
    format!("version = 1\narch = [8.0, \"9.0\"]\n[[waiver]]\n{pattern}\nreason = \"by design\"\n")
}

#[test]
fn a_forbidden_label_fails() {
    let shell = Shell::new();
    assert_eq!(
        violations(&shell, "a.o --forbid compute_90"),
        "forbid/compute_90/[]"
    );
}

#[test]
fn an_image_that_nothing_needs_fails() {
    let shell = Shell::new();
    assert_eq!(
        violations(&shell, "a.o --arch 8.6,9.0 --no-extra"),
        "no-extra/compute_90/[]"
    );
    shell.expect(
        0,
        "check whole.so --arch 8.0,9.0+PTX --no-extra --forbid 75 --scope file",
    );
}

#[test]
fn debug_builds_fail_and_line_information_passes() {
    let shell = Shell::new();
    assert_eq!(
        violations(&shell, "debug.o --no-debug"),
        "no-debug/sm_90/[]"
    );
    shell.expect(0, "check lines.o --no-debug --max-size 1MB");
}

#[test]
fn too_much_code_fails() {
    let shell = Shell::new();
    assert_eq!(violations(&shell, "a.o --max-size 1k"), "max-size/null/[]");
}

#[test]
fn a_spilling_kernel_fails() {
    let shell = Shell::new();
    assert_eq!(
        violations(&shell, "v2.fatbin --no-spills"),
        r#"no-spills/sm_90/["hungry"]"#
    );
    shell.expect(0, "check v1.fatbin --no-spills --max-registers 64");
}

#[test]
fn too_much_stack_fails() {
    let shell = Shell::new();
    assert_eq!(
        violations(&shell, "v2.fatbin --max-stack 128"),
        r#"max-stack/sm_90/["recursive"]"#
    );
}

#[test]
fn limits_on_ptx_alone_cannot_pass() {
    let shell = Shell::new();
    shell.says(
        1,
        "check resources.ptx --no-spills",
        &["the spill count is not known"],
    );
}

#[test]
fn a_required_symbol_must_be_defined_for_every_requirement() {
    let shell = Shell::new();
    shell.expect(
        0,
        "check v1.fatbin --arch 8.0,9.0 --require-symbol weights --require-symbol retyped",
    );
    assert_eq!(
        violations(
            &shell,
            "v1.fatbin --arch 8.0,9.0 --require-symbol clustered"
        ),
        r#"require-symbol/sm_80/["clustered"]"#
    );
}

#[test]
fn an_undefined_name_is_no_definition() {
    let shell = Shell::new();
    shell.expect(1, "check v1.fatbin --require-symbol vprintf");
}

#[test]
fn a_waiver_accepts_by_file_source_or_kernel() {
    let shell = Shell::new();
    for pattern in [
        "file = \"gap.*\"",
        "source = \"b.cu\"\narch = \"9.0\"",
        "kernel = \"k?\"",
    ] {
        check_with_config(
            &shell,
            0,
            &waiver(pattern),
            &["Accepted: 1 failure (by design)"],
        );
    }
}

#[test]
fn a_waiver_that_matches_nothing_is_reported() {
    let shell = Shell::new();
    for pattern in [
        "source = \"a.cu\"",
        "kernel = \"ka\"",
        "source = \"b.cu\"\narch = 8.0",
        "file = \"*\"\nrule = \"no-spills\"",
    ] {
        check_with_config(&shell, 1, &waiver(pattern), &["unused waiver"]);
    }
}

#[test]
fn a_config_is_read_as_people_save_it() {
    let shell = Shell::new();
    check_with_config(
        &shell,
        0,
        "\u{feff}Version = 1\r\n  ARCH = \" SM_90 \"\r\nScope = \"File\"\r\nallow_jit = true\r\n",
        &["Passed"],
    );
}

#[test]
fn a_bad_config_says_what_is_wrong() {
    let shell = Shell::new();
    check_with_config(
        &shell,
        2,
        "arch = \"9.0\"\nalow-jit = true",
        &["fatbin.toml", "alow-jit"],
    );
    check_with_config(&shell, 2, "version = 2", &["version 2"]);
    check_with_config(
        &shell,
        2,
        "arch = \"9.0\"\n[[waiver]]\nfile = \"*\"",
        &["reason"],
    );
}

#[test]
fn a_waiver_for_a_kernel_accepts_its_spills() {
    let shell = Shell::new();
    shell.write(
        "fatbin.toml",
        "no-spills = true\n[[waiver]]\nkernel = \"hungry\"\nreason = \"tuned\"",
    );
    shell.expect(0, "check v2.fatbin --config fatbin.toml");
}

#[test]
fn a_waiver_for_one_kernel_does_not_accept_a_gap_of_several() {
    let shell = Shell::new();
    shell.write(
        "fatbin.toml",
        "arch = 12.0\n[[waiver]]\nkernel = \"hungry\"\nreason = \"not every kernel\"",
    );
    shell.expect(1, "check v2.fatbin --config fatbin.toml");
}

#[test]
fn a_baseline_survives_a_release_and_fails_on_new_gaps() {
    let shell = Shell::new();
    shell.write(
        "p-1.0-py3-none-any.whl",
        zip(&[("p/libk-0a1b2c3d.so.1", &fixture("gap.so"))]),
    );
    shell.write(
        "p-1.1-py3-none-any.whl",
        zip(&[("p/libk-ffee0099.so.2", &fixture("rdc_half_linked.so"))]),
    );
    shell.write(
        "p-1.2-py3-none-any.whl",
        zip(&[("p/libk.so", &fixture("rdc_old.so"))]),
    );
    shell.expect(
        0,
        "check p-1.0-py3-none-any.whl --arch 9.0 --write-baseline known.json",
    );
    // Version 1 of the format, which every later release must read.
    let stored = r#"{"version":1,"accepted":[{"file":"p/libk.so","rule":"coverage","source":"b.cu","arch":"sm_90","count":1}]}"#;
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&shell.read("known.json"))
            .unwrap()
            .to_string(),
        stored
    );
    shell.expect(
        0,
        "check p-1.1-py3-none-any.whl --arch 9.0 --baseline known.json",
    );
    assert_eq!(
        shell.column(
            1,
            "check p-1.2-py3-none-any.whl --arch 9.0 --baseline known.json",
            "gaps",
            "source"
        ),
        "a.cu (device link)"
    );
    shell.expect(
        1,
        "check p-1.1-py3-none-any.whl --arch 9.0,12.0 --baseline known.json",
    );
    shell.expect(2, "check a.o --arch 9.0 --baseline a.ptx");
}

#[test]
fn an_unbounded_stack_is_over_every_limit() {
    Shell::new().says(
        1,
        "check v2.fatbin --max-stack 8GiB",
        &["recursive", "unbounded"],
    );
}

#[test]
fn the_names_of_files_do_not_decide_whether_a_symbol_is_defined() {
    let shell = Shell::new();
    shell.expect(0, "select v2.fatbin --arch 9.0 -o k.cubin");
    for name in ["a", "z"] {
        shell.write(format!("{name}/m.so"), fixture("whole.so"));
        shell.write(format!("{name}/{name}.cubin"), shell.read("k.cubin"));
    }
    let status = |directory| {
        shell
            .run(&format!(
                "check {directory} --arch 9.0 --require-symbol weights"
            ))
            .status
    };
    assert_eq!(status("a"), status("z"));
    assert!(status("a") < 2);
}

#[test]
fn a_bare_image_beside_registered_code_is_extra_however_they_are_grouped() {
    let shell = Shell::new();
    let [object, cubin] = ["a.o", "a.sm_90a.cubin"].map(fixture);
    shell.write("d/a.o", &object);
    shell.write("d/k.cubin", &cubin);
    shell.write("k.a", ar(&[("a.o", &object), ("k.cubin", &cubin)]));
    for path in ["d", "k.a"] {
        let line = format!("check {path} --arch 8.0,9.0+PTX --no-extra");
        assert_eq!(shell.column(1, &line, "violations", "arch"), "sm_90a");
    }
}
