//! `fatbin check`.

mod ci;
mod gap_table;
mod kernel_list;
mod rows;
mod screen;

use std::mem::take;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fatbinkit::check::{self, BaselineUse, Config, Options};
use fatbinkit::coverage::Scope;
use fatbinkit::output;
use fatbinkit::text::count;

use crate::args::{Paths, arch_list, expand_list};
use crate::console::{Console, ExitStatus};
use crate::render::{Format, units};
pub use rows::Report;

/// Prove that a build covers the GPUs it claims; made for CI
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin check dist/*.whl --arch \"7.5;8.0;9.0;12.0+PTX\"
  fatbin check dist/*.whl --arch \"8.0 9.0 10.0\" --write-config fatbin.toml
  fatbin check dist/*.whl --format github")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    scripting: Scripting,
}

#[derive(clap::Args)]
struct Files {
    /// Read settings, expectations and waivers from this TOML file; flags take precedence
    /// [default, if no flag gives a rule: fatbin.toml, or else pyproject.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Write a config that says what each file and source file is built for, and check against it
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    write_config: Option<PathBuf>,
    /// Record today's failures in this file, and accept them
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
}

/// Each setting is both a flag and a key of the config file.
#[derive(clap::Args)]
struct Settings {
    /// The architecture list, as the build spells it, or @FILE
    #[arg(
        long,
        value_name = "LIST",
        allow_hyphen_values = true,
        help_heading = "Coverage"
    )]
    arch: Vec<String>,
    /// Let PTX meet a requirement for machine code
    #[arg(long, help_heading = "Coverage")]
    allow_jit: bool,
    /// Demand images with exactly the listed labels
    #[arg(long, help_heading = "Coverage")]
    exact: bool,
    /// The oldest driver (535.104.05, 535) or CUDA version (12.2) that must load it
    #[arg(long, value_name = "VERSION", help_heading = "Coverage")]
    driver: Option<String>,
    /// With `file`, one container that meets a requirement is enough for its file; with
    /// `kernel`, every kernel that has a body in any image needs one for each GPU [default:
    /// container]
    #[arg(long, ignore_case = true, value_enum, help_heading = "Coverage")]
    scope: Option<ScopeName>,
    /// Pass when there is no device code at all
    #[arg(long, help_heading = "Coverage")]
    allow_empty: bool,
    /// Decode every image, and compare it with its header
    #[arg(long, help_heading = "Coverage")]
    verify: bool,
    /// Judge containers only, and read no kernel's code; this is about twice as quick
    #[arg(long, help_heading = "Coverage")]
    no_kernels: bool,
    /// Let warnings fail
    #[arg(long, help_heading = "Coverage")]
    strict: bool,
    /// Accept the failures recorded in this file
    #[arg(long, value_name = "FILE", help_heading = "Coverage")]
    baseline: Option<PathBuf>,
    /// Fail on images with these labels
    #[arg(
        long,
        value_name = "LIST",
        allow_hyphen_values = true,
        help_heading = "Other rules"
    )]
    forbid: Vec<String>,
    /// Fail on images that no requirement names or needs
    #[arg(long, help_heading = "Other rules")]
    no_extra: bool,
    /// Fail on device code built for debugging (-G)
    #[arg(long, help_heading = "Other rules")]
    no_debug: bool,
    /// Fail when the device code stored under one path is larger
    #[arg(long, value_name = "SIZE", help_heading = "Other rules")]
    max_size: Option<String>,
    /// Fail on kernels that use more registers
    #[arg(long, value_name = "N", help_heading = "Other rules")]
    max_registers: Option<u32>,
    /// Fail on kernels that use more stack
    #[arg(long, value_name = "SIZE", help_heading = "Other rules")]
    max_stack: Option<String>,
    /// Fail on code that spills registers
    #[arg(long, help_heading = "Other rules")]
    no_spills: bool,
    /// Fail unless each requirement is served by an image that defines this variable, or this
    /// kernel with a body
    #[arg(long, value_name = "NAME", help_heading = "Other rules")]
    require_symbol: Vec<String>,
    /// Fail unless some kernel matches, and each that does has a body for each GPU
    #[arg(long, value_name = "GLOB", help_heading = "Other rules")]
    require_kernel: Vec<String>,
    /// The same, and each uses this class of instructions, as in 'gemm*=tensor-core'; `fatbin
    /// kernels --help` lists the classes
    #[arg(long, value_name = "GLOB=CLASS", help_heading = "Other rules")]
    require_instruction: Vec<String>,
}

/// For the Python package, the CMake module, the action and their like, which cannot see into a
/// config.
#[derive(clap::Args)]
#[command(next_help_heading = "For scripts")]
struct Scripting {
    /// The architecture list to use if the config has none
    #[arg(
        long,
        value_name = "LIST",
        allow_hyphen_values = true,
        requires = "config"
    )]
    default_arch: Option<String>,
    /// Give an error if no GPU is checked, as with a config that has only other rules
    #[arg(long)]
    require_arch: bool,
    /// Also write the report to this file, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScopeName {
    Container,
    File,
    Kernel,
}

impl From<Settings> for Config {
    fn from(flags: Settings) -> Self {
        let mut config = Self::default();
        config.arch = flags.arch;
        config.allow_jit = flags.allow_jit;
        config.exact = flags.exact;
        config.driver = flags.driver;
        config.allow_empty = flags.allow_empty;
        config.verify = flags.verify;
        config.baseline = flags.baseline;
        config.forbid = flags.forbid;
        config.no_extra = flags.no_extra;
        config.no_debug = flags.no_debug;
        config.max_size = flags.max_size;
        config.max_registers = flags.max_registers;
        config.max_stack = flags.max_stack;
        config.no_spills = flags.no_spills;
        config.require_symbol = flags.require_symbol;
        config.require_kernel = flags.require_kernel;
        config.require_instruction = flags.require_instruction;
        config.no_kernels = flags.no_kernels;
        config.strict = flags.strict;
        config.scope = flags.scope.map(|scope| match scope {
            ScopeName::Container => Scope::Container,
            ScopeName::File => Scope::File,
            ScopeName::Kernel => Scope::Kernel,
        });
        config
    }
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let Args {
        input,
        files,
        settings,
        scripting,
    } = args;
    let checked =
        options(console, &input, settings.into(), &files, &scripting).and_then(|options| {
            let report = check::check(&console.session, &input.paths, &options)?;
            if scripting.require_arch && report.requirements.is_empty() {
                bail!("no GPU was checked; give an architecture list, or put `arch` in the config");
            }
            if let Some(path) = &scripting.summary {
                let summary = console.capture(Format::Markdown, |console| {
                    screen::print(console, &input, &report, &options);
                });
                console.session.write_file(path, &summary)?;
            }
            Ok((report, options))
        });
    let (report, options) = match checked {
        Ok(checked) => checked,
        // What reads the output must not find it missing.
        Err(error) => {
            console.error(&error);
            console.print_json(&serde_json::json!({ "ok": false }))?;
            ci::report_no_check(console);
            return Ok(ExitStatus::Error);
        }
    };
    if report.unjudged_containers > 0 {
        let containers = count(report.unjudged_containers, "embedded or bare container");
        console.note(format!(
            "not judged: {containers}, which the program's own code chooses among"
        ));
    }
    if let Some(path) = &report.written_baseline {
        console.note(format!("wrote the baseline to {}", output::describe(path)));
    }

    match console.out.format {
        Format::Json | Format::Csv => {
            let data = Report::new(&report, options.arch.to_string());
            console.print_report(&data, &data.requirements)?;
        }
        Format::Junit => ci::junit(console, &report, &options.arch.to_string()),
        Format::Github => {
            ci::github(console, &report);
            screen::print(console, &input, &report, &options);
        }
        Format::Table | Format::Markdown => screen::print(console, &input, &report, &options),
    }
    Ok(report.passed().into())
}

fn options(
    console: &Console,
    input: &Paths,
    flags: Config,
    files: &Files,
    scripting: &Scripting,
) -> Result<Options> {
    let config_path = match &files.config {
        Some(path) => Some(path.clone()),
        None if flags.arch.is_empty() => find_config(console, &flags, files)?,
        None => {
            // A config that is about to be written is read back.
            if files.write_config.is_none() {
                mention_unread_config(console, "an architecture list is given");
            }
            None
        }
    };
    let mut config = match &config_path {
        Some(path) => Config::read(path)?.overridden_by(flags),
        None => flags,
    };
    if config.arch.is_empty() {
        config.arch.extend(scripting.default_arch.clone());
    }
    if let Some(path) = &scripting.summary {
        let settings_files = [
            &config_path,
            &config.baseline,
            &files.write_config,
            &files.write_baseline,
        ];
        let others: Vec<_> = input
            .paths
            .iter()
            .chain(settings_files.into_iter().flatten())
            .collect();
        output::refuse_if_input(path, &others)?;
    }
    if let Some(path) = &files.write_config {
        config = write_config(console, input, config, path)?;
    }

    let mut options = resolve(config)?;
    if let Some(path) = &files.write_baseline {
        output::refuse_if_input(path, config_path.as_slice())?;
        options.baseline = BaselineUse::Write(path.clone());
    }
    Ok(options)
}

/// The config to use where the flags name neither one nor a list of GPUs.
fn find_config(console: &Console, flags: &Config, files: &Files) -> Result<Option<PathBuf>> {
    if let Some(path) = files.write_config.as_ref().filter(|path| path.is_file()) {
        return Ok(Some(path.clone()));
    }
    if resolve(flags.clone())?.has_requirements() {
        mention_unread_config(console, "no GPU is checked: a flag gives a rule");
        return Ok(None);
    }
    let path = nearest_config()?;
    if let Some(path) = &path {
        console.note(format!("using the settings in {}", path.display()));
    }
    Ok(path)
}

fn nearest_config() -> Result<Option<PathBuf>> {
    let here = std::env::current_dir().context("the current directory cannot be read")?;
    let found = Config::find(&here)?;
    Ok(found.map(|path| path.strip_prefix(&here).unwrap_or(&path).to_owned()))
}

fn mention_unread_config(console: &Console, cause: &str) {
    if let Ok(Some(path)) = nearest_config() {
        console.note(format!(
            "{cause}, so {} is read only with --config",
            path.display()
        ));
    }
}

/// Gives the config that was written, so that the verdict is the one that CI will get from it.
fn write_config(
    console: &Console,
    input: &Paths,
    mut config: Config,
    path: &Path,
) -> Result<Config> {
    let is_stream = |path: &&PathBuf| {
        path.as_os_str() == "-" || (path.exists() && !path.is_file() && !path.is_dir())
    };
    if let Some(stream) = input.paths.iter().find(is_stream) {
        bail!(
            "--write-config reads its input twice; save {} to a file first",
            stream.display()
        );
    }
    if path.as_os_str() == "-" || (path.exists() && !path.is_file()) {
        bail!(
            "--write-config needs a file, which it reads back, and {} is none",
            path.display()
        );
    }
    // The file must mean the same on a machine with another GPU.
    config.arch = units::strings(arch_list(&config.arch)?.requirements());
    check::write_config(&console.session, &input.paths, &config, path)?;
    console.note(format!(
        "wrote {}; review it, and commit it",
        path.display()
    ));
    Ok(Config::read(path)?)
}

fn resolve(mut config: Config) -> Result<Options> {
    // These lists may say `native`, which takes nvidia-smi.
    let arch = take(&mut config.arch);
    let forbid = take(&mut config.forbid);
    let mut options = config.into_options()?;
    options.forbid = arch_list(&forbid)?;
    if !arch.is_empty() {
        let expanded = expand_list(&arch)?;
        options.arch = expanded.list;
        options.driver = options.driver.or(expanded.driver);
    }
    Ok(options)
}
