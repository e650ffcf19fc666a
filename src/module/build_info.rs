//! What an image's content says about how it was built.

use super::{Evidence, Kind, amdgpu, cubin, identify, opencl, ptx, text_cubin, tile};
use crate::arch::{Target, Version};
use crate::elf::Elf;
use crate::error::Result;

/// How far along the way from source to runnable code an image is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// Source text.
    Source,
    /// An intermediate form, such as PTX.
    Ir,
    /// Machine code that must still be linked.
    Object,
    /// An OpenCL library.
    Library,
    /// A cubin that can be loaded.
    Linked,
    /// The same, in the word of OpenCL and AMD.
    Executable,
}

impl Stage {
    /// The name used in reports.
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

/// How much debug information an image has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DebugInfo {
    /// None.
    None,
    /// Line tables, as `-lineinfo` gives.
    Lines,
    /// Everything, as `-G` gives.
    Full,
}

impl DebugInfo {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Lines => "lines",
            Self::Full => "full",
        }
    }

    pub(super) fn from_sections(elf: &Elf) -> Self {
        let has = |name| elf.section_named(name).is_some();
        if has(".debug_info") {
            Self::Full
        } else if has(".debug_line") || has(".nv_debug_line_sass") {
            Self::Lines
        } else {
            Self::None
        }
    }
}

/// What an image's content says about how it was built. What it does not record is `None`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildInfo {
    /// What it was compiled for. In a sound file this agrees with the image's label.
    pub target: Option<Target>,
    /// The CUDA release that built it.
    pub toolkit: Option<Version>,
    /// The `compute_` number that it was compiled from.
    pub virtual_sm: Option<u32>,
    /// Its debug information.
    pub debug: Option<DebugInfo>,
    /// How far it has been compiled and linked.
    pub stage: Option<Stage>,
    pub(crate) is_tile_cubin: bool,
}

impl BuildInfo {
    pub(crate) fn read(kind: Kind, bytes: &[u8]) -> Result<Self> {
        match kind {
            Kind::Cubin if text_cubin::is_text_cubin(bytes) => {
                // Parsing shows whether it is whole.
                text_cubin::module(bytes)?;
                let target = text_cubin::target(bytes).map(Target::Nvidia);
                Ok(Self::at_stage(Stage::Linked, target))
            }
            Kind::Cubin => cubin::header::build_info(bytes),
            Kind::Ptx => ptx::build_info(bytes),
            Kind::Amdgpu => amdgpu::build_info(bytes),
            Kind::Spirv | Kind::Opencl => {
                let program = opencl::read(bytes)?;
                Ok(Self::at_stage(program.stage, program.target))
            }
            Kind::TileIr => {
                tile::Bytecode::parse(bytes)?;
                Ok(Self::at_stage(Stage::Ir, None))
            }
            Kind::LtoIr | Kind::OptixIr | Kind::Bitcode => {
                let target = identify(bytes).and_then(|identity| identity.label.target);
                Ok(Self::at_stage(Stage::Ir, target))
            }
            Kind::Debug | Kind::Unknown => Ok(Self::default()),
        }
    }

    /// What the target was read from.
    pub(crate) fn evidence(&self) -> Evidence {
        if self.is_tile_cubin {
            Evidence::WholeTileCubin
        } else {
            Evidence::Whole
        }
    }

    fn at_stage(stage: Stage, target: Option<Target>) -> Self {
        Self {
            stage: Some(stage),
            target,
            ..Self::default()
        }
    }
}
