//! The `fatbin` program: parse, dispatch, exit.

mod cli;
mod cmd;
mod context;
mod demangle;
mod input;
mod modules;
mod names;
mod nvidia_flags;
mod nvidia_text;
mod options;
mod output;
mod pipeline;
mod reach;
mod resolve;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use cli::Cli;
use context::Context;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let called_as = arguments
        .first()
        .and_then(|program| Path::new(program).file_stem());
    // NVIDIA's flags follow rules of their own, so clap never sees them.
    for (name, first_argument) in [
        (called_as, 1),
        (arguments.get(1).map(OsString::as_os_str), 2),
    ] {
        match name.and_then(|name| name.to_str()) {
            Some("cuobjdump") => return cmd::cuobjdump::main(&arguments[first_argument..]),
            Some("fatbinary") => return cmd::fatbinary::main(&arguments[first_argument..]),
            _ => {}
        }
    }
    let cli = Cli::parse_from(arguments);
    let context = Context::new(&cli.global);
    let answer = cli.command.run(&context);
    context.finish(answer)
}
