//! `prune`.

use std::io::{Cursor, Read};

use crate::support::{Shell, ar, fixture, record_row, tar, zip};

#[test]
fn what_the_gpus_take_is_kept_and_pruning_again_changes_nothing() {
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
}

#[test]
fn elf_files_and_libraries_get_shorter() {
    let shell = Shell::new();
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
}

#[test]
fn other_hosts_keep_their_length_and_say_why() {
    let shell = Shell::new();
    shell.says(
        0,
        "prune windows.dll --arch 8.0 -o k.dll",
        &["same length", "only ELF"],
    );
}

#[test]
fn zstd_is_reported_with_its_driver() {
    let shell = Shell::new();
    shell.says(
        0,
        "prune cuda12.fatbin --arch 8.0 --compress zstd --dry-run",
        &["zstd"],
    );
}

#[test]
fn an_unserved_gpu_or_the_input_as_output_writes_nothing() {
    let shell = Shell::new();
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
    // Past the size limit, the kernel kills the process; with that signal ignored, the write fails
    // as on a full disk.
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

fn member(archive: &[u8], name: &str) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut content = Vec::new();
    archive
        .by_name(name)
        .unwrap()
        .read_to_end(&mut content)
        .unwrap();
    content
}

#[test]
fn a_wheel_is_pruned_and_its_record_stays_true() {
    let shell = Shell::new();
    let record = "p/k.so,sha256=old,1\np/x.py,sha256=kept,2\np-1.dist-info/RECORD,,\n";
    shell.write(
        "p.whl",
        zip(&[
            ("p-1.dist-info/RECORD", record.as_bytes()),
            ("p/k.so", &fixture("whole.so")),
            ("p/k.a", &fixture("bsd.a")),
            ("p/x.py", b"1\n"),
        ]),
    );
    shell.expect(0, "prune p.whl --arch 8.0 -o small.whl");
    shell.expect(0, "prune whole.so --arch 8.0 -o small.so");
    shell.expect(0, "prune bsd.a --arch 8.0 -o small.a");

    let wheel = shell.read("small.whl");
    let library = shell.read("small.so");
    assert_eq!(member(&wheel, "p/k.so"), library);
    assert_eq!(member(&wheel, "p/k.a"), shell.read("small.a"));
    assert_eq!(member(&wheel, "p/x.py"), b"1\n");
    let expected = record.replace("p/k.so,sha256=old,1", &record_row("p/k.so", &library));
    assert_eq!(member(&wheel, "p-1.dist-info/RECORD"), expected.as_bytes());
}

#[test]
fn a_wheel_keeps_its_comment() {
    let shell = Shell::new();
    let mut wheel = zip(&[("k.so", &fixture("whole.so"))]);
    // The comment's length is the last field of an archive without one.
    wheel.splice(wheel.len() - 2.., *b"\x04\0note");
    shell.write("p.whl", wheel);
    shell.expect(0, "prune p.whl --arch 8.0 --in-place");
    let pruned = zip::ZipArchive::new(Cursor::new(shell.read("p.whl")));
    assert_eq!(pruned.unwrap().comment(), b"note");
}

#[test]
fn a_damaged_wheel_member_is_an_error() {
    let shell = Shell::new();
    shell.write(
        "p.whl",
        zip(&[("k.so", &fixture("whole.so")), ("bad.so", &[0; 5000])]),
    );
    shell.says(2, "prune p.whl --arch 9.0 -o refused", &["p.whl!bad.so"]);
    assert!(!shell.path("refused").exists());
}

#[test]
fn the_limit_on_members_holds() {
    let shell = Shell::new();
    shell.write(
        "p.whl",
        zip(&[("k.so", &fixture("whole.so")), ("x.py", b"")]),
    );
    shell.says(
        2,
        "prune p.whl --arch 9.0 --dry-run --max-members 1",
        &["--max-members"],
    );
}

#[test]
fn code_in_a_nested_package_is_found_and_said_to_be_out_of_reach() {
    let shell = Shell::new();
    let inner = zstd::encode_all(&tar(&[("k.so", &fixture("whole.so"))])[..], 1).unwrap();
    shell.write("p.conda", zip(&[("pkg.tar.zst", &inner)]));
    shell.says(
        2,
        "prune p.conda --arch 9.0 --dry-run",
        &["pkg.tar.zst!k.so", "unpack"],
    );
}

/// NVIDIA's cuFFT is built so: its kernels are all embedded, beside registered containers without
/// any.
#[test]
fn embedded_code_serves_where_no_registered_container_has_kernels() {
    let shell = Shell::new();
    shell.write("empty.ptx", ".version 8.0 .target sm_120 .address_size 64");
    shell.expect(0, "pack empty.ptx -o empty.fatbin");
    shell.write(
        "k.a",
        ar(&[
            ("empty", &shell.read("empty.fatbin")),
            ("k", &fixture("a.sm_90.cubin")),
        ]),
    );
    shell.expect(0, "check k.a --arch 9.0");
    shell.expect(0, "prune k.a --arch 9.0 --dry-run");
}

fn wheel_with_nested_package(shell: &Shell) {
    let nested = zip(&[("k.so", &fixture("whole.so"))]);
    shell.write(
        "p.whl",
        zip(&[("b.o", &fixture("b.o")), ("nested.whl", &nested)]),
    );
}

#[test]
fn a_nested_package_beside_other_code_is_left_alone() {
    let shell = Shell::new();
    wheel_with_nested_package(&shell);
    shell.says(
        0,
        "prune p.whl --arch 8.0 -o out",
        &["nested.whl!k.so: left alone"],
    );
}

#[test]
fn a_nested_package_does_not_vouch_for_the_files_that_are_pruned() {
    let shell = Shell::new();
    wheel_with_nested_package(&shell);
    shell.says(
        1,
        "prune p.whl --arch 9.0 --in-place",
        &["nothing in it serves sm_90"],
    );
}
