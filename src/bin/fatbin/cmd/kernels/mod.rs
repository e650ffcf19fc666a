//! `fatbin kernels`.

mod rows;
mod screen;

use anyhow::Result;
use fatbinkit::AnyClass;
use fatbinkit::kernels::{self, Listing, NamePattern, Options};
use fatbinkit::text::{count, parse_size};

use crate::args::{FilterArgs, NAME_HELP, Paths};
use crate::console::{Console, ExitStatus};
use crate::render::rewriting::note_some;
pub use rows::Row;

/// List each kernel's registers, memory, occupancy and instructions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin kernels libk.so --for h100 --sort registers --top 10
  fatbin kernels libk.so --for h100 --hollow
  fatbin kernels libk.so --for h100 --uses wgmma --mix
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
    /// Only kernels with such instructions: mma, wgmma, tcgen05, tensor-core (any of those), tma,
    /// cp-async, local, fp64 or atomics. 'a|b' wants either, and 'a,b' both
    #[arg(long, value_name = "CLASS", value_delimiter = ',')]
    uses: Vec<AnyClass>,
    /// Count each kernel's instructions by class
    #[arg(long, conflicts_with = "names")]
    mix: bool,
    /// Include device functions
    #[arg(long)]
    functions: bool,
    /// Print each mangled name once, on a line of its own
    #[arg(long)]
    names: bool,
    /// Threads per block, for occupancy [default: Triton's, else the launch bound, else 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    block_size: Option<u64>,
    /// Dynamic shared memory per block, for occupancy [default: Triton's, else 0]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    dynamic_shared: Option<u64>,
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

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let mut options = Options::default();
    options.filter = args.filter.to_filter()?;
    options.name = args.name.clone();
    options.device_functions = args.functions;
    options.hollow_only = args.hollow;
    options.uses = args.uses.clone();
    options.distinct_names = args.names && !console.out.is_data();
    options.sort = args.sort.map(Into::into);
    options.top = args.top;
    options.block_size = args.block_size;
    options.dynamic_shared = args.dynamic_shared.unwrap_or(0);
    options.force_dynamic_shared = args.dynamic_shared.is_some();

    if !console.out.is_data() {
        let listing = screen::print(console, args, &options);
        return Ok(conclude(console, args, &listing));
    }

    let format = console.out.format;
    let encode = |kernels| rows::encode(kernels, format, args.mix);
    let mut status = ExitStatus::No;
    console.stream_batches(|emit| {
        let paths = &args.input.paths;
        let listing = kernels::kernels_in_batches(&console.session, paths, &options, encode, emit);
        status = conclude(console, args, &listing);
    })?;
    Ok(status)
}

/// Notes what the rows leave out.
fn conclude(console: &Console, args: &Args, listing: &Listing) -> ExitStatus {
    if listing.unreadable_images > 0 {
        let images = count(listing.unreadable_images, "image");
        console.note(format!(
            "left out {images} whose kernels cannot be read, such as LTO-IR and bitcode"
        ));
    }
    if listing.unknown_uses > 0 {
        let kernels = count(listing.unknown_uses, "kernel");
        console.note(format!(
            "left out {kernels} whose instructions are not all known, as in PTX"
        ));
    }
    let ignored = listing.ignored_launch_files.iter();
    let ignored = ignored.map(|error| format!("{error}; occupancy ignores this file"));
    note_some(console, &ignored.collect::<Vec<_>>());
    let noun = if args.hollow {
        "hollow kernel"
    } else {
        "kernel"
    };
    let status = console.conclude_listing(&listing.reading, listing.count, noun);
    console.note_nearest(&listing.nearest);
    status
}
