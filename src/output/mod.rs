//! Files that appear whole or not at all, and never in place of an input.
//!
//! ```
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("k.ptx");
//! fatbinkit::output::write(&path, b".version 8.0")?;
//! assert!(fatbinkit::output::refuse_if_input(&path, &[&path]).is_err());
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod attributes;
pub(crate) mod copy;
mod directory;
mod guard;
mod remark;
mod stream;

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, ErrorKind, Result};
use crate::platform;
pub(crate) use directory::PendingDirectory;
pub(crate) use guard::refuse_object_over_program;
pub use remark::{Loss, Remark};
use stream::Stream;

const TEMPORARY_PREFIX: &str = ".fatbin-";

/// A file that is being written beside its destination. If it is dropped before
/// [`commit`](Self::commit), it leaves nothing behind.
///
/// It takes over the owner, mode and extended attributes of a file that it replaces. It replaces a
/// host binary or a zip archive only if it is one itself.
#[derive(Debug)]
pub struct PendingFile {
    file: File,
    destination: PathBuf,
    /// `None` while the file has no name, so that not even a kill leaves it behind.
    name: Option<TempPath>,
    stream: Option<Stream>,
    replacement: Replacement,
    /// The file that this one was made from.
    original: Option<Metadata>,
}

/// How a new file relates to the one that it replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Replacement {
    /// It is the same program, and so keeps set-ID bits and capabilities.
    Edit,
    Unrelated,
    /// It is unrelated, and may take the place of a host binary or a zip archive even so.
    Forced,
}

impl PendingFile {
    /// Starts a file that will replace whatever has this name, a link included. Standard output,
    /// which is also named `-`, a device or a pipe is written to instead.
    pub fn replacing(destination: PathBuf) -> Result<Self> {
        let stream = Stream::of(&destination);
        let (file, name) = if stream.is_some() {
            (scratch_file()?, None)
        } else if destination.is_dir() {
            return Err(cannot_write(&destination, "it is a directory"));
        } else {
            create_beside(&destination).map_err(|error| cannot_write(&destination, error))?
        };
        Ok(Self {
            file,
            destination,
            name,
            stream,
            replacement: Replacement::Unrelated,
            original: None,
        })
    }

    /// If `destination` is a link, the file that it names is replaced and the link stays.
    pub(crate) fn following_links(destination: &Path) -> Result<Self> {
        if destination.is_symlink()
            && Stream::of(destination).is_none()
            && let Ok(target) = destination.canonicalize()
        {
            return Self::replacing(target);
        }
        Self::replacing(destination.to_owned())
    }

    /// Starts the new content of `input`, which is to go to `destination`. That may be `input`
    /// itself. A copy elsewhere gets the input's permissions.
    pub(crate) fn edit_of(input: &Path, destination: &Path) -> Result<Self> {
        let mut pending = Self::following_links(destination)?;
        if is_same_file(input, destination) {
            pending.replacement = Replacement::Edit;
        } else {
            pending.original = input.metadata().ok().filter(Metadata::is_file);
        }
        Ok(pending)
    }

    /// Lets it replace a host binary or a zip archive, whatever it is itself.
    pub(crate) fn forced(mut self) -> Self {
        self.replacement = Replacement::Forced;
        self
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
        self.commit_with_remarks().map(drop)
    }

    /// Puts the file in its place, and says what it could not take over from the old one.
    pub(crate) fn commit_with_remarks(self) -> Result<Vec<Remark>> {
        let path = self.destination.clone();
        let cannot_write = |error| cannot_write(&path, error);
        if let Some(stream) = &self.stream {
            stream.send(&self.file).map_err(cannot_write)?;
            return Ok(Vec::new());
        }

        let old = path.symlink_metadata().ok().filter(Metadata::is_file);
        if old.is_some() && self.replacement != Replacement::Forced {
            guard::refuse_other_kind(&path, &self.file)?;
        }
        let losses = self.set_attributes(old.as_ref()).map_err(cannot_write)?;
        self.put_in_place().map_err(cannot_write)?;
        let remark = |loss| Remark {
            path: path.clone(),
            loss,
        };
        Ok(losses.into_iter().map(remark).collect())
    }

    pub(crate) fn commit_with(mut self, bytes: &[u8]) -> Result<Vec<Remark>> {
        self.append(bytes)?;
        self.commit_with_remarks()
    }

    fn set_attributes(&self, old: Option<&Metadata>) -> io::Result<Vec<Loss>> {
        let mut losses = Vec::new();
        if let Some(old) = old {
            losses = attributes::inherit(&self.destination, old, &self.file, self.replacement)?;
        }
        if let Some(original) = &self.original {
            attributes::copy_permissions(original, &self.file)?;
        }
        Ok(losses)
    }

    fn put_in_place(self) -> io::Result<()> {
        let Self {
            file,
            destination,
            name,
            replacement,
            ..
        } = self;
        // The only other copy is about to go.
        if replacement == Replacement::Edit {
            file.sync_all()?;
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

/// Whether what is written to `path` goes to standard output: it is `-`, or `/dev/stdout`, or any
/// other name of that stream.
pub fn is_standard_output(path: &Path) -> bool {
    Stream::of(path) == Some(Stream::StandardOutput)
}

/// An output's name in a message.
pub fn describe(path: &Path) -> String {
    if is_standard_output(path) {
        "standard output".into()
    } else {
        path.display().to_string()
    }
}

pub(crate) fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::io(&format!("cannot write {}", describe(path)), cause)
}

/// Writes a whole file, as a [`PendingFile`]. If `path` is a link, the file that it names is
/// replaced.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    PendingFile::following_links(path)?
        .commit_with(bytes)
        .map(drop)
}

/// Creates a directory and its parents, unless it exists.
pub fn create_directory(path: &Path) -> Result<()> {
    if is_standard_output(path) {
        return Err(Error::invalid(
            "standard output takes one file, and here a directory is needed",
        ));
    }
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

/// The error for a temporary file that could not be made or written. It names the place.
pub fn no_scratch_space(cause: io::Error) -> Error {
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
