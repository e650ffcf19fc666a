//! A cubin's header, sections and relocations, for programs that print them.

use object::elf::SectionType;

use super::records::{CubinRecord, Records};
use super::{Cubin, header};
use crate::arch::{Sm, Version};
use crate::elf::RelocationTable;
use crate::error::{Error, Result};

/// The relocations that nvlink has applied, and keeps for tools. They have addends.
const SHT_CUDA_RESOLVED_RELA: SectionType = SectionType(0x7000_0003);

/// The ELF header of a [`Cubin`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CubinHeader {
    /// Whether it is of ELF's 64-bit class.
    pub is_64_bit: bool,
    /// One of ELF's `ET_` values.
    pub kind: u16,
    /// The version of NVIDIA's ELF ABI.
    pub abi: u8,
    /// `e_flags`.
    pub flags: u32,
    /// Its target, by the flags or the notes.
    pub sm: Sm,
    /// The CUDA release that built it.
    pub toolkit: Option<Version>,
}

/// One section of a [`Cubin`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CubinSection<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// `sh_type`.
    pub kind: u32,
    /// `sh_flags`.
    pub flags: u64,
    /// `sh_offset`.
    pub offset: u64,
    /// `sh_size`.
    pub size: u64,
    /// `sh_link`.
    pub link: u32,
    /// `sh_info`.
    pub info: u32,
    /// `sh_addralign`.
    pub align: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
    /// Its bytes. Shared memory and variables that start as zeros have none.
    pub data: &'a [u8],
}

/// One relocation of a [`Cubin`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CubinRelocation {
    /// The place in its section.
    pub offset: u64,
    /// One of NVIDIA's `R_CUDA_` values.
    pub kind: u32,
    /// The index of its symbol.
    pub symbol: u32,
    /// `None` in a table without addends.
    pub addend: Option<i64>,
}

impl<'a> CubinSection<'a> {
    /// The attributes of an `.nv.info` or `.nv.compat` section.
    pub fn records(&self) -> Result<Vec<CubinRecord<'a>>> {
        let mut rest = Records(self.data);
        let records = rest.by_ref().collect();
        if !rest.0.is_empty() {
            return Err(Error::damaged("has an attribute that is cut short").at(self.offset));
        }
        Ok(records)
    }
}

impl Cubin<'_> {
    /// Its ELF header.
    pub fn header(&self) -> CubinHeader {
        let elf_header = &self.elf.header;
        CubinHeader {
            is_64_bit: elf_header.is_64,
            kind: elf_header.kind.0,
            abi: elf_header.abi_version,
            flags: elf_header.flags,
            sm: header::target(&self.elf, self.bytes),
            toolkit: header::toolkit(&self.elf, self.bytes),
        }
    }

    /// Every section, with the null one that opens the table.
    pub fn sections(&self) -> impl Iterator<Item = CubinSection<'_>> {
        self.elf.sections.iter().map(|section| CubinSection {
            name: self.elf.name(section),
            kind: section.kind.0,
            flags: section.flags.0,
            offset: section.offset,
            size: section.size,
            link: section.link,
            info: section.info,
            align: section.align,
            entry_size: section.entry_size,
            data: self.data(section),
        })
    }

    /// The records of the section at `index`. There are none if it is no relocation table.
    pub fn relocations(&self, index: usize) -> Result<Vec<CubinRelocation>> {
        let table = match self.elf.sections.get(index) {
            Some(section) if section.kind == SHT_CUDA_RESOLVED_RELA => Some(RelocationTable {
                offset: section.offset,
                size: section.size,
                has_addends: true,
            }),
            Some(section) => section.relocation_table(),
            None => None,
        };
        let mut relocations = Vec::new();
        if let Some(table) = table {
            self.elf.header.each_relocation(self.bytes, table, |each| {
                relocations.push(CubinRelocation {
                    offset: each.offset,
                    kind: each.kind.0,
                    symbol: each.symbol,
                    addend: each.addend,
                })
            })?;
        }
        Ok(relocations)
    }
}
