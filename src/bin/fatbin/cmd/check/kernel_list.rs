//! The findings about kernel bodies, by rule and by source file.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::mem::discriminant;

use fatbinkit::check::{Cause, Finding, Report, RuleName, Severity, Subject};
use fatbinkit::coverage::Defect;
use fatbinkit::text::count;

use super::gap_table::{by_source, short_requirement};
use super::screen::place;
use crate::console::Console;
use crate::render::units::join;
use crate::render::{Tone, distinct, fit, group_by, wording};

const FAILING_SOURCES_SHOWN: usize = 3;
const WARNED_SOURCES_SHOWN: usize = 2;
/// With more rules than this to speak of, each names one source file.
const MOST_RULES_IN_FULL: usize = 2;
const MOST_FIXES: usize = 2;
const KERNEL_COLUMNS: usize = 44;
const MESSAGE_COLUMNS: usize = 140;

/// The findings of one rule, severity and kind of cause.
pub(super) struct Section<'a> {
    pub severity: Severity,
    pub rule: RuleName,
    /// The source file with the most kernels comes first.
    pub sources: Vec<SourceKernels<'a>>,
}

/// Those of them that are in one source file.
#[derive(Clone)]
pub(super) struct SourceKernels<'a>(Vec<&'a Finding>);

/// Failures come first.
pub(super) fn sections(report: &Report) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let kind = |finding: &&Finding| (finding.severity, finding.rule, discriminant(&finding.cause));
    for ((severity, rule, _), findings) in group_by(&report.kernel_findings, kind) {
        let mut sources: Vec<_> = by_source(findings).into_iter().map(SourceKernels).collect();
        sources.sort_by_cached_key(|source| Reverse(source.kernel_count()));
        sections.push(Section {
            severity,
            rule,
            sources,
        });
    }
    sections.sort_by_key(|section| (section.severity, section.rule));
    sections
}

/// A kernel counts once in each source file, however many GPUs it is lost on.
pub(super) fn kernel_count<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> usize {
    let kernel = |finding: &'a Finding| (&finding.subject, finding.container, &finding.kernels);
    findings
        .into_iter()
        .map(kernel)
        .collect::<HashSet<_>>()
        .len()
}

impl SourceKernels<'_> {
    fn kernel_count(&self) -> usize {
        kernel_count(self.0.iter().copied())
    }

    /// One with a message if there is any, and of stale ones the one that was meant for the newest GPU.
    fn example(&self) -> &Finding {
        let rank = |finding: &Finding| {
            let newer = match &finding.cause {
                Cause::Defective(Defect::Stale { newer, .. }) => newer.sm(),
                _ => None,
            };
            Reverse((finding.message.is_some(), newer))
        };
        let best = self.0.iter().min_by_key(|finding| rank(finding));
        best.unwrap_or(&self.0[0])
    }

    /// Each kernel by itself.
    fn split(&self) -> Vec<Self> {
        let mut findings = self.0.clone();
        findings.sort_by_key(|finding| finding.kernel());
        let kernels = findings.chunk_by(|a, b| a.kernel() == b.kernel());
        kernels.map(|kernel| Self(kernel.to_vec())).collect()
    }

    /// `gemm<…> and 8 more on 9.0, 10.0`.
    fn kernels_and_gpus(&self, columns: usize) -> String {
        let mut text = fit::kernel_name(self.example().kernel(), columns);
        let others = self.kernel_count() - 1;
        if others > 0 {
            text += &format!(" and {others} more");
        }
        let mut requirements: Vec<_> = self
            .0
            .iter()
            .filter_map(|each| each.requirement.as_ref())
            .collect();
        requirements.sort();
        requirements.dedup();
        if !requirements.is_empty() {
            text += &format!(
                " on {}",
                join(requirements.into_iter().map(short_requirement))
            );
        }
        text
    }

    fn message(&self) -> Option<String> {
        let message = self.example().message.as_ref()?;
        Some(format!("\"{}\"", fit::cut_middle(message, MESSAGE_COLUMNS)))
    }

    /// All that is said about it, in one line.
    pub fn sentence(&self) -> String {
        let example = self.example();
        let mut text = format!(
            "{}: {}: {}.",
            place(example.subject.to_string(), example),
            self.kernels_and_gpus(KERNEL_COLUMNS),
            wording::cause(&example.cause)
        );
        if let Some(message) = self.message() {
            text += &format!(" It prints {message}.");
        }
        if let Some(fix) = wording::fix(example) {
            text += &format!(" Fix: {fix}");
        }
        text
    }
}

pub(super) fn print(console: &Console, report: &Report) {
    let sections = sections(report);
    let has_gaps = !report.gaps.is_empty();
    for section in &sections {
        let shown = match section.severity {
            _ if sections.len() > MOST_RULES_IN_FULL => 1,
            Severity::Fail => FAILING_SOURCES_SHOWN,
            _ if has_gaps => 1,
            _ => WARNED_SOURCES_SHOWN,
        };
        print_section(console, section, console.at_most(shown));
        console.out.blank();
    }
}

fn print_section(console: &Console, section: &Section<'_>, shown: usize) {
    let out = &console.out;
    let kernels: usize = section
        .sources
        .iter()
        .map(SourceKernels::kernel_count)
        .sum();
    let mut title = format!(
        "{}: {} in {}",
        section.rule,
        count(kernels, "kernel"),
        count(section.sources.len(), "source file")
    );
    if !console.verbose && kernels > shown.min(section.sources.len()) {
        title += "; --verbose shows all";
    }
    match section.severity {
        Severity::Fail => out.styled(Tone::Bad, &title),
        _ => out.styled(Tone::Doubtful, &format!("Warning: {title}")),
    }

    let mut listed: Vec<_> = section.sources.iter().take(shown).cloned().collect();
    if console.verbose {
        listed = listed.iter().flat_map(SourceKernels::split).collect();
    }
    let mut last_cause = None;
    for source in &listed {
        let example = source.example();
        let file = match &example.subject {
            Subject::File(location) if !console.verbose => location.file_name(),
            other => other.to_string(),
        };
        out.line(&format!(
            "  {}: {}",
            place(file, example),
            source.kernels_and_gpus(console.at_most(KERNEL_COLUMNS))
        ));
        // What a source file has in common with the one before is not said again.
        if last_cause != Some(&example.cause) || console.verbose {
            out.line(&format!("    {}", wording::cause(&example.cause)));
            if let Some(message) = source.message() {
                out.styled(Tone::Faint, &format!("    prints {message}"));
            }
        }
        last_cause = Some(&example.cause);
    }
    let findings = section.sources.iter().flat_map(|source| &source.0);
    let fixes = distinct(findings.filter_map(|finding| wording::fix(finding)));
    for fix in fixes.iter().take(console.at_most(MOST_FIXES)) {
        out.line(&format!("  Fix: {fix}"));
    }
}
