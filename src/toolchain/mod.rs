//! Finds and runs NVIDIA's programs, and llvm-objdump. Nothing else in this crate starts a process.
//!
//! ```
//! use fatbinkit::{ErrorKind, toolchain};
//!
//! match toolchain::find("ptxas", None) {
//!     Ok(path) => println!("{}", path.display()),
//!     Err(error) => assert_eq!(error.kind(), ErrorKind::ToolNotFound("ptxas")),
//! }
//! ```

mod cache;
mod choose;
mod compiler;
mod disassembler;
mod find;
mod native;
mod ptxas_options;

use std::fmt;
use std::path::PathBuf;

use crate::error::{Error, ErrorKind};
pub(crate) use choose::{Job, Tool};
pub(crate) use compiler::Compiler;
pub use disassembler::{Disassembler, Line, SourceLine};
pub use find::{find, ptxas_package};
pub use native::{ExpandedList, Machine, expand_list};

/// How PTX is compiled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The ptxas to use. Otherwise, the first that knows the GPU and the PTX: see [`find`].
    pub ptxas: Option<PathBuf>,
    /// Where compiled cubins are kept.
    pub cache: Cache,
    /// A file to save all that the programs print, whether or not they succeed.
    pub log: Option<PathBuf>,
}

/// Where compiled cubins are kept.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Cache {
    /// In `fatbin`, in the user's cache directory.
    #[default]
    User,
    /// In this directory.
    Directory(PathBuf),
    /// Nowhere.
    Off,
}

/// Where a compiled cubin came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompiledBy {
    /// ptxas was run.
    Ptxas,
    /// The same PTX was compiled before, with the same options and the same ptxas.
    Cache,
}

/// What a user should know about a compilation. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remark {
    /// The file records these options, which are not known to be safe.
    OptionsNotPassed(Vec<String>),
    /// The cache could not be written.
    NotCached(Error),
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OptionsNotPassed(options) => write!(
                f,
                "not passed to ptxas, since they are not known code-generation options: {}",
                options.join(" ")
            ),
            Self::NotCached(error) => write!(f, "the result was not cached: {error}"),
        }
    }
}

fn tool_failed(message: String) -> Error {
    Error::new(ErrorKind::ToolFailed, message)
}
