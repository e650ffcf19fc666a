//! ELF objects, libraries and executables as hosts.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use object::Endian;
use object::elf::{self as abi, DynamicTag};

use super::layout::{Fixup, Fixups, Layout, Region, Section, object_address};
use crate::bytes;
use crate::elf::{Elf, RelocationTable, Symbol};
use crate::error::{Error, Result};
use crate::source::{Source, truncated_file};

const LARGEST_DYNAMIC_TABLE: u64 = 1 << 20;

pub(super) fn describe(file: &Source, elf: &Elf) -> String {
    let machine = match elf.header.machine {
        abi::EM_386 => "i386".into(),
        abi::EM_X86_64 => "x86-64".into(),
        abi::EM_AARCH64 => "AArch64".into(),
        abi::EM_PPC64 => "POWER".into(),
        abi::EM_ARM => "Arm".into(),
        abi::EM_RISCV => "RISC-V".into(),
        other => format!("machine {}", other.0),
    };
    let kind = match elf.header.kind {
        abi::ET_REL => "object",
        abi::ET_DYN if !is_pie(file, elf) => "shared library",
        abi::ET_DYN | abi::ET_EXEC => "executable",
        _ => "file",
    };
    format!("ELF {machine} {kind}")
}

fn is_pie(file: &Source, elf: &Elf) -> bool {
    let tags = dynamic_tags(file, elf).unwrap_or_default();
    tags.get(&abi::DT_FLAGS_1)
        .is_some_and(|flags| flags & abi::DF_1_PIE.0 != 0)
}

/// Fails when the file is shorter than its own tables say, or has lost the last table that it had.
pub(super) fn check_whole(file: &Source, elf: &Elf) -> Result<()> {
    if elf.extent() > file.len() {
        return Err(truncated_file(elf.extent(), file.len()).within("the ELF header", 0));
    }
    // Without sections, only its relocations tell a program's own code from embedded code.
    let mut segments = elf.segments.iter();
    if elf.sections.is_empty()
        && let Some(dynamic) = segments.find(|segment| segment.kind == abi::PT_DYNAMIC)
        && !dynamic_tags(file, elf)?.contains_key(&abi::DT_STRTAB)
    {
        let error = Error::damaged("is blank (unfinished download?)");
        return Err(error.within("the dynamic table", dynamic.offset));
    }
    Ok(())
}

pub(super) fn layout<'a>(file: &'a Source, elf: &'a Elf<'a>) -> Layout<'a> {
    let mut sections = Vec::new();
    for section in &elf.sections {
        sections.push(Section {
            name: bytes::text(elf.name(section)).into(),
            offset: section.offset,
            size: elf.file_size(section),
        });
    }
    let is_object = elf.header.is_relocatable();
    let regions = if is_object {
        object_regions(elf)
    } else {
        loaded_regions(elf)
    };

    let mut layout = Layout::new(file, sections, regions, elf.header.pointer_width());
    layout.stores_addresses = !is_object;
    layout.has_plain_pointers = elf.header.endian.is_little_endian();
    layout.read_fixups = if is_object {
        Box::new(|_| object_fixups(file, elf))
    } else {
        Box::new(|slots| dynamic_fixups(file, elf, slots))
    };
    layout
}

fn object_regions(elf: &Elf) -> Vec<Region> {
    let mut regions = Vec::new();
    for (index, section) in elf.sections.iter().enumerate() {
        if !section.has_flag(abi::SHF_EXECINSTR) {
            regions.push(Region {
                address: object_address(index as u64),
                offset: section.offset,
                file_size: elf.file_size(section),
                memory_size: section.size,
            });
        }
    }
    regions
}

fn loaded_regions(elf: &Elf) -> Vec<Region> {
    let mut regions = Vec::new();
    for load in elf.loads() {
        regions.push(Region {
            address: load.address,
            offset: load.offset,
            file_size: load.file_size,
            memory_size: load.memory_size,
        });
    }
    regions
}

/// The address of a symbol, in the layout's terms. `None` when another file defines it.
pub(super) fn symbol_address(elf: &Elf, symbol: &Symbol) -> Option<u64> {
    if !symbol.is_defined() {
        return None;
    }
    match symbol.section_index() {
        Some(index) if elf.header.is_relocatable() => {
            Some(object_address(index as u64).wrapping_add(symbol.value))
        }
        _ => Some(symbol.value),
    }
}

/// The relocations of an object's data sections.
fn object_fixups(file: &Source, elf: &Elf) -> Result<Fixups> {
    let symbols = elf.symbols(file, abi::SHT_SYMTAB)?;
    let mut fixups = Vec::new();
    for section in &elf.sections {
        let (Some(table), Some(patched)) = (
            section.relocation_table(),
            elf.sections.get(section.info as usize),
        ) else {
            continue;
        };
        if !patched.has_flag(abi::SHF_ALLOC) || patched.has_flag(abi::SHF_EXECINSTR) {
            continue;
        }
        elf.header.each_relocation(file, table, |relocation| {
            let slot = object_address(section.info.into()).wrapping_add(relocation.offset);
            let symbol = symbols.get(relocation.symbol as usize);
            let base = symbol.and_then(|symbol| symbol_address(elf, symbol));
            fixups.push((slot, fixup(base, relocation.addend)));
        })?;
    }
    Ok(fixups)
}

/// RELR needs no fixups, because its slots hold their addresses.
fn dynamic_fixups(file: &Source, elf: &Elf, slots: RangeInclusive<u64>) -> Result<Fixups> {
    let mut fixups = Vec::new();
    let mut by_symbol = Vec::new();
    for table in dynamic_relocations(file, elf)? {
        elf.header.each_relocation(file, table, |relocation| {
            if !slots.contains(&relocation.offset) {
                return;
            }
            match relocation.symbol {
                // A relative relocation counts from where the file is loaded.
                0 => fixups.push((relocation.offset, fixup(Some(0), relocation.addend))),
                _ => by_symbol.push(relocation),
            }
        })?;
    }
    if by_symbol.is_empty() {
        return Ok(fixups);
    }

    let symbols = elf.symbols(file, abi::SHT_DYNSYM)?;
    for relocation in by_symbol {
        let symbol = symbols.get(relocation.symbol as usize);
        let base = symbol.and_then(|symbol| symbol_address(elf, symbol));
        fixups.push((relocation.offset, fixup(base, relocation.addend)));
    }
    Ok(fixups)
}

fn fixup(base: Option<u64>, addend: Option<i64>) -> Fixup {
    match (base, addend) {
        (Some(base), Some(addend)) => Fixup::Address(base.wrapping_add_signed(addend)),
        (Some(base), None) => Fixup::Base(base),
        (None, _) => Fixup::External,
    }
}

fn dynamic_tags(file: &Source, elf: &Elf) -> Result<HashMap<DynamicTag, u64>> {
    Ok(dynamic_entries(file, elf)?.into_iter().collect())
}

/// The tags and values of the dynamic table, in order.
pub(crate) fn dynamic_entries(file: &Source, elf: &Elf) -> Result<Vec<(DynamicTag, u64)>> {
    let mut tags = Vec::new();
    let Some(segment) = elf
        .segments
        .iter()
        .find(|segment| segment.kind == abi::PT_DYNAMIC)
    else {
        return Ok(tags);
    };
    let table = file.peek(segment.offset, segment.file_size.min(LARGEST_DYNAMIC_TABLE))?;
    let width = elf.header.pointer_width();
    for record in table.chunks_exact(2 * width) {
        let tag = DynamicTag(elf.header.word(record, 0) as i64);
        if tag == abi::DT_NULL {
            break;
        }
        tags.push((tag, elf.header.word(record, width)));
    }
    Ok(tags)
}

/// Where the byte that is loaded at `address` lies in the file.
pub(crate) fn offset_of(elf: &Elf, address: u64) -> Option<u64> {
    for load in elf.loads() {
        if let Some(distance) = address.checked_sub(load.address)
            && distance < load.file_size
        {
            return load.offset.checked_add(distance);
        }
    }
    None
}

/// The file offset and the size of the table that two dynamic tags describe.
///
/// The loader finds its tables this way, so section headers are not needed.
pub(crate) fn dynamic_table(
    file: &Source,
    elf: &Elf,
    address_tag: DynamicTag,
    size_tag: DynamicTag,
) -> Result<Option<(u64, u64)>> {
    let tags = dynamic_tags(file, elf)?;
    let offset = tags
        .get(&address_tag)
        .and_then(|&address| offset_of(elf, address));
    Ok(offset.zip(tags.get(&size_tag).copied()))
}

pub(crate) fn dynamic_relocations(file: &Source, elf: &Elf) -> Result<Vec<RelocationTable>> {
    let mut tables = Vec::new();
    if let Some((offset, size)) = dynamic_table(file, elf, abi::DT_RELA, abi::DT_RELASZ)? {
        tables.push(RelocationTable {
            offset,
            size,
            has_addends: true,
        });
    }
    if let Some((offset, size)) = dynamic_table(file, elf, abi::DT_REL, abi::DT_RELSZ)? {
        tables.push(RelocationTable {
            offset,
            size,
            has_addends: false,
        });
    }
    Ok(tables)
}
