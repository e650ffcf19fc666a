//! Reading offload bundles.

use std::io::Read;

use super::{Envelope, MAGIC, RECORD_SIZE, ZLIB_METHOD, ZSTD_METHOD};
use crate::arch::Target;
use crate::bytes::{self, Fields};
use crate::codec::{self, Compression};
use crate::container::payload::Payload;
use crate::container::{Container, Detail, Extent, Format, Image, bare, image};
use crate::error::{Error, Result};
use crate::limits::{HEAD_SIZE, Limit, MAX_LISTED_IMAGES, MAX_UNPACKED_SIZE};
use crate::module::Kind;

const LONGEST_ID: u64 = 1024;

/// One record of the directory.
struct Record {
    id: String,
    offset: u64,
    size: u64,
}

impl Record {
    fn end(&self) -> u64 {
        self.offset + self.size
    }
}

struct Directory {
    records: Vec<Record>,
    /// Its own bytes, with the header.
    size: u64,
}

impl Directory {
    fn read(reader: &mut dyn Read) -> Result<Self> {
        let mut directory = Self {
            records: Vec::new(),
            size: 0,
        };
        let magic = directory.take(reader, MAGIC.len() as u64)?;
        let count = directory.take(reader, 8)?.u64_at(0);
        if magic != MAGIC || !(1..=MAX_LISTED_IMAGES).contains(&count) {
            return Err(Error::damaged("has no valid bundle header"));
        }
        for _ in 0..count {
            let fields = directory.take(reader, RECORD_SIZE)?;
            let offset = fields.u64_at(0);
            let size = fields.u64_at(8);
            let id_length = fields.u64_at(16);
            if id_length > LONGEST_ID || offset.checked_add(size).is_none() {
                return Err(Error::damaged("has a directory entry that is not valid"));
            }
            let id = bytes::text(&directory.take(reader, id_length)?);
            directory.records.push(Record { id, offset, size });
        }
        Ok(directory)
    }

    fn take(&mut self, reader: &mut dyn Read, count: u64) -> Result<Vec<u8>> {
        let mut field = Vec::new();
        codec::read_exactly(reader, count, &mut field).map_err(|error| {
            Error::damaged(format!("has a directory that cannot be read: {error}"))
        })?;
        self.size += count;
        Ok(field)
    }

    fn into_envelope(self) -> Envelope {
        let mut envelope = Envelope::default();
        for record in self.records {
            if is_host(&record.id) {
                envelope.host_id.get_or_insert(record.id);
            } else {
                envelope.ids.push(record.id);
            }
        }
        envelope
    }
}

fn is_host(id: &str) -> bool {
    id.starts_with("host-")
}

/// The target in an ID such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
fn target_in(id: &str) -> Option<Target> {
    // The kind and the four parts of the triple come first, though older IDs have three.
    const FIELDS_BEFORE_TARGET: usize = 5;

    match id.find("-gfx").or_else(|| id.find("-sm_")) {
        Some(dash) => Target::from_label(&id[dash + 1..]),
        None => Target::from_label(
            id.splitn(FIELDS_BEFORE_TARGET + 1, '-')
                .nth(FIELDS_BEFORE_TARGET)?,
        ),
    }
}

/// An image whose kind comes from its content, and its target from `id`.
fn image_of(id: &str, payload: Payload, head: &[u8]) -> Image {
    let mut image = Image::from_content(payload, head);
    if let Some(target) = target_in(id) {
        image.label.target = Some(target);
    }
    // Zeroed machine code must fail as damage when it is relied on, and not pass as an unknown
    // kind.
    let is_for_amd = matches!(image.target(), Some(Target::Amd(_)));
    if image.kind() == Kind::Unknown && is_for_amd && head.starts_with(&[0; 4]) {
        image.label.kind = Kind::Amdgpu;
    }
    image
}

/// The image that fills `extent`, unless `id` is the host's.
pub(crate) fn plain_image(id: &str, extent: Extent<'_>) -> Result<Option<Image>> {
    if is_host(id) {
        return Ok(None);
    }
    let payload = Payload::plain(
        extent.file,
        extent.start,
        extent.len(),
        extent.max_image_size,
    )?;
    let head = bare::head_of(&payload.stored)?.into_owned();
    Ok(Some(image_of(id, payload, &head)))
}

pub(crate) fn plain(extent: Extent<'_>) -> Result<Container> {
    let directory = Directory::read(&mut extent.source()?.reader())?;
    let size = directory
        .records
        .iter()
        .map(Record::end)
        .fold(directory.size, u64::max);
    extent.check_fits(size)?;

    let mut images = Vec::new();
    for record in &directory.records {
        let place = Extent {
            start: extent.start + record.offset,
            end: extent.start + record.end(),
            ..extent
        };
        images.extend(plain_image(&record.id, place)?);
    }
    let detail = Detail::Bundle(directory.into_envelope());
    Ok(Container::new(
        Format::OffloadBundle,
        extent.start,
        size,
        images,
        detail,
    ))
}

/// The targets and kinds of a compressed bundle are inside its stream, so all of that is unpacked
/// here, and dropped.
pub(crate) fn compressed(extent: Extent<'_>) -> Result<Container> {
    let header = CompressedHeader::read(extent)?;
    let stream = header.stream(extent)?;
    let mut reader = codec::stream(stream.compression, &stream.stored)?;
    let directory = Directory::read(&mut reader)?;
    let heads = read_heads(&mut reader, &directory, &stream)?;

    let mut images = Vec::new();
    for (record, head) in directory.records.iter().zip(heads) {
        if !is_host(&record.id) {
            let payload = Payload {
                part: Some(record.offset..record.end()),
                ..stream.clone()
            };
            images.push(image_of(&record.id, payload, &head));
        }
    }
    image::share_stored_size(&mut images, stream.stored.len());

    let size = header.header_size + stream.stored.len();
    let envelope = Envelope {
        compressed_version: Some(header.version),
        ..directory.into_envelope()
    };
    Ok(Container::new(
        Format::OffloadBundle,
        extent.start,
        size,
        images,
        Detail::Bundle(envelope),
    ))
}

/// Reads the rest of the stream, and gives the first bytes of each record's content.
fn read_heads(
    reader: &mut dyn Read,
    directory: &Directory,
    stream: &Payload,
) -> Result<Vec<Vec<u8>>> {
    let damaged = |error| codec::damaged(stream.compression, error);
    let records = &directory.records;
    let mut in_stream_order: Vec<usize> = (0..records.len()).collect();
    in_stream_order.sort_by_key(|&index| records[index].offset);

    let mut heads = vec![Vec::new(); records.len()];
    let mut position = directory.size;
    for index in in_stream_order {
        let record = &records[index];
        if record.size == 0 {
            continue;
        }
        if record.offset < position || record.end() > stream.size {
            return Err(Error::damaged(
                "has entries that overlap or lie past its end",
            ));
        }
        let head_size = record.size.min(HEAD_SIZE);
        codec::skip(reader, record.offset - position).map_err(damaged)?;
        codec::read_exactly(reader, head_size, &mut heads[index]).map_err(damaged)?;
        let needed = bare::needed_to_identify(&heads[index]).min(record.size);
        codec::read_exactly(reader, needed - head_size, &mut heads[index]).map_err(damaged)?;
        position = record.offset + needed;
    }
    codec::skip(reader, stream.size.saturating_sub(position)).map_err(damaged)?;
    codec::read_end(reader).map_err(damaged)?;
    Ok(heads)
}

struct CompressedHeader {
    version: u16,
    compression: Compression,
    header_size: u64,
    /// With the header. Version 1 does not record it.
    total_size: Option<u64>,
    unpacked_size: u64,
}

impl CompressedHeader {
    fn read(extent: Extent<'_>) -> Result<Self> {
        const LONGEST: u64 = 32;
        const VERSION_AT: usize = 4;
        const METHOD_AT: usize = 6;
        const SIZES_AT: usize = 8;

        let header = extent.file.peek(extent.start, LONGEST)?;
        let version = header.u16_at(VERSION_AT);
        let narrow = |index: usize| u64::from(header.u32_at(SIZES_AT + 4 * index));
        let wide = |index: usize| header.u64_at(SIZES_AT + 8 * index);
        let (header_size, total_size, unpacked_size) = match version {
            1 => (20, None, narrow(0)),
            2 => (24, Some(narrow(0)), narrow(1)),
            3 => (32, Some(wide(0)), wide(1)),
            _ => {
                return Err(Error::unsupported(format!(
                    "is a compressed bundle of version {version}, and only 1 to 3 are known"
                )));
            }
        };
        let compression = match header.u16_at(METHOD_AT) {
            ZLIB_METHOD => Compression::Zlib,
            ZSTD_METHOD => Compression::Zstd,
            method => {
                return Err(Error::unsupported(format!(
                    "is a bundle compressed by the unknown method {method}"
                )));
            }
        };
        Ok(Self {
            version,
            compression,
            header_size,
            total_size,
            unpacked_size,
        })
    }

    fn stream(&self, bundle: Extent<'_>) -> Result<Payload> {
        let rest = bundle.starting_at(bundle.start + self.header_size);
        let stored_size = match self.total_size {
            Some(total) => total.saturating_sub(self.header_size),
            None => self
                .measure_stream(rest)
                .ok_or_else(|| codec::damaged(self.compression, "it does not end"))?,
        };
        let total_size = self.header_size + stored_size;
        bundle.check_fits(total_size)?;
        codec::check_limit(self.unpacked_size, MAX_UNPACKED_SIZE, Limit::BundleSize)?;
        codec::check_ratio(self.compression, total_size, self.unpacked_size)?;

        let mut stream = Payload::plain(rest.file, rest.start, stored_size, rest.max_image_size)?;
        stream.compression = self.compression;
        stream.size = self.unpacked_size;
        Ok(stream)
    }

    fn measure_stream(&self, rest: Extent<'_>) -> Option<u64> {
        match self.compression {
            Compression::Zstd => codec::zstd_frame_length(rest.file, rest.start),
            _ => codec::zlib_stream_length(&rest.source().ok()?, self.unpacked_size),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_id_keeps_its_own_dashes() {
        let target = target_in("hipv4-amdgcn-amd-amdhsa--gfx10-3-generic");
        assert_eq!(target, Target::from_label("gfx10-3-generic"));
        assert!(matches!(target, Some(Target::Amd(_))));
    }
}
