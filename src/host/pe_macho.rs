//! PE images, COFF objects and Mach-O files as hosts.

use std::io::{Read, Seek};

use object::read::ReadCache;
use object::{
    Architecture, BinaryFormat, FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol,
    RelocationTarget, SymbolKind,
};

use super::layout::{Fixup, Fixups, Layout, Region, Section, object_address};
use crate::bytes::{self, Fields};
use crate::error::{Error, Result, cut_short};
use crate::source::Source;

pub(super) struct Opened<'a> {
    pub description: String,
    pub layout: Layout<'a>,
    /// The source file of an object.
    pub source_name: Option<String>,
    pub is_object: bool,
    pub damage: Option<Error>,
}

/// Whether `head` starts one of these formats. COFF has no magic number, so its header must look sensible too.
pub(super) fn recognises(head: &[u8]) -> bool {
    match FileKind::parse(head) {
        Ok(FileKind::Coff) => {
            head.u16_at(16) == 0
                && (1..0xff00).contains(&head.u16_at(2))
                && matches!(head.get(20), Some(b'.' | b'/' | b'_'))
        }
        Ok(
            FileKind::CoffBig
            | FileKind::Pe32
            | FileKind::Pe64
            | FileKind::MachO32
            | FileKind::MachO64,
        ) => true,
        // A PE file that is cut before its second header.
        _ => head.starts_with(b"MZ") && head.contains(&0) && head.len() < 1024,
    }
}

type File<'a, R> = object::File<'a, &'a ReadCache<R>>;

fn parse<R: Read + Seek>(cache: &ReadCache<R>) -> Result<File<'_, R>> {
    object::File::parse(cache)
        .map_err(|error| Error::at(0, format!("has cut or invalid headers: {error}")))
}

pub(super) fn open(source: &Source) -> Result<Opened<'_>> {
    let cache = ReadCache::new(source.reader());
    let file = parse(&cache)?;
    let is_coff = file.format() == BinaryFormat::Coff;
    let (mut sections, mut regions, mut extent) = (Vec::new(), Vec::new(), 0);
    for section in file.sections() {
        let (offset, size) = section.file_range().unwrap_or((0, 0));
        let address = if is_coff {
            object_address(section.index().0 as u64)
        } else {
            section.address()
        };
        sections.push(Section {
            name: bytes::text(section.name_bytes().unwrap_or_default()).into(),
            offset,
            size,
        });
        regions.push(Region {
            address,
            offset,
            file_size: size,
            memory_size: section.size().max(size),
        });
        extent = extent.max(offset.saturating_add(size));
    }
    let width = file
        .architecture()
        .address_size()
        .map_or(8, |size| size.bytes().into());
    let mut layout = Layout::new(source, sections, regions, if width == 8 { 8 } else { 4 });
    let is_macho = file.format() == BinaryFormat::MachO;
    let is_object = file.kind() == ObjectKind::Relocatable;
    layout.long_width = if is_macho { layout.pointer_width } else { 4 };
    layout.stores_addresses = !is_coff;
    layout.has_plain_pointers =
        file.is_little_endian() && !(is_macho && has_chained_fixups(source, file.is_64())?);
    if is_object {
        layout.read_fixups = Box::new(|| fixups(source));
    }
    let file_symbol = is_coff
        .then(|| {
            file.symbols()
                .find(|symbol| symbol.kind() == SymbolKind::File)
        })
        .flatten();
    Ok(Opened {
        description: describe(&file),
        layout,
        source_name: file_symbol.and_then(|symbol| {
            super::elf_host::source_name(symbol.name().ok()?.rsplit(['/', '\\']).next()?)
        }),
        is_object,
        damage: (extent > source.len())
            .then(|| cut_short(extent, source.len(), "file").within("the header", 0)),
    })
}

fn has_chained_fixups(source: &Source, is_64: bool) -> Result<bool> {
    const LC_DYLD_CHAINED_FIXUPS: u32 = 0x8000_0034;
    let commands = source.peek(
        if is_64 { 32 } else { 28 },
        source.peek(20, 4)?.u32_at(0).into(),
    )?;
    let next = |&at: &usize| {
        Some(at + (commands.u32_at(at + 4) as usize).max(8)).filter(|&next| next < commands.len())
    };
    Ok(
        std::iter::successors(Some(0), next)
            .any(|at| commands.u32_at(at) == LC_DYLD_CHAINED_FIXUPS),
    )
}

fn describe<R: Read + Seek>(file: &File<'_, R>) -> String {
    let (format, library) = match file.format() {
        BinaryFormat::Coff => ("COFF", "DLL"),
        BinaryFormat::Pe => ("PE", "DLL"),
        _ => ("Mach-O", "shared library"),
    };
    let machine = match file.architecture() {
        Architecture::I386 => "i386".into(),
        Architecture::X86_64 => "x86-64".into(),
        Architecture::Aarch64 => "AArch64".into(),
        other => format!("{other:?}"),
    };
    let kind = match file.kind() {
        ObjectKind::Relocatable => "object",
        ObjectKind::Dynamic => library,
        ObjectKind::Executable => "executable",
        _ => "file",
    };
    format!("{format} {machine} {kind}")
}

/// The relocations against symbols. Mach-O's relocations against sections leave the address in the slot.
fn fixups(source: &Source) -> Result<Fixups> {
    let cache = ReadCache::new(source.reader());
    let file = parse(&cache)?;
    let is_coff = file.format() == BinaryFormat::Coff;
    let mut fixups = Vec::new();
    for section in file
        .sections()
        .filter(|section| section.kind() != object::SectionKind::Text)
    {
        let start = if is_coff {
            object_address(section.index().0 as u64)
        } else {
            section.address()
        };
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(index) = relocation.target() else {
                continue;
            };
            let base = file.symbol_by_index(index).ok().and_then(|symbol| {
                let home = symbol.section_index()?;
                Some(symbol.address().wrapping_add(if is_coff {
                    object_address(home.0 as u64)
                } else {
                    0
                }))
            });
            fixups.push((
                start.wrapping_add(offset),
                base.map_or(Fixup::External, Fixup::Base),
            ));
        }
    }
    Ok(fixups)
}
