//! The segments that an edit adds. They come after all others, in the file and in memory.

use object::elf::{PF_R, PT_LOAD, ProgramFlags};

use super::cut::UNLOADED_ALIGNMENT;
use super::loads::without_execution;
use crate::edit::splice::Splice;
use crate::elf::Segment;

pub(super) struct Annex {
    /// Where it starts in the new file.
    start: u64,
    /// Where the next segment can start, in the new file and in memory.
    next_offset: u64,
    next_address: u64,
    page: u64,
    segments: Vec<Segment>,
}

impl Annex {
    /// An empty one after `others`, which end at `start` in the new file.
    pub fn new(others: &[Segment], start: u64, page: u64) -> Self {
        let loads = others.iter().filter(|segment| segment.is_load());
        let end = loads.map(|load| load.address + load.memory_size).max();
        Self {
            start,
            next_offset: start,
            next_address: end.unwrap_or(0),
            page,
            segments: Vec::new(),
        }
    }

    /// Adds a segment for `size` bytes that lay at `old_address`, in a segment with `flags`. Within
    /// `alignment`, they keep their place.
    pub fn add(
        &mut self,
        size: u64,
        old_address: u64,
        alignment: u64,
        flags: ProgramFlags,
    ) -> Segment {
        let offset = self.next_offset + old_address.wrapping_sub(self.next_offset) % alignment;
        let address = self.next_address.next_multiple_of(self.page) + offset % self.page;
        let segment = Segment {
            kind: PT_LOAD,
            flags: ProgramFlags(without_execution(flags).0 | PF_R.0),
            offset,
            address,
            physical_address: address,
            file_size: size,
            memory_size: size,
            align: self.page,
        };
        self.next_offset = offset + size;
        self.next_address = address + size;
        self.segments.push(segment);
        segment
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Its bytes, from those of each segment.
    pub fn join(&self, contents: Vec<Splice>) -> Splice {
        let mut joined = Splice::default();
        for (segment, content) in self.segments.iter().zip(contents) {
            joined.pad_to(segment.offset - self.start);
            joined.append(content);
        }
        joined.pad_to(joined.len().next_multiple_of(UNLOADED_ALIGNMENT));
        joined
    }
}
