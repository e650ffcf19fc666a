//! The JSON of `info`.

use fatbinkit::summary::{self, ContainerDetail, FileSummary, ImageDetail, Totals};
use fatbinkit::{DebugInfo, Label, Outcome, Stage};
use schemars::JsonSchema;
use serde::Serialize;

use crate::render::rows::ImageRow;
use crate::render::{Record, units};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    pub(super) files: Vec<FileRow>,
    /// The images that were decoded: all with --container or --verbose, or up to 256 MiB; else one
    /// for each target.
    images: Vec<DetailRow>,
    /// Filled with --container, and for legacy descriptors and files of one container.
    containers: Vec<ContainerRow>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct FileRow {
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

impl From<&summary::Report> for Report {
    fn from(report: &summary::Report) -> Self {
        Self {
            files: report.files.iter().map(FileRow::from).collect(),
            images: report.images.iter().map(DetailRow::from).collect(),
            containers: report.containers.iter().map(ContainerRow::from).collect(),
        }
    }
}

impl From<&FileSummary> for FileRow {
    fn from(file: &FileSummary) -> Self {
        let totals = Totals::sum(file.targets.values());
        let gpus_with = |outcomes: &[Outcome]| {
            let real = file
                .support
                .gpus
                .iter()
                .filter(|support| !support.gpu.is_future());
            let matching = real.filter(|support| outcomes.contains(&support.outcome));
            matching.map(|support| support.gpu.to_string()).collect()
        };
        Self {
            file: file.location.to_string(),
            host: file.host.clone(),
            containers: file.containers,
            images: totals.images,
            archs: file.targets.keys().filter_map(Label::arch).collect(),
            min_driver: file.support.oldest_driver.map(|driver| driver.number()),
            min_cuda: file
                .support
                .oldest_driver
                .map(|driver| driver.cuda().to_string()),
            file_size: file.size,
            stored_size: totals.stored_size,
            size: totals.size,
            compression: totals
                .compressions
                .iter()
                .map(|codec| codec.name())
                .collect(),
            ptx_versions: units::strings(totals.ptx_versions),
            native: gpus_with(&[Outcome::Native, Outcome::Link]),
            jit: gpus_with(&[Outcome::Jit]),
            uncertain: gpus_with(&[Outcome::Uncertain]),
        }
    }
}

impl From<&ImageDetail> for DetailRow {
    fn from(detail: &ImageDetail) -> Self {
        let build_info = &detail.build_info;
        let fields = detail.header.iter().flat_map(|header| header.fields());
        Self {
            image: ImageRow::from(&detail.image),
            toolkit: build_info.toolkit.map(|toolkit| toolkit.to_string()),
            virtual_arch: build_info
                .virtual_sm
                .map(|number| format!("compute_{number}")),
            debug: build_info.debug.map(DebugInfo::name),
            stage: build_info.stage.map(Stage::name),
            header: fields
                .map(|(name, value)| format!("{name}={value}"))
                .collect(),
        }
    }
}

impl From<&ContainerDetail> for ContainerRow {
    fn from(detail: &ContainerDetail) -> Self {
        let container = &detail.container;
        let descriptor = detail.descriptor.as_ref();
        Self {
            file: container.location.to_string(),
            container: container.number,
            format: container.format.name(),
            role: container.role.name(),
            section: container.section.as_deref().map(str::to_owned),
            offset: container.offset,
            size: container.size,
            source: container.source_name.clone(),
            device_linked: container.is_device_linked,
            key: detail.key.clone(),
            version: descriptor.map(|descriptor| descriptor.version),
            gpu_info_version: descriptor.map(|descriptor| descriptor.gpu_info_version),
            ident: descriptor.and_then(|descriptor| descriptor.ident.clone()),
            usage_mode: descriptor.and_then(|descriptor| descriptor.usage_mode.clone()),
            flags: descriptor.map(|descriptor| descriptor.flags),
        }
    }
}
