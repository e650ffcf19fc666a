//! Which installed package has nothing for a GPU.
//!
//! Only what is loaded at run time is judged. Whether a GPU runs a container is for `coverage` to
//! say. This module adds those answers up by library and by package, as their user sees them.
//!
//! ```
//! use fatbinkit::Session;
//! use fatbinkit::doctor::{self, Verdict};
//!
//! let options = doctor::Options::new(vec!["v100".parse()?]);
//! let wheel = "samples/demo-1.0-py3-none-any.whl";
//! let report = doctor::doctor(&Session::new(), &[wheel], &options)?;
//!
//! let package = &report.gpus[0].packages[0];
//! assert_eq!((package.name.as_str(), package.verdict), ("demo", Verdict::Fails));
//! for diagnosis in package.libraries.iter().filter_map(|library| library.diagnosis.as_ref()) {
//!     println!("{}", diagnosis.cause);
//! }
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod damage;
mod diagnosis;
mod environment;
mod files;
mod library;
mod loader;
mod owner;
mod package;
mod process;
mod report;
mod samples;
mod stale;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use crate::arch::{Driver, Gpu};
use crate::error::{Error, Result};
use crate::input::{PlainFiles, Task};
pub use crate::installed::Installer;
use crate::location::Location;
use crate::session::{Observer, Session, Skipped};
pub use diagnosis::{Cause, Diagnosis, Remedy, Symptom};
pub use environment::active_environment;
use files::Files;
use library::Judged;
use owner::Owners;
use package::Packages;
pub use report::{GpuReport, Library, Package, Remark, Report, Verdict};

/// What to ask about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The GPUs. Each gets an answer of its own.
    pub gpus: Vec<Gpu>,
    /// The driver. Without one, a driver that suits is assumed.
    pub driver: Option<Driver>,
    /// A running process, whose mapped files are examined beside the paths. Linux only.
    pub pid: Option<u32>,
}

impl Options {
    /// Asks about these GPUs.
    pub fn new(gpus: Vec<Gpu>) -> Self {
        Self {
            gpus,
            driver: None,
            pid: None,
        }
    }
}

/// Judges each package under `paths`, which are environments, directories, archives, programs or
/// libraries. What an ELF file links to is examined too, as this process's loader would find it.
pub fn doctor(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Result<Report> {
    if options.gpus.is_empty() {
        return Err(Error::invalid("there is no GPU to ask about"));
    }
    let task = Task::new(session, paths);
    let mut files = Files::gather(&task, options.pid)?;
    let mut owners = Owners::new(&files);
    let mut packages = Packages::new(options.gpus.len());

    let file_session = session_for_files(session);
    let file_task = Task::new(&file_session, &files.paths());
    let mut never_loaded = HashSet::new();
    let mut origins_with_code = HashSet::new();
    file_task.walk(PlainFiles::Drop, |binary| {
        if binary.has_device_code() {
            origins_with_code.insert(files.loaded[binary.path_index()].origin);
        }
        match library::Form::of(&binary) {
            Some(form) => {
                let judged = Judged::of(&file_task, &binary, form, options);
                packages.add(&mut owners, judged);
            }
            None if binary.is_library() || binary.has_device_code() => {
                never_loaded.insert(binary.location().clone());
            }
            None => {}
        }
        ControlFlow::Continue(())
    });
    let problems = file_task.finish();
    damage::sort_problems(
        &task,
        problems.problems(),
        &never_loaded,
        &mut owners,
        &mut packages,
    );

    let gpus = packages.finish(options);
    if gpus.iter().all(|gpu| gpu.packages.is_empty()) {
        origins_with_code.extend(files.origins_with_code_for_linker(&file_session));
        if !origins_with_code.is_empty() {
            files.remarks.push(Remark::NothingIsLoaded);
        }
    }
    let mut remarks = files.remarks;
    remarks.extend(owners.missing_libraries(&task));
    remarks.extend(owners.take_problems().into_iter().map(Remark::BadManifest));

    let mut reading = task.finish();
    for (index, path) in reading.paths.iter_mut().enumerate() {
        path.has_device_code = origins_with_code.contains(&Some(index));
    }
    Ok(Report {
        gpus,
        remarks,
        has_device_code: !origins_with_code.is_empty(),
        reading,
    })
}

/// Damage in a library is a diagnosis, so the caller's observer does not hear of problems.
fn session_for_files(session: &Session) -> Session {
    struct WithoutProblems(Arc<dyn Observer>);

    impl Observer for WithoutProblems {
        fn reading(&self, file: &Location) {
            self.0.reading(file);
        }

        fn skipped(&self, skipped: &Skipped) {
            self.0.skipped(skipped);
        }
    }

    session
        .clone()
        .read_options(session.read_options.clone().at_run_time())
        .observer(Arc::new(WithoutProblems(session.observer.clone())))
}
