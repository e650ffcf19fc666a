//! The file header, which says how the tables are encoded.

use object::elf::{self as abi, FileType, Machine, RelocationType};
use object::read::elf::FileHeader;
use object::{Endian, Endianness, pod};

use super::{Elf32, Elf64, RECORDS_PER_READ, read_part, records};
use super::{Relocation, RelocationTable, Section, Segment, Symbol};
use crate::bytes::Fields;
use crate::error::{Error, Result};
use crate::source::ReadAt;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub is_64: bool,
    pub endian: Endianness,
    pub abi_version: u8,
    pub kind: FileType,
    pub machine: Machine,
    pub version: u32,
    pub flags: u32,
    pub segments_offset: u64,
    pub segment_count: u64,
    pub sections_offset: u64,
    section_entry_size: u64,
    pub(super) section_count: u64,
    pub(super) names_index: abi::SymbolSection,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::parse_as::<Elf64>(bytes)
            .or_else(|| Self::parse_as::<Elf32>(bytes))
            .ok_or_else(|| Error::damaged("has a truncated or invalid ELF header").at(0))
    }

    fn parse_as<H: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Option<Self> {
        let header = H::parse(bytes).ok()?;
        let endian = header.endian().ok()?;
        Some(Self {
            is_64: header.is_type_64(),
            endian,
            abi_version: header.e_ident().abi_version,
            kind: header.e_type(endian),
            machine: header.e_machine(endian),
            version: header.e_version(endian),
            flags: header.e_flags(endian).0,
            segments_offset: header.e_phoff(endian).into(),
            segment_count: header.e_phnum(endian).into(),
            sections_offset: header.e_shoff(endian).into(),
            section_entry_size: header.e_shentsize(endian).into(),
            section_count: header.e_shnum(endian).into(),
            names_index: header.e_shstrndx(endian),
        })
    }

    /// Whether it is that of a cubin or an AMD code object.
    pub fn is_for_gpu(&self) -> bool {
        matches!(self.machine, abi::EM_CUDA | abi::EM_AMDGPU)
    }

    pub fn is_relocatable(&self) -> bool {
        self.kind == abi::ET_REL
    }

    /// Whether its last fields are as they must be. Compressed data keeps only a header's start.
    pub fn describes_sections(&self) -> bool {
        self.sections_offset > 0
            && self.section_entry_size == self.section_header_size()
            && u64::from(self.names_index.0) < self.section_count
    }

    pub fn pointer_width(&self) -> usize {
        if self.is_64 { 8 } else { 4 }
    }

    /// A field as wide as a pointer.
    #[inline]
    pub fn word(&self, bytes: &[u8], offset: usize) -> u64 {
        if self.is_64 {
            self.endian.read_u64(bytes.array(offset))
        } else {
            self.endian.read_u32(bytes.array(offset)).into()
        }
    }

    pub(super) fn record_size<Narrow, Wide>(&self) -> u64 {
        let size = if self.is_64 {
            size_of::<Wide>()
        } else {
            size_of::<Narrow>()
        };
        size as u64
    }

    pub fn symbol_size(&self) -> u64 {
        self.record_size::<abi::Sym32<Endianness>, abi::Sym64<Endianness>>()
    }

    pub fn section_header_size(&self) -> u64 {
        self.record_size::<abi::SectionHeader32<Endianness>, abi::SectionHeader64<Endianness>>()
    }

    pub fn segment_header_size(&self) -> u64 {
        self.record_size::<abi::ProgramHeader32<Endianness>, abi::ProgramHeader64<Endianness>>()
    }

    pub(super) fn read_segments<R: ReadAt + ?Sized>(&self, data: &R) -> Result<Vec<Segment>> {
        if self.segments_offset == 0 || self.segment_count == 0 {
            return Ok(Vec::new());
        }
        let size = self.segment_count * self.segment_header_size();
        let table = read_part(
            data,
            "the ELF program header table",
            self.segments_offset,
            size,
        )?;
        Ok(if self.is_64 {
            self.decode(&table, Segment::decode::<abi::ProgramHeader64<_>>)
        } else {
            self.decode(&table, Segment::decode::<abi::ProgramHeader32<_>>)
        })
    }

    pub(super) fn read_sections<R: ReadAt + ?Sized>(
        &self,
        data: &R,
        count: u64,
    ) -> Result<Vec<Section>> {
        let size = count.saturating_mul(self.section_header_size());
        let table = read_part(data, "the ELF section table", self.sections_offset, size)?;
        Ok(if self.is_64 {
            self.decode(&table, Section::decode::<abi::SectionHeader64<_>>)
        } else {
            self.decode(&table, Section::decode::<abi::SectionHeader32<_>>)
        })
    }

    pub(super) fn decode_symbols(&self, table: &[u8]) -> impl Iterator<Item = Symbol> {
        let (narrow, wide): (&[abi::Sym32<_>], &[abi::Sym64<_>]) = if self.is_64 {
            (&[], records(table))
        } else {
            (records(table), &[])
        };
        let narrow = narrow.iter().map(|raw| Symbol::decode(raw, self.endian));
        narrow.chain(wide.iter().map(|raw| Symbol::decode(raw, self.endian)))
    }

    fn decode<Raw: pod::Pod, T>(
        &self,
        table: &[u8],
        decode: impl Fn(&Raw, Endianness) -> T,
    ) -> Vec<T> {
        records(table)
            .iter()
            .map(|raw| decode(raw, self.endian))
            .collect()
    }

    pub fn each_relocation<R: ReadAt + ?Sized>(
        &self,
        data: &R,
        table: RelocationTable,
        mut visit: impl FnMut(Relocation),
    ) -> Result<()> {
        let words = if table.has_addends { 3 } else { 2 };
        let record_size = words * self.pointer_width();
        let step = record_size as u64 * RECORDS_PER_READ;
        for done in (0..table.size).step_by(step as usize) {
            let start = table.offset.saturating_add(done);
            let part = read_part(
                data,
                "the relocation table",
                start,
                step.min(table.size - done),
            )?;
            for (index, record) in part.chunks_exact(record_size).enumerate() {
                let position = start + (index * record_size) as u64;
                visit(self.decode_relocation(record, position, table));
            }
        }
        Ok(())
    }

    #[inline]
    fn decode_relocation(
        &self,
        record: &[u8],
        position: u64,
        table: RelocationTable,
    ) -> Relocation {
        let width = self.pointer_width();
        let info = self.word(record, width);
        let addend = self.word(record, 2 * width);
        let (symbol, kind, addend) = if self.is_64 {
            (info >> 32, info as u32, addend as i64)
        } else {
            (info >> 8, info as u32 & 0xff, i64::from(addend as i32))
        };
        Relocation {
            record: position,
            offset: self.word(record, 0),
            kind: RelocationType(kind),
            symbol: symbol as u32,
            addend: table.has_addends.then_some(addend),
        }
    }
}
