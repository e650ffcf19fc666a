//! Why an image was or was not taken.

use std::fmt;

use super::DriverFeature;
use crate::arch::{AmdId, Doubt, Gpu, LastDriver, MinDriver, Requirement, Sm, runs_on};
use crate::module::{Kind, Label};
use crate::text::join_truncated;

const SHOWN_TARGETS: usize = 6;

/// Why a container gives a GPU what it does. It prints as a short sentence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reason {
    /// The machine code is for this very GPU.
    ExactMatch,
    /// The machine code is for another GPU, and runs on this one too.
    Compatible {
        /// The chosen image.
        image: Label,
        /// The GPU that was asked about.
        gpu: Gpu,
    },
    /// The driver compiles the PTX.
    CompiledByDriver,
    /// HIP compiles the SPIR-V, as no machine code fits.
    CompiledByHip,
    /// The bitcode is compiled when the program is linked.
    CompiledAtLink,
    /// The code is relocatable, and is linked before it runs.
    Relocatable,
    /// The code is relocatable, and already part of a linked image.
    PartOfLinkedImage,
    /// The device link has no image for this, so its relocatable code is linked at load time.
    LinkedAtLoad(Requirement),

    /// Whether the best image is taken depends on something that is not known.
    InDoubt {
        /// What is not known.
        doubt: Doubt,
        /// What runs if the best image is not taken.
        fallback: Option<Label>,
    },
    /// The driver and what the image needs of it are both newer than the built-in table.
    DriverNotKnown {
        /// What the image needs.
        feature: DriverFeature,
        /// The oldest driver that has it.
        needs: MinDriver,
    },
    /// The HIP code was moved to a `.kpack` archive, which is not read.
    InKpack,
    /// Only LTO-IR fits, and nothing has been linked from it yet.
    OnlyLtoIr,

    /// The chosen image needs a newer driver.
    DriverTooOld {
        /// What the image needs.
        feature: DriverFeature,
        /// The oldest driver that has it.
        needs: MinDriver,
    },
    /// The driver no longer supports the GPU, whatever the code.
    DriverTooNew {
        /// The GPU that was asked about.
        gpu: Gpu,
        /// The newest driver that supports it.
        last: LastDriver,
    },
    /// The chosen image needs a later driver than any that supports the GPU.
    PastLastDriver {
        /// What the image needs.
        feature: DriverFeature,
        /// The oldest driver that has it.
        needs: MinDriver,
        /// The GPU that was asked about.
        gpu: Gpu,
        /// The newest driver that supports it.
        last: LastDriver,
    },
    /// Only PTX fits, and the driver is told not to compile.
    JitDisabled,
    /// Only PTX fits, and machine code was asked for.
    OnlyPtx,
    /// Only SPIR-V fits, and machine code was asked for.
    OnlySpirv,
    /// The code must be linked, and was not built to be.
    NotRelocatable,
    /// The container has no images.
    EmptyContainer,
    /// The container for a source file's Tile code has no images, as no target could have any.
    EmptyTileContainer,
    /// There is no AMD code object of a known target.
    NoCodeObject {
        /// The GPU that was asked about.
        gpu: Gpu,
    },
    /// Every AMD code object is for another GPU.
    OnlyOtherCodeObjects {
        /// The GPU that was asked about.
        gpu: Gpu,
        /// The targets that there are, in order.
        targets: Vec<AmdId>,
    },
    /// No cubin and no PTX suits the GPU.
    NothingFits {
        /// Why the cubin that comes nearest is not taken, if there is any.
        nearest_cubin: Option<Box<Rejection>>,
        /// The same for PTX.
        nearest_ptx: Option<Box<Rejection>>,
    },
    /// No image has the label that was asked for.
    NoSuchLabel(Requirement),
    /// PTX was asked for, and the most portable that there is suits too few GPUs.
    PtxTooNarrow(Sm),
    /// PTX was asked for, and there is none.
    NoPtx {
        /// The highest target among the cubins.
        newest_cubin: Option<Sm>,
    },
}

impl Reason {
    /// Whether this reason already says what `rejection` says.
    pub fn names(&self, rejection: &Rejection) -> bool {
        let Self::NothingFits {
            nearest_cubin,
            nearest_ptx,
        } = self
        else {
            return false;
        };
        nearest_cubin.as_deref() == Some(rejection) || nearest_ptx.as_deref() == Some(rejection)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ExactMatch => f.write_str("exact match"),
            Self::Compatible { image, gpu } => write!(f, "{image} also runs on {gpu}"),
            Self::CompiledByDriver => f.write_str("the driver compiles this PTX"),
            Self::CompiledByHip => f.write_str("HIP compiles this SPIR-V"),
            Self::CompiledAtLink => f.write_str("compiled when the program is linked"),
            Self::Relocatable => f.write_str("relocatable code, linked before it runs"),
            Self::PartOfLinkedImage => f.write_str("part of the linked image"),
            Self::LinkedAtLoad(target) => write!(
                f,
                "no linked image is for {target}, so the code is linked at load time"
            ),
            Self::InDoubt {
                doubt,
                fallback: None,
            } => doubt.fmt(f),
            Self::InDoubt {
                doubt,
                fallback: Some(image),
            } => write!(f, "{doubt} (otherwise {image} runs)"),
            Self::DriverNotKnown { feature, needs } | Self::DriverTooOld { feature, needs } => {
                write!(f, "{feature} needs driver {needs} or later")
            }
            Self::DriverTooNew { gpu, last } => {
                write!(f, "the driver is too new for {gpu}, whose last is {last}")
            }
            Self::PastLastDriver {
                feature,
                needs,
                gpu,
                last,
            } => write!(
                f,
                "{feature} needs a driver for CUDA {}, and the last for {gpu} is {last}",
                needs.cuda()
            ),
            Self::InKpack => {
                f.write_str("the code was moved to a .kpack archive, which is not read")
            }
            Self::OnlyLtoIr => {
                f.write_str("only LTO-IR fits, so the linked file decides whether it runs")
            }
            Self::JitDisabled => f.write_str("only PTX fits, and JIT is disabled"),
            Self::OnlyPtx => f.write_str("only PTX fits, so it runs by JIT"),
            Self::OnlySpirv => f.write_str("only SPIR-V fits, so it runs by JIT"),
            Self::NotRelocatable => {
                f.write_str("the code is not relocatable, so it cannot be linked")
            }
            Self::EmptyContainer => f.write_str("the container is empty"),
            Self::EmptyTileContainer => {
                f.write_str("the Tile container is empty, so no Tile kernel can run")
            }
            Self::NoCodeObject { gpu } => write!(f, "no code object is for {gpu}"),
            Self::OnlyOtherCodeObjects { gpu, targets } => {
                let targets = join_truncated(targets, SHOWN_TARGETS);
                write!(f, "no code object is for {gpu}, only for {targets}")
            }
            Self::NothingFits {
                nearest_cubin,
                nearest_ptx,
            } => {
                match nearest_cubin {
                    Some(rejection) => write!(f, "{rejection}, and ")?,
                    None => f.write_str("there is no cubin, and ")?,
                }
                match nearest_ptx {
                    Some(rejection) => rejection.fmt(f),
                    None => f.write_str("there is no PTX"),
                }
            }
            Self::NoSuchLabel(requirement) => write!(f, "no image is labelled {requirement}"),
            Self::PtxTooNarrow(sm) => write!(
                f,
                "its PTX, compute_{sm}, runs on {}",
                runs_on::describe_ptx_gpus(*sm)
            ),
            Self::NoPtx { newest_cubin: None } => f.write_str("there is no PTX"),
            Self::NoPtx {
                newest_cubin: Some(sm),
            } => write!(
                f,
                "there is no PTX, so GPUs after {}.x cannot run it",
                sm.major()
            ),
        }
    }
}

/// An image that is not taken, and why. It prints as `sm_80 runs on 8.x only`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Rejection {
    /// The image.
    pub image: Label,
    /// Why it is not taken.
    pub cause: RejectionCause,
}

/// Why an image is not taken.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum RejectionCause {
    /// Its target does not include the GPU.
    ForOtherGpus,
    /// Its target would include this GPU, but the GPU is an exception on this driver.
    RefusedBy(Gpu),
    /// It is in a `--concat` group, which this driver skips.
    InConcatGroup,
    /// The policy leaves out such images.
    IgnoredByPolicy,
    /// It is of a kind that the driver does not choose from.
    NotLoadable,
    /// It fits, and this image is better.
    RanksBelow(Label),
    /// It has the same label as the chosen image.
    LosesTie,
    /// It fits, and the container's code comes from elsewhere.
    NotNeeded,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.image)?;
        let kind = self.image.kind;
        match &self.cause {
            RejectionCause::ForOtherGpus => match (kind, self.image.sm()) {
                (Kind::Cubin, Some(sm)) => {
                    write!(f, "runs on {}", runs_on::describe_cubin_gpus(sm))
                }
                (Kind::Ptx, Some(sm)) => write!(f, "runs on {}", runs_on::describe_ptx_gpus(sm)),
                _ => f.write_str("is for another GPU"),
            },
            RejectionCause::RefusedBy(gpu) => write!(f, "is not taken by {gpu} on this driver"),
            RejectionCause::InConcatGroup => {
                f.write_str("is in a --concat group, which drivers before CUDA 13.5 skip")
            }
            RejectionCause::IgnoredByPolicy if kind == Kind::Cubin => {
                f.write_str("is ignored, as every cubin is when PTX is forced")
            }
            RejectionCause::IgnoredByPolicy => f.write_str("is only for the linker"),
            RejectionCause::NotLoadable => write!(
                f,
                "is {}, which the driver does not choose from",
                kind.name()
            ),
            RejectionCause::RanksBelow(winner) => write!(f, "fits, but ranks below {winner}"),
            RejectionCause::LosesTie => f.write_str("ties, and its place in the container decides"),
            RejectionCause::NotNeeded => f.write_str("fits, but is not needed"),
        }
    }
}
