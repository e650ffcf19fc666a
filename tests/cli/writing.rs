//! What holds for every command that writes a file.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use crate::support::{Shell, fixture, words, zip};

/// Each is followed by the name of its output.
const WRITERS: &[&str] = &[
    "pack a.sm_80.cubin -o",
    "prune plain.fatbin --arch 9.0 -o",
    "select plain.fatbin --arch 9.0 -o",
    "size whole.so --html",
    "check gap.so --arch 9.0 --write-baseline",
];
const NOBODY: u32 = 65534;

fn mode(shell: &Shell, name: &str) -> u32 {
    shell.path(name).metadata().unwrap().mode() & 0o7777
}

fn set_mode(shell: &Shell, name: &str, mode: u32) {
    fs::set_permissions(shell.path(name), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn standard_output_carries_the_file_alone() {
    let shell = Shell::new();
    for writer in WRITERS {
        shell.expect(0, &format!("{writer} want"));
        for rest in ["-", "/dev/stdout", "- --json"] {
            let line = words(&format!("{writer} {rest}"));
            let output = shell.command(line).output().unwrap();
            assert!(output.status.success(), "{writer} {rest}");
            assert!(output.stdout == shell.read("want"), "{writer} {rest}");
            assert!(!output.stderr.is_empty(), "{writer} {rest}");
        }
    }
    assert!(!shell.path("-").exists());
}

#[test]
fn a_redirection_that_appends_is_not_replaced() {
    let shell = Shell::new();
    shell.expect(0, "pack a.sm_80.cubin -o want");
    shell.write("all", "before");
    let all = File::options().append(true).open(shell.path("all"));
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_fatbin"))
        .current_dir(shell.path(""))
        .args(words("pack a.sm_80.cubin -o /dev/stdout"))
        .stdout(all.unwrap())
        .output();
    assert!(output.unwrap().status.success());
    assert_eq!(
        shell.read("all"),
        [b"before", &*shell.read("want")].concat()
    );
}

#[test]
fn standard_output_takes_one_file() {
    let shell = Shell::new();
    shell.says(2, "select whole.so --arch 9.0 -o -", &["takes one file"]);
    shell.says(
        2,
        "select plain.fatbin --arch 9.0 -o - --log -",
        &["only one file"],
    );
    let image = shell.run("extract a.ptx -o -");
    assert_eq!(image.stdout.as_bytes(), fixture("a.ptx"));
    assert!(!shell.path("-").exists());
}

#[test]
fn a_host_binary_or_a_wheel_is_replaced_only_by_another() {
    let shell = Shell::new();
    let wheel = zip(&[("k.so", &fixture("whole.so"))]);
    for (content, kind) in [
        (fixture("whole.so"), "a host binary"),
        (fixture("host_lto.o"), "a host binary"),
        (wheel, "a wheel"),
    ] {
        shell.write("old", &content);
        for writer in WRITERS {
            shell.says(2, &format!("{writer} old"), &[&format!("old is {kind}")]);
            assert!(shell.read("old") == content, "{writer}");
        }
    }
    shell.expect(0, "prune whole.so --arch 9.0 -o gap.so");
    shell.expect(0, "select plain.fatbin --arch 9.0 -o a.sm_80.cubin");
}

/// nvcc hands its own `-o` to fatbinary, and an earlier build may have left a program there.
#[test]
fn the_fatbinary_mode_replaces_a_host_binary_as_the_original_does() {
    let shell = Shell::new();
    shell.expect(
        0,
        "fatbinary --create=a.o --image3=kind=ptx,sm=90,file=a.ptx",
    );
    assert_eq!(shell.archs("a.o"), "compute_90");
}

#[test]
fn an_edit_in_place_keeps_the_owner_the_mode_and_the_attributes() {
    let shell = Shell::new();
    let path = shell.path("whole.so");
    // Only root can give a file away, and not every file system has attributes.
    let _ = chown(&path, Some(NOBODY), Some(NOBODY));
    let has_attribute = xattr::set(&path, "user.origin", b"build 7").is_ok();
    set_mode(&shell, "whole.so", 0o4555);
    let before = path.metadata().unwrap();

    shell.expect(0, "prune whole.so --arch 9.0 --in-place");
    let after = path.metadata().unwrap();
    assert_ne!(after.ino(), before.ino());
    assert_eq!((after.uid(), after.gid()), (before.uid(), before.gid()));
    assert_eq!(mode(&shell, "whole.so"), 0o4555);
    if has_attribute {
        assert_eq!(
            xattr::get(&path, "user.origin").unwrap().unwrap(),
            b"build 7"
        );
    }
}

#[test]
fn a_copy_does_not_run_with_the_rights_of_its_maker() {
    let shell = Shell::new();
    set_mode(&shell, "whole.so", 0o4755);
    shell.expect(0, "prune whole.so --arch 9.0 -o copy.so");
    assert_eq!(mode(&shell, "copy.so"), 0o755);
}

#[test]
fn other_content_keeps_the_mode_without_its_privileges() {
    let shell = Shell::new();
    shell.write("out", "old");
    set_mode(&shell, "out", 0o4640);
    shell.says(
        0,
        "pack a.sm_80.cubin -o out",
        &["its mode, 4640, was not kept"],
    );
    assert_eq!(mode(&shell, "out"), 0o640);
}

#[test]
fn a_hard_link_that_is_split_is_named() {
    let shell = Shell::new();
    let in_place = "prune --arch 9.0 --in-place";
    for writer in WRITERS.iter().chain(&[in_place]) {
        shell.remove("link");
        fs::hard_link(shell.path("zstd.fatbin"), shell.path("link")).unwrap();
        let notes = shell.json(0, &format!("{writer} link"))["notes"].to_string();
        assert!(notes.contains("link: its hard link was split"), "{writer}");
        assert_eq!(shell.read("zstd.fatbin"), fixture("zstd.fatbin"));
    }
}

#[test]
fn the_stand_in_modes_warn_of_a_split_link_too() {
    let shell = Shell::new();
    for (line, output) in [
        (
            "fatbinary --create=k --image3=kind=ptx,sm=90,file=a.ptx",
            "k",
        ),
        ("cuobjdump -xelf all b.o", "b.1.sm_80.cubin"),
        ("nvprune -arch sm_80 plain.fatbin -o pruned", "pruned"),
    ] {
        fs::hard_link(shell.path("zstd.fatbin"), shell.path(output)).unwrap();
        shell.says(
            0,
            line,
            &[&format!("warning : {output}: its hard link was split")],
        );
    }
}

#[test]
fn there_may_be_more_inputs_than_can_be_open_at_once() {
    let shell = Shell::new();
    for number in 0..150 {
        shell.write(format!("many/{number}.fatbin"), fixture("group.fatbin"));
        shell.write(format!("parts/{number}.o"), fixture("helper.o"));
    }
    for line in [
        "pack many -o all.fatbin",
        "select many --arch 9.0 --driver 13.5 -o chosen",
        "extract many -o images",
        "extract many --kind ptx --stdout",
        "link parts --arch 9.0 --dry-run",
    ] {
        let output = std::process::Command::new("sh")
            .current_dir(shell.path(""))
            .args(["-c", &format!("ulimit -n 64; exec \"$0\" {line} --jobs 2")])
            .arg(env!("CARGO_BIN_EXE_fatbin"))
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}: {message}");
    }
}

#[test]
fn a_missing_temporary_directory_is_named() {
    let shell = Shell::new();
    let mut command = shell.command(words("pack a.sm_80.cubin -o /dev/null"));
    let output = command.env("TMPDIR", "gone").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("temporary file in gone"), "{message}");
}
