//! `check` for people. Findings that have the same cause are grouped, so that the verdict fits one screen.

use std::path::PathBuf;

use super::{Finding, Report, RequirementRow, Rule};
use crate::context::Context;
use crate::input::short_name;
use crate::output::{Column, Entry, Tone, group_by, text};
use crate::{cells, demangle, names};

pub(super) fn print(cx: &Context, paths: &[PathBuf], report: &Report) {
    if !report.requirements.is_empty() {
        cx.out.line(&format!("Read as: {}", report.read_as));
        cx.out.blank();
        requirements(cx, report);
        cx.out.blank();
    }
    let failures = report.gaps.iter().chain(&report.violations);
    let groups = group_by(failures.map(|finding| {
        (
            (
                finding.rule,
                finding
                    .arch
                    .as_ref()
                    .filter(|_| finding.rule == Rule::Coverage),
            ),
            finding,
        )
    }));
    let shown = if cx.verbose {
        usize::MAX
    } else {
        (6 / groups.len().max(1)).clamp(1, 3)
    };
    for (_, findings) in &groups {
        group(cx, paths, findings, shown);
        cx.out.blank();
    }
    for (reason, findings) in group_by(
        report
            .accepted
            .iter()
            .map(|finding| (finding.accepted_by.as_deref().unwrap_or_default(), finding)),
    ) {
        cx.out.styled(
            Tone::Faint,
            &format!(
                "Accepted: {} ({reason})",
                text::count(findings.len(), "failure")
            ),
        );
        findings.iter().filter(|_| cx.verbose).for_each(|finding| {
            cx.out
                .line(&format!("  {}: {}", place(finding, paths), finding.reason))
        });
    }
    if report.pooled {
        cx.out.line(
            "The verdict is pooled: this is embedded or bare code, so one image that meets a requirement counts.",
        );
    }
    let most = if cx.verbose { usize::MAX } else { 5 };
    report.warnings.iter().take(most).for_each(|warning| {
        cx.out
            .styled(Tone::Doubtful, &format!("Warning: {warning}"))
    });
    if report.warnings.len() > most {
        cx.out.styled(
            Tone::Doubtful,
            &format!(
                "And {}; --verbose shows all.",
                text::count(report.warnings.len() - most, "more warning")
            ),
        );
    }
    let counts = [
        (report.gaps.len(), "gap"),
        (report.violations.len(), "broken rule"),
        (cx.problems().len(), "unreadable part"),
    ];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| text::count(*count, noun));
    match report.ok {
        true => cx.out.styled(Tone::Good, "Passed."),
        false => cx.out.styled(
            Tone::Bad,
            &format!("Failed: {}.", text::join_truncated(counts, 3)),
        ),
    }
}

fn requirements(cx: &Context, report: &Report) {
    let columns = vec![
        Column::left("REQUIRED"),
        Column::left("RESULT"),
        Column::right("CONTAINERS"),
        Column::wrapped("SERVED BY"),
        Column::left("FROM DRIVER").optional(),
    ];
    let mut table = cx.out.table(columns);
    for row in &report.requirements {
        let gaps: Vec<_> = report
            .gaps
            .iter()
            .filter(|gap| gap.arch.as_ref() == Some(&row.arch))
            .collect();
        let result = match () {
            () if row.ok => Entry("ok".into(), Tone::Good),
            () if gaps.is_empty() && cx.has_problems() => Entry("UNPROVEN".into(), Tone::Bad),
            () if !gaps.is_empty() && gaps.iter().all(|gap| gap.uncertain) => {
                Entry("UNCERTAIN".into(), Tone::Doubtful)
            }
            () => Entry("FAIL".into(), Tone::Bad),
        };
        table.row(cells![
            &row.arch,
            result,
            format!("{}/{}", row.served, row.total),
            served_by(row),
            text::or_dash(row.min_driver.as_ref().filter(|_| row.ok))
        ]);
    }
}

fn served_by(row: &RequirementRow) -> String {
    match &row.served_by[..] {
        [] => "-".into(),
        [only] => only.clone(),
        labels => text::join_truncated(
            labels
                .iter()
                .zip(&row.served_by_counts)
                .map(|(label, count)| format!("{label} ({count})")),
            4,
        ),
    }
}

/// The file and the source file or container.
pub(super) fn place(finding: &Finding, paths: &[PathBuf]) -> String {
    let within = finding.source.clone().or(finding
        .container
        .map(|number| format!("container {number}")));
    format!(
        "{}{}",
        short_name(&finding.file, paths),
        within
            .map(|within| format!(": {within}"))
            .unwrap_or_default()
    )
}

pub(super) fn kernel_list(finding: &Finding, width: usize) -> String {
    let names: Vec<_> = finding
        .kernels
        .iter()
        .take(4)
        .map(|name| demangle::shorten(&demangle::without_parameters(name), width))
        .collect();
    let mut distinct: Vec<_> = group_by(names.iter().map(|name| (name, ())))
        .into_iter()
        .map(|(name, _)| name.as_str())
        .collect();
    let count = if distinct.iter().map(|name| name.len()).sum::<usize>() > width {
        1
    } else {
        3
    };
    distinct.truncate(count);
    format!(
        "{}{}",
        distinct.join(", "),
        if finding.kernels.len() > distinct.len() {
            ", …"
        } else {
            ""
        }
    )
}

fn group(cx: &Context, paths: &[PathBuf], findings: &[&Finding], shown: usize) {
    let first = findings[0];
    let subject = if first.rule == Rule::Coverage {
        text::or_dash(first.arch.as_ref())
    } else {
        first.rule.name()
    };
    let causes = group_by(findings.iter().map(|finding| {
        (
            if finding.value.is_some() {
                ""
            } else {
                &*finding.reason
            },
            *finding,
        )
    }));
    for (cause, members) in causes.iter().take(shown.max(2)) {
        let count = if members.len() > 1 || cause.is_empty() {
            format!(" ({})", text::count(members.len(), "place"))
        } else {
            String::new()
        };
        let cause = if cause.is_empty() {
            "over the limit"
        } else {
            cause
        };
        cx.out.styled(
            Tone::Bad,
            &format!(
                "{subject}{count}: {}{cause}",
                if members[0].uncertain {
                    "uncertain: "
                } else {
                    ""
                }
            ),
        );
        let mut worst_first = members.clone();
        worst_first.sort_by_key(|finding| std::cmp::Reverse(finding.value));
        let listed = if causes.len() > 1 {
            shown.div_ceil(2)
        } else {
            shown
        };
        for finding in worst_first.iter().take(listed) {
            let place = if cx.verbose || members.len() == 1 {
                place(finding, paths)
            } else {
                names::base_name(&place(finding, paths)).to_owned()
            };
            let target = finding
                .arch
                .as_ref()
                .filter(|_| finding.rule != Rule::Coverage)
                .map(|arch| format!(" for {arch}"));
            let kernels = Some(kernel_list(finding, 48))
                .filter(|kernels| !kernels.is_empty())
                .map(|kernels| format!(" ({kernels})"));
            let figure = finding.value.map(|_| format!(": {}", finding.reason));
            cx.out.line(&format!(
                "  {place}{}{}{}",
                target.unwrap_or_default(),
                kernels.unwrap_or_default(),
                figure.unwrap_or_default()
            ));
        }
        if members.len() > listed {
            cx.out.styled(
                Tone::Faint,
                &format!("  and {} more; --verbose shows all", members.len() - listed),
            );
        }
    }
    if causes.len() > shown.max(2) {
        cx.out.styled(
            Tone::Faint,
            &format!(
                "  and {}; --verbose shows all",
                text::count(causes.len() - shown.max(2), "other cause")
            ),
        );
    }
    for (fix, _) in group_by(
        findings
            .iter()
            .filter_map(|finding| Some((finding.fix.as_ref()?, ()))),
    ) {
        cx.out.line(&format!(
            "  Fix: {}{fix}",
            if fix.starts_with('-') {
                "compile with "
            } else {
                ""
            }
        ));
    }
}
