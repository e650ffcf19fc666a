//! Resizing the fatbin sections of a 64-bit little-endian ELF file.

mod linked;
mod object;
mod pointers;
mod sections;
mod segments;

use ::object::Endianness;
use ::object::elf::{EM_AARCH64, EM_X86_64};

use super::placement::{Attempt, Placement, Slot};
use super::remark::Obstacle;
use super::splice::Edits;
use crate::elf::{self, Elf};
use crate::host::HostFile;
use sections::PackedSection;

/// Where the fields that change lie in their records.
mod field {
    use std::mem::offset_of;

    use object::LittleEndian;
    use object::elf::{FileHeader64, Rela64, SectionHeader64, Sym64};

    pub const SEGMENTS_OFFSET: u64 = offset_of!(FileHeader64<LittleEndian>, e_phoff) as u64;
    pub const SECTIONS_OFFSET: u64 = offset_of!(FileHeader64<LittleEndian>, e_shoff) as u64;
    pub const SEGMENT_COUNT: u64 = offset_of!(FileHeader64<LittleEndian>, e_phnum) as u64;
    pub const SECTION_OFFSET: usize = offset_of!(SectionHeader64<LittleEndian>, sh_offset);
    pub const SECTION_SIZE: usize = offset_of!(SectionHeader64<LittleEndian>, sh_size);
    pub const SYMBOL_VALUE: u64 = offset_of!(Sym64<LittleEndian>, st_value) as u64;
    pub const SYMBOL_SIZE: u64 = offset_of!(Sym64<LittleEndian>, st_size) as u64;
    pub const ADDEND: u64 = offset_of!(Rela64<LittleEndian>, r_addend) as u64;
}

pub(super) fn resize(host: &HostFile, slots: &[Slot<'_>]) -> Attempt<Placement> {
    let file = host.source();
    if *file.peek(0, elf::MAGIC.len() as u64)? != *elf::MAGIC {
        return Err(Obstacle::NotElf(host.host().to_owned()).into());
    }
    let elf = Elf::parse(file)?;
    let header = &elf.header;
    if !header.is_64
        || header.endian != Endianness::Little
        || !matches!(header.machine, EM_X86_64 | EM_AARCH64)
    {
        return Err(Obstacle::OtherProcessor.into());
    }

    let mut edits = Edits::default();
    let sections = PackedSection::all(file, &elf, slots, &mut edits)?;
    let mut remarks = Vec::new();
    if header.is_relocatable() {
        object::resize(file, &elf, &sections, &mut edits)?;
    } else {
        remarks = linked::shorten(file, &elf, &sections, &mut edits)?;
    }
    Ok(Placement {
        content: edits.apply(file)?,
        remarks,
    })
}

/// How far each part of the old file moves.
#[derive(Default)]
struct Shifts(Vec<Shift>);

/// From this old offset on, bytes move by this much more.
struct Shift {
    from: u64,
    by: i64,
}

impl Shifts {
    fn add(&mut self, from: u64, by: i64) {
        self.0.push(Shift { from, by });
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn has_any_in(&self, offsets: std::ops::RangeInclusive<u64>) -> bool {
        self.0.iter().any(|shift| offsets.contains(&shift.from))
    }

    fn moved(&self, offset: u64) -> u64 {
        let earlier = self.0.iter().filter(|shift| shift.from <= offset);
        offset.saturating_add_signed(earlier.map(|shift| shift.by).sum())
    }
}
