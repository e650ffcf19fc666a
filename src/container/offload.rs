//! LLVM's offloading records, as found in `.llvm.offloading`.

use super::image::{Image, Payload};
use super::{Container, Detail, Format, bare, fatbin};
use crate::arch::Target;
use crate::bytes::Fields;
use crate::error::{Error, Result, cut_short};
use crate::limits::MAX_LISTED_IMAGES;
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 40;
const HAS_NO_IMAGE: u32 = 1;

/// Reads the records of one source file. Nothing marks where those end, so a repeated target starts the next.
pub(crate) fn read(file: &Source, offset: u64, end: u64, limit: u64) -> Result<Container> {
    let (mut images, mut size) = record(file, offset, end, limit)?;
    loop {
        let next = size.next_multiple_of(8);
        if offset + next >= end
            || *file.peek(offset + next, 4)? != *MAGIC
            || images.len() as u64 > MAX_LISTED_IMAGES
        {
            break;
        }
        let repeats = |new: &Image| {
            images
                .iter()
                .any(|old| (old.kind, &old.target) == (new.kind, &new.target))
        };
        match record(file, offset + next, end, limit) {
            Ok((more, length)) if !more.iter().any(repeats) => {
                images.extend(more);
                size = next + length;
            }
            _ => break,
        }
    }
    Ok(Container::new(
        Format::LlvmOffload,
        offset,
        size,
        images,
        Detail::None,
    ))
}

fn record(file: &Source, offset: u64, end: u64, limit: u64) -> Result<(Vec<Image>, u64)> {
    let header = file.read(offset, HEADER_SIZE)?;
    let (version, size) = (header.u32_at(4), header.u64_at(8));
    let count = if version == 1 { 1 } else { header.u64_at(24) };
    if !(1..=2).contains(&version) {
        return Err(Error::new(format!(
            "is an offloading record of version {version}, and only 1 and 2 are known"
        )));
    }
    if size > end - offset {
        return Err(cut_short(
            size,
            end - offset,
            if end == file.len() { "file" } else { "section" },
        ));
    }
    let record = file.slice(offset, size)?;
    let broken = |_| Error::new("is an offloading record that points outside itself");
    if size < HEADER_SIZE || count > MAX_LISTED_IMAGES {
        return Err(Error::new("has no valid offloading header"));
    }
    let mut images = Vec::new();
    for entry in record
        .read(header.u64_at(16), count * ENTRY_SIZE)
        .map_err(broken)?
        .chunks(ENTRY_SIZE as usize)
    {
        if version == 2 && entry.u32_at(4) & HAS_NO_IMAGE != 0 {
            continue;
        }
        let content = record
            .slice(entry.u64_at(24), entry.u64_at(32))
            .map_err(broken)?;
        let (start, head) = (offset + entry.u64_at(24), content.peek(0, 4096)?);
        if head.starts_with(fatbin::MAGIC) {
            let inner = fatbin::read(file, start, start + content.len(), limit)?;
            images.extend(inner.damage.map_or(Ok(inner.container.images), Err)?);
        } else {
            let mut image = bare::image(Payload::plain(file, start, content.len(), limit)?, &head);
            image.target = target(&record, entry, version)
                .map_err(broken)?
                .or(image.target);
            images.push(image);
        }
    }
    Ok((images, size))
}

/// The entry's `arch` string, or else its `triple`.
fn target(record: &Source, entry: &[u8], version: u32) -> Result<Option<Target>> {
    let row_size = if version == 1 { 16 } else { 24 };
    let (mut arch, mut triple) = (None, None);
    for row in record
        .read(entry.u64_at(8), entry.u64_at(16).min(64) * row_size)?
        .chunks(row_size as usize)
    {
        let value = || match version {
            1 => record.name_at(row.u64_at(8)),
            _ => Ok(crate::bytes::text(crate::bytes::until_nul(
                &record.read(row.u64_at(8), row.u64_at(16).min(1024))?,
            ))),
        };
        match record.name_at(row.u64_at(0))?.as_str() {
            "arch" => arch = Target::from_label(&value()?),
            "triple" => triple = Target::from_label(&value()?),
            _ => {}
        }
    }
    Ok(arch.or(triple))
}
