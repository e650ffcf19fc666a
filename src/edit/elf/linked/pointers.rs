//! The pointers of a linked file that are listed somewhere, and so can be changed.

use std::ops::Range;

use object::LittleEndian;
use object::elf::{
    DT_RELR, DT_RELRSZ, EM_X86_64, FileHeader64, R_AARCH64_RELATIVE, R_X86_64_RELATIVE, SHT_DYNSYM,
    STT_SECTION,
};
use object::read::elf::RelrIterator;

use super::Addresses;
use crate::bytes::Fields;
use crate::edit::elf::field;
use crate::elf::{self, Elf, Relocation, Section, Symbol};
use crate::error::Result;
use crate::host::elf::{dynamic_relocations, dynamic_table, offset_of};
use crate::host::is_wrapper_section;
use crate::source::Source;

pub(in crate::edit) const POINTER_SIZE: u64 = size_of::<u64>() as u64;

/// An address that the program finds in its data.
#[derive(Clone, Copy, Debug)]
pub(in crate::edit) struct Pointer {
    /// The address that it is found at.
    pub slot: u64,
    pub target: u64,
    pub origin: Origin,
}

/// Where a pointer's value comes from.
#[derive(Clone, Copy, Debug)]
pub(in crate::edit) enum Origin {
    /// The word at this file offset: an addend, or the slot itself.
    Word(u64),
    /// A symbol's value.
    Symbol,
    /// The sum of this address and a distance.
    Sum(u64),
}

pub(in crate::edit) struct Pointers {
    /// Those that lead to a watched address. A slot whose value is stored twice is listed twice.
    pub list: Vec<Pointer>,
    /// The watched addresses that the loader writes to.
    pub patched: Vec<u64>,
}

pub(super) fn wrapper_sections<'a>(elf: &'a Elf) -> impl Iterator<Item = &'a Section> {
    let sections = elf.sections.iter();
    sections.filter(move |section| is_wrapper_section(elf.name(section)))
}

pub(in crate::edit) fn addresses_of(section: &Section) -> Range<u64> {
    section.address..section.address.saturating_add(section.size)
}

/// Reads the dynamic relocations and the registration wrappers.
pub(in crate::edit) fn find(file: &Source, elf: &Elf, watched: &Addresses) -> Result<Pointers> {
    let mut finder = Finder {
        file,
        elf,
        watched,
        symbols: elf.symbols(file, SHT_DYNSYM)?,
        found: Pointers {
            list: Vec::new(),
            patched: Vec::new(),
        },
    };
    for table in dynamic_relocations(file, elf)? {
        let mut result = Ok(());
        elf.header.each_relocation(file, table, |relocation| {
            if result.is_ok() {
                result = finder.add_relocation(&relocation);
            }
        })?;
        result?;
    }
    finder.add_relr()?;
    finder.add_wrappers()?;
    Ok(finder.found)
}

struct Finder<'a> {
    file: &'a Source,
    elf: &'a Elf<'a>,
    watched: &'a Addresses,
    symbols: Vec<Symbol>,
    found: Pointers,
}

impl Finder<'_> {
    fn add(&mut self, slot: u64, target: u64, origin: Origin) {
        let is_from_watched = matches!(origin, Origin::Sum(base) if self.watched.contains(base));
        if is_from_watched || self.watched.contains(target) {
            self.found.list.push(Pointer {
                slot,
                target,
                origin,
            });
        }
    }

    /// The file offset of `slot`, and the word there.
    fn stored_at(&self, slot: u64) -> Result<Option<(u64, u64)>> {
        let Some(offset) = offset_of(self.elf, slot) else {
            return Ok(None);
        };
        let word = self.file.peek(offset, POINTER_SIZE)?.u64_at(0);
        Ok(Some((offset, word)))
    }

    fn add_stored(&mut self, slot: u64) -> Result<()> {
        if let Some((offset, target)) = self.stored_at(slot)? {
            self.add(slot, target, Origin::Word(offset));
        }
        Ok(())
    }

    fn note_patch(&mut self, slot: u64) {
        if self.watched.contains(slot) {
            self.found.patched.push(slot);
        }
    }

    fn add_relocation(&mut self, relocation: &Relocation) -> Result<()> {
        let slot = relocation.offset;
        self.note_patch(slot);
        let relative = match self.elf.header.machine {
            EM_X86_64 => R_X86_64_RELATIVE,
            _ => R_AARCH64_RELATIVE,
        };
        if relocation.kind != relative {
            return self.add_symbolic(relocation);
        }
        let Some(addend) = relocation.addend else {
            return self.add_stored(slot);
        };
        let target = addend as u64;
        if self.watched.contains(target) {
            let addend_offset = relocation.record + field::ADDEND;
            self.add(slot, target, Origin::Word(addend_offset));
            // GNU ld stores the address in the slot as well as in the addend.
            self.add_stored(slot)?;
        }
        Ok(())
    }

    fn add_symbolic(&mut self, relocation: &Relocation) -> Result<()> {
        let slot = relocation.offset;
        let symbol = self.symbols.get(relocation.symbol as usize).copied();
        let Some(symbol) = symbol.filter(Symbol::is_defined) else {
            return Ok(());
        };
        let distance = match relocation.addend {
            Some(addend) => addend as u64,
            None => self.stored_at(slot)?.map_or(0, |(_, word)| word),
        };
        let origin = if distance == 0 && symbol.kind != STT_SECTION {
            Origin::Symbol
        } else {
            Origin::Sum(symbol.value)
        };
        self.add(slot, symbol.value.wrapping_add(distance), origin);
        Ok(())
    }

    /// A RELR table lists only slots. Each holds its own target.
    fn add_relr(&mut self) -> Result<()> {
        let Some((offset, size)) = dynamic_table(self.file, self.elf, DT_RELR, DT_RELRSZ)? else {
            return Ok(());
        };
        let table = self.file.read(offset, size)?;
        let records = elf::records(&table);
        for slot in RelrIterator::<FileHeader64<LittleEndian>>::new(LittleEndian, records) {
            self.note_patch(slot);
            self.add_stored(slot)?;
        }
        Ok(())
    }

    /// In a file that is loaded at a fixed address, these have no relocations.
    fn add_wrappers(&mut self) -> Result<()> {
        for section in wrapper_sections(self.elf) {
            let content = self.elf.data(self.file, section)?;
            for (index, &word) in content.as_chunks().0.iter().enumerate() {
                let distance = index as u64 * POINTER_SIZE;
                let slot = section.address.wrapping_add(distance);
                let origin = Origin::Word(section.offset + distance);
                self.add(slot, u64::from_le_bytes(word), origin);
            }
        }
        Ok(())
    }
}
