//! What a file had, and its replacement lacks.

use std::fmt;
use std::path::PathBuf;

use crate::text::count;

/// Something that was lost when a file was replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The file that was replaced.
    pub path: PathBuf,
    /// What the new file lacks.
    pub loss: Loss,
}

/// What a new file could not take over from the one that it replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// This many other names still lead to the old content.
    HardLinks(u64),
    /// The old file's owner, to whom the new one could not be given.
    Owner {
        /// The user's number.
        user: u32,
        /// The group's number.
        group: u32,
    },
    /// The old file's mode. Its set-ID bits pass only to an edit of it that has the same owner.
    Mode(u32),
    /// The extended attribute of this name.
    Attribute(String),
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.path.display())?;
        match &self.loss {
            Loss::HardLinks(others) => write!(
                f,
                "its hard link was split; the old content stays under {}",
                count(*others as usize, "other name")
            ),
            Loss::Owner { user, group } => {
                write!(f, "its owner, {user}:{group}, could not be kept")
            }
            Loss::Mode(mode) => write!(f, "its mode, {mode:o}, was not kept"),
            Loss::Attribute(name) => write!(f, "its extended attribute {name} was not kept"),
        }
    }
}
