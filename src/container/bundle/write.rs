//! Writing offload bundles.

use md5::{Digest, Md5};

use super::{ALIGNMENT, COMPRESSED_MAGIC, MAGIC, RECORD_SIZE, ZSTD_METHOD};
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
            (kind, _) => Err(Error::unsupported(format!(
                "holds {}, and a bundle is made of AMD code objects",
                kind.name()
            ))),
        }
    }
}

/// Writes a plain bundle: the empty host entry that every bundle has, and then `device_entries`.
pub(crate) fn plain(host_id: Option<&str>, device_entries: Vec<BundleEntry>) -> Vec<u8> {
    let host = BundleEntry {
        id: host_id.unwrap_or(DEFAULT_HOST_ID).to_owned(),
        content: Vec::new(),
    };
    let mut entries = vec![host];
    entries.extend(device_entries);

    let mut bundle = MAGIC.to_vec();
    bundle.extend((entries.len() as u64).to_le_bytes());

    let directory_size: u64 = entries
        .iter()
        .map(|entry| RECORD_SIZE + entry.id.len() as u64)
        .sum();
    let mut offset = bundle.len() as u64 + directory_size;
    for entry in &entries {
        offset = offset.next_multiple_of(ALIGNMENT);
        for field in [offset, entry.content.len() as u64, entry.id.len() as u64] {
            bundle.extend(field.to_le_bytes());
        }
        bundle.extend(entry.id.as_bytes());
        offset += entry.content.len() as u64;
    }
    for entry in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT as usize), 0);
        bundle.extend(entry.content);
    }
    bundle
}

/// Wraps a plain bundle in a compressed one. The header is of version 3 if `version` is, or if
/// the sizes need it, and otherwise of version 2.
pub(crate) fn compress(bundle: &[u8], version: u16) -> Result<Vec<u8>> {
    let stream = codec::encode(Compression::Zstd, DEFAULT_ZSTD_LEVEL, bundle)?;
    let is_too_large = u32::try_from(bundle.len() + stream.len()).is_err();
    let (version, size_width) = if version >= WIDE_VERSION || is_too_large {
        (WIDE_VERSION, 8)
    } else {
        (DEFAULT_COMPRESSED_VERSION, 4)
    };

    let mut compressed = COMPRESSED_MAGIC.to_vec();
    compressed.extend(version.to_le_bytes());
    compressed.extend(ZSTD_METHOD.to_le_bytes());
    let total_size = compressed.len() + 2 * size_width + HASH_SIZE + stream.len();
    for size in [total_size, bundle.len()] {
        compressed.extend(&(size as u64).to_le_bytes()[..size_width]);
    }
    compressed.extend(&Md5::digest(bundle)[..HASH_SIZE]);
    compressed.extend(stream);
    Ok(compressed)
}
