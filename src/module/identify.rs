//! Telling what an image is from its first bytes.

use object::elf::{EM_AMDGPU, EM_CUDA};

use super::{Kind, Label, amdgpu, cubin, opencl, ptx, text_cubin, tile};
use crate::arch::{Sm, Suffix, Target, Version};
use crate::bytes::Fields;
use crate::elf;

pub(crate) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
pub(crate) const WRAPPED_BITCODE_MAGIC: &[u8] = &[0xde, 0xc0, 0x17, 0x0b];

/// The wrapper around LTO-IR and OptiX IR.
mod nvvm {
    pub const MAGIC: &[u8] = &[0xed, 0x43, 0x4e, 0x7f];
    pub const HEADER_SIZE: usize = 24;
    pub const VERSION_AT: usize = 4;
    pub const FIELDS_OFFSET_AT: usize = 12;
    pub const LEVEL_AT: usize = 14;
    pub const OPTIX_LEVEL: u16 = 2;

    pub const END_TAG: u16 = 0;
    pub const SM_TIMES_TEN_TAG: u16 = 1;
    pub const IS_SPECIFIC_TAG: u16 = 0x20;
}

/// What an image's first bytes say that it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Identity {
    /// Its kind and target. A cubin's suffix may lie deeper in the file, and be missing here.
    pub label: Label,
    /// The version that a fatbin entry would record for it.
    pub version: Option<Version>,
}

impl Identity {
    pub(crate) fn new(kind: Kind, target: Option<Target>, version: Option<Version>) -> Self {
        Self {
            label: Label { kind, target },
            version,
        }
    }
}

/// Recognises an image by its first bytes. `None` means that it is of no known kind.
pub fn identify(head: &[u8]) -> Option<Identity> {
    if head.starts_with(elf::MAGIC) {
        return identify_elf(&elf::Header::parse(head).ok()?);
    }
    if head.starts_with(nvvm::MAGIC) && head.len() >= nvvm::HEADER_SIZE {
        return Some(identify_nvvm(head));
    }
    if head.starts_with(tile::MAGIC) {
        let version = tile::version_in_entry(head);
        return Some(Identity::new(Kind::TileIr, None, Some(version)));
    }
    if head.starts_with(opencl::SPIRV_MAGIC) {
        return Some(Identity::new(
            Kind::Spirv,
            None,
            Some(opencl::spirv_version(head)),
        ));
    }
    if head.starts_with(BITCODE_MAGIC) || head.starts_with(WRAPPED_BITCODE_MAGIC) {
        return Some(Identity::new(Kind::Bitcode, None, None));
    }
    if head.starts_with(opencl::POCL_MAGIC) {
        return Some(Identity::new(
            Kind::Opencl,
            None,
            Some(opencl::pocl_version(head)),
        ));
    }
    if let Some(sm) = text_cubin::target(head) {
        return Some(Identity::new(Kind::Cubin, Some(Target::Nvidia(sm)), None));
    }
    let header = ptx::Header::parse(head)?;
    Some(Identity::new(
        Kind::Ptx,
        Some(Target::Nvidia(header.target)),
        Some(header.version),
    ))
}

fn identify_elf(header: &elf::Header) -> Option<Identity> {
    match header.machine {
        EM_CUDA => {
            let target = Target::Nvidia(cubin::header::sm_in_flags(header));
            let version = Version::new(1, header.abi_version.into());
            Some(Identity::new(Kind::Cubin, Some(target), Some(version)))
        }
        EM_AMDGPU => {
            let version = Version::new(amdgpu::code_object_version(header), 0);
            Some(Identity::new(
                Kind::Amdgpu,
                amdgpu::target(header),
                Some(version),
            ))
        }
        _ if opencl::is_intel(header) => Some(Identity::new(Kind::Opencl, None, None)),
        _ => None,
    }
}

fn identify_nvvm(head: &[u8]) -> Identity {
    let [major, minor] = head.array(nvvm::VERSION_AT);
    let kind = match head.u16_at(nvvm::LEVEL_AT) {
        nvvm::OPTIX_LEVEL => Kind::OptixIr,
        _ => Kind::LtoIr,
    };
    let version = Version::new(major.into(), minor.into());
    Identity::new(kind, nvvm_target(head).map(Target::Nvidia), Some(version))
}

/// The wrapper does not record `f`.
fn nvvm_target(head: &[u8]) -> Option<Sm> {
    let number = u32::from(nvvm_field(head, nvvm::SM_TIMES_TEN_TAG)?) / 10;
    let suffix = match nvvm_field(head, nvvm::IS_SPECIFIC_TAG) {
        Some(1) => Suffix::Specific,
        _ => Suffix::Plain,
    };
    Some(Sm { number, suffix })
}

/// The wrapper's fields are pairs of a 16-bit tag and a 16-bit value.
fn nvvm_field(head: &[u8], wanted: u16) -> Option<u16> {
    let fields = head.get(usize::from(head.u16_at(nvvm::FIELDS_OFFSET_AT))..)?;
    for field in fields.chunks_exact(4) {
        match field.u16_at(0) {
            nvvm::END_TAG => break,
            tag if tag == wanted => return Some(field.u16_at(2)),
            _ => {}
        }
    }
    None
}
