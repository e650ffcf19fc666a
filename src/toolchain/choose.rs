//! Which of several installed ptxas or nvlink programs to run.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::find::find_all;
use crate::arch::{Hardware, Version};
use crate::error::{Error, ErrorKind, Result};

/// An installed program that runs.
#[derive(Clone)]
pub(super) struct Tool {
    pub path: PathBuf,
    /// What it prints for `--version`.
    pub version: Vec<u8>,
}

/// What a program must be able to do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Job {
    /// The GPU to build for.
    pub sm: u32,
    /// The oldest toolkit that reads the input, where that is known.
    pub input_needs: Option<Version>,
}

/// The first `tool` whose toolkit can do the job. If there is none, the one that comes nearest is
/// left to say what it lacks.
pub(super) fn choose(tool: &'static str, given: Option<&Path>, job: Job) -> Result<Tool> {
    let mut others = Vec::new();
    for path in find_all(tool, given)? {
        match Tool::at(path) {
            Ok(tool) if tool.knows(job.sm) && tool.is_at_least(job.input_needs) => return Ok(tool),
            other => others.push(other),
        }
    }
    others.sort_by_key(|other| Reverse(other.as_ref().ok().map(|tool| tool.knows(job.sm))));
    others.swap_remove(0)
}

impl Tool {
    fn at(path: PathBuf) -> Result<Self> {
        let failed = |message| Error::new(ErrorKind::ToolFailed, message);
        let output = Command::new(&path).arg("--version").output();
        let output =
            output.map_err(|error| failed(format!("cannot run {}: {error}", path.display())))?;
        if !output.status.success() {
            return Err(failed(format!("{} --version failed", path.display())));
        }
        Ok(Self {
            path,
            version: output.stdout,
        })
    }

    /// From `Cuda compilation tools, release 12.9, V12.9.86`.
    fn toolkit(&self) -> Option<Version> {
        let (_, rest) = str::from_utf8(&self.version).ok()?.split_once("release ")?;
        Version::parse(rest.split_once(',')?.0)
    }

    fn is_at_least(&self, oldest: Option<Version>) -> bool {
        self.toolkit().is_none_or(|toolkit| Some(toolkit) >= oldest)
    }

    fn knows(&self, sm: u32) -> bool {
        let Some(toolkit) = self.toolkit() else {
            return true;
        };
        match Hardware::of(sm) {
            Some(gpu) => {
                gpu.first_toolkit <= toolkit && gpu.last_toolkit.is_none_or(|last| toolkit <= last)
            }
            // A GPU that is newer than the table takes the newest toolkit in it, at least.
            None => Hardware::all()
                .iter()
                .all(|gpu| gpu.first_toolkit <= toolkit),
        }
    }
}
