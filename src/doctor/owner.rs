//! The package that a file is reported under.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Remark;
use super::files::{Files, is_named_as_library};
use super::library::Form;
use crate::error::Error;
use crate::input::Task;
use crate::installed::{self, Installer, Listing, Manifests};
use crate::location::{Location, base_name};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Owner {
    /// It orders first, since what the user installed matters more than what came with it.
    is_dependency: bool,
    pub name: String,
    pub version: Option<String>,
    pub installer: Option<Installer>,
    /// Tells apart two of one name: a manifest, an archive or the file itself.
    place: String,
}

impl From<&installed::Package> for Owner {
    fn from(package: &installed::Package) -> Self {
        Self {
            is_dependency: !package.is_requested,
            name: package.name.clone(),
            version: Some(package.version.clone()),
            installer: Some(package.installer),
            place: package.manifest.display().to_string(),
        }
    }
}

pub(super) struct Owners {
    manifests: Manifests,
    /// The files in the source trees of editable installs, which no manifest lists.
    editable: HashMap<PathBuf, Arc<installed::Package>>,
    /// The files that are paths of the call.
    named: HashSet<PathBuf>,
}

impl Owners {
    pub fn new(files: &Files) -> Self {
        let mut owners = Self {
            manifests: Manifests::default(),
            editable: HashMap::new(),
            named: HashSet::new(),
        };
        for file in &files.loaded {
            if file.is_named {
                owners.named.insert(file.path.clone());
            }
            if let Some(pointer) = &file.editable_through
                && let Some(listing) = owners.manifests.owner(pointer)
            {
                owners.editable.insert(file.path.clone(), listing.package);
            }
        }
        owners
    }

    /// Whether the file, or the archive that holds it, is a path of the call.
    pub fn is_named(&self, location: &Location) -> bool {
        self.named.contains(location.path())
    }

    /// What its installer recorded about a file on disk.
    pub fn listing(&mut self, location: &Location) -> Option<Listing> {
        match location.archive() {
            Some(_) => None,
            None => self.manifests.owner(location.path()),
        }
    }

    pub fn owner(&mut self, location: &Location, form: Form) -> Owner {
        if let Some(listing) = self.listing(location) {
            return Owner::from(&*listing.package);
        }
        if let Some(package) = self.editable.get(location.path()) {
            return Owner::from(&**package);
        }
        let mut archives = std::iter::successors(Some(location), |inner| inner.archive());
        if let Some(owner) = archives.find_map(of_archive) {
            return owner;
        }

        let mut place = location.to_string();
        let is_named_itself = self.is_named(location) && location.archive().is_none();
        if form == Form::Separate && !is_named_itself {
            // The files of one directory are judged together.
            let directory_length = place.len() - base_name(&place).len();
            place.truncate(directory_length.saturating_sub(1));
        }
        Owner {
            is_dependency: false,
            name: base_name(&place).to_owned(),
            version: None,
            installer: None,
            place,
        }
    }

    /// The libraries that a manifest lists under the directories of `task`, and that are not there.
    /// Images are often slimmed on purpose, so that is no failure.
    pub fn missing_libraries(&self, task: &Task<'_>) -> Vec<Remark> {
        let mut by_package: BTreeMap<&str, Vec<PathBuf>> = BTreeMap::new();
        for (index, given) in task.paths.iter().enumerate() {
            let Ok(root) = given.canonicalize() else {
                continue;
            };
            for (path, listing) in self.manifests.listed() {
                if is_named_as_library(path)
                    && let Ok(name) = path.strip_prefix(&root)
                    && !path.exists()
                    && !task.excludes(index, &Location::new(given.join(name)))
                {
                    let libraries = by_package.entry(&listing.package.name).or_default();
                    libraries.push(given.join(name));
                }
            }
        }
        let mut remarks = Vec::new();
        for (package, mut libraries) in by_package {
            libraries.sort();
            libraries.dedup();
            remarks.push(Remark::Missing {
                package: package.to_owned(),
                libraries,
            });
        }
        remarks
    }

    pub fn take_problems(&mut self) -> Vec<Error> {
        self.manifests.take_problems()
    }
}

/// The package that a wheel or a conda archive is named after.
fn of_archive(archive: &Location) -> Option<Owner> {
    let (name, version) = name_and_version(&archive.file_name())?;
    Some(Owner {
        is_dependency: false,
        name,
        version: Some(version),
        installer: None,
        place: archive.to_string(),
    })
}

fn name_and_version(file_name: &str) -> Option<(String, String)> {
    if let Some(stem) = file_name.strip_suffix(".whl") {
        let mut parts = stem.split('-');
        let name = installed::project_name(parts.next()?);
        return Some((name, parts.next()?.to_owned()));
    }
    let stem = file_name
        .strip_suffix(".conda")
        .or(file_name.strip_suffix(".tar.bz2"))?;
    let (rest, _build) = stem.rsplit_once('-')?;
    let (name, version) = rest.rsplit_once('-')?;
    let is_version = version.starts_with(|c: char| c.is_ascii_digit());
    is_version.then(|| (name.to_owned(), version.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archives_name_gives_its_package() {
        let package = |name: &str, version: &str| Some((name.to_owned(), version.to_owned()));
        let wheel = name_and_version("My_K-1.0.post1-py3-none-any.whl");
        assert_eq!(wheel, package("my-k", "1.0.post1"));
        let conda = name_and_version("lib-k-1.10.0-cuda129_h5f_300.conda");
        assert_eq!(conda, package("lib-k", "1.10.0"));
        assert_eq!(name_and_version("my-nightly-build.tar.bz2"), None);
    }
}
