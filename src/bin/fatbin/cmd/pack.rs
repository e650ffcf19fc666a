//! `fatbin pack`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fatbinkit::arch::MinDriver;
use fatbinkit::pack::{
    self, CodecEffect, Form, Host, Input, LegacyOptions, Stray, WrittenDescriptor,
};
use fatbinkit::raw::Descriptor;
use fatbinkit::text::count;
use fatbinkit::{Compression, Kind, output};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::offer::shell_words;
use crate::render::rows::ImageRow;
use crate::render::units::{or_dash, size};
use crate::render::{Column, Table};

const LISTED_IMAGES: usize = 20;

/// Pack images into a fatbin, or AMD code into an offload bundle
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin pack k.sm_80.cubin k.sm_90.cubin k.ptx -o k.fatbin
  fatbin pack k.cubin --emit c --symbol kernels -o kernels.h
  fatbin pack k.cubin --emit object --symbol kernels -o kernels.o")]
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
    /// What to write
    #[arg(long, value_enum, ignore_case = true, default_value = "fatbin")]
    emit: Emit,
    /// The machine that links the object [default: this one]
    #[arg(long, value_enum, ignore_case = true, value_name = "MACHINE")]
    host: Option<HostName>,
    /// The name of the array, static or descriptor [default: from OUT]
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// The container itself
    Fatbin,
    /// An array to #include
    C,
    /// An object to link, which defines NAME and NAME_size
    Object,
    /// An aligned static to include!
    Rust,
}

impl Emit {
    fn suggested_by(output: &Path) -> Option<Self> {
        let extension = output.extension()?.to_str()?.to_ascii_lowercase();
        match extension.as_str() {
            "fatbin" | "hipfb" => Some(Self::Fatbin),
            "c" | "cc" | "cpp" | "cxx" | "cu" | "h" | "hh" | "hpp" | "cuh" | "inc" => Some(Self::C),
            "o" | "obj" => Some(Self::Object),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Fatbin => "a bare container",
            Self::C => "C source",
            Self::Object => "an object",
            Self::Rust => "Rust source",
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::Fatbin => "--emit fatbin",
            Self::C => "--emit c",
            Self::Object => "--emit object",
            Self::Rust => "--emit rust",
        }
    }
}

/// The aliases are what `uname -m` and CMake say on other systems.
#[derive(Clone, Copy, clap::ValueEnum)]
enum HostName {
    #[value(name = "x86_64", aliases = ["x86-64", "amd64"])]
    X86_64,
    #[value(alias = "arm64")]
    Aarch64,
    #[value(name = "x86_64-windows", alias = "amd64-windows")]
    X86_64Windows,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Of the output. In source code or an object, offsets count from the symbol; with --legacy
    /// they are 0.
    images: Vec<ImageRow>,
    /// The oldest driver on which some GPU can load it.
    min_driver: Option<String>,
    /// With --legacy, what --search looks it up by.
    key: Option<String>,
    /// The name that source code or an object defines.
    symbol: Option<String>,
    warnings: Vec<String>,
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
    let mut warnings = Vec::from_iter(extension_warning(&args));
    let mut options = pack::Options::new(args.output);
    options.form = form(args.emit, args.host, args.legacy)?;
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
    if has_several_containers(&report) && matches!(options.form, Form::CArray) {
        warnings.push(
            "only the first container is loaded from the symbol, yet `check` of the program counts \
             them all; give each its own symbol"
                .into(),
        );
    }
    for warning in &warnings {
        console.warning(warning);
    }
    let data = Report {
        images: report.images.iter().map(ImageRow::from).collect(),
        min_driver: report.min_driver.map(|driver| driver.number()),
        key: report
            .descriptor
            .as_ref()
            .and_then(|written| written.descriptor.key.clone()),
        symbol: report.symbol.clone(),
        warnings,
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
    } else if let Some(symbol) = &report.symbol {
        console.out.line(&symbol_line(symbol, args.emit));
    }
    Ok(ExitStatus::Yes)
}

fn form(emit: Emit, host: Option<HostName>, legacy: LegacyArgs) -> Result<Form> {
    if host.is_some() && emit != Emit::Object {
        bail!("--host is only for --emit object");
    }
    Ok(match emit {
        Emit::Fatbin | Emit::C if legacy.legacy => Form::Legacy(legacy.into()),
        _ if legacy.legacy => bail!("--legacy writes only C source; leave out {}", emit.flag()),
        Emit::Fatbin => Form::Binary,
        Emit::C => Form::CArray,
        Emit::Rust => Form::RustStatic,
        Emit::Object => Form::Object(match host {
            Some(HostName::X86_64) => Host::X86_64,
            Some(HostName::Aarch64) => Host::Aarch64,
            Some(HostName::X86_64Windows) => Host::X86_64Windows,
            None => Host::native()
                .context("no object can be written for this machine; pass --host, or --emit c")?,
        }),
    })
}

fn extension_warning(args: &Args) -> Option<String> {
    let suggested = Emit::suggested_by(&args.output)?;
    let (written, advice) = if args.legacy.legacy {
        (Emit::C, "--legacy writes nothing else".into())
    } else {
        (args.emit, format!("did you mean {}?", suggested.flag()))
    };
    if written == suggested {
        return None;
    }
    Some(format!(
        "{} is named like {}, but is {}; {advice}",
        args.output.display(),
        suggested.noun(),
        written.noun()
    ))
}

fn symbol_line(symbol: &str, emit: Emit) -> String {
    match emit {
        Emit::Object => format!("Defines: {symbol}, {symbol}_size"),
        _ => format!("Defines: {symbol}"),
    }
}

fn has_several_containers(report: &pack::Report) -> bool {
    report.images.iter().any(|image| image.container.number > 0)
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
    if has_several_containers(report) {
        console.note(
            "the output holds several containers, and cuModuleLoadData reads only the one that \
             it is pointed at",
        );
    }
    if let Some(stray) = &report.stray {
        let Stray {
            image, container, ..
        } = stray;
        let flag = if stray.is_replacement {
            "--replace"
        } else {
            "--add"
        };
        console.note(format!(
            "{image} has kernels of {container}, but became a container of its own; to put it \
             inside, use `fatbin edit {} {flag} {} -o edited/`",
            shell_words(&[container.path()]),
            shell_words(&[image.path()])
        ));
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
