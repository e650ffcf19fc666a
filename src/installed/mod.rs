//! Which installed package owns a file, by pip's `RECORD` files and conda's `conda-meta`.
//!
//! Manifests are looked for in the directories above a file, so it does not matter whether the
//! caller started from an environment's root, from one package, or from the file itself.

mod conda;
mod record;
mod update;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::source::Source;
pub(crate) use record::project_name;
pub(crate) use update::{Fingerprint, Updater, updated_record};

const CONDA_META: &str = "conda-meta";
const HASH_CHUNK_SIZE: usize = 256 << 10;

/// The kind of manifest that a package has. uv and others write pip's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Installer {
    /// A file in `conda-meta`.
    Conda,
    /// A `RECORD` in a `.dist-info` directory.
    Pip,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Package {
    pub name: String,
    pub version: String,
    pub installer: Installer,
    /// Whether the user asked for it by name, and it did not come as a dependency.
    pub is_requested: bool,
    /// Its `RECORD` or its file in `conda-meta`, in a directory whose links are resolved.
    pub manifest: PathBuf,
}

/// What one manifest says about one file.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    pub package: Arc<Package>,
    /// The file's path as the manifest spells it.
    pub name: Box<str>,
    pub size: Option<u64>,
    /// In lower-case hex.
    sha256: Option<Box<str>>,
}

/// The manifests that have been read so far. Each is read once, when a file near it is asked about.
#[derive(Default)]
pub(crate) struct Manifests {
    /// Where each directory that was asked about really is.
    real_directories: HashMap<PathBuf, Option<PathBuf>>,
    searched: HashSet<PathBuf>,
    listings: HashMap<PathBuf, Vec<Listing>>,
    problems: Vec<Error>,
}

impl Manifests {
    /// Every manifest's line about `file`. A conda package that holds a `RECORD` gives two, and so
    /// do two packages that overwrite each other.
    pub fn listings(&mut self, file: &Path) -> Vec<Listing> {
        let listings = match std::path::absolute(file) {
            Ok(path) => self.listings_by_name(&path),
            Err(_) => Vec::new(),
        };
        if !listings.is_empty() {
            return listings;
        }
        match file.canonicalize() {
            Ok(path) => self.listings_by_name(&path),
            Err(_) => Vec::new(),
        }
    }

    /// The package that installed `file` as it is now. Where pip and conda both list it, conda did.
    pub fn owner(&mut self, file: &Path) -> Option<Listing> {
        let size = file.metadata().ok().map(|metadata| metadata.len());
        self.listings(file)
            .into_iter()
            .min_by_key(|listing| (listing.size != size, listing.package.installer))
    }

    /// Each file of the manifests that have been read so far, in no order.
    pub fn listed(&self) -> impl Iterator<Item = (&Path, &Listing)> {
        self.listings
            .iter()
            .flat_map(|(path, listings)| listings.iter().map(move |one| (path.as_path(), one)))
    }

    /// The manifests that could not be read since this was last called.
    pub fn take_problems(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.problems)
    }

    /// Links are resolved only down to the manifest's directory. Below it, an installer may have
    /// linked to its cache.
    fn listings_by_name(&mut self, file: &Path) -> Vec<Listing> {
        let mut keys = Vec::new();
        for directory in file.ancestors().skip(1) {
            if let Some(real) = self.real_directory(directory)
                && let Ok(name) = file.strip_prefix(directory)
            {
                self.search(&real);
                keys.push(joined(&real, name));
            }
        }
        let found = keys.iter().find_map(|key| self.listings.get(key));
        found.cloned().unwrap_or_default()
    }

    fn real_directory(&mut self, directory: &Path) -> Option<PathBuf> {
        let known = self.real_directories.entry(directory.to_owned());
        known
            .or_insert_with(|| directory.canonicalize().ok())
            .clone()
    }

    fn search(&mut self, directory: &Path) {
        if !self.searched.insert(directory.to_owned()) {
            return;
        }
        for dist_info in entries_with_extension(directory, "dist-info") {
            self.add(directory, record::read(&dist_info));
        }
        for manifest in entries_with_extension(&directory.join(CONDA_META), "json") {
            self.add(directory, conda::read(&manifest));
        }
        // A `RECORD` also lists programs in `bin`, which its own directory is not above.
        if is_prefix(directory) {
            for site_packages in site_packages(directory) {
                if let Some(real) = self.real_directory(&site_packages) {
                    self.search(&real);
                }
            }
        }
    }

    fn add(&mut self, root: &Path, listings: Result<Vec<Listing>>) {
        match listings {
            Ok(listings) => {
                for listing in listings {
                    let path = joined(root, Path::new(&*listing.name));
                    self.listings.entry(path).or_default().push(listing);
                }
            }
            Err(error) => self.problems.push(error),
        }
    }
}

impl Listing {
    /// Whether `file` has the hash that is listed. `None` if none is, or the file cannot be read.
    pub fn is_intact(&self, file: &Path) -> Option<bool> {
        let listed = self.sha256.as_deref()?;
        let fingerprint = Fingerprint::of(&Source::open(file).ok()?).ok()?;
        Some(crate::bytes::hex(&fingerprint.sha256) == listed)
    }
}

/// Whether `directory` is the root of a conda environment.
pub(crate) fn is_conda_prefix(directory: &Path) -> bool {
    directory.join(CONDA_META).is_dir()
}

/// Whether `directory` is the root of a virtual or a conda environment.
pub(crate) fn is_prefix(directory: &Path) -> bool {
    directory.join("pyvenv.cfg").is_file() || is_conda_prefix(directory)
}

/// The directories in which the Python at `prefix` keeps packages.
pub(crate) fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let mut libraries = entries(&prefix.join("lib"));
    libraries.push(prefix.join("Lib"));
    let candidates = libraries.iter().map(|path| path.join("site-packages"));
    candidates.filter(|path| path.is_dir()).collect()
}

/// By sorted name. A directory that cannot be listed has no manifests.
fn entries(directory: &Path) -> Vec<PathBuf> {
    let listed = directory.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn entries_with_extension(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths = entries(directory);
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths
}

/// `root` and `name` as one path, without `..`.
fn joined(root: &Path, name: &Path) -> PathBuf {
    let mut path = root.to_owned();
    for component in name.components() {
        match component {
            Component::ParentDir => {
                path.pop();
            }
            Component::CurDir => {}
            _ => path.push(component),
        }
    }
    path
}

#[cfg(test)]
mod tests;
