//! `fatbin kernels`.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::Result;
use fatbinkit::arch::{Occupancy, OccupancyLimit};
use fatbinkit::kernels::{self, Kernel, NamePattern, Options};
use fatbinkit::text::{count, parse_size, with_commas};
use fatbinkit::{Body, Function, StackSize};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::{FilterArgs, NAME_HELP, Paths};
use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::units::{or_dash, size};
use crate::render::{Cell, Column, Record, Table, Tone, escape, styled};

/// Terminals narrower than these get fewer columns.
const MEDIUM_WIDTH: usize = 100;
const FULL_WIDTH: usize = 140;

/// List each kernel's registers, memory, spills and occupancy
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin kernels libk.so --for h100 --sort registers --top 10
  fatbin kernels libk.so --for h100 --hollow
  fatbin kernels k.cubin --names")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    #[arg(long, help = NAME_HELP)]
    name: Option<NamePattern>,
    /// Put the worst first, or sort by name
    #[arg(long, value_enum, ignore_case = true)]
    sort: Option<Sort>,
    /// Only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Only kernels that compute nothing, such as empty stubs and traps, with what they print
    #[arg(long)]
    hollow: bool,
    /// Include device functions
    #[arg(long)]
    functions: bool,
    /// Print each mangled name once, on a line of its own
    #[arg(long)]
    names: bool,
    /// Threads per block, for occupancy [default: the kernel's launch bound, else 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    block_size: Option<u64>,
    /// Dynamic shared memory per block, for occupancy
    #[arg(long, value_name = "SIZE", default_value = "0", value_parser = parse_size)]
    dynamic_shared: u64,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Sort {
    Name,
    #[value(alias = "regs")]
    Registers,
    Shared,
    Stack,
    Spills,
    #[value(alias = "size", alias = "code_size", alias = "code")]
    CodeSize,
    Occupancy,
}

impl From<Sort> for kernels::Sort {
    fn from(sort: Sort) -> Self {
        match sort {
            Sort::Name => Self::Name,
            Sort::Registers => Self::Registers,
            Sort::Shared => Self::Shared,
            Sort::Stack => Self::Stack,
            Sort::Spills => Self::Spills,
            Sort::CodeSize => Self::CodeSize,
            Sort::Occupancy => Self::Occupancy,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    file: String,
    container: usize,
    index: usize,
    arch: Option<String>,
    /// Mangled.
    name: String,
    demangled: Arc<str>,
    /// On AMD, vector registers.
    registers: Option<u32>,
    /// Static shared memory as declared; on AMD, LDS.
    shared: Option<u64>,
    /// Bytes per thread, or null when it is unbounded or not recorded; on AMD, scratch.
    stack: Option<u64>,
    /// Spill and refill instructions; on AMD, spilled registers.
    spills: Option<u32>,
    code_size: Option<u64>,
    /// Resident warps as a share of the SM's most, from 0 to 1.
    occupancy: Option<f64>,
    blocks_per_sm: Option<u32>,
    limited_by: Option<&'static str>,
    /// The threads per block that the occupancy is for.
    block_size: Option<u64>,
    is_kernel: bool,
    unbounded_stack: bool,
    /// AMD's scalar registers.
    sgprs: Option<u32>,
    barriers: Option<u32>,
    /// Each as `bank:bytes`.
    constant_banks: Vec<String>,
    max_threads: Option<u64>,
    required_threads: Option<u64>,
    /// As `XxYxZ`.
    cluster: Option<String>,
    /// Each as `offset:bytes`.
    parameters: Option<Vec<String>>,
    source: Option<String>,
    /// `real`, `unknown`, or for a hollow kernel `empty`, `printf`, `assert`, `trap` or `gutted`.
    /// Null for a device function.
    body: Option<&'static str>,
    /// What a hollow kernel prints.
    message: Option<String>,
}

impl Record for Row {
    const KEY: &'static str = "kernels";
}

impl From<Kernel> for Row {
    fn from(kernel: Kernel) -> Self {
        let Kernel {
            image,
            function,
            occupancy,
            ..
        } = kernel;
        Self {
            file: image.container.location.to_string(),
            container: image.container.number,
            index: image.index,
            arch: image.label.arch(),
            name: function.name,
            demangled: kernel.demangled,
            registers: function.registers,
            shared: function.shared,
            stack: function.stack,
            spills: function.spills,
            code_size: function.code_size,
            occupancy: occupancy.map(|occupancy| occupancy.fraction),
            blocks_per_sm: occupancy.map(|occupancy| occupancy.blocks),
            limited_by: occupancy.map(|occupancy| occupancy.limited_by.name()),
            block_size: occupancy.and(Some(kernel.block_size)),
            is_kernel: function.is_kernel,
            unbounded_stack: function.has_unbounded_stack,
            sgprs: function.scalar_registers,
            barriers: function.barriers,
            constant_banks: pairs(&function.constant_banks),
            max_threads: function.max_threads,
            required_threads: function.required_threads,
            cluster: function.cluster.map(cluster_shape),
            parameters: function.parameters.as_deref().map(pairs),
            source: image.container.source_name.clone(),
            body: kernel.body.map(Body::name),
            message: kernel.message,
        }
    }
}

/// Banks or parameters, each as `place:bytes`.
fn pairs(pairs: &[(impl std::fmt::Display, u64)]) -> Vec<String> {
    pairs
        .iter()
        .map(|(place, bytes)| format!("{place}:{bytes}"))
        .collect()
}

fn cluster_shape([x, y, z]: [u32; 3]) -> String {
    format!("{x}x{y}x{z}")
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let mut options = Options::default();
    options.filter = args.filter.to_filter()?;
    options.name = args.name.clone();
    options.device_functions = args.functions;
    options.hollow_only = args.hollow;
    options.distinct_names = args.names && !console.out.is_data();
    options.sort = args.sort.map(Into::into);
    options.top = args.top;
    options.block_size = args.block_size;
    options.dynamic_shared = args.dynamic_shared;

    let mut status = ExitStatus::No;
    let mut list = |show: &mut dyn FnMut(Kernel) -> ControlFlow<()>| {
        let listing = kernels::kernels(&console.session, &args.input.paths, &options, show);
        if listing.unreadable_images > 0 {
            let images = count(listing.unreadable_images, "image");
            console.note(format!(
                "left out {images} whose kernels cannot be read, such as LTO-IR and bitcode"
            ));
        }
        let noun = if args.hollow {
            "hollow kernel"
        } else {
            "kernel"
        };
        status = console.conclude_listing(&listing.reading, listing.count, noun);
        console.note_nearest(&listing.nearest);
    };

    if console.out.is_data() {
        console.stream_rows(|emit| list(&mut |kernel| emit(&Row::from(kernel))))?;
    } else if args.names {
        list(&mut |kernel| {
            console
                .out
                .raw(format!("{}\n", escape::printable(&kernel.function.name)).as_bytes());
            console.out.flow()
        });
    } else if args.hollow {
        let mut table = Table::listing(&console.out, hollow_columns());
        list(&mut |kernel| {
            table.row(hollow_cells(&kernel, &args.input));
            console.out.flow()
        });
        table.finish();
    } else {
        let mut table = Table::listing(&console.out, columns(console));
        let mut has_occupancy = false;
        list(&mut |kernel| {
            has_occupancy |= kernel.occupancy.is_some();
            table.row(cells(&kernel, &args.input));
            console.out.flow()
        });
        table.finish();
        if has_occupancy {
            console.out.blank();
            console.out.styled(Tone::Faint, &assumptions(&options));
        }
    }
    Ok(status)
}

fn columns(console: &Console) -> Vec<Column> {
    let has_room =
        |needed| console.verbose || console.out.width.is_none_or(|width| width >= needed);
    vec![
        Column::file(),
        Column::left("TARGET"),
        Column::right("REGS"),
        Column::right("SGPRS").optional(),
        Column::right("SHARED"),
        Column::right("STACK"),
        Column::right("SPILLS"),
        Column::left("CONST")
            .optional()
            .shown_if(has_room(FULL_WIDTH)),
        Column::right("CODE").shown_if(has_room(MEDIUM_WIDTH)),
        Column::right("BOUND")
            .optional()
            .shown_if(has_room(MEDIUM_WIDTH)),
        Column::left("CLUSTER")
            .optional()
            .shown_if(has_room(FULL_WIDTH)),
        Column::left("OCCUPANCY").optional(),
        Column::left("HOLLOW").optional(),
        Column::cpp_name("KERNEL"),
        Column::wrapped("PARAMETERS (OFFSET:BYTES)")
            .optional()
            .shown_if(console.verbose),
    ]
}

fn cells(kernel: &Kernel, input: &Paths) -> Vec<Cell> {
    let function = &kernel.function;
    let stack = match function.stack_size() {
        StackSize::Unbounded => styled("unbounded", Tone::Doubtful),
        _ => or_dash(function.stack).into(),
    };
    let spill_tone = if function.spills > Some(0) {
        Tone::Doubtful
    } else {
        Tone::Plain
    };
    let suffix = if function.is_kernel { "" } else { " [device]" };
    cells![
        input.name_if_needed(&kernel.image.container.location),
        or_dash(kernel.image.label.arch()),
        or_dash(function.registers),
        or_dash(function.scalar_registers),
        or_dash(function.shared),
        stack,
        styled(or_dash(function.spills), spill_tone),
        pairs(&function.constant_banks).join(" "),
        or_dash(function.code_size.map(size)),
        or_dash(function.required_threads.or(function.max_threads)),
        or_dash(function.cluster.map(cluster_shape)),
        or_dash(kernel.occupancy.map(occupancy_text)),
        hollow_class(kernel),
        format!("{}{suffix}", kernel.demangled),
        pairs(function.parameters.as_deref().unwrap_or_default()).join(" "),
    ]
}

/// A hollow kernel's figures say nothing, so its message takes their place.
fn hollow_columns() -> Vec<Column> {
    vec![
        Column::file(),
        Column::left("TARGET"),
        Column::left("BODY"),
        Column::cpp_name("KERNEL"),
        Column::wrapped("MESSAGE").optional(),
    ]
}

fn hollow_cells(kernel: &Kernel, input: &Paths) -> Vec<Cell> {
    cells![
        input.name_if_needed(&kernel.image.container.location),
        or_dash(kernel.image.label.arch()),
        hollow_class(kernel),
        &*kernel.demangled,
        or_dash(kernel.message.as_ref()),
    ]
}

fn hollow_class(kernel: &Kernel) -> Cell {
    match kernel.body {
        Some(body) if body.is_hollow() => styled(body.name(), Tone::Doubtful),
        _ => "-".into(),
    }
}

fn occupancy_text(occupancy: Occupancy) -> String {
    let limit = match occupancy.limited_by {
        _ if occupancy.fraction >= 1.0 => return "100%".into(),
        OccupancyLimit::Registers => "regs",
        OccupancyLimit::SharedMemory => "shared",
        other => other.name(),
    };
    format!("{:>3.0}% {limit}", occupancy.fraction * 100.0)
}

fn assumptions(options: &Options) -> String {
    let gpu = match &options.filter.gpu {
        Some(gpu) => gpu.to_string(),
        None => "each image's own target".into(),
    };
    let blocks = match options.block_size {
        Some(threads) => format!("blocks of {threads} threads"),
        None => format!(
            "blocks at the launch bound, or else an assumed {} threads (--block-size)",
            Function::ASSUMED_BLOCK_SIZE
        ),
    };
    let dynamic_shared = with_commas(options.dynamic_shared);
    format!(
        "Occupancy is on {gpu}, with {dynamic_shared} bytes of dynamic shared memory and {blocks}."
    )
}
