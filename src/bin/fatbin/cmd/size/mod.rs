//! `fatbin size`.

mod screen;

use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::arch::MinDriver;
use fatbinkit::size::{self, CompressionEstimate, Fallback, TargetRemoval};
use fatbinkit::text::{join_truncated, with_commas};
use fatbinkit::{NamePattern, demangle, output};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::{NAME_HELP, Paths};
use crate::console::{Console, ExitStatus};
use crate::render::{Record, treemap, units};

/// x86-64 code reaches its data by signed 32-bit offsets, so a link fails when that much lies
/// between them.
const LINK_LIMIT: u64 = 2 << 30;
const NEAR_LINK_LIMIT: u64 = LINK_LIMIT / 4 * 3;
const TABLE_ROWS: usize = 20;

/// Show where the bytes go, by target, file, source, kernel or section
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin size torch.whl
  fatbin size libk.so --by template --top 10
  fatbin size libk.so --by section
  fatbin size torch.whl --html size.html")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    /// What a row stands for
    #[arg(long, value_enum, ignore_case = true, default_value = "arch")]
    by: Grouping,
    #[arg(long, help = NAME_HELP)]
    name: Option<NamePattern>,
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
    Section,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The input files' bytes; for a wheel or a tar archive, its members'; with `--name`, those
    /// functions'. The rows' `stored_size` adds up to it.
    total: u64,
    /// The size of the archives as given, when any was.
    download_size: Option<u64>,
    rows: Vec<Row>,
    /// By target: what dropping each would do.
    dropping: Vec<Dropping>,
    /// By target: what `prune --compress zstd` would do. Otherwise null.
    compressing: Option<Compressing>,
    /// Null when they were not looked for.
    duplicates: Option<Vec<Duplicate>>,
}

#[derive(Serialize, JsonSchema)]
struct Row {
    /// In parentheses for bytes that belong to no target, file, source or kernel. A kernel's name
    /// is mangled.
    name: String,
    /// For a kernel or a section in a compressed image, an estimate.
    stored_size: u64,
    size: u64,
    demangled: Option<String>,
    #[serde(skip)]
    is_remainder: bool,
}

impl Record for Row {
    const KEY: &'static str = "rows";
}

#[derive(Serialize, JsonSchema)]
struct Dropping {
    arch: String,
    /// Stored bytes, without embedded code, which a build flag does not remove.
    saves: u64,
    /// The GPUs that would take another cubin.
    to_other_image: Vec<String>,
    to_jit: Vec<String>,
    /// The GPUs for which at least one container would have nothing.
    to_nothing: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Compressing {
    /// Stored bytes, estimated from a sample.
    saves: u64,
    /// The oldest driver that the sampled code needs now, and would need then.
    min_driver_before: Option<String>,
    min_driver_after: Option<String>,
}

impl From<&CompressionEstimate> for Compressing {
    fn from(estimate: &CompressionEstimate) -> Self {
        let before = estimate.min_driver_before;
        let after = before.map(|before| before.max(MinDriver::ZSTD));
        Self {
            saves: estimate.saves,
            min_driver_before: before.map(|driver| driver.number().to_string()),
            min_driver_after: after.map(|driver| driver.number().to_string()),
        }
    }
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

impl From<&TargetRemoval> for Dropping {
    fn from(removal: &TargetRemoval) -> Self {
        let mut row = Self {
            arch: removal.arch.clone(),
            saves: removal.saves,
            to_other_image: Vec::new(),
            to_jit: Vec::new(),
            to_nothing: Vec::new(),
        };
        for (gpu, fallback) in &removal.fallbacks {
            let list = match fallback {
                Fallback::Image(_) => &mut row.to_other_image,
                Fallback::Jit => &mut row.to_jit,
                _ => &mut row.to_nothing,
            };
            list.push(gpu.report_name());
        }
        row
    }
}

impl From<&size::Duplicate> for Duplicate {
    fn from(duplicate: &size::Duplicate) -> Self {
        Self {
            file: duplicate.location.to_string(),
            name: duplicate.name.clone(),
            demangled: duplicate.demangled.clone(),
            copies: duplicate.copies,
            wasted_size: duplicate.wasted_size,
            archs: duplicate.archs.clone(),
            sources: duplicate.sources.clone(),
        }
    }
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let paths = &args.input.paths;
    if let Some(page) = &args.html {
        output::refuse_if_input(page, paths)?;
    }
    let mut options = size::Options::default();
    options.by = match args.by {
        Grouping::Arch => size::Grouping::Arch,
        Grouping::File => size::Grouping::File,
        Grouping::Source => size::Grouping::Source,
        Grouping::Kernel => size::Grouping::Kernel,
        Grouping::Template => size::Grouping::Template,
        Grouping::Section => size::Grouping::Section,
    };
    options.name = args.name.clone();
    options.duplicates = args.duplicates;
    options.tree = args.html.is_some();
    let report = size::measure(&console.session, paths, &options);

    if let (Some(page), Some(tree)) = (&args.html, &report.tree) {
        let title = join_truncated(paths.iter().map(|path| path.display()), 3);
        console
            .session
            .write_file(page, treemap::page(tree, &title).as_bytes())?;
    }
    let status = if args.name.is_some() {
        console.conclude_listing(&report.reading, report.rows.len(), "kernel")
    } else {
        console.note_reading(&report.reading);
        report.reading.has_device_code().into()
    };
    console.note_nearest(&report.nearest);
    if report.object_size >= NEAR_LINK_LIMIT {
        let size = units::size(report.object_size);
        let share = units::percent(report.object_size, LINK_LIMIT);
        console.note(format!(
            "warning: the objects take {size} in all, {share} of the 2 GiB at which links fail \
             with relocation overflows; drop a target or compress"
        ));
    }

    let default_top = if console.out.is_data() {
        usize::MAX
    } else {
        console.at_most(TABLE_ROWS)
    };
    let rows = top_rows(&report.rows, args.top.unwrap_or(default_top), args.by);
    screen::print(console, args, &report, &rows);
    let data = Report {
        total: report.total,
        download_size: report.download_size,
        rows,
        dropping: report.removals.iter().map(Dropping::from).collect(),
        compressing: report.compression.as_ref().map(Compressing::from),
        duplicates: report
            .duplicates
            .map(|all| all.iter().map(Duplicate::from).collect()),
    };
    console.print_report(&data, &data.rows)?;
    Ok(status)
}

/// The first `top` rows, and one for all the others.
fn top_rows(all: &[size::Row], top: usize, by: Grouping) -> Vec<Row> {
    let (first, others) = all.split_at(top.min(all.len()));
    let mut rows = Vec::new();
    for row in first {
        let is_kernel = by == Grouping::Kernel && !row.is_remainder;
        rows.push(Row {
            name: row.name.clone(),
            stored_size: row.stored_size,
            size: row.size,
            demangled: is_kernel.then(|| demangle::full(&row.name)),
            is_remainder: row.is_remainder,
        });
    }
    if !others.is_empty() {
        rows.push(Row {
            name: format!("({} others)", with_commas(others.len() as u64)),
            stored_size: others.iter().map(|row| row.stored_size).sum(),
            size: others
                .iter()
                .map(|row| row.size)
                .fold(0, u64::saturating_add),
            demangled: None,
            is_remainder: true,
        });
    }
    rows
}
