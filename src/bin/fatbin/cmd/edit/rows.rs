//! `edit` as JSON and CSV.

use fatbinkit::amend::{Change, Objection, Proposal, Warning, Written};
use schemars::JsonSchema;
use serde::Serialize;

use crate::render::rows::ImageRow;

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// False if the edit was refused.
    ok: bool,
    /// The file or member of the input that holds the container.
    file: String,
    /// From 0 in that file.
    container: usize,
    source: Option<String>,
    /// The bytes of the one file on disk that changes. Null if the edit was refused.
    before: Option<u64>,
    after: Option<u64>,
    /// Null if nothing was written.
    output: Option<String>,
    /// One row for each image that the container has before or after.
    changes: Vec<ChangeRow>,
    /// Why the program may not work afterwards. Without --force, any of them refuses the edit.
    objections: Vec<ObjectionRow>,
    warnings: Vec<WarningRow>,
    /// What `list` gives for the output; with --dry-run, under the input's name. Empty if the edit
    /// was refused.
    pub(super) images: Vec<ImageRow>,
}

#[derive(Serialize, JsonSchema)]
struct ChangeRow {
    /// `kept`, `added`, `replaced` or `removed`.
    action: &'static str,
    kind: &'static str,
    arch: Option<String>,
    /// The file that a new image comes from.
    from: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ObjectionRow {
    /// Such as `missing-kernel`, `parameters` or `variable`.
    what: &'static str,
    /// The file of the new image.
    file: Option<String>,
    /// The mangled name of the kernel, function or variable.
    name: Option<String>,
    message: String,
}

#[derive(Serialize, JsonSchema)]
struct WarningRow {
    /// `raises-driver`, `loses-gpus`, `needs-jit`, `not-taken`, `new-imports` or `not-compared`.
    what: &'static str,
    message: String,
}

impl Report {
    pub(super) fn new(proposal: &Proposal, written: Option<&Written>) -> Self {
        let result = written.map(|written| &written.result);
        let output = result.and_then(|result| result.output.as_ref());
        let images = written.iter().flat_map(|written| &written.images);
        Self {
            ok: written.is_some(),
            file: proposal.container.location.to_string(),
            container: proposal.container.number,
            source: proposal.container.source_name.clone(),
            before: result.map(|result| result.old_size),
            after: result.map(|result| result.new_size),
            output: output.map(|path| path.display().to_string()),
            changes: proposal.changes.iter().map(ChangeRow::from).collect(),
            objections: proposal.objections.iter().map(Into::into).collect(),
            warnings: proposal.warnings.iter().map(WarningRow::from).collect(),
            images: images.map(ImageRow::from).collect(),
        }
    }
}

impl From<&Change> for ChangeRow {
    fn from(change: &Change) -> Self {
        Self {
            action: change.action.name(),
            kind: change.label.kind.name(),
            arch: change.label.arch(),
            from: change.from.as_ref().map(ToString::to_string),
        }
    }
}

impl From<&Objection> for ObjectionRow {
    fn from(objection: &Objection) -> Self {
        Self {
            what: objection.cause.name(),
            file: objection.file.as_ref().map(ToString::to_string),
            name: objection.name.clone(),
            message: objection.to_string(),
        }
    }
}

impl From<&Warning> for WarningRow {
    fn from(warning: &Warning) -> Self {
        Self {
            what: warning.name(),
            message: warning.to_string(),
        }
    }
}
