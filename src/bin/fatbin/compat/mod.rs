//! The modes that stand in for NVIDIA's programs, with their flags, text and exit statuses.

mod cuobjdump;
mod fatbinary;
mod flags;
mod nvprune;
mod text;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use crate::render::progress::Progress;
use crate::render::{Format, Output, Stream};

/// Runs the mode that the program's own name or its first argument names, if either does.
pub fn run(arguments: &[OsString]) -> Option<ExitCode> {
    let (program, rest) = arguments.split_first()?;
    if let Some(status) = run_as(Path::new(program).file_stem()?, rest) {
        return Some(status);
    }
    let (command, rest) = rest.split_first()?;
    run_as(command, rest)
}

fn run_as(name: &OsStr, words: &[OsString]) -> Option<ExitCode> {
    let program = name.to_str()?;
    let main = match program {
        cuobjdump::PROGRAM => cuobjdump::main,
        fatbinary::PROGRAM => fatbinary::main,
        nvprune::PROGRAM => nvprune::main,
        _ => return None,
    };
    let out = Output::new(Format::Table, Stream::StandardOutput, Progress::new());
    let status = main(&out, words);
    Some(text::finish(&out, program, status))
}
