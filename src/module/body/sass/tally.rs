//! Counts of a few instructions, as the fields of one number.
//!
//! A library has hundreds of millions of instructions. This way, each takes one addition in a
//! register. Counters in an array take from a third longer to twice as long.

use std::iter::Sum;

use crate::module::body::InstructionClass;

/// Each class has the field of its number, and calls have the next.
const CALL_FIELD: u32 = InstructionClass::ALL.len() as u32;
const FIELD_BITS: u32 = u64::BITS / (CALL_FIELD + 1);
const FIELD_MASK: u64 = (1 << FIELD_BITS) - 1;

#[derive(Clone, Copy)]
pub(super) struct Tally(u64);

impl Tally {
    /// In a sum of more, one field could overflow into the next.
    pub const MOST_INSTRUCTIONS: usize = FIELD_MASK as usize;

    /// An instruction of no class.
    pub const OTHER: Self = Self(0);
    pub const CALL: Self = Self::one_in(CALL_FIELD);

    pub const fn of(class: InstructionClass) -> Self {
        Self::one_in(class as u32)
    }

    pub fn count(self, class: InstructionClass) -> u32 {
        self.field(class as u32)
    }

    pub fn has_call(self) -> bool {
        self.field(CALL_FIELD) > 0
    }

    const fn one_in(field: u32) -> Self {
        Self(1 << (field * FIELD_BITS))
    }

    fn field(self, field: u32) -> u32 {
        ((self.0 >> (field * FIELD_BITS)) & FIELD_MASK) as u32
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        Self(tallies.map(|tally| tally.0).sum())
    }
}
