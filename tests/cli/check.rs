//! The verdicts of `check`.

use crate::support::{FATBIN_MAGIC, Shell, ar, fixture, patched, zip};

#[test]
fn whole_programs_get_the_verdicts_measured_on_a_gpu() {
    let shell = Shell::new();
    for (file, outcomes, gaps) in [
        ("whole.so", "native native none none", ""),
        ("gap.so", "native none", "b.cu"),
        ("rdc_unlinked.so", "link link link", ""),
        ("rdc_late.so", "link link link", ""),
        ("rdc_jit.so", "jit jit jit", "a.cu b.cu (device link)"),
        ("rdc_old.so", "none none none", "a.cu b.cu (device link)"),
        ("rdc_half.so", "link none none", "b.cu (device link)"),
        ("rdc_half_linked.so", "native none native", "b.cu"),
    ] {
        let runs = gaps.is_empty() || file == "rdc_jit.so";
        assert_eq!(
            shell.column(
                i32::from(!runs),
                &format!("select {file} --arch 9.0"),
                "selections",
                "outcome"
            ),
            outcomes,
            "{file}"
        );
        assert_eq!(
            shell.column(
                i32::from(!gaps.is_empty()),
                &format!("check {file} --arch 9.0"),
                "gaps",
                "source"
            ),
            gaps,
            "{file}"
        );
        shell.expect(
            i32::from(!runs),
            &format!("check {file} --arch 9.0 --allow-jit"),
        );
    }
    assert_eq!(
        shell.json(0, "check whole.so --arch 9.0")["warnings"],
        serde_json::json!([])
    );
    shell.says(
        0,
        "check rdc_unlinked.so --arch 9.0",
        &["Warning", "linked at load time"],
    );
    shell.expect(1, "check rdc_unlinked.so --arch 7.5");
}

#[test]
fn cases_from_the_field() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            1,
            "check gap.so --arch 8.0,8.6,9.0",
            "requirements",
            "ok/served/total"
        ),
        "true/2/2 true/2/2 false/1/2"
    );
    assert_eq!(
        shell.column(1, "check gap.so --arch 9.0", "gaps", "source/kernels/fix"),
        r#"b.cu/["kb"]/-gencode arch=compute_90,code=sm_90"#
    );
    shell.says(
        1,
        "check new_ptx.fatbin --arch 9.0 --allow-jit --driver 580",
        &["222"],
    );
    shell.expect(0, "check new_ptx.fatbin --arch 8.0 --driver 580");
    assert_eq!(
        shell.column(
            1,
            "check only_a.fatbin --arch 8.9,9.0,12.0 --allow-jit",
            "requirements",
            "ok"
        ),
        "false true false"
    );
    shell.expect(0, "check with_plain.fatbin --arch 12.0 --allow-jit");
    shell.says(
        1,
        "check cuda12.fatbin --arch 8.0 --driver 535",
        &["zstd", "550"],
    );
    shell.expect(0, "check cuda12.fatbin --arch 8.0 --driver 550");
    shell.expect(1, "check cuda12.fatbin --arch 8.0 --driver 550.40.07");
    shell.says(1, "check b.o --arch 8.7", &["UNCERTAIN", "--driver"]);
    shell.says(1, "check b.o --arch 8.7 --driver 580", &["FAIL"]);
    shell.expect(0, "check b.o --arch 8.7 --driver 13.2");
    shell.expect(0, "check new_ptx.fatbin --arch 8.7 --allow-jit");
    shell.expect(0, "check gap.so --arch 9.0 --scope file");
    shell.expect(1, "check gap.so --arch 7.5 --scope file");
}

#[test]
fn each_kind_of_requirement() {
    let shell = Shell::new();
    for (arguments, status) in [
        (
            "suffixes.fatbin --arch 90a,100f,103,compute_100f,compute_103f",
            0,
        ),
        ("suffixes.fatbin --arch 120f", 1),
        ("suffixes.fatbin --arch compute_100", 1),
        ("suffixes.fatbin --arch 100f --driver 580", 0),
        ("a.o --arch 90a", 1),
        ("a.o --arch compute_120", 0),
        ("a.o --arch compute_80", 1),
        ("a.o --arch compute_90 --driver 580", 1),
        ("a.o --arch 8.6 --exact", 1),
        ("a.o --arch 8.0,9.0+PTX --exact", 0),
        ("only_a.fatbin --arch compute_90a", 0),
        ("rdc_jit.so --arch compute_80", 0),
        ("group.fatbin --arch 9.0", 1),
        ("group.fatbin --arch 8.0 --exact --driver 580", 1),
        ("group.fatbin --arch 9.0 --driver 620", 0),
        ("lto.fatbin --arch lto_90", 0),
    ] {
        shell.expect(status, &format!("check {arguments}"));
    }
}

#[test]
fn lists_are_read_as_people_paste_them() {
    let shell = Shell::new();
    shell.write("list.txt", "\u{feff}compute_cap\r\n 8.6 \r\n8.6\r\n");
    for (list, expected) in [
        ("80,90A", "sm_80 sm_90a"),
        (
            "SM_80 compute_90 cc86 H100 rtx4090",
            "sm_80 compute_90 sm_86 sm_90 sm_89",
        ),
        (
            "\"7.5;8.0 9.0a 12.0+PTX\"",
            "sm_75 sm_80 sm_90a sm_120 compute_120",
        ),
        ("['sm_75', 'sm_80']", "sm_75 sm_80"),
        ("Ampere;Hopper", "sm_80 sm_86 compute_86 sm_90 compute_90"),
        ("80;86-real;90-virtual", "sm_80 compute_80 sm_86 compute_90"),
        ("90_real,120_virtual", "sm_90 compute_120"),
        (
            "-gencode arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_80,code=sm_86",
            "sm_80 compute_80 sm_86",
        ),
        ("-arch=sm_90a", "sm_90a compute_90 compute_90a"),
        ("-arch=compute_80 -code=sm_86", "sm_86"),
        ("TORCH_CUDA_ARCH_LIST=\"8.0 + PTX\"", "sm_80 compute_80"),
        ("@list.txt", "sm_86"),
    ] {
        let output = shell
            .command(["check", "a.o", "--json", "--arch", list])
            .output()
            .unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let archs: Vec<_> = report["requirements"]
            .as_array()
            .expect(list)
            .iter()
            .map(|row| row["arch"].as_str().unwrap())
            .collect();
        assert_eq!(archs.join(" "), expected);
    }
    for (list, cause) in [
        ("all-major", "toolkit"),
        ("RAPIDS", "toolkit"),
        ("8.6a", "no sm_86a"),
        ("9", "not an architecture"),
        ("';'", "empty"),
    ] {
        shell.says(2, &format!("check a.o --arch {list}"), &[cause]);
    }
}

#[test]
fn nothing_to_judge_never_passes_by_itself() {
    let shell = Shell::new();
    shell.write("cpu.whl", zip(&[("p/__init__.py", b"")]));
    shell.says(1, "check cpu.whl --arch 9.0", &["no device code"]);
    shell.expect(0, "check cpu.whl --arch 9.0 --allow-empty");
    shell.expect(1, "check cpu.whl --arch 9.0 --write-baseline b.json");
    shell.write(
        "empty.fatbin",
        [FATBIN_MAGIC, &[1, 0, 16, 0], &[0; 8]].concat(),
    );
    shell.says(
        1,
        "check empty.fatbin --arch 9.0",
        &["the container is empty"],
    );
    shell.expect(1, "check k.spv --arch 9.0");
    shell.says(2, "check a.o", &["--arch"]);
}

#[test]
fn damage_never_passes() {
    let shell = Shell::new();
    shell.write(
        "cut.whl",
        zip(&[
            ("good.so", &fixture("whole.so")),
            ("bad.so", &fixture("whole.so")[..9000]),
        ]),
    );
    assert_eq!(
        shell.json(
            2,
            "check cut.whl --arch 8.0 --allow-empty --write-baseline b.json"
        )["ok"],
        false
    );
    assert!(!shell.path("b.json").exists());
    shell.write(
        "garbled.fatbin",
        patched(
            fixture("zstd.fatbin"),
            &[0x28, 0xb5, 0x2f, 0xfd],
            8,
            &[0xff; 200],
        ),
    );
    shell.says(2, "check garbled.fatbin --arch 8.0", &["damaged zstd"]);
    shell.write(
        "relabelled.fatbin",
        patched(fixture("zstd.fatbin"), FATBIN_MAGIC, 16 + 28, &[75]),
    );
    shell.says(
        2,
        "check relabelled.fatbin --arch 7.5",
        &["mislabelled", "sm_80"],
    );
    shell.expect(2, "check relabelled.fatbin --arch 9.0 --verify");
    shell.write(
        "no_a.fatbin",
        patched(fixture("only_a.fatbin"), FATBIN_MAGIC, 16 + 42, &[0]),
    );
    shell.says(2, "check no_a.fatbin --verify", &["mislabelled", "90a"]);
    shell.write(
        "gone.so",
        patched(
            fixture("gap.so"),
            FATBIN_MAGIC,
            0,
            &vec![0; fixture_container_size()],
        ),
    );
    shell.says(
        2,
        "check gone.so --arch 8.0",
        &["wrapper", "points at no container"],
    );
}

fn fixture_container_size() -> usize {
    Shell::new().json(0, "info gap.so --container 0")["containers"][0]["size"]
        .as_u64()
        .unwrap() as usize
}

#[test]
fn embedded_and_bare_code_is_pooled_only_when_alone() {
    let shell = Shell::new();
    let [old, new] = ["a.sm_80.cubin", "a.sm_90.cubin"].map(fixture);
    shell.write("loose.a", ar(&[("80.cubin", &old), ("90.cubin", &new)]));
    assert_eq!(
        shell.json(0, "check loose.a --arch 8.0,9.0")["pooled"],
        true
    );
    shell.expect(1, "check loose.a --arch 7.5");
    shell.write(
        "mixed.a",
        ar(&[("90.cubin", &new), ("b.o", &fixture("b.o"))]),
    );
    shell.says(
        1,
        "check mixed.a --arch 9.0",
        &["not judged: 1 embedded or bare container"],
    );
}

#[test]
fn rules_beyond_coverage() {
    let shell = Shell::new();
    let broken = |arguments: &str| {
        shell.column(
            1,
            &format!("check {arguments}"),
            "violations",
            "rule/arch/kernels",
        )
    };
    assert_eq!(broken("a.o --forbid compute_90"), "forbid/compute_90/[]");
    assert_eq!(
        broken("a.o --arch 8.6,9.0 --no-extra"),
        "no-extra/compute_90/[]"
    );
    shell.expect(
        0,
        "check whole.so --arch 8.0,9.0+PTX --no-extra --forbid 75 --scope file",
    );
    assert_eq!(broken("debug.o --no-debug"), "no-debug/sm_90/[]");
    shell.expect(0, "check lines.o --no-debug --max-size 1MB");
    assert_eq!(broken("a.o --max-size 1k"), "max-size/null/[]");
    assert_eq!(
        broken("v2.fatbin --no-spills"),
        r#"no-spills/sm_90/["hungry"]"#
    );
    shell.expect(0, "check v1.fatbin --no-spills --max-registers 64");
    assert_eq!(
        broken("v2.fatbin --max-stack 128"),
        r#"max-stack/sm_90/["recursive"]"#
    );
    shell.says(
        1,
        "check resources.ptx --no-spills",
        &["spills cannot be known"],
    );
    shell.expect(
        0,
        "check v1.fatbin --arch 8.0,9.0 --require-symbol weights --require-symbol retyped",
    );
    assert_eq!(
        broken("v1.fatbin --arch 8.0,9.0 --require-symbol clustered"),
        r#"require-symbol/sm_80/["clustered"]"#
    );
    shell.expect(1, "check v1.fatbin --require-symbol vprintf");
}

#[test]
fn config_files_set_rules_and_waive() {
    let shell = Shell::new();
    let with = |status, config: &str, phrases: &[&str]| {
        shell.write("fatbin.toml", config);
        shell.says(status, "check gap.so --config fatbin.toml", phrases);
    };
    let waiver = |pattern: &str| {
        format!(
            "version = 1\narch = [8.0, \"9.0\"]\n[[waiver]]\n{pattern}\nreason = \"by design\"\n"
        )
    };
    for pattern in [
        "file = \"gap.*\"",
        "source = \"b.cu\"\narch = \"9.0\"",
        "kernel = \"k?\"",
    ] {
        with(0, &waiver(pattern), &["Accepted: 1 failure (by design)"]);
    }
    for pattern in [
        "source = \"a.cu\"",
        "kernel = \"ka\"",
        "source = \"b.cu\"\narch = 8.0",
        "file = \"*\"\nrule = \"no-spills\"",
    ] {
        with(1, &waiver(pattern), &["unused waiver"]);
    }
    with(
        0,
        "\u{feff}Version = 1\r\n  ARCH = \" SM_90 \"\r\nScope = \"File\"\r\nallow_jit = true\r\n",
        &["Passed"],
    );
    with(
        2,
        "arch = \"9.0\"\nalow-jit = true",
        &["fatbin.toml", "alow-jit"],
    );
    with(2, "version = 2", &["version 2"]);
    with(2, "arch = \"9.0\"\n[[waiver]]\nfile = \"*\"", &["reason"]);
    shell.write(
        "fatbin.toml",
        "no-spills = true\n[[waiver]]\nkernel = \"hungry\"\nreason = \"tuned\"",
    );
    shell.expect(0, "check v2.fatbin --config fatbin.toml");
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
