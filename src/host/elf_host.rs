//! ELF objects, libraries and executables as hosts.

use std::collections::HashMap;

use object::Endian;

use super::layout::{Fixup, Fixups, Layout, Pointer, Region, Section, object_address};
use crate::bytes;
use crate::container::Container;
use crate::elf::{self, Elf, RelocationTable};
use crate::error::{Result, cut_short};
use crate::source::Source;

const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_REL: u64 = 17;
const DT_RELSZ: u64 = 18;
pub(crate) const DT_RELRSZ: u64 = 35;
pub(crate) const DT_RELR: u64 = 36;
const DT_FLAGS_1: u64 = 0x6fff_fffb;
const DF_1_PIE: u64 = 0x800_0000;

pub(super) fn describe(file: &Source, elf: &Elf) -> String {
    let machine = match elf.header.machine {
        elf::EM_386 => "i386".into(),
        elf::EM_X86_64 => "x86-64".into(),
        elf::EM_AARCH64 => "AArch64".into(),
        21 => "POWER".into(),
        40 => "Arm".into(),
        243 => "RISC-V".into(),
        other => format!("machine {other}"),
    };
    let is_pie = || {
        dynamic_tags(file, elf).is_ok_and(|tags| {
            tags.get(&DT_FLAGS_1)
                .is_some_and(|flags| flags & DF_1_PIE != 0)
        })
    };
    let kind = match elf.header.kind {
        elf::ET_REL => "object",
        elf::ET_DYN if !is_pie() => "shared library",
        elf::ET_DYN | elf::ET_EXEC => "executable",
        _ => "file",
    };
    format!("ELF {machine} {kind}")
}

/// Fails when the file is shorter than its own tables say.
pub(super) fn check_length(file: &Source, elf: &Elf) -> Result<()> {
    match elf.extent() > file.len() {
        true => Err(cut_short(elf.extent(), file.len(), "file").within("the ELF header", 0)),
        false => Ok(()),
    }
}

pub(crate) fn layout<'a>(file: &'a Source, elf: &'a Elf) -> Layout<'a> {
    let is_object = elf.header.kind == elf::ET_REL;
    let section = |section: &elf::Section| Section {
        name: bytes::text(elf.name(section)).into(),
        offset: section.offset,
        size: elf.file_size(section),
    };
    let regions = if is_object {
        let region = |(index, section): (usize, &elf::Section)| Region {
            address: object_address(index as u64),
            offset: section.offset,
            file_size: elf.file_size(section),
            memory_size: section.size,
        };
        elf.sections
            .iter()
            .enumerate()
            .filter(|(_, section)| section.flags & elf::SHF_EXECINSTR == 0)
            .map(region)
            .collect()
    } else {
        let loads = elf
            .segments
            .iter()
            .filter(|segment| segment.kind == elf::PT_LOAD);
        loads
            .map(|load| Region {
                address: load.address,
                offset: load.offset,
                file_size: load.file_size,
                memory_size: load.memory_size,
            })
            .collect()
    };
    let mut layout = Layout::new(
        file,
        elf.sections.iter().map(section).collect(),
        regions,
        elf.header.width(),
    );
    layout.stores_addresses = !is_object;
    layout.has_plain_pointers = elf.header.endian.is_little_endian();
    layout.read_fixups = Box::new(move || {
        if is_object {
            object_fixups(file, elf)
        } else {
            dynamic_fixups(file, elf)
        }
    });
    layout
}

fn object_fixups(file: &Source, elf: &Elf) -> Result<Fixups> {
    let symbols = elf
        .symbol_table(elf::SHT_SYMTAB)
        .map_or(Ok(Vec::new()), |table| elf.symbols(file, table))?;
    let mut fixups = Vec::new();
    for section in &elf.sections {
        let is_data = |patched: &elf::Section| {
            patched.flags & (elf::SHF_ALLOC | elf::SHF_EXECINSTR) == elf::SHF_ALLOC
        };
        let table = section
            .relocation_table()
            .filter(|_| elf.sections.get(section.info as usize).is_some_and(is_data));
        let Some(table) = table else { continue };
        elf.header.each_relocation(file, table, |relocation| {
            let symbol = symbols
                .get(relocation.symbol as usize)
                .filter(|symbol| symbol.section != 0);
            let base = symbol
                .map(|symbol| object_address(symbol.section.into()).wrapping_add(symbol.value));
            fixups.push((
                object_address(section.info.into()).wrapping_add(relocation.offset),
                fixup(base, relocation.addend),
            ));
        })?;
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

/// RELR needs no fixups: its slots hold their addresses.
fn dynamic_fixups(file: &Source, elf: &Elf) -> Result<Fixups> {
    let symbols = elf
        .symbol_table(elf::SHT_DYNSYM)
        .map_or(Ok(Vec::new()), |table| elf.symbols(file, table))?;
    let mut fixups = Vec::new();
    for table in dynamic_relocations(file, elf)? {
        elf.header.each_relocation(file, table, |relocation| {
            let symbol = symbols
                .get(relocation.symbol as usize)
                .filter(|symbol| symbol.section != 0);
            let base = if relocation.symbol == 0 {
                Some(0)
            } else {
                symbol.map(|symbol| symbol.value)
            };
            fixups.push((relocation.offset, fixup(base, relocation.addend)));
        })?;
    }
    Ok(fixups)
}

pub(crate) fn dynamic_tags(file: &Source, elf: &Elf) -> Result<HashMap<u64, u64>> {
    let Some(segment) = elf
        .segments
        .iter()
        .find(|segment| segment.kind == elf::PT_DYNAMIC)
    else {
        return Ok(HashMap::new());
    };
    let (table, width) = (
        file.peek(segment.offset, segment.file_size.min(1 << 20))?,
        elf.header.width(),
    );
    let tags = table
        .chunks_exact(2 * width)
        .map(|record| (elf.header.word(record, 0), elf.header.word(record, width)));
    Ok(tags.take_while(|(tag, _)| *tag != 0).collect())
}

pub(crate) fn offset_of(elf: &Elf, address: u64) -> Option<u64> {
    let mut loads = elf
        .segments
        .iter()
        .filter(|segment| segment.kind == elf::PT_LOAD);
    loads.find_map(|load| {
        load.offset.checked_add(
            address
                .checked_sub(load.address)
                .filter(|&d| d < load.file_size)?,
        )
    })
}

/// The loader's relocation tables. They are found as the loader finds them, so section headers are not needed.
pub(crate) fn dynamic_relocations(file: &Source, elf: &Elf) -> Result<Vec<RelocationTable>> {
    let tags = dynamic_tags(file, elf)?;
    let table = |(start, size, has_addends): (u64, u64, bool)| {
        Some(RelocationTable {
            offset: offset_of(elf, *tags.get(&start)?)?,
            size: *tags.get(&size)?,
            has_addends,
        })
    };
    Ok([(DT_RELA, DT_RELASZ, true), (DT_REL, DT_RELSZ, false)]
        .into_iter()
        .filter_map(table)
        .collect())
}

/// Names containers after the `FILE` symbol whose local symbols include one at the container's address.
pub(super) fn name_sources(
    layout: &Layout<'_>,
    elf: &Elf,
    containers: &mut [Container],
) -> Result<()> {
    let Some(table) = elf.symbol_table(elf::SHT_SYMTAB) else {
        return Ok(());
    };
    let Some(strings) = elf.sections.get(table.link as usize) else {
        return Ok(());
    };
    let unnamed = containers
        .iter()
        .enumerate()
        .filter(|(_, container)| container.source_name.is_none());
    let by_offset: HashMap<u64, usize> = unnamed
        .map(|(index, container)| (container.offset, index))
        .collect();
    let mut holds_containers = vec![false; elf.sections.len()];
    let mut offsets: Vec<u64> = by_offset.keys().copied().collect();
    offsets.sort_unstable();
    for (section, holds) in elf.sections.iter().zip(&mut holds_containers) {
        let first = offsets.get(offsets.partition_point(|&offset| offset < section.offset));
        *holds = first.is_some_and(|first| first - section.offset < elf.file_size(section));
    }
    // Only local symbols follow their FILE symbol, and `info` counts them.
    let mut locals = *table;
    locals.size = table
        .size
        .min(u64::from(table.info) * elf.header.symbol_size());
    let (mut file_name, mut found) = (None, Vec::new());
    elf.each_symbol(layout.file, &locals, |_, symbol| {
        if symbol.kind == elf::STT_FILE {
            file_name = Some(symbol.name);
        } else if symbol.kind != elf::STT_SECTION
            && holds_containers.get(symbol.section as usize) == Some(&true)
        {
            let base = if elf.header.kind == elf::ET_REL {
                object_address(symbol.section.into())
            } else {
                0
            };
            if let Pointer::File(offset) = layout.resolve(base.wrapping_add(symbol.value)) {
                found.extend(by_offset.get(&offset).zip(file_name));
            }
        }
    })?;
    for (&index, name) in found {
        // The linker's own symbols come last, under a FILE symbol without a name, and can share an address.
        if containers[index].source_name.is_none() {
            containers[index].source_name = source_name(
                &layout
                    .file
                    .name_at(strings.offset.saturating_add(name.into()))?,
            );
        }
    }
    Ok(())
}

/// Turns `tmpxft_00002beb_00000000-6_a.compute_90.cudafe1.cpp` back into `a.cu`.
pub(super) fn source_name(file_symbol: &str) -> Option<String> {
    let Some((stem, _)) = file_symbol.rsplit_once(".cudafe1.") else {
        return (!file_symbol.is_empty()).then(|| file_symbol.to_owned());
    };
    let temporary = stem
        .strip_prefix("tmpxft_")
        .and_then(|rest| rest.split_once('-')?.1.split_once('_'));
    let stem = temporary.map_or(stem, |(_, name)| name);
    Some(format!(
        "{}.cu",
        stem.rsplit_once(".compute_").map_or(stem, |(name, _)| name)
    ))
}
