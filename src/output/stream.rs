//! Destinations that are written to, and never replaced: standard output, devices and pipes.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::platform;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Stream {
    StandardOutput,
    StandardError,
    DeviceOrPipe(PathBuf),
}

impl Stream {
    /// `None` for a regular file, or a name that is free.
    pub fn of(path: &Path) -> Option<Self> {
        if path == Path::new("-") {
            return Some(Self::StandardOutput);
        }
        let metadata = path.metadata().ok()?;
        // Two things may both be thrown away without getting in each other's way.
        let is_discarded = path == Path::new("/dev/null");
        if !is_discarded && platform::is_open_as(&metadata, io::stdout()) {
            // The two streams are often one terminal or log, so the name decides.
            if path == Path::new("/dev/stderr") {
                return Some(Self::StandardError);
            }
            return Some(Self::StandardOutput);
        }
        if !is_discarded && platform::is_open_as(&metadata, io::stderr()) {
            return Some(Self::StandardError);
        }
        let is_special = !metadata.is_file() && !metadata.is_dir();
        is_special.then(|| Self::DeviceOrPipe(path.to_owned()))
    }

    /// Sends all of `content`.
    pub fn send(&self, content: &File) -> io::Result<()> {
        match self {
            Self::StandardOutput => copy(content, io::stdout().lock()),
            Self::StandardError => copy(content, io::stderr().lock()),
            Self::DeviceOrPipe(path) => copy(content, File::options().write(true).open(path)?),
        }
    }
}

fn copy(mut content: &File, mut stream: impl Write + IsTerminal) -> io::Result<()> {
    if stream.is_terminal() && !is_plain_text(content)? {
        return Err(io::Error::other(
            "it is a terminal, and this is binary data; redirect it",
        ));
    }
    content.rewind()?;
    io::copy(&mut content, &mut stream)?;
    stream.flush()
}

fn is_plain_text(mut content: &File) -> io::Result<bool> {
    content.rewind()?;
    for byte in BufReader::new(content).bytes() {
        let byte = byte?;
        if byte.is_ascii_control() && !byte.is_ascii_whitespace() {
            return Ok(false);
        }
    }
    Ok(true)
}
