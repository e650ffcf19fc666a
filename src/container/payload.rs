//! Where an image's bytes are, and how to unpack them.

use std::io::Read;
use std::ops::Range;

use crate::codec::{self, Compression};
use crate::error::Result;
use crate::source::{self, Source};

#[derive(Clone, Debug)]
pub(crate) struct Payload {
    /// The stream, without padding.
    pub stored: Source,
    /// Where the stream starts in its file.
    pub offset: u64,
    pub compression: Compression,
    /// What the whole stream unpacks to.
    pub size: u64,
    /// The image's part of the unpacked stream, when several images share one.
    pub part: Option<Range<u64>>,
    pub max_image_size: u64,
}

impl Payload {
    /// An image that is stored as it is.
    pub fn plain(file: &Source, offset: u64, size: u64, max_image_size: u64) -> Result<Self> {
        Ok(Self {
            stored: file.slice(offset, size)?,
            offset,
            compression: Compression::None,
            size,
            part: None,
            max_image_size,
        })
    }

    fn range(&self) -> Range<u64> {
        self.part.clone().unwrap_or(0..self.size)
    }

    /// The unpacked size of the image alone.
    pub fn image_size(&self) -> u64 {
        let range = self.range();
        range.end - range.start
    }

    /// An LZ4 block can only be unpacked whole.
    pub fn can_stream(&self) -> bool {
        self.compression != Compression::Lz4
    }

    /// Unpacks the image, padding and all.
    pub fn unpack(&self, output: &mut Vec<u8>) -> Result<()> {
        if self.part.is_some() && self.can_stream() {
            return self.unpack_start(self.image_size(), output);
        }
        self.check_size(self.size)?;
        codec::decode(self.compression, &self.stored, self.size, output)?;
        let range = self.range();
        output.truncate(range.end as usize);
        output.drain(..range.start as usize);
        Ok(())
    }

    /// Unpacks the image's first `count` bytes, and as little else as the codec allows.
    pub fn unpack_start(&self, count: u64, output: &mut Vec<u8>) -> Result<()> {
        let count = count.min(self.image_size());
        if !self.can_stream() {
            self.unpack(output)?;
            output.truncate(count as usize);
            return Ok(());
        }

        self.check_size(count)?;
        source::reserve(output, count)?;
        let damaged = |error| codec::damaged(self.compression, error);
        if self.compression == Compression::Zstd && self.part.is_none() {
            return codec::read_zstd_start(&self.stored, count, output).map_err(damaged);
        }
        let mut stream = codec::stream(self.compression, &self.stored)?;
        codec::skip(&mut stream, self.range().start).map_err(damaged)?;
        codec::read_exactly(&mut stream, count, output).map_err(damaged)
    }

    /// Whether [`unpack_until`](Self::unpack_until) can stop early.
    pub fn is_one_zstd_frame(&self) -> bool {
        self.compression == Compression::Zstd && self.part.is_none()
    }

    /// Unpacks a zstd frame in growing steps, until what there is so far `is_enough`.
    pub fn unpack_until(
        &self,
        output: &mut Vec<u8>,
        is_enough: impl Fn(&[u8]) -> bool,
    ) -> Result<()> {
        const FIRST_STEP: u64 = 32 << 10;

        self.check_size(self.size)?;
        output.clear();
        let read = |stream: &mut dyn Read| loop {
            let done = output.len() as u64;
            let step = FIRST_STEP.max(done / 2).min(self.size - done);
            codec::read_exactly(stream, step, output)?;
            if step == 0 || is_enough(output) {
                return Ok(());
            }
        };
        codec::with_zstd_stream(&self.stored, read)
            .map_err(|error| codec::damaged(self.compression, error))
    }

    pub fn check_size(&self, size: u64) -> Result<()> {
        codec::check_size(
            self.compression,
            self.stored.len(),
            size,
            self.max_image_size,
        )
    }
}
