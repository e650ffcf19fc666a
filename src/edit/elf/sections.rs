//! The sections that hold only containers, and the symbols that follow those when they move.

use object::elf::{SHT_DYNSYM, SHT_SYMTAB, STT_SECTION};

use super::field;
use crate::edit::placement::{Move, Packed, Slot};
use crate::edit::splice::{Edits, Splice};
use crate::elf::{Elf, Section};
use crate::error::Result;
use crate::source::Source;

pub(in crate::edit) fn is_fatbin_section(elf: &Elf, section: &Section) -> bool {
    matches!(
        elf.name(section),
        b".nv_fatbin" | b"__nv_relfatbin" | b".hip_fatbin"
    )
}

pub(super) struct FatbinSection<'a> {
    pub index: usize,
    pub header: Section,
    /// All its containers, in order.
    pub slots: Vec<Slot<'a>>,
}

impl<'a> FatbinSection<'a> {
    /// The fatbin sections that hold containers, in file order, and the containers in none of them.
    pub fn all(elf: &Elf, slots: &[Slot<'a>]) -> (Vec<Self>, Vec<Slot<'a>>) {
        let mut sections = Vec::new();
        let mut elsewhere = slots.to_vec();
        for (index, &header) in elf.sections.iter().enumerate() {
            if !is_fatbin_section(elf, &header) {
                continue;
            }
            let span = header.offset..header.offset + elf.file_size(&header);
            let slots: Vec<_> = elsewhere
                .extract_if(.., |slot| span.contains(&slot.container.offset))
                .collect();
            if !slots.is_empty() {
                sections.push(Self {
                    index,
                    header,
                    slots,
                });
            }
        }
        sections.sort_by_key(|section| section.header.offset);
        (sections, elsewhere)
    }

    pub fn is_changed(&self) -> bool {
        self.slots.iter().any(|slot| slot.new_content.is_some())
    }

    /// Its containers back to back, however long that is.
    pub fn pack_tightly(&self, file: &Source) -> Result<PackedSection> {
        let Packed { content, moves } = Packed::new(file, &self.slots, self.header.offset)?;
        Ok(PackedSection {
            index: self.index,
            header: self.header,
            content,
            moves,
        })
    }

    pub fn container_addresses(&self) -> impl Iterator<Item = u64> {
        let distances = self
            .slots
            .iter()
            .map(|s| s.container.offset - self.header.offset);
        distances.map(|distance| self.header.address + distance)
    }
}

/// A fatbin section with its containers in their new places.
pub(super) struct PackedSection {
    pub index: usize,
    pub header: Section,
    pub content: Splice,
    pub moves: Vec<Move>,
}

impl PackedSection {
    /// Where the section ends in the old file.
    pub fn end(&self) -> u64 {
        self.header.offset + self.header.size
    }

    /// The move of the container that starts `from` bytes into the section.
    pub fn move_at(&self, from: u64) -> Option<Move> {
        let index = self
            .moves
            .binary_search_by_key(&from, |moved| moved.from)
            .ok()?;
        Some(self.moves[index])
    }

    /// Replaces the section with its new content, and zeros up to `length`.
    pub fn write(&self, length: u64, edits: &mut Edits) {
        let mut content = self.content.clone();
        content.pad_to(length);
        edits.replace(self.header.offset, self.header.size, content);
    }

    /// Points symbols at their containers' new places, in a section that now starts at `new_base`.
    ///
    /// Gives the number of its symbols that are at no container's start, and were left alone.
    pub fn move_symbols(
        &self,
        file: &Source,
        elf: &Elf,
        new_base: u64,
        edits: &mut Edits,
    ) -> Result<usize> {
        let is_object = elf.header.is_relocatable();
        let base = if is_object { 0 } else { self.header.address };
        let mut strays = 0;
        for table in elf
            .sections
            .iter()
            .filter(|section| matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM))
        {
            elf.each_symbol(file, table, |index, symbol| {
                if symbol.section_index() != Some(self.index) || symbol.kind == STT_SECTION {
                    return;
                }
                let Some(moved) = self.move_at(symbol.value.wrapping_sub(base)) else {
                    strays += 1;
                    return;
                };
                let spans_container = symbol.size >= moved.old_size;
                let size = if spans_container {
                    moved.new_size
                } else {
                    symbol.size.min(moved.new_size)
                };
                let record = table.offset + index as u64 * elf.header.symbol_size();
                edits.set_u64(record + field::SYMBOL_VALUE, new_base + moved.to);
                edits.set_u64(record + field::SYMBOL_SIZE, size);
            })?;
        }
        Ok(strays)
    }
}
