//! What lies under the given paths, and where its copy would go.
//!
//! Unlike a walk that only reads, this follows no link and leaves out nothing.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::edit::delivery::output_is_input;
use crate::error::{Error, Result};
use crate::input::Task;
use crate::location::Location;
use crate::platform::{self, FileIdentity};

pub(super) struct Entry {
    pub path: PathBuf,
    /// Which of the given paths it lies under.
    pub path_index: usize,
    pub metadata: Metadata,
    pub is_excluded: bool,
    pub copy: Option<PathBuf>,
}

/// A regular file.
pub(super) struct LinkedFile {
    pub entry: Entry,
    /// Its hard links, and any other way in which the given paths reach it.
    pub other_names: Vec<Entry>,
}

impl LinkedFile {
    pub fn names(&self) -> impl Iterator<Item = &Entry> {
        std::iter::once(&self.entry).chain(&self.other_names)
    }
}

#[derive(Default)]
pub(super) struct Listing {
    /// Each before those inside it.
    pub directories: Vec<Entry>,
    pub files: Vec<LinkedFile>,
    pub symlinks: Vec<Entry>,
    /// Pipes, sockets and devices.
    pub special_files: Vec<Entry>,
    /// The given paths, with their links resolved.
    real_roots: Vec<PathBuf>,
    /// An excluded name keeps the old content, so it is apart from the others.
    file_indexes: HashMap<(FileIdentity, bool), usize>,
}

impl Listing {
    /// A given path that is missing is an error. What cannot be read under one is a problem.
    pub fn new(task: &Task<'_>, output: Option<&Path>) -> Result<Self> {
        let mut listing = Self::default();
        for path in &task.paths {
            listing.real_roots.push(real_root(path)?);
        }
        let copies = match output {
            Some(output) => listing.copy_roots(&task.paths, output)?,
            None => Vec::new(),
        };
        for path_index in 0..task.paths.len() {
            listing.add_root(task, path_index, copies.get(path_index));
        }
        Ok(listing)
    }

    /// Whether `real_path`, which has no links in it, lies under a given path.
    pub fn contains(&self, real_path: &Path) -> bool {
        self.real_roots
            .iter()
            .any(|root| real_path.starts_with(root))
    }

    /// One directory is copied to `output`. Several paths go into it, each under its own name.
    fn copy_roots(&self, paths: &[PathBuf], output: &Path) -> Result<Vec<PathBuf>> {
        let real_output = resolved(output)?;
        let mut names = HashSet::new();
        let mut copies = Vec::new();
        for (path, real_root) in paths.iter().zip(&self.real_roots) {
            let name = match paths {
                [_] => Path::new(""),
                _ => Path::new(
                    path.file_name()
                        .or(real_root.file_name())
                        .unwrap_or_default(),
                ),
            };
            if !names.insert(name) {
                let message = "an earlier path has this name too, and one would replace the other";
                return Err(Error::invalid(message).in_path(path));
            }
            let copy = real_output.join(name);
            if self.real_roots.contains(&copy) {
                return Err(output_is_input(&output.join(name)));
            }
            if self.contains(&copy) || self.real_roots.iter().any(|root| root.starts_with(&copy)) {
                let message = "the output and the input must not lie one inside the other";
                return Err(Error::invalid(message).in_path(output));
            }
            copies.push(copy);
        }
        Ok(copies)
    }

    fn add_root(&mut self, task: &Task<'_>, path_index: usize, copy_root: Option<&PathBuf>) {
        let root = &task.paths[path_index];
        let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
        while let Some(found) = walk.next() {
            // The user named what a given link leads to.
            let found = found
                .map_err(|error| unreadable(&error, root))
                .and_then(|found| {
                    let metadata = match found.depth() {
                        0 => found.path().metadata(),
                        _ => found.path().symlink_metadata(),
                    };
                    match metadata {
                        Ok(metadata) => Ok((found.into_path(), metadata)),
                        Err(error) => Err(Error::io("cannot be read", error).in_path(found.path())),
                    }
                });
            let (path, metadata) = match found {
                Ok(found) => found,
                Err(error) => {
                    task.report_unread(path_index, error);
                    continue;
                }
            };

            let location = Location::new(&path);
            let is_excluded = task.excludes(path_index, &location);
            if is_excluded && !self.is_in_excluded_directory(&path) {
                task.report_excluded(path_index, location);
            }
            if is_excluded && metadata.is_dir() && copy_root.is_none() {
                walk.skip_current_dir();
            }
            let below_root = path.strip_prefix(root).unwrap_or(&path);
            self.add(Entry {
                copy: copy_root.map(|copy| copy.iter().chain(below_root).collect()),
                path,
                path_index,
                metadata,
                is_excluded,
            });
        }
    }

    fn is_in_excluded_directory(&self, path: &Path) -> bool {
        let mut directories = self.directories.iter().rev();
        directories
            .find(|directory| Some(directory.path.as_path()) == path.parent())
            .is_some_and(|parent| parent.is_excluded)
    }

    fn add(&mut self, entry: Entry) {
        let kind = entry.metadata.file_type();
        if kind.is_dir() {
            self.directories.push(entry);
        } else if kind.is_symlink() {
            self.symlinks.push(entry);
        } else if !kind.is_file() {
            self.special_files.push(entry);
        } else {
            self.add_file(entry);
        }
    }

    fn add_file(&mut self, entry: Entry) {
        let mut index = self.files.len();
        if let Ok(identity) = platform::identity(&entry.path) {
            let key = (identity, entry.is_excluded);
            index = *self.file_indexes.entry(key).or_insert(index);
        }
        match self.files.get_mut(index) {
            Some(file) => file.other_names.push(entry),
            None => self.files.push(LinkedFile {
                entry,
                other_names: Vec::new(),
            }),
        }
    }
}

fn real_root(path: &Path) -> Result<PathBuf> {
    if path == Path::new("-")
        || path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
    {
        let message = "it is not a regular file or a directory, so it must be the only path";
        return Err(Error::invalid(message).in_path(path));
    }
    path.canonicalize()
        .map_err(|error| Error::io("cannot be opened", error).in_path(path))
}

/// Where `path` is or would be, with links resolved.
fn resolved(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    for existing in absolute.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (existing.canonicalize(), absolute.strip_prefix(existing))
        {
            for name in rest {
                if name == ".." {
                    real.pop();
                } else {
                    real.push(name);
                }
            }
            return Ok(real);
        }
    }
    Ok(absolute)
}

fn unreadable(error: &walkdir::Error, root: &Path) -> Error {
    let cause = error
        .io_error()
        .map_or(error.to_string(), ToString::to_string);
    Error::io("cannot be read", cause).in_path(error.path().unwrap_or(root))
}
