//! The text of `-elf`: a cubin's header and tables, and then the contents of its sections.
//!
//! This module uses nothing else of the program, so that a fuzz target can include it.

mod attributes;
mod contents;
mod names;
mod notes;
pub mod symbols;

use std::collections::HashMap;
use std::io::{self, Write};

use fatbinkit::arch::Suffix;
use fatbinkit::raw::{Cubin, CubinSection, CubinSymbol};
use object::elf::{SHT_NOTE, SHT_REL, SHT_RELA, SHT_SYMTAB_SHNDX, STT_SECTION};

use attributes::Family;

/// From this ELF ABI on, the header is printed in another way, and so is that of a function.
const NOTES_ABI: u8 = 8;

/// Real cubins print up to ten times their size. Tables that overlap could print without end.
const MOST_TEXT_PER_BYTE: usize = 200;

/// The sections of debug information, in the order in which they are printed.
const DEBUG_SECTIONS: [(&str, Content); 10] = [
    (".debug_abbrev", Content::Dwarf),
    (".debug_info", Content::Dwarf),
    (".debug_loc", Content::Dwarf),
    (".nv_debug_info_reg_sass", Content::Dwarf),
    (".nv_debug_info_reg_type", Content::Dwarf),
    (".debug_str", Content::Strings),
    (".debug_line", Content::Dwarf),
    (".nv_debug_line_sass", Content::Dwarf),
    (".nv_debug_ptx_txt", Content::Strings),
    (".debug_frame", Content::Dwarf),
];

/// How a section is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Data,
    NoData,
    UnifiedEntries,
    Notes,
    Attributes(Family),
    CallGraph,
    Prototypes,
    RelocationActions,
    Code,
    ResolvedRelocations,
    Dwarf,
    Strings,
}

/// When a section is printed. Those of one round keep the order of the table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Round {
    Memory,
    Rest,
    Debug(usize),
}

/// `None` for a section that only the table shows.
fn classify(section: &CubinSection<'_>) -> Option<(Round, Content)> {
    let named = |prefix: &str| section.name.starts_with(prefix.as_bytes());
    let debug = DEBUG_SECTIONS.iter().position(|(name, _)| named(name));
    Some(if let Some(position) = debug {
        (Round::Debug(position), DEBUG_SECTIONS[position].1)
    } else if named(".nv.uft.entry") || named(".nv.udt.entry") {
        (Round::Memory, Content::UnifiedEntries)
    } else if [
        ".nv.constant",
        ".nv.global.init",
        ".nv.uft",
        ".nv.udt",
        ".nv.uidx",
    ]
    .into_iter()
    .any(named)
    {
        (Round::Memory, Content::Data)
    } else if named(".nv.shared.") || named(".nv.local.") {
        (Round::Memory, Content::NoData)
    } else if section.kind == SHT_NOTE.0 {
        (Round::Rest, Content::Notes)
    } else if named(".nv.info") {
        (Round::Rest, Content::Attributes(Family::Info))
    } else if named(".nv.compat") {
        (Round::Rest, Content::Attributes(Family::Compat))
    } else if named(".nv.callgraph") {
        (Round::Rest, Content::CallGraph)
    } else if named(".nv.prototype") {
        (Round::Rest, Content::Prototypes)
    } else if named(".nv.rel.action") {
        (Round::Rest, Content::RelocationActions)
    } else if named(".text.") {
        (Round::Rest, Content::Code)
    } else if named(".nv.resolvedrela") {
        (Round::Rest, Content::ResolvedRelocations)
    } else {
        return None;
    })
}

/// The text of one cubin of `size` bytes.
pub fn dump(cubin: &Cubin<'_>, size: usize) -> io::Result<Vec<u8>> {
    let tables = Tables::new(cubin);
    let mut page = Page {
        text: Vec::new(),
        limit: size.saturating_mul(MOST_TEXT_PER_BYTE),
    };
    tables.print_header(&mut page)?;
    tables.print_section_table(&mut page)?;
    tables.print_symbol_table(&mut page)?;

    let mut printed = Vec::new();
    for (index, section) in tables.sections.iter().enumerate() {
        if let Some((round, content)) = classify(section) {
            printed.push((round, index, content));
        }
    }
    printed.sort_by_key(|&(round, ..)| round);
    for (_, index, content) in printed {
        tables.print_section(index, content, &mut page)?;
    }
    Ok(page.text)
}

/// Text that cannot grow past a limit.
struct Page {
    text: Vec<u8>,
    limit: usize,
}

impl Page {
    /// Names are bytes, and go out as they are.
    fn put(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        parts.iter().try_for_each(|part| self.write_all(part))
    }
}

impl Write for Page {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.text.len() > self.limit {
            return Err(damaged("has tables that overlap or repeat"));
        }
        self.text.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn damaged(fault: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, fault)
}

/// The whole little-endian words of `bytes`.
fn words(bytes: &[u8]) -> Vec<u32> {
    let (words, _) = bytes.as_chunks();
    words.iter().copied().map(u32::from_le_bytes).collect()
}

/// The C string at `offset`.
fn string_at(strings: &[u8], offset: usize) -> io::Result<&[u8]> {
    let rest = strings.get(offset..);
    let rest = rest.ok_or_else(|| damaged("names a string that it does not have"))?;
    Ok(rest.split(|&byte| byte == 0).next().unwrap_or_default())
}

struct Tables<'a> {
    cubin: &'a Cubin<'a>,
    has_old_abi: bool,
    sections: Vec<CubinSection<'a>>,
    symbols: Vec<CubinSymbol<'a>>,
    /// The first section of each name.
    index_by_name: HashMap<&'a [u8], usize>,
}

impl<'a> Tables<'a> {
    fn new(cubin: &'a Cubin<'a>) -> Self {
        let sections: Vec<_> = cubin.sections().collect();
        let mut index_by_name = HashMap::with_capacity(sections.len());
        for (index, section) in sections.iter().enumerate() {
            index_by_name.entry(section.name).or_insert(index);
        }
        let mut symbols: Vec<_> = cubin.symbols().collect();
        for symbol in &mut symbols {
            // NVIDIA's assembler leaves the symbols of sections without names.
            if symbol.kind == STT_SECTION.0
                && symbol.name.is_empty()
                && let Some(section) = sections.get(symbol.section as usize)
            {
                symbol.name = section.name;
            }
        }
        Self {
            cubin,
            has_old_abi: cubin.header().abi < NOTES_ABI,
            sections,
            symbols,
            index_by_name,
        }
    }

    fn index_of(&self, prefix: &str, name: &[u8]) -> Option<usize> {
        let name = [prefix.as_bytes(), name].concat();
        self.index_by_name.get(&name[..]).copied()
    }

    fn symbol_name(&self, index: u32) -> io::Result<&'a [u8]> {
        match self.symbols.get(index as usize) {
            Some(symbol) => Ok(symbol.name),
            None => Err(damaged("names a symbol that it does not have")),
        }
    }

    fn print_header(&self, page: &mut Page) -> io::Result<()> {
        let header = self.cubin.header();
        let bits = if header.is_64_bit { 64 } else { 32 };
        let is_specific = header.sm.suffix == Suffix::Specific;
        let sm = format!("{}{}", header.sm.number, if is_specific { "a" } else { "" });
        let (major, minor) = header
            .toolkit
            .map_or((0, 1), |toolkit| (toolkit.major, toolkit.minor));
        let (abi, flags) = (header.abi, header.flags);
        if self.has_old_abi {
            let (kind, toolkit) = (header.kind, major * 10 + minor);
            write!(page, "\n{bits}bit elf: type={kind}, abi={abi}, sm={sm}, ")?;
            writeln!(page, "toolkit={toolkit}, flags = {flags:#x}")
        } else {
            let kind = names::file_type(header.kind);
            write!(page, "\n{bits}-bit ELF: type={kind}, ABI={abi}, sm={sm}, ")?;
            writeln!(page, "toolkit={major}.{minor}, flags={flags:#x}")
        }
    }

    fn print_section_table(&self, page: &mut Page) -> io::Result<()> {
        writeln!(page, "Sections:")?;
        writeln!(
            page,
            "Index Offset   Size ES Align {:>25}    Flags Link     Info Name",
            "Type"
        )?;
        for (index, section) in self.sections.iter().enumerate().skip(1) {
            let CubinSection {
                offset,
                size,
                entry_size,
                align,
                flags,
                link,
                info,
                ..
            } = section;
            let kind = names::section_type(section.kind);
            write!(
                page,
                "{index:5x} {offset:6x} {size:6x} {entry_size:2x} {align:2x} "
            )?;
            write!(page, "{kind:>28} {flags:8x} {link:4x} {info:8x} ")?;
            page.put(&[section.name, b"\n"])?;
        }
        Ok(())
    }

    fn print_symbol_table(&self, page: &mut Page) -> io::Result<()> {
        writeln!(
            page,
            "\n.section .strtab\n\n.section .shstrtab\n\n.section .symtab"
        )?;
        symbols::print_table(&self.symbols, page)?;
        for section in &self.sections {
            if section.kind == SHT_SYMTAB_SHNDX.0 {
                page.put(&[b"\n.section ", section.name, b"\nindex  shndx\n"])?;
                for (index, number) in words(section.data).into_iter().enumerate() {
                    writeln!(page, "{index:#x}: {number:#x}")?;
                }
            }
        }
        Ok(())
    }

    fn print_section(&self, index: usize, content: Content, page: &mut Page) -> io::Result<()> {
        let section = &self.sections[index];
        let opening: &[u8] = match content {
            Content::ResolvedRelocations => return self.print_relocations(index, page),
            Content::Notes => b"\n\n.section ",
            Content::Dwarf | Content::Strings => b"\n.section ",
            _ => b"\n\n",
        };
        page.put(&[opening, section.name, b"\n"])?;
        match content {
            Content::Data | Content::Dwarf => contents::print_hex(section.data, page)?,
            Content::NoData => writeln!(page, "   No data to be dumped. ")?,
            Content::UnifiedEntries => contents::print_unified_entries(section.data, page)?,
            Content::Notes => notes::print(section, page)?,
            Content::Attributes(family) => self.print_attributes(section, family, page)?,
            Content::CallGraph => contents::print_call_graph(section.data, page)?,
            Content::Prototypes => self.print_prototypes(section.data, page)?,
            Content::RelocationActions => contents::print_relocation_actions(section.data, page)?,
            Content::Code => self.print_code(section, page)?,
            Content::Strings => contents::print_strings(section.data, page)?,
            Content::ResolvedRelocations => {}
        }

        for (prefix, kind) in [(".rel", SHT_REL), (".rela", SHT_RELA)] {
            if let Some(table) = self.index_of(prefix, section.name)
                && self.sections[table].kind == kind.0
            {
                self.print_relocations(table, page)?;
            }
        }
        Ok(())
    }
}
