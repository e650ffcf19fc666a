//! AMD target IDs, and which GPUs they run on.

use std::fmt;

use super::hardware::product_key;
use super::runs_on::{Doubt, Fit};

/// An AMD target ID: a processor, and the settings that it states. It prints as `gfx90a:xnack+`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AmdId {
    /// First, so that gfx90a sorts before gfx1030.
    generation: u32,
    processor: String,
    sramecc: Setting,
    xnack: Setting,
}

/// What a target ID says about one feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Setting {
    Unstated,
    Off,
    On,
}

const USUAL_XNACK: Setting = Setting::Off;
const USUAL_SRAMECC: Setting = Setting::On;

/// The processor number in `e_flags`, and its name after `gfx`.
#[rustfmt::skip]
const PROCESSORS: &[(u8, &str)] = &[
    (0x20, "600"), (0x21, "601"), (0x3a, "602"), (0x22, "700"), (0x23, "701"), (0x24, "702"),
    (0x25, "703"), (0x26, "704"), (0x3b, "705"), (0x28, "801"), (0x29, "802"), (0x2a, "803"),
    (0x3c, "805"), (0x2b, "810"), (0x2c, "900"), (0x2d, "902"), (0x2e, "904"), (0x2f, "906"),
    (0x30, "908"), (0x31, "909"), (0x3f, "90a"), (0x32, "90c"), (0x40, "940"), (0x4b, "941"),
    (0x4c, "942"), (0x4f, "950"), (0x33, "1010"), (0x34, "1011"), (0x35, "1012"), (0x42, "1013"),
    (0x36, "1030"), (0x37, "1031"), (0x38, "1032"), (0x39, "1033"), (0x3e, "1034"), (0x3d, "1035"),
    (0x45, "1036"), (0x41, "1100"), (0x46, "1101"), (0x47, "1102"), (0x44, "1103"), (0x43, "1150"),
    (0x4a, "1151"), (0x55, "1152"), (0x58, "1153"), (0x48, "1200"), (0x4e, "1201"), (0x49, "1250"),
    (0x5a, "1251"), (0x51, "9-generic"), (0x5f, "9-4-generic"), (0x52, "10-1-generic"),
    (0x53, "10-3-generic"), (0x54, "11-generic"), (0x59, "12-generic"),
];

/// Each generic target, and the processors that run its code.
const GENERIC_TARGETS: &[(&str, &[&str])] = &[
    (
        "gfx9-generic",
        &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"],
    ),
    ("gfx9-4-generic", &["gfx940", "gfx941", "gfx942", "gfx950"]),
    (
        "gfx10-1-generic",
        &["gfx1010", "gfx1011", "gfx1012", "gfx1013"],
    ),
    (
        "gfx10-3-generic",
        &[
            "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036",
        ],
    ),
    (
        "gfx11-generic",
        &[
            "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153",
        ],
    ),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];

/// Each processor, and well-known products that have it.
const PRODUCTS: &[(&str, &[&str])] = &[
    ("gfx900", &["MI25"]),
    ("gfx906", &["MI50", "MI60"]),
    ("gfx908", &["MI100"]),
    ("gfx90a", &["MI210", "MI250X", "MI250", "MI200"]),
    ("gfx942", &["MI300X", "MI325X", "MI300A", "MI300"]),
    ("gfx950", &["MI350X", "MI355X"]),
    ("gfx1030", &["RX 6800", "RX 6900 XT", "W6800"]),
    ("gfx1100", &["RX 7900 XTX", "W7900", "RX 7900 XT"]),
    ("gfx1101", &["RX 7800 XT"]),
    ("gfx1102", &["RX 7600"]),
    ("gfx1200", &["RX 9060 XT"]),
    ("gfx1201", &["RX 9070", "RX 9070 XT"]),
];

impl Setting {
    /// Code objects from version 4 on give each feature two bits.
    fn from_two_bits(bits: u32) -> Self {
        match bits & 3 {
            2 => Self::Off,
            3 => Self::On,
            _ => Self::Unstated,
        }
    }

    /// Older code objects only say when a feature is on.
    fn from_one_bit(bit: u32) -> Self {
        if bit & 1 == 0 {
            Self::Unstated
        } else {
            Self::On
        }
    }

    fn or(self, fallback: Self) -> Self {
        if self == Self::Unstated {
            fallback
        } else {
            self
        }
    }

    fn contradicts(self, other: Self) -> bool {
        self != other && self != Self::Unstated && other != Self::Unstated
    }

    /// Whether code with this setting runs on a GPU with the setting `gpu`.
    fn runs_on(self, gpu: Self, usual: Self) -> Fit {
        if self.contradicts(gpu) {
            Fit::No
        } else if self.contradicts(gpu.or(usual)) {
            Fit::Maybe(Doubt::UnusualAmdFeature)
        } else {
            Fit::Yes
        }
    }
}

impl AmdId {
    /// Reads a target ID in lower case. A processor that is newer than the table is accepted.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let processor = parts.next()?;
        let mut id = Self {
            generation: generation_of(processor)?,
            processor: processor.to_owned(),
            sramecc: Setting::Unstated,
            xnack: Setting::Unstated,
        };
        for feature in parts {
            match feature {
                "xnack+" => id.xnack = Setting::On,
                "xnack-" => id.xnack = Setting::Off,
                "sramecc+" => id.sramecc = Setting::On,
                "sramecc-" => id.sramecc = Setting::Off,
                _ => return None,
            }
        }
        Some(id)
    }

    pub(super) fn by_product(name: &str) -> Option<Self> {
        let name = product_key(name);
        for (processor, products) in PRODUCTS {
            if products.iter().any(|product| product_key(product) == name) {
                return Self::parse(processor);
            }
        }
        None
    }

    /// Reads the `e_flags` of a code object.
    pub(crate) fn from_elf_flags(flags: u32, code_object_version: u16) -> Option<Self> {
        let processor_number = flags as u8;
        let (_, name) = PROCESSORS
            .iter()
            .find(|(number, _)| *number == processor_number)?;
        let mut id = Self::parse(&format!("gfx{name}"))?;
        if code_object_version >= 4 {
            id.xnack = Setting::from_two_bits(flags >> 8);
            id.sramecc = Setting::from_two_bits(flags >> 10);
        } else {
            id.xnack = Setting::from_one_bit(flags >> 8);
            id.sramecc = Setting::from_one_bit(flags >> 9);
        }
        Some(id)
    }

    /// This ID with the features that it leaves open set in every way.
    pub(super) fn in_every_setting(&self) -> Vec<Self> {
        let mut ids = Vec::new();
        for xnack in [Setting::Off, Setting::On] {
            for sramecc in [Setting::Off, Setting::On] {
                ids.push(Self {
                    xnack: self.xnack.or(xnack),
                    sramecc: self.sramecc.or(sramecc),
                    ..self.clone()
                });
            }
        }
        ids
    }

    pub(super) fn products(&self) -> &'static [&'static str] {
        look_up(PRODUCTS, &self.processor)
    }

    /// The real GPUs that this ID stands for: itself, or the members of a generic target.
    pub(super) fn members(&self) -> Vec<Self> {
        let mut members = Vec::new();
        for processor in look_up(GENERIC_TARGETS, &self.processor) {
            if let Some(member) = Self::parse(processor) {
                members.push(Self {
                    sramecc: self.sramecc,
                    xnack: self.xnack,
                    ..member
                });
            }
        }
        if members.is_empty() {
            members.push(self.clone());
        }
        members
    }

    /// Whether code with this ID runs on `gpu`.
    pub(crate) fn runs_on(&self, gpu: &Self) -> Fit {
        let members = look_up(GENERIC_TARGETS, &self.processor);
        let is_for_processor =
            self.processor == gpu.processor || members.contains(&gpu.processor.as_str());
        Fit::from_bool(is_for_processor)
            .and(self.xnack.runs_on(gpu.xnack, USUAL_XNACK))
            .and(self.sramecc.runs_on(gpu.sramecc, USUAL_SRAMECC))
    }

    /// Whether both name one processor, and no feature is on in one and off in the other.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.processor == other.processor
            && !self.xnack.contradicts(other.xnack)
            && !self.sramecc.contradicts(other.sramecc)
    }

    /// Whether this ID states all that `pattern` states.
    pub(crate) fn is_described_by(&self, pattern: &Self) -> bool {
        self.processor == pattern.processor
            && self.xnack == pattern.xnack.or(self.xnack)
            && self.sramecc == pattern.sramecc.or(self.sramecc)
    }

    /// Higher for code that is made more exactly for its GPU.
    pub(crate) fn exactness(&self) -> u32 {
        // Being for one processor counts for more than stating both features.
        let processor_score = if self.processor.ends_with("-generic") {
            0
        } else {
            3
        };
        processor_score
            + u32::from(self.xnack != Setting::Unstated)
            + u32::from(self.sramecc != Setting::Unstated)
    }
}

/// 9 for `gfx90a` and for `gfx9-4-generic`, 11 for `gfx1100`.
fn generation_of(processor: &str) -> Option<u32> {
    let name = processor.strip_prefix("gfx")?;
    if let Some(family) = name.strip_suffix("-generic") {
        return family.split('-').next()?.parse().ok();
    }
    if !(3..=4).contains(&name.len()) || !name.bytes().all(|c| c.is_ascii_hexdigit()) {
        return None;
    }
    // The last two digits are the minor version and the stepping.
    name[..name.len() - 2].parse().ok()
}

fn look_up(table: &[(&str, &'static [&'static str])], processor: &str) -> &'static [&'static str] {
    match table.iter().find(|(known, _)| *known == processor) {
        Some((_, values)) => values,
        None => &[],
    }
}

impl fmt::Display for AmdId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (feature, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::Unstated => {}
                Setting::Off => write!(f, ":{feature}-")?,
                Setting::On => write!(f, ":{feature}+")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(code: &str, gpu: &str) -> Fit {
        AmdId::parse(code)
            .unwrap()
            .runs_on(&AmdId::parse(gpu).unwrap())
    }

    #[test]
    fn generic_code_runs_on_the_members_of_its_family() {
        assert_eq!(fit("gfx11-generic", "gfx1151"), Fit::Yes);
        assert_eq!(fit("gfx11-generic", "gfx1200"), Fit::No);
    }

    #[test]
    fn features_that_both_sides_state_must_agree() {
        assert_eq!(fit("gfx90a:xnack+", "gfx90a:xnack-"), Fit::No);
        assert_eq!(fit("gfx90a", "gfx90a:xnack+"), Fit::Yes);
    }

    #[test]
    fn an_unstated_gpu_feature_is_taken_at_its_usual_setting() {
        assert_eq!(fit("gfx90a:xnack-", "gfx90a"), Fit::Yes);
        assert_eq!(
            fit("gfx90a:xnack+", "gfx90a"),
            Fit::Maybe(Doubt::UnusualAmdFeature)
        );
    }
}
