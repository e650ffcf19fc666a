//! A host file's sections and address space, whatever its format.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use crate::bytes::Fields;
use crate::container::legacy::read::AddressSpace;
use crate::error::{Error, Result};
use crate::source::Source;

/// A section that has bytes in the file. Its size is cut to what the file really holds.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub name: Arc<str>,
    pub offset: u64,
    pub size: u64,
}

impl Section {
    pub fn range(&self) -> Range<u64> {
        self.offset..self.end()
    }

    pub fn end(&self) -> u64 {
        self.offset + self.size
    }
}

/// A run of addresses. Past `file_size` it is zero-filled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub address: u64,
    pub offset: u64,
    pub file_size: u64,
    pub memory_size: u64,
}

/// Sections of an object file have no addresses yet, so each is given its own stretch.
pub(crate) fn object_address(section_index: u64) -> u64 {
    const STRETCH: u64 = 1 << 36;

    (section_index + 1) * STRETCH
}

/// What a relocation writes into its slot.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fixup {
    Address(u64),
    /// An address, to which the stored word is added.
    Base(u64),
    /// A symbol of another file.
    External,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pointer {
    Null,
    File(u64),
    /// Into zero-filled memory, such as `.bss`.
    Zeros,
    /// To a symbol of another file.
    External,
    /// To an address that nothing is at.
    Wild,
}

/// Fixups by the address of their slot.
pub(crate) type Fixups = Vec<(u64, Fixup)>;

/// Gives at least the fixups whose slots are at these addresses.
type ReadFixups<'a> = Box<dyn Fn(RangeInclusive<u64>) -> Result<Fixups> + 'a>;

/// The fixups at a run of addresses. They are read only if a pointer is followed.
pub(crate) struct FixupWindow {
    addresses: RangeInclusive<u64>,
    fixups: OnceCell<Result<Fixups>>,
}

impl FixupWindow {
    fn new(addresses: RangeInclusive<u64>) -> Self {
        Self {
            addresses,
            fixups: OnceCell::new(),
        }
    }
}

pub(crate) struct Layout<'a> {
    pub file: &'a Source,
    /// In file order.
    pub sections: Vec<Section>,
    /// In address order.
    regions: Vec<Region>,
    pub pointer_width: usize,
    /// The width of C's `unsigned long`.
    pub long_width: usize,
    /// Whether a slot without a fixup holds an address. In ELF and COFF objects it is null.
    pub stores_addresses: bool,
    /// False where pointers have a form that is not read: big-endian, or Mach-O's chained fixups.
    pub has_plain_pointers: bool,
    pub read_fixups: ReadFixups<'a>,
    all_fixups: FixupWindow,
}

impl<'a> Layout<'a> {
    pub fn new(
        file: &'a Source,
        mut sections: Vec<Section>,
        mut regions: Vec<Region>,
        pointer_width: usize,
    ) -> Self {
        sections.retain(|section| section.offset < file.len() && section.size > 0);
        for section in &mut sections {
            section.size = section.size.min(file.len() - section.offset);
        }
        sections.sort_by_key(|section| section.offset);
        regions.retain(|region| region.memory_size > 0);
        regions.sort_by_key(|region| region.address);
        Self {
            file,
            sections,
            regions,
            pointer_width,
            long_width: pointer_width,
            stores_addresses: true,
            has_plain_pointers: true,
            read_fixups: Box::new(|_| Ok(Vec::new())),
            all_fixups: FixupWindow::new(0..=u64::MAX),
        }
    }

    pub fn section_at(&self, offset: u64) -> Option<&Section> {
        let after = self
            .sections
            .partition_point(|section| section.offset <= offset);
        self.sections[..after]
            .last()
            .filter(|section| offset < section.end())
    }

    /// Whether no section holds the byte at `offset`, though a later one follows.
    pub fn is_between_sections(&self, offset: u64) -> bool {
        let mut sections = self.sections.iter();
        let is_before_end = self
            .sections
            .last()
            .is_some_and(|last| offset < last.offset);
        is_before_end && !sections.any(|section| section.range().contains(&offset))
    }

    pub fn resolve(&self, address: u64) -> Pointer {
        let after = self
            .regions
            .partition_point(|region| region.address <= address);
        let Some(region) = self.regions[..after].last() else {
            return Pointer::Wild;
        };
        let distance = address - region.address;
        if distance < region.file_size {
            Pointer::File(region.offset.saturating_add(distance))
        } else if distance < region.memory_size {
            Pointer::Zeros
        } else {
            Pointer::Wild
        }
    }

    fn address_of(&self, offset: u64) -> Option<u64> {
        for region in &self.regions {
            if let Some(distance) = offset.checked_sub(region.offset)
                && distance < region.file_size
            {
                return Some(region.address.wrapping_add(distance));
            }
        }
        None
    }

    /// The window for the pointers at the file offsets `slots`. A library's wrappers lie together,
    /// and have a few hundred of its hundred thousand fixups.
    pub fn window_over(&self, slots: impl Iterator<Item = u64>) -> FixupWindow {
        let mut lowest = u64::MAX;
        let mut highest = 0;
        for address in slots.filter_map(|slot| self.address_of(slot)) {
            lowest = lowest.min(address);
            highest = highest.max(address);
        }
        FixupWindow::new(lowest..=highest)
    }

    fn fixups<'w>(&self, window: &'w FixupWindow) -> Result<&'w Fixups> {
        let fixups = window.fixups.get_or_init(|| {
            let mut fixups = (self.read_fixups)(window.addresses.clone())?;
            fixups.sort_by_key(|&(address, _)| address);
            Ok(fixups)
        });
        fixups.as_ref().map_err(Error::clone)
    }

    /// The file offsets of the relocated pointers to any of the file offsets `targets`.
    pub fn slots_pointing_at(&self, targets: &HashSet<u64>) -> Result<Vec<u64>> {
        let mut slots = Vec::new();
        for &(slot, fixup) in self.fixups(&self.all_fixups)? {
            if let Fixup::Address(address) = fixup
                && let Pointer::File(target) = self.resolve(address)
                && targets.contains(&target)
                && let Pointer::File(slot) = self.resolve(slot)
            {
                slots.push(slot);
            }
        }
        Ok(slots)
    }

    fn fixup_at(&self, slot: u64, window: &FixupWindow) -> Result<Option<Fixup>> {
        let fixups = self.fixups(window)?;
        let Some(address) = self.address_of(slot) else {
            return Ok(None);
        };
        let Ok(index) = fixups.binary_search_by_key(&address, |&(address, _)| address) else {
            return Ok(None);
        };
        let (_, fixup) = fixups[index];
        Ok(Some(fixup))
    }

    /// Follows the pointer stored at the file offset `slot`, which `window` is over.
    pub fn pointer_at(&self, slot: u64, window: &FixupWindow) -> Result<Pointer> {
        let stored = self
            .file
            .read(slot, self.pointer_width as u64)?
            .word_at(0, self.pointer_width);
        Ok(match self.fixup_at(slot, window)? {
            Some(Fixup::Address(address)) => self.resolve(address),
            Some(Fixup::Base(base)) => self.resolve(base.wrapping_add(stored)),
            Some(Fixup::External) => Pointer::External,
            None if stored == 0 => Pointer::Null,
            None if self.stores_addresses => self.resolve(stored),
            None => Pointer::Wild,
        })
    }
}

impl AddressSpace for Layout<'_> {
    fn file(&self) -> &Source {
        self.file
    }

    fn pointer_width(&self) -> u64 {
        self.pointer_width as u64
    }

    fn long_width(&self) -> u64 {
        self.long_width as u64
    }

    fn follow(&self, slot: u64) -> Result<Option<u64>> {
        match self.pointer_at(slot, &self.all_fixups)? {
            Pointer::File(offset) => Ok(Some(offset)),
            Pointer::Null | Pointer::Zeros => Ok(None),
            Pointer::External | Pointer::Wild => Err(Error::damaged(format!(
                "has a pointer at {slot:#x} that leads nowhere"
            ))),
        }
    }
}
