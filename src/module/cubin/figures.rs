//! From a cubin's tables to the figures that people ask about.

use object::elf::ET_EXEC;

use super::records::Records;
use super::{Cubin, CubinFunction, MODERN_ABI, header};
use crate::bytes::{self, Fields};
use crate::module::{Function, Module, StackSize, thread_count};

/// From sm_90, a linked kernel's shared section includes this much for the driver.
const RESERVED_SHARED: u64 = 1024;

/// Attributes in a function's own `.nv.info`.
mod attribute {
    pub const MAX_THREADS: u8 = 0x05;
    pub const REQUIRED_THREADS: u8 = 0x10;
    pub const PARAMETER: u8 = 0x17;
    pub const CLUSTER: u8 = 0x3d;
    pub const LARGE_PARAMETER: u8 = 0x45;
    pub const BARRIERS: u8 = 0x4c;
    pub const ANNOTATIONS: u8 = 0x55;
}

/// The payload of a parameter's record.
mod parameter {
    pub const ORDINAL_AT: usize = 4;
    pub const OFFSET_AT: usize = 6;
    pub const SIZE_AT: usize = 8;
    /// Flags take the bits below the size. In a large parameter they take those above it.
    pub const SIZE_SHIFT: u32 = 18;
    pub const SIZE_MASK: u32 = 0xffff;
    /// Few kernels have more.
    pub const USUAL_COUNT: usize = 32;
}

/// An annotation is a kind and the offset of an instruction.
const ANNOTATION_SIZE: usize = 8;
const SPILL_ANNOTATION: u32 = 1;

impl Cubin<'_> {
    pub(crate) fn module(&self) -> Module {
        Module {
            functions: self.figures().collect(),
            symbols: self.variables(),
        }
    }

    /// One for each of [`functions`](Self::functions).
    pub(in crate::module) fn figures(&self) -> impl Iterator<Item = Function> {
        let elf_header = &self.elf.header;
        let has_reserve =
            header::sm_in_flags(elf_header).number >= 90 && elf_header.kind == ET_EXEC;
        let records_spills = header::records_spills(&self.elf, self.bytes);

        self.functions.iter().map(move |recorded| {
            let mut function = recorded.figures();
            if has_reserve {
                function.shared = Some(recorded.shared.saturating_sub(RESERVED_SHARED));
            }
            if records_spills {
                function.spills.get_or_insert(0);
            }
            if elf_header.abi_version < MODERN_ABI {
                // An old cubin without records may still have parameters.
                function
                    .parameters
                    .take_if(|parameters| parameters.is_empty());
            }
            function
        })
    }
}

impl CubinFunction<'_> {
    fn figures(&self) -> Function {
        let mut function = Function {
            name: bytes::text(self.name),
            is_kernel: self.is_kernel,
            binding: self.binding,
            registers: self.registers,
            shared: Some(self.shared),
            barriers: Some(self.header_barriers),
            code_size: Some(self.code.len() as u64),
            footprint: self.footprint,
            constant_banks: self.constant_banks.clone(),
            ..Function::default()
        };
        if self.header_registers > 0 {
            function.registers.get_or_insert(self.header_registers);
        }

        let stack = if self.stack == StackSize::Unknown {
            self.frame
        } else {
            self.stack
        };
        match stack {
            StackSize::Unknown => function.stack = Some(self.local),
            StackSize::Bytes(bytes) => function.stack = Some(self.local.saturating_add(bytes)),
            StackSize::Unbounded => function.has_unbounded_stack = true,
        }
        self.read_attributes(&mut function);
        function
    }

    fn read_attributes(&self, function: &mut Function) {
        let mut parameters = Vec::with_capacity(parameter::USUAL_COUNT);
        for record in Records(self.info) {
            let payload = record.payload;
            match record.attribute {
                attribute::MAX_THREADS => function.max_threads = Some(thread_count(shape(payload))),
                attribute::REQUIRED_THREADS => {
                    function.required_threads = Some(thread_count(shape(payload)))
                }
                attribute::CLUSTER => function.cluster = Some(shape(payload)),
                attribute::BARRIERS => function.barriers = Some(record.value.into()),
                attribute::PARAMETER => {
                    parameters.push(Parameter::read(payload, parameter::SIZE_SHIFT))
                }
                attribute::LARGE_PARAMETER => parameters.push(Parameter::read(payload, 0)),
                attribute::ANNOTATIONS => {
                    let so_far = function.spills.unwrap_or(0);
                    function.spills = Some(so_far.saturating_add(count_spills(payload)));
                }
                _ => {}
            }
        }
        if self.is_kernel {
            parameters.sort_unstable();
            function.parameters = Some(
                parameters
                    .iter()
                    .map(|each| (each.offset, each.size))
                    .collect(),
            );
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Parameter {
    ordinal: u16,
    offset: u64,
    size: u64,
}

impl Parameter {
    fn read(payload: &[u8], size_shift: u32) -> Self {
        Self {
            ordinal: payload.u16_at(parameter::ORDINAL_AT),
            offset: payload.u16_at(parameter::OFFSET_AT).into(),
            size: ((payload.u32_at(parameter::SIZE_AT) >> size_shift) & parameter::SIZE_MASK)
                .into(),
        }
    }
}

fn shape(payload: &[u8]) -> [u32; 3] {
    [payload.u32_at(0), payload.u32_at(4), payload.u32_at(8)]
}

fn count_spills(annotations: &[u8]) -> u32 {
    let annotations = annotations.chunks_exact(ANNOTATION_SIZE);
    annotations
        .filter(|annotation| annotation.u32_at(0) == SPILL_ANNOTATION)
        .count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_memory_space_of_a_large_parameter_is_no_part_of_its_size() {
        // A pointer to global memory, as ptxas records it for sm_120.
        let parameter = Parameter::read(&[0, 0, 0, 0, 2, 0, 0x80, 0x62, 8, 0, 0, 5], 0);
        assert_eq!((parameter.offset, parameter.size), (25216, 8));
    }
}
