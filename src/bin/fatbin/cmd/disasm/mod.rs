//! `fatbin disasm`.

mod rows;
mod screen;

use std::ops::ControlFlow;

use anyhow::Result;
use fatbinkit::NamePattern;
use fatbinkit::disasm::{self, Code, Language, Listing, Options};
use fatbinkit::text::count;

use crate::args::{DisassemblerArgs, FilterArgs, NAME_HELP, Paths};
use crate::console::{Console, ExitStatus};
use crate::render::units::join;
use crate::render::{Batch, Format};
use rows::CsvRow;
pub use rows::Row;

/// Print the machine code or the PTX of single kernels
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin disasm libk.so --for h100 --name 'void scale<float>(float*, int)'
  fatbin disasm libk.so --for h100 --name softmax --lines
  fatbin disasm libk.so --name softmax --ptx")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    #[arg(long, help = NAME_HELP)]
    name: Option<NamePattern>,
    /// Print PTX, which needs no other program
    #[arg(long)]
    ptx: bool,
    /// Say which source line each instruction comes from; implies --labels
    #[arg(long)]
    lines: bool,
    /// Name the targets of branches and calls, in place of their addresses
    #[arg(long, conflicts_with = "ptx")]
    labels: bool,
    /// Include device functions
    #[arg(long)]
    functions: bool,
    #[command(flatten)]
    disassembler: DisassemblerArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let mut options = Options::default();
    options.filter = args.filter.to_filter()?;
    options.name = args.name;
    options.device_functions = args.functions;
    if args.ptx {
        options.language = Language::Ptx;
    }
    options.disassembler = args.disassembler.to_disassembler();
    options.disassembler.labels = args.labels || args.lines;
    options.disassembler.source_lines = args.lines;

    let mut status = ExitStatus::No;
    let mut list = |show: &mut dyn FnMut(Code) -> ControlFlow<()>| {
        let mut without_lines = 0;
        let listing = disasm::disasm(&console.session, &args.input.paths, &options, |code| {
            without_lines += usize::from(code.lines.iter().all(|line| line.source.is_none()));
            show(code)
        });
        if args.lines && without_lines > 0 {
            console.note(format!(
                "no line information for {}; compile with -lineinfo, or -g for AMD",
                count(without_lines, "kernel")
            ));
        }
        status = conclude(console, &listing, &options);
    };

    match console.out.format {
        Format::Json => console.stream_rows(|emit| list(&mut |code| emit(&Row::from(code))))?,
        Format::Csv => console.stream_batches(|emit| {
            list(&mut |code| emit(Batch::<CsvRow>::new(Format::Csv, CsvRow::all_of(code))));
        })?,
        _ => {
            let mut is_first = true;
            list(&mut |code| {
                if !std::mem::take(&mut is_first) {
                    console.out.blank();
                }
                console.out.code(&screen::lines(&code));
                console.out.flow()
            });
        }
    }
    Ok(status)
}

/// If nothing was printed, says why, and where else the kernel may be.
fn conclude(console: &Console, listing: &Listing, options: &Options) -> ExitStatus {
    let is_ptx = options.language == Language::Ptx;
    let noun = match (listing.searched_images, is_ptx) {
        (0, true) => "PTX",
        (0, false) => "machine code",
        _ if options.device_functions => "kernel or function",
        _ => "kernel",
    };
    let status = if listing.searched_images == 0 && listing.passed_over.containers > 0 {
        // No name was looked at, and a hint says why.
        console.note_reading(&listing.reading);
        ExitStatus::No
    } else {
        console.conclude_listing(&listing.reading, listing.count, noun)
    };
    console.note_nearest(&listing.nearest);
    if listing.count == 0 && !console.has_problems() {
        for hint in hints(listing, options) {
            console.note(hint);
        }
    }
    status
}

/// Where a kernel that was not found may be.
fn hints(listing: &Listing, options: &Options) -> Vec<String> {
    let is_ptx = options.language == Language::Ptx;
    let mut hints = Vec::new();
    if let Some(gpu) = &options.filter.gpu
        && listing.passed_over.containers > 0
    {
        let lack = if is_ptx {
            "can compile none of the PTX"
        } else {
            "takes none of the machine code"
        };
        hints.push(format!(
            "{gpu} {lack} in {}, built for {}; pick one of those with --arch in place of --for",
            count(listing.passed_over.containers, "container"),
            join(&listing.passed_over.labels)
        ));
    }
    if listing.other_images > 0 {
        let images = count(listing.other_images, "image");
        hints.push(if is_ptx {
            format!("without --ptx, {images} of machine code would be searched")
        } else {
            format!("with --ptx, {images} of PTX would be searched")
        });
    }
    if options.device_functions && !is_ptx && listing.searched_images > 0 {
        hints.push(
            "without -rdc, a device function lies within each kernel that calls it; name the \
             kernel, and --labels marks where the function starts"
                .into(),
        );
    }
    hints
}
