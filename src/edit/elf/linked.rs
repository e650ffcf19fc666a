//! Shortening a linked ELF file without moving any virtual address.
//!
//! The containers are packed at the start of their section, and the freed pages are cut from the
//! file.

use std::cmp::Reverse;

use super::pointers;
use super::sections::{self, PackedSection};
use super::segments::Segments;
use crate::bytes;
use crate::edit::placement::Attempt;
use crate::edit::remark::RemarkKind;
use crate::edit::splice::Edits;
use crate::elf::Elf;
use crate::error::Error;
use crate::source::Source;
use crate::text::with_commas;

pub(super) fn shorten(
    file: &Source,
    elf: &Elf,
    packed: &[PackedSection],
    edits: &mut Edits,
) -> Attempt<Vec<RemarkKind>> {
    let name = |section: &PackedSection| bytes::text(elf.name(&section.header));
    if let Some(section) = packed
        .iter()
        .find(|section| section.content.len() > section.header.size)
    {
        let excess = with_commas(section.content.len() - section.header.size);
        let message = format!(
            "{} needs {excess} more bytes, and a section of a linked file cannot grow; remove \
             or recompress other images",
            name(section)
        );
        return Err(Error::unsupported(message).into());
    }
    pointers::move_all(file, elf, packed, edits)?;

    // The largest saving first, in case there is room for only one cut.
    let freed = |section: &PackedSection| section.header.size - section.content.len();
    let mut by_saving: Vec<_> = packed.iter().collect();
    by_saving.sort_by_key(|section| Reverse(freed(section)));

    let mut segments = Segments::new(elf);
    let mut first_obstacle = None;
    for section in by_saving {
        section.move_symbols(file, elf, section.header.address, edits)?;
        let cut = segments.cut(section).unwrap_or_else(|obstacle| {
            first_obstacle.get_or_insert(obstacle.clone());
            segments.remarks.push(RemarkKind::SectionKeptLength {
                section: name(section),
                freed: freed(section),
                obstacle,
            });
            0
        });
        section.write(section.header.size - cut, edits);
    }

    // With nothing cut, the containers need not move either, unless one needs another's room.
    let has_grown = packed
        .iter()
        .flat_map(|section| &section.moves)
        .any(|moved| moved.new_size > moved.old_size);
    if let Some(obstacle) = first_obstacle
        && segments.shifts.is_empty()
        && !has_grown
    {
        return Err(obstacle.into());
    }
    sections::write_table(file, elf, packed, &segments.shifts, edits)?;
    segments.write(edits);
    Ok(segments.remarks)
}
