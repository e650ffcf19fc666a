//! Reads, checks and rewrites GPU fat binaries, with no CUDA toolkit and no GPU.
//!
//! This program checks that a wheel covers an architecture list, and prints its gaps:
//!
//! ```
//! # #[cfg(feature = "engines")] {
//! use fatbinkit::{Session, check};
//!
//! let mut options = check::Options::new("8.0;9.0".parse()?);
//! options.driver = Some("580".parse()?);
//! let wheel = "samples/demo-1.0-py3-none-any.whl";
//! let report = check::check(&Session::new(), &[wheel], &options)?;
//!
//! for problem in report.reading.problems() {
//!     eprintln!("error: {problem}");
//! }
//! for gap in &report.gaps {
//!     let source = gap.source.as_deref().unwrap_or("a source file");
//!     println!("{}: {source}: {}", gap.subject, gap.cause);
//!     if let Some(fix) = &gap.fix {
//!         println!("  fix: {fix}");
//!     }
//! }
//! assert!(!report.passed());
//! assert_eq!(report.gaps[0].source.as_deref(), Some("b.cu"));
//! # }
//! # Ok::<(), fatbinkit::Error>(())
//! ```
//!
//! # Whole inputs
//!
//! Each command of the `fatbin` program is one call, in a module with an example. A call takes a
//! `Session`, paths to files, directories or archives, and options, and gives a report.
//!
//! | Module | Answers |
//! |---|---|
//! | `input` | Which binaries, containers and images are there? |
//! | `check` | Does the build cover these GPUs? |
//! | `doctor` | Which installed package has nothing for this GPU? |
//! | `summary`, `size`, `diff` | What is this, why is it so big, and what changed? |
//! | `kernels` | What do the kernels need, and which variables are there? |
//! | `disasm` | What is this kernel's code? |
//! | `extract`, `pack`, `prune`, `edit` | Write images, containers and changed files |
//! | `compile` | Give a library machine code for the GPUs that would compile its PTX |
//! | `amend` | Add, replace or remove images in one container, as the `edit` command does |
//! | `resolve`, `link` | Which code does this GPU get? |
//!
//! # One file
//!
//! A [`Source`] of bytes is read into a [`HostFile`], which has [`Container`]s, which have
//! [`Image`]s. An image is a label and a byte range until it is decoded, or read into a [`Module`]
//! of kernels and symbols. [`select()`] says which image a [`Gpu`] takes, and [`pack()`] writes a
//! container.
//!
//! ```
//! use fatbinkit::{HostFile, Outcome, Policy, ReadOptions, Source};
//!
//! let file = HostFile::read(Source::open("samples/libdemo.so")?, &ReadOptions::default());
//! assert!(file.problems().is_empty());
//!
//! let mut missing = Vec::new();
//! for container in file.containers() {
//!     let selection = fatbinkit::select(container, &"h100".parse()?, None, Policy::Load)?;
//!     if selection.outcome() == Outcome::None {
//!         let module = container.images()[0].module()?;
//!         missing.extend(module.kernels().map(|kernel| kernel.name.clone()));
//!     }
//! }
//! assert_eq!(missing, ["kb"]);
//! # Ok::<(), fatbinkit::Error>(())
//! ```
//!
//! # Features
//!
//! With `default-features = false`, the crate reads one file at a time and has few dependencies.
//! `engines` adds archives and the calls on whole inputs. `toolchain` adds those that run NVIDIA's
//! programs. `cli`, the default, adds the `fatbin` program.

#![deny(missing_docs)]
// Without the later layers, some of what the earlier ones offer them goes unused.
#![cfg_attr(not(feature = "toolchain"), allow(dead_code, unused_imports))]

// In layers: each module imports only from those before it. `tests/layers.rs` checks that.
mod location;

mod limits;

mod error;

pub mod text;

#[cfg(feature = "engines")]
mod glob;

mod bytes;
mod platform;

mod source;

mod codec;
mod elf;

pub mod arch;

mod module;

mod container;

mod host;
pub mod raw;
mod select;

#[cfg(feature = "engines")]
pub mod demangle;
#[cfg(feature = "engines")]
mod names;
#[cfg(feature = "engines")]
pub mod output;

#[cfg(feature = "engines")]
mod session;

#[cfg(feature = "engines")]
pub mod input;
#[cfg(feature = "engines")]
mod installed;

#[cfg(feature = "engines")]
pub mod coverage;

#[cfg(feature = "engines")]
pub mod check;
#[cfg(feature = "engines")]
pub mod diff;
#[cfg(feature = "engines")]
pub mod doctor;
#[cfg(feature = "engines")]
pub mod edit;
#[cfg(feature = "engines")]
pub mod extract;
#[cfg(feature = "engines")]
pub mod kernels;
#[cfg(feature = "engines")]
mod resources;
#[cfg(feature = "engines")]
pub mod size;
#[cfg(feature = "engines")]
pub mod summary;
#[cfg(feature = "toolchain")]
pub mod toolchain;

#[cfg(feature = "engines")]
pub mod amend;
#[cfg(feature = "toolchain")]
pub mod compile;
#[cfg(feature = "toolchain")]
pub mod disasm;
#[cfg(feature = "toolchain")]
pub mod link;
#[cfg(feature = "engines")]
pub mod pack;
#[cfg(feature = "engines")]
pub mod prune;
#[cfg(feature = "toolchain")]
pub mod resolve;

pub use arch::driver::Driver;
pub use arch::gpu::Gpu;
pub use codec::Compression;
pub use container::fatbin::write::pack;
pub use container::{Container, Format, Image, Role};
pub use error::{Error, ErrorKind};
#[cfg(feature = "engines")]
pub use glob::PathGlob;
pub use host::archive::Archive;
pub use host::{HostFile, ReadOptions};
pub use limits::Limit;
pub use location::Location;
pub use module::{AnyClass, InstructionClass, InstructionMix};
pub use module::{Body, KernelBody, Symbol, SymbolKind};
pub use module::{BuildInfo, DebugInfo, Function, Kind, Label, Module, StackSize, Stage};
#[cfg(feature = "engines")]
pub use names::NamePattern;
pub use select::{CudaError, DriverFeature, Fix, Outcome, Policy, Reason, Selection, select};
pub use select::{Rejection, RejectionCause};
#[cfg(feature = "engines")]
pub use session::{Observer, Session, SkipCause, Skipped};
pub use source::Source;
