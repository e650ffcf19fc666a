//! AMD target IDs, and which GPUs they run on.

use std::fmt;

use super::gpus::squeeze;
use super::runs_on::Fit;

/// A target ID such as `gfx90a:xnack+`. A feature that is `None` is left open.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AmdId {
    /// First, so that gfx90a sorts before gfx1030.
    generation: u32,
    pub processor: String,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

/// The processor number in `e_flags`, and its name after `gfx`.
#[rustfmt::skip]
const PROCESSORS: &[(u8, &str)] = &[
    (0x20, "600"), (0x21, "601"), (0x3a, "602"), (0x22, "700"), (0x23, "701"), (0x24, "702"), (0x25, "703"),
    (0x26, "704"), (0x3b, "705"), (0x28, "801"), (0x29, "802"), (0x2a, "803"), (0x3c, "805"), (0x2b, "810"),
    (0x2c, "900"), (0x2d, "902"), (0x2e, "904"), (0x2f, "906"), (0x30, "908"), (0x31, "909"), (0x3f, "90a"),
    (0x32, "90c"), (0x40, "940"), (0x4b, "941"), (0x4c, "942"), (0x4f, "950"), (0x33, "1010"), (0x34, "1011"),
    (0x35, "1012"), (0x42, "1013"), (0x36, "1030"), (0x37, "1031"), (0x38, "1032"), (0x39, "1033"), (0x3e, "1034"),
    (0x3d, "1035"), (0x45, "1036"), (0x41, "1100"), (0x46, "1101"), (0x47, "1102"), (0x44, "1103"), (0x43, "1150"),
    (0x4a, "1151"), (0x55, "1152"), (0x58, "1153"), (0x48, "1200"), (0x4e, "1201"), (0x49, "1250"), (0x5a, "1251"),
    (0x51, "9-generic"), (0x5f, "9-4-generic"), (0x52, "10-1-generic"), (0x53, "10-3-generic"),
    (0x54, "11-generic"), (0x59, "12-generic"),
];

const GENERIC: &[(&str, &[&str])] = &[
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

impl AmdId {
    /// Reads a target ID in lower case. A processor that is newer than the table is accepted.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let processor = parts.next()?;
        let name = processor.strip_prefix("gfx")?;
        let generation = match name.strip_suffix("-generic") {
            Some(family) => family.split('-').next()?,
            None if (3..=4).contains(&name.len())
                && name.bytes().all(|c| c.is_ascii_hexdigit()) =>
            {
                &name[..name.len() - 2]
            }
            None => return None,
        };
        let mut id = Self {
            generation: generation.parse().ok()?,
            processor: processor.to_owned(),
            sramecc: None,
            xnack: None,
        };
        for feature in parts {
            match feature {
                "xnack+" | "xnack-" => id.xnack = Some(feature.ends_with('+')),
                "sramecc+" | "sramecc-" => id.sramecc = Some(feature.ends_with('+')),
                _ => return None,
            }
        }
        Some(id)
    }

    pub(super) fn by_product(name: &str) -> Option<Self> {
        let has_name = |products: &[&str]| {
            products
                .iter()
                .any(|product| squeeze(product) == squeeze(name))
        };
        Self::parse(PRODUCTS.iter().find(|(_, products)| has_name(products))?.0)
    }

    /// Reads the `e_flags` of a code object.
    pub(crate) fn from_flags(flags: u32, code_object_version: u16) -> Option<Self> {
        let name = PROCESSORS
            .iter()
            .find(|(number, _)| *number == flags as u8)?
            .1;
        let mut id = Self::parse(&format!("gfx{name}"))?;
        if code_object_version >= 4 {
            let setting = |bits: u32| (bits & 3 >= 2).then_some(bits & 3 == 3);
            (id.xnack, id.sramecc) = (setting(flags >> 8), setting(flags >> 10));
        } else {
            (id.xnack, id.sramecc) = (
                (flags & 0x100 != 0).then_some(true),
                (flags & 0x200 != 0).then_some(true),
            );
        }
        Some(id)
    }

    pub(super) fn with_defaults(&self, xnack: bool, sramecc: bool) -> Self {
        Self {
            xnack: self.xnack.or(Some(xnack)),
            sramecc: self.sramecc.or(Some(sramecc)),
            ..self.clone()
        }
    }

    pub fn products(&self) -> Vec<&'static str> {
        PRODUCTS
            .iter()
            .find(|(name, _)| *name == self.processor)
            .map(|row| row.1.to_vec())
            .unwrap_or_default()
    }

    /// The real GPUs that this ID stands for: itself, or the members of a generic target.
    pub fn members(&self) -> Vec<Self> {
        let member = |name: &&str| {
            Some(Self {
                sramecc: self.sramecc,
                xnack: self.xnack,
                ..Self::parse(name)?
            })
        };
        match GENERIC.iter().find(|(name, _)| *name == self.processor) {
            Some((_, members)) => members.iter().filter_map(member).collect(),
            None => vec![self.clone()],
        }
    }

    /// Whether code with this ID runs on `gpu`. A feature that the GPU leaves open is taken to be at its usual
    /// setting: xnack off, sramecc on.
    pub(crate) fn runs_on(&self, gpu: &Self) -> Fit {
        let covers = |(name, members): &(&str, &[&str])| {
            *name == self.processor && members.contains(&&*gpu.processor)
        };
        let feature = |code: Option<bool>, gpu: Option<bool>, usual: bool| match (code, gpu) {
            (Some(code), Some(gpu)) => Fit::from_bool(code == gpu),
            (Some(code), None) if code != usual => Fit::Maybe(
                "it needs a feature setting that GPUs do not usually have; state it, as in gfx90a:xnack+",
            ),
            _ => Fit::Yes,
        };
        Fit::from_bool(self.processor == gpu.processor || GENERIC.iter().any(covers))
            .and(feature(self.xnack, gpu.xnack, false))
            .and(feature(self.sramecc, gpu.sramecc, true))
    }

    /// Higher for code that is made more exactly for its GPU.
    pub(crate) fn exactness(&self) -> u32 {
        let features = u32::from(self.xnack.is_some()) + u32::from(self.sramecc.is_some());
        features
            + if self.processor.ends_with("-generic") {
                0
            } else {
                3
            }
    }
}

impl fmt::Display for AmdId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
