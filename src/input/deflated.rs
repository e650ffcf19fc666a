//! Inflating a large member of a zip archive, which is most of the work of reading a wheel.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::ops::Range;

use flate2::bufread::DeflateDecoder;

use super::abridge::Abridger;
use super::checksum::Checksummed;
use super::spool::{Budget, Spooled, spool_with, unreadable};
use crate::error::{Error, Result};
use crate::source::{FillHoles, Source};
use crate::{codec, output, platform};

/// The zip crate reads 8 KiB at a time, which makes inflating a long stream a tenth slower.
pub(super) const READ_SIZE: u64 = 128 << 10;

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
        let mut content = Checksummed::new(self.content());
        let mut abridger = Abridger::new(self.size);
        let spooled = spool_with(&mut content, Some(budget), |file, chunk| match host_code {
            HostCode::Store => file.write_all(chunk),
            HostCode::Omit => abridger.write(file, chunk),
        })?;

        let (size, crc32) = (self.size, self.crc32);
        let holes = abridger.into_holes();
        let source = match spooled {
            Spooled::File(file) if !holes.is_empty() => Source::abridged(file, holes, self)?,
            whole => whole.into_source()?,
        };
        if source.len() > size || content.crc32() != crc32 {
            return Err(not_as_stated());
        }
        Ok(source)
    }

    fn content(&self) -> impl Read + use<> {
        let stream = BufReader::with_capacity(READ_SIZE as usize, self.stream.reader());
        // One byte more than the directory states is enough to fail.
        DeflateDecoder::new(stream).take(self.size.saturating_add(1))
    }
}

impl FillHoles for Deflated {
    fn fill(&self, file: &File, holes: &[Range<u64>]) -> Result<()> {
        let mut content = Checksummed::new(self.content());
        let mut position = 0;
        let mut bytes = Vec::new();
        for hole in holes {
            codec::skip(&mut content, hole.start - position).map_err(unreadable)?;
            bytes.resize((hole.end - hole.start) as usize, 0);
            content.read_exact(&mut bytes).map_err(unreadable)?;
            platform::write_all_at(file, &bytes, hole.start).map_err(output::no_scratch_space)?;
            position = hole.end;
        }
        // The archive may have changed since it was first read.
        io::copy(&mut content, &mut io::sink()).map_err(unreadable)?;
        if content.crc32() != self.crc32 {
            return Err(not_as_stated());
        }
        Ok(())
    }
}

fn not_as_stated() -> Error {
    Error::damaged("does not have the size and checksum that the archive states (damaged?)")
}

#[cfg(test)]
mod tests {
    use flate2::write::DeflateEncoder;

    use super::*;

    const HOLES: &[Range<u64>] = &[2..5, 7..8];

    fn deflated(content: &[u8]) -> Deflated {
        let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(content).unwrap();
        Deflated {
            stream: Source::from_bytes(encoder.finish().unwrap()),
            size: content.len() as u64,
            crc32: crc32fast::hash(content),
        }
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
