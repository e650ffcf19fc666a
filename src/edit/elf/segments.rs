//! The program headers after pages are cut from the middle of a segment.
//!
//! A cut splits a `PT_LOAD` in two. Where the table has no room for one more, the part after the
//! cut, which is unwinding tables as a rule, joins the next `PT_LOAD` instead.

use std::ops::Range;

use object::elf::{EM_X86_64, PF_W, PF_X, PT_GNU_RELRO, PT_PHDR, SHF_EXECINSTR};

use super::sections::PackedSection;
use super::{Shifts, field};
use crate::edit::remark::{Obstacle, RemarkKind};
use crate::edit::splice::{Edits, Splice};
use crate::elf::{self, Elf, Section, Segment};

const SMALLEST_PAGE: u64 = 4096;
const PADDING_WORTH_A_REMARK: u64 = 1 << 20;

/// Offsets stay those of the old file until they are written.
pub(super) struct Segments<'a> {
    elf: &'a Elf,
    /// The unit in which bytes are cut, and so the alignment that segments keep.
    page: u64,
    segments: Vec<Segment>,
    padding: Vec<Padding>,
    pub shifts: Shifts,
    pub remarks: Vec<RemarkKind>,
}

struct Padding {
    offset: u64,
    size: u64,
}

fn is_sound_load(segment: &Segment) -> bool {
    segment.is_load()
        && segment.address.checked_add(segment.memory_size).is_some()
        && segment.offset.checked_add(segment.file_size).is_some()
}

fn end_of(segment: &Segment) -> u64 {
    segment.offset + segment.file_size
}

impl<'a> Segments<'a> {
    pub fn new(elf: &'a Elf) -> Self {
        let mut page = elf
            .sections
            .iter()
            .map(|section| section.align)
            .fold(SMALLEST_PAGE, u64::max);
        // Older linkers align x86-64 segments to 2 MiB, though its pages are 4 KiB. AArch64's vary.
        if elf.header.machine != EM_X86_64 {
            page = elf.loads().map(|load| load.align).fold(page, u64::max);
        }
        Self {
            elf,
            page,
            segments: elf.segments.clone(),
            padding: Vec::new(),
            shifts: Shifts::default(),
            remarks: Vec::new(),
        }
    }

    /// Cuts the section's freed pages, and gives their size.
    pub fn cut(&mut self, section: &PackedSection) -> Result<u64, Obstacle> {
        let index = self.read_only_load_of(section)?;
        let load = self.segments[index];
        let kept = section.content.len();
        // Whole pages, so that what remains on either side never shares one.
        let cut = (section.header.size - kept) / self.page * self.page;
        if cut == 0 || !self.page.is_power_of_two() {
            return Err(Obstacle::LessThanPage);
        }

        if let Some(tail) = self.tail_of(&load, section.end()) {
            if self.has_room_for_another() {
                self.segments.insert(index + 1, tail);
            } else {
                let next = (index + 1..self.segments.len())
                    .find(|&next| is_sound_load(&self.segments[next]));
                self.join(tail, next.ok_or(Obstacle::NoRoomForSegment)?, cut)?;
            }
        }
        let head = &mut self.segments[index];
        head.file_size = section.header.offset + kept - load.offset;
        head.memory_size = head.file_size;
        self.shifts.add(section.end(), -(cut as i64));
        Ok(cut)
    }

    fn read_only_load_of(&self, section: &PackedSection) -> Result<usize, Obstacle> {
        let Section {
            offset, address, ..
        } = section.header;
        let holds_section = |load: &Segment| {
            is_sound_load(load)
                && load.offset <= offset
                && section.end() <= end_of(load)
                && load.address + (offset - load.offset) == address
        };
        match self.segments.iter().position(holds_section) {
            Some(index) if !self.segments[index].has_flag(PF_W) => Ok(index),
            _ if self.shifts.is_empty() => Err(Obstacle::WritableSegment),
            // An earlier cut joined this section to a writable segment.
            _ => Err(Obstacle::NoRoomForSegment),
        }
    }

    /// The sections that start in this span of the file, and have bytes there.
    fn sections_in(&self, span: Range<u64>) -> impl Iterator<Item = &Section> {
        self.elf.sections.iter().filter(move |section| {
            self.elf.file_size(section) > 0 && span.contains(&section.offset)
        })
    }

    /// The part of `load` from the first section after `offset`, if there is one.
    fn tail_of(&self, load: &Segment, offset: u64) -> Option<Segment> {
        let start = self
            .sections_in(offset..end_of(load))
            .map(|section| section.offset)
            .min()?;
        let skipped = start - load.offset;
        Some(Segment {
            offset: start,
            address: load.address + skipped,
            physical_address: load.physical_address.wrapping_add(skipped),
            file_size: load.file_size - skipped,
            memory_size: load.memory_size.saturating_sub(skipped),
            ..*load
        })
    }

    fn table_size(&self) -> u64 {
        self.segments.len() as u64 * self.elf.header.segment_header_size()
    }

    /// Whether unused bytes follow the program header table, as they do after patchelf.
    fn has_room_for_another(&self) -> bool {
        if self.elf.header.segments_offset != elf::HEADER_SIZE {
            return false;
        }
        let end = elf::HEADER_SIZE + self.table_size() + self.elf.header.segment_header_size();
        let maps_table =
            |load: &Segment| load.is_load() && load.offset == 0 && load.file_size >= end;
        self.sections_in(0..end).next().is_none() && self.segments.iter().any(maps_table)
    }

    /// Extends the segment at `index` downwards over `tail`, which must stay read-only.
    fn join(&mut self, tail: Segment, index: usize, cut: u64) -> Result<(), Obstacle> {
        let next = self.segments[index];
        let padding = self
            .padding_to_join(&tail, &next)
            .ok_or(Obstacle::NoRoomForSegment)?;
        // The loader makes this start of a writable segment read-only again.
        let relro = self
            .segments
            .iter()
            .position(|segment| segment.kind == PT_GNU_RELRO && segment.address == next.address);
        let has_code = self
            .sections_in(tail.offset..end_of(&tail))
            .any(|section| section.has_flag(SHF_EXECINSTR));
        if (has_code && !next.has_flag(PF_X)) || (next.has_flag(PF_W) && relro.is_none()) {
            return Err(Obstacle::NoRoomForSegment);
        }
        if padding >= cut {
            return Err(Obstacle::AlignmentTakesSaving);
        }

        let growth = next.address - tail.address;
        for index in std::iter::once(index).chain(relro) {
            let segment = &mut self.segments[index];
            segment.offset = tail.offset;
            segment.address = tail.address;
            segment.physical_address = tail.physical_address;
            segment.file_size = segment.file_size.saturating_add(growth);
            segment.memory_size = segment.memory_size.saturating_add(growth);
        }
        if next.has_flag(PF_X) && !tail.has_flag(PF_X) {
            self.remarks.push(RemarkKind::DataMappedWithText);
        }
        if padding >= PADDING_WORTH_A_REMARK {
            self.remarks.push(RemarkKind::PaddingAdded(padding));
        }
        self.padding.push(Padding {
            offset: end_of(&tail),
            size: padding,
        });
        self.shifts.add(end_of(&tail), padding as i64);
        Ok(())
    }

    /// The zeros that put two segments as far apart in the file as in memory, if any can.
    fn padding_to_join(&self, tail: &Segment, next: &Segment) -> Option<u64> {
        let distance_in_memory = next.address.checked_sub(tail.address)?;
        let distance_in_file = next.offset.checked_sub(tail.offset)?;
        let padding = distance_in_memory.checked_sub(distance_in_file)?;

        let is_nothing_between = end_of(tail) <= next.offset
            && self.sections_in(end_of(tail)..next.offset).next().is_none()
            && !self.shifts.has_any_in(tail.offset + 1..=next.offset);
        let is_all_stored = tail.file_size == tail.memory_size;
        (is_nothing_between && is_all_stored && padding % self.page == 0).then_some(padding)
    }

    pub fn write(&self, edits: &mut Edits) {
        let mut table = Vec::new();
        for mut segment in self.segments.iter().copied() {
            if segment.kind == PT_PHDR {
                segment.file_size = self.table_size();
                segment.memory_size = self.table_size();
            }
            if segment.is_load() {
                segment.align = segment.align.min(self.page);
            }
            table.extend(segment.kind.0.to_le_bytes());
            table.extend(segment.flags.0.to_le_bytes());
            let offset = self.shifts.moved(segment.offset);
            for field in [
                offset,
                segment.address,
                segment.physical_address,
                segment.file_size,
                segment.memory_size,
                segment.align,
            ] {
                table.extend(field.to_le_bytes());
            }
        }

        let start = self.elf.header.segments_offset;
        edits.overwrite(start, &table);
        edits.set_u64(field::SEGMENTS_OFFSET, self.shifts.moved(start));
        edits.overwrite(
            field::SEGMENT_COUNT,
            &(self.segments.len() as u16).to_le_bytes(),
        );
        for padding in &self.padding {
            edits.replace(padding.offset, 0, Splice::zeros(padding.size));
        }
    }
}
