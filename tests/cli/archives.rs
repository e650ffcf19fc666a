//! Archives that are valid and unusual, and those that would hide a member.

use std::io::Write;

use crate::support::{Shell, fixture, patched, tar, zip};

/// Asserts that the gap in the member `gap.so` is found, and that there is no problem.
#[track_caller]
fn finds_the_gap(shell: &Shell, archive: &[u8]) {
    shell.write("packed", archive);
    shell.says(1, "check packed --arch 9.0", &["gap.so", "b.cu"]);
}

fn tar_of(name: &str) -> Vec<u8> {
    tar(&[(name, &fixture(name))])
}

/// With gzip, zstd, xz and bzip2.
fn compressed(content: &[u8]) -> [Vec<u8>; 4] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(content).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(content).unwrap();
    [
        gzip.finish().unwrap(),
        zstd::encode_all(content, 1).unwrap(),
        liblzma::encode_all(content, 0).unwrap(),
        bzip2.finish().unwrap(),
    ]
}

#[test]
fn compressed_archives_may_follow_each_other_and_be_padded() {
    let shell = Shell::new();
    let firsts = compressed(&tar_of("whole.so"));
    for (first, second) in firsts.into_iter().zip(compressed(&tar_of("gap.so"))) {
        finds_the_gap(&shell, &[&first[..], &second].concat());
        finds_the_gap(
            &shell,
            &[&first[..], &[0; 512], &second, &[0; 10_240]].concat(),
        );
        shell.write(
            "packed",
            [&first[..], &[0; 512], b"something else"].concat(),
        );
        shell.says(2, "list packed", &["damaged"]);
    }
}

#[test]
fn zeros_inside_a_plain_tar_are_an_error_and_what_follows_is_read() {
    let shell = Shell::new();
    shell.write("k.tar", [tar_of("whole.so"), tar_of("gap.so")].concat());
    let phrases = ["1,024 bytes of zeros after member 1", "gap.so"];
    shell.says(2, "check k.tar --arch 9.0", &phrases);
}

#[test]
fn a_tar_may_be_padded_to_a_whole_record() {
    let shell = Shell::new();
    for record_size in [5120, 10_240, 64 << 10, 1 << 20] {
        let mut archive = tar_of("gap.so");
        archive.resize(archive.len().next_multiple_of(record_size), 0);
        finds_the_gap(&shell, &archive);
    }
}

#[test]
fn zstd_may_start_with_any_skippable_frame() {
    let shell = Shell::new();
    let [_, zstd, ..] = compressed(&tar_of("gap.so"));
    for first_byte in [0x50, 0x57, 0x5f] {
        let frame = [first_byte, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, b'h', b'i'];
        finds_the_gap(&shell, &[&frame[..], &zstd, &frame].concat());
    }
}

#[test]
fn both_zip_members_of_one_name_are_read() {
    let shell = Shell::new();
    let mut archive = zip(&[
        ("gap.so", &fixture("gap.so")),
        ("gbp.so", &fixture("whole.so")),
    ]);
    for _header in ["local", "central"] {
        archive = patched(archive, b"gbp.so", 0, b"gap.so");
    }
    finds_the_gap(&shell, &archive);
    shell.expect(0, "prune packed --arch 8.0 -o out");
    assert_eq!(shell.archs("out"), ["sm_80"; 5].join(" "));
}

#[test]
fn a_zip_that_follows_another_does_not_hide_it() {
    let shell = Shell::new();
    let archives = ["gap.so", "whole.so"].map(|name| zip(&[(name, &fixture(name))]));
    shell.write("k.zip", archives.concat());
    shell.says(
        2,
        "check k.zip --arch 9.0",
        &["leaves out its first member"],
    );
}

/// GNU tar and 7-Zip wrote these.
#[test]
fn labels_sparse_members_and_other_zip_methods_are_read() {
    let shell = Shell::new();
    for name in ["label.tar.gz", "bzip2.zip", "lzma.zip", "deflate64.zip"] {
        finds_the_gap(&shell, &fixture(&format!("archives/{name}")));
    }

    // The last container is at its offset only if the hole before it is filled.
    let mut whole = fixture("gap.so");
    whole.resize(1 << 20, 0);
    whole.extend(fixture("cuda12.fatbin"));
    shell.write("gap.so", whole);
    let keys = "offset/arch";
    let expected = shell.column(0, "list gap.so", "images", keys);
    for version in ["0.0", "0.1", "1.0"] {
        finds_the_gap(
            &shell,
            &fixture(&format!("archives/sparse-{version}.tar.gz")),
        );
        assert_eq!(shell.column(0, "list packed", "images", keys), expected);
        shell.says(2, "list packed --max-unpacked-size 500k", &["limit"]);
    }
}

#[test]
fn a_pruned_member_is_deflated_and_asks_for_no_more_of_its_reader() {
    const VERSION_NEEDED_AT: usize = 4;
    const METHOD_AT: usize = 8;

    let shell = Shell::new();
    for name in ["bzip2.zip", "lzma.zip", "deflate64.zip"] {
        shell.write(name, fixture(&format!("archives/{name}")));
        shell.expect(0, &format!("prune {name} --arch 8.0 -o out"));
        let header = shell.read("out");
        assert_eq!([header[VERSION_NEEDED_AT], header[METHOD_AT]], [20, 8]);
        assert_eq!(shell.archs("out"), "sm_80 sm_80");
    }
}

#[test]
fn a_long_member_must_have_its_stated_checksum_and_no_more_than_its_size() {
    const DIRECTORY_RECORD: &[u8] = b"PK\x01\x02";
    const CHECKSUM_AT: usize = 16;
    const SIZE_AT: usize = 24;

    // It is too long to be held in memory.
    let mut content = vec![1; 4 << 20];
    content.extend(fixture("plain.fatbin"));
    let archive = zip(&[("blob", &content)]);

    let shell = Shell::new();
    shell.write("sound.zip", &archive);
    assert_eq!(shell.archs("sound.zip"), shell.archs("plain.fatbin"));
    for (field, value) in [(CHECKSUM_AT, 1), (SIZE_AT, content.len() as u32 - 1)] {
        let damaged = patched(
            archive.clone(),
            DIRECTORY_RECORD,
            field,
            &value.to_le_bytes(),
        );
        shell.write("damaged.zip", damaged);
        shell.says(2, "list damaged.zip", &["blob", "size and checksum"]);
    }
    let stated_as_short = patched(archive, DIRECTORY_RECORD, SIZE_AT, &[1, 0, 0, 0]);
    shell.write("damaged.zip", stated_as_short);
    shell.says(2, "list damaged.zip", &["blob", "damaged or truncated"]);
}

/// Small members are opened in batches, which a large one ends.
#[test]
fn members_of_any_size_keep_their_order() {
    let shell = Shell::new();
    let small = fixture("a.sm_80.cubin");
    let large = fixture("aarch64_rela.so");
    let names: Vec<_> = (0..100).map(|number| number.to_string()).collect();
    let mut members: Vec<(&str, &[u8])> = names.iter().map(|name| (&**name, &*small)).collect();
    members[40].1 = &large;
    shell.write("k.zip", zip(&members));

    let listed = shell.column(0, "list k.zip --jobs 4", "images", "file");
    let mut files: Vec<_> = listed.split(' ').collect();
    files.dedup();
    let expected: Vec<_> = names.iter().map(|name| format!("k.zip!{name}")).collect();
    assert_eq!(files, expected);
}
