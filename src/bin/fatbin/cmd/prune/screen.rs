//! `prune` for people.

use std::cmp::Reverse;

use fatbinkit::edit::{self, Destination, FileStatus};
use fatbinkit::output;
use fatbinkit::prune::{BinaryReport, FileReport, Remainder, Report};
use fatbinkit::text::{base_name, count, join_truncated, with_commas};

use crate::cells;
use crate::console::Console;
use crate::render::rewriting::Rewriting;
use crate::render::units::{percent, size};
use crate::render::{Cell, Column, Table, Tone, styled};

/// With the lines around it, the table then fits one screen.
const FILE_ROWS: usize = 12;
const NAMED_FILES: usize = 1;

pub(super) fn print(
    console: &Console,
    rewriting: Rewriting<'_>,
    report: &Report,
    result: &edit::Report,
) {
    let binaries: Vec<_> = report
        .files
        .iter()
        .flat_map(|file| &file.binaries)
        .collect();
    if !report.targets.is_empty() && (binaries.len() == 1 || console.verbose) {
        print_targets(console, report);
        console.out.blank();
    }
    if !binaries.is_empty() {
        print_binaries(console, binaries);
        console.out.blank();
    }
    for line in explanations(report) {
        console.out.line(&line);
    }
    let conclusion = conclusion(rewriting, report, result);
    console.out.styled(Tone::Heading, &conclusion);
}

fn print_targets(console: &Console, report: &Report) {
    let columns = vec![
        Column::left("TARGET"),
        Column::right("KEPT"),
        Column::right("DROPPED"),
        Column::right("FREED"),
    ];
    let mut table = Table::new(&console.out, columns);
    for (label, count) in &report.targets {
        let tone = if count.kept > 0 {
            Tone::Good
        } else {
            Tone::Faint
        };
        table.row(cells![
            styled(label.to_string(), tone),
            with_commas(count.kept as u64),
            with_commas(count.dropped as u64),
            size(count.dropped_size + count.compression_saving)
        ]);
    }
    table.finish();
}

/// The sum of some binaries.
#[derive(Default)]
struct Sizes {
    before: u64,
    left: Remainder,
}

impl Sizes {
    fn of(binaries: &[&BinaryReport]) -> Self {
        let mut sum = Self::default();
        for binary in binaries {
            sum.before += binary.old_size;
            sum.left += binary.remainder;
        }
        sum
    }

    fn row(&self, name: String, tone: Tone) -> Vec<Cell> {
        let left = &self.left;
        let parts = [left.kept, left.embedded, left.bare, left.host, left.zeros];
        let mut texts = vec![name, size(self.before), size(left.total())];
        texts.extend(parts.map(|bytes| if bytes == 0 { "-".into() } else { size(bytes) }));
        texts.into_iter().map(|text| styled(text, tone)).collect()
    }
}

fn print_binaries(console: &Console, mut binaries: Vec<&BinaryReport>) {
    let total = Sizes::of(&binaries);
    // Nearly every file keeps a part of a page.
    let shows_zeros = total.left.zeros > total.left.total() / 100 || console.verbose;
    let columns = vec![
        Column::path("FILE"),
        Column::right("BEFORE"),
        Column::right("AFTER"),
        Column::right("KEPT"),
        Column::right("EMBEDDED").optional(),
        Column::right("BARE").optional(),
        Column::right("HOST").optional(),
        Column::right("ZEROS").shown_if(shows_zeros),
    ];
    let mut table = Table::listing(&console.out, columns);

    let saving = |binary: &BinaryReport| binary.old_size.saturating_sub(binary.remainder.total());
    binaries.sort_by_key(|binary| Reverse((saving(binary), binary.old_size)));
    let shown = match binaries.len() {
        all if all <= FILE_ROWS + 1 => all,
        all => console.at_most(FILE_ROWS).min(all),
    };
    let (first, others) = binaries.split_at(shown);
    for &binary in first {
        let name = if console.verbose {
            binary.location.to_string()
        } else {
            binary.location.file_name()
        };
        table.row(Sizes::of(&[binary]).row(name, Tone::Plain));
    }
    if !others.is_empty() {
        let name = format!("({} more with -v)", with_commas(others.len() as u64));
        table.row(Sizes::of(others).row(name, Tone::Faint));
    }
    if binaries.len() > 1 {
        table.row(total.row("total".into(), Tone::Heading));
    }
    table.finish();
    let parts = [
        (true, "KEPT images"),
        (total.left.embedded > 0, "EMBEDDED containers"),
        (total.left.bare > 0, "BARE images"),
        (total.left.host > 0, "HOST code"),
        (shows_zeros, "ZEROS"),
    ];
    let shown_parts: Vec<_> = parts
        .iter()
        .filter_map(|&(is_shown, name)| is_shown.then_some(name))
        .collect();
    let legend = format!("AFTER is {}.", shown_parts.join(" + "));
    console.out.styled(Tone::Faint, &legend);
}

/// Why the rest is still there.
fn explanations(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if report.embedded_saving > 0 {
        lines.push(format!(
            "--embedded would drop {} more, at a risk that --help explains.",
            size(report.embedded_saving)
        ));
    }
    if report.files_without_device_code > 0 {
        let files = count(report.files_without_device_code, "file");
        lines.push(format!("Left alone: {files} without device code"));
    }
    let mut add_left = |why: &str, is_meant: fn(&FileStatus) -> bool| {
        let files = report.files.iter().filter(|file| is_meant(&file.status));
        lines.extend(describe_left(files.collect(), why));
    };
    add_left("with nothing for these GPUs", |status| {
        *status == FileStatus::NotApplicable
    });
    add_left("that cannot be rewritten", |status| {
        matches!(status, FileStatus::Unsupported(_))
    });
    add_left("with errors", |status| *status == FileStatus::Failed);
    lines
}

fn describe_left(mut files: Vec<&FileReport>, why: &str) -> Option<String> {
    if files.is_empty() {
        return None;
    }
    files.sort_by_key(|file| Reverse(file.old_size));
    let names = files
        .iter()
        .map(|file| base_name(&file.path.to_string_lossy()).to_owned());
    Some(format!(
        "Left alone: {} {why} ({}): {}",
        count(files.len(), "file"),
        size(files.iter().map(|file| file.old_size).sum()),
        join_truncated(names, NAMED_FILES)
    ))
}

fn conclusion(rewriting: Rewriting<'_>, report: &Report, result: &edit::Report) -> String {
    let (before, after) = (result.old_size, result.new_size);
    let input = rewriting.input_name();
    let is_changed = |file: &&FileReport| file.status == FileStatus::Changed;
    let changed = report.files.iter().filter(is_changed).count();
    let is_copy = matches!(rewriting.destination, Destination::File(_));
    if changed == 0 && !is_copy {
        return if report.reading.problems().is_empty() {
            format!("{input}: nothing to change")
        } else {
            format!("{input}: no file was changed")
        };
    }

    let changed = rewriting.changed_files(changed);
    let change = if rewriting.is_one_file() {
        let share = percent(after, before);
        format!("from {} to {} ({share})", size(before), size(after))
    } else {
        format!("{} smaller", size(before.saturating_sub(after)))
    };
    match &result.output {
        _ if rewriting.is_dry_run() && rewriting.is_one_file() => {
            format!("{changed} would go {change}; nothing was written")
        }
        _ if rewriting.is_dry_run() => format!("{changed} would be {change}; nothing was written"),
        Some(path) if is_copy => format!("Wrote {}: {change}", output::describe(path)),
        _ => format!("Rewrote {changed}: {change}"),
    }
}
