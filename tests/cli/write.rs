//! extract, pack, prune and link, and the modes that stand in for NVIDIA's programs.

use crate::support::{Shell, ar, fixture};

#[test]
fn extract_names_are_unique_and_nothing_is_overwritten() {
    let shell = Shell::new();
    shell.write(
        "twins.a",
        ar(&[("k.o", &fixture("lines.o")), ("k.o", &fixture("lines.o"))]),
    );
    assert_eq!(
        shell.column(0, "extract twins.a --arch 80 -o out", "written", "path"),
        "out/k.0.a.sm_80.cubin out/k.0.a-1.sm_80.cubin"
    );
    shell.write("out/k.0.a.sm_80.cubin", "mine");
    shell.says(2, "extract twins.a --arch 80 -o out", &["--force"]);
    assert_eq!(shell.read("out/k.0.a.sm_80.cubin"), b"mine");
    shell.expect(0, "extract twins.a --arch 80 -o out --force");
    assert!(shell.read("out/k.0.a.sm_80.cubin").starts_with(b"\x7fELF"));
    shell.says(2, "extract twins.a --stdout", &["takes one"]);
}

#[test]
fn extracting_and_packing_again_keeps_every_label() {
    let shell = Shell::new();
    for name in [
        "suffixes.fatbin",
        "lto.fatbin",
        "group.fatbin",
        "cuda12.fatbin",
    ] {
        shell.expect(0, &format!("extract {name} -o {name}.d"));
        shell.expect(0, &format!("pack {name}.d -o again"));
        let sorted = |file: &str| {
            shell
                .column(0, &format!("list {file}"), "images", "container/arch")
                .split(' ')
                .map(String::from)
                .collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(sorted("again"), sorted(name));
    }
}

#[test]
fn pack_labels_from_content_and_refuses_contradictions() {
    let shell = Shell::new();
    let packed = shell.column(
        0,
        "pack a.sm_90a.cubin b.o a.ptx helper.ltoir bsd.a -o k",
        "images",
        "container/arch",
    );
    assert_eq!(
        packed,
        "0/sm_90a 0/compute_90 0/lto_90 1/sm_80 2/sm_80 2/compute_90 2/sm_90 3/sm_80"
    );
    let first = shell.read("k");
    shell.expect(0, "pack a.sm_90a.cubin b.o a.ptx helper.ltoir bsd.a -o k");
    assert_eq!(shell.read("k"), first);
    for (inputs, cause) in [
        ("a.sm_80.cubin cuda12.cubin", "both sm_80"),
        ("sm_90=a.sm_90a.cubin", "contradicts"),
        ("compute_75=a.ptx", "contradicts"),
        ("compute_90=a.sm_90.cubin", "contradicts"),
        ("a.ptx gfx942.hsaco", "AMD"),
        ("k.spv", "cannot hold"),
    ] {
        shell.says(2, &format!("pack {inputs} -o refused"), &[cause]);
        assert!(!shell.path("refused").exists());
    }
    shell.says(2, "pack a.ptx -o a.ptx", &["is an input"]);
}

#[test]
fn auto_compression_never_raises_the_driver_floor() {
    let shell = Shell::new();
    for (inputs, codec, driver) in [
        ("cuda12.cubin", "lz4", "525.60.13"),
        ("a.sm_80.cubin", "zstd", "580.65.06"),
        ("cuda12.cubin --compress zstd", "zstd", "550.54.14"),
    ] {
        let report = shell.json(0, &format!("pack {inputs} -o k"));
        assert_eq!(
            (&report["images"][0]["compression"], &report["min_driver"]),
            (&codec.into(), &driver.into())
        );
    }
}

#[test]
fn ptx_is_stored_as_given_apart_from_its_encoding() {
    let shell = Shell::new();
    let text = String::from_utf8(fixture("a.ptx"))
        .unwrap()
        .replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        text.clone().into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        utf16,
        format!("{text}\0").into_bytes(),
    ] {
        shell.write("k.ptx", saved);
        shell.expect(0, "pack k.ptx -o k.fatbin");
        assert_eq!(shell.run("extract k.fatbin --stdout").stdout, text);
    }
}

#[test]
fn emitted_c_compiles_to_the_same_container() {
    let shell = Shell::new();
    shell.expect(
        0,
        "pack a.sm_90.cubin a.ptx --emit c --symbol kernels -o k.h",
    );
    shell.write(
        "main.c",
        "#include \"k.h\"\nconst void *image(void) { return kernels; }\n",
    );
    shell.compile("-Wall -Werror -c main.c");
    assert_eq!(shell.archs("main.o"), "sm_90 compute_90");
}

#[test]
fn prune_keeps_what_the_gpus_take() {
    let shell = Shell::new();
    for (arguments, kept) in [
        ("plain.fatbin --arch 8.6", "sm_80"),
        ("plain.fatbin --arch 8.6 --keep-ptx", "sm_80 compute_90"),
        ("plain.fatbin --arch 12.0", "compute_90"),
        ("new_ptx.fatbin --arch 8.7", "compute_80 sm_80"),
        ("group.fatbin --arch 9.0", "compute_90 sm_90"),
        ("lto.fatbin --arch 9.0", "lto_90 sm_90 lto_100f"),
        ("whole.so --arch 9.0", "sm_90 sm_90 sm_80"),
        ("rdc_late.so --arch 9.0", "sm_90 sm_90"),
        ("aarch64_relr.so --arch 9.0", "sm_90 sm_90"),
        ("bsd.a --arch 8.0", "sm_80 sm_80"),
        ("windows.lib --arch 8.0", "sm_80 sm_80"),
        ("macos.o --arch 8.0", "sm_80 sm_80"),
    ] {
        let (file, flags) = arguments.split_once(' ').unwrap();
        shell.expect(0, &format!("prune {arguments} -o once"));
        assert_eq!(shell.archs("once"), kept, "{arguments}");
        shell.expect(0, &format!("prune once {flags} -o twice"));
        assert_eq!(shell.read("twice"), shell.read("once"), "{arguments}");
        let check = |file| {
            shell
                .run(&format!(
                    "check {file} {} --allow-jit",
                    flags.trim_end_matches(" --keep-ptx")
                ))
                .status
        };
        assert_eq!(check("once"), check(file), "{arguments}");
    }
    for file in [
        "whole.so",
        "aarch64_rela.so",
        "aarch64_relr.so",
        "a.o",
        "bsd.a",
    ] {
        let report = shell.json(0, &format!("prune {file} --arch 8.0 --dry-run"));
        assert!(
            report["after"].as_u64() < report["before"].as_u64(),
            "{file}"
        );
    }
    shell.says(
        0,
        "prune windows.dll --arch 8.0 -o k.dll",
        &["same length", "only ELF"],
    );
    shell.says(
        0,
        "prune cuda12.fatbin --arch 8.0 --compress zstd --dry-run",
        &["zstd"],
    );
    shell.says(
        1,
        "prune whole.so --arch 7.5,9.0 -o refused",
        &["nothing in it serves sm_75"],
    );
    shell.says(2, "prune whole.so --arch 9.0 -o whole.so", &["--in-place"]);
    assert!(!shell.path("refused").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_or_killed_write_leaves_the_input_whole_and_nothing_else() {
    use std::os::unix::fs::PermissionsExt;
    let shell = Shell::new();
    shell.write("d/k.so", fixture("whole.so"));
    std::fs::set_permissions(shell.path("d/k.so"), std::fs::Permissions::from_mode(0o751)).unwrap();
    // Past the size limit, the kernel kills the process; with that signal ignored, the write fails as on a full disk.
    for (setup, status) in [("", None), ("trap '' XFSZ;", Some(2))] {
        let script = format!(
            "{setup} ulimit -c 0; ulimit -f 4; exec \"$0\" prune k.so --arch 9.0 --in-place"
        );
        let run = std::process::Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_fatbin")])
            .current_dir(shell.path("d"))
            .output();
        assert_eq!(run.unwrap().status.code(), status);
        assert_eq!(
            (
                shell.path("d").read_dir().unwrap().count(),
                shell.read("d/k.so")
            ),
            (1, fixture("whole.so"))
        );
    }
    shell.expect(0, "prune d/k.so --arch 9.0 --in-place");
    assert!(shell.read("d/k.so").len() < fixture("whole.so").len());
    assert_eq!(
        shell
            .path("d/k.so")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o751
    );
}

#[test]
fn link_plans_without_nvidias_tools() {
    let shell = Shell::new();
    shell.write("lib.a", ar(&[("helper.o", &fixture("helper.o"))]));
    assert_eq!(
        shell.column(
            0,
            "link caller.o lib.a --arch 8.6 --dry-run",
            "selections",
            "arch/linked"
        ),
        "sm_80/true sm_80/true"
    );
    shell.says(
        1,
        "link caller.o helper.o --arch 12.0 --dry-run",
        &[
            "helper.o adds nothing for sm_120",
            "unresolved: helper, needed by caller.o",
        ],
    );
    shell.says(
        1,
        "link a.sm_90.cubin --arch 9.0 --dry-run",
        &["not relocatable"],
    );
    shell.says(
        2,
        "link caller.o helper.o --arch 9.0 -o k.cubin",
        &["pip install nvidia-cuda-nvcc"],
    );
}

#[test]
fn cuobjdump_mode_differs_only_for_the_better() {
    let shell = Shell::new();
    shell.write(
        "text.a",
        ar(&[("README", b"odd"), ("b.o", &fixture("b.o"))]),
    );
    shell.says(
        0,
        "cuobjdump -lelf text.a",
        &["ELF file    1: text.1.sm_80.cubin"],
    );
    shell.says(
        0,
        "cuobjdump -lelf windows.dll",
        &["ELF file    4: windows.4.sm_90.cubin"],
    );
    shell.says(1, "cuobjdump -lelf a.o b.o", &["one input file"]);
    shell.says(1, "cuobjdump -elf a.o", &["readelf"]);
    shell.says(
        1,
        "cuobjdump -sass a.o",
        &["pip install nvidia-cuda-nvdisasm"],
    );
    shell.says(
        255,
        "cuobjdump -lelf a.ptx",
        &["does not contain device code"],
    );
    shell.says(0, "cuobjdump -V", &["release 13.5"]);
}
