//! Accepting failures for a stated reason.

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use super::{Acceptance, Finding, RuleName, Warning, config};
use crate::arch::ArchList;
use crate::demangle;
use crate::error::{Error, Result};
use crate::glob::PathGlob;

/// Accepts the findings that match all that it states. It comes from a [`Config`](super::Config).
#[derive(Clone, Debug)]
pub struct Waiver {
    file: Option<PathGlob>,
    source: Option<PathGlob>,
    kernel: Option<GlobMatcher>,
    /// As requirements print. Empty for any.
    archs: Vec<String>,
    rule: Option<RuleName>,
    reason: String,
}

/// A `[[waiver]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WaiverTable {
    file: Option<String>,
    source: Option<String>,
    kernel: Option<String>,
    #[serde(default, deserialize_with = "config::arch_lists")]
    arch: Vec<String>,
    rule: Option<RuleName>,
    reason: String,
}

impl Waiver {
    pub(super) fn from_table(table: WaiverTable) -> Result<Self> {
        if table.reason.trim().is_empty() {
            return Err(Error::invalid("a waiver needs a reason"));
        }
        let mut archs = Vec::new();
        if !table.arch.is_empty() {
            let list: ArchList = table.arch.join(" ").parse()?;
            archs.extend(list.requirements().iter().map(ToString::to_string));
        }
        let waiver = Self {
            file: table.file.as_deref().map(str::parse).transpose()?,
            source: table.source.as_deref().map(str::parse).transpose()?,
            kernel: table.kernel.as_deref().map(kernel_glob).transpose()?,
            archs,
            rule: table.rule,
            reason: table.reason,
        };
        if waiver.patterns().is_empty() {
            return Err(Error::invalid(format!(
                "the waiver \"{}\" needs a file, source or kernel",
                waiver.reason
            )));
        }
        Ok(waiver)
    }

    fn patterns(&self) -> Vec<String> {
        let paths = self.file.iter().chain(&self.source);
        let mut patterns: Vec<_> = paths.map(ToString::to_string).collect();
        patterns.extend(self.kernel.iter().map(|glob| glob.glob().to_string()));
        patterns
    }

    pub(super) fn names_kernels(&self) -> bool {
        self.kernel.is_some()
    }

    /// Whether all but the kernel glob agrees.
    fn applies_to(&self, finding: &Finding) -> bool {
        if self.rule.is_some_and(|rule| rule != finding.rule) {
            return false;
        }
        if !self.archs.is_empty()
            && !finding
                .arch()
                .is_some_and(|arch| self.archs.contains(&arch))
        {
            return false;
        }
        if let Some(glob) = &self.file
            && !glob.matches(&finding.subject.to_string())
        {
            return false;
        }
        match (&self.source, &finding.source) {
            (None, _) => true,
            (Some(glob), Some(source)) => glob.matches(source),
            (Some(_), None) => false,
        }
    }

    fn covers_kernel(&self, name: &str) -> bool {
        let Some(glob) = &self.kernel else {
            return false;
        };
        glob.is_match(name)
            || glob.is_match(demangle::without_parameters(name))
            || glob.is_match(demangle::full(name))
    }
}

/// A kernel's name is no path, so a `*` in it matches anything.
fn kernel_glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = Glob::new(pattern.trim()).map_err(|error| Error::invalid(error.to_string()))?;
    Ok(glob.compile_matcher())
}

/// Marks the waived findings, and gives a warning for each waiver that accepted nothing.
pub(super) fn apply(waivers: &[Waiver], findings: &mut [Finding]) -> Vec<Warning> {
    let mut is_used = vec![false; waivers.len()];
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.can_be_accepted())
    {
        let accepting = accepting(waivers, finding);
        for &index in &accepting {
            is_used[index] = true;
        }
        if let Some(&first) = accepting.first() {
            finding.accepted_by = Some(Acceptance::Waiver(waivers[first].reason.clone()));
        }
    }

    let mut warnings = Vec::new();
    for (waiver, is_used) in waivers.iter().zip(is_used) {
        if !is_used {
            warnings.push(Warning::UnusedWaiver {
                patterns: waiver.patterns(),
                reason: waiver.reason.clone(),
            });
        }
    }
    warnings
}

/// The indices of the waivers that accept a finding.
fn accepting(waivers: &[Waiver], finding: &Finding) -> Vec<usize> {
    let applying = (0..waivers.len()).filter(|&index| waivers[index].applies_to(finding));
    let (by_kernel, mut accepting): (Vec<_>, Vec<_>) =
        applying.partition(|&index| waivers[index].names_kernels());

    // Kernel globs accept a container's gap only when together they cover every kernel in it.
    let mut covering = Vec::new();
    for name in &finding.kernels {
        match by_kernel
            .iter()
            .find(|&&index| waivers[index].covers_kernel(name))
        {
            Some(&index) => covering.push(index),
            None => return accepting,
        }
    }
    accepting.extend(covering);
    accepting
}
