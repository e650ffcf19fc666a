//! The section headers of a linked file whose sections are split, moved or added.
//!
//! Sections keep their numbers, because symbols and other headers hold those. New ones come last.

use std::ops::Range;

use memchr::memmem;
use object::elf::{
    SHF_ALLOC, SHF_WRITE, SHN_XINDEX, SHT_NOBITS, SHT_NULL, SHT_PROGBITS, SectionFlags, SectionType,
};

use super::holes::{Fill, Hole};
use super::overlap;
use crate::bytes::{self, Fields};
use crate::edit::elf::field;
use crate::elf::{self, Elf, Section};
use crate::error::{Error, Result};
use crate::source::Source;

/// The name of the parts of a section that hold only freed bytes.
pub(super) const ZEROS_NAME: &str = ".fatbin.zeros";

/// A section header. Its offset is the old file's until the table is encoded.
#[derive(Clone)]
pub(super) struct Entry {
    pub header: Section,
    /// Where its name is among the names.
    name: u32,
    /// The size of its own records, if it is a table.
    record_size: u64,
}

pub(super) struct SectionTable {
    pub entries: Vec<Entry>,
    pub names: Vec<u8>,
    /// The number of the section that holds the names.
    pub names_index: usize,
}

impl SectionTable {
    pub fn read(file: &Source, elf: &Elf) -> Result<Self> {
        let size = elf.header.section_header_size();
        let table = file.read(elf.header.sections_offset, elf.sections.len() as u64 * size)?;
        let mut entries = Vec::new();
        for (&header, record) in elf.sections.iter().zip(table.chunks(size as usize)) {
            entries.push(Entry {
                header,
                name: record.u32_at(field::SECTION_NAME),
                record_size: record.u64_at(field::SECTION_RECORD_SIZE),
            });
        }
        let names_index = match file.read(0, elf::HEADER_SIZE)?.u16_at(field::NAMES_INDEX) {
            index if index == SHN_XINDEX.0 => elf.sections[0].link as usize,
            index => index.into(),
        };
        let names = match elf.sections.get(names_index) {
            Some(names) if names_index != 0 && !names.has_flag(SHF_ALLOC) => names,
            _ => return Err(Error::damaged("has no table of section names")),
        };
        Ok(Self {
            entries,
            names: elf.data(file, names)?.into_owned(),
            names_index,
        })
    }

    fn name_offset(&mut self, name: &str) -> u32 {
        let terminated = [name.as_bytes(), b"\0"].concat();
        let offset = memmem::find(&self.names, &terminated).unwrap_or_else(|| {
            self.names.extend(&terminated);
            self.names.len() - terminated.len()
        });
        offset as u32
    }

    /// Adds a read-only section.
    pub fn add(&mut self, name: &str, address: u64, offsets: Range<u64>) {
        let mut header = Section::default();
        header.kind = SHT_PROGBITS;
        header.flags = SHF_ALLOC;
        header.address = address;
        header.offset = offsets.start;
        header.size = offsets.end - offsets.start;
        header.align = 1;
        let name = self.name_offset(name);
        self.entries.push(Entry {
            header,
            name,
            record_size: 0,
        });
    }

    /// Splits each section around the holes in it, which are in file order.
    pub fn split(&mut self, holes: &[Hole]) {
        for index in 0..self.entries.len() {
            let whole = self.entries[index].clone();
            let Section { offset, size, .. } = whole.header;
            if matches!(whole.header.kind, SHT_NULL | SHT_NOBITS)
                || !whole.header.has_flag(SHF_ALLOC)
            {
                continue;
            }
            let offsets = offset..offset + size;
            let holes = holes.iter();
            let inside: Vec<_> = holes.filter(|h| overlap(&h.offsets, &offsets)).collect();
            if inside.is_empty() {
                continue;
            }

            let mut pieces = self.pieces(&whole, &inside);
            if let Some(first) = pieces.iter().position(|piece| piece.name == whole.name) {
                self.entries[index] = pieces.remove(first);
            }
            for piece in pieces {
                self.insert(piece);
            }
        }
    }

    /// Takes the number of a retired section, if there is one.
    fn insert(&mut self, entry: Entry) {
        let is_retired = |old: &Entry| {
            let name = bytes::string_at(&self.names, old.name.into());
            old.header.size == 0 && name == ZEROS_NAME.as_bytes()
        };
        match self.entries.iter().position(is_retired) {
            Some(index) => self.entries[index] = entry,
            None => self.entries.push(entry),
        }
    }

    /// Empties a section of freed bytes that are in use again. Later sections keep their numbers.
    pub fn retire(&mut self, index: usize) {
        let mut header = Section::default();
        header.kind = SHT_PROGBITS;
        // At offset 0, patchelf would take it for the first section of the program.
        header.offset = self.entries[self.names_index].header.offset;
        header.align = 1;
        self.entries[index].header = header;
    }

    fn pieces(&mut self, whole: &Entry, holes: &[&Hole]) -> Vec<Entry> {
        let mut parts = Vec::new();
        let mut start = whole.header.offset;
        for hole in holes {
            parts.push((start..hole.offsets.start, whole.header.kind));
            if hole.fill == Fill::Zeros {
                parts.push((hole.offsets.clone(), SHT_NOBITS));
            }
            start = hole.offsets.end;
        }
        let end = whole.header.offset + whole.header.size;
        parts.push((start..end, whole.header.kind));

        let mut pieces = Vec::new();
        for (offsets, kind) in parts.into_iter().filter(|(offsets, _)| !offsets.is_empty()) {
            let is_freed_by =
                |hole: &&Hole| hole.freed.start <= offsets.start && offsets.end <= hole.freed.end;
            let mut piece = whole.part(&offsets, kind);
            if holes.iter().any(is_freed_by) {
                piece.name = self.name_offset(ZEROS_NAME);
            }
            pieces.push(piece);
        }
        pieces
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut table = Vec::new();
        for entry in &self.entries {
            let header = &entry.header;
            table.extend(entry.name.to_le_bytes());
            table.extend(header.kind.0.to_le_bytes());
            for field in [header.flags.0, header.address, header.offset, header.size] {
                table.extend(field.to_le_bytes());
            }
            table.extend(header.link.to_le_bytes());
            table.extend(header.info.to_le_bytes());
            table.extend(header.align.to_le_bytes());
            table.extend(entry.record_size.to_le_bytes());
        }
        table
    }
}

impl Entry {
    fn part(&self, offsets: &Range<u64>, kind: SectionType) -> Self {
        let mut part = self.clone();
        let header = &mut part.header;
        header.kind = kind;
        header.address += offsets.start - header.offset;
        header.offset = offsets.start;
        header.size = offsets.end - offsets.start;
        // It claims no more alignment than its address has.
        header.align = 1 << (header.address | header.align.max(1)).trailing_zeros();
        if kind == SHT_NOBITS {
            header.flags = SectionFlags(header.flags.0 & (SHF_ALLOC.0 | SHF_WRITE.0));
            part.record_size = 0;
        }
        part
    }
}
