//! The records through which a program registers its device code at start-up.

use super::layout::{Layout, Pointer, Section};
use crate::bytes::Fields;
use crate::container::legacy;
use crate::error::Result;

pub(super) const CUDA_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();
const HIP_MAGIC: [u8; 4] = 0x4849_5046_u32.to_le_bytes();
const KPACK_MAGIC: [u8; 4] = 0x4b50_4948_u32.to_le_bytes();
const LEGACY_MAGIC: [u8; 4] = legacy::MAGIC.to_le_bytes();

/// PE images cut section names to eight characters.
const SECTION_NAMES: [&str; 5] = [
    ".nvFatBinSegment",
    ".nvFatBi",
    "__fatbin",
    ".hipFatBinSegment",
    ".hipFatB",
];

pub(crate) fn is_wrapper_section(section: &Section) -> bool {
    SECTION_NAMES.contains(&&*section.name)
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Record {
    Wrapper {
        target: Pointer,
        is_device_link: bool,
    },
    Legacy,
    Kpack,
}

/// The record at `offset`, if there is one.
pub(super) fn read(layout: &Layout<'_>, offset: u64) -> Result<Option<Record>> {
    let head = layout.file.peek(offset, 8)?;
    Ok(match (head.array(0), head.u32_at(4)) {
        (CUDA_MAGIC, version @ 1..=2) | (HIP_MAGIC, version @ 1) => Some(Record::Wrapper {
            target: layout.pointer_at(offset + 8)?,
            is_device_link: version == 2,
        }),
        (KPACK_MAGIC, _) => Some(Record::Kpack),
        (LEGACY_MAGIC, _) => Some(Record::Legacy),
        _ => None,
    })
}

/// Where records start in a wrapper section. Their spacing varies, so each is found by its magic.
pub(super) fn offsets(layout: &Layout<'_>, section: &Section) -> Result<Vec<u64>> {
    let bytes = layout.file.read(section.offset, section.size)?;
    let words = bytes
        .as_chunks::<4>()
        .0
        .iter()
        .zip((section.offset..).step_by(4));
    let is_magic = |word| [CUDA_MAGIC, HIP_MAGIC, KPACK_MAGIC, LEGACY_MAGIC].contains(word);
    Ok(words
        .filter(|(word, _)| is_magic(*word))
        .map(|(_, offset)| offset)
        .collect())
}
