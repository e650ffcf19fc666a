//! `select` for people: one screen for each GPU.

use std::cmp::Reverse;

use fatbinkit::coverage::Relevance;
use fatbinkit::resolve::{Choice, GpuResult};
use fatbinkit::text::{base_name, count, join_truncated, with_commas};
use fatbinkit::{Driver, Gpu, Outcome};

use super::reason;
use crate::args::Paths;
use crate::cells;
use crate::console::Console;
use crate::render::offer::Offer;
use crate::render::units::{join, or_dash};
use crate::render::wording::{self, outcome_cell};
use crate::render::{Cell, Column, Table, Tone, distinct, fit, group_by, styled};

/// With more containers than this, those that have the same answer share a row.
const UNGROUPED_ROWS: usize = 12;
const KERNEL_COLUMNS: usize = 40;

fn is_embedded_or_bare(choice: &Choice) -> bool {
    matches!(choice.relevance, Relevance::Optional | Relevance::Fragment)
}

fn loads(choice: &Choice) -> bool {
    choice.selection.is_sure_to_run()
}

pub(super) fn print(console: &Console, input: &Paths, result: &GpuResult, driver: Option<&Driver>) {
    let out = &console.out;
    let counted: Vec<_> = result
        .choices
        .iter()
        .filter(|choice| choice.counts)
        .collect();
    let gaps: Vec<_> = counted
        .iter()
        .copied()
        .filter(|choice| choice.is_gap)
        .collect();
    let tone = if result.is_served {
        Tone::Heading
    } else {
        Tone::Bad
    };
    out.styled(
        tone,
        &format!(
            "{}: {}",
            subject(&result.gpu, driver),
            verdict(result, &counted, &gaps)
        ),
    );
    out.blank();

    let is_shown =
        |choice: &&Choice| console.verbose || choice.counts || !is_embedded_or_bare(choice);
    let (shown, left_out): (Vec<_>, Vec<_>) = result.choices.iter().partition(is_shown);
    let has_many_files = shown
        .iter()
        .any(|choice| choice.container.location != shown[0].container.location);
    let names = Names { has_many_files };
    if shown.len() > console.at_most(UNGROUPED_ROWS) {
        print_grouped(console, &shown, names);
    } else {
        print_each(console, input, &shown, names);
    }

    let mut remarks = Vec::new();
    if !result.is_served {
        remarks.extend(predictions(&gaps));
        remarks.extend(fixes(&gaps, names));
    }
    remarks.extend(defective_kernels(result, &counted, names));
    let loading = counted.iter().filter(|choice| loads(choice));
    if driver.is_none()
        && let Some(needed) = loading
            .filter_map(|choice| choice.selection.min_driver())
            .max()
    {
        remarks.push(format!(
            "This assumes driver {needed} or later; --driver asks about another."
        ));
    }
    if !left_out.is_empty() {
        let containers = count(left_out.len(), "embedded container");
        remarks.push(format!(
            "Not counted: {containers}, which the program's own code chooses among."
        ));
    }
    let written: Vec<_> = result
        .choices
        .iter()
        .filter_map(|choice| choice.path.as_ref())
        .collect();
    if !written.is_empty() {
        remarks.push(format!(
            "Wrote {}.",
            join_truncated(written.iter().map(|path| path.display()), 2)
        ));
    }
    if !remarks.is_empty() {
        out.blank();
    }
    for remark in remarks {
        out.line(&remark);
    }

    let mut offer = Offer::default();
    for choice in counted.iter().filter(|choice| choice.is_cured_by_compiling) {
        offer.add(&choice.container.location, &result.gpu);
    }
    // Whoever has the cubins written out needs no other way to get them.
    if written.is_empty() {
        let introduction = "Without a new build, this adds machine code where there is PTX:";
        offer.print(console, introduction, &input.paths, driver);
    }
}

/// How a container is named where its file has no column.
#[derive(Clone, Copy)]
struct Names {
    has_many_files: bool,
}

impl Names {
    fn of(self, choice: &Choice) -> String {
        let container = &choice.container;
        match (self.has_many_files, container.origin()) {
            (false, _) => base_name(&container.title()).to_owned(),
            (true, Some(origin)) if container.is_device_linked => {
                format!("{} {origin}", container.location.file_name())
            }
            (true, Some(origin)) => {
                format!("{} ({})", container.location.file_name(), base_name(origin))
            }
            (true, None) => container.location.file_name(),
        }
    }
}

fn subject(gpu: &Gpu, driver: Option<&Driver>) -> String {
    let mut subject = gpu.to_string();
    let products = gpu.products();
    if !products.is_empty() {
        subject += &format!(" ({})", join(products.iter().take(2)));
    }
    if let (Some(driver), Some(_)) = (driver, gpu.sm()) {
        subject += &format!(", driver {driver}");
    }
    subject
}

fn verdict(result: &GpuResult, counted: &[&Choice], gaps: &[&Choice]) -> String {
    let total = count(counted.len(), "container");
    let loading = counted.iter().filter(|choice| loads(choice)).count();
    if gaps.is_empty() && loading < counted.len() && !result.is_one_pool {
        let loading = with_commas(loading as u64);
        return format!("{loading} of {total} can load, and the others are not needed");
    }
    if counted.len() > 1 && result.is_one_pool {
        let loading = with_commas(loading as u64);
        return format!(
            "{loading} of {total} can load (embedded or bare code, judged as one pool)"
        );
    }

    let by_jit = counted
        .iter()
        .filter(|choice| choice.selection.outcome() == Outcome::Jit)
        .count();
    let is_in_doubt = gaps
        .iter()
        .all(|choice| choice.selection.outcome() == Outcome::Uncertain);
    let fail = if is_in_doubt {
        "may not load"
    } else {
        "cannot load"
    };
    let all = if counted.len() == 2 {
        "both containers".to_owned()
    } else {
        format!("all {total}")
    };
    match (counted.len(), gaps.len(), by_jit) {
        (0, ..) => "there are no kernels or variables to load".into(),
        (1, 0, 0) => "it loads".into(),
        (1, 0, _) => "it loads, by JIT".into(),
        (1, ..) => format!("it {fail}"),
        (_, 0, 0) => format!("{all} load"),
        (_, 0, _) => format!("{all} load, {by_jit} by JIT"),
        (_, missing, _) => format!("{missing} of {total} {fail}"),
    }
}

fn is_unused(choice: &Choice) -> bool {
    !choice.counts && !loads(choice)
}

fn result_cell(choice: &Choice) -> Cell {
    if is_unused(choice) {
        styled("unused", Tone::Faint)
    } else {
        outcome_cell(choice.selection.outcome())
    }
}

fn print_grouped(console: &Console, choices: &[&Choice], names: Names) {
    let answer = |choice: &&Choice| {
        (
            choice.selection.outcome(),
            is_unused(choice),
            choice.label.clone(),
            reason(choice),
        )
    };
    let mut groups: Vec<_> = group_by(choices.iter().copied(), answer)
        .into_iter()
        .map(|(_, members)| members)
        .collect();
    groups.sort_by_key(|members| (members[0].selection.outcome(), Reverse(members.len())));

    let columns = vec![
        Column::right("COUNT"),
        Column::left("RESULT"),
        Column::left("IMAGE"),
        Column::wrapped("WHY"),
        Column::wrapped("SUCH AS"),
    ];
    let mut table = Table::new(&console.out, columns);
    for members in groups {
        let first = members[0];
        table.row(cells![
            with_commas(members.len() as u64),
            result_cell(first),
            or_dash(first.label.as_ref()),
            reason(first),
            names.of(first)
        ]);
    }
    table.finish();
}

fn print_each(console: &Console, input: &Paths, choices: &[&Choice], names: Names) {
    let columns = vec![
        Column::path("FILE").shown_if(names.has_many_files),
        Column::path("SOURCE"),
        Column::left("RESULT"),
        Column::left("IMAGE"),
        Column::wrapped("WHY"),
    ];
    let mut table = Table::new(&console.out, columns);
    let rejections: usize = choices.iter().map(|choice| choice.rejections.len()).sum();
    let shows_rejections = rejections <= console.at_most(UNGROUPED_ROWS);
    for choice in choices {
        let container = &choice.container;
        table.row(cells![
            input.short_name(&container.location),
            container.title(),
            result_cell(choice),
            or_dash(choice.label.as_ref()),
            reason(choice)
        ]);
        if shows_rejections && choice.counts {
            for rejection in &choice.rejections {
                if !choice.selection.why().names(rejection) {
                    table.row(cells![
                        "",
                        "",
                        "",
                        "",
                        styled(rejection.to_string(), Tone::Faint)
                    ]);
                }
            }
        }
    }
    table.finish();
}

fn defective_kernels(result: &GpuResult, counted: &[&Choice], names: Names) -> Vec<String> {
    let mut kernels = Vec::new();
    for choice in counted {
        kernels.extend(
            choice
                .defective_kernels
                .iter()
                .map(|kernel| (names.of(choice), kernel)),
        );
    }
    let sentences = wording::defective_kernels(&result.gpu, &kernels).into_iter();
    sentences
        .map(|sentence| format!("Warning: {sentence}. `fatbin check` lists them."))
        .collect()
}

/// The errors that users will see.
fn predictions(gaps: &[&Choice]) -> Vec<String> {
    let mut lines = Vec::new();
    for (error, members) in group_by(gaps, |choice| choice.selection.cuda_error()) {
        let Some(error) = error else {
            continue;
        };
        let mangled = members.iter().flat_map(|choice| &choice.kernels);
        let kernels = distinct(
            mangled
                .take(UNGROUPED_ROWS)
                .map(|name| fit::kernel_name(name, KERNEL_COLUMNS)),
        );
        let action = match &kernels[..] {
            [] => "Loading".into(),
            [only] => format!("Launching {only}"),
            [first, second] => format!("Launching {first} or {second}"),
            [first, second, ..] => format!("Launching {first}, {second} or others"),
        };
        lines.push(format!(
            "{action} will fail with error {} ({}).",
            error.code(),
            error.description()
        ));
    }
    lines
}

fn fixes(gaps: &[&Choice], names: Names) -> Vec<String> {
    let mut lines = Vec::new();
    for (fix, members) in group_by(gaps, |choice| choice.fix.as_ref()) {
        let Some(fix) = fix else {
            continue;
        };
        let sources = match &members[..] {
            [only] if !names.has_many_files && only.container.source_name.is_none() => "it".into(),
            _ => join_truncated(distinct(members.iter().map(|choice| names.of(choice))), 2),
        };
        lines.push(match fix.compiler_flag() {
            Some(flag) => format!("Fix: compile {sources} with {flag}"),
            None => format!("Fix: {fix}"),
        });
    }
    lines
}
