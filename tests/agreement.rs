//! Seeded property tests: the commands agree, however the files are ordered and grouped.

use std::io::Write;
use std::path::{Path, PathBuf};

use fatbinkit::edit::Destination;
use fatbinkit::{Compression, Gpu, Outcome, Session, check, prune, resolve, summary};
use proptest::prelude::*;
use proptest::sample;
use proptest::test_runner::{Config, RngSeed};

/// Registered, relocatable, bare and grouped code, for various targets.
const FIXTURES: &[&str] = &[
    "a.o",
    "b.o",
    "whole.so",
    "gap.so",
    "rdc_late.so",
    "rdc_half.so",
    "rdc_jit.so",
    "helper.o",
    "only_a.fatbin",
    "cuda12.fatbin",
    "group.fatbin",
    "a.sm_80.cubin",
    "a.sm_90.cubin",
    "a.sm_100f.cubin",
    "a.ptx",
    "hip.bundle",
    WITHOUT_KERNELS,
];
const WITHOUT_KERNELS: &str = "without_kernels.fatbin";
const GPUS: &[&str] = &["7.5", "8.0", "8.6", "8.7", "9.0", "10.0", "12.0"];

fn content(name: &str) -> Vec<u8> {
    if name == WITHOUT_KERNELS {
        let ptx = b".version 8.0 .target sm_75 .address_size 64".to_vec();
        return fatbinkit::pack([ptx], Compression::None).unwrap();
    }
    std::fs::read(Path::new("tests/fixtures").join(name)).unwrap()
}

/// Files are named for their places, so that a directory lists them in this order.
fn as_directory(path: PathBuf, names: &[&str]) -> PathBuf {
    std::fs::create_dir_all(&path).unwrap();
    for (place, name) in names.iter().enumerate() {
        std::fs::write(path.join(format!("{place}-{name}")), content(name)).unwrap();
    }
    path
}

fn as_zip(path: PathBuf, names: &[&str]) -> PathBuf {
    let mut writer = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
    for name in names {
        writer
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        writer.write_all(&content(name)).unwrap();
    }
    writer.finish().unwrap();
    path
}

/// What each command says about one GPU.
#[derive(Debug, PartialEq)]
struct Answers {
    check_passes: bool,
    served: usize,
    total: usize,
    select_serves: bool,
    info_outcome: Outcome,
    info_serves_any: bool,
}

fn answers(path: &Path, gpu: &str) -> Answers {
    let session = Session::new();
    let mut options = check::Options::new(gpu.parse().unwrap());
    options.allow_jit = true;
    let checked = check::check(&session, &[path], &options).unwrap();
    assert_eq!(checked.reading.problems(), []);

    let gpu: Gpu = gpu.parse().unwrap();
    let selected =
        resolve::resolve(&session, &[path], &resolve::Options::new(vec![gpu.clone()])).unwrap();
    let summary = summary::summarize(&session, &[path], &Default::default());
    let support = summary.builds[0]
        .support
        .gpus
        .iter()
        .find(|support| support.gpu == gpu);
    Answers {
        check_passes: checked.passed(),
        served: checked.requirements[0].served,
        total: checked.requirements[0].total,
        select_serves: selected.is_served(),
        info_outcome: support.map_or(Outcome::None, |support| support.outcome),
        info_serves_any: support.is_some_and(|support| support.served > 0),
    }
}

fn some_files() -> impl Strategy<Value = Vec<&'static str>> {
    sample::subsequence(FIXTURES, 1..4).prop_shuffle()
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn check_select_and_info_agree(names in some_files(), gpu in sample::select(GPUS)) {
        let scratch = tempfile::tempdir().unwrap();
        let answers = answers(&as_directory(scratch.path().join("d"), &names), gpu);
        prop_assert_eq!(answers.select_serves, answers.check_passes);
        prop_assert_eq!(answers.info_outcome <= Outcome::Jit, answers.check_passes);
    }

    #[test]
    fn prune_refuses_only_what_nothing_serves_and_changes_no_answer(
        names in some_files(),
        gpu in sample::select(GPUS),
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let wheel = as_zip(scratch.path().join("p.whl"), &names);
        let before = answers(&wheel, gpu);
        let options = prune::Options::new(gpu.parse().unwrap(), Destination::InPlace);
        let report = prune::prune(&Session::new(), &wheel, &options).unwrap();
        prop_assert_eq!(report.result.is_some(), before.info_serves_any);
        prop_assert_eq!(answers(&wheel, gpu), before);
    }

    #[test]
    fn order_and_grouping_change_no_answer(names in some_files(), gpu in sample::select(GPUS)) {
        let scratch = tempfile::tempdir().unwrap();
        let path = |name| scratch.path().join(name);
        let expected = answers(&as_directory(path("flat"), &names), gpu);

        let reversed: Vec<_> = names.iter().rev().copied().collect();
        prop_assert_eq!(&answers(&as_directory(path("reversed"), &reversed), gpu), &expected);
        prop_assert_eq!(&answers(&as_zip(path("p.whl"), &names), gpu), &expected);

        let (first, rest) = names.split_at(1);
        as_directory(path("mixed/z/deeper"), first);
        as_zip(path("mixed/a.zip"), rest);
        prop_assert_eq!(&answers(&path("mixed"), gpu), &expected);
    }
}
