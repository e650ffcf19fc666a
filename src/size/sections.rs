//! Dividing an image by what its sections hold.

use std::collections::BTreeMap;

use object::elf as abi;

use crate::container::Image;
use crate::elf::{self, Elf, Section};
use crate::error::Result;
use crate::module::{Function, Kind};

/// From sm_100, a cubin has most sections twice. The second set has one of these before its names.
const MERCURY_PREFIXES: [&[u8]; 2] = [b".nv.merc", b".nv.capmerc"];
const RELOCATION_PREFIXES: [&[u8]; 3] = [b".rela", b".rel", b".nv.resolvedrela"];

/// What some bytes of an image hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    Code,
    Constants,
    Variables,
    Debug,
    Symbols,
    Attributes,
    Relocations,
    Mercury,
    OtherSections,
    HeadersAndPadding,
    /// What a function has of its own, other than code and constants.
    RestOfFunction,
    /// An image that has no sections.
    Whole(Kind),
}

/// Unpacked bytes, by what they hold.
pub(super) type Contents = BTreeMap<Content, u64>;

impl Content {
    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Constants => "constants",
            Self::Variables => "variables",
            Self::Debug => "debug information",
            Self::Symbols => "symbols and names",
            Self::Attributes => "attributes",
            Self::Relocations => "relocations",
            Self::Mercury => "mercury copy",
            Self::OtherSections => "(other sections)",
            Self::HeadersAndPadding => "(image headers and padding)",
            Self::RestOfFunction => "(the kernels' other sections)",
            Self::Whole(kind) => kind.name(),
        }
    }

    pub fn is_remainder(self) -> bool {
        matches!(
            self,
            Self::OtherSections | Self::HeadersAndPadding | Self::RestOfFunction
        )
    }

    fn of(section: &Section, name: &[u8]) -> Self {
        let starts_with = |prefix: &str| name.starts_with(prefix.as_bytes());
        if is_debug(name) {
            return Self::Debug;
        }
        if is_mercury(name) {
            return Self::Mercury;
        }
        match section.kind {
            abi::SHT_SYMTAB | abi::SHT_DYNSYM | abi::SHT_SYMTAB_SHNDX => Self::Symbols,
            abi::SHT_STRTAB | abi::SHT_HASH | abi::SHT_GNU_HASH => Self::Symbols,
            abi::SHT_NOTE => Self::Attributes,
            _ if starts_with(".text") => Self::Code,
            _ if starts_with(".nv.constant") || starts_with(".rodata") => Self::Constants,
            _ if starts_with(".nv.global") || starts_with(".data") => Self::Variables,
            _ if starts_with(".nv.info") || starts_with(".nv.compat") => Self::Attributes,
            _ if starts_with(".nv.callgraph") || starts_with(".nv.prototype") => Self::Attributes,
            abi::SHT_REL | abi::SHT_RELA => Self::Relocations,
            _ if starts_with(".nv.rel") || starts_with(".nv.resolvedrela") => Self::Relocations,
            _ => Self::OtherSections,
        }
    }
}

fn is_mercury(name: &[u8]) -> bool {
    MERCURY_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// With the relocations and the second copy of such a section, which come and go with it.
fn is_debug(name: &[u8]) -> bool {
    let name = without_any(without_any(name, &MERCURY_PREFIXES), &RELOCATION_PREFIXES);
    name.starts_with(b".debug_") || name.starts_with(b".nv_debug")
}

fn without_any<'a>(name: &'a [u8], prefixes: &[&[u8]]) -> &'a [u8] {
    let stripped = prefixes.iter().find_map(|&each| name.strip_prefix(each));
    stripped.unwrap_or(name)
}

/// Leaves out the headers and the padding, which are whatever else the image has.
pub(super) fn of_image(image: &Image, buffer: &mut Vec<u8>) -> Result<Contents> {
    if image.kind().is_machine_code() && image.is_decodable() {
        image.decode_into(buffer)?;
        if buffer.starts_with(elf::MAGIC) {
            return of_elf(buffer).map_err(|error| image.add_context(error));
        }
    }
    Ok([(Content::Whole(image.kind()), image.size())].into())
}

fn of_elf(bytes: &[u8]) -> Result<Contents> {
    let elf = Elf::parse(bytes)?;
    elf.check_fits(bytes)?;

    // A section of the second set may be another name for the bytes of one of the first.
    let mut sections: Vec<_> = elf.sections.iter().collect();
    sections.retain(|section| elf.file_size(section) > 0);
    sections.sort_by_cached_key(|section| (section.offset, is_mercury(elf.name(section))));

    let mut contents = Contents::new();
    let mut counted_to = 0;
    for section in sections {
        let end = section.offset + section.size;
        let uncounted = end.saturating_sub(section.offset.max(counted_to));
        let content = Content::of(section, elf.name(section));
        *contents.entry(content).or_default() += uncounted;
        counted_to = counted_to.max(end);
    }
    Ok(contents)
}

/// Leaves out [`Content::RestOfFunction`].
pub(super) fn of_function(function: &Function, kind: Kind) -> Contents {
    if !kind.is_machine_code() {
        return [(Content::Whole(kind), function.footprint)].into();
    }
    let banks = function.constant_banks.iter().map(|&(_, size)| size);
    Contents::from([
        (Content::Code, function.code_size.unwrap_or(0)),
        (Content::Constants, banks.fold(0, u64::saturating_add)),
    ])
}
