//! What a check mentions without failing.

use std::fmt;
use std::path::PathBuf;

use super::vendor::is_vendor_library;
use crate::arch::Requirement;
use crate::location::Location;
use crate::session::Skipped;
use crate::text::count;

/// Something that deserves a look, and fails nothing. It prints as a short sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A device link lacks a target, so its parts are linked each time that the program starts.
    LinkedAtLoad {
        /// The binary.
        location: Location,
        /// The target.
        requirement: Requirement,
    },
    /// This path has no device code, and others have some.
    NoDeviceCode(PathBuf),
    /// The resources of this many PTX images were not judged, only those of the cubins beside them.
    UnjudgedPtx(usize),
    /// A waiver accepted nothing.
    UnusedWaiver {
        /// Its globs.
        patterns: Vec<String>,
        /// Its reason.
        reason: String,
    },
    /// The baseline records this many failures that no longer occur.
    MendedSinceBaseline(usize),
    /// The baseline records failures in this file, and the file is gone or has no device code.
    GoneSinceBaseline(String),
    /// The main list has this requirement, expectations excuse all code from it, and none meets it.
    Unserved(Requirement),
    /// Some input may hold a binary, and was not read.
    Skipped(Skipped),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LinkedAtLoad {
                location,
                requirement,
            } => {
                write!(
                    f,
                    "{location} has no linked image for {requirement}, so its relocatable code is \
                     linked at load time, on every start"
                )?;
                if !is_vendor_library(location) {
                    f.write_str("; give the device link that -gencode too")?;
                }
                Ok(())
            }
            Self::NoDeviceCode(path) => write!(f, "{} has no device code", path.display()),
            Self::UnjudgedPtx(images) => write!(
                f,
                "registers, stack and spills cannot be known for {}; only cubins were judged",
                count(*images, "PTX image")
            ),
            Self::UnusedWaiver { patterns, reason } => write!(
                f,
                "unused waiver for {} (\"{reason}\")",
                patterns.join(", ")
            ),
            Self::GoneSinceBaseline(file) => {
                write!(f, "{file} is in the baseline, and its device code is gone")
            }
            Self::Unserved(requirement) => write!(
                f,
                "no code at all serves {requirement}: expectations excuse every source file from it"
            ),
            Self::Skipped(skipped) => skipped.fmt(f),
            Self::MendedSinceBaseline(failures) => write!(
                f,
                "{} in the baseline no longer occurred",
                count(*failures, "failure")
            ),
        }
    }
}
