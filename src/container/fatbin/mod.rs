//! NVIDIA's fatbin container: a 16-byte header, and then entries back to back.

mod entry;
mod read;
pub(crate) mod write;

use std::ops::Range;

pub use entry::{EntryHeader, EntryKind};
pub(crate) use read::read;

pub(crate) const MAGIC: &[u8] = &[0x50, 0xed, 0x55, 0xba];
/// The magic, version 1 and a header size of 16. The size of the entries follows it.
pub(crate) const SIGNATURE: &[u8] = &[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
const HEADER_SIZE: u64 = 16;
pub(crate) const ALIGNMENT: u64 = 8;

/// A `--concat` entry: several images that are compressed as one stream.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub header: EntryHeader,
    /// The indices of its images in their container.
    pub members: Range<usize>,
}
