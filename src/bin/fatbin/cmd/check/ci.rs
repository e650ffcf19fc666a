//! `check` for CI systems: JUnit XML and GitHub Actions annotations.

use super::report::{kernel_list, place};
use super::{Finding, Report};
use crate::context::Context;
use crate::output::group_by;
use crate::output::text::{self, github as escape, xml};

fn describe(finding: &Finding) -> String {
    let kernels = Some(kernel_list(finding, 80))
        .filter(|kernels| !kernels.is_empty())
        .map(|kernels| format!(" Kernels: {kernels}."));
    let target = finding.arch.as_ref().map(|arch| format!(" ({arch})"));
    let fix = finding.fix.as_ref().map(|fix| format!(" Fix: {fix}"));
    format!(
        "{}{}: {}.{}{}",
        place(finding, &[]),
        target.unwrap_or_default(),
        finding.reason,
        kernels.unwrap_or_default(),
        fix.unwrap_or_default()
    )
}

/// A test case for each requirement, each broken rule, and the reading of the input.
pub(super) fn junit(cx: &Context, report: &Report) {
    let mut cases: Vec<(String, &str, Vec<String>)> = Vec::new();
    for row in &report.requirements {
        let mut gaps: Vec<_> = report
            .gaps
            .iter()
            .filter(|gap| gap.arch.as_ref() == Some(&row.arch))
            .map(describe)
            .collect();
        gaps.extend((gaps.is_empty() && !row.ok).then(|| "it could not be shown".into()));
        cases.push((row.arch.clone(), "failure", gaps));
    }
    let by_rule = group_by(
        report
            .violations
            .iter()
            .map(|finding| (finding.rule, describe(finding))),
    );
    cases.extend(
        by_rule
            .into_iter()
            .map(|(rule, lines)| (rule.name(), "failure", lines)),
    );
    cases.push((
        "input is readable".into(),
        "error",
        cx.problems().iter().map(ToString::to_string).collect(),
    ));
    let count = |element| {
        cases
            .iter()
            .filter(|(_, kind, lines)| *kind == element && !lines.is_empty())
            .count()
    };
    let totals = format!(
        r#"name="fatbin check" tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        count("failure"),
        count("error")
    );
    let mut document = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals}>\n"
    );
    for (name, element, lines) in &cases {
        document += &format!(r#"    <testcase classname="fatbin" name="{}""#, xml(name));
        let body = lines
            .iter()
            .map(|line| xml(line))
            .collect::<Vec<_>>()
            .join("\n");
        document += &match lines.first() {
            None => "/>\n".into(),
            Some(first) => {
                format!(
                    ">\n      <{element} message=\"{}\">{body}</{element}>\n    </testcase>\n",
                    xml(first)
                )
            }
        };
    }
    let warnings = report
        .warnings
        .iter()
        .map(|warning| format!("warning: {}\n", xml(warning)))
        .collect::<String>();
    document += &format!(
        "    <system-out>Read as: {}\n{warnings}</system-out>\n  </testsuite>\n</testsuites>\n",
        xml(&report.read_as)
    );
    cx.out.raw(document.as_bytes());
}

pub(super) fn github(cx: &Context, report: &Report) {
    // GitHub shows ten annotations of each level for a step.
    const SHOWN: usize = 10;
    let annotate = |level: &str, title: &str, message: &str| {
        cx.out.raw(
            format!(
                "::{level} title={}::{}\n",
                escape(&format!("fatbin: {title}"), true),
                escape(message, false)
            )
            .as_bytes(),
        );
    };
    cx.problems()
        .iter()
        .for_each(|problem| annotate("error", "unreadable input", &problem.to_string()));
    let failures = report.gaps.iter().map(|gap| {
        (
            format!("{} is not covered", text::or_dash(gap.arch.as_ref())),
            gap,
        )
    });
    let groups = group_by(
        failures.chain(
            report
                .violations
                .iter()
                .map(|finding| (finding.rule.name(), finding)),
        ),
    );
    for (title, findings) in &groups {
        let shown = if cx.verbose {
            usize::MAX
        } else {
            (SHOWN / groups.len()).max(1)
        };
        let title = if findings.len() > shown {
            format!("{title} in {} places", findings.len())
        } else {
            title.clone()
        };
        findings
            .iter()
            .take(shown)
            .for_each(|finding| annotate("error", &title, &describe(finding)));
    }
    report
        .warnings
        .iter()
        .for_each(|warning| annotate("warning", "warning", warning));
}
