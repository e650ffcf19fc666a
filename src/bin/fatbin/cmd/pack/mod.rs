//! `pack`: plain files in, one fatbin, bundle or legacy descriptor out.

mod legacy;
mod modern;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use fatbinkit::internal::{HostKind, Sm, Target, Vendor, bundle, legacy_write};
use fatbinkit::{Container, Format, HostFile, Image, Kind, Role, Source};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cells;
use crate::context::{Context, ExitStatus, Problem};
use crate::input::{self, File};
use crate::output::rows::ImageRow;
use crate::output::{Column, file, text};
use crate::reach;

/// Pack PTX, cubins and other containers into a fatbin; AMD code objects make an offload bundle
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin pack k.sm_80.cubin k.sm_90.cubin k.ptx -o k.fatbin\n  fatbin pack k.cubin --emit c --symbol kernels -o kernels.h"
)]
pub struct Options {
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
    #[arg(long, ignore_case = true, default_value = "fatbin", value_parser = ["fatbin", "c"])]
    emit: String,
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
    legacy: legacy::Options,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Codec {
    Auto,
    None,
    Lz4,
    Zstd,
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

/// An image that is a file of its own.
struct Loose {
    file: String,
    image: Image,
    label: Option<Sm>,
}

#[derive(Default)]
struct Inputs {
    loose: Vec<Loose>,
    /// Each with its file's name.
    containers: Vec<(String, Container)>,
    /// How many containers came before the first loose image.
    loose_position: usize,
}

/// Splits `sm_90=k.cubin`. A file that really has such a name is left alone.
fn split_label(argument: &Path) -> (Option<(String, Sm)>, PathBuf) {
    let parts = argument
        .to_str()
        .filter(|_| !argument.exists())
        .and_then(|text| text.split_once('='));
    match parts
        .and_then(|(label, path)| Some((label, Sm::from_label(label).or(Sm::parse(label))?, path)))
    {
        Some((label, sm, path)) => (Some((label.to_ascii_lowercase(), sm)), path.into()),
        None => (None, argument.to_owned()),
    }
}

/// LTO-IR does not record `f`, nor Tile IR its target. For those, the name that `extract` gave the file says it.
fn label_in_name(file: &str, image: &Image) -> Option<Sm> {
    let prefix = match image.kind() {
        Kind::LtoIr => "lto_",
        Kind::TileIr => "tile_",
        _ => return None,
    };
    let named = crate::names::base_name(file)
        .rsplit('.')
        .find_map(|part| Sm::parse(part.strip_prefix(prefix)?))?;
    image
        .sm()
        .is_none_or(|held| held == Sm::plain(named.number))
        .then_some(named)
}

impl Inputs {
    fn read(cx: &Context, arguments: &[PathBuf], output: &Path) -> Result<Self> {
        let (labels, paths): (Vec<_>, Vec<_>) = arguments
            .iter()
            .map(|argument| split_label(argument))
            .unzip();
        file::refuse_input_as_output(output, &paths)?;
        let (mut inputs, mut is_used) = (Self::default(), vec![false; paths.len()]);
        let is_sound = input::walk(cx, &cx.input, &paths, |binary| {
            // A directory that is packed into itself must not take in its earlier result.
            for file in binary
                .files
                .iter()
                .filter(|file| !file::is_same_file(Path::new(&file.name), output))
            {
                is_used[binary.path_index] |=
                    inputs.add(cx, file, labels[binary.path_index].as_ref());
            }
        });
        for (path, _) in paths
            .iter()
            .zip(is_used.iter().zip(is_sound))
            .filter(|(_, (is_used, is_sound))| !**is_used && *is_sound)
        {
            cx.problem(Problem::new(
                &input::display(path),
                "no device code to pack",
            ));
        }
        Ok(inputs)
    }

    fn add(&mut self, cx: &Context, file: &File, label: Option<&(String, Sm)>) -> bool {
        let all = file.host.containers();
        let has_registered = all
            .iter()
            .any(|container| container.role() != Role::Embedded);
        for container in all
            .iter()
            .filter(|container| container.role() != Role::Embedded || !has_registered)
        {
            // `extract` writes an obfuscated image as a fatbin of its own.
            let is_wrapped = file.host.shape() == HostKind::Containers
                && all.len() == 1
                && matches!(container.images(), [image] if !image.is_decodable());
            match (container.images(), label) {
                ([image], _) if container.format() == Format::Bare || is_wrapped => {
                    let named_kind = label.filter(|(text, sm)| {
                        text.contains('_')
                            && !text.starts_with("sm_")
                            && *text != image.kind().label(&Target::Nvidia(*sm))
                    });
                    if let Some((text, _)) = named_kind {
                        cx.problem(Problem::new(
                            &file.name,
                            format!(
                                "holds {}, which contradicts the label {text}",
                                image.kind().name()
                            ),
                        ));
                    }
                    if self.loose.is_empty() {
                        self.loose_position = self.containers.len();
                    }
                    let label = label
                        .map(|(_, sm)| *sm)
                        .or_else(|| label_in_name(&file.name, image));
                    self.loose.push(Loose {
                        file: file.name.clone(),
                        image: image.clone(),
                        label,
                    });
                }
                (_, Some((text, _))) => cx.problem(Problem::new(
                    &file.name,
                    format!("is a container, so it cannot take the label {text}"),
                )),
                (_, None) => self.containers.push((file.name.clone(), container.clone())),
            }
        }
        !all.is_empty()
    }

    fn images(&self) -> impl Iterator<Item = (&String, &Image)> {
        let contained = self.containers.iter().flat_map(|(file, container)| {
            container.images().iter().map(move |image| (file, image))
        });
        self.loose
            .iter()
            .map(|loose| (&loose.file, &loose.image))
            .chain(contained)
    }
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let inputs = Inputs::read(cx, &options.inputs, &options.output)?;
    for (file, container) in &inputs.containers {
        container.images().iter().for_each(|image| {
            cx.ok_or_report(file, image.verify(&mut Vec::new()))
                .unwrap_or(())
        });
    }
    if cx.has_problems() {
        return Ok(ExitStatus::No);
    }
    let symbol = c_name(options)?;
    if options.legacy.legacy {
        return legacy::run(cx, options, &inputs, &symbol);
    }
    let is_for = |vendor| {
        inputs
            .images()
            .find(|(_, image)| image.target().and_then(Target::vendor) == Some(vendor))
            .map(|(file, _)| file)
    };
    let (mut bytes, codec_remark) = match (is_for(Vendor::Nvidia), is_for(Vendor::Amd)) {
        (Some(nvidia), Some(amd)) => {
            bail!(
                "{nvidia} is for NVIDIA and {amd} for AMD, and no container holds both; pack them apart"
            )
        }
        (None, Some(_)) => (bundles(&inputs, options.compress)?, None),
        _ => modern::fatbins(cx, &inputs, options)?,
    };
    let packed = File {
        name: input::display(&options.output),
        host: HostFile::read(Source::from_bytes(bytes.clone()), &cx.input.read),
    };
    let size = bytes.len();
    if options.emit.eq_ignore_ascii_case("c") {
        bytes.resize(size.next_multiple_of(8), 0);
        let words = legacy_write::c_words(&bytes);
        bytes = format!("/* {size} bytes of device code, written by fatbin. Pass {symbol} to cuModuleLoadData. */\nstatic const unsigned long long {symbol}[] = {{\n{words}}};\n").into();
    }
    file::write(&options.output, &bytes)?;

    let mut reach = reach::Reach::default();
    reach.add(cx, &packed.containers().collect::<Vec<_>>());
    let floor = reach.oldest_driver();
    let images = packed
        .containers()
        .flat_map(input::Located::images)
        .map(|(at, image)| ImageRow::new(at, image))
        .collect();
    print(
        cx,
        &options.output,
        bytes.len(),
        &Report {
            images,
            min_driver: floor.map(|floor| floor.driver(false)),
            key: None,
        },
    );
    if let Some(floor) = floor {
        cx.out.line(&format!(
            "Oldest driver: {}{}",
            floor.describe(false),
            codec_remark.unwrap_or_default()
        ));
    }
    if packed.host.containers().len() > 1 {
        cx.note("the output holds several containers, and cuModuleLoadData reads only the one that it is pointed at");
    }
    Ok(ExitStatus::Yes)
}

fn print(cx: &Context, output: &Path, size: usize, report: &Report) {
    cx.out.report(report, &report.images);
    let mut table = cx.out.table(vec![
        Column::right("IMAGE"),
        Column::left("TARGET"),
        Column::left("CODEC"),
        Column::right("STORED"),
        Column::right("SIZE"),
    ]);
    for row in report
        .images
        .iter()
        .take(if cx.verbose { usize::MAX } else { 20 })
    {
        table.row(cells![
            format!("{}:{}", row.container, row.index),
            text::or_dash(row.arch.as_ref()),
            row.compression,
            text::size(row.stored_size),
            text::size(row.size)
        ]);
    }
    drop(table);
    cx.out.blank();
    cx.out.line(&format!(
        "Wrote {}: {}, {}",
        output.display(),
        text::count(report.images.len(), "image"),
        text::size(size as u64)
    ));
}

fn c_name(options: &Options) -> Result<String> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if let Some(name) = &options.symbol {
        ensure!(
            name.chars().all(is_part) && name.starts_with(|c: char| !c.is_ascii_digit()),
            "--symbol must be a C identifier"
        );
        return Ok(name.clone());
    }
    let stem = options
        .output
        .file_prefix()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|c| !is_part(c), "_");
    Ok(if stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("{stem}_fatbin")
    } else {
        format!("fatbin_{stem}")
    })
}

fn bundles(inputs: &Inputs, codec: Codec) -> Result<Vec<u8>> {
    ensure!(
        codec != Codec::Lz4,
        "an offload bundle cannot be compressed with lz4; use zstd or none"
    );
    let mut groups: Vec<Vec<(&String, &Image)>> = inputs
        .containers
        .iter()
        .map(|(file, container)| {
            container
                .images()
                .iter()
                .map(|image| (file, image))
                .collect()
        })
        .collect();
    groups.insert(
        inputs.loose_position.min(groups.len()),
        inputs
            .loose
            .iter()
            .map(|loose| (&loose.file, &loose.image))
            .collect(),
    );
    let mut bytes = Vec::new();
    for group in groups.into_iter().filter(|group| !group.is_empty()) {
        let mut entries: Vec<(String, Vec<u8>)> = Vec::new();
        for (file, image) in &group {
            let (Kind::Amdgpu, Some(Target::Amd(id))) = (image.kind(), image.target()) else {
                bail!(
                    "{file} holds {}, and a bundle is made of AMD code objects",
                    image.kind().name()
                )
            };
            if let Some(twin) = entries
                .iter()
                .position(|(known, _)| *known == bundle::hip_id(id))
            {
                bail!(
                    "{} and {file} are both for {id}, and the runtime takes only one",
                    group[twin].0
                );
            }
            entries.push((bundle::hip_id(id), image.decode()?));
        }
        // `auto` leaves it plain, because runtimes before ROCm 6 cannot read a compressed bundle.
        let plain = bundle::write(None, &entries);
        bytes.resize(bytes.len().next_multiple_of(4096), 0);
        bytes.extend(if codec == Codec::Zstd {
            bundle::compress(&plain, 2)?
        } else {
            plain
        });
    }
    Ok(bytes)
}
