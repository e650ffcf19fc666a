//! `check` for CI systems: JUnit XML and GitHub Actions annotations.

use fatbinkit::check::{Finding, Report, RuleName, Severity};

use super::kernel_list::{SourceKernels, sections};
use super::screen::{gaps_of, kernel_names, place};
use crate::console::Console;
use crate::render::github::{Annotations, Level};
use crate::render::junit::{self, Fault, TestCase};
use crate::render::{Format, distinct, group_by, units, wording};
use fatbinkit::text::count;

const SUITE: &str = "fatbin check";
const KERNEL_COLUMNS: usize = 80;

fn describe(finding: &Finding) -> String {
    let mut text = place(finding.subject.to_string(), finding);
    if let Some(arch) = finding.arch() {
        text += &format!(" ({arch})");
    }
    text += &format!(": {}.", wording::cause(&finding.cause));
    if let Some(kernels) = kernel_names(finding, KERNEL_COLUMNS) {
        text += &format!(" Kernels: {kernels}.");
    }
    if let Some(fix) = wording::fix(finding) {
        text += &format!(" Fix: {fix}");
    }
    if finding.is_cured_by_compiling {
        text += " (`fatbin compile` mends the built file too)";
    }
    text
}

/// A test case for each requirement, each broken rule, and the reading of the input.
pub(super) fn junit(console: &Console, report: &Report, read_as: &str) {
    let mut cases = Vec::new();
    for result in &report.requirements {
        let mut messages: Vec<_> = gaps_of(report, result).into_iter().map(describe).collect();
        if result.kernel_failures > 0 {
            messages.push(format!(
                "there is no body for {}",
                count(result.kernel_failures, "kernel")
            ));
        }
        let lacks = report.instruction_lacks(&result.requirement);
        messages.extend(distinct(lacks.map(|lack| wording::cause(&lack.cause))));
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

    let mut log = vec![format!("Read as: {read_as}")];
    for section in sections(report) {
        let sentences = section.sources.iter().map(SourceKernels::sentence);
        if section.severity == Severity::Fail {
            cases.push(TestCase {
                name: section.rule.to_string(),
                kind: Fault::Failure,
                messages: sentences.collect(),
            });
        } else {
            log.extend(sentences.map(|sentence| format!("warning: {}: {sentence}", section.rule)));
        }
    }
    let warnings = report.warnings.iter().map(wording::warning);
    if report.warnings_fail {
        cases.push(TestCase {
            name: "strict".into(),
            kind: Fault::Failure,
            messages: warnings.collect(),
        });
    } else {
        log.extend(warnings.map(|warning| format!("warning: {warning}")));
    }
    cases.push(reading_case(console));
    junit::write(&console.out, SUITE, &cases, &log);
}

fn reading_case(console: &Console) -> TestCase {
    TestCase {
        name: "input is readable".into(),
        kind: Fault::Error,
        messages: units::strings(console.problems()),
    }
}

fn annotated_problems(console: &Console) -> Annotations {
    let mut annotations = Annotations::default();
    for problem in console.problems() {
        annotations.add(Level::Error, "unreadable input", problem.to_string());
    }
    annotations
}

/// Says why nothing was checked, as when the config is wrong.
pub(super) fn report_no_check(console: &Console) {
    match console.out.format {
        Format::Junit => junit::write(&console.out, SUITE, &[reading_case(console)], &[]),
        Format::Github => annotated_problems(console).write(&console.out),
        _ => {}
    }
}

pub(super) fn github(console: &Console, report: &Report) {
    let mut annotations = annotated_problems(console);
    for finding in report.gaps.iter().chain(&report.violations) {
        let title = match finding.rule {
            RuleName::Coverage => format!("{} is not covered", units::or_dash(finding.arch())),
            rule => rule.to_string(),
        };
        annotations.add(Level::Error, &title, describe(finding));
    }
    let level_of = |fails| if fails { Level::Error } else { Level::Warning };
    for section in sections(report) {
        let level = level_of(section.severity == Severity::Fail);
        for source in &section.sources {
            annotations.add(level, &section.rule.to_string(), source.sentence());
        }
    }
    for warning in &report.warnings {
        annotations.add(
            level_of(report.warnings_fail),
            "warning",
            wording::warning(warning),
        );
    }
    annotations.write(&console.out);
}
