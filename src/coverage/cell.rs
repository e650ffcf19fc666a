//! One container against one requirement.

use super::by_label;
use crate::arch::{Driver, Gpu, MinDriver, Platform, Requirement, Sm, Suffix};
use crate::container::Container;
use crate::error::Result;
use crate::select::{Outcome, Policy, Query, Reason, Selection, link_unit};

/// What it takes to meet a requirement.
#[derive(Clone, Copy)]
pub(crate) struct Criteria<'a> {
    pub driver: Option<&'a Driver>,
    pub policy: Policy,
    pub jit: Jit,
    pub matching: Matching,
}

/// Whether PTX meets a requirement for machine code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jit {
    Accepted,
    Refused,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Matching {
    /// Any image that the GPU can use will do.
    Compatible,
    /// The image must have the requirement's own label.
    Exact,
}

impl<'a> Criteria<'a> {
    /// The code must run in some way, on a driver that is new enough.
    pub const RUNS: Self = Self {
        driver: None,
        policy: Policy::Load,
        jit: Jit::Accepted,
        matching: Matching::Compatible,
    };

    pub fn query(&self, gpu: &'a Gpu) -> Query<'a> {
        Query {
            gpu,
            driver: self.driver,
            policy: self.policy,
        }
    }
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Met,
    /// Met, but only by linking each time that the program starts.
    LinkedAtLoad,
    Uncertain,
    Gap,
}

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub status: Status,
    pub selection: Selection,
    /// The images that the status rests on. A family's GPUs may take different ones.
    pub images: Vec<usize>,
}

impl Cell {
    pub fn new(status: Status, selection: Selection) -> Self {
        Self {
            status,
            images: Vec::from_iter(selection.index),
            selection,
        }
    }

    pub fn gap(reason: Reason) -> Self {
        Self::new(Status::Gap, Selection::new(Outcome::None, None, reason))
    }

    pub fn from_selection(selection: Selection, container: &Container, jit: Jit) -> Self {
        let is_met = match selection.worst {
            Outcome::Native | Outcome::Link => true,
            Outcome::Jit => jit == Jit::Accepted,
            _ => false,
        };
        match selection.outcome {
            _ if is_met && container.is_device_linked && selection.worst != Outcome::Native => {
                Self::new(Status::LinkedAtLoad, selection)
            }
            _ if is_met => Self::new(Status::Met, selection),
            Outcome::Uncertain => Self::new(Status::Uncertain, selection),
            Outcome::Jit => Self::new(Status::Gap, selection.where_jit_is_refused()),
            _ => Self::new(Status::Gap, selection),
        }
    }

    pub fn is_met(&self) -> bool {
        self.status <= Status::LinkedAtLoad
    }

    /// The worse of two cells, resting on the images of both.
    fn and(self, other: Self) -> Self {
        let (mut worse, better) = if other.status > self.status {
            (other, self)
        } else {
            (self, other)
        };
        worse.images.extend(better.images);
        worse.images.sort_unstable();
        worse.images.dedup();
        worse
    }
}

/// One cell for each of `containers`, which are linked together. It is `None` where the
/// requirement is not about that container.
pub(super) fn judge(
    containers: &[&Container],
    requirement: &Requirement,
    criteria: Criteria<'_>,
) -> Vec<Result<Option<Cell>>> {
    let names_gpus = matches!(
        requirement,
        Requirement::Machine(Sm {
            suffix: Suffix::Plain | Suffix::Family,
            ..
        }) | Requirement::Amd(_)
    );
    let names_gpus = names_gpus && requirement.is_machine_code();
    let mut cells = if names_gpus && criteria.matching == Matching::Compatible {
        let cells = by_selection(containers, requirement, criteria);
        cells.into_iter().map(|cell| cell.map(Some)).collect()
    } else {
        by_label::judge(containers, requirement, criteria)
    };

    let vendor = requirement.gpu().vendor();
    for (container, cell) in containers.iter().zip(&mut cells) {
        if !container.is_for(vendor) {
            *cell = Ok(None);
        }
    }
    cells
}

/// Asks what each GPU that the requirement stands for would take.
fn by_selection(
    containers: &[&Container],
    requirement: &Requirement,
    criteria: Criteria<'_>,
) -> Vec<Result<Cell>> {
    let gpus = requirement.gpus();
    let mut cells = on_gpu(containers, &gpus[0], criteria);
    for gpu in &gpus[1..] {
        if !is_newer_than_driver(gpu, criteria.driver) {
            let pairs = cells.into_iter().zip(on_gpu(containers, gpu, criteria));
            cells = pairs.map(|(so_far, next)| Ok(so_far?.and(next?))).collect();
        }
    }
    cells
}

fn on_gpu(containers: &[&Container], gpu: &Gpu, criteria: Criteria<'_>) -> Vec<Result<Cell>> {
    let selections = link_unit::select_all(containers, criteria.query(gpu));
    let mut cells = Vec::with_capacity(containers.len());
    for (container, selection) in containers.iter().zip(selections) {
        cells.push(
            selection.map(|selection| Cell::from_selection(selection, container, criteria.jit)),
        );
    }
    cells
}

/// A family does not fail for a member that the driver has never heard of.
fn is_newer_than_driver(gpu: &Gpu, driver: Option<&Driver>) -> bool {
    let (Some(hardware), Some(driver)) = (gpu.hardware(), driver) else {
        return false;
    };
    MinDriver::of_cuda(hardware.first_toolkit).is_met_by(driver, Platform::Linux) == Some(false)
}
