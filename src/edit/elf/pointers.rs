//! Pointing a linked file's dynamic relocations at the containers' new starts.

use std::collections::HashSet;

use object::LittleEndian;
use object::elf::{
    DT_RELR, DT_RELRSZ, EM_X86_64, ET_EXEC, FileHeader64, R_AARCH64_RELATIVE, R_X86_64_RELATIVE,
};
use object::read::elf::RelrIterator;

use super::field;
use super::sections::PackedSection;
use crate::bytes::Fields;
use crate::edit::placement::Attempt;
use crate::edit::remark::Obstacle;
use crate::edit::splice::Edits;
use crate::elf::{self, Elf};
use crate::error::Result;
use crate::host::elf::{dynamic_relocations, dynamic_table, offset_of};
use crate::source::Source;

/// An address that the dynamic loader stores.
struct Pointer {
    /// The address that it is stored at.
    slot: u64,
    /// Where in the file its relocation's addend is, if it has one.
    addend_offset: Option<u64>,
    target: u64,
}

/// Fails unless each container has a pointer: code could reach one without, and that cannot be
/// seen.
pub(super) fn move_all(
    file: &Source,
    elf: &Elf,
    packed: &[PackedSection],
    edits: &mut Edits,
) -> Attempt<()> {
    let mut pointers = from_relocations(file, elf, packed)?;
    pointers.extend(from_relr(file, elf)?);

    let mut referenced = HashSet::new();
    for Pointer {
        slot,
        addend_offset,
        target,
    } in pointers
    {
        let Some(section) = section_at(packed, target) else {
            continue;
        };
        let start = section.header.address;
        let moved = section
            .move_at(target - start)
            .ok_or(Obstacle::ReferenceIntoContainer)?;
        if let Some(offset) = addend_offset {
            edits.set_u64(offset, start + moved.to);
        }
        // GNU ld stores the address in the slot as well as in the addend.
        if let Some(offset) = offset_of(elf, slot)
            && read_address(file, offset).is_ok_and(|stored| stored == target)
        {
            edits.set_u64(offset, start + moved.to);
        }
        referenced.insert(target);
    }

    for section in packed {
        let mut starts = section
            .moves
            .iter()
            .map(|moved| section.header.address + moved.from);
        match starts.find(|start| !referenced.contains(start)) {
            Some(_) if elf.header.kind == ET_EXEC => {
                return Err(Obstacle::NotPositionIndependent.into());
            }
            Some(start) => return Err(Obstacle::UnreferencedContainer(start).into()),
            None => {}
        }
    }
    Ok(())
}

fn section_at(packed: &[PackedSection], address: u64) -> Option<&PackedSection> {
    packed
        .iter()
        .find(|section| address.wrapping_sub(section.header.address) < section.header.size)
}

fn read_address(file: &Source, offset: u64) -> Result<u64> {
    Ok(file.read(offset, size_of::<u64>() as u64)?.u64_at(0))
}

fn from_relocations(file: &Source, elf: &Elf, packed: &[PackedSection]) -> Attempt<Vec<Pointer>> {
    let relative = if elf.header.machine == EM_X86_64 {
        R_X86_64_RELATIVE
    } else {
        R_AARCH64_RELATIVE
    };
    let mut pointers = Vec::new();
    let mut patches_a_container = false;
    for table in dynamic_relocations(file, elf)? {
        elf.header.each_relocation(file, table, |relocation| {
            patches_a_container |= section_at(packed, relocation.offset).is_some();
            if relocation.kind == relative
                && let Some(addend) = relocation.addend
                && section_at(packed, addend as u64).is_some()
            {
                pointers.push(Pointer {
                    slot: relocation.offset,
                    addend_offset: Some(relocation.record + field::ADDEND),
                    target: addend as u64,
                });
            }
        })?;
    }
    if patches_a_container {
        return Err(Obstacle::ReferenceIntoContainer.into());
    }
    Ok(pointers)
}

/// A RELR table lists only slots. Each holds its own target.
fn from_relr(file: &Source, elf: &Elf) -> Result<Vec<Pointer>> {
    let Some((offset, size)) = dynamic_table(file, elf, DT_RELR, DT_RELRSZ)? else {
        return Ok(Vec::new());
    };
    let table = file.read(offset, size)?;
    let mut pointers = Vec::new();
    for slot in RelrIterator::<FileHeader64<LittleEndian>>::new(LittleEndian, elf::records(&table))
    {
        if let Some(offset) = offset_of(elf, slot) {
            pointers.push(Pointer {
                slot,
                addend_offset: None,
                target: read_address(file, offset)?,
            });
        }
    }
    Ok(pointers)
}
