//! The command line's top level.

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};

use crate::cmd::{
    arch, check, diff, extract, generate, info, kernels, link, list, pack, prune, select, size,
    symbols,
};
use crate::context::{Context, ExitStatus};
use crate::options::Global;
use crate::output::Format;

#[derive(Parser)]
#[command(
    name = "fatbin",
    bin_name = "fatbin",
    version,
    about = "Inspect, check, shrink and pack GPU fat binaries, with no CUDA toolkit and no GPU",
    max_term_width = 100,
    after_help = "\
Examples:
  fatbin info libtorch_cuda.so
  fatbin check dist/*.whl --arch \"8.0;9.0;12.0+PTX\"

Exit status: 0 yes, 1 no (no device code, no match, a failed check), 2 trouble (usage, damaged input, a failed write)."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    Info(info::Options),
    List(list::Options),
    Select(select::Options),
    Check(Box<check::Options>),
    Kernels(kernels::Options),
    Symbols(symbols::Options),
    Size(size::Options),
    Diff(diff::Options),
    Extract(extract::Options),
    Pack(pack::Options),
    Prune(prune::Options),
    Link(link::Options),
    Arch(arch::Options),
    /// Stand in for NVIDIA's cuobjdump, with its flags and its text
    #[command(after_help = "Example:\n  fatbin cuobjdump -lelf libk.so")]
    Cuobjdump(Foreign),
    /// Stand in for NVIDIA's fatbinary, with its flags and its bytes
    #[command(
        after_help = "Example:\n  fatbin fatbinary --create=k.fatbin --image3=kind=elf,sm=90,file=k.cubin"
    )]
    Fatbinary(Foreign),
    Completions(generate::Completions),
    Manpages(generate::Manpages),
    Schema(generate::Schema),
}

#[derive(clap::Args)]
pub struct Foreign {
    /// NVIDIA's flags; --help lists them
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    args: Vec<String>,
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<ExitStatus> {
        let is_for_ci = matches!(cx.out.format, Format::Junit | Format::Github);
        ensure!(
            !is_for_ci || matches!(self, Self::Check(_)),
            "only `check` has the formats junit and github"
        );
        match self {
            Self::Info(options) => info::run(cx, &options),
            Self::List(options) => list::run(cx, &options),
            Self::Select(options) => select::run(cx, &options),
            Self::Check(options) => check::run(cx, *options),
            Self::Kernels(options) => kernels::run(cx, &options),
            Self::Symbols(options) => symbols::run(cx, &options),
            Self::Size(options) => size::run(cx, &options),
            Self::Diff(options) => diff::run(cx, &options),
            Self::Extract(options) => extract::run(cx, &options),
            Self::Pack(options) => pack::run(cx, &options),
            Self::Prune(options) => prune::run(cx, &options),
            Self::Link(options) => link::run(cx, &options),
            Self::Arch(options) => arch::run(cx, &options),
            Self::Completions(options) => {
                generate::completions(cx, &options, <Cli as clap::CommandFactory>::command())
            }
            Self::Manpages(options) => {
                generate::manpages(&options, <Cli as clap::CommandFactory>::command())
            }
            Self::Schema(options) => generate::schema(cx, &options, SCHEMAS),
            Self::Cuobjdump(_) | Self::Fatbinary(_) => {
                anyhow::bail!("cuobjdump and fatbinary take none of fatbin's own flags")
            }
        }
    }
}

const SCHEMAS: &[generate::SchemaSource] = &[
    ("arch", generate::schema_of::<arch::Report>),
    ("check", generate::schema_of::<check::Report>),
    ("diff", generate::schema_of::<diff::Report>),
    ("extract", generate::schema_of_rows::<extract::Row>),
    ("info", generate::schema_of::<info::Report>),
    ("kernels", generate::schema_of_rows::<kernels::Row>),
    ("link", generate::schema_of_rows::<link::Row>),
    (
        "list",
        generate::schema_of_rows::<crate::output::rows::ImageRow>,
    ),
    ("pack", generate::schema_of::<pack::Report>),
    ("prune", generate::schema_of::<prune::Report>),
    ("select", generate::schema_of_rows::<select::Row>),
    ("size", generate::schema_of::<size::Report>),
    ("symbols", generate::schema_of_rows::<symbols::Row>),
];
