//! `fatbin doctor`.

mod rows;
mod screen;

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use fatbinkit::Driver;
use fatbinkit::doctor::{self, Options};

use crate::args::expand_list;
use crate::console::{Console, ExitStatus};
pub use rows::Report;

/// With either of these set, the driver chooses images in another way than is judged.
const POLICY_VARIABLES: &[&str] = &["CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT"];

/// Find the installed package that has nothing for a GPU
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin doctor
  fatbin doctor .venv --arch v100 --driver 580
  fatbin doctor --pid 4242 --format markdown")]
pub struct Args {
    /// Environments, directories, wheels, programs or libraries [default: the active environment]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The GPUs: sm_90, 9.0, h100, gfx942, or a list [default: this machine's]
    #[arg(long, value_name = "GPU", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// A driver (535.104.05, or 535 for its newest release) or a CUDA version (12.2) [default: this
    /// machine's; with --arch, one that suits]
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// Examine what this running process has mapped
    #[arg(long, value_name = "N")]
    pid: Option<u32>,
}

pub fn run(console: &Console, args: Args) -> Result<ExitStatus> {
    let (paths, mut options) = match (paths(&args), machine(console, &args)) {
        (Ok(paths), Ok(options)) => (paths, options),
        (Err(no_environment), Err(no_gpu)) => {
            console.error(&no_environment);
            return Err(no_gpu);
        }
        (Err(error), _) | (_, Err(error)) => return Err(error),
    };
    options.driver = args.driver.or(options.driver);
    options.pid = args.pid;
    let report = doctor::doctor(&console.session, &paths, &options)?;

    if !report.has_device_code && !console.has_problems() {
        console.note_reading(&report.reading);
        if let Some(pid) = args.pid {
            console.note(format!("process {pid} has mapped no device code"));
        }
    }
    for remark in &report.remarks {
        console.note(remark);
    }
    if console.out.is_data() {
        let rows = Report::new(&report, &paths, &options);
        console.print_report(&rows, &rows.packages)?;
    } else {
        screen::print(console, &report, &paths, &options);
    }
    Ok((report.has_device_code && !report.has_failures()).into())
}

fn paths(args: &Args) -> Result<Vec<PathBuf>> {
    if !args.paths.is_empty() || args.pid.is_some() {
        return Ok(args.paths.clone());
    }
    match doctor::active_environment() {
        Some(root) => Ok(vec![root]),
        None => bail!(
            "no virtual or conda environment is active; pass the path of an environment, a \
             site-packages directory, a program or a library, or --pid for a running process"
        ),
    }
}

fn machine(console: &Console, args: &Args) -> Result<Options> {
    let expanded = if args.arch.is_empty() {
        for name in POLICY_VARIABLES {
            if std::env::var(name).is_ok_and(|value| value == "1") {
                console.note(format!(
                    "{name}=1 is set, which can itself cause error 209; this report is for runs \
                     without it"
                ));
            }
        }
        expand_list(&["native".into()]).map_err(|error| {
            let message = error.to_string();
            let cause = message
                .rsplit_once(';')
                .map_or(message.as_str(), |(cause, _advice)| cause);
            anyhow!("no GPU was found: {cause}; pass one, as in --arch h100 or --arch gfx942")
        })?
    } else {
        expand_list(&args.arch)?
    };
    let mut options = Options::new(expanded.list.gpus());
    options.driver = expanded.driver;
    Ok(options)
}
