//! The verdicts of `check` on coverage.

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
}

#[test]
fn a_link_stub_draws_no_warning() {
    let shell = Shell::new();
    assert_eq!(
        shell.json(0, "check whole.so --arch 9.0")["warnings"],
        serde_json::json!([])
    );
}

#[test]
fn linking_at_load_time_passes_with_a_warning() {
    let shell = Shell::new();
    shell.says(
        0,
        "check rdc_unlinked.so --arch 9.0",
        &["Warning", "linked at load time"],
    );
}

#[test]
fn linking_at_load_time_needs_code_in_every_part() {
    let shell = Shell::new();
    shell.expect(1, "check rdc_unlinked.so --arch 7.5");
}

#[test]
fn each_requirement_counts_the_containers_that_serve_it() {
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
}

#[test]
fn a_gap_names_its_source_its_kernels_and_the_flag() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(1, "check gap.so --arch 9.0", "gaps", "source/kernels/fix"),
        r#"b.cu/["kb"]/-gencode arch=compute_90,code=sm_90"#
    );
}

#[test]
fn ptx_that_is_too_new_fails_only_where_it_is_taken() {
    let shell = Shell::new();
    shell.says(
        1,
        "check new_ptx.fatbin --arch 9.0 --allow-jit --driver 580",
        &["222"],
    );
    shell.expect(0, "check new_ptx.fatbin --arch 8.0 --driver 580");
}

#[test]
fn ptx_for_an_a_target_serves_no_later_gpu() {
    let shell = Shell::new();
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
}

#[test]
fn zstd_needs_its_driver() {
    let shell = Shell::new();
    shell.says(
        1,
        "check cuda12.fatbin --arch 8.0 --driver 535",
        &["zstd", "550"],
    );
    shell.expect(0, "check cuda12.fatbin --arch 8.0 --driver 550");
    shell.expect(1, "check cuda12.fatbin --arch 8.0 --driver 550.40.07");
}

#[test]
fn a_desktop_cubin_on_orin_depends_on_the_driver() {
    let shell = Shell::new();
    shell.says(1, "check b.o --arch 8.7", &["UNCERTAIN", "--driver"]);
    shell.says(1, "check b.o --arch 8.7 --driver 580", &["FAIL"]);
    shell.expect(0, "check b.o --arch 8.7 --driver 13.2");
    shell.expect(0, "check new_ptx.fatbin --arch 8.7 --allow-jit");
}

#[test]
fn file_scope_needs_one_container() {
    let shell = Shell::new();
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
}

#[test]
fn a_list_that_cannot_be_read_says_why() {
    let shell = Shell::new();
    shell.write("list.txt", "\u{feff}compute_cap\r\n 8.6 \r\n8.6\r\n");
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
fn no_device_code_passes_only_when_allowed() {
    let shell = Shell::new();
    shell.write("cpu.whl", zip(&[("p/__init__.py", b"")]));
    shell.says(1, "check cpu.whl --arch 9.0", &["no device code"]);
    shell.expect(0, "check cpu.whl --arch 9.0 --allow-empty");
    shell.expect(1, "check cpu.whl --arch 9.0 --write-baseline b.json");
}

#[test]
fn an_empty_container_is_a_gap() {
    let shell = Shell::new();
    shell.write(
        "empty.fatbin",
        [FATBIN_MAGIC, &[1, 0, 16, 0], &[0; 8]].concat(),
    );
    shell.says(
        1,
        "check empty.fatbin --arch 9.0",
        &["the container is empty"],
    );
}

#[test]
fn code_for_no_known_gpu_covers_nothing() {
    let shell = Shell::new();
    shell.expect(1, "check k.spv --arch 9.0");
}

#[test]
fn a_check_without_requirements_is_an_error() {
    let shell = Shell::new();
    shell.says(2, "check a.o", &["--arch"]);
}

#[test]
fn a_damaged_member_fails_and_writes_no_baseline() {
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
}

#[test]
fn a_garbled_image_is_an_error() {
    let shell = Shell::new();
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
}

#[test]
fn a_cubin_under_another_number_is_an_error() {
    let shell = Shell::new();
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
}

#[test]
fn a_label_that_hides_the_a_suffix_is_an_error() {
    let shell = Shell::new();
    shell.write(
        "no_a.fatbin",
        patched(fixture("only_a.fatbin"), FATBIN_MAGIC, 16 + 42, &[0]),
    );
    shell.says(2, "check no_a.fatbin --verify", &["mislabelled", "90a"]);
}

#[test]
fn a_wrapper_without_its_container_is_an_error() {
    let shell = Shell::new();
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
fn a_container_without_kernels_does_not_stand_in_for_missing_code() {
    let shell = Shell::new();
    shell.write("d/k.cubin", fixture("a.sm_90.cubin"));
    shell.write("empty.ptx", ".version 8.0 .target sm_80 .address_size 64");
    shell.expect(0, "pack empty.ptx -o d/empty.fatbin");
    shell.expect(1, "check d --arch 8.0 --allow-jit");
    shell.expect(1, "select d --arch 8.0");
    shell.expect(0, "check d --arch 9.0");
}

#[test]
fn a_target_that_the_file_has_is_never_advised() {
    let fix = Shell::new().column(1, "check group.fatbin --arch 9.0", "gaps", "fix");
    assert_eq!(fix, "build without -Xfatbin -concat");
}

#[test]
fn no_target_is_advised_where_the_kernels_are_what_is_missing() {
    let shell = Shell::new();
    shell.write("empty.ptx", ".version 8.0 .target sm_90 .address_size 64");
    shell.expect(0, "pack empty.ptx -o empty.fatbin");
    let line = "check empty.fatbin hip.so --arch compute_90";
    assert_eq!(shell.column(1, line, "gaps", "fix"), "null");
}
