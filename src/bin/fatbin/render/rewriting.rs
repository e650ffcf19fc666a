//! What every command that rewrites files says. A whole environment must not flood the screen.

use std::fmt::Display;
use std::mem::discriminant;
use std::path::PathBuf;

use fatbinkit::edit::{self, Destination, FileStatus};
use fatbinkit::text::{count, join_truncated};
use fatbinkit::{Error, ErrorKind};

use super::group_by;
use crate::console::Console;

/// How many notes of one kind are shown.
const SHOWN: usize = 2;
const NAMED_PATHS: usize = 3;

/// What is rewritten, and where the result goes.
#[derive(Clone, Copy)]
pub struct Rewriting<'a> {
    pub paths: &'a [PathBuf],
    pub destination: &'a Destination,
}

impl Rewriting<'_> {
    pub fn input_name(self) -> String {
        join_truncated(self.paths.iter().map(|path| path.display()), NAMED_PATHS)
    }

    pub fn is_one_file(self) -> bool {
        matches!(self.paths, [only] if !only.is_dir())
    }

    pub fn is_dry_run(self) -> bool {
        matches!(self.destination, Destination::Nowhere)
    }

    /// The one file, or `3 files in .venv`.
    pub fn changed_files(self, changed: usize) -> String {
        if self.is_one_file() {
            self.input_name()
        } else {
            format!("{} in {}", count(changed, "file"), self.input_name())
        }
    }
}

/// The word for it in JSON.
pub fn status_name(status: &FileStatus) -> &'static str {
    match status {
        FileStatus::Changed => "changed",
        FileStatus::Unchanged => "unchanged",
        FileStatus::NotApplicable => "nothing-for-gpus",
        FileStatus::Unsupported(_) => "unsupported",
        _ => "failed",
    }
}

pub fn note_on_error(console: &Console, error: &Error) {
    if error.kind() == ErrorKind::OutputIsInput {
        console.note("--in-place replaces the input");
    }
}

pub fn note_remarks(console: &Console, result: &edit::Report) {
    for (_, alike) in group_by(&result.remarks, |remark| discriminant(&remark.kind)) {
        note_some(console, &alike);
    }
}

pub fn note_unsupported<'a>(console: &Console, statuses: impl Iterator<Item = &'a FileStatus>) {
    let refusals = statuses.filter_map(|status| match status {
        FileStatus::Unsupported(cause) => Some(format!("left alone: {cause}")),
        _ => None,
    });
    note_some(console, &refusals.collect::<Vec<_>>());
}

pub fn note_hard_links(console: &Console, split_hard_links: usize) {
    if split_hard_links > 0 {
        console.note(format!(
            "other hard links, as in a cache, keep the old content of {}",
            count(split_hard_links, "file")
        ));
    }
}

/// JSON gets all of `notes`, since a program reads it.
pub fn note_some(console: &Console, notes: &[impl Display]) {
    let is_whole = console.out.is_data() || notes.len() == SHOWN + 1;
    let shown = if is_whole {
        notes.len()
    } else {
        console.at_most(SHOWN)
    };
    for note in notes.iter().take(shown) {
        console.note(note);
    }
    if let more @ 1.. = notes.len().saturating_sub(shown) {
        console.note(format!("and {more} more like that; --verbose shows all"));
    }
}
