//! The header of one fatbin entry: 64 bytes and a tail. It is kept as bytes, so that what is unknown survives.

use crate::arch::{Sm, Suffix, Version};
use crate::bytes::{self, Fields, put};
use crate::codec::Compression;
use crate::container::image::Kind;

pub(crate) const FIXED_SIZE: usize = 64;
pub(crate) const ENTRY_VERSION: u16 = 0x0101;

pub const PTX: u16 = 0x01;
pub const CUBIN: u16 = 0x02;
pub const LTO_IR: u16 = 0x08;
pub const MERCURY: u16 = 0x10;
pub const RELOCATABLE_PTX: u16 = 0x40;
pub const TILE_IR: u16 = 0x80;
pub const GROUP: u16 = 0x100;

pub const IS_64_BIT: u64 = 0x1;
pub const DEBUG: u64 = 0x2;
pub const CUDA: u64 = 0x4;
pub const OPENCL: u64 = 0x8;
pub const LINUX: u64 = 0x10;
pub const MAC: u64 = 0x20;
pub const WINDOWS: u64 = 0x40;
const ZLIB: u64 = 0x1000;
const LZ4: u64 = 0x2000;
const OTHER_CODEC: u64 = 0x4000;
const ZSTD: u64 = 0x8000;
const CODECS: u64 = ZLIB | LZ4 | OTHER_CODEC | ZSTD;
const OBFUSCATED: u64 = 0x1_0000;
const SPECIFIC: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;
/// Set on cubins for sm_100 and later.
pub(crate) const NEW_ISA: u64 = 0x100_0000;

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryHeader(pub(crate) Vec<u8>);

impl EntryHeader {
    /// A header with no tail and no payload.
    pub(crate) fn new(kind: u16, sm: Sm, code_version: Version, flags: u64) -> Self {
        let suffix = match sm.suffix {
            Suffix::Plain => 0,
            Suffix::Specific => SPECIFIC,
            Suffix::Family => FAMILY,
        };
        let mut header = vec![0; FIXED_SIZE];
        put(&mut header, at::KIND, &kind.to_le_bytes());
        put(&mut header, at::VERSION, &ENTRY_VERSION.to_le_bytes());
        put(&mut header, at::CODE_MINOR, &code_version.1.to_le_bytes());
        put(&mut header, at::CODE_MAJOR, &code_version.0.to_le_bytes());
        put(&mut header, at::ARCH, &sm.number.to_le_bytes());
        put(&mut header, at::FLAGS, &(flags | suffix).to_le_bytes());
        Self(header)
    }

    pub fn kind_code(&self) -> u16 {
        self.0.u16_at(at::KIND)
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.kind_code() {
            PTX | RELOCATABLE_PTX => Kind::Ptx,
            CUBIN => Kind::Cubin,
            LTO_IR => Kind::LtoIr,
            TILE_IR => Kind::TileIr,
            _ => Kind::Unknown,
        }
    }

    pub(crate) fn version(&self) -> u16 {
        self.0.u16_at(at::VERSION)
    }

    /// In a group member, this is instead where its data starts in the group's unpacked payload.
    pub(crate) fn header_size(&self) -> u64 {
        self.0.u32_at(at::HEADER_SIZE).into()
    }

    pub(crate) fn payload_size(&self) -> u64 {
        self.0.u64_at(at::PAYLOAD_SIZE)
    }

    pub(crate) fn compressed_size(&self) -> u64 {
        self.0.u32_at(at::COMPRESSED_SIZE).into()
    }

    pub(crate) fn uncompressed_size(&self) -> u64 {
        self.0.u64_at(at::UNCOMPRESSED_SIZE)
    }

    pub fn code_version(&self) -> Version {
        Version(self.0.u16_at(at::CODE_MAJOR), self.0.u16_at(at::CODE_MINOR))
    }

    pub fn flags(&self) -> u64 {
        self.0.u64_at(at::FLAGS)
    }

    pub fn sm(&self) -> Sm {
        let suffix = match self.flags() {
            flags if flags & SPECIFIC != 0 => Suffix::Specific,
            flags if flags & FAMILY != 0 => Suffix::Family,
            _ => Suffix::Plain,
        };
        Sm {
            number: self.0.u32_at(at::ARCH),
            suffix,
        }
    }

    pub(crate) fn compression(&self) -> Compression {
        match self.flags() & (CODECS | OBFUSCATED) {
            0 => Compression::None,
            LZ4 => Compression::Lz4,
            ZSTD => Compression::Zstd,
            ZLIB => Compression::Zlib,
            flags if flags & OBFUSCATED != 0 => Compression::Obfuscated,
            _ => Compression::Unknown,
        }
    }

    /// False for a member of a group, although the group is compressed.
    pub fn is_compressed(&self) -> bool {
        self.flags() & CODECS != 0
    }

    /// Whether a driver must know zstd to read it. Obfuscated entries have a codec too.
    pub(crate) fn uses_zstd(&self) -> bool {
        self.flags() & ZSTD != 0
    }

    fn identifier_span(&self) -> Option<(u64, u64)> {
        let offset = self.0.u32_at(at::IDENTIFIER_OFFSET);
        (offset != 0).then(|| (offset.into(), self.0.u32_at(at::IDENTIFIER_LENGTH).into()))
    }

    fn extra_span(&self) -> Option<(u64, u64)> {
        let descriptor = self.0.u32_at(at::EXTRA_OFFSET) as usize;
        let offset = self.0.u32_at(descriptor);
        (descriptor != 0 && offset != 0)
            .then(|| (offset.into(), self.0.u32_at(descriptor + 4).into()))
    }

    pub fn identifier(&self) -> Option<&[u8]> {
        let (offset, length) = self.identifier_span()?;
        bytes::range(&self.0, offset, length).filter(|identifier| !identifier.is_empty())
    }

    /// The compiler options recorded with anything but a cubin.
    pub fn options(&self) -> Option<&[u8]> {
        let (offset, length) = self.extra_span().filter(|_| self.kind_code() != CUBIN)?;
        bytes::range(&self.0, offset, length)
    }

    /// The copy of a cubin's `.nv.compat` section, which follows one zero byte.
    pub fn compat_records(&self) -> Option<&[u8]> {
        let (offset, length) = self.extra_span().filter(|_| self.kind_code() == CUBIN)?;
        bytes::range(&self.0, offset + 1, length)
    }

    /// The length of the group member's header that starts `table`. It is stored nowhere.
    pub(crate) fn member_length(table: &[u8]) -> u64 {
        let end = |offset: u32, length: u32| match offset {
            0 => 0,
            _ => u64::from(offset) + (u64::from(length) + 1).next_multiple_of(8),
        };
        let descriptor = table.u32_at(at::EXTRA_OFFSET) as usize;
        let extra = if descriptor == 0 {
            0
        } else {
            end(table.u32_at(descriptor), table.u32_at(descriptor + 4))
        };
        end(
            table.u32_at(at::IDENTIFIER_OFFSET),
            table.u32_at(at::IDENTIFIER_LENGTH),
        )
        .max(extra)
        .max(FIXED_SIZE as u64)
    }

    pub(crate) fn append_identifier(&mut self, identifier: &[u8]) {
        self.set_u32(at::IDENTIFIER_OFFSET, self.0.len());
        self.set_u32(at::IDENTIFIER_LENGTH, identifier.len());
        self.0.extend([identifier, &[0]].concat());
        bytes::pad_to_8(&mut self.0);
    }

    /// Adds the descriptor and its data: options and a NUL, or for a cubin a NUL and its compatibility records.
    pub(crate) fn append_extra(&mut self, data: &[u8]) {
        let descriptor = self.0.len();
        self.set_u32(at::EXTRA_OFFSET, descriptor);
        self.0.extend(
            [descriptor as u32 + 8, data.len() as u32]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        self.0.extend(if self.kind_code() == CUBIN {
            [&[0], data].concat()
        } else {
            [data, &[0]].concat()
        });
        bytes::pad_to_8(&mut self.0);
    }

    /// Makes this a group's header, whose tail is the headers of its members.
    pub(crate) fn set_members(&mut self, members: &[Self]) {
        let table: Vec<u8> = members
            .iter()
            .flat_map(|member| member.0.iter().copied())
            .collect();
        self.0.truncate(FIXED_SIZE);
        self.set_u32(at::EXTRA_OFFSET, FIXED_SIZE);
        self.0.extend(
            [members.len() as u32, table.len() as u32 + 8]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        self.0.extend(table);
    }

    /// Describes a payload of `stored` bytes, not yet padded, that unpacks to `size`.
    pub(crate) fn set_payload(&mut self, compression: Compression, stored: usize, size: usize) {
        let codec = match compression {
            Compression::Lz4 => LZ4,
            Compression::Zstd => ZSTD,
            Compression::Zlib => ZLIB,
            _ => 0,
        };
        let flags = self.flags() & !CODECS | codec;
        put(&mut self.0, at::FLAGS, &flags.to_le_bytes());
        self.set_u32(at::HEADER_SIZE, self.0.len());
        put(
            &mut self.0,
            at::PAYLOAD_SIZE,
            &(stored.next_multiple_of(8) as u64).to_le_bytes(),
        );
        self.set_u32(at::COMPRESSED_SIZE, if codec == 0 { 0 } else { stored });
        put(
            &mut self.0,
            at::UNCOMPRESSED_SIZE,
            &(if codec == 0 { 0 } else { size as u64 }).to_le_bytes(),
        );
    }

    pub(crate) fn set_place_in_group(&mut self, offset: usize, size: usize) {
        self.set_payload(Compression::None, size, size);
        self.set_u32(at::HEADER_SIZE, offset);
    }

    fn set_u32(&mut self, offset: usize, value: usize) {
        put(&mut self.0, offset, &(value as u32).to_le_bytes());
    }

    /// Every field, named and formatted.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        #[rustfmt::skip]
        const FLAG_NAMES: [(u64, &str); 15] = [
            (IS_64_BIT, "64-bit"), (DEBUG, "debug"), (CUDA, "cuda"), (OPENCL, "opencl"), (LINUX, "linux"), (MAC, "mac"),
            (WINDOWS, "windows"), (ZLIB, "zlib"), (LZ4, "lz4"), (OTHER_CODEC, "unknown codec"), (ZSTD, "zstd"),
            (OBFUSCATED, "obfuscated"), (SPECIFIC, "a"), (FAMILY, "f"), (NEW_ISA, "sm_100 ISA"),
        ];
        let flags: Vec<_> = FLAG_NAMES
            .iter()
            .filter(|(bit, _)| self.flags() & bit != 0)
            .map(|(_, name)| *name)
            .collect();
        let number = |offset| self.0.u32_at(offset).to_string();
        let fixed = [
            ("kind", format!("{:#x}", self.kind_code())),
            ("version", format!("{:#06x}", self.version())),
            ("header_size", number(at::HEADER_SIZE)),
            ("payload_size", self.payload_size().to_string()),
            ("compressed_size", number(at::COMPRESSED_SIZE)),
            ("uncompressed_size", self.uncompressed_size().to_string()),
            ("code_version", self.code_version().to_string()),
            ("arch", number(at::ARCH)),
            (
                "flags",
                format!("{:#x} ({})", self.flags(), flags.join(", ")),
            ),
            ("extra_offset", number(at::EXTRA_OFFSET)),
            ("ident_offset", number(at::IDENTIFIER_OFFSET)),
            ("ident_length", number(at::IDENTIFIER_LENGTH)),
            (
                "obfuscation",
                format!("{:#x}", self.0.u64_at(at::OBFUSCATION)),
            ),
        ];
        let tail = [
            self.identifier()
                .map(|identifier| ("identifier", bytes::text(identifier))),
            self.options()
                .map(|options| ("options", bytes::text(options))),
            self.compat_records()
                .map(|records| ("compat", bytes::hex(records))),
        ];
        fixed
            .into_iter()
            .chain(tail.into_iter().flatten())
            .collect()
    }
}
