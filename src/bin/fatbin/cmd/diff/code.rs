//! The kernels and variables whose code changed, for people.

use std::collections::BTreeSet;

use anyhow::Result;
use fatbinkit::diff::{Change, ChangeKind, Options, Report, Subject};
use fatbinkit::text::{count, join_truncated, with_commas};
use fatbinkit::toolchain::Disassembler;
use indexmap::IndexMap;

use super::screen::{name_list, of_kind};
use crate::console::Console;
use crate::render::units::or_dash;
use crate::render::{Cell, Column, Table, Tone, fit};

const LISTED_ROWS: usize = 8;
const LISTED_TARGETS: usize = 2;
const LISTED_NAMES: usize = 3;
const NAME_COLUMNS: usize = 40;

/// The changes to each thing, which has one for each target.
fn by_name(report: &Report) -> Vec<Vec<&Change>> {
    let mut groups: IndexMap<_, Vec<&Change>> = IndexMap::new();
    for change in of_kind(report, ChangeKind::CodeChanged) {
        let thing = (&change.file, &change.name);
        groups.entry(thing).or_default().push(change);
    }
    groups.into_values().collect()
}

/// Such as `3 kernels, 1 constant`.
pub(super) fn tally(report: &Report) -> String {
    let groups = by_name(report);
    let mut counts = Vec::new();
    for &subject in Subject::ALL {
        let is_one = |changes: &&Vec<&Change>| changes[0].subject == Some(subject);
        if let number @ 1.. = groups.iter().filter(is_one).count() {
            counts.push(count(number, subject.name()));
        }
    }
    counts.join(", ")
}

/// What keeps the builds from being proven the same. Empty if nothing does.
pub(super) fn not_compared(console: &Console, report: &Report) -> String {
    let mut causes = Vec::new();
    let changes = of_kind(report, ChangeKind::NotCompared);
    if !changes.is_empty() {
        let place =
            |change: &&Change| format!("{} in {}", or_dash(change.arch.as_ref()), change.name);
        let places = join_truncated(changes.iter().map(place), console.at_most(LISTED_NAMES));
        causes.push(format!(
            "{places}: the bytes differ, and such images cannot be taken apart"
        ));
    }
    if report.has_unread_code() {
        causes.push("what was not read".into());
    }
    causes.join("; ")
}

pub(super) fn print_changed(console: &Console, report: &Report, options: &Options) {
    let mut groups = by_name(report);
    if groups.is_empty() {
        return;
    }
    let total = groups.len();
    let has_several_files = groups
        .iter()
        .any(|changes| changes[0].file != groups[0][0].file);
    if !console.verbose {
        groups = first_rows(groups);
    }

    console.out.blank();
    let columns = vec![
        Column::left("CHANGED"),
        Column::path("FILE").shown_if(has_several_files),
        Column::left("TARGETS"),
        Column::cpp_name("NAME"),
    ];
    let mut table = Table::new(&console.out, columns);
    let row = |changes: &[&Change], most_targets| {
        let file = changes[0].file.as_ref().filter(|_| has_several_files);
        [
            what_happened(changes),
            or_dash(file),
            targets(changes, most_targets),
            or_dash(changes[0].demangled.as_ref()),
        ]
    };
    let whole_rows: Vec<_> = groups.iter().map(|each| row(each, usize::MAX)).collect();
    let most_targets = if table.has_room_for(&whole_rows) {
        usize::MAX
    } else {
        console.at_most(LISTED_TARGETS)
    };
    for changes in &groups {
        table.row(row(changes, most_targets).map(Cell::from).into());
    }
    table.finish();

    for changes in &groups {
        print_users(console, changes);
    }
    let mut hints = Vec::new();
    if total > groups.len() {
        hints.push(format!(
            "--verbose lists {} more",
            with_commas((total - groups.len()) as u64)
        ));
    }
    if !options.keep_code {
        hints.push("--sass shows how the code changed".into());
    }
    if !hints.is_empty() {
        console.out.line(&format!("{}.", hints.join("; ")));
    }
}

/// Variables have up to half of the rows, so that one is not lost among a thousand kernels.
fn first_rows(groups: Vec<Vec<&Change>>) -> Vec<Vec<&Change>> {
    let is_kernel = |changes: &Vec<&Change>| changes[0].subject == Some(Subject::Kernel);
    let (mut kernels, mut others): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_kernel);
    others.truncate(LISTED_ROWS - kernels.len().min(LISTED_ROWS / 2));
    kernels.truncate(LISTED_ROWS - others.len());
    [kernels, others].concat()
}

fn what_happened(changes: &[&Change]) -> String {
    let subject = changes[0].subject.map_or("", Subject::name);
    if changes.iter().all(|change| change.old.is_none()) {
        format!("new {subject}")
    } else if changes.iter().all(|change| change.new.is_none()) {
        format!("lost {subject}")
    } else {
        subject.into()
    }
}

fn targets(changes: &[&Change], most: usize) -> String {
    let mut targets: Vec<_> = changes
        .iter()
        .filter_map(|change| change.arch.as_deref())
        .collect();
    targets.sort_by_key(|target| (!target.starts_with("sm_"), target.len(), *target));
    if targets.len() > most {
        format!("{} +{}", targets[0], targets.len() - 1)
    } else {
        targets.join(" ")
    }
}

fn print_users(console: &Console, changes: &[&Change]) {
    let users: BTreeSet<_> = changes.iter().flat_map(|change| &change.used_by).collect();
    if users.is_empty() {
        return;
    }
    let name = fit::cpp_name(&or_dash(changes[0].demangled.as_ref()), NAME_COLUMNS);
    let users = name_list(console, users.iter().copied());
    console
        .out
        .line(&format!("{name} can be reached from {users}."));
    if changes.iter().any(|change| change.is_shared_otherwise) {
        console.out.line(&format!(
            "Each source file has its own {name}, and the copies are now shared differently."
        ));
    }
}

/// Prints nothing unless the report has kept the code.
pub(super) fn print_listings(
    console: &Console,
    report: &Report,
    disassembler: &Disassembler,
) -> Result<()> {
    Ok(report.for_each_listing(disassembler, |index, lines| {
        let change = &report.changes[index];
        console.out.blank();
        let (target, file) = (or_dash(change.arch.as_ref()), or_dash(change.file.as_ref()));
        let name = or_dash(change.demangled.as_ref());
        console
            .out
            .styled(Tone::Heading, &format!("{name} for {target} in {file}"));
        if change.is_shared_otherwise {
            console
                .out
                .line("Its value is the same, but it has more or fewer copies, or other kernels share them.");
        } else if lines.is_empty() {
            console.out.line(
                "Its listing is the same. What changed is its scheduling, a rare attribute, \
                 or the place or the value of data that it uses.",
            );
        }
        let toned = |line: String| match line.as_bytes().first() {
            Some(b'-') => (Tone::Bad, line),
            Some(b'+') => (Tone::Good, line),
            Some(b'@') => (Tone::Faint, line),
            _ => (Tone::Plain, line),
        };
        console
            .out
            .code(&lines.into_iter().map(toned).collect::<Vec<_>>());
        console.out.flow()
    })?)
}
