//! Room for more program headers.
//!
//! The table stays behind the ELF header. If it went to the end of the file instead, exceptions
//! would abort after `strip`. So the notes and the loader's tables that follow it make way.

use std::ops::Range;

use object::elf::{self as abi, DynamicTag};

use super::holes::{Fill, Hole};
use super::loads::{Loads, has_stale_offset, offsets_of};
use super::pointers::addresses_of;
use super::{Addresses, overlap};
use crate::bytes::Fields;
use crate::elf::{self, Elf, Section, Segment};
use crate::error::Result;
use crate::host::elf::dynamic_table;
use crate::source::Source;

/// Marks where the room ends. Without a section there, `strip` would close the room up.
pub(in crate::edit) const MARKER_NAME: &str = ".fatbin.room";
pub(super) const MARKER_SIZE: u64 = 8;

/// Left for later edits, where there is room.
const USUAL_SPARE_HEADERS: usize = 8;
/// One segment for the moved tables, and one for the hole that they leave.
const HEADERS_OF_A_MOVE: usize = 2;
/// Older kernels refuse to run a program whose table is larger than 4 KiB.
const MOST_HEADERS_IN_A_PROGRAM: usize = 73;
/// Each segment takes one of a process's 65,530 mappings, and glibc keeps the table on the stack.
const MOST_HEADERS_IN_A_LIBRARY: usize = 900;

/// The dynamic tags that hold the address of a table that can move.
const TABLE_TAGS: [DynamicTag; 11] = [
    abi::DT_HASH,
    abi::DT_GNU_HASH,
    abi::DT_SYMTAB,
    abi::DT_STRTAB,
    abi::DT_VERSYM,
    abi::DT_VERDEF,
    abi::DT_VERNEED,
    abi::DT_RELA,
    abi::DT_REL,
    abi::DT_RELR,
    abi::DT_JMPREL,
];

#[derive(Clone, Copy)]
pub(in crate::edit) struct DynamicEntry {
    tag: DynamicTag,
    pub value: u64,
    /// Where the value is in the file.
    pub offset: u64,
}

fn dynamic_entries(file: &Source, elf: &Elf) -> Result<Vec<DynamicEntry>> {
    const ENTRY_SIZE: usize = size_of::<abi::Dyn64<object::LittleEndian>>();
    const VALUE_AT: usize = ENTRY_SIZE / 2;

    let mut entries = Vec::new();
    let mut segments = elf.segments.iter();
    let Some(dynamic) = segments.find(|segment| segment.kind == abi::PT_DYNAMIC) else {
        return Ok(entries);
    };
    let table = file.peek(dynamic.offset, dynamic.file_size)?;
    for (index, record) in table.chunks_exact(ENTRY_SIZE).enumerate() {
        let tag = DynamicTag(record.u64_at(0) as i64);
        if tag == abi::DT_NULL {
            break;
        }
        entries.push(DynamicEntry {
            tag,
            value: record.u64_at(VALUE_AT),
            offset: dynamic.offset + (index * ENTRY_SIZE + VALUE_AT) as u64,
        });
    }
    Ok(entries)
}

/// The entries whose value is the address of one of the loader's tables.
pub(in crate::edit) fn table_tags(file: &Source, elf: &Elf) -> Result<Vec<DynamicEntry>> {
    let mut entries = dynamic_entries(file, elf)?;
    entries.retain(|entry| TABLE_TAGS.contains(&entry.tag));
    Ok(entries)
}

/// Whether the kernel may have to load the file.
fn is_program(file: &Source, elf: &Elf) -> Result<bool> {
    let says_pie =
        |entry: &DynamicEntry| entry.tag == abi::DT_FLAGS_1 && entry.value & abi::DF_1_PIE.0 != 0;
    Ok(elf.header.kind == abi::ET_EXEC
        || elf.segments.iter().any(|s| s.kind == abi::PT_INTERP)
        || dynamic_entries(file, elf)?.iter().any(says_pie))
}

/// The start of a file: its ELF header, and the things after it that could move away.
pub(super) struct Front<'a> {
    elf: &'a Elf<'a>,
    /// The segment that loads it.
    pub load: Segment,
    /// The file offsets of each run of sections that moves as a whole, in order.
    blocks: Vec<Range<u64>>,
    /// Where the first thing starts that must stay.
    limit: u64,
    is_program: bool,
}

/// Tables that move out of the way of the program headers.
pub(super) struct Eviction {
    /// Where they are in the old file.
    pub offsets: Range<u64>,
    /// Where in the file the marker goes.
    pub marker: u64,
    /// The whole pages of their old place that the headers do not need.
    pub hole: Option<Hole>,
}

impl<'a> Front<'a> {
    /// `None` if the ELF header is not loaded.
    pub fn read(file: &Source, elf: &'a Elf<'a>, loads: &Loads) -> Result<Option<Self>> {
        let Some(&load) = loads.holding(&(0..elf::HEADER_SIZE)) else {
            return Ok(None);
        };
        let tags = table_tags(file, elf)?;
        let mut front = Self {
            elf,
            load,
            blocks: Vec::new(),
            limit: load.file_size,
            is_program: is_program(file, elf)?,
        };
        for block in occupied_blocks(file, elf)? {
            if block.end > load.file_size || !front.can_move(&block, &tags) {
                front.limit = front.limit.min(block.start);
                break;
            }
            front.blocks.push(block);
        }
        Ok(Some(front))
    }

    fn sections_in(&self, offsets: Range<u64>) -> impl Iterator<Item = &Section> {
        let sections = self.elf.sections.iter();
        sections.filter(move |s| self.elf.file_size(s) > 0 && offsets.contains(&s.offset))
    }

    fn can_move(&self, block: &Range<u64>, tags: &[DynamicEntry]) -> bool {
        let addresses = self.addresses_at(block);
        let is_tagged = tags.iter().any(|tag| addresses.contains(&tag.value));
        let can_move = |section: &Section| {
            section.has_flag(abi::SHF_ALLOC)
                && (self.is_found_by_header(section) || (is_tagged && is_loader_table(section)))
        };
        let can_follow = |segment: &Segment| {
            !overlap(&offsets_of(segment), block)
                || (segment.is_load() && segment.offset == 0)
                || has_stale_offset(self.elf, segment)
                || matches!(
                    segment.kind,
                    abi::PT_NOTE | abi::PT_GNU_PROPERTY | abi::PT_INTERP | abi::PT_DYNAMIC
                )
        };
        self.sections_in(block.clone()).next().is_some()
            && self.sections_in(block.clone()).all(can_move)
            && self.elf.segments.iter().all(can_follow)
            && !block.contains(&self.elf.header.sections_offset)
    }

    /// Only patchelf puts the dynamic section here, so it has been moved before.
    fn is_found_by_header(&self, section: &Section) -> bool {
        let name = self.elf.name(section);
        matches!(section.kind, abi::SHT_NOTE | abi::SHT_DYNAMIC)
            || name == b".interp"
            || name == MARKER_NAME.as_bytes()
    }

    pub fn addresses_at(&self, offsets: &Range<u64>) -> Range<u64> {
        self.load.address + offsets.start..self.load.address + offsets.end
    }

    /// The addresses here that a program has reason to use, as it may to read its own build id.
    pub fn readable_addresses(&self) -> impl Iterator<Item = Range<u64>> {
        let sections = self.sections_in(0..self.limit);
        let readable = sections.filter(|section| self.is_found_by_header(section));
        readable.map(addresses_of)
    }

    /// Leaves in place whatever has one of these addresses.
    pub fn pin(&mut self, held: &Addresses) {
        let is_held = |block: &Range<u64>| {
            let mut sections = self.sections_in(block.clone());
            sections.any(|s| self.is_found_by_header(s) && held.overlaps(&addresses_of(s)))
        };
        if let Some(first) = self.blocks.iter().position(is_held) {
            self.limit = self.blocks[first].start;
            self.blocks.truncate(first);
        }
    }

    fn table_end(&self, headers: usize) -> u64 {
        elf::HEADER_SIZE + headers as u64 * self.elf.header.segment_header_size()
    }

    fn headers_before(&self, offset: u64) -> usize {
        (offset.saturating_sub(elf::HEADER_SIZE) / self.elf.header.segment_header_size()) as usize
    }

    /// patchelf adds a `PT_LOAD`, and gives each note a header of its own. Once tables have moved,
    /// it does so without looking for room.
    fn headers_for_patchelf(&self) -> usize {
        let is_note = |s: &&Section| s.kind == abi::SHT_NOTE && s.has_flag(abi::SHF_ALLOC);
        let notes = self.elf.sections.iter().filter(is_note).count();
        let segments = self.elf.segments.iter();
        1 + notes.saturating_sub(segments.filter(|s| s.kind == abi::PT_NOTE).count())
    }

    /// How many headers can be added. `None` if even those that there are do not fit here.
    pub fn spare_headers(&self) -> Option<usize> {
        let most = if self.is_program {
            MOST_HEADERS_IN_A_PROGRAM
        } else {
            MOST_HEADERS_IN_A_LIBRARY
        };
        let allowed = most.saturating_sub(HEADERS_OF_A_MOVE + self.headers_for_patchelf());
        // Tables that fill the room to its end leave no hole, so they take only one header.
        let fitting = self
            .headers_before(self.limit.saturating_sub(MARKER_SIZE))
            .saturating_sub(1 + self.headers_for_patchelf());
        let spare = allowed.min(fitting).checked_sub(self.elf.segments.len());
        spare.or(self.has_table().then_some(0))
    }

    fn has_table(&self) -> bool {
        self.elf.header.segments_offset == elf::HEADER_SIZE
    }

    /// What must move for a table of this many headers, which [`Self::spare_headers`] allows.
    pub fn make_room(&self, headers: usize, page: u64) -> Option<Eviction> {
        let first = self.blocks.first()?;
        let fits_old_table = self.has_table() && headers <= self.elf.segments.len();
        if fits_old_table || self.table_end(headers + self.headers_for_patchelf()) <= first.start {
            return None;
        }
        let spare = USUAL_SPARE_HEADERS.max(self.headers_for_patchelf());
        let wanted = self.table_end(headers + HEADERS_OF_A_MOVE + spare);
        let marker = wanted.min(self.limit - MARKER_SIZE);
        let room_end = marker + MARKER_SIZE;
        let last = self.blocks.iter().rfind(|block| block.start < room_end)?;
        let unused = room_end..last.end.max(room_end);
        Some(Eviction {
            offsets: first.start..last.end,
            marker,
            hole: Hole::new(self.elf, &self.load, unused, Fill::Nothing, page),
        })
    }
}

fn is_loader_table(section: &Section) -> bool {
    matches!(
        section.kind,
        abi::SHT_HASH
            | abi::SHT_GNU_HASH
            | abi::SHT_DYNSYM
            | abi::SHT_STRTAB
            | abi::SHT_GNU_VERSYM
            | abi::SHT_GNU_VERDEF
            | abi::SHT_GNU_VERNEED
            | abi::SHT_RELA
            | abi::SHT_REL
            | abi::SHT_RELR
    )
}

/// The runs of the file that hold something, in order. What a header or a tag spans is one run.
fn occupied_blocks(file: &Source, elf: &Elf) -> Result<Vec<Range<u64>>> {
    let span = |offset: u64, size: u64| offset..offset.saturating_add(size);
    let mut spans = vec![span(elf.header.sections_offset, 1)];
    for section in &elf.sections {
        spans.push(span(section.offset, elf.file_size(section)));
    }
    for segment in &elf.segments {
        match segment.kind {
            abi::PT_PHDR => {}
            abi::PT_LOAD if segment.offset == 0 => {}
            _ if has_stale_offset(elf, segment) => {}
            _ => spans.push(offsets_of(segment)),
        }
    }
    for (address, size) in [(abi::DT_RELA, abi::DT_RELASZ), (abi::DT_REL, abi::DT_RELSZ)] {
        let table = dynamic_table(file, elf, address, size)?;
        spans.extend(table.map(|(offset, size)| span(offset, size)));
    }
    Ok(Addresses::from_iter(spans).ranges().to_vec())
}
