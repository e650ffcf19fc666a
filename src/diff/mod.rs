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
mod kernels;
mod pairing;
mod support;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use crate::coverage::Survey;
use crate::input::{Reading, Task};
use crate::session::Session;
use build::{Build, Library};
pub use change::{Change, ChangeKind, Value};
use pairing::Pairing;

/// What [`diff`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// In the order of their kinds, and worst first within each.
    pub changes: Vec<Change>,
    /// The bytes that the old build's images take.
    pub old_size: u64,
    /// The bytes that the new build's images take.
    pub new_size: u64,
    /// What could not be read.
    pub reading: Reading,
}

/// A kind of change that should fail a build.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Gate {
    /// Any change of this kind for the worse.
    Worse(ChangeKind),
    /// The device code grew by more than this percentage.
    GrowthInPercent(f64),
    /// The device code grew by more than this many bytes.
    GrowthInBytes(u64),
}

impl Report {
    /// Whether every image unpacks to the same bytes, and the same GPUs and drivers run them.
    pub fn is_same(&self) -> bool {
        let is_only_storage =
            |change: &Change| matches!(change.kind, ChangeKind::Compression | ChangeKind::Size);
        self.reading.problems().is_empty() && self.changes.iter().all(is_only_storage)
    }

    /// Whether the changes are what `gate` forbids.
    pub fn trips(&self, gate: Gate) -> bool {
        match gate {
            Gate::Worse(kind) => self
                .changes
                .iter()
                .any(|change| change.kind == kind && change.is_worse),
            Gate::GrowthInPercent(percent) => {
                self.new_size as f64 > self.old_size as f64 * (1.0 + percent / 100.0)
            }
            Gate::GrowthInBytes(bytes) => self.new_size.saturating_sub(self.old_size) > bytes,
        }
    }
}

/// Compares the device code under two paths. Files are paired by their names without versions.
pub fn diff(session: &Session, old: impl AsRef<Path>, new: impl AsRef<Path>) -> Report {
    let task = Task::new(session, &[old.as_ref(), new.as_ref()]);
    let mut builds = [Build::default(), Build::default()];
    task.for_each_binary(|binary| builds[binary.path_index()].add(&task, &binary));
    let [old, new] = builds;

    let libraries = pairing::pair_libraries(&old, &new);
    let mut changes = compare_support(&old, &new, &libraries);
    compare_targets(&old, &new, &mut changes);
    compare_libraries(libraries, &mut changes);
    changes.sort_by_key(|change| (change.kind, !change.is_worse, Reverse(change.magnitude)));
    Report {
        changes,
        old_size: old.sizes.values().sum(),
        new_size: new.sizes.values().sum(),
        reading: task.finish(),
    }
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

fn compare_targets(old: &Build, new: &Build, changes: &mut Vec<Change>) {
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
}

fn compare_libraries(libraries: Pairing<&Library>, changes: &mut Vec<Change>) {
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
        kernels::compare(old, new, changes);
        changes.extend(compare_code(old, new));
    }
    for library in removed {
        changes.push(Change::new(ChangeKind::FileRemoved, &library.name));
        let nothing = Library {
            name: library.name.clone(),
            ..Library::default()
        };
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

fn compare_code(old: &Library, new: &Library) -> Option<Change> {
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
