//! Adds machine code, compiled from a file's own PTX, for GPUs whose driver would compile it at
//! each start or fail on it.
//!
//! The input is read twice. The first reading collects the PTX, which is then compiled all
//! together, and the second puts the cubins in. Without a destination, only the second is done, and
//! none of NVIDIA's programs is needed.
//!
//! ```
//! use fatbinkit::edit::Destination;
//! use fatbinkit::{Session, compile};
//!
//! let options = compile::Options::new(vec!["h100".parse()?], Destination::Nowhere);
//! let report = compile::compile(&Session::new(), &["samples/libdemo.so"], &options)?;
//!
//! // One of its source files has neither sm_90 code nor PTX.
//! assert!(!report.is_complete());
//! assert_eq!(report.unserved[0].container.as_ref().unwrap().title(), "b.cu");
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod build;
mod effects;
mod jobs;
mod maker;
mod planner;
mod report;
mod run;
mod warning;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::arch::{Driver, Gpu, MinDriver, Platform};
use crate::codec::Compression;
use crate::edit::{Destination, EditedFile, FileStatus, OpenFile, Tree};
use crate::error::{Error, Result};
use crate::input::Task;
use crate::output;
use crate::select::{Policy, Query};
use crate::session::Session;
use crate::toolchain::{self, Compiler};
use build::Builder;
use jobs::{Collector, Queue};
use maker::Maker;
use planner::Planner;
pub use report::{Cubin, FileReport, Making, Report, Unserved};
use run::Run;
pub use warning::Warning;

const USUAL_MAX_MEMORY: u64 = 8 << 30;

/// What [`compile`] compiles for, and where it writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The NVIDIA GPUs that are to have machine code.
    pub gpus: Vec<Gpu>,
    /// Where the result goes. With [`Destination::Nowhere`], nothing is compiled.
    pub destination: Destination,
    /// The driver that must load the result. Without one, a ptxas is preferred whose cubins need no
    /// later driver than the PTX does.
    pub driver: Option<Driver>,
    /// How new cubins are stored. By default with zstd where their PTX is and the driver reads it,
    /// and otherwise with LZ4.
    pub compression: Option<Compression>,
    /// The runs of ptxas that are in progress together are expected to take at most this many
    /// bytes, unless one alone takes more. 8 GiB by default.
    pub max_memory: u64,
    /// The nvlink to use for separately compiled code. See [`toolchain::find`].
    pub nvlink: Option<PathBuf>,
    /// How PTX is compiled.
    pub toolchain: toolchain::Options,
}

impl Options {
    /// Compiles with the programs that are found, through the user's cache.
    pub fn new(gpus: Vec<Gpu>, destination: Destination) -> Self {
        Self {
            gpus,
            destination,
            driver: None,
            compression: None,
            max_memory: USUAL_MAX_MEMORY,
            nvlink: None,
            toolchain: toolchain::Options::default(),
        }
    }

    fn query<'a>(&'a self, gpu: &'a Gpu) -> Query<'a> {
        Query {
            gpu,
            driver: self.driver.as_ref(),
            policy: Policy::Load,
        }
    }

    fn reads_zstd(&self, gpu: &Gpu) -> bool {
        self.query(gpu).can_read(MinDriver::ZSTD, Platform::Linux)
    }

    fn check(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        if self.gpus.is_empty() {
            return Err(Error::invalid("the architecture list is empty"));
        }
        for gpu in &self.gpus {
            if gpu.sm().is_none() || gpu.is_future() {
                let message = format!("{gpu} is no NVIDIA GPU, so PTX cannot be compiled for it");
                return Err(Error::invalid(message));
            }
            if self.compression == Some(Compression::Zstd) && !self.reads_zstd(gpu) {
                return Err(Error::invalid(format!(
                    "zstd needs driver {}, which {gpu} would not have; lz4 suits every driver",
                    MinDriver::ZSTD.number()
                )));
            }
        }
        let log = self.toolchain.log.as_ref();
        log.map_or(Ok(()), |log| output::refuse_if_input(log, paths))
    }

    fn writes(&self) -> bool {
        !matches!(self.destination, Destination::Nowhere)
    }
}

/// Compiles for the fatbins, objects, libraries, executables, wheels and directories at `paths`.
///
/// A container that cannot be served is named in the report, and the others are still written. With
/// one file, any other problem is an error and nothing is written. With more, a file that has one
/// stays as it is, and the report's `reading` lists it.
pub fn compile(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Result<Report> {
    options.check(paths)?;
    let task = Task::new(session, paths);
    let compiler = Compiler::new(&options.toolchain);
    let builder = Builder {
        options,
        compiler: &compiler,
    };
    // A log that cannot be written must be found before any file has changed.
    if options.writes() {
        compiler.save_log(session)?;
    }
    let compiled = match &task.paths[..] {
        [only] if !only.is_dir() => compile_file(&task, builder),
        _ => compile_tree(&task, builder),
    };
    // The log is needed most when something has failed.
    if options.writes() {
        compiler.save_log(session)?;
    }
    let mut report = compiled?;
    report.remarks = compiler.remarks();
    report.reading = task.finish();
    Ok(report)
}

fn compile_file(task: &Task<'_>, builder: Builder<'_>) -> Result<Report> {
    let options = builder.options;
    let file = OpenFile::new(task, &options.destination)?;
    let queue = Queue::default();
    if options.writes() {
        let session = task.session.unobserved();
        let mut collector = Collector::new(options, &queue);
        file.preview(&Task::new(&session, &task.paths), &mut collector)?;
    }
    let built = queue.run(task.session, builder)?;
    let run = Run::new(task, Maker { builder, built });

    let mut planner = Planner::new(&run);
    let edit = file.plan(task, &mut planner)?;
    let is_changed = edit.is_changed();
    let outline = edit.report();
    let mut report = Report::default();
    report.add(EditedFile {
        path: task.paths[0].clone(),
        old_size: outline.old_size,
        new_size: outline.new_size,
        status: if is_changed {
            FileStatus::Changed
        } else {
            FileStatus::Unchanged
        },
        editor: planner,
    });
    run.conclude(&mut report);
    // A copy that still lacks the code, and has gained nothing, could only be mistaken for a result.
    if is_changed || report.is_complete() {
        report.result = Some(edit.write()?);
    }
    Ok(report)
}

fn compile_tree(task: &Task<'_>, builder: Builder<'_>) -> Result<Report> {
    let options = builder.options;
    let tree = Tree::list(task, &options.destination)?;
    let mut report = Report::default();
    if tree.search(|_, _| ControlFlow::Break(())).is_continue() {
        report.gpus_without_code.clone_from(&options.gpus);
        report.links_not_followed = tree.links_not_followed();
        return Ok(report);
    }

    let queue = Queue::default();
    if options.writes() {
        let session = task.session.unobserved();
        let preview = Task::new(&session, &task.paths);
        Tree::list(&preview, &Destination::Nowhere)?.edit(|| Collector::new(options, &queue))?;
    }
    let built = queue.run(task.session, builder)?;
    let run = Run::new(task, Maker { builder, built });

    let edited = tree.edit(|| Planner::new(&run))?;
    for file in edited.files {
        report.add(file);
    }
    run.conclude(&mut report);
    report.result = Some(edited.result);
    report.split_hard_links = edited.split_hard_links;
    Ok(report)
}
