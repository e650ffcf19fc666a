//! Files that appear whole or not at all.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fatbinkit::internal::platform;
use tempfile::TempPath;

/// A file being written beside its destination. Dropped before [`commit`](Self::commit), it leaves nothing.
pub struct PendingFile {
    pub file: File,
    destination: PathBuf,
    /// `None` while the file has no name, so that not even a kill leaves it behind.
    name: Option<TempPath>,
}

fn directory_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn temporary() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".fatbin-");
    builder
}

impl PendingFile {
    /// A link is followed, so that the file it names is replaced and the link stays.
    pub fn new(destination: &Path) -> Result<Self> {
        Self::at(
            destination
                .canonicalize()
                .unwrap_or_else(|_| destination.to_owned()),
        )
    }

    /// Whatever has this name is replaced, a link included.
    pub fn at(destination: PathBuf) -> Result<Self> {
        ensure!(
            !destination.is_dir(),
            "cannot write {}: it is a directory",
            destination.display()
        );
        if is_special(&destination) {
            return Ok(Self {
                file: tempfile::tempfile()?,
                destination,
                name: None,
            });
        }
        let directory = directory_of(&destination);
        let (file, name) = match platform::create_unnamed(directory) {
            Some(file) => (file, None),
            None => {
                let created = temporary().make_in(directory, |path| {
                    File::options()
                        .read(true)
                        .write(true)
                        .create_new(true)
                        .open(path)
                });
                let (file, name) = created
                    .with_context(|| cannot_write(&destination))?
                    .into_parts();
                (file, Some(name))
            }
        };
        Ok(Self {
            file,
            destination,
            name,
        })
    }

    pub fn commit(self) -> Result<()> {
        let context = cannot_write(&self.destination);
        self.put_in_place().context(context)
    }

    fn put_in_place(mut self) -> std::io::Result<()> {
        if is_special(&self.destination) {
            std::io::Seek::rewind(&mut self.file)?;
            return std::io::copy(
                &mut self.file,
                &mut File::options().write(true).open(&self.destination)?,
            )
            .map(drop);
        }
        let name = match self.name {
            Some(name) => name,
            None if platform::name_unnamed(&self.file, &self.destination).is_ok() => return Ok(()),
            None => temporary()
                .make_in(directory_of(&self.destination), |path| {
                    platform::name_unnamed(&self.file, path)
                })?
                .into_temp_path(),
        };
        drop(self.file);
        Ok(name.persist(&self.destination)?)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            .with_context(|| cannot_write(&self.destination))
    }

    pub fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes)?;
        self.commit()
    }
}

/// A device or a pipe, which must be written to and never replaced.
fn is_special(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    PendingFile::new(path)?.finish_with(bytes)
}

pub fn create_directory(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path)
        .with_context(|| format!("cannot create the directory {}", path.display()))
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    platform::identity(a).is_ok_and(|a| platform::identity(b).is_ok_and(|b| a == b))
}

pub fn refuse_input_as_output(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    ensure!(
        !inputs.iter().any(|input| is_same_file(output, input)),
        "{} is an input too; write to another file",
        output.display()
    );
    Ok(())
}
