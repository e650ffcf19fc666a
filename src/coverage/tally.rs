//! Adding cells up. Every sum here is the same in any order.

use std::collections::{BTreeMap, BTreeSet};

use super::cell::{Cell, Status};
use super::grid::Row;
use super::relevance::Relevance;
use crate::arch::{MinDriver, Platform, Requirement};
use crate::module::Label;
use crate::select::{Fix, Outcome};

/// What some containers give for one requirement.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub total: usize,
    pub met: usize,
    pub uncertain: usize,
    /// The source files without kernels that lie beside them. They are never a gap.
    pub bystanders: usize,
    /// How many containers meet it with each label.
    pub labels: BTreeMap<Label, usize>,
    /// The worst way in which those that are no gap run.
    pub worst: Option<Outcome>,
    min_driver_of_met: Option<MinDriver>,
    min_driver_of_uncertain: Option<MinDriver>,
    platform: Platform,
}

impl Tally {
    /// The containers that run on some driver at least.
    pub fn may_run(&self) -> usize {
        self.met + self.uncertain
    }

    /// The oldest driver on which all the containers that meet the requirement run.
    pub fn min_driver(&self) -> Option<MinDriver> {
        Some(self.min_driver_of_met?.on(self.platform))
    }

    /// The same, for the uncertain containers too.
    pub fn min_driver_with_uncertain(&self) -> Option<MinDriver> {
        self.min_driver_of_met.max(self.min_driver_of_uncertain)
    }

    pub(super) fn count(&mut self, row: &Row<'_>, cell: &Cell) {
        self.count_cell(cell, &Served::new(row, cell), row.copies);
    }

    pub(super) fn count_witness(&mut self, witness: &Witness) {
        self.count_cell(&witness.cell, &witness.served, 1);
    }

    pub(super) fn count_bystander(&mut self, row: &Row<'_>, cell: &Cell) {
        self.bystanders += row.copies;
        if cell.is_met() {
            self.count_labels(&Served::new(row, cell), row.copies);
        }
    }

    fn count_cell(&mut self, cell: &Cell, served: &Served, copies: usize) {
        let min_driver = cell.selection.min_driver;
        self.total += copies;
        match cell.status {
            Status::Met | Status::LinkedAtLoad => {
                self.met += copies;
                self.worst = self.worst.max(Some(cell.selection.worst));
                self.min_driver_of_met = self.min_driver_of_met.max(min_driver);
                self.platform = self.platform.max(served.platform);
                self.count_labels(served, copies);
            }
            Status::Uncertain => {
                self.uncertain += copies;
                self.worst = self.worst.max(Some(Outcome::Uncertain));
                self.min_driver_of_uncertain = self.min_driver_of_uncertain.max(min_driver);
            }
            Status::Gap => {}
        }
    }

    fn count_labels(&mut self, served: &Served, copies: usize) {
        for label in &served.labels {
            *self.labels.entry(label.clone()).or_default() += copies;
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.total += other.total;
        self.met += other.met;
        self.uncertain += other.uncertain;
        self.bystanders += other.bystanders;
        for (label, count) in &other.labels {
            *self.labels.entry(label.clone()).or_default() += count;
        }
        self.worst = self.worst.max(other.worst);
        self.min_driver_of_met = self.min_driver_of_met.max(other.min_driver_of_met);
        self.min_driver_of_uncertain = self
            .min_driver_of_uncertain
            .max(other.min_driver_of_uncertain);
        self.platform = self.platform.max(other.platform);
    }
}

/// What a cell's images are.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Served {
    labels: BTreeSet<Label>,
    platform: Platform,
}

impl Served {
    fn new(row: &Row<'_>, cell: &Cell) -> Self {
        let mut served = Self::default();
        for &index in &cell.images {
            let image = &row.container.images[index];
            served.labels.insert(image.label.clone());
            served.platform = served.platform.max(image.platform());
        }
        served
    }
}

/// The one container that speaks for several, kept apart from its file.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    pub relevance: Relevance,
    pub cell: Cell,
    pub fix: Option<Fix>,
    served: Served,
}

impl Witness {
    pub(super) fn new(row: &Row<'_>, cell: &Cell, requirement: &Requirement) -> Self {
        Self {
            relevance: row.relevance,
            cell: cell.clone(),
            fix: row.fix(cell, requirement),
            served: Served::new(row, cell),
        }
    }

    pub(super) fn is_better_than(&self, other: &Self) -> bool {
        self.rank() < other.rank()
    }

    /// Lower is better. The last parts only break ties, so that the order of files cannot.
    fn rank(&self) -> impl Ord {
        let selection = &self.cell.selection;
        (
            self.relevance,
            self.cell.status,
            selection.worst,
            selection.min_driver,
            &self.served,
            selection.why(),
        )
    }
}
