//! AMD code objects: the target in the header, and kernels in a MessagePack note.

use std::collections::HashMap;

use rmpv::ValueRef;

use super::{BuildInfo, DebugInfo, Function, Module, Stage, Symbol, SymbolKind};
use crate::arch::Target;
use crate::arch::amd::AmdId;
use crate::bytes;
use crate::elf::{self, Elf, Header};
use crate::error::{Error, Result, cut_short};

const METADATA_NOTE: u32 = 32;
/// How code objects of version 2, which have no such note, mark a kernel.
const STT_HSA_KERNEL: u8 = 10;
const SHF_WRITE: u64 = 1;

pub(crate) fn version(header: &Header) -> u16 {
    u16::from(header.abi_version) + 2
}

pub(crate) fn target(header: &Header) -> Option<Target> {
    AmdId::from_flags(header.flags, version(header)).map(Target::Amd)
}

fn parse(bytes: &[u8]) -> Result<Elf> {
    let elf = Elf::parse(bytes)
        .map_err(|error| Error::new(format!("is no valid code object: {error}")))?;
    if elf.extent() > bytes.len() as u64 {
        Err(cut_short(elf.extent(), bytes.len() as u64, "image"))
    } else {
        Ok(elf)
    }
}

fn field<'a>(map: &'a ValueRef<'a>, key: &str) -> Option<&'a ValueRef<'a>> {
    let ValueRef::Map(pairs) = map else {
        return None;
    };
    pairs
        .iter()
        .find(|(name, _)| string(name) == Some(key))
        .map(|(_, value)| value)
}

fn string<'a>(value: &'a ValueRef<'a>) -> Option<&'a str> {
    if let ValueRef::String(text) = value {
        text.as_str()
    } else {
        None
    }
}

/// Every metadata note. Linking several objects leaves one for each.
fn metadata<'a>(elf: &Elf, bytes: &'a [u8]) -> Result<Vec<ValueRef<'a>>> {
    let sections = elf
        .sections
        .iter()
        .filter(|section| section.kind == elf::SHT_NOTE);
    let notes = sections.flat_map(|section| {
        elf::notes(bytes::range(bytes, section.offset, section.size).unwrap_or_default())
    });
    let decode = |(_, _, mut note): (_, _, &'a [u8])| {
        rmpv::decode::read_value_ref_with_max_depth(&mut note, 32)
            .map_err(|error| Error::new(format!("has damaged metadata: {error}")))
    };
    notes
        .filter(|&(owner, kind, _)| owner == b"AMDGPU" && kind == METADATA_NOTE)
        .map(decode)
        .collect()
}

pub(super) fn facts(bytes: &[u8]) -> Result<BuildInfo> {
    let elf = parse(bytes)?;
    // A processor that is newer than the table is still named in the metadata.
    let named = || {
        let notes = metadata(&elf, bytes).ok()?;
        Target::from_label(
            string(field(notes.first()?, "amdhsa.target")?)?
                .split_once("--")?
                .1,
        )
    };
    Ok(BuildInfo {
        target: target(&elf.header).or_else(named),
        debug: Some(DebugInfo::from_sections(&elf)),
        stage: Some(if elf.header.kind == elf::ET_REL {
            Stage::Object
        } else {
            Stage::Executable
        }),
        ..BuildInfo::default()
    })
}

pub(super) fn module(bytes: &[u8]) -> Result<Module> {
    let elf = parse(bytes)?;
    let mut module = Module::default();
    let mut code_sizes = HashMap::new();
    if let Some(table) = elf
        .symbol_table(elf::SHT_SYMTAB)
        .or(elf.symbol_table(elf::SHT_DYNSYM))
    {
        let strings = elf.linked_data(bytes, table)?;
        elf.each_symbol(bytes, table, |_, symbol| {
            let name = bytes::text(bytes::string_at(&strings, symbol.name.into()));
            let is_writable = elf
                .sections
                .get(symbol.section as usize)
                .is_some_and(|section| section.flags & SHF_WRITE != 0);
            let size = Some(symbol.size).filter(|&size| size > 0);
            match symbol.kind {
                _ if name.is_empty() || name.ends_with(".kd") => {}
                _ if symbol.section == 0 => {
                    module
                        .symbols
                        .push(Symbol::new(name, SymbolKind::Extern, None))
                }
                1 => module.symbols.push(Symbol::new(
                    name,
                    if is_writable {
                        SymbolKind::Global
                    } else {
                        SymbolKind::Constant
                    },
                    size,
                )),
                elf::STT_FUNC => drop(code_sizes.insert(name, symbol.size)),
                STT_HSA_KERNEL => module.functions.push(Function {
                    name,
                    is_kernel: true,
                    code_size: size,
                    footprint: symbol.size,
                    ..Function::default()
                }),
                _ => {}
            }
        })?;
    }
    for note in &metadata(&elf, bytes)? {
        let kernels = field(note, "amdhsa.kernels")
            .and_then(ValueRef::as_array)
            .into_iter()
            .flatten();
        module
            .functions
            .extend(kernels.map(|description| kernel(description, &mut code_sizes)));
    }
    let mut others: Vec<_> = code_sizes.into_iter().collect();
    others.sort();
    let function = |(name, size)| Function {
        name,
        code_size: Some(size),
        footprint: size,
        ..Function::default()
    };
    module.functions.extend(others.into_iter().map(function));
    Ok(module)
}

fn kernel(description: &ValueRef<'_>, code_sizes: &mut HashMap<String, u64>) -> Function {
    let number = |key| field(description, key).and_then(ValueRef::as_u64);
    let count = |key| number(key).and_then(|count| u32::try_from(count).ok());
    let name = field(description, ".name")
        .and_then(string)
        .unwrap_or_default()
        .to_owned();
    let code_size = code_sizes.remove(&name);
    let arguments = field(description, ".args")
        .and_then(ValueRef::as_array)
        .into_iter()
        .flatten();
    let declared = arguments.filter(|argument| {
        !field(argument, ".value_kind")
            .and_then(string)
            .is_some_and(|kind| kind.starts_with("hidden_"))
    });
    Function {
        name,
        is_kernel: true,
        registers: count(".vgpr_count"),
        scalar_registers: count(".sgpr_count"),
        shared: number(".group_segment_fixed_size"),
        stack: number(".private_segment_fixed_size"),
        has_unbounded_stack: matches!(
            field(description, ".uses_dynamic_stack"),
            Some(ValueRef::Boolean(true))
        ),
        spills: [".vgpr_spill_count", ".sgpr_spill_count"]
            .into_iter()
            .filter_map(count)
            .reduce(u32::saturating_add),
        code_size,
        footprint: code_size.unwrap_or(0),
        max_threads: number(".max_flat_workgroup_size"),
        parameters: Some(
            declared
                .filter_map(|argument| {
                    field(argument, ".offset")?
                        .as_u64()
                        .zip(field(argument, ".size")?.as_u64())
                })
                .collect(),
        ),
        ..Function::default()
    }
}
