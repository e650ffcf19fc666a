//! What a check finds.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::arch::{Requirement, Vendor};
use crate::input::{ContainerRef, ImageRef, names};
use crate::location::Location;
use crate::module::{Label, StackSize};
use crate::select::{CudaError, DriverFeature, Fix, Reason};
use crate::text::{count, join_truncated, with_commas};

/// Reports and baselines give an unbounded stack this figure, as cubins do.
const UNBOUNDED_STACK_FIGURE: u64 = u32::MAX as u64;

/// A rule. It prints as the name that it has in reports, waivers and baselines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RuleName {
    /// Each requirement is met.
    Coverage,
    /// There is some device code.
    Empty,
    /// No image has a forbidden label.
    Forbid,
    /// Every image is named or needed.
    NoExtra,
    /// Nothing was built for debugging.
    NoDebug,
    /// The device code is small enough.
    MaxSize,
    /// No kernel uses too many registers.
    MaxRegisters,
    /// No kernel uses too much stack.
    MaxStack,
    /// Nothing spills.
    NoSpills,
    /// The required symbols are defined.
    RequireSymbol,
}

impl RuleName {
    /// Every rule.
    pub const ALL: &[Self] = &[
        Self::Coverage,
        Self::Empty,
        Self::Forbid,
        Self::NoExtra,
        Self::NoDebug,
        Self::MaxSize,
        Self::MaxRegisters,
        Self::MaxStack,
        Self::NoSpills,
        Self::RequireSymbol,
    ];
}

impl fmt::Display for RuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One failure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that is broken.
    pub rule: RuleName,
    /// Where.
    pub subject: Subject,
    /// The container's number, unless the finding is about a whole file or path.
    pub container: Option<usize>,
    /// The container's source file, or `(device link)`.
    pub source: Option<String>,
    /// The requirement that is missed.
    pub requirement: Option<Requirement>,
    /// The label of the image at fault.
    pub label: Option<Label>,
    /// The mangled names of the kernels concerned, at most [`MOST_KERNELS`](Self::MOST_KERNELS).
    pub kernels: Vec<String>,
    /// What is wrong.
    pub cause: Cause,
    /// What would mend it, where that is known.
    pub fix: Option<Fix>,
    /// Whether the answer cannot be told from the file. That does not pass either.
    pub is_uncertain: bool,
    /// Why it does not fail the check, if it does not.
    pub accepted_by: Option<Acceptance>,
    /// The given path that the subject was found under. Baselines leave it out of file names.
    path: PathBuf,
}

/// What a finding is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// One file, or one of the given paths.
    File(Location),
    /// All the given paths together.
    AllPaths(Vec<PathBuf>),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(location) => location.fmt(f),
            // Stored baselines have this very text.
            Self::AllPaths(paths) => {
                f.write_str(&join_truncated(paths.iter().map(|path| path.display()), 3))
            }
        }
    }
}

/// Why a failure is accepted. It prints as the waiver's reason, or as `baseline`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Acceptance {
    /// A waiver with this reason describes it.
    Waiver(String),
    /// The baseline records it.
    Baseline,
}

impl fmt::Display for Acceptance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiver(reason) => f.write_str(reason),
            Self::Baseline => f.write_str("baseline"),
        }
    }
}

impl Finding {
    /// The most kernels that one finding of a report names.
    pub const MOST_KERNELS: usize = 20;

    fn new(rule: RuleName, cause: Cause, subject: Subject, path: &Path) -> Self {
        Self {
            rule,
            subject,
            container: None,
            source: None,
            requirement: None,
            label: None,
            kernels: Vec::new(),
            cause,
            fix: None,
            is_uncertain: false,
            accepted_by: None,
            path: path.to_owned(),
        }
    }

    pub(super) fn about_all(rule: RuleName, cause: Cause, paths: &[PathBuf]) -> Self {
        Self::new(
            rule,
            cause,
            Subject::AllPaths(paths.to_vec()),
            Path::new(""),
        )
    }

    pub(super) fn about_path(rule: RuleName, cause: Cause, path: &Path) -> Self {
        Self::about_file(rule, cause, &Location::new(path), path)
    }

    pub(super) fn about_file(rule: RuleName, cause: Cause, file: &Location, path: &Path) -> Self {
        Self::new(rule, cause, Subject::File(file.clone()), path)
    }

    pub(super) fn about_container(
        rule: RuleName,
        cause: Cause,
        container: ContainerRef<'_>,
        path: &Path,
    ) -> Self {
        Self {
            container: Some(container.number()),
            source: container.info().origin().map(str::to_owned),
            ..Self::about_file(rule, cause, container.location(), path)
        }
    }

    pub(super) fn about_image(
        rule: RuleName,
        cause: Cause,
        image: ImageRef<'_>,
        path: &Path,
    ) -> Self {
        Self {
            label: Some(image.label().clone()),
            ..Self::about_container(rule, cause, image.container(), path)
        }
    }

    /// The requirement that is missed, or else the target of the image at fault.
    pub fn arch(&self) -> Option<String> {
        match &self.requirement {
            Some(requirement) => Some(requirement.to_string()),
            None => self.label.as_ref()?.arch(),
        }
    }

    /// The figure that is over its limit.
    pub fn value(&self) -> Option<u64> {
        match self.cause {
            Cause::TooLarge { bytes, .. }
            | Cause::TooMuchStack {
                stack: StackSize::Bytes(bytes),
                ..
            } => Some(bytes),
            Cause::TooMuchStack { .. } => Some(UNBOUNDED_STACK_FIGURE),
            Cause::TooManyRegisters {
                registers: count, ..
            }
            | Cause::Spills(count) => Some(count.into()),
            _ => None,
        }
    }

    pub(super) fn stable_file_name(&self) -> String {
        names::stable_name(&self.subject.to_string(), &self.path)
    }

    /// A build with no device code at all is never a state to keep.
    pub(super) fn can_be_accepted(&self) -> bool {
        self.accepted_by.is_none() && self.rule != RuleName::Empty
    }
}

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
        }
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

/// Something that deserves a look, and fails nothing. It prints as a short sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A device link lacks a target, so its parts are linked each time that the program starts.
    LinkedAtLoad {
        /// The binary.
        location: Location,
        /// The target.
        requirement: Requirement,
    },
    /// This path has no device code, and others have some.
    NoDeviceCode(PathBuf),
    /// The resources of this many PTX images were not judged, only those of the cubins beside them.
    UnjudgedPtx(usize),
    /// A waiver accepted nothing.
    UnusedWaiver {
        /// Its globs.
        patterns: Vec<String>,
        /// Its reason.
        reason: String,
    },
    /// The baseline records this many failures that no longer occur.
    MendedSinceBaseline(usize),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LinkedAtLoad {
                location,
                requirement,
            } => write!(
                f,
                "{location} has no linked image for {requirement}, so its relocatable code is \
                 linked at load time, on every start; give the device link that -gencode too"
            ),
            Self::NoDeviceCode(path) => write!(f, "{} has no device code", path.display()),
            Self::UnjudgedPtx(images) => write!(
                f,
                "registers, stack and spills cannot be known for {}; only cubins were judged",
                count(*images, "PTX image")
            ),
            Self::UnusedWaiver { patterns, reason } => write!(
                f,
                "unused waiver for {} (\"{reason}\")",
                patterns.join(", ")
            ),
            Self::MendedSinceBaseline(failures) => write!(
                f,
                "{} in the baseline no longer occurred",
                count(*failures, "failure")
            ),
        }
    }
}
