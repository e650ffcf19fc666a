//! Resizing a 64-bit little-endian ELF file around its new containers.

pub(super) mod linked;
mod object;
mod sections;

use std::collections::BTreeSet;

use ::object::Endianness;
use ::object::elf::{EM_AARCH64, EM_X86_64};

use super::placement::{Attempt, Placement, Refusal, Slot};
use super::plan::EditPlan;
use super::remark::Obstacle;
use crate::container::Role;
use crate::elf::{self, Elf};
use crate::error::Result;
use crate::host::{HostFile, HostKind};
pub(super) use sections::is_fatbin_section;

/// Where the fields that change lie in their records.
pub(super) mod field {
    use std::mem::offset_of;

    use object::LittleEndian;
    use object::elf::{FileHeader64, Rela64, SectionHeader64, Sym64};

    pub const SEGMENTS_OFFSET: u64 = offset_of!(FileHeader64<LittleEndian>, e_phoff) as u64;
    pub const SECTIONS_OFFSET: u64 = offset_of!(FileHeader64<LittleEndian>, e_shoff) as u64;
    pub const SEGMENT_COUNT: u64 = offset_of!(FileHeader64<LittleEndian>, e_phnum) as u64;
    pub const SECTION_COUNT: u64 = offset_of!(FileHeader64<LittleEndian>, e_shnum) as u64;
    pub const NAMES_INDEX: usize = offset_of!(FileHeader64<LittleEndian>, e_shstrndx);
    pub const SECTION_NAME: usize = offset_of!(SectionHeader64<LittleEndian>, sh_name);
    pub const SECTION_RECORD_SIZE: usize = offset_of!(SectionHeader64<LittleEndian>, sh_entsize);
    pub const SECTION_OFFSET: usize = offset_of!(SectionHeader64<LittleEndian>, sh_offset);
    pub const SECTION_SIZE: usize = offset_of!(SectionHeader64<LittleEndian>, sh_size);
    pub const SYMBOL_VALUE: u64 = offset_of!(Sym64<LittleEndian>, st_value) as u64;
    pub const SYMBOL_SIZE: u64 = offset_of!(Sym64<LittleEndian>, st_size) as u64;
    pub const ADDEND: u64 = offset_of!(Rela64<LittleEndian>, r_addend) as u64;
}

pub(super) fn resize(host: &HostFile, slots: &[Slot<'_>]) -> Attempt<Placement> {
    let elf = supported_elf(host)?;
    if elf.sections.is_empty() {
        return Err(Obstacle::NoSectionHeaders.into());
    }
    if elf.header.is_relocatable() {
        object::resize(host.source(), &elf, slots).map(Placement::of)
    } else {
        linked::resize(host.source(), &elf, slots)
    }
}

/// The offsets of the embedded containers that `plans` would change, and that must not change.
pub(super) fn unchangeable_containers(
    host: &HostFile,
    plans: &[EditPlan],
) -> Result<BTreeSet<u64>> {
    let mut changing = Vec::new();
    for (container, plan) in host.containers().iter().zip(plans) {
        if container.role == Role::Embedded && !plan.is_empty() {
            changing.push(container);
        }
    }
    if changing.is_empty() || host.kind() != HostKind::Linked {
        return Ok(BTreeSet::new());
    }
    match supported_elf(host) {
        Ok(elf) => linked::embedded::pointed_into(host.source(), &elf, &changing),
        Err(Refusal::Unsafe(_)) => Ok(BTreeSet::new()),
        Err(Refusal::Failed(error)) => Err(error),
    }
}

fn supported_elf(host: &HostFile) -> Attempt<Elf<'_>> {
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
    Ok(elf)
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

    fn moved(&self, offset: u64) -> u64 {
        let earlier = self.0.iter().filter(|shift| shift.from <= offset);
        offset.saturating_add_signed(earlier.map(|shift| shift.by).sum())
    }
}
