//! The containers of one binary against a list of requirements.

use super::Scope;
use super::cell::{self, Cell, Criteria};
use super::relevance::{Relevance, is_loose};
use super::tally::{Tally, Witness};
use crate::arch::Requirement;
use crate::container::Container;
use crate::error::Result;
use crate::input::{ContainerRef, Task};
use crate::select::Fix;

/// One row for each container, and one column for each requirement.
pub(crate) struct Grid<'a> {
    rows: Vec<Row<'a>>,
}

pub(crate) struct Row<'a> {
    pub container: &'a Container,
    pub relevance: Relevance,
    /// How many containers that are alike it stands for.
    pub copies: usize,
    /// `None` where the requirement is not about it, and an error where it could not be read.
    cells: Vec<Result<Option<Cell>>>,
}

impl Row<'_> {
    pub fn cell(&self, column: usize) -> Option<&Cell> {
        self.cells[column].as_ref().ok()?.as_ref()
    }

    /// Whether it is a source file without kernels. nvcc's link stub is no source file.
    pub fn is_bystander(&self) -> bool {
        self.relevance == Relevance::Empty && !self.container.is_device_linked
    }

    pub fn replace_cell(&mut self, column: usize, cell: Cell) {
        self.cells[column] = Ok(Some(cell));
    }

    /// Makes a requirement not about this row, and gives the cell that it had.
    pub fn excuse(&mut self, column: usize) -> Option<Cell> {
        std::mem::replace(&mut self.cells[column], Ok(None)).ok()?
    }

    /// What would mend a cell that is not met.
    pub fn fix(&self, cell: &Cell, requirement: &Requirement) -> Option<Fix> {
        if cell.is_met() {
            return None;
        }
        Fix::of(cell.selection.why(), requirement, self.container)
    }
}

impl<'a> Grid<'a> {
    /// Judges the containers of one binary, and reports those that cannot be read.
    pub fn judge(
        task: &Task<'_>,
        containers: &[ContainerRef<'a>],
        requirements: &[Requirement],
        criteria: Criteria<'_>,
    ) -> Self {
        let plain: Vec<&Container> = containers.iter().map(|container| container.get()).collect();
        decode_ahead(task, &plain, requirements, criteria);
        let grid = Self::judge_decoded(&plain, requirements, criteria);
        for (row, container) in grid.rows.iter().zip(containers) {
            let errors = row.cells.iter().filter_map(|cell| cell.as_ref().err());
            for error in errors.chain(container.damage_in_code()) {
                task.report(error.clone().in_file(container.location()));
            }
        }
        grid
    }

    pub(super) fn judge_decoded(
        containers: &[&'a Container],
        requirements: &[Requirement],
        criteria: Criteria<'_>,
    ) -> Self {
        let mut rows = Vec::with_capacity(containers.len());
        for (&container, relevance) in containers.iter().zip(Relevance::of_all(containers)) {
            rows.push(Row {
                container,
                relevance,
                copies: 1,
                cells: Vec::with_capacity(requirements.len()),
            });
        }

        let linked: Vec<_> = containers
            .iter()
            .copied()
            .filter(|container| !is_loose(container))
            .collect();
        for requirement in requirements {
            let linked_rows = rows.iter_mut().filter(|row| !is_loose(row.container));
            for (row, cell) in linked_rows.zip(cell::judge(&linked, requirement, criteria)) {
                row.cells.push(cell);
            }
            for row in rows.iter_mut().filter(|row| is_loose(row.container)) {
                row.cells
                    .extend(cell::judge(&[row.container], requirement, criteria));
            }
        }
        Self { rows }
    }

    pub fn rows(&self) -> &[Row<'a>] {
        &self.rows
    }

    pub fn rows_mut(&mut self) -> &mut [Row<'a>] {
        &mut self.rows
    }

    /// Leaves out of the verdict each row for which `is_kept` gives false.
    pub fn retain_rows(&mut self, mut is_kept: impl Iterator<Item = bool>) {
        self.rows.retain(|_| is_kept.next() == Some(true));
    }

    /// The cells of one column whose containers are required, each with the number of its row.
    pub fn required_cells(&self, column: usize) -> impl Iterator<Item = (usize, &Cell)> {
        let required = self
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| row.relevance == Relevance::Required);
        required.filter_map(move |(number, row)| Some((number, row.cell(column)?)))
    }

    /// The required container that comes nearest to meeting a requirement.
    pub fn best_required(&self, column: usize, requirement: &Requirement) -> Option<Witness> {
        self.best(column, requirement, |relevance| {
            relevance == Relevance::Required
        })
    }

    /// The same, among the containers that are not required.
    pub(super) fn best_of_pool(&self, column: usize, requirement: &Requirement) -> Option<Witness> {
        self.best(column, requirement, |relevance| {
            relevance != Relevance::Required
        })
    }

    fn best(
        &self,
        column: usize,
        requirement: &Requirement,
        is_eligible: impl Fn(Relevance) -> bool,
    ) -> Option<Witness> {
        let mut best: Option<Witness> = None;
        for row in self.rows.iter().filter(|row| is_eligible(row.relevance)) {
            if let Some(cell) = row.cell(column) {
                let witness = Witness::new(row, cell, requirement);
                if best
                    .as_ref()
                    .is_none_or(|best| witness.is_better_than(best))
                {
                    best = Some(witness);
                }
            }
        }
        best
    }

    /// What the required containers give for one requirement.
    pub(super) fn tally(&self, column: usize, requirement: &Requirement, scope: Scope) -> Tally {
        let mut tally = Tally::default();
        if scope == Scope::File {
            if let Some(best) = self.best_required(column, requirement) {
                tally.count_witness(&best);
            }
            return tally;
        }

        for row in self
            .rows
            .iter()
            .filter(|row| row.relevance == Relevance::Required)
        {
            match &row.cells[column] {
                Ok(Some(cell)) => tally.count(row, cell),
                Ok(None) => {}
                Err(_) => tally.total += row.copies,
            }
        }
        if tally.total > 0 {
            for row in self.rows.iter().filter(|row| row.is_bystander()) {
                if let Some(cell) = row.cell(column) {
                    tally.count_bystander(row, cell);
                }
            }
        }
        tally
    }
}

/// Containers keep what they decode, so doing that in parallel first makes the judging instant.
fn decode_ahead(
    task: &Task<'_>,
    containers: &[&Container],
    requirements: &[Requirement],
    criteria: Criteria<'_>,
) {
    let largest_image = |container: &&&Container| container.largest_image_size();
    let judge_alone = |container: &&&Container| {
        Grid::judge_decoded(&[container], requirements, criteria);
    };
    task.session
        .for_each(containers.iter(), largest_image, judge_alone, |_, ()| {});
}
