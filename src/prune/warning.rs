//! What is wrong with the way in which a listed GPU will run the result.

use std::fmt;

use crate::arch::Gpu;
use crate::location::Location;
use crate::text::{count, join_truncated};

const NAMED_FILES: usize = 3;

/// Something about one listed GPU, over the whole run. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The GPU has no machine code in some containers, so the driver compiles their PTX.
    #[non_exhaustive]
    RunsByJit {
        /// The GPU.
        gpu: Gpu,
        /// The files and members that have such containers.
        files: Vec<Location>,
        /// How many such containers there are.
        containers: usize,
    },
}

impl Warning {
    /// The name of its kind in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::RunsByJit { .. } => "jit",
        }
    }

    /// The GPU that it is about.
    pub fn gpu(&self) -> &Gpu {
        match self {
            Self::RunsByJit { gpu, .. } => gpu,
        }
    }

    /// The files and members that it is about.
    pub fn files(&self) -> &[Location] {
        match self {
            Self::RunsByJit { files, .. } => files,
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

    fn merge(&mut self, later: Self) {
        match (self, later) {
            (
                Self::RunsByJit {
                    files, containers, ..
                },
                Self::RunsByJit {
                    files: more_files,
                    containers: more,
                    ..
                },
            ) => {
                files.extend(more_files);
                *containers += more;
            }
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
                "{gpu} will run {} by JIT, which is slow at first and needs a driver that knows \
                 the PTX: {names}",
                count(*containers, "container")
            ),
        }
    }
}
