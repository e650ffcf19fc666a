//! The header of one fatbin entry.

use crate::arch::{Sm, Suffix, Version};
use crate::bytes::{self, Fields, put};
use crate::codec::Compression;
use crate::module::{Kind, Label, cubin, tile};

pub(super) const FIXED_SIZE: usize = 64;
pub(super) const ENTRY_VERSION: u16 = 0x0101;
/// The tail's descriptor is two 32-bit fields: the offset and the length of its data. In a group
/// they are the number of members and the length of their table.
const DESCRIPTOR_SIZE: usize = 8;

const ZLIB: u64 = 0x1000;
const LZ4: u64 = 0x2000;
const OTHER_CODEC: u64 = 0x4000;
const ZSTD: u64 = 0x8000;
const CODECS: u64 = ZLIB | LZ4 | OTHER_CODEC | ZSTD;
const OBFUSCATED: u64 = 0x1_0000;
const SPECIFIC: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;
/// Set on cubins for sm_100 and later.
pub(super) const NEW_ISA: u64 = 0x100_0000;

const FLAG_NAMES: &[(u64, &str)] = &[
    (EntryHeader::IS_64_BIT, "64-bit"),
    (EntryHeader::DEBUG, "debug"),
    (EntryHeader::CUDA, "cuda"),
    (EntryHeader::OPENCL, "opencl"),
    (EntryHeader::LINUX, "linux"),
    (EntryHeader::MAC, "mac"),
    (EntryHeader::WINDOWS, "windows"),
    (ZLIB, "zlib"),
    (LZ4, "lz4"),
    (OTHER_CODEC, "unknown codec"),
    (ZSTD, "zstd"),
    (OBFUSCATED, "obfuscated"),
    (SPECIFIC, "a"),
    (FAMILY, "f"),
    (NEW_ISA, "sm_100 ISA"),
];

/// Field offsets.
mod at {
    pub const KIND: usize = 0;
    pub const VERSION: usize = 2;
    pub const HEADER_SIZE: usize = 4;
    pub const PAYLOAD_SIZE: usize = 8;
    pub const COMPRESSED_SIZE: usize = 16;
    pub const EXTRA_OFFSET: usize = 20;
    pub const CODE_MINOR: usize = 24;
    pub const CODE_MAJOR: usize = 26;
    pub const ARCH: usize = 28;
    pub const IDENTIFIER_OFFSET: usize = 32;
    pub const IDENTIFIER_LENGTH: usize = 36;
    pub const FLAGS: usize = 40;
    pub const OBFUSCATION: usize = 48;
    pub const UNCOMPRESSED_SIZE: usize = 56;
}

/// What a fatbin entry's header says that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryKind(u16);

impl EntryKind {
    /// PTX.
    pub const PTX: Self = Self(0x01);
    /// An ELF cubin.
    pub const CUBIN: Self = Self(0x02);
    /// LTO-IR.
    pub const LTO_IR: Self = Self(0x08);
    /// A kind that cuobjdump lists among the cubins. It is reported to be Mercury code.
    pub const MERCURY: Self = Self(0x10);
    /// PTX from an `-rdc` object, which only the linker takes.
    pub const RELOCATABLE_PTX: Self = Self(0x40);
    /// Tile IR.
    pub const TILE_IR: Self = Self(0x80);
    /// A `--concat` group of other entries.
    pub const GROUP: Self = Self(0x100);

    fn image_kind(self) -> Kind {
        match self {
            Self::PTX | Self::RELOCATABLE_PTX => Kind::Ptx,
            Self::CUBIN => Kind::Cubin,
            Self::LTO_IR => Kind::LtoIr,
            Self::TILE_IR => Kind::TileIr,
            _ => Kind::Unknown,
        }
    }
}

/// The header of one fatbin entry: 64 bytes, and a tail with an identifier and options.
///
/// It is kept as bytes, so that what is unknown survives a read and a write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryHeader(pub(crate) Vec<u8>);

/// A string in a header's tail.
#[derive(Clone, Copy)]
struct Span {
    offset: u64,
    length: u64,
}

impl Span {
    fn read(header: &[u8], offset_at: usize, length_at: usize) -> Option<Self> {
        let span = Self {
            offset: header.u32_at(offset_at).into(),
            length: header.u32_at(length_at).into(),
        };
        (span.offset != 0).then_some(span)
    }

    fn of_identifier(header: &[u8]) -> Option<Self> {
        Self::read(header, at::IDENTIFIER_OFFSET, at::IDENTIFIER_LENGTH)
    }

    fn of_extra_data(header: &[u8]) -> Option<Self> {
        match header.u32_at(at::EXTRA_OFFSET) as usize {
            0 => None,
            descriptor => Self::read(header, descriptor, descriptor + 4),
        }
    }

    /// Where it ends, with its NUL and its padding.
    fn padded_end(self) -> u64 {
        self.offset + (self.length + 1).next_multiple_of(8)
    }
}

impl EntryHeader {
    /// The flag of 64-bit code.
    pub const IS_64_BIT: u64 = 0x1;
    /// The flag of a `-G` build.
    pub const DEBUG: u64 = 0x2;
    /// The flag that names CUDA as the producer.
    pub const CUDA: u64 = 0x4;
    /// The flag that names OpenCL as the producer.
    pub const OPENCL: u64 = 0x8;
    /// The flag of a Linux host.
    pub const LINUX: u64 = 0x10;
    /// The flag of a macOS host.
    pub const MAC: u64 = 0x20;
    /// The flag of a Windows host.
    pub const WINDOWS: u64 = 0x40;

    /// What the entry holds.
    pub fn kind(&self) -> EntryKind {
        EntryKind(self.0.u16_at(at::KIND))
    }

    /// The ISA of PTX, or the ELF ABI of a cubin in the minor number.
    pub fn code_version(&self) -> Version {
        Version::new(self.0.u16_at(at::CODE_MAJOR), self.0.u16_at(at::CODE_MINOR))
    }

    /// Whether any bit of `flag` is set.
    pub fn has_flag(&self, flag: u64) -> bool {
        self.flags() & flag != 0
    }

    /// The target. Its number is 0 in a group.
    pub fn sm(&self) -> Sm {
        let suffix = if self.has_flag(SPECIFIC) {
            Suffix::Specific
        } else if self.has_flag(FAMILY) {
            Suffix::Family
        } else {
            Suffix::Plain
        };
        Sm {
            number: self.0.u32_at(at::ARCH),
            suffix,
        }
    }

    /// Whether it names a codec. A member of a group does not, although the group is compressed.
    pub fn is_compressed(&self) -> bool {
        self.has_flag(CODECS)
    }

    /// The source file's name, which nvcc records under `-lineinfo` and `-G`.
    pub fn identifier(&self) -> Option<&[u8]> {
        let span = Span::of_identifier(&self.0)?;
        bytes::range(&self.0, span.offset, span.length).filter(|name| !name.is_empty())
    }

    /// The compiler options that are recorded with anything but a cubin.
    pub fn options(&self) -> Option<&[u8]> {
        if self.kind() == EntryKind::CUBIN {
            return None;
        }
        let span = Span::of_extra_data(&self.0)?;
        bytes::range(&self.0, span.offset, span.length)
    }

    /// Whether its copy of the cubin's compatibility records marks an `a` target.
    pub fn compat_marks_specific(&self) -> bool {
        self.compat_records()
            .is_some_and(cubin::header::marks_specific)
    }

    /// Every field, named and formatted for people.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let mut flag_names = Vec::new();
        for &(flag, name) in FLAG_NAMES {
            if self.has_flag(flag) {
                flag_names.push(name);
            }
        }
        let version = match self.kind() {
            EntryKind::TILE_IR => tile::true_version(self.code_version()),
            _ => self.code_version(),
        };
        let number = |offset| self.0.u32_at(offset).to_string();
        let mut fields = vec![
            ("kind", format!("{:#x}", self.kind().0)),
            ("version", format!("{:#06x}", self.version())),
            ("header_size", number(at::HEADER_SIZE)),
            ("payload_size", self.payload_size().to_string()),
            ("compressed_size", number(at::COMPRESSED_SIZE)),
            ("uncompressed_size", self.uncompressed_size().to_string()),
            ("code_version", version.to_string()),
            ("arch", number(at::ARCH)),
            (
                "flags",
                format!("{:#x} ({})", self.flags(), flag_names.join(", ")),
            ),
            ("extra_offset", number(at::EXTRA_OFFSET)),
            ("ident_offset", number(at::IDENTIFIER_OFFSET)),
            ("ident_length", number(at::IDENTIFIER_LENGTH)),
            (
                "obfuscation",
                format!("{:#x}", self.0.u64_at(at::OBFUSCATION)),
            ),
        ];
        if let Some(identifier) = self.identifier() {
            fields.push(("identifier", bytes::text(identifier)));
        }
        if let Some(options) = self.options() {
            fields.push(("options", bytes::text(options)));
        }
        if let Some(records) = self.compat_records() {
            fields.push(("compat", bytes::hex(records)));
        }
        fields
    }

    pub(crate) fn label(&self) -> Label {
        let mut label = Label::nvidia(self.kind().image_kind(), self.sm());
        if self.sm().number == 0 {
            label.target = None;
        }
        label
    }

    pub(crate) fn len(&self) -> u64 {
        self.0.len() as u64
    }

    pub(crate) fn flags(&self) -> u64 {
        self.0.u64_at(at::FLAGS)
    }

    pub(super) fn version(&self) -> u16 {
        self.0.u16_at(at::VERSION)
    }

    /// In a member of a group, this is instead where its data starts in the unpacked group.
    pub(super) fn header_size(&self) -> u64 {
        self.0.u32_at(at::HEADER_SIZE).into()
    }

    pub(crate) fn payload_size(&self) -> u64 {
        self.0.u64_at(at::PAYLOAD_SIZE)
    }

    pub(super) fn compressed_size(&self) -> u64 {
        self.0.u32_at(at::COMPRESSED_SIZE).into()
    }

    pub(super) fn uncompressed_size(&self) -> u64 {
        self.0.u64_at(at::UNCOMPRESSED_SIZE)
    }

    pub(super) fn compression(&self) -> Compression {
        match self.flags() & (CODECS | OBFUSCATED) {
            0 => Compression::None,
            LZ4 => Compression::Lz4,
            ZSTD => Compression::Zstd,
            ZLIB => Compression::Zlib,
            _ if self.has_flag(OBFUSCATED) => Compression::Obfuscated,
            _ => Compression::Unknown,
        }
    }

    /// Whether a driver must know zstd to read it. Obfuscated entries have a codec too.
    pub(crate) fn uses_zstd(&self) -> bool {
        self.has_flag(ZSTD)
    }

    /// The copy of a cubin's `.nv.compat` section, which follows one zero byte.
    fn compat_records(&self) -> Option<&[u8]> {
        if self.kind() != EntryKind::CUBIN {
            return None;
        }
        let span = Span::of_extra_data(&self.0)?;
        bytes::range(&self.0, span.offset + 1, span.length)
    }

    /// The headers in a group's tail. `None` when they do not fill it exactly.
    pub(super) fn members(&self) -> Option<Vec<Self>> {
        let mut table = self.0.get(FIXED_SIZE + DESCRIPTOR_SIZE..)?;
        let mut members = Vec::new();
        for _ in 0..self.0.u32_at(FIXED_SIZE) {
            // A member's length is stored nowhere. It ends where the last part of its tail does.
            let spans = [Span::of_identifier(table), Span::of_extra_data(table)];
            let mut length = FIXED_SIZE as u64;
            for span in spans.into_iter().flatten() {
                length = length.max(span.padded_end());
            }
            let member = bytes::range(table, 0, length)?;
            table = &table[member.len()..];
            members.push(Self(member.to_vec()));
        }
        table.is_empty().then_some(members)
    }
}

/// Building a header.
impl EntryHeader {
    /// A header with no tail and no payload.
    pub(super) fn new(kind: EntryKind, sm: Sm, code_version: Version, flags: u64) -> Self {
        let suffix_flag = match sm.suffix {
            Suffix::Plain => 0,
            Suffix::Specific => SPECIFIC,
            Suffix::Family => FAMILY,
        };
        let mut header = vec![0; FIXED_SIZE];
        put(&mut header, at::KIND, &kind.0.to_le_bytes());
        put(&mut header, at::VERSION, &ENTRY_VERSION.to_le_bytes());
        put(
            &mut header,
            at::CODE_MINOR,
            &code_version.minor.to_le_bytes(),
        );
        put(
            &mut header,
            at::CODE_MAJOR,
            &code_version.major.to_le_bytes(),
        );
        put(&mut header, at::ARCH, &sm.number.to_le_bytes());
        put(&mut header, at::FLAGS, &(flags | suffix_flag).to_le_bytes());
        Self(header)
    }

    pub(super) fn append_identifier(&mut self, identifier: &[u8]) {
        self.set_u32(at::IDENTIFIER_OFFSET, self.0.len());
        self.set_u32(at::IDENTIFIER_LENGTH, identifier.len());
        self.append_padded(&[identifier, b"\0"]);
    }

    pub(super) fn append_options(&mut self, options: &[u8]) {
        self.append_descriptor(self.0.len() + DESCRIPTOR_SIZE, options.len());
        self.append_padded(&[options, b"\0"]);
    }

    pub(super) fn append_compat_records(&mut self, records: &[u8]) {
        self.append_descriptor(self.0.len() + DESCRIPTOR_SIZE, records.len());
        self.append_padded(&[b"\0", records]);
    }

    /// Makes the tail of a group's header: the headers of its members.
    pub(super) fn append_members(&mut self, members: &[Self]) {
        let table_size: usize = members.iter().map(|member| member.0.len()).sum();
        self.append_descriptor(members.len(), DESCRIPTOR_SIZE + table_size);
        for member in members {
            self.0.extend(&member.0);
        }
    }

    fn append_descriptor(&mut self, first_field: usize, second_field: usize) {
        self.set_u32(at::EXTRA_OFFSET, self.0.len());
        self.0.extend((first_field as u32).to_le_bytes());
        self.0.extend((second_field as u32).to_le_bytes());
    }

    fn append_padded(&mut self, parts: &[&[u8]]) {
        self.0.extend(parts.concat());
        bytes::pad_to_8(&mut self.0);
    }

    /// Describes an uncompressed payload of `size` bytes, not yet padded.
    pub(super) fn set_plain_payload(&mut self, size: usize) {
        self.set_u32(at::HEADER_SIZE, self.0.len());
        self.set_u64(at::FLAGS, self.flags() & !CODECS);
        self.set_u64(at::PAYLOAD_SIZE, size.next_multiple_of(8) as u64);
        self.set_u32(at::COMPRESSED_SIZE, 0);
        self.set_u64(at::UNCOMPRESSED_SIZE, 0);
    }

    /// Describes a stream of `stored` bytes, not yet padded, that unpacks to `size`.
    pub(super) fn set_compressed_payload(
        &mut self,
        compression: Compression,
        stored: usize,
        size: usize,
    ) {
        let codec_flag = match compression {
            Compression::Lz4 => LZ4,
            Compression::Zlib => ZLIB,
            _ => ZSTD,
        };
        self.set_plain_payload(stored);
        self.set_u64(at::FLAGS, self.flags() | codec_flag);
        self.set_u32(at::COMPRESSED_SIZE, stored);
        self.set_u64(at::UNCOMPRESSED_SIZE, size as u64);
    }

    pub(super) fn set_place_in_group(&mut self, offset: usize, size: usize) {
        self.set_plain_payload(size);
        self.set_u32(at::HEADER_SIZE, offset);
    }

    fn set_u32(&mut self, offset: usize, value: usize) {
        put(&mut self.0, offset, &(value as u32).to_le_bytes());
    }

    fn set_u64(&mut self, offset: usize, value: u64) {
        put(&mut self.0, offset, &value.to_le_bytes());
    }
}
