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
mod symbols;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use crate::arch::{Gpu, Hardware, Occupancy, OccupancyLimit};
use crate::demangle;
use crate::error::Result;
use crate::input::{Binary, Filter, ImageInfo, ImageRef, Reading, Task};
use crate::module::{Body, Function, KernelBody};
pub use crate::names::NamePattern;
use crate::names::{Fit, NameSearch};
use crate::session::Session;
use order::Ordering;
pub use order::Sort;
pub use symbols::{ListedSymbol, SymbolOptions, symbols};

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
    /// List only the first of the rows that share a mangled name.
    pub distinct_names: bool,
    /// The order. Without one, rows come in stored order as they are read.
    pub sort: Option<Sort>,
    /// Only this many rows.
    pub top: Option<usize>,
    /// Threads per block, for occupancy. By default the launch bound, or else
    /// [`Function::ASSUMED_BLOCK_SIZE`].
    pub block_size: Option<u64>,
    /// Bytes of dynamic shared memory per block, for occupancy.
    pub dynamic_shared: u64,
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
    /// The threads per block that the occupancy is for.
    pub block_size: u64,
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
    let task = Task::new(session, paths);
    let names = demangle::Cache::default();
    let search = NameSearch::new(options.name.as_ref());
    let mut held = Vec::new();
    let mut ordering = Ordering::new(options, visit);
    let mut unreadable_images = 0;

    task.walk_device_code(|binary| {
        let readable = readable_images(&binary, &options.filter, &mut unreadable_images);
        // The walk goes on when enough rows are found, so that a bad path is still reported.
        if ordering.is_full() {
            return ControlFlow::Continue(());
        }
        let read = |image: &ImageRef<'_>, buffer: &mut Vec<u8>| {
            read_kernels(*image, buffer, options, &names, &search)
        };
        let _ = session.map_images(readable.into_iter(), read, |image, kernels| {
            let kernels = task
                .ok_or_report(image.location(), kernels)
                .unwrap_or_default();
            ordering.extend(search.take_final(kernels, &mut held))
        });
        ordering.visitor_flow()
    });
    let _ = ordering.extend(search.keep_best(held));
    Listing {
        count: ordering.finish(),
        unreadable_images,
        nearest: search.nearest(),
        reading: task.finish(),
    }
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

fn read_kernels(
    image: ImageRef<'_>,
    buffer: &mut Vec<u8>,
    options: &Options,
    names: &demangle::Cache,
    search: &NameSearch<'_>,
) -> Result<Vec<(Fit, Kernel)>> {
    let info = Arc::new(image.info());
    let chosen_sm = options.filter.gpu.as_ref().and_then(Gpu::sm);
    let hardware = image
        .sm()
        .and_then(|own| Hardware::of(chosen_sm.unwrap_or(own.number)));

    let module = image.module_with(buffer)?;
    let bodies = image.bodies_from(buffer)?;
    let mut bodies = bodies.into_iter().peekable();

    let mut kernels = Vec::new();
    for function in module.into_functions() {
        let is_its_own = |body: &KernelBody| function.is_kernel && body.name == function.name;
        let (body, message) = match bodies.next_if(is_its_own) {
            Some(found) => (Some(found.body), found.message),
            None => (function.is_kernel.then_some(Body::Unknown), None),
        };
        if !function.is_kernel && !options.device_functions {
            continue;
        }
        let Some(fit) = search.fit(&function.name) else {
            continue;
        };
        if options.hollow_only && !body.is_some_and(Body::is_hollow) {
            continue;
        }
        let demangled = names.full(&function.name);
        let block_size = options.block_size.unwrap_or(function.default_block_size());
        let mut occupancy = hardware
            .and_then(|hardware| function.occupancy(hardware, block_size, options.dynamic_shared));
        if occupancy.is_some() && !function.accepts_block_size(block_size) {
            occupancy = Some(Occupancy::failed_launch(OccupancyLimit::LaunchBounds));
        }
        let kernel = Kernel {
            image: info.clone(),
            function,
            demangled,
            body,
            message,
            block_size,
            occupancy,
        };
        kernels.push((fit, kernel));
    }
    Ok(kernels)
}
