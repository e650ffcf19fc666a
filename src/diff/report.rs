//! The result of a comparison, and the gates that judge it.

use super::{Change, ChangeKind};
use crate::input::Reading;
use crate::module::Label;
use crate::session::SkipCause;

/// What [`diff`](super::diff) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// In the order of their kinds, and worst first within each.
    pub changes: Vec<Change>,
    /// The bytes that the old build's images take.
    pub old_size: u64,
    /// The bytes that the new build's images take.
    pub new_size: u64,
    /// The targets of the old build, whatever the filter selects.
    pub old_targets: Vec<Label>,
    /// The targets of the new build, whatever the filter selects.
    pub new_targets: Vec<Label>,
    /// Whether either build has anything that the filter and the name select.
    pub has_match: bool,
    /// If the name found nothing: the mangled names that resemble it.
    pub nearest: Vec<String>,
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
    /// The builds are not proven to have the same code: see [`Report::has_same_code`].
    Code,
}

impl Report {
    /// Whether every image unpacks to the same bytes, and the same GPUs and drivers run them. With
    /// a name, whether nothing changed for what it finds.
    pub fn is_same(&self) -> bool {
        let is_only_storage =
            |change: &Change| matches!(change.kind, ChangeKind::Compression | ChangeKind::Size);
        let missed = !self.has_match && self.reading.has_device_code();
        !missed && self.reading.problems().is_empty() && self.changes.iter().all(is_only_storage)
    }

    /// Whether both builds are proven to have the same kernels and variables, with the same code
    /// and values, for the same targets. Line information, paths and hashes in names may differ.
    pub fn has_same_code(&self) -> bool {
        self.has_match && !self.has_unread_code() && !self.changes.iter().any(alters_code)
    }

    /// Whether something that may hold device code was not read, although it was not excluded.
    pub fn has_unread_code(&self) -> bool {
        let reading = &self.reading;
        !reading.problems().is_empty()
            || !reading.kpack_files().is_empty()
            || reading.has_unread_ptx
            || reading
                .skipped()
                .iter()
                .any(|file| file.cause != SkipCause::Excluded)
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
            Gate::Code => !self.has_same_code(),
        }
    }
}

fn alters_code(change: &Change) -> bool {
    match change.kind {
        ChangeKind::Driver | ChangeKind::Compression | ChangeKind::Size | ChangeKind::Code => false,
        // A source file can lose a target although other files have copies of all its kernels.
        ChangeKind::Coverage => change.is_worse,
        _ => true,
    }
}
