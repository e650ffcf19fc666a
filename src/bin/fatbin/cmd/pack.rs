//! `fatbin pack`.

use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::arch::MinDriver;
use fatbinkit::pack::{self, CodecEffect, Form, Input, LegacyOptions, WrittenDescriptor};
use fatbinkit::raw::Descriptor;
use fatbinkit::text::count;
use fatbinkit::{Compression, Kind, output};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::rows::ImageRow;
use crate::render::units::{or_dash, size};
use crate::render::{Column, Table};

const LISTED_IMAGES: usize = 20;

/// Pack images into a fatbin, or AMD code into an offload bundle
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin pack k.sm_80.cubin k.sm_90.cubin k.ptx -o k.fatbin
  fatbin pack k.cubin --emit c --symbol kernels -o kernels.h")]
pub struct Args {
    /// Loose images, which form one container, and files with containers, which stay separate.
    /// LABEL=FILE, as in sm_100f=k.cubin, states a target that the content must agree with
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// auto takes the best codec that does not raise the oldest usable driver
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    compress: Codec,
    /// c writes an array to #include
    #[arg(long, value_enum, ignore_case = true, default_value = "fatbin")]
    emit: Emit,
    /// The C name of the array or descriptor [default: from OUT]
    #[arg(long, value_name = "NAME")]
    symbol: Option<String>,
    /// The source file's name, to record with loose images
    #[arg(long, value_name = "NAME")]
    ident: Option<String>,
    /// The ptxas options to record with loose PTX
    #[arg(
        long,
        visible_alias = "ptxas-options",
        value_name = "OPTIONS",
        allow_hyphen_values = true
    )]
    usage_mode: Option<String>,
    #[command(flatten)]
    legacy: LegacyArgs,
}

#[derive(clap::Args)]
#[group(id = "legacy-options")]
#[command(next_help_heading = "The descriptor of CUDA 1 to 3")]
struct LegacyArgs {
    /// Write a legacy descriptor, as C source
    #[arg(long)]
    legacy: bool,
    /// Add a debug entry for a cubin, as in sm_20=k.debug; the label may be left out when there is
    /// one cubin
    #[arg(long, value_name = "LABEL=FILE", requires = "legacy")]
    debug: Vec<PathBuf>,
    /// Leave the descriptor empty, and put its images in this resource directory
    #[arg(
        long,
        value_name = "DIR",
        requires = "legacy",
        conflicts_with = "no_search"
    )]
    external: Option<PathBuf>,
    /// Forbid looking for its images in resource directories
    #[arg(long, requires = "legacy")]
    no_search: bool,
    /// Forbid caching what is compiled from its PTX
    #[arg(long, requires = "legacy")]
    no_cache: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Codec {
    Auto,
    None,
    Lz4,
    Zstd,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    Fatbin,
    C,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Of the output. With --emit c, offsets count within the array; with --legacy they are 0.
    images: Vec<ImageRow>,
    /// The oldest driver on which some GPU can load it.
    min_driver: Option<String>,
    /// With --legacy, what --search looks it up by.
    key: Option<String>,
}

impl From<LegacyArgs> for LegacyOptions {
    fn from(args: LegacyArgs) -> Self {
        let mut options = Self::default();
        options.debug_entries = args
            .debug
            .iter()
            .map(|argument| Input::parse(argument))
            .collect();
        options.external = args.external;
        if args.no_search {
            options.flags |= Descriptor::NO_SEARCH;
        }
        if args.no_cache {
            options.flags |= Descriptor::NO_CACHE;
        }
        options
    }
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let mut options = pack::Options::new(args.output);
    options.form = match args.emit {
        _ if args.legacy.legacy => Form::Legacy(args.legacy.into()),
        Emit::Fatbin => Form::Binary,
        Emit::C => Form::CArray,
    };
    options.compression = match args.compress {
        Codec::Auto => None,
        Codec::None => Some(Compression::None),
        Codec::Lz4 => Some(Compression::Lz4),
        Codec::Zstd => Some(Compression::Zstd),
    };
    options.symbol = args.symbol;
    options.ident = args.ident;
    options.ptxas_options = args.usage_mode;
    let inputs: Vec<_> = args
        .inputs
        .iter()
        .map(|argument| Input::parse(argument))
        .collect();
    let report = pack::pack_files(&console.session, &inputs, &options)?;

    add_notes(console, &report);
    let data = Report {
        images: report.images.iter().map(ImageRow::from).collect(),
        min_driver: report.min_driver.map(|driver| driver.number()),
        key: report
            .descriptor
            .as_ref()
            .and_then(|written| written.descriptor.key.clone()),
    };
    console.print_report(&data, &data.images)?;

    print_images(console, &data.images);
    console.out.blank();
    console.out.line(&format!(
        "Wrote {}: {}, {}",
        output::describe(&options.output),
        count(data.images.len(), "image"),
        size(report.size)
    ));
    if let Some(driver) = report.min_driver {
        console.out.line(&format!(
            "Oldest driver: {driver}{}",
            codec_clause(report.codec_effect)
        ));
    }
    if let Some(written) = &report.descriptor {
        console.out.line(&descriptor_line(written));
    }
    Ok(ExitStatus::Yes)
}

fn add_notes(console: &Console, report: &pack::Report) {
    for (file, label) in &report.left_out {
        let what = if label.kind == Kind::Debug {
            "debug entry"
        } else {
            "text cubin"
        };
        console.note(format!(
            "{file}: the {label} {what} is left out, since a fatbin cannot hold it"
        ));
    }
    if report.images.iter().any(|image| image.container.number > 0) {
        console.note(
            "the output holds several containers, and cuModuleLoadData reads only the one that \
             it is pointed at",
        );
    }
}

fn print_images(console: &Console, images: &[ImageRow]) {
    let columns = vec![
        Column::right("IMAGE"),
        Column::left("TARGET"),
        Column::left("CODEC"),
        Column::right("STORED"),
        Column::right("SIZE"),
    ];
    let mut table = Table::new(&console.out, columns);
    for row in images.iter().take(console.at_most(LISTED_IMAGES)) {
        table.row(cells![
            format!("{}:{}", row.container, row.index),
            or_dash(row.arch.as_ref()),
            row.compression,
            size(row.stored_size),
            size(row.size)
        ]);
    }
    table.finish();
}

fn codec_clause(effect: Option<CodecEffect>) -> String {
    match effect {
        Some(CodecEffect::ZstdAvoided) => format!(
            "; lz4, because zstd would raise that to {}",
            MinDriver::ZSTD.number()
        ),
        Some(CodecEffect::ZstdRaisedDriverFrom(driver)) => {
            format!("; zstd raised it from {}", driver.number())
        }
        _ => String::new(),
    }
}

fn descriptor_line(written: &WrittenDescriptor) -> String {
    let descriptor = &written.descriptor;
    let mut line = format!(
        "Descriptor {}, version {}, key {}",
        written.symbol,
        descriptor.version,
        or_dash(descriptor.key.as_ref())
    );
    if let Some(directory) = &written.directory {
        line += &format!("; its images are in {}", directory.display());
    }
    line
}
