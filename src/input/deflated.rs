//! Inflating a large member of a zip archive, which is most of the work of reading a wheel.

use std::fs::File;
use std::io::Write;
use std::ops::Range;

use super::abridge::Abridger;
use super::inflater::Inflater;
use super::spool::{Budget, unreadable};
use crate::error::{Error, Result};
use crate::source::{FillHoles, Source};
use crate::{output, platform};

/// Whether the machine code of the programs in a zip archive is stored at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HostCode {
    Store,
    /// It is inflated again if anyone reads it.
    Omit,
}

/// A stream, and what the archive states about its content.
pub(super) struct Deflated {
    pub stream: Source,
    pub size: u64,
    pub crc32: u32,
}

impl Deflated {
    pub fn inflate(self, host_code: HostCode, budget: &Budget) -> Result<Source> {
        let mut file = output::scratch_file()?;
        let mut abridger = Abridger::new(self.size);
        self.for_each_chunk(|_, chunk| {
            budget.spend(chunk.len() as u64)?;
            let written = match host_code {
                HostCode::Store => file.write_all(chunk),
                HostCode::Omit => abridger.write(&mut file, chunk),
            };
            written.map_err(output::no_scratch_space)
        })?;

        let holes = abridger.into_holes();
        if holes.is_empty() {
            Source::from_file(file)
        } else {
            Source::abridged(file, holes, self)
        }
    }

    /// Visits each chunk with its offset. Fails if the whole is longer than the archive states, or
    /// has another checksum.
    fn for_each_chunk(&self, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let mut inflater = Inflater::new(&self.stream);
        let mut checksum = flate2::Crc::new();
        let mut offset = 0;
        while let Some(chunk) = inflater.next_chunk().map_err(unreadable)? {
            let end = offset + chunk.len() as u64;
            if end > self.size {
                return Err(not_as_stated());
            }
            checksum.update(chunk);
            visit(offset, chunk)?;
            offset = end;
        }
        if checksum.sum() != self.crc32 {
            return Err(not_as_stated());
        }
        Ok(())
    }
}

impl FillHoles for Deflated {
    /// Each hole was cut from one chunk, and the chunks are the same each time.
    fn fill(&self, file: &File, holes: &[Range<u64>]) -> Result<()> {
        let mut holes = holes.iter().peekable();
        self.for_each_chunk(|offset, chunk| {
            while let Some(hole) = holes.next_if(|hole| hole.end <= offset + chunk.len() as u64) {
                let bytes = &chunk[(hole.start - offset) as usize..(hole.end - offset) as usize];
                platform::write_all_at(file, bytes, hole.start)
                    .map_err(output::no_scratch_space)?;
            }
            Ok(())
        })
    }
}

fn not_as_stated() -> Error {
    Error::damaged("does not have the size and checksum that the archive states (damaged?)")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::inflater::tests::deflate;

    const HOLES: &[Range<u64>] = &[2..5, 7..8];

    fn deflated(content: &[u8]) -> Deflated {
        let mut checksum = flate2::Crc::new();
        checksum.update(content);
        Deflated {
            stream: Source::from_bytes(deflate(content, flate2::Compression::fast())),
            size: content.len() as u64,
            crc32: checksum.sum(),
        }
    }

    #[test]
    fn a_stream_that_is_longer_than_stated_is_an_error() {
        let understated = Deflated {
            size: 9,
            ..deflated(b"0123456789")
        };
        let inflated = understated.inflate(HostCode::Store, &Budget::new(100));
        assert_eq!(inflated.unwrap_err(), not_as_stated());
    }

    #[test]
    fn holes_that_cannot_be_written_are_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read_only = File::open(file.path()).unwrap();
        let error = deflated(b"0123456789").fill(&read_only, HOLES).unwrap_err();
        assert!(error.to_string().contains("TMPDIR"), "{error}");
    }

    #[test]
    fn holes_are_not_filled_from_a_stream_that_has_changed() {
        let changed = Deflated {
            stream: deflated(b"012X456789").stream,
            ..deflated(b"0123456789")
        };
        let file = tempfile::tempfile().unwrap();
        assert_eq!(changed.fill(&file, HOLES), Err(not_as_stated()));
    }
}
