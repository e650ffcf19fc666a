//! The row that describes an image, which several commands print.

use fatbinkit::input::ImageInfo;
use schemars::JsonSchema;
use serde::Serialize;

use super::Record;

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

impl From<&ImageInfo> for ImageRow {
    fn from(image: &ImageInfo) -> Self {
        let container = &image.container;
        Self {
            file: container.location.to_string(),
            container: container.number,
            index: image.index,
            format: container.format.name(),
            role: container.role.name(),
            section: container.section.as_deref().map(str::to_owned),
            offset: image.offset,
            kind: image.label.kind.name(),
            arch: image.label.arch(),
            version: image.version.map(|version| version.to_string()),
            compression: image.compression.name(),
            stored_size: image.stored_size,
            size: image.size,
            source: container.source_name.clone(),
            container_offset: container.offset,
        }
    }
}
