//! Why a program may not work after an edit.

use std::fmt;

use crate::arch::{Gpu, Sm, Version};
use crate::demangle;
use crate::location::Location;
use crate::module::SymbolKind;
use crate::select::Reason;
use crate::text::{count, with_commas};

/// One thing that speaks against an edit. It prints as a sentence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Objection {
    /// The file of the new image that it is about.
    pub file: Option<Location>,
    /// The mangled name of the kernel, variable or function that it is about.
    pub name: Option<String>,
    /// What is wrong.
    pub cause: Cause,
}

/// What an [`Objection`] says. "Old" is what the container has now.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The new image lacks a kernel.
    MissingKernel,
    /// It has a kernel that no old image has.
    NewKernel,
    /// A kernel has other parameters, each as (offset, bytes).
    #[non_exhaustive]
    Parameters {
        /// Those that the host passes.
        old: Vec<(u64, u64)>,
        /// Those that the kernel reads.
        new: Vec<(u64, u64)>,
    },
    /// The new image lacks a variable.
    MissingVariable,
    /// It has a variable that no old image has.
    NewVariable,
    /// A variable has another size or lies in another memory, each as (kind, bytes).
    #[non_exhaustive]
    Variable {
        /// As the host knows it.
        old: (SymbolKind, Option<u64>),
        /// As the new image has it.
        new: (SymbolKind, Option<u64>),
    },
    /// A name differs only in the hash that the compiler derives from the source file.
    OtherHash,
    /// The new PTX uses what it does not define, and its container is not linked with others.
    Undefined,
    /// The new image lacks a device function that other modules of the link may call.
    MissingFunction,
    /// The new PTX names a target that its ISA did not have yet, so it cannot be compiled.
    #[non_exhaustive]
    PtxVersion {
        /// Its `.version`.
        version: Version,
        /// Its `.target`.
        target: Sm,
        /// The first ISA with that target.
        needed: Version,
    },
    /// The new image must still be linked, and its container is loaded as it is.
    Relocatable,
    /// The new image is linked, and its container is an input of the device link.
    Linked,
    /// The container is an input of a device link, whose own image is what this GPU runs.
    LinkIsDone(Gpu),
    /// This GPU would take the new image, and fail on it.
    WouldNotLoad(Gpu, Reason),
    /// The container would have no image.
    NoImageLeft,
}

impl Cause {
    /// The name used in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::MissingKernel => "missing-kernel",
            Self::NewKernel => "new-kernel",
            Self::Parameters { .. } => "parameters",
            Self::MissingVariable => "missing-variable",
            Self::NewVariable => "new-variable",
            Self::Variable { .. } => "variable",
            Self::OtherHash => "other-hash",
            Self::Undefined => "undefined",
            Self::MissingFunction => "missing-function",
            Self::PtxVersion { .. } => "ptx-version",
            Self::Relocatable => "relocatable",
            Self::Linked => "linked",
            Self::LinkIsDone(_) => "link-is-done",
            Self::WouldNotLoad(..) => "would-not-load",
            Self::NoImageLeft => "no-image-left",
        }
    }
}

impl Objection {
    /// Its sentence, with `name` for the name that it is about.
    pub fn naming(&self, name: &str) -> String {
        let what = match &self.cause {
            Cause::MissingKernel => format!("kernel {name} is missing"),
            Cause::NewKernel => format!("kernel {name} is new, so the host does not know it"),
            Cause::Parameters { old, new } => {
                format!("kernel {name} {}", parameter_difference(old, new))
            }
            Cause::MissingVariable => format!("variable {name} is missing"),
            Cause::NewVariable => format!("variable {name} is new, so the host does not know it"),
            Cause::Variable { old, new } => format!(
                "variable {name} is {}, where the host expects {}",
                variable(*new),
                variable(*old)
            ),
            Cause::OtherHash => format!(
                "{name} has another hash in its name, so the host will not find it; compile the \
                 source file under its original path"
            ),
            Cause::Undefined => format!("{name} is used and not defined, and nothing links it in"),
            Cause::MissingFunction => {
                format!("function {name} is missing, and other source files may call it")
            }
            Cause::PtxVersion {
                version,
                target,
                needed,
            } => format!(
                "it cannot be compiled: .target sm_{target} needs .version {needed}, not {version}"
            ),
            Cause::Relocatable => {
                "it is relocatable (-rdc), and the container is loaded without linking".to_owned()
            }
            Cause::Linked => {
                "it is linked, and the container is separately compiled (-rdc) code".to_owned()
            }
            Cause::LinkIsDone(gpu) => format!(
                "{gpu} would never run it, because it runs the device link's image; link it, and \
                 put the result there"
            ),
            Cause::WouldNotLoad(gpu, reason) => format!("{gpu} would fail on it: {reason}"),
            Cause::NoImageLeft => "no image would be left, so every launch would fail".to_owned(),
        };
        match &self.file {
            Some(file) => format!("{file}: {what}"),
            None => what,
        }
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().map(demangle::full);
        f.write_str(&self.naming(&name.unwrap_or_default()))
    }
}

/// The first thing that differs.
fn parameter_difference(old: &[(u64, u64)], new: &[(u64, u64)]) -> String {
    let mut pairs = old.iter().zip(new).enumerate();
    match pairs.find(|(_, (old, new))| old != new) {
        Some((index, ((old_at, old_size), (new_at, new_size)))) if old.len() == new.len() => {
            format!(
                "takes parameter {} as {new_size} bytes at offset {new_at}, where the host passes \
                 {old_size} at {old_at}",
                index + 1
            )
        }
        _ => format!(
            "takes {}, where the host passes {}",
            count(new.len(), "parameter"),
            old.len()
        ),
    }
}

fn variable((kind, size): (SymbolKind, Option<u64>)) -> String {
    match size {
        Some(size) => format!("{} with {} bytes", kind.name(), with_commas(size)),
        None => kind.name().to_owned(),
    }
}
