//! Reading a fatbin container. Only headers are touched.

use super::entry::{ENTRY_VERSION, FIXED_SIZE};
use super::{EntryHeader, EntryKind, Group, HEADER_SIZE, SIGNATURE};
use crate::bytes::{self, Fields};
use crate::codec::Compression;
use crate::container::payload::Payload;
use crate::container::{Container, Detail, Extent, Format, Image, PartialContainer, image};
use crate::error::{Error, Result};
use crate::module::Identity;
use crate::source::truncated;

const VERSION_AT: usize = 4;
const HEADER_SIZE_AT: usize = 6;
const ENTRIES_SIZE_AT: usize = 8;
/// Nearly every entry's header fits one read of this size.
const USUAL_ENTRY_HEADER_SIZE: u64 = 128;

/// Reads the container that starts `extent`. The entries before any damage are still given.
pub(crate) fn read(extent: Extent<'_>) -> Result<PartialContainer> {
    extent.check_fits(HEADER_SIZE)?;
    let header = extent.file.read(extent.start, HEADER_SIZE)?;
    if !header.starts_with(SIGNATURE) {
        return Err(Error::damaged(format!(
            "has version {} and header size {}, where 1 and 16 are expected",
            header.u16_at(VERSION_AT),
            header.u16_at(HEADER_SIZE_AT)
        )));
    }
    let claimed_size = header.u64_at(ENTRIES_SIZE_AT).saturating_add(HEADER_SIZE);
    let size = claimed_size.min(extent.len());

    let mut reader = Reader {
        rest: Extent {
            start: extent.start + HEADER_SIZE,
            end: extent.start + size,
            ..extent
        },
        images: Vec::new(),
        groups: Vec::new(),
    };
    let entries = reader.read_entries();
    // A cut explains whatever went wrong with the last entry.
    let damage = extent.check_fits(claimed_size).and(entries).err();

    let detail = Detail::Fatbin {
        groups: reader.groups,
    };
    let mut container = Container::new(Format::Fatbin, extent.start, size, reader.images, detail);
    container.source_name = source_name(&container.images);
    Ok(PartialContainer { container, damage })
}

fn source_name(images: &[Image]) -> Option<String> {
    for header in images.iter().filter_map(Image::entry) {
        // The identifier of relocatable PTX is a module id.
        if header.kind() != EntryKind::RELOCATABLE_PTX
            && let Some(identifier) = header.identifier()
        {
            let name = bytes::text(identifier.trim_ascii());
            return (!name.is_empty()).then_some(name);
        }
    }
    None
}

struct Reader<'a> {
    /// The entries that are still to be read.
    rest: Extent<'a>,
    images: Vec<Image>,
    groups: Vec<Group>,
}

impl Reader<'_> {
    fn read_entries(&mut self) -> Result<()> {
        while self.rest.len() > 0 {
            let offset = self.rest.start;
            self.read_entry()
                .map_err(|error| error.about(&format!("has an entry at {offset:#x} that")))?;
        }
        Ok(())
    }

    fn read_entry(&mut self) -> Result<()> {
        let header = self.read_header()?;
        let payload = self.payload(&header)?;
        self.rest.start += header.len() + header.payload_size();
        if header.kind() == EntryKind::GROUP {
            return self.add_group(header, &payload);
        }
        self.images.push(image_of(header, payload));
        Ok(())
    }

    fn read_header(&self) -> Result<EntryHeader> {
        let Extent { file, start, .. } = self.rest;
        let available = self.rest.len();
        let first_bytes = file.read(start, available.min(USUAL_ENTRY_HEADER_SIZE))?;
        let mut header = EntryHeader(first_bytes.into_owned());

        let header_size = header.header_size();
        if available.min(header_size) < FIXED_SIZE as u64 || header.version() != ENTRY_VERSION {
            return Err(Error::damaged("has no valid header"));
        }
        let entry_size = header_size.saturating_add(header.payload_size());
        if entry_size > available {
            return Err(truncated(entry_size, available, "container"));
        }

        if header_size > header.len() {
            header.0 = file.read(start, header_size)?.into_owned();
        } else {
            header.0.truncate(header_size as usize);
        }
        Ok(header)
    }

    fn payload(&self, header: &EntryHeader) -> Result<Payload> {
        let Extent {
            file,
            start,
            max_image_size,
            ..
        } = self.rest;
        let offset = start + header.len();
        let mut payload = Payload::plain(file, offset, header.payload_size(), max_image_size)?;
        payload.compression = header.compression();
        match payload.compression {
            Compression::None => {}
            Compression::Obfuscated | Compression::Unknown => {
                payload.size = payload.size.max(header.uncompressed_size());
            }
            Compression::Lz4 | Compression::Zstd | Compression::Zlib => {
                if header.compressed_size() > header.payload_size() {
                    return Err(truncated(
                        header.compressed_size(),
                        header.payload_size(),
                        "payload",
                    ));
                }
                payload.stored = file.slice(offset, header.compressed_size())?;
                payload.size = header.uncompressed_size();
                payload.check_size(payload.size)?;
            }
        }
        Ok(payload)
    }

    fn add_group(&mut self, header: EntryHeader, stream: &Payload) -> Result<()> {
        let broken = || Error::damaged("is a group whose member table does not add up");
        let mut members = Vec::new();
        for member in header.members().ok_or_else(broken)? {
            let start = member.header_size();
            let end = start.saturating_add(member.payload_size());
            if end > stream.size || end == u64::MAX {
                return Err(broken());
            }
            let payload = Payload {
                part: Some(start..end),
                ..stream.clone()
            };
            members.push(image_of(member, payload));
        }
        image::share_stored_size(&mut members, header.payload_size());

        let first = self.images.len();
        self.images.append(&mut members);
        self.groups.push(Group {
            header,
            members: first..self.images.len(),
        });
        Ok(())
    }
}

fn image_of(header: EntryHeader, payload: Payload) -> Image {
    let identity = Identity {
        label: header.label(),
        version: Some(header.code_version()),
    };
    let mut image = Image::new(identity, payload);
    image.stored_size = header.payload_size();
    image.entry = Some(header);
    image
}
