//! The part of a file that a container is read from.

use crate::error::Result;
use crate::source::{self, Source};

/// Where a container starts, where it must end by, and how large its images may be.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'a> {
    pub file: &'a Source,
    pub start: u64,
    /// The end of the section, or of the file.
    pub end: u64,
    pub max_image_size: u64,
}

impl Extent<'_> {
    pub fn len(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    pub fn source(&self) -> Result<Source> {
        self.file.slice(self.start, self.len())
    }

    pub fn starting_at(self, start: u64) -> Self {
        Self { start, ..self }
    }

    /// Fails unless a container of `size` bytes fits.
    pub fn check_fits(&self, size: u64) -> Result<()> {
        if size <= self.len() {
            Ok(())
        } else if self.end >= self.file.len() {
            Err(source::truncated_file(size, self.len()))
        } else {
            Err(source::truncated(size, self.len(), "section"))
        }
    }
}
