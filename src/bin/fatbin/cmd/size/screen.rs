//! `size` for people.

use fatbinkit::output;
use fatbinkit::size::{Duplicate, Fallback, Report, TargetRemoval};
use fatbinkit::text::{base_name, count, join_truncated};

use super::{Args, Grouping, Row};
use crate::cells;
use crate::console::Console;
use crate::render::units::{percent, size};
use crate::render::{Column, Table, Tone, group_by, styled, wording};

const BAR_COLUMNS: f64 = 12.0;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// Compression is suggested when it saves this percentage of the whole.
const WORTHWHILE_SAVING: u64 = 5;
const LISTED_DUPLICATES: usize = 5;

pub(super) fn print(console: &Console, args: &Args, report: &Report, rows: &[Row]) {
    if args.name.is_some() && rows.is_empty() {
        return;
    }
    print_rows(console, args, report, rows);
    let divides_images = args.name.is_some()
        || matches!(
            args.by,
            Grouping::Kernel | Grouping::Template | Grouping::Section
        );
    if report.has_estimates && divides_images {
        console.out.styled(
            Tone::Faint,
            "A row's stored share of a compressed image is an estimate, by its unpacked size.",
        );
    }
    print_removals(console, &report.removals);
    print_compression(console, report);
    print_duplicates(console, report.duplicates.as_deref().unwrap_or_default());
    if let Some(page) = &args.html {
        console
            .out
            .line(&format!("Wrote {}", output::describe(page)));
    }
}

fn bar(part: u64, whole: u64) -> String {
    let eighths = (BAR_COLUMNS * 8.0 * part as f64 / whole.max(1) as f64).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

fn print_rows(console: &Console, args: &Args, report: &Report, rows: &[Row]) {
    let name_column = match args.by {
        Grouping::Arch => Column::left("TARGET"),
        Grouping::File => Column::path("FILE"),
        Grouping::Source => Column::path("SOURCE"),
        Grouping::Kernel => Column::cpp_name("KERNEL"),
        Grouping::Template => Column::cpp_name("TEMPLATE"),
        Grouping::Section => Column::left("CONTENT"),
    };
    let columns = vec![
        Column::right("STORED"),
        Column::right("UNPACKED"),
        Column::right("SHARE"),
        Column::left(""),
        name_column,
    ];
    let mut table = Table::new(&console.out, columns);

    let largest = rows.iter().map(|row| row.stored_size).max().unwrap_or(0);
    for row in rows {
        let tone = if row.is_remainder {
            Tone::Faint
        } else {
            Tone::Plain
        };
        table.row(cells![
            size(row.stored_size),
            size(row.size),
            percent(row.stored_size, report.total),
            styled(bar(row.stored_size, largest), tone),
            styled(row.demangled.as_ref().unwrap_or(&row.name), tone),
        ]);
    }

    let unpacked = rows.iter().map(|row| row.size).fold(0, u64::saturating_add);
    let name = match report.download_size {
        Some(bytes) if args.name.is_none() => format!("total ({} to download)", size(bytes)),
        _ => "total".into(),
    };
    let total = [
        size(report.total),
        size(unpacked),
        String::new(),
        String::new(),
        name,
    ];
    table.row(total.map(|text| styled(text, Tone::Heading)).into());
    table.finish();
}

fn print_removals(console: &Console, removals: &[TargetRemoval]) {
    let Some(largest) = removals.first() else {
        return;
    };
    console.out.blank();
    let columns = vec![
        Column::left("DROPPING"),
        Column::right("SAVES"),
        Column::wrapped("AND THEN"),
    ];
    let mut table = Table::new(&console.out, columns);
    // What saves next to nothing is not worth the lines.
    let least_saving = if console.verbose {
        0
    } else {
        largest.saves / 100
    };
    for removal in removals
        .iter()
        .filter(|removal| removal.saves >= least_saving)
    {
        let loses_gpus = removal
            .fallbacks
            .values()
            .any(|fallback| *fallback == Fallback::Nothing);
        let tone = if loses_gpus {
            Tone::Doubtful
        } else {
            Tone::Plain
        };
        table.row(cells![
            &removal.arch,
            size(removal.saves),
            styled(consequences(removal), tone)
        ]);
    }
    table.finish();
}

fn consequences(removal: &TargetRemoval) -> String {
    if removal.fallbacks.is_empty() {
        return "no GPU is affected".into();
    }
    let mut groups = group_by(removal.fallbacks.keys().cloned(), |gpu| {
        &removal.fallbacks[gpu]
    });
    groups.sort();
    let mut clauses = Vec::new();
    for (fallback, gpus) in groups {
        let gpus = wording::gpu_list(&gpus);
        clauses.push(match fallback {
            Fallback::Image(label) => format!("{gpus}: {label} instead"),
            Fallback::Jit => format!("{gpus}: JIT"),
            _ => format!("{gpus}: nothing"),
        });
    }
    clauses.join("; ")
}

fn print_compression(console: &Console, report: &Report) {
    let Some(estimate) = &report.compression else {
        return;
    };
    let least_saving = report.total * WORTHWHILE_SAVING / 100;
    if estimate.saves == 0 || (estimate.saves < least_saving && !console.verbose) {
        return;
    }
    let when = if report.download_size.is_some() {
        " once installed"
    } else {
        ""
    };
    console.out.blank();
    console.out.line(&format!(
        "`fatbin prune --compress zstd` would save about {}{when}.",
        size(estimate.saves)
    ));
    if let Some(before) = estimate.min_driver_before {
        console
            .out
            .line(&format!("{}.", wording::zstd_and_driver(before)));
    }
}

fn print_duplicates(console: &Console, duplicates: &[Duplicate]) {
    if duplicates.is_empty() {
        return;
    }
    let kernels = count(duplicates.len(), "kernel");
    let wasted = size(
        duplicates
            .iter()
            .map(|duplicate| duplicate.wasted_size)
            .sum(),
    );
    console.out.blank();
    console.out.styled(
        Tone::Heading,
        &format!("Duplicated across source files: {kernels}, wasting {wasted}"),
    );

    let columns = vec![
        Column::right("WASTED"),
        Column::right("COPIES"),
        Column::cpp_name("KERNEL"),
        Column::wrapped("IN"),
    ];
    let mut table = Table::new(&console.out, columns);
    for duplicate in duplicates.iter().take(console.at_most(LISTED_DUPLICATES)) {
        let sources = duplicate.sources.iter().map(|source| base_name(source));
        table.row(cells![
            size(duplicate.wasted_size),
            duplicate.copies.to_string(),
            &duplicate.demangled,
            join_truncated(sources, 2)
        ]);
    }
    table.finish();
}
