//! `fatbin link`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::link::{self, Part, Status};
use fatbinkit::text::join_truncated;
use fatbinkit::{Driver, Gpu, Label, Location, Outcome, Policy, demangle};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::{Paths, ToolchainArgs, one_gpu};
use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::{Column, Record, Table, Tone, styled, units, wording};

/// Link device code into one cubin, as the driver would
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  fatbin link main.o helpers.ptx libmath.a --arch h100 -o program.cubin"
)]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    /// The GPU to link for
    #[arg(long, value_name = "GPU")]
    arch: String,
    /// The cubin to write
    #[arg(short, long, value_name = "OUT", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// How an image is chosen from each container
    #[arg(long, value_enum, ignore_case = true, default_value = "link")]
    policy: LinkPolicy,
    /// Refuse what this driver's linker would refuse
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// Show the plan and write nothing; needs none of NVIDIA's programs
    #[arg(long)]
    dry_run: bool,
    /// The nvlink to use [default: from PATH, CUDA_HOME or NVIDIA's pip package]
    #[arg(long, value_name = "PATH")]
    nvlink: Option<PathBuf>,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LinkPolicy {
    Link,
    PreferPtx,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    file: String,
    container: usize,
    source: Option<String>,
    gpu: String,
    outcome: &'static str,
    index: Option<usize>,
    arch: Option<String>,
    reason: String,
    /// False too for a library member that nothing needs.
    linked: bool,
    /// The names that it needs and no input defines.
    unresolved: Vec<String>,
}

impl Record for Row {
    const KEY: &'static str = "selections";
}

impl Row {
    fn new(part: &Part, gpu: &Gpu) -> Self {
        Self {
            file: part.container.location.to_string(),
            container: part.container.number,
            source: part.container.source_name.clone(),
            gpu: gpu.to_string(),
            outcome: part.selection.outcome().name(),
            index: part.selection.index(),
            arch: part.label.as_ref().and_then(Label::arch),
            reason: reason(part),
            linked: part.is_linked,
            unresolved: part.unresolved.clone(),
        }
    }
}

fn reason(part: &Part) -> String {
    match part.selection.outcome() {
        Outcome::Jit => "compiled by ptxas first".into(),
        _ => wording::reason(part.selection.why()),
    }
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let mut options = link::Options::new(one_gpu(&args.arch)?);
    options.driver = args.driver;
    options.policy = match args.policy {
        LinkPolicy::Link => Policy::Link,
        LinkPolicy::PreferPtx => Policy::PreferPtx,
    };
    options.output = if args.dry_run { None } else { args.output };
    options.nvlink = args.nvlink;
    options.toolchain = args.toolchain.into();
    let report = link::link(&console.session, &args.input.paths, &options)?;

    let gpu = &options.gpu;
    print_plan(console, &report.parts);
    note_what_is_missing(console, &report, gpu);
    match (report.status, &options.output) {
        (Status::Written(size), Some(path)) => {
            console.out.blank();
            console.out.line(&format!(
                "Wrote {}: {gpu}, {}",
                fatbinkit::output::describe(path),
                units::size(size)
            ));
        }
        (Status::Planned, _) => {}
        (Status::NoCode, _) => console.note(format!(
            "no input has code for {gpu}, so nothing was linked"
        )),
        _ => console.note("nothing was linked"),
    }
    let rows: Vec<_> = report
        .parts
        .iter()
        .map(|part| Row::new(part, gpu))
        .collect();
    console.print_rows(&rows)?;
    Ok(matches!(report.status, Status::Written(_) | Status::Planned).into())
}

fn print_plan(console: &Console, parts: &[Part]) {
    let columns = vec![
        Column::path("INPUT"),
        Column::left("RESULT"),
        Column::left("IMAGE"),
        Column::wrapped("WHY"),
    ];
    let mut table = Table::new(&console.out, columns);
    for part in parts {
        let outcome = part.selection.outcome();
        let is_unused = !part.is_linked && part.label.is_some() && outcome != Outcome::Fails;
        let (result, why) = if is_unused {
            (
                styled("unused", Tone::Faint),
                "nothing needs this member".into(),
            )
        } else {
            (wording::outcome_cell(outcome), reason(part))
        };
        table.row(cells![
            part.container.location.to_string(),
            result,
            units::or_dash(part.label.as_ref()),
            why
        ]);
    }
    table.finish();
}

fn note_what_is_missing(console: &Console, report: &link::Report, gpu: &Gpu) {
    console.note_reading(&report.reading);
    for file in &report.without_code {
        console.note(format!(
            "warning: {file} adds nothing for {gpu}; the driver would silently drop it"
        ));
    }
    let mut needed_by: BTreeMap<&str, Vec<&Location>> = BTreeMap::new();
    for part in &report.parts {
        for name in &part.unresolved {
            needed_by
                .entry(name)
                .or_default()
                .push(&part.container.location);
        }
    }
    for (name, files) in needed_by {
        let demangled = demangle::full(name);
        let readable = if demangled == name {
            String::new()
        } else {
            format!(" ({demangled})")
        };
        console.note(format!(
            "unresolved: {name}{readable}, needed by {}",
            join_truncated(files, 4)
        ));
    }
    for remark in &report.remarks {
        console.note(remark);
    }
}
