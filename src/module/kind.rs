//! The kinds of image, and their labels.

use std::fmt;

use crate::arch::{Requirement, Sm, Suffix, Target};

/// What an image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// NVIDIA machine code: an ELF file, or text before CUDA 3.
    Cubin,
    /// NVIDIA's virtual assembly, which the driver compiles.
    Ptx,
    /// NVVM IR for link-time optimisation.
    LtoIr,
    /// CUDA Tile IR.
    TileIr,
    /// A debug entry of a legacy descriptor.
    Debug,
    /// An AMD code object.
    Amdgpu,
    /// SPIR-V.
    Spirv,
    /// LLVM bitcode.
    Bitcode,
    /// A vendor's OpenCL program binary.
    Opencl,
    /// NVVM IR that OptiX compiles, and the driver does not.
    OptixIr,
    /// Anything else. It is listed and copied as it is.
    Unknown,
}

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Cubin,
        Self::Ptx,
        Self::LtoIr,
        Self::TileIr,
        Self::Debug,
        Self::Amdgpu,
        Self::Spirv,
        Self::Bitcode,
        Self::Opencl,
        Self::OptixIr,
        Self::Unknown,
    ];

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
            Self::LtoIr => "lto-ir",
            Self::TileIr => "tile-ir",
            Self::Debug => "debug",
            Self::Amdgpu => "amdgpu",
            Self::Spirv => "spirv",
            Self::Bitcode => "bitcode",
            Self::Opencl => "opencl",
            Self::OptixIr => "optix-ir",
            Self::Unknown => "unknown",
        }
    }

    /// The usual file extension.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
            Self::LtoIr => "ltoir",
            Self::TileIr => "tileir",
            Self::Debug => "debug",
            Self::Amdgpu => "hsaco",
            Self::Spirv => "spv",
            Self::Bitcode => "bc",
            Self::Opencl => "clbin",
            Self::OptixIr => "optixir",
            Self::Unknown => "bin",
        }
    }

    pub(crate) fn is_machine_code(self) -> bool {
        matches!(self, Self::Cubin | Self::Amdgpu)
    }

    /// Whether it is known how a driver chooses among images of this kind.
    pub fn has_selection_rules(self) -> bool {
        matches!(self, Self::Cubin | Self::Ptx | Self::Amdgpu)
    }
}

/// An image's kind and target.
///
/// It prints as the compiler spells it (`sm_90a`, `compute_90`, `gfx942`), or as the kind's name
/// when there is no target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Label {
    /// What the image holds.
    pub kind: Kind,
    /// What it was compiled for, where that is recorded.
    pub target: Option<Target>,
}

/// How much of an image its target was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// The first bytes, which may not show a cubin's `a`.
    Start,
    Whole,
    /// All of a cubin that tileiras made. It compiles for `a` wherever a GPU has that, and nvcc
    /// labels the result as it was asked.
    WholeTileCubin,
}

impl Label {
    pub(crate) fn nvidia(kind: Kind, sm: Sm) -> Self {
        Self {
            kind,
            target: Some(Target::Nvidia(sm)),
        }
    }

    /// The compiler's spelling, if there is a target.
    pub fn arch(&self) -> Option<String> {
        self.target.as_ref().map(|_| self.to_string())
    }

    /// The target, if it is NVIDIA's.
    pub fn sm(&self) -> Option<Sm> {
        self.target.as_ref()?.sm()
    }

    /// Whether it is exactly what `requirement` names.
    pub(crate) fn is_named_by(&self, requirement: &Requirement) -> bool {
        match (requirement, self.kind, &self.target) {
            (
                Requirement::Machine(wanted),
                Kind::Cubin | Kind::Bitcode,
                Some(Target::Nvidia(sm)),
            )
            | (Requirement::Ptx(wanted), Kind::Ptx, Some(Target::Nvidia(sm)))
            | (Requirement::Tile(wanted), Kind::TileIr, Some(Target::Nvidia(sm)))
            | (Requirement::Lto(wanted), Kind::LtoIr, Some(Target::Nvidia(sm))) => sm == wanted,
            (
                Requirement::Amd(wanted),
                Kind::Amdgpu | Kind::Bitcode | Kind::Spirv,
                Some(Target::Amd(id)),
            ) => id == wanted,
            _ => false,
        }
    }

    /// Whether an image with this label may hold code for the target `content`.
    pub(crate) fn allows(&self, content: &Target, evidence: Evidence) -> bool {
        match (&self.target, content) {
            // sm_21 code is compiled from compute_20.
            (Some(Target::Nvidia(label)), Target::Nvidia(content)) if self.kind == Kind::Ptx => {
                label == content || label.number == 21
            }
            // Outside PTX, the content has at most a hint of `f`, so only `a` is compared.
            (Some(Target::Nvidia(label)), Target::Nvidia(content)) => {
                let label_has_a = label.suffix == Suffix::Specific;
                let content_has_a = content.suffix == Suffix::Specific;
                let is_excused = match evidence {
                    Evidence::Start => label_has_a,
                    Evidence::Whole => false,
                    Evidence::WholeTileCubin => true,
                };
                label.number == content.number && (label_has_a == content_has_a || is_excused)
            }
            (Some(Target::Amd(label)), Target::Amd(content)) => label.agrees_with(content),
            _ => true,
        }
    }

    pub(crate) fn with_target(&self, target: &Target) -> Self {
        Self {
            kind: self.kind,
            target: Some(target.clone()),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.target, self.kind) {
            (Some(Target::Nvidia(sm)), Kind::Ptx) => write!(f, "compute_{sm}"),
            (Some(Target::Nvidia(sm)), Kind::LtoIr) => write!(f, "lto_{sm}"),
            (Some(Target::Nvidia(sm)), Kind::TileIr) => write!(f, "tile_{sm}"),
            (Some(Target::Nvidia(sm)), _) => write!(f, "sm_{sm}"),
            (Some(Target::Amd(id)), _) => id.fmt(f),
            (Some(Target::Named(name)), _) => f.write_str(name),
            (None, kind) => f.write_str(kind.name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cubin_allows(label: &str, content: &str, evidence: Evidence) -> bool {
        let label = Label::nvidia(Kind::Cubin, Sm::parse(label).unwrap());
        label.allows(&Target::Nvidia(Sm::parse(content).unwrap()), evidence)
    }

    #[test]
    fn a_cubin_may_be_labelled_f_without_saying_so_itself() {
        assert!(cubin_allows("100f", "100", Evidence::Whole));
    }

    #[test]
    fn a_missing_a_counts_only_once_the_whole_cubin_is_read() {
        assert!(cubin_allows("90a", "90", Evidence::Start));
        assert!(!cubin_allows("90a", "90", Evidence::Whole));
        assert!(!cubin_allows("90", "90a", Evidence::Start));
    }
}
