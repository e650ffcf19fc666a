//! `edit` for people.

use std::collections::HashSet;
use std::path::Path;

use fatbinkit::amend::{Action, Basis, Candidate, Change, Likeness, Objection, Proposal, Written};
use fatbinkit::edit::{Destination, Obstacle, RemarkKind};
use fatbinkit::input::ContainerInfo;
use fatbinkit::text::count;
use fatbinkit::{Kind, Location, demangle, output};

use crate::cells;
use crate::console::Console;
use crate::render::units::{join, or_dash, size};
use crate::render::{Column, Table, Tone, fit, rewriting, styled};

/// With these, and the lines around them, the answer fits one screen.
const CANDIDATE_ROWS: usize = 12;
const OBJECTIONS: usize = 8;
const NAME_COLUMNS: usize = 60;

/// `container 2 (k.cu) of libk.so`.
fn describe(container: &ContainerInfo) -> String {
    let ContainerInfo {
        number, location, ..
    } = container;
    match &container.source_name {
        _ if container.is_device_linked => {
            format!("container {number} (the device link) of {location}")
        }
        Some(source) => format!("container {number} ({source}) of {location}"),
        None => format!("container {number} of {location}"),
    }
}

/// What goes to standard error.
pub(super) fn add_notes(console: &Console, proposal: &Proposal, written: Option<&Written>) {
    let container = describe(&proposal.container);
    match proposal.basis {
        Basis::SameKernels => console.note(format!("only {container} has the same kernels")),
        Basis::OnlyCode => console.note(format!("only {container} has kernels or variables")),
        _ => {}
    }
    let objections = objection_lines(console, &proposal.objections);
    let Some(written) = written else {
        for line in objections {
            console.refusal(&line);
        }
        return console.refusal(&format!(
            "{container} was not changed, because its program may not work afterwards; --force \
             changes it anyway"
        ));
    };
    for line in objections {
        console.warning(&line);
    }
    for warning in &proposal.warnings {
        console.warning(warning);
    }
    let is_new_ptx = |change: &Change| change.from.is_some() && change.label.kind == Kind::Ptx;
    if proposal.changes.iter().any(is_new_ptx) {
        console.note("the new PTX was not compiled; try it with ptxas to find any errors in it");
    }
    // Nobody who changes one image expects a file to shrink by less than a page.
    let mut result = written.result.clone();
    let trifle = RemarkKind::KeptLength(Obstacle::LessThanPage);
    result.remarks.retain(|remark| remark.kind != trifle);
    rewriting::note_remarks(console, &result);
}

fn objection_lines(console: &Console, objections: &[Objection]) -> Vec<String> {
    let shown = console.at_most(OBJECTIONS);
    let mut lines = Vec::new();
    for objection in objections.iter().take(shown) {
        let name = demangle::full(objection.name.as_deref().unwrap_or_default());
        lines.push(objection.naming(&fit::cpp_name(&name, console.at_most(NAME_COLUMNS))));
    }
    if let more @ 1.. = objections.len().saturating_sub(shown) {
        lines.push(format!("and {more} more; --verbose shows all"));
    }
    lines
}

pub(super) fn print(
    console: &Console,
    proposal: &Proposal,
    written: &Written,
    destination: &Destination,
) {
    let columns = vec![
        Column::left("TARGET"),
        Column::left("CODEC"),
        Column::right("SIZE"),
        Column::left("CHANGE"),
        Column::path("FROM").optional(),
    ];
    let mut table = Table::new(&console.out, columns);
    for change in &proposal.changes {
        let tone = match change.action {
            Action::Kept => Tone::Faint,
            Action::Removed => Tone::Doubtful,
            _ => Tone::Good,
        };
        table.row(cells![
            change.label.to_string(),
            change.compression.name(),
            size(change.size),
            styled(change.action.name(), tone),
            or_dash(change.from.as_ref()),
        ]);
    }
    table.finish();
    console.out.blank();

    let result = &written.result;
    let container = describe(&proposal.container);
    let file = proposal.container.location.path().display();
    let sizes = format!(
        "from {} to {}",
        size(result.old_size),
        size(result.new_size)
    );
    let (change, conclusion) = match (destination, &result.output) {
        (Destination::File(_), Some(path)) => (
            "Changed",
            format!("Wrote {}: {sizes}", output::describe(path)),
        ),
        (Destination::InPlace, _) => ("Changed", format!("Rewrote {file}: {sizes}")),
        _ => (
            "Would change",
            format!("{file} would go {sizes}; nothing was written"),
        ),
    };
    console.out.line(&format!("{change} {container}."));
    console.out.styled(Tone::Heading, &conclusion);
}

pub(super) fn print_candidates(console: &Console, input: &Path, candidates: &[Candidate]) {
    let columns = vec![
        Column::path("FILE").shown_if(only_file(candidates).is_none()),
        Column::right("MEMBER").shown_if(has_namesakes(candidates)),
        Column::right("CONTAINER"),
        Column::path("SOURCE").optional(),
        Column::left("TARGETS").shown_if(console.verbose),
        Column::cpp_name("KERNEL").optional(),
        Column::left("IN COMMON").optional(),
    ];
    let mut table = Table::listing(&console.out, columns);
    let shown = console.at_most(CANDIDATE_ROWS);
    for candidate in candidates.iter().take(shown) {
        let container = &candidate.container;
        let kernel = candidate.kernel.as_deref();
        table.row(cells![
            container.location.relative_to(input),
            or_dash(candidate.member),
            container.number.to_string(),
            or_dash(container.origin()),
            join(&candidate.labels),
            or_dash(kernel.map(demangle::without_parameters)),
            match candidate.likeness {
                Likeness::Same => "all",
                Likeness::Partial => "some",
                _ => "-",
            },
        ]);
    }
    table.finish();
    if let more @ 1.. = candidates.len().saturating_sub(shown) {
        let line = format!("  and {more} more; --verbose shows all");
        console.out.styled(Tone::Faint, &line);
    }
}

/// The file or member that holds all of them, if one does.
fn only_file(candidates: &[Candidate]) -> Option<&Location> {
    let mut files = candidates.iter().map(|it| &it.container.location);
    let first = files.next()?;
    files.all(|file| file == first).then_some(first)
}

/// Whether two of them are in different members of one name.
fn has_namesakes(candidates: &[Candidate]) -> bool {
    let files: HashSet<_> = candidates.iter().map(|it| &it.container.location).collect();
    let names: HashSet<_> = files.iter().map(ToString::to_string).collect();
    names.len() < files.len()
}

pub(super) fn how_to_choose(input: &Path, candidates: &[Candidate]) -> String {
    let is_same = |candidate: &&Candidate| candidate.likeness == Likeness::Same;
    let doubt = match candidates.iter().filter(is_same).count() {
        0 => format!(
            "any of {} may be meant",
            count(candidates.len(), "container")
        ),
        same => format!("{same} containers have the same kernels"),
    };
    let file = only_file(candidates);
    let has_sources = candidates
        .iter()
        .any(|it| it.container.source_name.is_some());
    let flags = match (file.is_some(), has_sources) {
        _ if has_namesakes(candidates) => "--member N, and --container N if it has several",
        (true, true) => "--container N or --source GLOB",
        (true, false) => "--container N",
        (false, true) => "--file GLOB, and --container N or --source GLOB",
        (false, false) => "--file GLOB and --container N",
    };
    let file = file.cloned().unwrap_or_else(|| Location::new(input));
    format!("{file}: {doubt}; choose with {flags}")
}
