//! Serving small reads that follow each other from one system call.
//!
//! Headers are parsed a few bytes at a time, and a library or a wheel has thousands of them.

use std::fs::File;
use std::io;
use std::sync::Mutex;

use crate::{bytes, platform};

/// What is fetched at a new place: a container's header with that of its first entry.
const FIRST_BLOCK_SIZE: usize = 256;
/// What is fetched where the reads run on, as they do through a table.
const NEXT_BLOCK_SIZE: usize = 4096;

/// A file that does not change, and the block that was last fetched from it.
pub(super) struct ReadAhead {
    file: File,
    len: u64,
    block: Mutex<Block>,
}

#[derive(Default)]
struct Block {
    start: u64,
    bytes: Vec<u8>,
}

impl ReadAhead {
    pub fn new(file: File, len: u64) -> Self {
        Self {
            file,
            len,
            block: Mutex::default(),
        }
    }

    /// The range must lie within the file.
    pub fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        // A system call costs less than waiting for another thread's.
        if buffer.len() <= FIRST_BLOCK_SIZE
            && let Ok(mut block) = self.block.try_lock()
        {
            if block.get(position, buffer.len()).is_none() {
                self.fetch(&mut block, position)?;
            }
            if let Some(bytes) = block.get(position, buffer.len()) {
                buffer.copy_from_slice(bytes);
                return Ok(());
            }
        }
        platform::read_exact_at(&self.file, buffer, position)
    }

    fn fetch(&self, block: &mut Block, position: u64) -> io::Result<()> {
        let runs_on = block.get(position, 0).is_some();
        let size = if runs_on {
            NEXT_BLOCK_SIZE
        } else {
            FIRST_BLOCK_SIZE
        };
        // The block stays empty if the read fails.
        let mut bytes = std::mem::take(&mut block.bytes);
        bytes.resize((self.len - position).min(size as u64) as usize, 0);
        platform::read_exact_at(&self.file, &mut bytes, position)?;
        *block = Block {
            start: position,
            bytes,
        };
        Ok(())
    }
}

impl Block {
    fn get(&self, position: u64, len: usize) -> Option<&[u8]> {
        bytes::range(&self.bytes, position.checked_sub(self.start)?, len as u64)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    const FILE_SIZE: usize = 10_000;

    fn file_of(content: &[u8]) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(content).unwrap();
        file
    }

    proptest! {
        #[test]
        fn any_run_of_reads_gives_the_files_bytes(
            steps in prop::collection::vec((-300..600isize, 0..300usize), 1..200),
        ) {
            let content: Vec<u8> = (0..FILE_SIZE).map(|at| (at % 251) as u8).collect();
            let file = ReadAhead::new(file_of(&content), FILE_SIZE as u64);
            let mut position = 0usize;
            for (distance, len) in steps {
                position = position.saturating_add_signed(distance).min(FILE_SIZE - len);
                let mut buffer = vec![0; len];
                file.read_exact_at(&mut buffer, position as u64).unwrap();
                prop_assert_eq!(&buffer, &content[position..][..len]);
            }
        }
    }

    #[test]
    fn a_failed_read_leaves_nothing_for_the_next_to_take() {
        let cut_short = ReadAhead::new(file_of(&[1; 300]), FILE_SIZE as u64);
        cut_short.read_exact_at(&mut [0; 8], 8).unwrap();
        for _ in 0..2 {
            assert!(cut_short.read_exact_at(&mut [0; 8], 260).is_err());
        }
    }
}
