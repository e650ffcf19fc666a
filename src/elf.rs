//! One view of ELF tables for hosts, cubins and AMD code objects, of any class and byte order.
//!
//! The `object` crate decodes the records. This view reads them by position, a part at a time, so
//! that a library of 500 MB is never in memory, and it still gives the segments of a file whose
//! section table is lost.

use std::borrow::Cow;

use object::elf::{self as abi, FileType, Machine, NoteType, ProgramFlags, ProgramType};
use object::elf::{RelocationType, SectionFlags, SectionType, SymbolBind, SymbolType};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader, Sym};
use object::{Endian, Endianness, pod};

use crate::bytes::{self, Fields};
use crate::error::{Error, Result};
use crate::source::{self, ReadAt};

type Elf32 = abi::FileHeader32<Endianness>;
type Elf64 = abi::FileHeader64<Endianness>;

pub(crate) const MAGIC: &[u8] = &abi::ELFMAG;
/// The size of the file header of either class, at most.
pub(crate) const HEADER_SIZE: u64 = size_of::<Elf64>() as u64;

/// Two section types of relocatable cubins that have a size but no bytes in the file.
const SHT_CUDA_GLOBAL: SectionType = SectionType(0x7000_0007);
const SHT_CUDA_SHARED: SectionType = SectionType(0x7000_000a);

/// Large libraries have megabytes of symbols and relocations, so they are read in parts.
const RECORDS_PER_READ: u64 = 4096;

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
    section_count: u64,
    names_index: abi::SymbolSection,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Section {
    name: u32,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Segment {
    pub kind: ProgramType,
    pub flags: ProgramFlags,
    pub offset: u64,
    pub address: u64,
    pub physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol {
    pub name: u32,
    pub kind: SymbolType,
    pub binding: SymbolBind,
    pub other: u8,
    pub home: SymbolHome,
    pub value: u64,
    pub size: u64,
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolHome {
    Undefined,
    Section(usize),
    /// `SHN_ABS`, `SHN_COMMON` and the like.
    Reserved(abi::SymbolSection),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RelocationTable {
    pub offset: u64,
    pub size: u64,
    pub has_addends: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    /// Where this record is in the file.
    pub record: u64,
    pub offset: u64,
    pub kind: RelocationType,
    pub symbol: u32,
    /// `None` when the addend is stored in the relocated word.
    pub addend: Option<i64>,
}

pub(crate) struct Note<'a> {
    pub owner: &'a [u8],
    pub kind: NoteType,
    pub content: &'a [u8],
}

pub(crate) struct Elf {
    pub header: Header,
    pub sections: Vec<Section>,
    pub segments: Vec<Segment>,
    names: Vec<u8>,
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
            section_count: header.e_shnum(endian).into(),
            names_index: header.e_shstrndx(endian),
        })
    }

    pub fn is_relocatable(&self) -> bool {
        self.kind == abi::ET_REL
    }

    pub fn pointer_width(&self) -> usize {
        if self.is_64 { 8 } else { 4 }
    }

    /// A field as wide as a pointer.
    pub fn word(&self, bytes: &[u8], offset: usize) -> u64 {
        if self.is_64 {
            self.endian.read_u64(bytes.array(offset))
        } else {
            self.endian.read_u32(bytes.array(offset)).into()
        }
    }

    fn record_size<Narrow, Wide>(&self) -> u64 {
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

    fn read_segments<R: ReadAt + ?Sized>(&self, data: &R) -> Result<Vec<Segment>> {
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

    fn read_sections<R: ReadAt + ?Sized>(&self, data: &R, count: u64) -> Result<Vec<Section>> {
        let size = count.saturating_mul(self.section_header_size());
        let table = read_part(data, "the ELF section table", self.sections_offset, size)?;
        Ok(if self.is_64 {
            self.decode(&table, Section::decode::<abi::SectionHeader64<_>>)
        } else {
            self.decode(&table, Section::decode::<abi::SectionHeader32<_>>)
        })
    }

    fn decode_symbols(&self, table: &[u8]) -> Vec<Symbol> {
        if self.is_64 {
            self.decode(table, Symbol::decode::<abi::Sym64<_>>)
        } else {
            self.decode(table, Symbol::decode::<abi::Sym32<_>>)
        }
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

impl Segment {
    fn decode<P: ProgramHeader<Endian = Endianness>>(raw: &P, endian: Endianness) -> Self {
        Self {
            kind: raw.p_type(endian),
            flags: raw.p_flags(endian),
            offset: raw.p_offset(endian).into(),
            address: raw.p_vaddr(endian).into(),
            physical_address: raw.p_paddr(endian).into(),
            file_size: raw.p_filesz(endian).into(),
            memory_size: raw.p_memsz(endian).into(),
            align: raw.p_align(endian).into(),
        }
    }

    pub fn is_load(&self) -> bool {
        self.kind == abi::PT_LOAD
    }

    pub fn has_flag(&self, flag: ProgramFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

impl Section {
    fn decode<S: SectionHeader<Endian = Endianness>>(raw: &S, endian: Endianness) -> Self {
        Self {
            name: raw.sh_name(endian),
            kind: raw.sh_type(endian),
            flags: raw.sh_flags(endian),
            address: raw.sh_addr(endian).into(),
            offset: raw.sh_offset(endian).into(),
            size: raw.sh_size(endian).into(),
            link: raw.sh_link(endian),
            info: raw.sh_info(endian),
            align: raw.sh_addralign(endian).into(),
        }
    }

    pub fn has_flag(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }

    pub fn relocation_table(&self) -> Option<RelocationTable> {
        let has_addends = match self.kind {
            abi::SHT_REL => false,
            abi::SHT_RELA => true,
            _ => return None,
        };
        Some(RelocationTable {
            offset: self.offset,
            size: self.size,
            has_addends,
        })
    }
}

impl Symbol {
    fn decode<S: Sym<Endian = Endianness>>(raw: &S, endian: Endianness) -> Self {
        let home = match raw.st_shndx(endian) {
            abi::SHN_UNDEF => SymbolHome::Undefined,
            reserved if reserved.0 >= abi::SHN_LORESERVE => SymbolHome::Reserved(reserved),
            index => SymbolHome::Section(index.0.into()),
        };
        Self {
            name: raw.st_name(endian),
            kind: raw.st_type(),
            binding: raw.st_bind(),
            other: raw.st_other().0,
            home,
            value: raw.st_value(endian).into(),
            size: raw.st_size(endian).into(),
        }
    }

    pub fn is_defined(&self) -> bool {
        self.home != SymbolHome::Undefined
    }

    pub fn section_index(&self) -> Option<usize> {
        match self.home {
            SymbolHome::Section(index) => Some(index),
            SymbolHome::Undefined | SymbolHome::Reserved(_) => None,
        }
    }
}

impl Elf {
    pub fn parse<R: ReadAt + ?Sized>(data: &R) -> Result<Self> {
        let header = Header::parse(&data.bytes(0, data.size().min(HEADER_SIZE))?)?;
        let mut elf = Self::without_sections(header, data)?;
        if header.sections_offset == 0 {
            return Ok(elf);
        }

        // Numbers that are too large for the file header are kept in the first section header.
        let first = header.read_sections(data, 1)?[0];
        let count = match header.section_count {
            0 => first.size,
            count => count,
        };
        let names_index = match header.names_index {
            abi::SHN_XINDEX => first.link as usize,
            index => index.0.into(),
        };

        elf.sections = header.read_sections(data, count)?;
        if names_index != 0 {
            let Some(names) = elf.sections.get(names_index) else {
                return Err(Error::damaged("has an ELF header that names a missing section").at(0));
            };
            elf.names = elf.data(data, names)?.into_owned();
        }
        Ok(elf)
    }

    pub fn without_sections<R: ReadAt + ?Sized>(header: Header, data: &R) -> Result<Self> {
        Ok(Self {
            header,
            segments: header.read_segments(data)?,
            sections: Vec::new(),
            names: Vec::new(),
        })
    }

    pub fn name(&self, section: &Section) -> &[u8] {
        bytes::string_at(&self.names, section.name.into())
    }

    pub fn section_named(&self, name: &str) -> Option<&Section> {
        self.sections
            .iter()
            .find(|section| self.name(section) == name.as_bytes())
    }

    pub fn section_of_kind(&self, kind: SectionType) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    pub fn section_of(&self, symbol: &Symbol) -> Option<&Section> {
        self.sections.get(symbol.section_index()?)
    }

    pub fn loads(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.is_load())
    }

    /// How many bytes of the file a section takes.
    pub fn file_size(&self, section: &Section) -> u64 {
        match section.kind {
            abi::SHT_NULL | abi::SHT_NOBITS => 0,
            SHT_CUDA_GLOBAL | SHT_CUDA_SHARED if self.header.machine == abi::EM_CUDA => 0,
            _ => section.size,
        }
    }

    pub fn data<'a, R: ReadAt + ?Sized>(
        &self,
        data: &'a R,
        section: &Section,
    ) -> Result<Cow<'a, [u8]>> {
        match self.file_size(section) {
            0 => Ok(Cow::Borrowed(&[])),
            size => read_part(data, "an ELF section", section.offset, size),
        }
    }

    /// The section that `section` links to: for a symbol table, its strings.
    pub fn linked_section(&self, section: &Section) -> Option<&Section> {
        self.sections.get(section.link as usize)
    }

    /// Visits each symbol of `table`, with its index.
    pub fn each_symbol<R: ReadAt + ?Sized>(
        &self,
        data: &R,
        table: &Section,
        mut visit: impl FnMut(usize, Symbol),
    ) -> Result<()> {
        // Section numbers that do not fit a symbol are in a table of their own.
        let large_numbers = match self.section_of_kind(abi::SHT_SYMTAB_SHNDX) {
            Some(section) => Some(self.data(data, section)?),
            None => None,
        };
        let step = self.header.symbol_size() * RECORDS_PER_READ;
        let mut index = 0;
        for done in (0..table.size).step_by(step as usize) {
            let start = table.offset.saturating_add(done);
            let part = read_part(data, "the symbol table", start, step.min(table.size - done))?;
            for mut symbol in self.header.decode_symbols(&part) {
                if symbol.home == SymbolHome::Reserved(abi::SHN_XINDEX)
                    && let Some(numbers) = &large_numbers
                {
                    symbol.home = SymbolHome::Section(numbers.u32_at(index * 4) as usize);
                }
                visit(index, symbol);
                index += 1;
            }
        }
        Ok(())
    }

    /// The symbols of the table of this kind. There are none if there is no such table.
    pub fn symbols<R: ReadAt + ?Sized>(&self, data: &R, kind: SectionType) -> Result<Vec<Symbol>> {
        let mut symbols = Vec::new();
        if let Some(table) = self.section_of_kind(kind) {
            self.each_symbol(data, table, |_, symbol| symbols.push(symbol))?;
        }
        Ok(symbols)
    }

    /// The strings of the symbol table of this kind, in a file that is in memory.
    pub fn symbol_names<'a>(&self, data: &'a [u8], kind: SectionType) -> &'a [u8] {
        let table = self.section_of_kind(kind);
        let Some(strings) = table.and_then(|table| self.linked_section(table)) else {
            return &[];
        };
        bytes::range(data, strings.offset, strings.size).unwrap_or_default()
    }

    /// Fails when an image is shorter than its own tables say.
    pub fn check_fits(&self, image: &[u8]) -> Result<()> {
        let extent = self.extent();
        if extent > image.size() {
            return Err(source::truncated(extent, image.size(), "image"));
        }
        Ok(())
    }

    /// Where the file ends by its own tables.
    pub fn extent(&self) -> u64 {
        let header = &self.header;
        let mut extent = header.record_size::<Elf32, Elf64>();
        let mut cover = |offset: u64, size: u64| {
            if size > 0 {
                extent = extent.max(offset.saturating_add(size));
            }
        };
        cover(
            header.segments_offset,
            self.segments.len() as u64 * header.segment_header_size(),
        );
        cover(
            header.sections_offset,
            self.sections.len() as u64 * header.section_header_size(),
        );
        for section in &self.sections {
            cover(section.offset, self.file_size(section));
        }
        if self.sections.is_empty() {
            for segment in &self.segments {
                cover(segment.offset, segment.file_size);
            }
        }
        extent
    }
}

/// The whole records at the start of `table`.
pub(crate) fn records<T: pod::Pod>(table: &[u8]) -> &[T] {
    match pod::slice_from_bytes(table, table.len() / size_of::<T>()) {
        Ok((records, _rest)) => records,
        Err(()) => &[],
    }
}

fn read_part<'a, R: ReadAt + ?Sized>(
    data: &'a R,
    part: &str,
    offset: u64,
    size: u64,
) -> Result<Cow<'a, [u8]>> {
    data.bytes(offset, size)
        .map_err(|error| error.within(part, offset))
}

/// The notes in a section of device code, up to the first that does not fit.
pub(crate) fn notes(section: &[u8]) -> impl Iterator<Item = Note<'_>> {
    const ALIGNMENT: u64 = 4;

    let notes = NoteIterator::<Elf64>::new(Endianness::Little, ALIGNMENT, section);
    notes
        .into_iter()
        .flatten()
        .map_while(std::result::Result::ok)
        .map(|note| Note {
            owner: note.name(),
            kind: note.n_type(Endianness::Little),
            content: note.desc(),
        })
}
