//! Resizing an ELF object. All that refers to a section does so through a symbol or a relocation.

use object::elf::{SHT_SYMTAB, STT_SECTION};

use super::sections::{FatbinSection, PackedSection};
use super::{Shifts, field};
use crate::bytes;
use crate::edit::placement::{self, Attempt, Slot};
use crate::edit::remark::Obstacle;
use crate::edit::splice::{Edits, Splice, resized_in_steps};
use crate::elf::{Elf, Relocation, Symbol};
use crate::error::Result;
use crate::source::Source;

const SMALLEST_STEP: u64 = 8;
/// No tool needs a section to be aligned more strictly than this in the file.
const LARGEST_STEP: u64 = 64;

pub(super) fn resize(file: &Source, elf: &Elf, slots: &[Slot<'_>]) -> Attempt<Splice> {
    let (mut sections, elsewhere) = FatbinSection::all(elf, slots);
    sections.retain(FatbinSection::is_changed);
    if sections.is_empty() {
        return Err(Obstacle::OutsideSections.into());
    }
    let mut edits = Edits::default();
    placement::overwrite(&elsewhere, &Obstacle::OutsideSections, &mut edits)?;
    let mut packed = Vec::new();
    for section in &sections {
        packed.push(pack(file, section)?);
    }
    move_relocations(file, elf, &packed, &mut edits)?;

    // Later sections move by a multiple of this, and so stay as aligned as they were.
    let strictest = elf
        .sections
        .iter()
        .map(|section| section.align)
        .max()
        .unwrap_or(0);
    let step = strictest.clamp(SMALLEST_STEP, LARGEST_STEP);
    let mut shifts = Shifts::default();
    for section in &packed {
        let stray_symbols = section.move_symbols(file, elf, 0, &mut edits)?;
        if stray_symbols > 0 {
            return Err(Obstacle::ReferenceIntoContainer.into());
        }
        // The padding that an earlier edit left is room too.
        let padding = padding_after(elf, section.end(), file.len()).min(step - 1);
        let room = section.header.size + padding;
        let length = resized_in_steps(room, section.content.len(), step);
        let mut content = section.content.clone();
        content.pad_to(length);
        edits.replace(section.header.offset, room, content);
        shifts.add(section.end() + padding, length as i64 - room as i64);
    }
    write_section_table(file, elf, &packed, &shifts, &mut edits)?;
    Ok(edits.apply(file)?)
}

/// The bytes from `offset` to the next section, the section table or the end of the file.
fn padding_after(elf: &Elf, offset: u64, file_size: u64) -> u64 {
    let starts = elf.sections.iter().map(|section| section.offset);
    let starts = starts.chain([elf.header.sections_offset, file_size]);
    let distances = starts.filter_map(|start| start.checked_sub(offset));
    distances.min().unwrap_or(0)
}

fn pack(file: &Source, section: &FatbinSection<'_>) -> Attempt<PackedSection> {
    let packed = section.pack_tightly(file)?;
    if packed.content.len() > section.header.size && !section.slots.iter().any(Slot::grows) {
        return Err(Obstacle::Unaligned.into());
    }
    Ok(packed)
}

fn move_relocations(
    file: &Source,
    elf: &Elf,
    packed: &[PackedSection],
    edits: &mut Edits,
) -> Attempt<()> {
    let symbols = elf.symbols(file, SHT_SYMTAB)?;
    let packed_at = |index: usize| packed.iter().find(|section| section.index == index);
    let mut is_unsafe = false;
    for section in &elf.sections {
        let Some(table) = section.relocation_table() else {
            continue;
        };
        let patches_a_container = packed_at(section.info as usize).is_some();
        is_unsafe |= patches_a_container;
        elf.header.each_relocation(file, table, |relocation| {
            if let Some(symbol) = symbols.get(relocation.symbol as usize)
                && let Some(target) = symbol.section_index().and_then(packed_at)
            {
                match new_addend(&relocation, symbol, target) {
                    Some(addend) => edits.set_u64(relocation.record + field::ADDEND, addend),
                    None => is_unsafe = true,
                }
            }
        })?;
    }
    if is_unsafe {
        return Err(Obstacle::ReferenceIntoContainer.into());
    }
    Ok(())
}

/// `None` unless the relocation points to the start of a container.
fn new_addend(relocation: &Relocation, symbol: &Symbol, section: &PackedSection) -> Option<u64> {
    let target = section.move_at(symbol.value.wrapping_add_signed(relocation.addend?))?;
    let new_symbol_value = if symbol.kind == STT_SECTION {
        0
    } else {
        section.move_at(symbol.value)?.to
    };
    Some(target.to.wrapping_sub(new_symbol_value))
}

/// Rewrites the section table with the new sizes and offsets.
fn write_section_table(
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
            let size = packed.content.len();
            bytes::put(record, field::SECTION_SIZE, &size.to_le_bytes());
        }
    }
    edits.overwrite(start, &table);
    edits.set_u64(field::SECTIONS_OFFSET, shifts.moved(start));
    Ok(())
}
