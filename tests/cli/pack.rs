//! `pack`.

use std::ffi::OsStr;
use std::process::Command;

use crate::support::{Shell, fixture, words};

#[test]
fn labels_come_from_content_and_the_output_is_reproducible() {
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
}

#[test]
fn contradictions_are_refused_and_nothing_is_written() {
    let shell = Shell::new();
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
}

#[test]
fn an_input_is_never_the_output() {
    let shell = Shell::new();
    shell.says(2, "pack a.ptx -o a.ptx", &["is an input"]);
}

#[test]
fn auto_compression_never_needs_a_newer_driver() {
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
fn zstd_is_said_to_raise_only_a_driver_that_is_older() {
    let shell = Shell::new();
    shell.says(0, "pack cuda12.cubin -o k", &["zstd would raise that"]);
    shell.expect(0, "pack cuda12.cubin -o old.fatbin");
    for codec in ["auto", "zstd"] {
        let line = format!("pack old.fatbin zstd.fatbin --compress {codec} -o k");
        let printed = shell.expect(0, &line);
        assert!(
            printed.contains("Oldest driver: 580") && !printed.contains("raise"),
            "{printed}"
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

/// Fails unless `kernels` is aligned, and prints it.
#[cfg(target_os = "linux")]
const PRINT_IN_C: &str = "#include <stdint.h>
#include <stdio.h>
extern const unsigned char kernels[];
extern const uint64_t kernels_size;
const char misaligner = 1;
int main(void) {
    volatile uintptr_t address = (uintptr_t)kernels;
    fwrite(kernels, 1, kernels_size, stdout);
    return address % ALIGNMENT != 0;
}";

/// Each vendor's images, and the alignment that its own compiler gives their container.
const EMBEDDED: [(&str, usize); 2] = [("a.sm_90.cubin a.ptx", 8), ("gfx942.hsaco", 4096)];

#[track_caller]
fn output_of(shell: &Shell, program: impl AsRef<OsStr>, arguments: &str) -> Vec<u8> {
    let mut command = Command::new(program);
    command.args(words(arguments)).current_dir(shell.path(""));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

#[cfg(target_os = "linux")]
#[test]
fn an_emitted_object_links_as_the_aligned_container() {
    let shell = Shell::new();
    shell.write("main.c", PRINT_IN_C);
    for (inputs, alignment) in EMBEDDED {
        shell.expect(0, &format!("pack {inputs} -o k.fatbin"));
        let line = format!("pack {inputs} --emit object --symbol kernels -o k.o");
        shell.says(0, &line, &["Defines: kernels, kernels_size"]);
        // GNU ld warns of an object that would make the stack executable.
        shell.compile(&format!(
            "-DALIGNMENT={alignment} main.c k.o -Wl,--fatal-warnings -o main"
        ));
        assert!(output_of(&shell, shell.path("main"), "") == shell.read("k.fatbin"));
        assert_eq!(shell.archs("main"), shell.archs("k.fatbin"));
    }
}

#[test]
fn emitted_rust_compiles_to_the_aligned_container() {
    let shell = Shell::new();
    for (inputs, alignment) in EMBEDDED {
        shell.expect(0, &format!("pack {inputs} -o k.fatbin"));
        let report = shell.json(0, &format!("pack {inputs} --emit rust -o k.rs"));
        assert_eq!(report["symbol"], "K_FATBIN");
        shell.write(
            "main.rs",
            format!(
                "include!(\"k.rs\");
                fn main() {{
                    assert_eq!(K_FATBIN.as_ptr() as usize % {alignment}, 0);
                    std::io::Write::write_all(&mut std::io::stdout(), K_FATBIN).unwrap();
                }}"
            ),
        );
        output_of(&shell, "rustc", "-D warnings main.rs");
        assert!(output_of(&shell, shell.path("main"), "") == shell.read("k.fatbin"));
    }
}

#[test]
fn an_object_is_for_the_host_that_is_named() {
    let shell = Shell::new();
    for (host, described) in [
        ("x86_64", "ELF x86-64 object"),
        ("arm64", "ELF AArch64 object"),
        ("AMD64-windows", "COFF"),
    ] {
        shell.expect(0, &format!("pack a.ptx --emit object --host {host} -o k.o"));
        shell.says(0, "info k.o", &[described, "compute_90"]);
    }
}

#[test]
fn an_object_replaces_no_library() {
    let shell = Shell::new();
    for library in ["whole.so", "bsd.a", "windows.dll"] {
        let line = format!("pack a.ptx --emit object -o {library}");
        shell.says(2, &line, &["is a library or a program"]);
        assert!(shell.read(library) == fixture(library));
    }
}

#[test]
fn flags_that_the_form_would_ignore_are_refused() {
    let shell = Shell::new();
    shell.says(2, "pack a.ptx --host aarch64 -o k", &["--emit object"]);
    shell.says(
        2,
        "pack a.ptx --legacy --emit rust -o k",
        &["only C source"],
    );
}

#[test]
fn an_extension_that_suggests_another_form_is_a_warning() {
    let shell = Shell::new();
    for (flags, advice) in [
        ("-o k.h", "did you mean --emit c?"),
        ("-o k.O", "did you mean --emit object?"),
        ("--emit c -o k.rs", "did you mean --emit rust?"),
        ("--emit rust -o k.fatbin", "did you mean --emit fatbin?"),
        ("--legacy -o k.fatbin", "--legacy writes nothing else"),
    ] {
        shell.says(0, &format!("pack a.ptx {flags}"), &["warning:", advice]);
    }
    for flags in ["-o k.bin", "--emit c -o k.fatbin.c", "--legacy -o k.c"] {
        let report = shell.json(0, &format!("pack a.ptx {flags}"));
        assert_eq!(report["warnings"], serde_json::json!([]), "{flags}");
    }
}

#[test]
fn one_symbol_stands_for_one_container() {
    let shell = Shell::new();
    for inputs in [
        "a.sm_80.cubin plain.fatbin",
        "gap.so",
        "gfx942.hsaco gfx90c.bundle",
    ] {
        for form in ["object", "rust"] {
            let line = format!("pack {inputs} --emit {form} -o k");
            shell.says(2, &line, &["2 containers", "give each its own symbol"]);
            assert!(!shell.path("k").exists());
        }
        let line = format!("pack {inputs} --emit c -o k.h");
        shell.says(0, &line, &["warning: only the first container"]);
    }
}

#[test]
fn a_keyword_as_the_symbol_compiles_or_is_refused() {
    let shell = Shell::new();
    shell.expect(0, "pack a.ptx --emit rust --symbol type -o k.rs");
    output_of(
        &shell,
        "rustc",
        "-D warnings --crate-type lib --emit metadata k.rs",
    );
    for (form, symbol) in [("rust", "_"), ("rust", "self"), ("c", "int")] {
        let line = format!("pack a.ptx --emit {form} --symbol {symbol} -o k");
        shell.says(2, &line, &["is a keyword"]);
    }
}
