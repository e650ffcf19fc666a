//! What a check demands.

use std::path::{Path, PathBuf};

use super::{Expectation, KernelGlob, RequiredInstruction, Waiver};
use crate::arch::{ArchList, Driver};
use crate::coverage::{Criteria, Jit, Matching, Scope};
use crate::error::{Error, ErrorKind, Result};
use crate::glob::PathGlob;
use crate::input::Task;
use crate::select::Policy;
use crate::session::Session;

/// What [`check`](super::check) demands. The default demands nothing, which is an error.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The architectures that the build must cover.
    pub arch: ArchList,
    /// The oldest driver that must load it. Without one, a driver that is new enough is assumed.
    pub driver: Option<Driver>,
    /// Let PTX meet a requirement for machine code.
    pub allow_jit: bool,
    /// Demand images with exactly the listed labels.
    pub exact: bool,
    /// What must meet each requirement.
    pub scope: Scope,
    /// Pass when there is no device code at all.
    pub allow_empty: bool,
    /// Decode every image, and not only those that the verdict rests on.
    pub verify: bool,
    /// Files and members to pass over, beside those that the session does.
    pub excluded: Vec<PathGlob>,
    /// Judge containers alone, which is quicker, and read no kernel's code.
    pub no_kernels: bool,
    /// Let warnings fail.
    pub strict: bool,
    /// What must exist, and what has a list of its own.
    pub expectations: Vec<Expectation>,

    /// Fail on images with these labels.
    pub forbid: ArchList,
    /// Fail on images that no requirement names or needs.
    pub no_extra: bool,
    /// Fail on code that was built for debugging.
    pub no_debug: bool,
    /// Fail when the device code that is stored under one path takes more bytes.
    pub max_size: Option<u64>,
    /// Fail on kernels that use more registers.
    pub max_registers: Option<u32>,
    /// Fail on kernels that use more bytes of stack.
    pub max_stack: Option<u64>,
    /// Fail on code that spills registers.
    pub no_spills: bool,
    /// Fail unless each requirement is met by an image that defines each of these names.
    pub required_symbols: Vec<String>,
    /// Fail unless some kernel matches each of these, and each that does has a body for each
    /// requirement.
    pub required_kernels: Vec<KernelGlob>,
    /// The same, and the machine code of each such kernel must have these instructions.
    pub required_instructions: Vec<RequiredInstruction>,

    /// Accept the failures that these describe.
    pub waivers: Vec<Waiver>,
    /// Accept the failures that a file records.
    pub baseline: BaselineUse,
}

/// What to do with a baseline: a file that records known failures.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum BaselineUse {
    /// There is none.
    #[default]
    None,
    /// Accept the failures in this file, as long as they get no worse.
    Accept(PathBuf),
    /// Record today's failures in this file, and accept them.
    Write(PathBuf),
}

impl Options {
    /// Demands that `arch` is covered, and nothing else.
    pub fn new(arch: ArchList) -> Self {
        Self {
            arch,
            ..Self::default()
        }
    }

    /// Whether there is something to check, and a list for the settings that need one.
    pub fn has_requirements(&self) -> bool {
        let has_rule_without_list = self.verify
            || !self.forbid.is_empty()
            || self.no_debug
            || self.max_size.is_some()
            || self.limits_resources()
            || !self.required_symbols.is_empty()
            || self.names_kernels()
            || !self.expectations.is_empty();
        let needs_list = self.no_extra || self.exact || self.driver.is_some();
        let has_list = !self.arch.is_empty()
            || self
                .expectations
                .iter()
                .any(|expectation| !expectation.arch.is_empty());
        has_list || (has_rule_without_list && !needs_list)
    }

    pub(super) fn validate(&self) -> Result<()> {
        if !self.has_requirements() {
            return Err(no_requirements());
        }
        if self.no_kernels && (self.scope == Scope::Kernel || self.names_kernels()) {
            return Err(Error::invalid(
                "`no-kernels` reads no kernel, and `require-kernel`, `require-instruction` and \
                 the scope `kernel` need them",
            ));
        }
        Ok(())
    }

    pub(super) fn session(&self, session: &Session) -> Session {
        self.excluded
            .iter()
            .cloned()
            .fold(session.clone(), Session::exclude)
    }

    pub(super) fn task<'s>(&self, session: &'s Session, paths: &[impl AsRef<Path>]) -> Task<'s> {
        let task = Task::new(session, paths);
        // The rules for kernels search whole hosts for their names.
        if self.no_kernels {
            task
        } else {
            task.storing_host_code()
        }
    }

    pub(super) fn names_kernels(&self) -> bool {
        !self.required_kernels.is_empty() || !self.required_instructions.is_empty()
    }

    pub(super) fn limits_resources(&self) -> bool {
        self.max_registers.is_some() || self.max_stack.is_some() || self.no_spills
    }

    pub(super) fn criteria(&self) -> Criteria<'_> {
        Criteria {
            driver: self.driver.as_ref(),
            policy: Policy::Load,
            jit: if self.allow_jit {
                Jit::Accepted
            } else {
                Jit::Refused
            },
            matching: if self.exact {
                Matching::Exact
            } else {
                Matching::Compatible
            },
        }
    }
}

pub(super) fn no_requirements() -> Error {
    Error::new(
        ErrorKind::NoRequirements,
        "there is no list of GPUs to check for",
    )
}
