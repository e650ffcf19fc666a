//! The files under a directory.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};
use crate::platform;

/// Each real file once, by sorted name. Links are followed. An error names its own path.
pub(super) fn files_under(directory: &Path) -> Vec<Result<PathBuf>> {
    let mut seen = HashSet::new();
    let is_new = move |entry: &DirEntry| match platform::identity(entry.path()) {
        Ok(identity) => seen.insert(identity),
        // Opening it will say what is wrong.
        Err(_) => true,
    };
    // Links come last, so that a library goes by its own name.
    let order = |entry: &DirEntry| (entry.path_is_symlink(), entry.file_name().to_owned());
    let walk = WalkDir::new(directory)
        .follow_links(true)
        .sort_by_key(order);

    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_new) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => files.extend(problem_of(&error, directory).map(Err)),
        }
    }
    files
}

/// A link that loops or dangles holds nothing, and is no problem.
fn problem_of(error: &walkdir::Error, directory: &Path) -> Option<Error> {
    let cause = error.io_error()?;
    let path = error.path().unwrap_or(directory);
    if path.is_symlink() && !path.exists() {
        return None;
    }
    Some(Error::io("cannot be read", cause).in_path(path))
}
