//! The instruction mix of each function of a cubin, with the functions that it calls.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::routines::listed_externs;
use super::{Cubin, CubinFunction, header};
use crate::module::body::sass::{Call, Encoding, count_instructions};
use crate::module::body::{InstructionMix, is_printf_or_assert};

/// A function's own instructions, and the indices of the functions that it calls.
struct OwnCode {
    mix: InstructionMix,
    callees: Vec<usize>,
}

/// What it takes to follow an absolute call. Only separately compiled code has any.
struct CallTargets {
    function_by_section: HashMap<usize, usize>,
    /// By the section and the offset of the instruction.
    symbol_by_place: HashMap<(usize, u64), u32>,
}

impl Cubin<'_> {
    /// One for each of [`functions`](Self::functions). `None` where the opcodes are not known.
    pub(in crate::module) fn instruction_mixes(&self) -> Option<Vec<InstructionMix>> {
        if Encoding::of(header::sm_in_flags(&self.elf.header).number)? != Encoding::Volta {
            return None;
        }
        let targets = OnceCell::new();
        let mut own = Vec::with_capacity(self.functions.len());
        for function in &self.functions {
            own.push(self.own_code(function, &targets));
        }
        let mixes = (0..own.len()).map(|index| with_callees(&own, index));
        Some(mixes.collect())
    }

    /// A function whose address is only taken is no callee, and neither is a kernel that it launches.
    fn own_code(&self, function: &CubinFunction<'_>, targets: &OnceCell<CallTargets>) -> OwnCode {
        let sm = header::sm_in_flags(&self.elf.header).number;
        let (mut mix, calls) = count_instructions(function.code, sm);
        let mut callees = Vec::new();
        for call in calls {
            match call {
                Call::Pointer => mix.has_unread_calls = true,
                Call::PointerOrExtern => {
                    mix.has_unread_calls |= !self.lists_only_printf_or_assert(function);
                }
                Call::Relocated { offset } => {
                    let targets = targets.get_or_init(|| self.call_targets());
                    let symbol = self
                        .section_of_function(function)
                        .and_then(|section| targets.symbol_by_place.get(&(section, offset)));
                    let home = symbol.and_then(|&index| self.symbol_at(index)?.section_index());
                    match home.and_then(|home| targets.function_by_section.get(&home)) {
                        Some(&callee) => callees.push(callee),
                        None if symbol.is_some_and(|&index| self.is_printf_or_assert(index)) => {}
                        None => mix.has_unread_calls = true,
                    }
                }
            }
        }
        OwnCode { mix, callees }
    }

    fn is_printf_or_assert(&self, symbol_index: u32) -> bool {
        self.symbol_at(symbol_index)
            .is_some_and(|symbol| is_printf_or_assert(self.symbol_name(symbol)))
    }

    fn lists_only_printf_or_assert(&self, function: &CubinFunction<'_>) -> bool {
        let externs = listed_externs(function);
        !externs.is_empty() && externs.iter().all(|&index| self.is_printf_or_assert(index))
    }

    fn call_targets(&self) -> CallTargets {
        let function_by_section = self.function_by_section();
        let mut symbol_by_place = HashMap::new();
        for section in &self.elf.sections {
            let target = section.info as usize;
            if let Some(table) = section.relocation_table()
                && function_by_section.contains_key(&target)
            {
                // The calls of a table that cannot be read have no target, and so count as unread.
                let _ = self
                    .elf
                    .header
                    .each_relocation(self.bytes, table, |relocation| {
                        symbol_by_place.insert((target, relocation.offset), relocation.symbol);
                    });
            }
        }
        CallTargets {
            function_by_section,
            symbol_by_place,
        }
    }
}

/// Each function that the one at `index` can reach counts once.
fn with_callees(own: &[OwnCode], index: usize) -> InstructionMix {
    let mut mix = own[index].mix;
    let mut reached = HashSet::new();
    let mut pending = own[index].callees.clone();
    while let Some(callee) = pending.pop() {
        if callee != index && reached.insert(callee) {
            mix.add(&own[callee].mix);
            pending.extend(&own[callee].callees);
        }
    }
    mix
}
