//! Spooling a program without its own machine code.
//!
//! That code can be most of a library, and storing it takes longer than searching it. So it is
//! searched as it passes, and left out wherever the scan for device code would find nothing.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

use object::elf::PF_X;

use super::zip;
use crate::elf::{Elf, Header};
use crate::host::scan;

/// Both ends of a chunk are always stored. So a pattern that reaches into the part between them
/// lies wholly in the chunk, and a search of each chunk alone misses none.
const MARGIN: u64 = 4096;
const _: () = assert!(MARGIN >= scan::LONGEST_PATTERN);

/// Writes the chunks of one stream, in order.
pub(super) struct Abridger {
    /// Known from the first chunk.
    code_segments: Vec<Range<u64>>,
    /// The end of every file is read, in search of an appended archive, so it is always stored.
    tail_start: u64,
    position: u64,
    holes: Vec<Range<u64>>,
}

impl Abridger {
    pub fn new(stream_size: u64) -> Self {
        Self {
            code_segments: Vec::new(),
            tail_start: stream_size.saturating_sub(zip::end::LONGEST),
            position: 0,
            holes: Vec::new(),
        }
    }

    pub fn write(&mut self, file: &mut File, chunk: &[u8]) -> io::Result<()> {
        if self.position == 0 {
            self.code_segments = code_segments(chunk).unwrap_or_default();
        }
        let range = self.position..self.position + chunk.len() as u64;
        self.position = range.end;
        if !self.may_omit(&range) || scan::has_any_pattern(chunk) {
            return file.write_all(chunk);
        }
        let middle = range.start + MARGIN..range.end - MARGIN;
        file.write_all(&chunk[..MARGIN as usize])?;
        file.seek(SeekFrom::Start(middle.end))?;
        file.write_all(&chunk[chunk.len() - MARGIN as usize..])?;
        self.holes.push(middle);
        Ok(())
    }

    pub fn into_holes(self) -> Vec<Range<u64>> {
        self.holes
    }

    fn may_omit(&self, chunk: &Range<u64>) -> bool {
        let mut segments = self.code_segments.iter();
        chunk.end - chunk.start > 2 * MARGIN
            && chunk.end <= self.tail_start
            && segments.any(|code| code.start <= chunk.start && chunk.end <= code.end)
    }
}

/// The segments of an ELF file that are a host's machine code alone.
fn code_segments(head: &[u8]) -> Option<Vec<Range<u64>>> {
    let header = Header::parse(head).ok()?;
    if header.is_for_gpu() {
        return None;
    }
    let elf = Elf::without_sections(header, head).ok()?;
    // Where a linker starts the code's segment with the file's header, it puts read-only data,
    // and so device code, in it too.
    let segments = elf
        .loads()
        .filter(|segment| segment.has_flag(PF_X) && segment.offset > 0);
    let ranges =
        segments.map(|segment| segment.offset..segment.offset.saturating_add(segment.file_size));
    Some(ranges.collect())
}
