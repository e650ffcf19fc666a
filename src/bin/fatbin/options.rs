//! Options that several commands share.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use fatbinkit::internal::list::{self, Item};
use fatbinkit::internal::rewrite::keep::Plan;
use fatbinkit::internal::{Requirement, Suffix, Target, limits, ptx_text};
use fatbinkit::{Container, Driver, Gpu, Image, ReadOptions};

use crate::input::{Binary, Located, Settings};
use crate::output::Format;
pub use crate::output::text::parse_size;
use crate::pipeline::Pipeline;

#[derive(Args, Default)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// How to print results [default: table]
    #[arg(long, global = true, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Short for --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// Show everything, without grouping
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Read the known sections only
    #[arg(long, global = true)]
    no_scan: bool,
    /// Also find zstd frames that hold cubins, and PTX strings
    #[arg(long, global = true, conflicts_with = "no_scan")]
    deep: bool,
    /// Threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Refuse an image that unpacks to more [default: 2GiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    max_image_size: Option<u64>,
    /// Refuse an archive that unpacks to more [default: 64GiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    max_unpacked_size: Option<u64>,
    /// Refuse an archive with more members [default: 1000000]
    #[arg(long, global = true, value_name = "N")]
    max_members: Option<u64>,
}

impl Global {
    pub fn format(&self) -> Format {
        if self.json {
            Format::Json
        } else {
            self.format.unwrap_or(Format::Table)
        }
    }

    pub fn input_settings(&self) -> Settings {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Each thread has its own heap, so threads beyond the cores cost memory and gain nothing.
        let jobs = self.jobs.map_or(cores, usize::from).min(cores * 2);
        let max_image_size = self.max_image_size.unwrap_or(limits::MAX_IMAGE_SIZE);
        Settings {
            read: ReadOptions::default()
                .scan(!self.no_scan)
                .deep(self.deep)
                .max_image_size(max_image_size),
            is_scanning: !self.no_scan,
            keeps_plain_files: false,
            pipeline: Pipeline { jobs },
            max_unpacked_size: self.max_unpacked_size.unwrap_or(limits::MAX_UNPACKED_SIZE),
            max_members: self.max_members.unwrap_or(limits::MAX_ARCHIVE_MEMBERS),
        }
    }
}

#[derive(Args)]
pub struct Paths {
    /// Files, directories or archives; - is standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

/// Reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark.
pub fn read_text(path: &std::path::Path) -> Result<String> {
    let mut bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
    ptx_text::normalize(&mut bytes);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The architecture lists of one option, with `@FILE` and `native` filled in.
pub struct ArchList {
    text: String,
    /// This machine's driver, if `native` was named.
    pub native_driver: Option<Driver>,
}

impl ArchList {
    pub fn new(values: &[String]) -> Result<Self> {
        let read = |value: &String| {
            value
                .trim()
                .strip_prefix('@')
                .map_or(Ok(value.clone()), |path| read_text(path.as_ref()))
        };
        let text = values
            .iter()
            .map(read)
            .collect::<Result<Vec<_>>>()?
            .join("\n")
            .to_lowercase();
        if !text.lines().any(|line| {
            line.split('#')
                .next()
                .is_some_and(|words| words.contains("native"))
        }) {
            return Ok(Self {
                text,
                native_driver: None,
            });
        }
        let (gpus, driver) = native()?;
        Ok(Self {
            text: text.replace("native", &gpus),
            native_driver: Some(driver),
        })
    }

    pub fn requirements(&self) -> Result<Vec<Requirement>> {
        Ok(list::parse(&self.text)?)
    }

    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        let mut gpus = Vec::new();
        for gpu in self.requirements()?.iter().flat_map(Requirement::gpus) {
            if !gpus.contains(&gpu) {
                gpus.push(gpu);
            }
        }
        Ok(gpus)
    }

    pub fn one_gpu(value: &str) -> Result<(Gpu, Option<Driver>)> {
        let list = Self::new(&[value.to_owned()])?;
        let mut gpus: Vec<_> = list.requirements()?.iter().map(Requirement::gpu).collect();
        gpus.dedup();
        ensure!(
            gpus.len() == 1,
            "'{value}' names several GPUs, and one is needed here"
        );
        Ok((gpus.remove(0), list.native_driver))
    }
}

/// This machine's GPUs and driver.
fn native() -> Result<(String, Driver)> {
    let query = [
        "--query-gpu=compute_cap,driver_version",
        "--format=csv,noheader",
    ];
    let advice = "name the GPU instead, as in --arch 9.0";
    let output = std::process::Command::new("nvidia-smi")
        .args(query)
        .output();
    let output = output.map_err(|error| {
        anyhow!("'native' needs nvidia-smi, which cannot be run ({error}); {advice}")
    })?;
    let text = String::from_utf8_lossy(&output.stdout);
    let rows: Vec<_> = text
        .lines()
        .filter_map(|line| line.split_once(','))
        .collect();
    let Some((_, driver)) = rows.first().filter(|_| output.status.success()) else {
        bail!(
            "nvidia-smi reports no GPU ({}); {advice}",
            text.lines().next().unwrap_or("it printed nothing")
        );
    };
    Ok((
        rows.iter()
            .map(|(gpu, _)| gpu.trim())
            .collect::<Vec<_>>()
            .join(" "),
        driver.parse()?,
    ))
}

/// Matches images by label. A bare number matches every label with that number.
#[derive(Clone, Default)]
pub struct Labels(Vec<Item>);

impl Labels {
    pub fn new(values: &[String]) -> Result<Self> {
        Ok(Self(if values.is_empty() {
            Vec::new()
        } else {
            list::items(&ArchList::new(values)?.text)?
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, image: &Image) -> bool {
        self.0.iter().any(
            |Item {
                 requirement,
                 is_bare,
             }| match (requirement, image.target()) {
                (Requirement::Machine(wanted), Some(Target::Nvidia(sm))) if *is_bare => {
                    sm.number == wanted.number
                        && [Suffix::Plain, sm.suffix].contains(&wanted.suffix)
                }
                (Requirement::Amd(wanted), Some(Target::Amd(id))) => {
                    let agrees =
                        |wanted: Option<bool>, actual| wanted.is_none() || wanted == actual;
                    id.processor == wanted.processor
                        && agrees(wanted.xnack, id.xnack)
                        && agrees(wanted.sramecc, id.sramecc)
                }
                _ => image.arch() == Some(requirement.to_string()),
            },
        )
    }
}

const KINDS: [&str; 10] = [
    "cubin", "ptx", "lto-ir", "tile-ir", "debug", "amdgpu", "spirv", "bitcode", "opencl", "unknown",
];

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterOptions {
    /// Only these labels; a bare 90 matches sm_90, sm_90a and compute_90
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// Only the images that this GPU would take
    #[arg(long = "for", value_name = "GPU")]
    gpu: Option<String>,
    /// Only these kinds of image
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = KINDS)]
    kind: Vec<String>,
    /// Only containers with these roles
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = ["loadable", "relocatable", "embedded"])]
    role: Vec<String>,
    /// Only these containers, counted from 0 in each file
    #[arg(long, value_name = "N", value_delimiter = ',')]
    container: Vec<usize>,
}

pub struct Filter<'a> {
    options: &'a FilterOptions,
    labels: Labels,
    pub gpu: Option<Gpu>,
}

impl FilterOptions {
    pub fn build(&self) -> Result<Filter<'_>> {
        let gpu = self
            .gpu
            .as_deref()
            .map(ArchList::one_gpu)
            .transpose()?
            .map(|(gpu, _)| gpu);
        Ok(Filter {
            options: self,
            labels: Labels::new(&self.arch)?,
            gpu,
        })
    }
}

impl Filter<'_> {
    /// The images of `binary` that pass, in order. Nothing is decoded.
    pub fn images<'a>(&self, binary: &'a Binary) -> impl Iterator<Item = (Located<'a>, &'a Image)> {
        let named = |names: &[String], name: &str| {
            names.is_empty() || names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name))
        };
        let FilterOptions {
            kind,
            role,
            container,
            ..
        } = self.options;
        let wanted = move |at: &Located<'a>| {
            named(role, at.container.role().name())
                && (container.is_empty() || container.contains(&at.number))
        };
        binary.containers().filter(wanted).flat_map(move |at| {
            let taken = OnceCell::new();
            let is_taken = move |index, container: &Container| {
                self.gpu.as_ref().is_none_or(|gpu| {
                    taken
                        .get_or_init(|| Plan::taken(container, gpu))
                        .contains(&index)
                })
            };
            at.images().filter(move |(at, image)| {
                named(kind, image.kind().name())
                    && (self.labels.is_empty() || self.labels.matches(image))
                    && is_taken(at.index, at.container)
            })
        })
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum PolicyName {
    /// An ordinary load
    Load,
    /// CUDA_FORCE_PTX_JIT=1
    ForcePtx,
    /// CUDA_DISABLE_PTX_JIT=1
    NoJit,
    /// cuLinkAddData
    Link,
    /// CU_PREFER_PTX
    PreferPtx,
}

impl From<PolicyName> for fatbinkit::Policy {
    fn from(name: PolicyName) -> Self {
        match name {
            PolicyName::Load => Self::Load,
            PolicyName::ForcePtx => Self::ForcePtx,
            PolicyName::NoJit => Self::NoJit,
            PolicyName::Link => Self::Link,
            PolicyName::PreferPtx => Self::PreferPtx,
        }
    }
}
