//! Reads, judges and writes GPU fat binaries, with no CUDA toolkit and no GPU.
//!
//! Data flows one way: a [`Source`] of bytes is read into a [`HostFile`], which has [`Container`]s, which have
//! [`Image`]s. An image is a label and a byte range until it is decoded, or read into a [`Module`] of kernels and
//! symbols. [`select`] says which image a [`Gpu`] takes, and [`pack`] writes a container.
//!
//! ```
//! use fatbinkit::{HostFile, Outcome, Policy, ReadOptions, Source};
//!
//! let file = HostFile::read(Source::open("samples/libdemo.so")?, &ReadOptions::default());
//! assert!(file.problems().is_empty());
//!
//! let mut missing = Vec::new();
//! for container in file.containers() {
//!     if fatbinkit::select(container, &"h100".parse()?, None, Policy::Load)?.outcome() == Outcome::None {
//!         let module = container.images()[0].module()?;
//!         missing.extend(module.kernels().map(|kernel| kernel.name.clone()));
//!     }
//! }
//! assert_eq!(missing, ["kb"]);
//! # Ok::<(), fatbinkit::Error>(())
//! ```
//!
//! Depend on the crate with `default-features = false` to leave out the command-line program's dependencies.

mod arch;
mod bytes;
mod codec;
mod container;
mod coverage;
mod edit;
mod elf;
mod error;
mod host;
mod limits;
mod module;
mod platform;
mod select;
mod source;

pub use arch::Gpu;
pub use arch::driver::Driver;
pub use codec::Compression;
pub use container::fatbin_write::pack;
pub use container::image::{Image, Kind};
pub use container::{Container, Format, Role};
pub use error::Error;
pub use host::archive::Archive;
pub use host::{HostFile, ReadOptions};
pub use module::{Function, Module, Symbol, SymbolKind};
pub use select::{Outcome, Policy, Selection, select};
pub use source::Source;

/// What the `fatbin` program needs beyond the public interface. Like every hidden item, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::arch::amd::AmdId;
    pub use crate::arch::driver::MinDriver;
    pub use crate::arch::list::Requirement;
    pub use crate::arch::{Sm, Suffix, Target, Vendor, Version, gpus, list, occupancy, runs_on};
    pub use crate::bytes::hex;
    pub use crate::container::{bare, bundle, entry, fatbin_write, legacy, legacy_write};
    pub use crate::error::with_commas;
    pub use crate::host::HostKind;
    pub use crate::module::{BuildInfo, DebugInfo, Stage, cubin, cubin_header, ptx_text};
    pub use crate::select::link_unit::LinkUnit;
    pub use crate::select::{Query, image_floors};

    pub mod coverage {
        pub use crate::coverage::*;
    }
    pub mod limits {
        pub use crate::limits::*;
    }
    pub mod platform {
        pub use crate::platform::*;
    }
    pub mod rewrite {
        pub use crate::edit::*;
    }
}
