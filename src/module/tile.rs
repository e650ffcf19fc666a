//! Tile IR bytecode: a header, sections, and a zero byte that ends it.

use memchr::memmem;

use crate::arch::Version;
use crate::bytes::{self, Fields};
use crate::error::{Error, ErrorKind, Result};

pub(super) const MAGIC: &[u8] = b"\x7fTileIR\0";
/// The magic, the major and minor version, and a 16-bit tag.
const HEADER_SIZE: usize = 12;

/// nvcc gives this kernel to a source file that has no Tile kernel of its own.
pub(super) const DUMMY_KERNEL: &str = "__$dummy_kernel";
/// tileiras puts this variable in every cubin.
pub(super) const LAUNCH_DATA: &str = "___NV_TILE_LAUNCH_META_DATA___";

/// The first byte of a section.
mod id {
    pub const END: u8 = 0;
    pub const STRINGS: u8 = 1;
    pub const FUNCTIONS: u8 = 2;
    pub const GLOBALS: u8 = 6;
    pub const HAS_ALIGNMENT: u8 = 0x80;
}

/// The version as fatbinary records it: both numbers in the major, so that 13.5 is 3333.0.
pub(super) fn version_in_entry(head: &[u8]) -> Version {
    Version::new(u16::from_be_bytes(head.array(MAGIC.len())), 0)
}

/// The bytecode's own version, from the one that its entry records.
pub(crate) fn true_version(in_entry: Version) -> Version {
    match in_entry.major.to_be_bytes() {
        [0, _] => in_entry,
        [major, minor] => Version::new(major.into(), minor.into()),
    }
}

/// Whether a cubin's symbol names show that tileiras made it.
pub(super) fn has_launch_data(names: &[u8]) -> bool {
    memmem::find(names, LAUNCH_DATA.as_bytes()).is_some()
}

pub(crate) struct Bytecode<'a> {
    sections: Vec<(u8, &'a [u8])>,
    /// Without any padding after it, which tileiras would reject.
    pub length: usize,
}

impl<'a> Bytecode<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(Error::damaged("is not Tile IR: unknown header"));
        }
        Self::read_sections(bytes).ok_or_else(|| {
            Error::new(
                ErrorKind::Truncated,
                "ends inside a section (truncated file?)",
            )
        })
    }

    fn read_sections(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader {
            bytes,
            position: HEADER_SIZE,
        };
        let mut sections = Vec::new();
        loop {
            let first = reader.take(1)?[0];
            if first == id::END {
                return Some(Self {
                    sections,
                    length: reader.position,
                });
            }
            let length = reader.number()?;
            if first & id::HAS_ALIGNMENT != 0 {
                let alignment = reader.number()?;
                reader.align(alignment)?;
            }
            sections.push((first & !id::HAS_ALIGNMENT, reader.take(length)?));
        }
    }

    fn section(&self, wanted: u8) -> Option<Reader<'a>> {
        let &(_, bytes) = self.sections.iter().find(|(id, _)| *id == wanted)?;
        Some(Reader { bytes, position: 0 })
    }

    /// Whether it holds nothing but nvcc's dummy kernel.
    pub fn is_placeholder(&self) -> bool {
        self.section(id::GLOBALS).is_none()
            && self.name_of_only_function() == Some(DUMMY_KERNEL.as_bytes())
    }

    fn name_of_only_function(&self) -> Option<&'a [u8]> {
        let mut functions = self.section(id::FUNCTIONS)?;
        if functions.number()? != 1 {
            return None;
        }
        self.string(functions.number()?)
    }

    /// The table is a count, a 32-bit offset for each string, and then the strings.
    fn string(&self, index: usize) -> Option<&'a [u8]> {
        const OFFSET_SIZE: usize = 4;

        let mut table = self.section(id::STRINGS)?;
        let count = table.number()?;
        table.align(OFFSET_SIZE)?;
        let offsets = table.take(count.checked_mul(OFFSET_SIZE)?)?;
        let text = &table.bytes[table.position..];

        let mut starts = offsets.chunks(OFFSET_SIZE).skip(index);
        let start = starts.next()?.u32_at(0) as usize;
        let end = starts
            .next()
            .map_or(text.len(), |next| next.u32_at(0) as usize);
        text.get(start..end)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = bytes::range(self.bytes, self.position as u64, length as u64)?;
        self.position += length;
        Some(taken)
    }

    fn align(&mut self, alignment: usize) -> Option<()> {
        self.position = self.position.checked_next_multiple_of(alignment)?;
        Some(())
    }

    /// Seven bits to a byte, lowest first. The high bit says that more follow.
    fn number(&mut self) -> Option<usize> {
        let mut number = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = self.take(1)?[0];
            number |= usize::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Some(number);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel() -> Vec<u8> {
        std::fs::read("tests/fixtures/tile.tilebc").unwrap()
    }

    #[test]
    fn padding_is_no_part_of_it_but_its_closing_zero_is() {
        let padded = [kernel(), vec![0; 7]].concat();
        assert_eq!(Bytecode::parse(&padded).unwrap().length, kernel().len());
    }

    #[test]
    fn every_cut_is_noticed() {
        let whole = kernel();
        for length in 0..whole.len() {
            assert!(Bytecode::parse(&whole[..length]).is_err(), "{length}");
        }
    }
}
