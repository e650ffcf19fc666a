//! The JSON of `fatbin doctor`.

use std::path::PathBuf;

use fatbinkit::Gpu;
use fatbinkit::doctor::{self, Cause, Diagnosis, Library, Options, Package};
use schemars::JsonSchema;
use serde::Serialize;

use crate::render::{Record, fit, units, wording};

const LONGEST_KERNEL_NAME: usize = 70;

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// What was examined. With no path given, it is the active environment.
    paths: Vec<String>,
    pid: Option<u32>,
    gpus: Vec<String>,
    /// Null when a driver that suits is assumed.
    driver: Option<String>,
    /// For each GPU in turn, worst first.
    pub packages: Vec<PackageRow>,
    libraries: Vec<LibraryRow>,
}

#[derive(Serialize, JsonSchema)]
pub struct PackageRow {
    /// The library's own name where there is no package.
    name: String,
    version: Option<String>,
    gpu: String,
    /// `ok`, `jit`, `partial`, `uncertain` or `fails`.
    verdict: &'static str,
    #[serde(flatten)]
    explanation: Explanation,
    /// The bytes of PTX that a cold start compiles, at most.
    jit_bytes: u64,
    /// Its libraries of which some or all cannot run.
    suspects: Vec<String>,
}

impl Record for PackageRow {
    const KEY: &'static str = "packages";
}

#[derive(Serialize, JsonSchema)]
struct LibraryRow {
    /// For a package's separate files of device code, the directory that holds them.
    file: String,
    package: String,
    gpu: String,
    /// `ok`, `jit`, `partial`, `uncertain` or `fails`.
    verdict: &'static str,
    /// The containers that run on the GPU, or may.
    served: usize,
    total: usize,
    /// Whether the library chooses among its containers itself, so that one is enough.
    pooled: bool,
    built_for: Vec<String>,
    #[serde(flatten)]
    explanation: Explanation,
    jit_bytes: u64,
    /// Whether `fatbin compile` would cure it.
    compilable: bool,
}

#[derive(Default, Serialize, JsonSchema)]
struct Explanation {
    /// `no-code`, `driver-too-old`, `driver-too-new`, `gpu-too-old`, `refused`, `damaged`, `stale`,
    /// `in-doubt` or `only-ptx`.
    cause: Option<&'static str>,
    reason: Option<String>,
    /// The error that the user sees.
    symptom: Option<String>,
    fix: Option<String>,
}

impl Explanation {
    fn new(diagnosis: &Diagnosis, reason: String) -> Self {
        Self {
            cause: Some(diagnosis.cause.name()),
            reason: Some(reason),
            symptom: diagnosis.symptom.as_ref().map(ToString::to_string),
            fix: diagnosis.remedy.as_ref().map(ToString::to_string),
        }
    }
}

impl Report {
    pub fn new(report: &doctor::Report, paths: &[PathBuf], options: &Options) -> Self {
        let mut packages = Vec::new();
        let mut libraries = Vec::new();
        for answer in &report.gpus {
            for package in &answer.packages {
                packages.push(package_row(package, &answer.gpu));
                for library in &package.libraries {
                    libraries.push(library_row(library, package, &answer.gpu));
                }
            }
        }
        Self {
            paths: units::strings(paths.iter().map(|path| path.display())),
            pid: options.pid,
            gpus: units::strings(&options.gpus),
            driver: options.driver.as_ref().map(ToString::to_string),
            packages,
            libraries,
        }
    }
}

fn package_row(package: &Package, gpu: &Gpu) -> PackageRow {
    let explanation = package
        .culprit()
        .map(|(library, diagnosis)| Explanation::new(diagnosis, package_reason(package, library)));
    PackageRow {
        name: package.name.clone(),
        version: package.version.clone(),
        gpu: gpu.to_string(),
        verdict: package.verdict.name(),
        explanation: explanation.unwrap_or_default(),
        jit_bytes: package.jit_size,
        suspects: units::strings(package.suspects().map(|library| &library.location)),
    }
}

fn library_row(library: &Library, package: &Package, gpu: &Gpu) -> LibraryRow {
    let explanation = library
        .diagnosis
        .as_ref()
        .map(|diagnosis| Explanation::new(diagnosis, reason(library, library.jit_size)));
    LibraryRow {
        file: library.location.to_string(),
        package: package.name.clone(),
        gpu: gpu.to_string(),
        verdict: library.verdict.name(),
        served: library.served,
        total: library.total,
        pooled: library.is_pooled,
        built_for: units::strings(&library.built_for),
        explanation: explanation.unwrap_or_default(),
        jit_bytes: library.jit_size,
        compilable: library.is_cured_by_compiling,
    }
}

/// The reason of a package's culprit, with that library's name.
pub fn package_reason(package: &Package, culprit: &Library) -> String {
    let name = culprit.location.file_name();
    format!("{name}: {}", reason(culprit, package.jit_size))
}

pub fn reason(library: &Library, jit_size: u64) -> String {
    let Some(Diagnosis { cause, .. }) = &library.diagnosis else {
        return String::new();
    };
    match cause {
        Cause::NoCode(_) if !library.built_for.is_empty() => {
            format!("{cause}; it has {}", units::join(&library.built_for))
        }
        Cause::OnlyPtx(gpu) if !library.is_pooled && library.compiled < library.served => format!(
            "{cause} in {} of its {} containers, so a cold start compiles up to {}",
            library.compiled,
            library.total,
            jit_load(gpu, jit_size)
        ),
        Cause::OnlyPtx(gpu) => {
            format!(
                "{cause}, so each cold start compiles up to {}",
                jit_load(gpu, jit_size)
            )
        }
        Cause::InDoubt(reason) => wording::reason(reason),
        Cause::Stale { example, .. } => format!(
            "{cause}, such as {}",
            fit::kernel_name(example, LONGEST_KERNEL_NAME)
        ),
        _ => cause.to_string(),
    }
}

/// `13.4 MB of PTX`.
pub fn jit_load(gpu: &Gpu, size: u64) -> String {
    let language = if gpu.sm().is_some() { "PTX" } else { "SPIR-V" };
    format!("{} of {language}", units::size(size))
}
