//! Taking holes out of a linked file, and writing the headers that describe what is left.

use std::ops::Range;

use object::elf::{PT_PHDR, SHF_ALLOC, SHT_DYNSYM, SHT_NULL, SHT_SYMTAB};

use super::annex::Annex;
use super::holes::Hole;
use super::loads::{self, Loads, has_stale_offset, offsets_of};
use super::moving::MovingSections;
use super::room::{self, Eviction, Front, MARKER_NAME, MARKER_SIZE};
use super::section_table::SectionTable;
use crate::edit::elf::{Shifts, field};
use crate::edit::splice::{Edits, Splice, resized_in_steps};
use crate::elf::{self, Elf, Segment};
use crate::error::Result;
use crate::source::Source;

/// What the parts of a file that are not loaded stay aligned to.
pub(super) const UNLOADED_ALIGNMENT: u64 = 8;

/// Gives the file with `edits`, which change no length, without `holes`, and with the `moving`
/// sections after all that is loaded.
pub(super) fn cut(
    file: &Source,
    elf: &Elf,
    loads: &Loads,
    front: &Front<'_>,
    moving: &MovingSections<'_>,
    mut holes: Vec<Hole>,
    mut edits: Edits,
) -> Result<Splice> {
    let mut sections = SectionTable::read(file, elf)?;
    sections.split(&holes);
    let headers = loads::split(elf, &holes).len() + moving.len();
    let eviction = front.make_room(headers, loads.page);
    if let Some(eviction) = &eviction {
        let marker = eviction.marker..eviction.marker + MARKER_SIZE;
        sections.add(MARKER_NAME, front.addresses_at(&marker).start, marker);
        holes.splice(..0, eviction.hole.clone());
    }

    let mut layout = Layout {
        elf,
        loads,
        shifts: Shifts::default(),
        moved: None,
        annex_size: 0,
    };
    let mut resizes = Edits::default();
    for hole in &holes {
        let start = hole.offsets.start;
        layout.shifts.add(start + hole.cut, -(hole.cut as i64));
        resizes.replace(start, hole.cut, Splice::default());
    }
    let names_index = sections.names_index;
    let old_names = sections.entries[names_index].header;
    let names_size = sections.names.len() as u64;
    let names = layout.resize(old_names.offset, old_names.size, names_size);
    // The section table holds offsets, so its length is settled before its content.
    let record_size = elf.header.section_header_size();
    let old_size = elf.sections.len() as u64 * record_size;
    let new_size = sections.entries.len() as u64 * record_size;
    let table = layout.resize(elf.header.sections_offset, old_size, new_size);

    let old_segments = loads::split(elf, &holes);
    let annex_start = layout.shifts.moved(loads.end_offset());
    let mut annex = Annex::new(&old_segments, annex_start, loads.page);
    if let Some(eviction) = &eviction {
        let moved = layout.place_tables(front, eviction, &mut annex);
        moved.update_references(file, elf, &mut edits)?;
        layout.moved = Some(moved);
    }
    let new_homes = moving.place(file, elf, &mut annex, &mut edits)?;
    let content = edits.apply(file)?;
    let mut annexed = Vec::new();
    if let Some(moved) = &layout.moved {
        annexed.push(content.slice(&moved.old_offsets)?);
    }
    annexed.extend(moving.contents());
    let inserted = annex.join(annexed);
    layout.annex_size = inserted.len();
    resizes.replace(loads.end_offset(), 0, inserted);

    let mut appendix = Appendix {
        start: layout.unloaded_offset(file.len()),
        content: Splice::default(),
    };
    layout.place_sections(&mut sections);
    for (index, segment) in &new_homes {
        let header = &mut sections.entries[*index].header;
        header.offset = segment.offset;
        header.address = segment.address;
        header.size = segment.file_size;
    }
    let new_names = sections.names.clone();
    let names_header = &mut sections.entries[names_index].header;
    names_header.size = names_size;
    names_header.offset = layout.write(names, new_names, &mut resizes, &mut appendix);
    let table_offset = layout.write(table, sections.encode(), &mut resizes, &mut appendix);

    let segments = layout.place_segments(front, old_segments, annex.segments());
    let mut headers = program_header_edits(&segments, eviction.as_ref());
    headers.set_u64(field::SECTIONS_OFFSET, table_offset);
    headers.set_u16(field::SECTION_COUNT, sections.entries.len() as u16);
    let mut result = resizes.apply_to(&headers.apply_to(&content)?)?;
    result.append(appendix.content);
    Ok(result)
}

/// Where the new content of a part that is not loaded goes.
#[derive(Clone, Copy)]
enum Place {
    Same {
        offset: u64,
        old_size: u64,
        new_size: u64,
    },
    /// It grows, and patchelf has left it before a segment or inside one.
    Appendix,
}

/// What follows the last byte of the old file.
struct Appendix {
    start: u64,
    content: Splice,
}

/// Where each part of the old file goes.
struct Layout<'a> {
    elf: &'a Elf<'a>,
    loads: &'a Loads,
    shifts: Shifts,
    moved: Option<MovedTables>,
    /// The bytes that are inserted where the old file's segments end.
    annex_size: u64,
}

/// The tables that made room, in their new segment after all the others.
struct MovedTables {
    old_offsets: Range<u64>,
    old_address: u64,
    segment: Segment,
}

impl Layout<'_> {
    /// Makes room for a part that is not loaded to grow to `needed` bytes.
    fn resize(&mut self, offset: u64, old_size: u64, needed: u64) -> Place {
        if needed > old_size && offset < self.loads.end_offset() {
            return Place::Appendix;
        }
        let new_size = resized_in_steps(old_size, needed, UNLOADED_ALIGNMENT);
        let growth = new_size as i64 - old_size as i64;
        self.shifts.add(offset + old_size, growth);
        Place::Same {
            offset,
            old_size,
            new_size,
        }
    }

    /// Gives the offset of `bytes` in the new file.
    fn write(
        &self,
        place: Place,
        bytes: Vec<u8>,
        resizes: &mut Edits,
        appendix: &mut Appendix,
    ) -> u64 {
        let mut content = Splice::from_bytes(bytes);
        match place {
            Place::Same {
                offset,
                old_size,
                new_size,
            } => {
                content.pad_to(new_size);
                resizes.replace(offset, old_size, content);
                self.unloaded_offset(offset)
            }
            Place::Appendix => {
                let end = appendix.start + appendix.content.len();
                let offset = end.next_multiple_of(UNLOADED_ALIGNMENT);
                appendix.content.pad_to(offset - appendix.start);
                appendix.content.append(content);
                offset
            }
        }
    }

    fn place_tables(
        &self,
        front: &Front<'_>,
        eviction: &Eviction,
        annex: &mut Annex,
    ) -> MovedTables {
        let old_offsets = eviction.offsets.clone();
        let old_address = front.addresses_at(&old_offsets).start;
        let sections = self.elf.sections.iter();
        let alignment = sections
            .filter(|section| section.has_flag(SHF_ALLOC) && old_offsets.contains(&section.offset))
            .map(|section| section.align)
            .fold(1, u64::max);
        let size = old_offsets.end - old_offsets.start;
        MovedTables {
            segment: annex.add(size, old_address, alignment, front.load.flags),
            old_offsets,
            old_address,
        }
    }

    fn unloaded_offset(&self, offset: u64) -> u64 {
        let is_after_annex = offset >= self.loads.end_offset();
        let inserted = if is_after_annex { self.annex_size } else { 0 };
        self.shifts.moved(offset).saturating_add(inserted)
    }

    /// The new offset and address of something that is loaded from `offsets`.
    fn loaded_place(&self, offsets: Range<u64>, address: u64) -> (u64, u64) {
        match &self.moved {
            Some(moved) if !offsets.is_empty() && moved.old_offsets.contains(&offsets.start) => {
                let distance = offsets.start - moved.old_offsets.start;
                (
                    moved.segment.offset + distance,
                    moved.segment.address + distance,
                )
            }
            _ => (self.shifts.moved(offsets.start), address),
        }
    }

    fn place_sections(&self, sections: &mut SectionTable) {
        for (index, entry) in sections.entries.iter_mut().enumerate() {
            let header = &mut entry.header;
            // The marker lies where the tables were, and stays.
            let is_added = index >= self.elf.sections.len();
            if header.kind == SHT_NULL {
                continue;
            } else if is_added {
                header.offset = self.shifts.moved(header.offset);
            } else if header.has_flag(SHF_ALLOC) {
                let offsets = header.offset..header.offset + self.elf.file_size(header);
                (header.offset, header.address) = self.loaded_place(offsets, header.address);
            } else {
                header.offset = self.unloaded_offset(header.offset);
            }
        }
    }

    fn place_segments(
        &self,
        front: &Front<'_>,
        mut segments: Vec<Segment>,
        added: &[Segment],
    ) -> Vec<Segment> {
        let count = segments.len() + added.len();
        for segment in &mut segments {
            let old_address = segment.address;
            if segment.is_load() {
                segment.offset = self.shifts.moved(segment.offset);
                segment.align = segment.align.min(self.loads.page);
            } else if segment.kind == PT_PHDR {
                segment.offset = elf::HEADER_SIZE;
                segment.address = front.load.address + elf::HEADER_SIZE;
                segment.file_size = count as u64 * self.elf.header.segment_header_size();
                segment.memory_size = segment.file_size;
            } else if has_stale_offset(self.elf, segment) {
                segment.offset = self.shifts.moved(segment.offset);
            } else {
                (segment.offset, segment.address) =
                    self.loaded_place(offsets_of(segment), segment.address);
            }
            if segment.address != old_address {
                segment.physical_address = segment.address;
            }
        }
        let last_load = segments.iter().rposition(Segment::is_load);
        let after_loads = last_load.map_or(0, |last| last + 1);
        segments.splice(after_loads..after_loads, added.iter().copied());
        segments
    }
}

impl MovedTables {
    fn new_address(&self, old: u64) -> Option<u64> {
        let distance = old.checked_sub(self.old_address)?;
        (distance < self.segment.file_size).then(|| self.segment.address + distance)
    }

    /// Points the dynamic section and the symbols at the tables' new place.
    fn update_references(&self, file: &Source, elf: &Elf, edits: &mut Edits) -> Result<()> {
        for tag in room::table_tags(file, elf)? {
            if let Some(address) = self.new_address(tag.value) {
                edits.set_u64(tag.offset, address);
            }
        }
        for table in &elf.sections {
            if !matches!(table.kind, SHT_SYMTAB | SHT_DYNSYM) {
                continue;
            }
            elf.each_symbol(file, table, |index, symbol| {
                if let Some(section) = elf.section_of(&symbol)
                    && self.old_offsets.contains(&section.offset)
                    && let Some(address) = self.new_address(symbol.value)
                {
                    let record = table.offset + index as u64 * elf.header.symbol_size();
                    edits.set_u64(record + field::SYMBOL_VALUE, address);
                }
            })?;
        }
        Ok(())
    }
}

/// Writes the table behind the ELF header, and clears what was there.
fn program_header_edits(segments: &[Segment], eviction: Option<&Eviction>) -> Edits {
    let mut table = Splice::from_bytes(loads::encode(segments));
    if let Some(eviction) = eviction {
        table.pad_to(eviction.offsets.end.saturating_sub(elf::HEADER_SIZE));
    }

    let mut edits = Edits::default();
    edits.replace(elf::HEADER_SIZE, table.len(), table);
    edits.set_u64(field::SEGMENTS_OFFSET, elf::HEADER_SIZE);
    edits.set_u16(field::SEGMENT_COUNT, segments.len() as u16);
    edits
}
