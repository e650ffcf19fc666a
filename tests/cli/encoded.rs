//! Device code in C arrays and in a host's bitcode.

use crate::support::{Shell, fixture};

const ARCHS: &str = "sm_80 compute_90 sm_90";

fn c_array(name: &str, bytes: &[u8]) -> String {
    let numbers: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
    format!("unsigned char {name}[] = {{\n{}\n}};\n", numbers.join(","))
}

#[test]
fn what_our_writers_emit_is_read_back() {
    let shell = Shell::new();
    shell.expect(0, "pack plain.fatbin --emit c -o k.h");
    assert_eq!(shell.archs("k.h"), ARCHS);
    for flag in ["-64", "--no-asm"] {
        let image = "--image3=kind=elf,sm=90,file=a.sm_90.cubin";
        shell.expect(
            0,
            &format!("fatbinary --embedded-fatbin=k.c {flag} {image}"),
        );
        shell.expect(0, "check k.c --arch 9.0 --verify");
        shell.expect(1, "check k.c --arch 8.0");
    }
}

#[test]
fn each_array_of_a_file_is_read_and_named() {
    let shell = Shell::new();
    let arrays = [
        c_array("first", &fixture("a.sm_80.cubin")),
        c_array("table", &[7; 100]),
        c_array("second", &[fixture("a.ptx"), vec![0]].concat()),
    ];
    shell.write("k.c", arrays.concat());
    assert_eq!(shell.archs("k.c"), "sm_80 compute_90");
    shell.says(0, "info k.c --container 1", &["second"]);
    let ptx = shell.run("extract k.c --kind ptx --stdout").stdout;
    assert_eq!(ptx.as_bytes(), fixture("a.ptx"));
}

#[test]
fn an_array_that_is_cut_is_damage_and_a_magic_number_is_not() {
    let shell = Shell::new();
    let fatbin = fixture("plain.fatbin");
    shell.write("short.c", c_array("k", &fatbin[..1000]));
    shell.says(2, "list short.c", &["in the array k", "truncated"]);
    shell.write("cut.c", &c_array("k", &fatbin)[..5000]);
    shell.says(2, "list cut.c", &["the array k does not end"]);
    shell.write("magic.c", c_array("magic", &fatbin[..8]));
    shell.says(1, "list magic.c", &["no device code"]);
}

#[test]
fn an_array_is_found_however_late_it_starts() {
    let shell = Shell::new();
    let array = c_array("k", &fixture("plain.fatbin"));
    for preamble_length in [20_000, (256 << 10) - 40, 600_000] {
        shell.write("k.ii", "\n".repeat(preamble_length) + &array);
        assert_eq!(shell.archs("k.ii"), ARCHS, "{preamble_length}");
    }
}

#[test]
fn an_excerpt_in_a_manual_is_no_damage() {
    let shell = Shell::new();
    let opening = c_array("k", &fixture("plain.fatbin")[..100]);
    shell.write("manual.md", opening.replace("\n}", ",\n... }"));
    shell.expect(0, "check whole.so manual.md --arch 9.0");
}

#[test]
fn pruning_leaves_an_array_as_it_is() {
    let shell = Shell::new();
    shell.write("k.c", c_array("k", &fixture("plain.fatbin")));
    shell.says(0, "prune k.c --arch 9.0 -o out.c", &["left alone"]);
    assert_eq!(shell.read("out.c"), shell.read("k.c"));
}

#[test]
fn a_hosts_bitcode_is_no_device_code() {
    let shell = Shell::new();
    shell.says(1, "list host_lto.o", &["no device code"]);
    shell.says(0, "list device.bc", &["bitcode"]);
}

#[test]
fn a_fatbin_in_a_hosts_bitcode_is_found_and_never_rewritten() {
    let shell = Shell::new();
    assert_eq!(shell.archs("registered_lto.o --container 0"), ARCHS);
    shell.expect(0, "check registered_lto.o --arch 9.0 --verify");
    let prune = "prune registered_lto.o --arch 9.0 -o out.o";
    shell.says(
        2,
        prune,
        &["LLVM bitcode for x86_64", "cannot be rewritten"],
    );
}
