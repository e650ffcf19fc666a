//! What a check finds.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Cause, kernels, vendor};
use crate::arch::Requirement;
use crate::input::{ContainerRef, ImageRef, names};
use crate::location::Location;
use crate::module::{Body, Label, StackSize};
use crate::select::{Fix, Reason};
use crate::text::join_truncated;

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
    /// Some kernel matches each required glob.
    RequireKernel,
    /// What is expected exists.
    Expect,
    /// No GPU takes a hollow kernel from an image that is older than one with a body.
    Stale,
    /// No GPU takes a hollow kernel where it could run one with a body.
    Shadowed,
    /// Each kernel is in the image that a GPU takes.
    Missing,
    /// No kernel is a trap in every image.
    TrapsEverywhere,
    /// No source file has only hollow kernels.
    DeadSource,
    /// Each kernel that is demanded has a body.
    Hollow,
    /// Some kernel matches each glob that requires instructions, and each that does has them.
    RequireInstruction,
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
        Self::RequireKernel,
        Self::Expect,
        Self::Stale,
        Self::Shadowed,
        Self::Missing,
        Self::TrapsEverywhere,
        Self::DeadSource,
        Self::Hollow,
        Self::RequireInstruction,
    ];

    /// Whether each finding of this rule is about the body of one kernel.
    pub fn is_about_bodies(self) -> bool {
        matches!(
            self,
            Self::Stale
                | Self::Shadowed
                | Self::Missing
                | Self::TrapsEverywhere
                | Self::DeadSource
                | Self::Hollow
        )
    }
}

impl fmt::Display for RuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Whether a finding fails the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// It does, unless it is accepted.
    Fail,
    /// It is only shown.
    Warn,
}

impl Severity {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Warn => "warn",
        }
    }
}

/// One failure, or one warning about a kernel.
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
    /// For a glob that no kernel matches, the mangled names that are nearest to it.
    pub nearest: Vec<String>,
    /// What is wrong.
    pub cause: Cause,
    /// What would mend it, where that is known.
    pub fix: Option<Fix>,
    /// Whether [compiling](crate::compile) the built file's PTX would mend it too.
    pub is_cured_by_compiling: bool,
    /// Whether the answer cannot be told from the file. That does not pass either.
    pub is_uncertain: bool,
    /// Why it does not fail the check, if it does not.
    pub accepted_by: Option<Acceptance>,
    /// Only the rules about bodies can warn.
    pub severity: Severity,
    /// The file or static library that holds the subject.
    pub binary: Option<Location>,
    /// Whether that is plainly one of NVIDIA's or AMD's own, which nobody else can compile.
    pub is_in_vendor_library: bool,
    /// For a gap in one container, the labels of that container's images.
    pub built_for: Vec<Label>,
    /// What the kernel does, for a rule about bodies. `None` if it is missing.
    pub body: Option<Body>,
    /// What that kernel prints.
    pub message: Option<String>,
    /// The given path that the subject was found under. Baselines leave it out of file names.
    path: PathBuf,
}

/// What a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
            nearest: Vec::new(),
            cause,
            fix: None,
            is_cured_by_compiling: false,
            is_uncertain: false,
            accepted_by: None,
            severity: Severity::Fail,
            binary: None,
            is_in_vendor_library: false,
            built_for: Vec::new(),
            body: None,
            message: None,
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

    /// Says which binary it was found in, and takes back advice that only a vendor could follow.
    pub(super) fn found_in(&mut self, binary: &Location) {
        self.binary = Some(binary.clone());
        self.is_in_vendor_library = vendor::is_vendor_library(binary);
        if self.is_in_vendor_library {
            self.fix.take_if(|fix| fix.changes_the_build());
        }
    }

    /// Whether it fails the check, unless it is accepted.
    pub fn is_failure(&self) -> bool {
        self.severity == Severity::Fail
    }

    pub(super) fn is_gap(&self) -> bool {
        self.rule == RuleName::Coverage
    }

    /// Whether it is a gap for the plainest reason: one container was not built for the target.
    pub fn is_missing_target(&self) -> bool {
        self.is_unbuilt_target() && self.container.is_some()
    }

    /// The same, for a container or for a whole file.
    pub(super) fn is_unbuilt_target(&self) -> bool {
        let is_unbuilt = matches!(
            self.cause.reason(),
            Some(
                Reason::NothingFits { .. }
                    | Reason::NoCodeObject { .. }
                    | Reason::OnlyOtherCodeObjects { .. }
                    | Reason::NoSuchLabel(_)
                    | Reason::NoPtx { .. }
                    | Reason::PtxTooNarrow(_)
                    | Reason::OnlyPtx
                    | Reason::OnlySpirv
            )
        );
        self.is_gap() && is_unbuilt && self.fix != Some(Fix::Ungroup)
    }

    /// The mangled name of the one kernel that a rule about bodies speaks of.
    pub fn kernel(&self) -> &str {
        self.kernels.first().map_or("", String::as_str)
    }

    /// Those of its kernels that say something about the source file, for use as examples.
    pub fn example_kernels(&self) -> impl Iterator<Item = &str> {
        let names = self.kernels.iter().map(String::as_str);
        names.filter(|name| !self.is_gap() || !kernels::is_placeholder(name))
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

    /// A build with no device code at all is never a state to keep, and an expectation that is no
    /// longer true is mended in the config.
    pub(super) fn can_be_accepted(&self) -> bool {
        self.accepted_by.is_none() && !matches!(self.rule, RuleName::Empty | RuleName::Expect)
    }
}
