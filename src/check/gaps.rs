//! From coverage to findings.

use std::collections::BTreeMap;

use super::{
    Cause, Finding, JudgedBinary, Options, Results, RuleName, Waiver, Warning, WholeInput, vendor,
};
use crate::arch::Requirement;
use crate::container::Container;
use crate::coverage::cure::Cures;
use crate::coverage::{Absence, Cell, Relevance, Scope, Status, Witness};
use crate::input::{Reading, Task};
use crate::location::Location;
use crate::select::Fix;

/// The gaps in a binary's required containers. Those count whatever else the input holds.
pub(super) fn in_binary(
    task: &Task<'_>,
    judged: &JudgedBinary<'_>,
    options: &Options,
    results: &mut Results,
) {
    let kernels_by_row = match options.scope {
        Scope::Container | Scope::Kernel => kernels_of_gaps(task, judged, options),
        Scope::File => BTreeMap::new(),
    };
    if options.scope != Scope::File && is_split_by_gpu(judged) {
        results.split_by_gpu.push(judged.binary.location.clone());
    }
    for (column, requirement) in judged.requirements.iter().enumerate() {
        let mut cells = judged.grid.rows().iter().filter_map(|row| row.cell(column));
        if cells.any(|cell| cell.status == Status::LinkedAtLoad) {
            results.warnings.push(Warning::LinkedAtLoad {
                location: judged.binary.location.clone(),
                requirement: requirement.clone(),
            });
        }

        let mut cells = judged.grid.required_cells(column);
        if cells.all(|(_, cell)| cell.is_met()) {
            continue;
        }
        let offers = Cures::offers(&judged.containers, requirement, options.driver.as_ref());
        if options.scope == Scope::File {
            results
                .findings
                .extend(gap_in_file(judged, column, &offers));
            continue;
        }
        for (row, cell) in judged.grid.required_cells(column) {
            if cell.is_met() {
                continue;
            }
            let cause = Cause::Uncovered(cell.selection.why().clone());
            let container = judged.containers[row];
            let mut gap =
                Finding::about_container(RuleName::Coverage, cause, container, judged.path);
            gap.kernels = kernels_by_row[&row].clone();
            gap.built_for = container
                .images()
                .map(|image| image.label().clone())
                .collect();
            gap.is_cured_by_compiling = offers[row];
            let fix = judged.grid.rows()[row].fix(cell, requirement);
            results.findings.push(complete(gap, requirement, cell, fix));
        }
    }
}

/// Whether a binary with gaps looks like one that keeps separate containers for each GPU: every
/// requirement has one, and either none serves them all or a vendor made it.
fn is_split_by_gpu(judged: &JudgedBinary<'_>) -> bool {
    let columns = || 0..judged.requirements.len();
    let mut has_gap = false;
    for column in columns() {
        let met: Vec<_> = judged
            .grid
            .required_cells(column)
            .map(|(_, cell)| cell.is_met())
            .collect();
        if met.contains(&false) && !met.contains(&true) {
            return false;
        }
        has_gap |= met.contains(&false);
    }
    let has_complete_container = judged.grid.rows().iter().any(|row| {
        let mut cells = columns().filter_map(|column| row.cell(column));
        row.relevance == Relevance::Required && cells.all(Cell::is_met)
    });
    has_gap && (!has_complete_container || vendor::is_vendor_library(&judged.binary.location))
}

fn gap_in_file(judged: &JudgedBinary<'_>, column: usize, offers: &[bool]) -> Option<Finding> {
    let requirement = &judged.requirements[column];
    let best = judged.grid.best_required(column, requirement)?;
    if best.cell.is_met() {
        return None;
    }
    let cause = cause_among(judged.grid.required_cells(column).count(), &best);
    let mut gap = Finding::about_file(
        RuleName::Coverage,
        cause,
        &judged.binary.location,
        judged.path,
    );
    gap.is_cured_by_compiling = judged
        .grid
        .required_cells(column)
        .any(|(row, _)| offers[row]);
    Some(complete(gap, requirement, &best.cell, best.fix))
}

/// The kernel names of each required container that has a gap.
fn kernels_of_gaps(
    task: &Task<'_>,
    judged: &JudgedBinary<'_>,
    options: &Options,
) -> BTreeMap<usize, Vec<String>> {
    let mut rows = BTreeMap::new();
    for column in 0..judged.requirements.len() {
        for (row, cell) in judged.grid.required_cells(column) {
            if !cell.is_met() {
                rows.insert(row, judged.containers[row].get());
            }
        }
    }

    // A waiver by kernel must be held against every kernel.
    let needs_all = options.waivers.iter().any(Waiver::names_kernels);
    let read_names = |(_, container): &(usize, &Container)| {
        if needs_all {
            return container.all_kernel_names();
        }
        let mut names = container.sample_kernel_names();
        names.truncate(Finding::MOST_KERNELS);
        names
    };
    let mut kernels_by_row = BTreeMap::new();
    task.session.for_each(
        rows.into_iter(),
        |(_, container)| container.size(),
        read_names,
        |(row, _), names| {
            kernels_by_row.insert(row, names);
        },
    );
    kernels_by_row
}

/// The gaps in pools, and what is missing altogether: nothing to judge must never look like
/// nothing wrong.
pub(super) fn in_whole_input(
    whole: &WholeInput<'_>,
    reading: &Reading,
    options: &Options,
    results: &mut Results,
) {
    if !reading.has_device_code() {
        if !options.allow_empty && reading.problems().is_empty() {
            let cause = if reading.has_unread_ptx {
                Cause::OnlyUnreadPtx
            } else {
                Cause::NoDeviceCode
            };
            let finding = Finding::about_all(RuleName::Empty, cause, whole.paths);
            results.findings.push(finding);
        }
        return;
    }
    for path in reading.paths_without_device_code() {
        results
            .warnings
            .push(Warning::NoDeviceCode(path.to_owned()));
    }

    let mut gaps_by_path = vec![Vec::new(); whole.paths.len()];
    let mut absences = Vec::new();
    for (column, requirement) in whole.main_list().iter().enumerate() {
        let verdict = whole.coverage.verdict(column);
        for pool in verdict.pools.iter().filter(|pool| !pool.best.cell.is_met()) {
            let cause = cause_among(pool.size, pool.best);
            let gap = Finding::about_path(RuleName::Coverage, cause, &whole.paths[pool.path_index]);
            let mut gap = complete(gap, requirement, &pool.best.cell, pool.best.fix.clone());
            gap.found_in(&Location::new(&whole.paths[pool.path_index]));
            gaps_by_path[pool.path_index].push(gap);
        }

        if verdict.absence.is_some()
            && let Some(is_served) = whole.lists.is_served_by_excused(column)
        {
            if !is_served {
                results
                    .warnings
                    .push(Warning::Unserved(requirement.clone()));
            }
            continue;
        }
        let cause = match verdict.absence {
            Some(Absence::VendorCode) => Cause::NoCodeForVendor(requirement.gpu().vendor()),
            Some(Absence::VendorKernels) => Cause::NoKernelsForVendor(requirement.gpu().vendor()),
            Some(Absence::AnyKernels) if !options.allow_empty => Cause::NoKernels,
            Some(Absence::AnyKernels) | None => continue,
        };
        let mut gap = Finding::about_all(RuleName::Coverage, cause, whole.paths);
        gap.requirement = Some(requirement.clone());
        // What is missing then is the kernels, and the target may well be there.
        if verdict.absence != Some(Absence::VendorKernels) {
            gap.fix = Some(Fix::AddTarget(requirement.clone()));
        }
        absences.push(gap);
    }
    results.findings.extend(gaps_by_path.into_iter().flatten());
    results.findings.extend(absences);
}

fn cause_among(containers: usize, best: &Witness) -> Cause {
    let reason = best.cell.selection.why().clone();
    match containers {
        1 => Cause::Uncovered(reason),
        _ => Cause::NoneCovers {
            containers,
            nearest: reason,
        },
    }
}

fn complete(mut gap: Finding, requirement: &Requirement, cell: &Cell, fix: Option<Fix>) -> Finding {
    gap.requirement = Some(requirement.clone());
    gap.is_uncertain = cell.status == Status::Uncertain;
    gap.fix = fix;
    gap
}
