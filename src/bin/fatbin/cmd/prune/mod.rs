//! `fatbin prune`.

mod notes;
mod rows;
mod screen;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use fatbinkit::{Compression, prune};

use crate::args::{arch_list, destination, one_of};
use crate::console::{Console, ExitStatus};
use crate::render::rewriting::{self, Rewriting};
use crate::render::units::join;
pub use rows::Report;

const CODECS: &[Compression] = &[Compression::Zstd, Compression::Lz4];

/// Drop the images that the listed GPUs would never take
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin prune .venv --arch 9.0 --in-place
  fatbin prune libtorch_cuda.so --arch 9.0 -o small/
  fatbin prune pkg.whl --arch \"8.0;9.0\" --keep-ptx --dry-run
  fatbin prune pkg.whl --compress zstd -o small/")]
pub struct Args {
    /// Fatbins, bundles, objects, libraries, executables, wheels or directories
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The GPUs that must keep running what they run now
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    #[arg(required_unless_present = "compress")]
    arch: Vec<String>,
    /// The file to write, or a directory to write into; a directory is copied in full
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace each file atomically, and update RECORD and conda-meta
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Print the saving and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also keep the best PTX for later GPUs
    #[arg(long, requires = "arch")]
    keep_ptx: bool,
    /// Also prune the containers that a program chooses among itself. One that parses or checksums
    /// them may then fail, so test the result
    #[arg(long)]
    embedded: bool,
    /// Recompress what is kept; without --arch, nothing is dropped
    #[arg(long, ignore_case = true, value_parser = one_of(CODECS, Compression::name))]
    compress: Option<Compression>,
}

impl Args {
    fn options(&self) -> Result<prune::Options> {
        let destination = destination(self.output.as_ref(), self.in_place, self.dry_run)?;
        let arch = arch_list(&self.arch)?;
        // An unset variable in a build script must not turn pruning into mere compression.
        ensure!(
            self.arch.is_empty() || !arch.is_empty(),
            "the architecture list is empty"
        );
        let mut options = prune::Options::new(arch, destination);
        options.keep_ptx = self.keep_ptx;
        options.embedded = self.embedded;
        options.compression = self.compress;
        Ok(options)
    }
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let options = args.options()?;
    let report = prune::prune_all(&console.session, &args.paths, &options)
        .inspect_err(|error| rewriting::note_on_error(console, error))?;
    let rewriting = Rewriting {
        paths: &args.paths,
        destination: &options.destination,
    };

    let Some(result) = &report.result else {
        let cause = if report.has_device_code {
            let input = if args.paths.len() == 1 { "it" } else { "them" };
            format!("nothing in {input} serves {}", join(&report.unserved))
        } else if report.links_not_followed.is_empty() {
            "no device code".into()
        } else {
            "no device code of its own".into()
        };
        for reason in report.past_last_driver.values() {
            console.note(reason);
        }
        rewriting::note_some(console, &report.links_not_followed);
        let input = rewriting.input_name();
        console.refusal(&format!("{input}: {cause}, so nothing was written"));
        return Ok(ExitStatus::No);
    };
    notes::add(console, args, rewriting, &report, result);

    let data = Report::new(&report, result);
    console.print_report(&data, &data.targets)?;
    screen::print(console, rewriting, &report, result);
    Ok(ExitStatus::Yes)
}
