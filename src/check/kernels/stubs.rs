//! Kernels that the host has code to launch, and that no image holds.
//!
//! That happens when only the host's pass of the compiler instantiates a template. Only an
//! unstripped host shows it, and only where the optimiser has left the stub as a function.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use object::elf::{STT_FUNC, STT_OBJECT};

use super::host;
use crate::check::{Cause, Finding, JudgedBinary, RuleName, Severity};
use crate::coverage::Relevance;
use crate::demangle;
use crate::error::Result;
use crate::input::{InputFile, Task};

/// nvcc puts this before a kernel's mangled name, and Clang before its identifier.
const STUB: &str = "__device_stub_";
const CLANG_STUB: &str = "__device_stub__";
/// nvcc puts this before the identifier of a template.
const WRAPPER: &str = "__wrapper__device_stub_";
/// The host and the device spell the types of lambdas differently.
const LAMBDA_MARKS: &[&str] = &[
    "Unvdl",
    "Unvhdl",
    "__nv_dl_",
    "__nv_hdl_",
    "{lambda",
    "{unnamed",
];

/// The stubs of one binary whose kernel has not been seen yet, each with the index of its file.
#[derive(Default)]
pub(super) struct LaunchStubs {
    by_mangled_name: BTreeMap<String, usize>,
    /// By the demangled name without parameters.
    by_signature: BTreeMap<String, Stub>,
    /// Finds the identifiers of those, which spares demangling every kernel.
    identifiers: Option<AhoCorasick>,
}

struct Stub {
    file: usize,
    symbol: String,
    identifier: String,
}

impl LaunchStubs {
    /// None, unless the kernels of all the binary's source files can be read.
    pub fn of(task: &Task<'_>, judged: &JudgedBinary<'_>) -> Self {
        let mut required = judged
            .grid
            .rows()
            .iter()
            .filter(|row| row.relevance == Relevance::Required);
        let is_all_readable =
            required.all(|row| row.container.images.iter().any(|image| image.has_module()));
        let files = judged.binary.files();
        if !is_all_readable || files.iter().any(|file| !file.host().problems().is_empty()) {
            return Self::default();
        }
        task.ok_or_report(judged.binary.location(), Self::read(files))
            .unwrap_or_default()
    }

    fn read(files: &[InputFile]) -> Result<Self> {
        let searcher = host::searcher([STUB])?;
        let mut stubs = Self::default();
        for (index, file) in files.iter().enumerate() {
            if file.containers().next().is_some() {
                for symbol in host::symbols_matching(file.host(), &[STT_FUNC], &searcher)? {
                    stubs.add(index, symbol);
                }
            }
        }
        if !stubs.by_signature.is_empty() {
            let identifiers: BTreeSet<_> = stubs
                .by_signature
                .values()
                .map(|stub| &stub.identifier)
                .collect();
            stubs.identifiers = Some(host::searcher(identifiers)?);
        }
        Ok(stubs)
    }

    fn add(&mut self, file: usize, symbol: String) {
        // The compiler's own pieces of a function end in `.cold`, `.isra.0` and the like.
        let symbol = symbol.split('.').next().unwrap_or_default().to_owned();
        let name = demangle::without_parameters(&symbol);
        if name == symbol || LAMBDA_MARKS.iter().any(|mark| name.contains(mark)) {
            return;
        }
        if let Some(mangled) = name
            .strip_prefix(STUB)
            .filter(|rest| rest.starts_with("_Z"))
        {
            self.by_mangled_name.insert(mangled.to_owned(), file);
        } else if let Some((scope, rest)) = name.split_once(WRAPPER).or(name.split_once(CLANG_STUB))
        {
            let identifier = rest.split('<').next().unwrap_or(rest).to_owned();
            let stub = Stub {
                file,
                symbol,
                identifier,
            };
            self.by_signature
                .insert(signature(&format!("{scope}{rest}")), stub);
        }
    }

    /// Notes that some image has the kernel of this name.
    pub fn resolve(&mut self, kernel: &str) {
        let mangled = demangle::without_static_prefix(kernel);
        self.by_mangled_name.remove(mangled);
        if !mangled.starts_with("_Z") {
            // The stub of an `extern "C"` kernel has a mangled name all the same.
            let prefix = format!("_Z{}{mangled}", mangled.len());
            let later = self.by_mangled_name.range(prefix.clone()..);
            if let Some((first, _)) = later.take(1).find(|(name, _)| name.starts_with(&prefix)) {
                let first = first.clone();
                self.by_mangled_name.remove(&first);
            }
        }
        if self
            .identifiers
            .as_ref()
            .is_some_and(|searcher| searcher.is_match(mangled))
        {
            self.by_signature
                .remove(&signature(&demangle::without_parameters(mangled)));
        }
    }

    pub fn without_kernel(self, task: &Task<'_>, judged: &JudgedBinary<'_>) -> Vec<Finding> {
        let files = judged.binary.files();
        let mut kernels = self.by_mangled_name;
        let mut by_signature = self.by_signature;
        // A template has both kinds of stub.
        for mangled in kernels.keys() {
            by_signature.remove(&signature(&demangle::without_parameters(mangled)));
        }
        let named = host_names(files, by_signature);
        kernels.extend(
            task.ok_or_report(judged.binary.location(), named)
                .unwrap_or_default(),
        );

        let mut findings = Vec::new();
        for (name, file) in kernels {
            let file = &files[file];
            let (rule, cause) = (RuleName::Missing, Cause::InNoImage);
            let mut finding = match file.containers().collect::<Vec<_>>()[..] {
                [only] => Finding::about_container(rule, cause, only, judged.path),
                _ => Finding::about_file(rule, cause, file.location(), judged.path),
            };
            finding.kernels = vec![name];
            finding.severity = Severity::Warn;
            findings.push(finding);
        }
        findings
    }
}

fn signature(demangled: &str) -> String {
    demangle::without_hashes(demangled)
}

/// Each kernel's own symbol in the host, or else its stub's, with the index of its file.
fn host_names(
    files: &[InputFile],
    mut stubs: BTreeMap<String, Stub>,
) -> Result<BTreeMap<String, usize>> {
    let searcher = host::searcher(stubs.values().map(|stub| &stub.identifier))?;
    let concerned: BTreeSet<_> = stubs.values().map(|stub| stub.file).collect();
    let mut names = BTreeMap::new();
    for file in concerned {
        // Clang makes it a variable.
        for symbol in
            host::symbols_matching(files[file].host(), &[STT_FUNC, STT_OBJECT], &searcher)?
        {
            if stubs
                .remove(&signature(&demangle::without_parameters(&symbol)))
                .is_some()
            {
                names.insert(symbol, file);
            }
        }
    }
    names.extend(stubs.into_values().map(|stub| (stub.symbol, stub.file)));
    Ok(names)
}
