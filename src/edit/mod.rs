//! Changes the images of a fatbin, bundle, object, library, executable or wheel.
//!
//! There are three steps. An [`EditPlan`] says what becomes of each image of a container. Then the
//! new containers are placed in their file, and that in its archives. Last, the result is read back
//! and compared with the plans, and only then put in place.
//!
//! ```
//! use fatbinkit::edit::{self, Destination, EditPlan};
//! use fatbinkit::{Kind, Session};
//!
//! let directory = tempfile::tempdir()?;
//! let output = Destination::File(directory.path().join("without-ptx.so"));
//! let report = edit::edit(&Session::new(), "samples/libdemo.so", &output, |container| {
//!     let mut plan = EditPlan::default();
//!     for image in container.images().filter(|image| image.kind() == Kind::Ptx) {
//!         plan.remove(image.index());
//!     }
//!     plan
//! })?;
//! assert!(report.new_size <= report.old_size);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A container can grow in a file of containers, and in the fatbin sections of an ELF file for
//! x86-64 or AArch64, also inside a static library or a wheel. Anywhere else, or if the program may
//! hold its address, it must fit in the room that it has; the error is then
//! [`ErrorKind::NoRoom`](crate::ErrorKind::NoRoom).

mod addresses;
mod archive;
mod bundle;
mod container;
mod delivery;
mod draft;
mod editor;
mod elf;
mod placement;
mod plan;
mod remark;
mod scratch;
mod splice;
mod tree;
mod verify;
mod zip;

use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::input::{ContainerRef, Task};
use crate::session::Session;
pub(crate) use delivery::{FileEdit, OpenFile};
use editor::EachContainer;
pub(crate) use editor::{BinaryOutcome, ContainerOutcome, Editor};
pub use plan::EditPlan;
pub use remark::{Obstacle, Remark, RemarkKind};
pub(crate) use scratch::Scratch;
pub use tree::FileStatus;
pub(crate) use tree::{EditedFile, Tree};

/// Where the result goes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Destination {
    /// This file, or a file of the input's name in this directory. It must not be the input.
    ///
    /// For a directory, its full copy. For several paths, the directory that gets a copy of each.
    File(PathBuf),
    /// Over the input, atomically. A `RECORD` or `conda-meta` that lists it is updated.
    InPlace,
    /// Nowhere. The report still gives the size.
    Nowhere,
}

/// What [`edit`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The input's bytes.
    pub old_size: u64,
    /// The output's bytes.
    pub new_size: u64,
    /// The file that was written.
    pub output: Option<PathBuf>,
    /// What the user should know: above all, why a file kept its length.
    pub remarks: Vec<Remark>,
}

/// Applies to each container of the file at `path` the plan that `plan_for` gives.
///
/// If any part of the file cannot be read, or any plan cannot be carried out, nothing is written.
pub fn edit(
    session: &Session,
    path: impl AsRef<Path>,
    destination: &Destination,
    plan_for: impl FnMut(ContainerRef<'_>) -> EditPlan,
) -> Result<Report, Error> {
    let task = Task::new(session, &[path]);
    FileEdit::prepare(&task, destination, &mut EachContainer(plan_for))?.write()
}
