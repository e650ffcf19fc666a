//! A cubin's target and origin, from its ELF header and notes.

use object::elf::EM_CUDA;

use super::records::Records;
use crate::arch::{Sm, Suffix, Target, Version};
use crate::bytes::{self, Fields};
use crate::elf::{self, Elf, Header};
use crate::error::{Error, Result};
use crate::module::{BuildInfo, DebugInfo, Stage, tile};

/// From this ELF ABI on, `e_flags` has another layout, and the rest has moved into notes.
pub(crate) const NOTES_ABI: u8 = 8;

/// The bits of `e_flags`.
mod flag {
    pub const OLD_IS_SPECIFIC: u32 = 0x800;
    pub const IS_SPECIFIC: u32 = 0x8;
    /// Set for sm_100 and later.
    pub const NEW_ISA: u32 = 0x2;
    /// With either of these, fatbinary copies `.nv.compat` into the entry's header.
    pub const COPIES_COMPAT: u32 = 0x3;
}

const COMPAT_SECTION: &str = ".nv.compat";
const COMPAT_IS_SPECIFIC: u8 = 9;

const NOTE_OWNER: &[u8] = b"NVIDIA Corp\0";

/// The note that names the virtual architecture and the toolkit.
mod cuda_note {
    pub const TYPE: u32 = 1000;
    pub const SECTION: &str = ".note.nv.cuinfo";
    pub const OLDER_SECTION: &str = ".note.nv.cuver";
    pub const VIRTUAL_SM_AT: usize = 2;
    pub const TOOLKIT_AT: usize = 4;
}

/// The note that each tool leaves: a version, offsets of strings, and then the strings.
mod tool_note {
    pub const TYPE: u32 = 2000;
    pub const SECTION: &str = ".note.nv.tkinfo";
    pub const VERSION_AT: usize = 0;
    pub const NAME_AT: usize = 8;
    pub const OPTIONS_AT: usize = 20;
    pub const STRINGS_AT: u64 = 24;
}

/// Whether `.nv.compat` records mark an `a` target.
pub(crate) fn marks_specific(compat: &[u8]) -> bool {
    Records(compat).any(|record| record.attribute == COMPAT_IS_SPECIFIC && record.value == 1)
}

/// The target by the ELF header alone. Newer cubins keep their suffix elsewhere.
pub(crate) fn sm_in_flags(header: &Header) -> Sm {
    let [first_byte, second_byte, ..] = header.flags.to_le_bytes();
    let (number, specific_bit) = if header.abi_version >= NOTES_ABI {
        (second_byte, flag::IS_SPECIFIC)
    } else {
        (first_byte, flag::OLD_IS_SPECIFIC)
    };
    let suffix = if header.flags & specific_bit != 0 {
        Suffix::Specific
    } else {
        Suffix::Plain
    };
    Sm {
        number: number.into(),
        suffix,
    }
}

/// What a fatbin entry's header repeats of its cubin.
#[derive(Default)]
pub(crate) struct EntryExtras<'a> {
    pub has_new_isa: bool,
    pub compat_records: Option<&'a [u8]>,
}

pub(crate) fn entry_extras(cubin: &[u8]) -> EntryExtras<'_> {
    let mut extras = EntryExtras::default();
    if let Ok(elf) = Elf::parse(cubin)
        && elf.header.abi_version >= NOTES_ABI
    {
        extras.has_new_isa = elf.header.flags & flag::NEW_ISA != 0;
        if elf.header.flags & flag::COPIES_COMPAT != 0 {
            extras.compat_records = section(&elf, cubin, COMPAT_SECTION);
        }
    }
    extras
}

fn section<'a>(elf: &Elf, cubin: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let section = elf.section_named(name)?;
    bytes::range(cubin, section.offset, section.size)
}

fn first_note<'a>(elf: &Elf, cubin: &'a [u8], name: &str) -> Option<&'a [u8]> {
    Some(elf::notes(section(elf, cubin, name)?).next()?.content)
}

fn tool_string(note: &[u8], field: usize) -> &[u8] {
    bytes::string_at(note, tool_note::STRINGS_AT + u64::from(note.u32_at(field)))
}

/// Whether a spill would have left an annotation.
///
/// Only ptxas 12.9 and later are known to write them. NVIDIA's internal assembler does not.
pub(super) fn records_spills(elf: &Elf, cubin: &[u8]) -> bool {
    let notes = section(elf, cubin, tool_note::SECTION).unwrap_or_default();
    let is_assembled = elf::notes(notes)
        .any(|note| tool_string(note.content, tool_note::NAME_AT) == b"nvasm_internal");
    toolkit(elf, cubin) >= Some(Version::new(12, 9)) && !is_assembled
}

pub(super) fn toolkit(elf: &Elf, cubin: &[u8]) -> Option<Version> {
    let tenths = if elf.header.abi_version < NOTES_ABI {
        elf.header.version
    } else if let Some(note) = first_note(elf, cubin, cuda_note::SECTION) {
        note.u16_at(cuda_note::TOOLKIT_AT).into()
    } else {
        first_note(elf, cubin, tool_note::SECTION)?.u32_at(tool_note::VERSION_AT)
    };
    toolkit_from_tenths(tenths)
}

/// The same from a cubin's first bytes, where they hold the notes. The section table comes last,
/// so the notes are found by their owner and type.
pub(crate) fn toolkit_in_start(start: &[u8]) -> Option<Version> {
    let header = Header::parse(start).ok()?;
    if header.abi_version < NOTES_ABI {
        return toolkit_from_tenths(header.version);
    }
    let content_of = |note_type: u32| {
        let signature = [&note_type.to_le_bytes(), NOTE_OWNER].concat();
        let position = memchr::memmem::find(start, &signature)?;
        start[position + signature.len()..].first_chunk::<8>()
    };
    // Before CUDA 13, a tool's note has the toolkit in the place of its own version.
    let of_tool = content_of(tool_note::TYPE)?.u32_at(tool_note::VERSION_AT);
    toolkit_from_tenths(of_tool).or_else(|| {
        let note = content_of(cuda_note::TYPE)?;
        toolkit_from_tenths(note.u16_at(cuda_note::TOOLKIT_AT).into())
    })
}

fn toolkit_from_tenths(tenths: u32) -> Option<Version> {
    // The oldest cubins have ELF's own version number, 1, in its place.
    let is_plausible = (10..1000).contains(&tenths);
    is_plausible.then_some(Version::from_tenths(tenths as u16))
}

pub(super) fn target(elf: &Elf, cubin: &[u8]) -> Sm {
    let mut sm = sm_in_flags(&elf.header);
    if section(elf, cubin, COMPAT_SECTION).is_some_and(marks_specific) {
        sm.suffix = Suffix::Specific;
    } else if let Some(note) = first_note(elf, cubin, tool_note::SECTION) {
        // The only trace of `f` is in the recorded command line.
        let options = bytes::text(tool_string(note, tool_note::OPTIONS_AT));
        let family = format!("sm_{}f", sm.number);
        if options.split([' ', '=']).any(|word| word == family) {
            sm.suffix = Suffix::Family;
        }
    }
    sm
}

fn virtual_sm(elf: &Elf, cubin: &[u8]) -> Option<u32> {
    let number = if elf.header.abi_version >= NOTES_ABI {
        let note = first_note(elf, cubin, cuda_note::SECTION)
            .or_else(|| first_note(elf, cubin, cuda_note::OLDER_SECTION))?;
        note.u16_at(cuda_note::VIRTUAL_SM_AT).into()
    } else {
        let [_, _, third_byte, _] = elf.header.flags.to_le_bytes();
        third_byte.into()
    };
    (number != 0).then_some(number)
}

pub(super) fn parse(cubin: &[u8]) -> Result<Elf<'_>> {
    let elf = Elf::parse(cubin).map_err(|error| error.about("is not a valid cubin:"))?;
    if elf.header.machine != EM_CUDA {
        return Err(Error::damaged("is an ELF file, but not a cubin"));
    }
    elf.check_symbols(cubin)?;
    Ok(elf)
}

pub(crate) fn build_info(cubin: &[u8]) -> Result<BuildInfo> {
    let elf = parse(cubin)?;
    let stage = if elf.header.is_relocatable() {
        Stage::Object
    } else {
        Stage::Linked
    };
    Ok(BuildInfo {
        target: Some(Target::Nvidia(target(&elf, cubin))),
        toolkit: toolkit(&elf, cubin),
        virtual_sm: virtual_sm(&elf, cubin),
        debug: Some(DebugInfo::from_sections(&elf)),
        stage: Some(stage),
        is_tile_cubin: section(&elf, cubin, ".strtab").is_some_and(tile::has_launch_data),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_of_a_cubin_names_its_toolkit() {
        let toolkit_of = |name: &str| {
            let cubin = std::fs::read(format!("tests/fixtures/{name}")).unwrap();
            toolkit_in_start(&cubin[..cubin.len() / 2])
        };
        assert_eq!(toolkit_of("a.sm_90.cubin"), Some(Version::new(13, 5)));
        assert_eq!(toolkit_of("cuda12.cubin"), Some(Version::new(12, 9)));
    }
}
