//! The instructions of sm_50 to sm_62. These GPUs gain no more, so a list of the writes is enough.

use std::ops::RangeInclusive;

use super::{ADDRESS_BANK, Instructions, bits};

const WORD_SIZE: usize = 8;
const WORDS_IN_BUNDLE: usize = 4;

const WRITES: &[RangeInclusive<u16>] = &[
    0xa000..=0xbfff,
    0xea00..=0xebff,
    0xed00..=0xeebf,
    0xeed8..=0xeeff,
];

const MOVE_CONSTANT: u16 = 0x4c98;
/// The bytes in one step of its offset.
const CONSTANT_SIZE: u64 = 4;

/// The top 12 bits of an opcode.
const TRAP: u16 = 0xe3a;
const ABSOLUTE_CALL: u16 = 0xe22;
const ABSOLUTE_JUMP: u16 = 0xe20;
const PUSH_RETURN_ADDRESS: u16 = 0xe27;

pub fn words(code: &[u8]) -> impl DoubleEndedIterator<Item = u64> {
    let (words, _) = code.as_chunks::<WORD_SIZE>();
    let instructions = words
        .iter()
        .enumerate()
        .filter(|(index, _)| index % WORDS_IN_BUNDLE != 0);
    instructions.map(|(_, word)| u64::from_le_bytes(*word))
}

fn opcode(word: u64) -> u16 {
    bits(word, 48..=63) as u16
}

pub fn is_write(word: u64) -> bool {
    WRITES.iter().any(|range| range.contains(&opcode(word)))
}

pub fn read(code: &[u8]) -> Instructions {
    let mut found = Instructions::default();
    let mut return_addresses = 0;
    let mut absolute_jumps = 0;
    for word in words(code) {
        found.effects.writes |= is_write(word);
        if opcode(word) == MOVE_CONSTANT && bits(word, 34..=38) == ADDRESS_BANK {
            found
                .address_slots
                .push(bits(word, 20..=33) * CONSTANT_SIZE);
        }
        match opcode(word) >> 4 {
            TRAP => found.effects.traps = true,
            ABSOLUTE_CALL => found.has_absolute_call = true,
            ABSOLUTE_JUMP => absolute_jumps += 1,
            PUSH_RETURN_ADDRESS => return_addresses += 1,
            _ => {}
        }
    }
    found.has_register_call = absolute_jumps > 0;
    // A return address without its jump belongs to a call through a pointer.
    found.effects.is_opaque = return_addresses > absolute_jumps;
    found
}
