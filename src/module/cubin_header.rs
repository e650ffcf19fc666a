//! A cubin's target and origin, from its ELF header and notes.

use super::{BuildInfo, DebugInfo, Stage};
use crate::arch::{Sm, Suffix, Target, Version};
use crate::bytes::{self, Fields};
use crate::elf::{self, Elf, Header};
use crate::error::{Error, Result};

/// From this ELF ABI on, `e_flags` has another layout and the rest moved into notes.
pub(crate) const NOTES_ABI: u8 = 8;
const COMPAT_IS_SPECIFIC: u8 = 9;

/// One record of `.nv.info` or `.nv.compat`.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub attribute: u8,
    pub value: u16,
    pub payload: &'a [u8],
}

pub(super) fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let &[format, attribute, low, high] = bytes.first_chunk()?;
        let value = if format == 2 {
            low.into()
        } else {
            u16::from_le_bytes([low, high])
        };
        let payload = bytes.get(4..4 + if format == 4 { usize::from(value) } else { 0 })?;
        bytes = &bytes[4 + payload.len()..];
        Some(Record {
            attribute,
            value,
            payload,
        })
    })
}

/// Whether `.nv.compat` records mark an `a` target.
pub fn marks_specific(compat: &[u8]) -> bool {
    records(compat).any(|record| record.attribute == COMPAT_IS_SPECIFIC && record.value == 1)
}

pub(crate) fn header_sm(header: &Header) -> Sm {
    let (number, specific) = if header.abi_version >= NOTES_ABI {
        (header.flags >> 8, 8)
    } else {
        (header.flags, 0x800)
    };
    Sm {
        number: number & 0xff,
        suffix: if header.flags & specific != 0 {
            Suffix::Specific
        } else {
            Suffix::Plain
        },
    }
}

/// For a fatbin entry: whether the cubin has the instruction set of sm_100, and the records that the header repeats.
pub(crate) fn entry_extras(cubin: &[u8]) -> (bool, Option<Vec<u8>>) {
    match Elf::parse(cubin) {
        Ok(elf) if elf.header.abi_version >= NOTES_ABI => {
            let compat = section(&elf, cubin, ".nv.compat").filter(|_| elf.header.flags & 3 != 0);
            (elf.header.flags & 2 != 0, compat.map(<[u8]>::to_vec))
        }
        _ => (false, None),
    }
}

fn section<'a>(elf: &Elf, cubin: &'a [u8], name: &str) -> Option<&'a [u8]> {
    elf.named(name)
        .and_then(|section| bytes::range(cubin, section.offset, section.size))
}

fn first_note<'a>(elf: &Elf, cubin: &'a [u8], name: &str) -> Option<&'a [u8]> {
    elf::notes(section(elf, cubin, name)?)
        .next()
        .map(|(_, _, descriptor)| descriptor)
}

/// The string that word `index` of a toolkit note refers to: 2 is the tool's name, 5 its options.
fn tool_string(note: &[u8], index: usize) -> &[u8] {
    bytes::string_at(note, 24 + u64::from(note.u32_at(4 * index)))
}

/// Whether a spill would have left an annotation. Only ptxas 12.9 and later are known to write them.
pub(super) fn records_spills(elf: &Elf, cubin: &[u8]) -> bool {
    let mut tools = elf::notes(section(elf, cubin, ".note.nv.tkinfo").unwrap_or_default());
    toolkit(elf, cubin) >= Some(Version(12, 9))
        && tools.all(|(_, _, note)| tool_string(note, 2) != b"nvasm_internal")
}

fn toolkit(elf: &Elf, cubin: &[u8]) -> Option<Version> {
    let number = match first_note(elf, cubin, ".note.nv.cuinfo") {
        _ if elf.header.abi_version < NOTES_ABI => elf.header.version,
        Some(note) => note.u16_at(4).into(),
        None => first_note(elf, cubin, ".note.nv.tkinfo")?.u32_at(0),
    };
    (10..1000)
        .contains(&number)
        .then_some(Version(number as u16 / 10, number as u16 % 10))
}

pub(super) fn parse(cubin: &[u8]) -> Result<Elf> {
    let elf = Elf::parse(cubin)?;
    if elf.header.machine == elf::EM_CUDA {
        Ok(elf)
    } else {
        Err(Error::new("is an ELF file, but no cubin"))
    }
}

pub fn facts(cubin: &[u8]) -> Result<BuildInfo> {
    let elf = parse(cubin)?;
    let mut sm = header_sm(&elf.header);
    // The only trace of `f` is in the recorded command line.
    let options = first_note(&elf, cubin, ".note.nv.tkinfo")
        .map(|note| bytes::text(tool_string(note, 5)))
        .unwrap_or_default();
    if section(&elf, cubin, ".nv.compat").is_some_and(marks_specific) {
        sm.suffix = Suffix::Specific;
    } else if options
        .split([' ', '='])
        .any(|word| word == format!("sm_{}f", sm.number))
    {
        sm.suffix = Suffix::Family;
    }
    let note = first_note(&elf, cubin, ".note.nv.cuinfo")
        .or_else(|| first_note(&elf, cubin, ".note.nv.cuver"));
    let virtual_sm = match elf.header.abi_version >= NOTES_ABI {
        true => note.map_or(0, |note| note.u16_at(2).into()),
        false => elf.header.flags >> 16 & 0xff,
    };
    Ok(BuildInfo {
        target: Some(Target::Nvidia(sm)),
        toolkit: toolkit(&elf, cubin),
        virtual_sm: (virtual_sm != 0).then_some(virtual_sm),
        debug: Some(DebugInfo::from_sections(&elf)),
        stage: Some(if elf.header.kind == elf::ET_REL {
            Stage::Object
        } else {
            Stage::Linked
        }),
    })
}
