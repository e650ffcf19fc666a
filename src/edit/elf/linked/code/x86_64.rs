//! Addresses in x86-64 code.
//!
//! Decoding all of a large library would be slow. So a quick pass finds bytes that would lead to a
//! watched address if they were an operand, and only the code around those is decoded.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};

use super::{Chunk, MARGIN, Search};
use crate::bytes::Fields;
use crate::edit::addresses::byte_at;

const LONGEST_INSTRUCTION: usize = 15;
/// A ModRM byte, without its register field, that means "a displacement from the next instruction".
const RELATIVE_MODRM: u8 = 0x05;
const MODRM_WITHOUT_REGISTER: u8 = 0xc7;
/// A prefix and an opcode whose low three bits choose registers.
const REX_W: u8 = 0x48;
const MOV_IMMEDIATE: u8 = 0xb8;
const WITHOUT_REGISTER: u8 = 0xf8;
const LEA: u8 = 0x8d;
const DISPLACEMENT_SIZE: usize = 4;
/// An immediate of up to this size may lie between a displacement and the next instruction.
const LONGEST_IMMEDIATE: u64 = 4;

pub(super) fn scan(chunk: &Chunk<'_>, search: &Search<'_>, held: &mut Vec<Range<u64>>) {
    let bytes = chunk.bytes;
    let mut sweep = Sweep::new(chunk);
    for operand in possible_operands(chunk, search.is_fixed) {
        let mut is_suspect =
            search.is_fixed && search.watched.contains(bytes.u32_at(operand).into());

        if bytes[operand - 1] & MODRM_WITHOUT_REGISTER == RELATIVE_MODRM {
            let displacement = bytes.u32_at(operand) as i32;
            let target = chunk
                .address_at(operand + DISPLACEMENT_SIZE)
                .wrapping_add_signed(displacement.into());
            let targets = target..target.saturating_add(LONGEST_IMMEDIATE + 1);
            if search.watched.overlaps(&targets) {
                is_suspect = true;
                // This is how an address is taken. It counts even if data before it hides it.
                if bytes[operand - 2] == LEA && bytes[operand - 3] & WITHOUT_REGISTER == REX_W {
                    held.push(byte_at(target));
                }
            }
        } else if bytes[operand - 2] & WITHOUT_REGISTER == REX_W {
            let mut addresses = wide_immediate_addresses(bytes.u64_at(operand), search);
            is_suspect |= addresses.any(|address| search.watched.contains(address));
        }

        if is_suspect {
            sweep.each_instruction_over(operand, |instruction| {
                add_addresses(instruction, search, held);
            });
        }
    }
}

/// The positions where an operand that holds an address could start.
fn possible_operands(chunk: &Chunk<'_>, is_fixed: bool) -> impl Iterator<Item = usize> {
    const BLOCK: usize = 32;

    let positions = chunk.positions();
    let end = positions.end;
    let in_block = move |start: usize| {
        // Without branches, so that the compiler tests a whole block at once.
        let prefixes: [u8; BLOCK] = chunk.bytes.array(start - 2);
        let markers: [u8; BLOCK] = chunk.bytes.array(start - 1);
        let mut matches = 0_u32;
        for index in 0..BLOCK {
            let is_relative = markers[index] & MODRM_WITHOUT_REGISTER == RELATIVE_MODRM;
            let is_wide = (markers[index] & WITHOUT_REGISTER == MOV_IMMEDIATE)
                & (prefixes[index] & WITHOUT_REGISTER == REX_W);
            matches |= u32::from(is_relative | is_wide | is_fixed) << index;
        }
        std::iter::from_fn(move || {
            let index = (matches != 0).then(|| matches.trailing_zeros())?;
            matches &= matches - 1;
            Some(start + index as usize)
        })
    };
    positions
        .step_by(BLOCK)
        .flat_map(in_block)
        .filter(move |&position| position < end)
}

/// What the 64-bit immediate of a `movabs` may stand for.
fn wide_immediate_addresses(value: u64, search: &Search<'_>) -> impl Iterator<Item = u64> {
    let tables = search.offset_tables.iter();
    let from_tables = tables.map(move |table| table.wrapping_add(value));
    from_tables.chain(search.is_fixed.then_some(value))
}

fn add_addresses(instruction: &Instruction, search: &Search<'_>, held: &mut Vec<Range<u64>>) {
    let takes_mask_or_factor = matches!(
        instruction.mnemonic(),
        Mnemonic::And | Mnemonic::Or | Mnemonic::Xor | Mnemonic::Test | Mnemonic::Imul
    );
    for operand in 0..instruction.op_count() {
        match instruction.op_kind(operand) {
            // The decoder has already added the instruction's address to a relative displacement.
            OpKind::Memory if search.is_fixed || instruction.is_ip_rel_memory_operand() => {
                held.push(byte_at(instruction.memory_displacement64()));
            }
            OpKind::Immediate64 => {
                let addresses = wide_immediate_addresses(instruction.immediate64(), search);
                held.extend(addresses.map(byte_at));
            }
            OpKind::Immediate32 | OpKind::Immediate32to64
                if search.is_fixed && !takes_mask_or_factor =>
            {
                held.push(byte_at(instruction.immediate(operand)));
            }
            _ => {}
        }
    }
}

/// Decodes forwards without knowing where instructions start.
///
/// Of any fifteen bytes of code, one starts an instruction. All are followed, and the wrong ones
/// soon fall into step with the right one.
struct Sweep<'a> {
    chunk: &'a Chunk<'a>,
    decoder: Decoder<'a>,
    position: usize,
    /// Bit `n` says that an instruction may start `n` bytes after `position`.
    starts: u32,
}

impl<'a> Sweep<'a> {
    const ANY_START: u32 = (1 << LONGEST_INSTRUCTION) - 1;

    fn new(chunk: &'a Chunk<'a>) -> Self {
        Self {
            chunk,
            decoder: Decoder::new(64, chunk.bytes, DecoderOptions::NONE),
            position: 0,
            starts: Self::ANY_START,
        }
    }

    /// Visits each instruction that may hold the byte at `operand`, unless it was visited before.
    fn each_instruction_over(&mut self, operand: usize, mut visit: impl FnMut(&Instruction)) {
        if operand > self.position + MARGIN {
            self.position = operand - MARGIN;
            self.starts = Self::ANY_START;
        }
        while self.position < operand {
            if self.starts & 1 != 0 {
                let instruction = self.decode();
                if !instruction.is_invalid() {
                    self.starts |= 1 << instruction.len();
                    if self.position + instruction.len() > operand {
                        visit(&instruction);
                    }
                }
                // Zeros may be padding of any length, rather than an instruction of two bytes.
                if instruction.is_invalid() || self.chunk.bytes[self.position] == 0 {
                    self.starts |= 1 << 1;
                }
            }
            self.position += 1;
            self.starts >>= 1;
        }
    }

    fn decode(&mut self) -> Instruction {
        if self.decoder.set_position(self.position).is_err() {
            return Instruction::default();
        }
        self.decoder.set_ip(self.chunk.address_at(self.position));
        self.decoder.decode()
    }
}

/// The bytes are the GNU assembler's. The code is at 0x480000.
#[cfg(test)]
mod tests {
    use super::super::scan_for_test;
    use super::*;

    fn relative(code: &[u8]) -> Vec<Range<u64>> {
        scan_for_test(scan, code, false)
    }

    fn fixed(code: &[u8]) -> Vec<Range<u64>> {
        scan_for_test(scan, code, true)
    }

    #[test]
    fn a_relative_operand_counts_from_the_end_of_its_instruction() {
        let lea = [0x48, 0x8d, 0x05, 0xf9, 0xff, 0x08, 0x00];
        let cmpl = [0x81, 0x3d, 0xf6, 0xff, 0x08, 0x00, 0x50, 0xed, 0x55, 0xba];
        let vmovdqu = [0xc5, 0xfe, 0x6f, 0x05, 0xf8, 0xff, 0x08, 0x00];
        for code in [&lea[..], &cmpl, &vmovdqu] {
            assert_eq!(relative(code), [byte_at(0x51_0000)]);
        }
    }

    #[test]
    fn bytes_that_only_look_like_an_operand_do_not_count() {
        let add_to_eax = [0x05, 0xfb, 0xff, 0x08, 0x00];
        assert_eq!(relative(&add_to_eax), []);
    }

    #[test]
    fn an_odd_run_of_zeros_does_not_hide_the_next_instruction() {
        let code = [0xc3, 0x00, 0x8b, 0x05, 0xf8, 0xff, 0x08, 0x00];
        assert_eq!(relative(&code), [byte_at(0x51_0000)]);
    }

    #[test]
    fn a_large_model_counts_from_the_offset_table() {
        let movabs = [0x48, 0xb8, 0x00, 0x00, 0xe1, 0xff, 0xff, 0xff, 0xff, 0xff];
        assert_eq!(relative(&movabs), [byte_at(0x51_0000)]);
    }

    #[test]
    fn a_number_is_an_address_only_in_a_file_that_is_not_moved() {
        let mov = [0xbf, 0x00, 0x00, 0x51, 0x00];
        let indexed_load = [0x8b, 0x04, 0xbd, 0x00, 0x00, 0x51, 0x00];
        for code in [&mov[..], &indexed_load] {
            assert_eq!(fixed(code), [byte_at(0x51_0000)]);
            assert_eq!(relative(code), []);
        }
        let and = [0x25, 0x00, 0x00, 0x51, 0x00];
        assert_eq!(fixed(&and), []);
    }
}
