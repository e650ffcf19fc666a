//! The globs by which waivers and expectations name files, source files and kernels.

use std::cell::OnceCell;
use std::fmt;
use std::str::FromStr;

use globset::{Glob, GlobMatcher};

use crate::demangle;
use crate::error::{Error, Result};
use crate::glob::PathGlob;

/// A pattern for a kernel's name: mangled, or demangled with or without its parameters.
///
/// A name is no path, so `*` matches anything.
#[derive(Clone, Debug)]
pub struct KernelGlob(GlobMatcher);

impl KernelGlob {
    pub(super) fn matches(&self, name: &KernelName<'_>) -> bool {
        let KernelName {
            mangled,
            without_parameters,
            full,
        } = name;
        self.0.is_match(mangled)
            || self
                .0
                .is_match(without_parameters.get_or_init(|| demangle::without_parameters(mangled)))
            || self
                .0
                .is_match(full.get_or_init(|| demangle::full(mangled)))
    }
}

impl FromStr for KernelGlob {
    type Err = Error;

    fn from_str(pattern: &str) -> Result<Self> {
        let glob = Glob::new(pattern.trim())
            .map_err(|error| Error::invalid(format!("the glob '{pattern}': {}", error.kind())))?;
        Ok(Self(glob.compile_matcher()))
    }
}

impl fmt::Display for KernelGlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.glob().fmt(f)
    }
}

/// A name that is demangled at most once, however many globs it is held against.
pub(super) struct KernelName<'a> {
    mangled: &'a str,
    without_parameters: OnceCell<String>,
    full: OnceCell<String>,
}

impl<'a> KernelName<'a> {
    pub fn new(mangled: &'a str) -> Self {
        Self {
            mangled,
            without_parameters: OnceCell::new(),
            full: OnceCell::new(),
        }
    }
}

/// Each list that is not empty must have a glob that matches.
#[derive(Clone, Debug, Default)]
pub(super) struct Selector {
    pub files: Vec<PathGlob>,
    pub sources: Vec<PathGlob>,
    pub kernels: Vec<KernelGlob>,
}

impl Selector {
    pub fn parse(files: &[String], sources: &[String], kernels: &[String]) -> Result<Self> {
        Ok(Self {
            files: parse_all(files)?,
            sources: parse_all(sources)?,
            kernels: parse_all(kernels)?,
        })
    }

    pub fn patterns(&self) -> Vec<String> {
        let paths = self.files.iter().chain(&self.sources);
        let mut patterns: Vec<_> = paths.map(ToString::to_string).collect();
        patterns.extend(self.kernels.iter().map(ToString::to_string));
        patterns
    }

    pub fn allows_file(&self, file: &str) -> bool {
        self.files.is_empty() || self.files.iter().any(|glob| glob.matches(file))
    }

    pub fn allows_source(&self, source: Option<&str>) -> bool {
        let matches = |source| self.sources.iter().any(|glob| glob.matches(source));
        self.sources.is_empty() || source.is_some_and(matches)
    }

    pub fn names_kernel(&self, name: &KernelName<'_>) -> bool {
        self.kernels.iter().any(|glob| glob.matches(name))
    }
}

pub(super) fn parse_all<T: FromStr<Err = Error>>(patterns: &[String]) -> Result<Vec<T>> {
    patterns.iter().map(|pattern| pattern.parse()).collect()
}
