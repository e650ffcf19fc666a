use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fatbinkit::internal::fatbin_write::{self, EntryBuilder};
use fatbinkit::{Image, Kind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::{Context, ExitStatus, Problem};
use crate::input;
use crate::names::UniqueNames;
use crate::options::{Filter, FilterOptions, Paths};
use crate::output::file::{self, PendingFile};
use crate::output::rows::ImageRow;
use crate::output::{Record, text};

/// Write the images out as files, unpacked
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin extract libk.so -o images\n  fatbin extract libk.so --kind ptx --container 0 --stdout"
)]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// The directory to write into; it is created if need be
    #[arg(short, long, value_name = "DIR", required_unless_present = "stdout")]
    output: Option<PathBuf>,
    /// Write to standard output: one image, or any number of PTX texts
    #[arg(long, conflicts_with = "output")]
    stdout: bool,
    /// Replace files that exist
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    filter: FilterOptions,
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

/// An obfuscated image means nothing without its header, so it comes out as a fatbin of its own.
fn content(image: &Image, buffer: &mut Vec<u8>) -> Result<(), fatbinkit::Error> {
    if image.is_decodable() {
        return image.decode_into(buffer);
    }
    *buffer = fatbin_write::container(vec![EntryBuilder::from_image(image)?])?;
    Ok(())
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let filter = options.filter.build()?;
    match &options.output {
        Some(directory) => to_directory(cx, options, &filter, directory),
        None => to_stdout(cx, &options.input.paths, &filter),
    }
}

fn to_directory(
    cx: &Context,
    options: &Options,
    filter: &Filter<'_>,
    directory: &Path,
) -> Result<ExitStatus> {
    cx.out.begin::<Row>();
    let (mut names, mut count, mut total) = (UniqueNames::default(), 0, 0);
    let has_failed = std::cell::Cell::new(false);
    let has_code = input::each_binary(cx, &options.input.paths, |binary| {
        let images: Vec<_> = filter
            .images(&binary)
            .map(|(at, image)| ((at, directory.join(names.for_image(at, image))), image))
            .collect();
        let prepare = || {
            for ((_, path), _) in images
                .iter()
                .filter(|((_, path), _)| path.symlink_metadata().is_ok())
            {
                ensure!(
                    options.force,
                    "{} exists; --force replaces it",
                    path.display()
                );
                file::refuse_input_as_output(path, &options.input.paths)?;
            }
            if images.is_empty() {
                Ok(())
            } else {
                file::create_directory(directory)
            }
        };
        if let Err(error) = prepare() {
            return cx.problem(Problem::new(&binary.name, error));
        }
        let write = |(_, path): &(_, PathBuf), image: &Image, buffer: &mut Vec<u8>| {
            content(image, buffer).map(|()| {
                PendingFile::at(path.clone())
                    .and_then(|file| file.finish_with(buffer))
                    .map(|()| buffer.len() as u64)
            })
        };
        // After one failed write the disk is most likely full, and thousands more would say the same.
        cx.input.pipeline.images(
            images.into_iter().take_while(|_| !has_failed.get()),
            write,
            |(at, path), image, written| match cx.ok_or_report(&at.file.name, written) {
                Some(Ok(written_size)) => {
                    (count, total) = (count + 1, total + written_size);
                    cx.out.record(&Row {
                        image: ImageRow::new(at, image),
                        path: input::display(&path),
                        written_size,
                    });
                    if cx.verbose || count <= LISTED_FILES {
                        cx.out.line(&input::display(&path));
                    }
                }
                Some(Err(error)) if !has_failed.replace(true) => {
                    cx.problem(Problem::new(&at.file.name, error))
                }
                _ => {}
            },
        );
    });
    if count > 0 {
        let more = if count > LISTED_FILES && !cx.verbose {
            "; --verbose lists them all"
        } else {
            ""
        };
        cx.out.line(&format!(
            "Wrote {}, {}, to {}{more}",
            text::count(count, "file"),
            text::size(total),
            directory.display()
        ));
    }
    Ok(cx.found(count, has_code, "image"))
}

const LISTED_FILES: usize = 20;

fn to_stdout(cx: &Context, paths: &[PathBuf], filter: &Filter<'_>) -> Result<ExitStatus> {
    ensure!(
        !cx.out.is_data(),
        "--stdout writes the image itself, so it cannot be combined with JSON or CSV"
    );
    let mut images = Vec::new();
    let has_code = input::each_binary(cx, paths, |binary| {
        images.extend(
            filter
                .images(&binary)
                .map(|(at, image)| (at.file.name.clone(), image.clone())),
        );
    });
    let is_text = images
        .iter()
        .all(|(_, image)| image.kind() == Kind::Ptx && image.is_decodable());
    let is_terminal = std::io::stdout().is_terminal();
    ensure!(
        is_text || !is_terminal,
        "refusing to write binary data to a terminal; redirect it, or use -o DIR"
    );
    ensure!(
        is_text || images.len() == 1,
        "{} match, and --stdout takes one; narrow them with --arch, --kind or --container",
        text::count(images.len(), "image")
    );
    let mut buffer = Vec::new();
    for (file, image) in images.iter().take_while(|_| !cx.out.is_closed()) {
        match cx.ok_or_report(file, content(image, &mut buffer)) {
            Some(()) if is_terminal => cx.out.raw(text::printable_lines(&buffer).as_bytes()),
            Some(()) => cx.out.raw(&buffer),
            None => {}
        }
    }
    Ok(cx.found(images.len(), has_code, "image"))
}
