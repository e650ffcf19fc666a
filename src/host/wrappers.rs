//! The records through which a program registers its device code at start-up.

use std::collections::HashSet;

use super::layout::{FixupWindow, Layout, Pointer, Section};
use crate::bytes::Fields;
use crate::container::{Container, Format, Role, legacy};
use crate::error::{Error, Result};

const VERSION_AT: usize = 4;
const POINTER_AT: u64 = 8;
const ORDINARY_VERSION: u32 = 1;
/// The version of the wrapper that a device link writes.
const DEVICE_LINK_VERSION: u32 = 2;

pub(super) const CUDA_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();
const HIP_MAGIC: [u8; 4] = 0x4849_5046_u32.to_le_bytes();
const KPACK_MAGIC: [u8; 4] = 0x4b50_4948_u32.to_le_bytes();
const LEGACY_MAGIC: [u8; 4] = legacy::MAGIC.to_le_bytes();

const TILE_SECTION_NAME: &str = ".nvFatBinSegmentAlt";
/// PE images cut section names to eight characters.
const SECTION_NAMES: [&str; 6] = [
    ".nvFatBinSegment",
    TILE_SECTION_NAME,
    ".nvFatBi",
    "__fatbin",
    ".hipFatBinSegment",
    ".hipFatB",
];

pub(crate) fn is_wrapper_section(name: &[u8]) -> bool {
    SECTION_NAMES.iter().any(|known| known.as_bytes() == name)
}

/// Whether the wrapper at `offset` registers Tile code.
pub(super) fn is_for_tile(layout: &Layout<'_>, offset: u64) -> bool {
    let section = layout.section_at(offset);
    section.is_some_and(|section| &*section.name == TILE_SECTION_NAME)
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Record {
    Wrapper {
        target: Pointer,
        is_device_link: bool,
    },
    /// The descriptor of CUDA 1 to 3, which is its own wrapper.
    Legacy,
    /// A HIP wrapper whose code was moved to a `.kpack` archive.
    Kpack,
}

/// What [`read`] needs for the records at `offsets`.
pub(super) fn fixups(layout: &Layout<'_>, offsets: &[u64]) -> FixupWindow {
    layout.window_over(offsets.iter().map(|offset| offset + POINTER_AT))
}

/// The record at `offset`, if there is one.
pub(super) fn read(
    layout: &Layout<'_>,
    offset: u64,
    fixups: &FixupWindow,
) -> Result<Option<Record>> {
    let head = layout.file.peek(offset, POINTER_AT)?;
    let version = head.u32_at(VERSION_AT);
    let record = match (head.array(0), version) {
        (CUDA_MAGIC, ORDINARY_VERSION | DEVICE_LINK_VERSION) | (HIP_MAGIC, ORDINARY_VERSION) => {
            Record::Wrapper {
                target: layout.pointer_at(offset + POINTER_AT, fixups)?,
                is_device_link: version == DEVICE_LINK_VERSION,
            }
        }
        (KPACK_MAGIC, _) => Record::Kpack,
        (LEGACY_MAGIC, _) => Record::Legacy,
        _ => return Ok(None),
    };
    Ok(Some(record))
}

/// Where records start in a wrapper section. Their spacing varies, so each is found by its magic.
pub(super) fn offsets(layout: &Layout<'_>, section: &Section) -> Result<Vec<u64>> {
    let bytes = layout.file.read(section.offset, section.size)?;
    let (words, _) = bytes.as_chunks::<4>();
    let mut offsets = Vec::new();
    for (index, &word) in words.iter().enumerate() {
        if matches!(word, CUDA_MAGIC | HIP_MAGIC | KPACK_MAGIC | LEGACY_MAGIC) {
            offsets.push(section.offset + 4 * index as u64);
        }
    }
    Ok(offsets)
}

/// In a file without sections, a container whose wrapper is lost would pass for embedded code. The
/// relocation of the wrapper's pointer outlives it.
pub(super) fn check_none_is_lost(layout: &Layout<'_>, containers: &[Container]) -> Result<()> {
    let unregistered: HashSet<u64> = containers
        .iter()
        .filter(|container| container.role == Role::Embedded && container.format == Format::Fatbin)
        .map(Container::offset)
        .collect();
    if unregistered.is_empty() {
        return Ok(());
    }
    for slot in layout.slots_pointing_at(&unregistered)? {
        let offset = slot.saturating_sub(POINTER_AT);
        if layout.file.peek(offset, POINTER_AT)?.u64_at(0) == 0 {
            return Err(Error::damaged("is all zeros").within("the registration wrapper", offset));
        }
    }
    Ok(())
}
