//! Compressed streams back to back, with zeros between and after them, as blocked output has.

use std::io::{self, BufRead, Read};

/// Reads past zeros, and gives their number.
pub(super) fn skip_zeros(reader: &mut impl BufRead) -> io::Result<u64> {
    let mut total = 0;
    loop {
        let buffer = reader.fill_buf()?;
        let count = buffer.iter().take_while(|&&byte| byte == 0).count();
        if count == 0 {
            return Ok(total);
        }
        reader.consume(count);
        total += count as u64;
    }
}

/// A decoder that stops at the end of one stream.
pub(super) trait Decoder<R>: Read + Sized {
    fn start(reader: R) -> io::Result<Self>;
    fn finish(self) -> R;
}

impl<R: BufRead> Decoder<R> for flate2::bufread::GzDecoder<R> {
    fn start(reader: R) -> io::Result<Self> {
        Ok(Self::new(reader))
    }

    fn finish(self) -> R {
        self.into_inner()
    }
}

impl<R: BufRead> Decoder<R> for bzip2::bufread::BzDecoder<R> {
    fn start(reader: R) -> io::Result<Self> {
        Ok(Self::new(reader))
    }

    fn finish(self) -> R {
        self.into_inner()
    }
}

impl<R: BufRead> Decoder<R> for zstd::Decoder<'static, R> {
    fn start(reader: R) -> io::Result<Self> {
        /// What `zstd --long=31` writes.
        const LARGEST_WINDOW_LOG: u32 = 31;

        let mut decoder = Self::with_buffer(reader)?.single_frame();
        decoder.window_log_max(LARGEST_WINDOW_LOG)?;
        Ok(decoder)
    }

    fn finish(self) -> R {
        zstd::Decoder::finish(self)
    }
}

/// The content of all the streams in a file.
pub(super) struct Streams<D, R> {
    /// `None` after the last stream.
    decoder: Option<D>,
    reader: std::marker::PhantomData<R>,
}

impl<D: Decoder<R>, R: BufRead> Streams<D, R> {
    pub fn new(reader: R) -> io::Result<Self> {
        Ok(Self {
            decoder: Some(D::start(reader)?),
            reader: std::marker::PhantomData,
        })
    }
}

impl<D: Decoder<R>, R: BufRead> Read for Streams<D, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let count = decoder.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(mut reader) = self.decoder.take().map(D::finish) {
                skip_zeros(&mut reader)?;
                if !reader.fill_buf()?.is_empty() {
                    self.decoder = Some(D::start(reader)?);
                }
            }
        }
        Ok(0)
    }
}
