//! The source files that miss a GPU, in one row for each file and set of targets.

use std::cmp::Reverse;
use std::collections::HashMap;

use fatbinkit::arch::Requirement;
use fatbinkit::check::{Finding, Report, RuleName};
use fatbinkit::text::{base_name, count, with_commas};
use fatbinkit::{Kind, Label, Location};

use crate::args::Paths;

use crate::console::Console;
use crate::render::units::join;
use crate::render::{Cell, Column, Table, Tone, distinct, fit, group_by, wording};

const MOST_ROWS: usize = 14;
/// With more causes or fixes than this, the table says it better.
const MOST_EXPLANATIONS: usize = 3;
const KERNEL_COLUMNS: usize = 32;
/// What a row is cut to where the terminal is too narrow for it.
const BUILT_FOR_COLUMNS: usize = 16;
const SHORTEST_RANGE: usize = 3;

/// One container, and its gaps.
struct Source<'a>(Vec<&'a Finding>);

/// Gathers findings by their container, in order of first appearance.
pub(super) fn by_source<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<Vec<&'a Finding>> {
    let mut sources: Vec<Vec<&Finding>> = Vec::new();
    let mut index_by_place = HashMap::new();
    for finding in findings {
        let index = *index_by_place
            .entry((&finding.subject, finding.container))
            .or_insert(sources.len());
        if index == sources.len() {
            sources.push(Vec::new());
        }
        sources[index].push(finding);
    }
    sources
}

impl<'a> Source<'a> {
    fn first(&self) -> &'a Finding {
        self.0[0]
    }

    fn missing(&self) -> Vec<&'a Requirement> {
        self.0
            .iter()
            .filter_map(|gap| gap.requirement.as_ref())
            .collect()
    }

    fn example(&self) -> String {
        let gap = self.first();
        let kernel = gap.example_kernels().next();
        let kernel = kernel.map(|name| fit::kernel_name(name, KERNEL_COLUMNS));
        match (&gap.source, kernel) {
            (Some(source), Some(kernel)) => format!("{source} ({kernel})"),
            (Some(source), None) => source.clone(),
            (None, Some(kernel)) => kernel,
            (None, None) => format!("container {}", gap.container.unwrap_or(0)),
        }
    }

    fn short_example(&self) -> String {
        match &self.first().source {
            Some(source) => base_name(source).to_owned(),
            None => self.example(),
        }
    }
}

/// `8.0`, `9.0a`, and for all but machine code the compiler's spelling.
pub(super) fn short_requirement(requirement: &Requirement) -> String {
    match requirement {
        Requirement::Machine(sm) => sm.dotted(),
        other => other.to_string(),
    }
}

/// As PyTorch spells a list: `7.5, 8.0+PTX`.
fn built_for(labels: &[Label]) -> String {
    let mut labels: Vec<_> = labels
        .iter()
        .filter(|label| label.target.is_some())
        .collect();
    labels.sort_by_key(|label| (label.sm(), label.kind));
    let has = |kind, sm| {
        labels
            .iter()
            .any(|label| label.kind == kind && label.sm() == Some(sm))
    };
    let mut words = Vec::new();
    for label in &labels {
        words.push(match (label.kind, label.sm()) {
            (Kind::Cubin | Kind::Ptx, Some(sm)) if has(Kind::Cubin, sm) && has(Kind::Ptx, sm) => {
                format!("{}+PTX", sm.dotted())
            }
            (Kind::Cubin, Some(sm)) => sm.dotted(),
            _ => label.to_string(),
        });
    }
    join(distinct(words))
}

/// The source files of one binary that have the same targets and miss the same GPUs.
struct Row<'a> {
    file: String,
    built_for: String,
    missing: Vec<&'a Requirement>,
    sources: Vec<Source<'a>>,
}

impl Row<'_> {
    /// One with a kernel to show, if there is any.
    fn example(&self) -> &Source<'_> {
        let has_kernel = |source: &&Source<'_>| source.first().example_kernels().next().is_some();
        self.sources
            .iter()
            .find(has_kernel)
            .unwrap_or(&self.sources[0])
    }

    fn cells(&self) -> [String; 5] {
        [
            self.file.clone(),
            with_commas(self.sources.len() as u64),
            self.built_for.clone(),
            join(self.missing.iter().copied().map(short_requirement)),
            self.example().example(),
        ]
    }

    fn short_cells(&self, report: &Report) -> [String; 5] {
        [
            without_extensions(&self.file).to_owned(),
            with_commas(self.sources.len() as u64),
            fit::cut_middle(&self.built_for.replace(", ", " "), BUILT_FOR_COLUMNS),
            in_ranges(&self.missing, report),
            self.example().short_example(),
        ]
    }
}

/// A long name would otherwise keep its `.abi3.so`, and lose what tells it from the next.
fn without_extensions(file: &str) -> &str {
    const LONGEST_WHOLE_NAME: usize = 16;

    let name_start = file.len() - base_name(file).len();
    match base_name(file).find('.') {
        Some(dot @ 1..) if file.len() > LONGEST_WHOLE_NAME => &file[..name_start + dot],
        _ => file,
    }
}

/// `7.5–9.0 12.0`, where a range stands for neighbours in the table of requirements.
fn in_ranges(missing: &[&Requirement], report: &Report) -> String {
    let place = |wanted: &Requirement| {
        report
            .requirements
            .iter()
            .position(|result| result.requirement == *wanted)
    };
    let are_neighbours =
        |a: &&Requirement, b: &&Requirement| a < b && place(a).map(|place| place + 1) == place(b);
    let mut words = Vec::new();
    for run in missing.chunk_by(are_neighbours) {
        let mut names: Vec<_> = run.iter().copied().map(short_requirement).collect();
        if names.len() >= SHORTEST_RANGE {
            names = vec![format!("{}–{}", names[0], names[names.len() - 1])];
        }
        words.extend(names);
    }
    words.join(" ")
}

/// The largest come first.
fn rows<'a>(input: &Paths, gaps: &[&'a Finding]) -> Vec<Row<'a>> {
    let sources = by_source(gaps.iter().copied()).into_iter().map(Source);
    let groups = group_by(sources, |source| {
        let gap = source.first();
        (
            gap.binary.as_ref(),
            built_for(&gap.built_for),
            source.missing(),
        )
    });
    let binaries: Vec<_> = groups
        .iter()
        .filter_map(|((binary, ..), _)| *binary)
        .collect();
    let mut rows = Vec::new();
    for ((binary, built_for, missing), sources) in groups {
        let file = binary.map(|binary| file_name(input, binary, &binaries));
        rows.push(Row {
            file: file.unwrap_or_default(),
            built_for,
            missing,
            sources,
        });
    }
    rows.sort_by_key(|row| Reverse(row.sources.len()));
    rows
}

pub(super) fn print(console: &Console, input: &Paths, report: &Report, gaps: &[&Finding]) {
    let out = &console.out;
    let mut rows = rows(input, gaps);
    let left_out = rows.split_off(rows.len().min(console.at_most(MOST_ROWS)));
    rows.sort_by(|a, b| a.file.cmp(&b.file));

    let mut lines: Vec<_> = rows.iter().map(Row::cells).collect();
    let mut table = Table::new(out, columns(Column::wrapped, Column::wrapped));
    // Wrapped, the rows of a large release would fill several screens.
    if !console.verbose && !table.has_room_for(&lines) {
        lines = rows.iter().map(|row| row.short_cells(report)).collect();
        table = Table::listing(out, columns(Column::left, Column::path));
    }
    for line in lines {
        table.row(line.into_iter().map(Cell::from).collect());
    }
    table.finish();
    if !left_out.is_empty() {
        let sources: usize = left_out.iter().map(|row| row.sources.len()).sum();
        let more = count(sources, "more source file");
        out.styled(Tone::Faint, &format!("And {more}; --verbose shows all."));
    }
    explain(console, gaps);
}

fn columns(targets: fn(&str) -> Column, example: fn(&str) -> Column) -> Vec<Column> {
    vec![
        Column::path("FILE"),
        Column::right("SOURCES"),
        targets("BUILT FOR"),
        targets("MISSING"),
        example("SUCH AS"),
    ]
}

/// Its own name, or its path where another file has that name too.
fn file_name(input: &Paths, binary: &Location, all: &[&Location]) -> String {
    let name = binary.file_name();
    let is_ambiguous = all
        .iter()
        .any(|other| *other != binary && other.file_name() == name);
    if is_ambiguous {
        input.short_name(binary)
    } else {
        name
    }
}

fn explain(console: &Console, gaps: &[&Finding]) {
    let out = &console.out;
    let most = console.at_most(MOST_EXPLANATIONS);
    let cause_of = |gap: &&Finding| {
        Some(format!(
            "{}: {}",
            gap.requirement.as_ref()?,
            wording::cause(&gap.cause)
        ))
    };
    let causes = distinct(gaps.iter().filter_map(cause_of));
    out.blank();
    if causes.len() <= most {
        for cause in causes {
            out.styled(Tone::Bad, &cause);
        }
    } else if gaps.iter().any(|gap| wording::is_cured_by_jit(&gap.cause)) {
        out.line("Some have code that the driver could compile; --allow-jit accepts that.");
    }

    let (in_vendors, in_own): (Vec<&Finding>, Vec<_>) =
        gaps.iter().partition(|gap| gap.is_in_vendor_library);
    let fixes = distinct(in_own.into_iter().filter_map(wording::fix));
    if fixes.len() <= most {
        for fix in fixes {
            out.line(&format!("Fix: {fix}"));
        }
    } else {
        out.line(&format!("Fix: {}, and so on", fixes[0]));
    }
    if let Some(advice) = in_vendors.into_iter().find_map(wording::fix) {
        out.line(&format!("Fix: {advice}"));
    }
}

/// What to try, where the gaps look deliberate.
pub(super) fn hints(report: &Report, has_expectations: bool) -> Vec<String> {
    let mut hints = Vec::new();
    if let Some(first) = report.split_by_gpu.first() {
        hints.push(format!(
            "{} has code for every listed GPU, in separate containers; --scope file accepts that.",
            first.file_name()
        ));
    }
    let own_gaps = report
        .gaps
        .iter()
        .filter(|gap| gap.is_missing_target() && !gap.is_in_vendor_library);
    let sources = by_source(own_gaps);
    // Where every source file misses the same GPUs, the build simply lacks them.
    let is_unserved = |gap: &&Finding| {
        report.requirements.iter().any(|result| {
            Some(&result.requirement) == gap.requirement.as_ref() && result.served_by.is_empty()
        })
    };
    let is_uniform = sources.iter().flatten().all(is_unserved)
        && sources
            .iter()
            .all(|gaps| gaps[0].built_for == sources[0][0].built_for);
    let is_out_of_date = !sources.is_empty()
        || report
            .violations
            .iter()
            .any(|finding| finding.rule == RuleName::Expect);
    if has_expectations && is_out_of_date {
        hints
            .push("If that is intended, edit the config, or update it with --write-config.".into());
    } else if sources.len() > 1 && !is_uniform {
        hints.push(
            "If some are meant for certain GPUs only, review the file that `--write-config \
             fatbin.toml` writes, and commit it."
                .into(),
        );
    }
    hints
}
