//! The PTX ISA that brought each target.

use super::target::{Sm, Suffix, Version};

/// SM numbers, and the oldest `.version` that ptxas accepts with each, without its dot. That is not
/// always the ISA of the target's first toolkit.
#[rustfmt::skip]
const FIRST_PTX: &[(u32, u16)] = &[
    (50, 40), (52, 41), (53, 42), (60, 50), (61, 50), (62, 50), (70, 60), (72, 61), (75, 63),
    (80, 70), (86, 71), (87, 74), (88, 90), (89, 78), (90, 78), (100, 86), (101, 86), (103, 88),
    (107, 94), (110, 90), (120, 87), (121, 88),
];

impl Sm {
    /// The oldest ISA whose `.target` can name it, if that is known.
    pub(crate) fn first_ptx(self) -> Option<Version> {
        let &(_, of_number) = FIRST_PTX.iter().find(|&&(sm, _)| sm == self.number)?;
        let of_suffix = match self.suffix {
            Suffix::Plain => 0,
            Suffix::Specific => 80,
            Suffix::Family => 88,
        };
        Some(Version::from_tenths(of_number.max(of_suffix)))
    }
}
