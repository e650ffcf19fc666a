//! What to do about a container that does not serve a GPU.

use std::fmt;

use super::{DriverFeature, Reason, Rejection, RejectionCause};
use crate::arch::runs_on::FIRST_TILE_GPU;
use crate::arch::{Doubt, LastDriver, MinDriver, Requirement, Version};
use crate::container::Container;

/// A change that would mend a failure. It prints as advice: `compile with -rdc=true`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fix {
    /// Build this target too.
    AddTarget(Requirement),
    /// Compress with LZ4, which every driver reads.
    UseLz4,
    /// Do not compress images as a group.
    Ungroup,
    /// Build relocatable device code.
    MakeRelocatable,
    /// Build with an older toolkit, or raise the oldest supported driver to this one.
    OlderToolkitOrDriver(MinDriver),
    /// No build can help, because only drivers from this one on know the GPU.
    NewerDriver(MinDriver),
    /// No build can help, because only drivers up to this one support the GPU.
    OlderDriver(LastDriver),
    /// Build with this toolkit or an older one, because the GPU has no driver for a later one.
    OlderToolkit(Version),
    /// Do not build for debugging.
    RemoveDebugInfo,
    /// Build with a toolkit that records spills.
    NewerToolkit,
    /// Build machine code, whose resources are known.
    AddMachineCode,
    /// Build for this GPU without Tile code, which it cannot run.
    DisableTile,
}

impl Fix {
    /// What mends `reason`, where `container` should meet `wanted`.
    pub(crate) fn of(reason: &Reason, wanted: &Requirement, container: &Container) -> Option<Self> {
        let is_grouped = |rejection: &Option<Box<Rejection>>| {
            rejection
                .as_ref()
                .is_some_and(|rejection| rejection.cause == RejectionCause::InConcatGroup)
        };
        match reason {
            Reason::InKpack
            | Reason::DriverNotKnown { .. }
            | Reason::InDoubt {
                doubt: Doubt::OptixIr,
                ..
            } => None,
            // Asking for LTO-IR makes the code relocatable too.
            Reason::NotRelocatable if matches!(wanted, Requirement::Lto(_)) => {
                Self::add_target(wanted, container).or(Some(Self::MakeRelocatable))
            }
            Reason::NotRelocatable => Some(Self::MakeRelocatable),
            Reason::InDoubt {
                doubt: Doubt::ConcatGroup,
                ..
            } => Some(Self::Ungroup),
            Reason::NothingFits {
                nearest_cubin,
                nearest_ptx,
            } if is_grouped(nearest_cubin) || is_grouped(nearest_ptx) => Some(Self::Ungroup),
            Reason::DriverTooOld { feature, needs } => match feature {
                DriverFeature::Zstd => Some(Self::UseLz4),
                DriverFeature::ConcatGroup => Some(Self::Ungroup),
                DriverFeature::Gpu { .. } => Some(Self::NewerDriver(*needs)),
                // Machine code spares the driver the PTX that it cannot compile.
                DriverFeature::Ptx(_) if wanted.is_machine_code() => {
                    Self::add_target(wanted, container)
                }
                _ => Some(Self::OlderToolkitOrDriver(*needs)),
            },
            Reason::DriverTooNew { last, .. } => Some(Self::OlderDriver(*last)),
            Reason::PastLastDriver {
                feature,
                needs,
                last,
                ..
            } => match feature {
                DriverFeature::Zstd => Some(Self::UseLz4),
                DriverFeature::ConcatGroup => Some(Self::Ungroup),
                // A cubin from the same toolkit needs only the first driver of its major release.
                DriverFeature::Ptx(_) if last.meets(MinDriver::of_cubin(needs.cuda())) => {
                    Self::add_target(wanted, container)
                }
                _ => Some(Self::OlderToolkit(last.cuda())),
            },
            _ => Self::add_target(wanted, container),
        }
    }

    /// A target that is already there is never advised. The driver cannot see it, or cannot use it.
    fn add_target(wanted: &Requirement, container: &Container) -> Option<Self> {
        if container.is_for_tile && wanted.gpu().sm().is_some_and(|sm| sm < FIRST_TILE_GPU) {
            return Some(Self::DisableTile);
        }
        match container
            .images
            .iter()
            .find(|image| image.label.is_named_by(wanted))
        {
            None => Some(Self::AddTarget(wanted.clone())),
            Some(image) if image.is_grouped() => Some(Self::Ungroup),
            Some(_) => None,
        }
    }

    /// Whether only those who build the code can follow it.
    pub(crate) fn changes_the_build(&self) -> bool {
        !matches!(self, Self::NewerDriver(_) | Self::OlderDriver(_))
    }

    /// The compiler flag to add, where that is all there is to do.
    pub fn compiler_flag(&self) -> Option<String> {
        match self {
            Self::AddTarget(requirement) => Some(requirement.compiler_flag()),
            Self::UseLz4 => Some("--compress-mode=speed".into()),
            Self::MakeRelocatable => Some("-rdc=true".into()),
            _ => None,
        }
    }
}

impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AddTarget(_) | Self::UseLz4 | Self::MakeRelocatable => write!(
                f,
                "compile with {}",
                self.compiler_flag().unwrap_or_default()
            ),
            Self::Ungroup => f.write_str("build without -Xfatbin -concat"),
            Self::OlderToolkitOrDriver(driver) => write!(
                f,
                "build with an older CUDA toolkit, or require driver {}",
                driver.number()
            ),
            Self::NewerDriver(driver) => {
                write!(f, "require driver {} for this GPU", driver.number())
            }
            Self::OlderDriver(driver) => {
                write!(f, "use driver {} or older for this GPU", driver.number())
            }
            Self::OlderToolkit(cuda) => write!(f, "build with CUDA {cuda} or older"),
            Self::DisableTile => write!(
                f,
                "build without --enable-tile; Tile code needs sm_{FIRST_TILE_GPU} or later"
            ),
            Self::RemoveDebugInfo => f.write_str("build without -G"),
            Self::NewerToolkit => f.write_str("build with CUDA 12.9 or later"),
            Self::AddMachineCode => f.write_str("build machine code for this target"),
        }
    }
}
