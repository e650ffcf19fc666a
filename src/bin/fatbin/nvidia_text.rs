//! The help, version and messages of the modes that stand in for NVIDIA's programs.

use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::nvidia_flags::{COMMON, Flag};
use crate::output::{Output, text};

pub fn help(usage: &str, flags: &[Flag], example: &str) -> String {
    let line = |flag: &Flag| {
        format!(
            "  {:<48} {}\n",
            format!("-{}, --{} {}", flag.short, flag.long, flag.value),
            flag.help
        )
    };
    format!(
        "Usage  : {usage}\n\nOptions:\n{}\nExample:\n  {example}\n",
        flags
            .iter()
            .chain(COMMON)
            .filter(|flag| !flag.help.is_empty())
            .map(line)
            .collect::<String>()
    )
}

/// Laid out like NVIDIA's, so that scripts find the release whose behaviour is followed.
pub fn version(program: &str, release: &str) -> String {
    let own = env!("CARGO_PKG_VERSION");
    format!(
        "{program}: fatbin {own}, standing in for NVIDIA's program\nNot an NVIDIA product\nBuilt from fatbinkit {own}\nCuda compilation tools, release {release}, V{release}.0\nBuild fatbinkit_{own}\n"
    )
}

pub fn complain(out: &Output, program: &str, level: &str, message: &str) {
    out.flush();
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("{program} {level:<8}: {}\n", text::printable(message)).as_bytes(),
    );
}

/// Flushes the output and turns any error into NVIDIA's message and status.
pub fn finish(out: &Output, program: &str, status: Result<u8>) -> ExitCode {
    match out
        .finish()
        .context("Could not write the output")
        .and(status)
    {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            complain(out, program, "fatal", &format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
