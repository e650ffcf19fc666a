//! `fatbin info`.

mod container;
mod rows;
mod screen;

use anyhow::Result;
use fatbinkit::summary;

use crate::args::Paths;
use crate::console::{Console, ExitStatus};
pub use rows::Report;

/// Summarise targets, sizes, GPUs and the oldest driver
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin info libtorch_cuda.so\n  fatbin info libk.so --container 0"
)]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    /// Show every header field of this container, counted from 0 in each file
    #[arg(long, value_name = "N")]
    container: Option<usize>,
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let paths = &args.input.paths;
    let (report, status) = match args.container {
        Some(number) => {
            let report = summary::describe_container(&console.session, paths, number);
            container::print_all(console, &report);
            let status =
                console.conclude_listing(&report.reading, report.containers.len(), "container");
            (report, status)
        }
        None => {
            let mut options = summary::Options::default();
            options.decode_all = console.verbose;
            options.itemize = console.out.is_data();
            let report = summary::summarize(&console.session, paths, &options);
            console.note_reading(&report.reading);
            for (position, build) in report.builds.iter().enumerate() {
                if position > 0 {
                    console.out.blank();
                }
                screen::print(console, build, &paths[build.path_index]);
            }
            let status = report.reading.has_device_code().into();
            (report, status)
        }
    };
    let data = Report::from(&report);
    console.print_report(&data, &data.files)?;
    Ok(status)
}
