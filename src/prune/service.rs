//! How well one file on disk serves each listed GPU. Pruning does not change that.

use std::collections::BTreeMap;

use super::Warning;
use crate::arch::{Gpu, Requirement};
use crate::coverage::{Coverage, Criteria, Grid, Relevance, Scope, is_loose, kernels};
use crate::input::{Binary, ContainerRef, Task};
use crate::location::Location;
use crate::select::{Outcome, Reason};

pub(super) struct Service {
    gpus: Vec<Gpu>,
    requirements: Vec<Requirement>,
    coverage: Coverage,
    /// For each GPU, the binaries in which required containers need JIT, and how many do.
    by_jit: Vec<Vec<(Location, usize)>>,
    kernel_warnings: Vec<Warning>,
    /// See [`Report::past_last_driver`](super::Report::past_last_driver).
    pub past_last_driver: BTreeMap<Gpu, Reason>,
}

impl Service {
    pub fn new(gpus: &[Gpu]) -> Self {
        let requirements: Vec<_> = gpus.iter().map(Requirement::from).collect();
        Self {
            gpus: gpus.to_vec(),
            coverage: Coverage::new(&requirements, Scope::Container, 1),
            requirements,
            by_jit: vec![Vec::new(); gpus.len()],
            kernel_warnings: Vec::new(),
            past_last_driver: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, task: &Task<'_>, binary: &Binary) {
        // Code that stays as it is must not vouch for the files that are changed.
        if self.gpus.is_empty() || binary.is_in_package() {
            return;
        }
        let (loose, registered): (Vec<_>, Vec<_>) = binary
            .containers()
            .partition(|container| is_loose(container));
        self.judge(task, binary, &registered);

        // Loose containers are many, and count only where none is required.
        let is_decided =
            |gpu: &Gpu| self.coverage.deciding(0, gpu.vendor()) == Some(Relevance::Required);
        if !self.gpus.iter().all(is_decided) {
            self.judge(task, binary, &loose);
        }
    }

    fn judge(&mut self, task: &Task<'_>, binary: &Binary, containers: &[ContainerRef<'_>]) {
        let grid = Grid::judge(task, containers, &self.requirements, Criteria::RUNS);
        self.coverage.add(0, &grid);
        for (column, binaries) in self.by_jit.iter_mut().enumerate() {
            let cells = grid.required_cells(column);
            let by_jit = cells.filter(|(_, cell)| cell.selection.outcome() == Outcome::Jit);
            if let count @ 1.. = by_jit.count() {
                binaries.push((binary.location().clone(), count));
            }
        }
        self.find_hollow_kernels(task, binary, containers, &grid);
        self.find_code_past_last_driver(&grid);
    }

    fn find_code_past_last_driver(&mut self, grid: &Grid<'_>) {
        for (column, gpu) in self.gpus.iter().enumerate() {
            for cell in grid.rows().iter().filter_map(|row| row.cell(column)) {
                let reason = cell.selection.why();
                if matches!(reason, Reason::PastLastDriver { .. }) {
                    self.past_last_driver.insert(gpu.clone(), reason.clone());
                }
            }
        }
    }

    fn find_hollow_kernels(
        &mut self,
        task: &Task<'_>,
        binary: &Binary,
        containers: &[ContainerRef<'_>],
        grid: &Grid<'_>,
    ) {
        let mut taken = Vec::new();
        for (column, gpu) in self.gpus.iter().enumerate() {
            for (row, cell) in grid.required_cells(column) {
                if let Some(index) = cell.selection.running_image() {
                    taken.push((containers[row].image(index), gpu));
                }
            }
        }
        let found = kernels::stale_or_shadowed_in_each(task, &taken);
        for ((_, gpu), kernels) in taken.iter().zip(found) {
            for kernel in kernels {
                let warning = Warning::HollowKernels {
                    gpu: (*gpu).clone(),
                    files: vec![binary.location().clone()],
                    kernels: 1,
                    example: kernel.into(),
                };
                warning.add_to(&mut self.kernel_warnings);
            }
        }
    }

    fn serves(&self, column: usize) -> bool {
        self.coverage.verdict(column).tally.may_run() > 0
    }

    pub fn serves_any(&self) -> bool {
        (0..self.gpus.len()).any(|column| self.serves(column))
    }

    /// Leaves in `gpus` those for which it has nothing.
    pub fn remove_served(&self, gpus: &mut Vec<Gpu>) {
        for (column, served) in self.gpus.iter().enumerate() {
            if self.serves(column) {
                gpus.retain(|gpu| gpu != served);
            }
        }
    }

    /// Adds for each GPU the containers that have nothing for it.
    pub fn count_gaps(&self, gaps: &mut BTreeMap<Gpu, usize>) {
        for (column, gpu) in self.gpus.iter().enumerate() {
            let tally = self.coverage.verdict(column).tally;
            if let count @ 1.. = tally.total - tally.may_run() {
                *gaps.entry(gpu.clone()).or_default() += count;
            }
        }
    }

    /// `file` is the one on disk that holds all that was added.
    pub fn warnings(&self, file: &Location) -> Vec<Warning> {
        let mut warnings = self.kernel_warnings.clone();
        for (column, gpu) in self.gpus.iter().enumerate() {
            let mut by_jit = self.by_jit[column].clone();
            for pool in self.coverage.verdict(column).pools {
                let has_kernels = pool.best.relevance == Relevance::Optional;
                if has_kernels && pool.best.cell.selection.outcome() == Outcome::Jit {
                    by_jit.push((file.clone(), 1));
                }
            }
            for (binary, containers) in by_jit {
                warnings.push(Warning::RunsByJit {
                    gpu: gpu.clone(),
                    files: vec![binary],
                    containers,
                });
            }
        }
        warnings
    }
}
