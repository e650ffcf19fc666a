//! Spooling a program without its own machine code.
//!
//! That code can be most of a library, and storing it takes longer than searching it. So it is
//! searched as it passes, and left out wherever the scan for device code would find nothing.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

use object::elf::PF_X;

use crate::elf::{Elf, Header};
use crate::host::scan;

/// Both ends of a chunk are always stored. So a pattern that reaches into the part between them
/// lies wholly in the chunk, and a search of each chunk alone misses none.
const MARGIN: u64 = 4096;
const _: () = assert!(MARGIN >= scan::LONGEST_PATTERN);

/// Writes the chunks of one stream, in order.
#[derive(Default)]
pub(super) struct Abridger {
    /// Known from the first chunk.
    host_code: Vec<Range<u64>>,
    position: u64,
    omitted: Vec<Range<u64>>,
}

impl Abridger {
    pub fn write(&mut self, file: &mut File, chunk: &[u8]) -> io::Result<()> {
        if self.position == 0 {
            self.host_code = host_code(chunk).unwrap_or_default();
        }
        let range = self.position..self.position + chunk.len() as u64;
        self.position = range.end;

        let is_host_code = self
            .host_code
            .iter()
            .any(|code| code.start <= range.start && range.end <= code.end);
        if !is_host_code || chunk.len() as u64 <= 2 * MARGIN || scan::has_any_pattern(chunk) {
            return file.write_all(chunk);
        }
        let middle = range.start + MARGIN..range.end - MARGIN;
        file.write_all(&chunk[..MARGIN as usize])?;
        file.seek(SeekFrom::Start(middle.end))?;
        file.write_all(&chunk[chunk.len() - MARGIN as usize..])?;
        self.omitted.push(middle);
        Ok(())
    }

    pub fn into_omitted(self) -> Vec<Range<u64>> {
        self.omitted
    }
}

/// The segments of an ELF file that are machine code alone.
fn host_code(head: &[u8]) -> Option<Vec<Range<u64>>> {
    let header = Header::parse(head).ok()?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::container::fatbin;

    const CHUNK_SIZE: u64 = 5 * MARGIN;

    /// The figures are those of `readelf --segments`.
    #[test]
    fn host_code_is_an_executable_segment_that_does_not_start_the_file() {
        let apart = include_bytes!("../../tests/fixtures/aarch64_rela.so");
        let segment = 0x863c..0x863c + 0x18;
        assert_eq!(host_code(apart), Some(vec![segment]));
        let with_data = include_bytes!("../../tests/fixtures/whole.so");
        assert_eq!(host_code(with_data), Some(Vec::new()));
    }

    #[test]
    fn only_chunks_of_code_without_a_pattern_lose_their_middle() {
        let plain = [1; CHUNK_SIZE as usize];
        let mut with_pattern = plain;
        with_pattern[9000..][..fatbin::SIGNATURE.len()].copy_from_slice(fatbin::SIGNATURE);

        let mut abridger = Abridger::default();
        let mut file = tempfile::tempfile().unwrap();
        abridger.write(&mut file, &plain).unwrap();
        abridger.host_code.push(CHUNK_SIZE..5 * CHUNK_SIZE - 1);
        for chunk in [plain, with_pattern, plain, plain] {
            abridger.write(&mut file, &chunk).unwrap();
        }
        let middle = |index: u64| index * CHUNK_SIZE + MARGIN..(index + 1) * CHUNK_SIZE - MARGIN;
        assert_eq!(abridger.into_omitted(), [middle(1), middle(3)]);
        assert_eq!(file.metadata().unwrap().len(), 5 * CHUNK_SIZE);
    }
}
