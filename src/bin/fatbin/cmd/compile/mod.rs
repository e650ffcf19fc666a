//! `fatbin compile`.

mod notes;
mod rows;
mod screen;

use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::text::parse_size;
use fatbinkit::{Compression, Driver, compile};

use crate::args::{CODECS, ToolchainArgs, destination, expand_list, one_of};
use crate::console::{Console, ExitStatus};
use crate::render::rewriting::{self, Rewriting};
pub use rows::Report;

/// Add machine code, compiled from a file's own PTX, to end JIT
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin compile .venv --arch native --in-place
  fatbin compile pkg.whl --arch \"9.0;12.0\" --driver 570 -o dist/
  fatbin compile libk.so --arch h100 --dry-run

The status is 1 if a listed GPU still lacks machine code in some container.")]
pub struct Args {
    /// Fatbins, objects, libraries, executables, wheels or directories
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The GPUs that are to have machine code
    #[arg(long, required = true, value_name = "LIST", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// The oldest driver that must load the result: 535.104.05, 535, or a CUDA version
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// The file to write, or a directory to write into; a directory is copied in full
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace each file atomically, and update RECORD and conda-meta
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Say what would be compiled; this needs no ptxas
    #[arg(long)]
    dry_run: bool,
    /// How to store new cubins [default: zstd where their PTX has it and the driver reads it, or
    /// else lz4]
    #[arg(long, ignore_case = true, value_parser = one_of(CODECS, Compression::name))]
    compress: Option<Compression>,
    #[command(flatten)]
    toolchain: ToolchainArgs,
    /// The nvlink to use for separately compiled code [default: found as ptxas is]
    #[arg(long, value_name = "PATH")]
    nvlink: Option<PathBuf>,
    /// Run only as many ptxas at once as are expected to fit in this [default: 8GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<u64>,
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let expanded = expand_list(&args.arch)?;
    let destination = destination(args.output.as_ref(), args.in_place, args.dry_run)?;
    let mut options = compile::Options::new(expanded.list.gpus(), destination);
    options.driver = args.driver.or(expanded.driver);
    options.compression = args.compress;
    options.toolchain = args.toolchain.into();
    options.nvlink = args.nvlink;
    options.max_memory = args.max_memory.unwrap_or(options.max_memory);
    let report = compile::compile(&console.session, &args.paths, &options)
        .inspect_err(|error| rewriting::note_on_error(console, error))?;

    notes::add(console, &report);
    notes::warn_of_suffixes(console, &report, &expanded.list.requirements());
    let data = Report::new(&report, args.dry_run);
    console.print_report(&data, &data.compiled)?;
    let rewriting = Rewriting {
        paths: &args.paths,
        destination: &options.destination,
    };
    screen::print(console, rewriting, &report, &options);
    Ok(report.is_complete().into())
}
