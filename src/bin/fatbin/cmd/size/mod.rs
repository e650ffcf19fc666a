//! `size`: where every byte of the input goes.

mod dropping;
mod ledger;
mod treemap;

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::{Context, ExitStatus};
use crate::options::Paths;
use crate::output::{Column, Entry, Record, Tone, file, text};
use crate::{cells, demangle, input};
use dropping::Dropping;
use ledger::Ledger;

/// x86-64 code reaches its data by signed 32-bit offsets, so a link fails when that much lies between them.
const LINK_LIMIT: u64 = 2 << 30;

/// Show where the bytes go, by target, file, source file, kernel or template
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin size torch.whl\n  fatbin size libk.so --by template --top 10\n  fatbin size torch.whl --html size.html"
)]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// What a row stands for
    #[arg(long, value_enum, ignore_case = true, default_value = "arch")]
    by: Grouping,
    /// Rows to show before "others" [default: 20 in tables, all in JSON and CSV]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Find kernels that several source files repeat; implied by --by source, kernel and template
    #[arg(long)]
    duplicates: bool,
    /// Also write a self-contained page with a zoomable treemap
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Grouping {
    #[value(alias = "target")]
    Arch,
    File,
    Source,
    Kernel,
    Template,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The input files' bytes; for a wheel or a tar archive, its members'. The rows' `stored_size` adds up to it.
    total: u64,
    /// The size of the archives as given, when any was.
    download_size: Option<u64>,
    rows: Vec<Row>,
    /// By target: what dropping each would do.
    dropping: Vec<Dropping>,
    /// Null when they were not looked for.
    duplicates: Option<Vec<Duplicate>>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
struct Row {
    /// In parentheses for bytes that belong to no target, file, source or kernel. A kernel's name is mangled.
    name: String,
    /// For a kernel in a compressed image, an estimate.
    stored_size: u64,
    size: u64,
    demangled: Option<String>,
}

impl Record for Row {
    const KEY: &'static str = "rows";
}

#[derive(Serialize, JsonSchema)]
struct Duplicate {
    file: String,
    name: String,
    demangled: String,
    /// For each target.
    copies: usize,
    /// The stored bytes of all copies but one, over all targets.
    wasted_size: u64,
    archs: Vec<String>,
    sources: Vec<String>,
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let paths = &options.input.paths;
    options
        .html
        .iter()
        .try_for_each(|path| file::refuse_input_as_output(path, paths))?;
    let mut ledger = Ledger::new(cx, options);
    let (mut fallbacks, mut unpacked, mut linker_input) =
        (dropping::Fallbacks::default(), vec![false; paths.len()], 0);
    let has_code = input::walk_noting(cx, paths, |binary| {
        ledger.add(&binary);
        let path = &paths[binary.path_index];
        unpacked[binary.path_index] |= path.metadata().is_ok_and(|metadata| {
            metadata.is_file()
                && !binary.is_library
                && (binary.size != metadata.len() || binary.name != input::display(path))
        });
        linker_input += binary
            .files
            .iter()
            .filter(|file| file.host.shape() == fatbinkit::internal::HostKind::Object)
            .map(|file| file.host.source().len())
            .sum::<u64>();
        if options.by == Grouping::Arch {
            fallbacks.add(&binary);
        }
    });
    let downloads = paths
        .iter()
        .zip(&unpacked)
        .filter(|(_, is_unpacked)| **is_unpacked)
        .filter_map(|(path, _)| path.metadata().ok());
    let download_size = downloads
        .map(|metadata| metadata.len())
        .reduce(|a, b| a + b);
    if let Some(path) = &options.html {
        file::write(
            path,
            ledger
                .tree
                .page(&text::join_truncated(
                    paths.iter().map(|path| input::display(path)),
                    3,
                ))
                .as_bytes(),
        )?;
    }
    let (has_estimates, (mut rows, duplicates)) = (ledger.has_estimates, ledger.finish());
    let total = rows.iter().map(|row| row.stored_size).sum();
    let default_top = if cx.out.is_data() || cx.verbose {
        usize::MAX
    } else {
        20
    };
    let rest = rows.split_off(options.top.unwrap_or(default_top).min(rows.len()));
    if options.by == Grouping::Kernel {
        rows.iter_mut()
            .filter(|row| !row.name.starts_with('('))
            .for_each(|row| row.demangled = Some(demangle::full(&row.name)));
    }
    if !rest.is_empty() {
        let (stored_size, size) = (
            rest.iter().map(|row| row.stored_size).sum(),
            rest.iter().map(|row| row.size).fold(0, u64::saturating_add),
        );
        rows.push(Row {
            name: format!(
                "({} others)",
                fatbinkit::internal::with_commas(rest.len() as u64)
            ),
            stored_size,
            size,
            demangled: None,
        });
    }
    let report = Report {
        total,
        download_size,
        rows,
        dropping: fallbacks.finish(),
        duplicates,
    };
    cx.out.report(&report, &report.rows);
    print(cx, options, &report, has_estimates);
    if linker_input >= LINK_LIMIT / 4 * 3 {
        let sizes = format!(
            "{} in all, {} of",
            text::size(linker_input),
            text::percent(linker_input, LINK_LIMIT)
        );
        cx.note(format!("warning: the objects take {sizes} the 2 GiB at which links fail with relocation overflows; drop a target or compress"));
    }
    Ok(has_code.into())
}

fn bar(part: u64, whole: u64) -> String {
    const CELLS: f64 = 12.0;
    let eighths = (CELLS * 8.0 * part as f64 / whole.max(1) as f64).round() as usize;
    format!(
        "{}{}",
        "█".repeat(eighths / 8),
        ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
    )
}

fn print(cx: &Context, options: &Options, report: &Report, has_estimates: bool) {
    let name = match options.by {
        Grouping::Arch => Column::left("TARGET"),
        Grouping::File => Column::path("FILE"),
        Grouping::Source => Column::path("SOURCE"),
        Grouping::Kernel => Column::name("KERNEL"),
        Grouping::Template => Column::name("TEMPLATE"),
    };
    let mut table = cx.out.table(vec![
        Column::right("STORED"),
        Column::right("UNPACKED"),
        Column::right("SHARE"),
        Column::left(""),
        name,
    ]);
    let largest = report
        .rows
        .iter()
        .map(|row| row.stored_size)
        .max()
        .unwrap_or(0);
    for row in &report.rows {
        let tone = if row.name.starts_with('(') {
            Tone::Faint
        } else {
            Tone::Plain
        };
        let name = Entry(
            row.demangled.clone().unwrap_or_else(|| row.name.clone()),
            tone,
        );
        table.row(cells![
            text::size(row.stored_size),
            text::size(row.size),
            text::percent(row.stored_size, report.total),
            Entry(bar(row.stored_size, largest), tone),
            name
        ]);
    }
    let unpacked = report
        .rows
        .iter()
        .map(|row| row.size)
        .fold(0, u64::saturating_add);
    let download = report
        .download_size
        .map(|size| format!(" ({} to download)", text::size(size)));
    let total = [
        text::size(report.total),
        text::size(unpacked),
        String::new(),
        String::new(),
        format!("total{}", download.unwrap_or_default()),
    ];
    table.row(
        total
            .into_iter()
            .map(|cell| Entry(cell, Tone::Heading))
            .collect(),
    );
    drop(table);
    if has_estimates && matches!(options.by, Grouping::Kernel | Grouping::Template) {
        cx.out.styled(
            Tone::Faint,
            "A kernel's stored share of a compressed image is an estimate, by its unpacked size.",
        );
    }
    dropping::print(cx, &report.dropping);
    if let Some(duplicates) = report
        .duplicates
        .as_ref()
        .filter(|duplicates| !duplicates.is_empty())
    {
        let wasted = text::size(
            duplicates
                .iter()
                .map(|duplicate| duplicate.wasted_size)
                .sum(),
        );
        cx.out.blank();
        cx.out.styled(
            Tone::Heading,
            &format!(
                "Duplicated across source files: {}, wasting {wasted}",
                text::count(duplicates.len(), "kernel")
            ),
        );
        let mut table = cx.out.table(vec![
            Column::right("WASTED"),
            Column::right("COPIES"),
            Column::name("KERNEL"),
            Column::path("IN"),
        ]);
        for duplicate in duplicates
            .iter()
            .take(if cx.verbose { usize::MAX } else { 5 })
        {
            table.row(cells![
                text::size(duplicate.wasted_size),
                duplicate.copies.to_string(),
                &duplicate.demangled,
                text::join_truncated(&duplicate.sources, 2)
            ]);
        }
    }
    options
        .html
        .iter()
        .for_each(|path| cx.out.line(&format!("Wrote {}", path.display())));
}
