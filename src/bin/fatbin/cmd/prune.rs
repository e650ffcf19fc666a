//! `fatbin prune`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::arch::MinDriver;
use fatbinkit::edit::{self, Destination};
use fatbinkit::text::{count, with_commas};
use fatbinkit::{Compression, ErrorKind, output, prune};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::{arch_list, one_of};
use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::units::{join, percent, size};
use crate::render::{Column, Record, Table, Tone, styled};

/// Drop the images that the listed GPUs would never take
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin prune libtorch_cuda.so --arch 9.0 -o small/libtorch_cuda.so
  fatbin prune pkg.whl --arch \"8.0;9.0\" --keep-ptx --dry-run")]
pub struct Args {
    /// A fatbin, bundle, object, static or shared library, executable or wheel
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// The GPUs that must keep running what they run now
    #[arg(long, required = true, value_name = "LIST", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// The file to write, or a directory to write it into
    #[arg(short, long, value_name = "OUT", required_unless_present_any = ["in_place", "dry_run"])]
    output: Option<PathBuf>,
    /// Replace the file, atomically and with its owner, mode and attributes
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Print the saving and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also keep the best PTX for later GPUs
    #[arg(long)]
    keep_ptx: bool,
    /// Also recompress what is kept
    #[arg(long, ignore_case = true, value_parser = one_of(CODECS, Compression::name))]
    compress: Option<Compression>,
}

const CODECS: &[Compression] = &[Compression::Zstd, Compression::Lz4];

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The input's bytes.
    before: u64,
    /// The output's bytes.
    after: u64,
    /// Null with --dry-run.
    output: Option<String>,
    targets: Vec<TargetRow>,
}

#[derive(Serialize, JsonSchema)]
struct TargetRow {
    arch: String,
    kept: usize,
    dropped: usize,
    dropped_size: u64,
}

impl Record for TargetRow {
    const KEY: &'static str = "targets";
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let destination = match &args.output {
        _ if args.dry_run => Destination::Nowhere,
        Some(path) => Destination::File(path.clone()),
        None => Destination::InPlace,
    };
    let mut options = prune::Options::new(arch_list(&args.arch)?, destination);
    options.keep_ptx = args.keep_ptx;
    options.compression = args.compress;
    let report = prune::prune(&console.session, &args.path, &options).inspect_err(|error| {
        if error.kind() == ErrorKind::OutputIsInput {
            console.note("--in-place replaces the input");
        }
    })?;

    let input = args.path.display();
    let Some(result) = &report.result else {
        let cause = if report.has_device_code {
            format!("nothing in it serves {}", join(&report.unserved))
        } else {
            "no device code".into()
        };
        console.refusal(&format!("{input}: {cause}, so nothing was written"));
        return Ok(ExitStatus::No);
    };
    add_notes(console, &report, result, args.compress);

    let data = Report::new(&report, result);
    console.print_report(&data, &data.targets)?;
    print_targets(console, &data.targets);
    let change = format!(
        "from {} to {} ({})",
        size(data.before),
        size(data.after),
        percent(data.after, data.before)
    );
    let summary = match &result.output {
        Some(path) => format!("Wrote {}: {change}", output::describe(path)),
        None => format!("{input} would go {change}; nothing was written"),
    };
    console.out.blank();
    console.out.styled(Tone::Heading, &summary);
    Ok(ExitStatus::Yes)
}

impl Report {
    fn new(report: &prune::Report, result: &edit::Report) -> Self {
        let mut targets = Vec::new();
        for (label, count) in &report.targets {
            targets.push(TargetRow {
                arch: label.to_string(),
                kept: count.kept,
                dropped: count.dropped,
                dropped_size: count.dropped_size,
            });
        }
        Self {
            before: result.old_size,
            after: result.new_size,
            output: result
                .output
                .as_ref()
                .map(|path| path.display().to_string()),
            targets,
        }
    }
}

fn add_notes(
    console: &Console,
    report: &prune::Report,
    result: &edit::Report,
    compression: Option<Compression>,
) {
    for remark in &result.remarks {
        console.note(remark);
    }
    let kinds = report.targets.keys().map(|label| label.kind);
    let always_kept: BTreeSet<_> = kinds
        .filter(|kind| !kind.has_selection_rules())
        .map(|kind| kind.name())
        .collect();
    if !always_kept.is_empty() {
        console.note(format!(
            "kept every {} image, since the rules for choosing them are not known",
            join(always_kept)
        ));
    }
    if report.untouched > 0 {
        console.note(format!(
            "left alone {}: embedded, bare or for another vendor",
            count(report.untouched, "container")
        ));
    }
    for (gpu, &gaps) in &report.gaps {
        console.note(format!(
            "{} had nothing for {gpu} to begin with; `fatbin check` names them",
            count(gaps, "container")
        ));
    }
    if compression == Some(Compression::Zstd)
        && let Some(before) = report.min_driver_before
    {
        let zstd = MinDriver::ZSTD;
        if before < zstd {
            console.note(format!(
                "zstd raises the oldest driver from {} to {zstd}",
                before.number()
            ));
        } else {
            console.note(format!(
                "zstd needs driver {}, and the code needs {} anyway",
                zstd.number(),
                before.number()
            ));
        }
    }
}

fn print_targets(console: &Console, targets: &[TargetRow]) {
    let columns = vec![
        Column::left("TARGET"),
        Column::right("KEPT"),
        Column::right("DROPPED"),
        Column::right("FREED"),
    ];
    let mut table = Table::new(&console.out, columns);
    for row in targets {
        let tone = if row.kept > 0 {
            Tone::Good
        } else {
            Tone::Faint
        };
        table.row(cells![
            styled(&row.arch, tone),
            with_commas(row.kept as u64),
            with_commas(row.dropped as u64),
            size(row.dropped_size)
        ]);
    }
    table.finish();
}
