//! Whether a linked ELF file gives its program the same memory after an edit as before.
//!
//! Both files are read afresh, and nothing is taken from the code that laid out the new one but
//! the list of containers that were not to move.

use std::collections::HashMap;
use std::ops::Range;

use object::elf::{
    PT_PHDR, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHT_DYNSYM, SHT_NOBITS, SHT_PROGBITS, SHT_SYMTAB,
};

use super::memory::{Memory, READ_SIZE};
use super::{Counterparts, freed, require};
use crate::bytes::Fields;
use crate::edit::addresses::Addresses;
use crate::edit::elf::linked::loads::{has_stale_offset, without_execution};
use crate::edit::elf::linked::pointers::{self, POINTER_SIZE, addresses_of};
use crate::edit::elf::linked::refill::{is_freed_section, room_of};
use crate::edit::elf::linked::room::{MARKER_NAME, table_tags};
use crate::edit::elf::{field, is_fatbin_section};
use crate::elf::{Section, Segment};
use crate::error::{Error, Result};
use crate::source::Source;

pub(super) fn compare(old: &Source, new: &Source, containers: &[Counterparts]) -> Result<()> {
    let mut comparison = Comparison {
        old: Memory::new(old)?,
        new: Memory::new(new)?,
        moved_containers: HashMap::new(),
        moved_tables: Vec::new(),
    };
    // What was odd before need not be better now.
    for check in [Memory::check_loads, Memory::check_headers] {
        if check(&comparison.old).is_ok() {
            check(&comparison.new)?;
        }
    }
    comparison.pair_tables()?;
    for container in containers {
        comparison.pair_container(container)?;
    }
    comparison.compare_other_segments()?;
    comparison.compare_pointers()?;

    freed::compare(&comparison.old, &comparison.new, containers)?;
    comparison.compare_sections(containers)
}

struct Comparison {
    old: Memory,
    new: Memory,
    /// The new address for each old one.
    moved_containers: HashMap<u64, u64>,
    moved_tables: Vec<(Range<u64>, u64)>,
}

impl Comparison {
    fn container_address(&self, old: u64) -> u64 {
        *self.moved_containers.get(&old).unwrap_or(&old)
    }

    fn table_address(&self, old: u64) -> u64 {
        let mut tables = self.moved_tables.iter();
        let table = tables.find(|(addresses, _)| addresses.contains(&old));
        table.map_or(old, |(addresses, new)| new + (old - addresses.start))
    }

    fn is_fatbin_section(&self, section: &Section) -> bool {
        is_fatbin_section(&self.old.elf, section)
    }

    /// Each one's old and new header.
    fn fatbin_sections(&self) -> impl Iterator<Item = (&Section, &Section)> {
        let sections = self.old.elf.sections.iter().zip(&self.new.elf.sections);
        sections.filter(|(old, _)| self.is_fatbin_section(old))
    }

    /// Finds the sections that have a new address. Code and data must have none.
    fn pair_tables(&mut self) -> Result<()> {
        let (old_elf, new_elf) = (&self.old.elf, &self.new.elf);
        if new_elf.sections.len() < old_elf.sections.len() {
            return Err(Error::damaged("it has lost a section"));
        }
        for (old, new) in old_elf.sections.iter().zip(&new_elf.sections) {
            if is_freed_section(old_elf, old) {
                continue;
            }
            let name = old_elf.name(old);
            let is_same = name == new_elf.name(new) && old.kind == new.kind;
            require(is_same, "the section", old.address, "is another now")?;
            if old.address == new.address || self.is_fatbin_section(old) {
                continue;
            }
            let is_data = matches!(old.kind, SHT_PROGBITS | SHT_NOBITS)
                && name != b".interp"
                && name != MARKER_NAME.as_bytes();
            require(!is_data, "the section", old.address, "has moved")?;
            self.moved_tables.push((addresses_of(old), new.address));
        }
        Ok(())
    }

    fn pair_container(&mut self, container: &Counterparts) -> Result<()> {
        let Some(old_address) = self.old.address_of(container.old.start) else {
            return Ok(());
        };
        let mut sections = self.fatbin_sections();
        let section = sections.find(|(old, _)| addresses_of(old).contains(&old_address));
        let new_section = section.map(|(_, new)| addresses_of(new));
        drop(sections);
        let may_move = !container.is_pinned && new_section.is_some();

        let mut address = old_address;
        let mut size = container.largest_size();
        if let Some(new) = &container.new {
            let loaded_at = self.new.address_of(new.start);
            let is_placed = loaded_at.is_some_and(|at| may_move || at == old_address);
            require(is_placed, "the container", old_address, "is out of place")?;
            address = loaded_at.unwrap_or(address);
            let end = address.saturating_add(new.end - new.start);
            // cuobjdump looks nowhere else.
            let is_listed = new_section.is_none_or(|it| it.start <= address && end <= it.end);
            require(is_listed, "the container", address, "has left its section")?;
            if may_move {
                size = end - address;
            }
        }
        if address != old_address {
            self.moved_containers.insert(old_address, address);
        }
        // The owner of one that stays may still read all of its old length.
        self.compare_permissions(old_address, address..address + size, false)
    }

    /// The new `addresses` must allow what `old_address` did. Only data may cease to be executable.
    fn compare_permissions(
        &self,
        old_address: u64,
        addresses: Range<u64>,
        is_code: bool,
    ) -> Result<()> {
        let old = self.old.mappings(old_address..old_address + 1)?[0]
            .load
            .flags;
        for mapping in self.new.mappings(addresses)? {
            let new = mapping.load.flags;
            let is_kept = new == old || (!is_code && new == without_execution(old));
            let start = mapping.addresses.start;
            require(is_kept, "the memory", start, "has other permissions")?;
        }
        Ok(())
    }

    fn compare_other_segments(&self) -> Result<()> {
        let is_other = |segment: &&Segment| !segment.is_load() && segment.kind != PT_PHDR;
        let mut new_segments = self.new.elf.segments.iter().filter(is_other);
        for old in self.old.elf.segments.iter().filter(is_other) {
            let mut address = old.address;
            if old.file_size > 0 && !has_stale_offset(&self.old.elf, old) {
                address = self.table_address(address);
            }
            let is_kept = new_segments.next().is_some_and(|new| {
                (new.kind, new.flags, new.address) == (old.kind, old.flags, address)
                    && (new.file_size, new.memory_size) == (old.file_size, old.memory_size)
            });
            require(is_kept, "the segment", old.address, "has changed")?;
        }
        Ok(())
    }

    /// Each pointer must lead to the container, and each tag to the table, that it led to before.
    fn compare_pointers(&self) -> Result<()> {
        let old_tags = table_tags(&self.old.file, &self.old.elf)?;
        let mut new_tags = table_tags(&self.new.file, &self.new.elf)?.into_iter();
        for old in old_tags {
            let address = new_tags.next().map(|new| new.value);
            let follows = address == Some(self.table_address(old.value));
            require(follows, "the table", old.value, "is no longer found")?;
        }

        let sections = self.fatbin_sections().flat_map(|(old, new)| [old, new]);
        let watched: Addresses = sections.map(addresses_of).collect();
        let old_pointers = pointers::find(&self.old.file, &self.old.elf, &watched)?;
        let new_pointers = pointers::find(&self.new.file, &self.new.elf, &watched)?;
        let mut new_pointers = new_pointers.list.into_iter();
        for old in old_pointers.list {
            let new = new_pointers.next().map(|new| (new.slot, new.target));
            let follows = new == Some((old.slot, self.container_address(old.target)));
            require(follows, "the pointer", old.slot, "has lost its container")?;
        }
        Ok(())
    }

    /// The offsets in the old file that the changed containers take, before or after.
    fn changed_offsets(&self, containers: &[Counterparts]) -> Addresses {
        let mut changed = Vec::new();
        for container in containers.iter().filter(|it| it.is_changed) {
            let start = container.old.start;
            // Only in its own section is what follows it in the file also next in memory.
            let mut sections = self.old.elf.sections.iter();
            let is_home = |it: &&Section| self.old.offsets_of(it).contains(&start);
            let home = container.has_grown().then(|| sections.find(is_home));
            let limit = home
                .flatten()
                .map_or(container.old.end, |it| it.offset + it.size);
            changed.push(start..limit.min(start + container.largest_size()));
        }
        changed.into_iter().collect()
    }

    fn compare_sections(&self, containers: &[Counterparts]) -> Result<()> {
        let changed = self.changed_offsets(containers);
        for (old, new) in self.old.elf.sections.iter().zip(&self.new.elf.sections) {
            let is_loaded = old.has_flag(SHF_ALLOC);
            let is_refilled =
                is_freed_section(&self.old.elf, old) && addresses_of(old) != addresses_of(new);
            if self.is_fatbin_section(old) || is_refilled || old.size == 0 {
                continue;
            }
            if old.kind == SHT_NOBITS {
                if is_loaded && !old.has_flag(SHF_TLS) {
                    self.compare_zeros(old)?;
                }
                continue;
            }
            for offsets in changed.gaps_in(self.old.offsets_of(old)) {
                let part = offsets.start - old.offset..offsets.end - old.offset;
                if is_loaded {
                    self.compare_loaded(old, new.address, part)?;
                } else {
                    self.compare_bytes(old, part.clone(), new.offset + part.start)?;
                }
            }
        }
        Ok(())
    }

    fn compare_zeros(&self, section: &Section) -> Result<()> {
        let addresses = addresses_of(section);
        let are_zeros = |memory: &Memory| {
            let mappings = memory.mappings(addresses.clone());
            mappings.is_ok_and(|all| all.iter().all(|mapping| mapping.offset.is_none()))
        };
        if !are_zeros(&self.old) {
            return Ok(());
        }
        let is_kept = are_zeros(&self.new);
        require(is_kept, "the section", section.address, "is not zeros")?;
        self.compare_permissions(section.address, addresses, false)
    }

    /// Compares a part of a section with what is loaded there, if it starts at `new_address` now.
    fn compare_loaded(&self, old: &Section, new_address: u64, part: Range<u64>) -> Result<()> {
        let addresses = new_address + part.start..new_address + part.end;
        let is_code = old.has_flag(SHF_EXECINSTR);
        self.compare_permissions(old.address + part.start, addresses.clone(), is_code)?;
        for mapping in self.new.mappings(addresses)? {
            let Range { start, end } = mapping.addresses;
            let Some(offset) = mapping.offset else {
                return require(false, "the data", start, "has become zeros");
            };
            self.compare_bytes(old, start - new_address..end - new_address, offset)?;
        }
        Ok(())
    }

    /// Only a word that holds the address of something that moved, or a symbol's size, may differ.
    fn compare_bytes(&self, section: &Section, part: Range<u64>, new_offset: u64) -> Result<()> {
        let mut old_bytes = vec![0; READ_SIZE.min(part.end - part.start) as usize];
        let mut new_bytes = old_bytes.clone();
        let mut start = part.start;
        while start < part.end {
            // Reads end between words, so that none is judged by halves.
            let address = section.address.wrapping_add(start);
            let size = (READ_SIZE - address % POINTER_SIZE).min(part.end - start) as usize;
            let (old, new) = (&mut old_bytes[..size], &mut new_bytes[..size]);
            self.old.file.read_into(section.offset + start, old)?;
            self.new
                .file
                .read_into(new_offset + (start - part.start), new)?;
            if old != new {
                self.explain_differences(section, start, old, new)?;
            }
            start += size as u64;
        }
        Ok(())
    }

    /// Whether these are the start, or the end, of one fatbin section before and after.
    fn is_same_bound(&self, old: u64, new: u64) -> bool {
        self.fatbin_sections().any(|(before, after)| {
            let (room, after) = (room_of(&self.old.elf, before), addresses_of(after));
            (old, new) == (room.start, after.start) || (old, new) == (room.end, after.end)
        })
    }

    fn explain_differences(
        &self,
        section: &Section,
        start: u64,
        old: &[u8],
        new: &[u8],
    ) -> Result<()> {
        let is_symbols = matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM);
        let symbol_size = self.old.elf.header.symbol_size();
        for index in (0..old.len()).filter(|&index| old[index] != new[index]) {
            let distance = start + index as u64;
            let in_word = section.address.wrapping_add(distance) % POINTER_SIZE;
            let is_explained = index.checked_sub(in_word as usize).is_some_and(|word| {
                let (old, new) = (old.u64_at(word), new.u64_at(word));
                new == self.container_address(old)
                    || new == self.table_address(old)
                    || (is_symbols && self.is_same_bound(old, new))
                    || (is_symbols && (distance - in_word) % symbol_size == field::SYMBOL_SIZE)
            });
            let offset = section.offset + distance;
            require(is_explained, "the byte", offset, "of the input has changed")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use object::elf::{PF_X, PT_GNU_EH_FRAME, PT_NOTE};

    use super::*;
    use crate::edit::container;
    use crate::edit::placement::{self, Slot};
    use crate::edit::plan::EditPlan;
    use crate::elf::Elf;
    use crate::{HostFile, ReadOptions};

    /// A library without the first image of each container, which moves all but the first.
    struct Case {
        old: HostFile,
        new: Vec<u8>,
        elf: Elf<'static>,
        is_pinned: bool,
    }

    impl Case {
        fn new() -> Self {
            let source = Source::open("tests/fixtures/whole.so").unwrap();
            let old = HostFile::read(source, &ReadOptions::default());
            let mut plan = EditPlan::default();
            plan.remove(0);
            let mut slots = Vec::new();
            for (number, container) in old.containers().iter().enumerate() {
                let new = container::rewrite(&old, container, &plan, &mut Vec::new()).unwrap();
                slots.push(Slot {
                    number,
                    container,
                    new_content: new.map(|new| new.content),
                });
            }
            let mut new = Vec::new();
            let placement = placement::place(&old, slots).unwrap();
            placement.content.write_to(&mut new).unwrap();
            assert!((new.len() as u64) < old.source().len());
            let elf = Elf::parse(&new[..]).unwrap().into_owned();
            Self {
                old,
                new,
                elf,
                is_pinned: false,
            }
        }

        fn section(&self, name: &str) -> usize {
            self.elf.section_named(name).unwrap().offset as usize
        }

        fn segment(&self, is_wanted: impl Fn(&Segment) -> bool) -> usize {
            let index = self.elf.segments.iter().position(is_wanted).unwrap();
            let header = &self.elf.header;
            (header.segments_offset + index as u64 * header.segment_header_size()) as usize
        }

        /// Why the result is refused once `spoil` has changed it.
        fn fault(mut self, spoil: impl Fn(&mut Self)) -> Option<String> {
            let unspoilt = Source::from_bytes(self.new.clone());
            let new = HostFile::read(unspoilt, &ReadOptions::default());
            spoil(&mut self);
            let mut containers = Vec::new();
            for (old, new) in self.old.containers().iter().zip(new.containers()) {
                containers.push(Counterparts {
                    old: old.offset..old.offset + old.size,
                    new: Some(new.offset..new.offset + new.size),
                    is_changed: true,
                    is_pinned: self.is_pinned,
                });
            }
            let result = compare(
                self.old.source(),
                &Source::from_bytes(self.new),
                &containers,
            );
            result.err().map(|error| error.message().to_owned())
        }
    }

    fn assert_caught(cause: &str, spoil: impl Fn(&mut Case)) {
        let fault = Case::new().fault(spoil).expect("the fault went unseen");
        assert!(fault.contains(cause), "{fault}");
    }

    const FLAGS_AT: usize = 4;
    const OFFSET_AT: usize = 8;
    const MEMORY_SIZE_AT: usize = 40;

    #[test]
    fn a_right_layout_passes() {
        assert_eq!(Case::new().fault(|_| {}), None);
    }

    #[test]
    fn a_permission_that_is_gained_is_caught() {
        assert_caught("other permissions", |case| {
            let data = case.segment(|load| load.is_load() && !load.has_flag(PF_X));
            case.new[data + FLAGS_AT] |= PF_X.0 as u8;
        });
    }

    #[test]
    fn a_segment_at_a_wrong_offset_is_caught() {
        assert_caught("cannot be mapped", |case| {
            let load = case.segment(|load| load.is_load() && load.offset > 0);
            case.new[load + OFFSET_AT] ^= 8;
        });
        for kind in [PT_GNU_EH_FRAME, PT_NOTE] {
            assert_caught("headers disagree", |case| {
                let segment = case.segment(|segment| segment.kind == kind);
                case.new[segment + OFFSET_AT] ^= 4;
            });
        }
    }

    #[test]
    fn a_segment_that_covers_another_is_caught() {
        assert_caught("cannot be mapped", |case| {
            let first = case.segment(Segment::is_load);
            case.new[first + MEMORY_SIZE_AT + 2] = 1;
        });
    }

    #[test]
    fn a_changed_byte_of_code_or_of_a_moved_table_is_caught() {
        for name in [".text", ".eh_frame", ".dynstr", ".note.gnu.build-id"] {
            assert_caught("has changed", |case| {
                let offset = case.section(name) + 9;
                case.new[offset] ^= 1;
            });
        }
    }

    #[test]
    fn relocations_that_did_not_follow_their_containers_are_caught() {
        assert_caught("lost its container", |case| {
            let old = Elf::parse(case.old.source()).unwrap();
            let table = old.section_named(".rela.dyn").unwrap();
            let table = old.data(case.old.source(), table).unwrap();
            let offset = case.section(".rela.dyn");
            crate::bytes::put(&mut case.new, offset, &table);
        });
    }

    #[test]
    fn a_dynamic_section_that_did_not_follow_its_tables_is_caught() {
        assert_caught("no longer found", |case| {
            let old = Elf::parse(case.old.source()).unwrap();
            let table = old.section_named(".dynamic").unwrap();
            let table = old.data(case.old.source(), table).unwrap();
            let offset = case.section(".dynamic");
            crate::bytes::put(&mut case.new, offset, &table);
        });
    }

    #[test]
    fn a_pinned_container_that_moved_is_caught() {
        assert_caught("out of place", |case| case.is_pinned = true);
    }
}
