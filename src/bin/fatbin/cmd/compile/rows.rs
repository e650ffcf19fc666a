//! `compile` as JSON and CSV.

use fatbinkit::compile::{self, Cubin, Unserved, Warning};
use fatbinkit::toolchain::CompiledBy;
use schemars::JsonSchema;
use serde::Serialize;

use super::notes;
use crate::render::units::strings;
use crate::render::{Record, rewriting};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Whether every listed GPU has machine code now, or with --dry-run would have.
    ok: bool,
    /// The input's bytes: the sum over `files`.
    before: u64,
    /// The output's bytes. Null with --dry-run.
    after: Option<u64>,
    /// Null if nothing was written, and for several paths with --in-place.
    output: Option<String>,
    /// One row for each container and GPU that gains machine code.
    pub(super) compiled: Vec<CubinRow>,
    /// One row for each container and GPU that still has none.
    unserved: Vec<UnservedRow>,
    /// The files on disk that have device code. Hard links count once.
    files: Vec<FileRow>,
    warnings: Vec<WarningRow>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CubinRow {
    file: String,
    container: usize,
    source: Option<String>,
    /// The cubin's label.
    arch: String,
    /// The label of the image that it is made from.
    from: String,
    /// Whether the cache spared every run of ptxas. False with --dry-run.
    cached: bool,
    gpu: String,
    /// `compiled`, `linked` (separately compiled code) or `recompressed` (for an older driver).
    how: &'static str,
    /// Its stored bytes. Null with --dry-run.
    size: Option<u64>,
    /// The oldest driver that runs it. Null with --dry-run.
    min_driver: Option<String>,
    /// The mangled names of the kernels that are hollow in its PTX, though a newer image has a body.
    stale: Vec<String>,
}

impl Record for CubinRow {
    const KEY: &'static str = "compiled";
}

#[derive(Serialize, JsonSchema)]
struct UnservedRow {
    file: String,
    /// Null for a path that has only embedded or bare code.
    container: Option<usize>,
    source: Option<String>,
    gpu: String,
    reason: String,
}

#[derive(Serialize, JsonSchema)]
struct FileRow {
    file: String,
    before: u64,
    /// Null with --dry-run.
    after: Option<u64>,
    /// `changed`, `unchanged`, or why it was left: `unsupported` or `failed`.
    status: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct WarningRow {
    /// `raises-driver`, `hides-ptx`, `embedded` or `may-not-fit`.
    kind: &'static str,
    gpu: Option<String>,
    files: Vec<String>,
    message: String,
}

impl Report {
    pub(super) fn new(report: &compile::Report, is_dry_run: bool) -> Self {
        let mut files = Vec::new();
        for file in &report.files {
            files.push(FileRow {
                file: file.path.display().to_string(),
                before: file.old_size,
                after: (!is_dry_run).then_some(file.new_size),
                status: rewriting::status_name(&file.status),
            });
        }
        let output = report
            .result
            .as_ref()
            .and_then(|result| result.output.as_ref());
        Self {
            ok: report.is_complete() && report.reading.problems().is_empty(),
            before: files.iter().map(|file| file.before).sum(),
            after: files.iter().map(|file| file.after).sum(),
            output: output.map(|path| path.display().to_string()),
            compiled: report.cubins.iter().map(CubinRow::from).collect(),
            unserved: report.unserved.iter().map(UnservedRow::from).collect(),
            files,
            warnings: report.warnings.iter().map(WarningRow::from).collect(),
        }
    }
}

impl From<&Cubin> for CubinRow {
    fn from(cubin: &Cubin) -> Self {
        let stale = cubin
            .defective_kernels
            .iter()
            .filter(|kernel| kernel.is_stale());
        Self {
            file: cubin.container.location.to_string(),
            container: cubin.container.number,
            source: cubin.container.origin().map(str::to_owned),
            arch: cubin.label.to_string(),
            from: cubin.from.to_string(),
            cached: cubin.compiled_by == Some(CompiledBy::Cache),
            gpu: cubin.gpu.to_string(),
            how: cubin.making.name(),
            size: cubin.size,
            min_driver: cubin.min_driver.map(|driver| driver.number()),
            stale: stale.map(|kernel| kernel.name.clone()).collect(),
        }
    }
}

impl From<&Unserved> for UnservedRow {
    fn from(unserved: &Unserved) -> Self {
        let container = unserved.container.as_ref();
        Self {
            file: unserved.location.to_string(),
            container: container.map(|container| container.number),
            source: container.and_then(|container| container.origin().map(str::to_owned)),
            gpu: unserved.gpu.to_string(),
            reason: unserved.hindrance.to_string(),
        }
    }
}

impl From<&Warning> for WarningRow {
    fn from(warning: &Warning) -> Self {
        Self {
            kind: warning.name(),
            gpu: warning.gpu().map(ToString::to_string),
            files: strings(warning.files()),
            message: notes::with_advice(warning),
        }
    }
}
