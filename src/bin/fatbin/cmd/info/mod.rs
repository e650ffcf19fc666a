//! `info`: the options and the JSON rows.

mod container;
mod summary;

use std::collections::BTreeSet;

use anyhow::Result;
use fatbinkit::internal::{BuildInfo, DebugInfo};
use fatbinkit::{Compression, Image, Kind, Outcome};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cells;
use crate::context::{Context, ExitStatus};
use crate::input::{self, File, Located};
use crate::options::Paths;
use crate::output::rows::ImageRow;
use crate::output::{Column, Entry, Record, Tone};
use crate::reach::{self, Reach};

use container::{ContainerRow, describe_container};
use summary::Summary;

/// Summarise on one screen: targets, sizes, which GPUs run it, and the oldest driver
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin info libtorch_cuda.so\n  fatbin info libk.so --container 0"
)]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// Show every header field of this container, counted from 0 in each file
    #[arg(long, value_name = "N")]
    container: Option<usize>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Report {
    files: Vec<FileRow>,
    /// The images that were decoded: all with --container or --verbose, or up to 256 MiB; else one for each target.
    images: Vec<DetailRow>,
    /// Filled with --container, and for legacy descriptors and files of one container.
    containers: Vec<ContainerRow>,
}

#[derive(Serialize, JsonSchema)]
struct FileRow {
    file: String,
    host: String,
    containers: usize,
    images: usize,
    archs: Vec<String>,
    /// The oldest driver on which some GPU can load it.
    min_driver: Option<String>,
    min_cuda: Option<String>,
    file_size: u64,
    stored_size: u64,
    size: u64,
    compression: Vec<&'static str>,
    ptx_versions: Vec<String>,
    /// The GPUs that get machine code from every container.
    native: Vec<String>,
    /// The GPUs that run all of it, some by JIT.
    jit: Vec<String>,
    uncertain: Vec<String>,
}

impl Record for FileRow {
    const KEY: &'static str = "files";
}

#[derive(Serialize, JsonSchema)]
struct DetailRow {
    #[serde(flatten)]
    image: ImageRow,
    toolkit: Option<String>,
    virtual_arch: Option<String>,
    /// `none`, `lines` or `full`.
    debug: Option<&'static str>,
    stage: Option<&'static str>,
    /// With --container, each field of the entry's header as `name=value`.
    header: Vec<String>,
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let (mut report, mut summaries) = (Report::default(), Vec::<Summary>::new());
    let paths = &options.input.paths;
    let has_code = input::each_binary(cx, paths, |binary| {
        if let Some(number) = options.container {
            for at in binary.containers().filter(|at| at.number == number) {
                report.files.push(file_row(cx, at.file));
                describe_container(cx, at, &mut report);
            }
            return;
        }
        if summaries
            .last()
            .is_none_or(|summary| summary.path_index != binary.path_index)
        {
            summaries.push(Summary::new(binary.path_index));
        }
        let last = summaries.len() - 1;
        summaries[last].add(cx, &binary, &mut report);
        if cx.out.is_data() {
            report.files.extend(
                binary
                    .files
                    .iter()
                    .filter(|file| !file.host.containers().is_empty())
                    .map(|file| file_row(cx, file)),
            );
        }
    });
    for (position, summary) in summaries.iter().enumerate() {
        if position > 0 {
            cx.out.blank();
        }
        summary.print(cx, &paths[summary.path_index..=summary.path_index]);
    }
    cx.out.report(&report, &report.files);
    Ok(if options.container.is_some() {
        cx.found(report.containers.len(), has_code, "container")
    } else {
        has_code.into()
    })
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    items.collect::<BTreeSet<_>>().into_iter()
}

fn file_row(cx: &Context, file: &File) -> FileRow {
    let mut reach = Reach::default();
    reach.add(cx, &file.containers().collect::<Vec<_>>());
    let images = || {
        file.host
            .containers()
            .iter()
            .flat_map(|container| container.images())
    };
    let gpus = |outcomes: &[Outcome]| {
        reach
            .gpus()
            .iter()
            .filter(|gpu| reach::is_real(gpu) && outcomes.contains(&reach.verdict(gpu).outcome))
            .map(ToString::to_string)
            .collect()
    };
    let floor = reach.oldest_driver();
    FileRow {
        file: file.name.clone(),
        host: file.host.host().into(),
        containers: file.host.containers().len(),
        images: images().count(),
        archs: distinct(images().filter_map(|image| Some((image.kind(), image.target()?))))
            .map(|(kind, target)| kind.label(target))
            .collect(),
        min_driver: floor.map(|floor| floor.driver(reach.is_for_windows)),
        min_cuda: floor.map(|floor| floor.cuda.to_string()),
        file_size: file.host.source().len(),
        stored_size: images().map(Image::stored_size).sum(),
        size: images().map(Image::size).fold(0, u64::saturating_add),
        compression: distinct(images().map(Image::compression))
            .map(Compression::name)
            .collect(),
        ptx_versions: distinct(images().filter_map(ptx_version))
            .map(|(major, minor)| format!("{major}.{minor}"))
            .collect(),
        native: gpus(&[Outcome::Native, Outcome::Link]),
        jit: gpus(&[Outcome::Jit]),
        uncertain: gpus(&[Outcome::Uncertain]),
    }
}

fn ptx_version(image: &Image) -> Option<(u16, u16)> {
    image.version().filter(|_| image.kind() == Kind::Ptx)
}

impl DetailRow {
    fn new(at: Located<'_>, image: &Image, facts: &BuildInfo) -> Self {
        Self {
            image: ImageRow::new(at, image),
            toolkit: facts.toolkit.map(|toolkit| toolkit.to_string()),
            virtual_arch: facts.virtual_sm.map(|number| format!("compute_{number}")),
            debug: facts.debug.map(DebugInfo::name),
            stage: facts.stage.map(|stage| stage.name()),
            header: Vec::new(),
        }
    }
}

fn print_fields(cx: &Context, fields: impl IntoIterator<Item = (&'static str, String)>) {
    let mut table = cx.out.table(vec![Column::left(""), Column::wrapped("")]);
    fields
        .into_iter()
        .for_each(|(name, value)| table.row(cells![Entry(name.into(), Tone::Faint), value]));
}
