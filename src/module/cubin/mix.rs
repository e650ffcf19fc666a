//! The instruction mix of each function of a cubin, with the functions that it calls.

use std::cell::{LazyCell, OnceCell};
use std::ops::Range;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use object::elf::STT_FUNC;

use super::routines::listed_externs;
use super::{Cubin, CubinFunction, header};
use crate::module::body::sass::{Call, Encoding, count_instructions};
use crate::module::body::{InstructionMix, is_printf_or_assert};

/// What a function can reach in its own section, and the indices of the others that it calls.
#[derive(Default)]
struct OwnCode {
    mix: InstructionMix,
    callees: Vec<usize>,
}

/// Where a call leads.
enum Callee {
    InSection { offset: u64 },
    Function(usize),
    PrintfOrAssert,
    PointerOrExtern,
    Unknown,
}

/// What it takes to follow an absolute call. Only separately compiled code has any.
struct CallTargets {
    function_by_section: HashMap<usize, usize>,
    /// By the section and the offset of the instruction.
    symbol_by_place: HashMap<(usize, u64), u32>,
}

/// One section's code, divided among its function and the device functions that follow it there.
///
/// Without separate compilation, ptxas copies in those that are called, and may add each one whose
/// address is taken anywhere.
struct Parts<'a> {
    /// Where each but the first starts, in order.
    later_starts: &'a [u64],
    code_size: usize,
}

impl Parts<'_> {
    fn index_at(&self, offset: u64) -> usize {
        self.later_starts.partition_point(|&start| start <= offset)
    }

    fn range(&self, index: usize) -> Range<usize> {
        let end_of = |index: usize| match self.later_starts.get(index) {
            Some(&next) => next.min(self.code_size as u64) as usize,
            None => self.code_size,
        };
        index.checked_sub(1).map_or(0, end_of)..end_of(index)
    }
}

impl Cubin<'_> {
    /// One for each of [`functions`](Self::functions). `None` where the opcodes are not known.
    pub(in crate::module) fn instruction_mixes(&self) -> Option<Vec<InstructionMix>> {
        let sm = header::sm_in_flags(&self.elf.header).number;
        if Encoding::of(sm)? != Encoding::Volta {
            return None;
        }
        let targets = OnceCell::new();
        let later_starts = self.later_starts_by_section();
        let mut own = Vec::with_capacity(self.functions.len());
        for function in &self.functions {
            let section = self.section_of_function(function);
            let starts = section.and_then(|section| later_starts.get(&section));
            let parts = Parts {
                later_starts: starts.map_or(&[][..], Vec::as_slice),
                code_size: function.code.len(),
            };
            own.push(self.own_code(function, &parts, sm, &targets));
        }
        let mixes = (0..own.len()).map(|index| with_callees(&own, index));
        Some(mixes.collect())
    }

    fn later_starts_by_section(&self) -> HashMap<usize, Vec<u64>> {
        let mut by_section: HashMap<usize, Vec<u64>> = HashMap::new();
        for symbol in &self.symbols {
            if symbol.kind == STT_FUNC
                && symbol.value > 0
                && let Some(section) = symbol.section_index()
            {
                by_section.entry(section).or_default().push(symbol.value);
            }
        }
        for starts in by_section.values_mut() {
            starts.sort_unstable();
        }
        by_section
    }

    /// A function whose address is only taken is no callee, and neither is a kernel that it launches.
    fn own_code(
        &self,
        function: &CubinFunction<'_>,
        parts: &Parts<'_>,
        sm: u32,
        targets: &OnceCell<CallTargets>,
    ) -> OwnCode {
        let mut own = OwnCode::default();
        let mut is_counted = vec![false; parts.later_starts.len() + 1];
        let mut pending = vec![0];
        let externs_are_known = LazyCell::new(|| self.lists_only_printf_or_assert(function));
        while let Some(part) = pending.pop() {
            if std::mem::replace(&mut is_counted[part], true) {
                continue;
            }
            let (mix, calls) = count_instructions(function.code, parts.range(part), sm);
            own.mix.add(&mix);
            for call in calls {
                match self.callee_of(call, function, targets) {
                    Callee::InSection { offset } => pending.push(parts.index_at(offset)),
                    Callee::Function(index) => own.callees.push(index),
                    Callee::PrintfOrAssert => {}
                    Callee::PointerOrExtern => own.mix.has_unread_calls |= !*externs_are_known,
                    Callee::Unknown => own.mix.has_unread_calls = true,
                }
            }
        }
        own
    }

    fn callee_of(
        &self,
        call: Call,
        caller: &CubinFunction<'_>,
        targets: &OnceCell<CallTargets>,
    ) -> Callee {
        match call {
            Call::Near { target } => Callee::InSection { offset: target },
            Call::PointerOrExtern => Callee::PointerOrExtern,
            Call::Pointer => Callee::Unknown,
            Call::Relocated { offset } => {
                let targets = targets.get_or_init(|| self.call_targets());
                self.relocated_callee(offset, caller, targets)
                    .unwrap_or(Callee::Unknown)
            }
        }
    }

    fn relocated_callee(
        &self,
        offset: u64,
        caller: &CubinFunction<'_>,
        targets: &CallTargets,
    ) -> Option<Callee> {
        let section = self.section_of_function(caller)?;
        let symbol_index = *targets.symbol_by_place.get(&(section, offset))?;
        let symbol = self.symbol_at(symbol_index)?;
        let home = symbol.section_index();
        if home == Some(section) {
            let offset = symbol.value;
            return Some(Callee::InSection { offset });
        }
        match home.and_then(|home| targets.function_by_section.get(&home)) {
            Some(&index) => Some(Callee::Function(index)),
            None if self.is_printf_or_assert(symbol_index) => Some(Callee::PrintfOrAssert),
            None => None,
        }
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
