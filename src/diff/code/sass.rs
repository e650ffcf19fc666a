//! The fields of NVIDIA's instructions that hold a place in a constant bank, or a line number.

use std::ops::Range;

use crate::module::body::sass::Encoding;

/// The bank of the driver's values and a kernel's parameters.
const DRIVER_BANK: u32 = 0;
/// The bank of `__constant__` variables.
pub(super) const CONSTANT_BANK: u32 = 3;
/// The bank that holds the addresses of variables, strings and externs.
pub(super) const ADDRESS_BANK: u32 = 4;

pub(super) const INSTRUCTION_SIZE: usize = 16;
type Instruction = [u8; INSTRUCTION_SIZE];

/// A range of an instruction's bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Field {
    first: u32,
    count: u32,
}

const fn field(first: u32, count: u32) -> Field {
    Field { first, count }
}

const OPERATION: Field = field(0, 9);
const FORM: Field = field(9, 3);
const OPCODE: Field = field(0, 12);
const PREDICATE: Field = field(12, 4);
const DESTINATION: Field = field(16, 8);
const FIRST_SOURCE: Field = field(24, 8);
pub(super) const IMMEDIATE: Field = field(32, 32);
const OFFSET: Field = field(38, 16);
const UNIFORM_OFFSET: Field = field(37, 17);
const BANK: Field = field(54, 5);
const LOAD_WIDTH: Field = field(73, 3);
/// In the 8-byte instructions of sm_50 to sm_62.
const MAXWELL_BANK: Field = field(34, 5);
const MAXWELL_LOAD_BANK: Field = field(36, 5);

const ALWAYS: u32 = 7;
const ZERO_REGISTER: u32 = 0xff;
const IMMEDIATE_FORM: u32 = 4;
/// The forms in which an operand comes from a constant bank.
const CONSTANT_FORMS: [u32; 2] = [3, 5];

/// `BAR` has such a form, and no such operand.
const BARRIER: u32 = 0xb1d;
const LDC: u32 = 0xb82;
const LDCU: u32 = 0x7ac;
const ULDC: u32 = 0xab9;
const INDEXED_ULDC: u32 = 0xabb;
const MOV_IMMEDIATE: u32 = 0x802;
/// `IMAD.MOV` and `HFMA2`, which also move a number when their first source is zero.
const MULTIPLY_ADD_IMMEDIATE: [u32; 3] = [0x424, 0x431, 0x435];

const ABSOLUTE_CALL: u32 = 0x143;
const RELATIVE_CALL: u32 = 0x144;
const CONTROL_OPERATIONS: Range<u32> = 0x141..0x160;
/// `BSSY`, `YIELD`, `WARPSYNC`, `LEPC` and `BMOV` are among those, and never branch.
const STRAIGHT_OPERATIONS: [u32; 6] = [0x145, 0x146, 0x148, 0x14e, 0x155, 0x156];
/// The longest run of instructions that prepares one call.
const LONGEST_BLOCK: usize = 256;
/// The third argument of `__assertfail`.
const LINE_REGISTER: u32 = 8;

impl Field {
    fn of(self, instruction: &Instruction) -> u32 {
        ((u128::from_le_bytes(*instruction) >> self.first) & self.mask()) as u32
    }

    fn mask(self) -> u128 {
        (1 << self.count) - 1
    }

    pub fn clear(self, instruction: &mut Instruction) {
        let cleared = u128::from_le_bytes(*instruction) & !(self.mask() << self.first);
        *instruction = cleared.to_le_bytes();
    }
}

/// A read at a known place of one of the module's two banks.
pub(super) struct BankRead {
    pub bank: u32,
    pub bytes: Range<u64>,
    /// The instruction that states the place, and in which field.
    pub index: usize,
    pub field: Field,
}

#[derive(Default)]
pub(super) struct BankReads {
    pub known: Vec<BankRead>,
    /// It computes a place among the `__constant__` variables.
    pub may_read_any_constant: bool,
    pub may_read_any_address: bool,
}

pub(super) fn bank_reads(code: &[u8], sm: u32) -> BankReads {
    match Encoding::of(sm) {
        Some(Encoding::Volta) => read_volta(code.as_chunks().0, sm),
        Some(Encoding::Maxwell) => BankReads {
            known: Vec::new(),
            may_read_any_constant: true,
            may_read_any_address: may_name_bank_on_maxwell(code, ADDRESS_BANK),
        },
        None => BankReads {
            known: Vec::new(),
            may_read_any_constant: true,
            may_read_any_address: true,
        },
    }
}

fn may_name_bank_on_maxwell(code: &[u8], bank: u32) -> bool {
    code.as_chunks().0.iter().any(|&word| {
        let word = u128::from(u64::from_le_bytes(word)).to_le_bytes();
        MAXWELL_BANK.of(&word) == bank || MAXWELL_LOAD_BANK.of(&word) == bank
    })
}

/// Where the driver's bank has the generic address of the `__constant__` variables.
fn constant_base_offset(sm: u32) -> u32 {
    match sm {
        ..90 => 0x50,
        90 => 0xd0,
        _ => 0x120,
    }
}

fn read_volta(code: &[Instruction], sm: u32) -> BankReads {
    let mut reads = BankReads::default();
    for (index, instruction) in code.iter().enumerate() {
        let opcode = OPCODE.of(instruction);
        if !CONSTANT_FORMS.contains(&FORM.of(instruction)) || opcode == BARRIER {
            continue;
        }
        let field = if opcode == LDCU {
            UNIFORM_OFFSET
        } else {
            OFFSET
        };
        let (bank, offset) = (BANK.of(instruction), field.of(instruction));
        let register = FIRST_SOURCE.of(instruction);
        let is_indexed =
            opcode == INDEXED_ULDC || (matches!(opcode, LDC | LDCU) && register != ZERO_REGISTER);
        let read = |start: u32, index, field| BankRead {
            bank,
            bytes: start.into()..u64::from(start) + width(instruction),
            index,
            field,
        };
        match bank {
            DRIVER_BANK => reads.may_read_any_constant |= offset == constant_base_offset(sm),
            CONSTANT_BANK | ADDRESS_BANK if !is_indexed => {
                reads.known.push(read(offset, index, field))
            }
            CONSTANT_BANK => reads.may_read_any_constant = true,
            // The address of an extern is read through a register that was just given its place.
            ADDRESS_BANK => match last_move_to(code, index, register) {
                Some(mover) if opcode == LDC && offset == 0 => {
                    reads
                        .known
                        .push(read(IMMEDIATE.of(&code[mover]), mover, IMMEDIATE))
                }
                _ => reads.may_read_any_address = true,
            },
            _ => {}
        }
    }
    reads
}

/// A wide load can read several variables. Any other operand is one.
fn width(instruction: &Instruction) -> u64 {
    match (OPCODE.of(instruction), LOAD_WIDTH.of(instruction)) {
        (LDC | LDCU | ULDC, 0 | 1) => 1,
        (LDC | LDCU | ULDC, 2 | 3) => 2,
        (LDC | LDCU | ULDC, code) => 1 << (code - 2),
        _ => 4,
    }
}

/// Whether a call takes its target from a register or a bank. Older code is not decoded, so it may.
pub(super) fn may_call_indirectly(code: &[u8], sm: u32) -> bool {
    let is_indirect_call = |instruction: &Instruction| {
        matches!(OPERATION.of(instruction), ABSOLUTE_CALL | RELATIVE_CALL)
            && FORM.of(instruction) != IMMEDIATE_FORM
    };
    Encoding::of(sm) != Some(Encoding::Volta) || code.as_chunks().0.iter().any(is_indirect_call)
}

fn may_branch(instruction: &Instruction) -> bool {
    let operation = OPERATION.of(instruction);
    CONTROL_OPERATIONS.contains(&operation) && !STRAIGHT_OPERATIONS.contains(&operation)
}

/// The instructions that run straight on to the one at `end`.
fn block_before(code: &[Instruction], end: usize) -> Range<usize> {
    let earliest = end.saturating_sub(LONGEST_BLOCK);
    let branch = (earliest..end).rfind(|&index| may_branch(&code[index]));
    branch.map_or(earliest, |branch| branch + 1)..end
}

fn last_move_to(code: &[Instruction], end: usize, register: u32) -> Option<usize> {
    block_before(code, end).rfind(|&index| {
        let instruction = &code[index];
        let opcode = OPCODE.of(instruction);
        let moves_number = opcode == MOV_IMMEDIATE
            || (MULTIPLY_ADD_IMMEDIATE.contains(&opcode)
                && FIRST_SOURCE.of(instruction) == ZERO_REGISTER);
        moves_number && DESTINATION.of(instruction) == register
    })
}

/// The instructions that lead to a call of `__assertfail`, and so run only as the kernel fails.
pub(super) struct Assertion {
    /// Empty if one of them writes to memory, where any string that they name may end up.
    pub without_effect: Range<usize>,
    /// The one whose immediate is `__LINE__`.
    pub line: Option<usize>,
}

/// For an instruction that names `__assertfail`.
pub(super) fn assertion_at(code: &[u8], sm: u32, index: usize) -> Option<Assertion> {
    if Encoding::of(sm) != Some(Encoding::Volta) {
        return None;
    }
    let (code, _) = code.as_chunks();
    let call = index
        + code
            .get(index..)?
            .iter()
            .take(LONGEST_BLOCK)
            .position(may_branch)?;
    let always_calls =
        OPERATION.of(&code[call]) == ABSOLUTE_CALL && PREDICATE.of(&code[call]) == ALWAYS;
    let block = block_before(code, call);
    let writes = Encoding::Volta.writes(code[block.clone()].as_flattened());
    always_calls.then(|| Assertion {
        without_effect: if writes { call..call } else { block },
        line: last_move_to(code, call, LINE_REGISTER),
    })
}
