//! `size`.

use crate::support::{Shell, fixture, patched, zip};

#[test]
fn the_estimate_for_zstd_is_near_what_prune_saves() {
    let shell = Shell::new();
    // With this many images, only some are sampled.
    let containers = [
        fixture("plain.fatbin"),
        fixture("cuda12.fatbin"),
        fixture("lz4.fatbin"),
    ];
    shell.write("many.fatbin", containers.concat().repeat(41));
    for file in ["plain.fatbin", "many.fatbin"] {
        let estimate = &shell.json(0, &format!("size {file}"))["compressing"];
        shell.expect(0, &format!("prune {file} --compress zstd -o out"));
        let saving = (shell.read(file).len() - shell.read("out").len()) as u64;
        let error = estimate["saves"].as_u64().unwrap().abs_diff(saving);
        assert!(error < saving / 10, "{file}: {estimate}, and {saving}");
        assert!(!shell.expect(0, "size out").contains("--compress"));
    }
    let phrases = ["--compress zstd", "raises the oldest driver from 525"];
    shell.expect(0, "pack cuda12.cubin --compress none -o old.fatbin");
    shell.says(0, "size old.fatbin", &phrases);
}

#[test]
fn sizes_add_up_in_every_grouping() {
    let shell = Shell::new();
    let members = [
        "whole.so",
        "rdc_late.so",
        "group.fatbin",
        "bsd.a",
        "hip.so",
        "legacy_pe64.exe",
        "lto.fatbin",
        "k.spv",
    ]
    .map(|name| (name, fixture(name)));
    let members: Vec<(&str, &[u8])> = members
        .iter()
        .map(|(name, bytes)| (*name, &bytes[..]))
        .chain([("notes.txt", &b"hello"[..])])
        .collect();
    shell.write("p.whl", zip(&members));
    let expected: usize = members.iter().map(|(_, bytes)| bytes.len()).sum();
    for grouping in [
        "arch",
        "file",
        "source",
        "kernel",
        "template",
        "section",
        "section --duplicates",
        "kernel --top 2",
    ] {
        let report = shell.json(0, &format!("size p.whl --by {grouping}"));
        let sum: u64 = report["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["stored_size"].as_u64().unwrap())
            .sum();
        assert_eq!(
            (sum, &report["total"]),
            (expected as u64, &expected.into()),
            "{grouping}"
        );
        assert_eq!(report["download_size"], shell.read("p.whl").len());
    }
}

#[test]
fn sections_have_the_sizes_that_readelf_gives() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(0, "size a.sm_100f.cubin --by section", "rows", "name/size"),
        "(image headers and padding)/1865 constants/904 symbols and names/779 mercury copy/490 \
         attributes/396 debug information/264 code/256"
    );
    let line = "size a.sm_90.cubin --by section --name ka";
    let rows = shell.column(0, line, "rows", "name/size");
    assert!(
        rows.contains("constants/536") && rows.contains("code/256"),
        "{rows}"
    );
}

#[test]
fn a_damaged_image_keeps_its_bytes_when_its_sections_cannot_be_read() {
    const SECTION_TABLE_OFFSET_AT: usize = 0x28;

    let shell = Shell::new();
    let damaged = patched(
        fixture("plain.fatbin"),
        b"\x7fELF",
        SECTION_TABLE_OFFSET_AT,
        &[0xff; 4],
    );
    shell.write("bad.fatbin", &damaged);
    assert_eq!(
        shell.json(2, "size bad.fatbin --by section")["total"],
        damaged.len()
    );
}

#[test]
fn a_kernel_in_two_source_files_is_a_duplicate() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            0,
            "size repeated.so --by source",
            "duplicates",
            "demangled/copies/sources"
        ),
        r#"void fill<int>(int*, int)/2/["one.cu","two.cu"]"#
    );
}

#[test]
fn dropping_a_cubin_leaves_its_gpu_the_ptx() {
    let shell = Shell::new();
    assert!(
        shell
            .column(0, "size a.o", "dropping", "arch/to_jit/to_nothing")
            .contains(r#"sm_90/["sm_90"]/[]"#)
    );
}

#[test]
fn size_warns_before_the_link_overflows() {
    let shell = Shell::new();
    std::fs::File::options()
        .write(true)
        .open(shell.path("a.o"))
        .unwrap()
        .set_len(1900 << 20)
        .unwrap();
    shell.says(0, "size a.o b.o --no-scan", &["2 GiB", "DROPPING"]);
}
