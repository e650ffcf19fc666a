//! Which containers count, and whether a GPU runs them.
//!
//! This is the only place that answers it. `check`, `resolve`, `summary`, `diff` and `prune` all
//! ask here, so they cannot disagree.
//!
//! Each path that is given is a build of its own, and is judged by its most relevant containers
//! for the GPU's vendor; see [`Relevance`]. A binary is judged alone, and verdicts are drawn only
//! at the end. So the order of files never matters, nor how directories and packages group them.

mod by_label;
mod cell;
pub(crate) mod cure;
mod defect;
mod grid;
mod hindrance;
pub(crate) mod kernels;
pub(crate) mod origin;
mod relevance;
mod survey;
mod tally;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::arch::{Requirement, Vendor};
pub(crate) use by_label::best_labelled;
pub(crate) use cell::{Cell, Criteria, Jit, Matching, Status};
pub use defect::{Defect, DefectiveKernel};
pub(crate) use grid::Grid;
pub use hindrance::Hindrance;
pub use relevance::Relevance;
pub(crate) use relevance::is_loose;
pub use survey::{GpuSupport, Support};
pub(crate) use survey::{Survey, gpus_to_ask};
pub(crate) use tally::{Tally, Witness};

/// What must meet a requirement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scope {
    /// Every container, since each is the code of one source file.
    #[default]
    Container,
    /// Some container of each file or static library.
    File,
    /// Every container, and in it every kernel that has a body in any image.
    Kernel,
}

/// What has been recorded of every binary so far.
pub(crate) struct Coverage {
    requirements: Vec<Requirement>,
    scope: Scope,
    paths: Vec<PathCoverage>,
    /// Whether any container has something to launch or to link, for any vendor.
    has_code: bool,
}

#[derive(Clone, Default)]
struct PathCoverage {
    /// For each vendor, how many containers there are of each relevance.
    containers: BTreeMap<Vendor, BTreeMap<Relevance, usize>>,
    /// For each requirement, what the required containers give.
    required: Vec<Tally>,
    /// For each requirement, the best that any other container offers.
    pools: Vec<Option<Witness>>,
}

/// The answer for one requirement, over all paths.
#[derive(Default)]
pub(crate) struct Verdict<'a> {
    /// A path that is judged as a pool counts as one container.
    pub tally: Tally,
    pub pools: Vec<Pool<'a>>,
    /// Why nothing proves the requirement, though no container fails it.
    pub absence: Option<Absence>,
}

/// A path that has no required container, so that one which meets the requirement is enough.
pub(crate) struct Pool<'a> {
    pub path_index: usize,
    pub size: usize,
    pub best: &'a Witness,
}

/// What the input lacks altogether.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Absence {
    /// There is code, but none of this vendor's that could meet it.
    VendorCode,
    /// There is code, but this vendor's containers have no kernels or variables.
    VendorKernels,
    /// No container has a kernel or a variable, and none would load either.
    AnyKernels,
}

impl Verdict<'_> {
    pub fn is_met(&self) -> bool {
        self.absence.is_none() && self.tally.met == self.tally.total
    }

    /// Whether some path holds only embedded or bare code.
    pub fn is_pooled(&self) -> bool {
        self.pools
            .iter()
            .any(|pool| pool.best.relevance != Relevance::Empty)
    }

    /// Whether this path is a pool that meets the requirement.
    pub fn has_met_pool_at(&self, path_index: usize) -> bool {
        self.pools
            .iter()
            .any(|pool| pool.path_index == path_index && pool.best.cell.is_met())
    }

    /// Whether nothing at all would be lost, though nothing proves the requirement either.
    pub fn has_nothing_to_lose(&self) -> bool {
        self.absence == Some(Absence::AnyKernels)
    }
}

impl Coverage {
    pub fn new(requirements: &[Requirement], scope: Scope, path_count: usize) -> Self {
        let path = PathCoverage {
            containers: BTreeMap::new(),
            required: vec![Tally::default(); requirements.len()],
            pools: vec![None; requirements.len()],
        };
        Self {
            requirements: requirements.to_vec(),
            scope,
            paths: vec![path; path_count],
            has_code: false,
        }
    }

    /// Records one binary, which was judged against the same requirements.
    pub fn add(&mut self, path_index: usize, grid: &Grid<'_>) {
        let path = &mut self.paths[path_index];
        for row in grid.rows() {
            self.has_code |= row.relevance != Relevance::Empty;
            for vendor in Vendor::ALL {
                if row.container.is_for(vendor) {
                    let counts = path.containers.entry(vendor).or_default();
                    *counts.entry(row.relevance).or_default() += row.copies;
                }
            }
        }
        for (column, requirement) in self.requirements.iter().enumerate() {
            path.required[column].merge(&grid.tally(column, requirement, self.scope));
            if let Some(witness) = grid.best_of_pool(column, requirement) {
                let pool = &mut path.pools[column];
                if pool
                    .as_ref()
                    .is_none_or(|best| witness.is_better_than(best))
                {
                    *pool = Some(witness);
                }
            }
        }
    }

    /// The relevance of the containers that decide a path's verdicts for one vendor's GPUs.
    pub fn deciding(&self, path_index: usize, vendor: Vendor) -> Option<Relevance> {
        let counts = self.paths[path_index].containers.get(&vendor)?;
        let (&most_relevant, _) = counts.first_key_value()?;
        // A container without kernels says nothing about those that have some.
        if most_relevant == Relevance::Empty && self.has_code {
            return None;
        }
        Some(most_relevant)
    }

    /// How many embedded and bare containers of a path are left out of its verdicts.
    pub fn loose_left_out(&self, path_index: usize) -> usize {
        let mut left_out = 0;
        for counts in self.paths[path_index].containers.values() {
            if counts.contains_key(&Relevance::Required) {
                for relevance in [Relevance::Optional, Relevance::Fragment] {
                    left_out += counts.get(&relevance).unwrap_or(&0);
                }
            }
        }
        left_out
    }

    /// The verdict on the requirement in this column, from all that has been added.
    pub fn verdict(&self, column: usize) -> Verdict<'_> {
        let vendor = self.requirements[column].gpu().vendor();
        let mut verdict = Verdict::default();
        for (path_index, path) in self.paths.iter().enumerate() {
            let Some(deciding) = self.deciding(path_index, vendor) else {
                continue;
            };
            if deciding == Relevance::Required {
                verdict.tally.merge(&path.required[column]);
                continue;
            }
            let Some(best) = &path.pools[column] else {
                continue;
            };
            // Nothing is lost when a container without kernels does not load.
            let is_harmless = deciding == Relevance::Empty && !best.cell.is_met();
            if best.relevance == deciding && !is_harmless {
                verdict.tally.count_witness(best);
                let size = path.containers[&vendor][&deciding];
                verdict.pools.push(Pool {
                    path_index,
                    size,
                    best,
                });
            }
        }
        if verdict.tally.total == 0 {
            verdict.absence = Some(self.absence(vendor));
        }
        verdict
    }

    fn absence(&self, vendor: Vendor) -> Absence {
        let counts = self
            .paths
            .iter()
            .filter_map(|path| path.containers.get(&vendor));
        let most_relevant = counts.filter_map(|counts| counts.keys().next()).min();
        match most_relevant {
            _ if !self.has_code => Absence::AnyKernels,
            Some(Relevance::Empty) => Absence::VendorKernels,
            _ => Absence::VendorCode,
        }
    }
}
