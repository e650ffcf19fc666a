//! Clang's offload bundle, plain and compressed.
//!
//! A plain bundle is a magic, a count, a directory of (offset, size, ID), and the images. A
//! compressed one is a short header, and a plain bundle as one stream.

pub(crate) mod read;
pub(crate) mod write;

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// The HIP runtime maps code objects straight from the bundle, so they start on pages.
pub(crate) const ALIGNMENT: u64 = 4096;

/// A directory record's three 64-bit fields: offset, size, and the length of the ID that follows.
const RECORD_SIZE: u64 = 24;
const ZLIB_METHOD: u16 = 0;
const ZSTD_METHOD: u16 = 1;

/// What a bundle records besides its images.
#[derive(Clone, Debug, Default)]
pub(crate) struct Envelope {
    pub host_id: Option<String>,
    /// The ID of each image.
    pub ids: Vec<String>,
    /// The header version of a compressed bundle.
    pub compressed_version: Option<u16>,
}

pub(crate) fn starts_compressed_bundle(head: &[u8]) -> bool {
    // A text that opens with these four letters has no NUL where the version's high byte is.
    head.starts_with(COMPRESSED_MAGIC) && head.get(COMPRESSED_MAGIC.len() + 1) == Some(&0)
}
