//! Directories, archives, bad input and limits.

use std::io::Write;

use crate::support::{FATBIN_MAGIC, Shell, ar, fixture, patched, tar, zip};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn packings(name: &str, content: &[u8]) -> Vec<Vec<u8>> {
    let plain = tar(&[("README", b"text"), (name, content)]);
    let zstd = zstd::encode_all(&plain[..], 1).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(&plain).unwrap();
    vec![
        zip(&[("empty.py", b""), (name, content)]),
        gzip(&plain),
        liblzma::encode_all(&plain[..], 0).unwrap(),
        bzip2.finish().unwrap(),
        zip(&[("metadata.json", b"{}"), ("pkg.tar.zst", &zstd)]),
        tar(&[("manifest.json", b"[]"), ("blobs/sha256/00", &gzip(&plain))]),
        ar(&[("debian-binary", b"2.0\n"), ("data.tar.zst", &zstd)]),
        zstd,
        plain,
    ]
}

#[test]
fn no_device_code_and_damage_never_look_alike() {
    let shell = Shell::new();
    for (content, status, phrase) in [
        (&b"GROUP ( libk.so )"[..], 1, "no device code"),
        (b"!<arch>\n", 1, "no device code"),
        (
            &ar(&[("k.dll", b"\0\0\xff\xff\0\0\x64\x86")]),
            1,
            "no device code",
        ),
        (b"", 2, "empty"),
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:0",
            2,
            "Git LFS",
        ),
        (b"\n<!DOCTYPE html><title>404</title>", 2, "HTML"),
        (&fixture("zstd.fatbin")[..1000], 2, "truncated download?"),
        (
            &fixture("a.ptx")[..fixture("a.ptx").len() - 20],
            2,
            "truncated",
        ),
        (
            &b".version 8.0 .target sm_80\n\0.entry k() {}"[..],
            2,
            "NUL",
        ),
        (&[0; 5000], 2, "unknown file header"),
        (&fixture("gap.so")[4..], 2, "unknown file header"),
    ] {
        shell.write("d/libk.so", content);
        shell.says(status, "list d/libk.so", &["libk.so", phrase]);
        shell.says(status, "list d", &[phrase]);
    }
}

#[test]
fn a_bad_path_does_not_hide_the_others() {
    let shell = Shell::new();
    shell.write(
        "cut.so",
        &fixture("gap.so")[..fixture("gap.so").len() - 100],
    );
    assert_eq!(
        shell.column(2, "list missing cut.so b.o", "images", "arch"),
        "sm_80 compute_90 sm_90 sm_80 sm_80"
    );
}

#[test]
fn a_damaged_container_does_not_hide_the_next() {
    let shell = Shell::new();
    shell.write(
        "middle.fatbin",
        [
            patched(fixture("lz4.fatbin"), FATBIN_MAGIC, 18, &[9]),
            fixture("cuda12.fatbin"),
        ]
        .concat(),
    );
    assert_eq!(
        shell.column(2, "list middle.fatbin", "images", "arch"),
        "sm_52 sm_80"
    );
}

#[test]
fn the_size_of_an_image_is_limited() {
    let shell = Shell::new();
    shell.write(
        "huge.fatbin",
        patched(
            fixture("zstd.fatbin"),
            FATBIN_MAGIC,
            16 + 56,
            &(3u64 << 30).to_le_bytes(),
        ),
    );
    shell.says(2, "extract huge.fatbin -o out", &["--max-image-size"]);
    shell.says(
        2,
        "extract huge.fatbin -o out --max-image-size 4GiB",
        &["can hold"],
    );
    shell.says(
        2,
        "kernels zstd.fatbin --max-image-size 100",
        &["--max-image-size"],
    );
}

#[test]
fn the_size_and_members_of_an_archive_are_limited() {
    let shell = Shell::new();
    for packed in packings("k.so", &fixture("whole.so")) {
        shell.write("packed", packed);
        shell.says(
            2,
            "list packed --max-unpacked-size 20k",
            &["--max-unpacked-size"],
        );
        shell.says(2, "list packed --max-members 1", &["--max-members"]);
    }
}

#[test]
fn nesting_is_limited() {
    let shell = Shell::new();
    let nested = |depth| (0..depth).fold(fixture("b.o"), |inner, _| zip(&[("inner", &inner)]));
    shell.write("nested", nested(8));
    shell.expect(0, "list nested");
    shell.write("nested", nested(9));
    shell.says(2, "list nested", &["nested more than 8 deep"]);
}

#[test]
fn zlib_entries_are_read() {
    let shell = Shell::new();
    let (cubin, mut encoder) = (
        fixture("a.sm_80.cubin"),
        flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast()),
    );
    encoder.write_all(&cubin).unwrap();
    let stream = encoder.finish().unwrap();
    let mut fatbin = patched(fixture("plain.fatbin"), b"\x7fELF", 0, &stream);
    for (field, value) in [
        (16, stream.len() as u32),
        (40, 0x1011),
        (56, cubin.len() as u32),
    ] {
        fatbin = patched(fatbin, FATBIN_MAGIC, 16 + field, &value.to_le_bytes());
    }
    shell.write("zlib.fatbin", fatbin);
    assert_eq!(
        shell
            .command(["extract", "zlib.fatbin", "--arch", "80", "--stdout"])
            .output()
            .unwrap()
            .stdout,
        cubin
    );
}

#[test]
fn images_of_unknown_kinds_are_listed_and_kept() {
    let shell = Shell::new();
    shell.write(
        "future.fatbin",
        patched(fixture("plain.fatbin"), FATBIN_MAGIC, 16, &[0, 4]),
    );
    shell.says(
        0,
        "prune future.fatbin --arch 9.0 --in-place",
        &["kept every unknown image"],
    );
    assert_eq!(
        shell.column(0, "list future.fatbin", "images", "kind"),
        "unknown cubin"
    );
}

#[test]
fn streamed_and_seekable_reading_agree() {
    let shell = Shell::new();
    let keys = "container/index/role/section/offset/arch/stored_size/source";
    // Padding takes the last one past what is spooled in memory.
    shell.write(
        "large.so",
        [fixture("rdc_late.so"), vec![0; 3 << 20]].concat(),
    );
    for name in [
        "whole.so",
        "windows.dll",
        "bsd.a",
        "legacy_elf32.so",
        "hip.so",
        "large.so",
    ] {
        let direct = shell.column(0, &format!("list {name}"), "images", keys);
        for packed in packings(name, &shell.read(name)) {
            shell.write("packed", packed);
            assert_eq!(
                shell.column(0, "list packed", "images", keys),
                direct,
                "{name}"
            );
        }
        let piped = shell
            .command(["list", "-", "--format", "csv"])
            .write_stdin(shell.read(name))
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8(piped.stdout)
                .unwrap()
                .replace("\n'-", &format!("\n{name}")),
            shell.run(&format!("list {name} --format csv")).stdout
        );
    }
}

#[test]
fn a_cut_archive_is_an_error() {
    let shell = Shell::new();
    for (number, packed) in packings("k.so", &fixture("whole.so"))
        .into_iter()
        .enumerate()
    {
        for length in [
            packed.len() / 2,
            packed.len()
                - if packed.ends_with(&[0; 1024]) {
                    1024
                } else {
                    5
                },
        ] {
            shell.write(format!("cut{number}"), &packed[..length]);
            shell.expect(2, &format!("check cut{number} --arch 8.0"));
        }
    }
}

#[cfg(unix)]
#[test]
fn directories_are_sorted_and_each_real_file_is_read_once() {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;
    let shell = Shell::new();
    shell.write("d/z/libb.so.1", fixture("b.o"));
    shell.write(std::ffi::OsStr::from_bytes(b"d/caf\xe9.o"), fixture("b.o"));
    shell.write("d/page.html", "<html>");
    for (target, link) in [
        ("libb.so.1", "d/z/libb.so"),
        ("..", "d/z/up"),
        ("nowhere", "d/dangling"),
    ] {
        symlink(target, shell.path(link)).unwrap();
    }
    assert_eq!(
        shell.column(0, "list d", "images", "file"),
        "d/caf\u{fffd}.o d/z/libb.so.1"
    );
    shell
        .command([b"list".as_slice(), b"d/caf\xe9.o"].map(std::ffi::OsStr::from_bytes))
        .assert()
        .success();
}

#[test]
fn the_scan_finds_code_outside_the_sections() {
    let shell = Shell::new();
    let frame = zstd::bulk::compress(&fixture("a.sm_100f.cubin"), 1).unwrap();
    let parts = [
        b"\0odd".to_vec(),
        fixture("cuda12.fatbin"),
        fixture("a.sm_90a.cubin"),
        frame,
        vec![0],
        fixture("a.ptx"),
        vec![0],
    ];
    shell.write("host.o", [fixture("b.o"), parts.concat()].concat());
    let found = |flags: &str| {
        shell.column(
            0,
            &format!("list host.o {flags}"),
            "images",
            "container/role/arch",
        )
    };
    assert_eq!(found("--no-scan"), "0/loadable/sm_80");
    assert_eq!(
        found(""),
        "0/loadable/sm_80 1/embedded/sm_52 1/embedded/sm_80 2/embedded/sm_90a"
    );
    assert_eq!(
        found("--deep"),
        found("") + " 3/embedded/sm_100f 4/embedded/compute_90"
    );
}

#[test]
fn thin_archives_resolve_against_themselves_and_only_on_disk() {
    let shell = Shell::new();
    let thin = format!(
        "!<thin>\n{:<48}{:<10}`\n../b.o/\n{:<48}{:<10}`\n",
        "//",
        8,
        "/0",
        fixture("b.o").len()
    );
    shell.write("lib/thin.a", &thin);
    assert_eq!(
        shell.column(0, "list lib/thin.a", "images", "file"),
        "lib/thin.a!../b.o"
    );
    shell.write("lib/outer.zip", zip(&[("thin.a", thin.as_bytes())]));
    assert_eq!(shell.column(2, "list lib/outer.zip", "images", "file"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_declared_size_cannot_exhaust_a_small_address_space() {
    let shell = Shell::new();
    // Enough stored bytes to make 1.9 GiB believable, in a frame that does not state its size.
    let noise: Vec<u8> = (0..200_000u32)
        .map(|n| (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 24) as u8)
        .collect();
    let frame = zstd::encode_all(&noise[..], 1).unwrap();
    let mut fatbin = [
        &fixture("zstd.fatbin")[..80],
        &frame,
        &[0; 8][..frame.len().next_multiple_of(8) - frame.len()],
    ]
    .concat();
    let sizes = [
        (8, fatbin.len() - 16),
        (24, fatbin.len() - 80),
        (32, frame.len()),
        (72, 1900 << 20),
    ];
    for (field, value) in sizes {
        fatbin = patched(fatbin, FATBIN_MAGIC, field, &(value as u32).to_le_bytes());
    }
    shell.write("bomb.fatbin", fatbin);
    let script = "ulimit -v 1048576; exec \"$0\" kernels bomb.fatbin v1.fatbin --names --jobs 64";
    let run = std::process::Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_fatbin")])
        .current_dir(shell.path(""))
        .output()
        .unwrap();
    assert_eq!(run.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&run.stderr).contains("bytes of memory"));
    assert!(String::from_utf8_lossy(&run.stdout).contains("tiled"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_an_error() {
    let shell = Shell::new();
    let run = |arguments: &str, stdout: std::process::Stdio| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_fatbin"));
        let output = command
            .args(arguments.split(' '))
            .current_dir(shell.path(""))
            .stdout(stdout)
            .output()
            .unwrap();
        (output.status.code().unwrap(), output.stderr.is_empty())
    };
    let closed = || std::io::pipe().unwrap().1.into();
    let full = || {
        std::fs::File::options()
            .write(true)
            .open("/dev/full")
            .unwrap()
            .into()
    };
    assert_eq!(run("list gap.so", closed()), (0, true));
    assert_eq!(run("check gap.so --arch 9.0", closed()), (1, true));
    assert_eq!(run("list gap.so", full()), (2, false));
    assert_eq!(run("cuobjdump -lelf gap.so", full()), (1, false));
    shell.says(2, "pack a.ptx -o /dev/full", &["cannot write /dev/full"]);
}
