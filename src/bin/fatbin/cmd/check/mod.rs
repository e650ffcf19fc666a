//! `fatbin check`.

mod ci;
mod rows;
mod screen;

use std::mem::take;
use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::check::{self, BaselineUse, Config, Options};
use fatbinkit::coverage::Scope;
use fatbinkit::output;
use fatbinkit::text::count;

use crate::args::{Paths, arch_list, expand_list};
use crate::console::{Console, ExitStatus};
use crate::render::Format;
pub use rows::Report;

/// Prove that a build covers the GPUs it claims; made for CI
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin check dist/*.whl --arch \"7.5;8.0;9.0;12.0+PTX\"
  fatbin check libk.so --config fatbin.toml --format github")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    /// Read settings and waivers from this TOML file; flags take precedence
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Record today's failures in this file, and accept them
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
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
    /// With `file`, one container that meets a requirement is enough for its file [default:
    /// container]
    #[arg(long, ignore_case = true, value_enum, help_heading = "Coverage")]
    scope: Option<ScopeName>,
    /// Pass when there is no device code at all
    #[arg(long, help_heading = "Coverage")]
    allow_empty: bool,
    /// Decode every image, and compare it with its header
    #[arg(long, help_heading = "Coverage")]
    verify: bool,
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
    /// Fail unless each requirement is served by an image that defines this variable or kernel
    #[arg(long, value_name = "NAME", help_heading = "Other rules")]
    require_symbol: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScopeName {
    Container,
    File,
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
        config.scope = flags.scope.map(|scope| match scope {
            ScopeName::Container => Scope::Container,
            ScopeName::File => Scope::File,
        });
        config
    }
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let Args {
        input,
        config,
        write_baseline,
        settings,
    } = args;
    let checked = options(settings, config, write_baseline).and_then(|options| {
        let report = check::check(&console.session, &input.paths, &options)?;
        Ok((report, options.arch.to_string()))
    });
    let (report, read_as) = match checked {
        Ok(checked) => checked,
        // A script that reads only `ok` must not find it missing.
        Err(error) => {
            console.error(&error);
            console.print_json(&serde_json::json!({ "ok": false }))?;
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
        console.note(format!("wrote the baseline {}", path.display()));
    }

    match console.out.format {
        Format::Json | Format::Csv => {
            let data = Report::new(&report, read_as);
            console.print_report(&data, &data.requirements)?;
        }
        Format::Junit => ci::junit(console, &report, &read_as),
        Format::Github => {
            ci::github(console, &report);
            screen::print(console, &input, &report, &read_as);
        }
        Format::Table | Format::Markdown => screen::print(console, &input, &report, &read_as),
    }
    Ok(report.passed().into())
}

fn options(
    flags: Settings,
    config_path: Option<PathBuf>,
    write_baseline: Option<PathBuf>,
) -> Result<Options> {
    let mut config = Config::from(flags);
    if let Some(path) = &config_path {
        config = Config::read(path)?.overridden_by(config);
    }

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

    if let Some(path) = write_baseline {
        output::refuse_if_input(&path, config_path.as_slice())?;
        options.baseline = BaselineUse::Write(path);
    }
    Ok(options)
}
