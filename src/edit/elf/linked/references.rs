//! What in a linked file depends on the addresses of its containers.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{
    EM_X86_64, ET_EXEC, SHF_ALLOC, SHF_EXECINSTR, SHT_DYNSYM, SHT_PROGBITS, SHT_SYMTAB, STT_SECTION,
};

use super::pointers::{self, Origin, POINTER_SIZE, Pointer, addresses_of, wrapper_sections};
use super::{Addresses, byte_at, code};
use crate::bytes::Fields;
use crate::edit::elf::sections::{FatbinSection, PackedSection, is_fatbin_section};
use crate::edit::placement::Attempt;
use crate::edit::remark::Obstacle;
use crate::edit::splice::Edits;
use crate::elf::{Elf, Section};
use crate::error::Result;
use crate::source::Source;

const READ_SIZE: u64 = 256 << 10;
/// Code may read a container's first fields, or count from just before it or its end.
const NEAR_EDGE: u64 = 64;

pub(super) struct References {
    /// By file offset, the words that hold the start of a container, and can be changed.
    pub words: BTreeMap<u64, u64>,
    /// The addresses that cannot follow what they name.
    pub held: Addresses,
    /// The addresses that are known to more than the registration wrappers. Such an owner may
    /// know a length too.
    pub shared: Addresses,
    /// The addresses that pointers outside the wrappers lead to.
    owned: Addresses,
}

impl References {
    /// Finds those that lead into `sections`, or to `other` addresses, which are then all held.
    pub fn find(
        file: &Source,
        elf: &Elf,
        sections: &[FatbinSection<'_>],
        other: impl Iterator<Item = Range<u64>>,
    ) -> Attempt<Self> {
        let of_sections = || sections.iter().map(|section| addresses_of(&section.header));
        let ends = of_sections().map(|section| byte_at(section.end));
        let watched: Addresses = of_sections().chain(ends).chain(other).collect();
        let mut starts: Vec<_> = sections
            .iter()
            .flat_map(FatbinSection::container_addresses)
            .collect();
        starts.sort_unstable();
        let mut finder = Finder {
            file,
            elf,
            starts,
            words: BTreeMap::new(),
            interiors: sections.iter().flat_map(interiors).collect(),
            held: Vec::new(),
            shared: Vec::new(),
            owned: Vec::new(),
        };

        for addresses in code::held_addresses(file, elf, &watched)? {
            finder.add_guess(addresses);
        }
        let pointers = pointers::find(file, elf, &watched)?;
        let is_in_section = |slot: &u64| of_sections().any(|section| section.contains(slot));
        if pointers.patched.iter().any(is_in_section) {
            return Err(Obstacle::ReferenceIntoContainer.into());
        }
        finder.add_pointers(&pointers.list);
        finder.add_symbols(sections)?;
        if elf.header.kind == ET_EXEC {
            for section in elf.sections.iter().filter(|&s| may_hold_pointers(elf, s)) {
                finder.add_plain_words(section, &watched)?;
            }
        }
        finder.shared.extend(finder.held.iter().cloned());
        finder.shared.extend(finder.owned.iter().cloned());
        Ok(Self {
            words: finder.words,
            held: finder.held.into_iter().collect(),
            shared: finder.shared.into_iter().collect(),
            owned: finder.owned.into_iter().collect(),
        })
    }

    /// Whether all that leads into the section can follow it to another address.
    pub fn can_follow(&self, section: &Section) -> bool {
        let Range { start, end } = addresses_of(section);
        // A pointer to its end cannot be told from one to the next section, so it has to stay.
        let is_end_known = self.owned.contains(end) || self.held.contains(end);
        let is_walked = self.owned.contains(start) && is_end_known;
        !is_walked && !self.held.overlaps(&(start..end))
    }

    /// Points all that names the containers of `section` at them, if it now starts at `address`.
    pub fn follow(
        &self,
        file: &Source,
        elf: &Elf,
        section: &PackedSection,
        address: u64,
        edits: &mut Edits,
    ) -> Result<()> {
        section.move_symbols(file, elf, address, edits)?;
        for (&offset, target) in &self.words {
            if let Some(moved) = section.move_at(target.wrapping_sub(section.header.address)) {
                edits.set_u64(offset, address + moved.to);
            }
        }
        Ok(())
    }
}

/// The addresses that are far from a container's ends, and are not where an image starts.
///
/// Tables among a large library's code, read as instructions, lead to a dozen of these by chance.
fn interiors(section: &FatbinSection<'_>) -> Vec<Range<u64>> {
    let address_of = |offset: u64| {
        offset
            .wrapping_sub(section.header.offset)
            .wrapping_add(section.header.address)
    };
    let mut interiors = Vec::new();
    for container in section.slots.iter().map(|slot| slot.container) {
        let mut image_starts = Vec::new();
        for image in &container.images {
            let payload = address_of(image.offset());
            let header_size = image.entry().map_or(0, |header| header.0.len() as u64);
            image_starts.extend([payload.wrapping_sub(header_size), payload].map(byte_at));
        }
        let start = address_of(container.offset);
        let inside = start + NEAR_EDGE..start + container.size.saturating_sub(NEAR_EDGE);
        interiors.extend(Addresses::from_iter(image_starts).gaps_in(inside));
    }
    interiors
}

/// Whether the section may hold pointers that nothing lists.
fn may_hold_pointers(elf: &Elf, section: &Section) -> bool {
    // AArch64 keeps constants between its functions.
    let is_only_code = section.has_flag(SHF_EXECINSTR) && elf.header.machine == EM_X86_64;
    section.kind == SHT_PROGBITS
        && section.has_flag(SHF_ALLOC)
        && !is_only_code
        && !is_fatbin_section(elf, section)
        && wrapper_sections(elf).all(|wrappers| wrappers.address != section.address)
}

struct Finder<'a> {
    file: &'a Source,
    elf: &'a Elf<'a>,
    /// The containers' addresses, in order.
    starts: Vec<u64>,
    interiors: Addresses,
    words: BTreeMap<u64, u64>,
    held: Vec<Range<u64>>,
    shared: Vec<Range<u64>>,
    owned: Vec<Range<u64>>,
}

impl Finder<'_> {
    fn is_start(&self, address: u64) -> bool {
        self.starts.binary_search(&address).is_ok()
    }

    /// Takes what code or a number seems to lead to, unless no program would have use for it.
    fn add_guess(&mut self, addresses: Range<u64>) {
        if !self.interiors.gaps_in(addresses.clone()).is_empty() {
            self.held.push(addresses);
        }
    }

    fn add_pointers(&mut self, pointers: &[Pointer]) {
        let wrappers: Addresses = wrapper_sections(self.elf).map(addresses_of).collect();
        for pointer in pointers {
            let target = pointer.target;
            if !wrappers.contains(pointer.slot) {
                self.owned.push(byte_at(target));
            }
            let can_follow = self.is_start(target) && pointer.slot.is_multiple_of(POINTER_SIZE);
            match pointer.origin {
                Origin::Word(offset) if can_follow => {
                    self.words.insert(offset, target);
                }
                Origin::Symbol if can_follow => {}
                Origin::Word(_) | Origin::Symbol => self.held.push(byte_at(target)),
                Origin::Sum(base) => self.held.extend([byte_at(base), byte_at(target)]),
            }
        }
    }

    /// A symbol follows its container if it names just that.
    fn add_symbols(&mut self, sections: &[FatbinSection<'_>]) -> Result<()> {
        let elf = self.elf;
        for table in &elf.sections {
            if !matches!(table.kind, SHT_SYMTAB | SHT_DYNSYM) {
                continue;
            }
            elf.each_symbol(self.file, table, |_, symbol| {
                let is_home = |section: &&FatbinSection<'_>| {
                    symbol.section_index() == Some(section.index) && symbol.kind != STT_SECTION
                };
                let Some(section) = sections.iter().find(is_home) else {
                    return;
                };
                let section = addresses_of(&section.header);
                let named = symbol.value..symbol.value.saturating_add(symbol.size.max(1));
                let next = self.starts.partition_point(|&start| start <= named.start);
                let spans_containers = self.starts.get(next).is_some_and(|&at| at < named.end);
                let is_inside = section.contains(&named.start);
                if is_inside && (spans_containers || !self.is_start(named.start)) {
                    self.held.push(named);
                } else if table.kind == SHT_DYNSYM || named.start == section.end {
                    self.shared.push(section);
                }
            })?;
        }
        Ok(())
    }

    /// A file that is loaded at a fixed address does not tell its pointers from its numbers.
    fn add_plain_words(&mut self, section: &Section, watched: &Addresses) -> Result<()> {
        let content = self.file.slice(section.offset, section.size)?;
        let mut previous_byte = 0;
        for start in (0..content.len()).step_by(READ_SIZE as usize) {
            let part = content.peek(start, READ_SIZE + POINTER_SIZE - 1)?;
            for (index, word) in part.windows(POINTER_SIZE as usize).enumerate() {
                let value = word.u64_at(0);
                let address = section.address.wrapping_add(start + index as u64);
                // Unaligned bytes are seldom a pointer, and often happen to look like one.
                let may_be_pointer =
                    || address.is_multiple_of(POINTER_SIZE) && !ends_string(previous_byte, word);
                if watched.contains(value) && (self.is_start(value) || may_be_pointer()) {
                    self.add_guess(byte_at(value));
                }
                previous_byte = word[0];
            }
        }
        Ok(())
    }
}

/// Whether `word` is the last letters of a string and its padding. Three letters make a number
/// between 2 and 8 million, which is just where an executable's containers lie.
fn ends_string(previous_byte: u8, word: &[u8]) -> bool {
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte == b' ';
    let mut padding = word.iter().skip_while(|&&byte| is_text(byte));
    is_text(previous_byte) && padding.all(|&byte| byte == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_ends_a_string_only_if_it_is_text_and_follows_text() {
        let letters = u64::to_le_bytes(0x65_6c62);
        assert!(ends_string(b'a', &letters));
        assert!(!ends_string(0, &letters));
        assert!(!ends_string(b'a', &u64::to_le_bytes(0x65_6c10)));
        assert!(!ends_string(b'a', &u64::to_le_bytes(0x65_0062)));
    }
}
