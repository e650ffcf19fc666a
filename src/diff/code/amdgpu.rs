//! The parts of an AMD code object.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS};
use object::elf::{STB_LOCAL, STT_FUNC, STT_OBJECT, STT_SECTION};

use super::graph::{Graph, Mark, MarkKind, Part, Role, Storage};
use super::memory::{Memory, Place, alignment, is_zeros};
use super::names;
use crate::bytes::{self, Fields};
use crate::diff::Subject;
use crate::elf::{self, Elf, Relocation};
use crate::error::Result;
use crate::module::amdgpu::{self, DESCRIPTOR_SUFFIX, STT_AMDGPU_HSA_KERNEL};
use crate::module::{Function, Module};

const WORD_SIZE: usize = 4;
const ADDRESS_SIZE: u64 = 8;
/// Where a kernel's descriptor has the distance to its code.
const ENTRY_OFFSET: Range<usize> = 16..24;

/// `s_getpc_b64` of gfx8 and 9, of gfx6, 7 and 10, and of later GPUs, without its destination.
const GET_PC: [u32; 3] = [0xbe80_1c00, 0xbe80_1f00, 0xbe80_4700];
/// `s_swappc_b64 s[30:31]` of the same GPUs, without its source. Every call goes through a register.
const CALL: [u32; 3] = [0xbe9e_1e00, 0xbe9e_2100, 0xbe9e_4900];
const SOURCE_MASK: u32 = 0xff;
const DESTINATION_SHIFT: u32 = 16;
const REGISTER_MASK: u32 = 0x7f;
/// `s_add_u32` and `s_addc_u32` of a number that follows, without their registers.
const ADD_LOW: u32 = 0x8000_ff00;
const ADD_HIGH: u32 = 0x8200_ff00;
/// Newer GPUs put a few other instructions between those three.
const LONGEST_SEQUENCE: usize = 10;
/// `s_nop` and `s_code_end` fill the space between functions.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];

struct Reader<'a> {
    bytes: &'a [u8],
    elf: &'a Elf<'a>,
    graph: Graph,
    memory: Memory,
    /// The sections of code and data, by their addresses.
    section_by_address: BTreeMap<u64, usize>,
}

pub(super) fn read(bytes: &[u8], module: &Module) -> Result<Graph> {
    let elf = Elf::parse(bytes)?;
    let mut reader = Reader {
        bytes,
        elf: &elf,
        graph: Graph::for_image(bytes.len()),
        memory: Memory::default(),
        section_by_address: BTreeMap::new(),
    };
    let loaded = || {
        elf.sections
            .iter()
            .enumerate()
            .filter(|(_, section)| is_loaded(section))
    };
    reader
        .section_by_address
        .extend(loaded().map(|(index, section)| (section.address, index)));

    let functions = reader.add_symbols(module)?;
    for (index, section) in loaded() {
        if elf.name(section) == b".got" {
            reader.add_address_slots(index);
        }
    }
    for (part, place) in functions {
        reader.add_code(part, place);
    }
    for table in &elf.sections {
        reader.read_relocations(table)?;
    }
    for (index, section) in loaded() {
        let is_padding = if section.has_flag(SHF_EXECINSTR) {
            is_code_padding
        } else {
            is_zeros
        };
        let section = (index, elf.name(section), reader.data(index));
        reader
            .memory
            .add_remainder(&mut reader.graph, section, is_padding);
    }
    Ok(reader.graph)
}

fn is_loaded(section: &elf::Section) -> bool {
    section.has_flag(SHF_ALLOC)
        && matches!(section.kind, SHT_PROGBITS | SHT_NOBITS)
        && section.size > 0
}

fn is_code_padding(bytes: &[u8]) -> bool {
    bytes
        .chunks(WORD_SIZE)
        .all(|word| PADDING.contains(&word.u32_at(0)))
}

impl<'a> Reader<'a> {
    fn data(&self, section: usize) -> &'a [u8] {
        let section = &self.elf.sections[section];
        bytes::range(self.bytes, section.offset, self.elf.file_size(section)).unwrap_or_default()
    }

    fn bytes_at(&self, (section, offset): Place, size: u64) -> &'a [u8] {
        bytes::range(self.data(section), offset, size).unwrap_or_default()
    }

    fn place_of(&self, symbol: &elf::Symbol) -> Option<Place> {
        let section = self.elf.section_of(symbol)?;
        Some((
            symbol.section_index()?,
            symbol.value.wrapping_sub(section.address),
        ))
    }

    fn place_at(&self, address: u64) -> Option<Place> {
        let (start, &section) = self.section_by_address.range(..=address).next_back()?;
        Some((section, address - start))
    }

    fn resolve(&mut self, place: Place) -> (usize, u64) {
        let section = self.elf.sections.get(place.0);
        let name = section.map(|section| self.elf.name(section));
        self.memory
            .resolve(&mut self.graph, place, name.unwrap_or_default())
    }

    /// Gives the parts of the functions, with their places.
    fn add_symbols(&mut self, module: &Module) -> Result<Vec<(usize, Place)>> {
        let kernels: HashMap<_, _> = module
            .kernels()
            .map(|kernel| (&*kernel.name, kernel))
            .collect();
        let symbols = amdgpu::named_symbols(self.elf, self.bytes)?;
        let mut functions = Vec::new();
        let mut part_by_name = HashMap::new();
        let mut descriptors = Vec::new();
        for (name, symbol) in &symbols {
            let Some(place) = self.place_of(symbol) else {
                continue;
            };
            let part = match (symbol.kind, name.strip_suffix(DESCRIPTOR_SUFFIX)) {
                (_, Some(kernel)) => {
                    let part = self.add_descriptor(place, symbol.size);
                    descriptors.push((kernel, part));
                    part
                }
                (STT_FUNC | STT_AMDGPU_HSA_KERNEL, _) => {
                    let part = self.add_function(name, symbol, kernels.get(&**name).copied());
                    functions.push((part, place));
                    part_by_name.insert(&**name, part);
                    part
                }
                (STT_OBJECT, _) => self.add_variable(name, place, symbol.size),
                _ => continue,
            };
            self.memory.assign(place, symbol.size, part);
        }
        for (kernel, descriptor) in descriptors {
            if let Some(&kernel) = part_by_name.get(kernel) {
                self.graph.link(kernel, 0, (descriptor, 0));
            }
        }
        Ok(functions)
    }

    fn add_function(
        &mut self,
        name: &str,
        symbol: &elf::Symbol,
        kernel: Option<&Function>,
    ) -> usize {
        let role = if kernel.is_some() {
            Role::Named(Subject::Kernel)
        } else {
            Role::Function
        };
        let index = self.graph.add(name.as_bytes(), role, symbol.size);
        let part = &mut self.graph.parts[index];
        part.is_exported = self.elf.header.is_relocatable() && symbol.binding != STB_LOCAL;
        if let Some(kernel) = kernel {
            part.content.add(kernel.max_threads.unwrap_or(0));
            for &(offset, size) in kernel.parameters.iter().flatten() {
                part.content.add(offset);
                part.content.add(size);
            }
        }
        index
    }

    fn add_descriptor(&mut self, place: Place, size: u64) -> usize {
        let part = self.graph.add(b"", Role::Literal, size);
        let descriptor = self.bytes_at(place, size);
        self.graph
            .add_content(part, bytes::start(descriptor, ENTRY_OFFSET.start));
        self.graph
            .add_content(part, descriptor.get(ENTRY_OFFSET.end..).unwrap_or_default());
        part
    }

    fn add_variable(&mut self, name: &str, place: Place, size: u64) -> usize {
        let role = if names::is_literal(name.as_bytes()) {
            Role::Literal
        } else if self.elf.sections[place.0].has_flag(SHF_WRITE) {
            Role::Named(Subject::Variable)
        } else {
            Role::Named(Subject::Constant)
        };
        let part = self.graph.add(name.as_bytes(), role, size);
        let data = self.bytes_at(place, size);
        let start = self.elf.sections[place.0].offset.saturating_add(place.1);
        self.graph.parts[part].extent = start..start.saturating_add(data.len() as u64);
        match data {
            [] => self.graph.parts[part].content.add(size),
            data => self.graph.add_content(part, data),
        }
        if role != Role::Literal {
            let storage = Storage {
                alignment: alignment(self.elf.sections[place.0].align, place.1, size),
                is_managed: false,
            };
            self.graph.set_storage(part, storage);
        }
        part
    }

    /// Each slot of the global offset table stands for what its relocation names.
    fn add_address_slots(&mut self, section: usize) {
        let (slots, _) = self.data(section).as_chunks::<{ ADDRESS_SIZE as usize }>();
        for (index, slot) in slots.iter().enumerate() {
            if !self.graph.afford(size_of::<Part>()) {
                return;
            }
            let part = self.graph.add(b"", Role::Literal, ADDRESS_SIZE);
            self.graph.add_content(part, slot);
            self.memory
                .assign((section, index as u64 * ADDRESS_SIZE), ADDRESS_SIZE, part);
        }
    }

    /// Linked code finds other parts by their distance from an instruction.
    fn add_code(&mut self, part: usize, place @ (section, start): Place) {
        let code = self.bytes_at(place, self.graph.parts[part].size);
        if !self.graph.afford(code.len()) {
            return;
        }
        let mut code = code.to_vec();
        let words: Vec<_> = code.chunks(WORD_SIZE).map(|word| word.u32_at(0)).collect();
        // A function can also end in a jump to another.
        self.graph.parts[part].calls_indirectly = self.graph.parts[part].role == Role::Function
            || words
                .iter()
                .any(|word| CALL.contains(&(word & !SOURCE_MASK)));
        if self.elf.header.is_relocatable() {
            self.graph.add_content(part, &code);
            return;
        }
        let address = self.elf.sections[section].address.wrapping_add(start);
        for index in 0..words.len() {
            let Some([low, high]) = distance_after(&words, index) else {
                continue;
            };
            let distance = u64::from(words[high]) << u32::BITS | u64::from(words[low]);
            let next_instruction = address.wrapping_add(((index + 1) * WORD_SIZE) as u64);
            let Some(place) = self.place_at(next_instruction.wrapping_add(distance)) else {
                continue;
            };
            let target = self.resolve(place);
            self.graph.link(part, index as u64, target);
            for number in [low, high] {
                code.iter_mut()
                    .skip(number * WORD_SIZE)
                    .take(WORD_SIZE)
                    .for_each(|byte| *byte = 0);
                self.graph.parts[part].marks.push(Mark {
                    address: ((number - 1) * WORD_SIZE) as u64,
                    kind: MarkKind::Distance,
                    target: Some(target),
                });
            }
        }
        self.graph.add_content(part, &code);
    }

    fn read_relocations(&mut self, table: &elf::Section) -> Result<()> {
        let (elf, bytes) = (self.elf, self.bytes);
        let (Some(records), Some(symbol_table)) =
            (table.relocation_table(), elf.linked_section(table))
        else {
            return Ok(());
        };
        let relocated = table.info as usize;
        let is_relocatable = elf.header.is_relocatable();
        let matters = !is_relocatable || elf.sections.get(relocated).is_some_and(is_loaded);
        if !matters
            || !self
                .graph
                .afford(table.size.saturating_add(symbol_table.size) as usize)
        {
            return Ok(());
        }
        let symbols = elf.symbols(bytes, symbol_table.kind)?;
        let names = elf.symbol_names(bytes, symbol_table.kind);

        let mut relocations = Vec::new();
        elf.header
            .each_relocation(bytes, records, |relocation| relocations.push(relocation))?;
        relocations.sort_by_key(|relocation| relocation.offset);
        for relocation in relocations {
            let place = if is_relocatable {
                Some((relocated, relocation.offset))
            } else {
                self.place_at(relocation.offset)
            };
            let (part, offset) = self.resolve(place.unwrap_or((0, relocation.offset)));
            let target = self.target_of(&relocation, &symbols, names);
            self.graph.parts[part].content.add(relocation.kind.0);
            self.graph.link(part, offset, target);
        }
        Ok(())
    }

    fn target_of(
        &mut self,
        relocation: &Relocation,
        symbols: &[elf::Symbol],
        names: &[u8],
    ) -> (usize, u64) {
        let addend = relocation.addend.unwrap_or(0).cast_unsigned();
        let Some(symbol) = symbols
            .get(relocation.symbol as usize)
            .filter(|_| relocation.symbol != 0)
        else {
            return self.resolve(self.place_at(addend).unwrap_or((0, addend)));
        };
        let (part, offset) = match self.place_of(symbol) {
            Some((section, _)) if symbol.kind == STT_SECTION => {
                return self.resolve((section, addend));
            }
            Some(place) => self.resolve(place),
            None => (
                self.graph
                    .extern_named(bytes::string_at(names, symbol.name.into())),
                0,
            ),
        };
        (part, offset.wrapping_add(addend))
    }
}

/// If the word at `index` takes the program counter: the two words that are then added to it.
fn distance_after(words: &[u32], index: usize) -> Option<[usize; 2]> {
    let register = (words[index] >> DESTINATION_SHIFT) & REGISTER_MASK;
    if !GET_PC.contains(&(words[index] & !(REGISTER_MASK << DESTINATION_SHIFT))) {
        return None;
    }
    let end = (index + LONGEST_SEQUENCE).min(words.len() - 1);
    let number_after = |from: usize, add: u32, register: u32| {
        let instruction = add | register << DESTINATION_SHIFT | register;
        Some((from..end).find(|&each| words[each] == instruction)? + 1)
    };
    let low = number_after(index + 1, ADD_LOW, register)?;
    Some([low, number_after(low + 1, ADD_HIGH, register + 1)?])
}
