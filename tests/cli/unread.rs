//! Nothing that may hold a binary is passed over in silence, and ordinary files raise no alarm.

use crate::support::{Shell, ar, fixture, tar, zip};

const CHECK: &str = "check d --arch 9.0";

/// A directory `d` that passes, but for the one file that is added.
fn beside_a_good_file(shell: &Shell, name: &str, content: &[u8]) {
    shell.remove("d");
    shell.write("d/whole.so", fixture("whole.so"));
    shell.write(format!("d/{name}"), content);
}

#[test]
fn a_failed_download_is_an_error_under_any_name_of_a_binary_or_a_package() {
    let shell = Shell::new();
    let names = "k.a k.lib k.o k.obj k.pyd k.so.1 k.dylib k.exe k.cubin k.co k.whl k.conda k.zip \
                 k.tar k.tar.gz k.tar.zst k.tgz k.deb k.rpm k.so.xz";
    for content in [
        &[0; 9000][..],
        b"",
        b"<!DOCTYPE html><html>404",
        b"<?xml version=\"1.0\"?><Error><Code>AccessDenied</Code></Error>",
        b"{ \"message\": \"Bad credentials\" }",
        b"404: Not Found",
        b"version https://git-lfs.github.com/spec/v1\n",
    ] {
        beside_a_good_file(&shell, "README", content);
        for name in names.split(' ') {
            shell.write(format!("d/{name}"), content);
        }
        let failed = shell.column(2, CHECK, "problems", "file");
        assert_eq!(
            failed.split(' ').count(),
            names.split(' ').count(),
            "{failed}"
        );
    }
}

#[test]
fn a_zeroed_member_of_a_library_is_an_error_whatever_its_name() {
    let shell = Shell::new();
    let library = ar(&[("a.o", &fixture("a.o")), ("k.lo", &[0; 2000])]);
    shell.write("k.a", library);
    shell.says(2, "check k.a --arch 9.0", &["k.a!k.lo", "zeros"]);
}

#[test]
fn files_that_rightly_have_such_names_raise_no_alarm() {
    let shell = Shell::new();
    for (name, content) in [
        (
            "libm.a",
            &b"/* GNU ld script\n*/\nGROUP ( libm-2.36.a libmvec.a )"[..],
        ),
        ("libncurses.so", b"INPUT(libncurses.so.6 -ltinfo)"),
        ("libgpg-error.so", b"libgpg-error.so.0"),
        ("ld.so.8", b".\\\" A manual page\n.TH ld.so 8"),
        ("teapot.obj", b"v 0.0 1.0 0.0\nv 1.0 0.0 0.0\n"),
        ("k.cpython-312-wasm32.so", b"\0asm\x01\0\0\0"),
        (".wh.libk.so", b""),
        ("._libk.so", b"\0\x05\x16\x07"),
        ("layer.tar", &[0; 1024]),
        (
            "checkpoint.pth.tar",
            b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.",
        ),
        ("weights.bin", &[0; 9000]),
        ("like_cpio.bin", &[0xc7, 0x71].repeat(4500)),
        ("log.txt.gz", b""),
        ("index.html", b"<html>"),
        ("install.sh", b"#!/bin/sh\ntar xf k.tar\n"),
    ] {
        beside_a_good_file(&shell, name, content);
        let run = shell.run(CHECK);
        assert_eq!((run.status, &*run.stderr), (0, ""), "{name}");
    }
}

#[test]
fn other_text_under_a_binarys_name_is_a_warning() {
    let shell = Shell::new();
    beside_a_good_file(&shell, "libk.so", b"built on demand");
    shell.says(0, CHECK, &["warning: d/libk.so: not read"]);
}

/// The magic, state, error policy and revision that mke2fs writes.
fn start_of_ext4() -> Vec<u8> {
    [
        &[0; 0x438][..],
        b"\x53\xef\x01\0\x01\0",
        &[0; 14],
        b"\x01\0\0\0",
    ]
    .concat()
}

#[test]
fn data_that_only_has_the_magic_of_ext4_raises_no_alarm() {
    let shell = Shell::new();
    for field in [0x418, 0x43c, 0x44c] {
        let mut tokens = start_of_ext4();
        tokens[field] = 100;
        beside_a_good_file(&shell, "tokens.bin", &tokens);
        assert_eq!(shell.json(0, CHECK)["notes"], serde_json::json!([]));
    }
}

#[test]
fn a_package_that_is_not_read_is_named_by_its_magic() {
    let shell = Shell::new();
    let payload = zstd::encode_all(&tar(&[("gap.so", &fixture("gap.so"))])[..], 1).unwrap();
    let ext4 = start_of_ext4();
    // As mkudffs and genisoimage write them.
    let udf = [&[0; 0x8000][..], b"\0BEA01\x01"].concat();
    let iso = [&[0; 0x8000][..], b"\x01CD001\x01"].concat();
    for (start, format) in [
        (&b"\xed\xab\xee\xdb\x03\0"[..], "an RPM package"),
        (b"hsqs", "a squashfs image"),
        (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
        (b"\x04\x22\x4d\x18", "compressed with LZ4"),
        (b"MSWIM\0\0\0", "a Windows image"),
        (b"QFI\xfb\0\0\0\x03", "a qcow2 image"),
        (&ext4, "an ext2, ext3 or ext4 image"),
        (&udf, "a UDF image"),
        (&iso, "an ISO image"),
        // As `cpio -o` starts.
        (
            b"\xc7\x71\0\xfe\xa3\x85\xa4\x81\0\0\0\0\x01\0\0\0\x36\x6b\xec\x4c\x0a\0\0\0\x0e\x11gap.so.gz\0",
            "a cpio archive",
        ),
        // The same from a big-endian machine.
        (
            b"\x71\xc7\xfe\0\x85\xa3\x81\xa4\0\0\0\0\0\x01\0\0\x6b\x36\x4c\xec\0\x0a\0\0\x11\x0egap.so.gz\0",
            "a cpio archive",
        ),
        // As `compress -b 12` and `lzma -9` start.
        (b"\x1f\x9d\x8c", "compressed with compress"),
        (
            b"\x5d\0\0\0\x04\xff\xff\xff\xff\xff\xff\xff\xff",
            "compressed with LZMA",
        ),
        (
            b"#!/bin/sh\ntail -n +3 $0 | tar x --zstd; exit\n",
            "a self-extracting script",
        ),
    ] {
        beside_a_good_file(&shell, "blob", &[start, &payload].concat());
        let warning = format!("d/blob: not read: it is {format}; unpack it first");
        shell.says(0, CHECK, &[&warning]);
        assert_eq!(shell.json(0, CHECK)["notes"][0], warning);
        shell.says(2, "check d/blob --arch 9.0 --allow-empty", &[format]);

        shell.remove("d/whole.so");
        assert!(!shell.expect(1, "list d").contains("no device code"));
    }
}

/// The scan sees the code of both libraries as one pool, in which the first would fill the gap.
#[test]
fn a_package_that_is_not_read_does_not_pass_for_what_the_scan_finds_in_it() {
    let shell = Shell::new();
    let payload = tar(&[
        ("whole.so", &fixture("whole.so")),
        ("gap.so", &fixture("gap.so")),
    ]);
    for start in [&b"hsqs"[..], b"#!/bin/sh\ntail -n +3 $0 | tar x; exit\n"] {
        shell.write("stored", [start, &payload].concat());
        shell.says(2, "check stored --arch 9.0", &["unpack it first"]);
        shell.says(2, "list stored", &["sm_90"]);
    }
}

#[test]
fn code_in_a_file_whose_name_other_trades_use_is_listed_with_a_warning() {
    let shell = Shell::new();
    shell.write(
        "assets.bundle",
        [b"own header", &fixture("plain.fatbin")[..]].concat(),
    );
    shell.says(
        0,
        "list assets.bundle",
        &["warning: assets.bundle", "sm_90"],
    );
}

#[test]
fn many_warnings_are_counted() {
    let shell = Shell::new();
    for number in 0..25 {
        shell.write(format!("d/{number}.rpm"), b"\xed\xab\xee\xdb");
    }
    let printed = shell.expect(1, "list d");
    assert_eq!(printed.lines().count(), 11);
    assert!(printed.contains("15 more not read"));
    assert_eq!(shell.expect(1, "list d --verbose").lines().count(), 25);
}

#[test]
fn a_zip_after_a_script_or_a_program_is_read() {
    let shell = Shell::new();
    let archive = zip(&[("gap.so", &fixture("gap.so"))]);
    for (prefix, files) in [
        (b"#!/usr/bin/env python3\n".to_vec(), "app!gap.so"),
        (fixture("whole.so"), "app app!gap.so"),
    ] {
        shell.write("app", [prefix, archive.clone()].concat());
        let line = "list app --arch sm_80 --container 0";
        assert_eq!(shell.column(0, line, "images", "file"), files);
        shell.says(1, "check app --arch 9.0", &["b.cu"]);
    }
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_a_warning_if_it_is_named_as_a_library() {
    let shell = Shell::new();
    beside_a_good_file(&shell, "README", b"");
    for (target, link) in [
        ("gone", "d/libk.so"),
        ("loop.a", "d/loop.a"),
        ("gone", "d/notes.txt"),
    ] {
        std::os::unix::fs::symlink(target, shell.path(link)).unwrap();
    }
    let warnings = shell.run(CHECK).stderr;
    assert_eq!(warnings.lines().count(), 2);
    for link in ["d/libk.so", "d/loop.a"] {
        assert!(warnings.contains(&format!("{link}: not read: it is a link to nothing")));
    }
    shell.expect(0, CHECK);
}

/// Root may read anything, so a name that is too long stands in for a permission that is lacking.
#[cfg(unix)]
#[test]
fn a_link_whose_target_cannot_be_looked_at_is_an_error() {
    let shell = Shell::new();
    beside_a_good_file(&shell, "README", b"");
    std::os::unix::fs::symlink("x".repeat(300), shell.path("d/plugins")).unwrap();
    shell.says(2, CHECK, &["d/plugins: cannot be read"]);
    shell.expect(0, &format!("{CHECK} --exclude plugins"));
}

#[test]
fn the_limit_on_unpacked_bytes_holds_for_streams() {
    let shell = Shell::new();
    for command in ["list -", "prune - --arch 9.0 -o out"] {
        let mut program = shell.command(command.split(' '));
        program.args(["--max-unpacked-size", "10k"]);
        let output = program.write_stdin(fixture("whole.so")).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("limit of 10,240 bytes"));
    }
    if cfg!(unix) {
        shell.says(2, "list /dev/zero --max-unpacked-size 1M", &["limit of"]);
    }
}
