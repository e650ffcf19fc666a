//! Decoding and encoding of stored images.

use std::cell::RefCell;
use std::io::{self, BufReader, Read, Write};

use zstd::zstd_safe::{DCtx, DParameter, ResetDirective};

use crate::error::{Error, Result, with_commas};
use crate::source::{self, Source};

pub(crate) const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

const LARGEST_WINDOW_LOG: u32 = 30;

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
    /// Scrambled by NVIDIA's tools, as all compressed LTO-IR is. It can be listed and copied, not decoded.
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

/// Refuses a declared size that the stream cannot reach or that is past the limit, before anything is allocated.
pub(crate) fn check_size(
    compression: Compression,
    stored: u64,
    size: u64,
    limit: u64,
) -> Result<()> {
    if size > limit {
        let (size, limit) = (with_commas(size), with_commas(limit));
        return Err(Error::new(format!(
            "unpacks to {size} bytes, over the limit of {limit} (see --max-image-size)"
        )));
    }
    if size > stored.saturating_mul(compression.best_ratio()) {
        let (size, stored, codec) = (with_commas(size), with_commas(stored), compression.name());
        return Err(Error::new(format!(
            "claims to unpack to {size} bytes, more than {stored} bytes of {codec} can hold"
        )));
    }
    Ok(())
}

pub(crate) fn damaged(compression: Compression, cause: impl std::fmt::Display) -> Error {
    Error::new(format!(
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
            let count = lz4_flex::block::decompress_into(&stored.read_all()?, output);
            output.truncate(count.map_err(|error| damaged(compression, error))?);
        }
        Compression::Zstd => decode_zstd(&stored.read_all()?, size, output)?,
        Compression::Zlib => {
            source::reserve(output, size)?;
            stream(compression, stored)?
                .take(size + 1)
                .read_to_end(output)
                .map_err(|e| damaged(compression, e))?;
        }
        Compression::Obfuscated => {
            return Err(Error::new(
                "is obfuscated, and only NVIDIA's linker can read it",
            ));
        }
        Compression::Unknown => return Err(Error::new("is compressed with an unknown codec")),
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
    if let Some(declared) = zstd_content_size(frame).filter(|&declared| declared != size) {
        return Err(wrong_size(Compression::Zstd, declared, size));
    }
    source::reserve(output, size)?;
    let outcome = DECODER.with_borrow_mut(|decoder| decoder.decompress_to_buffer(frame, output));
    outcome
        .map(drop)
        .map_err(|error| damaged(Compression::Zstd, error))
}

pub(crate) fn zstd_content_size(frame: &[u8]) -> Option<u64> {
    zstd::zstd_safe::get_frame_content_size(frame)
        .ok()
        .flatten()
}

/// The length of the zstd frame at `offset`, found from its block headers alone.
pub(crate) fn zstd_frame_length(source: &Source, offset: u64) -> Option<u64> {
    let descriptor = *source.peek(offset + 4, 1).ok()?.first()?;
    let single_segment = descriptor & 0x20 != 0;
    let size_field = [u64::from(single_segment), 2, 4, 8][usize::from(descriptor >> 6)];
    let mut length =
        5 + u64::from(!single_segment) + [0, 1, 2, 4][usize::from(descriptor & 3)] + size_field;
    loop {
        let header = source.read(offset + length, 3).ok()?;
        let header = u32::from_le_bytes([header[0], header[1], header[2], 0]);
        let (last, kind, size) = (header & 1 != 0, header >> 1 & 3, header >> 3);
        if kind == 3 || size > 128 << 10 || (size == 0 && !last) {
            return None;
        }
        length += 3 + if kind == 1 { 1 } else { u64::from(size) };
        if last {
            length += if descriptor & 4 != 0 { 4 } else { 0 };
            return (offset + length <= source.len()).then_some(length);
        }
    }
}

/// A decoder that unpacks only as much as is read. LZ4 blocks cannot be read this way.
pub(crate) fn stream(compression: Compression, stored: &Source) -> Result<Box<dyn Read>> {
    let reader = BufReader::with_capacity(32 << 10, stored.reader());
    Ok(match compression {
        Compression::None => Box::new(reader),
        Compression::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(reader)),
        Compression::Zstd => {
            let mut decoder = zstd::stream::read::Decoder::with_buffer(reader)?.single_frame();
            decoder.window_log_max(LARGEST_WINDOW_LOG)?;
            Box::new(decoder)
        }
        _ => {
            return Err(Error::new(format!(
                "is stored as {}, which cannot be streamed",
                compression.name()
            )));
        }
    })
}

/// Appends the first `count` bytes of a zstd frame to `output`. A check reads thousands of headers this way, so
/// each thread keeps one decoder.
pub(crate) fn read_zstd_start(stored: &Source, count: u64, output: &mut Vec<u8>) -> io::Result<()> {
    thread_local! {
        static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    }
    CONTEXT.with_borrow_mut(|context| {
        let ready = context
            .reset(ResetDirective::SessionOnly)
            .and_then(|_| context.set_parameter(DParameter::WindowLogMax(LARGEST_WINDOW_LOG)));
        ready.map_err(|code| io::Error::other(zstd::zstd_safe::get_error_name(code)))?;
        read_exactly(
            &mut zstd::Decoder::with_context(BufReader::new(stored.reader()), context)
                .single_frame(),
            count,
            output,
        )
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
        _ => Err(Error::new(format!(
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
