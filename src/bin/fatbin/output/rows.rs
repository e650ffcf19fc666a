//! The row that describes an image, which several commands print.

use fatbinkit::{Image, Outcome};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Entry, Record, Tone};
use crate::input::Located;

#[derive(Clone, Serialize, JsonSchema)]
pub struct ImageRow {
    /// The path, with `!` before each archive member.
    pub file: String,
    /// From 0 in its file.
    pub container: usize,
    /// From 0 in its container.
    pub index: usize,
    pub format: &'static str,
    pub role: &'static str,
    pub section: Option<String>,
    /// Where the image's stored bytes start in its file.
    pub offset: u64,
    pub kind: &'static str,
    pub arch: Option<String>,
    /// The PTX ISA, or another kind's code version.
    pub version: Option<String>,
    pub compression: &'static str,
    /// With padding, and without the header.
    pub stored_size: u64,
    /// Unpacked, as the header gives it.
    pub size: u64,
    pub source: Option<String>,
    pub container_offset: u64,
}

impl Record for ImageRow {
    const KEY: &'static str = "images";
}

impl ImageRow {
    pub fn new(at: Located<'_>, image: &Image) -> Self {
        Self {
            file: at.file.name.clone(),
            container: at.number,
            index: at.index,
            format: at.container.format().name(),
            role: at.container.role().name(),
            section: at.container.section().map(str::to_owned),
            offset: image.offset(),
            kind: image.kind().name(),
            arch: image.arch(),
            version: image
                .version()
                .map(|(major, minor)| format!("{major}.{minor}")),
            compression: image.compression().name(),
            stored_size: image.stored_size(),
            size: image.size(),
            source: at.source(),
            container_offset: at.container.offset(),
        }
    }
}

/// An outcome as tables show it.
pub fn outcome_cell(outcome: Outcome) -> Entry {
    let (word, tone) = match outcome {
        Outcome::Native => ("native", Tone::Good),
        Outcome::Link => ("link", Tone::Good),
        Outcome::Jit => ("JIT", Tone::Doubtful),
        Outcome::Uncertain => ("UNCERTAIN", Tone::Doubtful),
        Outcome::Fails => ("FAILS", Tone::Bad),
        _ => ("NO IMAGE", Tone::Bad),
    };
    Entry(word.into(), tone)
}
