//! `prune` as JSON and CSV.

use fatbinkit::edit;
use fatbinkit::prune::{self, BinaryReport, FileReport, Remainder, Warning};
use schemars::JsonSchema;
use serde::Serialize;

use crate::render::units::strings;
use crate::render::{Record, rewriting};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The input's bytes: the sum over `files`.
    before: u64,
    /// The output's bytes: the sum over `files`.
    after: u64,
    /// Null with --dry-run, and for several paths with --in-place.
    output: Option<String>,
    pub(super) targets: Vec<TargetRow>,
    /// The files on disk that have device code. Hard links count once.
    files: Vec<FileRow>,
    files_without_device_code: usize,
    warnings: Vec<WarningRow>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct TargetRow {
    arch: String,
    kept: usize,
    dropped: usize,
    dropped_size: u64,
    /// The bytes by which --compress shrinks the kept images.
    compression_saving: u64,
}

impl Record for TargetRow {
    const KEY: &'static str = "targets";
}

#[derive(Serialize, JsonSchema)]
struct FileRow {
    file: String,
    before: u64,
    after: u64,
    /// `changed`, `unchanged`, or why it was left: `nothing-for-gpus`, `unsupported` or `failed`.
    status: &'static str,
    /// What `after` is made of. Null for a wheel, and for a file that was left.
    left: Option<Left>,
    /// A wheel's members that have device code, measured unpacked.
    members: Vec<MemberRow>,
}

#[derive(Serialize, JsonSchema)]
struct MemberRow {
    file: String,
    before: u64,
    after: u64,
    left: Left,
}

#[derive(Serialize, JsonSchema)]
struct Left {
    /// Registered containers: what the GPUs take, and other vendors' code.
    kept: u64,
    /// Containers that the program's own code chooses among.
    embedded: u64,
    /// Images outside any container.
    bare: u64,
    /// Freed bytes that could not be cut from the file.
    zeros: u64,
    /// The host's code and data.
    host: u64,
}

#[derive(Serialize, JsonSchema)]
struct WarningRow {
    /// `jit`, `stale` or `shadowed`.
    kind: &'static str,
    arch: String,
    files: Vec<String>,
    message: String,
}

impl Report {
    pub(super) fn new(report: &prune::Report, result: &edit::Report) -> Self {
        let mut targets = Vec::new();
        for (label, count) in &report.targets {
            targets.push(TargetRow {
                arch: label.to_string(),
                kept: count.kept,
                dropped: count.dropped,
                dropped_size: count.dropped_size,
                compression_saving: count.compression_saving,
            });
        }
        let output = result.output.as_ref();
        Self {
            before: result.old_size,
            after: result.new_size,
            output: output.map(|path| path.display().to_string()),
            targets,
            files: report.files.iter().map(FileRow::from).collect(),
            files_without_device_code: report.files_without_device_code,
            warnings: report.warnings.iter().map(WarningRow::from).collect(),
        }
    }
}

impl From<&FileReport> for FileRow {
    fn from(file: &FileReport) -> Self {
        let mut row = Self {
            file: file.path.display().to_string(),
            before: file.old_size,
            after: file.new_size,
            status: rewriting::status_name(&file.status),
            left: None,
            members: Vec::new(),
        };
        for binary in &file.binaries {
            if binary.location.members().is_empty() {
                row.left = Some(binary.remainder.into());
            } else {
                row.members.push(binary.into());
            }
        }
        row
    }
}

impl From<&BinaryReport> for MemberRow {
    fn from(member: &BinaryReport) -> Self {
        Self {
            file: member.location.to_string(),
            before: member.old_size,
            after: member.remainder.total(),
            left: member.remainder.into(),
        }
    }
}

impl From<Remainder> for Left {
    fn from(remainder: Remainder) -> Self {
        Self {
            kept: remainder.kept,
            embedded: remainder.embedded,
            bare: remainder.bare,
            zeros: remainder.zeros,
            host: remainder.host,
        }
    }
}

impl From<&Warning> for WarningRow {
    fn from(warning: &Warning) -> Self {
        Self {
            kind: warning.name(),
            arch: warning.gpu().to_string(),
            files: strings(warning.files()),
            message: warning.to_string(),
        }
    }
}
