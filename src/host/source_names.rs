//! Which source file made each container, by the symbols of an unstripped host.

use std::collections::BTreeMap;

use object::elf::{SHT_SYMTAB, STT_FILE, STT_SECTION};

use super::elf::symbol_address;
use super::layout::{Layout, Pointer};
use crate::container::Container;
use crate::elf::Elf;
use crate::error::Result;

/// Names each container after the `FILE` symbol among whose local symbols one is at its address.
pub(super) fn from_elf_symbols(
    layout: &Layout<'_>,
    elf: &Elf,
    containers: &mut [Container],
) -> Result<()> {
    let Some(table) = elf.section_of_kind(SHT_SYMTAB) else {
        return Ok(());
    };
    let Some(strings) = elf.linked_section(table) else {
        return Ok(());
    };
    let mut unnamed = BTreeMap::new();
    for (index, container) in containers.iter().enumerate() {
        if container.source_name.is_none() {
            unnamed.insert(container.offset, index);
        }
    }
    if unnamed.is_empty() {
        return Ok(());
    }

    // Most symbols are in other sections, and this spares looking up their addresses.
    let mut holds_containers = Vec::new();
    for section in &elf.sections {
        let end = section.offset.saturating_add(elf.file_size(section));
        holds_containers.push(unnamed.range(section.offset..end).next().is_some());
    }
    // Only local symbols follow their FILE symbol. They come first, and `info` counts them.
    let mut locals = *table;
    locals.size = table
        .size
        .min(u64::from(table.info) * elf.header.symbol_size());

    let mut current_file = None;
    let mut found = Vec::new();
    elf.each_symbol(layout.file, &locals, |_, symbol| {
        if symbol.kind == STT_FILE {
            current_file = Some(symbol.name);
        } else if symbol.kind != STT_SECTION
            && let Some(section) = symbol.section_index()
            && holds_containers.get(section) == Some(&true)
            && let Some(address) = symbol_address(elf, &symbol)
            && let Pointer::File(offset) = layout.resolve(address)
            && let (Some(&index), Some(file)) = (unnamed.get(&offset), current_file)
        {
            found.push((index, file));
        }
    })?;

    for (index, file) in found {
        // The linker's own symbols come last, under a nameless FILE, and can share an address.
        if containers[index].source_name.is_none() {
            let name = layout
                .file
                .name_at(strings.offset.saturating_add(file.into()))?;
            containers[index].source_name = from_file_symbol(&name);
        }
    }
    Ok(())
}

/// Undoes the name that nvcc gives to the host half of a source file.
///
/// That name has lost the extension, so `.cu` is assumed.
pub(super) fn from_file_symbol(symbol: &str) -> Option<String> {
    if symbol.is_empty() {
        return None;
    }
    let Some((mut stem, _)) = symbol.rsplit_once(".cudafe1.") else {
        return Some(symbol.to_owned());
    };
    if let Some(temporary) = stem.strip_prefix("tmpxft_")
        && let Some((_process, rest)) = temporary.split_once('-')
        && let Some((_counter, name)) = rest.split_once('_')
    {
        stem = name;
    }
    if let Some((name, _target)) = stem.rsplit_once(".compute_") {
        stem = name;
    }
    Some(format!("{stem}.cu"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvccs_temporary_name_is_undone() {
        let symbol = "tmpxft_00002beb_00000000-6_my_op.compute_90.cudafe1.cpp";
        assert_eq!(from_file_symbol(symbol).as_deref(), Some("my_op.cu"));
    }

    #[test]
    fn other_compilers_names_stay() {
        assert_eq!(from_file_symbol("k.hip").as_deref(), Some("k.hip"));
    }
}
