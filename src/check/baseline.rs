//! Accepting the failures that a file records, as long as they get no worse.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Acceptance, Cause, Finding, RuleName, Warning};
use crate::error::{Error, Result};
use crate::location::base_name;
use crate::session::Session;
use crate::{demangle, output, text};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Baseline {
    version: u64,
    accepted: Vec<KnownFailure>,
}

#[derive(Serialize, Deserialize)]
struct KnownFailure {
    #[serde(flatten)]
    key: Key,
    #[serde(flatten)]
    allowance: Allowance,
}

/// What identifies a finding in the next build. Numbers, directories, versions and hashes do not.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    file: String,
    rule: RuleName,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arch: Option<String>,
    /// The instructions that the kernel lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Allowance {
    /// How many findings with this key are accepted.
    count: usize,
    /// The most that their figure may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<u64>,
}

impl Key {
    fn of(finding: &Finding) -> Self {
        let is_about_kernel = finding.rule.is_about_bodies()
            || matches!(
                finding.rule,
                RuleName::RequireKernel
                    | RuleName::RequireInstruction
                    | RuleName::MaxRegisters
                    | RuleName::MaxStack
                    | RuleName::NoSpills
                    | RuleName::RequireSymbol
            );
        let mut kernel = None;
        // In a stripped file, a container is known by its first kernel.
        if is_about_kernel || finding.source.is_none() {
            let names = finding
                .kernels
                .iter()
                .map(|name| demangle::without_parameters(name));
            kernel = names.map(|name| demangle::without_hashes(&name)).min();
        }
        Self {
            file: finding.stable_file_name(),
            rule: finding.rule,
            source: finding
                .source
                .as_deref()
                .map(|source| base_name(source).to_owned()),
            kernel,
            arch: finding.arch(),
            class: match &finding.cause {
                Cause::LacksInstruction { classes, .. } => Some(classes.to_string()),
                _ => None,
            },
        }
    }
}

impl Baseline {
    pub fn of(findings: &[Finding]) -> Self {
        let mut allowances: BTreeMap<Key, Allowance> = BTreeMap::new();
        for finding in findings.iter().filter(|finding| finding.can_be_accepted()) {
            let allowance = allowances.entry(Key::of(finding)).or_default();
            allowance.count += 1;
            allowance.value = allowance.value.max(finding.value());
        }
        let failures = allowances
            .into_iter()
            .map(|(key, allowance)| KnownFailure { key, allowance });
        Self {
            version: VERSION,
            accepted: failures.collect(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read_file(path)?).map_err(|error| error.in_path(path))
    }

    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }

        let not_a_baseline =
            |error| Error::invalid(format!("not a baseline that fatbin wrote: {error}"));
        let Versioned { version } = serde_json::from_str(text).map_err(not_a_baseline)?;
        if version != VERSION {
            return Err(Error::unsupported(format!(
                "the baseline has version {version}, and this fatbin reads version {VERSION}"
            )));
        }
        serde_json::from_str(text).map_err(not_a_baseline)
    }

    pub fn write(&self, session: &Session, path: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self)
            .map_err(|error| output::cannot_write(path, error))?;
        session.write_file(path, format!("{json}\n").as_bytes())
    }

    /// Takes out the failures of files that are gone, which nobody has mended, and warns of each.
    pub fn forget_all_but(&mut self, present: &BTreeSet<String>) -> Vec<Warning> {
        let is_gone = |failure: &mut KnownFailure| {
            let key = &failure.key;
            let is_about_all_paths = match key.rule {
                RuleName::RequireSymbol | RuleName::RequireKernel => true,
                RuleName::RequireInstruction => key.class.is_none(),
                _ => false,
            };
            let is_in_container = key.source.is_some() || key.kernel.is_some();
            is_in_container && !is_about_all_paths && !present.contains(&key.file)
        };
        let gone = self.accepted.extract_if(.., is_gone);
        let files: BTreeSet<_> = gone.map(|failure| failure.key.file).collect();
        files.into_iter().map(Warning::GoneSinceBaseline).collect()
    }

    /// Marks the findings that were there before and are no worse. Warns if some have been mended.
    pub fn apply(self, findings: &mut [Finding]) -> Option<Warning> {
        let mut left = BTreeMap::new();
        for failure in self.accepted {
            left.insert(failure.key, failure.allowance);
        }

        let mut worse = 0;
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.can_be_accepted())
        {
            match left.get_mut(&Key::of(finding)) {
                None | Some(Allowance { count: 0, .. }) => {}
                Some(allowance) if finding.value() > allowance.value => worse += 1,
                Some(allowance) => {
                    allowance.count -= 1;
                    finding.accepted_by = Some(Acceptance::Baseline);
                }
            }
        }
        let unused: usize = left.values().map(|allowance| allowance.count).sum();
        let mended = unused.saturating_sub(worse);
        (mended > 0).then_some(Warning::MendedSinceBaseline(mended))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn too_large(bytes: u64) -> Finding {
        Finding::about_path(
            RuleName::MaxSize,
            Cause::TooLarge { bytes, limit: 1 },
            "k.so".as_ref(),
        )
    }

    fn accepted(baseline: &[Finding], mut findings: Vec<Finding>) -> Vec<bool> {
        Baseline::of(baseline).apply(&mut findings);
        findings
            .iter()
            .map(|finding| finding.accepted_by.is_some())
            .collect()
    }

    #[test]
    fn a_figure_may_fall_and_may_not_rise() {
        assert_eq!(accepted(&[too_large(100)], vec![too_large(99)]), [true]);
        assert_eq!(accepted(&[too_large(100)], vec![too_large(101)]), [false]);
    }

    #[test]
    fn one_recorded_failure_accepts_only_one() {
        assert_eq!(
            accepted(&[too_large(9)], vec![too_large(9), too_large(9)]),
            [true, false]
        );
    }
}
