//! One item of an architecture list.

use std::fmt;

use super::amd::AmdId;
use super::gpu::{Device, Gpu};
use super::runs_on;
use super::target::{Sm, Suffix};

/// One thing that an architecture list asks for. It prints as the compiler spells it: `sm_90`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Requirement {
    /// NVIDIA machine code.
    Machine(Sm),
    /// PTX.
    Ptx(Sm),
    /// LTO-IR.
    Lto(Sm),
    /// AMD machine code, or with `amdgcnspirv` the SPIR-V that HIP compiles.
    Amd(AmdId),
    /// CUDA Tile IR.
    Tile(Sm),
}

impl Requirement {
    /// The GPU that it is named after.
    pub fn gpu(&self) -> Gpu {
        match self {
            Self::Machine(sm) | Self::Ptx(sm) | Self::Lto(sm) | Self::Tile(sm) => {
                Gpu::from_sm(sm.number)
            }
            Self::Amd(id) => Gpu::from_amd(id.clone()),
        }
    }

    /// Every GPU that it stands for: several for a family or a generic target.
    pub(crate) fn gpus(&self) -> Vec<Gpu> {
        match self {
            Self::Machine(sm) | Self::Ptx(sm) if sm.suffix == Suffix::Family => {
                runs_on::family(sm.number)
                    .into_iter()
                    .map(Gpu::from_sm)
                    .collect()
            }
            Self::Amd(id) => id.members().into_iter().map(Gpu::from_amd).collect(),
            _ => vec![self.gpu()],
        }
    }

    pub(crate) fn is_machine_code(&self) -> bool {
        match self {
            Self::Machine(_) => true,
            Self::Amd(id) => !id.is_spirv(),
            _ => false,
        }
    }

    /// The flag of nvcc or clang that builds it.
    pub fn compiler_flag(&self) -> String {
        match self {
            // sm_21 is the one GPU without a virtual architecture of its own.
            Self::Machine(sm) | Self::Ptx(sm) | Self::Lto(sm) if sm.number == 21 => {
                format!("-gencode arch=compute_20,code={self}")
            }
            Self::Machine(sm) | Self::Ptx(sm) | Self::Lto(sm) => {
                format!("-gencode arch=compute_{sm},code={self}")
            }
            Self::Tile(sm) => format!("--enable-tile -gencode arch=compute_{sm},code=compute_{sm}"),
            Self::Amd(id) => format!("--offload-arch={id}"),
        }
    }
}

impl From<&Gpu> for Requirement {
    fn from(gpu: &Gpu) -> Self {
        match &gpu.0 {
            Device::Nvidia(number) => Self::Machine(Sm::plain(*number)),
            Device::Amd(id) => Self::Amd(id.clone()),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine(sm) => write!(f, "sm_{sm}"),
            Self::Ptx(sm) => write!(f, "compute_{sm}"),
            Self::Lto(sm) => write!(f, "lto_{sm}"),
            Self::Tile(sm) => write!(f, "tile_{sm}"),
            Self::Amd(id) => id.fmt(f),
        }
    }
}
