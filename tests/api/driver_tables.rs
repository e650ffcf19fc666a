//! The library against answers recorded from a real driver.

use fatbinkit::arch::{Hardware, Launch};
use fatbinkit::{CudaError, HostFile, Outcome, Policy, ReadOptions, Reason, Source, select};

use crate::synthetic;

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

#[test]
fn selection_agrees_with_every_recorded_choice() {
    let driver = "580.178.04".parse().unwrap();
    let mut count = 0;
    for row in rows(include_str!("../data/driver-choices.tsv")) {
        let policy = match row[0] {
            "load" => Policy::Load,
            "force-ptx" => Policy::ForcePtx,
            "no-jit" => Policy::NoJit,
            _ => Policy::Link,
        };
        let file = HostFile::read(
            Source::from_bytes(synthetic::container(row[2].split(' '))),
            &ReadOptions::default(),
        );
        let selection = select(
            &file.containers()[0],
            &row[1].parse().unwrap(),
            Some(&driver),
            policy,
        )
        .unwrap();
        let taken = match selection.outcome() {
            Outcome::Native | Outcome::Jit => selection.index().unwrap().to_string(),
            Outcome::Fails if *selection.why() == Reason::JitDisabled => "jit-disabled".into(),
            Outcome::Fails if selection.cuda_error() == Some(CudaError::UnsupportedPtx) => {
                "ptx-too-new".into()
            }
            other => other.name().into(),
        };
        assert_eq!(taken, row[3], "{row:?}: {}", selection.reason());
        count += 1;
    }
    assert_eq!(count, 2324);
}

#[test]
fn rules_that_the_recording_does_not_reach() {
    for (images, gpu, driver, policy, outcome, index) in [
        (
            "sm_80 compute_80@8.0",
            "8.6",
            None,
            Policy::PreferPtx,
            Outcome::Jit,
            Some(1),
        ),
        (
            "compute_86@8.0 sm_86",
            "8.6",
            None,
            Policy::PreferPtx,
            Outcome::Native,
            Some(1),
        ),
        (
            "sm_80",
            "8.8",
            None,
            Policy::Load,
            Outcome::Uncertain,
            Some(0),
        ),
        (
            "sm_80",
            "8.8",
            Some("580"),
            Policy::Load,
            Outcome::None,
            None,
        ),
        ("sm_87", "8.9", None, Policy::Load, Outcome::None, None),
        ("sm_50", "5.3", None, Policy::Load, Outcome::None, None),
        (
            "sm_101",
            "11.0",
            Some("580"),
            Policy::Load,
            Outcome::Uncertain,
            Some(0),
        ),
        (
            "sm_110 sm_101",
            "10.1",
            None,
            Policy::Load,
            Outcome::Native,
            Some(1),
        ),
        ("sm_100f", "10.1", None, Policy::Load, Outcome::None, None),
        (
            "sm_130 compute_90@8.0",
            "13.2",
            None,
            Policy::Load,
            Outcome::Native,
            Some(0),
        ),
        (
            "sm_120",
            "12.0",
            Some("560"),
            Policy::Load,
            Outcome::Fails,
            Some(0),
        ),
        (
            "compute_90@9.9",
            "9.0",
            Some("620"),
            Policy::Load,
            Outcome::Fails,
            Some(0),
        ),
        (
            "compute_90@9.9",
            "9.0",
            Some("700"),
            Policy::Load,
            Outcome::Uncertain,
            Some(0),
        ),
    ] {
        let file = HostFile::read(
            Source::from_bytes(synthetic::container(images.split(' '))),
            &ReadOptions::default(),
        );
        let driver = driver.map(|driver| driver.parse().unwrap());
        let selection = select(
            &file.containers()[0],
            &gpu.parse().unwrap(),
            driver.as_ref(),
            policy,
        )
        .unwrap();
        assert_eq!(
            (selection.outcome(), selection.index()),
            (outcome, index),
            "{images} on {gpu}"
        );
    }
}

fn blocks(sm: u32, threads: u64, registers: u32, shared: u64, barriers: u32) -> u32 {
    Hardware::of(sm)
        .unwrap()
        .occupancy(Launch {
            threads,
            registers,
            shared,
            barriers,
        })
        .blocks
}

#[test]
fn occupancy_agrees_with_an_h200() {
    let mut count = 0;
    for row in rows(include_str!("../data/occupancy-sm90.tsv")) {
        let number = |column: usize| row[column].parse::<u64>().unwrap();
        assert_eq!(
            u64::from(blocks(
                90,
                number(4),
                number(1) as u32,
                number(2) + number(5),
                1
            )),
            number(6),
            "{row:?}"
        );
        count += 1;
    }
    assert_eq!(count, 132);
}

#[test]
fn occupancy_agrees_with_nvidias_calculator() {
    #[rustfmt::skip]
    let vectors = [
        (35, 256, 33, 0, 1, 6), (53, 1024, 40, 0, 1, 0), (60, 192, 42, 0, 1, 7), (61, 192, 42, 0, 1, 6),
        (75, 128, 64, 20000, 1, 3), (80, 256, 40, 0, 1, 6), (80, 128, 32, 49152, 1, 3), (86, 1024, 32, 0, 1, 1),
        (86, 1024, 65, 0, 1, 0), (89, 32, 16, 0, 1, 24), (90, 128, 168, 0, 1, 3), (90, 64, 24, 0, 4, 16),
        (90, 128, 32, 45568, 1, 5), (90, 128, 32, 46592, 1, 4), (107, 256, 32, 0, 1, 4), (120, 64, 24, 0, 2, 12),
    ];
    for vector @ (sm, threads, registers, shared, barriers, expected) in vectors {
        assert_eq!(
            blocks(sm, threads, registers, shared, barriers),
            expected,
            "{vector:?}"
        );
    }
}
