//! ELF cubins, as their tables have them.

mod excerpt;
mod figures;
pub(crate) mod header;
mod mix;
mod records;
mod routines;
mod symbols;
mod tables;

use std::cell::LazyCell;

use foldhash::{HashMap, HashMapExt};
use object::elf::{SHT_SYMTAB, STB_GLOBAL, STB_WEAK, STT_FUNC};

use super::{Binding, StackSize};
use crate::bytes::{self, Fields};
use crate::elf::{self, Elf};
use crate::error::Result;
pub(crate) use excerpt::NamesAtStart;
pub use records::CubinRecord;
use records::Records;
pub use symbols::CubinSymbol;
pub use tables::{CubinHeader, CubinRelocation, CubinSection};

/// Before this ELF ABI, every function is a kernel.
const DEVICE_FUNCTIONS_ABI: u8 = 3;
/// The ELF ABI of CUDA 4. From it on, parameters are recorded.
const MODERN_ABI: u8 = 7;

/// The constant bank that holds the addresses of variables, strings and externs.
pub(crate) const ADDRESS_TABLE_SECTION: &[u8] = b".nv.constant4";
pub(crate) const ADDRESS_SIZE: u64 = 8;

pub(crate) const TEXT_PREFIX: &[u8] = b".text.";
/// A text section's `sh_info` holds a symbol's index, and above it a register count.
const SYMBOL_INDEX_MASK: u32 = 0xff_ffff;
const REGISTER_COUNT_SHIFT: u32 = 24;
/// Before the ABI with notes, a text section's flags hold its barrier count.
const BARRIER_COUNT_SHIFT: u32 = 20;
const BARRIER_COUNT_MASK: u64 = 0x1f;

/// Attributes in the module's own `.nv.info`. Each record is a symbol's index and a value.
mod total {
    pub const RECORD_SIZE: usize = 8;
    pub const FRAME_SIZE: u8 = 0x11;
    pub const STACK_SIZE: u8 = 0x12;
    pub const REGISTERS: u8 = 0x2f;
    pub const UNBOUNDED_STACK: u32 = u32::MAX;
}

/// A cubin as its tables have it, before any figure is interpreted.
pub struct Cubin<'a> {
    bytes: &'a [u8],
    elf: Elf<'a>,
    strings: &'a [u8],
    symbols: Vec<elf::Symbol>,
    functions: Vec<CubinFunction<'a>>,
    owners: Vec<Option<usize>>,
    global_size: u64,
    constant_banks: Vec<(u32, u64)>,
}

/// One `.text.NAME` section of a [`Cubin`], and what other sections record about it.
#[derive(Default)]
#[non_exhaustive]
pub struct CubinFunction<'a> {
    /// The mangled name.
    pub name: &'a [u8],
    /// Whether the host can launch it.
    pub is_kernel: bool,
    /// Its machine code.
    pub code: &'a [u8],
    /// The register count in its section header: 0 from sm_90, and possibly too low after linking.
    pub header_registers: u32,
    /// The register count in `.nv.info`.
    pub registers: Option<u32>,
    /// Its stack with that of its callees. Unlinked code does not record it.
    pub stack: StackSize,
    /// The size of its `.nv.shared` section, with any reserve for the driver.
    pub shared: u64,
    /// The size of its `.nv.local` section.
    pub local: u64,
    /// Its own constant banks, as (bank, bytes).
    pub constant_banks: Vec<(u32, u64)>,
    /// The index of its symbol.
    pub symbol_index: u32,
    binding: Binding,
    frame: StackSize,
    header_barriers: u32,
    /// Its own `.nv.info` section.
    info: &'a [u8],
    footprint: u64,
}

/// A section named `.nv.constantN` or `.nv.constantN.FUNCTION`.
#[derive(Clone, Copy)]
enum ConstantBank {
    OfModule(u32),
    OfFunction(u32),
}

impl ConstantBank {
    fn from_section_name(name: &[u8]) -> Option<Self> {
        let mut parts = name
            .strip_prefix(b".nv.constant")?
            .splitn(2, |&byte| byte == b'.');
        let bank = std::str::from_utf8(parts.next()?).ok()?.parse().ok()?;
        match parts.next() {
            Some(_function) => Some(Self::OfFunction(bank)),
            None => Some(Self::OfModule(bank)),
        }
    }
}

impl<'a> Cubin<'a> {
    /// Reads the tables of an ELF cubin.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = header::parse(bytes)?;
        elf.check_fits(bytes)?;
        let mut cubin = Self {
            bytes,
            strings: elf.symbol_names(bytes, SHT_SYMTAB),
            symbols: elf.symbols(bytes, SHT_SYMTAB)?,
            elf,
            functions: Vec::new(),
            owners: Vec::new(),
            global_size: 0,
            constant_banks: Vec::new(),
        };
        let function_by_section = cubin.read_text_sections();
        cubin.read_other_sections(&function_by_section);
        Ok(cubin)
    }

    /// Its kernels and device functions, in section order.
    pub fn functions(&self) -> &[CubinFunction<'a>] {
        &self.functions
    }

    /// The bytes of all `__device__` variables.
    pub fn global_size(&self) -> u64 {
        self.global_size
    }

    /// The constant banks that belong to no one function, as (bank, bytes).
    pub fn constant_banks(&self) -> &[(u32, u64)] {
        &self.constant_banks
    }

    /// For each section, the place in [`functions`](Self::functions) of the one that it belongs to.
    pub(crate) fn owners_of_sections(&self) -> &[Option<usize>] {
        &self.owners
    }

    fn symbol_name(&self, symbol: &elf::Symbol) -> &'a [u8] {
        bytes::string_at(self.strings, symbol.name.into())
    }

    fn data(&self, section: &elf::Section) -> &'a [u8] {
        bytes::range(self.bytes, section.offset, self.elf.file_size(section)).unwrap_or_default()
    }

    /// Makes a function of each text section. Gives, for each section, the index of its function.
    fn read_text_sections(&mut self) -> Vec<Option<usize>> {
        // The sections of old cubins, and of NVIDIA's hand-assembled ones, do not name their symbol.
        let symbols = &self.symbols;
        let first_symbol_in_section = LazyCell::new(|| {
            let mut first = HashMap::new();
            for (index, symbol) in symbols.iter().enumerate() {
                if symbol.kind == STT_FUNC {
                    first.entry(symbol.section_index()).or_insert(index as u32);
                }
            }
            first
        });

        let mut function_by_section = vec![None; self.elf.sections.len()];
        for (index, section) in self.elf.sections.iter().enumerate() {
            if self.elf.start_of_name(section, TEXT_PREFIX.len()) != TEXT_PREFIX {
                continue;
            }
            let named = section.info & SYMBOL_INDEX_MASK;
            let symbol_index = match self.symbols.get(named as usize) {
                Some(symbol) if symbol.kind == STT_FUNC => Some(named),
                _ => first_symbol_in_section.get(&Some(index)).copied(),
            };
            function_by_section[index] = Some(self.functions.len());
            self.functions.push(self.function_in(section, symbol_index));
        }
        function_by_section
    }

    fn function_in(&self, section: &elf::Section, symbol_index: Option<u32>) -> CubinFunction<'a> {
        let abi = self.elf.header.abi_version;
        let mut function = CubinFunction {
            code: self.data(section),
            symbol_index: symbol_index.unwrap_or(section.info & SYMBOL_INDEX_MASK),
            header_registers: section.info >> REGISTER_COUNT_SHIFT,
            ..CubinFunction::default()
        };
        if let Some(index) = symbol_index {
            let symbol = &self.symbols[index as usize];
            function.name = self.symbol_name(symbol);
            function.is_kernel = symbols::is_entry(symbol) || abi < DEVICE_FUNCTIONS_ABI;
            function.binding = match symbol.binding {
                STB_GLOBAL => Binding::Global,
                STB_WEAK => Binding::Weak,
                _ => Binding::Local,
            };
        }
        if abi < header::NOTES_ABI {
            function.header_barriers =
                ((section.flags.0 >> BARRIER_COUNT_SHIFT) & BARRIER_COUNT_MASK) as u32;
        }
        function.footprint = section.size + function.name.len() as u64;
        function
    }

    fn read_other_sections(&mut self, function_by_section: &[Option<usize>]) {
        // Hashing the names is slow, and most cubins link each section to its function by index.
        let names: Vec<_> = self
            .functions
            .iter()
            .map(|function| function.name)
            .collect();
        let by_name = LazyCell::new(|| names.into_iter().zip(0usize..).collect::<HashMap<_, _>>());
        let function_named = |name: &[u8]| by_name.get(name).copied();

        self.owners = function_by_section.to_vec();
        for (index, section) in self.elf.sections.iter().enumerate() {
            let name = self.elf.name(section);
            let bank = ConstantBank::from_section_name(name);
            if name == b".nv.global" || name == b".nv.global.init" {
                self.global_size = self.global_size.saturating_add(section.size);
            } else if let Some(ConstantBank::OfModule(bank)) = bank {
                self.constant_banks.push((bank, section.size));
            } else if name == b".nv.info" {
                read_totals(self.data(section), &mut self.functions);
            } else if !name.starts_with(TEXT_PREFIX) && section.kind != SHT_SYMTAB {
                let Some(owner) = owner_of(section, name, function_by_section, function_named)
                else {
                    continue;
                };
                self.owners[index] = Some(owner);
                let data = self.data(section);
                let function = &mut self.functions[owner];
                function.footprint += self.elf.file_size(section)
                    + name.len() as u64
                    + self.elf.header.section_header_size();
                if let Some(ConstantBank::OfFunction(bank)) = bank {
                    function.constant_banks.push((bank, section.size));
                } else if name.starts_with(b".nv.info.") {
                    function.info = data;
                } else if name.starts_with(b".nv.shared.") {
                    function.shared = section.size;
                } else if name.starts_with(b".nv.local.") {
                    function.local = section.size;
                }
            }
        }
    }
}

/// The function that a section belongs to.
fn owner_of(
    section: &elf::Section,
    name: &[u8],
    function_by_section: &[Option<usize>],
    function_named: impl Fn(&[u8]) -> Option<usize>,
) -> Option<usize> {
    // Names repeat in linked cubins, so the link by index comes first. In the second copy of the
    // code that sm_100 cubins have, that index means something else.
    let is_second_copy = name.starts_with(b".nv.merc.") || name.starts_with(b".nv.capmerc.");
    if !is_second_copy && let Some(&Some(owner)) = function_by_section.get(section.info as usize) {
        return Some(owner);
    }
    let last_dot = memchr::memrchr(b'.', name);
    function_named(&name[last_dot.map_or(0, |dot| dot + 1)..])
}

fn read_totals(info: &[u8], functions: &mut [CubinFunction<'_>]) {
    let mut by_symbol = HashMap::with_capacity(functions.len());
    for function in functions {
        by_symbol.insert(function.symbol_index, function);
    }
    for record in Records(info).filter(|record| record.payload.len() == total::RECORD_SIZE) {
        let Some(function) = by_symbol.get_mut(&record.payload.u32_at(0)) else {
            continue;
        };
        let value = record.payload.u32_at(4);
        match record.attribute {
            total::REGISTERS => function.registers = Some(value),
            total::STACK_SIZE => function.stack = stack_size(value),
            total::FRAME_SIZE => function.frame = stack_size(value),
            _ => {}
        }
    }
}

fn stack_size(recorded: u32) -> StackSize {
    match recorded {
        total::UNBOUNDED_STACK => StackSize::Unbounded,
        bytes => StackSize::Bytes(bytes.into()),
    }
}
