//! Turning a stream into bytes that can be read by position: in memory if small, else in a file that has no name.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use fatbinkit::Source;

use crate::output::text;

pub const MEMORY_LIMIT: u64 = 2 << 20;

/// The bytes that one archive, with all archives inside it, may unpack to.
pub struct Budget {
    limit: u64,
    used: AtomicU64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            used: AtomicU64::new(0),
        }
    }

    pub fn check(&self, more: u64) -> Result<()> {
        let total = self.used.load(Ordering::Relaxed).saturating_add(more);
        ensure!(
            total <= self.limit,
            "the archive unpacks to more than the limit of {} (see --max-unpacked-size)",
            text::size(self.limit)
        );
        Ok(())
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        self.used.fetch_add(bytes, Ordering::Relaxed);
        self.check(0)
    }
}

/// Opens a file. Standard input, pipes and devices are spooled.
pub fn open(path: &Path) -> Result<Source> {
    let endless = Budget::new(fatbinkit::internal::limits::MAX_UNPACKED_SIZE);
    if path.as_os_str() == "-" {
        return spool(&mut std::io::stdin().lock(), Some(&endless));
    }
    let mut file = std::fs::File::open(path).context("cannot be opened")?;
    if file.metadata()?.is_file() {
        Ok(Source::from_file(file)?)
    } else {
        spool(&mut file, Some(&endless))
    }
}

pub fn spool(reader: &mut dyn Read, budget: Option<&Budget>) -> Result<Source> {
    let mut buffer = Vec::new();
    let mut fill = |buffer: &mut Vec<u8>, size| -> Result<u64> {
        buffer.clear();
        let count = reader
            .take(size)
            .read_to_end(buffer)
            .context("cannot be read to its end (damaged or truncated?)")?
            as u64;
        budget
            .map_or(Ok(()), |budget| budget.spend(count))
            .map(|()| count)
    };
    if fill(&mut buffer, MEMORY_LIMIT)? < MEMORY_LIMIT {
        return Ok(Source::from_bytes(buffer));
    }
    let no_room = || {
        format!(
            "cannot be unpacked into {} (set TMPDIR to use another place)",
            std::env::temp_dir().display()
        )
    };
    let mut file = tempfile::tempfile().with_context(no_room)?;
    while !buffer.is_empty() {
        file.write_all(&buffer).with_context(no_room)?;
        fill(&mut buffer, 512 << 10)?;
    }
    Ok(Source::from_file(file)?)
}
