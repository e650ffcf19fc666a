//! Reading NVIDIA's fatbin container. Only headers are touched.

pub mod entry;
pub mod write;

use std::ops::Range;

use super::image::{self, Image, Payload};
use super::{Container, Detail, Format, PartialContainer};
use crate::arch::Target;
use crate::bytes::{self, Fields};
use crate::codec::{self, Compression};
use crate::error::{Error, Result, cut_short};
use crate::source::Source;
use entry::{EntryHeader, FIXED_SIZE};

pub(crate) const MAGIC: &[u8] = &[0x50, 0xed, 0x55, 0xba];
/// The magic, version 1 and a header size of 16.
pub(crate) const SIGNATURE: &[u8] = &[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
pub(crate) const HEADER_SIZE: u64 = 16;

/// A `--concat` entry, and which images of its container lie in it.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub entry: EntryHeader,
    pub members: Range<usize>,
}

impl Group {
    /// The one of `groups` whose first member is the image at `index`.
    pub fn starting_at(groups: &[Self], index: usize) -> Option<&Self> {
        groups
            .get(groups.partition_point(|group| group.members.end <= index))
            .filter(|group| group.members.start == index)
    }
}

/// Reads the container at `offset`, which must end by `end`.
pub(crate) fn read(file: &Source, offset: u64, end: u64, limit: u64) -> Result<PartialContainer> {
    let whole = if end >= file.len() { "file" } else { "section" };
    let available = end - offset;
    if available < HEADER_SIZE {
        return Err(cut_short(HEADER_SIZE, available, whole));
    }
    let header = file.read(offset, HEADER_SIZE)?;
    if !header.starts_with(SIGNATURE) {
        let (version, size) = (header.u16_at(4), header.u16_at(6));
        return Err(Error::new(format!(
            "has version {version} and header size {size}, where 1 and 16 are expected"
        )));
    }
    let size = header.u64_at(8).saturating_add(HEADER_SIZE);
    let mut walk = Walk {
        file,
        limit,
        end: offset + size.min(available),
        images: Vec::new(),
        groups: Vec::new(),
    };
    let entries = walk.entries(offset + HEADER_SIZE);
    let damage = if size > available {
        Some(cut_short(size, available, whole))
    } else {
        entries.err()
    };
    let detail = Detail::Fatbin {
        groups: walk.groups,
    };
    let mut container = Container::new(
        Format::Fatbin,
        offset,
        size.min(available),
        walk.images,
        detail,
    );
    let is_named = |entry: &&EntryHeader| entry.kind_code() != entry::RELOCATABLE_PTX;
    let identifier = container
        .images
        .iter()
        .filter_map(Image::entry)
        .filter(is_named)
        .find_map(EntryHeader::identifier);
    container.source_name = identifier
        .map(|name| bytes::text(name.trim_ascii()))
        .filter(|name| !name.is_empty());
    Ok(PartialContainer { container, damage })
}

struct Walk<'a> {
    file: &'a Source,
    limit: u64,
    end: u64,
    images: Vec<Image>,
    groups: Vec<Group>,
}

impl Walk<'_> {
    fn entries(&mut self, mut offset: u64) -> Result<()> {
        while offset < self.end {
            offset = self
                .entry(offset)
                .map_err(|e| Error::new(format!("has an entry at {offset:#x} that {e}")))?;
        }
        Ok(())
    }

    /// Reads one entry and gives the offset of the next.
    fn entry(&mut self, offset: u64) -> Result<u64> {
        let available = self.end - offset;
        // Nearly every header fits this one read.
        let mut entry = EntryHeader(self.file.read(offset, available.min(128))?.into_owned());
        let (header_size, payload_size) = (entry.header_size(), entry.payload_size());
        if available < FIXED_SIZE as u64
            || header_size < FIXED_SIZE as u64
            || entry.version() != entry::ENTRY_VERSION
        {
            return Err(Error::new("has no valid header"));
        }
        if header_size.saturating_add(payload_size) > available {
            return Err(cut_short(
                header_size.saturating_add(payload_size),
                available,
                "container",
            ));
        }
        match header_size > entry.0.len() as u64 {
            true => entry.0 = self.file.read(offset, header_size)?.into_owned(),
            false => entry.0.truncate(header_size as usize),
        }
        let payload = self.payload(&entry, offset + header_size)?;
        if entry.kind_code() == entry::GROUP {
            self.group(entry, &payload)?;
        } else {
            self.images.push(labelled(entry, payload));
        }
        Ok(offset + header_size + payload_size)
    }

    fn payload(&self, entry: &EntryHeader, offset: u64) -> Result<Payload> {
        let mut payload = Payload::plain(self.file, offset, entry.payload_size(), self.limit)?;
        payload.compression = entry.compression();
        match payload.compression {
            Compression::None => {}
            Compression::Obfuscated | Compression::Unknown => {
                payload.size = payload.size.max(entry.uncompressed_size())
            }
            compression => {
                if entry.compressed_size() > entry.payload_size() {
                    return Err(cut_short(
                        entry.compressed_size(),
                        entry.payload_size(),
                        "payload",
                    ));
                }
                (payload.stored, payload.size) = (
                    self.file.slice(offset, entry.compressed_size())?,
                    entry.uncompressed_size(),
                );
                codec::check_size(
                    compression,
                    entry.compressed_size(),
                    payload.size,
                    self.limit,
                )?;
            }
        }
        Ok(payload)
    }

    fn group(&mut self, entry: EntryHeader, payload: &Payload) -> Result<()> {
        let broken = || Error::new("is a group whose member table does not add up");
        let mut table = entry.0.get(FIXED_SIZE + 8..).ok_or_else(broken)?;
        let mut members = Vec::new();
        for _ in 0..entry.0.u32_at(FIXED_SIZE) {
            let header =
                bytes::range(table, 0, EntryHeader::member_length(table)).ok_or_else(broken)?;
            table = &table[header.len()..];
            let member = EntryHeader(header.to_vec());
            let end = member
                .header_size()
                .checked_add(member.payload_size())
                .filter(|&end| end <= payload.size);
            let part = Some(member.header_size()..end.ok_or_else(broken)?);
            members.push(labelled(
                member,
                Payload {
                    part,
                    ..payload.clone()
                },
            ));
        }
        if !table.is_empty() {
            return Err(broken());
        }
        image::share_stored_size(&mut members, entry.payload_size());
        self.groups.push(Group {
            entry,
            members: self.images.len()..self.images.len() + members.len(),
        });
        self.images.append(&mut members);
        Ok(())
    }
}

fn labelled(entry: EntryHeader, payload: Payload) -> Image {
    let target = Some(entry.sm())
        .filter(|sm| sm.number != 0)
        .map(Target::Nvidia);
    let mut image = Image::new(entry.kind(), target, Some(entry.code_version()), payload);
    image.stored_size = entry.payload_size();
    image.entry = Some(entry);
    image
}
