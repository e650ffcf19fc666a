//! Which freed bytes leave the file.

use std::cmp::Reverse;
use std::ops::Range;

use object::elf::{PF_X, SHF_ALLOC, SHT_NOBITS};

use super::cut::UNLOADED_ALIGNMENT;
use super::loads::{Loads, offsets_of};
use super::overlap;
use crate::edit::remark::Obstacle;
use crate::elf::{Elf, Segment};

/// What a program finds at the addresses of a hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fill {
    /// They are not mapped.
    Nothing,
    /// Zeros that take no room in the file, for code that copies a container by its old length.
    Zeros,
}

/// Bytes of one section that no container needs any more.
#[derive(Clone)]
pub(super) struct Freed {
    pub offsets: Range<u64>,
    pub section: usize,
    pub fill: Fill,
    /// Whether they are all of the section, which has moved away.
    pub is_vacated: bool,
    /// Why they stay in the file, if they do.
    pub obstacle: Option<Obstacle>,
}

/// A part of a `PT_LOAD` that is no longer loaded from the file. Offsets are the old file's.
#[derive(Clone)]
pub(super) struct Hole {
    pub offsets: Range<u64>,
    /// All the unused bytes that it was made from.
    pub freed: Range<u64>,
    pub fill: Fill,
    /// The bytes that leave the file: whole pages, if anything that follows must still be mapped.
    pub cut: u64,
}

impl Hole {
    /// The largest hole in `freed`, which lies in `load`, if that takes a page from the file.
    pub fn new(
        elf: &Elf,
        load: &Segment,
        freed: Range<u64>,
        fill: Fill,
        page: u64,
    ) -> Option<Self> {
        Self::of_any_size(elf, load, freed, fill, page).filter(|hole| hole.cut > 0)
    }

    /// The old place of a section that has moved away. However small it is, it makes a hole at
    /// either end of `load`, or else a segment could be left without a section.
    fn vacated(elf: &Elf, load: &Segment, freed: Range<u64>, page: u64) -> Option<Self> {
        let hole = Self::of_any_size(elf, load, freed, Fill::Nothing, page)?;
        let is_at_end = hole.offsets.start == load.offset || !hole.has_tail(load);
        (hole.cut > 0 || is_at_end).then_some(hole)
    }

    fn of_any_size(
        elf: &Elf,
        load: &Segment,
        freed: Range<u64>,
        fill: Fill,
        page: u64,
    ) -> Option<Self> {
        let offsets = match fill {
            // Tools expect a segment to start with a section, so the padding goes too.
            Fill::Nothing => freed.start..next_section(elf, load, freed.end),
            Fill::Zeros => {
                let in_page = |offset: u64| (load.address + (offset - load.offset)) % page;
                let start = freed.start + (page - in_page(freed.start)) % page;
                start..freed.end.checked_sub(in_page(freed.end))?
            }
        };
        let cut = offsets.end.checked_sub(offsets.start)? / page * page;
        Some(Self {
            offsets,
            freed,
            fill,
            cut,
        })
    }

    /// Zeros that follow executable bytes get a segment of their own, which is not executable.
    pub fn needs_segment_of_zeros(&self, load: &Segment) -> bool {
        self.fill == Fill::Zeros && load.has_flag(PF_X)
    }

    fn has_tail(&self, load: &Segment) -> bool {
        self.offsets.end - load.offset < load.memory_size
    }

    /// The most program headers that it adds.
    fn cost(&self, load: &Segment) -> usize {
        usize::from(self.has_tail(load)) + usize::from(self.needs_segment_of_zeros(load))
    }
}

/// Where the first section from `offset` on starts, or else where `load` ends.
pub(super) fn next_section(elf: &Elf, load: &Segment, offset: u64) -> u64 {
    let sections = elf.sections.iter();
    sections
        .filter(|section| section.has_flag(SHF_ALLOC) && section.kind != SHT_NOBITS)
        .map(|section| section.offset)
        .filter(|&start| start >= offset)
        .fold(offsets_of(load).end, u64::min)
}

/// The largest holes that `spare_headers` allow, in file order. The rest of `freed` is told why.
pub(super) fn choose(
    elf: &Elf,
    loads: &Loads,
    freed: &mut [Freed],
    mut spare_headers: usize,
) -> Vec<Hole> {
    freed.sort_by_key(|freed| Reverse(freed.offsets.end - freed.offsets.start));
    let mut holes = Vec::new();
    for freed in freed.iter_mut().filter(|freed| freed.obstacle.is_none()) {
        match hole_in(elf, loads, freed) {
            Ok((hole, cost)) if cost <= spare_headers => {
                spare_headers -= cost;
                holes.push(hole);
            }
            Ok(_) => freed.obstacle = Some(Obstacle::NoRoomForSegment),
            Err(obstacle) => freed.obstacle = Some(obstacle),
        }
    }
    holes.sort_by_key(|hole| hole.offsets.start);
    holes
}

/// Where nothing that is loaded follows, not only whole pages can leave. Without this, each edit
/// would leave a part of a page behind. `holes` are in file order.
pub(super) fn cut_last_ones_whole(elf: &Elf, loads: &Loads, holes: &mut [Hole]) {
    let mut end = loads.end_offset();
    let mut next_start = end;
    for hole in holes.iter_mut().rev() {
        let start = hole.offsets.start;
        if hole.offsets.end != end || hole.fill != Fill::Nothing || loads.maps_zeros_after(start) {
            return;
        }
        // What an earlier edit left between two segments goes too.
        let starts = elf.sections.iter().map(|section| section.offset);
        let cut_end = starts
            .chain([elf.header.sections_offset])
            .filter(|&offset| offset >= end)
            .fold(next_start, u64::min);
        hole.cut = (cut_end - start) / UNLOADED_ALIGNMENT * UNLOADED_ALIGNMENT;
        next_start = start;
        end = loads.end_before(start);
    }
}

/// The hole, and its cost in program headers.
fn hole_in(elf: &Elf, loads: &Loads, freed: &Freed) -> Result<(Hole, usize), Obstacle> {
    let offsets = freed.offsets.clone();
    let load = loads.holding(&offsets).ok_or(Obstacle::OutsideSections)?;
    let hole = if freed.is_vacated {
        Hole::vacated(elf, load, offsets, loads.page)
    } else {
        Hole::new(elf, load, offsets, freed.fill, loads.page)
    };
    let hole = hole.ok_or(Obstacle::LessThanPage)?;

    // `strip` keeps `PT_GNU_RELRO` and its like for only one `PT_LOAD`.
    let start = load.address + (hole.offsets.start - load.offset);
    let addresses = start..start + (hole.offsets.end - hole.offsets.start);
    let is_over_hole = |segment: &Segment| {
        let end = segment.address.saturating_add(segment.file_size);
        overlap(&(segment.address..end), &addresses)
            || (segment.is_load() && overlap(&offsets_of(segment), &hole.offsets))
    };
    if elf.segments.iter().filter(|&s| is_over_hole(s)).count() > 1 {
        return Err(Obstacle::InsideOtherSegment);
    }
    let cost = hole.cost(load);
    Ok((hole, cost))
}
