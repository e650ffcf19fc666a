//! Seeded property tests: round trips, pruning, truncation and corruption.

use std::path::PathBuf;

use fatbinkit::internal::rewrite::keep::Plan;
use fatbinkit::internal::{list, rewrite};
use fatbinkit::{Archive, Compression, HostFile, Policy, ReadOptions, Source, pack, select};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[path = "../fuzz/exercise.rs"]
mod exercise;
mod synthetic;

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

fn pruned(file: &HostFile, plan: &Plan) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    rewrite::prune(file, plan)
        .unwrap()?
        .content
        .write_to(&mut bytes)
        .unwrap();
    Some(bytes)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn packing_round_trips(comment in "[ -~]{0,300}", repeats in 1..40usize, codec in prop::sample::select(&[Compression::None, Compression::Lz4, Compression::Zstd, Compression::Zlib][..])) {
        let ptx = format!(".version 8.0\n.target sm_80\n{}", format!("// {comment}\n").repeat(repeats)).into_bytes();
        let cubin = std::fs::read("tests/fixtures/a.sm_90.cubin").unwrap();
        let file = read(&pack([ptx.clone(), cubin.clone()], codec).unwrap());
        let images: Vec<_> = file.containers()[0].images().iter().map(|image| (image.compression(), image.decode().unwrap())).collect();
        prop_assert_eq!(images, [(codec, ptx), (codec, cubin)]);
    }

    #[test]
    fn pruning_keeps_every_selection_and_is_idempotent(
        containers in prop::collection::vec(prop::collection::vec(prop::sample::select(LABELS), 0..8), 1..4),
        gpus in prop::sample::subsequence(GPUS, 1..4),
        keep_ptx: bool,
    ) {
        let bytes: Vec<u8> = containers.into_iter().flat_map(synthetic::container).collect();
        let plan = Plan::new(list::parse(&gpus.join(" ")).unwrap(), keep_ptx, None);
        let before = read(&bytes);
        let after = read(&pruned(&before, &plan).unwrap_or(bytes));
        prop_assert!(after.problems().is_empty());
        prop_assert_eq!(before.containers().len(), after.containers().len());
        for (old, new) in before.containers().iter().zip(after.containers()) {
            for (gpu, driver) in gpus.iter().flat_map(|gpu| [None, Some("580"), Some("620")].map(|driver| (gpu, driver))) {
                let driver = driver.map(|driver| driver.parse().unwrap());
                let [was, is] = [old, new].map(|container| {
                    let selection = select(container, &gpu.parse().unwrap(), driver.as_ref(), Policy::Load).unwrap();
                    (selection.outcome(), selection.index().map(|index| container.images()[index].decode().unwrap()))
                });
                prop_assert_eq!(was, is);
            }
        }
        prop_assert_eq!(pruned(&after, &plan), None);
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn corruption_never_panics(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..60)) {
        for (_, mut bytes) in files_in("tests/fixtures") {
            for (place, byte) in &edits {
                *place.get_mut(&mut bytes) = *byte;
            }
            exercise::file(&bytes);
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
            // Under four bytes there is no magic. A cut between two offloading records leaves a sound, shorter file.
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
