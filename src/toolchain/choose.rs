//! Which of several installed ptxas or nvlink programs to run.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::find::{find_all, package_of, ptxas_package};
use super::tool_failed;
use crate::arch::{Toolkits, Version};
use crate::error::Result;

/// An installed program that runs.
#[derive(Clone)]
pub(crate) struct Tool {
    pub path: PathBuf,
    /// What it prints for `--version`.
    pub(super) version: Vec<u8>,
}

/// What a program must be able to do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Job {
    /// The GPU to build for.
    pub sm: u32,
    /// Those that can do it.
    pub able: Toolkits,
    /// Those among them that are tried first.
    pub preferred: Toolkits,
}

impl Job {
    /// `input_needs` is the oldest toolkit that reads the input, where that is known.
    pub fn new(sm: u32, input_needs: Option<Version>) -> Self {
        let able = Toolkits::for_gpu(sm).since(input_needs);
        Self {
            sm,
            able,
            preferred: able,
        }
    }
}

/// The first `tool` whose toolkit can do the job. If there is none, the one that comes nearest is
/// left to say what it lacks.
pub(super) fn choose(tool: &'static str, given: Option<&Path>, job: Job) -> Result<Tool> {
    let mut others = Vec::new();
    let package = match tool {
        "ptxas" => ptxas_package(job.able),
        _ => package_of(tool),
    };
    for path in find_all(tool, given, package)? {
        match Tool::at(path) {
            Ok(tool) if tool.is_among(job.preferred) => return Ok(tool),
            other => others.push(other),
        }
    }
    let nearness = |tool: &Tool| {
        let knows_gpu = tool.is_among(Toolkits::for_gpu(job.sm));
        (tool.is_among(job.able), knows_gpu)
    };
    others.sort_by_key(|other| Reverse(other.as_ref().ok().map(nearness)));
    others.swap_remove(0)
}

impl Tool {
    fn at(path: PathBuf) -> Result<Self> {
        let output = Command::new(&path).arg("--version").output();
        let output = output
            .map_err(|error| tool_failed(format!("cannot run {}: {error}", path.display())))?;
        if !output.status.success() {
            return Err(tool_failed(format!("{} --version failed", path.display())));
        }
        Ok(Self {
            path,
            version: output.stdout,
        })
    }

    /// From `Cuda compilation tools, release 12.9, V12.9.86`.
    pub fn toolkit(&self) -> Option<Version> {
        let (_, rest) = str::from_utf8(&self.version).ok()?.split_once("release ")?;
        Version::parse(rest.split_once(',')?.0)
    }

    /// A program that does not say its release gets the benefit of the doubt.
    pub fn is_among(&self, toolkits: Toolkits) -> bool {
        self.toolkit()
            .is_none_or(|toolkit| toolkits.contains(toolkit))
    }
}
