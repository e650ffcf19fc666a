//! Accepting failures for a stated reason.

use serde::Deserialize;

use super::selector::{KernelName, Selector};
use super::{Acceptance, Finding, RuleName, Warning, config};
use crate::arch::ArchList;
use crate::error::{Error, Result};

/// The reason of the waivers that are written with a config, and replaced by the next writing.
pub(super) const RECORDED_REASON: &str = "recorded as found; not reviewed";

/// Accepts the findings that match all that it states. It comes from a [`Config`](super::Config).
#[derive(Clone, Debug)]
pub struct Waiver {
    pub(super) selector: Selector,
    /// As requirements print. Empty for any.
    pub(super) archs: Vec<String>,
    pub(super) rule: Option<RuleName>,
    pub(super) reason: String,
}

/// A `[[waiver]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WaiverTable {
    #[serde(default, deserialize_with = "config::globs")]
    file: Vec<String>,
    #[serde(default, deserialize_with = "config::globs")]
    source: Vec<String>,
    #[serde(default, deserialize_with = "config::globs")]
    kernel: Vec<String>,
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
        let selector = Selector::parse(&table.file, &table.source, &table.kernel)?;
        if selector.patterns().is_empty() {
            return Err(Error::invalid(format!(
                "the waiver \"{}\" needs a file, source or kernel",
                table.reason
            )));
        }
        Ok(Self {
            selector,
            archs,
            rule: table.rule,
            reason: table.reason,
        })
    }

    pub(super) fn names_kernels(&self) -> bool {
        !self.selector.kernels.is_empty()
    }

    /// Whether it was written with a config, and no person has given it a reason since.
    pub(super) fn is_recorded(&self) -> bool {
        self.reason == RECORDED_REASON
    }

    /// Whether all but the kernel globs agree.
    fn applies_to(&self, finding: &Finding) -> bool {
        // A warning that nobody has looked at does not excuse a demand that is made later.
        if self.is_recorded() && finding.is_failure() {
            return false;
        }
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
        self.selector.allows_file(&finding.subject.to_string())
            && self.selector.allows_source(finding.source.as_deref())
    }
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
                patterns: waiver.selector.patterns(),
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
        let name = KernelName::new(name);
        match by_kernel
            .iter()
            .find(|&&index| waivers[index].selector.names_kernel(&name))
        {
            Some(&index) => covering.push(index),
            None => return accepting,
        }
    }
    accepting.extend(covering);
    accepting
}
