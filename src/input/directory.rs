//! The files under a directory.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::open::Content;
use super::sniff;
use crate::error::Error;
use crate::platform;
use crate::session::SkipCause;

/// Each real file once, by sorted name. Links are followed.
pub(super) fn files_under(
    directory: &Path,
    is_excluded: impl Fn(&Path) -> bool,
) -> Vec<(PathBuf, Content)> {
    // Links come last, so that a library goes by its own name.
    let order = |entry: &DirEntry| (entry.path_is_symlink(), entry.file_name().to_owned());
    let mut walk = WalkDir::new(directory)
        .follow_links(true)
        .sort_by_key(order)
        .into_iter();

    let mut seen = HashSet::new();
    let mut files = Vec::new();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(directory);
                files.extend(unreadable(path, &error).map(|content| (path.to_owned(), content)));
                continue;
            }
        };
        let (path, kind) = (entry.path(), entry.file_type());
        // What is excluded is not marked as seen: under another name, it still counts.
        let content = if is_excluded(path) {
            Some(Content::Skipped(SkipCause::Excluded))
        } else if platform::identity(path).is_ok_and(|identity| !seen.insert(identity)) {
            None
        } else if kind.is_dir() {
            continue;
        } else if kind.is_file() {
            Some(Content::OnDisk)
        } else {
            skipped_if_binary(path, SkipCause::SpecialFile)
        };
        if kind.is_dir() {
            walk.skip_current_dir();
        }
        files.extend(content.map(|content| (entry.into_path(), content)));
    }
    files
}

fn unreadable(path: &Path, error: &walkdir::Error) -> Option<Content> {
    // There is no cause for a link to a directory that is being walked, which adds nothing.
    let cause = error.io_error()?;
    if path.is_symlink() && leads_nowhere(cause) {
        return skipped_if_binary(path, SkipCause::DanglingLink);
    }
    Some(Content::Failed(Error::io("cannot be read", cause)))
}

/// A target that we may not look at, or on a disk that fails, may well be there.
fn leads_nowhere(cause: &io::Error) -> bool {
    /// `ELOOP`, which has no stable `ErrorKind`.
    const LINKS_FORM_A_LOOP: i32 = if cfg!(target_os = "linux") { 40 } else { 62 };

    matches!(
        cause.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    ) || cause.raw_os_error() == Some(LINKS_FORM_A_LOOP)
}

fn skipped_if_binary(path: &Path, cause: SkipCause) -> Option<Content> {
    let name = path.file_name()?.to_string_lossy();
    sniff::names_binary(&name).then_some(Content::Skipped(cause))
}
