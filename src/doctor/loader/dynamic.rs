//! The entries of an ELF file's dynamic table that decide what else is loaded.

use std::path::Path;

use object::elf::{self as abi, Machine};

use crate::elf::{self, Elf, Header};
use crate::host::elf::{dynamic_entries, offset_of};
use crate::source::Source;

pub(super) struct Dynamic {
    pub machine: Machine,
    is_64: bool,
    pub is_program: bool,
    pub needed: Vec<String>,
    pub soname: Option<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub skips_default_directories: bool,
}

impl Dynamic {
    /// `None` unless it is an ELF file on disk whose segments can be read. The walker says why.
    pub fn read(path: &Path) -> Option<Self> {
        // A pipe can only be read once.
        if !path.is_file() {
            return None;
        }
        let file = Source::open(path).ok()?;
        let header = Header::parse(&file.peek(0, elf::HEADER_SIZE).ok()?).ok()?;
        let elf = Elf::without_sections(header, &file).ok()?;
        let entries = dynamic_entries(&file, &elf).ok()?;

        let values = |wanted| {
            let tagged = entries.iter().filter(move |(tag, _)| *tag == wanted);
            tagged.map(|&(_, value)| value)
        };
        let strings = values(abi::DT_STRTAB).find_map(|address| offset_of(&elf, address));
        let string = |position: u64| file.name_at(strings?.checked_add(position)?).ok();
        let flags = values(abi::DT_FLAGS_1).next().unwrap_or(0);
        let mut segments = elf.segments.iter();
        Some(Self {
            machine: header.machine,
            is_64: header.is_64,
            is_program: segments.any(|segment| segment.kind == abi::PT_INTERP),
            needed: values(abi::DT_NEEDED).filter_map(string).collect(),
            soname: values(abi::DT_SONAME).find_map(string),
            rpath: values(abi::DT_RPATH).find_map(string),
            runpath: values(abi::DT_RUNPATH).find_map(string),
            skips_default_directories: flags & abi::DF_1_NODEFLIB.0 != 0,
        })
    }

    pub fn can_link_with(&self, other: &Self) -> bool {
        self.machine == other.machine && self.is_64 == other.is_64
    }
}
