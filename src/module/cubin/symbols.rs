//! A cubin's symbols, with the types and flags that NVIDIA adds to ELF's.

use object::elf::{SHN_COMMON, STT_FUNC, STT_NOTYPE, STT_OBJECT, SymbolType};

use super::{ConstantBank, Cubin};
use crate::bytes;
use crate::elf::{self, SymbolHome};
use crate::module::{Symbol, SymbolKind};

const STT_CUDA_TEXTURE: SymbolType = SymbolType(CubinSymbol::TEXTURE);
const STT_CUDA_SAMPLER: SymbolType = SymbolType(CubinSymbol::SAMPLER);
const STT_CUDA_SURFACE: SymbolType = SymbolType(CubinSymbol::SURFACE);
const STT_CUDA_OBJECT: SymbolType = SymbolType(CubinSymbol::OBJECT);

/// The parts of `st_other`.
const VISIBILITY_MASK: u8 = 0x03;
const INTERNAL_VISIBILITY: u8 = 1;
const MEMORY_SPACE_SHIFT: u8 = 5;
const SHARED_SPACE: u8 = 2;

/// One record of a [`Cubin`]'s symbol table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CubinSymbol<'a> {
    /// The mangled name.
    pub name: &'a [u8],
    /// One of ELF's `STT_` values, or one of the four below.
    pub kind: u8,
    /// One of ELF's `STB_` values.
    pub binding: u8,
    /// `st_other`: the visibility, the two flags below, and the memory space.
    pub other: u8,
    /// False when another module must supply it.
    pub is_defined: bool,
    /// The index of its section, or one of ELF's `SHN_` values.
    pub section: u32,
    /// `st_value`.
    pub value: u64,
    /// `st_size`.
    pub size: u64,
}

impl CubinSymbol<'_> {
    /// The type of a texture reference.
    pub const TEXTURE: u8 = 10;
    /// The type of a sampler reference.
    pub const SAMPLER: u8 = 11;
    /// The type of a surface reference.
    pub const SURFACE: u8 = 12;
    /// The type of a variable in relocatable code.
    pub const OBJECT: u8 = 13;
    /// The flag of a `__managed__` variable.
    pub const MANAGED: u8 = 0x04;
    /// The flag of a kernel.
    pub const ENTRY: u8 = 0x10;

    /// One of ELF's `STV_` values.
    pub fn visibility(&self) -> u8 {
        self.other & VISIBILITY_MASK
    }

    /// 0 for none; from 1, global, shared, local, constant and reserved shared memory.
    pub fn memory_space(&self) -> u8 {
        self.other >> MEMORY_SPACE_SHIFT
    }

    pub(crate) fn is_in_shared_memory(&self) -> bool {
        self.memory_space() == SHARED_SPACE
    }
}

pub(super) fn is_entry(symbol: &elf::Symbol) -> bool {
    symbol.other & CubinSymbol::ENTRY != 0
}

impl<'a> Cubin<'a> {
    /// Every record of the symbol table, with the null one that opens it.
    pub fn symbols(&self) -> impl Iterator<Item = CubinSymbol<'a>> {
        self.symbols.iter().map(|symbol| self.record_of(symbol))
    }

    fn record_of(&self, symbol: &elf::Symbol) -> CubinSymbol<'a> {
        CubinSymbol {
            name: self.symbol_name(symbol),
            kind: symbol.kind.0,
            binding: symbol.binding.0,
            other: symbol.other,
            is_defined: symbol.is_defined(),
            section: match symbol.home {
                SymbolHome::Undefined => 0,
                SymbolHome::Section(index) => index as u32,
                SymbolHome::Reserved(index) => index.0.into(),
            },
            value: symbol.value,
            size: symbol.size,
        }
    }

    /// The variables, references and undefined names.
    pub(super) fn variables(&self) -> Vec<Symbol> {
        self.symbols
            .iter()
            .filter_map(|symbol| self.variable(symbol))
            .collect()
    }

    fn variable(&self, symbol: &elf::Symbol) -> Option<Symbol> {
        let section_name = match self.elf.section_of(symbol) {
            Some(section) => self.elf.name(section),
            None => &[],
        };
        let kind = kind_of(symbol, section_name)?;
        let record = self.record_of(symbol);
        if record.name.is_empty() {
            return None;
        }

        let size = (symbol.size > 0).then_some(symbol.size);
        let mut variable = Symbol::new(bytes::text(record.name), kind, size);
        let bank = ConstantBank::from_section_name(section_name);
        // The host can look up none of these.
        variable.is_compiler_made |= symbol.kind == STT_NOTYPE
            || record.visibility() == INTERNAL_VISIBILITY
            || record.is_in_shared_memory()
            || matches!(bank, Some(ConstantBank::OfFunction(_)));
        Some(variable)
    }
}

fn kind_of(symbol: &elf::Symbol, section_name: &[u8]) -> Option<SymbolKind> {
    match symbol.kind {
        STT_CUDA_TEXTURE => return Some(SymbolKind::Texture),
        STT_CUDA_SAMPLER => return Some(SymbolKind::Sampler),
        STT_CUDA_SURFACE => return Some(SymbolKind::Surface),
        STT_NOTYPE | STT_OBJECT | STT_CUDA_OBJECT => {}
        STT_FUNC if !symbol.is_defined() => {}
        _ => return None,
    }
    let is_global =
        section_name.starts_with(b".nv.global") || symbol.home == SymbolHome::Reserved(SHN_COMMON);
    if !symbol.is_defined() {
        Some(SymbolKind::Extern)
    } else if is_global && symbol.other & CubinSymbol::MANAGED != 0 {
        Some(SymbolKind::Managed)
    } else if is_global {
        Some(SymbolKind::Global)
    } else if section_name.starts_with(b".nv.constant") {
        Some(SymbolKind::Constant)
    } else {
        None
    }
}
