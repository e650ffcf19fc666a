//! `fatbin select`.

mod screen;

use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::coverage::Relevance;
use fatbinkit::resolve::{self, Choice, Search};
use fatbinkit::toolchain::CompiledBy;
use fatbinkit::{Driver, Fix, Label};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::{Paths, PolicyName, ToolchainArgs, expand_list};
use crate::console::{Console, ExitStatus};
use crate::render::{Record, units, wording};

/// Say which image a GPU takes from each container, and why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin select libk.so --arch h100 --driver 580
  fatbin select k.fatbin --arch 12.0 --jit -o k.cubin")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    /// The GPUs: sm_90, 9.0, h100, gfx942, native, or a list
    #[arg(long, required = true, value_name = "GPU", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// A driver (535.104.05, or 535 for its newest release) or a CUDA version (12.2) [default: one
    /// new enough]
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// How the driver is asked
    #[arg(long, value_enum, ignore_case = true, default_value = "load")]
    policy: PolicyName,
    /// Only these containers, counted from 0 in each file
    #[arg(long, value_name = "N", value_delimiter = ',')]
    container: Vec<usize>,
    /// Write the chosen image; with several containers or GPUs, a directory with one file for each
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write the debug entry that belongs to the chosen cubin
    #[arg(long, value_name = "FILE")]
    debug_out: Option<PathBuf>,
    /// When the container has no cubin for the GPU, look up its key in this resource directory or
    /// file
    #[arg(long, value_name = "DIR")]
    search: Vec<PathBuf>,
    /// Compile the chosen PTX with ptxas
    #[arg(long)]
    jit: bool,
    #[command(flatten)]
    toolchain: ToolchainArgs,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    file: String,
    container: usize,
    source: Option<String>,
    gpu: String,
    /// `native`, `link`, `jit`, `uncertain`, `fails` or `none`.
    outcome: &'static str,
    /// Null when nothing was chosen, or the image came from --search.
    index: Option<usize>,
    arch: Option<String>,
    reason: String,
    role: &'static str,
    /// False for a container that the program can do without, and for embedded code.
    matters: bool,
    min_driver: Option<String>,
    /// Why each other image loses.
    losers: Vec<String>,
    /// The compiler flag that closes a gap.
    fix: Option<String>,
    /// `container`, `search`, `ptxas` or `cache`.
    answered_by: Option<&'static str>,
    /// The file that -o wrote.
    path: Option<String>,
    /// The mangled names of the kernels that are hollow in the chosen image, though a newer image
    /// has a body.
    stale: Vec<String>,
    /// The same, where another image that the GPU could run has one.
    shadowed: Vec<String>,
    /// Whether `fatbin compile` would give it the machine code that it lacks.
    compilable: bool,
}

impl Record for Row {
    const KEY: &'static str = "selections";
}

impl From<&Choice> for Row {
    fn from(choice: &Choice) -> Self {
        let is_from_search = matches!(choice.search, Some(Search::Found(_)));
        let answered_by = match choice.compiled_by {
            Some(CompiledBy::Cache) => Some("cache"),
            Some(_) => Some("ptxas"),
            None if is_from_search => Some("search"),
            None => choice.selection.index().and(Some("container")),
        };
        let (stale, shadowed): (Vec<_>, Vec<_>) = choice
            .defective_kernels
            .iter()
            .partition(|kernel| kernel.is_stale());
        Self {
            file: choice.container.location.to_string(),
            container: choice.container.number,
            source: choice.container.source_name.clone(),
            gpu: choice.gpu.to_string(),
            outcome: choice.selection.outcome().name(),
            index: if is_from_search {
                None
            } else {
                choice.selection.index()
            },
            arch: choice.label.as_ref().and_then(Label::arch),
            reason: reason(choice),
            role: choice.container.role.name(),
            matters: choice.counts,
            min_driver: choice.selection.min_driver().map(|driver| driver.number()),
            losers: units::strings(&choice.rejections),
            fix: choice.fix.as_ref().and_then(Fix::compiler_flag),
            answered_by,
            path: choice.path.as_ref().map(|path| path.display().to_string()),
            stale: stale.iter().map(|kernel| kernel.name.clone()).collect(),
            shadowed: shadowed.iter().map(|kernel| kernel.name.clone()).collect(),
            compilable: choice.is_cured_by_compiling,
        }
    }
}

fn reason(choice: &Choice) -> String {
    let mut clauses = Vec::new();
    if let Some(Search::Found(file)) = &choice.search {
        clauses.push(format!("found by search, in {file}"));
    }
    match choice.compiled_by {
        Some(CompiledBy::Cache) => clauses.push("compiled before, and taken from the cache".into()),
        Some(_) => clauses.push("compiled by ptxas".into()),
        None => {}
    }
    if !clauses.is_empty() {
        return clauses.join("; ");
    }

    if choice.relevance == Relevance::Empty && !choice.selection.is_sure_to_run() {
        return "it holds no kernels and no variables, so nothing is lost".into();
    }
    let reason = wording::reason(choice.selection.why());
    match &choice.search {
        Some(Search::NothingBetter { key }) => {
            format!("{reason}; --search has nothing better for key {key}")
        }
        Some(Search::Forbidden) => format!("{reason}; the descriptor forbids searching"),
        _ => reason,
    }
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let expanded = expand_list(&args.arch)?;
    let mut options = resolve::Options::new(expanded.list.gpus());
    options.driver = args.driver.or(expanded.driver);
    options.policy = args.policy.into();
    options.containers = args.container;
    options.search = args.search;
    options.jit = args.jit;
    options.toolchain = args.toolchain.into();
    options.output = args.output;
    options.debug_output = args.debug_out;
    let report = resolve::resolve(&console.session, &args.input.paths, &options)?;

    add_notes(console, &report, &options);
    if console.out.is_data() {
        let rows: Vec<_> = report.choices().into_iter().map(Row::from).collect();
        console.print_rows(&rows)?;
    } else {
        let answered = report
            .gpus
            .iter()
            .filter(|result| !result.choices.is_empty());
        for (position, result) in answered.enumerate() {
            if position > 0 {
                console.out.blank();
            }
            screen::print(console, &args.input, result, options.driver.as_ref());
        }
    }
    Ok(report.is_served().into())
}

fn add_notes(console: &Console, report: &resolve::Report, options: &resolve::Options) {
    console.note_reading(&report.reading);
    for result in &report.gpus {
        if result.choices.is_empty() && report.reading.has_device_code() {
            let which = if options.containers.is_empty() {
                "here"
            } else {
                "with that number"
            };
            console.note(format!(
                "no container {which} is for {} GPUs such as {}",
                result.gpu.vendor().name(),
                result.gpu
            ));
        }
        for choice in result
            .choices
            .iter()
            .filter(|choice| choice.lacks_debug_entry)
        {
            let container = &choice.container;
            console.note(format!(
                "{}: {} has no debug entry for {}",
                container.location,
                container.title(),
                units::or_dash(choice.label.as_ref())
            ));
        }
    }
    for remark in &report.remarks {
        console.note(remark);
    }
}
