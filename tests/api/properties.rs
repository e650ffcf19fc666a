//! Seeded property tests: round trips, pruning, truncation and corruption.

use std::path::PathBuf;

use fatbinkit::edit::Destination;
use fatbinkit::{
    Archive, Compression, HostFile, Outcome, Policy, ReadOptions, Source, pack, select,
};
use fatbinkit::{Session, prune};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample;
use proptest::test_runner::{Config, RngSeed};

use crate::{exercise, synthetic};

const LABELS: &[&str] = &[
    "sm_75",
    "sm_80",
    "sm_86",
    "sm_87",
    "sm_89",
    "sm_90",
    "sm_90a",
    "sm_100",
    "sm_100f",
    "sm_101",
    "sm_103a",
    "sm_110",
    "sm_120",
    "compute_75@7.0",
    "compute_86@8.0",
    "compute_90@9.2",
    "compute_90a@8.8",
    "compute_100f@8.8",
    "lto_90",
];
const GPUS: &[&str] = &[
    "7.5", "8.0", "8.6", "8.7", "8.8", "8.9", "9.0", "10.0", "10.3", "11.0", "12.1", "13.0",
];

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn read(bytes: &[u8]) -> HostFile {
    HostFile::read(Source::from_bytes(bytes.to_vec()), &ReadOptions::default())
}

fn files_in(directory: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let mut paths: Vec<_> = std::fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .collect();
    paths.sort();
    paths
        .into_iter()
        .map(|path| (path.clone(), std::fs::read(path).unwrap()))
        .collect()
}

fn pruned(bytes: &[u8], gpus: &[&str], keep_ptx: bool) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut options = prune::Options::new(gpus.join(" ").parse().unwrap(), Destination::InPlace);
    options.keep_ptx = keep_ptx;
    prune::prune(&Session::new(), &file, &options)
        .unwrap()
        .result
        .unwrap();
    std::fs::read(&file).unwrap()
}

/// What each of the GPUs takes from each container, on several drivers.
fn selections(bytes: &[u8], gpus: &[&str]) -> Vec<(Outcome, Option<Vec<u8>>)> {
    let file = read(bytes);
    assert!(file.problems().is_empty());
    let drivers = [None, "580".parse().ok(), "620".parse().ok()];
    let mut taken = Vec::new();
    for container in file.containers() {
        for gpu in gpus {
            for driver in &drivers {
                let selection = select(
                    container,
                    &gpu.parse().unwrap(),
                    driver.as_ref(),
                    Policy::Load,
                )
                .unwrap();
                let image = selection.index().map(|index| &container.images()[index]);
                taken.push((
                    selection.outcome(),
                    image.map(|image| image.decode().unwrap()),
                ));
            }
        }
    }
    taken
}

const CODECS: &[Compression] = &[
    Compression::None,
    Compression::Lz4,
    Compression::Zstd,
    Compression::Zlib,
];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn packing_round_trips(
        comment in "[ -~]{0,300}",
        repeats in 1..40usize,
        codec in sample::select(CODECS),
    ) {
        let comments = format!("// {comment}\n").repeat(repeats);
        let ptx = format!(".version 8.0\n.target sm_80\n{comments}").into_bytes();
        let contents = [ptx, std::fs::read("tests/fixtures/a.sm_90.cubin").unwrap()];
        let file = read(&pack(contents.clone(), codec).unwrap());
        let images = file.containers()[0].images();
        prop_assert_eq!(images.len(), contents.len());
        for (image, content) in images.iter().zip(contents) {
            prop_assert_eq!(image.compression(), codec);
            prop_assert_eq!(image.decode().unwrap(), content);
        }
    }

    #[test]
    fn pruning_keeps_every_selection_and_is_idempotent(
        containers in vec(vec(sample::select(LABELS), 0..8), 1..4),
        gpus in sample::subsequence(GPUS, 1..4),
        keep_ptx: bool,
    ) {
        let mut before: Vec<u8> = containers.into_iter().flat_map(synthetic::container).collect();
        // This serves every GPU, so that the others are pruned whatever they hold.
        before.extend(synthetic::container(["compute_75@7.0"]));
        let after = pruned(&before, &gpus, keep_ptx);
        prop_assert_eq!(selections(&after, &gpus), selections(&before, &gpus));
        prop_assert_eq!(pruned(&after, &gpus, keep_ptx), after);
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn corruption_never_panics(edits in vec((any::<sample::Index>(), any::<u8>()), 1..60)) {
        for (_, mut bytes) in files_in("tests/fixtures") {
            for (place, byte) in &edits {
                *place.get_mut(&mut bytes) = *byte;
            }
            exercise::file(&bytes);
            exercise::code(&bytes);
            exercise::text(&bytes[..200]);
        }
    }
}

#[test]
fn every_truncation_is_reported() {
    for name in [
        "lz4.fatbin",
        "group.fatbin",
        "a.sm_90.cubin",
        "b.o",
        "windows.dll",
        "legacy_elf32.o",
        "openmp.offload",
        "gfx942.hsaco",
        "intel_zebin.bin",
    ] {
        let bytes = std::fs::read(format!("tests/fixtures/{name}")).unwrap();
        let whole = read(&bytes);
        assert!(whole.problems().is_empty(), "{name}");
        let images = |file: &HostFile| {
            file.containers()
                .iter()
                .flat_map(|container| container.images().to_vec())
                .collect::<Vec<_>>()
        };
        let code_end = images(&whole)
            .iter()
            .map(|image| image.offset() + image.stored_size())
            .max()
            .unwrap() as usize;
        for length in 0..bytes.len() {
            let cut = read(&bytes[..length]);
            // Under four bytes there is no magic. A cut between two offloading records leaves a
            // sound, shorter file.
            let is_undetectable =
                length < 4 || (name == "openmp.offload" && images(&cut).len() == 1);
            let lost_only_padding =
                length >= code_end && images(&cut).len() == images(&whole).len();
            assert!(
                !cut.problems().is_empty() || is_undetectable || lost_only_padding,
                "{name} cut to {length}"
            );
        }
    }
}

#[test]
fn every_truncation_of_a_library_is_reported() {
    let bytes = std::fs::read("tests/fixtures/windows.lib").unwrap();
    for length in 9..bytes.len() - 1 {
        let archive = Archive::read(&Source::from_bytes(bytes[..length].to_vec()), None).unwrap();
        assert!(archive.damage().is_some(), "cut to {length}");
    }
}
