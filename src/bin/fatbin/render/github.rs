//! The log of a GitHub Actions step, in which some lines are commands.

use super::Output;
use super::escape::percent_encode;

#[derive(Clone, Copy)]
pub enum Level {
    Error,
    Warning,
}

pub fn annotate(out: &Output, level: Level, title: &str, message: &str) {
    let command = match level {
        Level::Error => "error",
        Level::Warning => "warning",
    };
    let title = percent_encode(&format!("fatbin: {title}"), "%:,");
    let message = percent_encode(message, "%");
    out.raw(format!("::{command} title={title}::{message}\n").as_bytes());
}

/// A line that the runner cannot take for a command, in the present syntax or the older one.
pub(super) fn log_line(line: &str) -> String {
    let guard = if line.trim_start().starts_with("::") {
        "> "
    } else {
        ""
    };
    format!("{guard}{}", line.replace("##[", "## ["))
}
