//! Reading the descriptor of CUDA 1 to 3: a C struct whose pointers lead all over the host file.

pub mod write;

use std::collections::HashSet;

use super::image::{Image, Kind, Payload};
use super::{Container, Detail, Format, bare};
use crate::arch::{Sm, Target};
use crate::bytes::Fields;
use crate::error::{Error, Result};
use crate::host::layout::{Layout, Pointer};
use crate::limits::MAX_LISTED_IMAGES;

pub(crate) const MAGIC: u32 = 0x1ee5_5a01;
pub const NO_SEARCH: u32 = 1;
pub const NO_CACHE: u32 = 2;

#[derive(Clone, Debug, Default)]
pub struct Descriptor {
    pub version: u32,
    pub gpu_info_version: u32,
    pub key: Option<String>,
    pub ident: Option<String>,
    /// Options for ptxas.
    pub usage_mode: Option<String>,
    pub flags: u32,
}

/// The pointer-sized slots that follow the three `unsigned long` fields.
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

pub(crate) fn read(layout: &Layout<'_>, offset: u64, limit: u64) -> Result<Container> {
    let (long, width) = (layout.long_width, layout.pointer_width as u64);
    let head = layout.file.read(offset, 3 * long as u64)?;
    let version = head.u32_at(long);
    let slot_count = match version {
        1 => 6,
        2 => 8,
        3 => 11,
        4 => 13,
        _ => {
            return Err(Error::new(format!(
                "is a legacy descriptor of version {version}, and only 1 to 4 are known"
            )));
        }
    };
    let slot = |index: u64| offset + (3 * long as u64).next_multiple_of(width) + index * width;
    let size = slot(slot_count) - offset;
    layout.file.slice(offset, size)?;
    let reader = Reader {
        layout,
        width,
        limit,
    };
    let descriptor = Descriptor {
        version,
        gpu_info_version: head.u32_at(2 * long),
        key: reader.string(slot(slot::KEY))?,
        ident: reader.string(slot(slot::IDENT))?,
        usage_mode: reader.string(slot(slot::USAGE_MODE))?,
        flags: if version >= 2 {
            layout.file.read(slot(slot::FLAGS), 4)?.u32_at(0)
        } else {
            0
        },
    };
    let mut images = reader.array(slot(slot::PTX), Kind::Ptx)?;
    images.extend(reader.array(slot(slot::CUBIN), Kind::Cubin)?);
    let debug = slot(slot::DEBUG);
    match version {
        ..=2 => images.extend(reader.array(debug, Kind::Debug)?),
        // Version 3 has either shape, and nothing says which.
        3 => images.extend(
            reader
                .list(debug, Kind::Debug)
                .or_else(|_| reader.array(debug, Kind::Debug))
                .unwrap_or_default(),
        ),
        _ => images.extend(
            [
                reader.list(slot(slot::ELF), Kind::Cubin)?,
                reader.list(debug, Kind::Debug)?,
            ]
            .concat(),
        ),
    }
    let source_name = descriptor.ident.clone().filter(|ident| !ident.is_empty());
    let mut container = Container::new(
        Format::Legacy,
        offset,
        size,
        images,
        Detail::Legacy(Box::new(descriptor)),
    );
    container.source_name = source_name;
    Ok(container)
}

struct Reader<'a> {
    layout: &'a Layout<'a>,
    width: u64,
    limit: u64,
}

impl Reader<'_> {
    /// Where the pointer at `slot` leads. `None` for null, and for zero-filled memory, which is an empty list.
    fn follow(&self, slot: u64) -> Result<Option<u64>> {
        match self.layout.pointer_at(slot)? {
            Pointer::File(offset) => Ok(Some(offset)),
            Pointer::Null | Pointer::Zeros => Ok(None),
            Pointer::External | Pointer::Wild => Err(Error::new(format!(
                "has a pointer at {slot:#x} that leads nowhere"
            ))),
        }
    }

    fn string(&self, slot: u64) -> Result<Option<String>> {
        self.follow(slot)?
            .map(|offset| self.layout.file.name_at(offset))
            .transpose()
    }

    /// Pairs of a profile and a text, closed by a null pair.
    fn array(&self, slot: u64, kind: Kind) -> Result<Vec<Image>> {
        let mut images = Vec::new();
        let Some(mut pair) = self.follow(slot)? else {
            return Ok(images);
        };
        while let Some(image) = self.image(pair, kind, None)? {
            if images.len() as u64 >= MAX_LISTED_IMAGES {
                return Err(Error::new("has a list of entries that does not end"));
            }
            images.push(image);
            pair += 2 * self.width;
        }
        Ok(images)
    }

    /// Nodes of a profile, data, the next node and a size, closed by an all-zero node.
    fn list(&self, slot: u64, kind: Kind) -> Result<Vec<Image>> {
        let (mut images, mut seen) = (Vec::new(), HashSet::new());
        let mut next = self.follow(slot)?;
        while let Some(node) = next {
            if !seen.insert(node) || seen.len() as u64 > MAX_LISTED_IMAGES {
                return Err(Error::new(format!(
                    "has a list of entries that loops at {node:#x}"
                )));
            }
            let size = self.layout.file.peek(node + 3 * self.width, 4)?.u32_at(0);
            let Some(image) = self.image(node, kind, Some(size.into()))? else {
                break;
            };
            images.push(image);
            next = self.follow(node + 2 * self.width)?;
        }
        Ok(images)
    }

    fn image(&self, entry: u64, kind: Kind, size: Option<u64>) -> Result<Option<Image>> {
        let Some(profile) = self.string(entry)? else {
            return Ok(None);
        };
        let broken = |what: &str| Error::new(format!("has an entry at {entry:#x} {what}"));
        // An ELF entry may be labelled `sm_20@compute_20`.
        let sm = profile
            .split('@')
            .next()
            .and_then(Sm::from_label)
            .ok_or_else(|| broken("with an unknown profile"))?;
        let start = self
            .follow(entry + self.width)?
            .ok_or_else(|| broken("without data"))?;
        let file = self.layout.file;
        let size = if size.is_some() {
            size
        } else {
            file.string_length(start, self.limit)?
        };
        let size = size
            .filter(|&size| size > 0)
            .ok_or_else(|| broken("whose data is empty or does not end"))?;
        let payload = Payload::plain(file, start, size, self.limit)?;
        let version =
            bare::identify(&payload.stored.peek(0, 4096)?).and_then(|identity| identity.version);
        Ok(Some(Image::new(
            kind,
            Some(Target::Nvidia(sm)),
            version,
            payload,
        )))
    }
}
