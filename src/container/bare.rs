//! Images outside any container, recognised by their content.

use std::borrow::Cow;
use std::io::{self, Read};

use super::payload::Payload;
use super::{Container, Detail, Extent, Format, Image};
use crate::codec::{self, Compression};
use crate::elf::{self, Elf};
use crate::error::{Error, Result};
use crate::limits::{HEAD_SIZE, MAX_PTX_PREAMBLE};
use crate::module::{self, Kind, opencl, ptx};
use crate::source::Source;

const LONGEST_ZSTD_HEADER: u64 = 18;

/// Wraps one image. Its label is completed from its whole content, which also shows it to be sound.
fn wrap(mut image: Image) -> Result<Container> {
    if let Some(target) = image.build_info()?.target.clone() {
        image.label.target = Some(target);
    }
    let offset = image.offset();
    let size = image.stored_size();
    Ok(Container::new(
        Format::Bare,
        offset,
        size,
        vec![image],
        Detail::None,
    ))
}

/// How much of an image it takes to identify it, given its first [`HEAD_SIZE`] bytes.
pub(super) fn needed_to_identify(head: &[u8]) -> u64 {
    if ptx::may_start_later(head) {
        MAX_PTX_PREAMBLE
    } else {
        HEAD_SIZE
    }
}

/// Enough of an image to identify it.
pub(super) fn head_of(image: &Source) -> Result<Cow<'_, [u8]>> {
    let head = image.peek(0, HEAD_SIZE)?;
    match needed_to_identify(&head) {
        HEAD_SIZE => Ok(head),
        more => image.peek(0, more),
    }
}

/// A file that is one image. `None` when it is something else.
pub(crate) fn read_file(file: &Source, max_image_size: u64) -> Result<Option<Container>> {
    let head = head_of(file)?;
    let identity = match module::identify(&head) {
        Some(identity) => identity,
        None if opencl::is_amd_wrapper(file, &head) => {
            module::Identity::new(Kind::Opencl, None, None)
        }
        None => return Ok(None),
    };
    let payload = Payload::plain(file, 0, file.len(), max_image_size)?;
    Ok(Some(wrap(Image::new(identity, payload))?))
}

/// Whether the header of a cubin or an AMD code object with a section table starts `extent`.
pub(crate) fn starts_device_code(extent: Extent<'_>) -> bool {
    let head = extent.file.peek(extent.start, elf::HEADER_SIZE);
    head.and_then(|head| elf::Header::parse(&head))
        .is_ok_and(|header| header.is_for_gpu() && header.describes_sections())
}

/// The cubin or AMD code object that starts `extent`.
pub(crate) fn read_elf(extent: Extent<'_>) -> Result<Container> {
    let source = extent.source()?;
    let head = source.peek(0, elf::HEADER_SIZE)?;
    if !elf::Header::parse(&head)?.is_for_gpu() {
        return Err(Error::damaged("is an ELF file, but not device code"));
    }
    let elf = Elf::parse(&source)?;
    if elf.sections.is_empty() {
        return Err(Error::damaged("is device code without a section table"));
    }
    extent.check_fits(elf.extent())?;
    let payload = Payload::plain(
        extent.file,
        extent.start,
        elf.extent(),
        extent.max_image_size,
    )?;
    wrap(Image::from_content(payload, &head))
}

/// The zstd frame that starts `extent`, if it unpacks to a cubin.
pub(crate) fn read_zstd(extent: Extent<'_>) -> Option<Container> {
    let Extent {
        file,
        start,
        max_image_size,
        ..
    } = extent;
    let length = codec::zstd_frame_length(file, start)?;
    let mut payload = Payload::plain(file, start, length, max_image_size).ok()?;
    payload.compression = Compression::Zstd;

    let mut stream = codec::stream(Compression::Zstd, &payload.stored).ok()?;
    let mut head = Vec::new();
    codec::read_exactly(&mut stream, elf::HEADER_SIZE, &mut head).ok()?;
    if module::identify(&head)?.label.kind != Kind::Cubin {
        return None;
    }

    let frame_header = payload.stored.peek(0, LONGEST_ZSTD_HEADER).ok()?;
    payload.size = match codec::zstd_content_size(&frame_header) {
        Some(size) => size,
        None => {
            elf::HEADER_SIZE + io::copy(&mut stream.take(max_image_size), &mut io::sink()).ok()?
        }
    };
    wrap(Image::from_content(payload, &head)).ok()
}

/// The PTX text around the `.version` that starts `extent`. With its opening comment, it starts no
/// earlier than `earliest`.
pub(crate) fn read_ptx_string(extent: Extent<'_>, earliest: u64) -> Option<Container> {
    const LONGEST_BANNER: u64 = 4096;

    if !starts_ptx(extent) {
        return None;
    }
    let length = ptx_length(extent)?;
    let from = extent.start.saturating_sub(LONGEST_BANNER).max(earliest);
    let before = extent.file.read(from, extent.start - from).ok()?;
    read_ptx(Extent {
        start: extent.start - ptx::extent::banner_length(&before) as u64,
        end: extent.start + length,
        ..extent
    })
}

/// Whether a PTX header starts `extent`.
pub(crate) fn starts_ptx(extent: Extent<'_>) -> bool {
    const LONGEST_HEADER: u64 = 1024;

    let head = extent.file.peek(extent.start, LONGEST_HEADER);
    head.is_ok_and(|head| ptx::Header::parse(&head).is_some())
}

fn ptx_length(extent: Extent<'_>) -> Option<u64> {
    let longest = extent.len().min(extent.max_image_size);
    // Most texts are a few kilobytes, and some are many megabytes, so the reads grow.
    let mut read_size = longest.min(16 << 10);
    loop {
        let text = extent.file.read(extent.start, read_size).ok()?;
        let reach = ptx::extent::reach(&text);
        if reach.examined < text.len() || read_size == extent.len() {
            return reach.length.map(|length| length as u64);
        }
        if read_size == longest {
            return None;
        }
        read_size = longest.min(read_size * 8);
    }
}

fn read_ptx(extent: Extent<'_>) -> Option<Container> {
    let text = extent.file.read(extent.start, extent.len()).ok()?;
    let payload = Payload::plain(
        extent.file,
        extent.start,
        extent.len(),
        extent.max_image_size,
    )
    .ok()?;
    let image = Image::from_content(payload, &text);
    // Compilers and JIT libraries hold fragments and templates of PTX too. Those define nothing.
    if image.kind() != Kind::Ptx || image.module().ok()?.functions().is_empty() {
        return None;
    }
    wrap(image).ok()
}
