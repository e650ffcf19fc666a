//! Reading a legacy descriptor.

use std::collections::HashSet;

use super::Descriptor;
use crate::arch::Sm;
use crate::bytes::Fields;
use crate::container::bare;
use crate::container::payload::Payload;
use crate::container::{Container, Detail, Format, Image};
use crate::error::{Error, Result};
use crate::limits::MAX_LISTED_IMAGES;
use crate::module::{self, Identity, Kind, Label};
use crate::source::Source;

/// What the reader needs of the host file, which alone knows where its pointers lead.
pub(crate) trait AddressSpace {
    fn file(&self) -> &Source;
    fn pointer_width(&self) -> u64;
    /// The width of C's `unsigned long`.
    fn long_width(&self) -> u64;
    /// The file offset that the pointer at `slot` leads to. `None` for null, and for zero-filled
    /// memory, which is an empty list.
    fn follow(&self, slot: u64) -> Result<Option<u64>>;
}

/// The descriptor opens with three `unsigned long` fields.
mod long {
    pub const VERSION: u64 = 1;
    pub const GPU_INFO_VERSION: u64 = 2;
    pub const COUNT: u64 = 3;
}

/// The pointer-sized slots that follow them.
mod slot {
    pub const KEY: u64 = 0;
    pub const IDENT: u64 = 1;
    pub const USAGE_MODE: u64 = 2;
    pub const PTX: u64 = 3;
    pub const CUBIN: u64 = 4;
    pub const DEBUG: u64 = 5;
    pub const FLAGS: u64 = 7;
    pub const ELF: u64 = 12;
}

/// The pointer-sized slots of an image's entry, after its profile. An array has only the first.
mod entry {
    pub const DATA: u64 = 1;
    pub const SLOTS_IN_ARRAY: u64 = 2;
    pub const NEXT: u64 = 2;
    pub const SIZE: u64 = 3;
}

pub(crate) fn descriptor(
    host: &dyn AddressSpace,
    offset: u64,
    max_image_size: u64,
) -> Result<Container> {
    let reader = Reader {
        host,
        max_image_size,
    };
    let long_width = host.long_width();
    let version = reader.u32_at(offset + long::VERSION * long_width)?;
    let slot_count = match version {
        1 => 6,
        2 => 8,
        3 => 11,
        4 => 13,
        _ => {
            return Err(Error::unsupported(format!(
                "is a legacy descriptor of version {version}, and only 1 to 4 are known"
            )));
        }
    };
    let first_slot = offset + (long::COUNT * long_width).next_multiple_of(host.pointer_width());
    let slot = |index| reader.slot(first_slot, index);
    let size = slot(slot_count) - offset;
    host.file().slice(offset, size)?;

    let descriptor = Descriptor {
        version,
        gpu_info_version: reader.u32_at(offset + long::GPU_INFO_VERSION * long_width)?,
        key: reader.string(slot(slot::KEY))?,
        ident: reader.string(slot(slot::IDENT))?,
        usage_mode: reader.string(slot(slot::USAGE_MODE))?,
        flags: if version >= 2 {
            reader.u32_at(slot(slot::FLAGS))?
        } else {
            0
        },
    };

    let mut images = reader.array(slot(slot::PTX), Kind::Ptx)?;
    images.extend(reader.array(slot(slot::CUBIN), Kind::Cubin)?);
    if version >= 4 {
        images.extend(reader.list(slot(slot::ELF), Kind::Cubin)?);
    }
    images.extend(reader.debug_entries(slot(slot::DEBUG), version)?);

    let source_name = descriptor.ident.clone().filter(|ident| !ident.is_empty());
    let detail = Detail::Legacy(Box::new(descriptor));
    let mut container = Container::new(Format::Legacy, offset, size, images, detail);
    container.source_name = source_name;
    Ok(container)
}

struct Reader<'a> {
    host: &'a dyn AddressSpace,
    max_image_size: u64,
}

impl Reader<'_> {
    fn slot(&self, first: u64, index: u64) -> u64 {
        first + index * self.host.pointer_width()
    }

    fn u32_at(&self, offset: u64) -> Result<u32> {
        Ok(self.host.file().read(offset, 4)?.u32_at(0))
    }

    fn string(&self, slot: u64) -> Result<Option<String>> {
        match self.host.follow(slot)? {
            Some(offset) => Ok(Some(self.host.file().name_at(offset)?)),
            None => Ok(None),
        }
    }

    fn debug_entries(&self, slot: u64, version: u32) -> Result<Vec<Image>> {
        match version {
            ..=2 => self.array(slot, Kind::Debug),
            // Version 3 has either shape, and nothing says which.
            3 => Ok(self
                .list(slot, Kind::Debug)
                .or_else(|_| self.array(slot, Kind::Debug))
                .unwrap_or_default()),
            _ => self.list(slot, Kind::Debug),
        }
    }

    /// Pairs of a profile and a text, closed by a null pair.
    fn array(&self, slot: u64, kind: Kind) -> Result<Vec<Image>> {
        let mut images = Vec::new();
        let Some(mut pair) = self.host.follow(slot)? else {
            return Ok(images);
        };
        while let Some(image) = self.image(pair, kind, None)? {
            if images.len() as u64 >= MAX_LISTED_IMAGES {
                return Err(Error::damaged("has a list of entries that does not end"));
            }
            images.push(image);
            pair = self.slot(pair, entry::SLOTS_IN_ARRAY);
        }
        Ok(images)
    }

    /// Nodes of a profile, data, the next node and a size, closed by an all-zero node.
    fn list(&self, slot: u64, kind: Kind) -> Result<Vec<Image>> {
        let mut images = Vec::new();
        let mut seen = HashSet::new();
        let mut next = self.host.follow(slot)?;
        while let Some(node) = next {
            if !seen.insert(node) || seen.len() as u64 > MAX_LISTED_IMAGES {
                return Err(Error::damaged(format!(
                    "has a list of entries that loops at {node:#x}"
                )));
            }
            let size = self
                .host
                .file()
                .peek(self.slot(node, entry::SIZE), 4)?
                .u32_at(0);
            let Some(image) = self.image(node, kind, Some(size.into()))? else {
                break;
            };
            images.push(image);
            next = self.host.follow(self.slot(node, entry::NEXT))?;
        }
        Ok(images)
    }

    /// The image of the entry at `offset`, or `None` for a closing entry. Without a `size`, its
    /// data ends with a NUL.
    fn image(&self, offset: u64, kind: Kind, size: Option<u64>) -> Result<Option<Image>> {
        let broken = |fault: &str| Error::damaged(format!("has an entry at {offset:#x} {fault}"));
        let Some(profile) = self.string(offset)? else {
            return Ok(None);
        };
        // An ELF entry may be labelled `sm_20@compute_20`.
        let label = profile.split('@').next().unwrap_or_default();
        let sm = Sm::from_label(label).ok_or_else(|| broken("with an unknown profile"))?;
        let start = self
            .host
            .follow(self.slot(offset, entry::DATA))?
            .ok_or_else(|| broken("without data"))?;

        let file = self.host.file();
        let size = match size {
            Some(size) => size,
            None => file.string_length(start, self.max_image_size)?.unwrap_or(0),
        };
        if size == 0 {
            return Err(broken("whose data is empty or does not end"));
        }
        let payload = Payload::plain(file, start, size, self.max_image_size)?;
        let content = module::identify(&bare::head_of(&payload.stored)?);
        let identity = Identity {
            label: Label::nvidia(kind, sm),
            version: content.and_then(|content| content.version),
        };
        Ok(Some(Image::new(identity, payload)))
    }
}
