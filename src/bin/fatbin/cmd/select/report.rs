//! `select` for people: one screen for each GPU.

use std::path::PathBuf;

use fatbinkit::Outcome;
use fatbinkit::internal::with_commas;

use super::{Choice, Question};
use crate::context::Context;
use crate::input::short_name;
use crate::output::rows::outcome_cell;
use crate::output::{Column, Entry, Tone, group_by, text};
use crate::{cells, demangle, names};

/// With more containers than this, those that have the same answer share a row.
const UNGROUPED_ROWS: usize = 12;

pub fn print(
    cx: &Context,
    paths: &[PathBuf],
    question: Question<'_>,
    gpu_index: usize,
    choices: &[Choice],
) {
    let all: Vec<_> = choices
        .iter()
        .filter(|choice| choice.gpu_index == gpu_index)
        .collect();
    if all.is_empty() {
        return cx.note(format!(
            "no container here is for {} GPUs such as {}",
            question.gpu.vendor().name(),
            question.gpu
        ));
    }
    if gpu_index > 0 {
        cx.out.blank();
    }
    let (shown, aside): (Vec<&Choice>, Vec<_>) = all
        .iter()
        .partition(|choice| cx.verbose || choice.row.matters || !choice.is_pooled);
    let counted: Vec<_> = all
        .iter()
        .copied()
        .filter(|choice| choice.row.matters)
        .collect();
    let is_pool = !counted.is_empty() && counted.iter().all(|choice| choice.is_pooled);
    let gaps: Vec<_> = counted
        .iter()
        .copied()
        .filter(|choice| !choice.is_loadable)
        .collect();
    let is_fine = gaps.is_empty() || (is_pool && gaps.len() < counted.len());
    cx.out.styled(
        if is_fine { Tone::Heading } else { Tone::Bad },
        &format!(
            "{}: {}",
            subject(question),
            verdict(&counted, &gaps, is_pool)
        ),
    );
    cx.out.blank();
    table(cx, paths, &shown);

    let mut remarks = if is_fine { Vec::new() } else { advice(&gaps) };
    let neediest = counted
        .iter()
        .filter(|choice| choice.is_loadable && question.driver.is_none())
        .max_by_key(|choice| choice.floor);
    let floor = neediest.and_then(|choice| Some(choice.floor?.describe(choice.is_for_windows)));
    remarks.extend(floor.map(|floor| {
        format!("This assumes driver {floor} or later; --driver asks about another.")
    }));
    if !aside.is_empty() {
        remarks.push(format!(
            "Not counted: {}, which the program's own code chooses among.",
            text::count(aside.len(), "embedded container")
        ));
    }
    let written: Vec<_> = all
        .iter()
        .filter_map(|choice| choice.row.path.as_ref())
        .collect();
    remarks.extend(
        (!written.is_empty()).then(|| format!("Wrote {}.", text::join_truncated(written, 2))),
    );
    if !remarks.is_empty() {
        cx.out.blank();
    }
    remarks.iter().for_each(|remark| cx.out.line(remark));
}

fn subject(question: Question<'_>) -> String {
    let products: Vec<_> = question.gpu.products().into_iter().take(2).collect();
    let products = if products.is_empty() {
        String::new()
    } else {
        format!(" ({})", products.join(", "))
    };
    let driver = question
        .driver
        .filter(|_| question.gpu.sm().is_some())
        .map(|driver| format!(", driver {driver}"));
    format!("{}{products}{}", question.gpu, driver.unwrap_or_default())
}

fn verdict(counted: &[&Choice], gaps: &[&Choice], is_pool: bool) -> String {
    let total = text::count(counted.len(), "container");
    let by_jit = counted
        .iter()
        .filter(|choice| choice.outcome == Outcome::Jit)
        .count();
    let verb = if gaps
        .iter()
        .all(|choice| choice.outcome == Outcome::Uncertain)
    {
        "may not"
    } else {
        "cannot"
    };
    match (counted.len(), gaps.len()) {
        (0, _) => "there are no kernels or variables to load".into(),
        (2.., _) if is_pool => format!(
            "{} of {total} can load (embedded or bare code, judged as one pool)",
            with_commas((counted.len() - gaps.len()) as u64)
        ),
        (1, 0) => if by_jit == 0 {
            "it loads"
        } else {
            "it loads, by JIT"
        }
        .into(),
        (1, _) => format!("it {verb} load"),
        (_, 0) if by_jit == 0 => format!("all {total} load"),
        (_, 0) => format!("all {total} load, {by_jit} by JIT"),
        (_, missing) => format!("{missing} of {total} {verb} load"),
    }
}

fn table(cx: &Context, paths: &[PathBuf], shown: &[&Choice]) {
    let result = |choice: &Choice| {
        if choice.is_loadable || choice.row.matters {
            outcome_cell(choice.outcome)
        } else {
            Entry("unused".into(), Tone::Faint)
        }
    };
    if shown.len() > UNGROUPED_ROWS && !cx.verbose {
        let mut groups = group_by(shown.iter().map(|choice| {
            (
                (
                    choice.outcome,
                    choice.is_loadable || choice.row.matters,
                    &choice.row.arch,
                    &choice.row.reason,
                ),
                *choice,
            )
        }));
        groups.sort_by_key(|((outcome, ..), members)| (*outcome, std::cmp::Reverse(members.len())));
        let columns = vec![
            Column::right("COUNT"),
            Column::left("RESULT"),
            Column::left("IMAGE"),
            Column::wrapped("WHY"),
            Column::path("SUCH AS"),
        ];
        let mut table = cx.out.table(columns);
        for ((_, _, arch, reason), members) in groups {
            table.row(cells![
                with_commas(members.len() as u64),
                result(members[0]),
                text::or_dash(arch.as_ref()),
                reason,
                names::base_name(&members[0].title)
            ]);
        }
        return;
    }
    let has_many_files = shown
        .iter()
        .any(|choice| choice.row.file != shown[0].row.file);
    let columns = vec![
        Column::path("FILE").shown_if(has_many_files),
        Column::path("SOURCE"),
        Column::left("RESULT"),
        Column::left("IMAGE"),
        Column::wrapped("WHY"),
    ];
    let mut table = cx.out.table(columns);
    let explains_losers = cx.verbose
        || shown
            .iter()
            .map(|choice| choice.row.losers.len())
            .sum::<usize>()
            <= UNGROUPED_ROWS;
    for choice in shown {
        table.row(cells![
            short_name(&choice.row.file, paths),
            &choice.title,
            result(choice),
            text::or_dash(choice.row.arch.as_ref()),
            &choice.row.reason
        ]);
        let is_said = |loser: &&String| choice.row.reason.contains(loser.as_str());
        for loser in choice
            .row
            .losers
            .iter()
            .filter(|loser| explains_losers && choice.row.matters && !is_said(loser))
        {
            table.row(cells!["", "", "", "", Entry(loser.clone(), Tone::Faint)]);
        }
    }
}

/// What will happen, and what to do about it.
fn advice(gaps: &[&Choice]) -> Vec<String> {
    let mut lines = Vec::new();
    for (code, members) in group_by(
        gaps.iter()
            .filter_map(|choice| Some((choice.error_code?, choice))),
    ) {
        let meaning = match code {
            209 => "no kernel image is available",
            222 => "the PTX was compiled with an unsupported toolchain",
            _ => "a named symbol was not found",
        };
        let kernels = members
            .iter()
            .flat_map(|choice| &choice.kernels)
            .map(|name| demangle::shorten(&demangle::without_parameters(name), 40));
        let kernels: Vec<_> = kernels.take(3).collect();
        let what = match kernels.len() {
            0 => "Loading".into(),
            1 | 2 => format!("Launching {}", kernels.join(" or ")),
            _ => format!("Launching {}, {} or others", kernels[0], kernels[1]),
        };
        lines.push(format!("{what} will fail with error {code} ({meaning})."));
    }
    for (fix, members) in group_by(
        gaps.iter()
            .filter_map(|choice| Some((choice.row.fix.as_ref()?, choice))),
    ) {
        let sources = members.iter().map(|choice| {
            if choice.row.source.is_some() || members.len() > 1 {
                names::base_name(&choice.title)
            } else {
                "it"
            }
        });
        lines.push(format!(
            "Fix: compile {} with {fix}",
            text::join_truncated(sources, 2)
        ));
    }
    lines
}
