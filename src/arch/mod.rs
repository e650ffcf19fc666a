//! Targets, GPUs and drivers: the only home of "runs on".

pub mod amd;
pub mod driver;
pub mod gpus;
pub mod list;
pub mod occupancy;
pub mod runs_on;

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use amd::AmdId;

/// A major and a minor number: a CUDA release, a PTX ISA, or an image's code version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u16, pub u16);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The letter after an SM number, from the one the driver likes least to the one it likes best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suffix {
    Plain,
    Family,
    Specific,
}

/// An NVIDIA target such as `90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sm {
    pub number: u32,
    pub suffix: Suffix,
}

impl Sm {
    pub const fn plain(number: u32) -> Self {
        Self {
            number,
            suffix: Suffix::Plain,
        }
    }

    /// Reads `90`, `90a` or `9.0a`, in lower case.
    pub fn parse(text: &str) -> Option<Self> {
        let (digits, suffix) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(digits), _) => (digits, Suffix::Specific),
            (_, Some(digits)) => (digits, Suffix::Family),
            _ => (text, Suffix::Plain),
        };
        let digits = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => digits.to_owned(),
        };
        let is_number =
            (2..=3).contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_digit());
        let number = digits
            .parse()
            .ok()
            .filter(|&number| is_number && number >= 10)?;
        Some(Self { number, suffix })
    }

    /// Reads `sm_90a`, `compute_90` or `lto_90`, in any letter case.
    pub fn from_label(label: &str) -> Option<Self> {
        let label = label.to_ascii_lowercase();
        Self::parse(
            ["sm_", "compute_", "lto_"]
                .iter()
                .find_map(|prefix| label.strip_prefix(prefix))?,
        )
    }

    /// The compute capability: `9.0a`.
    pub fn dotted(self) -> String {
        format!("{}.{}{}", self.number / 10, self.number % 10, self.letter())
    }

    fn letter(self) -> &'static str {
        match self.suffix {
            Suffix::Plain => "",
            Suffix::Family => "f",
            Suffix::Specific => "a",
        }
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, self.letter())
    }
}

/// What an image was compiled for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Nvidia(Sm),
    Amd(AmdId),
    /// A device of another vendor, as its format names it.
    Named(String),
}

/// A maker of GPUs whose rules for choosing an image are modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
        }
    }
}

impl Target {
    pub fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Nvidia(_) => Some(Vendor::Nvidia),
            Self::Amd(_) => Some(Vendor::Amd),
            Self::Named(_) => None,
        }
    }

    /// Reads the `arch` text of a bundle or an offloading record.
    pub(crate) fn from_label(label: &str) -> Option<Self> {
        let known = Sm::from_label(label)
            .map(Self::Nvidia)
            .or_else(|| AmdId::parse(label).map(Self::Amd));
        known.or_else(|| (!label.is_empty()).then(|| Self::Named(label.to_owned())))
    }
}

/// A GPU to ask about. It parses from `sm_90`, `90`, `9.0`, `h100`, `gfx90a:xnack+` or `mi300x`.
///
/// ```
/// let gpu: fatbinkit::Gpu = "H100".parse()?;
/// assert_eq!(gpu.to_string(), "sm_90");
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu(pub(crate) Device);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Device {
    Nvidia(u32),
    Amd(AmdId),
}

impl Gpu {
    /// The NVIDIA GPU with this SM number: 90 for compute capability 9.0.
    pub fn from_sm(number: u32) -> Self {
        Self(Device::Nvidia(number))
    }

    /// The SM number of an NVIDIA GPU.
    pub fn sm(&self) -> Option<u32> {
        if let Device::Nvidia(number) = self.0 {
            Some(number)
        } else {
            None
        }
    }

    /// Well-known products with this architecture.
    pub fn products(&self) -> Vec<&'static str> {
        match &self.0 {
            Device::Nvidia(number) => gpus::limits(*number)
                .map(|limits| limits.products.to_vec())
                .unwrap_or_default(),
            Device::Amd(id) => id.products(),
        }
    }

    /// This GPU under every setting of the features that it leaves open.
    pub(crate) fn settings(&self) -> Vec<Self> {
        let Device::Amd(id) = &self.0 else {
            return vec![self.clone()];
        };
        let settings = [(false, false), (false, true), (true, false), (true, true)];
        settings
            .map(|(xnack, sramecc)| Self(Device::Amd(id.with_defaults(xnack, sramecc))))
            .into()
    }

    #[doc(hidden)]
    pub fn vendor(&self) -> Vendor {
        if self.sm().is_some() {
            Vendor::Nvidia
        } else {
            Vendor::Amd
        }
    }
}

impl FromStr for Gpu {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match list::parse(text)?.as_slice() {
            [requirement] => Ok(requirement.gpu()),
            _ => Err(Error::new(format!(
                "'{text}' names several targets, and one GPU is needed here"
            ))),
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Device::Nvidia(number) => write!(f, "sm_{number}"),
            Device::Amd(id) => id.fmt(f),
        }
    }
}
