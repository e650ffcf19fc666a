//! What `prune` says on standard error.

use std::collections::BTreeSet;

use fatbinkit::Compression;
use fatbinkit::arch::Target;
use fatbinkit::edit;
use fatbinkit::prune::Report;
use fatbinkit::text::count;

use super::Args;
use crate::console::Console;
use crate::render::rewriting::{self, Rewriting};
use crate::render::units::join;
use crate::render::wording;

pub(super) fn add(
    console: &Console,
    args: &Args,
    rewriting: Rewriting<'_>,
    report: &Report,
    result: &edit::Report,
) {
    rewriting::note_remarks(console, result);
    rewriting::note_unsupported(console, report.files.iter().map(|file| &file.status));

    let always_kept = always_kept(report);
    if !always_kept.is_empty() && !args.arch.is_empty() {
        console.note(format!(
            "kept every {} image, since the rules for choosing them are not known",
            join(always_kept)
        ));
    }
    // For a tree, the table says this.
    if report.untouched > 0 && rewriting.is_one_file() {
        console.note(format!(
            "left alone {}: embedded, bare or for another vendor",
            count(report.untouched, "container")
        ));
    }
    for (gpu, &gaps) in &report.gaps {
        console.note(format!(
            "{} had nothing for {gpu} before; `fatbin check` says which",
            count(gaps, "container")
        ));
    }
    rewriting::note_hard_links(console, report.split_hard_links);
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
