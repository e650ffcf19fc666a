//! Writing fatbin containers, laid out as NVIDIA's fatbinary lays them out.

use std::collections::HashMap;

use super::entry::NEW_ISA;
use super::{EntryHeader, EntryKind, HEADER_SIZE, SIGNATURE};
use crate::arch::{Sm, Version};
use crate::codec::{self, Compression, DEFAULT_ZSTD_LEVEL};
use crate::container::{Extent, Image};
use crate::error::{Error, Result};
use crate::limits::{MAX_CONTAINER_SIZE, MAX_IMAGE_SIZE};
use crate::module::{self, BuildInfo, Kind, Label, cubin, ptx};
use crate::source::Source;
use crate::{bytes, elf};

/// An entry on its way into a fatbin container.
#[derive(Clone, Debug)]
pub struct EntryBuilder {
    header: EntryHeader,
    payload: Vec<u8>,
}

/// What a new entry's header records besides its label.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// Flags of [`EntryHeader`]. By default, those of 64-bit Linux.
    pub flags: u64,
    /// The source file's name, or nothing.
    pub identifier: &'a [u8],
    /// Compiler options. A cubin has no place for them.
    pub options: &'a [u8],
}

impl Default for Origin<'_> {
    fn default() -> Self {
        Self {
            flags: EntryHeader::IS_64_BIT | EntryHeader::LINUX,
            identifier: &[],
            options: &[],
        }
    }
}

impl<'a> Origin<'a> {
    /// That of an entry which comes from the same source file as the one with this `header`.
    pub(crate) fn shared_with(header: &'a EntryHeader) -> Self {
        const FLAGS_OF_ORIGIN: u64 = EntryHeader::IS_64_BIT
            | EntryHeader::DEBUG
            | EntryHeader::CUDA
            | EntryHeader::OPENCL
            | EntryHeader::LINUX
            | EntryHeader::MAC
            | EntryHeader::WINDOWS;

        // The identifier of relocatable PTX is a module id.
        let names_source = header.kind() != EntryKind::RELOCATABLE_PTX;
        Self {
            flags: header.flags() & FLAGS_OF_ORIGIN,
            identifier: header
                .identifier()
                .filter(|_| names_source)
                .unwrap_or_default(),
            options: header.options().unwrap_or_default(),
        }
    }
}

/// `--concat` makes one group of each of these, in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum GroupClass {
    Ptx,
    Cubin,
    NewIsaCubin,
}

impl EntryBuilder {
    /// An uncompressed entry. Nothing is checked: `content` is stored as it is, with a NUL after
    /// PTX.
    pub fn new(
        kind: EntryKind,
        sm: Sm,
        code_version: Version,
        content: Vec<u8>,
        origin: Origin<'_>,
    ) -> Self {
        let cubin = (kind == EntryKind::CUBIN).then(|| cubin::header::entry_extras(&content));
        let mut flags = origin.flags;
        if cubin.as_ref().is_some_and(|cubin| cubin.has_new_isa) {
            flags |= NEW_ISA;
        }

        let mut header = EntryHeader::new(kind, sm, code_version, flags);
        if !origin.identifier.is_empty() {
            header.append_identifier(origin.identifier);
        }
        match cubin {
            Some(cubin) => {
                if let Some(records) = cubin.compat_records {
                    header.append_compat_records(records);
                }
            }
            None => header.append_options(origin.options),
        }
        Self::uncompressed(header, content)
    }

    fn uncompressed(mut header: EntryHeader, mut payload: Vec<u8>) -> Self {
        if header.label().kind == Kind::Ptx {
            payload.push(0);
        }
        header.set_plain_payload(payload.len());
        Self { header, payload }
    }

    /// An uncompressed entry whose kind and target are read from `content`. A `stated` target must
    /// agree with it.
    pub(crate) fn from_content(
        mut content: Vec<u8>,
        stated: Option<Sm>,
        mut origin: Origin<'_>,
    ) -> Result<Self> {
        let unsuited = || {
            Error::unsupported(
                "is not PTX, an ELF cubin, LTO-IR or Tile IR, so a fatbin cannot hold it",
            )
        };
        let identity = module::identify(&content).ok_or_else(unsuited)?;
        let kind = identity.label.kind;
        let entry_kind = match kind {
            Kind::Ptx => EntryKind::PTX,
            Kind::Cubin if content.starts_with(elf::MAGIC) => EntryKind::CUBIN,
            Kind::LtoIr => EntryKind::LTO_IR,
            Kind::TileIr => EntryKind::TILE_IR,
            _ => return Err(unsuited()),
        };
        if kind == Kind::Ptx {
            content = bytes::until_nul(&ptx::without_editor_encoding(&content)).to_vec();
        }

        let sm = choose_target(kind, stated, BuildInfo::read(kind, &content)?)?;
        if is_32_bit(kind, &content) {
            origin.flags &= !EntryHeader::IS_64_BIT;
        }
        let version = identity.version.unwrap_or(Version::new(0, 0));
        Ok(Self::new(entry_kind, sm, version, content, origin))
    }

    /// An image of another container, with its whole header. It is unpacked where it can be.
    pub(crate) fn from_image(image: &Image) -> Result<Self> {
        let Some(header) = image.entry().cloned() else {
            return Self::from_content(image.decode()?, image.sm(), Origin::default());
        };
        if image.is_decodable() {
            Ok(Self::uncompressed(header, image.decode()?))
        } else {
            Ok(Self {
                header,
                payload: image.stored_bytes()?.into_owned(),
            })
        }
    }

    /// The header as it stands.
    pub fn header(&self) -> &EntryHeader {
        &self.header
    }

    /// Compresses the entry as fatbinary's default mode does.
    ///
    /// LTO-IR stays as it is, because NVIDIA's tools expect compressed LTO-IR to be obfuscated.
    pub fn compress(self, compression: Compression) -> Result<Self> {
        self.compress_at_level(compression, DEFAULT_ZSTD_LEVEL)
    }

    /// As [`compress`](Self::compress), at this level if the codec is zstd.
    pub fn compress_at_level(mut self, compression: Compression, level: i32) -> Result<Self> {
        let is_suited = matches!(
            self.header.label().kind,
            Kind::Cubin | Kind::Ptx | Kind::TileIr
        ) || self.header.kind() == EntryKind::GROUP;
        let is_plain = self.header.compression() == Compression::None;
        if is_suited && is_plain && compression != Compression::None {
            let stored = codec::encode(compression, level, &self.payload)?;
            self.header
                .set_compressed_payload(compression, stored.len(), self.payload.len());
            self.payload = stored;
        }
        Ok(self)
    }

    /// Groups uncompressed entries as fatbinary's `--concat` does. The groups come last, and must
    /// then be compressed.
    pub fn concatenate(mut entries: Vec<Self>) -> Vec<Self> {
        for class in [GroupClass::Ptx, GroupClass::Cubin, GroupClass::NewIsaCubin] {
            let is_member = |entry: &Self| entry.group_class() == Some(class);
            if entries.iter().filter(|entry| is_member(entry)).count() > 1 {
                let members: Vec<_> = entries.extract_if(.., |entry| is_member(entry)).collect();
                let flags = members[0].header.flags();
                entries.push(Self::group(members, flags));
            }
        }
        entries
    }

    fn group_class(&self) -> Option<GroupClass> {
        match self.header.kind() {
            EntryKind::PTX => Some(GroupClass::Ptx),
            EntryKind::CUBIN if self.header.has_flag(NEW_ISA) => Some(GroupClass::NewIsaCubin),
            EntryKind::CUBIN => Some(GroupClass::Cubin),
            _ => None,
        }
    }

    /// Joins uncompressed entries into one uncompressed group.
    pub(crate) fn group(members: Vec<Self>, flags: u64) -> Self {
        const GROUP_FLAGS: u64 = EntryHeader::IS_64_BIT
            | EntryHeader::DEBUG
            | EntryHeader::LINUX
            | EntryHeader::MAC
            | EntryHeader::WINDOWS;
        const GROUP_VERSION: Version = Version::new(0, 1);

        let mut member_headers = Vec::new();
        let mut payload = Vec::new();
        for mut member in members {
            member
                .header
                .set_place_in_group(payload.len(), member.payload.len());
            member_headers.push(member.header);
            payload.append(&mut member.payload);
            bytes::pad_to_8(&mut payload);
        }
        let mut header = EntryHeader::new(
            EntryKind::GROUP,
            Sm::plain(0),
            GROUP_VERSION,
            flags & GROUP_FLAGS,
        );
        header.append_members(&member_headers);
        Self::uncompressed(header, payload)
    }

    /// The image that this entry reads as.
    pub(crate) fn into_image(self) -> Result<Image> {
        let file = Source::from_bytes(write_fatbin(vec![self])?);
        let extent = Extent {
            file: &file,
            start: 0,
            end: file.len(),
            max_image_size: MAX_IMAGE_SIZE,
        };
        Ok(super::read(extent)?.into_sound()?.images.swap_remove(0))
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        let mut bytes = [self.header.0, self.payload].concat();
        bytes::pad_to_8(&mut bytes);
        bytes
    }
}

fn choose_target(kind: Kind, stated: Option<Sm>, build: BuildInfo) -> Result<Sm> {
    let Some(stated) = stated else {
        let sm = build.target.and_then(|target| target.sm());
        return sm.ok_or_else(|| {
            let example = Label::nvidia(kind, Sm::plain(100));
            Error::invalid(format!(
                "does not record its target; give one, as in {example}=FILE"
            ))
        });
    };
    let label = Label::nvidia(kind, stated);
    if let Some(content) = &build.target
        && !label.allows(content, build.evidence())
    {
        let held = label.with_target(content);
        return Err(Error::invalid(format!(
            "holds {held} code, which contradicts the label {label}"
        )));
    }
    Ok(stated)
}

fn is_32_bit(kind: Kind, content: &[u8]) -> bool {
    match kind {
        Kind::Cubin => elf::Header::parse(content).is_ok_and(|header| !header.is_64),
        Kind::Ptx => ptx::Header::parse(content).is_some_and(|header| !header.is_64_bit),
        _ => false,
    }
}

/// The bytes that open a container whose entries take `size`.
pub(crate) fn container_header(size: u64) -> Result<Vec<u8>> {
    if size + HEADER_SIZE > MAX_CONTAINER_SIZE {
        return Err(Error::unsupported(
            "the container would reach 2 GiB, which the driver cannot load",
        ));
    }
    Ok([SIGNATURE, &size.to_le_bytes()].concat())
}

/// Writes a fatbin container of these entries.
pub fn write_fatbin(entries: Vec<EntryBuilder>) -> Result<Vec<u8>> {
    let mut container = vec![0; HEADER_SIZE as usize];
    for entry in entries {
        container.append(&mut entry.into_bytes());
    }
    let header = container_header(container.len() as u64 - HEADER_SIZE)?;
    bytes::put(&mut container, 0, &header);
    Ok(container)
}

/// Compresses each entry, and writes a container of them.
pub(crate) fn write_compressed(
    entries: impl IntoIterator<Item = EntryBuilder>,
    compression: Compression,
) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    for entry in entries {
        compressed.push(entry.compress(compression)?);
    }
    write_fatbin(compressed)
}

/// Packs PTX texts, cubins and LTO-IR into one fatbin container, reading each kind and target from
/// its content.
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
    let mut entries = Vec::new();
    for (index, content) in images.into_iter().enumerate() {
        let entry = EntryBuilder::from_content(content, None, Origin::default());
        entries.push(entry.map_err(|error| error.about(&format!("image {index}")))?);
    }
    if let Some(Twins {
        first,
        second,
        label,
    }) = find_twins(&entries)
    {
        return Err(Error::invalid(format!(
            "images {first} and {second} are both {label}"
        )));
    }
    write_compressed(entries, compression)
}

/// Two entries with one label, of which the driver would only ever take one.
pub(crate) struct Twins {
    pub first: usize,
    pub second: usize,
    pub label: Label,
}

/// Whether a container may hold several images with one label.
pub(crate) fn may_repeat_label(kind: Kind, header: Option<&EntryHeader>) -> bool {
    // A device link keeps one relocatable PTX for each source file, and `nvcc -dlto` packs its Tile
    // IR twice.
    matches!(kind, Kind::Unknown | Kind::TileIr)
        || header.is_some_and(|header| header.kind() == EntryKind::RELOCATABLE_PTX)
}

pub(crate) fn find_twins(entries: &[EntryBuilder]) -> Option<Twins> {
    let mut seen = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        let label = entry.header.label();
        if may_repeat_label(label.kind, Some(&entry.header)) {
            continue;
        }
        if let Some(first) = seen.insert(label.clone(), index) {
            return Some(Twins {
                first,
                second: index,
                label,
            });
        }
    }
    None
}
