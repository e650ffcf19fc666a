//! Moving a section's containers up against each other, and the ELF fields that must follow them.

use super::splice::{Edits, Splice};
use super::{Attempt, Rewritten, overwrite_in_place, refuse};
use crate::container::Format;
use crate::elf::{self, Elf};
use crate::error::Result;
use crate::source::Source;

/// Offsets of fields in 64-bit ELF records.
pub(super) mod field {
    pub const SEGMENTS_OFFSET: u64 = 32;
    pub const SECTIONS_OFFSET: u64 = 40;
    pub const SEGMENT_COUNT: u64 = 56;
    pub const SECTION_OFFSET: u64 = 24;
    pub const SECTION_SIZE: u64 = 32;
    pub const SYMBOL_VALUE: u64 = 8;
    pub const SYMBOL_SIZE: u64 = 16;
    pub const ADDEND: u64 = 16;
}

/// A container's start and size, before and after. Starts count from the section's start.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub from: u64,
    pub to: u64,
    pub new_size: u64,
}

/// The containers back to back. `base` is where their section starts in the file.
pub(super) fn pack(
    file: &Source,
    containers: &[Rewritten<'_>],
    base: u64,
) -> Result<(Splice, Vec<Move>)> {
    let (mut packed, mut moves) = (Splice::default(), Vec::new());
    for (container, rewritten) in containers {
        packed.pad_to(packed.len().next_multiple_of(
            if container.format == Format::OffloadBundle {
                4096
            } else {
                8
            },
        ));
        let content = rewritten
            .clone()
            .unwrap_or(Splice::of(file.slice(container.offset, container.size)?));
        moves.push(Move {
            from: container.offset - base,
            to: packed.len(),
            new_size: content.len(),
        });
        packed.append(content);
    }
    Ok((packed, moves))
}

pub(super) struct PackedSection {
    pub index: usize,
    pub header: elf::Section,
    pub content: Splice,
    pub moves: Vec<Move>,
}

impl PackedSection {
    /// Packs each fatbin section that changes. Containers elsewhere are overwritten in place, through `edits`.
    pub fn all(
        file: &Source,
        elf: &Elf,
        containers: &[Rewritten<'_>],
        edits: &mut Edits,
    ) -> Attempt<Vec<Self>> {
        let (mut sections, mut others) = (Vec::new(), containers.to_vec());
        for (index, header) in elf.sections.iter().enumerate() {
            if matches!(elf.name(header), b".nv_fatbin" | b"__nv_relfatbin") {
                let span = header.offset..header.offset + elf.file_size(header);
                let inside: Vec<_> = others
                    .extract_if(.., |(container, _)| span.contains(&container.offset))
                    .collect();
                if inside.iter().any(|(_, rewritten)| rewritten.is_some()) {
                    let (content, moves) = pack(file, &inside, header.offset)?;
                    if content.len() > header.size {
                        return refuse("its containers are not aligned");
                    }
                    sections.push(Self {
                        index,
                        header: *header,
                        content,
                        moves,
                    });
                }
            }
        }
        if sections.is_empty() {
            return refuse(if elf.sections.is_empty() {
                "it has no section headers"
            } else {
                "its containers lie outside the fatbin sections"
            });
        }
        overwrite_in_place(&others, edits);
        sections.sort_by_key(|section| section.header.offset);
        Ok(sections)
    }

    /// The move of the container that starts `from` bytes into the section.
    pub fn move_at(&self, from: u64) -> Option<Move> {
        self.moves
            .binary_search_by_key(&from, |moved| moved.from)
            .ok()
            .map(|index| self.moves[index])
    }

    /// Points the section's symbols at their containers' new places. `base` is the value of the section's start.
    pub fn move_symbols(
        &self,
        file: &Source,
        elf: &Elf,
        base: u64,
        edits: &mut Edits,
    ) -> Attempt<()> {
        let mut is_stray = false;
        for table in elf
            .sections
            .iter()
            .filter(|section| matches!(section.kind, elf::SHT_SYMTAB | elf::SHT_DYNSYM))
        {
            elf.each_symbol(file, table, |index, symbol| {
                if symbol.section as usize != self.index || symbol.kind == elf::STT_SECTION {
                    return;
                }
                let record = table.offset + index as u64 * elf.header.symbol_size();
                match self.move_at(symbol.value.wrapping_sub(base)) {
                    Some(moved) => {
                        edits.set_u64(record + field::SYMBOL_VALUE, base + moved.to);
                        edits.set_u64(record + field::SYMBOL_SIZE, symbol.size.min(moved.new_size));
                    }
                    None => is_stray = true,
                }
            })?;
        }
        if is_stray {
            refuse("a symbol points into a container")
        } else {
            Ok(())
        }
    }
}

/// Rewrites the section table with new sizes, and with every offset as `moved` maps it.
pub(super) fn move_sections(
    file: &Source,
    elf: &Elf,
    packed: &[PackedSection],
    moved: impl Fn(u64) -> u64,
    edits: &mut Edits,
) -> Result<()> {
    let (start, record_size) = (elf.header.sections_offset, elf.header.section_header_size());
    let mut table = file
        .read(start, elf.sections.len() as u64 * record_size)?
        .into_owned();
    for (index, (section, record)) in elf
        .sections
        .iter()
        .zip(table.chunks_mut(record_size as usize))
        .enumerate()
    {
        crate::bytes::put(
            record,
            field::SECTION_OFFSET as usize,
            &moved(section.offset).to_le_bytes(),
        );
        if let Some(packed) = packed.iter().find(|packed| packed.index == index) {
            crate::bytes::put(
                record,
                field::SECTION_SIZE as usize,
                &packed.content.len().to_le_bytes(),
            );
        }
    }
    edits.overwrite(start, &table);
    edits.set_u64(field::SECTIONS_OFFSET, moved(start));
    Ok(())
}
