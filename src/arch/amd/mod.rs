//! AMD target IDs, and which GPUs they run on.

mod processors;

use std::fmt;

use super::runs_on::{Doubt, Fit};
use processors::{
    GENERIC_TARGETS, PROCESSORS, PRODUCTS, USUALLY_WITH_SRAMECC, USUALLY_WITHOUT_XNACK,
};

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

/// The target of SPIR-V that HIP compiles for any AMD GPU.
const SPIRV: &str = "amdgcnspirv";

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

    /// Whether code with this setting runs on a GPU with the setting `gpu`. The `usual` setting
    /// is unstated where it is not known.
    fn runs_on(self, gpu: Self, usual: Self) -> Fit {
        if self.contradicts(gpu) {
            Fit::No
        } else if self.contradicts(gpu.or(usual)) {
            Fit::Maybe(Doubt::UnusualAmdFeature)
        } else if self != Self::Unstated && gpu.or(usual) == Self::Unstated {
            Fit::Maybe(Doubt::UnknownAmdFeature)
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

    /// Reads the name of an ISA: `amdgcn-amd-amdhsa--gfx90a:xnack+`. Its triple may end in
    /// `unknown`, and before code object version 4 the features read `+xnack+sram-ecc`.
    pub(crate) fn from_isa_name(name: &str) -> Option<Self> {
        let id = &name[name.find("-gfx")? + 1..];
        Self::parse(
            &id.replace("+xnack", ":xnack+")
                .replace("+sram-ecc", ":sramecc+"),
        )
    }

    /// Reads the ISA version in a code object of version 2. Some of those name no processor.
    pub(crate) fn from_isa_version(major: u32, minor: u32, stepping: u32) -> Option<Self> {
        let name = format!("{major}{minor}{stepping:x}");
        PROCESSORS.iter().find(|(_, known)| *known == name)?;
        Self::parse(&format!("gfx{name}"))
    }

    /// Whether it names SPIR-V, which HIP compiles for any AMD GPU.
    pub(crate) fn is_spirv(&self) -> bool {
        self.processor == SPIRV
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
        let processor = gpu.processor.as_str();
        let is_for_processor =
            self.processor == processor || members.contains(&processor) || self.is_spirv();
        let usual = |processors: &[&str], setting| {
            if processors.contains(&processor) {
                setting
            } else {
                Setting::Unstated
            }
        };
        Fit::from_bool(is_for_processor)
            .and(
                self.xnack
                    .runs_on(gpu.xnack, usual(USUALLY_WITHOUT_XNACK, Setting::Off)),
            )
            .and(
                self.sramecc
                    .runs_on(gpu.sramecc, usual(USUALLY_WITH_SRAMECC, Setting::On)),
            )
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
        let processor_score = if self.is_spirv() {
            0
        } else if self.processor.ends_with("-generic") {
            1
        } else {
            4
        };
        processor_score
            + u32::from(self.xnack != Setting::Unstated)
            + u32::from(self.sramecc != Setting::Unstated)
    }
}

/// 9 for `gfx90a` and for `gfx9-4-generic`, 11 for `gfx1100`. SPIR-V comes after them all.
fn generation_of(processor: &str) -> Option<u32> {
    if processor == SPIRV {
        return Some(u32::MAX);
    }
    let name = processor.strip_prefix("gfx")?;
    if let Some(family) = name.strip_suffix("-generic") {
        return family.split('-').next()?.parse().ok();
    }
    let name = name.strip_suffix("-strict").unwrap_or(name);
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
    fn a_feature_is_in_doubt_where_the_usual_setting_is_not_known() {
        let doubt = Fit::Maybe(Doubt::UnknownAmdFeature);
        assert_eq!(fit("gfx90c:xnack-", "gfx90c"), doubt);
        assert_eq!(fit("gfx9-generic:xnack-", "gfx902"), doubt);
        assert_eq!(fit("gfx906:sramecc+", "gfx906"), doubt);
        assert_eq!(fit("gfx90c:xnack-", "gfx90c:xnack-"), Fit::Yes);
        assert_eq!(fit("gfx90c", "gfx90c"), Fit::Yes);
    }

    #[test]
    fn isa_names_of_every_age_are_read() {
        for (name, id) in [
            ("amdgcn-amd-amdhsa--gfx90a:xnack+", "gfx90a:xnack+"),
            ("amdgcn-amd-amdhsa-unknown-gfx14-generic", "gfx14-generic"),
            (
                "amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc",
                "gfx906:sramecc+:xnack+",
            ),
            ("amdgcn-amd-amdhsa--gfx1250-strict", "gfx1250-strict"),
        ] {
            assert_eq!(AmdId::from_isa_name(name).unwrap().to_string(), id);
        }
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
