//! Instruction classes. `tests/fixtures/src/classes.cu` says what each kernel is written to use.

use crate::support::{Shell, patched};

#[track_caller]
fn users(shell: &Shell, arguments: &str) -> String {
    let line = format!("kernels classes.fatbin --sort name {arguments}");
    shell.column(0, &line, "kernels", "name")
}

#[track_caller]
fn violations(shell: &Shell, status: i32, arguments: &str) -> String {
    let line = format!("check {arguments}");
    shell.column(status, &line, "violations", "rule/arch/uncertain")
}

#[test]
fn each_class_finds_the_kernel_that_is_written_for_it() {
    let shell = Shell::new();
    for (class, kernel) in [
        ("mma", "calls_mma"),
        ("wgmma", "gemm"),
        ("tma", "tma"),
        ("cp-async", "cp_async"),
        ("local", "local"),
        ("fp64", "fp64"),
        ("atomics", "atomics"),
    ] {
        assert_eq!(users(&shell, &format!("--for h100 --uses {class}")), kernel);
    }
}

#[test]
fn a_bar_wants_either_class_and_a_comma_both() {
    let shell = Shell::new();
    assert_eq!(
        users(&shell, "--for h100 --uses tensor-core"),
        "calls_mma gemm"
    );
    assert_eq!(users(&shell, "--for h100 --uses fp64|tma"), "fp64 tma");
    shell.expect(1, "kernels classes.fatbin --uses fp64,tma");
    shell.says(
        2,
        "kernels classes.fatbin --uses hmma",
        &["no instruction class", "wgmma"],
    );
}

#[test]
fn what_cannot_be_read_is_null_and_is_noted_when_it_is_left_out() {
    let shell = Shell::new();
    let line = "kernels classes.fatbin --name ^gemm$ --arch 80";
    let uses = shell.column(0, &format!("{line} --kind cubin"), "kernels", "uses");
    assert_eq!(uses, r#"["mma"]"#);
    let of_ptx = shell.column(
        0,
        &format!("{line} --kind ptx --mix"),
        "kernels",
        "uses/mix",
    );
    assert_eq!(of_ptx, "null/null");
    shell.says(0, &format!("{line} --uses mma"), &["left out 1 kernel"]);
    assert_eq!(
        shell.column(0, "kernels gfx942.hsaco --top 1", "kernels", "uses"),
        "null"
    );
}

#[test]
fn the_mix_counts_a_callee_once() {
    let shell = Shell::new();
    for file in ["classes_plain.fatbin", "classes_rdc.fatbin"] {
        let line = format!("kernels {file} --name calls_mma --mix");
        assert_eq!(shell.json(0, &line)["kernels"][0]["mix"]["mma"], 1);
        shell.says(0, &format!("{line} --format csv"), &["local:0;mma:1;"]);
    }
}

#[test]
fn each_gpu_is_judged_by_the_image_that_it_takes() {
    let shell = Shell::new();
    let line = "classes.fatbin --arch 8.0,9.0 --require-instruction";
    assert_eq!(
        violations(&shell, 0, &format!("{line} gemm=tensor-core")),
        ""
    );
    assert_eq!(
        violations(&shell, 1, &format!("{line} gemm=wgmma")),
        "require-instruction/sm_80/false"
    );
    let results = shell.column(1, &format!("check {line} gemm=wgmma"), "requirements", "ok");
    assert_eq!(results, "false true");
}

#[test]
fn every_kernel_that_matches_needs_every_class() {
    let shell = Shell::new();
    let line = "check classes.fatbin --arch 9.0 --require-instruction";
    shell.says(1, &format!("{line} *gemm=tensor-core"), &["scalar_gemm"]);
    shell.says(
        1,
        &format!("{line} gemm=wgmma,tma"),
        &["no tma instruction"],
    );
    shell.expect(1, &format!("{line} only_commits=wgmma"));
}

#[test]
fn without_a_list_all_machine_code_is_judged() {
    let shell = Shell::new();
    let line = "classes.fatbin --require-instruction";
    assert_eq!(
        violations(&shell, 0, &format!("{line} gemm=tensor-core")),
        ""
    );
    assert_eq!(
        violations(&shell, 1, &format!("{line} gemm=mma")),
        "require-instruction/sm_90a/false"
    );
}

#[test]
fn a_build_without_the_suffix_is_told_to_add_it() {
    let line = "check classes_plain.fatbin --arch 9.0 --require-instruction gemm=wgmma";
    Shell::new().says(
        1,
        line,
        &["no wgmma instruction in the sm_90", "code=sm_90a"],
    );
}

#[test]
fn what_is_unknown_does_not_pass() {
    let shell = Shell::new();
    // The second byte of the ELF header's flags is the SM.
    shell.write(
        "sm_88.cubin",
        patched(shell.read("a.sm_80.cubin"), b"\x7fELF", 49, &[88]),
    );
    for (line, arch) in [
        (
            "classes.fatbin --arch 12.0 --allow-jit --require-instruction gemm=mma",
            "sm_120",
        ),
        (
            "classes.fatbin --arch 8.0 --require-instruction calls_pointer=mma",
            "sm_80",
        ),
        ("a.ptx --require-instruction ka=mma", "compute_90"),
        ("sm_88.cubin --require-instruction ka=mma", "sm_88"),
    ] {
        let expected = format!("require-instruction/{arch}/true");
        assert_eq!(violations(&shell, 1, line), expected, "{line}");
    }
    shell.says(
        1,
        "check gfx942.hsaco --require-instruction *=mma",
        &["not known"],
    );
}

#[test]
fn a_kernel_that_is_absent_or_hollow_does_not_pass() {
    let shell = Shell::new();
    shell.says(
        1,
        "check classes.fatbin --require-instruction gem=mma",
        &["no kernel matches"],
    );
    shell.expect(1, "check gated_dead.o --require-instruction *=mma");
    shell.expect(
        1,
        "check gated_dead.o --arch 8.0 --require-instruction *=mma",
    );
    shell.expect(
        2,
        "check classes.fatbin --no-kernels --require-instruction gemm=mma",
    );
    shell.says(
        2,
        "check classes.fatbin --require-instruction gemm",
        &["KERNEL_GLOB=CLASS"],
    );
}

#[test]
fn a_cubin_speaks_for_the_bare_ptx_beside_it() {
    let shell = Shell::new();
    shell.expect(0, "extract classes.fatbin --arch 80 -o cache");
    for list in ["", "--arch 8.0", "--arch 8.0 --allow-jit"] {
        shell.expect(
            0,
            &format!("check cache {list} --require-instruction gemm=mma"),
        );
    }
    shell.expect(
        1,
        "check cache --arch 8.0,9.0 --allow-jit --require-instruction gemm=mma",
    );
}

#[test]
fn the_config_can_require_and_waive() {
    let shell = Shell::new();
    let config = "arch = '8.0 9.0'\nrequire-instruction = ['gemm=wgmma']\n";
    shell.write("fatbin.toml", config);
    shell.expect(1, "check classes.fatbin");
    let waiver = "[[waiver]]\nrule = 'require-instruction'\nkernel = 'gemm'\narch = 'sm_80'\nreason = 'no wgmma'";
    shell.write("fatbin.toml", format!("{config}{waiver}"));
    shell.expect(0, "check classes.fatbin");
}

#[test]
fn a_baseline_accepts_only_the_class_that_it_recorded() {
    let shell = Shell::new();
    let line = "check classes.fatbin --arch 8.0 --require-instruction";
    shell.expect(0, &format!("{line} gemm=tma --write-baseline known.json"));
    shell.expect(0, &format!("{line} gemm=tma --baseline known.json"));
    shell.expect(1, &format!("{line} gemm=fp64 --baseline known.json"));
}

#[test]
fn a_function_that_is_only_copied_into_a_kernels_section_proves_nothing() {
    let shell = Shell::new();
    for arch in ["80", "90", "120"] {
        let line = format!("pointers.fatbin --arch {arch} --require-instruction");
        for (kernel, is_uncertain) in [("only_scalar", true), ("takes_address", false)] {
            assert_eq!(
                violations(&shell, 1, &format!("{line} {kernel}=mma")),
                format!("require-instruction/sm_{arch}/{is_uncertain}")
            );
        }
        assert_eq!(violations(&shell, 0, &format!("{line} *_mma=mma")), "");

        let line = format!("kernels pointers.fatbin --arch {arch} --uses mma --mix --sort name");
        assert_eq!(
            shell.column(0, &line, "kernels", "name"),
            "callee_mma own_mma"
        );
        assert_eq!(shell.json(0, &line)["kernels"][0]["mix"]["mma"], 1);
    }
}

#[test]
fn a_waiver_of_another_rule_does_not_waive_the_instruction() {
    let shell = Shell::new();
    let waiver = |rule: &&str| format!("[[waiver]]\nrule = '{rule}'\nfile = '*'\nreason = 'old'\n");
    let others = ["hollow", "missing", "shadowed", "dead-source", "coverage"];
    let others: String = others.iter().map(waiver).collect();
    shell.write("others.toml", &others);
    shell.write("all.toml", others + &waiver(&"require-instruction"));
    for (input, kernel, cause) in [
        ("gated_dead.o", "*hopper_only*", "is hollow in"),
        ("gated_dead.o --arch 8.0", "*hopper_only*", "is hollow in"),
        ("gated_shadowed.o --arch 8.9", "attention", "is hollow in"),
        (
            "gated_missing.o --arch 8.0",
            "launched_by_host",
            "is not in",
        ),
        ("classes_plain.fatbin --arch 8.0", "gemm", "takes no image"),
    ] {
        for scope in ["container", "file"] {
            let line = format!("check {input} --scope {scope} --require-instruction {kernel}=mma");
            shell.says(1, &format!("{line} --config others.toml"), &[cause]);
            shell.expect(0, &format!("{line} --config all.toml"));
        }
    }
}

#[test]
fn a_class_that_the_gpu_lacks_is_said_to_be_impossible() {
    Shell::new().says(
        1,
        "check classes.fatbin --arch 8.0 --require-instruction calls_pointer=wgmma",
        &[": sm_80 code cannot have wgmma", "Fix: allow another class"],
    );
}

#[test]
fn a_glob_that_matches_nothing_gets_the_nearest_name() {
    let shell = Shell::new();
    for demand in [
        "--require-instruction scalar_gem=mma",
        "--require-instruction 'scalar_gemm(float *)=mma'",
        "--require-kernel scalar_gem",
    ] {
        let line = format!("check classes.fatbin {demand}");
        shell.says(1, &line, &["did you mean 'scalar_gemm'"]);
    }
}
