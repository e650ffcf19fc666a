//! The names of NVIDIA's numbers. In each table a name's place is its number, and a gap is empty.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use object::elf::{self as abi, FileType};

/// NVIDIA's section types count from here.
const FIRST_CUDA_SECTION_TYPE: u32 = abi::SHT_LOPROC;
const CUDA_SECTION_TYPES: &[(u32, &str)] = &[
    (0x00, "INFO"),
    (0x01, "CALLGRAPH"),
    (0x02, "PROTOTYPE"),
    (0x03, "RESOLVED_RELA"),
    (0x04, "METADATA"),
    (0x06, "CONSTANT"),
    (0x07, "GLOBAL"),
    (0x08, "GLOBAL_INIT"),
    (0x09, "LOCAL"),
    (0x0a, "SHARED"),
    (0x0b, "RELOCINFO"),
    (0x0e, "UFT"),
    (0x10, "UIDX"),
    (0x11, "UFT_ENTRY"),
    (0x12, "UDT"),
    (0x14, "UDT_ENTRY"),
    (0x15, "RESERVED_SHARED"),
    (0x86, "COMPAT_INFO"),
    (0x87, "EMBEDDED_HOST"),
    (0x89, "METADATA_TRACE_MARK"),
];
/// One type for each constant bank.
const CONSTANT_BANK_TYPES: RangeInclusive<u32> = 0x64..=0x6b;
/// The file type of a cubin that is compiled as a whole program, yet can still be linked.
const ET_EWP: FileType = FileType(0xff00);

pub(super) fn name_in(table: &[&'static str], number: usize) -> Option<&'static str> {
    table.get(number).copied().filter(|name| !name.is_empty())
}

pub(super) fn file_type(kind: u16) -> Cow<'static, str> {
    Cow::Borrowed(match FileType(kind) {
        abi::ET_REL => "ET_REL",
        abi::ET_EXEC => "ET_EXEC",
        abi::ET_DYN => "ET_DYN",
        ET_EWP => "ET_EWP",
        _ => return kind.to_string().into(),
    })
}

pub(super) fn section_type(kind: u32) -> Cow<'static, str> {
    if let Some(name) = name_in(SECTION_TYPES, kind as usize) {
        return name.into();
    }
    let number = kind.wrapping_sub(FIRST_CUDA_SECTION_TYPE);
    let name = match CUDA_SECTION_TYPES
        .iter()
        .find(|(known, _)| *known == number)
    {
        Some((_, name)) => format!("CUDA_{name}"),
        None if CONSTANT_BANK_TYPES.contains(&number) => {
            format!("CUDA_CONSTANT_B{}", number - CONSTANT_BANK_TYPES.start())
        }
        None => format!("UNKNOWN: {:3}", number.cast_signed()),
    };
    name.into()
}

pub(super) fn relocation(kind: usize) -> Cow<'static, str> {
    match name_in(RELOCATIONS, kind) {
        Some(name) => format!("R_CUDA_{name}").into(),
        None => "UNKNOWN REL TYPE".into(),
    }
}

#[rustfmt::skip]
const SECTION_TYPES: &[&str] = &[
    "NULL", "PROGBITS", "SYMTAB", "STRTAB", "RELA", "HASH", "DYNAMIC", "NOTE", "NOBITS", "REL",
    "SHLIB", "", "", "", "INIT_ARRAY", "FINI_ARRAY", "PREINIT_ARRAY", "", "SYMTAB_SHNDX",
];

#[rustfmt::skip]
const RELOCATIONS: &[&str] = &[
    "", "32", "64", "G32", "G64", "ABS32_26", "TEX_HEADER_INDEX", "SAMP_HEADER_INDEX",
    "SURF_HW_DESC", "SURF_HW_SW_DESC", "ABS32_LO_26", "ABS32_HI_26", "ABS32_23", "ABS32_LO_23",
    "ABS32_HI_23", "ABS24_26", "ABS24_23", "ABS16_26", "ABS16_23", "TEX_SLOT", "SAMP_SLOT",
    "SURF_SLOT", "TEX_BINDLESSOFF13_32", "TEX_BINDLESSOFF13_47", "CONST_FIELD19_28",
    "CONST_FIELD19_23", "TEX_SLOT9_49", "6_31", "2_47", "TEX_BINDLESSOFF13_41",
    "TEX_BINDLESSOFF13_45", "FUNC_DESC32_23", "FUNC_DESC32_LO_23", "FUNC_DESC32_HI_23",
    "FUNC_DESC_32", "FUNC_DESC_64", "CONST_FIELD21_26", "QUERY_DESC21_37", "CONST_FIELD19_26",
    "CONST_FIELD21_23", "PCREL_IMM24_26", "PCREL_IMM24_23", "ABS32_20", "ABS32_LO_20",
    "ABS32_HI_20", "ABS24_20", "ABS16_20", "FUNC_DESC32_20", "FUNC_DESC32_LO_20",
    "FUNC_DESC32_HI_20", "CONST_FIELD19_20", "BINDLESSOFF13_36", "SURF_HEADER_INDEX",
    "INSTRUCTION64", "CONST_FIELD21_20", "ABS32_32", "ABS32_LO_32", "ABS32_HI_32", "ABS47_34",
    "ABS16_32", "ABS24_32", "FUNC_DESC32_32", "FUNC_DESC32_LO_32", "FUNC_DESC32_HI_32",
    "CONST_FIELD19_40", "BINDLESSOFF14_40", "CONST_FIELD21_38", "INSTRUCTION128",
    "YIELD_OPCODE9_0", "YIELD_CLEAR_PRED4_87", "32_LO", "32_HI", "UNUSED_CLEAR32",
    "UNUSED_CLEAR64", "ABS24_40", "ABS55_16_34", "8_0", "8_8", "8_16", "8_24", "8_32", "8_40",
    "8_48", "8_56", "G8_0", "G8_8", "G8_16", "G8_24", "G8_32", "G8_40", "G8_48", "G8_56",
    "FUNC_DESC_8_0", "FUNC_DESC_8_8", "FUNC_DESC_8_16", "FUNC_DESC_8_24", "FUNC_DESC_8_32",
    "FUNC_DESC_8_40", "FUNC_DESC_8_48", "FUNC_DESC_8_56", "ABS20_44", "SAMP_HEADER_INDEX_0",
    "UNIFIED", "UNIFIED_32", "UNIFIED_8_0", "UNIFIED_8_8", "UNIFIED_8_16", "UNIFIED_8_24",
    "UNIFIED_8_32", "UNIFIED_8_40", "UNIFIED_8_48", "UNIFIED_8_56", "UNIFIED32_LO_32",
    "UNIFIED32_HI_32", "ABS56_16_34", "CONST_FIELD22_37",
];

/// What a relocation takes from its symbol.
#[rustfmt::skip]
pub(super) const SYMBOL_KINDS: &[&str] = &[
    "ADDR", "GADDR", "FDESC", "HEADER_INDEX", "BINDLESSOFF", "PCREL",
];

#[rustfmt::skip]
pub(super) const INFO_ATTRIBUTES: &[&str] = &[
    "ERROR", "PAD", "IMAGE_SLOT", "JUMPTABLE_RELOCS", "CTAIDZ_USED", "MAX_THREADS", "IMAGE_OFFSET",
    "IMAGE_SIZE", "TEXTURE_NORMALIZED", "SAMPLER_INIT", "PARAM_CBANK", "SMEM_PARAM_OFFSETS",
    "CBANK_PARAM_OFFSETS", "SYNC_STACK", "TEXID_SAMPID_MAP", "EXTERNS", "REQNTID", "FRAME_SIZE",
    "MIN_STACK_SIZE", "SAMPLER_FORCE_UNNORMALIZED", "BINDLESS_IMAGE_OFFSETS",
    "BINDLESS_TEXTURE_BANK", "BINDLESS_SURFACE_BANK", "KPARAM_INFO", "SMEM_PARAM_SIZE",
    "CBANK_PARAM_SIZE", "QUERY_NUMATTRIB", "MAXREG_COUNT", "EXIT_INSTR_OFFSETS",
    "S2RCTAID_INSTR_OFFSETS", "CRS_STACK_SIZE", "NEED_CNP_WRAPPER", "NEED_CNP_PATCH",
    "EXPLICIT_CACHING", "ISTYPEP_USED", "MAX_STACK_SIZE", "SUQ_USED", "LD_CACHEMOD_INSTR_OFFSETS",
    "LOAD_CACHE_REQUEST", "ATOM_SYS_INSTR_OFFSETS", "COOP_GROUP_INSTR_OFFSETS",
    "COOP_GROUP_MASK_REGIDS", "", "WMMA_USED", "HAS_PRE_V10_OBJECT", "ATOMF16_EMUL_INSTR_OFFSETS",
    "ATOM16_EMUL_INSTR_REG_MAP", "REGCOUNT", "", "INT_WARP_WIDE_INSTR_OFFSETS", "SHARED_SCRATCH",
    "STATISTICS", "INDIRECT_BRANCH_TARGETS", "", "SW_WAR", "CUDA_API_VERSION", "NUM_MBARRIERS",
    "MBARRIER_INSTR_OFFSETS", "COROUTINE_RESUME_ID_OFFSETS", "SAM_REGION_STACK_SIZE",
    "PER_REG_TARGET_PERF_STATS", "CTA_PER_CLUSTER", "EXPLICIT_CLUSTER", "MAX_CLUSTER_RANK",
    "INSTR_REG_MAP", "RESERVED_SMEM_USED", "RESERVED_SMEM_0_SIZE", "UCODE_SECTION_DATA",
    "UNUSED_LOAD_BYTE_OFFSET", "KPARAM_INFO_V2", "SYSCALL_OFFSETS", "", "GRAPHICS_GLOBAL_CBANK",
    "SHADER_TYPE", "VRC_CTA_INIT_COUNT", "TOOLS_PATCH_FUNC", "NUM_BARRIERS", "TEXMODE_INDEPENDENT",
    "PERF_STATISTICS", "AT_ENTRY_FRAGMENTS", "SPARSE_MMA_MASK", "TCGEN05_1CTA_USED",
    "TCGEN05_2CTA_USED", "GEN_ERRBAR_AT_EXIT", "REG_RECONFIG", "ANNOTATIONS", "",
    "STACK_CANARY_TRAP_OFFSETS", "STUB_FUNCTION_KIND", "LOCAL_CTA_ASYNC_STORE_OFFSETS", "",
    "BLOCKS_ARE_CLUSTERS", "SANITIZE", "SYSCALLS_FALLBACK", "CUDA_REQ", "", "", "RTCORE_ENTRY",
    "CLUSTER_LAUNCH_CONTROL_USED", "", "MIN_PER_CTA_MEMORY_SIZE",
    "IGNOREOOB_CP_ASYNC_BULK_INSTR_OFFSETS", "LANGUAGE", "", "GRID_ATTRIBUTES", "STACK_OFFSET",
    "RT_LIVESTATE_SASS_MAP", "NVSAL_SW_WAR", "INSTR_OFFSETS", "PREEXIT_USED",
];

#[rustfmt::skip]
pub(super) const COMPAT_ATTRIBUTES: &[&str] = &[
    "ERROR", "PAD", "ISA_CLASS", "INST_TENSORMAP_V1", "INST_TCGEN05_MMA_DEPRECATED",
    "INST_TCGEN05_MMA", "ENABLE_OPPORTUNISTIC_FINALIZATION", "", "", "CUDA_ACCELERATOR_TARGET",
    "CUDA_DRIVER_VERSION", "CAN_FASTPATH_FINALIZE", "CUDA_INTERNAL_TARGET", "",
    "FINALIZER_VERSION", "MIN_FINALIZER_VERSION_FOR_MVC", "ERROR_LAST",
];

#[rustfmt::skip]
pub(super) const LANGUAGES: &[&str] = &[
    "", "SASS", "NVSAL", "PTX", "NVVM", "CUDA_C++", "CUDA_C++_Tile", "TILEIR", "CUTILE", "FORTRAN",
    "OPTIX",
];

#[rustfmt::skip]
pub(super) const ENTRY_FRAGMENTS: &[&str] = &[
    "", "AT_ENTRY_FRAGMENT_TEST1", "AT_ENTRY_FRAGMENT_TEST2", "AT_ENTRY_FRAGMENT_TEST3",
    "AT_ENTRY_FRAGMENT_TMEM_CTA1", "AT_ENTRY_FRAGMENT_TMEM_CTA2", "AT_ENTRY_FRAGMENT_TMEM_CTA1_V2",
    "AT_ENTRY_FRAGMENT_TMEM_CTA2_V2", "AT_ENTRY_FRAGMENT_RESIZE_SMEM",
    "AT_ENTRY_FRAGMENT_DEVICE_MEMCPY",
];

#[rustfmt::skip]
pub(super) const INSTRUCTION_KINDS: &[&str] = &[
    "", "PREFETCH_L1_VALID_ADDR", "FENCE_PROXY_ASYNC_GENERIC_SR_SMEM_READS_RELEASE_CLUSTER",
    "FENCE_ALIAS_SR_READ_RELEASE_SYS",
];

#[rustfmt::skip]
pub(super) const BARRIER_INSTRUCTIONS: &[&str] = &[
    "MBARRIER_INIT", "MBARRIER_ARRIVE", "MBARRIER_ARRIVE_NOCOMPLETE", "MBARRIER_ARRIVE_DROP",
    "MBARRIER_ARRIVE_DROP_NOCOMPLETE", "MBARRIER_TEST_WAIT", "MBARRIER_TEST_WAIT_PARITY",
    "MBARRIER_CP_ASYNC_ARRIVE", "MBARRIER_INVAL", "MBARRIER_TRY_WAIT", "MBARRIER_TRY_WAIT_PARITY",
];

#[rustfmt::skip]
pub(super) const STUB_KINDS: &[&str] = &[
    "", "FUNC_UFT_STUB", "FUNC_ATENTRY_STUB", "FUNC_ATEXIT_STUB",
];

/// By their bits in a mask.
pub(super) const SPARSE_VARIANTS: [(u32, &str); 9] = [
    (0, "QGMMA.SP"),
    (1, "HGMMA.SP"),
    (2, "IGMMA.SP"),
    (3, "QMMA.SP"),
    (4, "HMMA.SP"),
    (5, "IMMA.SP"),
    (6, "UTC*MMASparse"),
    (7, "OMMA.SP"),
    (15, "UNKNOWN"),
];
