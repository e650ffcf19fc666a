//! What changed between two builds, starting with what breaks users.
//!
//! ```
//! use fatbinkit::Session;
//! use fatbinkit::diff::{self, ChangeKind, Gate};
//!
//! let wheel = "samples/demo-1.0-py3-none-any.whl";
//! let report = diff::diff(&Session::new(), "samples/libdemo.so", wheel);
//!
//! assert!(report.is_same());
//! assert!(!report.trips(Gate::Worse(ChangeKind::Coverage)));
//! ```

mod bodies;
mod build;
mod change;
mod code;
mod definitions;
mod kernels;
#[cfg(feature = "toolchain")]
mod listing;
mod pairing;
mod report;
mod selection;
mod sharing;
mod sides;
mod support;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::arch::{Gpu, Requirement};
use crate::coverage::Survey;
use crate::input::{Filter, Task};
use crate::module::Label;
use crate::names::NamePattern;
use crate::session::Session;
use build::{Build, Library};
pub use change::{Change, ChangeKind, Subject, Value};
use definitions::Known;
use pairing::Pairing;
pub use report::{Gate, Report};
use selection::Selection;

/// What [`diff_with`] compares.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Only these images, and only the GPUs that it names.
    pub filter: Filter,
    /// Only what has this name in either build, and what that uses. Nothing is then said of GPUs,
    /// drivers, files, targets or sizes.
    pub name: Option<NamePattern>,
    /// Let the report keep the images whose code changed, so that it can show how.
    pub keep_code: bool,
}

/// Compares the device code under two paths. Files are paired by their names without versions.
pub fn diff(session: &Session, old: impl AsRef<Path>, new: impl AsRef<Path>) -> Report {
    diff_with(session, old, new, &Options::default())
}

/// As [`diff`], for a part of the code.
pub fn diff_with(
    session: &Session,
    old: impl AsRef<Path>,
    new: impl AsRef<Path>,
    options: &Options,
) -> Report {
    let task = Task::new(session, &[old.as_ref(), new.as_ref()]);
    // In turn, so that the tables of only one large file are in memory at a time.
    let [old, new] = [0, 1].map(|path_index| Build::read(&task, path_index, options));

    let mut libraries = pairing::pair_libraries(&old, &new);
    let is_selected =
        |library: &&Library| options.filter.is_empty() || !library.image_hashes.is_empty();
    libraries.removed.retain(is_selected);
    libraries.added.retain(is_selected);
    let all: Vec<_> = old
        .libraries
        .values()
        .chain(new.libraries.values())
        .collect();

    let mut report = Report {
        changes: Vec::new(),
        old_size: old.sizes.values().sum(),
        new_size: new.sizes.values().sum(),
        old_targets: old.all_targets.iter().cloned().collect(),
        new_targets: new.all_targets.iter().cloned().collect(),
        has_match: all.iter().any(is_selected),
        nearest: Vec::new(),
        reading: task.finish(),
    };
    match &options.name {
        Some(pattern) => compare_named(pattern, &libraries, &all, &mut report),
        None => {
            report.changes = compare_support(&old, &new, &libraries);
            let lone_targets = compare_targets(&old, &new, &mut report.changes);
            compare_libraries(libraries, &lone_targets, &mut report.changes);
        }
    }
    report
        .changes
        .retain(|change| concerns(&options.filter, change));
    // This sort moves the large rows in place, where the plain one needs room for half of them.
    report.changes.sort_by_cached_key(|change| {
        (
            change.kind,
            !change.is_worse,
            change.subject,
            Reverse(change.magnitude),
        )
    });
    report
}

/// What a GPU gets is worked out from all images, so the filter is applied to the result.
fn concerns(filter: &Filter, change: &Change) -> bool {
    let Some(gpu) = &change.gpu else {
        return true;
    };
    let is_that_gpu = |wanted: &Gpu| wanted.sm() == gpu.sm();
    let is_listed = || {
        filter
            .labels
            .requirements()
            .iter()
            .map(Requirement::gpu)
            .any(|each| is_that_gpu(&each))
    };
    filter.gpu.as_ref().is_none_or(is_that_gpu)
        && (filter.labels.is_empty() || !change.kind.is_about_support() || is_listed())
}

/// No change to a file or a target is reported, so each kernel has its own.
fn compare_named(
    pattern: &NamePattern,
    libraries: &Pairing<&Library>,
    all: &[&Library],
    report: &mut Report,
) {
    let mut renamed = Vec::new();
    let mut compare = |old: &Library, new: &Library| {
        renamed.push(compare_content(
            old,
            new,
            &BTreeSet::new(),
            &mut report.changes,
        ));
    };
    for (old, new) in &libraries.pairs {
        compare(old, new);
    }
    for library in &libraries.removed {
        compare(library, &library.absent());
    }
    for library in &libraries.added {
        compare(&library.absent(), library);
    }

    match Selection::new(pattern, all, &renamed) {
        Ok(selection) => report.changes.retain(|change| selection.keeps(change)),
        Err(nearest) => {
            report
                .changes
                .retain(|change| change.kind == ChangeKind::NotCompared);
            report.has_match = false;
            report.nearest = nearest;
        }
    }
}

/// Compares the kernels and variables of two files. For each kernel whose parameters changed, the
/// result has its new stable name under its old one.
fn compare_content(
    old: &Library,
    new: &Library,
    lone_targets: &BTreeSet<Label>,
    changes: &mut Vec<Change>,
) -> HashMap<String, String> {
    let first = changes.len();
    let renamed = kernels::compare(old, new, changes);
    let lone_kernels = changes[first..]
        .iter()
        .filter(|change| {
            matches!(
                change.kind,
                ChangeKind::KernelAdded | ChangeKind::KernelRemoved
            )
        })
        .map(|change| change.name.clone());
    let known = Known {
        renamed: &renamed,
        lone_kernels: &lone_kernels.collect(),
        lone_targets,
    };
    definitions::compare(
        &new.name,
        &old.definitions,
        &new.definitions,
        &known,
        changes,
    );
    renamed
}

/// A GPU gains nothing from the removal of a file that did not serve it.
fn compare_support(old: &Build, new: &Build, libraries: &Pairing<&Library>) -> Vec<Change> {
    let mut changes = support::compare(&old.survey, &new.survey);
    if libraries.removed.is_empty() {
        return changes;
    }
    let mut kept = Survey::default();
    for (old, _) in &libraries.pairs {
        kept.merge(old.survey.clone());
    }
    let without_removed = support::compare(&kept, &new.survey);
    changes.retain(|change| {
        let is_same_gain = |other: &Change| {
            !other.is_worse && other.kind == change.kind && other.name == change.name
        };
        change.is_worse || without_removed.iter().any(is_same_gain)
    });
    changes
}

/// Gives the targets that only one build has.
fn compare_targets(old: &Build, new: &Build, changes: &mut Vec<Change>) -> BTreeSet<Label> {
    let mut lone_targets = BTreeSet::new();
    let labels: BTreeSet<_> = old.sizes.keys().chain(new.sizes.keys()).collect();
    for label in labels {
        let before = old.sizes.get(label).copied();
        let after = new.sizes.get(label).copied();
        let name = label.to_string();
        let mut change = match (before, after) {
            (Some(before), Some(after)) if before == after => continue,
            (Some(before), Some(after)) => Change {
                is_worse: after > before,
                magnitude: before.abs_diff(after),
                ..Change::new(ChangeKind::Size, name)
            },
            (Some(_), None) => Change::new(ChangeKind::TargetRemoved, name),
            (None, _) => Change::new(ChangeKind::TargetAdded, name),
        };
        if change.kind != ChangeKind::Size {
            lone_targets.insert(label.clone());
        }
        change.old = before.map(Value::Number);
        change.new = after.map(Value::Number);
        changes.push(change);
    }

    if old.compressions != new.compressions {
        let used =
            |build: &Build| Value::Compressions(build.compressions.iter().copied().collect());
        changes.push(
            Change::new(ChangeKind::Compression, "compression").between(used(old), used(new)),
        );
    }
    lone_targets
}

fn compare_libraries(
    libraries: Pairing<&Library>,
    lone_targets: &BTreeSet<Label>,
    changes: &mut Vec<Change>,
) {
    let Pairing {
        pairs,
        removed,
        added,
    } = libraries;
    let has_several_files = pairs.len() + removed.len() + added.len() > 1;
    for (old, new) in pairs {
        if has_several_files {
            add_losses_of_library(old, new, changes);
        }
        compare_content(old, new, lone_targets, changes);
        changes.extend(compare_images(old, new));
    }
    for library in removed {
        changes.push(Change::new(ChangeKind::FileRemoved, &library.name));
        let nothing = library.absent();
        add_losses_of_library(library, &nothing, changes);
        kernels::compare(library, &nothing, changes);
    }
    for library in added {
        changes.push(Change::new(ChangeKind::FileAdded, &library.name));
    }
}

/// One library can lose a GPU that the whole build had lost already, through another.
fn add_losses_of_library(old: &Library, new: &Library, changes: &mut Vec<Change>) {
    for mut loss in support::compare(&old.survey, &new.survey) {
        let is_same_loss = |known: &Change| {
            known.file.is_none()
                && known.is_worse
                && known.kind == loss.kind
                && known.name == loss.name
        };
        if loss.is_worse && !changes.iter().any(is_same_loss) {
            loss.file = Some(new.name.clone());
            changes.push(loss);
        }
    }
}

fn compare_images(old: &Library, new: &Library) -> Option<Change> {
    if old.image_hashes == new.image_hashes {
        return None;
    }
    let count = |library: &Library| Value::Number(library.image_hashes.len() as u64);
    let mut change = Change::new(ChangeKind::Code, &new.name).between(count(old), count(new));
    let differing = new
        .image_hashes
        .iter()
        .filter(|hash| old.image_hashes.binary_search(hash).is_err());
    change.magnitude = differing.count() as u64;
    Some(change)
}

/// A build has a short list for each of its names, so their spare room would be half of all memory.
fn push_tightly<T>(list: &mut Vec<T>, item: T) {
    if list.len() == list.capacity() {
        list.reserve_exact(list.len() / 4 + 1);
    }
    list.push(item);
}
