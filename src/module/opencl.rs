//! Saved OpenCL programs: SPIR-V, and the binaries of PoCL, Intel and AMD.

use super::Stage;
use crate::arch::Target;
use crate::bytes::{self, Fields};
use crate::elf::{self, Elf, Header};
use crate::error::{Error, Result, cut_short};
use crate::source::{ReadAt, Source};

pub(crate) const SPIRV_MAGIC: &[u8] = &[0x03, 0x02, 0x23, 0x07];
pub(crate) const POCL_MAGIC: &[u8] = b"poclbin\0";
const INTEL_SPIRV: u32 = 0xff00_0009;
const INTEL_DEVICE_BINARY: u32 = 0xff00_0005;

pub(super) struct OpenclProgram {
    pub target: Option<Target>,
    pub stage: Stage,
    pub kernels: Vec<String>,
}

pub(crate) fn is_intel(header: &Header) -> bool {
    header.machine == elf::EM_INTELGT
        || (header.machine == 0 && matches!(header.kind, 0xff01..=0xff05 | 0xff11..=0xff13))
}

/// AMD's runtime wraps bitcode in an ELF file that names no host machine.
pub(crate) fn is_amd_wrapper(file: &Source, head: &[u8]) -> bool {
    let is_for_host = |header: &Header| {
        matches!(
            header.machine,
            elf::EM_386 | elf::EM_X86_64 | elf::EM_AARCH64
        )
    };
    Header::parse(head).is_ok_and(|header| !is_for_host(&header))
        && Elf::parse(file).is_ok_and(|elf| elf.named(".llvmir").is_some())
}

pub(super) fn read(bytes: &[u8]) -> Result<OpenclProgram> {
    if bytes.starts_with(SPIRV_MAGIC) {
        return Ok(OpenclProgram {
            target: None,
            stage: Stage::Ir,
            kernels: spirv_kernels(bytes)?,
        });
    }
    if bytes.starts_with(POCL_MAGIC) {
        return pocl(bytes);
    }
    let elf = Elf::parse(bytes)?;
    if elf.extent() > bytes.len() as u64 {
        return Err(cut_short(elf.extent(), bytes.len() as u64, "file"));
    }
    if elf.named(".ze_info").is_some() {
        return zebin(&elf, bytes);
    }
    let stage = match elf.header.kind {
        0xff01 => Stage::Source,
        0xff02 | elf::ET_REL => Stage::Object,
        0xff03 | elf::ET_DYN => Stage::Library,
        _ => Stage::Executable,
    };
    let content = |kind| {
        elf.sections
            .iter()
            .find(|section| section.kind == kind)
            .map(|section| elf.data(bytes, section))
            .transpose()
    };
    match (content(INTEL_DEVICE_BINARY)?, content(INTEL_SPIRV)?) {
        (Some(binary), _) => intel_device_binary(&binary, stage),
        (None, Some(spirv)) => Ok(OpenclProgram {
            target: None,
            stage,
            kernels: spirv_kernels(&spirv)?,
        }),
        (None, None) => Ok(OpenclProgram {
            target: None,
            stage,
            kernels: Vec::new(),
        }),
    }
}

fn spirv_kernels(module: &[u8]) -> Result<Vec<String>> {
    const ENTRY_POINT: u16 = 15;
    let (mut kernels, mut offset) = (Vec::new(), module.bytes(0, 20)?.len());
    while offset < module.len() {
        let length = 4 * u64::from(module.u16_at(offset + 2));
        if length == 0 {
            return Err(Error::new("has a SPIR-V instruction of no length"));
        }
        let instruction = module.bytes(offset as u64, length)?;
        if instruction.u16_at(0) == ENTRY_POINT {
            kernels.push(bytes::text(bytes::string_at(&instruction, 12)));
        }
        offset += instruction.len();
    }
    Ok(kernels)
}

fn pocl(binary: &[u8]) -> Result<OpenclProgram> {
    const HEADER_SIZE: u64 = 77;
    let header = binary.bytes(0, HEADER_SIZE)?;
    let flags = header.u64_at(24);
    let mut offset = HEADER_SIZE + if flags & 2 != 0 { 8 } else { 0 };
    for _ in 0..header.u32_at(32) {
        let length = binary.bytes(offset, 8)?.u64_at(0);
        offset += 8 + binary.bytes(offset + 8, length)?.len() as u64;
    }
    let mut kernels = Vec::new();
    for _ in 0..header.u32_at(20) {
        let record = binary.bytes(offset, binary.bytes(offset, 8)?.u64_at(0))?;
        kernels.push(bytes::text(&record.bytes(24, record.u32_at(20).into())?));
        offset += record.len() as u64;
    }
    let stage = match flags >> 32 {
        1 => Stage::Object,
        2 => Stage::Library,
        _ => Stage::Executable,
    };
    // PoCL records its device only as a hash.
    Ok(OpenclProgram {
        target: Some(Target::Named(format!("pocl-{:016x}", header.u64_at(8)))),
        stage,
        kernels,
    })
}

fn intel_target(names: &[(u32, &str)], number: u32, fallback: &str) -> Target {
    let name = names.iter().find(|(known, _)| *known == number);
    Target::Named(name.map_or_else(
        || format!("intel-{fallback}-{number}"),
        |(_, name)| format!("intel-{name}"),
    ))
}

fn zebin(elf: &Elf, binary: &[u8]) -> Result<OpenclProgram> {
    const PRODUCTS: &[(u32, &str)] = &[(18, "skl"), (29, "tgllp")];
    let notes = elf
        .named(".note.intelgt.compat")
        .map(|section| elf.data(binary, section))
        .transpose()?
        .unwrap_or_default();
    let product = elf::notes(&notes)
        .find(|&(_, kind, _)| kind == 1)
        .map(|(_, _, value)| value.u32_at(0));
    let names = elf
        .sections
        .iter()
        .filter_map(|section| elf.name(section).strip_prefix(b".text."));
    Ok(OpenclProgram {
        target: product.map(|product| intel_target(PRODUCTS, product, "product")),
        stage: Stage::Executable,
        kernels: names
            .filter(|name| !name.starts_with(b"Intel_Symbol_Table"))
            .map(bytes::text)
            .collect(),
    })
}

fn intel_device_binary(binary: &[u8], stage: Stage) -> Result<OpenclProgram> {
    const CORES: &[(u32, &str)] = &[(12, "gen9"), (18, "gen12lp")];
    let header = binary.bytes(0, 28)?;
    let (mut kernels, mut offset) = (Vec::new(), 28 + u64::from(header.u32_at(24)));
    for _ in 0..header.u32_at(16) {
        let record = binary.bytes(offset, 40)?;
        kernels.push(bytes::text(bytes::until_nul(
            &binary.bytes(offset + 40, record.u32_at(12).into())?,
        )));
        offset += 40
            + (0..6)
                .map(|field| u64::from(record.u32_at(12 + 4 * field)))
                .sum::<u64>();
    }
    Ok(OpenclProgram {
        target: Some(intel_target(CORES, header.u32_at(8), "core")),
        stage,
        kernels,
    })
}
