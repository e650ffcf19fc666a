//! Dealing with a few functions of a cubin that has hundreds.

use std::collections::BTreeSet;

use memchr::memmem;
use object::elf::{SHF_EXECINSTR, SHT_NULL};

use super::{Cubin, TEXT_PREFIX};
use crate::elf;

/// In a section header of either class. Cubins are little-endian, so the low byte comes first.
const SECTION_FLAGS_AT: u64 = 8;
const SECTION_TYPE_AT: u64 = 4;
/// How ptxas opens the names of the sections, and then again the names of the symbols.
const STRING_TABLE_START: &[u8] = b"\0.shstrtab\0.strtab\0.symtab\0";

impl Cubin<'_> {
    /// A copy in which only the functions at these places are marked as code. nvdisasm passes over
    /// the others, which its own option for that does not always do.
    pub(crate) fn with_code_of(&self, places: &BTreeSet<usize>) -> Vec<u8> {
        let header = &self.elf.header;
        let sections = (0..).zip(&self.elf.sections);
        let texts = sections.filter(|(_, section)| self.elf.name(section).starts_with(TEXT_PREFIX));
        let field = |section: u64, at: u64| {
            (header.sections_offset + section * header.section_header_size() + at) as usize
        };

        let mut copy = self.bytes.to_vec();
        let mut hidden = BTreeSet::new();
        for (place, (index, _)) in texts.enumerate() {
            if !places.contains(&place) {
                copy[field(index, SECTION_FLAGS_AT)] &= !(SHF_EXECINSTR.0 as u8);
                hidden.insert(index);
            }
        }
        // nvdisasm now takes those for data, and refuses some relocations of instructions there.
        for (index, section) in (0..).zip(&self.elf.sections) {
            if section.relocation_table().is_some() && hidden.contains(&u64::from(section.info)) {
                copy[field(index, SECTION_TYPE_AT)] = SHT_NULL.0 as u8;
            }
        }
        copy
    }
}

/// What the first bytes of a cubin say about its functions.
///
/// The section table comes last, but ptxas puts the sections' names first, and each function has a
/// section that is named for it. They take about a twentieth of the cubin. ptxas 13.5 does not mark
/// their end, so its cubins stay `Unfinished`, and are read whole.
pub(crate) enum NamesAtStart<'a> {
    /// The names of all its functions.
    All(Vec<&'a [u8]>),
    /// The names go on past these bytes.
    Unfinished,
    /// It is laid out in another way.
    Elsewhere,
}

impl<'a> NamesAtStart<'a> {
    pub fn read(start: &'a [u8]) -> Self {
        let after_header = start.get(elf::HEADER_SIZE as usize..).unwrap_or_default();
        let Some(rest) = after_header.strip_prefix(STRING_TABLE_START) else {
            return Self::Elsewhere;
        };
        let Some(length) = memmem::find(rest, STRING_TABLE_START) else {
            return Self::Unfinished;
        };
        let mut names = Vec::new();
        let mut from = 0;
        for end in memchr::memchr_iter(0, &rest[..=length]) {
            names.extend(rest[from..end].strip_prefix(TEXT_PREFIX));
            from = end + 1;
        }
        Self::All(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CUBIN: &[u8] = include_bytes!("../../../tests/fixtures/cuda12.cubin");

    #[test]
    fn the_names_are_given_only_once_they_are_all_there() {
        assert!(matches!(
            NamesAtStart::read(&CUBIN[..128]),
            NamesAtStart::Unfinished
        ));
        assert!(matches!(
            NamesAtStart::read(&CUBIN[..1024]),
            NamesAtStart::All(names) if names == [b"ka"]
        ));
    }

    #[test]
    fn names_without_a_marked_end_are_never_given() {
        let cubin = include_bytes!("../../../tests/fixtures/a.sm_90.cubin");
        assert!(matches!(
            NamesAtStart::read(cubin),
            NamesAtStart::Unfinished
        ));
    }
}
