//! The command line's top level.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use fatbinkit::output;

use crate::args::Global;
use crate::cmd::{
    arch, check, compile, diff, disasm, doctor, edit, extract, generate, info, kernels, link, list,
    pack, prune, select, size, symbols,
};
use crate::console::{Console, ExitStatus};
use crate::render::{Format, Stream};

/// The commands, by job, as `--help` lists them.
const GROUPS: &[(&str, &[&str])] = &[
    (
        "Inspect",
        &[
            "info", "list", "kernels", "disasm", "symbols", "size", "arch",
        ],
    ),
    ("Check", &["check", "doctor", "select", "diff"]),
    (
        "Write",
        &["extract", "pack", "prune", "compile", "edit", "link"],
    ),
    (
        "Stand in for NVIDIA's tools",
        &["cuobjdump", "fatbinary", "nvprune"],
    ),
    ("Set up", &["completions", "manpages", "schema"]),
];

/// The flags, of any command, that name a file to write.
const OUTPUT_FILE_FLAGS: &[&str] = &[
    "output",
    "debug_out",
    "html",
    "summary",
    "log",
    "write_baseline",
];

#[derive(Parser)]
#[command(
    name = "fatbin",
    bin_name = "fatbin",
    version,
    about = "Inspect, check, shrink and pack GPU fat binaries, with no CUDA toolkit or GPU",
    max_term_width = 100,
    after_help = "\
Examples:
  fatbin info libtorch_cuda.so
  fatbin check dist/*.whl --arch \"8.0;9.0;12.0+PTX\"

Exit status:
  0  yes
  1  no: there is no device code, nothing matches, or a check failed
  2  error: wrong usage, damaged input, or a failed write"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
    /// Standard error, when a file that the command writes takes standard output.
    #[arg(skip)]
    pub report_stream: Stream,
}

#[derive(Subcommand)]
pub enum Command {
    Info(info::Args),
    List(list::Args),
    Select(select::Args),
    Check(Box<check::Args>),
    Doctor(doctor::Args),
    Kernels(kernels::Args),
    Disasm(disasm::Args),
    Symbols(symbols::Args),
    Size(size::Args),
    Diff(diff::Args),
    Extract(extract::Args),
    Pack(pack::Args),
    Prune(prune::Args),
    Compile(compile::Args),
    Edit(edit::Args),
    Link(link::Args),
    Arch(arch::Args),
    /// Take cuobjdump's flags, and print its text
    #[command(after_help = "Example:\n  fatbin cuobjdump -lelf libk.so")]
    Cuobjdump(NvidiaArgs),
    /// Take fatbinary's flags, and write its bytes
    #[command(after_help = "\
Example:
  fatbin fatbinary --create=k.fatbin --image3=kind=elf,sm=90,file=k.cubin")]
    Fatbinary(NvidiaArgs),
    /// Take nvprune's flags, and keep what it keeps
    #[command(after_help = "Example:\n  fatbin nvprune -arch sm_90 libk.a -o small/libk.a")]
    Nvprune(NvidiaArgs),
    Completions(generate::Completions),
    Manpages(generate::Manpages),
    Schema(generate::Schema),
}

#[derive(clap::Args)]
pub struct NvidiaArgs {
    /// NVIDIA's flags; --help lists them
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    args: Vec<String>,
}

/// Exits on wrong usage, `--help` and `--version`.
pub fn parse(arguments: Vec<OsString>) -> Cli {
    let command = Cli::command();
    let template = help_template(&command);
    let matches = command.help_template(template).get_matches_from(arguments);
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.report_stream = match files_on_standard_output(&matches) {
        0 => Stream::StandardOutput,
        1 => Stream::StandardError,
        _ => {
            let message = "only one file can be written to standard output";
            Cli::command()
                .error(ErrorKind::ArgumentConflict, message)
                .exit()
        }
    };
    cli
}

fn files_on_standard_output(matches: &ArgMatches) -> usize {
    let Some((_, flags)) = matches.subcommand() else {
        return 0;
    };
    let paths = OUTPUT_FILE_FLAGS
        .iter()
        .filter_map(|flag| flags.try_get_one::<PathBuf>(flag).ok().flatten());
    paths
        .filter(|path| output::is_standard_output(path))
        .count()
}

/// clap has one heading for all subcommands, so the grouped list is written out here.
fn help_template(command: &clap::Command) -> String {
    let heading = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        template += &format!("\n{heading}{title}:{heading:#}\n");
        for name in *names {
            let about = command
                .find_subcommand(name)
                .and_then(clap::Command::get_about);
            template += &format!(
                "  {literal}{name:<11}{literal:#}  {}\n",
                about.cloned().unwrap_or_default()
            );
        }
    }
    template
        + &format!("\n{heading}Options of every command:{heading:#}\n{{options}}{{after-help}}")
}

impl Command {
    pub fn run(self, console: &Console) -> Result<ExitStatus> {
        let is_for_ci = matches!(console.out.format, Format::Junit | Format::Github);
        if is_for_ci && !matches!(self, Self::Check(_)) {
            bail!("only `check` has the formats junit and github");
        }
        match self {
            Self::Info(args) => info::run(console, &args),
            Self::List(args) => list::run(console, &args),
            Self::Select(args) => select::run(console, args),
            Self::Check(args) => check::run(console, *args),
            Self::Doctor(args) => doctor::run(console, args),
            Self::Kernels(args) => kernels::run(console, &args),
            Self::Disasm(args) => disasm::run(console, args),
            Self::Symbols(args) => symbols::run(console, &args),
            Self::Size(args) => size::run(console, &args),
            Self::Diff(args) => diff::run(console, &args),
            Self::Extract(args) => extract::run(console, &args),
            Self::Pack(args) => pack::run(console, args),
            Self::Prune(args) => prune::run(console, &args),
            Self::Compile(args) => compile::run(console, args),
            Self::Edit(args) => edit::run(console, args),
            Self::Link(args) => link::run(console, args),
            Self::Arch(args) => arch::run(console, &args),
            Self::Completions(args) => Ok(generate::completions(console, &args, Cli::command())),
            Self::Manpages(args) => generate::manpages(console, &args, Cli::command()),
            Self::Schema(args) => generate::schema(console, &args),
            Self::Cuobjdump(_) | Self::Fatbinary(_) | Self::Nvprune(_) => {
                bail!("cuobjdump, fatbinary and nvprune take none of fatbin's own flags")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_command_is_in_a_group_of_the_help() {
        let command = Cli::command();
        let defined: BTreeSet<_> = command
            .get_subcommands()
            .map(clap::Command::get_name)
            .collect();
        let grouped: BTreeSet<_> = GROUPS
            .iter()
            .flat_map(|(_, names)| names.iter().copied())
            .collect();
        assert_eq!(grouped, defined);
    }
}
