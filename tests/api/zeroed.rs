//! Zeros in place of a part of a file, as a lost sector or an unfinished download leaves them,
//! never turn a failed check into a pass.

use std::io::Write;
use std::ops::Range;

use fatbinkit::{Session, check};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

const SECTOR_SIZE: usize = 512;
const LARGEST_FIXTURE: usize = 40_000;
/// Each file is checked for the first of these that it fails. Some of its containers serve the
/// early ones, so that a pass is near. `--allow-empty` makes lost code a pass too.
const LISTS: &[&str] = &["9.0", "8.0", "gfx942", "gfx90a", "1.3", "3.5", "gfx1100"];
/// How many tails of each file start at a random byte, beside those that start a sector.
const RANDOM_TAILS: usize = 8;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/fixtures/{name}")).unwrap()
}

/// Each sector, the tail from each sector on, and some tails from any byte on.
fn ranges(length: usize, random: &mut TestRng) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for start in (0..length).step_by(SECTOR_SIZE) {
        ranges.push(start..length.min(start + SECTOR_SIZE));
        ranges.push(start..length);
    }
    ranges.extend((0..RANDOM_TAILS).map(|_| random.random_range(0..length)..length));
    ranges
}

/// The damage to `sound` that passes a check which `sound` fails. `None` if it fails no check.
fn false_passes(name: &str, sound: &[u8]) -> Option<Vec<String>> {
    let directory = tempfile::tempdir().unwrap();
    let session = Session::new().jobs(1);
    let file = directory.path().join(name);
    // In a directory, nothing tells zeros under a name that means nothing from other data.
    let given = if name.ends_with(".bin") || name == "program" {
        &file
    } else {
        directory.path()
    };
    let run = |content: &[u8], options: &check::Options| {
        std::fs::write(&file, content).unwrap();
        check::check(&session, &[given], options).unwrap()
    };
    let mut candidates = LISTS.iter().map(|list| {
        let mut options = check::Options::new(list.parse().unwrap());
        options.allow_empty = true;
        options
    });
    let options = candidates.find(|options| !run(sound, options).passed())?;

    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    let mut passes = Vec::new();
    for range in ranges(sound.len(), &mut random) {
        let mut damaged = sound.to_vec();
        damaged[range.clone()].fill(0);
        if run(&damaged, &options).passed() {
            passes.push(format!("{name} {range:?}, for {}", options.arch));
        }
    }
    Some(passes)
}

#[test]
fn zeros_in_a_fixture_never_turn_a_failure_into_a_pass() {
    let mut passes = Vec::new();
    let mut tested = 0;
    for entry in std::fs::read_dir("tests/fixtures").unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if let Ok(sound) = std::fs::read(&path)
            && sound.len() <= LARGEST_FIXTURE
            && let Some(found) = false_passes(name, &sound)
        {
            tested += 1;
            passes.extend(found);
        }
    }
    assert!(tested >= 50, "only {tested} fixtures fail a check");
    assert!(passes.is_empty(), "{}", passes.join("\n"));
}

/// A part that serves sm_90 comes first, so that losing the rest would be a pass.
#[test]
fn zeros_never_hide_the_part_of_an_archive_or_a_sequence_that_fails() {
    let members = [("a.o", fixture("a.o")), ("gap.so", fixture("gap.so"))];

    let mut tar = tar::Builder::new(Vec::new());
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, content) in &members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, &content[..]).unwrap();
        zip.start_file(*name, stored).unwrap();
        zip.write_all(content).unwrap();
    }
    let tar = tar.into_inner().unwrap();
    let zip = zip.finish().unwrap().into_inner();

    // The section table's offset is the only thing that `sstrip` needs to clear.
    let mut without_sections = fixture("gap.so");
    without_sections[40..48].fill(0);

    for (name, sound) in [
        ("k.tar.zst", zstd::encode_all(&tar[..], 1).unwrap()),
        ("k.tar", tar),
        ("k.pyz", [b"#!/usr/bin/env python3\n", &zip[..]].concat()),
        ("k.whl", zip),
        (
            "k.fatbin",
            [fixture("plain.fatbin"), fixture("cuda12.fatbin")].concat(),
        ),
        ("program", fixture("gap.so")),
        ("stripped.so", without_sections),
    ] {
        let passes = false_passes(name, &sound).expect("it has a gap");
        assert!(passes.is_empty(), "{}", passes.join("\n"));
    }
}
