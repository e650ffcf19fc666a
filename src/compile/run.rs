//! What the files of one run share, and what can be told only of all of them.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::maker::Maker;
use super::{Options, Report, Unserved};
use crate::arch::Requirement;
use crate::coverage::{Coverage, Criteria, Grid, Hindrance, Jit, Scope};
use crate::input::{ContainerRef, Task};
use crate::location::Location;

pub(super) struct Run<'a> {
    pub maker: Maker<'a>,
    paths: Vec<PathBuf>,
    requirements: Vec<Requirement>,
    /// Of the input as it is. It answers for the paths that have no container which must serve.
    coverage: Mutex<Coverage>,
}

impl<'a> Run<'a> {
    pub fn new(task: &Task<'_>, maker: Maker<'a>) -> Self {
        let gpus = maker.builder.options.gpus.iter();
        let requirements: Vec<_> = gpus.map(Requirement::from).collect();
        let coverage = Coverage::new(&requirements, Scope::Container, task.paths.len());
        Self {
            maker,
            paths: task.paths.clone(),
            requirements,
            coverage: Mutex::new(coverage),
        }
    }

    pub fn options(&self) -> &'a Options {
        self.maker.builder.options
    }

    fn coverage(&self) -> MutexGuard<'_, Coverage> {
        self.coverage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Judges some containers of the file that `task` reads, and records that.
    pub fn judge<'c>(&self, task: &Task<'_>, containers: &[ContainerRef<'c>]) -> Grid<'c> {
        let criteria = Criteria {
            driver: self.options().driver.as_ref(),
            jit: Jit::Refused,
            ..Criteria::RUNS
        };
        let grid = Grid::judge(task, containers, &self.requirements, criteria);
        for (path_index, path) in self.paths.iter().enumerate() {
            if *path == task.paths[0] {
                self.coverage().add(path_index, &grid);
            }
        }
        grid
    }

    /// Adds what can be told only of whole paths.
    pub fn conclude(&self, report: &mut Report) {
        let coverage = self.coverage();
        for (column, gpu) in self.options().gpus.iter().enumerate() {
            let verdict = coverage.verdict(column);
            if verdict.absence.is_some() {
                report.gpus_without_code.push(gpu.clone());
            }
            for pool in &verdict.pools {
                if !pool.best.cell.is_met() {
                    report.unserved.push(Unserved {
                        location: Location::new(&self.paths[pool.path_index]),
                        container: None,
                        gpu: gpu.clone(),
                        hindrance: Hindrance::NotRegistered(pool.best.cell.selection.why().clone()),
                    });
                }
            }
        }
    }
}
