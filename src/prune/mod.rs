//! Drops the cubins and PTX that the listed GPUs would never take.
//!
//! ```
//! use fatbinkit::edit::Destination;
//! use fatbinkit::{Session, prune};
//!
//! let options = prune::Options::new("8.0".parse()?, Destination::Nowhere);
//! let report = prune::prune(&Session::new(), "samples/demo-1.0-py3-none-any.whl", &options)?;
//!
//! let result = report.result.expect("something in it serves sm_80");
//! assert!(result.new_size < result.old_size);
//! # Ok::<(), fatbinkit::Error>(())
//! ```

pub mod by_label;
mod keep;

use std::collections::BTreeMap;
use std::path::Path;

use crate::arch::{ArchList, Gpu, MinDriver, Requirement};
use crate::codec::Compression;
use crate::coverage::{Coverage, Criteria, Grid, Scope};
use crate::edit::{self, Destination, Draft, EditPlan};
use crate::error::Error;
use crate::input::{Binary, ContainerRef, Task};
use crate::module::Label;
use crate::select::min_driver;
use crate::session::Session;
use keep::KeepRule;

/// What [`prune`] keeps, and where it writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The GPUs that must keep running what they run now, and any PTX to keep.
    pub arch: ArchList,
    /// Where the result goes.
    pub destination: Destination,
    /// Also keep the best PTX for later GPUs.
    pub keep_ptx: bool,
    /// Also recompress what is kept.
    pub compression: Option<Compression>,
}

impl Options {
    /// Keeps only what `arch` needs, stored as it is.
    pub fn new(arch: ArchList, destination: Destination) -> Self {
        Self {
            arch,
            destination,
            keep_ptx: false,
            compression: None,
        }
    }
}

/// What [`prune`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The sizes and the output. `None` if a GPU is unserved, in which case nothing was written.
    pub result: Option<edit::Report>,
    /// The listed GPUs that no container serves.
    pub unserved: Vec<Gpu>,
    /// For the other GPUs, how many containers had nothing for them to begin with.
    pub gaps: BTreeMap<Gpu, usize>,
    /// What became of the images of each kind and target.
    pub targets: BTreeMap<Label, TargetCount>,
    /// The containers that were left alone: embedded, bare or for another vendor.
    pub untouched: usize,
    /// With recompression, the oldest driver that the pruned containers needed before.
    pub min_driver_before: Option<MinDriver>,
    /// Whether the input has any container.
    pub has_device_code: bool,
}

/// The images of one kind and target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TargetCount {
    /// How many stay.
    pub kept: usize,
    /// How many go.
    pub dropped: usize,
    /// The stored bytes of those that go.
    pub dropped_size: u64,
}

/// Prunes the fatbin, bundle, object, library, executable or wheel at `path`.
pub fn prune(
    session: &Session,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Report, Error> {
    if options.arch.is_empty() {
        return Err(Error::invalid("the architecture list is empty"));
    }
    let task = Task::new(session, &[path]);
    let rule = KeepRule::new(options);
    let requirements: Vec<_> = rule.gpus.iter().map(Requirement::from).collect();
    let mut coverage = Coverage::new(&requirements, Scope::Container, 1);
    let mut planner = Planner {
        task: &task,
        rule: &rule,
        compression: options.compression,
        report: Report::default(),
    };

    let draft = Draft::prepare(&task, &options.destination, |binary: &Binary| {
        let containers: Vec<_> = binary.containers().collect();
        // Code that stays as it is must not vouch for the files that are changed.
        if !binary.is_in_package() {
            coverage.add(
                0,
                &Grid::judge(&task, &containers, &requirements, Criteria::RUNS),
            );
        }
        containers
            .into_iter()
            .map(|container| planner.plan(container))
            .collect()
    })?;

    let mut report = planner.report;
    report.has_device_code = task.reading().has_device_code();
    for (column, gpu) in rule.gpus.iter().enumerate() {
        let tally = coverage.verdict(column).tally;
        if tally.may_run() == 0 {
            report.unserved.push(gpu.clone());
        } else if tally.may_run() < tally.total {
            report
                .gaps
                .insert(gpu.clone(), tally.total - tally.may_run());
        }
    }
    if report.unserved.is_empty() {
        report.result = Some(draft.write()?);
    }
    Ok(report)
}

struct Planner<'a> {
    task: &'a Task<'a>,
    rule: &'a KeepRule,
    compression: Option<Compression>,
    report: Report,
}

impl Planner<'_> {
    fn plan(&mut self, container: ContainerRef<'_>) -> EditPlan {
        let mut plan = EditPlan::default();
        if !self.rule.applies_to(&container) {
            self.report.untouched += 1;
            return plan;
        }
        let keeps = self.rule.keeps(&container);
        self.task
            .ok_or_report(container.location(), self.rule.confirm(&container, &keeps));
        for (image, &is_kept) in container.images().zip(&keeps) {
            if !is_kept {
                plan.remove(image.index());
            } else if let Some(compression) = self.compression
                && image.kind().has_selection_rules()
            {
                plan.recompress(image.index(), compression);
            }
        }
        // The editor leaves such a file alone, and says so.
        if !container.file().is_in_package() {
            self.count(container, &keeps);
        }
        plan
    }

    fn count(&mut self, container: ContainerRef<'_>, keeps: &[bool]) {
        for (image, &is_kept) in container.images().zip(keeps) {
            let count = self
                .report
                .targets
                .entry(image.label().clone())
                .or_default();
            if is_kept {
                count.kept += 1;
            } else {
                count.dropped += 1;
                count.dropped_size += image.stored_size();
            }
        }
        if self.compression.is_some() {
            let min_driver = self
                .task
                .ok_or_report(container.location(), min_driver::of_container(&container));
            self.report.min_driver_before = self.report.min_driver_before.max(min_driver.flatten());
        }
    }
}
