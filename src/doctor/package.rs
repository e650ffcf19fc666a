//! Adding libraries up to packages.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::library::{Answer, Form, Judged};
use super::owner::{Owner, Owners};
use super::{Cause, Diagnosis, GpuReport, Library, Options, Package, Verdict};
use crate::location::Location;

/// Embedded code below this share of a package's device code is a helper that says nothing about
/// the rest. Profilers and compilers carry a kernel or two of PTX that runs on any GPU.
const INCIDENTAL_SHARE: u64 = 100;

/// The files of each package, each with one answer for each GPU.
pub(super) struct Packages {
    gpu_count: usize,
    files: BTreeMap<Owner, Vec<Judged>>,
}

impl Packages {
    pub fn new(gpu_count: usize) -> Self {
        Self {
            gpu_count,
            files: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, owners: &mut Owners, judged: Judged) {
        if let Some(answer) = judged.answers.first() {
            let owner = owners.owner(&judged.location, answer.form);
            self.files.entry(owner).or_default().push(judged);
        }
    }

    pub fn has_file(&self, location: &Location) -> bool {
        let mut files = self.files.values().flatten();
        files.any(|file| file.location == *location)
    }

    /// Puts `diagnosis` in the place of whatever was found in the file.
    pub fn add_damaged(&mut self, owners: &mut Owners, location: &Location, diagnosis: Diagnosis) {
        for files in self.files.values_mut() {
            files.retain(|file| file.location != *location);
        }
        let answer = Answer {
            library: Library {
                diagnosis: Some(diagnosis),
                ..Library::unjudged(location)
            },
            form: Form::Linked,
            size: 0,
            is_for_other_vendor: false,
        };
        let judged = Judged {
            location: location.clone(),
            answers: vec![answer; self.gpu_count],
        };
        self.add(owners, judged);
    }

    pub fn finish(self, options: &Options) -> Vec<GpuReport> {
        let mut reports = Vec::new();
        for (column, gpu) in options.gpus.iter().enumerate() {
            let mut packages = Vec::new();
            for (owner, files) in self.files.iter().filter(|(_, files)| !files.is_empty()) {
                let answers = files.iter().map(|file| file.answers[column].clone());
                packages.push(package(owner, answers.collect()));
            }
            packages.sort_by_key(|package| Reverse(package.verdict));
            reports.push(GpuReport {
                gpu: gpu.clone(),
                packages,
            });
        }
        reports
    }
}

fn package(owner: &Owner, mut answers: Vec<Answer>) -> Package {
    // A package for both vendors has libraries that this machine never loads.
    if answers.iter().any(|answer| !answer.is_for_other_vendor) {
        answers.retain(|answer| !answer.is_for_other_vendor);
    }
    let (separate, mut answers): (Vec<_>, Vec<_>) = answers
        .into_iter()
        .partition(|answer| answer.form == Form::Separate);
    answers.extend(pool(separate));

    let size: u64 = answers.iter().map(|answer| answer.size).sum();
    let is_incidental = |answer: &Answer| {
        let runs = answer.library.verdict <= Verdict::Jit;
        answer.library.is_pooled && runs && answer.size < size / INCIDENTAL_SHARE
    };
    let deciding = answers.iter().filter(|answer| !is_incidental(answer));
    let deciding: Vec<_> = deciding.map(|answer| &answer.library).collect();
    let verdict = verdict(&deciding);
    let compiling = deciding.iter().filter(|one| one.verdict != Verdict::Ok);
    let jit_size = compiling.map(|library| library.jit_size).sum();

    answers.sort_by_key(|answer| {
        let library = &answer.library;
        let explains = library.verdict == verdict;
        let weight = (library.jit_size, answer.size);
        Reverse((explains, is_damaged(library), library.verdict, weight))
    });
    Package {
        name: owner.name.clone(),
        version: owner.version.clone(),
        installer: owner.installer,
        verdict,
        jit_size,
        libraries: answers.into_iter().map(|answer| answer.library).collect(),
    }
}

fn is_damaged(library: &Library) -> bool {
    let cause = library.diagnosis.as_ref().map(|diagnosis| &diagnosis.cause);
    matches!(cause, Some(Cause::Damaged(_)))
}

fn verdict(libraries: &[&Library]) -> Verdict {
    let verdicts: BTreeSet<_> = libraries.iter().map(|library| library.verdict).collect();
    let (Some(&best), Some(&worst)) = (verdicts.first(), verdicts.last()) else {
        return Verdict::Ok;
    };
    if libraries.iter().any(|library| is_damaged(library)) {
        Verdict::Fails
    } else if worst != Verdict::Fails {
        worst
    } else {
        best.max(Verdict::Partial)
    }
}

/// Separate files are mostly one for each GPU, so the best of them speaks for all.
fn pool(files: Vec<Answer>) -> Option<Answer> {
    // Where none runs, one that is for this GPU has more to tell than one that is not.
    let best = files.iter().min_by_key(|file| {
        let cause = file.library.diagnosis.as_ref().map(|found| &found.cause);
        (
            file.library.verdict,
            matches!(cause, Some(Cause::NoCode(_))),
        )
    })?;
    let mut pool = best.clone();
    pool.library.is_pooled = true;
    if files.len() == 1 {
        return Some(pool);
    }

    let libraries = || files.iter().map(|file| &file.library);
    let targets: BTreeSet<_> = libraries().flat_map(|one| &one.built_for).collect();
    pool.size = files.iter().map(|file| file.size).sum();
    pool.library.served = libraries().map(|one| one.served).sum();
    pool.library.compiled = libraries().map(|one| one.compiled).sum();
    pool.library.total = libraries().map(|one| one.total).sum();
    pool.library.built_for = targets.into_iter().cloned().collect();
    if pool.library.verdict == Verdict::Jit {
        pool.library.jit_size = libraries().map(|one| one.jit_size).sum();
    }
    let holds_all = |directory: &&Path| {
        libraries().all(|library| library.location.path().starts_with(directory))
    };
    if let Some(directory) = best.library.location.path().ancestors().find(holds_all) {
        let is_empty = directory.as_os_str().is_empty();
        pool.library.location = Location::new(if is_empty { Path::new(".") } else { directory });
    }
    Some(pool)
}
