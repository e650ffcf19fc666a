//! Shortening a linked ELF file without moving any virtual address.
//!
//! The containers are packed at the start of their section, and the freed pages are cut from the file. That splits
//! a `PT_LOAD` in two. Where the program header table has no room for one more, the part after the cut, which is
//! unwinding tables as a rule, joins the next `PT_LOAD` instead.

use std::collections::HashSet;

use super::packing::{self, PackedSection, field};
use super::splice::{Edits, Splice};
use super::{Attempt, refuse};
use crate::bytes::Fields;
use crate::elf::{self, Elf, Segment};
use crate::error::{Result, with_commas};
use crate::host::elf_host::{self, DT_RELR, DT_RELRSZ};
use crate::source::Source;

const PT_PHDR: u32 = 6;
const PT_GNU_RELRO: u32 = 0x6474_e552;
const PF_X: u32 = 1;
const PF_W: u32 = 2;
const SEGMENT_HEADER_SIZE: u64 = 56;
const R_X86_64_RELATIVE: u32 = 8;
const R_AARCH64_RELATIVE: u32 = 1027;

pub(super) fn shorten(
    file: &Source,
    elf: &Elf,
    sections: Vec<PackedSection>,
    edits: &mut Edits,
) -> Attempt<Vec<String>> {
    move_pointers(file, elf, &sections, edits)?;
    let mut layout = NewLayout::new(elf);
    // The largest saving first, in case there is room for only one cut.
    let mut by_saving: Vec<_> = sections.iter().collect();
    by_saving.sort_by_key(|section| std::cmp::Reverse(section.header.size - section.content.len()));
    let mut first_refusal = None;
    for section in by_saving {
        section.move_symbols(file, elf, section.header.address, edits)?;
        let cut = layout.cut(section).unwrap_or_else(|reason| {
            let freed = with_commas(section.header.size - section.content.len());
            layout.notes.push(format!(
                "{freed} freed bytes of {} were zeroed and not cut, because {reason}",
                crate::bytes::text(elf.name(&section.header))
            ));
            first_refusal.get_or_insert(reason);
            0
        });
        let mut content = section.content.clone();
        content.pad_to(section.header.size - cut);
        edits.replace(section.header.offset, section.header.size, content);
    }
    if let Some(reason) = first_refusal.filter(|_| layout.shifts.is_empty()) {
        return refuse(reason);
    }
    packing::move_sections(file, elf, &sections, |offset| layout.moved(offset), edits)?;
    Ok(layout.write(edits))
}

/// Points every dynamic relocation at its container's new start, once each container is shown to have one.
fn move_pointers(
    file: &Source,
    elf: &Elf,
    sections: &[PackedSection],
    edits: &mut Edits,
) -> Attempt<()> {
    // (where the pointer is stored, the addend's own place if it has one, its value)
    let mut pointers = Vec::new();
    let section_of = |address: u64| {
        sections
            .iter()
            .find(|section| address.wrapping_sub(section.header.address) < section.header.size)
    };
    let relative = if elf.header.machine == elf::EM_X86_64 {
        R_X86_64_RELATIVE
    } else {
        R_AARCH64_RELATIVE
    };
    let mut is_patched = false;
    for table in elf_host::dynamic_relocations(file, elf)? {
        elf.header.each_relocation(file, table, |relocation| {
            is_patched |= section_of(relocation.offset).is_some();
            let address = relocation
                .addend
                .filter(|_| relocation.kind == relative)
                .map(|addend| addend as u64);
            let address = address.filter(|&address| section_of(address).is_some());
            pointers.extend(address.map(|address| {
                (
                    relocation.offset,
                    Some(relocation.record + field::ADDEND),
                    address,
                )
            }));
        })?;
    }
    for slot in relr_slots(file, elf)? {
        let Some(offset) = elf_host::offset_of(elf, slot) else {
            continue;
        };
        pointers.push((slot, None, file.read(offset, 8)?.u64_at(0)));
    }
    let mut named = HashSet::new();
    for (slot, addend, address) in pointers {
        let Some(section) = section_of(address) else {
            continue;
        };
        let Some(moved) = section
            .move_at(address - section.header.address)
            .filter(|_| !is_patched)
        else {
            return refuse("a pointer leads into the middle of a container");
        };
        // GNU ld stores the address in the slot as well as in the addend.
        let stored = elf_host::offset_of(elf, slot).filter(|&offset| {
            file.read(offset, 8)
                .is_ok_and(|word| word.u64_at(0) == address)
        });
        addend
            .into_iter()
            .chain(stored)
            .for_each(|offset| edits.set_u64(offset, section.header.address + moved.to));
        named.insert(address);
    }
    let mut starts = sections.iter().flat_map(|section| {
        section
            .moves
            .iter()
            .map(|moved| section.header.address + moved.from)
    });
    match starts.find(|start| !named.contains(start)) {
        Some(_) if elf.header.kind == elf::ET_EXEC => {
            refuse("it is not position-independent, so no relocation names its containers")
        }
        Some(start) => refuse(format!(
            "no relocation names the container at address {start:#x}"
        )),
        None => Ok(()),
    }
}

/// The addresses that a RELR table relocates: each even word is one, and each odd word a bitmap of the next 63.
fn relr_slots(file: &Source, elf: &Elf) -> Result<Vec<u64>> {
    let tags = elf_host::dynamic_tags(file, elf)?;
    let table = tags
        .get(&DT_RELR)
        .and_then(|&address| elf_host::offset_of(elf, address))
        .zip(tags.get(&DT_RELRSZ));
    let Some((offset, &size)) = table else {
        return Ok(Vec::new());
    };
    let (mut slots, mut next) = (Vec::new(), 0u64);
    for word in file
        .read(offset, size)?
        .as_chunks::<8>()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word))
    {
        if word & 1 == 0 {
            slots.push(word);
            next = word.wrapping_add(8);
        } else {
            slots.extend(
                (0..63)
                    .filter(|bit| word >> (bit + 1) & 1 != 0)
                    .map(|bit| next.wrapping_add(8 * bit)),
            );
            next = next.wrapping_add(63 * 8);
        }
    }
    Ok(slots)
}

/// The program headers after the cuts. Their offsets stay those of the old file until they are written.
struct NewLayout<'a> {
    elf: &'a Elf,
    /// The unit in which bytes are cut, and so the alignment that segments keep.
    page: u64,
    segments: Vec<Segment>,
    /// From this old offset on, the file's bytes move by this much.
    shifts: Vec<(u64, i64)>,
    /// Zeros to insert, as (old offset, count).
    padding: Vec<(u64, u64)>,
    notes: Vec<String>,
}

impl<'a> NewLayout<'a> {
    fn new(elf: &'a Elf) -> Self {
        // Older linkers align x86-64 segments to 2 MiB, though its pages are 4 KiB. AArch64's pages do vary.
        let loads = elf
            .segments
            .iter()
            .filter(|segment| segment.kind == elf::PT_LOAD && elf.header.machine != elf::EM_X86_64);
        let page = loads
            .map(|load| load.align)
            .chain(elf.sections.iter().map(|section| section.align))
            .fold(4096, u64::max);
        Self {
            elf,
            page,
            segments: elf.segments.clone(),
            shifts: Vec::new(),
            padding: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn moved(&self, offset: u64) -> u64 {
        offset.saturating_add_signed(
            self.shifts
                .iter()
                .filter(|(from, _)| offset >= *from)
                .map(|(_, shift)| shift)
                .sum(),
        )
    }

    /// Cuts the section's freed pages and gives their size, or says why that cannot be done.
    fn cut(&mut self, section: &PackedSection) -> std::result::Result<u64, &'static str> {
        let loads = || {
            self.segments
                .iter()
                .copied()
                .enumerate()
                .filter(|(_, segment)| segment.kind == elf::PT_LOAD)
        };
        let is_sane = |load: &Segment| {
            load.address
                .checked_add(load.memory_size)
                .zip(load.offset.checked_add(load.file_size))
                .is_some()
        };
        let page = self.page;
        let (header, kept) = (&section.header, section.content.len());
        let end = header.offset + header.size;
        let holds = |(_, load): &(usize, Segment)| {
            is_sane(load)
                && load.offset <= header.offset
                && end <= load.offset + load.file_size
                && load.address + (header.offset - load.offset) == header.address
        };
        // An earlier cut may have joined this section to a writable segment.
        let writable = if self.shifts.is_empty() {
            "its fatbin section is not in a read-only segment"
        } else {
            NO_ROOM
        };
        let (index, load) = loads()
            .find(holds)
            .filter(|(_, load)| load.flags & PF_W == 0)
            .ok_or(writable)?;
        // Whole pages, so that what remains on either side never shares one.
        let cut = (header.size - kept) / page * page;
        if cut == 0 || !page.is_power_of_two() {
            return Err("less than a page was freed");
        }
        let head_size = header.offset + kept - load.offset;
        let tail_start = self
            .elf
            .sections
            .iter()
            .filter(|other| self.elf.file_size(other) > 0)
            .map(|other| other.offset)
            .filter(|&offset| offset >= end)
            .min();
        let tail_start = tail_start.filter(|&start| start < load.offset + load.file_size);
        if let Some(start) = tail_start {
            let skipped = start - load.offset;
            let tail = Segment {
                offset: start,
                address: load.address + skipped,
                physical_address: load.physical_address.wrapping_add(skipped),
                file_size: load.file_size - skipped,
                memory_size: load.memory_size.saturating_sub(skipped),
                ..load
            };
            if self.has_room_for_another() {
                self.segments.insert(index + 1, tail);
            } else {
                let next = loads()
                    .find(|&(other, next)| other > index && is_sane(&next))
                    .map(|(other, _)| other);
                self.join(tail, next.ok_or(NO_ROOM)?, page, cut)?;
            }
        }
        (
            self.segments[index].file_size,
            self.segments[index].memory_size,
        ) = (head_size, head_size);
        self.shifts.push((end, -(cut as i64)));
        Ok(cut)
    }

    /// Whether unused bytes follow the program header table, as they do after patchelf.
    fn has_room_for_another(&self) -> bool {
        let start = self.elf.header.segments_offset;
        let end = start + (self.segments.len() as u64 + 1) * SEGMENT_HEADER_SIZE;
        let is_clear =
            |section: &elf::Section| self.elf.file_size(section) == 0 || section.offset >= end;
        let is_mapped =
            |load: &Segment| load.kind == elf::PT_LOAD && load.offset == 0 && load.file_size >= end;
        start == 64 && self.elf.sections.iter().all(is_clear) && self.segments.iter().any(is_mapped)
    }

    /// Extends the segment at `index` downwards over `tail`, which must stay read-only.
    fn join(
        &mut self,
        tail: Segment,
        index: usize,
        page: u64,
        cut: u64,
    ) -> std::result::Result<(), &'static str> {
        let next = self.segments[index];
        let tail_end = tail.offset + tail.file_size;
        let (reach, file_reach) = next
            .address
            .checked_sub(tail.address)
            .zip(next.offset.checked_sub(tail.offset))
            .ok_or(NO_ROOM)?;
        let padding = reach
            .checked_sub(file_reach)
            .filter(|padding| padding % page == 0 && next.offset >= tail_end)
            .ok_or(NO_ROOM)?;
        let stored = |span: std::ops::Range<u64>| {
            self.elf.sections.iter().filter(move |section| {
                section.size > 0
                    && section.kind != elf::SHT_NOBITS
                    && span.contains(&section.offset)
            })
        };
        let relro = self
            .segments
            .iter()
            .position(|segment| segment.kind == PT_GNU_RELRO && segment.address == next.address);
        let has_code =
            stored(tail.offset..tail_end).any(|section| section.flags & elf::SHF_EXECINSTR != 0);
        let crosses_a_cut = self
            .shifts
            .iter()
            .any(|(from, _)| (tail.offset + 1..=next.offset).contains(from));
        let is_plain = !crosses_a_cut
            && tail.file_size == tail.memory_size
            && stored(tail_end..next.offset).next().is_none();
        if !is_plain
            || (has_code && next.flags & PF_X == 0)
            || (next.flags & PF_W != 0 && relro.is_none())
        {
            return Err(NO_ROOM);
        }
        if padding >= cut {
            return Err("the alignment of its segments would use up the saving");
        }
        for index in std::iter::once(index).chain(relro) {
            let segment = &mut self.segments[index];
            (segment.offset, segment.address, segment.physical_address) =
                (tail.offset, tail.address, tail.physical_address);
            (segment.file_size, segment.memory_size) = (
                segment.file_size.saturating_add(reach),
                segment.memory_size.saturating_add(reach),
            );
        }
        if next.flags & !tail.flags & PF_X != 0 {
            self.notes.push(
                "the read-only data after the device code is now mapped with the program text"
                    .into(),
            );
        }
        if padding >= 1 << 20 {
            self.notes.push(format!(
                "{} bytes of the saving went to padding between two segments",
                with_commas(padding)
            ));
        }
        self.padding.push((tail_end, padding));
        self.shifts.push((tail_end, padding as i64));
        Ok(())
    }

    fn write(self, edits: &mut Edits) -> Vec<String> {
        let table_size = self.segments.len() as u64 * SEGMENT_HEADER_SIZE;
        let mut table = Vec::new();
        for segment in &self.segments {
            let [file_size, memory_size] = if segment.kind == PT_PHDR {
                [table_size; 2]
            } else {
                [segment.file_size, segment.memory_size]
            };
            table.extend(
                [segment.kind, segment.flags]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
            let align = if segment.kind == elf::PT_LOAD {
                segment.align.min(self.page)
            } else {
                segment.align
            };
            let fields = [
                self.moved(segment.offset),
                segment.address,
                segment.physical_address,
                file_size,
                memory_size,
                align,
            ];
            table.extend(fields.map(u64::to_le_bytes).as_flattened());
        }
        edits.overwrite(self.elf.header.segments_offset, &table);
        edits.set_u64(
            field::SEGMENTS_OFFSET,
            self.moved(self.elf.header.segments_offset),
        );
        edits.overwrite(
            field::SEGMENT_COUNT,
            &(self.segments.len() as u16).to_le_bytes(),
        );
        self.padding
            .iter()
            .for_each(|&(offset, count)| edits.replace(offset, 0, Splice::zeros(count)));
        self.notes
    }
}

const NO_ROOM: &str = "there is no room for another program header";
