//! Inflating a large member of a zip archive, which is most of the work of reading a wheel.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use flate2::bufread::DeflateDecoder;

use super::abridge::Abridger;
use super::spool::{Budget, spool_with};
use crate::error::{Error, Result};
use crate::source::Source;

/// The zip crate reads 8 KiB at a time, which makes inflating a long stream a tenth slower.
pub(super) const READ_SIZE: u64 = 128 << 10;

/// Whether a call expects to read the machine code of the programs in a zip archive. That decides
/// only how long it takes: code that was not stored is inflated again for whoever asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HostCode {
    Store,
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
        if host_code == HostCode::Store {
            return self.spool(Some(budget), File::write_all);
        }
        let mut abridger = Abridger::default();
        let stored = self.spool(Some(budget), |file, chunk| abridger.write(file, chunk))?;
        let omitted = abridger.into_omitted();
        if omitted.is_empty() {
            return Ok(stored);
        }
        // The budget has paid for these bytes already.
        let copy_whole = move || self.spool(None, File::write_all);
        Ok(Source::abridged(stored, omitted, copy_whole))
    }

    fn spool(
        &self,
        budget: Option<&Budget>,
        write: impl FnMut(&mut File, &[u8]) -> io::Result<()>,
    ) -> Result<Source> {
        let stream = BufReader::with_capacity(READ_SIZE as usize, self.stream.reader());
        let mut content = Checksummed {
            // One byte more than the directory states is enough to fail.
            reader: DeflateDecoder::new(stream).take(self.size.saturating_add(1)),
            crc32: crc32fast::Hasher::new(),
        };
        let source = spool_with(&mut content, budget, write)?;
        if source.len() > self.size || content.crc32.finalize() != self.crc32 {
            return Err(Error::damaged(
                "does not have the size and checksum that the archive states (damaged?)",
            ));
        }
        Ok(source)
    }
}

/// flate2 has such a reader, whose checksum does not use the widest vector instructions.
struct Checksummed<R> {
    reader: R,
    crc32: crc32fast::Hasher,
}

impl<R: Read> Read for Checksummed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.crc32.update(&buffer[..count]);
        Ok(count)
    }
}
