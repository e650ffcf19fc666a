//! `ld.so.cache`, in which `ldconfig` lists the system's libraries.

use std::path::{Path, PathBuf};

use crate::bytes::{self, Fields};
use crate::platform;

/// Before glibc 2.32, a table in an older format came first. Offsets count from this magic.
const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const COUNT_AT: usize = 20;
const ENTRIES_AT: usize = 48;
const ENTRY_SIZE: usize = 24;
const NAME_AT: usize = 4;
const PATH_AT: usize = 8;

pub(super) struct Cache {
    bytes: Vec<u8>,
}

impl Cache {
    /// The loader does without a cache that is missing or not valid.
    pub fn read(path: &Path) -> Self {
        let mut bytes = std::fs::read(path).unwrap_or_default();
        let start = memchr::memmem::find(&bytes, MAGIC).unwrap_or(bytes.len());
        bytes.drain(..start);
        Self { bytes }
    }

    /// The libraries of this name, for any machine, best first.
    pub fn paths_of(&self, name: &str) -> Vec<PathBuf> {
        let Some(table) = self.bytes.get(ENTRIES_AT..) else {
            return Vec::new();
        };
        let count = self.bytes.u32_at(COUNT_AT) as usize;
        let string =
            |entry: &[u8], field| bytes::string_at(&self.bytes, entry.u32_at(field).into());
        let mut paths = Vec::new();
        for entry in table.chunks_exact(ENTRY_SIZE).take(count) {
            if string(entry, NAME_AT) == name.as_bytes() {
                paths.push(platform::path_from_bytes(string(entry, PATH_AT)));
            }
        }
        paths
    }
}
