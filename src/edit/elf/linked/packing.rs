//! Packing the containers of a linked file's section around those that must stay.

use std::ops::Range;

use super::holes::{Fill, Freed};
use super::pointers::addresses_of;
use super::references::References;
use crate::bytes;
use crate::edit::elf::sections::{FatbinSection, PackedSection};
use crate::edit::placement::{Move, Slot};
use crate::edit::remark::Obstacle;
use crate::edit::splice::Splice;
use crate::elf::Elf;
use crate::error::{Error, Result};
use crate::source::Source;
use crate::text::with_commas;

pub(super) struct Packing {
    pub section: PackedSection,
    /// The old file offsets of the containers whose addresses are held.
    pub pinned: Vec<u64>,
    pub freed: Vec<Freed>,
}

/// A container. Its starts count from the start of its section.
struct Item {
    place: Move,
    alignment: u64,
    is_pinned: bool,
}

impl Item {
    fn new_end(&self) -> u64 {
        self.place.to + self.place.new_size
    }
}

/// The containers keep their order, and stay in one run: cuobjdump reads only the first section
/// of a name, so nothing can be cut from between them.
pub(super) fn pack(
    file: &Source,
    elf: &Elf,
    section: &FatbinSection<'_>,
    references: &References,
) -> Result<Packing> {
    let header = section.header;
    let mut items = items_of(section, references);
    if let Err(excess) = pack_downwards(&mut items, header.size) {
        let message = format!(
            "{} needs {} more bytes, and a section of a linked file cannot grow; remove or \
             recompress other images",
            bytes::text(elf.name(&header)),
            with_commas(excess)
        );
        return Err(Error::unsupported(message));
    }
    if let Some(first_pinned) = items.iter().position(|item| item.is_pinned) {
        pack_upwards(&mut items[..=first_pinned], header.address, references);
    }

    let mut content = Splice::default();
    let mut pinned = Vec::new();
    for (item, slot) in items.iter().zip(&section.slots) {
        content.pad_to(item.place.to);
        content.append(slot.content(file)?);
        if item.is_pinned {
            pinned.push(slot.container.offset);
        }
    }
    let fill = if references.shared.overlaps(&addresses_of(&header)) {
        Fill::Zeros
    } else {
        Fill::Nothing
    };
    Ok(Packing {
        freed: freed_between(&items, section, fill),
        pinned,
        section: PackedSection {
            index: section.index,
            header,
            content,
            moves: items.iter().map(|item| item.place).collect(),
        },
    })
}

fn items_of(section: &FatbinSection<'_>, references: &References) -> Vec<Item> {
    let Range { start: base, end } = addresses_of(&section.header);
    let starts: Vec<_> = section.container_addresses().collect();
    let mut items = Vec::new();
    let mut previous_end = base;
    for (index, (slot, &start)) in section.slots.iter().zip(&starts).enumerate() {
        // An address in the padding on either side may be worked out from this container's.
        let reach = previous_end.min(start)..starts.get(index + 1).copied().unwrap_or(end);
        previous_end = start.saturating_add(slot.container.size);
        items.push(Item {
            place: Move {
                from: start - base,
                to: start - base,
                old_size: slot.container.size,
                new_size: slot.new_size(),
            },
            alignment: kept_alignment(slot, start - base),
            is_pinned: references.held.overlaps(&reach),
        });
    }
    items
}

/// The alignment of its format, or what it has now if that is less.
fn kept_alignment(slot: &Slot<'_>, start: u64) -> u64 {
    1 << (start | slot.alignment()).trailing_zeros()
}

/// Puts each container that may move right after the one before. An error is the bytes lacking.
fn pack_downwards(items: &mut [Item], section_size: u64) -> std::result::Result<(), u64> {
    let mut end = 0_u64;
    for item in items {
        if !item.is_pinned {
            item.place.to = end.next_multiple_of(item.alignment);
        } else if end > item.place.to {
            return Err(end - item.place.to);
        }
        end = item.new_end();
    }
    if end > section_size {
        return Err(end - section_size);
    }
    Ok(())
}

/// Moves containers up against the last of `items`, which frees the start of the section.
fn pack_upwards(items: &mut [Item], base: u64, references: &References) {
    let Some((last, earlier)) = items.split_last_mut() else {
        return;
    };
    // Whoever knows a container's old length could then read past the end of the section.
    if references.shared.overlaps(&(base..base + last.place.from)) {
        return;
    }
    let mut start = last.place.to;
    for item in earlier.iter_mut().rev() {
        start = (start - item.place.new_size) / item.alignment * item.alignment;
        item.place.to = start;
    }
}

fn freed_between(items: &[Item], section: &FatbinSection<'_>, fill: Fill) -> Vec<Freed> {
    let base = section.header.offset;
    let freed = |range: Range<u64>, obstacle| Freed {
        offsets: base + range.start..base + range.end,
        section: section.index,
        fill,
        obstacle,
    };
    let mut all = Vec::new();
    let mut end = 0;
    for (index, item) in items.iter().enumerate() {
        if item.is_pinned || index == 0 {
            let obstacle = (index > 0).then_some(Obstacle::AddressHeld);
            all.push(freed(end..item.place.to, obstacle));
        }
        end = item.new_end();
    }
    all.push(freed(end..section.header.size, None));
    all
}
