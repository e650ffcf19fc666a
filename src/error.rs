//! The one error type.

use std::path::Path;
use std::{fmt, io};

use crate::limits::Limit;
use crate::location::Location;

/// Why a file, or a part of it, could not be read or written.
///
/// Programs should act on its [`kind`](Self::kind). The text is for people, and may change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Details {
    kind: ErrorKind,
    location: Option<Location>,
    offset: Option<u64>,
    message: String,
}

/// What sort of [`Error`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused a read, a write or memory.
    Io,
    /// The input ends before its own headers say that it does.
    Truncated,
    /// The input contradicts its format.
    Damaged,
    /// The input may be sound, but this library cannot do that with it.
    Unsupported,
    /// The input is past a limit.
    LimitExceeded(Limit),
    /// An option, an architecture list or a config file is not valid.
    InvalidArgument,
    /// A check was given nothing to check for.
    NoRequirements,
    /// The output file exists, and replacing it was not asked for.
    OutputExists,
    /// The output would replace an input.
    OutputIsInput,
    /// The program of this name is needed, and was not found.
    ToolNotFound(&'static str),
    /// Another program was run, and failed. What it printed follows the first line of the message.
    ToolFailed,
    /// A container would outgrow its place, in a file that cannot make more room for it.
    #[non_exhaustive]
    NoRoom {
        /// The container's number in its file.
        container: usize,
        /// The bytes that do not fit.
        lacking: u64,
    },
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file at fault. It is `None` from the calls that take bytes and not paths.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The position in the file of the part that is at fault, when there is one.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The cause in words, without the file's name.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// A reader's message has no subject ("has no valid header"). Its caller, which knows what was
    /// being read, adds one with [`within`](Self::within) or [`about`](Self::about).
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            location: None,
            offset: None,
            message: message.into(),
        }))
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// `action` says what failed, as in "cannot be opened".
    pub(crate) fn io(action: &str, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("{action}: {cause}"))
    }

    pub(crate) fn at(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    /// Puts `subject` before the message.
    pub(crate) fn about(mut self, subject: &str) -> Self {
        self.0.message = format!("{subject} {}", self.0.message);
        self
    }

    /// Names the part of the file, starting at `offset`, that the message is about.
    pub(crate) fn within(self, part: &str, offset: u64) -> Self {
        self.about(&format!("{part} at {offset:#x}")).at(offset)
    }

    /// Names the file at fault, unless one is named already.
    pub(crate) fn in_file(mut self, location: &Location) -> Self {
        self.0.location.get_or_insert_with(|| location.clone());
        self
    }

    pub(crate) fn in_path(self, path: &Path) -> Self {
        self.in_file(&Location::new(path))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.0.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // One of ours may have travelled through a `Read` or a `Write`.
        match error.downcast::<Self>() {
            Ok(own) => own,
            Err(other) => Self::new(ErrorKind::Io, other.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_is_added_from_the_inside_out() {
        let error = Error::damaged("has no valid header").within("container 2", 0x40);
        let error = error.in_path("k.so".as_ref());
        assert_eq!(
            error.to_string(),
            "k.so: container 2 at 0x40 has no valid header"
        );
        assert_eq!(error.offset(), Some(0x40));
    }

    #[test]
    fn the_kind_survives_a_trip_through_io() {
        let error = Error::new(ErrorKind::LimitExceeded(Limit::Members), "too many");
        assert_eq!(Error::from(io::Error::other(error.clone())), error);
    }
}
