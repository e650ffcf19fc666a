//! `check` for CI systems: JUnit XML and GitHub Actions annotations.

use fatbinkit::check::{Finding, Report, RuleName};

use super::screen::{gaps_of, kernel_list, place};
use crate::console::Console;
use crate::render::github::{Annotations, Level};
use crate::render::junit::{self, Fault, TestCase};
use crate::render::{group_by, units, wording};

const KERNEL_COLUMNS: usize = 80;

fn describe(finding: &Finding) -> String {
    let mut text = place(finding.subject.to_string(), finding);
    if let Some(arch) = finding.arch() {
        text += &format!(" ({arch})");
    }
    text += &format!(": {}.", wording::cause(&finding.cause));
    if !finding.kernels.is_empty() {
        text += &format!(" Kernels: {}.", kernel_list(finding, KERNEL_COLUMNS));
    }
    if let Some(fix) = wording::fix(finding) {
        text += &format!(" Fix: {fix}");
    }
    text
}

/// A test case for each requirement, each broken rule, and the reading of the input.
pub(super) fn junit(console: &Console, report: &Report, read_as: &str) {
    let mut cases = Vec::new();
    for result in &report.requirements {
        let mut messages: Vec<_> = gaps_of(report, result).into_iter().map(describe).collect();
        if messages.is_empty() && !result.passed {
            messages.push("not proven: the input is unreadable or has no code".into());
        }
        cases.push(TestCase {
            name: result.requirement.to_string(),
            kind: Fault::Failure,
            messages,
        });
    }
    for (rule, findings) in group_by(&report.violations, |finding| finding.rule) {
        cases.push(TestCase {
            name: rule.to_string(),
            kind: Fault::Failure,
            messages: findings.into_iter().map(describe).collect(),
        });
    }
    cases.push(TestCase {
        name: "input is readable".into(),
        kind: Fault::Error,
        messages: units::strings(console.problems()),
    });

    let mut log = vec![format!("Read as: {read_as}")];
    for warning in &report.warnings {
        log.push(format!("warning: {}", wording::warning(warning)));
    }
    junit::write(&console.out, "fatbin check", &cases, &log);
}

pub(super) fn github(console: &Console, report: &Report) {
    let mut annotations = Annotations::default();
    for problem in console.problems() {
        annotations.add(Level::Error, "unreadable input", problem.to_string());
    }
    for finding in report.gaps.iter().chain(&report.violations) {
        let title = match finding.rule {
            RuleName::Coverage => format!("{} is not covered", units::or_dash(finding.arch())),
            rule => rule.to_string(),
        };
        annotations.add(Level::Error, &title, describe(finding));
    }
    for warning in &report.warnings {
        annotations.add(Level::Warning, "warning", wording::warning(warning));
    }
    annotations.write(&console.out);
}
