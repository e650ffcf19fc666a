//! A linked ELF file as the loader would map it.

use std::ops::Range;

use object::elf::{PT_GNU_PROPERTY, PT_GNU_RELRO, PT_PHDR, SHF_ALLOC};

use crate::edit::elf::linked::loads::offsets_of;
use crate::elf::{Elf, Section, Segment};
use crate::error::{Error, Result};
use crate::host::elf::offset_of;
use crate::source::Source;

const SMALLEST_PAGE: u64 = 4096;
pub(super) const READ_SIZE: u64 = 128 << 10;

pub(super) struct Memory {
    pub file: Source,
    pub elf: Elf<'static>,
    loads: Vec<Segment>,
}

/// Addresses that one segment maps in one way.
pub(super) struct Mapping<'a> {
    pub addresses: Range<u64>,
    pub load: &'a Segment,
    /// Where they come from in the file. Zeros come from nowhere.
    pub offset: Option<u64>,
}

impl Memory {
    pub fn new(file: &Source) -> Result<Self> {
        let elf = Elf::parse(file)?.into_owned();
        Ok(Self {
            file: file.clone(),
            loads: elf.loads().copied().collect(),
            elf,
        })
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let mut loads = self.loads.iter();
        let load = loads.find(|load| offsets_of(load).contains(&offset))?;
        load.address.checked_add(offset - load.offset)
    }

    pub fn offsets_of(&self, section: &Section) -> Range<u64> {
        section.offset..section.offset.saturating_add(self.elf.file_size(section))
    }

    /// The parts of `addresses` that are mapped.
    pub fn mapped_parts(&self, addresses: &Range<u64>) -> Vec<Range<u64>> {
        let mut parts = Vec::new();
        for load in &self.loads {
            let end = load.address.saturating_add(load.memory_size);
            parts.push(addresses.start.max(load.address)..addresses.end.min(end));
        }
        parts.retain(|part| !part.is_empty());
        parts
    }

    /// Whether the program finds only zeros at `addresses`. Fails unless they are mapped.
    pub fn has_zeros_at(&self, addresses: Range<u64>) -> Result<bool> {
        for mapping in self.mappings(addresses)? {
            let size = mapping.addresses.end - mapping.addresses.start;
            if let Some(offset) = mapping.offset
                && !is_all_zeros(&self.file.slice(offset, size)?)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fails unless all of `addresses` are mapped.
    pub fn mappings(&self, mut addresses: Range<u64>) -> Result<Vec<Mapping<'_>>> {
        let mut mappings = Vec::new();
        while !addresses.is_empty() {
            let start = addresses.start;
            let earlier = &self.loads[..self.loads.partition_point(|load| load.address <= start)];
            let Some(load) = earlier.last().filter(|l| start - l.address < l.memory_size) else {
                return Err(Error::damaged(format!("nothing is mapped at {start:#x}")));
            };
            let distance = start - load.address;
            let (size, offset) = if distance < load.file_size {
                (load.file_size, Some(load.offset + distance))
            } else {
                (load.memory_size, None)
            };
            addresses.start = addresses.end.min(load.address.saturating_add(size));
            mappings.push(Mapping {
                addresses: start..addresses.start,
                load,
                offset,
            });
        }
        Ok(mappings)
    }

    /// Fails unless a loader can map each segment, and none spoils a page of another.
    pub fn check_loads(&self) -> Result<()> {
        let mut free_page = 0;
        for load in &self.loads {
            let alignment = load.align.max(SMALLEST_PAGE);
            let is_mappable = load.offset % alignment == load.address % alignment
                && load.file_size <= load.memory_size
                && offsets_of(load).end <= self.file.len();
            if !is_mappable || load.address / SMALLEST_PAGE < free_page {
                let message = format!("the segment at {:#x} cannot be mapped", load.address);
                return Err(Error::damaged(message));
            }
            let end = load.address.saturating_add(load.memory_size);
            free_page = end.div_ceil(SMALLEST_PAGE);
        }
        Ok(())
    }

    /// Fails unless every other header finds in the file what is loaded at its address.
    ///
    /// `strip` and `patchelf` build a new file from those headers.
    pub fn check_headers(&self) -> Result<()> {
        let elf = &self.elf;
        let table_size = elf.segments.len() as u64 * elf.header.segment_header_size();
        let mut parts = Vec::new();
        for segment in elf.segments.iter().filter(|segment| !segment.is_load()) {
            if segment.kind == PT_GNU_RELRO || segment.kind == PT_GNU_PROPERTY {
                // Only their addresses are used, and some tools leave their offsets wrong.
                continue;
            }
            if segment.kind == PT_PHDR {
                parts.push((elf.header.segments_offset, segment.address, table_size));
            }
            parts.push((segment.offset, segment.address, segment.file_size.min(1)));
        }
        for section in elf.sections.iter().filter(|s| s.has_flag(SHF_ALLOC)) {
            parts.push((section.offset, section.address, elf.file_size(section)));
        }
        for (offset, address, size) in parts.into_iter().filter(|&(_, _, size)| size > 0) {
            let agrees_at = |distance: u64| {
                offset_of(elf, address.wrapping_add(distance)) == offset.checked_add(distance)
            };
            if !agrees_at(0) || !agrees_at(size - 1) {
                let message = format!("its headers disagree about what is at {address:#x}");
                return Err(Error::damaged(message));
            }
        }
        Ok(())
    }
}

pub(super) fn is_all_zeros(bytes: &Source) -> Result<bool> {
    for start in (0..bytes.len()).step_by(READ_SIZE as usize) {
        if bytes.peek(start, READ_SIZE)?.iter().any(|&byte| byte != 0) {
            return Ok(false);
        }
    }
    Ok(true)
}
