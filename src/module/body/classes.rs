//! The kinds of instruction that people look for in a kernel, and how many of each it has.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::text::join_truncated;

/// A kind of instruction in NVIDIA's machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum InstructionClass {
    /// One warp multiplies matrices on the tensor cores: `HMMA`, `IMMA`, `DMMA` and the like.
    Mma,
    /// Four warps do, on sm_90a: `HGMMA` and the like.
    Wgmma,
    /// A multiplication in tensor memory, from sm_100: `UTCHMMA` and the like.
    Tcgen05,
    /// A tensor or bulk copy by the tensor memory accelerator: `UTMALDG`, `UBLKCP` and the like.
    Tma,
    /// An asynchronous copy from global to shared memory: `LDGSTS`.
    CpAsync,
    /// A load or store in local memory, for a spill or an array: `LDL`, `STL`.
    Local,
    /// Double-precision arithmetic: `DADD`, `DMUL`, `DFMA`, `DSETP`.
    Fp64,
    /// An atomic operation or a reduction in global or shared memory.
    Atomics,
}

const CLASS_COUNT: usize = InstructionClass::ALL.len();

impl InstructionClass {
    /// Every class.
    pub const ALL: &[Self] = &[
        Self::Mma,
        Self::Wgmma,
        Self::Tcgen05,
        Self::Tma,
        Self::CpAsync,
        Self::Local,
        Self::Fp64,
        Self::Atomics,
    ];

    pub(super) const TENSOR_CORE: &[Self] = &[Self::Mma, Self::Wgmma, Self::Tcgen05];

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mma => "mma",
            Self::Wgmma => "wgmma",
            Self::Tcgen05 => "tcgen05",
            Self::Tma => "tma",
            Self::CpAsync => "cp-async",
            Self::Local => "local",
            Self::Fp64 => "fp64",
            Self::Atomics => "atomics",
        }
    }

    /// Whether a GPU of this SM number has such instructions at all.
    pub(crate) fn exists_on(self, sm: u32) -> bool {
        match self {
            Self::Mma => sm >= 70,
            Self::Wgmma => sm == 90,
            Self::Tcgen05 => (100..=110).contains(&sm),
            Self::Tma => sm >= 90,
            Self::CpAsync => sm >= 80,
            Self::Local | Self::Fp64 | Self::Atomics => true,
        }
    }
}

/// The instructions of a function and of those that it calls, as they stand in the code. Each
/// counts once, however often it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstructionMix {
    pub(in crate::module) total: u32,
    pub(super) counts: [u32; CLASS_COUNT],
    pub(in crate::module) has_unread_calls: bool,
}

impl InstructionMix {
    /// All instructions, of any class or none, with the padding that ends a function.
    pub fn total(&self) -> u32 {
        self.total
    }

    /// The instructions of one class.
    pub fn count(&self, class: InstructionClass) -> u32 {
        self.counts[class as usize]
    }

    /// The classes that it has any instruction of.
    pub fn classes(&self) -> impl Iterator<Item = InstructionClass> {
        let all = InstructionClass::ALL.iter().copied();
        all.filter(|&class| self.count(class) > 0)
    }

    /// Whether it calls through a pointer or into another image, and so may run more than is
    /// counted. Calls to `printf` and `assert` are left aside.
    pub fn has_unread_calls(&self) -> bool {
        self.has_unread_calls
    }

    pub(in crate::module) fn add(&mut self, callee: &Self) {
        self.total = self.total.saturating_add(callee.total);
        for (count, more) in self.counts.iter_mut().zip(callee.counts) {
            *count = count.saturating_add(more);
        }
        self.has_unread_calls |= callee.has_unread_calls;
    }

    /// Keeps only what `other` has too.
    pub(crate) fn keep_common(&mut self, other: &Self) {
        self.total = self.total.min(other.total);
        for (count, others) in self.counts.iter_mut().zip(other.counts) {
            *count = others.min(*count);
        }
        self.has_unread_calls |= other.has_unread_calls;
    }
}

/// Stands for the three classes that multiply matrices.
const TENSOR_CORE_NAME: &str = "tensor-core";

/// Instruction classes of which any one will do: `wgmma`, `tma|cp-async`, or `tensor-core`, which
/// is `mma|wgmma|tcgen05`.
///
/// ```
/// let classes: fatbinkit::AnyClass = "tcgen05|mma|wgmma".parse()?;
/// assert_eq!(classes.to_string(), "tensor-core");
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AnyClass(Vec<InstructionClass>);

impl AnyClass {
    /// Whether `mix` has an instruction of one of them.
    pub fn is_in(&self, mix: &InstructionMix) -> bool {
        self.0.iter().any(|&class| mix.count(class) > 0)
    }

    pub(crate) fn exists_on(&self, sm: u32) -> bool {
        self.0.iter().any(|class| class.exists_on(sm))
    }

    pub(crate) fn contains(&self, class: InstructionClass) -> bool {
        self.0.contains(&class)
    }
}

impl FromStr for AnyClass {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut classes = Vec::new();
        for word in text.split('|').map(str::trim) {
            // PTX spells it `cp.async`.
            let name = word.to_ascii_lowercase().replace(['.', '_'], "-");
            let mut all = InstructionClass::ALL.iter();
            match all.find(|class| class.name() == name) {
                Some(&class) => classes.push(class),
                None if name == TENSOR_CORE_NAME => classes.extend(InstructionClass::TENSOR_CORE),
                None => return Err(unknown_class(word)),
            }
        }
        classes.sort_unstable();
        classes.dedup();
        Ok(Self(classes))
    }
}

fn unknown_class(word: &str) -> Error {
    let names = InstructionClass::ALL.iter().map(|class| class.name());
    Error::invalid(format!(
        "'{word}' is no instruction class; there are {} and {TENSOR_CORE_NAME}",
        join_truncated(names, CLASS_COUNT)
    ))
}

impl fmt::Display for AnyClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == InstructionClass::TENSOR_CORE {
            return f.write_str(TENSOR_CORE_NAME);
        }
        let names: Vec<_> = self.0.iter().map(|class| class.name()).collect();
        f.write_str(&names.join("|"))
    }
}
