//! Compiled cubins on disk. An entry is written whole and checked when read, so runs need no locks.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::bytes::hex;
use crate::error::Result;
use crate::output;

/// The format's name and version. After it come the SHA-256 of the rest, the log's length, the log
/// and the cubin.
const MAGIC: &[u8] = b"fatbin-cache-1\n\0";
const DIGEST_SIZE: usize = 32;

pub(super) struct Compiled {
    pub cubin: Vec<u8>,
    pub log: String,
}

pub(super) struct CacheEntry {
    directory: PathBuf,
    name: String,
}

impl CacheEntry {
    /// The entry for the result of `inputs`, which are everything that decides it.
    pub fn new(cache: &Path, inputs: &[&[u8]]) -> Self {
        let mut hash = Sha256::new();
        for input in inputs {
            hash.update((input.len() as u64).to_le_bytes());
            hash.update(input);
        }
        Self {
            directory: cache.join("v1"),
            name: hex(&hash.finalize()),
        }
    }

    /// `None` for an entry that is missing or damaged.
    pub fn read(&self) -> Option<Compiled> {
        let entry = std::fs::read(self.directory.join(&self.name)).ok()?;
        let (digest, body) = entry.strip_prefix(MAGIC)?.split_at_checked(DIGEST_SIZE)?;
        if Sha256::digest(body)[..] != *digest {
            return None;
        }
        let (log_length, rest) = body.split_first_chunk()?;
        let log_length = u64::from_le_bytes(*log_length).try_into().ok()?;
        let (log, cubin) = rest.split_at_checked(log_length)?;
        Some(Compiled {
            cubin: cubin.to_vec(),
            log: String::from_utf8_lossy(log).into_owned(),
        })
    }

    pub fn write(&self, compiled: &Compiled) -> Result<()> {
        let log_length = (compiled.log.len() as u64).to_le_bytes();
        let body = [&log_length, compiled.log.as_bytes(), &compiled.cubin].concat();
        let entry = [MAGIC, &Sha256::digest(&body)[..], &body].concat();
        output::create_directory(&self.directory)?;
        output::write(&self.directory.join(&self.name), &entry)
    }
}
