//! Saved OpenCL programs: SPIR-V, and the binaries of PoCL, Intel and AMD.

use object::elf::{EM_386, EM_AARCH64, EM_NONE, EM_X86_64, ET_DYN, ET_REL};

use super::Stage;
use crate::arch::{Target, Version};
use crate::bytes::{self, Fields};
use crate::elf::{self, Elf, Header};
use crate::error::{Error, Result};
use crate::source::{ReadAt, Source};

pub(super) const SPIRV_MAGIC: &[u8] = &[0x03, 0x02, 0x23, 0x07];
pub(super) const POCL_MAGIC: &[u8] = b"poclbin\0";

mod spirv {
    pub const HEADER_SIZE: u64 = 20;
    pub const VERSION_AT: usize = 4;
    /// An instruction opens with its opcode and its length in words.
    pub const WORD_COUNT_AT: usize = 2;
    pub const OP_ENTRY_POINT: u16 = 15;
    pub const ENTRY_POINT_NAME_AT: u64 = 12;
}

mod pocl {
    pub const HEADER_SIZE: u64 = 77;
    pub const DEVICE_HASH_AT: usize = 8;
    pub const VERSION_AT: usize = 16;
    pub const KERNEL_COUNT_AT: usize = 20;
    pub const FLAGS_AT: usize = 24;
    pub const BINARY_TYPE_AT: usize = 28;
    pub const FILE_COUNT_AT: usize = 32;
    /// With this flag, one more 64-bit field follows the header.
    pub const HAS_LONGER_HEADER: u32 = 2;
    pub const OBJECT_TYPE: u32 = 1;
    pub const LIBRARY_TYPE: u32 = 2;

    pub const KERNEL_NAME_LENGTH_AT: usize = 20;
    pub const KERNEL_NAME_AT: u64 = 24;
}

mod intel {
    use object::elf::{FileType, Machine, NoteType, SectionType};

    pub const EM_INTELGT: Machine = Machine(205);
    pub const WRAPPER_TYPES: std::ops::RangeInclusive<u16> = 0xff01..=0xff05;
    pub const ZEBIN_TYPES: std::ops::RangeInclusive<u16> = 0xff11..=0xff13;
    pub const ET_SOURCE: FileType = FileType(0xff01);
    pub const ET_OBJECT: FileType = FileType(0xff02);
    pub const ET_LIBRARY: FileType = FileType(0xff03);
    pub const SHT_DEVICE_BINARY: SectionType = SectionType(0xff00_0005);
    pub const SHT_SPIRV: SectionType = SectionType(0xff00_0009);
    pub const NT_PRODUCT_FAMILY: NoteType = NoteType(1);

    /// The device binary opens with this header, and then has a list of patches.
    pub const HEADER_SIZE: u64 = 28;
    pub const CORE_AT: usize = 8;
    pub const KERNEL_COUNT_AT: usize = 16;
    pub const PATCHES_SIZE_AT: usize = 24;

    /// A kernel's header gives the sizes of the parts that follow it. The first is its name.
    pub const KERNEL_HEADER_SIZE: u64 = 40;
    pub const PART_SIZES_AT: usize = 12;
    pub const PART_COUNT: usize = 6;
}

pub(super) struct Program {
    pub target: Option<Target>,
    pub stage: Stage,
    pub kernels: Vec<String>,
}

pub(super) fn is_intel(header: &Header) -> bool {
    let has_intel_type = intel::WRAPPER_TYPES.contains(&header.kind.0)
        || intel::ZEBIN_TYPES.contains(&header.kind.0);
    header.machine == intel::EM_INTELGT || (header.machine == EM_NONE && has_intel_type)
}

/// AMD's runtime wraps bitcode in an ELF file that names no host machine.
pub(crate) fn is_amd_wrapper(file: &Source, head: &[u8]) -> bool {
    match Header::parse(head) {
        Ok(header) if !matches!(header.machine, EM_386 | EM_X86_64 | EM_AARCH64) => {
            Elf::parse(file).is_ok_and(|elf| elf.section_named(".llvmir").is_some())
        }
        _ => false,
    }
}

pub(super) fn spirv_version(head: &[u8]) -> Version {
    let [_, minor, major, _] = head.array(spirv::VERSION_AT);
    Version::new(major.into(), minor.into())
}

pub(super) fn pocl_version(head: &[u8]) -> Version {
    Version::new(head.u16_at(pocl::VERSION_AT), 0)
}

pub(super) fn read(bytes: &[u8]) -> Result<Program> {
    if bytes.starts_with(SPIRV_MAGIC) {
        return Ok(Program {
            target: None,
            stage: Stage::Ir,
            kernels: spirv_kernels(bytes)?,
        });
    }
    if bytes.starts_with(POCL_MAGIC) {
        return read_pocl(bytes);
    }
    let elf = Elf::parse(bytes)?;
    elf.check_fits(bytes)?;
    if elf.section_named(".ze_info").is_some() {
        read_zebin(&elf, bytes)
    } else {
        read_wrapper(&elf, bytes)
    }
}

fn spirv_kernels(module: &[u8]) -> Result<Vec<String>> {
    let mut kernels = Vec::new();
    let mut offset = module.bytes(0, spirv::HEADER_SIZE)?.len();
    while offset < module.len() {
        let words = module.u16_at(offset + spirv::WORD_COUNT_AT);
        if words == 0 {
            return Err(Error::damaged("has a SPIR-V instruction of no length"));
        }
        let instruction = module.bytes(offset as u64, 4 * u64::from(words))?;
        if instruction.u16_at(0) == spirv::OP_ENTRY_POINT {
            let name = bytes::string_at(&instruction, spirv::ENTRY_POINT_NAME_AT);
            kernels.push(bytes::text(name));
        }
        offset += instruction.len();
    }
    Ok(kernels)
}

fn read_pocl(binary: &[u8]) -> Result<Program> {
    let header = binary.bytes(0, pocl::HEADER_SIZE)?;
    let mut offset = pocl::HEADER_SIZE;
    if header.u32_at(pocl::FLAGS_AT) & pocl::HAS_LONGER_HEADER != 0 {
        offset += 8;
    }
    // Each file's length comes before it. Each kernel's is its own first field.
    for _ in 0..header.u32_at(pocl::FILE_COUNT_AT) {
        let length = binary.bytes(offset, 8)?.u64_at(0);
        offset += 8;
        offset += binary.bytes(offset, length)?.len() as u64;
    }
    let mut kernels = Vec::new();
    for _ in 0..header.u32_at(pocl::KERNEL_COUNT_AT) {
        let length = binary.bytes(offset, 8)?.u64_at(0);
        let record = binary.bytes(offset, length)?;
        let name_length = record.u32_at(pocl::KERNEL_NAME_LENGTH_AT);
        kernels.push(bytes::text(
            &record.bytes(pocl::KERNEL_NAME_AT, name_length.into())?,
        ));
        offset += length;
    }

    let stage = match header.u32_at(pocl::BINARY_TYPE_AT) {
        pocl::OBJECT_TYPE => Stage::Object,
        pocl::LIBRARY_TYPE => Stage::Library,
        _ => Stage::Executable,
    };
    let device = format!("pocl-{:016x}", header.u64_at(pocl::DEVICE_HASH_AT));
    Ok(Program {
        target: Some(Target::Named(device)),
        stage,
        kernels,
    })
}

fn read_zebin(elf: &Elf, binary: &[u8]) -> Result<Program> {
    let mut target = None;
    if let Some(section) = elf.section_named(".note.intelgt.compat") {
        let notes = elf.data(binary, section)?;
        if let Some(note) = elf::notes(&notes).find(|note| note.kind == intel::NT_PRODUCT_FAMILY) {
            target = Some(Target::Named(match note.content.u32_at(0) {
                18 => "intel-skl".into(),
                29 => "intel-tgllp".into(),
                other => format!("intel-product-{other}"),
            }));
        }
    }
    let mut kernels = Vec::new();
    for section in &elf.sections {
        if let Some(name) = elf.name(section).strip_prefix(b".text.")
            && !name.starts_with(b"Intel_Symbol_Table")
        {
            kernels.push(bytes::text(name));
        }
    }
    Ok(Program {
        target,
        stage: Stage::Executable,
        kernels,
    })
}

/// The ELF file that Intel's older runtimes, and AMD's, put around a program.
fn read_wrapper(elf: &Elf, bytes: &[u8]) -> Result<Program> {
    let stage = match elf.header.kind {
        intel::ET_SOURCE => Stage::Source,
        intel::ET_OBJECT | ET_REL => Stage::Object,
        intel::ET_LIBRARY | ET_DYN => Stage::Library,
        _ => Stage::Executable,
    };
    if let Some(section) = elf.section_of_kind(intel::SHT_DEVICE_BINARY) {
        return read_intel_device_binary(&elf.data(bytes, section)?, stage);
    }
    let kernels = match elf.section_of_kind(intel::SHT_SPIRV) {
        Some(section) => spirv_kernels(&elf.data(bytes, section)?)?,
        None => Vec::new(),
    };
    Ok(Program {
        target: None,
        stage,
        kernels,
    })
}

fn read_intel_device_binary(binary: &[u8], stage: Stage) -> Result<Program> {
    let header = binary.bytes(0, intel::HEADER_SIZE)?;
    let mut offset = intel::HEADER_SIZE + u64::from(header.u32_at(intel::PATCHES_SIZE_AT));
    let mut kernels = Vec::new();
    for _ in 0..header.u32_at(intel::KERNEL_COUNT_AT) {
        let kernel_header = binary.bytes(offset, intel::KERNEL_HEADER_SIZE)?;
        offset += intel::KERNEL_HEADER_SIZE;
        let name = binary.bytes(offset, kernel_header.u32_at(intel::PART_SIZES_AT).into())?;
        kernels.push(bytes::text(bytes::until_nul(&name)));
        for part in 0..intel::PART_COUNT {
            offset += u64::from(kernel_header.u32_at(intel::PART_SIZES_AT + 4 * part));
        }
    }
    let device = match header.u32_at(intel::CORE_AT) {
        12 => "intel-gen9".into(),
        18 => "intel-gen12lp".into(),
        other => format!("intel-core-{other}"),
    };
    Ok(Program {
        target: Some(Target::Named(device)),
        stage,
        kernels,
    })
}
