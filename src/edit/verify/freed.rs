//! The memory of a linked ELF file that containers have left, and that they have grown into.

use std::ops::Range;

use object::elf::SHF_ALLOC;

use super::memory::Memory;
use super::{Counterparts, require};
use crate::edit::addresses::Addresses;
use crate::edit::elf::is_fatbin_section;
use crate::edit::elf::linked::pointers::addresses_of;
use crate::edit::elf::linked::refill::{is_freed_section, room_of};
use crate::error::Result;

pub(super) fn compare(old: &Memory, new: &Memory, containers: &[Counterparts]) -> Result<()> {
    let sections = old.elf.sections.iter();
    let fatbin_sections: Vec<_> = sections
        .filter(|section| is_fatbin_section(&old.elf, section))
        .collect();
    let in_fatbin_sections: Addresses = fatbin_sections.iter().map(|s| addresses_of(s)).collect();

    let mut pinned = Vec::new();
    let mut taken = Vec::new();
    for container in containers {
        let Some(address) = old.address_of(container.old.start) else {
            continue;
        };
        let end = address + container.old_size();
        if container.has_grown() && !in_fatbin_sections.contains(address) {
            let growth = end..address + container.largest_size();
            let was_free = old.has_zeros_at(growth.clone())?;
            require(was_free, "the container", address, "has grown over data")?;
            taken.push(growth);
        } else if container.is_pinned {
            pinned.push(address..end);
        }
    }

    let pinned = Addresses::from_iter(pinned);
    let mut given_up = Vec::new();
    for section in fatbin_sections {
        let room = room_of(&old.elf, section);
        check_no_copy_is_left(new, &room)?;
        if !pinned.overlaps(&room) {
            given_up.push(room);
        }
    }
    for section in &new.elf.sections {
        if is_fatbin_section(&new.elf, section) {
            taken.push(addresses_of(section));
        }
    }
    check_zeros_stay(old, new, &taken.into_iter().chain(given_up).collect())
}

/// What no section holds any more, of the old `room` of a fatbin section, is zeros or not mapped.
fn check_no_copy_is_left(new: &Memory, room: &Range<u64>) -> Result<()> {
    let sections = new.elf.sections.iter();
    let in_use = sections.filter(|s| s.has_flag(SHF_ALLOC) && !is_freed_section(&new.elf, s));
    let in_use: Addresses = in_use.map(addresses_of).collect();
    for gap in in_use.gaps_in(room.clone()) {
        for part in new.mapped_parts(&gap) {
            let start = part.start;
            require(
                new.has_zeros_at(part)?,
                "the memory",
                start,
                "is not cleared",
            )?;
        }
    }
    Ok(())
}

/// An owner may copy a container by its first length, so what earlier edits freed stays readable.
fn check_zeros_stay(old: &Memory, new: &Memory, exempt: &Addresses) -> Result<()> {
    for section in &old.elf.sections {
        if !is_freed_section(&old.elf, section) {
            continue;
        }
        for part in exempt.gaps_in(addresses_of(section)) {
            let start = part.start;
            require(new.has_zeros_at(part)?, "the memory", start, "is not zeros")?;
        }
    }
    Ok(())
}
