//! The rules about kernel bodies. `tests/fixtures/src/gated.cu` says what each fixture holds.

use crate::support::{Shell, fixture, patched, zip};

const KEYS: &str = "rule/severity/arch/name/body";

#[track_caller]
fn findings(shell: &Shell, status: i32, arguments: &str) -> String {
    shell.column(
        status,
        &format!("check {arguments}"),
        "kernel_findings",
        KEYS,
    )
}

#[test]
fn a_gpu_that_takes_an_older_gpus_stub_fails() {
    let shell = Shell::new();
    let line = "gated_stale.o --arch 9.0 --allow-jit";
    assert_eq!(
        findings(&shell, 1, line),
        "stale/fail/sm_90/attention/printf"
    );
    shell.says(
        1,
        &format!("check {line}"),
        &["gated.cu", "FATAL: attention needs sm_80", "code=sm_90"],
    );
    assert_eq!(
        shell.column(1, &format!("check {line}"), "requirements", "ok"),
        "false"
    );
}

#[test]
fn a_stub_for_a_gpu_older_than_any_body_is_by_design() {
    let line = "gated_stale.o --arch 7.5,8.0 --allow-jit --strict";
    assert_eq!(findings(&Shell::new(), 0, line), "");
}

#[test]
fn stale_ptx_that_is_asked_for_on_behalf_of_later_gpus_warns() {
    assert_eq!(
        findings(&Shell::new(), 0, "gated_stale.o --arch 8.0,compute_75"),
        "stale/warn/compute_75/attention/printf"
    );
}

#[test]
fn no_kernels_judges_containers_alone() {
    let shell = Shell::new();
    assert_eq!(
        findings(
            &shell,
            0,
            "gated_stale.o --arch 9.0 --allow-jit --no-kernels"
        ),
        ""
    );
    for demand in ["--scope kernel", "--require-kernel sound"] {
        shell.says(
            2,
            &format!("check a.o --arch 9.0 --no-kernels {demand}"),
            &["no-kernels"],
        );
    }
}

#[test]
fn a_stub_that_hides_a_body_which_the_gpu_could_run_warns() {
    let shell = Shell::new();
    assert_eq!(
        findings(&shell, 0, "gated_shadowed.o --arch 8.6,8.9,9.0"),
        "shadowed/warn/sm_89/attention/empty"
    );
    assert_eq!(
        findings(&shell, 1, "gated_shadowed.o --arch 8.9 --strict"),
        "shadowed/fail/sm_89/attention/empty"
    );
}

#[test]
fn a_trap_in_every_image_warns_and_names_the_target_that_it_needs() {
    let shell = Shell::new();
    assert_eq!(
        findings(&shell, 0, "gated_traps.o --arch 9.0"),
        "traps-everywhere/warn/null/hopper_gemm/trap"
    );
    shell.says(
        0,
        "check gated_traps.o --arch 9.0",
        &[
            "built for sm_90, needs sm_90a",
            "Arch conditional",
            "code=sm_90a",
        ],
    );
    shell.expect(1, "check gated_traps.o --arch 9.0 --scope kernel");
}

#[test]
fn a_source_file_of_stubs_warns_and_cubs_placeholder_is_not_counted() {
    assert_eq!(
        findings(&Shell::new(), 0, "gated_dead.o --arch 8.0"),
        "dead-source/warn/null/_Z11hopper_onlyILi1EEvPi/empty \
         dead-source/warn/null/_Z11hopper_onlyILi2EEvPi/empty"
    );
}

#[test]
fn cubs_placeholder_is_never_the_example() {
    for format in ["table", "junit", "github"] {
        let printed = Shell::new().expect(
            1,
            &format!("check gated_dead.o --arch 9.0 --format {format}"),
        );
        assert!(!printed.contains("EmptyKernel"), "{printed}");
    }
}

#[test]
fn a_missing_kernel_warns_only_if_the_host_names_it() {
    assert_eq!(
        findings(&Shell::new(), 0, "gated_missing.o --arch 8.0,9.0"),
        "missing/warn/sm_80/launched_by_host/missing"
    );
}

#[test]
fn a_template_that_only_the_host_instantiates_is_missing() {
    let shell = Shell::new();
    let report = shell.json(0, "check gated_host_only.o --arch 9.0");
    let [finding] = &report["kernel_findings"].as_array().unwrap()[..] else {
        panic!("{report}");
    };
    assert_eq!(finding["rule"], "missing");
    let name = finding["name"].as_str().unwrap();
    assert_eq!(fatbinkit::demangle::full(name), "void fill<float>(float*)");
}

#[test]
fn a_kernel_whose_every_image_was_pruned_away_is_missing() {
    let shell = Shell::new();
    shell.expect(0, "prune gated_missing.o --arch 8.0 -o pruned.o");
    shell.says(
        0,
        "check pruned.o --arch 8.0",
        &["missing", "launched_by_host"],
    );
}

#[test]
fn scope_kernel_demands_a_body_wherever_any_image_has_one() {
    let shell = Shell::new();
    assert_eq!(
        findings(&shell, 1, "gated_shadowed.o --arch 8.0,9.0 --scope kernel"),
        "hollow/fail/sm_90/attention/empty"
    );
    assert_eq!(
        findings(&shell, 1, "gated_missing.o --arch 9.0 --scope kernel"),
        "missing/fail/sm_90/unknown_to_host/missing"
    );
    shell.expect(0, "check gated_dead.o whole.so --arch 8.0 --scope kernel");
}

#[test]
fn a_required_kernel_must_exist_and_have_a_body() {
    let shell = Shell::new();
    let line = "gated_shadowed.o --arch 8.0,9.0 --require-kernel";
    assert_eq!(findings(&shell, 0, &format!("{line} s*")), "");
    assert_eq!(
        findings(&shell, 1, &format!("{line} att*")),
        "hollow/fail/sm_90/attention/empty"
    );
    assert_eq!(
        shell.column(1, &format!("check {line} softmax*"), "violations", "rule"),
        "require-kernel"
    );
    shell.expect(
        1,
        "check gated_dead.o --arch 8.0 --require-kernel 'hopper_only<1>'",
    );
}

#[test]
fn waiving_a_gap_does_not_waive_a_required_kernel_in_it() {
    let shell = Shell::new();
    shell.write(
        "c.toml",
        "arch = '9.0'\nrequire-kernel = 'kb'\n\
         [[waiver]]\nsource = 'b.cu'\nrule = 'coverage'\nreason = 'older GPUs only'",
    );
    assert_eq!(
        findings(&shell, 1, "gap.so --config c.toml"),
        "missing/fail/sm_90/kb/missing"
    );
}

#[test]
fn among_bare_images_any_one_may_supply_a_demanded_kernel() {
    let shell = Shell::new();
    shell.expect(0, "extract gated_shadowed.o -o images");
    for demand in ["--require-kernel attention", "--scope kernel"] {
        assert_eq!(
            findings(&shell, 0, &format!("images --arch 8.0 {demand}")),
            ""
        );
        assert_eq!(
            findings(&shell, 1, &format!("images --arch 9.0 {demand}")),
            "hollow/fail/sm_90/attention/empty"
        );
    }
}

#[test]
fn a_hollow_kernel_does_not_meet_require_symbol() {
    let shell = Shell::new();
    shell.expect(
        0,
        "check gated_shadowed.o --arch 8.0 --require-symbol attention",
    );
    shell.says(
        1,
        "check gated_shadowed.o --arch 9.0 --require-symbol attention",
        &["is hollow"],
    );
}

#[test]
fn a_waiver_accepts_one_rule_for_one_kernel() {
    let shell = Shell::new();
    for (rule, kernel, status) in [
        ("stale", "att*", 0),
        ("stale", "sound", 1),
        ("shadowed", "att*", 1),
    ] {
        shell.write(
            "c.toml",
            format!(
                "arch = '9.0'\nallow-jit = true\n\
                 [[waiver]]\nrule = '{rule}'\nkernel = '{kernel}'\nreason = 'never launched'"
            ),
        );
        shell.expect(status, "check gated_stale.o --config c.toml");
    }
}

#[test]
fn a_baseline_accepts_the_kernels_of_today_and_no_other() {
    let shell = Shell::new();
    let line = "check gated_shadowed.o --scope kernel --strict";
    shell.expect(0, &format!("{line} --arch 8.9 --write-baseline known.json"));
    shell.expect(0, &format!("{line} --arch 8.9 --baseline known.json"));
    shell.expect(1, &format!("{line} --arch 8.9,9.0 --baseline known.json"));
}

#[test]
fn a_baseline_names_a_file_that_is_gone() {
    let shell = Shell::new();
    let (whole, gap) = (fixture("whole.so"), fixture("gap.so"));
    shell.write(
        "old.whl",
        zip(&[("p/core.so", &whole), ("p/extra.so", &gap)]),
    );
    shell.write("new.whl", zip(&[("p/core.so", &whole)]));
    shell.expect(0, "check old.whl --arch 9.0 --write-baseline known.json");
    let line = "check new.whl --arch 9.0 --baseline known.json";
    shell.says(0, line, &["p/extra.so", "is gone"]);
    shell.expect(1, &format!("{line} --strict"));
}

#[test]
fn every_format_carries_a_kernel_failure_and_a_warning() {
    let shell = Shell::new();
    let line = "check gated_stale.o gated_traps.o --arch 9.0 --allow-jit --format";
    shell.says(
        1,
        &format!("{line} junit"),
        &[r#"name="stale""#, "warning: traps-everywhere"],
    );
    shell.says(
        1,
        &format!("{line} github"),
        &[
            "::error title=fatbin%3A stale::",
            "::warning title=fatbin%3A traps-everywhere::",
        ],
    );
    shell.says(
        1,
        &format!("{line} markdown"),
        &["stale: 1 kernel", "traps-everywhere"],
    );
    shell.says(
        1,
        &format!("{line} csv"),
        &["kernel_failures", "sm_90,false"],
    );
    shell.snapshot(
        "check_kernels",
        "check gated_stale.o gated_traps.o --arch 9.0 --allow-jit",
    );
}

#[test]
fn a_kernel_for_an_sm_that_was_never_measured_is_unknown() {
    const SM_IN_ELF_FLAGS: usize = 49;

    let shell = Shell::new();
    shell.expect(0, "select gated_traps.o --arch 9.0 -o known.cubin");
    let line = |file| format!("kernels {file} --name hopper_gemm");
    assert_eq!(
        shell.column(0, &line("known.cubin"), "kernels", "body"),
        "trap"
    );
    let later = patched(
        shell.read("known.cubin"),
        b"\x7fELF",
        SM_IN_ELF_FLAGS,
        &[150],
    );
    shell.write("later.cubin", later);
    assert_eq!(
        shell.column(0, &line("later.cubin"), "kernels", "body/message"),
        "unknown/null"
    );
}

#[test]
fn kernels_lists_the_hollow_ones_with_their_messages() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            0,
            "kernels gated_stale.o --hollow",
            "kernels",
            "arch/name/body/message"
        ),
        "compute_75/attention/printf/FATAL: attention needs sm_80"
    );
    shell.expect(1, "kernels whole.so --hollow");
}

#[test]
fn select_says_when_the_chosen_image_is_stale_or_shadowed() {
    let shell = Shell::new();
    shell.says(
        0,
        "select gated_stale.o --arch 9.0",
        &["1 stale kernel", "attention"],
    );
    assert_eq!(
        shell.column(
            0,
            "select gated_shadowed.o --arch 8.0,8.9",
            "selections",
            "stale/shadowed"
        ),
        r#"[]/[] []/["attention"]"#
    );
}

#[test]
fn prune_says_when_the_kept_image_is_stale_or_shadowed() {
    let shell = Shell::new();
    shell.says(
        0,
        "prune gated_stale.o --arch 9.0 -o out.o",
        &["1 stale kernel", "attention"],
    );
    let line = "prune gated_shadowed.o --arch 8.0,8.9 --dry-run";
    assert_eq!(
        shell.column(0, line, "warnings", "kind/arch"),
        "shadowed/sm_89"
    );
}

#[test]
fn diff_leads_with_the_kernels_that_lost_their_body() {
    let shell = Shell::new();
    let line = "diff gated_sound.o gated_shadowed.o";
    let changes = shell.column(1, line, "changes", "what/name/arch/old/new");
    assert!(
        changes.starts_with(
            "body-lost/attention/sm_89/real/empty body-lost/attention/sm_90/real/empty "
        ),
        "{changes}"
    );
    shell.says(
        1,
        &format!("{line} --fail-on bodies"),
        &["Bodies lost", "8.9, 9.0"],
    );
    shell.expect(0, "diff gated_shadowed.o gated_sound.o --fail-on bodies");
}

#[test]
fn diff_counts_a_removed_file_as_lost_and_never_as_a_gain() {
    let shell = Shell::new();
    let (whole, hopper) = (fixture("whole.so"), fixture("only_a.fatbin"));
    shell.write(
        "old.whl",
        zip(&[("core.so", &whole), ("hopper.fatbin", &hopper)]),
    );
    shell.write("new.whl", zip(&[("core.so", &whole)]));
    let changes = shell.column(1, "diff old.whl new.whl", "changes", "what/name/file/worse");
    assert!(
        changes.contains("coverage/sm_90/hopper.fatbin/true"),
        "{changes}"
    );
    assert!(
        changes.contains("kernel-removed/ka/hopper.fatbin/true"),
        "{changes}"
    );
    assert!(!shell.expect(1, "diff old.whl new.whl").contains("gained"));
    for gate in ["coverage", "kernels"] {
        shell.expect(1, &format!("diff old.whl new.whl --fail-on {gate}"));
    }
}

#[test]
fn diff_sees_no_gain_in_a_source_file_that_is_gone() {
    let shell = Shell::new();
    let new = [fixture("plain.fatbin"), fixture("only_a.fatbin")].concat();
    shell.write(
        "old.fatbin",
        [new.clone(), fixture("only_a.fatbin")].concat(),
    );
    shell.write("new.fatbin", new);
    assert!(
        !shell
            .expect(1, "diff old.fatbin new.fatbin")
            .contains("gained")
    );
}

#[test]
fn without_a_list_a_required_kernel_needs_a_body_somewhere() {
    let shell = Shell::new();
    shell.expect(0, "select gated_traps.o --arch 9.0 -o traps.cubin");
    for file in ["gated_traps.o", "traps.cubin"] {
        shell.expect(0, &format!("check {file} --require-kernel sound"));
        shell.says(
            1,
            &format!("check {file} --require-kernel hopper_gemm"),
            &["hollow in every image"],
        );
    }
}

#[test]
fn a_kernel_that_fails_everywhere_fails_each_requirement() {
    let line = "check gated_traps.o --arch 8.9,9.0 --strict";
    assert_eq!(
        Shell::new().column(1, line, "requirements", "ok/kernel_failures"),
        "false/1 false/1"
    );
}

#[test]
fn verbose_names_every_kernel() {
    let line = "check gated_dead.o --arch 8.0 --verbose";
    Shell::new().says(0, line, &["hopper_only<1>", "hopper_only<2>"]);
}
