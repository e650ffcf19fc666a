//! Packs files into a fatbin, an offload bundle or a legacy descriptor.
//!
//! For bytes that are in memory, [`pack()`](crate::pack()) is simpler.
//!
//! ```
//! use fatbinkit::Session;
//! use fatbinkit::pack::{self, Input};
//!
//! let directory = tempfile::tempdir()?;
//! let options = pack::Options::new(directory.path().join("demo.fatbin"));
//! let report = pack::pack_files(&Session::new(), &[Input::new("samples/libdemo.so")], &options)?;
//!
//! assert_eq!(report.size, std::fs::metadata(&options.output)?.len());
//! assert_eq!(report.images.last().unwrap().container.number, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bundle;
mod embed;
mod fatbin;
mod inputs;
mod legacy;
mod stray;
mod symbol;

use std::path::PathBuf;

use crate::arch::{MinDriver, Vendor};
use crate::codec::Compression;
use crate::coverage::Survey;
use crate::error::{Error, Result};
use crate::host::HostFile;
use crate::input::{ContainerRef, ImageInfo, InputFile, Storage, Task};
use crate::location::Location;
use crate::module::Label;
use crate::output;
use crate::session::Session;
use crate::source::Source;
use crate::text::join_truncated;
use embed::Containers;
pub use embed::Host;
pub use inputs::Input;
use inputs::Inputs;
pub(crate) use inputs::Loose;
pub use legacy::{LegacyOptions, WrittenDescriptor};
pub use stray::Stray;

/// What [`pack_files`] writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The file to write.
    pub output: PathBuf,
    /// What that file is.
    pub form: Form,
    /// By default, the best codec that does not raise the oldest usable driver.
    pub compression: Option<Compression>,
    /// The name of the array, static or descriptor. By default it is made from the output's name.
    pub symbol: Option<String>,
    /// The source file's name, to record with loose images.
    pub ident: Option<String>,
    /// The ptxas options to record with loose PTX.
    pub ptxas_options: Option<String>,
}

impl Options {
    /// Writes containers as they are loaded.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self {
            output: output.into(),
            form: Form::Binary,
            compression: None,
            symbol: None,
            ident: None,
            ptxas_options: None,
        }
    }
}

/// What the output is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Form {
    /// Fatbins, or for AMD code offload bundles.
    Binary,
    /// The same bytes as an array in C source.
    CArray,
    /// One container as an aligned `&[u8]` static in Rust source.
    RustStatic,
    /// One container in an object to link. It defines the symbol, and a `uint64_t` with `_size`
    /// after that name.
    Object(Host),
    /// The descriptor of CUDA 1 to 3, as C source.
    Legacy(LegacyOptions),
}

/// What [`pack_files`] wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The output's bytes.
    pub size: u64,
    /// The output's images. In source code or an object, offsets count from the symbol; in a
    /// descriptor they are 0.
    pub images: Vec<ImageInfo>,
    /// The oldest driver on which some GPU can load it.
    pub min_driver: Option<MinDriver>,
    /// How the codec bears on that, where it does.
    pub codec_effect: Option<CodecEffect>,
    /// The debug entries and text cubins that a fatbin cannot hold, each with its file.
    pub left_out: Vec<(Location, Label)>,
    /// The first loose image that was probably meant for one of the given containers.
    pub stray: Option<Stray>,
    /// The name that the output defines, unless it is [`Form::Binary`].
    pub symbol: Option<String>,
    /// With [`Form::Legacy`], the descriptor.
    pub descriptor: Option<WrittenDescriptor>,
}

/// How the choice of codec bears on the oldest driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodecEffect {
    /// LZ4 was chosen, because zstd would need [`MinDriver::ZSTD`].
    ZstdAvoided,
    /// zstd was asked for. Without it, this driver would do.
    ZstdRaisedDriverFrom(MinDriver),
}

/// Packs `inputs`. Loose images form one container, and containers stay separate.
///
/// If any input cannot be read, nothing is written. The session's observer is told of each problem,
/// and the first is the error.
pub fn pack_files(session: &Session, inputs: &[Input], options: &Options) -> Result<Report> {
    let paths: Vec<_> = inputs.iter().map(|input| &input.path).collect();
    output::refuse_if_input(&options.output, &paths)?;
    let task = Task::new(session, &paths);
    let inputs = Inputs::read(&task, inputs, &options.output)?;
    let symbol = symbol::name_for(options)?;

    let mut report = Report {
        stray: Stray::find(&inputs),
        ..Report::default()
    };
    let mut containers = || write_containers(&task, &inputs, options, &mut report);
    let bytes = match &options.form {
        Form::Binary => containers()?.bytes,
        Form::CArray => containers()?.c_source(&symbol).into_bytes(),
        Form::RustStatic => containers()?.rust_source(&symbol).into_bytes(),
        Form::Object(host) => {
            output::refuse_object_over_program(&options.output)?;
            containers()?.object(&symbol, *host)?
        }
        Form::Legacy(legacy) => {
            legacy::write(session, &inputs, options, legacy, &symbol, &mut report)?
        }
    };
    if !matches!(options.form, Form::Binary) {
        report.symbol = Some(symbol);
    }
    session.write_file(&options.output, &bytes)?;
    report.size = bytes.len() as u64;
    Ok(report)
}

fn write_containers(
    task: &Task<'_>,
    inputs: &Inputs,
    options: &Options,
    report: &mut Report,
) -> Result<Containers> {
    let first_file_for = |vendor| {
        inputs
            .images()
            .find(|(_, image)| image.vendor() == Some(vendor))
            .map(|(location, _)| location)
    };
    let (vendor, bytes) = match (first_file_for(Vendor::Nvidia), first_file_for(Vendor::Amd)) {
        (Some(nvidia), Some(amd)) => {
            return Err(Error::invalid(format!(
                "{nvidia} is for NVIDIA and {amd} for AMD, and no container holds both; pack \
                 them apart"
            )));
        }
        (None, Some(_)) => (Vendor::Amd, bundle::write(inputs, options.compression)?),
        _ => (
            Vendor::Nvidia,
            fatbin::write(task, inputs, options, report)?,
        ),
    };

    // The report is about what a reader finds in the result.
    let file = read_back(task, &bytes, options);
    let container_count = file.containers().count();
    if container_count > 1 && matches!(options.form, Form::RustStatic | Form::Object(_)) {
        return Err(too_many_for_one_symbol(inputs, container_count));
    }
    for container in file.containers() {
        report
            .images
            .extend(container.images().map(|image| image.info()));
    }
    report.min_driver = oldest_driver(task, file.containers());
    task.require_no_problems()?;
    Ok(Containers { bytes, vendor })
}

/// `check` would count the code of all, since nothing in a program tells which of them are loaded.
fn too_many_for_one_symbol(inputs: &Inputs, container_count: usize) -> Error {
    const NAMED_FILES: usize = 3;

    let mut files: Vec<_> = inputs.images().map(|(location, _)| location).collect();
    files.dedup();
    Error::invalid(format!(
        "{} would make {container_count} containers, and only the first is loaded from a symbol; \
         give each its own symbol, or extract the images of one source file and pack those",
        join_truncated(files.into_iter().map(Location::to_string), NAMED_FILES)
    ))
}

fn read_back(task: &Task<'_>, containers: &[u8], options: &Options) -> InputFile {
    let source = Source::from_bytes(containers.to_vec());
    InputFile {
        location: Location::new(&options.output),
        host: HostFile::read(source, &task.session.read_options),
        storage: Storage::Plain,
    }
}

fn oldest_driver<'a>(
    task: &Task<'_>,
    containers: impl Iterator<Item = ContainerRef<'a>>,
) -> Option<MinDriver> {
    Survey::of(task, containers).support().oldest_driver
}
