//! Why a finding is a failure.

use std::fmt;

use super::{BuiltFor, ExpectKey, InstructionLack};
use crate::arch::Vendor;
use crate::coverage::Defect;
use crate::module::{AnyClass, Label, StackSize};
use crate::select::{CudaError, DriverFeature, Reason};
use crate::text::{count, join_truncated, with_commas};

/// What is wrong. It prints as a short sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The container does not meet the requirement.
    Uncovered(Reason),
    /// One of several containers would be enough, and none meets the requirement.
    NoneCovers {
        /// How many there are.
        containers: usize,
        /// Why the one that comes nearest does not.
        nearest: Reason,
    },
    /// There is device code, but none of this vendor's that could meet the requirement.
    NoCodeForVendor(Vendor),
    /// There is device code, but none of this vendor's containers has a kernel or a variable.
    NoKernelsForVendor(Vendor),
    /// There are containers, but none has a kernel or a variable.
    NoKernels,
    /// There is no container at all.
    NoDeviceCode,
    /// There is no container, but there is PTX that only a deep search reads.
    OnlyUnreadPtx,
    /// The image's label is forbidden.
    Forbidden(Label),
    /// No requirement names or needs the image.
    Unneeded(Label),
    /// The image was built for debugging.
    DebugBuild,
    /// The path's device code is over the limit.
    TooLarge {
        /// Its stored bytes.
        bytes: u64,
        /// The limit.
        limit: u64,
    },
    /// The kernel's registers are over the limit.
    TooManyRegisters {
        /// What it uses.
        registers: u32,
        /// The limit.
        limit: u32,
    },
    /// The kernel's stack is over the limit.
    TooMuchStack {
        /// What it uses.
        stack: StackSize,
        /// The limit, in bytes.
        limit: u64,
    },
    /// The function has this many spill and refill instructions.
    Spills(u32),
    /// The machine code does not record a figure that is limited.
    NotRecorded(Resource),
    /// A figure that is limited is only decided when the image is compiled.
    NotCompiled(Resource),
    /// No image defines this name or, where the finding has a requirement, none that meets it.
    Undefined(String),
    /// The same, where a kernel of this name is there and is hollow.
    OnlyHollow(String),
    /// No kernel matches this required glob.
    NoKernelMatches(String),
    /// The kernel has no body in the image that the GPU takes.
    Defective(Defect),
    /// The kernel is demanded, and has a body in no image.
    HollowEverywhere,
    /// The host has code to launch the kernel, and no image holds it.
    InNoImage,
    /// The kernel is demanded, and the GPU takes this image, whose kernels cannot be read.
    KernelsNotReadable(Label),
    /// The kernel is hollow in every image, and fails when it is launched.
    TrapsEverywhere(BuiltFor),
    /// Every kernel of its source file is hollow in every image.
    DeadSource(BuiltFor),
    /// No device code matches a glob of an expectation.
    Unmatched {
        /// The key that has the glob.
        key: ExpectKey,
        /// The glob.
        pattern: String,
        /// For a source or a kernel, the file globs of the same expectation.
        within: Vec<String>,
        /// Whether a source glob was held against containers that have no source names.
        is_stripped: bool,
    },
    /// Of the embedded code that the expectation with these globs matches, none meets the
    /// requirement.
    NoMatchCovers(Vec<String>),
    /// The kernel must use one of these classes, and is not shown to.
    LacksInstruction {
        /// What it must use.
        classes: AnyClass,
        /// The image that was read.
        image: Label,
        /// What was found there.
        lack: InstructionLack,
    },
}

/// A figure of a kernel that a rule can limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// Registers for each thread.
    Registers,
    /// Stack for each thread.
    Stack,
    /// Spilled registers.
    Spills,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Registers => "the register count",
            Self::Stack => "the stack size",
            Self::Spills => "the spill count",
        })
    }
}

impl Cause {
    /// Why a requirement is not met, if that is what is wrong.
    pub fn reason(&self) -> Option<&Reason> {
        match self {
            Self::Uncovered(reason)
            | Self::NoneCovers {
                nearest: reason, ..
            } => Some(reason),
            _ => None,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uncovered(reason) => write_reason(reason, f),
            Self::NoneCovers {
                containers,
                nearest,
            } => {
                let containers = count(*containers, "container");
                write!(f, "none of {containers} has code for it; in the nearest, ")?;
                write_reason(nearest, f)
            }
            Self::NoCodeForVendor(vendor) => {
                write!(f, "no container holds {} code of that kind", vendor.name())
            }
            Self::NoKernelsForVendor(vendor) => write!(
                f,
                "no {} container holds any kernel or variable",
                vendor.name()
            ),
            Self::NoKernels => f.write_str("no container holds any kernel or variable"),
            Self::NoDeviceCode => f.write_str("there is no device code at all"),
            Self::OnlyUnreadPtx => f.write_str("the only device code is PTX in plain strings"),
            Self::Forbidden(label) => write!(f, "{label} is forbidden"),
            Self::Unneeded(label) => write!(f, "{label} is neither listed nor needed"),
            Self::DebugBuild => f.write_str("the code was built for debugging"),
            Self::TooLarge { bytes, limit } => write!(
                f,
                "{} bytes of device code, over the limit of {}",
                with_commas(*bytes),
                with_commas(*limit)
            ),
            Self::TooManyRegisters { registers, limit } => {
                write!(f, "{registers} registers, over the limit of {limit}")
            }
            Self::TooMuchStack {
                stack: StackSize::Bytes(bytes),
                limit,
            } => write!(
                f,
                "{} bytes of stack, over the limit of {}",
                with_commas(*bytes),
                with_commas(*limit)
            ),
            Self::TooMuchStack { .. } => f.write_str("an unbounded stack, over every limit"),
            Self::Spills(spills) => f.write_str(&count(*spills as usize, "spill")),
            Self::NotRecorded(resource) => write!(f, "the image does not record {resource}"),
            Self::NotCompiled(resource) => write!(
                f,
                "{resource} is not known until the image is compiled to machine code"
            ),
            Self::Undefined(name) => write!(f, "no image that would run defines {name}"),
            Self::OnlyHollow(name) => write!(
                f,
                "the kernel {name} is hollow in the images that would run"
            ),
            Self::NoKernelMatches(glob) => write!(f, "no kernel matches {glob}"),
            Self::Defective(defect) => defect.fmt(f),
            Self::HollowEverywhere => f.write_str("hollow in every image"),
            Self::InNoImage => f.write_str(
                "the host can launch it, and no image holds it; does only the host's pass of the \
                 compiler instantiate it?",
            ),
            Self::KernelsNotReadable(label) => {
                write!(f, "the GPU takes {label}, whose kernels cannot be read")
            }
            Self::TrapsEverywhere(built_for) => write!(f, "traps in every image: {built_for}"),
            Self::DeadSource(built_for) => {
                write!(f, "all its kernels are hollow in every image: {built_for}")
            }
            Self::Unmatched {
                key,
                pattern,
                within,
                is_stripped,
            } => {
                write!(f, "the {} {pattern} is expected", key.name())?;
                if !within.is_empty() {
                    write!(f, " in {}", join_truncated(within, 2))?;
                }
                f.write_str(", and no device code matches it")?;
                if *is_stripped {
                    f.write_str("; a stripped file has no source names")?;
                }
                Ok(())
            }
            Self::NoMatchCovers(patterns) => write!(
                f,
                "nothing that matches {} has code for it",
                join_truncated(patterns, 3)
            ),
            Self::LacksInstruction {
                classes,
                image,
                lack,
            } => write_lack(classes, image, *lack, f),
        }
    }
}

fn write_lack(
    classes: &AnyClass,
    image: &Label,
    lack: InstructionLack,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    match lack {
        InstructionLack::Absent => write!(f, "no {classes} instruction in the {image} code"),
        InstructionLack::NotOnGpu => write!(f, "{image} code cannot have {classes}"),
        InstructionLack::Hollow => {
            write!(f, "it needs {classes}, and is hollow in the {image} code")
        }
        InstructionLack::Missing => {
            write!(f, "it needs {classes}, and is not in the {image} code")
        }
        InstructionLack::NoImage => write!(
            f,
            "{classes} cannot be proven where the GPU takes no image that can be read"
        ),
        InstructionLack::UnreadCalls => write!(
            f,
            "no {classes} instruction in the {image} code, but it calls a pointer or an extern"
        ),
        InstructionLack::NotCompiled => {
            write!(f, "{classes} cannot be proven of {image}, which is PTX")
        }
        InstructionLack::NotLinked => {
            write!(
                f,
                "{classes} cannot be proven of a kernel that no linked cubin has"
            )
        }
        InstructionLack::UnknownOpcodes => write!(
            f,
            "{classes} cannot be proven of {image}, whose opcodes are not known"
        ),
    }
}

/// People search for this failure by its number.
fn write_reason(reason: &Reason, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match reason {
        Reason::DriverTooOld {
            feature: DriverFeature::Ptx(_),
            ..
        } => write!(f, "{reason} (error {})", CudaError::UnsupportedPtx.code()),
        _ => write!(f, "{reason}"),
    }
}
