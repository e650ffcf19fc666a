//! What `prune` says on standard error. A whole environment must not flood it.

use std::collections::BTreeSet;
use std::mem::discriminant;

use fatbinkit::Compression;
use fatbinkit::arch::Target;
use fatbinkit::edit::{self, FileStatus};
use fatbinkit::prune::Report;
use fatbinkit::text::count;

use super::Args;
use crate::console::Console;
use crate::render::units::join;
use crate::render::{group_by, wording};

/// How many notes of one kind are shown.
const SHOWN: usize = 2;

pub(super) fn add(console: &Console, args: &Args, report: &Report, result: &edit::Report) {
    for (_, alike) in group_by(&result.remarks, |remark| discriminant(&remark.kind)) {
        note_some(console, &alike);
    }
    let refusals = report.files.iter().filter_map(|file| match &file.status {
        FileStatus::Unsupported(cause) => Some(format!("left alone: {cause}")),
        _ => None,
    });
    note_some(console, &refusals.collect::<Vec<_>>());

    let always_kept = always_kept(report);
    if !always_kept.is_empty() && !args.arch.is_empty() {
        console.note(format!(
            "kept every {} image, since the rules for choosing them are not known",
            join(always_kept)
        ));
    }
    // For a tree, the table says this.
    if report.untouched > 0 && args.is_one_file() {
        console.note(format!(
            "left alone {}: embedded, bare or for another vendor",
            count(report.untouched, "container")
        ));
    }
    for (gpu, &gaps) in &report.gaps {
        console.note(format!(
            "{} had nothing for {gpu} before; `fatbin check` names them",
            count(gaps, "container")
        ));
    }
    if report.split_hard_links > 0 {
        console.note(format!(
            "other hard links, as in a cache, keep the old content of {}",
            count(report.split_hard_links, "file")
        ));
    }
    if args.compress == Some(Compression::Zstd)
        && let Some(before) = report.min_driver_before
    {
        console.note(wording::zstd_and_driver(before));
    }
    for warning in &report.warnings {
        console.warning(warning);
    }
}

fn always_kept(report: &Report) -> BTreeSet<&'static str> {
    let labels = report.targets.keys();
    let not_amds = labels.filter(|label| !matches!(label.target, Some(Target::Amd(_))));
    let kinds = not_amds.map(|label| label.kind);
    let unchosen = kinds.filter(|kind| !kind.has_selection_rules());
    let mut names: BTreeSet<_> = unchosen.map(|kind| kind.name()).collect();
    for (label, count) in &report.targets {
        if count.dropped > 0 {
            names.remove(label.kind.name());
        }
    }
    names
}

/// JSON gets all of `notes`, since a program reads it.
pub(super) fn note_some(console: &Console, notes: &[impl std::fmt::Display]) {
    let is_whole = console.out.is_data() || notes.len() == SHOWN + 1;
    let shown = if is_whole {
        notes.len()
    } else {
        console.at_most(SHOWN)
    };
    for note in notes.iter().take(shown) {
        console.note(note);
    }
    if let more @ 1.. = notes.len().saturating_sub(shown) {
        console.note(format!("and {more} more like that; --verbose shows all"));
    }
}
