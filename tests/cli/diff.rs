//! `diff`.

use crate::support::{Shell, fixture, zip};

#[test]
fn planted_changes_are_found_and_trip_only_their_gates() {
    let shell = Shell::new();
    shell.write(
        "p-1.0-py3-none-any.whl",
        zip(&[
            ("p/libk-0a1b2c3d.so.1", &fixture("v1.fatbin")),
            ("p/same.so", &fixture("gap.so")),
        ]),
    );
    shell.write(
        "p-1.1-py3-none-any.whl",
        zip(&[
            ("p/same.so", &fixture("gap.so")),
            ("p/libk-99ffee00.so.2", &fixture("v2.fatbin")),
        ]),
    );
    let diff = "diff p-1.0-py3-none-any.whl p-1.1-py3-none-any.whl";
    let changes = shell.column(1, diff, "changes", "what/name");
    for expected in [
        "coverage/sm_80",
        "spills/hungry",
        "kernel-removed/_Z7removedPi",
        "kernel-added/_Z5addedPi",
        "kernel-changed/_Z7retypedPl",
    ] {
        assert!(changes.contains(expected), "{expected} is not in {changes}");
    }
    assert!(changes.starts_with("coverage/") && !changes.contains("file-"));
    for (gates, status) in [
        ("coverage", 1),
        ("spills", 1),
        ("driver,size=5%", 0),
        ("registers", 0),
    ] {
        shell.expect(status, &format!("{diff} --fail-on {gates}"));
    }
}

#[test]
fn growth_trips_the_size_gate() {
    let shell = Shell::new();
    shell.expect(1, "diff v2.fatbin v1.fatbin --fail-on size=5%");
}

#[test]
fn more_gaps_for_a_gpu_are_worse() {
    let shell = Shell::new();
    shell.write(
        "one_gap.fatbin",
        ["zstd.fatbin", "lz4.fatbin", "cuda12.fatbin"]
            .map(fixture)
            .concat(),
    );
    shell.write(
        "two_gaps.fatbin",
        ["zstd.fatbin", "cuda12.fatbin", "cuda12.fatbin"]
            .map(fixture)
            .concat(),
    );
    assert!(
        shell
            .column(
                1,
                "diff one_gap.fatbin two_gaps.fatbin --fail-on coverage",
                "changes",
                "name/worse"
            )
            .contains("sm_90/true")
    );
}

#[test]
fn another_codec_is_the_same_code() {
    let shell = Shell::new();
    shell.expect(0, "diff lz4.fatbin zstd.fatbin");
}

#[test]
fn a_newer_toolkit_trips_the_driver_gate() {
    let shell = Shell::new();
    shell.expect(1, "diff cuda12.cubin a.sm_80.cubin --fail-on driver");
}

#[test]
fn two_files_without_device_code_are_not_called_the_same() {
    let shell = Shell::new();
    shell.write("notes.txt", "text");
    shell.says(1, "diff notes.txt notes.txt", &["Neither has device code"]);
}
