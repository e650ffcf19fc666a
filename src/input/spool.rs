//! Making a stream readable by position: in memory if it is small, else in a nameless file.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::output;
use crate::session::Session;
use crate::source::Source;
use crate::text::with_commas;

pub(super) const MOST_BYTES_IN_MEMORY: u64 = 2 << 20;
const COPY_SIZE: u64 = 512 << 10;

/// The bytes that one package, with all packages inside it, may unpack to.
pub(super) struct Budget {
    limit: u64,
    spent: AtomicU64,
    /// How a message about the limit starts.
    excess: &'static str,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            spent: AtomicU64::new(0),
            excess: "the archive unpacks to more than",
        }
    }

    /// Fails unless `bytes` more could be spent.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        if self.spent.load(Ordering::Relaxed).saturating_add(bytes) > self.limit {
            let message = format!(
                "{} the limit of {} bytes",
                self.excess,
                with_commas(self.limit)
            );
            return Err(Error::new(
                ErrorKind::LimitExceeded(Limit::UnpackedSize),
                message,
            ));
        }
        Ok(())
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        // One more than the limit is enough to fail, and cannot wrap the total around.
        self.spent
            .fetch_add(bytes.min(self.limit.saturating_add(1)), Ordering::Relaxed);
        self.check_room(0)
    }
}

pub(super) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Opens a file. Standard input, pipes and devices are spooled.
pub(crate) fn open(path: &Path, session: &Session) -> Result<Source> {
    let budget = Budget {
        excess: "the stream is longer than",
        ..Budget::new(session.max_unpacked_size)
    };
    if is_standard_input(path) {
        return spool(&mut io::stdin().lock(), Some(&budget));
    }
    let mut file = File::open(path).map_err(|error| Error::io("cannot be opened", error))?;
    if file.metadata()?.is_file() {
        Source::from_file(file)
    } else {
        spool(&mut file, Some(&budget))
    }
}

pub(super) fn spool(reader: &mut dyn Read, budget: Option<&Budget>) -> Result<Source> {
    let mut read_chunk = |buffer: &mut Vec<u8>, most_bytes: u64| {
        buffer.clear();
        let read = reader.take(most_bytes).read_to_end(buffer);
        let length = read.map_err(unreadable)? as u64;
        budget.map_or(Ok(()), |budget| budget.spend(length))
    };
    let mut buffer = Vec::new();
    read_chunk(&mut buffer, MOST_BYTES_IN_MEMORY)?;
    if (buffer.len() as u64) < MOST_BYTES_IN_MEMORY {
        return Ok(Source::from_bytes(buffer));
    }

    let mut file = output::scratch_file()?;
    while !buffer.is_empty() {
        file.write_all(&buffer).map_err(output::no_scratch_space)?;
        read_chunk(&mut buffer, COPY_SIZE)?;
    }
    Source::from_file(file)
}

pub(super) fn unreadable(cause: io::Error) -> Error {
    Error::damaged(format!(
        "cannot be read to its end (damaged or truncated?): {cause}"
    ))
}
