//! `check` for people. Findings that have one cause are grouped, so that the verdict fits a screen.

use std::cmp::Reverse;

use fatbinkit::check::{Finding, Options, Report, RequirementResult, RuleName, Subject, Warning};
use fatbinkit::text::{count, join_truncated, with_commas};

use super::{gap_table, kernel_list};
use crate::args::Paths;
use crate::cells;
use crate::console::Console;
use crate::render::names::KernelNames;
use crate::render::offer::Offer;
use crate::render::units::{join, or_dash};
use crate::render::{Cell, Column, Format, Table, Tone, distinct, group_by, styled, wording};

/// How many places are named in all, and how many for one requirement or rule.
const PLACES_IN_ALL: usize = 6;
const PLACES_IN_GROUP: usize = 3;
const FEWEST_CAUSES: usize = 2;
const MOST_WARNINGS: usize = 5;
const MOST_EXAMPLES: usize = 4;
const KERNEL_COLUMNS: usize = 48;
const WIDTH_FOR_ALL_LABELS: usize = 120;

pub(super) fn print(console: &Console, input: &Paths, report: &Report, options: &Options) {
    let out = &console.out;
    if !report.requirements.is_empty() {
        if !options.arch.is_empty() {
            out.line(&format!("Read as: {}", options.arch));
            out.blank();
        }
        print_requirements(console, report);
        out.blank();
    }

    let (missing_targets, other_gaps): (Vec<_>, Vec<_>) =
        report.gaps.iter().partition(|gap| gap.is_missing_target());
    if !missing_targets.is_empty() {
        gap_table::print(console, input, report, &missing_targets);
        out.blank();
    }
    let (unmatched, violations): (Vec<_>, Vec<_>) = report
        .violations
        .iter()
        .partition(|finding| finding.rule == RuleName::Expect);
    if !unmatched.is_empty() {
        print_unmatched(console, &unmatched);
        out.blank();
    }
    let groups = group_by(other_gaps.into_iter().chain(violations), |finding| {
        heading(finding)
    });
    let places = console.at_most((PLACES_IN_ALL / groups.len().max(1)).clamp(1, PLACES_IN_GROUP));
    for (heading, findings) in &groups {
        print_group(console, input, heading, findings, places);
        out.blank();
    }
    kernel_list::print(console, report);
    print_accepted(console, input, &report.accepted);
    if report.is_pooled {
        out.line(
            "A path with only embedded or bare code is judged as one pool: a single image \
             that meets a requirement is enough.",
        );
    }
    print_warnings(console, report);
    print_verdict(console, report);
    for hint in gap_table::hints(report, !options.expectations.is_empty()) {
        out.line(&hint);
    }
    offer_compiling(console, input, report, options);
}

fn offer_compiling(console: &Console, input: &Paths, report: &Report, options: &Options) {
    let mut offer = Offer::default();
    let mut cured = 0;
    for gap in report.gaps.iter().filter(|gap| gap.is_cured_by_compiling) {
        if let (Subject::File(location), Some(requirement)) = (&gap.subject, &gap.requirement) {
            offer.add(location, &requirement.gpu());
            cured += 1;
        }
    }
    let share = match report.gaps.len() {
        1 => "the gap".to_owned(),
        all if all == cured => "the gaps".to_owned(),
        all => format!("{cured} of the {all} gaps"),
    };
    let introduction = format!("Without a new build, this closes {share}:");
    offer.print(
        console,
        &introduction,
        &input.paths,
        options.driver.as_ref(),
    );
}

fn print_unmatched(console: &Console, findings: &[&Finding]) {
    let shown = console.at_most(PLACES_IN_ALL);
    for finding in findings.iter().take(shown) {
        console
            .out
            .styled(Tone::Bad, &format!("{}: {}", finding.rule, finding.cause));
    }
    if findings.len() > shown {
        let more = findings.len() - shown;
        console.out.styled(
            Tone::Faint,
            &format!("  and {more} more; --verbose shows all"),
        );
    }
}

fn heading(finding: &Finding) -> String {
    match finding.rule {
        RuleName::Coverage => or_dash(finding.arch()),
        rule => rule.to_string(),
    }
}

pub(super) fn gaps_of<'a>(report: &'a Report, result: &RequirementResult) -> Vec<&'a Finding> {
    report
        .gaps
        .iter()
        .filter(|gap| gap.requirement.as_ref() == Some(&result.requirement))
        .collect()
}

fn print_requirements(console: &Console, report: &Report) {
    let columns = vec![
        Column::left("REQUIRED"),
        Column::left("RESULT"),
        Column::right("CONTAINERS"),
        Column::wrapped("SERVED BY"),
        Column::left("FROM DRIVER").optional(),
    ];
    let mut table = Table::new(&console.out, columns);
    for result in &report.requirements {
        let min_driver = if result.passed {
            result.min_driver
        } else {
            None
        };
        table.row(cells![
            result.requirement.to_string(),
            result_cell(report, result),
            format!("{}/{}", result.served, result.total),
            served_by(console, result),
            or_dash(min_driver.map(|driver| driver.number())),
        ]);
    }
    table.finish();
}

fn result_cell(report: &Report, result: &RequirementResult) -> Cell {
    let mut faults = gaps_of(report, result);
    faults.extend(report.instruction_lacks(&result.requirement));
    if result.passed && result.total == 0 {
        styled("excused", Tone::Doubtful)
    } else if result.passed {
        styled("ok", Tone::Good)
    } else if result.kernel_failures > 0 {
        styled("FAIL", Tone::Bad)
    } else if faults.is_empty() && !report.reading.problems().is_empty() {
        styled("UNPROVEN", Tone::Bad)
    } else if !faults.is_empty() && faults.iter().all(|fault| fault.is_uncertain) {
        styled("UNCERTAIN", Tone::Doubtful)
    } else {
        styled("FAIL", Tone::Bad)
    }
}

fn served_by(console: &Console, result: &RequirementResult) -> String {
    let is_narrow = !console.verbose
        && console
            .out
            .width
            .is_some_and(|width| width < WIDTH_FOR_ALL_LABELS);
    match &result.served_by[..] {
        [(first, _), (second, _), others @ ..] if is_narrow && !others.is_empty() => {
            format!("{first}, {second} and {} more", others.len())
        }
        [] => "-".into(),
        [(only, _)] => only.to_string(),
        several => join_truncated(
            several
                .iter()
                .map(|(label, containers)| format!("{label} ({containers})")),
            4,
        ),
    }
}

/// `file`, and the source file or container within it.
pub(super) fn place(file: String, finding: &Finding) -> String {
    match (&finding.source, finding.container) {
        (Some(source), _) => format!("{file}: {source}"),
        (None, Some(number)) => format!("{file}: container {number}"),
        (None, None) => file,
    }
}

fn short_place(input: &Paths, finding: &Finding) -> String {
    match &finding.subject {
        Subject::File(location) => place(input.short_name(location), finding),
        other => place(other.to_string(), finding),
    }
}

/// The names of the kernels that these findings mention, so that each says which it is.
fn names_in(findings: &[&Finding], columns: usize) -> KernelNames {
    let examples = findings
        .iter()
        .flat_map(|finding| finding.example_kernels().take(MOST_EXAMPLES));
    KernelNames::new(examples, columns)
}

/// A few of the finding's kernels, in about `columns`.
pub(super) fn kernel_names(finding: &Finding, columns: usize) -> Option<String> {
    examples(finding, &names_in(&[finding], columns), columns)
}

fn examples(finding: &Finding, short_names: &KernelNames, columns: usize) -> Option<String> {
    let kernels: Vec<_> = finding.example_kernels().collect();
    let shortened = kernels
        .iter()
        .take(MOST_EXAMPLES)
        .map(|name| short_names.get(name).to_owned());
    let mut names = distinct(shortened);
    let total_length: usize = names.iter().map(String::len).sum();
    names.truncate(if total_length > columns { 1 } else { 3 });
    if kernels.len() > names.len() {
        names.push("…".into());
    }
    (!names.is_empty()).then(|| join(names))
}

fn print_group(
    console: &Console,
    input: &Paths,
    heading: &str,
    findings: &[&Finding],
    mut places: usize,
) {
    let out = &console.out;
    // Figures that are over one limit differ, and still have one cause.
    let cause_of = |finding: &&Finding| {
        finding
            .value()
            .is_none()
            .then(|| wording::cause(&finding.cause))
    };
    let causes = group_by(findings.iter().copied(), cause_of);
    let shown_causes = places.max(FEWEST_CAUSES);
    let other_causes = causes.len().saturating_sub(shown_causes);
    if causes.len() > 1 {
        places = places.div_ceil(2);
    }

    for (position, (cause, mut members)) in causes.into_iter().take(shown_causes).enumerate() {
        // Otherwise the title would join the list before it.
        if position > 0 && out.format == Format::Markdown {
            out.blank();
        }
        let mut title = heading.to_owned();
        if members.len() > 1 || cause.is_none() {
            title += &format!(" ({})", count(members.len(), "place"));
        }
        let doubt = if members[0].is_uncertain {
            "uncertain: "
        } else {
            ""
        };
        out.styled(
            Tone::Bad,
            &format!(
                "{title}: {doubt}{}",
                cause.as_deref().unwrap_or("over the limit")
            ),
        );

        members.sort_by_key(|finding| Reverse(finding.value()));
        let shown = &members[..places.min(members.len())];
        let names = names_in(shown, KERNEL_COLUMNS);
        for finding in shown {
            let place = match &finding.subject {
                Subject::File(location) if members.len() > 1 && !console.verbose => {
                    place(location.file_name(), finding)
                }
                _ => short_place(input, finding),
            };
            out.line(&format!("  {place}{}", details(finding, &names)));
        }
        if members.len() > places {
            out.styled(
                Tone::Faint,
                &format!("  and {} more; --verbose shows all", members.len() - places),
            );
        }
    }
    if other_causes > 0 {
        out.styled(
            Tone::Faint,
            &format!(
                "  and {}; --verbose shows all",
                count(other_causes, "other cause")
            ),
        );
    }
    for fix in distinct(findings.iter().filter_map(|finding| wording::fix(finding))) {
        out.line(&format!("  Fix: {fix}"));
    }
}

/// What the group's heading does not say about one finding.
fn details(finding: &Finding, names: &KernelNames) -> String {
    let mut text = String::new();
    if finding.rule != RuleName::Coverage
        && let Some(arch) = finding.arch()
    {
        text += &format!(" for {arch}");
    }
    if let Some(kernels) = examples(finding, names, KERNEL_COLUMNS) {
        text += &format!(" ({kernels})");
    }
    if finding.value().is_some() {
        text += &format!(": {}", finding.cause);
    }
    text
}

fn print_accepted(console: &Console, input: &Paths, accepted: &[Finding]) {
    for (acceptance, findings) in group_by(accepted, |finding| finding.accepted_by.as_ref()) {
        let has_warnings = findings.iter().any(|finding| !finding.is_failure());
        let failures = count(
            findings.len(),
            if has_warnings { "finding" } else { "failure" },
        );
        console.out.styled(
            Tone::Faint,
            &format!("Accepted: {failures} ({})", or_dash(acceptance)),
        );
        if console.verbose {
            for finding in findings {
                console.out.line(&format!(
                    "  {}: {}",
                    short_place(input, finding),
                    finding.cause
                ));
            }
        }
    }
}

fn print_warnings(console: &Console, report: &Report) {
    // Those about skipped files were printed as they came.
    let is_news = |warning: &&Warning| !matches!(warning, Warning::Skipped(_));
    let warnings: Vec<_> = report.warnings.iter().filter(is_news).collect();
    let shown = console.at_most(MOST_WARNINGS);
    for warning in warnings.iter().take(shown) {
        console.out.styled(
            Tone::Doubtful,
            &format!("Warning: {}", wording::warning(warning)),
        );
    }
    if warnings.len() > shown {
        let more = count(warnings.len() - shown, "more warning");
        console
            .out
            .styled(Tone::Doubtful, &format!("And {more}; --verbose shows all."));
    }
}

fn print_verdict(console: &Console, report: &Report) {
    let (failing, warned): (Vec<_>, Vec<_>) = report
        .kernel_findings
        .iter()
        .partition(|kernel| kernel.is_failure());
    if report.passed() {
        let verdict = match kernel_list::kernel_count(warned) {
            0 => "Passed.".to_owned(),
            kernels => format!(
                "Passed, with a warning about {}; --strict makes that fail.",
                count(kernels, "kernel")
            ),
        };
        return console.out.styled(Tone::Good, &verdict);
    }

    let (in_sources, in_files): (Vec<_>, Vec<_>) =
        report.gaps.iter().partition(|gap| gap.container.is_some());
    let mut failures = Vec::new();
    let sources = gap_table::by_source(in_sources).len();
    if sources > 0 {
        let all = count(report.source_files, "source file");
        let verb = if sources == 1 { "misses" } else { "miss" };
        failures.push(format!(
            "{} of {all} {verb} a GPU",
            with_commas(sources as u64)
        ));
    }
    let kernels = kernel_list::kernel_count(failing);
    if kernels > 0 {
        failures.push(format!("{} without a body", count(kernels, "kernel")));
    }
    for (number, noun) in [
        (in_files.len(), "gap"),
        (report.violations.len(), "broken rule"),
        (report.failing_warnings().len(), "warning"),
        (report.reading.problems().len(), "unreadable part"),
    ] {
        if number > 0 {
            failures.push(count(number, noun));
        }
    }
    console
        .out
        .styled(Tone::Bad, &format!("Failed: {}.", join(failures)));
}
