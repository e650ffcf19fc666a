//! Sparse members in pax archives, versions 0.0, 0.1 and 1.0, which the tar crate gives as stored.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use super::tar::BLOCK_SIZE;
use crate::bytes;
use crate::error::{Error, Result};

/// The map of version 1.0 is held in memory.
const LONGEST_MAP: u64 = 16 << 20;

/// What a member's pax records say about its holes.
#[derive(Default)]
pub(super) struct Sparse {
    /// The file's own name. The header has a made-up one.
    pub name: Option<String>,
    /// With the holes.
    pub size: u64,
    /// Offsets and lengths of the parts that are stored, in turn.
    map: Vec<u64>,
    is_map_in_content: bool,
}

fn invalid_map() -> Error {
    Error::damaged("has an invalid map of its holes")
}

fn number(text: &[u8]) -> Result<u64> {
    bytes::text(text).trim().parse().map_err(|_| invalid_map())
}

impl Sparse {
    /// `None` for an ordinary member.
    pub fn of(entry: &mut tar::Entry<'_, impl Read>) -> Result<Option<Self>> {
        let mut sparse: Option<Self> = None;
        // The crate fails on records with a newline in their value, as attributes may have.
        for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
            let Some(key) = record.key_bytes().strip_prefix(b"GNU.sparse.") else {
                continue;
            };
            let sparse = sparse.get_or_insert_default();
            let value = record.value_bytes();
            match key {
                b"name" => sparse.name = Some(bytes::text(value)),
                b"size" | b"realsize" => sparse.size = number(value)?,
                b"major" => sparse.is_map_in_content = number(value)? > 0,
                b"offset" | b"numbytes" | b"map" => {
                    for item in value.split(|&byte| byte == b',') {
                        sparse.map.push(number(item)?);
                    }
                }
                _ => {}
            }
        }
        Ok(sparse)
    }

    /// The file with its holes filled. It ends early if `stored` does.
    pub fn expand(mut self, stored: impl Read) -> Result<impl Read> {
        let mut stored = BufReader::new(stored);
        if self.is_map_in_content {
            self.map = read_map(&mut stored)?;
        }
        let mut parts = VecDeque::new();
        let mut end = 0;
        for &[offset, length] in self.map.as_chunks().0 {
            if offset < end || offset.saturating_add(length) > self.size {
                return Err(invalid_map());
            }
            end = offset + length;
            parts.push_back(offset..end);
        }
        parts.push_back(self.size..self.size);
        Ok(Expanded {
            stored,
            parts,
            position: 0,
        })
    }
}

/// A count, and then that many pairs, one number on each line, padded to a whole block.
fn read_map(stored: &mut impl BufRead) -> Result<Vec<u64>> {
    let mut text = stored.take(LONGEST_MAP);
    let mut next_number = || {
        let mut line = Vec::new();
        text.read_until(b'\n', &mut line)?;
        number(&line)
    };
    let mut map = Vec::new();
    for _ in 0..next_number()? {
        map.extend([next_number()?, next_number()?]);
    }
    let length = LONGEST_MAP - text.limit();
    text.set_limit(length.next_multiple_of(BLOCK_SIZE as u64) - length);
    io::copy(&mut text, &mut io::sink())?;
    Ok(map)
}

struct Expanded<R> {
    stored: R,
    parts: VecDeque<Range<u64>>,
    position: u64,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self
            .parts
            .front()
            .is_some_and(|part| part.end == self.position)
        {
            self.parts.pop_front();
        }
        let count = match self.parts.front() {
            None => 0,
            Some(part) if self.position < part.start => io::repeat(0)
                .take(part.start - self.position)
                .read(buffer)?,
            Some(part) => (&mut self.stored)
                .take(part.end - self.position)
                .read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
