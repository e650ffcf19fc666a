//! What a user should know about a run, although every listed GPU may be served.

use std::fmt;
use std::mem::discriminant;

use crate::arch::{Gpu, MinDriver};
use crate::location::Location;
use crate::module::Label;
use crate::text::{count, join_truncated};

const NAMED_FILES: usize = 2;

/// Something about the whole run. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The new cubins need a later driver than the code that the GPU ran before.
    #[non_exhaustive]
    RaisesDriver {
        /// The GPU.
        gpu: Gpu,
        /// The files and members of which that is so.
        files: Vec<Location>,
        /// The oldest driver that ran any of them.
        before: MinDriver,
        /// The oldest that runs them all now.
        after: MinDriver,
    },
    /// A GPU that is not listed now takes a new cubin, where it compiled newer PTX before.
    #[non_exhaustive]
    HidesNewerPtx {
        /// That GPU.
        gpu: Gpu,
        /// The files and members of which that is so.
        files: Vec<Location>,
        /// The new cubin, in the first of them.
        taken: Label,
        /// The PTX that it took there before.
        passed_over: Label,
    },
    /// Embedded or bare PTX is not compiled, so the driver still compiles what is loaded of it.
    #[non_exhaustive]
    EmbeddedPtxLeft {
        /// The GPU.
        gpu: Gpu,
        /// The files and members that have such containers.
        files: Vec<Location>,
        /// How many such containers there are.
        containers: usize,
    },
    /// Nothing was compiled, and these files cannot grow, so a real run may fail on them.
    #[non_exhaustive]
    MayNotFit {
        /// The files and members.
        files: Vec<Location>,
    },
}

impl Warning {
    /// The name of its kind in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::RaisesDriver { .. } => "raises-driver",
            Self::HidesNewerPtx { .. } => "hides-ptx",
            Self::EmbeddedPtxLeft { .. } => "embedded",
            Self::MayNotFit { .. } => "may-not-fit",
        }
    }

    /// The GPU that it is about, if it is about one.
    pub fn gpu(&self) -> Option<&Gpu> {
        match self {
            Self::RaisesDriver { gpu, .. }
            | Self::HidesNewerPtx { gpu, .. }
            | Self::EmbeddedPtxLeft { gpu, .. } => Some(gpu),
            Self::MayNotFit { .. } => None,
        }
    }

    /// The files and members that it is about.
    pub fn files(&self) -> &[Location] {
        match self {
            Self::RaisesDriver { files, .. }
            | Self::HidesNewerPtx { files, .. }
            | Self::EmbeddedPtxLeft { files, .. }
            | Self::MayNotFit { files } => files,
        }
    }

    /// Adds it to `warnings`, which have one of each kind for each GPU.
    pub(super) fn add_to(self, warnings: &mut Vec<Self>) {
        let is_alike = |other: &&mut Self| {
            discriminant(*other) == discriminant(&self) && other.gpu() == self.gpu()
        };
        match warnings.iter_mut().find(is_alike) {
            Some(earlier) => earlier.merge(&self),
            None => warnings.push(self),
        }
    }

    fn merge(&mut self, later: &Self) {
        match (&mut *self, later) {
            (
                Self::RaisesDriver { before, after, .. },
                Self::RaisesDriver {
                    before: other_before,
                    after: other_after,
                    ..
                },
            ) => {
                *before = (*before).min(*other_before);
                *after = (*after).max(*other_after);
            }
            (
                Self::EmbeddedPtxLeft { containers, .. },
                Self::EmbeddedPtxLeft {
                    containers: more, ..
                },
            ) => *containers += more,
            _ => {}
        }
        let (Self::RaisesDriver { files, .. }
        | Self::HidesNewerPtx { files, .. }
        | Self::EmbeddedPtxLeft { files, .. }
        | Self::MayNotFit { files }) = self;
        files.extend_from_slice(later.files());
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = join_truncated(self.files().iter().map(Location::file_name), NAMED_FILES);
        match self {
            Self::RaisesDriver {
                gpu, before, after, ..
            } => write!(
                f,
                "on {gpu}, the oldest driver for {names} rises from {} to {after}",
                before.number()
            ),
            Self::HidesNewerPtx {
                gpu,
                taken,
                passed_over,
                ..
            } => write!(
                f,
                "{gpu} will take the new {taken} in {names}, and no longer its {passed_over} PTX"
            ),
            Self::EmbeddedPtxLeft {
                gpu, containers, ..
            } => write!(
                f,
                "on {gpu}, the driver still compiles the embedded or bare PTX of {names} ({})",
                count(*containers, "container")
            ),
            Self::MayNotFit { .. } => write!(
                f,
                "{names} cannot grow, so the cubins must fit in room that pruning has freed"
            ),
        }
    }
}
