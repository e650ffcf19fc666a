//! Keeps images by their labels alone, as NVIDIA's nvprune does.
//!
//! Nothing here asks what a GPU would take, so the result may no longer run where the input did:
//! `sm_86` drops the `sm_80` cubin that an 8.6 GPU uses. [`prune`](super::prune) never does that.
//!
//! ```
//! use fatbinkit::arch::{Requirement, Sm};
//! use fatbinkit::edit::Destination;
//! use fatbinkit::{Session, prune::by_label};
//!
//! let labels = vec![Requirement::Machine(Sm::plain(90))];
//! let options = by_label::Options::new(labels, Destination::Nowhere);
//! let report = by_label::prune(&Session::new(), "samples/libdemo.so", &options)?;
//!
//! assert_eq!((report.kept, report.emptied.len()), (1, 1));
//! # Ok::<(), fatbinkit::Error>(())
//! ```

use std::path::Path;

use crate::arch::runs_on::{self, Fit};
use crate::arch::{Requirement, Sm, Suffix};
use crate::container::{Format, Image};
use crate::coverage::is_loose;
use crate::edit::{self, Destination, EditPlan, Editor, FileEdit};
use crate::error::Error;
use crate::input::{Binary, ContainerInfo, ContainerRef, Task};
use crate::location::Location;
use crate::module::Kind;
use crate::session::Session;

/// What [`prune`] keeps, and where it writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The labels to keep. Kind and suffix must match.
    pub labels: Vec<Requirement>,
    /// Where the result goes.
    pub destination: Destination,
    /// For a label of machine code, also keep every cubin and PTX that its GPU can use.
    pub keep_usable: bool,
    /// Drop the cubins that must still be linked, whatever their label.
    pub drop_relocatable_cubins: bool,
}

impl Options {
    /// Keeps just the images with these labels.
    pub fn new(labels: Vec<Requirement>, destination: Destination) -> Self {
        Self {
            labels,
            destination,
            keep_usable: false,
            drop_relocatable_cubins: false,
        }
    }

    fn keeps(&self, image: &Image) -> Result<bool, Error> {
        if self.drop_relocatable_cubins && image.kind() == Kind::Cubin && image.is_relocatable()? {
            return Ok(false);
        }
        Ok(self.labels.iter().any(|label| self.matches(image, label)))
    }

    fn matches(&self, image: &Image, label: &Requirement) -> bool {
        let (Requirement::Machine(wanted), Some(sm)) = (label, image.sm()) else {
            return image.label().is_named_by(label);
        };
        let is_usable = |fit| self.keep_usable && fit == Fit::Yes && is_allowed_by(sm, *wanted);
        match image.kind() {
            Kind::Cubin => sm == *wanted || is_usable(runs_on::cubin(sm, wanted.number, None)),
            Kind::Ptx => is_usable(runs_on::ptx(sm, wanted.number)),
            Kind::LtoIr => false,
            // No label names Tile IR and unknown kinds, so they go with machine code.
            _ => sm == *wanted || is_usable(runs_on::ptx(sm, wanted.number)),
        }
    }
}

/// Code for one GPU alone stays only when the label has that suffix too.
fn is_allowed_by(image: Sm, wanted: Sm) -> bool {
    image.suffix != Suffix::Specific || wanted.suffix == Suffix::Specific
}

/// What [`prune`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The sizes and the output.
    pub result: edit::Report,
    /// The files and members that have NVIDIA containers.
    pub files: Vec<Location>,
    /// How many images stay in those containers.
    pub kept: usize,
    /// The containers that had images, and now have none.
    pub emptied: Vec<ContainerInfo>,
}

/// Prunes the registered NVIDIA containers of the file at `path`. All other code stays.
pub fn prune(
    session: &Session,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Report, Error> {
    let mut planner = Planner {
        options,
        files: Vec::new(),
        kept: 0,
        emptied: Vec::new(),
    };
    let task = Task::new(session, &[path]);
    let result = FileEdit::prepare(&task, &options.destination, &mut planner)?.write()?;
    Ok(Report {
        result,
        files: planner.files,
        kept: planner.kept,
        emptied: planner.emptied,
    })
}

struct Planner<'a> {
    options: &'a Options,
    files: Vec<Location>,
    kept: usize,
    emptied: Vec<ContainerInfo>,
}

impl Editor for Planner<'_> {
    fn plan(&mut self, task: &Task<'_>, binary: &Binary) -> Vec<EditPlan> {
        let plans = binary.containers().map(|container| {
            let plan = task.ok_or_report(container.location(), self.plan_container(container));
            plan.unwrap_or_default()
        });
        plans.collect()
    }
}

impl Planner<'_> {
    fn plan_container(&mut self, container: ContainerRef<'_>) -> Result<EditPlan, Error> {
        let mut plan = EditPlan::default();
        let is_nvidias = matches!(container.format(), Format::Fatbin | Format::Legacy);
        if !is_nvidias || is_loose(&container) {
            return Ok(plan);
        }
        if self.files.last() != Some(container.location()) {
            self.files.push(container.location().clone());
        }

        let kept_before = self.kept;
        for image in container.images() {
            if self.options.keeps(&image)? {
                self.kept += 1;
            } else {
                plan.remove(image.index());
            }
        }
        if self.kept == kept_before && container.images().next().is_some() {
            self.emptied.push(container.info());
        }
        Ok(plan)
    }
}
