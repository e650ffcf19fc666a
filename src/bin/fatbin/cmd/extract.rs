//! `fatbin extract`.

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fatbinkit::text::count;
use fatbinkit::{Image, Kind, Location, NamePattern, extract, input, output};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::{FilterArgs, Paths};
use crate::console::{Console, ExitStatus};
use crate::render::rows::ImageRow;
use crate::render::{Record, escape, units};

const LISTED_FILES: usize = 20;

/// Write the images out as files, unpacked
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin extract libk.so -o images
  fatbin extract libk.so -o images --for h100 --name 'scale(float*)'
  fatbin extract libk.so --kind ptx --container 0 --stdout")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    /// The directory to write into; it is created if need be
    #[arg(
        short = 'o',
        long = "output",
        value_name = "DIR",
        required_unless_present = "stdout"
    )]
    directory: Option<PathBuf>,
    /// Write to standard output: one image, or any number of PTX texts
    #[arg(long, conflicts_with = "directory")]
    stdout: bool,
    /// Replace files that exist
    #[arg(short, long)]
    force: bool,
    /// Only images with this kernel, as a profiler or c++filt prints it; or a regular expression
    #[arg(long)]
    name: Option<NamePattern>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    #[serde(flatten)]
    image: ImageRow,
    path: String,
    /// The file's length, which leaves out padding and the NUL after PTX.
    written_size: u64,
}

impl Record for Row {
    const KEY: &'static str = "written";
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    match &args.directory {
        Some(directory) if !output::is_standard_output(directory) => {
            to_directory(console, args, directory)
        }
        _ => to_stdout(console, args),
    }
}

fn to_directory(console: &Console, args: &Args, directory: &Path) -> Result<ExitStatus> {
    let mut options = extract::Options::new(directory);
    options.filter = args.filter.to_filter()?;
    options.name = args.name.clone();
    options.replace = args.force;
    let report = extract::extract(&console.session, &args.input.paths, &options);
    let status = console.conclude_listing(&report.reading, report.written.len(), "image");
    console.note_nearest(&report.nearest);

    let mut rows = Vec::new();
    for file in &report.written {
        rows.push(Row {
            image: ImageRow::from(&file.image),
            path: file.path.display().to_string(),
            written_size: file.size,
        });
    }
    console.print_rows(&rows)?;

    let listed = console.at_most(LISTED_FILES);
    for row in rows.iter().take(listed) {
        console.out.line(&row.path);
    }
    if !rows.is_empty() {
        let files = count(rows.len(), "file");
        let size = units::size(rows.iter().map(|row| row.written_size).sum());
        let more = if rows.len() > listed {
            "; --verbose lists them all"
        } else {
            ""
        };
        console.out.line(&format!(
            "Wrote {files}, {size}, to {}{more}",
            directory.display()
        ));
    }
    Ok(status)
}

fn to_stdout(console: &Console, args: &Args) -> Result<ExitStatus> {
    let filter = args.filter.to_filter()?;
    ensure!(
        !console.out.is_data(),
        "--stdout writes the image itself, so it cannot be combined with JSON or CSV"
    );
    let mut images = Vec::new();
    let mut matches = 0;
    let mut is_text = true;
    let mut add = |location: &Location, image: &Image| {
        matches += 1;
        is_text &= image.kind() == Kind::Ptx && image.is_decodable();
        if is_text || matches == 1 {
            // There may be more files than can be open at once.
            images.push((location.clone(), image.in_memory()));
        }
    };
    let (reading, nearest) = if let Some(name) = &args.name {
        let found = extract::find(&console.session, &args.input.paths, &filter, name);
        for (info, image) in found.images {
            add(&info.container.location, &image);
        }
        (found.reading, found.nearest)
    } else {
        let reading = input::walk(&console.session, &args.input.paths, |binary| {
            for image in filter.images(&binary) {
                add(image.location(), &image);
            }
            ControlFlow::Continue(())
        });
        (reading, Vec::new())
    };

    let is_terminal = std::io::stdout().is_terminal();
    ensure!(
        is_text || !is_terminal,
        "refusing to write binary data to a terminal; redirect it, or use -o DIR"
    );
    ensure!(
        is_text || matches == 1,
        "{} match, and --stdout takes one; narrow them with --arch, --kind or --container",
        count(matches, "image")
    );

    let mut content = Vec::new();
    for (location, image) in images {
        match image.and_then(|image| extract::file_content(&image, &mut content)) {
            Ok(()) if is_terminal => {
                console.print_content(escape::printable_lines(&content).as_bytes())
            }
            Ok(()) => console.print_content(&content),
            Err(error) => console.problem_in(&location, &error),
        }
        if console.out.flow().is_break() {
            break;
        }
    }
    let status = console.conclude_listing(&reading, matches, "image");
    console.note_nearest(&nearest);
    Ok(status)
}
