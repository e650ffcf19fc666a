//! The entries of the tables, in one form for every class and byte order.

use object::Endianness;
use object::elf::{self as abi, ProgramFlags, ProgramType, RelocationType};
use object::elf::{SectionFlags, SectionType, SymbolBind, SymbolType};
use object::read::elf::{ProgramHeader, SectionHeader, Sym};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Section {
    pub(super) name: u32,
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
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

impl Segment {
    pub(super) fn decode<P: ProgramHeader<Endian = Endianness>>(
        raw: &P,
        endian: Endianness,
    ) -> Self {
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
    pub(super) fn decode<S: SectionHeader<Endian = Endianness>>(
        raw: &S,
        endian: Endianness,
    ) -> Self {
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
            entry_size: raw.sh_entsize(endian).into(),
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
    pub(super) fn decode<S: Sym<Endian = Endianness>>(raw: &S, endian: Endianness) -> Self {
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
