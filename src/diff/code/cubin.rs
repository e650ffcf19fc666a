//! The parts of a cubin.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use object::elf::{ET_REL, SHF_ALLOC, SHT_REL, SHT_RELA, STB_LOCAL, STT_OBJECT, STT_SECTION};

use super::graph::{Graph, Mark, MarkKind, Role, Storage};
use super::memory::{Memory, Place, alignment, is_zeros};
use super::names;
use super::sass::{self, ADDRESS_BANK, BankRead, INSTRUCTION_SIZE};
use crate::bytes;
use crate::diff::Subject;
use crate::error::Result;
use crate::module::StackSize;
use crate::module::body::ASSERT_SYMBOL;
use crate::module::cubin::{ADDRESS_SIZE, ADDRESS_TABLE_SECTION, TEXT_PREFIX};
use crate::module::cubin::{Cubin, CubinFunction, CubinRelocation, CubinSection, CubinSymbol};

const CONSTANTS_SECTION: &[u8] = b".nv.constant3";
/// Code, memory without values, notes, and the second copy of everything that sm_100 cubins have.
const SECTIONS_WITHOUT_DATA: [&str; 6] = [
    ".text.",
    ".nv.shared",
    ".nv.local",
    ".note",
    ".nv.merc.",
    ".nv.capmerc.",
];

/// The attributes that do not count. Any other does, known or not.
const IGNORED_ATTRIBUTES: &[u8] = &[
    // These hold the indices of symbols. What they say is also in the code or in other attributes.
    0x0a, // PARAM_CBANK
    0x0f, // EXTERNS
    0x5d, // SYSCALLS_FALLBACK
    // These say how the code was made.
    0x1b, // MAXREG_COUNT
    0x37, // CUDA_API_VERSION
    0x55, // ANNOTATIONS
    0x5f, // the version of the second copy of the code
    0x66, // LANGUAGE
];

/// One use of another part.
#[derive(Clone, Copy)]
struct Reference {
    /// An offset in the part that makes it.
    place: u64,
    /// The type of a relocation. For a read of a bank, where in the read or in the address it is.
    kind: u32,
    target: (usize, u64),
}

struct Reader<'a> {
    sm: u32,
    is_relocatable: bool,
    sections: Vec<CubinSection<'a>>,
    symbols: Vec<CubinSymbol<'a>>,
    graph: Graph,
    memory: Memory,
    /// The parts of the variables, by the index of their symbol.
    variables: BTreeMap<u32, usize>,
    /// What the relocations of each part name.
    references: BTreeMap<usize, Vec<Reference>>,
    /// What each place in the table of addresses holds.
    addresses: BTreeMap<u64, Reference>,
    constants_section: Option<usize>,
    /// Some code computes a place among the constants, so their order matters.
    has_fixed_constants: bool,
}

pub(super) fn read(cubin: &Cubin<'_>, size: usize) -> Result<Graph> {
    let header = cubin.header();
    let sections: Vec<_> = cubin.sections().collect();
    let mut reader = Reader {
        sm: header.sm.number,
        is_relocatable: header.kind == ET_REL.0,
        constants_section: sections
            .iter()
            .position(|section| section.name == CONSTANTS_SECTION),
        sections,
        symbols: cubin.symbols().collect(),
        graph: Graph::for_image(size),
        memory: Memory::default(),
        variables: BTreeMap::new(),
        references: BTreeMap::new(),
        addresses: BTreeMap::new(),
        has_fixed_constants: false,
    };

    // Each function's part has the function's own index.
    for function in cubin.functions() {
        reader.add_function(function);
    }
    let owners = cubin.owners_of_sections();
    for (section, owner) in owners.iter().enumerate() {
        if let Some(function) = *owner {
            reader.add_section_of_function(section, function)?;
        }
    }
    reader.add_variables();
    reader.read_relocations(cubin)?;
    for (part, function) in cubin.functions().iter().enumerate() {
        reader.add_code(part, function.code);
    }
    reader.add_rest_of_data();
    Ok(reader.graph)
}

/// A section of a kind that is not known counts, if the driver loads it.
fn holds_data(section: &CubinSection<'_>) -> bool {
    let is_one_of = |prefixes: &[&str]| {
        prefixes
            .iter()
            .any(|prefix| section.name.starts_with(prefix.as_bytes()))
    };
    is_one_of(&[".nv.constant", ".nv.global"])
        || section.flags & SHF_ALLOC.0 != 0
            && !section.data.is_empty()
            && !is_one_of(&SECTIONS_WITHOUT_DATA)
}

impl Reader<'_> {
    fn add_function(&mut self, function: &CubinFunction<'_>) {
        let role = if function.is_kernel {
            Role::Named(Subject::Kernel)
        } else {
            Role::Function
        };
        let index = self
            .graph
            .add(function.name, role, function.code.len() as u64);
        let part = &mut self.graph.parts[index];
        let symbol = self.symbols.get(function.symbol_index as usize);
        part.is_exported =
            self.is_relocatable && symbol.is_some_and(|symbol| symbol.binding != STB_LOCAL.0);
        let stack = match function.stack {
            StackSize::Bytes(bytes) => bytes,
            StackSize::Unbounded => u64::MAX,
            StackSize::Unknown => 0,
        };
        let registers = function.registers.unwrap_or(function.header_registers);
        for figure in [registers.into(), stack, function.shared, function.local] {
            part.content.add(figure);
        }
    }

    fn add_section_of_function(&mut self, index: usize, function: usize) -> Result<()> {
        let section = self.sections[index];
        if section.name.starts_with(TEXT_PREFIX) {
            self.memory.assign((index, 0), section.size, function);
            // In the old ABI they hold the count of barriers.
            self.graph.parts[function].content.add(section.flags);
        } else if section.name.starts_with(b".nv.constant") {
            let bank = self.graph.add(b"", Role::Literal, section.size);
            self.memory.assign((index, 0), section.size, bank);
            self.graph.add_content(bank, section.data);
            self.graph.link(function, 0, (bank, 0));
        } else if section.name.starts_with(b".nv.info.") && self.graph.afford(section.data.len()) {
            let content = &mut self.graph.parts[function].content;
            for record in section.records()? {
                if !IGNORED_ATTRIBUTES.contains(&record.attribute) {
                    content.add(u32::from(record.attribute) << u16::BITS | u32::from(record.value));
                    content.add_bytes(record.payload);
                }
            }
        }
        Ok(())
    }

    fn add_variables(&mut self) {
        let first_variable = self.graph.parts.len();
        for (index, symbol) in self.symbols.iter().enumerate() {
            let place = (symbol.section as usize, symbol.value);
            let is_variable = symbol.kind == STT_OBJECT.0 || symbol.kind == CubinSymbol::OBJECT;
            let is_in_function = self
                .memory
                .part_at(place)
                .is_some_and(|(part, _)| part < first_variable);
            if !is_variable || !symbol.is_defined || is_in_function {
                continue;
            }
            let section = self
                .sections
                .get(place.0)
                .filter(|section| holds_data(section));
            let data =
                section.and_then(|section| bytes::range(section.data, symbol.value, symbol.size));
            let data = data.unwrap_or_default();
            if !self.graph.afford(data.len() + symbol.name.len()) {
                return;
            }
            let is_zeros = is_zeros(data);
            let role = match section {
                Some(section) if section.name.starts_with(b".nv.constant") => {
                    Role::Named(Subject::Constant)
                }
                _ if names::is_tag(symbol.name, symbol.size, is_zeros) => Role::Extern,
                _ if names::is_literal(symbol.name) => Role::Literal,
                _ if symbol.is_in_shared_memory() && symbol.binding == STB_LOCAL.0 => Role::Literal,
                _ => Role::Named(Subject::Variable),
            };

            let part = self.graph.add(symbol.name, role, symbol.size);
            self.variables.insert(index as u32, part);
            let start = section.map_or(0, |section| section.offset.saturating_add(symbol.value));
            self.graph.parts[part].extent = start..start.saturating_add(data.len() as u64);
            let content = &mut self.graph.parts[part].content;
            content.add(symbol.other);
            if section.is_some() {
                self.memory.assign(place, symbol.size, part);
            } else {
                // For shared and common variables, this is the alignment.
                content.add(symbol.value);
            }
            if is_zeros {
                content.add(symbol.size);
            } else {
                self.graph.add_content(part, data);
            }
            if let (Role::Named(_), Some(section)) = (role, section) {
                let storage = Storage {
                    alignment: alignment(section.align, symbol.value, symbol.size),
                    is_managed: symbol.other & CubinSymbol::MANAGED != 0,
                };
                self.graph.set_storage(part, storage);
            }
        }
    }

    fn resolve(&mut self, place: Place) -> (usize, u64) {
        let name = self.sections.get(place.0).map(|section| section.name);
        self.memory
            .resolve(&mut self.graph, place, name.unwrap_or_default())
    }

    fn target_of(&mut self, relocation: &CubinRelocation) -> (usize, u64) {
        let addend = relocation.addend.unwrap_or(0).cast_unsigned();
        let (part, offset) = match self.symbols.get(relocation.symbol as usize).copied() {
            _ if self.variables.contains_key(&relocation.symbol) => {
                (self.variables[&relocation.symbol], 0)
            }
            Some(symbol) if symbol.kind == STT_SECTION.0 => {
                return self.resolve((symbol.section as usize, addend));
            }
            Some(symbol) if symbol.is_defined => {
                self.resolve((symbol.section as usize, symbol.value))
            }
            Some(symbol) => (self.graph.extern_named(symbol.name), 0),
            None => (self.graph.extern_named(b""), relocation.symbol.into()),
        };
        (part, offset.wrapping_add(addend))
    }

    fn read_relocations(&mut self, cubin: &Cubin<'_>) -> Result<()> {
        for table in 0..self.sections.len() {
            let CubinSection {
                kind, info, data, ..
            } = self.sections[table];
            let Some(&relocated) = self.sections.get(info as usize) else {
                continue;
            };
            let matters = holds_data(&relocated) || relocated.name.starts_with(TEXT_PREFIX);
            if ![SHT_REL.0, SHT_RELA.0].contains(&kind)
                || !matters
                || !self.graph.afford(data.len())
            {
                continue;
            }
            for relocation in cubin.relocations(table)? {
                let mut reference = Reference {
                    place: relocation.offset,
                    kind: relocation.kind,
                    target: self.target_of(&relocation),
                };
                if relocated.name == ADDRESS_TABLE_SECTION {
                    self.addresses.insert(relocation.offset, reference);
                } else {
                    let (part, place) = self.resolve((info as usize, relocation.offset));
                    reference.place = place;
                    self.references.entry(part).or_default().push(reference);
                }
            }
        }
        Ok(())
    }

    fn add_code(&mut self, part: usize, code: &[u8]) {
        if !self.graph.afford(code.len()) {
            return;
        }
        self.graph.parts[part].calls_indirectly = sass::may_call_indirectly(code, self.sm);
        let mut function = Function {
            code: code.into(),
            references: self.references.remove(&part).unwrap_or_default(),
            marks: Vec::new(),
        };
        // Before linking, relocations say all that instructions take from the banks.
        if !self.is_relocatable && (self.constants_section.is_some() || !self.addresses.is_empty())
        {
            self.follow_bank_reads(part, &mut function);
        }
        self.forget_assertions(&mut function);
        self.graph.add_content(part, &function.code);
        self.graph.parts[part].marks = function.marks;
        self.link_all(part, function.references);
    }

    /// Puts what a read of a bank finds there in the place of its offset.
    fn follow_bank_reads(&mut self, part: usize, function: &mut Function<'_>) {
        let reads = sass::bank_reads(&function.code, self.sm);
        for read in &reads.known {
            if read.bank == ADDRESS_BANK {
                self.follow_address_read(read, function);
            } else {
                self.follow_constant_read(read, function);
            }
        }
        if reads.may_read_any_address
            && self
                .graph
                .afford(self.addresses.len() * size_of::<Reference>())
        {
            // They lie past the code, so that none is taken for an instruction's.
            let end = function.code.len() as u64;
            function
                .references
                .extend(self.addresses.values().map(|slot| Reference {
                    place: end.saturating_add(slot.place),
                    ..*slot
                }));
        }
        if reads.may_read_any_constant
            && let Some(section) = self.constants_section
        {
            self.has_fixed_constants = true;
            let constants = self.memory.parts_in(section, 0..u64::MAX);
            let constants: Vec<_> = constants.map(|(_, constant)| constant).collect();
            if self.graph.afford(size_of_val(&constants[..])) {
                self.graph.parts[part].may_read = constants;
            }
        }
    }

    fn follow_address_read(&self, read: &BankRead, function: &mut Function<'_>) {
        let half = read.bytes.start % ADDRESS_SIZE;
        let slots = self
            .addresses
            .range(read.bytes.start - half..read.bytes.end);
        for (position, (_, slot)) in slots.enumerate() {
            if position == 0 {
                let kind = if read.field == sass::IMMEDIATE {
                    MarkKind::AddressSlot
                } else {
                    MarkKind::Address
                };
                function.clear(read.index, read.field, kind, Some(slot.target));
            }
            function.refer(read.index, half as u32, slot.target);
        }
    }

    fn follow_constant_read(&mut self, read: &BankRead, function: &mut Function<'_>) {
        let Some(section) = self.constants_section else {
            return;
        };
        let target = self.resolve((section, read.bytes.start));
        function.clear(read.index, read.field, MarkKind::Constant, Some(target));
        function.refer(read.index, 0, target);
        for (start, next) in self
            .memory
            .parts_in(section, read.bytes.start + 1..read.bytes.end)
        {
            function.refer(read.index, (start - read.bytes.start) as u32, (next, 0));
        }
    }

    /// An assertion's text, file, line and function only say where in the source it is.
    fn forget_assertions(&self, function: &mut Function<'_>) {
        let parts = &self.graph.parts;
        let index_of = |reference: &Reference| reference.place as usize / INSTRUCTION_SIZE;
        let mut assertions = Vec::new();
        for reference in &function.references {
            if parts[reference.target.0].name.as_bytes() == ASSERT_SYMBOL {
                assertions.extend(sass::assertion_at(
                    &function.code,
                    self.sm,
                    index_of(reference),
                ));
            }
        }

        let mut failing = BTreeSet::new();
        for assertion in assertions {
            if let Some(line) = assertion.line {
                function.clear(line, sass::IMMEDIATE, MarkKind::Line, None);
            }
            failing.extend(assertion.without_effect);
        }
        function.references.retain(|reference| {
            parts[reference.target.0].role != Role::Literal
                || !failing.contains(&index_of(reference))
        });
    }

    fn link_all(&mut self, part: usize, mut references: Vec<Reference>) {
        references.sort_by_key(|reference| (reference.place, reference.kind));
        for reference in references {
            self.graph.parts[part].content.add(reference.kind);
            self.graph.link(part, reference.place, reference.target);
        }
    }

    fn add_rest_of_data(&mut self) {
        for (part, references) in std::mem::take(&mut self.references) {
            self.link_all(part, references);
        }
        for (index, section) in self.sections.iter().enumerate() {
            if holds_data(section) {
                self.memory.add_remainder(
                    &mut self.graph,
                    (index, section.name, section.data),
                    is_zeros,
                );
            }
        }
        if self.has_fixed_constants
            && let Some(section) = self.constants_section
        {
            for (start, constant) in self.memory.parts_in(section, 1..u64::MAX) {
                self.graph.parts[constant].content.add(start);
            }
        }
    }
}

/// A function's code, as the fields that name other parts are taken out of it.
struct Function<'a> {
    code: Cow<'a, [u8]>,
    references: Vec<Reference>,
    marks: Vec<Mark>,
}

impl Function<'_> {
    fn clear(
        &mut self,
        index: usize,
        field: sass::Field,
        kind: MarkKind,
        target: Option<(usize, u64)>,
    ) {
        field.clear(&mut self.code.to_mut().as_chunks_mut().0[index]);
        let address = (index * INSTRUCTION_SIZE) as u64;
        self.marks.push(Mark {
            address,
            kind,
            target,
        });
    }

    fn refer(&mut self, index: usize, kind: u32, target: (usize, u64)) {
        let place = (index * INSTRUCTION_SIZE) as u64;
        self.references.push(Reference {
            place,
            kind,
            target,
        });
    }
}
