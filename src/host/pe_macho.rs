//! PE images, COFF objects and Mach-O files as hosts.

use std::io::{Read, Seek};

use object::macho::LC_DYLD_CHAINED_FIXUPS;
use object::read::ReadCache;
use object::{
    Architecture, BinaryFormat, FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol,
    RelocationTarget, SectionIndex, SectionKind, SymbolKind,
};

use super::layout::{Fixup, Fixups, Layout, Region, Section, object_address};
use super::{HostKind, source_names};
use crate::bytes::{self, Fields};
use crate::error::{Error, Result};
use crate::source::{Source, truncated_file};

type File<'a, R> = object::File<'a, &'a ReadCache<R>>;

/// One sector of headers, and one of content.
const SMALLEST_PE_FILE: usize = 1024;

pub(super) struct Opened<'a> {
    pub description: String,
    pub kind: HostKind,
    pub layout: Layout<'a>,
    /// The source file of an object.
    pub source_name: Option<String>,
    pub damage: Option<Error>,
}

/// Whether `head` starts one of these formats.
pub(super) fn recognises(head: &[u8]) -> bool {
    match FileKind::parse(head) {
        Ok(FileKind::Coff) => is_sensible_coff(head),
        Ok(
            FileKind::CoffBig
            | FileKind::Pe32
            | FileKind::Pe64
            | FileKind::MachO32
            | FileKind::MachO64,
        ) => true,
        // A PE file that is cut before its second header.
        _ => head.starts_with(b"MZ") && head.contains(&0) && head.len() < SMALLEST_PE_FILE,
    }
}

/// COFF has no magic number, only a machine number that any data may start with.
fn is_sensible_coff(head: &[u8]) -> bool {
    const SECTION_COUNT_AT: usize = 2;
    const OPTIONAL_HEADER_SIZE_AT: usize = 16;
    const FIRST_SECTION_NAME_AT: usize = 20;
    const MOST_SECTIONS: u16 = 0xfeff;

    head.u16_at(OPTIONAL_HEADER_SIZE_AT) == 0
        && (1..=MOST_SECTIONS).contains(&head.u16_at(SECTION_COUNT_AT))
        && matches!(head.get(FIRST_SECTION_NAME_AT), Some(b'.' | b'/' | b'_'))
}

fn parse<R: Read + Seek>(cache: &ReadCache<R>) -> Result<File<'_, R>> {
    object::File::parse(cache)
        .map_err(|error| Error::damaged(format!("has truncated or invalid headers: {error}")).at(0))
}

pub(super) fn open(source: &Source) -> Result<Opened<'_>> {
    let cache = ReadCache::new(source.reader());
    let file = parse(&cache)?;

    let mut sections = Vec::new();
    let mut regions = Vec::new();
    let mut extent = 0;
    let mut damage = None;
    for section in file.sections() {
        let (offset, size) = section.file_range().unwrap_or((0, 0));
        let name = bytes::text(section.name_bytes().unwrap_or_default());
        // Packers blank the names in programs, and leave their sizes.
        if name.is_empty() && (section.size() == 0 || file.format() != BinaryFormat::Pe) {
            damage = Some(Error::damaged(
                "has sections whose names are lost (unfinished download?)",
            ));
        }
        sections.push(Section {
            name: name.into(),
            offset,
            size,
        });
        regions.push(Region {
            address: address_in(&file, section.index(), section.address()),
            offset,
            file_size: size,
            memory_size: section.size().max(size),
        });
        extent = extent.max(offset.saturating_add(size));
    }

    let pointer_width = match file.architecture().address_size() {
        Some(size) if size.bytes() < 8 => 4,
        _ => 8,
    };
    let mut layout = Layout::new(source, sections, regions, pointer_width);
    if file.format() != BinaryFormat::MachO {
        // On Windows, a `long` has 32 bits in 64-bit programs too.
        layout.long_width = 4;
    }
    layout.stores_addresses = file.format() != BinaryFormat::Coff;
    layout.has_plain_pointers = file.is_little_endian() && !has_chained_fixups(&file);

    let mut kind = HostKind::Linked;
    if file.kind() == ObjectKind::Relocatable {
        kind = HostKind::Object;
        layout.read_fixups = Box::new(|_| fixups(source));
    }
    if extent > source.len() {
        damage = Some(truncated_file(extent, source.len()).within("the header", 0));
    }
    Ok(Opened {
        description: describe(&file),
        kind,
        layout,
        source_name: coff_source_name(&file),
        damage,
    })
}

/// In a COFF object every section starts at address 0, so the layout gives each its own.
fn address_in<R: Read + Seek>(file: &File<'_, R>, section: SectionIndex, address: u64) -> u64 {
    match file.format() {
        BinaryFormat::Coff => object_address(section.0 as u64).wrapping_add(address),
        _ => address,
    }
}

fn coff_source_name<R: Read + Seek>(file: &File<'_, R>) -> Option<String> {
    if file.format() != BinaryFormat::Coff {
        return None;
    }
    let symbol = file
        .symbols()
        .find(|symbol| symbol.kind() == SymbolKind::File)?;
    let file_name = symbol.name().ok()?.rsplit(['/', '\\']).next()?;
    source_names::from_file_symbol(file_name)
}

fn has_chained_fixups<R: Read + Seek>(file: &File<'_, R>) -> bool {
    let commands = match file {
        object::File::MachO32(file) => file.macho_load_commands(),
        object::File::MachO64(file) => file.macho_load_commands(),
        _ => return false,
    };
    let mut commands = commands
        .into_iter()
        .flatten()
        .map_while(std::result::Result::ok);
    commands.any(|command| command.cmd() == LC_DYLD_CHAINED_FIXUPS)
}

fn describe<R: Read + Seek>(file: &File<'_, R>) -> String {
    let format = match file.format() {
        BinaryFormat::Coff => "COFF",
        BinaryFormat::Pe => "PE",
        _ => "Mach-O",
    };
    let machine = match file.architecture() {
        Architecture::I386 => "i386".into(),
        Architecture::X86_64 => "x86-64".into(),
        Architecture::Aarch64 => "AArch64".into(),
        other => format!("{other:?}"),
    };
    let kind = match file.kind() {
        ObjectKind::Relocatable => "object",
        ObjectKind::Dynamic if file.format() == BinaryFormat::MachO => "shared library",
        ObjectKind::Dynamic => "DLL",
        ObjectKind::Executable => "executable",
        _ => "file",
    };
    format!("{format} {machine} {kind}")
}

/// The relocations against symbols. Mach-O's against sections leave the address in the slot.
fn fixups(source: &Source) -> Result<Fixups> {
    let cache = ReadCache::new(source.reader());
    let file = parse(&cache)?;
    let mut fixups = Vec::new();
    for section in file
        .sections()
        .filter(|section| section.kind() != SectionKind::Text)
    {
        let start = address_in(&file, section.index(), section.address());
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(index) = relocation.target() else {
                continue;
            };
            let mut fixup = Fixup::External;
            if let Ok(symbol) = file.symbol_by_index(index)
                && let Some(home) = symbol.section_index()
            {
                fixup = Fixup::Base(address_in(&file, home, symbol.address()));
            }
            fixups.push((start.wrapping_add(offset), fixup));
        }
    }
    Ok(fixups)
}
