//! Checked reads by position, from a file or from memory.

mod abridged;
mod read_ahead;

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::MAX_NAME_LENGTH;
use crate::text::with_commas;
use crate::{bytes, platform};
use abridged::Abridged;
pub(crate) use abridged::FillHoles;
use read_ahead::ReadAhead;

/// Bytes in a file or in memory, read by position. Cloning and slicing copy nothing.
///
/// ```
/// let source = fatbinkit::Source::from_bytes(b"fat binary".to_vec());
/// assert_eq!(&*source.slice(4, 6)?.read(0, 3)?, b"bin");
/// assert!(source.read(8, 3).is_err());
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone)]
pub struct Source {
    store: Arc<Store>,
    start: u64,
    len: u64,
}

enum Store {
    File(ReadAhead),
    /// Opened anew for each read.
    Path(PathBuf),
    Memory(Vec<u8>),
    Abridged(Abridged),
}

impl Source {
    /// Opens a regular file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file(File::open(path)?)
    }

    /// Takes over an open regular file.
    pub fn from_file(file: File) -> Result<Self> {
        let len = regular_length(&file.metadata()?)?;
        Ok(Self {
            store: Arc::new(Store::File(ReadAhead::new(file, len))),
            start: 0,
            len,
        })
    }

    /// Takes over bytes in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self {
            len: bytes.len() as u64,
            store: Arc::new(Store::Memory(bytes)),
            start: 0,
        }
    }

    /// Opens the file anew for every read, so that thousands can be held without running out of
    /// descriptors.
    pub(crate) fn reopening(path: PathBuf) -> Result<Self> {
        let len = regular_length(&path.metadata()?)?;
        Ok(Self {
            store: Arc::new(Store::Path(path)),
            start: 0,
            len,
        })
    }

    /// A temporary file with `holes`, which are in order and hold none of the scan's patterns. It
    /// reads as the whole file: the first read of a hole has `filler` fill them all.
    pub(crate) fn abridged(
        file: File,
        holes: Vec<Range<u64>>,
        filler: impl FillHoles + 'static,
    ) -> Result<Self> {
        let len = regular_length(&file.metadata()?)?;
        let store = Abridged::new(file, holes, Box::new(filler));
        Ok(Self {
            store: Arc::new(Store::Abridged(store)),
            start: 0,
            len,
        })
    }

    /// `range` without the holes of an [abridged](Self::abridged) file. Only the scan may pass over
    /// those: a search for anything else could find it there.
    pub(crate) fn stored_parts(&self, mut range: Range<u64>) -> Vec<Range<u64>> {
        let mut parts = Vec::new();
        if let Store::Abridged(store) = &*self.store {
            for hole in store.holes_in(self.start + range.start..self.start + range.end) {
                parts.push(range.start..hole.start.saturating_sub(self.start));
                range.start = hole.end - self.start;
            }
        }
        parts.push(range);
        parts.retain(|part| !part.is_empty());
        parts
    }

    /// Fills any hole in it now, so that no later read has to.
    pub(crate) fn fill_holes(&self) -> Result<()> {
        if let Store::Abridged(store) = &*self.store {
            store.file_with(self.start..self.start + self.len)?;
        }
        Ok(())
    }

    /// Why a read of a hole has failed, if one has.
    pub(crate) fn failure_to_fill(&self) -> Option<&Error> {
        match &*self.store {
            Store::Abridged(store) => store.failure(),
            _ => None,
        }
    }

    /// The number of bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The part of `len` bytes at `offset`.
    pub fn slice(&self, offset: u64, len: u64) -> Result<Self> {
        self.check(offset, len)?;
        Ok(Self {
            store: self.store.clone(),
            start: self.start + offset,
            len,
        })
    }

    /// Reads exactly `len` bytes at `offset`.
    pub fn read(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>> {
        self.check(offset, len)?;
        if let Store::Memory(bytes) = &*self.store {
            let start = (self.start + offset) as usize;
            return Ok(Cow::Borrowed(&bytes[start..start + len as usize]));
        }
        let mut buffer = Vec::new();
        resize(&mut buffer, len)?;
        self.read_into(offset, &mut buffer)?;
        Ok(Cow::Owned(buffer))
    }

    /// A sequential reader over the bytes.
    pub fn reader(&self) -> impl Read + Seek + Clone + Send + Sync + use<> {
        SourceReader::new(self)
    }

    pub(crate) fn read_all(&self) -> Result<Cow<'_, [u8]>> {
        self.read(0, self.len)
    }

    /// Lends `work` all the bytes. Those of a file go through a buffer that each thread keeps, since
    /// a new one has to be zeroed.
    pub(crate) fn with_all<R>(&self, work: impl FnOnce(&[u8]) -> Result<R>) -> Result<R> {
        const LARGEST_KEPT: u64 = 4 << 20;
        thread_local! {
            static KEPT: Cell<Vec<u8>> = Cell::default();
        }

        if self.len > LARGEST_KEPT || matches!(*self.store, Store::Memory(_)) {
            return work(&self.read_all()?);
        }
        let mut buffer = KEPT.take();
        if (buffer.len() as u64) < self.len {
            // Growing by little would zero a new buffer for each image that is a bit larger.
            resize(&mut buffer, self.len.next_power_of_two())?;
        }
        let bytes = &mut buffer[..self.len as usize];
        let result = self.read_into(0, bytes).and_then(|()| work(bytes));
        KEPT.set(buffer);
        result
    }

    /// Reads up to `len` bytes at `offset`: fewer near the end, none past it.
    pub(crate) fn peek(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>> {
        let offset = offset.min(self.len);
        self.read(offset, len.min(self.len - offset))
    }

    /// The length of the C string at `offset`, if it ends within `limit` bytes.
    pub(crate) fn string_length(&self, offset: u64, limit: u64) -> Result<Option<u64>> {
        const LARGEST_READ: u64 = 1 << 20;

        // Most strings are short names, and a few are megabytes of PTX, so the reads grow.
        let mut read_size = 256;
        let mut length = 0;
        while length < limit {
            let chunk = self.peek(offset.saturating_add(length), read_size)?;
            match memchr::memchr(0, &chunk) {
                Some(end) => return Ok(Some(length + end as u64)),
                None if chunk.is_empty() => break,
                None => length += chunk.len() as u64,
            }
            read_size = (read_size * 4).min(LARGEST_READ);
        }
        Ok(None)
    }

    /// The C string at `offset`, which is a name of some kind and so not long.
    pub(crate) fn name_at(&self, offset: u64) -> Result<String> {
        match self.string_length(offset, MAX_NAME_LENGTH)? {
            Some(length) => Ok(bytes::text(&self.read(offset, length)?)),
            None => Err(Error::damaged(format!(
                "has a string at {offset:#x} that does not end"
            ))),
        }
    }

    pub(crate) fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.check(offset, buffer.len() as u64)?;
        let position = self.start + offset;
        let outcome = match &*self.store {
            Store::File(file) => file.read_exact_at(buffer, position),
            Store::Path(path) => {
                File::open(path).and_then(|file| platform::read_exact_at(&file, buffer, position))
            }
            Store::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[position as usize..][..buffer.len()]);
                Ok(())
            }
            Store::Abridged(store) => {
                let file = store.file_with(position..position + buffer.len() as u64)?;
                platform::read_exact_at(file, buffer, position)
            }
        };
        outcome.map_err(|error| Error::io("cannot be read", error).at(offset))
    }

    fn check(&self, offset: u64, len: u64) -> Result<()> {
        let available = self.len.saturating_sub(offset);
        if offset > self.len || len > available {
            Err(truncated_file(len, available))
        } else {
            Ok(())
        }
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Source({} bytes)", self.len)
    }
}

/// The error for a part that is longer than what is left of the `whole` around it.
pub(crate) fn truncated(claimed: u64, available: u64, whole: &str) -> Error {
    let claimed = with_commas(claimed);
    let available = with_commas(available);
    let message = format!("claims {claimed} bytes but the {whole} ends after {available}");
    Error::new(ErrorKind::Truncated, message)
}

/// As [`truncated`], where it is the file that ends.
pub(crate) fn truncated_file(claimed: u64, available: u64) -> Error {
    let cause = truncated(claimed, available, "file");
    Error::new(
        ErrorKind::Truncated,
        format!("{cause} (truncated download?)"),
    )
}

fn regular_length(metadata: &std::fs::Metadata) -> Result<u64> {
    if metadata.is_file() {
        Ok(metadata.len())
    } else {
        Err(Error::unsupported("not a regular file"))
    }
}

/// Empties `buffer` and makes room for `len` bytes, with an error rather than an abort when memory
/// runs out.
pub(crate) fn reserve(buffer: &mut Vec<u8>, len: u64) -> Result<usize> {
    let no_memory = || {
        let message = format!(
            "needs {} bytes of memory, which are not available",
            with_commas(len)
        );
        Error::new(ErrorKind::Io, message)
    };
    let len = usize::try_from(len).map_err(|_| no_memory())?;
    if buffer.capacity() < len {
        *buffer = Vec::new();
        buffer.try_reserve_exact(len).map_err(|_| no_memory())?;
    }
    buffer.clear();
    Ok(len)
}

/// As [`reserve`], for a buffer that is then overwritten: bytes that it has are not cleared first.
pub(crate) fn resize(buffer: &mut Vec<u8>, len: u64) -> Result<()> {
    let len = if buffer.len() as u64 >= len {
        len as usize
    } else {
        reserve(buffer, len)?
    };
    buffer.resize(len, 0);
    Ok(())
}

#[derive(Clone)]
pub(crate) struct SourceReader {
    source: Source,
    position: u64,
}

impl SourceReader {
    pub fn new(source: &Source) -> Self {
        Self {
            source: source.clone(),
            position: 0,
        }
    }
}

impl Read for SourceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.source.len.saturating_sub(self.position);
        let count = left.min(buffer.len() as u64) as usize;
        if count > 0 {
            self.source
                .read_into(self.position, &mut buffer[..count])
                .map_err(io::Error::other)?;
            self.position += count as u64;
        }
        Ok(count)
    }
}

impl Seek for SourceReader {
    fn seek(&mut self, from: SeekFrom) -> io::Result<u64> {
        let position = match from {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.source.len.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Positional reads, from a [`Source`] or without copying from a slice.
pub(crate) trait ReadAt {
    fn size(&self) -> u64;
    fn bytes(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>>;
}

impl ReadAt for Source {
    fn size(&self) -> u64 {
        self.len
    }

    fn bytes(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>> {
        self.read(offset, len)
    }
}

impl ReadAt for [u8] {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn bytes(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>> {
        match bytes::range(self, offset, len) {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => Err(truncated(len, self.size().saturating_sub(offset), "data")),
        }
    }
}
