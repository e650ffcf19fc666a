//! `compile` for people.

use std::cmp::Reverse;

use fatbinkit::arch::Requirement;
use fatbinkit::compile::{Cubin, Making, Options, Report, Unserved};
use fatbinkit::coverage::Hindrance;
use fatbinkit::edit::{self, Destination, FileStatus};
use fatbinkit::text::{base_name, count, join_truncated, with_commas};
use fatbinkit::toolchain::{self, CompiledBy};
use fatbinkit::{Gpu, Location, Reason, output};

use crate::cells;
use crate::console::Console;
use crate::render::rewriting::Rewriting;
use crate::render::units::{join, or_dash, size};
use crate::render::{Column, Table, Tone, distinct, group_by, styled};

/// With these, and the lines around them, the answer fits one screen.
const CUBIN_ROWS: usize = 8;
const CAUSES: usize = 3;
const PLACES_OF_A_CAUSE: usize = 3;

pub(super) fn print(
    console: &Console,
    rewriting: Rewriting<'_>,
    report: &Report,
    options: &Options,
) {
    if !report.reading.has_device_code() {
        return;
    }
    if !report.cubins.is_empty() {
        print_cubins(console, &report.cubins);
        console.out.blank();
    }
    print_unserved(console, &report.unserved);
    if rewriting.is_dry_run() {
        for line in needed_toolkits(&report.cubins) {
            console.out.line(&line);
        }
    }
    console
        .out
        .styled(Tone::Heading, &what_was_written(rewriting, report));
    print_verdict(console, rewriting, report, &options.gpus);
}

fn file_name(console: &Console, location: &Location) -> String {
    if console.verbose {
        location.to_string()
    } else {
        location.file_name()
    }
}

/// A row for each file and target.
fn print_cubins(console: &Console, cubins: &[Cubin]) {
    let mut groups = group_by(cubins, |cubin| {
        (&cubin.container.location, &cubin.label, cubin.making)
    });
    groups.sort_by_key(|(_, members)| Reverse(members.len()));

    let columns = vec![
        Column::path("FILE"),
        Column::left("ADDED"),
        Column::wrapped("FROM"),
        Column::right("CUBINS"),
        Column::right("CACHED").optional(),
        Column::right("SIZE").optional(),
    ];
    let mut table = Table::new(&console.out, columns);
    let shown = console.at_most(CUBIN_ROWS);
    for ((location, label, making), members) in groups.iter().take(shown) {
        let sources = join(distinct(members.iter().map(|cubin| cubin.from.to_string())));
        let is_cached = |cubin: &&&Cubin| cubin.compiled_by == Some(CompiledBy::Cache);
        let cached = members.iter().filter(is_cached).count() as u64;
        let bytes: Option<u64> = members.iter().map(|cubin| cubin.size).sum();
        table.row(cells![
            file_name(console, location),
            styled(label.to_string(), Tone::Good),
            match making {
                Making::Compiled => sources,
                other => format!("{sources}, {}", other.name()),
            },
            with_commas(members.len() as u64),
            or_dash((cached > 0).then(|| with_commas(cached))),
            or_dash(bytes.map(size)),
        ]);
    }
    table.finish();
    print_more(console, groups.len().saturating_sub(shown), "more");
}

fn print_more(console: &Console, number: usize, what: &str) {
    if number > 0 {
        let line = format!("  and {number} {what}; --verbose shows all");
        console.out.styled(Tone::Faint, &line);
    }
}

/// A paragraph for each GPU and cause.
fn print_unserved(console: &Console, unserved: &[Unserved]) {
    let mut causes = group_by(unserved, |one| (&one.gpu, one.hindrance.to_string()));
    causes.sort_by_key(|(_, members)| Reverse(members.len()));
    let shown = console.at_most(CAUSES);
    for ((gpu, cause), members) in causes.iter().take(shown) {
        console.out.styled(Tone::Bad, &format!("{gpu}: {cause}"));
        let places = console.at_most(PLACES_OF_A_CAUSE);
        for one in members.iter().take(places) {
            let mut place = file_name(console, &one.location);
            if let Some(container) = &one.container {
                place += &format!(": {}", base_name(&container.title()));
            }
            console.out.line(&format!("  {place}"));
        }
        print_more(console, members.len().saturating_sub(places), "more");
        if let Some(advice) = advice(members[0]) {
            console.out.line(&format!("  Fix: {advice}"));
        }
        console.out.blank();
    }
    print_more(console, causes.len().saturating_sub(shown), "more causes");
}

fn advice(unserved: &Unserved) -> Option<String> {
    let flag = Requirement::from(&unserved.gpu).compiler_flag();
    Some(match &unserved.hindrance {
        Hindrance::NoToolkit(_)
        | Hindrance::NoToolkitForLinker(_)
        | Hindrance::TargetTaken(_)
        | Hindrance::NoPtx(Reason::DriverTooOld { .. }) => {
            "update the driver, or build it from source with an older toolkit".into()
        }
        Hindrance::NoPtx(Reason::PastLastDriver { last, .. }) => {
            format!("build it from source with CUDA {} or older", last.cuda())
        }
        Hindrance::NoPtx(_)
        | Hindrance::SeveralDeviceLinks
        | Hindrance::Format(_)
        | Hindrance::NotRegistered(_) => format!("build it from source with {flag}"),
        Hindrance::NoSuitableTool { tool, needed, .. } => {
            if *tool == "ptxas" {
                let package = toolchain::ptxas_package(*needed);
                format!("pip install --upgrade {package}, or point to one with --ptxas")
            } else {
                "point to one with --nvlink".into()
            }
        }
        Hindrance::ToolFailed(_) => {
            "--log FILE saves all that it printed; if it was killed, lower --max-memory".into()
        }
        _ => return None,
    })
}

fn needed_toolkits(cubins: &[Cubin]) -> Vec<String> {
    distinct(cubins.iter().filter_map(|cubin| {
        let tools = match cubin.making {
            Making::Linked => "ptxas and nvlink",
            _ => "ptxas",
        };
        Some(format!(
            "{} takes the {tools} of {}.",
            cubin.gpu, cubin.toolkits?
        ))
    }))
}

fn what_was_written(rewriting: Rewriting<'_>, report: &Report) -> String {
    let input = rewriting.input_name();
    let cubins = count(report.cubins.len(), "cubin");
    let result = report.result.as_ref();
    match (rewriting.destination, result) {
        (Destination::File(_), Some(result)) => {
            let path = result
                .output
                .as_deref()
                .map(output::describe)
                .unwrap_or_default();
            if report.cubins.is_empty() {
                format!("Wrote {path}, an unchanged copy")
            } else {
                format!("Wrote {path}: {}", growth(rewriting, result))
            }
        }
        (Destination::InPlace, Some(result)) if !report.cubins.is_empty() => {
            let is_changed = |status: &&FileStatus| **status == FileStatus::Changed;
            let changed = report
                .files
                .iter()
                .map(|file| &file.status)
                .filter(is_changed);
            let files = rewriting.changed_files(changed.count());
            format!("Rewrote {files}: {}", growth(rewriting, result))
        }
        _ if report.cubins.is_empty() => format!("{input}: nothing to add, so nothing was written"),
        _ => format!("{input} would gain {cubins}; nothing was written"),
    }
}

/// Where pruning has left room, a file may even shrink.
fn growth(rewriting: Rewriting<'_>, result: &edit::Report) -> String {
    let (before, after) = (result.old_size, result.new_size);
    if rewriting.is_one_file() || after < before {
        format!("from {} to {}", size(before), size(after))
    } else {
        format!("{} larger", size(after - before))
    }
}

fn print_verdict(console: &Console, rewriting: Rewriting<'_>, report: &Report, gpus: &[Gpu]) {
    let out = &console.out;
    let mut lacks = Vec::new();
    for gpu in gpus {
        let unserved = report.unserved.iter().filter(|one| one.gpu == *gpu).count();
        if unserved > 0 {
            lacks.push(format!("{gpu} in {}", count(unserved, "container")));
        }
    }
    if !lacks.is_empty() {
        let lacks = join_truncated(lacks, console.at_most(CAUSES));
        out.styled(Tone::Bad, &format!("Still without machine code: {lacks}."));
    } else if !report.gpus_without_code.is_empty() {
        out.styled(Tone::Bad, "It has no kernels for NVIDIA's GPUs.");
    } else if report.has_link_out() {
        out.styled(
            Tone::Bad,
            "Symbolic links lead out of the directory. What lies behind the links was not \
             compiled; pass those paths too, or --exclude them.",
        );
    } else if !report.is_complete() || console.has_problems() {
        out.styled(
            Tone::Bad,
            "Some files were left as they are, and may lack machine code.",
        );
    } else {
        let verb = if rewriting.is_dry_run() && !report.cubins.is_empty() {
            "would be"
        } else {
            "is"
        };
        out.styled(
            Tone::Good,
            &format!("There {verb} machine code for {}.", join(gpus)),
        );
        if !report.cubins.is_empty() && !rewriting.is_dry_run() {
            out.line("If no other GPU matters, `fatbin prune` now drops the rest, and the PTX.");
        }
    }
}
