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
