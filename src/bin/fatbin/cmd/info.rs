use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::internal::{DebugInfo, Facts, Target, grouped, legacy};
use fatbinkit::{Compression, Format, Image, Kind, Outcome, Role};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cells;
use crate::context::{Answer, Context};
use crate::input::{self, Binary, File, Located, short_name};
use crate::options::{Paths, has_module};
use crate::output::rows::{ImageRow, outcome_cell};
use crate::output::{Column, Entry, Record, Tone, text};
use crate::reach::{self, Reach};

/// Up to this much unpacked code, every image is read. Beyond it, the smallest of each target stands for the rest.
const READ_IN_FULL: u64 = 256 << 20;

/// Summarise on one screen: targets, sizes, which GPUs run it, and the oldest driver
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  fatbin info libtorch_cuda.so\n  fatbin info libk.so --container 0")]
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

#[derive(Serialize, JsonSchema)]
struct ContainerRow {
    file: String,
    container: usize,
    format: &'static str,
    role: &'static str,
    section: Option<String>,
    offset: u64,
    size: u64,
    source: Option<String>,
    device_linked: bool,
    /// What `select --search` looks it up by.
    key: Option<String>,
    /// This and the rest are for legacy descriptors.
    version: Option<u32>,
    gpu_info_version: Option<u32>,
    ident: Option<String>,
    usage_mode: Option<String>,
    flags: Option<u32>,
}

/// What is said about one path.
#[derive(Default)]
struct Summary {
    path_index: usize,
    name: String,
    host: String,
    size: u64,
    /// The name and device bytes of each binary.
    binaries: Vec<(String, u64)>,
    roles: BTreeMap<Role, usize>,
    targets: BTreeMap<(Kind, Option<Target>), TargetTotal>,
    reach: Reach,
    is_sampled: bool,
    kernels: Vec<String>,
    containers: Vec<Vec<(&'static str, String)>>,
}

#[derive(Default)]
struct TargetTotal {
    images: usize,
    stored: u64,
    size: u64,
    codecs: BTreeSet<Compression>,
    ptx_versions: BTreeSet<(u16, u16)>,
    /// What was decoded says, by column.
    facts: [BTreeSet<String>; 4],
}

pub fn run(cx: &Context, options: &Options) -> Result<Answer> {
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
        if summaries.last().is_none_or(|summary| summary.path_index != binary.path_index) {
            summaries.push(Summary { path_index: binary.path_index, ..Summary::default() });
        }
        let last = summaries.len() - 1;
        summaries[last].add(cx, &binary, &mut report);
        if cx.out.is_data() {
            report.files.extend(
                binary.files.iter().filter(|file| !file.host.containers().is_empty()).map(|file| file_row(cx, file)),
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

fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn file_row(cx: &Context, file: &File) -> FileRow {
    let mut reach = Reach::default();
    reach.add(cx, &file.containers().collect::<Vec<_>>());
    let images = || file.host.containers().iter().flat_map(|container| container.images());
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
        compression: distinct(images().map(Image::compression)).map(Compression::name).collect(),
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
    fn new(at: Located<'_>, image: &Image, facts: &Facts) -> Self {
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

impl ContainerRow {
    fn new(cx: &Context, at: Located<'_>) -> Self {
        let (container, descriptor) = (at.container, at.container.descriptor());
        Self {
            file: at.file.name.clone(),
            container: at.number,
            format: container.format().name(),
            role: container.role().name(),
            section: container.section().map(str::to_owned),
            offset: container.offset(),
            size: container.size(),
            source: at.source(),
            device_linked: container.is_device_linked(),
            key: cx.attempt(&at.file.name, container.key()),
            version: descriptor.map(|descriptor| descriptor.version),
            gpu_info_version: descriptor.map(|descriptor| descriptor.gpu_info_version),
            ident: descriptor.and_then(|descriptor| descriptor.ident.clone()),
            usage_mode: descriptor.and_then(|descriptor| descriptor.usage_mode.clone()),
            flags: descriptor.map(|descriptor| descriptor.flags),
        }
    }

    /// The key, and what a legacy descriptor records.
    fn identity(&self) -> Vec<(&'static str, String)> {
        let flags = self.flags.map(|flags| {
            let names = [(legacy::NO_SEARCH, " (no search)"), (legacy::NO_CACHE, " (no cache)"), (4, " (debug)")];
            format!(
                "{flags:#x}{}",
                names.iter().filter(|(bit, _)| flags & bit != 0).map(|(_, name)| *name).collect::<String>()
            )
        });
        let version = self
            .version
            .zip(self.gpu_info_version)
            .map(|(version, gpu_info)| format!("version {version}, GPU info {gpu_info:#x}"));
        let usage_mode = self.usage_mode.as_ref().map(|options| format!("\"{options}\""));
        let fields = [
            ("Descriptor", version),
            ("Key", self.key.clone()),
            ("Ident", self.ident.clone()),
            ("Usage mode", usage_mode),
            ("Flags", flags),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

fn print_fields(cx: &Context, fields: impl IntoIterator<Item = (&'static str, String)>) {
    let mut table = cx.out.table(vec![Column::left(""), Column::wrapped("")]);
    fields.into_iter().for_each(|(name, value)| table.row(cells![Entry(name.into(), Tone::Faint), value]));
}

fn describe_container(cx: &Context, at: Located<'_>, report: &mut Report) {
    let row = ContainerRow::new(cx, at);
    cx.out.toned(Tone::Heading, &format!("{}: container {}", row.file, row.container));
    let fields = [
        ("Format", row.format.into()),
        ("Role", format!("{}{}", row.role, if row.device_linked { ", device-linked" } else { "" })),
        ("Section", text::or_dash(row.section.as_ref())),
        ("Offset", format!("{:#x}", row.offset)),
        ("Size", format!("{} bytes", grouped(row.size))),
        ("Source", text::or_dash(row.source.as_ref())),
    ];
    print_fields(cx, fields.into_iter().chain(row.identity()));
    report.containers.push(row);
    for (at, image) in at.images() {
        let facts = image.is_decodable().then(|| cx.attempt(&at.file.name, image.facts())).flatten();
        let mut row = DetailRow::new(at, image, facts.unwrap_or(&Facts::default()));
        let header = image.entry().map(|entry| entry.fields()).unwrap_or_default();
        row.header = header.iter().map(|(name, value)| format!("{name}={value}")).collect();
        cx.out.blank();
        let place = format!(
            "{} at {:#x}{}",
            text::size(image.stored_size()),
            image.offset(),
            if image.is_grouped() { ", in a --concat group" } else { "" }
        );
        cx.out.toned(
            Tone::Heading,
            &format!("Image {}: {} {}, {place}", at.index, text::or_dash(image.arch()), image.kind().name()),
        );
        let facts = [
            ("toolkit", row.toolkit.clone()),
            ("compiled from", row.virtual_arch.clone()),
            ("debug info", row.debug.map(Into::into)),
            ("stage", row.stage.map(Into::into)),
        ];
        print_fields(cx, header.into_iter().chain(facts.into_iter().filter_map(|(name, value)| Some((name, value?)))));
        report.images.push(row);
    }
    cx.out.blank();
}

impl Summary {
    fn add(&mut self, cx: &Context, binary: &Binary, report: &mut Report) {
        let containers: Vec<_> = binary.containers().collect();
        let host = containers[0].file.host.host();
        self.host = if binary.is_library {
            format!("archive of {} ({host})", text::count(binary.files.len(), "member"))
        } else {
            host.into()
        };
        (self.name, self.size) = (binary.name.clone(), self.size + binary.size);
        self.binaries.push((binary.name.clone(), binary.images().map(|(_, image)| image.stored_size()).sum()));
        containers.iter().for_each(|at| *self.roles.entry(at.container.role()).or_default() += 1);
        let mut smallest = BTreeMap::new();
        for (at, image) in binary.images() {
            let total = self.targets.entry((image.kind(), image.target().cloned())).or_default();
            (total.images, total.stored, total.size) =
                (total.images + 1, total.stored + image.stored_size(), total.size.saturating_add(image.size()));
            total.codecs.insert(image.compression());
            total.ptx_versions.extend(ptx_version(image));
            let best = smallest.entry((image.kind(), image.target(), at.container.role())).or_insert((at, image));
            *best = std::cmp::min_by_key(*best, (at, image), |(_, image)| image.size());
        }
        let is_sampled =
            !cx.verbose && binary.images().map(|(_, image)| image.size()).fold(0, u64::saturating_add) > READ_IN_FULL;
        self.is_sampled |= is_sampled;
        self.read_facts(
            cx,
            if is_sampled { smallest.into_values().collect() } else { binary.images().collect() },
            report,
        );
        self.reach.add(cx, &containers);
        for at in containers.iter().filter(|at| {
            at.container.format() == Format::Legacy
                || (containers.len() == 1 && !is_sampled && at.container.format() == Format::Fatbin)
        }) {
            let row = ContainerRow::new(cx, *at);
            self.containers.push(row.identity());
            report.containers.push(row);
        }
        if containers.iter().all(|at| at.container.format() == Format::Bare) && containers.len() <= 8 {
            for (at, image) in binary.images().filter(|(_, image)| has_module(image)) {
                let module = cx.attempt(&at.file.name, image.module()).unwrap_or_default();
                self.kernels.extend(module.kernels().map(|kernel| kernel.name.clone()));
            }
        }
    }

    fn read_facts(&mut self, cx: &Context, images: Vec<(Located<'_>, &Image)>, report: &mut Report) {
        let read = |_: &Located<'_>, image: &Image, buffer: &mut Vec<u8>| image.facts_with(buffer).cloned();
        cx.input.pipeline.images(
            images.into_iter().filter(|(_, image)| image.is_decodable()),
            read,
            |at, image, facts| {
                let Some(facts) = cx.attempt(&at.file.name, facts) else { return };
                let row = DetailRow::new(at, image, &facts);
                let other_virtual_arch = row.virtual_arch.clone().filter(|_| image.kind() == Kind::Cubin);
                let values = [
                    row.toolkit.clone(),
                    other_virtual_arch,
                    row.stage.map(Into::into),
                    row.debug.filter(|debug| *debug != "none").map(Into::into),
                ];
                let total = self.targets.entry((image.kind(), image.target().cloned())).or_default();
                total.facts.iter_mut().zip(values).for_each(|(seen, value)| seen.extend(value));
                if cx.out.is_data() {
                    report.images.push(row);
                }
            },
        );
    }

    fn print(&self, cx: &Context, path: &[PathBuf]) {
        let title = match self.binaries.len() {
            1 => format!("{}: {}, {}", self.name, self.host, text::size(self.size)),
            count => format!("{}: {count} files with device code, {}", path[0].display(), text::size(self.size)),
        };
        cx.out.toned(Tone::Heading, &title);
        print_fields(cx, self.overview(cx, path));
        cx.out.blank();
        self.print_targets(cx);
        self.print_gpus(cx);
        for fields in
            self.containers.iter().filter(|fields| fields.len() > 1).take(if cx.verbose { usize::MAX } else { 3 })
        {
            cx.out.blank();
            print_fields(cx, fields.clone());
        }
    }

    fn all_facts(&self, column: usize) -> BTreeSet<&String> {
        self.targets.values().flat_map(|total| &total.facts[column]).collect()
    }

    fn overview(&self, cx: &Context, path: &[PathBuf]) -> Vec<(&'static str, String)> {
        let totals = || self.targets.values();
        let (stored, size) =
            (totals().map(|total| total.stored).sum(), totals().map(|total| total.size).fold(0, u64::saturating_add));
        let images = text::count(totals().map(|total| total.images).sum(), "image");
        let roles =
            joined(self.roles.iter().map(|(role, count)| format!("{} {}", grouped(*count as u64), role.name())));
        let codecs = joined(distinct(totals().flat_map(|total| &total.codecs)).map(|codec| codec.name()));
        let mut binaries: Vec<_> = self.binaries.iter().filter(|_| self.binaries.len() > 1).collect();
        binaries.sort_by_key(|(_, stored)| std::cmp::Reverse(*stored));
        let files = binaries.iter().map(|(name, stored)| {
            format!(
                "{} ({})",
                if cx.verbose { short_name(name, path) } else { crate::names::base_name(name) },
                text::size(*stored)
            )
        });
        let built =
            [(0, "CUDA "), (2, ""), (3, "debug info: ")].map(|(column, prefix)| (self.all_facts(column), prefix));
        let built: Vec<_> = built
            .iter()
            .filter(|(values, _)| !values.is_empty())
            .map(|(values, prefix)| format!("{prefix}{}", joined(values)))
            .collect();
        let sampled = if self.is_sampled { " (sampled; -v reads all)" } else { "" };
        let fields = [
            ("Files", text::some_of(files, if cx.verbose { usize::MAX } else { 3 })),
            ("Containers", format!("{roles}; {images}")),
            (
                "Device code",
                format!(
                    "{} ({}), {} unpacked; compression: {codecs}",
                    text::size(stored),
                    text::percent(stored, self.size),
                    text::size(size)
                ),
            ),
            ("Built as", format!("{}{sampled}", built.join("; "))),
            ("Kernels", text::some_of(&self.kernels, 6)),
            (
                "Oldest driver",
                self.reach.oldest_driver().map(|floor| floor.describe(self.reach.is_for_windows)).unwrap_or_default(),
            ),
        ];
        let key =
            self.containers.iter().filter(|fields| fields.len() == 1 && self.binaries.len() == 1).flatten().cloned();
        fields.into_iter().filter(|(_, value)| !value.is_empty()).chain(key).collect()
    }

    fn print_targets(&self, cx: &Context) {
        // A column that says the same for every target was said in the overview.
        let varies = |column| cx.verbose || self.all_facts(column).len() > 1;
        let mut table = cx.out.table(vec![
            Column::left("TARGET"),
            Column::right("IMAGES"),
            Column::right("STORED"),
            Column::right("UNPACKED"),
            Column::wrapped("PTX").optional(),
            Column::wrapped("CUDA").optional().shown_if(varies(0)),
            Column::wrapped("FROM").optional(),
            Column::wrapped("STAGE").optional().shown_if(cx.verbose),
            Column::left("DEBUG").optional(),
        ]);
        for ((kind, target), total) in &self.targets {
            let label = match (target, kind) {
                (Some(target), Kind::Cubin | Kind::Ptx | Kind::LtoIr | Kind::TileIr | Kind::Amdgpu) => {
                    kind.label(target)
                }
                (Some(target), _) => format!("{} ({})", kind.label(target), kind.name()),
                (None, _) => kind.name().into(),
            };
            let ptx = joined(total.ptx_versions.iter().map(|(major, minor)| format!("{major}.{minor}")));
            let [toolkit, from, stage, debug] = total.facts.each_ref().map(joined);
            let is_own = matches!(target, Some(Target::Nvidia(sm)) if from == format!("compute_{}", sm.number));
            let from = if is_own && !cx.verbose { String::new() } else { from };
            table.row(cells![
                label,
                grouped(total.images as u64),
                text::size(total.stored),
                text::size(total.size),
                ptx,
                toolkit,
                from,
                stage,
                debug
            ]);
        }
    }

    fn print_gpus(&self, cx: &Context) {
        let verdicts = self.reach.gpus().into_iter().map(|gpu| (self.reach.verdict(&gpu), gpu));
        let oldest = self.reach.oldest_driver();
        // A GPU that is newer than the oldest driver needs a newer one anyway; only what the file adds is news.
        let news = |floor, gpu: &fatbinkit::Gpu| {
            Option::filter(floor, |&floor| Some(floor) > oldest && Some(floor.cuda) > reach::first_toolkit(gpu))
        };
        let mut groups =
            reach::group_by(verdicts.map(|(verdict, gpu)| {
                ((verdict.outcome, verdict.served == 0, news(verdict.floor, &gpu)), (gpu, verdict))
            }));
        groups.sort_by_key(|(key, _)| *key);
        if !groups.is_empty() {
            cx.out.blank();
        }
        let mut table = cx.out.table(vec![Column::left("RUNS"), Column::wrapped("ON"), Column::wrapped("").optional()]);
        for ((outcome, is_unserved, floor), members) in groups {
            let gpus: Vec<_> = members.iter().map(|(gpu, _)| gpu.clone()).collect();
            let most = members.iter().map(|(_, verdict)| (verdict.served, verdict.total)).max().unwrap_or_default();
            let (word, remark) = match outcome {
                Outcome::None if is_unserved => (Entry("not at all".into(), Tone::Bad), String::new()),
                Outcome::None => (
                    Entry("only in part".into(), Tone::Bad),
                    format!("at most {} of {} containers load", most.0, most.1),
                ),
                Outcome::Native => (
                    Entry("natively".into(), Tone::Good),
                    text::some_of(gpus.iter().filter_map(|gpu| gpu.products().first().copied()), 6),
                ),
                Outcome::Link => (Entry("once linked".into(), Tone::Good), "from relocatable code".into()),
                Outcome::Uncertain => (Entry("maybe".into(), Tone::Doubtful), "it depends on the driver".into()),
                other => (Entry("by JIT".into(), outcome_cell(other).1), String::new()),
            };
            let driver = floor.map(|floor| format!("from driver {}", floor.describe(self.reach.is_for_windows)));
            table.row(cells![
                word,
                reach::gpu_list(&gpus),
                driver.filter(|_| outcome != Outcome::Uncertain).unwrap_or(remark)
            ]);
        }
        drop(table);
        if self.reach.is_pooled() {
            cx.out
                .toned(Tone::Faint, "Pooled: this is all embedded or bare code, so one image that suits a GPU counts.");
        }
    }
}
