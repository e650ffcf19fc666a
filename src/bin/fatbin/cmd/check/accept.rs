//! Accepting known failures: by waivers, which say why, and by a baseline, which only says which.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fatbinkit::internal::list;
use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Serialize};

use super::{Finding, Rule};
use crate::demangle;
use crate::names::base_name;
use crate::options::read_text;
use crate::output::{file, text};

/// Accepts the findings that match everything it states.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    file: Option<String>,
    source: Option<String>,
    kernel: Option<String>,
    #[serde(default, deserialize_with = "super::policy::texts")]
    arch: Vec<String>,
    rule: Option<Rule>,
    reason: String,
    /// For `file`, `source` and `kernel`.
    #[serde(skip)]
    globs: [Option<GlobMatcher>; 3],
}

impl Waiver {
    pub fn prepare(&mut self) -> Result<()> {
        ensure!(!self.reason.trim().is_empty(), "a waiver needs a reason");
        for (glob, pattern) in self
            .globs
            .iter_mut()
            .zip([&self.file, &self.source, &self.kernel])
        {
            *glob = pattern
                .as_ref()
                .map(|pattern| Glob::new(pattern.trim()))
                .transpose()?
                .map(|glob| glob.compile_matcher());
        }
        ensure!(
            self.globs.iter().any(Option::is_some),
            "the waiver \"{}\" needs a file, source or kernel",
            self.reason
        );
        if !self.arch.is_empty() {
            self.arch = list::parse(&self.arch.join(" "))?
                .iter()
                .map(ToString::to_string)
                .collect();
        }
        Ok(())
    }

    pub fn names_kernels(&self) -> bool {
        self.kernel.is_some()
    }

    /// Whether all but the kernel glob agrees.
    fn applies_to(&self, finding: &Finding) -> bool {
        // A glob may start at any directory or archive in the path, and may name an archive that holds the file.
        let matches_path = |glob: &GlobMatcher, path: &str| {
            let starts = || {
                std::iter::once(0).chain(path.match_indices(['/', '\\', '!']).map(|(at, _)| at + 1))
            };
            let mut ends = path
                .match_indices('!')
                .map(|(at, _)| at)
                .chain([path.len()]);
            ends.any(|end| {
                starts()
                    .filter(|&start| start < end)
                    .any(|start| glob.is_match(&path[start..end]))
            })
        };
        let [file, source, _] = &self.globs;
        finding.rule != Rule::Empty
            && self.rule.is_none_or(|rule| rule == finding.rule)
            && (self.arch.is_empty()
                || finding
                    .arch
                    .as_ref()
                    .is_some_and(|arch| self.arch.contains(arch)))
            && file
                .as_ref()
                .is_none_or(|glob| matches_path(glob, &finding.file))
            && source.as_ref().is_none_or(|glob| {
                finding
                    .source
                    .as_ref()
                    .is_some_and(|source| matches_path(glob, source))
            })
    }

    fn covers_kernel(&self, name: &str) -> bool {
        self.globs[2].as_ref().is_some_and(|glob| {
            glob.is_match(name)
                || glob.is_match(demangle::without_parameters(name))
                || glob.is_match(demangle::full(name))
        })
    }
}

/// Marks the waived findings, and gives a warning for each waiver that accepted nothing.
pub(super) fn waive(waivers: &[Waiver], findings: &mut [Finding]) -> Vec<String> {
    let mut is_used = vec![false; waivers.len()];
    for finding in findings {
        let applying: Vec<_> = waivers
            .iter()
            .enumerate()
            .filter(|(_, waiver)| waiver.applies_to(finding))
            .collect();
        let mut used: Vec<_> = applying
            .iter()
            .filter(|(_, waiver)| !waiver.names_kernels())
            .collect();
        // Kernel globs accept a container's gap only when they cover every kernel in it.
        let by_kernel = finding.kernels.iter().map(|name| {
            applying
                .iter()
                .find(|(_, waiver)| waiver.covers_kernel(name))
        });
        used.extend(by_kernel.collect::<Option<Vec<_>>>().unwrap_or_default());
        used.iter().for_each(|(index, _)| is_used[*index] = true);
        finding.accepted_by = used.first().map(|(_, waiver)| waiver.reason.clone());
    }
    let unused = waivers
        .iter()
        .zip(is_used)
        .filter(|(_, is_used)| !is_used)
        .map(|(waiver, _)| waiver);
    let pattern = |waiver: &Waiver| {
        text::join_truncated(
            [&waiver.file, &waiver.source, &waiver.kernel]
                .into_iter()
                .flatten(),
            3,
        )
    };
    unused
        .map(|waiver| {
            format!(
                "unused waiver for {} (\"{}\")",
                pattern(waiver),
                waiver.reason
            )
        })
        .collect()
}

const BASELINE_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Baseline {
    version: u32,
    accepted: Vec<Accepted>,
}

#[derive(Serialize, Deserialize)]
struct Accepted {
    #[serde(flatten)]
    key: Key,
    /// How many findings with this key are accepted.
    count: usize,
    /// The most that the figure may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<u64>,
}

/// What identifies a finding in the next build. Container numbers, directories, versions and hashes do not.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    file: String,
    rule: Rule,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arch: Option<String>,
}

impl Key {
    fn of(finding: &Finding) -> Self {
        let is_about_kernel = matches!(
            finding.rule,
            Rule::MaxRegisters | Rule::MaxStack | Rule::NoSpills | Rule::RequireSymbol
        );
        // A stripped file's container is known by its first kernel.
        let kernels = finding
            .kernels
            .iter()
            .filter(|_| is_about_kernel || finding.source.is_none());
        Self {
            file: finding.stable_file.clone(),
            rule: finding.rule,
            source: finding
                .source
                .as_deref()
                .map(|source| base_name(source).to_owned()),
            kernel: kernels
                .map(|name| demangle::stable(&demangle::without_parameters(name)))
                .min(),
            arch: finding.arch.clone(),
        }
    }
}

/// A build with no device code at all is never a state to keep.
fn is_open(finding: &Finding) -> bool {
    finding.accepted_by.is_none() && finding.rule != Rule::Empty
}

impl Baseline {
    pub fn of(findings: &[Finding]) -> Self {
        let mut by_key: BTreeMap<Key, (usize, Option<u64>)> = BTreeMap::new();
        for finding in findings.iter().filter(|finding| is_open(finding)) {
            let (count, value) = by_key.entry(Key::of(finding)).or_default();
            (*count, *value) = (*count + 1, finding.value.max(*value));
        }
        Self {
            version: BASELINE_VERSION,
            accepted: by_key
                .into_iter()
                .map(|(key, (count, value))| Accepted { key, count, value })
                .collect(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let not_a_baseline = || {
            format!(
                "{} is not a baseline that --write-baseline wrote",
                path.display()
            )
        };
        let value: serde_json::Value =
            serde_json::from_str(&read_text(path)?).with_context(not_a_baseline)?;
        let version = value["version"].as_u64().with_context(not_a_baseline)?;
        ensure!(
            version == u64::from(BASELINE_VERSION),
            "{} has version {version}, and this fatbin reads version {BASELINE_VERSION}",
            path.display()
        );
        serde_json::from_value(value).with_context(not_a_baseline)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        file::write(
            path,
            format!("{}\n", serde_json::to_string_pretty(self)?).as_bytes(),
        )
    }

    /// Marks the findings that were there before and are no worse. Gives a warning if some have been mended.
    pub fn accept(self, findings: &mut [Finding]) -> Option<String> {
        let mut left: BTreeMap<_, _> = self
            .accepted
            .into_iter()
            .map(|entry| (entry.key, (entry.count, entry.value)))
            .collect();
        let mut worse = 0;
        for finding in findings.iter_mut().filter(|finding| is_open(finding)) {
            match left.get_mut(&Key::of(finding)) {
                Some((count @ 1.., value)) if finding.value <= *value => {
                    *count -= 1;
                    finding.accepted_by = Some("baseline".into());
                }
                Some((1.., _)) => worse += 1,
                _ => {}
            }
        }
        let mended = left
            .values()
            .map(|(count, _)| count)
            .sum::<usize>()
            .saturating_sub(worse);
        (mended > 0).then(|| {
            format!(
                "the baseline holds {} that no longer occur; --write-baseline drops them",
                text::count(mended, "failure")
            )
        })
    }
}
