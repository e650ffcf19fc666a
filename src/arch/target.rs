//! What code is compiled for.

use std::fmt;

use super::amd::AmdId;

/// A major and a minor number: a CUDA release, a PTX ISA, or an image's code version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the dot.
    pub major: u16,
    /// The number after the dot.
    pub minor: u16,
}

impl Version {
    /// The version `major.minor`.
    pub const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor }
    }

    /// CUDA 12.9 is 129 in cubins and in our tables.
    pub(crate) const fn from_tenths(number: u16) -> Self {
        Self::new(number / 10, number % 10)
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self::new(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The letter after an SM number. The driver prefers the later of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Suffix {
    /// No letter.
    Plain,
    /// `f`: code for one family of GPUs.
    Family,
    /// `a`: code for one GPU alone.
    Specific,
}

impl Suffix {
    pub(crate) const ALL: [Self; 3] = [Self::Plain, Self::Family, Self::Specific];

    /// The lowest SM number that can have this suffix.
    pub(crate) fn first_sm(self) -> u32 {
        match self {
            Self::Plain => 0,
            Self::Specific => 90,
            Self::Family => 100,
        }
    }

    fn letter(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Family => "f",
            Self::Specific => "a",
        }
    }
}

/// An NVIDIA target. It prints as `90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sm {
    /// 90 for compute capability 9.0.
    pub number: u32,
    /// The letter after the number.
    pub suffix: Suffix,
}

impl Sm {
    /// The target with this number and no letter.
    pub const fn plain(number: u32) -> Self {
        Self {
            number,
            suffix: Suffix::Plain,
        }
    }

    /// Reads `90`, `90a` or `9.0a`, in lower case.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, suffix) = if let Some(number) = text.strip_suffix('a') {
            (number, Suffix::Specific)
        } else if let Some(number) = text.strip_suffix('f') {
            (number, Suffix::Family)
        } else {
            (text, Suffix::Plain)
        };
        let digits = match number.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => number.to_owned(),
        };
        if digits.len() > 3 || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let number = digits.parse().ok()?;
        // The first CUDA GPU is sm_10.
        (number >= 10).then_some(Self { number, suffix })
    }

    /// Reads `sm_90a`, `compute_90` or `lto_90`, in any letter case.
    pub fn from_label(label: &str) -> Option<Self> {
        let label = label.to_ascii_lowercase();
        match label.split_once('_')? {
            ("sm" | "compute" | "lto", target) => Self::parse(target),
            _ => None,
        }
    }

    /// The compute capability: `9.0a`.
    pub fn dotted(self) -> String {
        format!("{}.{}{}", self.major(), self.minor(), self.suffix.letter())
    }

    pub(crate) fn major(self) -> u32 {
        self.number / 10
    }

    pub(crate) fn minor(self) -> u32 {
        self.number % 10
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, self.suffix.letter())
    }
}

/// What an image was compiled for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Target {
    /// An NVIDIA architecture, real or virtual.
    Nvidia(Sm),
    /// An AMD processor.
    Amd(AmdId),
    /// A device of another vendor, as its format names it.
    Named(String),
}

impl Target {
    pub(crate) fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Nvidia(_) => Some(Vendor::Nvidia),
            Self::Amd(_) => Some(Vendor::Amd),
            Self::Named(_) => None,
        }
    }

    pub(crate) fn sm(&self) -> Option<Sm> {
        match self {
            Self::Nvidia(sm) => Some(*sm),
            Self::Amd(_) | Self::Named(_) => None,
        }
    }

    /// Reads the `arch` text of a bundle or an offloading record.
    pub(crate) fn from_label(label: &str) -> Option<Self> {
        if let Some(sm) = Sm::from_label(label) {
            Some(Self::Nvidia(sm))
        } else if let Some(id) = AmdId::parse(label) {
            Some(Self::Amd(id))
        } else if label.is_empty() {
            None
        } else {
            Some(Self::Named(label.to_owned()))
        }
    }
}

/// A maker of GPUs whose rules for choosing an image are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Vendor {
    /// NVIDIA.
    Nvidia,
    /// AMD.
    Amd,
}

impl Vendor {
    pub(crate) const ALL: [Self; 2] = [Self::Nvidia, Self::Amd];

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dotted_and_plain_spellings_are_one_target() {
        let expected = Sm {
            number: 100,
            suffix: Suffix::Family,
        };
        assert_eq!(Sm::parse("10.0f"), Some(expected));
        assert_eq!(Sm::from_label("SM_100F"), Some(expected));
    }

    #[test]
    fn other_numbers_are_no_target() {
        for text in ["9", "09", "8.10", "1000", "+90", ""] {
            assert_eq!(Sm::parse(text), None, "{text}");
        }
    }
}
