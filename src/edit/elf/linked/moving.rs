//! Fatbin sections that have outgrown their place. Each moves whole to a new last segment, since
//! cuobjdump reads only the first section of a name.

use object::elf::{ProgramFlags, SHT_DYNSYM, SHT_SYMTAB, STT_SECTION};

use super::annex::Annex;
use super::holes::{Fill, Freed, next_section};
use super::loads::Loads;
use super::pointers::addresses_of;
use super::references::References;
use crate::edit::elf::field;
use crate::edit::elf::sections::{FatbinSection, PackedSection};
use crate::edit::placement::{Attempt, Slot};
use crate::edit::remark::Obstacle;
use crate::edit::splice::{Edits, Splice};
use crate::elf::{Elf, Segment};
use crate::error::Result;
use crate::source::Source;

pub(super) struct MovingSections<'a> {
    references: &'a References,
    /// In file order.
    list: Vec<Moving>,
}

struct Moving {
    section: PackedSection,
    alignment: u64,
    /// Those of its old segment.
    flags: ProgramFlags,
}

impl<'a> MovingSections<'a> {
    pub fn none(references: &'a References) -> Self {
        Self {
            references,
            list: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Takes the section that must move and all after it, so that containers keep their numbers.
    ///
    /// Gives what is left of `spare_headers`.
    pub fn take(
        &mut self,
        file: &Source,
        loads: &Loads,
        sections: &[FatbinSection<'_>],
        mut spare_headers: usize,
    ) -> Attempt<usize> {
        for section in sections {
            let header = section.header;
            if !self.references.can_follow(&header) {
                return Err(Obstacle::AddressHeld.into());
            }
            let offsets = header.offset..header.offset + header.size;
            let load = loads.holding(&offsets).ok_or(Obstacle::OutsideSections)?;
            if !loads.is_whole_segment(&offsets) {
                let left = spare_headers.checked_sub(1);
                spare_headers = left.ok_or(Obstacle::NoRoomForSegment)?;
            }

            let mut packed = section.pack_tightly(file)?;
            if self.references.shared.overlaps(&addresses_of(&header)) {
                // An owner may read the old length of a container that has shrunk.
                let ends = packed.moves.iter().map(|moved| moved.to + moved.old_size);
                packed.content.pad_to(ends.max().unwrap_or(0));
            }
            let alignments = section.slots.iter().map(Slot::alignment);
            self.list.push(Moving {
                section: packed,
                alignment: alignments.fold(header.align, u64::max),
                flags: load.flags,
            });
        }
        Ok(spare_headers)
    }

    /// Clears their old places, and gives those. Neighbours leave one place.
    pub fn vacate(&self, elf: &Elf, loads: &Loads, edits: &mut Edits) -> Vec<Freed> {
        let mut places: Vec<Freed> = Vec::new();
        for Moving { section, .. } in &self.list {
            let offsets = section.header.offset..section.end();
            let size = section.header.size;
            edits.replace(offsets.start, size, Splice::zeros(size));

            if let Some(last) = places.last_mut()
                && let Some(load) = loads.holding(&(last.offsets.start..offsets.end))
                && next_section(elf, load, last.offsets.end) == offsets.start
            {
                last.offsets.end = offsets.end;
                continue;
            }
            places.push(Freed {
                offsets,
                section: section.index,
                fill: Fill::Nothing,
                is_vacated: true,
                obstacle: None,
            });
        }
        places
    }

    /// Gives each a segment of `annex`, and points all that names its containers there.
    ///
    /// Gives the number of each section, and its segment.
    pub fn place(
        &self,
        file: &Source,
        elf: &Elf,
        annex: &mut Annex,
        edits: &mut Edits,
    ) -> Result<Vec<(usize, Segment)>> {
        let mut homes = Vec::new();
        for moving in &self.list {
            let section = &moving.section;
            let segment = annex.add(section.content.len(), 0, moving.alignment, moving.flags);
            let references = self.references;
            references.follow(file, elf, section, segment.address, edits)?;
            move_bounds(file, elf, section, &segment, edits)?;
            homes.push((section.index, segment));
        }
        Ok(homes)
    }

    pub fn contents(&self) -> impl Iterator<Item = Splice> {
        let list = self.list.iter();
        list.map(|moving| moving.section.content.clone())
    }
}

/// Moves the symbols that name the section itself, or its end.
fn move_bounds(
    file: &Source,
    elf: &Elf,
    section: &PackedSection,
    segment: &Segment,
    edits: &mut Edits,
) -> Result<()> {
    let old = addresses_of(&section.header);
    for table in &elf.sections {
        if !matches!(table.kind, SHT_SYMTAB | SHT_DYNSYM) {
            continue;
        }
        elf.each_symbol(file, table, |index, symbol| {
            if symbol.section_index() != Some(section.index) {
                return;
            }
            let value_at =
                table.offset + index as u64 * elf.header.symbol_size() + field::SYMBOL_VALUE;
            if symbol.value == old.end {
                edits.set_u64(value_at, segment.address + segment.file_size);
            } else if symbol.value == old.start && symbol.kind == STT_SECTION {
                edits.set_u64(value_at, segment.address);
            }
        })?;
    }
    Ok(())
}
