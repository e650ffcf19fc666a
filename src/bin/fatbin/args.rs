//! Flags that several commands share.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use fatbinkit::arch::{ArchList, Requirement};
use fatbinkit::edit::Destination;
use fatbinkit::input::Filter;
use fatbinkit::text::parse_size;
use fatbinkit::toolchain::{self, Cache, Disassembler, ExpandedList};
use fatbinkit::{Compression, Gpu, Kind, Location, PathGlob, Policy, ReadOptions, Role, Session};

use crate::render::{Format, escape};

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
    /// Do not send long output through FATBIN_PAGER, PAGER or less
    #[arg(long, global = true)]
    pub no_pager: bool,
    /// Leave out matching files, directories and members
    #[arg(long, global = true, value_name = "GLOB")]
    pub exclude: Vec<PathGlob>,
    /// Read the known sections only
    #[arg(long, global = true)]
    pub no_scan: bool,
    /// Also find zstd frames that hold cubins, and PTX strings
    #[arg(long, global = true, conflicts_with = "no_scan")]
    deep: bool,
    /// Threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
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

    pub fn session(&self) -> Session {
        let mut read_options = ReadOptions::default().scan(!self.no_scan).deep(self.deep);
        if let Some(bytes) = self.max_image_size {
            read_options = read_options.max_image_size(bytes);
        }
        let mut session = Session::new().read_options(read_options);
        for glob in &self.exclude {
            session = session.exclude(glob.clone());
        }
        if let Some(jobs) = self.jobs {
            session = session.jobs(jobs.into());
        }
        if let Some(bytes) = self.max_unpacked_size {
            session = session.max_unpacked_size(bytes);
        }
        if let Some(count) = self.max_members {
            session = session.max_members(count);
        }
        session
    }
}

#[derive(Args)]
pub struct Paths {
    /// Files, directories or archives; - is standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

impl Paths {
    /// A file's name without the one path that was given.
    pub fn short_name(&self, location: &Location) -> String {
        match &self.paths[..] {
            [only] => location.relative_to(only),
            _ => location.to_string(),
        }
    }

    /// The same, and empty for the given file itself, so that a table can leave the column out.
    pub fn name_if_needed(&self, location: &Location) -> String {
        match &self.paths[..] {
            [only] if location.members().is_empty() && location.path() == only => String::new(),
            _ => self.short_name(location),
        }
    }
}

/// The lists of one flag. There are none if the flag was not given.
pub fn arch_list(lists: &[String]) -> Result<ArchList> {
    if lists.is_empty() {
        return Ok(ArchList::default());
    }
    Ok(expand_list(lists)?.list)
}

/// The lists of one flag, and this machine's driver if they say `native`.
pub fn expand_list(lists: &[String]) -> Result<ExpandedList> {
    let expanded = toolchain::expand_list(lists)?;
    for gpu in &expanded.unidentified {
        let gpu = escape::printable(gpu);
        anstream::eprintln!("note: 'native' leaves out {gpu}, whose architecture is not known");
    }
    Ok(expanded)
}

/// Where a command that rewrites its input puts the result.
pub fn destination(output: Option<&PathBuf>, in_place: bool, dry_run: bool) -> Result<Destination> {
    Ok(match output {
        _ if dry_run => Destination::Nowhere,
        Some(path) => Destination::File(path.clone()),
        None if in_place => Destination::InPlace,
        None => bail!("say where the result goes: -o OUT, --in-place or --dry-run"),
    })
}

pub fn one_gpu(text: &str) -> Result<Gpu> {
    let requirements = arch_list(&[text.to_owned()])?.requirements();
    let mut gpus: Vec<_> = requirements.iter().map(Requirement::gpu).collect();
    gpus.dedup();
    match &gpus[..] {
        [only] => Ok(only.clone()),
        _ => bail!("'{text}' names several GPUs, and one is needed here"),
    }
}

/// A parser for one of the library's enums, by the names that reports use.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    values: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.iter().map(|&value| name(value))).try_map(move |text| {
        let named = values
            .iter()
            .find(|&&value| name(value).eq_ignore_ascii_case(&text));
        named.copied().ok_or("no such value")
    })
}

/// The help of every `--name`.
pub const NAME_HELP: &str = "Only this name, as a profiler or c++filt prints it, whole or cut \
                             short; or a regular expression";

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only these labels; a bare 90 matches sm_90, sm_90a and compute_90
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// Only the images that this GPU would take
    #[arg(long = "for", value_name = "GPU")]
    gpu: Option<String>,
    /// Only these kinds of image
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of(Kind::ALL, Kind::name))]
    kind: Vec<Kind>,
    /// Only containers with these roles
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of(Role::ALL, Role::name))]
    role: Vec<Role>,
    /// Only these containers, counted from 0 in each file
    #[arg(long, value_name = "N", value_delimiter = ',')]
    container: Vec<usize>,
}

impl FilterArgs {
    pub fn to_filter(&self) -> Result<Filter> {
        let mut filter = Filter::default();
        filter.gpu = self.gpu.as_deref().map(one_gpu).transpose()?;
        filter.labels = arch_list(&self.arch)?;
        filter.kinds = self.kind.clone();
        filter.roles = self.role.clone();
        filter.containers = self.container.clone();
        Ok(filter)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Compiling PTX")]
pub struct ToolchainArgs {
    /// The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA's pip package]
    #[arg(long, value_name = "PATH")]
    ptxas: Option<PathBuf>,
    /// Where compiled cubins are kept [default: fatbin in the user's cache directory]
    #[arg(long, value_name = "DIR", env = "FATBIN_CACHE", hide_env_values = true)]
    cache: Option<PathBuf>,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// Save the build log
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
}

impl From<ToolchainArgs> for toolchain::Options {
    fn from(args: ToolchainArgs) -> Self {
        let mut options = Self::default();
        options.ptxas = args.ptxas;
        options.log = args.log;
        options.cache = match args.cache {
            _ if args.no_cache => Cache::Off,
            Some(directory) => Cache::Directory(directory),
            None => Cache::User,
        };
        options
    }
}

#[derive(Args)]
pub struct DisassemblerArgs {
    /// The nvdisasm to use [default: from PATH, CUDA_HOME or NVIDIA's pip package]
    #[arg(long, value_name = "PATH")]
    #[arg(env = "NVDISASM_PATH", hide_env_values = true)]
    nvdisasm: Option<PathBuf>,
    /// The llvm-objdump to use for AMD code [default: from PATH or ROCM_PATH]
    #[arg(long, value_name = "PATH")]
    llvm_objdump: Option<PathBuf>,
}

impl DisassemblerArgs {
    pub fn to_disassembler(&self) -> Disassembler {
        let mut disassembler = Disassembler::default();
        disassembler.nvdisasm = self.nvdisasm.clone();
        disassembler.llvm_objdump = self.llvm_objdump.clone();
        disassembler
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

impl From<PolicyName> for Policy {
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

/// How a new image can be stored.
pub const CODECS: &[Compression] = &[Compression::Zstd, Compression::Lz4, Compression::None];
