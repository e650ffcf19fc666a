//! The kernels and symbols in every image, with their resource use and occupancy.
//!
//! A large library has millions of rows, so they go to a visitor and are not collected.
//!
//! ```
//! use std::ops::ControlFlow;
//! use fatbinkit::{Session, kernels};
//!
//! let mut options = kernels::Options::default();
//! options.filter.gpu = Some("a100".parse()?);
//! let mut names = Vec::new();
//! kernels::kernels(&Session::new(), &["samples/libdemo.so"], &options, |kernel| {
//!     println!("{}: {:?} registers", kernel.demangled, kernel.function.registers);
//!     names.push(kernel.function.name);
//!     ControlFlow::Continue(())
//! });
//! assert!(names.iter().any(|name| name == "kb"));
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod order;
mod read;
mod symbols;
mod triton;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use crate::arch::Occupancy;
use crate::error::Error;
use crate::input::{Binary, Filter, ImageInfo, ImageRef, Reading};
use crate::module::{AnyClass, Body, Function, InstructionMix};
pub use crate::names::NamePattern;
use crate::names::{Fit, NameSearch};
use crate::session::Session;
use order::Ordering;
pub use order::Sort;
use read::{Reader, Stop};
pub use symbols::{ListedSymbol, SymbolOptions, symbols};
pub use triton::TritonLaunch;

/// What [`kernels`] lists.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The images to read. Its GPU, if any, is also the one that occupancy is for.
    pub filter: Filter,
    /// Only names that match.
    pub name: Option<NamePattern>,
    /// List device functions too.
    pub device_functions: bool,
    /// List only the kernels that are hollow.
    pub hollow_only: bool,
    /// List only the functions that use each of these.
    pub uses: Vec<AnyClass>,
    /// List only the first of the rows that share a mangled name.
    pub distinct_names: bool,
    /// The order. Without one, rows come in stored order as they are read.
    pub sort: Option<Sort>,
    /// Only this many rows.
    pub top: Option<usize>,
    /// Threads per block, for occupancy. By default Triton's, or the launch bound, or else
    /// [`Function::ASSUMED_BLOCK_SIZE`].
    pub block_size: Option<u64>,
    /// Bytes of dynamic shared memory per block, for occupancy. Where it is 0, Triton's figure
    /// takes its place.
    pub dynamic_shared: u64,
    /// Keep to [`dynamic_shared`](Self::dynamic_shared) even where it is 0.
    pub force_dynamic_shared: bool,
}

impl Options {
    /// Whether a row's fate is known without a look at any other row.
    fn takes_rows_as_they_come(&self) -> bool {
        self.name.is_none() && self.sort.is_none() && self.top.is_none() && !self.distinct_names
    }
}

/// One function of one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// The image that holds it.
    pub image: Arc<ImageInfo>,
    /// Its name and figures.
    pub function: Function,
    /// Its name as the source spells it.
    pub demangled: Arc<str>,
    /// What its code does. `None` for a device function.
    pub body: Option<Body>,
    /// What it prints, if it is hollow.
    pub message: Option<String>,
    /// `None` unless it is machine code for sm_70 or later, whose opcodes are known.
    pub mix: Option<InstructionMix>,
    /// The threads per block that the occupancy is for.
    pub block_size: u64,
    /// The bytes of dynamic shared memory that the occupancy is for.
    pub dynamic_shared: u64,
    /// What Triton's cache records of its launch.
    pub triton: Option<TritonLaunch>,
    /// `None` unless it is NVIDIA machine code for a known GPU.
    pub occupancy: Option<Occupancy>,
}

/// How a listing went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The rows that were visited.
    pub count: usize,
    /// The images that were left out because their kind has no readable names, as LTO-IR.
    pub unreadable_images: usize,
    /// The functions that [`Options::uses`] left out although they may use those classes: their
    /// instructions, or some that they call, cannot be read.
    pub unknown_uses: usize,
    /// Why each JSON file beside a cubin was of no use. Occupancy then rests on the defaults.
    pub ignored_launch_files: Vec<Error>,
    /// If no name matched, the nearest ones, mangled.
    pub nearest: Vec<String>,
    /// What could not be read.
    pub reading: Reading,
}

/// Visits each kernel under `paths`, until `visit` breaks.
pub fn kernels(
    session: &Session,
    paths: &[impl AsRef<Path>],
    options: &Options,
    visit: impl FnMut(Kernel) -> ControlFlow<()>,
) -> Listing {
    let search = NameSearch::new(options.name.as_ref());
    let mut reader = Reader::new(session, paths, options, &search);
    let mut ordering = Ordering::new(options, visit);
    let mut held = Vec::new();
    reader.read(
        |found| found,
        |found| ordering.extend(search.take_final(found, &mut held)),
    );
    let _ = ordering.extend(search.keep_best(held));
    reader.finish(ordering.finish())
}

/// As [`kernels`], for a caller who has much to do for each row, such as formatting it.
///
/// `prepare` gets some rows at a time, never none. It runs on the threads that read them, unless
/// the rows must first be matched, sorted or counted. `visit` gets its results in order.
pub fn kernels_in_batches<R: Send>(
    session: &Session,
    paths: &[impl AsRef<Path>],
    options: &Options,
    prepare: impl Fn(Vec<Kernel>) -> R + Sync,
    mut visit: impl FnMut(R) -> ControlFlow<()>,
) -> Listing {
    if !options.takes_rows_as_they_come() {
        return kernels(session, paths, options, |kernel| {
            visit(prepare(vec![kernel]))
        });
    }
    let search = NameSearch::new(None);
    let mut reader = Reader::new(session, paths, options, &search);
    let prepare_batch = |found: Vec<(Fit, Kernel)>| {
        let kernels: Vec<_> = found.into_iter().map(|(_, kernel)| kernel).collect();
        (!kernels.is_empty()).then(|| (kernels.len(), prepare(kernels)))
    };
    let mut count = 0;
    reader.read(prepare_batch, |batch| {
        let Some((length, prepared)) = batch else {
            return ControlFlow::Continue(());
        };
        count += length;
        visit(prepared).map_break(|()| Stop::ByVisitor)
    });
    reader.finish(count)
}

/// The images that pass `filter` and have names to read. The others that pass are counted.
fn readable_images<'a>(
    binary: &'a Binary,
    filter: &Filter,
    unreadable_count: &mut usize,
) -> Vec<ImageRef<'a>> {
    let (readable, unreadable): (Vec<_>, Vec<_>) =
        filter.images(binary).partition(|image| image.has_module());
    *unreadable_count += unreadable.len();
    readable
}
