//! `diff` on builds of one source file, each with one planted change.

use crate::support::{Shell, fixture, patched, zip};

const TARGETS: [&str; 3] = ["compute_90", "sm_80", "sm_90"];

/// The `code-changed` rows as `subject/name/arch`, sorted. `--fail-on code` must agree with them.
#[track_caller]
fn changed(shell: &Shell, paths_and_flags: &str, status: i32) -> Vec<String> {
    let line = format!("diff {paths_and_flags} --fail-on code");
    assert_eq!(shell.json(status, &line)["same_code"], status == 0);
    let rows = shell.column(status, &line, "changes", "what/subject/name/arch");
    let rows = rows
        .split(' ')
        .filter_map(|row| row.strip_prefix("code-changed/"));
    let mut rows: Vec<_> = rows.map(str::to_owned).collect();
    rows.sort();
    rows
}

fn on_each_target(things: &[&str]) -> Vec<String> {
    let rows = things
        .iter()
        .flat_map(|thing| TARGETS.map(|target| format!("{thing}/{target}")));
    rows.collect()
}

fn build(change: &str) -> Vec<u8> {
    fixture(&format!("changes_{change}.fatbin"))
}

#[test]
fn a_flipped_sign_names_axpy_alone() {
    let shell = Shell::new();
    for old in ["none", "refactor"] {
        let rows = changed(
            &shell,
            &format!("changes_{old}.fatbin changes_sign.fatbin"),
            1,
        );
        assert_eq!(rows, on_each_target(&["kernel/axpy"]));
    }
}

#[test]
fn a_changed_constant_is_named_alone_with_the_kernel_that_reads_it() {
    let shell = Shell::new();
    let paths = "changes_none.fatbin changes_constant.fatbin";
    assert_eq!(
        changed(&shell, paths, 1),
        on_each_target(&["constant/gain"])
    );
    let report = shell.json(1, &format!("diff {paths}"));
    let last = report["changes"].as_array().unwrap().last().unwrap();
    assert_eq!(last["used_by"], serde_json::json!(["_Z5scalePf"]));
}

#[test]
fn a_harmless_refactor_names_nothing() {
    let shell = Shell::new();
    let paths = "changes_none.fatbin changes_refactor.fatbin";
    assert!(changed(&shell, paths, 0).is_empty());
    // Without a gate, any other byte is still a difference.
    shell.says(1, &format!("diff {paths}"), &["the same in every kernel"]);
    let names = |build| {
        shell.column(
            0,
            &format!("kernels changes_{build}.fatbin --name draw"),
            "kernels",
            "name",
        )
    };
    assert_ne!(names("none"), names("refactor"));
}

#[test]
fn a_callee_a_string_and_an_initialiser_count() {
    assert_eq!(
        changed(
            &Shell::new(),
            "changes_none.fatbin changes_indirect.fatbin",
            1
        ),
        on_each_target(&["kernel/_Z5greeti", "kernel/_Z8activatePf", "variable/seed"])
    );
}

#[test]
fn changed_code_trips_no_other_gate() {
    let gates = "coverage,driver,targets,kernels,bodies,spills,stack,registers,occupancy";
    let line = format!("diff changes_none.fatbin changes_sign.fatbin --fail-on {gates}");
    Shell::new().expect(0, &line);
}

#[test]
fn filters_choose_the_images() {
    let shell = Shell::new();
    for (filter, target) in [
        ("--kind ptx", "compute_90"),
        ("--for a100", "sm_80"),
        ("--arch sm_90", "sm_90"),
    ] {
        let line = format!("changes_none.fatbin changes_sign.fatbin {filter}");
        assert_eq!(changed(&shell, &line, 1), [format!("kernel/axpy/{target}")]);
    }
    shell.expect(
        0,
        "diff v1.fatbin v2.fatbin --for h100 --fail-on coverage,targets",
    );
    shell.expect(1, "diff v1.fatbin v2.fatbin --for a100 --fail-on coverage");
}

#[test]
fn a_name_keeps_that_kernel_and_what_it_reads() {
    let shell = Shell::new();
    let paths = "changes_none.fatbin changes_constant.fatbin";
    let rows = changed(&shell, &format!("{paths} --name 'scale(float *)'"), 1);
    assert_eq!(rows, on_each_target(&["constant/gain"]));
    assert!(changed(&shell, &format!("{paths} --name axpy"), 0).is_empty());
    shell.expect(0, &format!("diff {paths} --name axpy"));
    shell.says(
        2,
        &format!("diff {paths} --name axpy --fail-on size"),
        &["leave out --name"],
    );
}

#[test]
fn a_name_from_the_old_build_follows_new_parameters() {
    let line = "diff v1.fatbin v2.fatbin --name 'retyped(int*)' --arch 90";
    let changes = Shell::new().column(1, line, "changes", "what/name");
    assert!(
        changes.starts_with("kernel-changed/_Z7retypedPl"),
        "{changes}"
    );
    assert!(changes.ends_with("code-changed/_Z7retypedPl"), "{changes}");
}

#[test]
fn a_filter_that_finds_nothing_proves_nothing() {
    let shell = Shell::new();
    let diff = "diff changes_none.fatbin changes_none.fatbin --fail-on code";
    shell.says(
        1,
        &format!("{diff} --name axpi"),
        &["no kernel matches", "did you mean 'axpy'"],
    );
    shell.says(
        1,
        &format!("{diff} --arch 120"),
        &["no image matches", "changes_none.fatbin has ", "sm_80"],
    );
}

#[test]
fn namesakes_that_swap_their_code_are_seen() {
    let shell = Shell::new();
    let write = |name, changes: &[&str]| {
        shell.write(
            name,
            changes
                .iter()
                .flat_map(|change| build(change))
                .collect::<Vec<_>>(),
        )
    };
    write("first.fatbin", &["none", "constant"]);
    write("swapped.fatbin", &["constant", "none"]);
    write("twice.fatbin", &["none", "none"]);
    assert_eq!(
        changed(&shell, "first.fatbin swapped.fatbin", 1),
        on_each_target(&["constant/gain"])
    );
    // A second copy of a kernel is harmless; one of a variable is not.
    assert!(changed(&shell, "changes_none.fatbin twice.fatbin --name axpy", 0).is_empty());
    assert_eq!(
        changed(&shell, "changes_none.fatbin twice.fatbin --name scale", 1),
        on_each_target(&["constant/gain"])
    );
}

#[test]
fn kernels_files_and_targets_that_come_or_go_fail() {
    let shell = Shell::new();
    shell.write(
        "more.fatbin",
        [build("none"), fixture("zstd.fatbin")].concat(),
    );
    shell.expect(1, "diff changes_none.fatbin more.fatbin --fail-on code");
    shell.expect(1, "diff more.fatbin changes_none.fatbin --fail-on code");

    shell.write("one.zip", zip(&[("a.fatbin", &build("none"))]));
    shell.write(
        "two.zip",
        zip(&[("a.fatbin", &build("none")), ("b.fatbin", &build("none"))]),
    );
    shell.expect(1, "diff one.zip two.zip --fail-on code");

    shell.expect(0, "prune changes_none.fatbin --arch 9.0 -o pruned.fatbin");
    shell.expect(1, "diff changes_none.fatbin pruned.fatbin --fail-on code");
    let rows = changed(&shell, "changes_none.fatbin pruned.fatbin --name axpy", 1);
    assert!(rows.contains(&"kernel/axpy/sm_80".into()));
}

#[test]
fn images_that_cannot_be_taken_apart_pass_only_with_the_same_bytes() {
    let shell = Shell::new();
    shell.write(
        "other.spv",
        patched(fixture("k.spv"), b"OpenCL.std", 0, b"o"),
    );
    shell.expect(0, "diff k.spv k.spv --fail-on code");
    shell.says(
        1,
        "diff k.spv other.spv --fail-on code",
        &["Not compared", "cannot be taken apart"],
    );
}

#[test]
fn a_file_that_was_not_read_fails_until_it_is_excluded() {
    let shell = Shell::new();
    shell.write(
        "p.zip",
        zip(&[
            ("a.fatbin", &build("none")),
            ("libk.so", b"of no known format"),
        ]),
    );
    let report = shell.run("diff p.zip p.zip --fail-on code");
    assert_ne!(report.status, 0, "{}", report.stdout);
    shell.expect(0, "diff p.zip p.zip --fail-on code --exclude '*.so'");
}

#[test]
fn ptx_and_values_are_listed_without_a_disassembler() {
    let shell = Shell::new();
    shell.snapshot(
        "diff_ptx",
        "diff changes_refactor.fatbin changes_sign.fatbin --kind ptx --sass",
    );
    shell.snapshot(
        "diff_constant",
        "diff changes_none.fatbin changes_constant.fatbin --for h100 --sass",
    );
    shell.says(
        2,
        "diff changes_none.fatbin changes_sign.fatbin --sass",
        &["axpy", "nvdisasm"],
    );
}
