//! One view of ELF tables for hosts, cubins and AMD code objects, whatever their class and byte order.

use std::borrow::Cow;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endian, Endianness, elf as raw, pod};

use crate::bytes::{self, Fields};
use crate::error::{Error, Result};
use crate::source::ReadAt;

pub const MAGIC: &[u8] = b"\x7fELF";
pub const ET_REL: u16 = 1;
pub const ET_EXEC: u16 = 2;
pub const ET_DYN: u16 = 3;
pub const EM_386: u16 = 3;
pub const EM_X86_64: u16 = 62;
pub const EM_AARCH64: u16 = 183;
pub const EM_CUDA: u16 = 190;
pub const EM_INTELGT: u16 = 205;
pub const EM_AMDGPU: u16 = 224;
pub const SHT_SYMTAB: u32 = 2;
pub const SHT_RELA: u32 = 4;
pub const SHT_NOTE: u32 = 7;
pub const SHT_NOBITS: u32 = 8;
pub const SHT_REL: u32 = 9;
pub const SHT_DYNSYM: u32 = 11;
const SHT_SYMTAB_SHNDX: u32 = 18;
pub const SHF_ALLOC: u64 = 2;
pub const SHF_EXECINSTR: u64 = 4;
pub const PT_LOAD: u32 = 1;
pub const PT_DYNAMIC: u32 = 2;
pub const STT_FUNC: u8 = 2;
pub const STT_SECTION: u8 = 3;
pub const STT_FILE: u8 = 4;
/// Added to the reserved section numbers of symbols, so that they cannot collide with real extended ones.
pub const RESERVED_SECTIONS: u32 = 0xffff_0000;

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub is_64: bool,
    pub endian: Endianness,
    pub abi_version: u8,
    pub kind: u16,
    pub machine: u16,
    pub version: u32,
    pub flags: u32,
    pub segments_offset: u64,
    pub segment_count: u64,
    pub sections_offset: u64,
    section_count: u64,
    names_index: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Section {
    name: u32,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub name: u32,
    pub kind: u8,
    pub binding: u8,
    pub other: u8,
    pub section: u32,
    pub value: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// Where this record is in the file.
    pub record: u64,
    pub offset: u64,
    pub kind: u32,
    pub symbol: u32,
    /// `None` when the addend is stored in the relocated word.
    pub addend: Option<i64>,
}

pub struct Elf {
    pub header: Header,
    pub sections: Vec<Section>,
    pub segments: Vec<Segment>,
    names: Vec<u8>,
}

type Elf32 = raw::FileHeader32<Endianness>;
type Elf64 = raw::FileHeader64<Endianness>;

impl Header {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        fn parse<H: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Option<Header> {
            let header = H::parse(bytes).ok()?;
            let endian = header.endian().ok()?;
            Some(Header {
                is_64: header.is_type_64(),
                endian,
                abi_version: header.e_ident().abi_version,
                kind: header.e_type(endian).0,
                machine: header.e_machine(endian).0,
                version: header.e_version(endian),
                flags: header.e_flags(endian).0,
                segments_offset: header.e_phoff(endian).into(),
                segment_count: header.e_phnum(endian).into(),
                sections_offset: header.e_shoff(endian).into(),
                section_count: header.e_shnum(endian).into(),
                names_index: header.e_shstrndx(endian).0.into(),
            })
        }
        let header = parse::<Elf64>(bytes).or_else(|| parse::<Elf32>(bytes));
        header.ok_or_else(|| Error::at(0, "has a cut or invalid ELF header"))
    }

    /// The width of a pointer.
    pub fn width(&self) -> usize {
        if self.is_64 { 8 } else { 4 }
    }

    pub fn word(&self, bytes: &[u8], offset: usize) -> u64 {
        match self.is_64 {
            true => self.endian.read_u64(bytes.array(offset)),
            false => self.endian.read_u32(bytes.array(offset)).into(),
        }
    }

    fn size_by_class(&self, size_32: u64, size_64: u64) -> u64 {
        if self.is_64 { size_64 } else { size_32 }
    }

    pub fn symbol_size(&self) -> u64 {
        self.size_by_class(16, 24)
    }

    pub fn section_header_size(&self) -> u64 {
        self.size_by_class(40, 64)
    }

    fn segment_header_size(&self) -> u64 {
        self.size_by_class(32, 56)
    }

    pub fn segments<R: ReadAt + ?Sized>(&self, data: &R) -> Result<Vec<Segment>> {
        fn convert<P: ProgramHeader<Endian = Endianness>>(raw: &P, endian: Endianness) -> Segment {
            Segment {
                kind: raw.p_type(endian).0,
                flags: raw.p_flags(endian).0,
                offset: raw.p_offset(endian).into(),
                address: raw.p_vaddr(endian).into(),
                physical_address: raw.p_paddr(endian).into(),
                file_size: raw.p_filesz(endian).into(),
                memory_size: raw.p_memsz(endian).into(),
                align: raw.p_align(endian).into(),
            }
        }
        if self.segments_offset == 0 || self.segment_count == 0 {
            return Ok(Vec::new());
        }
        let table = data.bytes(
            self.segments_offset,
            self.segment_count * self.segment_header_size(),
        );
        let table = table
            .map_err(|error| error.within("the ELF program header table", self.segments_offset))?;
        Ok(match self.is_64 {
            true => records::<raw::ProgramHeader64<_>>(&table)
                .iter()
                .map(|raw| convert(raw, self.endian))
                .collect(),
            false => records::<raw::ProgramHeader32<_>>(&table)
                .iter()
                .map(|raw| convert(raw, self.endian))
                .collect(),
        })
    }

    fn sections<R: ReadAt + ?Sized>(&self, data: &R, count: u64) -> Result<Vec<Section>> {
        fn convert<S: SectionHeader<Endian = Endianness>>(raw: &S, endian: Endianness) -> Section {
            Section {
                name: raw.sh_name(endian),
                kind: raw.sh_type(endian).0,
                flags: raw.sh_flags(endian).0,
                address: raw.sh_addr(endian).into(),
                offset: raw.sh_offset(endian).into(),
                size: raw.sh_size(endian).into(),
                link: raw.sh_link(endian),
                info: raw.sh_info(endian),
                align: raw.sh_addralign(endian).into(),
            }
        }
        let table = data.bytes(
            self.sections_offset,
            count.saturating_mul(self.section_header_size()),
        );
        let table =
            table.map_err(|error| error.within("the ELF section table", self.sections_offset))?;
        Ok(match self.is_64 {
            true => records::<raw::SectionHeader64<_>>(&table)
                .iter()
                .map(|raw| convert(raw, self.endian))
                .collect(),
            false => records::<raw::SectionHeader32<_>>(&table)
                .iter()
                .map(|raw| convert(raw, self.endian))
                .collect(),
        })
    }

    /// Decodes symbol records. An extended section number is left as `RESERVED_SECTIONS + 0xffff`.
    pub fn symbols(&self, table: &[u8]) -> Vec<Symbol> {
        fn convert<S: Sym<Endian = Endianness>>(raw: &S, endian: Endianness) -> Symbol {
            let section = u32::from(raw.st_shndx(endian).0);
            Symbol {
                name: raw.st_name(endian),
                kind: raw.st_type().0,
                binding: raw.st_bind().0,
                other: raw.st_other().0,
                section: if section >= 0xff00 {
                    RESERVED_SECTIONS + section
                } else {
                    section
                },
                value: raw.st_value(endian).into(),
                size: raw.st_size(endian).into(),
            }
        }
        match self.is_64 {
            true => records::<raw::Sym64<_>>(table)
                .iter()
                .map(|raw| convert(raw, self.endian))
                .collect(),
            false => records::<raw::Sym32<_>>(table)
                .iter()
                .map(|raw| convert(raw, self.endian))
                .collect(),
        }
    }

    /// Visits the records of a relocation table, a part at a time: large libraries have megabytes of them.
    pub fn each_relocation<R: ReadAt + ?Sized>(
        &self,
        data: &R,
        table: RelocationTable,
        mut visit: impl FnMut(Relocation),
    ) -> Result<()> {
        let width = self.width();
        let record_size = width * if table.has_addends { 3 } else { 2 };
        let step = record_size as u64 * 4096;
        for done in (0..table.size).step_by(step as usize) {
            let start = table.offset.saturating_add(done);
            let part = data.bytes(start, step.min(table.size - done));
            let part = part.map_err(|error| error.within("the relocation table", table.offset))?;
            for (index, record) in part.chunks_exact(record_size).enumerate() {
                let info = self.word(record, width);
                let (symbol, kind) = if self.is_64 {
                    (info >> 32, info as u32)
                } else {
                    (info >> 8, info as u32 & 0xff)
                };
                let addend = self.word(record, 2 * width);
                let addend = if self.is_64 {
                    addend as i64
                } else {
                    i64::from(addend as i32)
                };
                visit(Relocation {
                    record: start + (index * record_size) as u64,
                    offset: self.word(record, 0),
                    kind,
                    symbol: symbol as u32,
                    addend: table.has_addends.then_some(addend),
                });
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RelocationTable {
    pub offset: u64,
    pub size: u64,
    pub has_addends: bool,
}

impl Section {
    pub fn relocation_table(&self) -> Option<RelocationTable> {
        let table = RelocationTable {
            offset: self.offset,
            size: self.size,
            has_addends: self.kind == SHT_RELA,
        };
        matches!(self.kind, SHT_REL | SHT_RELA).then_some(table)
    }
}

fn records<T: pod::Pod>(table: &[u8]) -> &[T] {
    pod::slice_from_bytes(table, table.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

impl Elf {
    pub fn parse<R: ReadAt + ?Sized>(data: &R) -> Result<Self> {
        let header = Header::parse(&data.bytes(0, data.size().min(64))?)?;
        let mut elf = Self::without_sections(header, data)?;
        if header.sections_offset == 0 {
            return Ok(elf);
        }
        let first = header.sections(data, 1)?[0];
        let count = if header.section_count == 0 {
            first.size
        } else {
            header.section_count
        };
        elf.sections = header.sections(data, count)?;
        let names_index = if header.names_index == 0xffff {
            first.link
        } else {
            header.names_index
        };
        if names_index != 0 {
            let names = elf.sections.get(names_index as usize);
            let names = names
                .ok_or_else(|| Error::at(0, "has an ELF header that names a missing section"))?;
            elf.names = elf.data(data, names)?.into_owned();
        }
        Ok(elf)
    }

    pub fn without_sections<R: ReadAt + ?Sized>(header: Header, data: &R) -> Result<Self> {
        Ok(Self {
            header,
            segments: header.segments(data)?,
            sections: Vec::new(),
            names: Vec::new(),
        })
    }

    pub fn name(&self, section: &Section) -> &[u8] {
        bytes::string_at(&self.names, section.name.into())
    }

    pub fn named(&self, name: &str) -> Option<&Section> {
        self.sections
            .iter()
            .find(|section| self.name(section) == name.as_bytes())
    }

    /// How many bytes of the file a section takes. Relocatable cubins have two data-less types of their own.
    pub fn file_size(&self, section: &Section) -> u64 {
        let is_cubin_space =
            self.header.machine == EM_CUDA && matches!(section.kind, 0x7000_0007 | 0x7000_000a);
        if matches!(section.kind, 0 | SHT_NOBITS) || is_cubin_space {
            0
        } else {
            section.size
        }
    }

    pub fn data<'a, R: ReadAt + ?Sized>(
        &self,
        data: &'a R,
        section: &Section,
    ) -> Result<Cow<'a, [u8]>> {
        match self.file_size(section) {
            0 => Ok(Cow::Borrowed(&[])),
            size => data
                .bytes(section.offset, size)
                .map_err(|error| error.within("an ELF section", section.offset)),
        }
    }

    /// The contents of the section that `section` links to: for a symbol table, its strings.
    pub fn linked_data<'a, R: ReadAt + ?Sized>(
        &self,
        data: &'a R,
        section: &Section,
    ) -> Result<Cow<'a, [u8]>> {
        self.sections
            .get(section.link as usize)
            .map_or(Ok(Cow::Borrowed(&[])), |linked| self.data(data, linked))
    }

    pub fn symbol_table(&self, kind: u32) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    /// Visits a symbol table a part at a time, with extended section numbers resolved.
    pub fn each_symbol<R: ReadAt + ?Sized>(
        &self,
        data: &R,
        table: &Section,
        mut visit: impl FnMut(usize, Symbol),
    ) -> Result<()> {
        let extended = self
            .symbol_table(SHT_SYMTAB_SHNDX)
            .map(|section| self.data(data, section))
            .transpose()?;
        let step = self.header.symbol_size() * 4096;
        let mut index = 0;
        for done in (0..table.size).step_by(step as usize) {
            let part = data.bytes(
                table.offset.saturating_add(done),
                step.min(table.size - done),
            );
            for mut symbol in self
                .header
                .symbols(&part.map_err(|e| e.within("the symbol table", table.offset))?)
            {
                if let Some(extended) = extended
                    .as_ref()
                    .filter(|_| symbol.section == RESERVED_SECTIONS + 0xffff)
                {
                    symbol.section = extended.u32_at(index * 4);
                }
                visit(index, symbol);
                index += 1;
            }
        }
        Ok(())
    }

    pub fn symbols<R: ReadAt + ?Sized>(&self, data: &R, table: &Section) -> Result<Vec<Symbol>> {
        let mut symbols = Vec::new();
        self.each_symbol(data, table, |_, symbol| symbols.push(symbol))?;
        Ok(symbols)
    }

    /// Where the file ends by its own tables.
    pub fn extent(&self) -> u64 {
        let header = &self.header;
        let tables = [
            (0, header.size_by_class(52, 64)),
            (
                header.segments_offset,
                self.segments.len() as u64 * header.segment_header_size(),
            ),
            (
                header.sections_offset,
                self.sections.len() as u64 * header.section_header_size(),
            ),
        ];
        let sections = self
            .sections
            .iter()
            .map(|section| (section.offset, self.file_size(section)));
        let segments = self.segments.iter().filter(|_| self.sections.is_empty());
        let parts = tables
            .into_iter()
            .chain(sections)
            .chain(segments.map(|part| (part.offset, part.file_size)));
        parts
            .filter(|&(_, size)| size > 0)
            .map(|(offset, size)| offset.saturating_add(size))
            .max()
            .unwrap_or(0)
    }
}

/// The notes of a note section, as (owner, type, descriptor). The walk stops at one that does not fit.
pub fn notes(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], u32, &[u8])> {
    std::iter::from_fn(move || {
        bytes.get(..12)?;
        let (name_size, size) = (u64::from(bytes.u32_at(0)), u64::from(bytes.u32_at(4)));
        let start = 12 + name_size.next_multiple_of(4);
        let owner = bytes::until_nul(bytes::range(bytes, 12, name_size)?);
        let note = (owner, bytes.u32_at(8), bytes::range(bytes, start, size)?);
        bytes = bytes
            .get((start + size.next_multiple_of(4)) as usize..)
            .unwrap_or_default();
        Some(note)
    })
}
