//! Writing offload bundles.

use md5::{Digest, Md5};

use super::{ALIGNMENT, COMPRESSED_MAGIC, MAGIC, RECORD_SIZE, ZLIB_METHOD, ZSTD_METHOD};
use crate::arch::Target;
use crate::codec::{self, Compression, DEFAULT_ZSTD_LEVEL};
use crate::error::{Error, Result};
use crate::module::{Kind, Label};

const DEFAULT_HOST_ID: &str = "host-x86_64-unknown-linux--";
/// The oldest version of a compressed bundle that records its own length.
pub(crate) const DEFAULT_COMPRESSED_VERSION: u16 = 2;
/// The version with 64-bit sizes.
const WIDE_VERSION: u16 = 3;
/// How much of the content's MD5 a compressed bundle's header keeps.
const HASH_SIZE: usize = 8;

pub(crate) struct BundleEntry {
    pub id: String,
    pub content: Vec<u8>,
}

impl BundleEntry {
    /// An AMD code object, under the ID that the HIP runtime looks for.
    pub fn for_hip(label: &Label, content: Vec<u8>) -> Result<Self> {
        match (label.kind, &label.target) {
            (Kind::Amdgpu, Some(Target::Amd(id))) => Ok(Self {
                id: format!("hipv4-amdgcn-amd-amdhsa--{id}"),
                content,
            }),
            (Kind::Spirv, Some(Target::Amd(id))) => Ok(Self {
                id: format!("hipv4-spirv64-amd-amdhsa--{id}"),
                content,
            }),
            (kind, _) => Err(Error::unsupported(format!(
                "holds {}, and a bundle is made of AMD code objects",
                kind.name()
            ))),
        }
    }
}

/// The start of a plain bundle, for device entries of these IDs and sizes. The content of each
/// follows, at the next multiple of [`ALIGNMENT`].
///
/// The directory opens with the empty host entry that every bundle has.
pub(crate) fn directory(host_id: Option<&str>, device_entries: &[(&str, u64)]) -> Vec<u8> {
    let mut entries = vec![(host_id.unwrap_or(DEFAULT_HOST_ID), 0)];
    entries.extend(device_entries);

    let mut bytes = MAGIC.to_vec();
    bytes.extend((entries.len() as u64).to_le_bytes());

    let records_size: u64 = entries
        .iter()
        .map(|(id, _)| RECORD_SIZE + id.len() as u64)
        .sum();
    let mut offset = bytes.len() as u64 + records_size;
    for (id, size) in entries {
        offset = offset.next_multiple_of(ALIGNMENT);
        for field in [offset, size, id.len() as u64] {
            bytes.extend(field.to_le_bytes());
        }
        bytes.extend(id.as_bytes());
        offset += size;
    }
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT as usize), 0);
    bytes
}

/// Writes a plain bundle.
pub(crate) fn plain(host_id: Option<&str>, device_entries: Vec<BundleEntry>) -> Vec<u8> {
    let sizes: Vec<_> = device_entries
        .iter()
        .map(|entry| (entry.id.as_str(), entry.content.len() as u64))
        .collect();
    let mut bundle = directory(host_id, &sizes);
    for entry in device_entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT as usize), 0);
        bundle.extend(entry.content);
    }
    bundle
}

/// How a bundle is compressed.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    /// The header's version. It is raised to 3 if the sizes need that.
    pub version: u16,
    /// zlib or zstd.
    pub compression: Compression,
    pub zstd_level: i32,
}

impl Encoding {
    pub fn zstd(version: u16) -> Self {
        Self {
            version,
            compression: Compression::Zstd,
            zstd_level: DEFAULT_ZSTD_LEVEL,
        }
    }

    /// Wraps a plain bundle in a compressed one.
    pub fn compress(self, bundle: &[u8]) -> Result<Vec<u8>> {
        let (method, stream) = match self.compression {
            Compression::Zlib => (ZLIB_METHOD, codec::encode(Compression::Zlib, 0, bundle)?),
            _ => (ZSTD_METHOD, long_range_zstd(bundle, self.zstd_level)?),
        };
        let is_too_large = u32::try_from(bundle.len() + stream.len()).is_err();
        let (version, size_width) = if self.version >= WIDE_VERSION || is_too_large {
            (WIDE_VERSION, 8)
        } else {
            (self.version, 4)
        };

        let mut compressed = COMPRESSED_MAGIC.to_vec();
        compressed.extend(version.to_le_bytes());
        compressed.extend(method.to_le_bytes());
        if version >= DEFAULT_COMPRESSED_VERSION {
            let total_size = compressed.len() + 2 * size_width + HASH_SIZE + stream.len();
            compressed.extend(&(total_size as u64).to_le_bytes()[..size_width]);
        }
        compressed.extend(&(bundle.len() as u64).to_le_bytes()[..size_width]);
        compressed.extend(&Md5::digest(bundle)[..HASH_SIZE]);
        compressed.extend(stream);
        Ok(compressed)
    }
}

/// The code objects of related GPUs are much alike, and may lie megabytes apart.
fn long_range_zstd(bundle: &[u8], level: i32) -> Result<Vec<u8>> {
    const USUAL_WINDOW: usize = 2 << 20;

    let mut compressor = zstd::bulk::Compressor::new(level)?;
    compressor.long_distance_matching(bundle.len() > USUAL_WINDOW)?;
    Ok(compressor.compress(bundle)?)
}

/// Wraps a plain bundle in one that is compressed with zstd.
pub(crate) fn compress(bundle: &[u8], version: u16) -> Result<Vec<u8>> {
    Encoding::zstd(version).compress(bundle)
}
