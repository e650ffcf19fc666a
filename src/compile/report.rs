//! What a run added, and what it could not.

use std::path::PathBuf;

use super::Warning;
use super::planner::Planner;
use crate::arch::{Gpu, MinDriver, Toolkits};
use crate::coverage::{DefectiveKernel, Hindrance};
use crate::edit::{self, EditedFile, FileStatus, RemarkKind};
use crate::input::{ContainerInfo, ContainerRef, Reading};
use crate::location::Location;
use crate::module::Label;
use crate::toolchain::{self, CompiledBy};

/// What [`compile`](super::compile) did. A file that was left as it is counts only in `files`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The sums over `files`, and the output. `None` if there was nothing worth writing: no device
    /// code, or one file that gains nothing and still lacks a GPU.
    pub result: Option<edit::Report>,
    /// The cubins that were added, or would be, by file.
    pub cubins: Vec<Cubin>,
    /// The containers that still have no machine code for a listed GPU.
    pub unserved: Vec<Unserved>,
    /// The listed GPUs for whose vendor the input has no kernels at all.
    pub gpus_without_code: Vec<Gpu>,
    /// The files on disk that have device code, by path. Hard links count once.
    pub files: Vec<FileReport>,
    /// Without a `result`, the links out of a tree, behind which the code may lie.
    pub links_not_followed: Vec<edit::Remark>,
    /// How many changed files of a tree have a hard link outside it, which keeps the old content.
    pub split_hard_links: usize,
    /// One of each kind for each GPU.
    pub warnings: Vec<Warning>,
    /// What ptxas was not given, or what was not cached.
    pub remarks: Vec<toolchain::Remark>,
    /// What could not be read or written.
    pub reading: Reading,
}

/// The machine code that one container gains for one GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cubin {
    /// The container, as it was in the input.
    pub container: ContainerInfo,
    /// The GPU.
    pub gpu: Gpu,
    /// Its label.
    pub label: Label,
    /// The image that it is made from. Of a device link's inputs, the first that is PTX.
    pub from: Label,
    /// How it is made.
    pub making: Making,
    /// The toolkits that can make it. `None` if it takes none.
    pub toolkits: Option<Toolkits>,
    /// Whether ptxas had to run. `None` if no PTX was compiled.
    pub compiled_by: Option<CompiledBy>,
    /// Its stored bytes, once it is made.
    pub size: Option<u64>,
    /// The oldest driver that runs it on the GPU, once it is made.
    pub min_driver: Option<MinDriver>,
    /// The kernels that are stale or shadowed in its PTX, and so in it.
    pub defective_kernels: Vec<DefectiveKernel>,
}

/// How a [`Cubin`] is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Making {
    /// By ptxas, from the container's PTX.
    Compiled,
    /// By nvlink, from all of the file's separately compiled code.
    Linked,
    /// It was there, under a codec that the driver cannot read.
    Recompressed,
}

impl Making {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compiled => "compiled",
            Self::Linked => "linked",
            Self::Recompressed => "recompressed",
        }
    }
}

/// Code that still lacks machine code for a GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unserved {
    /// The file that holds the container, or else one of the given paths.
    pub location: Location,
    /// `None` for a path that has only embedded or bare code.
    pub container: Option<ContainerInfo>,
    /// The GPU.
    pub gpu: Gpu,
    /// Why.
    pub hindrance: Hindrance,
}

/// One file on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport {
    /// The input.
    pub path: PathBuf,
    /// Its bytes.
    pub old_size: u64,
    /// The output's bytes. They are the same if nothing is compiled.
    pub new_size: u64,
    /// What became of it.
    pub status: FileStatus,
}

impl Cubin {
    pub(super) fn new(
        container: ContainerRef<'_>,
        gpu: &Gpu,
        label: Label,
        from: &Label,
        making: Making,
    ) -> Self {
        Self {
            container: container.info(),
            gpu: gpu.clone(),
            label,
            from: from.clone(),
            making,
            toolkits: None,
            compiled_by: None,
            size: None,
            min_driver: None,
            defective_kernels: Vec::new(),
        }
    }
}

impl Report {
    /// Whether every listed GPU has machine code now, or would have.
    pub fn is_complete(&self) -> bool {
        let is_left = |file: &FileReport| {
            matches!(file.status, FileStatus::Unsupported(_) | FileStatus::Failed)
        };
        self.unserved.is_empty()
            && self.gpus_without_code.is_empty()
            && !self.files.iter().any(is_left)
            && !self.has_link_out()
    }

    /// Whether a link leads out of a tree, to code that was not looked at.
    pub fn has_link_out(&self) -> bool {
        let mut remarks = self.result.iter().flat_map(|result| &result.remarks);
        remarks.any(|remark| remark.kind == RemarkKind::LinkNotFollowed)
    }

    pub(super) fn add(&mut self, file: EditedFile<Planner<'_>>) {
        let mut status = file.status;
        if matches!(status, FileStatus::Changed | FileStatus::Unchanged) {
            // Where nothing is compiled, the editor has seen no change.
            if !file.editor.cubins.is_empty() {
                status = FileStatus::Changed;
            }
            self.cubins.extend(file.editor.cubins);
            self.unserved.extend(file.editor.unserved);
            for warning in file.editor.warnings {
                warning.add_to(&mut self.warnings);
            }
        }
        self.files.push(FileReport {
            path: file.path,
            old_size: file.old_size,
            new_size: file.new_size,
            status,
        });
    }
}
