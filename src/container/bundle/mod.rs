//! Clang's offload bundle, plain and compressed.

use std::io::Read;

use super::image::{self, Image, Kind, Payload};
use super::{Container, Detail, Format, bare};
use crate::arch::Target;
use crate::arch::amd::AmdId;
use crate::bytes::{self, Fields};
use crate::codec::{self, Compression};
use crate::error::{Error, Result, cut_short};
use crate::limits::{MAX_LISTED_IMAGES, MAX_NAME_LENGTH, MAX_UNPACKED_SIZE};
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// The HIP runtime maps code objects straight from the bundle, so they start on pages.
const ALIGNMENT: usize = 4096;

/// What a bundle records besides its images.
#[derive(Clone, Debug, Default)]
pub(crate) struct Envelope {
    pub host_id: Option<String>,
    /// The ID of each image.
    pub ids: Vec<String>,
    /// The header version of a compressed bundle.
    pub compressed_version: Option<u16>,
}

struct Listing {
    id: String,
    offset: u64,
    size: u64,
}

/// Reads the directory from the start of a plain bundle, and gives its length too.
fn directory(reader: &mut dyn Read) -> Result<(Vec<Listing>, u64)> {
    let mut length = 0;
    let mut take = |count| {
        let mut field = Vec::new();
        length += count;
        let read = codec::read_exactly(reader, count, &mut field);
        read.map(|()| field)
            .map_err(|error| Error::new(format!("has a directory that cannot be read: {error}")))
    };
    let header = take(32)?;
    if !header.starts_with(MAGIC) || !(1..=MAX_LISTED_IMAGES).contains(&header.u64_at(24)) {
        return Err(Error::new("has no valid bundle header"));
    }
    let mut listings = Vec::new();
    for _ in 0..header.u64_at(24) {
        let record = take(24)?;
        let (offset, size, id_length) = (record.u64_at(0), record.u64_at(8), record.u64_at(16));
        if id_length > MAX_NAME_LENGTH / 64 || offset.checked_add(size).is_none() {
            return Err(Error::new("has a directory entry that is not valid"));
        }
        listings.push(Listing {
            id: bytes::text(&take(id_length)?),
            offset,
            size,
        });
    }
    Ok((listings, length))
}

/// The target in an ID such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`. Target IDs have dashes of their own.
fn target(id: &str) -> Option<Target> {
    let start = ["-gfx", "-sm_"].iter().find_map(|prefix| id.find(prefix));
    Target::from_label(start.map_or_else(
        || id.splitn(6, '-').nth(5).unwrap_or_default(),
        |start| &id[start + 1..],
    ))
}

pub(crate) fn is_host(id: &str) -> bool {
    id.starts_with("host-")
}

/// An image whose kind comes from its content, and its label from `id`.
pub(crate) fn labelled(id: &str, payload: Payload, head: &[u8]) -> Image {
    let mut image = bare::image(payload, head);
    image.target = target(id).or(image.target);
    if image.kind == Kind::Unknown
        && matches!(image.target, Some(Target::Amd(_)))
        && head.starts_with(&[0; 4])
    {
        // Zeroed machine code must fail as damage when it is relied on, and not pass as an unknown kind.
        image.kind = Kind::Amdgpu;
    }
    image
}

fn container(
    offset: u64,
    size: u64,
    listings: Vec<Listing>,
    images: Vec<Image>,
    compressed_version: Option<u16>,
) -> Container {
    let (hosts, ids): (Vec<_>, _) = listings
        .into_iter()
        .map(|listing| listing.id)
        .partition(|id| is_host(id));
    let envelope = Envelope {
        host_id: hosts.into_iter().next(),
        ids,
        compressed_version,
    };
    Container::new(
        Format::OffloadBundle,
        offset,
        size,
        images,
        Detail::Bundle(envelope),
    )
}

pub(crate) fn read(file: &Source, offset: u64, end: u64, limit: u64) -> Result<Container> {
    let rest = file.slice(offset, end - offset)?;
    let (listings, directory_size) = directory(&mut rest.reader())?;
    let size = listings
        .iter()
        .map(|listing| listing.offset + listing.size)
        .fold(directory_size, u64::max);
    if size > rest.len() {
        return Err(cut_short(
            size,
            rest.len(),
            if end == file.len() { "file" } else { "section" },
        ));
    }
    let image = |listing: &Listing| {
        let payload = Payload::plain(file, offset + listing.offset, listing.size, limit)?;
        Ok(labelled(
            &listing.id,
            payload.clone(),
            &payload.stored.peek(0, 1024)?,
        ))
    };
    let images = listings
        .iter()
        .filter(|listing| !is_host(&listing.id))
        .map(image)
        .collect::<Result<_>>()?;
    Ok(container(offset, size, listings, images, None))
}

/// Reads a compressed bundle. Its targets and kinds are inside the stream, so all of that is unpacked, and dropped.
pub(crate) fn read_compressed(
    file: &Source,
    offset: u64,
    end: u64,
    limit: u64,
) -> Result<Container> {
    let (mut payload, version) = compressed_stream(file, offset, end, limit)?;
    let compression = payload.compression;
    let damaged = |error| codec::damaged(compression, error);
    let mut stream = codec::stream(compression, &payload.stored)?;
    let (listings, mut position) = directory(&mut stream)?;
    let mut heads = vec![Vec::new(); listings.len()];
    let mut by_offset: Vec<_> = listings
        .iter()
        .zip(&mut heads)
        .filter(|(listing, _)| listing.size > 0)
        .collect();
    by_offset.sort_by_key(|(listing, _)| listing.offset);
    for (listing, head) in by_offset {
        if listing.offset < position || listing.offset + listing.size > payload.size {
            return Err(Error::new("has entries that overlap or lie past its end"));
        }
        codec::skip(&mut stream, listing.offset - position).map_err(damaged)?;
        codec::read_exactly(&mut stream, listing.size.min(1024), head).map_err(damaged)?;
        position = listing.offset + head.len() as u64;
    }
    codec::skip(&mut stream, payload.size.saturating_sub(position)).map_err(damaged)?;
    let devices = listings
        .iter()
        .zip(&heads)
        .filter(|(listing, _)| !is_host(&listing.id));
    let mut images = Vec::new();
    for (listing, head) in devices {
        payload.part = Some(listing.offset..listing.offset + listing.size);
        images.push(labelled(&listing.id, payload.clone(), head));
    }
    image::share_stored_size(&mut images, payload.stored.len());
    Ok(container(
        offset,
        payload.offset + payload.stored.len() - offset,
        listings,
        images,
        Some(version),
    ))
}

fn compressed_stream(file: &Source, offset: u64, end: u64, limit: u64) -> Result<(Payload, u16)> {
    let header = file.peek(offset, 32)?;
    let (version, method) = (header.u16_at(4), header.u16_at(6));
    let (header_size, total, size) = match version {
        1 => (20, None, header.u32_at(8).into()),
        2 => (24, Some(header.u32_at(8).into()), header.u32_at(12).into()),
        3 => (32, Some(header.u64_at(8)), header.u64_at(16)),
        _ => {
            return Err(Error::new(format!(
                "is a compressed bundle of version {version}, and only 1 to 3 are known"
            )));
        }
    };
    let compression = match method {
        0 => Compression::Zlib,
        1 => Compression::Zstd,
        _ => {
            return Err(Error::new(format!(
                "is a bundle compressed by the unknown method {method}"
            )));
        }
    };
    let start = offset + header_size;
    let stream_length = || match compression {
        Compression::Zstd => codec::zstd_frame_length(file, start),
        _ => codec::zlib_stream_length(&file.slice(start, end.checked_sub(start)?).ok()?, size),
    };
    let total = total.or_else(|| Some(header_size + stream_length()?));
    let total = total
        .ok_or_else(|| codec::damaged(compression, "it does not end"))?
        .max(header_size);
    if total > end - offset {
        return Err(cut_short(
            total,
            end - offset,
            if end == file.len() { "file" } else { "section" },
        ));
    }
    codec::check_size(compression, total, size, MAX_UNPACKED_SIZE)?;
    Ok((
        Payload {
            compression,
            size,
            ..Payload::plain(file, start, total - header_size, limit)?
        },
        version,
    ))
}

/// The ID that the HIP runtime looks for.
pub fn hip_id(target: &AmdId) -> String {
    format!("hipv4-amdgcn-amd-amdhsa--{target}")
}

/// Writes a plain bundle of (ID, content) pairs, after the empty host entry that every bundle has.
pub fn write(host_id: Option<&str>, entries: &[(String, Vec<u8>)]) -> Vec<u8> {
    let host = (
        host_id.unwrap_or("host-x86_64-unknown-linux--").to_owned(),
        Vec::new(),
    );
    let all = || std::iter::once(&host).chain(entries);
    let mut bundle = [MAGIC, &(all().count() as u64).to_le_bytes()].concat();
    let mut offset = all().map(|(id, _)| 24 + id.len()).sum::<usize>() + bundle.len();
    for (id, content) in all() {
        offset = offset.next_multiple_of(ALIGNMENT);
        bundle.extend(
            [offset, content.len(), id.len()]
                .map(|field| (field as u64).to_le_bytes())
                .as_flattened(),
        );
        bundle.extend(id.as_bytes());
        offset += content.len();
    }
    for (_, content) in all() {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        bundle.extend(content);
    }
    bundle
}

/// Wraps a plain bundle in a compressed one, with a header of `version` 2 or 3.
pub fn compress(bundle: &[u8], version: u16) -> Result<Vec<u8>> {
    use md5::Digest;
    let stream = codec::encode(
        Compression::Zstd,
        super::fatbin_write::DEFAULT_LEVEL,
        bundle,
    )?;
    let is_wide = version >= 3 || u32::try_from(bundle.len() + stream.len()).is_err();
    let (version, width) = if is_wide { (3u16, 8) } else { (2, 4) };
    let [total, size] =
        [16 + 2 * width + stream.len(), bundle.len()].map(|field| (field as u64).to_le_bytes());
    let hash = md5::Md5::digest(bundle);
    Ok([
        COMPRESSED_MAGIC,
        &version.to_le_bytes(),
        &[1, 0],
        &total[..width],
        &size[..width],
        &hash[..8],
        &stream,
    ]
    .concat())
}
