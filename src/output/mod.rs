//! Files that appear whole or not at all, and never in place of an input.
//!
//! ```
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("k.ptx");
//! fatbinkit::output::write(&path, b".version 8.0")?;
//! assert!(fatbinkit::output::refuse_if_input(&path, &[&path]).is_err());
//! # Ok::<(), fatbinkit::Error>(())
//! ```

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, ErrorKind, Result};
use crate::platform;

const TEMPORARY_PREFIX: &str = ".fatbin-";

/// A file that is being written beside its destination. If it is dropped before
/// [`commit`](Self::commit), it leaves nothing behind.
#[derive(Debug)]
pub struct PendingFile {
    file: File,
    destination: PathBuf,
    /// `None` while the file has no name, so that not even a kill leaves it behind.
    name: Option<TempPath>,
}

impl PendingFile {
    /// Starts a file that will replace whatever has this name, a link included.
    pub fn replacing(destination: PathBuf) -> Result<Self> {
        if destination.is_dir() {
            return Err(cannot_write(&destination, "it is a directory"));
        }
        match create_beside(&destination) {
            Ok((file, name)) => Ok(Self {
                file,
                destination,
                name,
            }),
            Err(error) => Err(cannot_write(&destination, error)),
        }
    }

    /// If `destination` is a link, the file that it names is replaced and the link stays.
    pub(crate) fn following_links(destination: &Path) -> Result<Self> {
        Self::replacing(
            destination
                .canonicalize()
                .unwrap_or_else(|_| destination.to_owned()),
        )
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// Adds bytes at the end.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            .map_err(|error| cannot_write(&self.destination, error))
    }

    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        let destination = self.destination.clone();
        self.put_in_place()
            .map_err(|error| cannot_write(&destination, error))
    }

    pub(crate) fn commit_with(mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes)?;
        self.commit()
    }

    fn put_in_place(self) -> io::Result<()> {
        let Self {
            mut file,
            destination,
            name,
        } = self;
        if is_device_or_pipe(&destination) {
            file.rewind()?;
            io::copy(
                &mut file,
                &mut File::options().write(true).open(&destination)?,
            )?;
            return Ok(());
        }
        let name = match name {
            Some(name) => name,
            None if platform::name_unnamed(&file, &destination).is_ok() => return Ok(()),
            // The destination exists, and only a rename can replace it.
            None => make_beside(&destination, |path| platform::name_unnamed(&file, path))?
                .into_temp_path(),
        };
        // Windows cannot rename a file that is open.
        drop(file);
        Ok(name.persist(&destination)?)
    }
}

fn create_beside(destination: &Path) -> io::Result<(File, Option<TempPath>)> {
    if is_device_or_pipe(destination) {
        return Ok((tempfile::tempfile()?, None));
    }
    if let Some(file) = platform::create_unnamed(directory_of(destination)) {
        return Ok((file, None));
    }
    // tempfile's own files are private to their owner, and an output should not be.
    let create = |path: &Path| {
        File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(path)
    };
    let (file, name) = make_beside(destination, create)?.into_parts();
    Ok((file, Some(name)))
}

fn make_beside<T>(
    destination: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<tempfile::NamedTempFile<T>> {
    tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .make_in(directory_of(destination), make)
}

fn directory_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

/// These must be written to, and never replaced.
fn is_device_or_pipe(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

pub(crate) fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::io(&format!("cannot write {}", path.display()), cause)
}

/// Writes a whole file. If `path` is a link, the file that it names is replaced.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    PendingFile::following_links(path)?.commit_with(bytes)
}

/// Creates a directory and its parents, unless it exists.
pub fn create_directory(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(|error| {
        Error::io(
            &format!("cannot create the directory {}", path.display()),
            error,
        )
    })
}

/// Fails when `output` is one of `inputs`, by any name.
pub fn refuse_if_input(output: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
    if inputs
        .iter()
        .any(|input| is_same_file(output, input.as_ref()))
    {
        let message = format!(
            "{} is an input too; write to another file",
            output.display()
        );
        return Err(Error::new(ErrorKind::OutputIsInput, message));
    }
    Ok(())
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    match (platform::identity(a), platform::identity(b)) {
        (Ok(a), Ok(b)) => a == b,
        _ => false,
    }
}

/// A temporary file that has no name, and so vanishes when it is closed.
pub(crate) fn scratch_file() -> Result<File> {
    tempfile::tempfile().map_err(no_scratch_space)
}

pub(crate) fn no_scratch_space(cause: io::Error) -> Error {
    let action = format!(
        "cannot write a temporary file in {} (set TMPDIR to use another place)",
        std::env::temp_dir().display()
    );
    Error::io(&action, cause)
}

/// Makes text from a file into one component of a file name that is safe on every system.
pub(crate) fn safe_file_name(text: &str) -> String {
    const LONGEST: usize = 120;

    let mut name = text.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"._+-".contains(c),
        "_",
    );
    name.truncate(LONGEST);
    let name = name.replace("..", "_");
    let name = name.trim_start_matches(['.', '-']).trim_end_matches('.');

    let stem = name
        .split('.')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    match stem.trim_end_matches(|c: char| c.is_ascii_digit()) {
        // On Windows these name devices.
        "" | "con" | "prn" | "aux" | "nul" | "com" | "lpt" => format!("_{name}"),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_safe_name_cannot_leave_its_directory() {
        assert_eq!(safe_file_name("../a\\b\u{1b}.cu"), "__a_b_.cu");
    }

    proptest::proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_safe_name_has_no_separator_and_no_control(text in r"(?s)([/\\.\x00-\x1f]|.){0,150}") {
            let name = safe_file_name(&text);
            assert!(!name.contains(['/', '\\']) && !name.contains(char::is_control));
        }
    }

    #[test]
    fn a_safe_name_is_no_windows_device() {
        assert_eq!(safe_file_name("COM1.cu"), "_COM1.cu");
    }

    #[test]
    fn a_file_that_is_not_committed_leaves_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let mut pending = PendingFile::replacing(directory.path().join("k")).unwrap();
        pending.append(b"half").unwrap();
        drop(pending);
        assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    }
}
