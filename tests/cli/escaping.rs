//! Text from a file stays text, in every format.

use crate::support::{Shell, zip};

const HOSTILE: &str = "=cmd|'x'<b>&\u{1b}[31m\n::error::\u{9b}/../../..\\evil.cu";
const COMMON_FORMATS: &[&str] = &["table", "json", "csv", "markdown"];

/// `k.zip` holds a fatbin whose member name and source name are both hostile.
fn shell_with_hostile_names() -> Shell {
    let shell = Shell::new();
    shell
        .command([
            "pack",
            "a.sm_80.cubin",
            "--ident",
            HOSTILE,
            "-o",
            "k.fatbin",
        ])
        .assert()
        .success();
    shell.write(
        "k.zip",
        zip(&[("../../up.fatbin", &shell.read("k.fatbin"))]),
    );
    shell
}

#[track_caller]
fn assert_stays_text(status: i32, command: &str, formats: &[&str]) {
    let shell = shell_with_hostile_names();
    for &format in formats {
        let printed = shell.expect(status, &format!("{command} k.zip --format {format}"));
        // The main lists of these two have no column for a source.
        let omits_name =
            format == "csv" && (command.starts_with("check") || command.starts_with("info"));
        assert!(omits_name || printed.contains("cmd"), "{format}: {printed}");

        assert!(
            !printed.contains(['\u{1b}', '\u{9b}']),
            "{format}: {printed}"
        );
        assert!(
            !printed
                .lines()
                .any(|line| line.trim_start().starts_with("::error::")),
            "{format}: {printed}"
        );
        match format {
            "markdown" | "junit" => assert!(!printed.contains("<b>"), "{printed}"),
            "csv" => assert!(
                !printed.contains(",=cmd") && !printed.contains("\n=cmd"),
                "{printed}"
            ),
            _ => {}
        }
    }
}

#[test]
fn in_list() {
    assert_stays_text(0, "list", COMMON_FORMATS);
}

#[test]
fn in_info() {
    assert_stays_text(0, "info --container 0", COMMON_FORMATS);
}

#[test]
fn in_select() {
    assert_stays_text(1, "select --arch 9.0", COMMON_FORMATS);
}

#[test]
fn in_size() {
    assert_stays_text(0, "size --by source", COMMON_FORMATS);
}

#[test]
fn in_check() {
    assert_stays_text(
        1,
        "check --arch 9.0",
        &[COMMON_FORMATS, &["junit", "github"]].concat(),
    );
}

#[test]
fn in_the_names_of_extracted_files() {
    let paths = shell_with_hostile_names().column(0, "extract k.zip -o out", "written", "path");
    assert_eq!(paths, "out/up.0.evil.sm_80.cubin");
}
