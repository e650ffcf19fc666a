//! `fatbin edit`.

mod rows;
mod screen;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fatbinkit::amend::{self, Outcome};
use fatbinkit::pack::Input;
use fatbinkit::text::count;
use fatbinkit::{Compression, Error, ErrorKind, Location, PathGlob};

use crate::args::{CODECS, arch_list, destination, one_of};
use crate::console::{Console, ExitStatus};
use crate::render::rewriting;
pub use rows::Report;

/// Add, replace or remove images in one container of a built file
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
#[command(after_help = "\
Examples:
  fatbin edit libk.so --replace tuned.cubin -o tuned/
  fatbin edit pkg.whl --file _core.so --source gemm.cu --add gemm.sm_120.cubin -o dist/
  fatbin edit app --container 2 --remove compute_90 --in-place

The status is 1, and nothing is written, if the program may not work afterwards.")]
pub struct Args {
    /// A fatbin, object, library, executable, wheel or directory
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// An image for a target that the container lacks. LABEL=FILE, as in sm_100f=k.cubin, states a
    /// target that the content must agree with
    #[arg(long, value_name = "FILE", group = "change")]
    add: Vec<PathBuf>,
    /// An image to take the place of the one with its label
    #[arg(long, value_name = "FILE", group = "change")]
    replace: Vec<PathBuf>,
    /// The labels to remove; a bare 90 names sm_90, sm_90a and compute_90
    #[arg(long, value_name = "LIST", group = "change")]
    remove: Vec<String>,
    /// The file to write, or a directory to write into; a directory is copied in full
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace the file atomically, and update RECORD and conda-meta
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Say what would change
    #[arg(long)]
    dry_run: bool,
    /// Write even if kernels, parameters or variables differ from those the host was built against
    #[arg(long)]
    force: bool,
    /// How to store new images [default: as those of their kind in the container]
    #[arg(long, ignore_case = true, value_parser = one_of(CODECS, Compression::name))]
    compress: Option<Compression>,
    #[command(flatten)]
    selector: Selector,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Which container [default: the one with the new image's kernels]")]
struct Selector {
    /// The one with this number in its file, as `list` shows it
    #[arg(long, value_name = "N")]
    container: Option<usize>,
    /// The one compiled from this source file
    #[arg(long, value_name = "GLOB")]
    source: Option<PathGlob>,
    /// One in this file of a directory, or in this member of an archive
    #[arg(long, value_name = "GLOB")]
    file: Option<PathGlob>,
    /// One in the member at this place in its archive, where several have one name
    #[arg(long, value_name = "N")]
    member: Option<usize>,
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let destination = destination(args.output.as_ref(), args.in_place, args.dry_run)?;
    let mut options = amend::Options::new(destination);
    options.add = args.add.iter().map(|it| Input::parse(it)).collect();
    options.replace = args.replace.iter().map(|it| Input::parse(it)).collect();
    options.remove = arch_list(&args.remove)?;
    options.container = args.selector.container;
    options.source = args.selector.source;
    options.file = args.selector.file;
    options.member = args.selector.member;
    options.compression = args.compress;
    options.force = args.force;
    let outcome = amend::amend(&console.session, &args.path, &options)
        .inspect_err(|error| note_on_error(console, error, &args.path, &options))?;

    let input = args.path.display();
    let (proposal, written) = match &outcome {
        Outcome::Done(proposal, written) => (proposal, Some(written)),
        Outcome::Refused(proposal) => (proposal, None),
        Outcome::NoneSelected(all) => {
            screen::print_candidates(console, &args.path, all);
            bail!(
                "{input}: of its {}, none is the one asked for",
                count(all.len(), "container")
            );
        }
        Outcome::Undecided(candidates) => {
            screen::print_candidates(console, &args.path, candidates);
            bail!(screen::how_to_choose(&args.path, candidates));
        }
        Outcome::NoDeviceCode(reading) => {
            console.note_reading(reading);
            console.print_json(&serde_json::json!({ "ok": false }))?;
            return Ok(ExitStatus::No);
        }
        _ => bail!("{input}: nothing was written"),
    };

    screen::add_notes(console, proposal, written);
    let data = Report::new(proposal, written);
    console.print_report(&data, &data.images)?;
    if let Some(written) = written {
        screen::print(console, proposal, written, &options.destination);
    }
    Ok(written.is_some().into())
}

fn note_on_error(console: &Console, error: &Error, input: &Path, options: &amend::Options) {
    rewriting::note_on_error(console, error);
    let is_inside = |file: &Location| input.is_dir() && file.path().starts_with(input);
    match error.kind() {
        ErrorKind::NoRoom { .. } => {
            if amend::fits_with(&console.session, input, options, Compression::Zstd) {
                console.note("--compress zstd makes it fit, and so may --remove");
            } else {
                console.note("--remove may make it fit");
            }
        }
        ErrorKind::Truncated | ErrorKind::Damaged if error.location().is_some_and(is_inside) => {
            console.note("if another file is meant, name it with --file, or use --exclude");
        }
        _ => {}
    }
}
