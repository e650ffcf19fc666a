//! As much of NVIDIA's machine code as it takes to tell whether a function can write, and to
//! sort its instructions into classes.

mod maxwell;
mod tally;
mod volta;

use std::ops::RangeInclusive;

use super::Effects;
pub(in crate::module) use volta::count as count_instructions;

/// How a GPU family spells its instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// sm_50 to sm_62: words of 8 bytes, of which every fourth only schedules the next three.
    Maxwell,
    /// From sm_70: instructions of 16 bytes.
    Volta,
}

/// What a function's instructions show by themselves.
#[derive(Default)]
pub(in crate::module) struct Instructions {
    pub effects: Effects,
    /// It calls an address that a relocation must supply.
    pub has_absolute_call: bool,
    /// It calls an address in a register: a pointer, or an extern from the address table.
    pub has_register_call: bool,
    /// The offsets that it reads in constant bank 4, the table of addresses.
    pub address_slots: Vec<u64>,
}

/// A call. Offsets count from the start of the section.
pub(in crate::module) enum Call {
    /// To this offset in the same section.
    Near {
        target: u64,
    },
    /// The relocation of the instruction at this offset names the callee.
    Relocated {
        offset: u64,
    },
    Pointer,
    /// Externs are called through the address table, which looks like a call through a pointer.
    PointerOrExtern,
}

impl Encoding {
    /// `None` for an SM whose code was never compared with nvdisasm. Opcodes are reused.
    pub fn of(sm: u32) -> Option<Self> {
        match sm {
            50 | 52 | 53 | 60 | 61 | 62 => Some(Self::Maxwell),
            70 | 72 | 75 | 80 | 86 | 87 | 89 | 90 => Some(Self::Volta),
            100 | 101 | 103 | 110 | 120 | 121 => Some(Self::Volta),
            _ => None,
        }
    }

    /// The quick question, which settles most kernels. Stores come last, so it looks from the end.
    pub fn writes(self, code: &[u8]) -> bool {
        match self {
            Self::Maxwell => maxwell::words(code).rev().any(maxwell::is_write),
            Self::Volta => volta::words(code).rev().any(volta::is_write),
        }
    }

    pub(in crate::module) fn read(self, code: &[u8], sm: u32) -> Instructions {
        let mut instructions = match self {
            Self::Maxwell => maxwell::read(code),
            Self::Volta => volta::read(code, sm),
        };
        // Even an empty kernel has an instruction that exits.
        instructions.effects.is_opaque |= code.is_empty();
        instructions
    }
}

const ADDRESS_BANK: u64 = 4;

fn bits(word: u64, range: RangeInclusive<u32>) -> u64 {
    let width = range.end() - range.start() + 1;
    (word >> range.start()) & ((1 << width) - 1)
}
