//! `diff` for people, and for a pull-request comment.

use std::cmp::Reverse;
use std::collections::HashSet;

use fatbinkit::Outcome;
use fatbinkit::diff::{Change, ChangeKind, Options, Report, Value};
use fatbinkit::text::{count, join_truncated};

use super::{code, word};
use crate::cells;
use crate::console::Console;
use crate::render::names::KernelNames;
use crate::render::units::{or_dash, size};
use crate::render::{Column, Table, Tone, group_by, styled, wording};

/// The figures of a kernel, most telling first.
const FIGURES: [ChangeKind; 4] = [
    ChangeKind::Spills,
    ChangeKind::Occupancy,
    ChangeKind::Stack,
    ChangeKind::Registers,
];
const LISTED_NAMES: usize = 3;
const LISTED_TARGETS: usize = 6;
const KERNELS_PER_FIGURE: usize = 2;
const LISTED_KERNELS: usize = 6;
const KERNEL_COLUMNS: usize = 40;

pub(super) fn print(console: &Console, report: &Report, options: &Options) {
    if report.is_same() && !report.reading.has_device_code() {
        return console.out.line("Neither has device code.");
    }
    if report.changes.is_empty() {
        let subject = match &options.name {
            _ if report.has_unread_code() => "What could be read",
            _ if !report.has_match => return,
            Some(_) => "The code with that name",
            None => "The device code",
        };
        return console.out.line(&format!("{subject} is the same."));
    }
    let table = Table::new(
        &console.out,
        vec![Column::left("CHANGE"), Column::wrapped("DETAIL")],
    );
    let mut overview = Overview {
        console,
        report,
        table,
    };
    overview.add_lost_bodies();
    overview.add_gpus();
    if options.name.is_none() {
        overview.add_files_and_targets();
    }
    overview.add_kernels();
    if options.name.is_none() {
        overview.add_images();
    }
    overview.add_code();
    overview.table.finish();
    code::print_changed(console, report, options);
    print_worst_kernels(console, report);
}

pub(super) fn of_kind(report: &Report, kind: ChangeKind) -> Vec<&Change> {
    report
        .changes
        .iter()
        .filter(|change| change.kind == kind)
        .collect()
}

fn short_names<'a>(console: &Console, mangled: impl Iterator<Item = &'a String>) -> KernelNames {
    KernelNames::new(mangled.map(String::as_str), console.at_most(KERNEL_COLUMNS))
}

/// The first few of some mangled names, and how many more there are.
pub(super) fn name_list<'a>(
    console: &Console,
    mangled: impl Iterator<Item = &'a String> + Clone,
) -> String {
    let shown = console.at_most(LISTED_NAMES);
    let names = short_names(console, mangled.clone().take(shown));
    join_truncated(mangled.map(|name| names.get(name)), shown)
}

fn transition(change: &Change) -> String {
    format!(
        "{} → {}",
        word(change.old.as_ref()),
        word(change.new.as_ref())
    )
}

fn growth(old: u64, new: u64) -> String {
    format!(
        "{:+.1}%",
        100.0 * (new as f64 - old as f64) / old.max(1) as f64
    )
}

struct Overview<'a> {
    console: &'a Console,
    report: &'a Report,
    table: Table<'a>,
}

impl Overview<'_> {
    fn row(&mut self, title: &str, tone: Tone, detail: String) {
        if !detail.is_empty() {
            self.table.row(cells![styled(title, tone), detail]);
        }
    }

    /// One row for the kernels that lost their body on the same GPUs.
    fn add_lost_bodies(&mut self) {
        let losses = of_kind(self.report, ChangeKind::BodyLost);
        let kernels = losses.chunk_by(|a, b| a.name == b.name && a.file == b.file);
        let gpus_of = |losses: &&[&Change]| -> Vec<_> {
            losses.iter().filter_map(|loss| loss.gpu.clone()).collect()
        };
        let mut groups = group_by(kernels, gpus_of);
        groups.sort_by_key(|(_, kernels)| Reverse(kernels.len()));
        let left_out = groups.split_off(groups.len().min(self.console.at_most(LISTED_NAMES)));

        for (gpus, kernels) in groups {
            let shown = self.console.at_most(KERNELS_PER_FIGURE);
            let mangled = kernels.iter().map(|losses| &losses[0].name);
            let short_names = short_names(self.console, mangled.take(shown));
            let name = |losses: &&[&Change]| {
                format!(
                    "{} ({})",
                    short_names.get(&losses[0].name),
                    word(losses[0].new.as_ref())
                )
            };
            let names = join_truncated(kernels.iter().map(name), shown);
            let detail = format!(
                "{} on {}: {names}",
                count(kernels.len(), "kernel"),
                wording::gpu_list(&gpus)
            );
            self.row("Bodies lost", Tone::Bad, detail);
        }
        let others: usize = left_out.iter().map(|(_, kernels)| kernels.len()).sum();
        if others > 0 {
            let detail = format!("{}; --verbose shows all", count(others, "other kernel"));
            self.row("Bodies lost", Tone::Bad, detail);
        }
    }

    fn add_gpus(&mut self) {
        let mut changes = of_kind(self.report, ChangeKind::Coverage);
        changes.extend(of_kind(self.report, ChangeKind::Driver));
        changes.sort_by_key(|change| !change.is_worse);

        let sameness = |change: &&Change| {
            (
                change.kind,
                change.is_worse,
                transition(change),
                change.file.clone(),
            )
        };
        for (_, alike) in group_by(changes, sameness) {
            let first = alike[0];
            let gpus: Vec<_> = alike
                .iter()
                .filter_map(|change| change.gpu.clone())
                .collect();
            let mut detail = transition(first);
            if !gpus.is_empty() {
                detail = format!("{}: {detail}", wording::gpu_list(&gpus));
            }
            if first.old == first.new {
                detail += if first.is_worse {
                    ", with more gaps"
                } else {
                    ", with fewer gaps"
                };
            }
            if let Some(file) = &first.file {
                detail += &format!(" in {file}");
            }
            let tone = if first.is_worse {
                Tone::Bad
            } else {
                Tone::Plain
            };
            self.row(gpu_title(first), tone, detail);
        }
    }

    fn add_files_and_targets(&mut self) {
        let report = self.report;
        let names = |kind, shown| {
            join_truncated(
                of_kind(report, kind).iter().map(|change| &change.name),
                shown,
            )
        };
        let shown = self.console.at_most(LISTED_NAMES);
        self.row(
            "Files removed",
            Tone::Bad,
            names(ChangeKind::FileRemoved, shown),
        );
        self.row(
            "Files added",
            Tone::Plain,
            names(ChangeKind::FileAdded, shown),
        );
        self.row(
            "Targets removed",
            Tone::Bad,
            names(ChangeKind::TargetRemoved, usize::MAX),
        );
        self.row(
            "Targets added",
            Tone::Plain,
            names(ChangeKind::TargetAdded, usize::MAX),
        );
        for change in of_kind(report, ChangeKind::Compression) {
            self.row("Compression", Tone::Plain, transition(change));
        }

        let total = format!(
            "{} → {} ({})",
            size(report.old_size),
            size(report.new_size),
            growth(report.old_size, report.new_size)
        );
        self.row("Device code", Tone::Plain, total);
        let mut by_target = Vec::new();
        for change in of_kind(report, ChangeKind::Size) {
            if let (Some(Value::Number(old)), Some(Value::Number(new))) = (&change.old, &change.new)
            {
                by_target.push(format!("{} {}", change.name, growth(*old, *new)));
            }
        }
        self.row(
            "Size by target",
            Tone::Plain,
            join_truncated(by_target, self.console.at_most(LISTED_TARGETS)),
        );
    }

    fn add_kernels(&mut self) {
        self.row(
            "Kernels removed",
            Tone::Bad,
            self.kernel_names(ChangeKind::KernelRemoved),
        );
        self.row(
            "Kernels added",
            Tone::Plain,
            self.kernel_names(ChangeKind::KernelAdded),
        );
        self.row(
            "New parameters",
            Tone::Plain,
            self.kernel_names(ChangeKind::KernelChanged),
        );

        let mut tallies = Vec::new();
        for kind in FIGURES {
            let changes = of_kind(self.report, kind);
            let worse = changes.iter().filter(|change| change.is_worse).count();
            if !changes.is_empty() {
                tallies.push(format!(
                    "{}: {worse} worse, {} better",
                    kind.name(),
                    changes.len() - worse
                ));
            }
        }
        self.row("Kernel figures", Tone::Plain, tallies.join("; "));
    }

    fn add_code(&mut self) {
        self.row("Code changed", Tone::Doubtful, code::tally(self.report));
        self.row(
            "Not compared",
            Tone::Doubtful,
            code::not_compared(self.console, self.report),
        );
        if self.report.has_same_code() && !self.report.is_same() {
            self.row(
                "Code",
                Tone::Good,
                "the same in every kernel and variable".into(),
            );
        }
    }

    fn add_images(&mut self) {
        let differing: u64 = of_kind(self.report, ChangeKind::Code)
            .iter()
            .map(|change| change.magnitude)
            .sum();
        let images = if self.report.is_same() {
            "all unpack to the same bytes".into()
        } else {
            format!("{differing} new or changed")
        };
        self.row("Images", Tone::Plain, images);
    }

    fn kernel_names(&self, kind: ChangeKind) -> String {
        let changes = of_kind(self.report, kind);
        if changes.is_empty() {
            return String::new();
        }
        let names = name_list(self.console, changes.iter().map(|change| &change.name));
        format!("{}: {names}", changes.len())
    }
}

fn gpu_title(change: &Change) -> &'static str {
    let is_lost = matches!(
        change.new,
        Some(Value::Partial | Value::Outcome(Outcome::None))
    );
    match (change.kind, change.is_worse) {
        (ChangeKind::Driver, true) => "Needs a newer driver",
        (ChangeKind::Driver, false) => "Takes an older driver",
        (_, true) if is_lost => "GPUs lost",
        (_, true) => "GPUs demoted",
        (_, false) => "GPUs gained",
    }
}

fn print_worst_kernels(console: &Console, report: &Report) {
    let mut worst = Vec::new();
    for kind in FIGURES {
        let mut changes = of_kind(report, kind);
        if !console.verbose {
            // A kernel that got worse did so for most targets, and one line says enough.
            let mut named = HashSet::new();
            changes.retain(|change| change.is_worse && named.insert(&change.name));
            changes.truncate(KERNELS_PER_FIGURE);
        }
        worst.extend(changes);
    }
    if worst.is_empty() {
        return;
    }

    console.out.blank();
    let columns = vec![
        Column::left("WORST FIRST"),
        Column::left("TARGET"),
        Column::right("OLD"),
        Column::right("NEW"),
        Column::cpp_name("KERNEL"),
    ];
    let mut table = Table::new(&console.out, columns);
    for change in worst.into_iter().take(console.at_most(LISTED_KERNELS)) {
        let tone = if change.is_worse {
            Tone::Doubtful
        } else {
            Tone::Good
        };
        table.row(cells![
            styled(change.kind.name(), tone),
            or_dash(change.arch.as_ref()),
            word(change.old.as_ref()),
            word(change.new.as_ref()),
            or_dash(change.demangled.as_ref())
        ]);
    }
    table.finish();
}
