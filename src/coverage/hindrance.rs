//! Why a built file cannot be given the machine code that it lacks.

use std::fmt;
use std::path::PathBuf;

use crate::arch::{MinDriver, Toolkits, Version};
use crate::container::Format;
use crate::error::Error;
use crate::module::Label;
use crate::select::Reason;

/// Why a container cannot be given machine code for a GPU. It prints as a clause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hindrance {
    /// No PTX suits the GPU.
    NoPtx(Reason),
    /// The driver cannot drive the GPU, whatever the code.
    Driver(Reason),
    /// Only toolkits from this one on can build the cubin, and the driver loads none of theirs.
    NoToolkit(Version),
    /// Only toolkits from this one on can build the relocatable cubin, and the driver's linker reads
    /// none of theirs.
    NoToolkitForLinker(Version),
    /// The container has a cubin of this very target, which the driver cannot load.
    TargetTaken(Label),
    /// All the path's code is embedded or bare, so that nothing tells who holds its address or its
    /// length. This is why the best of it does not serve.
    NotRegistered(Reason),
    /// Containers of this format cannot take a cubin.
    Format(Format),
    /// The file is in a package inside the input.
    InPackage,
    /// The file is a member of a thin archive.
    InThinArchive,
    /// The code is separately compiled, and the file has several device links.
    SeveralDeviceLinks,
    /// The code is separately compiled, and its device link may take code from other files.
    DeviceLinkNotFinal,
    /// The code is separately compiled, and one of its source files has nothing for the GPU.
    PartLacksCode,
    /// No installed program is from a toolkit that will do.
    NoSuitableTool {
        /// `ptxas` or `nvlink`.
        tool: &'static str,
        /// The toolkits that would.
        needed: Toolkits,
        /// The program that comes nearest.
        found: PathBuf,
        /// Its release.
        found_toolkit: Option<Version>,
    },
    /// ptxas or nvlink failed. What it printed follows the first line of the message.
    ToolFailed(Error),
    /// A cubin was built, and the driver would not have run it.
    WouldNotLoad(Reason),
}

impl fmt::Display for Hindrance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPtx(reason) | Self::Driver(reason) => reason.fmt(f),
            Self::NoToolkit(oldest) => write!(
                f,
                "compiling it takes CUDA {oldest} or later, whose cubins need driver {}",
                MinDriver::of_cubin(*oldest).number()
            ),
            Self::NoToolkitForLinker(oldest) => write!(
                f,
                "compiling it takes CUDA {oldest} or later, whose relocatable cubins need driver {}",
                MinDriver::of_cuda(*oldest).number()
            ),
            Self::TargetTaken(label) => write!(
                f,
                "the driver cannot load its {label} cubin, and would not take a second one"
            ),
            Self::NotRegistered(reason) => {
                write!(f, "{reason}; embedded or bare code has no room for a cubin")
            }
            Self::Format(format) => {
                write!(f, "a {} container cannot take a cubin", format.name())
            }
            Self::InPackage => f.write_str("it is in a nested archive; unpack that first"),
            Self::InThinArchive => f.write_str("it is in a thin archive; give the object itself"),
            Self::SeveralDeviceLinks => f.write_str(
                "the file has several device links (-rdc), and does not record which code each took",
            ),
            Self::DeviceLinkNotFinal => f.write_str(
                "its device link (-rdc) may take code from other files; compile the program or \
                 shared library that is built from it",
            ),
            Self::PartLacksCode => {
                f.write_str("it cannot be linked, since a source file has nothing for this GPU")
            }
            Self::NoSuitableTool {
                tool,
                needed,
                found,
                found_toolkit,
            } => {
                write!(f, "it takes the {tool} of {needed}")?;
                match found_toolkit {
                    Some(toolkit) => write!(f, ", and {} is {toolkit}", found.display()),
                    None => Ok(()),
                }
            }
            Self::ToolFailed(error) => {
                let mut lines = error.message().lines();
                f.write_str(lines.next().unwrap_or_default())?;
                let is_cause = |line: &&str| line.contains("error") || line.contains("fatal");
                lines
                    .find(is_cause)
                    .map_or(Ok(()), |cause| write!(f, ": {}", cause.trim()))
            }
            Self::WouldNotLoad(reason) => write!(f, "the new cubin was left out: {reason}"),
        }
    }
}
