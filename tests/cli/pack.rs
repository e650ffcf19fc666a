//! `pack`.

use crate::support::{Shell, fixture};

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
