//! Giving a container back the room that an earlier edit cut from around it.
//!
//! One that cannot move has nowhere else to grow. Its holes read as zeros, and are sections of
//! their own. This puts those zeros back in the file; the edit then cuts what it does not need.

use std::ops::Range;

use object::elf::{PT_PHDR, SHF_ALLOC, SHT_NOBITS, SHT_PROGBITS};

use super::loads::{self, Loads};
use super::overlap;
use super::pointers::addresses_of;
use super::section_table::{SectionTable, ZEROS_NAME};
use crate::container::Container;
use crate::edit::elf::{field, is_fatbin_section};
use crate::edit::placement::Slot;
use crate::edit::scratch::Scratch;
use crate::edit::splice::{Edits, Splice};
use crate::elf::{self, Elf, Section, Segment};
use crate::error::Result;
use crate::source::Source;

/// More than any real file has had freed around one section.
const MOST_ROOM: u64 = 4 << 30;

/// The file with the room in it again.
pub(super) struct Refilled {
    pub file: Source,
    pub elf: Elf<'static>,
    /// One for each slot, with its new offset and room.
    containers: Vec<Container>,
}

impl Refilled {
    pub fn slots(&self, old: &[Slot<'_>]) -> Vec<Slot<'_>> {
        let pairs = old.iter().zip(&self.containers);
        let slots = pairs.map(|(slot, container)| Slot {
            number: slot.number,
            container,
            new_content: slot.new_content.clone(),
        });
        slots.collect()
    }
}

pub(in crate::edit) fn is_freed_section(elf: &Elf, section: &Section) -> bool {
    elf.name(section) == ZEROS_NAME.as_bytes()
}

/// The addresses of a fatbin section, with the freed ones on both sides.
pub(in crate::edit) fn room_of(elf: &Elf, section: &Section) -> Range<u64> {
    let mut room = room_behind(elf, section);
    while let Some(freed) = freed_section(elf, |freed| freed.end == room.start) {
        room.start = freed.address;
    }
    room
}

fn room_behind(elf: &Elf, section: &Section) -> Range<u64> {
    let mut room = addresses_of(section);
    while let Some(freed) = freed_section(elf, |freed| freed.start == room.end) {
        room.end = addresses_of(freed).end;
    }
    room
}

fn freed_section<'a>(elf: &'a Elf, is_wanted: impl Fn(Range<u64>) -> bool) -> Option<&'a Section> {
    elf.sections.iter().find(|section| {
        let addresses = addresses_of(section);
        !addresses.is_empty() && is_wanted(addresses) && is_freed_section(elf, section)
    })
}

/// The room of a container outside the fatbin sections, and of all before it in its section.
///
/// Zeros alone may be its owner's data. They are free if a hole follows in the same page.
fn embedded_room(
    file: &Source,
    elf: &Elf,
    section: &Section,
    end: u64,
    page: u64,
) -> Option<Range<u64>> {
    let room = room_behind(elf, section);
    let next = freed_section(elf, |freed| freed.start == addresses_of(section).end)?;
    let distance = (section.offset + section.size).checked_sub(end)?;
    let starts_there = |it: &Section| it.address == room.end && is_fatbin_section(elf, it);
    if next.kind != SHT_NOBITS || distance >= page || elf.sections.iter().any(starts_there) {
        return None;
    }
    let between = file.read(end, distance).ok()?;
    between.iter().all(|&byte| byte == 0).then_some(room)
}

/// `None` if no container that grows has such room.
pub(super) fn refill(file: &Source, elf: &Elf, slots: &[Slot<'_>]) -> Result<Option<Refilled>> {
    let may_have_room = slots.iter().any(Slot::grows)
        && elf.sections.iter().any(|it| is_freed_section(elf, it))
        && elf.header.segments_offset == elf::HEADER_SIZE;
    let Some(loads) = Loads::read(elf, file.len()).filter(|_| may_have_room) else {
        return Ok(None);
    };
    let mut filler = Filler {
        elf,
        page: loads.page,
        content: Splice::of(file.clone()),
        segments: elf.segments.clone(),
        sections: SectionTable::read(file, elf)?,
        sections_offset: elf.header.sections_offset,
        containers: slots.iter().map(|slot| slot.container.clone()).collect(),
        rooms: Vec::new(),
    };
    for (position, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.grows()) {
        let Some(index) = home_of(elf, slot.container) else {
            continue;
        };
        let section = &elf.sections[index];
        let end = slot.container.offset + slot.container.size;
        if is_fatbin_section(elf, section) {
            filler.fill(index, room_of(elf, section))?;
        } else if let Some(room) = embedded_room(file, elf, section, end, loads.page)
            && filler.fill(index, room.clone())?
        {
            let spare_size = (room.end - room.start) - (end - section.offset);
            filler.containers[position].spare_size = spare_size;
        }
    }
    filler.finish()
}

/// The number of the loaded section that holds `container`.
fn home_of(elf: &Elf, container: &Container) -> Option<usize> {
    elf.sections.iter().position(|section| {
        let offsets = section.offset..section.offset.saturating_add(section.size);
        section.kind == SHT_PROGBITS
            && section.has_flag(SHF_ALLOC)
            && offsets.contains(&container.offset)
    })
}

/// The file while zeros enter it. All offsets are those of `content`.
struct Filler<'a> {
    elf: &'a Elf<'a>,
    page: u64,
    content: Splice,
    segments: Vec<Segment>,
    sections: SectionTable,
    sections_offset: u64,
    containers: Vec<Container>,
    /// Those that have been filled.
    rooms: Vec<Range<u64>>,
}

/// Addresses that are not loaded from the file, and the offset at which they would be.
struct Gap {
    addresses: Range<u64>,
    offset: u64,
}

fn memory_of(load: &Segment) -> Range<u64> {
    load.address..load.address + load.memory_size
}

impl Filler<'_> {
    /// Widens a section to `room`, which one segment then loads. Tells whether that could be done.
    fn fill(&mut self, index: usize, room: Range<u64>) -> Result<bool> {
        let size = room.end - room.start;
        let is_claimed = self.rooms.iter().any(|other| overlap(other, &room));
        let gain = size - self.elf.sections[index].size;
        if is_claimed || gain == 0 || gain > MOST_ROOM {
            return Ok(false);
        }
        let is_in_room = |it: &Segment| it.is_load() && overlap(&memory_of(it), &room);
        let parts: Vec<_> = self.segments.iter().copied().filter(is_in_room).collect();
        let Some((joined, gaps)) = join(&parts, &room, self.page) else {
            return Ok(false);
        };
        let position = self.segments.iter().position(is_in_room).unwrap_or(0);
        self.segments.retain(|segment| !is_in_room(segment));
        for gap in gaps.iter().rev() {
            self.insert_zeros(gap.offset, gap.addresses.end - gap.addresses.start)?;
        }
        self.segments.insert(position, joined);

        for (number, section) in self.elf.sections.iter().enumerate() {
            if is_freed_section(self.elf, section) && overlap(&addresses_of(section), &room) {
                self.sections.retire(number);
            }
        }
        let header = &mut self.sections.entries[index].header;
        header.address = room.start;
        header.offset = joined.offset + (room.start - joined.address);
        header.size = size;
        header.align = 1 << (room.start | header.align.max(1)).trailing_zeros();
        self.rooms.push(room);
        Ok(true)
    }

    fn insert_zeros(&mut self, offset: u64, size: u64) -> Result<()> {
        let mut insertion = Edits::default();
        insertion.replace(offset, 0, Splice::zeros(size));
        self.content = insertion.apply_to(&self.content)?;

        let segments = self.segments.iter_mut().map(|it| &mut it.offset);
        let sections = self.sections.entries.iter_mut();
        let sections = sections.map(|entry| &mut entry.header.offset);
        for later in segments.chain(sections).chain([&mut self.sections_offset]) {
            if *later >= offset {
                *later = later.saturating_add(size);
            }
        }
        for container in self.containers.iter_mut().filter(|it| it.offset >= offset) {
            container.shift(size);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Option<Refilled>> {
        if self.rooms.is_empty() {
            return Ok(None);
        }
        let record_size = self.elf.header.segment_header_size();
        let table_size = self.segments.len() as u64 * record_size;
        for segment in self.segments.iter_mut().filter(|it| it.kind == PT_PHDR) {
            segment.file_size = table_size;
            segment.memory_size = table_size;
        }
        let mut table = loads::encode(&self.segments);
        table.resize(self.elf.segments.len() * record_size as usize, 0);

        let mut headers = Edits::default();
        headers.overwrite(elf::HEADER_SIZE, &table);
        headers.set_u16(field::SEGMENT_COUNT, self.segments.len() as u16);
        headers.overwrite(self.sections_offset, &self.sections.encode());
        headers.set_u64(field::SECTIONS_OFFSET, self.sections_offset);
        let mut scratch = Scratch::new()?;
        let range = scratch.append(&headers.apply_to(&self.content)?)?;
        let file = scratch.slice(&range)?;
        Ok(Some(Refilled {
            elf: Elf::parse(&file)?.into_owned(),
            file,
            containers: self.containers,
        }))
    }
}

/// One segment for `parts`, which map `room`, and what it lacks of the file.
///
/// `None` unless they are as a cut leaves them.
fn join(parts: &[Segment], room: &Range<u64>, page: u64) -> Option<(Segment, Vec<Gap>)> {
    let stored: Vec<_> = parts.iter().filter(|part| part.file_size > 0).collect();
    let first = **stored.first()?;
    let start = parts[0].address;
    let mut gaps = Vec::new();
    let (mut address, mut offset) = (start, first.offset);
    for part in stored {
        if part.flags != first.flags || part.offset != offset {
            return None;
        }
        let addresses = address..part.address;
        gaps.push(Gap { addresses, offset });
        address = part.address + part.file_size;
        offset += part.file_size;
    }
    let addresses = address..room.end;
    gaps.push(Gap { addresses, offset });
    gaps.retain(|gap| !gap.addresses.is_empty());

    let is_hole = |gap: &Gap| {
        let Range { start, end } = gap.addresses;
        room.start <= start && end <= room.end && (end - start).is_multiple_of(page)
    };
    let end = memory_of(parts.last()?).end;
    let is_mapped = start <= room.start && room.end <= end;
    if !is_mapped || !gaps.iter().all(is_hole) {
        return None;
    }
    let joined = Segment {
        address: start,
        physical_address: parts[0].physical_address,
        file_size: address.max(room.end) - start,
        memory_size: end - start,
        ..first
    };
    Some((joined, gaps))
}
