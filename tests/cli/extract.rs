//! `extract`.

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

#[cfg(unix)]
#[test]
fn extract_stops_at_the_first_write_that_fails() {
    const SMALL_IMAGES: usize = 100;

    let shell = Shell::new();
    let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n";
    shell.write("small.ptx", ptx);
    shell.expect(0, "pack small.ptx -o small.fatbin");
    shell.write(
        "large.ptx",
        ptx.to_owned() + &".pragma \"x\";\n".repeat(100),
    );
    shell.expect(0, "pack large.ptx -o large.fatbin");
    let small = shell.read("small.fatbin").repeat(SMALL_IMAGES);
    let all = [&small[..], &shell.read("large.fatbin"), &small].concat();
    shell.write("k.fatbin", all);

    // With that signal ignored, a write past the size limit fails as on a full disk.
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" extract k.fatbin -o out -j 1";
    let run = std::process::Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_fatbin")])
        .current_dir(shell.path(""))
        .output();
    assert_eq!(run.unwrap().status.code(), Some(2));
    assert_eq!(shell.path("out").read_dir().unwrap().count(), SMALL_IMAGES);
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
fn a_closed_pipe_does_not_stop_the_writing() {
    let shell = Shell::new();
    // Enough that the report overflows every buffer.
    let copies = 100;
    for number in 0..copies {
        shell.write(format!("d/{number}.so"), fixture("whole.so"));
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_fatbin"));
    command
        .args(["extract", "d", "-o", "out", "--json"])
        .current_dir(shell.path(""));
    assert!(command.stdout(writer).status().unwrap().success());

    let images = shell.archs("whole.so").split(' ').count();
    assert_eq!(
        shell.path("out").read_dir().unwrap().count(),
        copies * images
    );
}
