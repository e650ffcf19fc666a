//! The parts of a copied tree. Each takes its name whole, and replaces whatever file or link had it.

use std::fs::{self, File, FileTimes, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::{
    PendingFile, Replacement, attributes, cannot_write, create_beside, is_same_file, make_beside,
};
use crate::error::{Error, Result};
use crate::platform;

/// A file that will have the owner, mode and extended attributes of another, as after `cp -a`.
pub(crate) struct PendingCopy<'a> {
    original: &'a Path,
    metadata: &'a Metadata,
    pending: PendingFile,
}

impl<'a> PendingCopy<'a> {
    pub fn new(original: &'a Path, metadata: &'a Metadata, destination: &Path) -> Result<Self> {
        let (file, name) =
            create_beside(destination).map_err(|error| cannot_write(destination, error))?;
        let pending = PendingFile {
            file,
            destination: destination.to_owned(),
            name,
            stream: None,
            replacement: Replacement::Unrelated,
            original: None,
        };
        Ok(Self {
            original,
            metadata,
            pending,
        })
    }

    pub fn file(&self) -> &File {
        &self.pending.file
    }

    /// Puts it in place with the content that was written to it.
    pub fn commit(self) -> Result<()> {
        let destination = self.pending.destination.clone();
        inherit(self.original, self.metadata, self.file())
            .and_then(|()| self.pending.put_in_place())
            .map_err(|error| cannot_write(&destination, error))
    }

    /// Puts it in place with the original's content and times. Python's caches depend on those.
    pub fn commit_unchanged(self) -> Result<()> {
        let mut original = File::open(self.original)
            .map_err(|error| Error::io("cannot be opened", error).in_path(self.original))?;
        io::copy(&mut original, &mut self.file())
            .and_then(|_| copy_times(self.metadata, self.file()))
            .map_err(|error| cannot_write(&self.pending.destination, error))?;
        self.commit()
    }
}

/// What only root may pass on is left behind in silence, since the original still has it.
fn inherit(original: &Path, metadata: &Metadata, copy: &File) -> io::Result<()> {
    attributes::inherit(original, metadata, copy, Replacement::Edit).map(drop)
}

fn copy_times(metadata: &Metadata, copy: &File) -> io::Result<()> {
    let times = FileTimes::new().set_accessed(metadata.accessed()?);
    copy.set_times(times.set_modified(metadata.modified()?))
}

/// Creates a directory of a copy, or makes the one from an earlier run writable. A link in its
/// place is refused, since what is written through it would land outside the copy.
pub(crate) fn start_directory(path: &Path) -> Result<()> {
    let started = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => platform::let_owner_write(path, &found),
        _ => fs::create_dir(path),
    };
    started.map_err(|error| cannot_write(path, error))
}

/// Makes a directory like its original, once all is in it.
pub(crate) fn finish_directory(original: &Path, metadata: &Metadata, path: &Path) -> Result<()> {
    // Windows cannot open a directory as a file, and its directories have no mode.
    if cfg!(not(unix)) {
        return Ok(());
    }
    let finish = || {
        let directory = File::open(path)?;
        copy_times(metadata, &directory)?;
        inherit(original, metadata, &directory)
    };
    finish().map_err(|error| cannot_write(path, error))
}

/// Makes `destination` a symbolic link with the same text as the link `original`.
pub(crate) fn copy_link(original: &Path, destination: &Path) -> Result<()> {
    let target: PathBuf = fs::read_link(original)
        .map_err(|error| Error::io("cannot be read", error).in_path(original))?;
    put_link(destination, |path| {
        platform::symlink(&target, original, path)
    })
}

/// Makes `destination` another name of `file`.
pub(crate) fn hard_link(file: &Path, destination: &Path) -> Result<()> {
    // A rename between two names of one file does nothing, and would leave the temporary one.
    if !destination.is_symlink() && is_same_file(file, destination) {
        return Ok(());
    }
    put_link(destination, |path| fs::hard_link(file, path))
}

fn put_link(destination: &Path, link: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
    let replace = || {
        Ok(make_beside(destination, &link)?
            .into_temp_path()
            .persist(destination)?)
    };
    link(destination)
        .or_else(|_| replace())
        .map_err(|error: io::Error| cannot_write(destination, error))
}
