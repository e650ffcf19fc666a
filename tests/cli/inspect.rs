//! list, info, select, kernels, symbols, arch, size and diff.

use crate::support::{Shell, fixture, zip};

#[test]
fn tables_look_right() {
    let shell = Shell::new();
    for (name, line) in [
        ("list", "list gap.so lto.fatbin"),
        ("info", "info whole.so"),
        ("info_container", "info lines.o --container 0"),
        ("info_legacy", "info legacy_elf64.so"),
        ("select_gap", "select gap.so --arch 9.0 --driver 580"),
        ("select_link", "select rdc_unlinked.so --arch h100"),
        ("check_gap", "check gap.so --arch '8.6;9.0+PTX'"),
        (
            "check_markdown",
            "check gap.so --arch 8.0,9.0 --format markdown",
        ),
        ("check_junit", "check gap.so --arch 8.0,9.0 --format junit"),
        ("check_github", "check gap.so --arch 9.0 --format github"),
        (
            "check_gates",
            "check v2.fatbin --arch 9.0 --no-spills --max-stack 64 --max-registers 24",
        ),
        (
            "kernels",
            "kernels v1.fatbin --for h100 --sort registers --verbose",
        ),
        ("symbols", "symbols v1.fatbin --arch sm_90"),
        ("arch", "arch sm_13 orin h100 15.0"),
        ("size", "size whole.so"),
        ("size_template", "size repeated.so --by template"),
        ("diff", "diff v1.fatbin v2.fatbin"),
        ("pack", "pack cuda12.cubin cuda12.ptx -o k.fatbin"),
        ("prune", "prune whole.so --arch 9.0 --dry-run"),
        ("link", "link caller.o b.o --arch 9.0 --dry-run"),
    ] {
        shell.snapshot(name, line);
    }
}

#[test]
fn every_codec_and_host_gives_the_same_images() {
    let shell = Shell::new();
    for name in [
        "plain.fatbin",
        "lz4.fatbin",
        "zstd.fatbin",
        "group.fatbin",
        "a.o",
        "windows.obj",
        "windows.dll",
        "windows.lib",
        "macos.o",
    ] {
        let cubin = shell
            .command([
                "extract",
                name,
                "--container",
                "0",
                "--arch",
                "sm_90",
                "--stdout",
            ])
            .output()
            .unwrap();
        assert_eq!(cubin.stdout, fixture("a.sm_90.cubin"), "{name}");
    }
    assert_eq!(
        shell.archs("suffixes.fatbin"),
        "sm_90a compute_100f sm_100f sm_120a"
    );
    assert_eq!(
        shell.column(0, "list bsd.a --kind cubin", "images", "file/source"),
        "bsd.a!a.o/a.cu bsd.a!a.o/a.cu bsd.a!b.o/b.cu"
    );
}

#[test]
fn filters_choose_images() {
    let shell = Shell::new();
    assert_eq!(shell.archs("gap.so --arch 90"), "compute_90 sm_90");
    assert_eq!(shell.archs("gap.so --arch compute_90"), "compute_90");
    assert_eq!(shell.archs("gap.so --for 8.6"), "sm_80 sm_80");
    assert_eq!(shell.archs("gap.so --container 1"), "sm_80");
    assert_eq!(
        shell.archs("rdc_old.so --role relocatable --kind CUBIN"),
        "sm_80 sm_80"
    );
    shell.says(1, "list gap.so --arch 75", &["no image matches"]);
}

#[test]
fn select_follows_policies_and_writes_what_it_chose() {
    let shell = Shell::new();
    let outcome = |status, flags: &str| {
        shell.column(
            status,
            &format!("select {flags}"),
            "selections",
            "outcome/arch",
        )
    };
    assert_eq!(
        outcome(0, "a.o --arch 9.0 --policy force-ptx"),
        "jit/compute_90"
    );
    assert_eq!(
        outcome(1, "a.o --arch 12.0 --policy no-jit"),
        "fails/compute_90"
    );
    assert_eq!(outcome(1, "a.o --arch 9.0 --policy link"), "fails/sm_90");
    assert_eq!(
        outcome(1, "a.sm_90.cubin --arch 9.0 --driver 575"),
        "fails/sm_90"
    );
    assert_eq!(outcome(0, "group.fatbin --arch 9.0"), "uncertain/sm_90");
    assert_eq!(
        outcome(1, "group.fatbin --arch 8.0 --driver 580"),
        "none/null"
    );
    assert_eq!(
        outcome(0, "group.fatbin --arch 8.0 --driver 13.5"),
        "native/sm_80"
    );
    shell.expect(0, "select zstd.fatbin --arch h100 -o k.cubin");
    assert_eq!(shell.read("k.cubin"), fixture("a.sm_90.cubin"));
    assert_eq!(
        shell.column(0, "select gap.so --arch 8.0 -o many", "selections", "path"),
        "many/gap.0.a.sm_80.cubin many/gap.1.b.sm_80.cubin"
    );
    shell.says(
        2,
        "select a.ptx --arch 9.0 --jit",
        &["pip install nvidia-cuda-nvcc"],
    );
}

#[cfg(unix)]
#[test]
fn native_asks_nvidia_smi() {
    use std::os::unix::fs::PermissionsExt;
    let shell = Shell::new();
    shell.says(2, "select a.o --arch native", &["nvidia-smi"]);
    shell.write("bin/nvidia-smi", "#!/bin/sh\necho '8.6, 535.104.05'\n");
    std::fs::set_permissions(
        shell.path("bin/nvidia-smi"),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    shell.says(
        1,
        "select a.o --arch native",
        &["sm_86", "driver 535.104.05", "needs driver 580"],
    );
}

#[test]
fn kernel_figures_are_those_of_the_source() {
    let shell = Shell::new();
    let tiled = |flags: &str, keys| {
        shell.column(0, &format!("kernels {flags} --name tiled"), "kernels", keys)
    };
    let parameters = r#"["0:8","8:1","16:8"]"#;
    assert_eq!(
        tiled("v1.fatbin", "shared/max_threads/parameters"),
        format!("400/128/{parameters} 400/128/{parameters}")
    );
    assert_eq!(
        tiled("resources.ptx", "shared/registers/occupancy/parameters"),
        format!("400/null/null/{parameters}")
    );
    assert_eq!(
        tiled(
            "v1.fatbin --for 8.6 --dynamic-shared 48k",
            "blocks_per_sm/limited_by"
        ),
        "2/shared memory"
    );
    assert_eq!(
        tiled("v2.fatbin --block-size 256", "occupancy/limited_by"),
        "0.0/launch bounds"
    );
    assert_eq!(
        shell.column(
            0,
            "kernels v2.fatbin --sort spills --top 1",
            "kernels",
            "name"
        ),
        "hungry"
    );
    assert_eq!(shell.run("kernels gap.so --names").stdout, "ka\nkb\n");
    assert_eq!(
        shell.column(
            0,
            "kernels helper.o --functions --arch 90",
            "kernels",
            "name/is_kernel"
        ),
        "helper/false"
    );
    assert_eq!(
        shell
            .run("kernels v1.fatbin repeated.so --json -j 1")
            .stdout,
        shell
            .run("kernels v1.fatbin repeated.so --json -j 4")
            .stdout
    );
}

#[test]
fn ptx_needs_no_particular_layout() {
    let shell = Shell::new();
    shell.write(
        "k.ptx",
        ".version 8.0 /* .entry no() {} */ .target sm_80,debug .file 1 \"/*{\" .global .v2 .u32 a, b[2][010]; .const .b8 c[] = {1,2,3};\
         .global .texref t; .global .surfref s; .extern .global .u32 e; .func (.param .b32 r) f() {ret;} .entry declared();\
         .visible.entry\n$k(.param .align 16 .b8 p[0x20]) .reqntid 8,4 {{ld.shared.u32 %r, [x];}}",
    );
    let symbols = "a/global/8 b/global/128 c/constant/3 t/texture/null s/surface/null e/extern/4";
    assert_eq!(
        shell.column(0, "symbols k.ptx", "symbols", "name/kind/size"),
        symbols
    );
    assert_eq!(
        shell.column(
            0,
            "kernels k.ptx --functions",
            "kernels",
            "name/required_threads/shared"
        ),
        "f/null/0 $k/32/0"
    );
}

#[test]
fn sizes_add_up_in_every_grouping() {
    let shell = Shell::new();
    let members = [
        "whole.so",
        "rdc_late.so",
        "group.fatbin",
        "bsd.a",
        "hip.so",
        "legacy_pe64.exe",
        "lto.fatbin",
        "k.spv",
    ]
    .map(|name| (name, fixture(name)));
    let members: Vec<(&str, &[u8])> = members
        .iter()
        .map(|(name, bytes)| (*name, &bytes[..]))
        .chain([("notes.txt", &b"hello"[..])])
        .collect();
    shell.write("p.whl", zip(&members));
    let expected: usize = members.iter().map(|(_, bytes)| bytes.len()).sum();
    for grouping in [
        "arch",
        "file",
        "source",
        "kernel",
        "template",
        "kernel --top 2",
    ] {
        let report = shell.json(0, &format!("size p.whl --by {grouping}"));
        let sum: u64 = report["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["stored_size"].as_u64().unwrap())
            .sum();
        assert_eq!(
            (sum, &report["total"]),
            (expected as u64, &expected.into()),
            "{grouping}"
        );
        assert_eq!(report["download_size"], shell.read("p.whl").len());
    }
    assert_eq!(
        shell.column(
            0,
            "size repeated.so --by source",
            "duplicates",
            "demangled/copies/sources"
        ),
        r#"void fill<int>(int*, int)/2/["one.cu","two.cu"]"#
    );
    assert!(
        shell
            .column(0, "size a.o", "dropping", "arch/to_jit/to_nothing")
            .contains(r#"sm_90/["sm_90"]/[]"#)
    );
}

#[test]
fn size_warns_before_the_link_overflows() {
    let shell = Shell::new();
    std::fs::File::options()
        .write(true)
        .open(shell.path("a.o"))
        .unwrap()
        .set_len(1900 << 20)
        .unwrap();
    shell.says(0, "size a.o b.o --no-scan", &["2 GiB", "DROPPING"]);
}

#[test]
fn diff_finds_planted_changes_and_gates_on_them() {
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
    shell.expect(1, "diff v2.fatbin v1.fatbin --fail-on size=5%");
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
    shell.expect(0, "diff lz4.fatbin zstd.fatbin");
    shell.expect(1, "diff cuda12.cubin a.sm_80.cubin --fail-on driver");
}
