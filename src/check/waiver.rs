//! Accepting failures for a stated reason.

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use super::{Acceptance, Finding, RuleName, Warning, config};
use crate::arch::ArchList;
use crate::demangle;
use crate::error::{Error, Result};
use crate::location::SEPARATORS;

/// Accepts the findings that match all that it states. It comes from a [`Config`](super::Config).
#[derive(Clone, Debug)]
pub struct Waiver {
    file: Option<GlobMatcher>,
    source: Option<GlobMatcher>,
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
    #[serde(default, deserialize_with = "config::texts")]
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
            file: compile(table.file)?,
            source: compile(table.source)?,
            kernel: compile(table.kernel)?,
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
        let globs = [&self.file, &self.source, &self.kernel]
            .into_iter()
            .flatten();
        globs.map(|glob| glob.glob().to_string()).collect()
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
            && !matches_path(glob, &finding.subject.to_string())
        {
            return false;
        }
        match (&self.source, &finding.source) {
            (None, _) => true,
            (Some(glob), Some(source)) => matches_path(glob, source),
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

fn compile(pattern: Option<String>) -> Result<Option<GlobMatcher>> {
    let Some(pattern) = pattern else {
        return Ok(None);
    };
    let glob = Glob::new(pattern.trim()).map_err(|error| Error::invalid(error.to_string()))?;
    Ok(Some(glob.compile_matcher()))
}

/// A glob may start at any directory or archive in `path`, and may name an archive on the way.
fn matches_path(glob: &GlobMatcher, path: &str) -> bool {
    let mut starts = vec![0];
    starts.extend(
        path.match_indices(SEPARATORS)
            .map(|(position, _)| position + 1),
    );
    let mut ends = vec![path.len()];
    ends.extend(path.match_indices('!').map(|(position, _)| position));

    for &end in &ends {
        for &start in &starts {
            if start < end && glob.is_match(&path[start..end]) {
                return true;
            }
        }
    }
    false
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

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        matches_path(&Glob::new(pattern).unwrap().compile_matcher(), path)
    }

    #[test]
    fn a_glob_starts_at_any_directory_but_not_inside_a_name() {
        assert!(matches("lib/libk.so", "p.whl!p/lib/libk.so"));
        assert!(!matches("k.so", "p.whl!p/lib/libk.so"));
    }

    #[test]
    fn a_glob_may_name_the_archive_around_a_file() {
        assert!(matches("libk.a", "build/libk.a!k.o"));
        assert!(!matches("build", "build/libk.a!k.o"));
    }
}
