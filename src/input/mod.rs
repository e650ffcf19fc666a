//! From paths to binaries, through directories and archives of any depth.
//!
//! Every call that takes paths reads them through the one walker here, so all agree on what an
//! input holds and on what is wrong with it. The path `-` is standard input.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! let mut images = Vec::new();
//! let wheel = "samples/demo-1.0-py3-none-any.whl";
//! let reading = fatbinkit::input::walk(&fatbinkit::Session::new(), &[wheel], |binary| {
//!     for image in binary.images() {
//!         images.push(format!("{} {}", image.location().file_name(), image.label()));
//!     }
//!     ControlFlow::Continue(())
//! });
//! assert!(reading.problems().is_empty());
//! assert_eq!(images[0], "libdemo.so sm_80");
//! ```

mod abridge;
mod binary;
mod deflated;
mod directory;
mod filter;
mod inflater;
mod info;
pub(crate) mod names;
mod open;
pub(crate) mod package;
mod padded;
mod promise;
mod sniff;
mod sparse;
pub(crate) mod spool;
mod tar;
mod task;
mod unread;
mod walker;
pub(crate) mod zip;

use std::ops::ControlFlow;
use std::path::Path;

use crate::session::Session;
pub(crate) use binary::Storage;
pub use binary::{Binary, ContainerRef, ImageRef, InputFile};
pub use filter::Filter;
pub(crate) use filter::{item_names, list_names};
pub use info::{ContainerInfo, ImageInfo};
pub(crate) use sniff::names_binary;
pub use task::Reading;
pub(crate) use task::Task;
pub(crate) use walker::PlainFiles;

/// Visits each binary under `paths` that has device code, in order, until `visit` breaks.
///
/// A file that cannot be read does not stop the walk. It is among the problems of the result.
pub fn walk(
    session: &Session,
    paths: &[impl AsRef<Path>],
    visit: impl FnMut(Binary) -> ControlFlow<()>,
) -> Reading {
    let task = Task::new(session, paths);
    task.walk_device_code(visit);
    task.finish()
}

/// As [`walk`], for the files without device code too.
pub fn walk_all(
    session: &Session,
    paths: &[impl AsRef<Path>],
    visit: impl FnMut(Binary) -> ControlFlow<()>,
) -> Reading {
    let task = Task::new(session, paths).storing_host_code();
    task.walk(PlainFiles::Keep, visit);
    task.finish()
}
