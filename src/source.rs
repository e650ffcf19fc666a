use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, Result, cut_short, with_commas};
use crate::{bytes, platform};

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
    File(File),
    Path(PathBuf),
    Memory(Vec<u8>),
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
            store: Arc::new(Store::File(file)),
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

    /// Opens the file anew for every read, so that thousands can be held without running out of descriptors.
    pub(crate) fn reopening(path: PathBuf) -> Result<Self> {
        let len = regular_length(&path.metadata()?)?;
        Ok(Self {
            store: Arc::new(Store::Path(path)),
            start: 0,
            len,
        })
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
            return Ok(Cow::Borrowed(
                &bytes[(self.start + offset) as usize..][..len as usize],
            ));
        }
        let mut buffer = Vec::new();
        resize(&mut buffer, len)?;
        self.read_into(offset, &mut buffer)?;
        Ok(Cow::Owned(buffer))
    }

    /// A sequential reader over the bytes.
    pub fn reader(&self) -> impl Read + Seek + Clone + Send + Sync + use<> {
        Reader {
            source: self.clone(),
            position: 0,
        }
    }

    pub(crate) fn read_all(&self) -> Result<Cow<'_, [u8]>> {
        self.read(0, self.len)
    }

    /// Reads up to `len` bytes at `offset`: fewer near the end, none past it.
    pub(crate) fn peek(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>> {
        let offset = offset.min(self.len);
        self.read(offset, len.min(self.len - offset))
    }

    /// The length of the C string at `offset`, if it ends within `limit` bytes.
    pub(crate) fn string_length(&self, offset: u64, limit: u64) -> Result<Option<u64>> {
        let (mut length, mut step) = (0, 256);
        while length < limit {
            let chunk = self.peek(offset.saturating_add(length), step)?;
            match memchr::memchr(0, &chunk) {
                Some(end) => return Ok(Some(length + end as u64)),
                None if chunk.is_empty() => break,
                None => length += chunk.len() as u64,
            }
            step = (step * 4).min(1 << 20);
        }
        Ok(None)
    }

    /// The C string at `offset`, which is a name of some kind and so not long.
    pub(crate) fn name_at(&self, offset: u64) -> Result<String> {
        let length = self.string_length(offset, crate::limits::MAX_NAME_LENGTH)?;
        let length = length
            .ok_or_else(|| Error::new(format!("has a string at {offset:#x} that does not end")))?;
        Ok(bytes::text(&self.read(offset, length)?))
    }

    pub(crate) fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.check(offset, buffer.len() as u64)?;
        let position = self.start + offset;
        let outcome = match &*self.store {
            Store::File(file) => platform::read_exact_at(file, buffer, position),
            Store::Path(path) => {
                File::open(path).and_then(|file| platform::read_exact_at(&file, buffer, position))
            }
            Store::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[position as usize..][..buffer.len()]);
                Ok(())
            }
        };
        outcome.map_err(|error| Error::at(offset, format!("cannot be read: {error}")))
    }

    fn check(&self, offset: u64, len: u64) -> Result<()> {
        let available = self.len.saturating_sub(offset);
        if offset > self.len || len > available {
            Err(cut_short(len, available, "file"))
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

fn regular_length(metadata: &std::fs::Metadata) -> Result<u64> {
    if metadata.is_file() {
        Ok(metadata.len())
    } else {
        Err(Error::new("not a regular file"))
    }
}

/// Empties `buffer` and makes room for `len` bytes, with an error rather than an abort when memory runs out.
pub(crate) fn reserve(buffer: &mut Vec<u8>, len: u64) -> Result<usize> {
    let no_memory = || {
        Error::new(format!(
            "needs {} bytes of memory, which are not available",
            with_commas(len)
        ))
    };
    let len = usize::try_from(len).map_err(|_| no_memory())?;
    if buffer.capacity() < len {
        *buffer = Vec::new();
        buffer.try_reserve_exact(len).map_err(|_| no_memory())?;
    }
    buffer.clear();
    Ok(len)
}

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
struct Reader {
    source: Source,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self
            .source
            .len
            .saturating_sub(self.position)
            .min(buffer.len() as u64) as usize;
        if count > 0 {
            self.source
                .read_into(self.position, &mut buffer[..count])
                .map_err(io::Error::other)?;
            self.position += count as u64;
        }
        Ok(count)
    }
}

impl Seek for Reader {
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
        let short = || cut_short(len, self.size().saturating_sub(offset), "data");
        bytes::range(self, offset, len)
            .map(Cow::Borrowed)
            .ok_or_else(short)
    }
}
