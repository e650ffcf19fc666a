//! The `fatbin` program. A command parses its flags, makes one library call, and renders the
//! result.

mod args;
mod cli;
mod cmd;
mod compat;
mod console;
mod render;

use std::ffi::OsString;
use std::process::ExitCode;

use console::Console;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    // NVIDIA's flags follow rules of their own, so clap never sees them.
    if let Some(status) = compat::run(&arguments) {
        return status;
    }
    let cli = cli::parse(arguments);
    let console = Console::new(&cli.global, cli.report_stream);
    let status = cli.command.run(&console);
    console.finish(status)
}
