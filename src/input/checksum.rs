//! The CRC-32 of a zip archive's member, as its content passes.

use std::io::{self, Read};

/// flate2 has such a reader, which does not use the widest vector instructions.
pub(crate) struct Checksummed<R> {
    reader: R,
    hasher: crc32fast::Hasher,
}

impl<R> Checksummed<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            hasher: crc32fast::Hasher::new(),
        }
    }

    /// Of all that was read.
    pub fn crc32(self) -> u32 {
        self.hasher.finalize()
    }
}

impl<R: Read> Read for Checksummed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}
