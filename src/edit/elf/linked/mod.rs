//! Resizing a linked ELF file. docs/reference/layout.md describes the result.
//!
//! The containers of each fatbin section are packed together, and others shrink where they lie.
//! A section that outgrows its place moves to a new last segment. The pages that all this frees
//! become holes: they leave the file, and no address changes for that.

mod annex;
mod code;
mod cut;
pub(super) mod embedded;
mod holes;
pub(in crate::edit) mod loads;
mod moving;
mod packing;
pub(in crate::edit) mod pointers;
mod references;
pub(in crate::edit) mod refill;
pub(in crate::edit) mod room;
mod section_table;

use std::collections::BTreeSet;

use object::elf::{SHF_ALLOC, SHN_LORESERVE, SHT_PROGBITS};

use super::sections::FatbinSection;
use crate::bytes;
use crate::edit::addresses::{Addresses, byte_at, overlap};
use crate::edit::placement::{self, Attempt, Placement, Slot};
use crate::edit::remark::{Obstacle, RemarkKind};
use crate::edit::splice::Edits;
use crate::elf::{Elf, Section};
use crate::source::Source;
use holes::{Fill, Freed};
use loads::Loads;
use moving::MovingSections;
use references::References;
use room::Front;

/// A hole adds at most two sections, and there are fewer holes than this.
const MOST_ADDED_SECTIONS: usize = 2048;

pub(super) fn resize(file: &Source, elf: &Elf, slots: &[Slot<'_>]) -> Attempt<Placement> {
    match refill::refill(file, elf, slots)? {
        Some(refilled) => lay_out(&refilled.file, &refilled.elf, &refilled.slots(slots)),
        None => lay_out(file, elf, slots),
    }
}

fn lay_out(file: &Source, elf: &Elf, slots: &[Slot<'_>]) -> Attempt<Placement> {
    let loads = Loads::read(elf, file.len()).ok_or(Obstacle::UnusualSegments)?;
    let mut front = Front::read(file, elf, &loads)?.ok_or(Obstacle::UnusualSegments)?;
    if elf.sections.len() + MOST_ADDED_SECTIONS > SHN_LORESERVE.into() {
        return Err(Obstacle::UnusualSegments.into());
    }
    let is_growing = slots.iter().any(Slot::grows);
    let (mut sections, elsewhere) = FatbinSection::all(elf, slots);
    // A section that moves takes later ones with it, whether they change or not.
    sections.retain(|section| is_growing || section.is_changed());
    let is_loaded = |section: &FatbinSection<'_>| section.header.has_flag(SHF_ALLOC);
    if !sections.iter().all(is_loaded) {
        return Err(Obstacle::OutsideSections.into());
    }
    let references = References::find(file, elf, &sections, front.readable_addresses())?;
    front.pin(&references.held);

    let mut edits = Edits::default();
    placement::overwrite(&elsewhere, &Obstacle::OutsideSections, &mut edits)?;
    let mut freed: Vec<_> = elsewhere.iter().filter_map(|s| freed_by(elf, s)).collect();
    let mut pinned = BTreeSet::new();
    let mut moving = MovingSections::none(&references);
    let mut spare_headers = front.spare_headers().ok_or(Obstacle::NoRoomForSegment)?;
    for (position, section) in sections.iter().enumerate() {
        if !section.is_changed() {
            continue;
        }
        match packing::pack(file, section, &references)? {
            Ok(packing) => {
                let Section { address, size, .. } = section.header;
                packing.section.write(size, &mut edits);
                references.follow(file, elf, &packing.section, address, &mut edits)?;
                freed.extend(packing.freed);
                pinned.extend(packing.pinned);
            }
            Err(shortfall) => {
                let taken = moving.take(file, &loads, &sections[position..], spare_headers);
                spare_headers = taken.map_err(|refusal| refusal.into_error(shortfall))?;
                freed.extend(moving.vacate(elf, &loads, &mut edits));
                break;
            }
        }
    }

    let mut holes = holes::choose(elf, &loads, &mut freed, spare_headers);
    holes::cut_last_ones_whole(elf, &loads, &mut holes);
    let remarks = remarks_on(elf, &freed, loads.page);
    let mut content = None;
    if !holes.is_empty() || !moving.is_empty() {
        let resized = cut::cut(file, elf, &loads, &front, &moving, holes, edits.clone())?;
        content = Some(resized).filter(|it| it.len() < file.len() || !moving.is_empty());
    }
    let content = match content {
        Some(content) => content,
        // With nothing cut, the containers need not move either, unless one needs another's room.
        None if is_growing => edits.apply(file)?,
        None => return Err(main_obstacle(&remarks).into()),
    };
    Ok(Placement {
        content,
        remarks,
        pinned,
    })
}

/// What a container outside the fatbin sections leaves behind it. Its owner may know its length.
fn freed_by(elf: &Elf, slot: &Slot<'_>) -> Option<Freed> {
    let start = slot.container.offset;
    let offsets = start + slot.new_content.as_ref()?.len()..start + slot.room();
    let section = elf.sections.iter().position(|section| {
        section.kind == SHT_PROGBITS
            && section.offset <= start
            && offsets.end <= section.offset.saturating_add(section.size)
    })?;
    let is_loaded = elf.sections[section].has_flag(SHF_ALLOC);
    Some(Freed {
        offsets,
        section,
        fill: Fill::Zeros,
        is_vacated: false,
        obstacle: (!is_loaded).then_some(Obstacle::OutsideSections),
    })
}

/// For each section and obstacle, the freed bytes that stay, if they come to a page. Most first.
fn remarks_on(elf: &Elf, freed: &[Freed], page: u64) -> Vec<RemarkKind> {
    let mut totals: Vec<(&[u8], &Obstacle, u64)> = Vec::new();
    for part in freed {
        let Some(obstacle) = &part.obstacle else {
            continue;
        };
        let name = elf.name(&elf.sections[part.section]);
        let size = part.offsets.end - part.offsets.start;
        let mut known = totals.iter_mut();
        match known.find(|(section, cause, _)| *section == name && *cause == obstacle) {
            Some((_, _, total)) => *total += size,
            None => totals.push((name, obstacle, size)),
        }
    }
    totals.sort_by_key(|&(_, _, total)| std::cmp::Reverse(total));

    let mut remarks = Vec::new();
    for (name, obstacle, total) in totals.into_iter().filter(|&(_, _, total)| total >= page) {
        remarks.push(RemarkKind::SectionKeptLength {
            section: bytes::text(name),
            freed: total,
            obstacle: match obstacle {
                Obstacle::LessThanPage => Obstacle::Scattered,
                other => other.clone(),
            },
        });
    }
    remarks
}

fn main_obstacle(remarks: &[RemarkKind]) -> Obstacle {
    match remarks.first() {
        Some(RemarkKind::SectionKeptLength { obstacle, .. }) => obstacle.clone(),
        _ => Obstacle::LessThanPage,
    }
}
