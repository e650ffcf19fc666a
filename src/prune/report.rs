//! What a run did, file by file.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::PathBuf;

use super::Warning;
use super::planner::Planner;
use super::service::Service;
use crate::arch::{Gpu, MinDriver};
use crate::edit::{self, EditedFile, FileStatus};
use crate::input::Reading;
use crate::location::Location;
use crate::module::Label;
use crate::select::Reason;

/// What [`prune`](super::prune) did. A file that was left as it is counts only in `files`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The sums over `files`, and the output. `None` if a GPU is unserved or there is no device
    /// code, in which case nothing was written.
    pub result: Option<edit::Report>,
    /// The listed GPUs that no container serves.
    pub unserved: Vec<Gpu>,
    /// Where one of those has code, why none of its drivers loads it.
    pub past_last_driver: BTreeMap<Gpu, Reason>,
    /// Without a `result`, the links out of a tree, behind which the missing code may lie.
    pub links_not_followed: Vec<edit::Remark>,
    /// For the other GPUs, how many containers had nothing for them to begin with.
    pub gaps: BTreeMap<Gpu, usize>,
    /// What became of the images of each kind and target.
    pub targets: BTreeMap<Label, TargetCount>,
    /// The containers that were left alone: embedded, bare or for another vendor.
    pub untouched: usize,
    /// With recompression, the oldest driver that the pruned containers needed before.
    pub min_driver_before: Option<MinDriver>,
    /// Whether the input has any container.
    pub has_device_code: bool,
    /// The files on disk that have device code, by path. Hard links count once.
    pub files: Vec<FileReport>,
    /// How many other files a tree has.
    pub files_without_device_code: usize,
    /// How many changed files of a tree have a hard link outside it, which keeps the old content.
    pub split_hard_links: usize,
    /// The stored bytes that pruning the embedded containers would drop too.
    pub embedded_saving: u64,
    /// One of each kind for each GPU.
    pub warnings: Vec<Warning>,
    /// What could not be read or written.
    pub reading: Reading,
}

/// The images of one kind and target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TargetCount {
    /// How many stay.
    pub kept: usize,
    /// How many go.
    pub dropped: usize,
    /// The stored bytes of those that go.
    pub dropped_size: u64,
    /// The bytes by which recompression shrinks those that stay.
    pub compression_saving: u64,
}

/// One file on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport {
    /// The input.
    pub path: PathBuf,
    /// Its bytes.
    pub old_size: u64,
    /// The output's bytes.
    pub new_size: u64,
    /// What became of it.
    pub status: FileStatus,
    /// The file itself, or a wheel's members with device code. Empty if it was left as it is.
    pub binaries: Vec<BinaryReport>,
}

/// One file or static library. A wheel's members are measured unpacked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BinaryReport {
    /// Where it is.
    pub location: Location,
    /// Its bytes before.
    pub old_size: u64,
    /// What it is made of afterwards.
    pub remainder: Remainder,
}

/// The bytes that are left of a binary, by the reason that they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remainder {
    /// Registered containers: what the GPUs take, and other vendors' code.
    pub kept: u64,
    /// Containers that the program's own code chooses among.
    pub embedded: u64,
    /// Images outside any container.
    pub bare: u64,
    /// Freed bytes that could not be cut from the file.
    pub zeros: u64,
    /// All else: the host's code and data.
    pub host: u64,
}

impl Remainder {
    /// The binary's size.
    pub fn total(&self) -> u64 {
        self.kept + self.embedded + self.bare + self.zeros + self.host
    }
}

impl AddAssign for Remainder {
    fn add_assign(&mut self, other: Self) {
        self.kept += other.kept;
        self.embedded += other.embedded;
        self.bare += other.bare;
        self.zeros += other.zeros;
        self.host += other.host;
    }
}

impl Report {
    /// Strikes from `unserved` the GPUs that one more file serves.
    pub(super) fn remove_served(&mut self, service: &Service) {
        service.remove_served(&mut self.unserved);
        self.past_last_driver
            .extend(service.past_last_driver.clone());
        self.past_last_driver
            .retain(|gpu, _| self.unserved.contains(gpu));
    }

    pub(super) fn add(&mut self, file: EditedFile<Planner<'_>>) {
        let mut binaries = Vec::new();
        if matches!(file.status, FileStatus::Changed | FileStatus::Unchanged) {
            self.add_findings(&file.editor, &Location::new(&file.path));
            binaries = file.editor.binaries;
        }
        self.files.push(FileReport {
            path: file.path,
            old_size: file.old_size,
            new_size: file.new_size,
            status: file.status,
            binaries,
        });
    }

    fn add_findings(&mut self, planner: &Planner<'_>, file: &Location) {
        for (label, count) in &planner.targets {
            let sum = self.targets.entry(label.clone()).or_default();
            sum.kept += count.kept;
            sum.dropped += count.dropped;
            sum.dropped_size += count.dropped_size;
            sum.compression_saving += count.compression_saving;
        }
        self.untouched += planner.untouched;
        self.embedded_saving += planner.embedded_saving;
        self.min_driver_before = self.min_driver_before.max(planner.min_driver_before);
        planner.service.count_gaps(&mut self.gaps);
        for warning in planner.service.warnings(file) {
            warning.add_to(&mut self.warnings);
        }
    }
}
