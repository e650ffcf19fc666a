//! LLVM bitcode for a CPU, which is what `clang -flto` writes in place of an object file.

use crate::bytes::Fields;
use crate::error::{Error, Result};
use crate::module::{BITCODE_MAGIC, WRAPPED_BITCODE_MAGIC};

/// How the target triples of GPUs and other devices begin.
const DEVICES: &[&str] = &[
    "nvptx", "nvsass", "amdgcn", "amdgpu", "amdil", "r600", "hsail", "spir", "genx", "air", "dxil",
];

/// Apple's wrapper has the offset of the bitcode here.
const WRAPPED_OFFSET_AT: usize = 8;
const MODULE_BLOCK: u64 = 8;
const TRIPLE_RECORD: u64 = 2;

/// What the next item of a block is.
mod item {
    pub const SUBBLOCK: u64 = 1;
    pub const PLAIN_RECORD: u64 = 3;
}

pub(crate) fn is_bitcode(head: &[u8]) -> bool {
    head.starts_with(BITCODE_MAGIC) || head.starts_with(WRAPPED_BITCODE_MAGIC)
}

/// The processor that `file` is for, unless it is a device or is not named.
pub(crate) fn host_processor(file: &[u8]) -> Option<String> {
    let triple = triple(file)?;
    let processor = triple.split('-').next()?;
    let is_device = DEVICES.iter().any(|device| processor.starts_with(device));
    (!is_device && !processor.is_empty()).then(|| processor.to_owned())
}

/// Bitcode has no checksum. It ends with a table of names, which has those of its sections.
pub(super) fn check_whole(file: &[u8], container_count: usize) -> Result<()> {
    const MORE_THAN_ANY_PADDING: &[u8] = &[0; 64];

    if file.ends_with(MORE_THAN_ANY_PADDING) {
        return Err(Error::damaged(
            "the bitcode ends in zeros (unfinished download?)",
        ));
    }
    let names = |section: &[u8]| memchr::memmem::rfind(file, section).is_some();
    if container_count == 0 && names(b".nv_fatbin") && names(b".nvFatBinSegment") {
        return Err(Error::damaged(
            "the bitcode registers a container that cannot be read",
        ));
    }
    Ok(())
}

/// Bitcode stores a constant array as its bytes, but at any bit. One of the eight shifts puts each
/// such array on whole bytes.
pub(super) fn shifted(file: &[u8], bits: u32) -> Vec<u8> {
    let shift = |pair: &[u8]| (u16::from_le_bytes([pair[0], pair[1]]) >> bits) as u8;
    file.windows(2).map(shift).collect()
}

/// LLVM writes the triple as a plain record, with only blocks and plain records before it.
fn triple(file: &[u8]) -> Option<String> {
    let mut start = 0;
    if file.starts_with(WRAPPED_BITCODE_MAGIC) {
        start = file.u32_at(WRAPPED_OFFSET_AT) as usize;
    }
    let mut bits = Bits {
        bytes: file.get(start..)?.strip_prefix(BITCODE_MAGIC)?,
        position: 0,
    };
    let mut item_width = 2;
    loop {
        match bits.fixed(item_width)? {
            item::SUBBLOCK => {
                let block = bits.variable(8)?;
                let inner_item_width = bits.variable(4)?;
                bits.position = bits.position.next_multiple_of(32);
                let words = bits.fixed(32)?;
                if block == MODULE_BLOCK {
                    item_width = inner_item_width;
                } else {
                    bits.position += words * 32;
                }
            }
            item::PLAIN_RECORD => {
                let code = bits.variable(6)?;
                let mut text = String::new();
                for _ in 0..bits.variable(6)? {
                    text.push(char::from(bits.variable(6)? as u8));
                }
                if code == TRIPLE_RECORD {
                    return Some(text);
                }
            }
            _ => return None,
        }
    }
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl Bits<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for bit in 0..width.min(u64::BITS.into()) {
            let byte = self.bytes.get(usize::try_from(self.position / 8).ok()?)?;
            value |= u64::from((byte >> (self.position % 8)) & 1) << bit;
            self.position += 1;
        }
        Some(value)
    }

    /// A number in pieces of `width` bits, of which the highest says that more follow.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(width as usize - 1) {
            value |= self.fixed(width - 1)? << shift;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
        None
    }
}
