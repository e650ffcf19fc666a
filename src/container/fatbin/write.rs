//! Writing fatbin containers, laid out as NVIDIA's fatbinary lays them out.

use crate::arch::{Sm, Target, Version};
use crate::bytes;
use crate::codec::{self, Compression};
use crate::container::bare;
use crate::container::entry::{self, EntryHeader};
use crate::container::fatbin::{HEADER_SIZE, SIGNATURE};
use crate::container::image::{Image, Kind};
use crate::error::{Error, Result};
use crate::limits::MAX_CONTAINER_SIZE;
use crate::module::{BuildInfo, cubin_header, ptx_text};

/// The zstd level of fatbinary's default mode.
pub const DEFAULT_LEVEL: i32 = 5;

/// An entry on its way into a container.
#[derive(Clone, Debug)]
pub struct EntryBuilder {
    entry: EntryHeader,
    payload: Vec<u8>,
}

/// What a new entry's header records besides its label.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub flags: u64,
    pub identifier: &'a [u8],
    pub options: &'a [u8],
}

impl Default for Origin<'_> {
    fn default() -> Self {
        Self {
            flags: entry::IS_64_BIT | entry::LINUX,
            identifier: &[],
            options: &[],
        }
    }
}

impl EntryBuilder {
    /// An uncompressed entry. `content` is stored as it is, with a NUL added to PTX.
    pub fn new(
        kind_code: u16,
        sm: Sm,
        code_version: Version,
        mut content: Vec<u8>,
        origin: Origin<'_>,
    ) -> Self {
        let cubin = (kind_code == entry::CUBIN).then(|| cubin_header::entry_extras(&content));
        let new_isa = if cubin.as_ref().is_some_and(|(is_new, _)| *is_new) {
            entry::NEW_ISA
        } else {
            0
        };
        let mut entry = EntryHeader::new(kind_code, sm, code_version, origin.flags | new_isa);
        if !origin.identifier.is_empty() {
            entry.append_identifier(origin.identifier);
        }
        match cubin {
            Some((_, compat)) => compat
                .into_iter()
                .for_each(|records| entry.append_extra(&records)),
            None => entry.append_extra(origin.options),
        }
        if entry.kind() == Kind::Ptx {
            content.push(0);
        }
        entry.set_payload(Compression::None, content.len(), content.len());
        Self {
            entry,
            payload: content,
        }
    }

    /// An uncompressed entry whose kind and target are read from `content`. A `label` must agree with it.
    pub fn from_content(
        mut content: Vec<u8>,
        label: Option<Sm>,
        origin: Origin<'_>,
    ) -> Result<Self> {
        let unsuited = || {
            Error::new("is not PTX, an ELF cubin, LTO-IR or Tile IR, so a fatbin cannot hold it")
        };
        let identity = bare::identify(&content).ok_or_else(unsuited)?;
        let kind_code = match identity.kind {
            Kind::Ptx => entry::PTX,
            Kind::Cubin if content.starts_with(crate::elf::MAGIC) => entry::CUBIN,
            Kind::LtoIr => entry::LTO_IR,
            Kind::TileIr => entry::TILE_IR,
            _ => return Err(unsuited()),
        };
        if identity.kind == Kind::Ptx {
            ptx_text::normalize(&mut content);
            content.truncate(bytes::until_nul(&content).len());
        }
        let sm = match (label, BuildInfo::read(identity.kind, &content)?.target) {
            (Some(label), Some(held))
                if !bare::label_fits(identity.kind, &Target::Nvidia(label), &held, true) =>
            {
                let (label, held) = (
                    identity.kind.label(&Target::Nvidia(label)),
                    identity.kind.label(&held),
                );
                return Err(Error::new(format!(
                    "holds {held} code, which contradicts the label {label}"
                )));
            }
            (Some(sm), _) | (None, Some(Target::Nvidia(sm))) => sm,
            _ => {
                return Err(Error::new(
                    "does not record its target; give one, as in sm_100=FILE",
                ));
            }
        };
        let is_32_bit = match identity.kind {
            Kind::Cubin => content.get(4) == Some(&1),
            Kind::Ptx => ptx_text::Header::parse(&content).is_some_and(|header| header.is_32_bit),
            _ => false,
        };
        let origin = Origin {
            flags: origin.flags & !if is_32_bit { entry::IS_64_BIT } else { 0 },
            ..origin
        };
        Ok(Self::new(
            kind_code,
            sm,
            identity.version.unwrap_or(Version(0, 0)),
            content,
            origin,
        ))
    }

    /// An image of another container, with its whole header. It comes out unpacked where it can be.
    pub fn from_image(image: &Image) -> Result<Self> {
        let Some(mut entry) = image.entry.clone() else {
            return Self::from_content(image.decode()?, image.sm(), Origin::default());
        };
        if !image.is_decodable() {
            return Ok(Self {
                entry,
                payload: image.stored_bytes()?,
            });
        }
        let mut payload = image.decode()?;
        if image.kind == Kind::Ptx {
            payload.push(0);
        }
        entry.set_payload(Compression::None, payload.len(), payload.len());
        Ok(Self { entry, payload })
    }

    pub fn entry(&self) -> &EntryHeader {
        &self.entry
    }

    /// Compresses a cubin or PTX. NVIDIA's tools expect compressed LTO-IR to be obfuscated, so that stays as it is.
    pub fn compress(mut self, compression: Compression, level: i32) -> Result<Self> {
        let is_suited = matches!(self.entry.kind(), Kind::Cubin | Kind::Ptx | Kind::TileIr)
            || self.entry.kind_code() == entry::GROUP;
        if is_suited
            && self.entry.compression() == Compression::None
            && compression != Compression::None
        {
            let stored = codec::encode(compression, level, &self.payload)?;
            self.entry
                .set_payload(compression, stored.len(), self.payload.len());
            self.payload = stored;
        }
        Ok(self)
    }

    /// Joins uncompressed entries into one uncompressed group. `like` gives the flags.
    pub fn group(members: Vec<Self>, like: &EntryHeader) -> Self {
        let shared = entry::IS_64_BIT | entry::DEBUG | entry::LINUX | entry::MAC | entry::WINDOWS;
        let mut entry = EntryHeader::new(
            entry::GROUP,
            Sm::plain(0),
            Version(0, 1),
            like.flags() & shared,
        );
        let (mut headers, mut payload) = (Vec::new(), Vec::new());
        for mut member in members {
            member
                .entry
                .set_place_in_group(payload.len(), member.payload.len());
            payload.append(&mut member.payload);
            bytes::pad_to_8(&mut payload);
            headers.push(member.entry);
        }
        entry.set_members(&headers);
        entry.set_payload(Compression::None, payload.len(), payload.len());
        Self { entry, payload }
    }

    /// The class within which `--concat` groups entries, in the order that groups are written.
    pub fn group_class(&self) -> Option<u8> {
        match self.entry.kind_code() {
            entry::PTX => Some(0),
            entry::CUBIN => Some(1 + u8::from(self.entry.flags() & entry::NEW_ISA != 0)),
            _ => None,
        }
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        let mut bytes = [self.entry.0, self.payload].concat();
        bytes::pad_to_8(&mut bytes);
        bytes
    }
}

/// The 16 bytes that open a container whose entries take `size`.
pub(crate) fn header(size: u64) -> Result<Vec<u8>> {
    if size + HEADER_SIZE > MAX_CONTAINER_SIZE {
        return Err(Error::new(
            "the container would reach 2 GiB, which the driver cannot load",
        ));
    }
    Ok([SIGNATURE, &size.to_le_bytes()].concat())
}

pub fn container(drafts: Vec<EntryBuilder>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; HEADER_SIZE as usize];
    drafts
        .into_iter()
        .for_each(|draft| bytes.append(&mut draft.into_bytes()));
    let header = header(bytes.len() as u64 - HEADER_SIZE)?;
    bytes::put(&mut bytes, 0, &header);
    Ok(bytes)
}

/// Packs PTX texts, cubins and LTO-IR into one fatbin container, reading each kind and target from its content.
///
/// Two images of one kind and target are refused, since the driver would only ever take one.
///
/// ```
/// use fatbinkit::{Compression, HostFile, Source};
///
/// let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry noop() { ret; }\n";
/// let fatbin = fatbinkit::pack([ptx.as_bytes().to_vec()], Compression::Lz4)?;
///
/// let file = HostFile::read(Source::from_bytes(fatbin), &Default::default());
/// let image = &file.containers()[0].images()[0];
/// assert_eq!(image.arch().as_deref(), Some("compute_80"));
/// assert_eq!(image.decode()?, ptx.as_bytes());
/// # Ok::<(), fatbinkit::Error>(())
/// ```
pub fn pack(
    images: impl IntoIterator<Item = Vec<u8>>,
    compression: Compression,
) -> Result<Vec<u8>> {
    let mut drafts = Vec::new();
    for (index, content) in images.into_iter().enumerate() {
        let draft = EntryBuilder::from_content(content, None, Origin::default());
        drafts.push(draft.map_err(|error| Error::new(format!("image {index} {error}")))?);
    }
    if let Some((first, second, label)) = find_twins(&drafts) {
        return Err(Error::new(format!(
            "images {first} and {second} are both {label}"
        )));
    }
    container(
        drafts
            .into_iter()
            .map(|draft| draft.compress(compression, DEFAULT_LEVEL))
            .collect::<Result<_>>()?,
    )
}

/// The first two entries of one kind and target, with their label.
pub fn find_twins(drafts: &[EntryBuilder]) -> Option<(usize, usize, String)> {
    let mut seen = std::collections::HashMap::new();
    let known = drafts.iter().map(EntryBuilder::entry).enumerate();
    known
        .filter(|(_, entry)| {
            entry.kind() != Kind::Unknown && entry.kind_code() != entry::RELOCATABLE_PTX
        })
        .find_map(|(index, entry)| {
            let label = entry.kind().label(&Target::Nvidia(entry.sm()));
            seen.insert(label.clone(), index)
                .map(|first| (first, index, label))
        })
}
