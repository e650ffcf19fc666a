//! One view of ELF tables for hosts, cubins and AMD code objects, of any class and byte order.
//!
//! The `object` crate decodes the records. This view reads them by position, a part at a time, so
//! that a library of 500 MB is never in memory, and it still gives the segments of a file whose
//! section table is lost.

mod entries;
mod header;
mod soundness;

use std::borrow::Cow;

use object::elf::{self as abi, NoteType, SectionType};
use object::read::elf::NoteIterator;
use object::{Endianness, pod};

use crate::bytes::{self, Fields};
use crate::error::{Error, Result};
use crate::source::{self, ReadAt};
pub(crate) use entries::{Relocation, RelocationTable, Section, Segment, Symbol, SymbolHome};
pub(crate) use header::Header;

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

pub(crate) struct Note<'a> {
    pub owner: &'a [u8],
    pub kind: NoteType,
    pub content: &'a [u8],
}

pub(crate) struct Elf<'a> {
    pub header: Header,
    pub sections: Vec<Section>,
    pub segments: Vec<Segment>,
    /// The sections' names. They take a twentieth of a cubin, so they are not copied.
    names: Cow<'a, [u8]>,
}

impl<'d> Elf<'d> {
    pub fn parse<R: ReadAt + ?Sized>(data: &'d R) -> Result<Self> {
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
            elf.names = elf.data(data, names)?;
        }
        elf.check_sections()?;
        Ok(elf)
    }

    pub fn without_sections<R: ReadAt + ?Sized>(header: Header, data: &R) -> Result<Self> {
        Ok(Self {
            header,
            segments: header.read_segments(data)?,
            sections: Vec::new(),
            names: Cow::default(),
        })
    }

    /// The same tables, which no longer borrow from the file.
    pub fn into_owned(self) -> Elf<'static> {
        Elf {
            names: self.names.into_owned().into(),
            ..self
        }
    }

    pub fn name(&self, section: &Section) -> &[u8] {
        bytes::string_at(&self.names, section.name.into())
    }

    /// The name's first bytes. A cubin's sections are named after kernels, at any length.
    pub fn start_of_name(&self, section: &Section, length: usize) -> &[u8] {
        let rest = self.names.get(section.name as usize..).unwrap_or_default();
        let start = bytes::start(rest, length);
        let end = start.iter().position(|&byte| byte == 0);
        &start[..end.unwrap_or(start.len())]
    }

    pub fn section_named(&self, name: &str) -> Option<&Section> {
        self.sections
            .iter()
            .find(|section| self.start_of_name(section, name.len() + 1) == name.as_bytes())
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

    /// The kind of the table that has all the symbols. A stripped file keeps only the dynamic one.
    pub fn fullest_symbol_table(&self) -> SectionType {
        match self.section_of_kind(abi::SHT_SYMTAB) {
            Some(_) => abi::SHT_SYMTAB,
            None => abi::SHT_DYNSYM,
        }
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
