//! What an image's content says about how it was built.

use super::{amdgpu, cubin_header, opencl, ptx_text, text_cubin};
use crate::arch::{Target, Version};
use crate::container::bare;
use crate::container::image::Kind;
use crate::error::Result;

/// How far along the way from source to runnable code an image is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Source,
    Ir,
    Object,
    Library,
    Linked,
    /// OpenCL's word for linked.
    Executable,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Ir => "IR",
            Self::Object => "relocatable object",
            Self::Library => "library",
            Self::Linked => "linked",
            Self::Executable => "executable",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DebugInfo {
    None,
    Lines,
    Full,
}

impl DebugInfo {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Lines => "lines",
            Self::Full => "full",
        }
    }

    pub(super) fn from_sections(elf: &crate::elf::Elf) -> Self {
        match (
            elf.named(".debug_info"),
            elf.named(".debug_line")
                .or(elf.named(".nv_debug_line_sass")),
        ) {
            (Some(_), _) => Self::Full,
            (None, Some(_)) => Self::Lines,
            (None, None) => Self::None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BuildInfo {
    pub target: Option<Target>,
    pub toolkit: Option<Version>,
    /// The `compute_` number that a cubin was compiled from.
    pub virtual_sm: Option<u32>,
    pub debug: Option<DebugInfo>,
    pub stage: Option<Stage>,
}

impl BuildInfo {
    pub(crate) fn read(kind: Kind, bytes: &[u8]) -> Result<Self> {
        let staged = |stage, target| {
            Ok(Self {
                stage: Some(stage),
                target,
                ..Self::default()
            })
        };
        match kind {
            Kind::Cubin if text_cubin::is_text_cubin(bytes) => {
                text_cubin::module(bytes)?;
                staged(Stage::Linked, text_cubin::target(bytes).map(Target::Nvidia))
            }
            Kind::Cubin => cubin_header::facts(bytes),
            Kind::Ptx => ptx_text::facts(bytes),
            Kind::Amdgpu => amdgpu::facts(bytes),
            Kind::Spirv | Kind::Opencl => {
                opencl::read(bytes).and_then(|program| staged(program.stage, program.target))
            }
            Kind::LtoIr | Kind::TileIr | Kind::Bitcode => staged(
                Stage::Ir,
                bare::identify(bytes).and_then(|identity| identity.target),
            ),
            _ => Ok(Self::default()),
        }
    }
}
