//! `diff` for people, and for a pull-request comment.

use serde_json::Value;

use super::{Change, Report, What};
use crate::context::Context;
use crate::output::{Column, Entry, Tone, group_by, text};
use crate::{cells, demangle, reach};

fn word(value: &Value) -> String {
    value.as_str().map_or_else(
        || text::or_dash(Some(value).filter(|value| !value.is_null())),
        str::to_owned,
    )
}

fn growth(old: u64, new: u64) -> String {
    format!(
        "{:+.1}%",
        100.0 * (new as f64 - old as f64) / old.max(1) as f64
    )
}

pub(super) fn print(cx: &Context, report: &Report, [old_size, new_size]: [u64; 2]) {
    if report.changes.is_empty() {
        return cx.out.line(if report.same {
            "The device code is the same."
        } else {
            "What could be read is the same."
        });
    }
    let of = |what: What| {
        report
            .changes
            .iter()
            .filter(move |change| change.what == what)
    };
    let shown = if cx.verbose { usize::MAX } else { 3 };
    let mut table = cx
        .out
        .table(vec![Column::left("CHANGE"), Column::wrapped("DETAIL")]);
    let mut row = |title: &str, is_worse: bool, detail: String| {
        if !detail.is_empty() {
            table.row(cells![
                Entry(title.into(), if is_worse { Tone::Bad } else { Tone::Plain }),
                detail
            ]);
        }
    };
    let in_file = |file: &Option<String>| {
        file.as_ref()
            .map(|file| format!(" in {file}"))
            .unwrap_or_default()
    };
    for is_worse in [true, false] {
        for what in [What::Coverage, What::Driver] {
            let changes = of(what).filter(|change| change.worse == is_worse);
            for ((old, new, file), changes) in group_by(
                changes
                    .map(|change| ((word(&change.old), word(&change.new), &change.file), change)),
            ) {
                let gpus = reach::gpu_list(
                    &changes
                        .iter()
                        .filter_map(|change| change.gpu.clone())
                        .collect::<Vec<_>>(),
                );
                let title = match (what, &*new) {
                    (What::Driver, _) => {
                        if is_worse {
                            "Driver floor rose"
                        } else {
                            "Driver floor fell"
                        }
                    }
                    (_, "none" | "partial") if is_worse => "GPUs lost",
                    _ => {
                        if is_worse {
                            "GPUs demoted"
                        } else {
                            "GPUs gained"
                        }
                    }
                };
                let new = if old == new {
                    format!(
                        "{new}, with {} gaps",
                        if is_worse { "more" } else { "fewer" }
                    )
                } else {
                    new
                };
                row(
                    title,
                    is_worse,
                    format!(
                        "{gpus}{}{old} → {new}{}",
                        if gpus.is_empty() { "" } else { ": " },
                        in_file(file)
                    ),
                );
            }
        }
    }
    let names = |what, most| text::join_truncated(of(what).map(|change| &change.name), most);
    row("Files removed", true, names(What::FileRemoved, shown));
    row("Files added", false, names(What::FileAdded, shown));
    row(
        "Targets removed",
        true,
        names(What::TargetRemoved, usize::MAX),
    );
    row("Targets added", false, names(What::TargetAdded, usize::MAX));
    of(What::Compression).for_each(|change| {
        row(
            "Compression",
            false,
            format!("{} → {}", word(&change.old), word(&change.new)),
        )
    });
    row(
        "Device code",
        false,
        format!(
            "{} → {} ({})",
            text::size(old_size),
            text::size(new_size),
            growth(old_size, new_size)
        ),
    );
    let size = |change: &Change| {
        format!(
            "{} {}",
            change.name,
            growth(
                change.old.as_u64().unwrap_or(0),
                change.new.as_u64().unwrap_or(0)
            )
        )
    };
    row(
        "Size by target",
        false,
        text::join_truncated(of(What::Size).map(size), shown.max(6)),
    );
    for (title, what) in [
        ("Kernels removed", What::KernelRemoved),
        ("Kernels added", What::KernelAdded),
        ("New parameters", What::KernelChanged),
    ] {
        let name = |change: &Change| {
            if cx.verbose {
                demangle::full(&change.name)
            } else {
                demangle::shorten(&demangle::without_parameters(&change.name), 40)
            }
        };
        let count = of(what).count();
        row(
            title,
            what == What::KernelRemoved,
            if count == 0 {
                String::new()
            } else {
                format!(
                    "{count}: {}",
                    text::join_truncated(of(what).map(name), shown.min(count).max(1))
                )
            },
        );
    }
    let figures = [
        (What::Spills, "spills"),
        (What::Occupancy, "occupancy"),
        (What::Stack, "stack"),
        (What::Registers, "registers"),
    ];
    let tally = |(what, name): &(What, &str)| {
        let (worse, all) = (
            of(*what).filter(|change| change.worse).count(),
            of(*what).count(),
        );
        (all > 0).then(|| format!("{name} {worse}/{}", all - worse))
    };
    row(
        "Worse/better",
        false,
        text::join_truncated(figures.iter().filter_map(tally), 4),
    );
    let differing: u64 = of(What::Code).map(|change| change.weight).sum();
    row(
        "Images",
        false,
        if report.same {
            "all unpack to the same bytes".into()
        } else {
            format!("{differing} new or changed")
        },
    );
    drop(table);
    worst_kernels(cx, report, &figures);
}

fn worst_kernels(cx: &Context, report: &Report, figures: &[(What, &str)]) {
    let mut rows = Vec::new();
    for (what, name) in figures {
        let mut seen = std::collections::HashSet::new();
        let changes = report.changes.iter().filter(|change| {
            change.what == *what && (cx.verbose || (change.worse && seen.insert(&change.name)))
        });
        let value = |value: &Value| {
            value
                .as_f64()
                .filter(|_| *what == What::Occupancy)
                .map_or_else(
                    || word(value),
                    |fraction| format!("{:.0}%", fraction * 100.0),
                )
        };
        rows.extend(
            changes
                .take(if cx.verbose { usize::MAX } else { 2 })
                .map(|change| {
                    let title = Entry(
                        (*name).into(),
                        if change.worse {
                            Tone::Doubtful
                        } else {
                            Tone::Good
                        },
                    );
                    cells![
                        title,
                        text::or_dash(change.arch.as_ref()),
                        value(&change.old),
                        value(&change.new),
                        change.demangled.clone().unwrap_or_default()
                    ]
                }),
        );
    }
    if !rows.is_empty() {
        cx.out.blank();
    }
    let mut table = cx.out.table(vec![
        Column::left("WORST FIRST"),
        Column::left("TARGET"),
        Column::right("OLD"),
        Column::right("NEW"),
        Column::name("KERNEL"),
    ]);
    rows.into_iter()
        .take(if cx.verbose { usize::MAX } else { 6 })
        .for_each(|row| table.row(row));
}
