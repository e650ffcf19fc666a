//! Moving a section's containers up against each other, and the symbols and headers that follow.

use object::elf::{SHT_DYNSYM, SHT_SYMTAB, STT_SECTION};

use super::{Shifts, field};
use crate::bytes;
use crate::edit::placement::{self, Attempt, Move, Packed, Slot};
use crate::edit::remark::Obstacle;
use crate::edit::splice::{Edits, Splice};
use crate::elf::{Elf, Section};
use crate::error::Result;
use crate::source::Source;

pub(super) struct PackedSection {
    pub index: usize,
    pub header: Section,
    pub content: Splice,
    pub moves: Vec<Move>,
}

impl PackedSection {
    /// Packs each fatbin section that changes. Containers elsewhere are overwritten where they are.
    pub fn all(
        file: &Source,
        elf: &Elf,
        slots: &[Slot<'_>],
        edits: &mut Edits,
    ) -> Attempt<Vec<Self>> {
        if elf.sections.is_empty() {
            return Err(Obstacle::NoSectionHeaders.into());
        }
        let mut sections = Vec::new();
        let mut elsewhere = slots.to_vec();
        for (index, &header) in elf.sections.iter().enumerate() {
            if !matches!(
                elf.name(&header),
                b".nv_fatbin" | b"__nv_relfatbin" | b".hip_fatbin"
            ) {
                continue;
            }
            let span = header.offset..header.offset + elf.file_size(&header);
            let inside: Vec<_> = elsewhere
                .extract_if(.., |slot| span.contains(&slot.container.offset))
                .collect();
            if inside.iter().all(|slot| slot.new_content.is_none()) {
                continue;
            }
            let Packed { content, moves } = Packed::new(file, &inside, header.offset)?;
            if content.len() > header.size && !inside.iter().any(Slot::grows) {
                return Err(Obstacle::Unaligned.into());
            }
            sections.push(Self {
                index,
                header,
                content,
                moves,
            });
        }
        if sections.is_empty() {
            return Err(Obstacle::OutsideSections.into());
        }
        placement::overwrite(&elsewhere, &Obstacle::OutsideSections, edits)?;
        sections.sort_by_key(|section| section.header.offset);
        Ok(sections)
    }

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

    /// Points symbols at their containers' new places. `base` is the value of the section's start.
    pub fn move_symbols(
        &self,
        file: &Source,
        elf: &Elf,
        base: u64,
        edits: &mut Edits,
    ) -> Attempt<()> {
        let mut has_stray_symbol = false;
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
                    has_stray_symbol = true;
                    return;
                };
                let spans_container = symbol.size >= moved.old_size;
                let size = if spans_container {
                    moved.new_size
                } else {
                    symbol.size.min(moved.new_size)
                };
                let record = table.offset + index as u64 * elf.header.symbol_size();
                edits.set_u64(record + field::SYMBOL_VALUE, base + moved.to);
                edits.set_u64(record + field::SYMBOL_SIZE, size);
            })?;
        }
        if has_stray_symbol {
            return Err(Obstacle::ReferenceIntoContainer.into());
        }
        Ok(())
    }
}

/// Rewrites the section table with the new sizes and offsets.
pub(super) fn write_table(
    file: &Source,
    elf: &Elf,
    packed: &[PackedSection],
    shifts: &Shifts,
    edits: &mut Edits,
) -> Result<()> {
    let start = elf.header.sections_offset;
    let record_size = elf.header.section_header_size();
    let mut table = file
        .read(start, elf.sections.len() as u64 * record_size)?
        .into_owned();
    for (index, record) in table.chunks_mut(record_size as usize).enumerate() {
        let offset = shifts.moved(elf.sections[index].offset);
        bytes::put(record, field::SECTION_OFFSET, &offset.to_le_bytes());
        if let Some(packed) = packed.iter().find(|packed| packed.index == index) {
            bytes::put(
                record,
                field::SECTION_SIZE,
                &packed.content.len().to_le_bytes(),
            );
        }
    }
    edits.overwrite(start, &table);
    edits.set_u64(field::SECTIONS_OFFSET, shifts.moved(start));
    Ok(())
}
