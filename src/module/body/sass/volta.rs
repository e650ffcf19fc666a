//! The instructions of sm_70 and later.

use std::ops::{Range, RangeInclusive};

use super::tally::Tally;
use super::{ADDRESS_BANK, Call, Instructions, bits};
use crate::bytes::Fields;
use crate::module::body::{InstructionClass, InstructionMix};

const INSTRUCTION_SIZE: usize = 16;
/// The low 9 bits name the operation, and the next 3 the form of its operands.
const OPERATION_MASK: u64 = 0x1ff;
const OPCODE_MASK: u64 = 0xfff;

/// Stores, atomics and reductions on global or generic addresses, surfaces, and bulk copies.
#[rustfmt::skip]
const WRITES: &[RangeInclusive<usize>] = &[
    0x177..=0x178, 0x17f..=0x17f, 0x185..=0x186, 0x18a..=0x18b, 0x18e..=0x18e, 0x19d..=0x19d,
    0x19f..=0x19f, 0x1a2..=0x1a3, 0x1a6..=0x1a6, 0x1a8..=0x1a9, 0x1b5..=0x1b6, 0x1ba..=0x1bb,
];
/// The operations that are known not to write. New GPUs add stores, so no other is trusted.
#[rustfmt::skip]
const HARMLESS: &[RangeInclusive<usize>] = &[
    0x002..=0x00c, 0x00f..=0x013, 0x016..=0x017, 0x019..=0x01c, 0x020..=0x021, 0x023..=0x02b,
    0x02d..=0x040, 0x043..=0x04c, 0x051..=0x051, 0x053..=0x056, 0x05a..=0x05e, 0x076..=0x076,
    0x07a..=0x07a, 0x07f..=0x07f, 0x082..=0x087, 0x08c..=0x08c, 0x090..=0x092, 0x096..=0x097,
    0x099..=0x09c, 0x0a4..=0x0a6, 0x0b9..=0x0b9, 0x0bb..=0x0bb, 0x0bd..=0x0bf, 0x0ca..=0x0cc,
    0x100..=0x102, 0x104..=0x109, 0x110..=0x113, 0x118..=0x11d, 0x140..=0x149, 0x14d..=0x14e,
    0x150..=0x150, 0x152..=0x153, 0x155..=0x156, 0x158..=0x158, 0x15c..=0x15d, 0x17e..=0x17e,
    0x180..=0x184, 0x187..=0x189, 0x18c..=0x18d, 0x18f..=0x18f, 0x192..=0x192, 0x1a1..=0x1a1,
    0x1a5..=0x1a5, 0x1a7..=0x1a7, 0x1aa..=0x1ac, 0x1ae..=0x1b2, 0x1b4..=0x1b4, 0x1b7..=0x1b9,
    0x1bc..=0x1bd, 0x1c2..=0x1c8, 0x1ca..=0x1ca, 0x1e3..=0x1e3, 0x1e7..=0x1e7, 0x1e9..=0x1ea,
    0x1ed..=0x1ee, 0x1f0..=0x1f3,
];
const IS_WRITE: OperationSet = operation_set(WRITES);
const IS_HARMLESS: OperationSet = operation_set(HARMLESS);

const TRAP: u64 = 0x15c;
const ABSOLUTE_CALL: u64 = 0x143;

/// These are whole opcodes, since other forms of the same operations mean something else.
const ABSOLUTE_CALL_BY_REGISTER: u64 = 0x343;
const RELATIVE_CALL_BY_REGISTER: u64 = 0x344;
const RELATIVE_CALL: u64 = 0x944;
/// `LDC`, which adds a register to the offset.
const CONSTANT_LOAD: u64 = 0xb82;
const ZERO_REGISTER: u64 = 0xff;
/// `LDCU`, whose offset has one more bit.
const UNIFORM_CONSTANT_LOAD: u64 = 0x7ac;

/// Later GPUs give this opcode to `VIADD`.
const FIRST_HMMA: u64 = 0x236;
const LAST_SM_WITH_FIRST_HMMA: u32 = 75;

/// The forms in which an operand comes from a constant bank.
const CONSTANT_FORMS: RangeInclusive<u64> = 3..=5;

/// Every instruction of a library is looked up, so the answer is worked out for each opcode.
type Tallies = [Tally; OPCODE_MASK as usize + 1];

static EARLY_TALLIES: Tallies = {
    let mut tallies = [Tally::OTHER; _];
    let mut opcode = 0;
    while opcode <= OPCODE_MASK {
        tallies[opcode as usize] = tally_of(opcode);
        opcode += 1;
    }
    tallies
};

static LATER_TALLIES: Tallies = {
    let mut tallies = EARLY_TALLIES;
    tallies[FIRST_HMMA as usize] = Tally::OTHER;
    tallies
};

fn tallies(sm: u32) -> &'static Tallies {
    if sm <= LAST_SM_WITH_FIRST_HMMA {
        &EARLY_TALLIES
    } else {
        &LATER_TALLIES
    }
}

const fn tally_of(opcode: u64) -> Tally {
    let class = match (opcode, opcode & OPERATION_MASK) {
        (RELATIVE_CALL | RELATIVE_CALL_BY_REGISTER, _) | (_, ABSOLUTE_CALL) => return Tally::CALL,
        // HMMA (two), IMMA, BMMA, DMMA. Their other forms mean something else.
        (FIRST_HMMA | 0x23c | 0x237 | 0x23d | 0x23f, _) => InstructionClass::Mma,
        // QMMA, then QMMA and OMMA with block scales.
        (0x27a | 0x47a | 0x47f, _) => InstructionClass::Mma,
        // HGMMA, IGMMA, BGMMA, QGMMA.
        (_, 0x1f0..=0x1f3) => InstructionClass::Wgmma,
        // Each UTC*MMA.
        (_, 0x1ea) => InstructionClass::Tcgen05,
        // UTMALDG, UTMASTG, UTMAREDG, UBLKCP, UBLKRED.
        (_, 0x1b4..=0x1b6 | 0x1ba | 0x1bb) => InstructionClass::Tma,
        // LDGSTS.
        (_, 0x1ae) => InstructionClass::CpAsync,
        // LDL, STL.
        (_, 0x183 | 0x187) => InstructionClass::Local,
        // DMUL, DADD, DSETP, DFMA.
        (_, 0x028..=0x02b) => InstructionClass::Fp64,
        // ATOM (three), ATOMG (three), ATOMS (two).
        (_, 0x18a | 0x18b | 0x1a2 | 0x1a3 | 0x1a8 | 0x1a9 | 0x18c | 0x18d) => {
            InstructionClass::Atomics
        }
        // RED or REDG (two), UREDGR.
        (_, 0x18e | 0x1a6 | 0x178) => InstructionClass::Atomics,
        _ => return Tally::OTHER,
    };
    Tally::of(class)
}

type OperationSet = [bool; OPERATION_MASK as usize + 1];

const fn operation_set(ranges: &[RangeInclusive<usize>]) -> OperationSet {
    let mut set = [false; OPERATION_MASK as usize + 1];
    let mut index = 0;
    while index < ranges.len() {
        let mut operation = *ranges[index].start();
        while operation <= *ranges[index].end() {
            set[operation] = true;
            operation += 1;
        }
        index += 1;
    }
    set
}

/// The first half of each instruction, which holds all that is needed here.
pub fn words(code: &[u8]) -> impl DoubleEndedIterator<Item = u64> {
    let (instructions, _) = code.as_chunks::<INSTRUCTION_SIZE>();
    instructions.iter().map(|instruction| instruction.u64_at(0))
}

pub fn is_write(word: u64) -> bool {
    IS_WRITE[(word & OPERATION_MASK) as usize]
}

pub fn read(code: &[u8], sm: u32) -> Instructions {
    let mut found = Instructions::default();
    let effects = &mut found.effects;
    for word in words(code) {
        let operation = word & OPERATION_MASK;
        let opcode = word & OPCODE_MASK;
        if is_write(word) {
            effects.writes = true;
        } else if !IS_HARMLESS[operation as usize] || opcode == RELATIVE_CALL_BY_REGISTER {
            effects.is_opaque = true;
        } else if operation == TRAP {
            effects.traps = true;
        } else if opcode == ABSOLUTE_CALL_BY_REGISTER {
            found.has_register_call = true;
        } else if operation == ABSOLUTE_CALL {
            found.has_absolute_call = true;
        } else if is_matrix_multiply(opcode, sm) {
            effects.multiplies_matrices = true;
        } else if let Some(offset) = address_slot(word) {
            found.address_slots.push(offset);
        }
    }
    found
}

fn is_matrix_multiply(opcode: u64, sm: u32) -> bool {
    let tally = tallies(sm)[opcode as usize];
    let mut classes = InstructionClass::TENSOR_CORE.iter();
    classes.any(|&class| tally.count(class) > 0)
}

/// The mix of one part of a section's code alone, and the calls in it.
pub fn count(section: &[u8], part: Range<usize>, sm: u32) -> (InstructionMix, Vec<Call>) {
    const BLOCK_SIZE: usize = Tally::MOST_INSTRUCTIONS * INSTRUCTION_SIZE;

    let code = &section[part.clone()];
    let mut mix = InstructionMix {
        total: u32::try_from(code.len() / INSTRUCTION_SIZE).unwrap_or(u32::MAX),
        ..InstructionMix::default()
    };
    let mut calls = Vec::new();
    let tallies = tallies(sm);
    let look_up = |word: u64| tallies[(word & OPCODE_MASK) as usize];
    for (block, start) in code.chunks(BLOCK_SIZE).zip(part.step_by(BLOCK_SIZE)) {
        let tally: Tally = words(block).map(look_up).sum();
        for &class in InstructionClass::ALL {
            mix.counts[class as usize] += tally.count(class);
        }
        if tally.has_call() {
            for (word, offset) in words(block).zip((start..).step_by(INSTRUCTION_SIZE)) {
                if look_up(word).has_call() {
                    calls.push(call(word, offset as u64, sm));
                }
            }
        }
    }
    if mix.count(InstructionClass::Wgmma) > 0 && !words(code).any(is_wgmma_with_result) {
        mix.counts[InstructionClass::Wgmma as usize] = 0;
    }
    (mix, calls)
}

fn call(word: u64, offset: u64, sm: u32) -> Call {
    match word & OPCODE_MASK {
        RELATIVE_CALL_BY_REGISTER => Call::Pointer,
        ABSOLUTE_CALL_BY_REGISTER => Call::PointerOrExtern,
        RELATIVE_CALL => Call::Near {
            target: relative_target(word, offset, sm),
        },
        _ => Call::Relocated { offset },
    }
}

/// Where the relative call at `offset` leads. It holds a signed distance from the next
/// instruction, whose low byte has a field of its own from sm_90.
fn relative_target(word: u64, offset: u64, sm: u32) -> u64 {
    const BYTES_IN_STEP: i64 = 4;
    let mut steps = (word as i64) >> 34;
    if sm >= 90 {
        steps = (steps << 8) | bits(word, 16..=23) as i64;
    }
    (offset + INSTRUCTION_SIZE as u64).wrapping_add_signed(steps * BYTES_IN_STEP)
}

/// `wgmma.commit_group` can become an `HGMMA` without a result, even where nothing multiplies.
fn is_wgmma_with_result(word: u64) -> bool {
    let tally = LATER_TALLIES[(word & OPCODE_MASK) as usize];
    tally.count(InstructionClass::Wgmma) > 0 && bits(word, 16..=23) != ZERO_REGISTER
}

fn address_slot(word: u64) -> Option<u64> {
    let form = bits(word, 9..=11);
    let bank = bits(word, 54..=58);
    if bank != ADDRESS_BANK || !CONSTANT_FORMS.contains(&form) {
        return None;
    }
    match word & OPCODE_MASK {
        CONSTANT_LOAD if bits(word, 24..=31) != ZERO_REGISTER => None,
        UNIFORM_CONSTANT_LOAD => Some(bits(word, 37..=53)),
        _ => Some(bits(word, 38..=53)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOAD_LOCAL: u128 = 0x983;
    const BLOCK: usize = Tally::MOST_INSTRUCTIONS;

    #[test]
    fn each_instruction_counts_once_and_in_one_class_whatever_their_number() {
        for length in [0, 1, BLOCK - 1, BLOCK, BLOCK + 1, 1000] {
            let code = LOAD_LOCAL.to_le_bytes().repeat(length);
            let (mix, calls) = count(&code, 0..code.len(), 80);
            assert_eq!(mix.count(InstructionClass::Local) as usize, length);
            assert_eq!(mix.counts.iter().sum::<u32>() as usize, length);
            assert!(calls.is_empty());
        }
    }

    #[test]
    fn a_call_has_its_offset_in_the_section_wherever_it_lies_in_a_part() {
        const CALL_OF_SYMBOL: u128 = 0x943;
        const PART_START: usize = 5 * INSTRUCTION_SIZE;
        for position in [0, BLOCK - 1, BLOCK, 3 * BLOCK - 1] {
            let mut section = vec![0; PART_START + 3 * BLOCK * INSTRUCTION_SIZE];
            let at = PART_START + position * INSTRUCTION_SIZE;
            section[at..][..INSTRUCTION_SIZE].copy_from_slice(&CALL_OF_SYMBOL.to_le_bytes());
            let (_, calls) = count(&section, PART_START..section.len(), 80);
            assert!(matches!(calls[..], [Call::Relocated { offset }] if offset == at as u64));
        }
    }

    #[test]
    fn an_opcode_that_multiplies_on_sm_75_only_adds_on_sm_120() {
        let code = 0x236u128.to_le_bytes();
        for (sm, expected) in [(75, 1), (120, 0)] {
            let (mix, _) = count(&code, 0..code.len(), sm);
            assert_eq!(mix.count(InstructionClass::Mma), expected);
            let effects = read(&code, sm).effects;
            assert_eq!(effects.multiplies_matrices, expected > 0);
        }
    }
}
