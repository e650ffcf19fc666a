//! AMD code objects: the target in the header, and kernels in a MessagePack note.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use object::elf::{NoteType, SHF_WRITE, SHT_NOTE, STT_FUNC, STT_NOTYPE, STT_OBJECT, SymbolType};
use rmpv::ValueRef;

use super::{BuildInfo, DebugInfo, Function, Module, Stage, Symbol, SymbolKind};
use crate::arch::{AmdId, Target};
use crate::bytes::{self, Fields};
use crate::elf::{self, Elf, Header};
use crate::error::{Error, Result};

const NT_AMD_HSA_ISA_VERSION: NoteType = NoteType(3);
/// Where that note has its major, minor and stepping.
const ISA_VERSION_PARTS_AT: [usize; 3] = [4, 8, 12];
const NT_AMD_HSA_ISA_NAME: NoteType = NoteType(11);
const NT_AMDGPU_METADATA: NoteType = NoteType(32);
/// How code objects of version 2, which have no such note, mark a kernel.
pub(crate) const STT_AMDGPU_HSA_KERNEL: SymbolType = SymbolType(10);
pub(crate) const DESCRIPTOR_SUFFIX: &str = ".kd";
const DEEPEST_METADATA: usize = 32;

pub(super) fn code_object_version(header: &Header) -> u16 {
    u16::from(header.abi_version) + 2
}

pub(super) fn target(header: &Header) -> Option<Target> {
    AmdId::from_elf_flags(header.flags, code_object_version(header)).map(Target::Amd)
}

fn parse(bytes: &[u8]) -> Result<Elf<'_>> {
    let elf = Elf::parse(bytes).map_err(|error| error.about("is not a valid code object:"))?;
    elf.check_fits(bytes)?;
    elf.check_symbols(bytes)?;
    Ok(elf)
}

/// Lookups in a MessagePack map.
trait Metadata {
    fn field(&self, key: &str) -> Option<&Self>;
    fn text(&self, key: &str) -> Option<&str>;
    fn number(&self, key: &str) -> Option<u64>;
    fn list(&self, key: &str) -> &[Self]
    where
        Self: Sized;

    fn count(&self, key: &str) -> Option<u32> {
        self.number(key)?.try_into().ok()
    }
}

impl Metadata for ValueRef<'_> {
    fn field(&self, key: &str) -> Option<&Self> {
        let ValueRef::Map(pairs) = self else {
            return None;
        };
        let (_, value) = pairs.iter().find(|(name, _)| as_text(name) == Some(key))?;
        Some(value)
    }

    fn text(&self, key: &str) -> Option<&str> {
        as_text(self.field(key)?)
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.field(key)?.as_u64()
    }

    fn list(&self, key: &str) -> &[Self] {
        match self.field(key) {
            Some(ValueRef::Array(items)) => items,
            _ => &[],
        }
    }
}

fn as_text<'a>(value: &'a ValueRef<'_>) -> Option<&'a str> {
    match value {
        ValueRef::String(text) => text.as_str(),
        _ => None,
    }
}

/// The contents of the notes of one owner and type.
fn notes<'a>(elf: &Elf, bytes: &'a [u8], owner: &[u8], kind: NoteType) -> Vec<&'a [u8]> {
    let mut contents = Vec::new();
    for section in elf
        .sections
        .iter()
        .filter(|section| section.kind == SHT_NOTE)
    {
        let notes = bytes::range(bytes, section.offset, section.size).unwrap_or_default();
        for note in elf::notes(notes) {
            if note.owner == owner && note.kind == kind {
                contents.push(note.content);
            }
        }
    }
    contents
}

/// Every metadata note. Linking several objects leaves one for each.
fn read_metadata<'a>(elf: &Elf, bytes: &'a [u8]) -> Result<Vec<ValueRef<'a>>> {
    let mut maps = Vec::new();
    for mut note in notes(elf, bytes, b"AMDGPU", NT_AMDGPU_METADATA) {
        let map = rmpv::decode::read_value_ref_with_max_depth(&mut note, DEEPEST_METADATA)
            .map_err(|error| Error::damaged(format!("has damaged metadata: {error}")))?;
        maps.push(map);
    }
    Ok(maps)
}

/// A processor that is newer than our table is still named in the metadata.
fn target_in_metadata(elf: &Elf, bytes: &[u8]) -> Option<AmdId> {
    let maps = read_metadata(elf, bytes).ok()?;
    AmdId::from_isa_name(maps.first()?.text("amdhsa.target")?)
}

/// Code objects of version 2, and those for other runtimes than HSA, have notes instead.
fn target_in_notes(elf: &Elf, bytes: &[u8]) -> Option<AmdId> {
    if let Some(name) = notes(elf, bytes, b"AMD", NT_AMD_HSA_ISA_NAME).first() {
        return AmdId::from_isa_name(&bytes::text(bytes::until_nul(name)));
    }
    let version = *notes(elf, bytes, b"AMD", NT_AMD_HSA_ISA_VERSION).first()?;
    let [major, minor, stepping] = ISA_VERSION_PARTS_AT.map(|offset| version.u32_at(offset));
    AmdId::from_isa_version(major, minor, stepping)
}

pub(super) fn build_info(bytes: &[u8]) -> Result<BuildInfo> {
    let elf = parse(bytes)?;
    let stage = if elf.header.is_relocatable() {
        Stage::Object
    } else {
        Stage::Executable
    };
    let named = || target_in_metadata(&elf, bytes).or_else(|| target_in_notes(&elf, bytes));
    Ok(BuildInfo {
        target: target(&elf.header).or_else(|| named().map(Target::Amd)),
        debug: Some(DebugInfo::from_sections(&elf)),
        stage: Some(stage),
        ..BuildInfo::default()
    })
}

pub(super) fn module(bytes: &[u8]) -> Result<Module> {
    let elf = parse(bytes)?;
    let mut module = Module::default();
    let mut code_sizes = read_symbols(&elf, bytes, &mut module)?;
    for map in read_metadata(&elf, bytes)? {
        for description in map.list("amdhsa.kernels") {
            let name = description.text(".name").unwrap_or_default();
            let code_size = code_sizes.remove(name);
            module.functions.push(kernel(name, description, code_size));
        }
    }
    let described = names_with_descriptor(&elf, bytes)?;
    // What the metadata does not name is a device function, unless it has a kernel's descriptor.
    for (name, size) in code_sizes {
        module.functions.push(Function {
            is_kernel: described.contains(name.as_bytes()),
            name,
            code_size: Some(size),
            footprint: size,
            ..Function::default()
        });
    }
    Ok(module)
}

fn names_with_descriptor<'a>(elf: &Elf, bytes: &'a [u8]) -> Result<BTreeSet<&'a [u8]>> {
    let table = elf.fullest_symbol_table();
    let names = elf.symbol_names(bytes, table);
    let mut described = BTreeSet::new();
    for symbol in elf.symbols(bytes, table)? {
        let name = bytes::string_at(names, symbol.name.into());
        described.extend(name.strip_suffix(DESCRIPTOR_SUFFIX.as_bytes()));
    }
    Ok(described)
}

/// Where one function's code is.
pub(crate) struct CodeExtent {
    pub name: String,
    pub section: String,
    pub addresses: Range<u64>,
    /// Its own symbol, and the labels inside it.
    pub symbols: Vec<String>,
}

/// For the functions at these places in the code object's module.
pub(crate) fn code_extents(bytes: &[u8], places: &[usize]) -> Result<Vec<CodeExtent>> {
    let elf = parse(bytes)?;
    let module = module(bytes)?;
    let symbols = named_symbols(&elf, bytes)?;
    let mut extents = Vec::new();
    for &place in places {
        let name = &module.functions[place].name;
        let mut own = symbols.iter().filter(|(each, _)| each == name);
        let Some((symbol, section)) = own.find_map(|(_, own)| Some((own, elf.section_of(own)?)))
        else {
            return Err(Error::damaged(format!("the kernel {name} has no code")));
        };
        let addresses = symbol.value..symbol.value.saturating_add(symbol.size);
        let inside = symbols.iter().filter(|(label, other)| {
            !label.is_empty() && other.home == symbol.home && addresses.contains(&other.value)
        });
        extents.push(CodeExtent {
            name: name.clone(),
            section: bytes::text(elf.name(section)),
            symbols: inside.map(|(label, _)| label.clone()).collect(),
            addresses,
        });
    }
    Ok(extents)
}

pub(crate) fn named_symbols(elf: &Elf, bytes: &[u8]) -> Result<Vec<(String, elf::Symbol)>> {
    let table = elf.fullest_symbol_table();
    let names = elf.symbol_names(bytes, table);
    let mut symbols = Vec::new();
    for symbol in elf.symbols(bytes, table)? {
        symbols.push((
            bytes::text(bytes::string_at(names, symbol.name.into())),
            symbol,
        ));
    }
    complete_handwritten(elf, &mut symbols);
    Ok(symbols)
}

/// Adds the variables to `module`, and gives the code size of each function.
fn read_symbols(elf: &Elf, bytes: &[u8], module: &mut Module) -> Result<BTreeMap<String, u64>> {
    let mut code_sizes = BTreeMap::new();
    for (name, symbol) in named_symbols(elf, bytes)? {
        let is_kernel_descriptor = name.ends_with(DESCRIPTOR_SUFFIX);
        if name.is_empty() || is_kernel_descriptor {
            continue;
        }
        let size = (symbol.size > 0).then_some(symbol.size);
        match symbol.kind {
            _ if !symbol.is_defined() => {
                module
                    .symbols
                    .push(Symbol::new(name, SymbolKind::Extern, None))
            }
            STT_OBJECT => {
                let kind = match elf.section_of(&symbol) {
                    Some(section) if section.has_flag(SHF_WRITE) => SymbolKind::Global,
                    _ => SymbolKind::Constant,
                };
                module.symbols.push(Symbol::new(name, kind, size));
            }
            STT_FUNC => {
                code_sizes.insert(name, symbol.size);
            }
            STT_AMDGPU_HSA_KERNEL => module.functions.push(Function {
                name,
                is_kernel: true,
                code_size: size,
                footprint: symbol.size,
                ..Function::default()
            }),
            _ => {}
        }
    }
    Ok(code_sizes)
}

/// Hand-written assembly often has no `.type` or `.size`. There, a label with a kernel descriptor
/// is a function, and a function reaches to the next function or variable, padding included.
fn complete_handwritten(elf: &Elf, symbols: &mut [(String, elf::Symbol)]) {
    let described = symbols
        .iter()
        .filter_map(|(name, _)| name.strip_suffix(DESCRIPTOR_SUFFIX));
    let kernels: BTreeSet<String> = described.map(str::to_owned).collect();

    let mut starts = BTreeSet::new();
    for (name, symbol) in symbols.iter_mut() {
        if symbol.kind == STT_NOTYPE && kernels.contains(name) {
            symbol.kind = STT_FUNC;
        }
        if matches!(symbol.kind, STT_FUNC | STT_AMDGPU_HSA_KERNEL | STT_OBJECT) {
            starts.insert((symbol.section_index(), symbol.value));
        }
    }

    for (_, symbol) in symbols {
        if symbol.size == 0
            && matches!(symbol.kind, STT_FUNC | STT_AMDGPU_HSA_KERNEL)
            && let Some(section) = elf.section_of(symbol)
        {
            let index = symbol.section_index();
            let section_end = section.address.saturating_add(section.size);
            let end = match starts
                .range((index, symbol.value.saturating_add(1))..)
                .next()
            {
                Some(&(next_index, next)) if next_index == index => next.min(section_end),
                _ => section_end,
            };
            symbol.size = end.saturating_sub(symbol.value).min(section.size);
        }
    }
}

fn kernel(name: &str, description: &ValueRef<'_>, code_size: Option<u64>) -> Function {
    let spills = match (
        description.count(".vgpr_spill_count"),
        description.count(".sgpr_spill_count"),
    ) {
        (Some(vector), Some(scalar)) => Some(vector.saturating_add(scalar)),
        (vector, scalar) => vector.or(scalar),
    };
    let uses_dynamic_stack = description.field(".uses_dynamic_stack");
    Function {
        name: name.to_owned(),
        is_kernel: true,
        registers: description.count(".vgpr_count"),
        scalar_registers: description.count(".sgpr_count"),
        shared: description.number(".group_segment_fixed_size"),
        stack: description.number(".private_segment_fixed_size"),
        has_unbounded_stack: uses_dynamic_stack == Some(&ValueRef::Boolean(true)),
        spills,
        code_size,
        footprint: code_size.unwrap_or(0),
        max_threads: description.number(".max_flat_workgroup_size"),
        parameters: Some(declared_parameters(description)),
        ..Function::default()
    }
}

/// Each parameter's offset and size, without the hidden ones that the runtime adds.
fn declared_parameters(description: &ValueRef<'_>) -> Vec<(u64, u64)> {
    let mut parameters = Vec::new();
    for argument in description.list(".args") {
        let kind = argument.text(".value_kind").unwrap_or_default();
        if !kind.starts_with("hidden_") {
            parameters.extend(argument.number(".offset").zip(argument.number(".size")));
        }
    }
    parameters
}
