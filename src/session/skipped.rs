//! What a walk passes over although it may hold a binary.

use std::fmt;

use crate::location::Location;

/// A file or directory that was not read. That is no error, but answers do not speak for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Skipped {
    /// Where it is.
    pub location: Location,
    /// Why it was not read.
    pub cause: SkipCause,
}

/// Why something was [`Skipped`]. It prints as the rest of a sentence about the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SkipCause {
    /// It matches a glob given to [`Session::exclude`](super::Session::exclude).
    Excluded,
    /// It is a package that this library cannot open, such as "an RPM package".
    UnreadFormat(&'static str),
    /// It is named as this, such as "shared library", and has the header of no known format.
    Misnamed(&'static str),
    /// It has a binary's name, and is a link to nothing.
    DanglingLink,
    /// It has a binary's name, and is a pipe, a socket or a device.
    SpecialFile,
}

impl fmt::Display for SkipCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Excluded => f.write_str("is excluded"),
            Self::UnreadFormat(format) => write!(f, "is {format}; unpack it first"),
            Self::Misnamed(noun) => write!(f, "is no {noun} of a known format"),
            Self::DanglingLink => f.write_str("is a link to nothing"),
            Self::SpecialFile => f.write_str("is not a regular file"),
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: not read: it {}", self.location, self.cause)
    }
}
