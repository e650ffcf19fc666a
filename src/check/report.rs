//! The result of a check.

use std::cmp::Reverse;
use std::path::PathBuf;

use super::{Finding, Results, RuleName, Warning, WholeInput};
use crate::arch::{MinDriver, Requirement};
use crate::coverage::Verdict;
use crate::input::Reading;
use crate::location::Location;
use crate::module::Label;

/// The result of [`check`](super::check).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One for each requirement of the list, in its order, and then those that only expectations
    /// have.
    pub requirements: Vec<RequirementResult>,
    /// What misses a requirement.
    pub gaps: Vec<Finding>,
    /// The kernels that have no body where they should. Some only warn.
    pub kernel_findings: Vec<Finding>,
    /// What breaks any other rule.
    pub violations: Vec<Finding>,
    /// What a waiver or the baseline accepts.
    pub accepted: Vec<Finding>,
    /// What deserves a look, and fails only a strict check.
    pub warnings: Vec<Warning>,
    /// Whether the check is strict.
    pub warnings_fail: bool,
    /// Whether some path holds only embedded or bare code, and so was judged as one pool.
    pub is_pooled: bool,
    /// The containers that programs register, of which each source file makes one.
    pub source_files: usize,
    /// The embedded and bare containers that were not judged, because their paths hold other code.
    pub unjudged_containers: usize,
    /// The files with gaps that seem to keep separate containers for each GPU, and cover the list
    /// when they are taken whole.
    pub split_by_gpu: Vec<Location>,
    /// The baseline that was written. None is, after any problem in reading.
    pub written_baseline: Option<PathBuf>,
    /// How the reading went.
    pub reading: Reading,
}

/// How one requirement fares.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RequirementResult {
    /// What was asked for.
    pub requirement: Requirement,
    /// Whether it is proven and no kernel fails on it, apart from what is accepted.
    pub passed: bool,
    /// The containers that meet it, or that have no kernels and so need not.
    pub served: usize,
    /// The containers that were counted. A pool counts as one.
    pub total: usize,
    /// The labels that meet it, each with its number of containers, most used first.
    pub served_by: Vec<(Label, usize)>,
    /// The oldest driver that runs all that meets it.
    pub min_driver: Option<MinDriver>,
    /// The kernels that fail on it.
    pub kernel_failures: usize,
    /// The kernels that are warned of on it.
    pub kernel_warnings: usize,
}

impl Report {
    /// Whether all input was read, and everything that failed is accepted.
    pub fn passed(&self) -> bool {
        self.gaps.is_empty()
            && self.violations.is_empty()
            && !self.kernel_findings.iter().any(Finding::is_failure)
            && self.failing_warnings().is_empty()
            && self.reading.problems().is_empty()
    }

    /// The kernels that lack a required instruction on the GPUs of `requirement`.
    pub fn instruction_lacks(&self, requirement: &Requirement) -> impl Iterator<Item = &Finding> {
        self.violations.iter().filter(move |finding| {
            finding.rule == RuleName::RequireInstruction
                && finding.requirement.as_ref() == Some(requirement)
        })
    }

    /// The warnings of a strict check, and none of any other.
    pub fn failing_warnings(&self) -> &[Warning] {
        if self.warnings_fail {
            &self.warnings
        } else {
            &[]
        }
    }

    pub(super) fn new(results: Results, whole: &WholeInput<'_>, reading: Reading) -> Self {
        let mut report = Self {
            requirements: Vec::new(),
            gaps: Vec::new(),
            kernel_findings: Vec::new(),
            violations: Vec::new(),
            accepted: Vec::new(),
            warnings: results.warnings,
            warnings_fail: results.warnings_fail,
            is_pooled: false,
            source_files: results.source_files,
            unjudged_containers: 0,
            split_by_gpu: results.split_by_gpu,
            written_baseline: None,
            reading,
        };
        for mut finding in results.findings {
            finding.kernels.truncate(Finding::MOST_KERNELS);
            let list = match finding.rule {
                _ if finding.accepted_by.is_some() => &mut report.accepted,
                RuleName::Coverage => &mut report.gaps,
                rule if rule.is_about_bodies() => &mut report.kernel_findings,
                _ => &mut report.violations,
            };
            list.push(finding);
        }
        report.split_by_gpu.retain(|binary| {
            let mut gaps = report.gaps.iter();
            gaps.any(|gap| gap.binary.as_ref() == Some(binary))
        });

        for (column, requirement) in whole.lists.requirements.iter().enumerate() {
            let verdict = whole.coverage.verdict(column);
            report.is_pooled |= verdict.is_pooled();
            let result = RequirementResult::new(requirement, verdict, &report);
            // A list that matched nothing has nothing to show.
            if column < whole.lists.main_count || result.total > 0 || !result.passed {
                report.requirements.push(result);
            }
        }
        for path_index in 0..whole.paths.len() {
            report.unjudged_containers += whole.coverage.loose_left_out(path_index);
        }
        report
    }
}

impl RequirementResult {
    fn new(requirement: &Requirement, verdict: Verdict<'_>, report: &Report) -> Self {
        let is_its_own = |finding: &&Finding| finding.requirement.as_ref() == Some(requirement);
        let has_gap = report.gaps.iter().any(|gap| is_its_own(&gap));
        let has_no_code = report
            .violations
            .iter()
            .any(|finding| finding.rule == RuleName::Empty);
        // A kernel that has a body nowhere has none on this GPU either.
        let kernels = report
            .kernel_findings
            .iter()
            .filter(|kernel| kernel.requirement.is_none() || is_its_own(kernel));
        let (failures, warnings): (Vec<_>, Vec<_>) =
            kernels.partition(|kernel| kernel.is_failure());

        let tally = verdict.tally;
        let min_driver = tally.min_driver();
        let mut served_by: Vec<_> = tally.labels.into_iter().collect();
        served_by.sort_by_cached_key(|(label, count)| (Reverse(*count), label.to_string()));
        Self {
            requirement: requirement.clone(),
            passed: !has_gap
                && !has_no_code
                && failures.is_empty()
                && report.instruction_lacks(requirement).next().is_none()
                && report.reading.problems().is_empty(),
            served: tally.met + tally.bystanders,
            total: tally.total + tally.bystanders,
            served_by,
            min_driver,
            kernel_failures: failures.len(),
            kernel_warnings: warnings.len(),
        }
    }
}
