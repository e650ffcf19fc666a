//! Addresses in AArch64 code.

use std::ops::Range;

use super::{Chunk, MARGIN, Search};
use crate::bytes::Fields;
use crate::edit::addresses::byte_at;

const INSTRUCTION_SIZE: usize = 4;
/// The unit of `adrp`, whatever the size of the system's pages.
const ADRP_PAGE: u64 = 4096;
/// A call keeps the registers from this one on.
const FIRST_SAVED_REGISTER: u32 = 19;

/// The instructions whose fixed bits, under `mask`, are `bits`.
#[derive(Clone, Copy)]
struct Class {
    mask: u32,
    bits: u32,
}

const fn class(mask: u32, bits: u32) -> Class {
    Class { mask, bits }
}

const ADR: Class = class(0x9f00_0000, 0x1000_0000);
const ADRP: Class = class(0x9f00_0000, 0x9000_0000);
const LOAD_LITERAL: Class = class(0x3b00_0000, 0x1800_0000);
const MOVZ: Class = class(0x7f80_0000, 0x5280_0000);
const MOVK: Class = class(0x7f80_0000, 0x7280_0000);
const ADD_IMMEDIATE: Class = class(0xffc0_0000, 0x9100_0000);
/// A load or a store at a base register plus a scaled offset.
const ACCESS: Class = class(0x3b00_0000, 0x3900_0000);
const ACCESS_OF_16_BYTES: Class = class(0xff80_0000, 0x3d80_0000);
const ACCESS_OF_PAIR: Class = class(0x3a00_0000, 0x2800_0000);
const JUMP: Class = class(0xfc00_0000, 0x1400_0000);
const CALL: Class = class(0xfc00_0000, 0x9400_0000);
/// `br`, `blr` and `ret`.
const BRANCH_TO_REGISTER: Class = class(0xfe00_0000, 0xd600_0000);

#[derive(Clone, Copy)]
struct Instruction(u32);

impl Instruction {
    fn is(self, class: Class) -> bool {
        self.0 & class.mask == class.bits
    }

    fn field(self, lowest_bit: u32, width: u32) -> u32 {
        (self.0 >> lowest_bit) & ((1 << width) - 1)
    }

    fn destination(self) -> u32 {
        self.field(0, 5)
    }

    fn base(self) -> u32 {
        self.field(5, 5)
    }

    /// The signed field of bits 5 to 23.
    fn distance(self) -> i64 {
        ((self.0 << 8) as i32 >> 13).into()
    }

    /// `adr` and `adrp` keep two more bits of their distance apart.
    fn fine_distance(self) -> i64 {
        self.distance() << 2 | i64::from(self.field(29, 2))
    }

    /// What it adds to its base register, if it is of a kind that completes an `adrp`.
    fn offset_in_page(self) -> Option<u64> {
        let scale = if self.is(ADD_IMMEDIATE) {
            0
        } else if self.is(ACCESS_OF_16_BYTES) {
            4
        } else if self.is(ACCESS) {
            self.field(30, 2)
        } else {
            return None;
        };
        Some(u64::from(self.field(10, 12)) << scale)
    }

    /// Whether the next instruction may not find the same value in `register`.
    fn may_lose(self, register: u32) -> bool {
        self.destination() == register
            || (self.is(ACCESS_OF_PAIR) && self.field(10, 5) == register)
            || (self.is(CALL) && register < FIRST_SAVED_REGISTER)
            || self.is(JUMP)
            || self.is(BRANCH_TO_REGISTER)
    }

    /// The value of its destination after a `movz` or a `movk`.
    fn moved_into(self, old_value: u64) -> u64 {
        let shift = 16 * self.field(21, 2);
        let kept = if self.is(MOVK) { old_value } else { 0 };
        kept & !(0xffff << shift) | u64::from(self.field(5, 16)) << shift
    }
}

pub(super) fn scan(chunk: &Chunk<'_>, search: &Search<'_>, held: &mut Vec<Range<u64>>) {
    let mut constants = [0; 32];
    // The margin before is read too, for constants that are begun there.
    for position in (0..chunk.positions().end).step_by(INSTRUCTION_SIZE) {
        let instruction = Instruction(chunk.bytes.u32_at(position));
        let address = chunk.address_at(position);
        let target = if instruction.is(ADRP) {
            let distance = instruction.fine_distance() * ADRP_PAGE as i64;
            let start = (address - address % ADRP_PAGE).wrapping_add_signed(distance);
            let page = start..start.saturating_add(ADRP_PAGE);
            if !search.watched.overlaps(&page) {
                continue;
            }
            // The page may be shared with other data, so the rest of the address matters.
            match offset_added(chunk, position, instruction.destination()) {
                Some(offset) => byte_at(start.saturating_add(offset)),
                None => page,
            }
        } else if instruction.is(ADR) {
            byte_at(address.wrapping_add_signed(instruction.fine_distance()))
        } else if instruction.is(LOAD_LITERAL) {
            byte_at(address.wrapping_add_signed(instruction.distance() * INSTRUCTION_SIZE as i64))
        } else if search.is_fixed && (instruction.is(MOVZ) || instruction.is(MOVK)) {
            let constant = &mut constants[instruction.destination() as usize];
            *constant = instruction.moved_into(*constant);
            // A linker fills in an address only where there is a field for each part of it.
            if instruction.is(MOVZ) {
                continue;
            }
            byte_at(*constant)
        } else {
            continue;
        };
        if position >= MARGIN && search.watched.overlaps(&target) {
            held.push(target);
        }
    }
}

/// What the code after the `adrp` at `position` adds to `register`, if that is sure.
///
/// A compiler does not know which symbols share a page, so every use is for the same symbol.
fn offset_added(chunk: &Chunk<'_>, position: usize, register: u32) -> Option<u64> {
    let following = &chunk.bytes[position + INSTRUCTION_SIZE..position + MARGIN];
    for &word in following.as_chunks().0 {
        let instruction = Instruction(u32::from_le_bytes(word));
        if instruction.base() == register
            && let Some(offset) = instruction.offset_in_page()
        {
            return Some(offset);
        }
        if instruction.may_lose(register) {
            break;
        }
    }
    None
}

/// The words are the GNU assembler's. The code is at 0x480000.
#[cfg(test)]
mod tests {
    use super::super::scan_for_test;
    use super::*;

    /// `adrp x1, 0x500000`. The watched addresses start halfway through that page.
    const ADRP_X1: u32 = 0x9000_0401;
    const NOP: u32 = 0xd503_201f;

    fn held(words: &[u32], is_fixed: bool) -> Vec<Range<u64>> {
        let code: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        scan_for_test(scan, &code, is_fixed)
    }

    #[test]
    fn an_adrp_is_completed_by_the_first_use_of_its_register() {
        let add = 0x9124_0020;
        let load_word = 0xb949_0020;
        let load_vector = 0x3dc2_4020;
        for user in [add, load_word, load_vector] {
            assert_eq!(held(&[ADRP_X1, NOP, user], false), [byte_at(0x50_0900)]);
        }
    }

    #[test]
    fn a_neighbour_in_the_same_page_does_not_count() {
        let add_0x100 = 0x9104_0020;
        assert_eq!(held(&[ADRP_X1, add_0x100], false), []);
    }

    #[test]
    fn an_adrp_whose_use_is_out_of_sight_holds_its_whole_page() {
        let (jump, move_to_x1, add_0x100) = (0x1400_0010, 0xaa02_03e1, 0x9104_0020);
        let page = 0x50_0000..0x50_1000;
        for between in [jump, move_to_x1] {
            let found = held(&[ADRP_X1, between, add_0x100], false);
            assert_eq!(found, std::slice::from_ref(&page));
        }
    }

    #[test]
    fn near_addresses_take_one_instruction() {
        let (adr, load_literal) = (0x1040_4800, 0x1840_4800);
        for word in [adr, load_literal] {
            assert_eq!(held(&[word], false), [byte_at(0x50_0900)]);
        }
    }

    #[test]
    fn a_constant_is_an_address_only_in_a_file_that_is_not_moved() {
        let (movz, movk) = (0xd281_2000, 0xf2a0_0a00);
        assert_eq!(held(&[movz, NOP, movk], true), [byte_at(0x50_0900)]);
        assert_eq!(held(&[movz, NOP, movk], false), []);
    }
}
