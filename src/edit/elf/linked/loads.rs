//! The `PT_LOAD` segments of a linked file, and splitting them around holes.

use std::ops::Range;

use object::elf::{
    EM_X86_64, PF_X, PT_GNU_PROPERTY, PT_GNU_RELRO, ProgramFlags, SHF_ALLOC, SHT_NOTE,
};

use super::holes::{Fill, Hole};
use crate::elf::{Elf, Section, Segment};

const SMALLEST_PAGE: u64 = 4096;
/// Beyond these, sums of addresses could overflow. No real file comes near.
const LARGEST_PAGE: u64 = 1 << 30;
const HIGHEST_ADDRESS: u64 = 1 << 56;

/// Segments that are in order, lie in the file, and agree with the section headers.
pub(super) struct Loads {
    list: Vec<Segment>,
    /// The unit in which bytes are cut, and so the alignment that segments keep.
    pub page: u64,
}

pub(in crate::edit) fn offsets_of(segment: &Segment) -> Range<u64> {
    segment.offset..segment.offset.saturating_add(segment.file_size)
}

pub(in crate::edit) fn without_execution(flags: ProgramFlags) -> ProgramFlags {
    ProgramFlags(flags.0 & !PF_X.0)
}

/// Whether the file offset in a program header means nothing.
///
/// mold gives 0 for a `PT_GNU_RELRO` that starts with `.tbss`, and patchelf moves the properties
/// without their header.
pub(in crate::edit) fn has_stale_offset(elf: &Elf, segment: &Segment) -> bool {
    let is_its_start = |section: &Section| {
        (section.offset, section.address) == (segment.offset, segment.address)
            && elf.file_size(section) > 0
    };
    match segment.kind {
        PT_GNU_RELRO => !elf.sections.iter().any(is_its_start),
        PT_GNU_PROPERTY => !elf
            .sections
            .iter()
            .any(|s| is_its_start(s) && s.kind == SHT_NOTE),
        _ => false,
    }
}

impl Loads {
    /// `None` if they are not as a linker leaves them.
    pub fn read(elf: &Elf, file_size: u64) -> Option<Self> {
        let loaded_sections = || elf.sections.iter().filter(|s| s.has_flag(SHF_ALLOC));
        let mut page = loaded_sections()
            .map(|section| section.align)
            .fold(SMALLEST_PAGE, u64::max);
        // Older linkers align x86-64 segments to 2 MiB, though its pages are 4 KiB. AArch64's vary.
        if elf.header.machine != EM_X86_64 {
            page = elf.loads().map(|load| load.align).fold(page, u64::max);
        }
        if !page.is_power_of_two() || page > LARGEST_PAGE {
            return None;
        }

        let mut end = 0;
        for load in elf.loads() {
            let is_in_order = load.address >= end;
            end = load.address.checked_add(load.memory_size)?;
            let is_stored = load.file_size <= load.memory_size && offsets_of(load).end <= file_size;
            if !is_in_order || !is_stored || end > HIGHEST_ADDRESS {
                return None;
            }
        }
        let loads = Self {
            list: elf.loads().copied().collect(),
            page,
        };
        for section in loaded_sections().filter(|section| elf.file_size(section) > 0) {
            let load =
                loads.holding(&(section.offset..section.offset.checked_add(section.size)?))?;
            if load.address + (section.offset - load.offset) != section.address {
                return None;
            }
        }
        Some(loads)
    }

    /// The segment that loads all of these bytes of the file.
    pub fn holding(&self, offsets: &Range<u64>) -> Option<&Segment> {
        let mut list = self.list.iter();
        list.find(|load| load.offset <= offsets.start && offsets.end <= offsets_of(load).end)
    }

    /// Where the loaded part of the file ends.
    pub fn end_offset(&self) -> u64 {
        let ends = self.list.iter().map(|load| offsets_of(load).end);
        ends.max().unwrap_or(0)
    }

    /// Whether `offsets` are all that one segment loads.
    pub fn is_whole_segment(&self, offsets: &Range<u64>) -> bool {
        let mut list = self.list.iter();
        list.any(|load| offsets_of(load) == *offsets && load.memory_size == load.file_size)
    }

    /// Whether a segment that ends after `offset` in the file is longer in memory.
    pub fn maps_zeros_after(&self, offset: u64) -> bool {
        let mut list = self.list.iter();
        list.any(|load| offsets_of(load).end > offset && load.memory_size > load.file_size)
    }

    /// Where the last segment ends that lies before `offset` in the file.
    pub fn end_before(&self, offset: u64) -> u64 {
        let earlier = self.list.iter().filter(|load| load.offset < offset);
        earlier.map(|load| offsets_of(load).end).max().unwrap_or(0)
    }
}

/// All program headers, with each `PT_LOAD` split around its holes. Offsets stay the old file's.
pub(super) fn split(elf: &Elf, holes: &[Hole]) -> Vec<Segment> {
    let mut segments = Vec::new();
    for &segment in &elf.segments {
        let is_inside = |hole: &&Hole| offsets_of(&segment).contains(&hole.offsets.start);
        let inside: Vec<_> = holes.iter().filter(is_inside).collect();
        if !segment.is_load() || inside.is_empty() {
            segments.push(segment);
            continue;
        }

        let mut pieces = Vec::new();
        let mut rest = segment;
        for hole in inside {
            let stored = hole.offsets.start - rest.offset;
            let mut head = Segment {
                file_size: stored,
                memory_size: stored,
                ..rest
            };
            let mut zeros = None;
            if hole.needs_segment_of_zeros(&segment) {
                zeros = Some(Segment {
                    flags: without_execution(segment.flags),
                    file_size: 0,
                    memory_size: hole.cut,
                    ..from_offset(&rest, hole.offsets.start)
                });
            } else if hole.fill == Fill::Zeros {
                head.memory_size += hole.cut;
            }
            pieces.push(head);
            pieces.extend(zeros);
            rest = from_offset(&rest, hole.offsets.end);
        }
        pieces.push(rest);
        segments.extend(pieces.into_iter().filter(|piece| piece.memory_size > 0));
    }
    segments
}

fn from_offset(load: &Segment, offset: u64) -> Segment {
    let skipped = offset - load.offset;
    Segment {
        offset,
        address: load.address + skipped,
        physical_address: load.physical_address.wrapping_add(skipped),
        file_size: load.file_size - skipped,
        memory_size: load.memory_size - skipped,
        ..*load
    }
}

/// The program header table.
pub(super) fn encode(segments: &[Segment]) -> Vec<u8> {
    let mut table = Vec::new();
    for segment in segments {
        table.extend(segment.kind.0.to_le_bytes());
        table.extend(segment.flags.0.to_le_bytes());
        for field in [
            segment.offset,
            segment.address,
            segment.physical_address,
            segment.file_size,
            segment.memory_size,
            segment.align,
        ] {
            table.extend(field.to_le_bytes());
        }
    }
    table
}
