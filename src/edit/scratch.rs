//! One temporary file for any number of pieces, so that they need neither memory nor descriptors.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;

use super::splice::Splice;
use crate::error::Result;
use crate::output;
use crate::source::Source;

pub(crate) struct Scratch {
    file: File,
    len: u64,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let file = output::scratch_file()?;
        Ok(Self { file, len: 0 })
    }

    /// Gives the place of `content` in the file.
    pub(super) fn append(&mut self, content: &Splice) -> Result<Range<u64>> {
        content
            .write_to(&self.file)
            .map_err(output::no_scratch_space)?;
        self.len += content.len();
        Ok(self.len - content.len()..self.len)
    }

    /// The same, for bytes in memory.
    pub fn append_bytes(&mut self, content: Vec<u8>) -> Result<Range<u64>> {
        self.append(&Splice::from_bytes(content))
    }

    /// One piece, which holds a descriptor of its own.
    pub fn slice(&self, range: &Range<u64>) -> Result<Source> {
        Source::from_file(self.file.try_clone()?)?.slice(range.start, range.end - range.start)
    }

    /// All that was appended.
    pub fn into_source(self) -> Result<Source> {
        Source::from_file(self.file)
    }

    /// All the pieces, which share one descriptor.
    pub fn slices<K: Ord>(self, ranges: BTreeMap<K, Range<u64>>) -> Result<BTreeMap<K, Source>> {
        let whole = self.into_source()?;
        let mut slices = BTreeMap::new();
        for (key, range) in ranges {
            slices.insert(key, whole.slice(range.start, range.end - range.start)?);
        }
        Ok(slices)
    }
}
