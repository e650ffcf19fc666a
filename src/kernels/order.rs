//! Sorting kernels and cutting the list short, while holding as few as that needs.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::ControlFlow;

use super::{Kernel, Options, Stop};

/// With `top`, the rows beyond it are thrown away once there are this many of them.
const MOST_SURPLUS_ROWS: usize = 20_000;

/// The order of a listing. Figures put the worst first, and rows without the figure last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// By demangled name.
    Name,
    /// Most registers first.
    Registers,
    /// Most static shared memory first.
    Shared,
    /// Largest stack first.
    Stack,
    /// Most spills first.
    Spills,
    /// Most machine code first.
    CodeSize,
    /// Lowest occupancy first.
    Occupancy,
}

impl Sort {
    fn apply(self, kernels: &mut [Kernel]) {
        match self {
            Self::Name => kernels.sort_by(|a, b| a.demangled.cmp(&b.demangled)),
            Self::Registers => kernels.sort_by_key(|kernel| Reverse(kernel.function.registers)),
            Self::Shared => kernels.sort_by_key(|kernel| Reverse(kernel.function.shared)),
            Self::Stack => kernels.sort_by_key(|kernel| Reverse(kernel.function.stack_size())),
            Self::Spills => kernels.sort_by_key(|kernel| Reverse(kernel.function.spills)),
            Self::CodeSize => kernels.sort_by_key(|kernel| Reverse(kernel.function.code_size)),
            Self::Occupancy => {
                let fraction = |kernel: &Kernel| {
                    kernel
                        .occupancy
                        .map_or(f64::INFINITY, |occupancy| occupancy.fraction)
                };
                kernels.sort_by(|a, b| fraction(a).total_cmp(&fraction(b)));
            }
        }
    }
}

/// Stands between the reader and the caller's visitor.
pub(super) struct Ordering<'a, V> {
    options: &'a Options,
    visit: V,
    visitor_flow: ControlFlow<Stop>,
    unsorted: Vec<Kernel>,
    visited_names: HashSet<String>,
    count: usize,
}

impl<'a, V: FnMut(Kernel) -> ControlFlow<()>> Ordering<'a, V> {
    pub fn new(options: &'a Options, visit: V) -> Self {
        Self {
            options,
            visit,
            visitor_flow: ControlFlow::Continue(()),
            unsorted: Vec::new(),
            visited_names: HashSet::new(),
            count: 0,
        }
    }

    /// Breaks when no more rows are wanted.
    pub fn extend(&mut self, kernels: Vec<Kernel>) -> ControlFlow<Stop> {
        let Some(sort) = self.options.sort else {
            return self.visit_each(kernels);
        };
        self.unsorted.extend(kernels);
        // With distinct names, there is no telling how many rows the top ones take.
        if let Some(top) = self.options.top
            && !self.options.distinct_names
            && self.unsorted.len() > top.saturating_add(MOST_SURPLUS_ROWS)
        {
            sort.apply(&mut self.unsorted);
            self.unsorted.truncate(top);
        }
        ControlFlow::Continue(())
    }

    fn flow(&self) -> ControlFlow<Stop> {
        self.visitor_flow?;
        match self.options.top {
            Some(top) if self.count >= top => ControlFlow::Break(Stop::Full),
            _ => ControlFlow::Continue(()),
        }
    }

    fn visit_each(&mut self, kernels: Vec<Kernel>) -> ControlFlow<Stop> {
        for kernel in kernels {
            self.flow()?;
            if self.options.distinct_names
                && !self.visited_names.insert(kernel.function.name.clone())
            {
                continue;
            }
            self.count += 1;
            self.visitor_flow = (self.visit)(kernel).map_break(|()| Stop::ByVisitor);
        }
        self.flow()
    }

    /// Visits the rows that were held back, and gives the count of all that were visited.
    pub fn finish(mut self) -> usize {
        if let Some(sort) = self.options.sort {
            let mut kernels = std::mem::take(&mut self.unsorted);
            sort.apply(&mut kernels);
            let _ = self.visit_each(kernels);
        }
        self.count
    }
}
