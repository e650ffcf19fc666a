//! Drops the images that the listed GPUs would never take, from one file or a whole environment.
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
mod planner;
mod report;
mod service;
mod warning;

use std::ops::ControlFlow;
use std::path::Path;

use crate::arch::{ArchList, Gpu};
use crate::codec::Compression;
use crate::edit::{Destination, EditedFile, FileEdit, FileStatus, Tree};
use crate::error::Error;
use crate::input::Task;
use crate::session::Session;
use keep::KeepRule;
use planner::Planner;
pub use report::{BinaryReport, FileReport, Remainder, Report, TargetCount};
use service::Service;
pub use warning::Warning;

/// What [`prune`] keeps, and where it writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The GPUs that must keep running what they run now, and any PTX to keep. If it is empty,
    /// nothing is dropped, and there must be a `compression`.
    pub arch: ArchList,
    /// Where the result goes.
    pub destination: Destination,
    /// Also keep the best PTX for later GPUs.
    pub keep_ptx: bool,
    /// Also recompress what is kept.
    pub compression: Option<Compression>,
    /// Also change the containers that a program's own code chooses among. A program that parses or
    /// checksums them itself, or loads one that has nothing for its GPU, may then fail.
    pub embedded: bool,
}

impl Options {
    /// Keeps only what `arch` needs, stored as it is.
    pub fn new(arch: ArchList, destination: Destination) -> Self {
        Self {
            arch,
            destination,
            keep_ptx: false,
            compression: None,
            embedded: false,
        }
    }
}

/// Prunes the fatbin, bundle, object, library, executable, wheel or directory at `path`.
pub fn prune(
    session: &Session,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Report, Error> {
    prune_all(session, &[path], options)
}

/// Prunes all the files under `paths`, in parallel.
///
/// With one file, any problem is an error and nothing is written. With more, a file that has a
/// problem stays as it is, and the report's `reading` lists the problem.
pub fn prune_all(
    session: &Session,
    paths: &[impl AsRef<Path>],
    options: &Options,
) -> Result<Report, Error> {
    if options.arch.is_empty() && options.compression.is_none() {
        return Err(Error::invalid("the architecture list is empty"));
    }
    let task = Task::new(session, paths);
    let rule = KeepRule::new(options);
    let mut report = match &task.paths[..] {
        [only] if !only.is_dir() => prune_file(&task, &rule, options)?,
        _ => prune_tree(&task, &rule, options)?,
    };
    report.reading = task.finish();
    report.has_device_code = report.reading.has_device_code();
    Ok(report)
}

fn prune_file(task: &Task<'_>, rule: &KeepRule, options: &Options) -> Result<Report, Error> {
    let mut planner = Planner::new(rule, options.compression);
    let edit = FileEdit::prepare(task, &options.destination, &mut planner)?;

    let mut report = Report::default();
    report.unserved.clone_from(&rule.gpus);
    report.remove_served(&planner.service);
    if !report.unserved.is_empty() || !task.reading().has_device_code() {
        return Ok(report);
    }
    let status = if edit.is_changed() {
        FileStatus::Changed
    } else {
        FileStatus::Unchanged
    };
    let result = edit.write()?;
    report.add(EditedFile {
        path: task.paths[0].clone(),
        old_size: result.old_size,
        new_size: result.new_size,
        status,
        editor: planner,
    });
    report.result = Some(result);
    Ok(report)
}

fn prune_tree(task: &Task<'_>, rule: &KeepRule, options: &Options) -> Result<Report, Error> {
    let tree = Tree::list(task, &options.destination)?;
    if let Some(mut refusal) = unserved_by(&tree, &rule.gpus) {
        refusal.links_not_followed = tree.links_not_followed();
        return Ok(refusal);
    }

    let mut report = Report::default();
    let edited = tree.edit(|| Planner::new(rule, options.compression))?;
    for file in edited.files {
        report.add(file);
    }
    report.result = Some(edited.result);
    report.files_without_device_code = edited.files_without_device_code;
    report.split_hard_links = edited.split_hard_links;
    Ok(report)
}

/// `None` as soon as there is device code, and some file for each of `gpus`.
fn unserved_by(tree: &Tree<'_>, gpus: &[Gpu]) -> Option<Report> {
    let mut report = Report {
        unserved: gpus.to_vec(),
        ..Report::default()
    };
    let search = tree.search(|task, binary| {
        let mut service = Service::new(&report.unserved);
        service.add(task, binary);
        report.remove_served(&service);
        if report.unserved.is_empty() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    search.is_continue().then_some(report)
}
