//! The functions and variables of an ELF cubin.

use std::collections::HashMap;

use super::cubin_header::{self, Record, records};
use super::{Function, Module, Symbol, SymbolKind};
use crate::bytes::{self, Fields};
use crate::elf::{self, Elf};
use crate::error::{Result, cut_short};

const IS_KERNEL: u8 = 0x10;
const IS_MANAGED: u8 = 0x04;
/// In linked cubins for sm_90 and later, a kernel's shared section includes this much for the driver.
const RESERVED_SHARED: u64 = 1024;
pub const UNBOUNDED_STACK: u32 = u32::MAX;

/// Attributes of `.nv.info` records.
mod attribute {
    pub const MAX_THREADS: u8 = 0x05;
    pub const REQUIRED_THREADS: u8 = 0x10;
    pub const FRAME_SIZE: u8 = 0x11;
    pub const STACK_SIZE: u8 = 0x12;
    pub const PARAMETER: u8 = 0x17;
    pub const REGISTERS: u8 = 0x2f;
    pub const CLUSTER: u8 = 0x3d;
    pub const LARGE_PARAMETER: u8 = 0x45;
    pub const BARRIERS: u8 = 0x4c;
    pub const ANNOTATIONS: u8 = 0x55;
}

/// A cubin as its tables have it, before any figure is interpreted.
pub struct Cubin<'a> {
    bytes: &'a [u8],
    elf: Elf,
    strings: &'a [u8],
    pub symbols: Vec<elf::Symbol>,
    /// One for each `.text.NAME` section, in section order.
    pub routines: Vec<Routine<'a>>,
    /// The bytes of all `__device__` variables.
    pub global_size: u64,
    /// The banks that belong to no one function, as (bank, bytes).
    pub constant_banks: Vec<(u32, u64)>,
}

#[derive(Default)]
pub struct Routine<'a> {
    pub name: &'a [u8],
    pub symbol: u32,
    pub is_kernel: bool,
    pub code: &'a [u8],
    /// The count in the text section's header: 0 from sm_90, and possibly too low after linking.
    pub header_registers: u32,
    pub registers: Option<u32>,
    /// With its callees. Unlinked code has none.
    pub stack: Option<u32>,
    frame: Option<u32>,
    pub shared: Option<u64>,
    pub local: u64,
    pub constant_banks: Vec<(u32, u64)>,
    header_barriers: u32,
    info: &'a [u8],
    footprint: u64,
}

/// The bank of a section named `.nv.constantN`, and whether a function's name follows.
fn constant_bank(name: &[u8]) -> Option<(u32, bool)> {
    let mut parts = name
        .strip_prefix(b".nv.constant")?
        .splitn(2, |&byte| byte == b'.');
    Some((
        std::str::from_utf8(parts.next()?).ok()?.parse().ok()?,
        parts.next().is_some(),
    ))
}

impl<'a> Cubin<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = cubin_header::parse(bytes)?;
        if elf.extent() > bytes.len() as u64 {
            return Err(cut_short(elf.extent(), bytes.len() as u64, "image"));
        }
        let table = elf.symbol_table(elf::SHT_SYMTAB);
        let symbols = table.map_or(Ok(Vec::new()), |table| elf.symbols(bytes, table))?;
        let strings = table.and_then(|table| elf.sections.get(table.link as usize));
        let strings = strings
            .and_then(|strings| bytes::range(bytes, strings.offset, strings.size))
            .unwrap_or_default();
        let mut cubin = Self {
            bytes,
            elf,
            strings,
            symbols,
            routines: Vec::new(),
            global_size: 0,
            constant_banks: Vec::new(),
        };
        cubin.read_sections();
        Ok(cubin)
    }

    pub fn symbol_name(&self, symbol: &elf::Symbol) -> &'a [u8] {
        bytes::string_at(self.strings, symbol.name.into())
    }

    fn data(&self, section: &elf::Section) -> &'a [u8] {
        bytes::range(self.bytes, section.offset, self.elf.file_size(section)).unwrap_or_default()
    }

    fn read_sections(&mut self) {
        let elf = &self.elf;
        let functions = self
            .symbols
            .iter()
            .rev()
            .filter(|symbol| elf.header.abi_version < 7 && symbol.kind == elf::STT_FUNC);
        let first_functions: HashMap<u32, _> =
            functions.map(|symbol| (symbol.section, symbol)).collect();
        // Names repeat in linked cubins, so sections are joined by index.
        let (mut routines, mut by_section) = (Vec::new(), vec![None; elf.sections.len()]);
        for (index, section) in elf
            .sections
            .iter()
            .enumerate()
            .filter(|(_, section)| elf.name(section).starts_with(b".text."))
        {
            let symbol = self
                .symbols
                .get(section.info as usize & 0xff_ffff)
                .filter(|symbol| symbol.kind == elf::STT_FUNC);
            // Before CUDA 4, the section did not always name its symbol.
            let symbol = symbol.or_else(|| first_functions.get(&(index as u32)).copied());
            let name = symbol.map_or(&[][..], |symbol| self.symbol_name(symbol));
            by_section[index] = Some(routines.len());
            routines.push(Routine {
                name,
                symbol: section.info & 0xff_ffff,
                is_kernel: symbol.is_some_and(|symbol| {
                    symbol.other & IS_KERNEL != 0 || elf.header.abi_version < 3
                }),
                code: self.data(section),
                header_registers: section.info >> 24,
                header_barriers: if elf.header.abi_version < cubin_header::NOTES_ABI {
                    (section.flags >> 20) as u32 & 0x1f
                } else {
                    0
                },
                footprint: section.size + name.len() as u64,
                ..Routine::default()
            });
        }
        let by_name: HashMap<&[u8], usize> = routines
            .iter()
            .map(|routine| routine.name)
            .zip(0..)
            .collect();
        let by_symbol: HashMap<u32, usize> = routines
            .iter()
            .map(|routine| routine.symbol)
            .zip(0..)
            .collect();
        for section in &elf.sections {
            let name = elf.name(section);
            let linked = by_section.get(section.info as usize).copied().flatten();
            let named = || {
                by_name
                    .get(name.rsplit(|&byte| byte == b'.').next()?)
                    .copied()
            };
            match (name, constant_bank(name)) {
                (b".nv.global" | b".nv.global.init", _) => {
                    self.global_size = self.global_size.saturating_add(section.size)
                }
                (_, Some((bank, false))) => self.constant_banks.push((bank, section.size)),
                (b".nv.info", _) => read_totals(self.data(section), &by_symbol, &mut routines),
                _ if name.starts_with(b".text.") || section.kind == elf::SHT_SYMTAB => {}
                (_, bank) => {
                    // The second copy of the code in sm_100 cubins counts towards size, and nothing else.
                    let is_copy =
                        name.starts_with(b".nv.merc.") || name.starts_with(b".nv.capmerc.");
                    let Some(index) = linked.filter(|_| !is_copy).or_else(named) else {
                        continue;
                    };
                    let routine = &mut routines[index];
                    routine.footprint += elf.file_size(section)
                        + name.len() as u64
                        + elf.header.section_header_size();
                    match bank {
                        Some((bank, _)) => routine.constant_banks.push((bank, section.size)),
                        None if name.starts_with(b".nv.info.") => routine.info = self.data(section),
                        None if name.starts_with(b".nv.shared.") => {
                            routine.shared = Some(section.size)
                        }
                        None if name.starts_with(b".nv.local.") => routine.local = section.size,
                        None => {}
                    }
                }
            }
        }
        self.routines = routines;
    }

    pub(super) fn module(&self) -> Module {
        let has_reserve = cubin_header::header_sm(&self.elf.header).number >= 90
            && self.elf.header.kind == elf::ET_EXEC;
        let records_spills = cubin_header::records_spills(&self.elf, self.bytes);
        let function = |routine: &Routine<'_>| {
            let mut function = routine.function(
                if has_reserve { RESERVED_SHARED } else { 0 },
                records_spills,
            );
            if self.elf.header.abi_version < 7
                && function.parameters.as_ref().is_some_and(Vec::is_empty)
            {
                function.parameters = None;
            }
            function
        };
        Module {
            functions: self.routines.iter().map(function).collect(),
            symbols: self
                .symbols
                .iter()
                .filter_map(|symbol| self.symbol(symbol))
                .collect(),
        }
    }

    fn symbol(&self, symbol: &elf::Symbol) -> Option<Symbol> {
        const COMMON: u32 = elf::RESERVED_SECTIONS + 0xfff2;
        let section = self
            .elf
            .sections
            .get(symbol.section as usize)
            .map_or(&[][..], |section| self.elf.name(section));
        let is_global = section.starts_with(b".nv.global") || symbol.section == COMMON;
        let kind = match symbol.kind {
            10 => SymbolKind::Texture,
            11 => SymbolKind::Sampler,
            12 => SymbolKind::Surface,
            0..=2 | 13 if symbol.section == 0 => SymbolKind::Extern,
            0 | 1 | 13 if is_global && symbol.other & IS_MANAGED != 0 => SymbolKind::Managed,
            0 | 1 | 13 if is_global => SymbolKind::Global,
            0 | 1 | 13 if section.starts_with(b".nv.constant") => SymbolKind::Constant,
            _ => return None,
        };
        let name = Some(self.symbol_name(symbol)).filter(|name| !name.is_empty())?;
        let mut found = Symbol::new(
            bytes::text(name),
            kind,
            (symbol.size > 0).then_some(symbol.size),
        );
        let is_in_private_bank = constant_bank(section).is_some_and(|(_, is_private)| is_private);
        let is_shared = symbol.other & 0xe0 == 0x40;
        found.is_compiler_made |=
            symbol.kind == 0 || symbol.other & 3 == 1 || is_in_private_bank || is_shared;
        Some(found)
    }
}

/// Reads the module's own `.nv.info`, whose records name their function by symbol.
fn read_totals(info: &[u8], by_symbol: &HashMap<u32, usize>, routines: &mut [Routine<'_>]) {
    for Record {
        attribute, payload, ..
    } in records(info).filter(|record| record.payload.len() == 8)
    {
        let Some(&index) = by_symbol.get(&payload.u32_at(0)) else {
            continue;
        };
        match attribute {
            attribute::REGISTERS => routines[index].registers = Some(payload.u32_at(4)),
            attribute::STACK_SIZE => routines[index].stack = Some(payload.u32_at(4)),
            attribute::FRAME_SIZE => routines[index].frame = Some(payload.u32_at(4)),
            _ => {}
        }
    }
}

impl Routine<'_> {
    fn function(&self, reserved_shared: u64, records_spills: bool) -> Function {
        let stack = self.stack.or(self.frame);
        let mut function = Function {
            name: bytes::text(self.name),
            is_kernel: self.is_kernel,
            registers: self
                .registers
                .or((self.header_registers > 0).then_some(self.header_registers)),
            shared: Some(self.shared.unwrap_or(0).saturating_sub(reserved_shared)),
            stack: (stack != Some(UNBOUNDED_STACK))
                .then(|| self.local.saturating_add(stack.unwrap_or(0).into())),
            has_unbounded_stack: stack == Some(UNBOUNDED_STACK),
            spills: records_spills.then_some(0),
            barriers: Some(self.header_barriers),
            code_size: Some(self.code.len() as u64),
            footprint: self.footprint,
            constant_banks: self.constant_banks.clone(),
            ..Function::default()
        };
        let mut parameters = Vec::new();
        for Record {
            attribute,
            value,
            payload,
        } in records(self.info)
        {
            let shape = || [0, 4, 8].map(|offset| payload.u32_at(offset));
            let threads = || {
                Some(
                    shape()
                        .into_iter()
                        .fold(1u64, |product, side| product.saturating_mul(side.into())),
                )
            };
            match attribute {
                attribute::MAX_THREADS => function.max_threads = threads(),
                attribute::REQUIRED_THREADS => function.required_threads = threads(),
                attribute::CLUSTER => function.cluster = Some(shape()),
                attribute::BARRIERS => function.barriers = Some(value.into()),
                attribute::PARAMETER => parameters.push((
                    payload.u16_at(4),
                    payload.u16_at(6),
                    payload.u32_at(8) >> 18,
                )),
                attribute::LARGE_PARAMETER => {
                    parameters.push((payload.u16_at(4), payload.u16_at(6), payload.u32_at(8)))
                }
                attribute::ANNOTATIONS => {
                    let spills = payload
                        .chunks_exact(8)
                        .filter(|annotation| annotation.u32_at(0) == 1)
                        .count();
                    function.spills =
                        Some(function.spills.unwrap_or(0).saturating_add(spills as u32));
                }
                _ => {}
            }
        }
        parameters.sort_unstable();
        function.parameters = self.is_kernel.then(|| {
            parameters
                .into_iter()
                .map(|(_, offset, size)| (offset.into(), size.into()))
                .collect()
        });
        function
    }
}
