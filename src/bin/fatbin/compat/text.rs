//! Help, versions and messages, laid out as NVIDIA's programs lay them out.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use fatbinkit::output::Remark;
use fatbinkit::{Observer, Session};

use super::flags::{COMMON, Flag};
use crate::render::{Output, escape};

#[derive(Clone, Copy)]
pub enum Level {
    Info,
    Warning,
    Fatal,
}

pub fn help(usage: &str, flags: &[Flag], example: &str) -> String {
    let mut text = format!("Usage  : {usage}\n\nOptions:\n");
    for flag in flags
        .iter()
        .chain(COMMON)
        .filter(|flag| !flag.help.is_empty())
    {
        let spellings = format!("-{}, --{} {}", flag.short, flag.long, flag.value);
        text += &format!("  {spellings:<48} {}\n", flag.help);
    }
    text + &format!("\nExample:\n  {example}\n")
}

/// Scripts find in it the release whose behaviour is followed.
pub fn version(program: &str, release: &str) -> String {
    let own = env!("CARGO_PKG_VERSION");
    format!(
        "{program}: fatbin {own}, standing in for NVIDIA's program\n\
         Not an NVIDIA product\n\
         Built from fatbinkit {own}\n\
         Cuda compilation tools, release {release}, V{release}.0\n\
         Build fatbinkit_{own}\n"
    )
}

pub fn message(out: &Output, program: &str, level: Level, message: &str) {
    out.send_buffer();
    print(program, level, message);
}

/// A session that warns, in the name of `program`, of what is lost when a file is replaced.
pub fn session(program: &'static str) -> Session {
    struct Warnings(&'static str);

    impl Observer for Warnings {
        fn replaced(&self, remark: &Remark) {
            print(self.0, Level::Warning, &remark.to_string());
        }
    }
    Session::new().observer(Arc::new(Warnings(program)))
}

fn print(program: &str, level: Level, message: &str) {
    let level = match level {
        Level::Info => "info",
        Level::Warning => "warning",
        Level::Fatal => "fatal",
    };
    // If standard error is closed, there is nowhere left to say so.
    let _ = writeln!(
        std::io::stderr(),
        "{program} {level:<8}: {}",
        escape::printable(message)
    );
}

/// Flushes the output, and turns any error into NVIDIA's message and status.
pub fn finish(out: &Output, program: &str, status: Result<ExitCode>) -> ExitCode {
    let flushed = out.finish().context("Could not write the output");
    flushed.and(status).unwrap_or_else(|error| {
        message(out, program, Level::Fatal, &format!("{error:#}"));
        ExitCode::FAILURE
    })
}
