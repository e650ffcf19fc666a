//! Where a file is: on disk, or inside archives.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A path on disk, and the chain of archive members that leads from it to a file.
///
/// It prints as `pkg.whl!lib/libk.a!k.o`. Cloning copies nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location(Arc<Step>);

#[derive(Debug, PartialEq, Eq, Hash)]
enum Step {
    Path(PathBuf),
    Member {
        archive: Location,
        name: Box<str>,
        /// Tells apart two members of one name, which static libraries often have.
        index: usize,
    },
}

/// What separates the parts of a printed location.
pub(crate) const SEPARATORS: [char; 3] = ['/', '\\', '!'];

impl Location {
    /// The file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Step::Path(path.into())))
    }

    /// The member at `index` of the archive that is at this location.
    pub(crate) fn member(&self, name: &str, index: usize) -> Self {
        Self(Arc::new(Step::Member {
            archive: self.clone(),
            name: name.into(),
            index,
        }))
    }

    /// The file on disk: the outermost archive, or the file itself.
    pub fn path(&self) -> &Path {
        match &*self.0 {
            Step::Path(path) => path,
            Step::Member { archive, .. } => archive.path(),
        }
    }

    /// The names of the members that lead to the file, outermost first.
    pub fn members(&self) -> Vec<&str> {
        match &*self.0 {
            Step::Path(_) => Vec::new(),
            Step::Member { archive, name, .. } => {
                let mut members = archive.members();
                members.push(name);
                members
            }
        }
    }

    /// The archive that holds the file directly.
    pub(crate) fn archive(&self) -> Option<&Self> {
        match &*self.0 {
            Step::Path(_) => None,
            Step::Member { archive, .. } => Some(archive),
        }
    }

    /// Its place in that archive, from 0.
    pub(crate) fn member_index(&self) -> Option<usize> {
        match &*self.0 {
            Step::Path(_) => None,
            Step::Member { index, .. } => Some(*index),
        }
    }

    /// The file's own name, without directories and archives.
    pub fn file_name(&self) -> String {
        base_name(&self.to_string()).to_owned()
    }

    /// The printed location without the leading `path`. It is whole if nothing would remain.
    pub fn relative_to(&self, path: &Path) -> String {
        let whole = self.to_string();
        match strip_path(&whole, &path.to_string_lossy()) {
            Some(rest) => rest.to_owned(),
            None => whole,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Step::Path(path) => path.display().fmt(f),
            Step::Member { archive, name, .. } => write!(f, "{archive}!{name}"),
        }
    }
}

/// The last part of a path from any system, or of a printed location.
pub fn base_name(name: &str) -> &str {
    name.rsplit(SEPARATORS).next().unwrap_or(name)
}

/// What follows `path` in the printed location `name`, if anything does.
pub(crate) fn strip_path<'a>(name: &'a str, path: &str) -> Option<&'a str> {
    let rest = name.strip_prefix(path)?.trim_start_matches(SEPARATORS);
    if rest.is_empty() { None } else { Some(rest) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object_in_wheel() -> Location {
        Location::new("dist/p.whl")
            .member("p/libk.a", 3)
            .member("k.o", 0)
    }

    #[test]
    fn members_follow_the_path_after_exclamation_marks() {
        assert_eq!(object_in_wheel().to_string(), "dist/p.whl!p/libk.a!k.o");
        assert_eq!(object_in_wheel().members(), ["p/libk.a", "k.o"]);
    }

    #[test]
    fn a_relative_location_is_never_empty() {
        assert_eq!(
            object_in_wheel().relative_to("dist/p.whl".as_ref()),
            "p/libk.a!k.o"
        );
        assert_eq!(Location::new("k.so").relative_to("k.so".as_ref()), "k.so");
    }

    #[test]
    fn two_members_of_one_name_differ() {
        let library = Location::new("libk.a");
        assert_ne!(library.member("k.o", 0), library.member("k.o", 1));
    }
}
