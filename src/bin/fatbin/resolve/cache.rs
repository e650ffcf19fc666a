//! Compiled cubins on disk. An entry is written whole and checked when read, so runs need no locks.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fatbinkit::internal::hex;
use sha2::{Digest, Sha256};

use crate::output::file;

/// The format's name and version. After it come the SHA-256 of the rest, the log's length, the log and the cubin.
const MAGIC: &[u8] = b"fatbin-cache-1\n\0";

#[derive(Clone)]
pub struct Compiled {
    pub cubin: Vec<u8>,
    pub log: String,
}

pub struct Slot(PathBuf);

impl Slot {
    /// The place for the result of `inputs`, which are everything that decides it.
    pub fn new(directory: &Path, inputs: &[&[u8]]) -> Self {
        let mut hash = Sha256::new();
        for input in inputs {
            hash.update((input.len() as u64).to_le_bytes());
            hash.update(input);
        }
        Self(directory.join("v1").join(hex(&hash.finalize())))
    }

    /// `None` for an entry that is missing or damaged.
    pub fn read(&self) -> Option<Compiled> {
        let entry = std::fs::read(&self.0).ok()?;
        let (digest, body) = entry.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
        let (length, rest) = body
            .split_first_chunk::<8>()
            .filter(|_| Sha256::digest(body)[..] == digest[..])?;
        let (log, cubin) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        Some(Compiled {
            cubin: cubin.to_vec(),
            log: String::from_utf8_lossy(log).into_owned(),
        })
    }

    pub fn write(&self, compiled: &Compiled) -> Result<()> {
        let body = [
            &(compiled.log.len() as u64).to_le_bytes(),
            compiled.log.as_bytes(),
            &compiled.cubin,
        ]
        .concat();
        self.0.parent().map_or(Ok(()), file::create_directory)?;
        file::write(
            &self.0,
            &[MAGIC, &Sha256::digest(&body)[..], &body].concat(),
        )
    }
}
