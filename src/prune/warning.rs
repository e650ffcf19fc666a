//! What is wrong with the way in which a listed GPU will run the result.

use std::fmt;

use crate::arch::Gpu;
use crate::coverage::DefectiveKernel;
use crate::demangle;
use crate::location::Location;
use crate::text::{count, join_truncated};

const NAMED_FILES: usize = 3;

/// Something about one listed GPU, over the whole run. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The GPU has no machine code in some containers, so the driver compiles their PTX or SPIR-V.
    #[non_exhaustive]
    RunsByJit {
        /// The GPU.
        gpu: Gpu,
        /// The files and members that have such containers.
        files: Vec<Location>,
        /// How many such containers there are.
        containers: usize,
    },
    /// The GPU takes images with stale kernels, or with shadowed ones. The images that have their
    /// bodies may be among those that are dropped.
    #[non_exhaustive]
    HollowKernels {
        /// The GPU.
        gpu: Gpu,
        /// The files and members that have such kernels.
        files: Vec<Location>,
        /// How many such kernels there are.
        kernels: usize,
        /// The first of them, which says which of the two they are.
        example: Box<DefectiveKernel>,
    },
}

impl Warning {
    /// The name of its kind in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::RunsByJit { .. } => "jit",
            Self::HollowKernels { example, .. } if example.is_stale() => "stale",
            Self::HollowKernels { .. } => "shadowed",
        }
    }

    /// The GPU that it is about.
    pub fn gpu(&self) -> &Gpu {
        match self {
            Self::RunsByJit { gpu, .. } | Self::HollowKernels { gpu, .. } => gpu,
        }
    }

    /// The files and members that it is about.
    pub fn files(&self) -> &[Location] {
        match self {
            Self::RunsByJit { files, .. } | Self::HollowKernels { files, .. } => files,
        }
    }

    /// Adds it to `warnings`, which have one of each kind for each GPU.
    pub(super) fn add_to(self, warnings: &mut Vec<Self>) {
        let is_alike = |other: &&mut Self| other.name() == self.name() && other.gpu() == self.gpu();
        match warnings.iter_mut().find(is_alike) {
            Some(earlier) => earlier.merge(self),
            None => warnings.push(self),
        }
    }

    fn merge(&mut self, mut later: Self) {
        let (files, number) = self.files_and_number();
        let (more_files, more) = later.files_and_number();
        files.append(more_files);
        files.dedup();
        *number += *more;
    }

    fn files_and_number(&mut self) -> (&mut Vec<Location>, &mut usize) {
        match self {
            Self::RunsByJit {
                files, containers, ..
            } => (files, containers),
            Self::HollowKernels { files, kernels, .. } => (files, kernels),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = join_truncated(self.files().iter().map(Location::file_name), NAMED_FILES);
        match self {
            Self::RunsByJit {
                gpu, containers, ..
            } => write!(
                f,
                "{gpu} will run {} by JIT, with a slow first start: {names}",
                count(*containers, "container")
            ),
            Self::HollowKernels {
                gpu,
                kernels,
                example,
                ..
            } => write!(
                f,
                "{gpu} gets {} in {names}: {} is {}",
                count(*kernels, &format!("{} kernel", self.name())),
                demangle::template(&example.name),
                example.defect
            ),
        }
    }
}
