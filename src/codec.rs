//! Decoding and encoding of stored images.

use std::cell::RefCell;
use std::io::{self, BufReader, Read, Write};

use zstd::zstd_safe::{DCtx, DParameter, ResetDirective};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::source::{self, Source};
use crate::text::with_commas;

pub(crate) const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// The zstd level of fatbinary's default mode.
pub(crate) const DEFAULT_ZSTD_LEVEL: i32 = 5;
/// A frame may ask for a window of up to 1 GiB.
const LARGEST_WINDOW_LOG: u32 = 30;
const STREAM_BUFFER_SIZE: usize = 32 << 10;

/// How an image is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// As it is.
    None,
    /// One raw LZ4 block.
    Lz4,
    /// One zstd frame.
    Zstd,
    /// A zlib stream.
    Zlib,
    /// Scrambled by NVIDIA's tools, as all compressed LTO-IR is. It can be listed and copied, not
    /// decoded.
    Obfuscated,
    /// Marked as compressed, by a codec that is not known.
    Unknown,
}

impl Compression {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
            Self::Zlib => "zlib",
            Self::Obfuscated => "obfuscated",
            Self::Unknown => "unknown",
        }
    }

    /// The most that one stored byte can unpack to.
    fn best_ratio(self) -> u64 {
        match self {
            Self::Lz4 => 256,
            Self::Zlib => 1033,
            Self::Zstd => 1 << 15,
            Self::None | Self::Obfuscated | Self::Unknown => 1,
        }
    }
}

/// Refuses a declared size that is past the limit, or that the stream cannot reach, before
/// anything is allocated for it.
pub(crate) fn check_size(
    compression: Compression,
    stored: u64,
    size: u64,
    limit: u64,
) -> Result<()> {
    check_limit(size, limit, Limit::ImageSize)?;
    check_ratio(compression, stored, size)
}

pub(crate) fn check_limit(size: u64, limit: u64, which: Limit) -> Result<()> {
    if size > limit {
        let message = format!(
            "unpacks to {} bytes, over the limit of {}",
            with_commas(size),
            with_commas(limit)
        );
        return Err(Error::new(ErrorKind::LimitExceeded(which), message));
    }
    Ok(())
}

pub(crate) fn check_ratio(compression: Compression, stored: u64, size: u64) -> Result<()> {
    if size > stored.saturating_mul(compression.best_ratio()) {
        return Err(Error::damaged(format!(
            "claims to unpack to {} bytes, more than {} bytes of {} can hold",
            with_commas(size),
            with_commas(stored),
            compression.name()
        )));
    }
    Ok(())
}

pub(crate) fn damaged(compression: Compression, cause: impl std::fmt::Display) -> Error {
    Error::damaged(format!(
        "has a damaged {} stream: {cause}",
        compression.name()
    ))
}

/// Replaces the contents of `output` with the `size` bytes that `stored` unpacks to.
pub(crate) fn decode(
    compression: Compression,
    stored: &Source,
    size: u64,
    output: &mut Vec<u8>,
) -> Result<()> {
    match compression {
        Compression::None => {
            source::resize(output, size)?;
            stored.read_into(0, output)?;
        }
        Compression::Lz4 => {
            source::resize(output, size)?;
            let length = lz4_flex::block::decompress_into(&stored.read_all()?, output)
                .map_err(|error| damaged(compression, error))?;
            output.truncate(length);
        }
        Compression::Zstd => stored.with_all(|frame| decode_zstd(frame, size, output))?,
        Compression::Zlib => {
            source::reserve(output, size)?;
            // One byte more shows a stream that is too long.
            let mut stream = stream(compression, stored)?.take(size + 1);
            stream
                .read_to_end(output)
                .map_err(|error| damaged(compression, error))?;
        }
        Compression::Obfuscated => {
            return Err(Error::unsupported(
                "is obfuscated, and only NVIDIA's linker can read it",
            ));
        }
        Compression::Unknown => {
            return Err(Error::unsupported("is compressed with an unknown codec"));
        }
    }
    if output.len() as u64 == size {
        Ok(())
    } else {
        Err(wrong_size(compression, output.len() as u64, size))
    }
}

fn wrong_size(compression: Compression, actual: u64, declared: u64) -> Error {
    damaged(
        compression,
        format!(
            "it holds {} bytes, but its header says {}",
            with_commas(actual),
            with_commas(declared)
        ),
    )
}

fn decode_zstd(frame: &[u8], size: u64, output: &mut Vec<u8>) -> Result<()> {
    thread_local! {
        static DECODER: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    }
    if let Some(in_frame) = zstd_content_size(frame)
        && in_frame != size
    {
        return Err(wrong_size(Compression::Zstd, in_frame, size));
    }
    source::reserve(output, size)?;
    match DECODER.with_borrow_mut(|decoder| decoder.decompress_to_buffer(frame, output)) {
        Ok(_) => Ok(()),
        Err(error) => Err(damaged(Compression::Zstd, error)),
    }
}

pub(crate) fn zstd_content_size(frame: &[u8]) -> Option<u64> {
    zstd::zstd_safe::get_frame_content_size(frame)
        .ok()
        .flatten()
}

/// The length of the zstd frame at `offset`, found from its block headers alone (RFC 8878).
///
/// The zstd crate can do this only for a frame that is in memory.
pub(crate) fn zstd_frame_length(source: &Source, offset: u64) -> Option<u64> {
    const HAS_CHECKSUM: u8 = 0x04;
    const CHECKSUM_SIZE: u64 = 4;
    const BLOCK_HEADER_SIZE: u64 = 3;
    const RUN_LENGTH_BLOCK: u32 = 1;
    const RESERVED_BLOCK: u32 = 3;
    const LARGEST_BLOCK: u32 = 128 << 10;

    let descriptor = *source
        .peek(offset + ZSTD_MAGIC.len() as u64, 1)
        .ok()?
        .first()?;
    let mut length = zstd_header_length(descriptor);
    loop {
        let header = source.read(offset + length, BLOCK_HEADER_SIZE).ok()?;
        let header = u32::from_le_bytes([header[0], header[1], header[2], 0]);
        let is_last = header & 1 != 0;
        let block_type = (header >> 1) & 3;
        let size = header >> 3;
        if block_type == RESERVED_BLOCK || size > LARGEST_BLOCK || (size == 0 && !is_last) {
            return None;
        }
        let stored_size = if block_type == RUN_LENGTH_BLOCK {
            1
        } else {
            size
        };
        length += BLOCK_HEADER_SIZE + u64::from(stored_size);
        if is_last {
            break;
        }
    }
    if descriptor & HAS_CHECKSUM != 0 {
        length += CHECKSUM_SIZE;
    }
    (offset + length <= source.len()).then_some(length)
}

fn zstd_header_length(descriptor: u8) -> u64 {
    const IS_SINGLE_SEGMENT: u8 = 0x20;

    let is_single_segment = descriptor & IS_SINGLE_SEGMENT != 0;
    let window_field = u64::from(!is_single_segment);
    let dictionary_field = [0, 1, 2, 4][usize::from(descriptor & 3)];
    let size_field = [u64::from(is_single_segment), 2, 4, 8][usize::from(descriptor >> 6)];
    ZSTD_MAGIC.len() as u64 + 1 + window_field + dictionary_field + size_field
}

/// A decoder that unpacks only as much as is read. LZ4 blocks cannot be read this way.
pub(crate) fn stream(compression: Compression, stored: &Source) -> Result<Box<dyn Read>> {
    let reader = BufReader::with_capacity(STREAM_BUFFER_SIZE, stored.reader());
    Ok(match compression {
        Compression::None => Box::new(reader),
        Compression::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(reader)),
        Compression::Zstd => {
            // As in LLVM, whatever follows a frame must be another.
            let mut decoder = zstd::stream::read::Decoder::with_buffer(reader)?;
            decoder.window_log_max(LARGEST_WINDOW_LOG)?;
            Box::new(decoder)
        }
        _ => {
            return Err(Error::unsupported(format!(
                "is stored as {}, which cannot be streamed",
                compression.name()
            )));
        }
    })
}

/// Appends the first `count` bytes of a zstd frame to `output`.
pub(crate) fn read_zstd_start(stored: &Source, count: u64, output: &mut Vec<u8>) -> io::Result<()> {
    with_zstd_stream(stored, |stream| read_exactly(stream, count, output))
}

/// Lends `read` a decoder of the zstd frame, which unpacks only as much as is read.
pub(crate) fn with_zstd_stream(
    stored: &Source,
    read: impl FnOnce(&mut dyn Read) -> io::Result<()>,
) -> io::Result<()> {
    // A check reads thousands of headers this way, so each thread keeps one decoder.
    thread_local! {
        static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    }
    let zstd_error = |code| io::Error::other(zstd::zstd_safe::get_error_name(code));
    CONTEXT.with_borrow_mut(|context| {
        context
            .reset(ResetDirective::SessionOnly)
            .map_err(zstd_error)?;
        context
            .set_parameter(DParameter::WindowLogMax(LARGEST_WINDOW_LOG))
            .map_err(zstd_error)?;
        let reader = BufReader::new(stored.reader());
        let mut decoder = zstd::Decoder::with_context(reader, context).single_frame();
        read(&mut decoder)
    })
}

/// Reads and drops `count` bytes.
pub(crate) fn skip(reader: &mut dyn Read, count: u64) -> io::Result<()> {
    let skipped = io::copy(&mut reader.take(count), &mut io::sink())?;
    if skipped == count {
        Ok(())
    } else {
        Err(io::Error::other("it ends early"))
    }
}

/// Reads the end of a stream, where its checksum is. Fails if there is more content before that.
pub(crate) fn read_end(reader: &mut dyn Read) -> io::Result<()> {
    match reader.read(&mut [0])? {
        0 => Ok(()),
        _ => Err(io::Error::other("it is longer than its header says")),
    }
}

/// Appends exactly `count` bytes to `output`, which grows only as they arrive.
pub(crate) fn read_exactly(
    reader: &mut dyn Read,
    count: u64,
    output: &mut Vec<u8>,
) -> io::Result<()> {
    let read = reader.take(count).read_to_end(output)?;
    if read as u64 == count {
        Ok(())
    } else {
        Err(io::Error::other("it ends early"))
    }
}

/// Compresses `bytes`. Only zstd uses `level`.
pub(crate) fn encode(compression: Compression, level: i32, bytes: &[u8]) -> Result<Vec<u8>> {
    match compression {
        Compression::None => Ok(bytes.to_vec()),
        Compression::Lz4 => Ok(lz4_flex::block::compress(bytes)),
        Compression::Zstd => Ok(zstd::bulk::compress(bytes, level)?),
        Compression::Zlib => {
            let mut encoder =
                flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(bytes)?;
            Ok(encoder.finish()?)
        }
        _ => Err(Error::unsupported(format!(
            "images cannot be written as {}",
            compression.name()
        ))),
    }
}

/// The length of the zlib stream that starts `stored` and unpacks to `size` bytes.
pub(crate) fn zlib_stream_length(stored: &Source, size: u64) -> Option<u64> {
    let mut decoder = flate2::read::ZlibDecoder::new(stored.reader());
    let unpacked = io::copy(&mut (&mut decoder).take(size + 1), &mut io::sink()).ok()?;
    (unpacked == size).then(|| decoder.total_in())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_length_agrees_with_the_zstd_library() {
        for size in [0, 100, 300_000] {
            let frame = zstd::bulk::compress(&vec![7; size], 1).unwrap();
            let padded = Source::from_bytes([b"ab", &frame[..], b"rest"].concat());
            assert_eq!(zstd_frame_length(&padded, 2), Some(frame.len() as u64));
        }
    }

    #[test]
    fn a_size_that_the_stream_cannot_reach_is_damage() {
        let error = check_size(Compression::Lz4, 10, 10_000, u64::MAX).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
    }
}
