//! The addresses that a linked file's machine code works out by itself.
//!
//! No relocation lists these, so they cannot follow what they name. Where the code leaves doubt,
//! an address counts as held: that costs a saving, and the opposite would corrupt the file.

mod aarch64;
mod x86_64;

use std::ops::Range;

use object::elf::{EM_X86_64, ET_EXEC, SHF_ALLOC, SHF_EXECINSTR};

use super::Addresses;
use crate::elf::Elf;
use crate::error::Result;
use crate::source::Source;

const CHUNK_SIZE: u64 = 256 << 10;
/// How much of the code on either side comes with each chunk.
const MARGIN: usize = 256;
/// Stands for the code beyond a section's ends. On x86-64 it does nothing and takes one byte.
const FILLER: u8 = 0x90;

/// What to look for.
struct Search<'a> {
    watched: &'a Addresses,
    /// Whether the file is loaded at a fixed address, so that a plain number may be one.
    is_fixed: bool,
    /// Where the global offset table may start. Code for a large model counts from there.
    offset_tables: Vec<u64>,
}

/// Some code, with [`MARGIN`] bytes before and after.
struct Chunk<'a> {
    bytes: &'a [u8],
    /// The address of the first byte after the margin.
    address: u64,
}

impl Chunk<'_> {
    fn positions(&self) -> Range<usize> {
        MARGIN..self.bytes.len() - MARGIN
    }

    fn address_at(&self, position: usize) -> u64 {
        let margin_start = self.address.wrapping_sub(MARGIN as u64);
        margin_start.wrapping_add(position as u64)
    }
}

/// Each range is one address that code may hold, or all that it could be.
pub(super) fn held_addresses(
    file: &Source,
    elf: &Elf,
    watched: &Addresses,
) -> Result<Vec<Range<u64>>> {
    let tables = [".got.plt", ".got"].map(|name| elf.section_named(name));
    let search = Search {
        watched,
        is_fixed: elf.header.kind == ET_EXEC,
        offset_tables: tables.iter().flatten().map(|table| table.address).collect(),
    };
    let scan = match elf.header.machine {
        EM_X86_64 => x86_64::scan,
        _ => aarch64::scan,
    };

    let mut held = Vec::new();
    let mut buffer = Vec::new();
    for section in &elf.sections {
        if !section.has_flag(SHF_ALLOC) || !section.has_flag(SHF_EXECINSTR) {
            continue;
        }
        let code = file.slice(section.offset, elf.file_size(section))?;
        for start in (0..code.len()).step_by(CHUNK_SIZE as usize) {
            read_with_margins(&code, start, &mut buffer)?;
            let chunk = Chunk {
                bytes: &buffer,
                address: section.address.wrapping_add(start),
            };
            scan(&chunk, &search, &mut held);
        }
    }
    held.retain(|addresses| watched.overlaps(addresses));
    Ok(held)
}

fn read_with_margins(code: &Source, start: u64, buffer: &mut Vec<u8>) -> Result<()> {
    let size = CHUNK_SIZE.min(code.len() - start);
    let before = start.min(MARGIN as u64);
    let after = (code.len() - start - size).min(MARGIN as u64);
    buffer.clear();
    buffer.resize(size as usize + 2 * MARGIN, FILLER);
    let stored = MARGIN - before as usize..MARGIN + (size + after) as usize;
    code.read_into(start - before, &mut buffer[stored])
}

#[cfg(test)]
fn scan_for_test(
    scan: fn(&Chunk<'_>, &Search<'_>, &mut Vec<Range<u64>>),
    code: &[u8],
    is_fixed: bool,
) -> Vec<Range<u64>> {
    let watched = Addresses::from_iter(std::iter::once(0x50_0800..0x60_0800));
    let search = Search {
        watched: &watched,
        is_fixed,
        offset_tables: vec![0x70_0000],
    };
    let chunk = Chunk {
        bytes: &[&[FILLER; MARGIN], code, &[FILLER; MARGIN]].concat(),
        address: 0x48_0000,
    };
    let mut held = Vec::new();
    scan(&chunk, &search, &mut held);
    held.retain(|addresses| watched.overlaps(addresses));
    held.dedup();
    held
}
