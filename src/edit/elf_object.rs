//! Shortening an ELF object. Everything that refers to a section does so through a symbol or a relocation.

use super::packing::{self, PackedSection, field};
use super::splice::Edits;
use super::{Attempt, refuse};
use crate::elf::{self, Elf};
use crate::source::Source;

pub(super) fn shorten(
    file: &Source,
    elf: &Elf,
    sections: Vec<PackedSection>,
    edits: &mut Edits,
) -> Attempt<()> {
    move_references(file, elf, &sections, edits)?;
    // Later sections move by a multiple of this, and so stay as aligned in the file as they were.
    let unit = elf
        .sections
        .iter()
        .map(|section| section.align.clamp(8, 64))
        .max()
        .unwrap_or(8);
    let mut cuts = Vec::new();
    for section in &sections {
        section.move_symbols(file, elf, 0, edits)?;
        let header = &section.header;
        let cut = (header.size - section.content.len()) / unit * unit;
        let mut content = section.content.clone();
        content.pad_to(header.size - cut);
        edits.replace(header.offset, header.size, content);
        cuts.push((header.offset + header.size, cut));
    }
    let moved = |offset: u64| {
        offset
            - cuts
                .iter()
                .filter(|(end, _)| offset >= *end)
                .map(|(_, cut)| cut)
                .sum::<u64>()
                .min(offset)
    };
    Ok(packing::move_sections(file, elf, &sections, moved, edits)?)
}

fn move_references(
    file: &Source,
    elf: &Elf,
    sections: &[PackedSection],
    edits: &mut Edits,
) -> Attempt<()> {
    let symbols = elf
        .symbol_table(elf::SHT_SYMTAB)
        .map_or(Ok(Vec::new()), |table| elf.symbols(file, table))?;
    let mut is_unsafe = false;
    for (holder, table) in elf
        .sections
        .iter()
        .filter_map(|section| Some((section, section.relocation_table()?)))
    {
        is_unsafe |= sections
            .iter()
            .any(|section| section.index == holder.info as usize);
        elf.header.each_relocation(file, table, |relocation| {
            let Some(symbol) = symbols.get(relocation.symbol as usize) else {
                return;
            };
            let Some(section) = sections
                .iter()
                .find(|section| section.index == symbol.section as usize)
            else {
                return;
            };
            let target = relocation
                .addend
                .and_then(|addend| section.move_at(symbol.value.wrapping_add_signed(addend)));
            let new_base = if symbol.kind == elf::STT_SECTION {
                Some(0)
            } else {
                section.move_at(symbol.value).map(|moved| moved.to)
            };
            match target.zip(new_base) {
                Some((target, new_base)) => edits.set_u64(
                    relocation.record + field::ADDEND,
                    target.to.wrapping_sub(new_base),
                ),
                None => is_unsafe = true,
            }
        })?;
    }
    if is_unsafe {
        refuse("a relocation points into a container")
    } else {
        Ok(())
    }
}
