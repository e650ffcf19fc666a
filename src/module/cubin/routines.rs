//! What each function of a cubin does, by its instructions and the symbols that they name.

use std::cell::OnceCell;

use foldhash::{HashMap, HashMapExt};
use object::elf::STT_FUNC;

use super::records::Records;
use super::{ADDRESS_SIZE, ADDRESS_TABLE_SECTION, Cubin, CubinFunction, header};
use crate::bytes::Fields;
use crate::elf;
use crate::module::body::sass::{Encoding, Instructions};
use crate::module::body::{Message, Routine, has_stand_in_text};

/// The attribute of a function that lists the symbols of the externs that it calls.
const EXTERNS_ATTRIBUTE: u8 = 0x0f;
const SYMBOL_INDEX_SIZE: usize = 4;

const STRINGS_SECTION: &str = ".nv.global.init";

/// What the relocations say. Symbols are given by their index.
#[derive(Default)]
struct References {
    symbols_by_section: HashMap<usize, Vec<u32>>,
    symbol_by_address_slot: HashMap<u64, u32>,
    function_by_section: HashMap<usize, usize>,
    /// Some relocation table could not be read, so any function may call any other.
    is_partial: bool,
}

impl<'a> Cubin<'a> {
    /// One routine for each of [`functions`](Self::functions).
    pub(in crate::module) fn routines(&self) -> Vec<Routine<'a>> {
        let sm = header::sm_in_flags(&self.elf.header).number;
        let encoding = Encoding::of(sm);
        // Only then is a function worth reading past its first write.
        let may_have_gutted_kernels = encoding == Some(Encoding::Volta)
            && self
                .elf
                .section_named(STRINGS_SECTION)
                .is_some_and(|strings| has_stand_in_text(self.data(strings)));
        let references = OnceCell::new();

        let mut routines = Vec::with_capacity(self.functions.len());
        for function in &self.functions {
            let mut routine = Routine {
                name: function.name,
                is_kernel: function.is_kernel,
                ..Routine::default()
            };
            match encoding {
                None => routine.effects.is_opaque = true,
                Some(encoding) if !may_have_gutted_kernels && encoding.writes(function.code) => {
                    routine.effects.writes = true;
                }
                Some(encoding) => {
                    let references = references.get_or_init(|| self.references());
                    let instructions = encoding.read(function.code, sm);
                    self.follow_symbols(function, instructions, references, &mut routine);
                }
            }
            routines.push(routine);
        }
        routines
    }

    pub(super) fn function_by_section(&self) -> HashMap<usize, usize> {
        let mut function_by_section = HashMap::new();
        for (index, function) in self.functions.iter().enumerate() {
            if let Some(section) = self.section_of_function(function) {
                function_by_section.insert(section, index);
            }
        }
        function_by_section
    }

    fn references(&self) -> References {
        let mut references = References {
            function_by_section: self.function_by_section(),
            ..References::default()
        };
        for section in &self.elf.sections {
            let target = section.info as usize;
            let (Some(table), Some(relocated)) =
                (section.relocation_table(), self.elf.sections.get(target))
            else {
                continue;
            };
            let header = &self.elf.header;
            let outcome = if self.elf.name(relocated) == ADDRESS_TABLE_SECTION {
                let slots = &mut references.symbol_by_address_slot;
                header.each_relocation(self.bytes, table, |relocation| {
                    slots.insert(relocation.offset, relocation.symbol);
                })
            } else if references.function_by_section.contains_key(&target) {
                let symbols = references.symbols_by_section.entry(target).or_default();
                header.each_relocation(self.bytes, table, |relocation| {
                    symbols.push(relocation.symbol);
                })
            } else {
                Ok(())
            };
            references.is_partial |= outcome.is_err();
        }
        references
    }

    pub(super) fn symbol_at(&self, index: u32) -> Option<&elf::Symbol> {
        self.symbols.get(index as usize)
    }

    pub(super) fn section_of_function(&self, function: &CubinFunction<'_>) -> Option<usize> {
        self.symbol_at(function.symbol_index)?.section_index()
    }

    /// Fills in a routine's callees, externs and strings. A call that none explains is opaque.
    fn follow_symbols(
        &self,
        function: &CubinFunction<'_>,
        instructions: Instructions,
        references: &References,
        routine: &mut Routine<'_>,
    ) {
        let section = self.section_of_function(function);
        let relocated = section
            .and_then(|section| references.symbols_by_section.get(&section))
            .map_or(&[][..], Vec::as_slice);
        let mut named = listed_externs(function);
        // An extern that no relocation of the code names is called through the address table.
        let calls_through_table = named.iter().any(|index| !relocated.contains(index));
        named.extend(relocated);
        for offset in instructions.address_slots {
            let slot = offset - offset % ADDRESS_SIZE;
            named.extend(references.symbol_by_address_slot.get(&slot));
        }
        named.sort_unstable();
        named.dedup();

        routine.effects = instructions.effects;
        let mut names_other_function = false;
        for symbol in named.into_iter().filter_map(|index| self.symbol_at(index)) {
            if symbol.kind != STT_FUNC {
                if let Some(message) = self.string_literal(symbol) {
                    routine.effects.name_string(message);
                }
            } else if !symbol.is_defined() {
                names_other_function = true;
                routine.effects.call_extern(self.symbol_name(symbol));
            } else if symbol.section_index() != section {
                names_other_function = true;
                let functions = &references.function_by_section;
                match symbol.section_index().and_then(|home| functions.get(&home)) {
                    Some(&callee) => routine.callees.push(callee),
                    None => routine.effects.is_opaque = true,
                }
            }
        }

        routine.effects.is_opaque |= references.is_partial
            || section.is_none()
            || (instructions.has_absolute_call && !names_other_function)
            || (instructions.has_register_call && !calls_through_table);
    }

    fn string_literal(&self, symbol: &elf::Symbol) -> Option<Message> {
        if !Message::is_literal(self.symbol_name(symbol)) {
            return None;
        }
        let section = self.data(self.elf.section_of(symbol)?);
        Some(Message::new(
            section.get(usize::try_from(symbol.value).ok()?..)?,
        ))
    }
}

pub(super) fn listed_externs(function: &CubinFunction<'_>) -> Vec<u32> {
    let mut symbols = Vec::new();
    for record in Records(function.info).filter(|record| record.attribute == EXTERNS_ATTRIBUTE) {
        let indices = record.payload.chunks_exact(SYMBOL_INDEX_SIZE);
        symbols.extend(indices.map(|index| index.u32_at(0)));
    }
    symbols
}
