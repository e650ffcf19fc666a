//! Packing the containers of a linked file's section around those that must stay.

use std::ops::Range;

use super::holes::{Fill, Freed};
use super::pointers::addresses_of;
use super::references::References;
use crate::edit::elf::sections::{FatbinSection, PackedSection};
use crate::edit::placement::{Move, Shortfall, Slot};
use crate::edit::remark::Obstacle;
use crate::edit::splice::Splice;
use crate::error::Result;
use crate::source::Source;

pub(super) struct Packing {
    pub section: PackedSection,
    /// The numbers of the containers whose addresses are held.
    pub pinned: Vec<usize>,
    pub freed: Vec<Freed>,
}

/// A container. Its starts count from the start of its section.
struct Item {
    number: usize,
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
    section: &FatbinSection<'_>,
    references: &References,
) -> Result<std::result::Result<Packing, Shortfall>> {
    let header = section.header;
    let mut items = items_of(section, references);
    if let Err(shortfall) = pack_downwards(&mut items, header.size) {
        return Ok(Err(shortfall));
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
            pinned.push(slot.number);
        }
    }
    let fill = if references.shared.overlaps(&addresses_of(&header)) {
        Fill::Zeros
    } else {
        Fill::Nothing
    };
    Ok(Ok(Packing {
        freed: freed_between(&items, section, fill),
        pinned,
        section: PackedSection {
            index: section.index,
            header,
            content,
            moves: items.iter().map(|item| item.place).collect(),
        },
    }))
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
            number: slot.number,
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

/// Puts each container that may move right after the one before.
fn pack_downwards(items: &mut [Item], section_size: u64) -> std::result::Result<(), Shortfall> {
    let mut end = 0_u64;
    // What a run of containers lacks is put down to the last of them that grew.
    let mut grown = items.first().map_or(0, |item| item.number);
    let require_room = |container, end: u64, limit: u64| match end.saturating_sub(limit) {
        0 => Ok(()),
        lacking => Err(Shortfall { container, lacking }),
    };
    for item in items {
        if item.is_pinned {
            require_room(grown, end, item.place.to)?;
        } else {
            item.place.to = end.next_multiple_of(item.alignment);
        }
        if item.place.new_size > item.place.old_size {
            grown = item.number;
        }
        end = item.new_end();
    }
    require_room(grown, end, section_size)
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
        is_vacated: false,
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
