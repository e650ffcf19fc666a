//! What can be wrong with a kernel in the image that a GPU takes.

use std::fmt;

use crate::module::{Body, Label};
use crate::select::CudaError;

/// What is wrong with a kernel in the image that a GPU takes. It prints as a short sentence.
///
/// These order from the surest sign of a mistake to the least sure.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Defect {
    /// It is hollow, though the source has code for this GPU: the GPU gets an older GPU's stub.
    Stale {
        /// The image that the GPU takes.
        taken: Label,
        /// An image with a body, for a later GPU than that and no later than this one.
        newer: Label,
    },
    /// It is hollow, and has a body in an image that the GPU could run but does not take.
    Shadowed {
        /// The image that the GPU takes.
        taken: Label,
        /// The image with the body.
        runnable: Label,
    },
    /// The image lacks it, and another image has it. A launch fails with error 500.
    Missing {
        /// The image that the GPU takes.
        taken: Label,
    },
    /// It is hollow, and no image that concerns the GPU has a body. That is usually by design.
    Hollow {
        /// The image that the GPU takes.
        taken: Label,
    },
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stale { taken, newer } => write!(
                f,
                "hollow in {taken}, which the GPU takes, though the newer {newer} has a body"
            ),
            Self::Shadowed { taken, runnable } => write!(
                f,
                "hollow in {taken}, which the GPU takes, though it could run the body in {runnable}"
            ),
            Self::Missing { taken } => write!(
                f,
                "not in {taken}, which the GPU takes; a launch fails with error {}",
                CudaError::SymbolNotFound.code()
            ),
            Self::Hollow { taken } => write!(f, "hollow in {taken}, which the GPU takes"),
        }
    }
}

/// One kernel that a GPU gets no body for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DefectiveKernel {
    /// The mangled name.
    pub name: String,
    /// What is wrong.
    pub defect: Defect,
    /// What the kernel does in the image that is taken. `None` if it is missing.
    pub body: Option<Body>,
    /// What it prints there.
    pub message: Option<String>,
}

impl DefectiveKernel {
    /// Whether its defect is [`Defect::Stale`].
    pub fn is_stale(&self) -> bool {
        matches!(self.defect, Defect::Stale { .. })
    }
}
