//! A new file, as pieces of the old one and new bytes. Nothing is copied until it is written.

use std::io::{self, Write};

use crate::error::{Error, Result};
use crate::source::Source;

const WRITE_SIZE: u64 = 256 << 10;

#[derive(Clone, Debug, Default)]
pub(super) struct Splice {
    pieces: Vec<Piece>,
    len: u64,
}

#[derive(Clone, Debug)]
enum Piece {
    Copy(Source),
    Zeros(u64),
}

impl Piece {
    fn len(&self) -> u64 {
        match self {
            Self::Copy(source) => source.len(),
            Self::Zeros(count) => *count,
        }
    }
}

impl Splice {
    pub fn of(source: Source) -> Self {
        Self {
            len: source.len(),
            pieces: vec![Piece::Copy(source)],
        }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::of(Source::from_bytes(bytes))
    }

    pub fn zeros(count: u64) -> Self {
        Self {
            len: count,
            pieces: vec![Piece::Zeros(count)],
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn append(&mut self, mut other: Self) {
        self.len += other.len;
        self.pieces.append(&mut other.pieces);
    }

    pub fn pad_to(&mut self, len: u64) {
        self.append(Self::zeros(len.saturating_sub(self.len)));
    }

    /// Thousands of pieces are small, so they are gathered: whole, aligned blocks write much
    /// faster.
    pub fn write_to(&self, mut output: impl Write) -> io::Result<()> {
        let mut buffer = vec![0; WRITE_SIZE.min(self.len) as usize];
        let mut filled = 0;
        for piece in &self.pieces {
            let mut done = 0;
            while done < piece.len() {
                let room = &mut buffer[filled..];
                let count = (piece.len() - done).min(room.len() as u64) as usize;
                match piece {
                    Piece::Copy(source) => source
                        .read_into(done, &mut room[..count])
                        .map_err(io::Error::other)?,
                    Piece::Zeros(_) => room[..count].fill(0),
                }
                done += count as u64;
                filled += count;
                if filled == buffer.len() {
                    output.write_all(&buffer)?;
                    filled = 0;
                }
            }
        }
        output.write_all(&buffer[..filled])
    }
}

/// The least length that holds `needed` bytes, and differs from `old` by a multiple of `step`.
pub(super) fn resized_in_steps(old: u64, needed: u64, step: u64) -> u64 {
    if needed > old {
        old + (needed - old).next_multiple_of(step)
    } else {
        old - (old - needed) / step * step
    }
}

/// Replacements of ranges of one file, by offsets in the original.
#[derive(Debug, Default)]
pub(super) struct Edits(Vec<Replacement>);

#[derive(Debug)]
struct Replacement {
    offset: u64,
    length: u64,
    content: Splice,
}

impl Edits {
    pub fn replace(&mut self, offset: u64, length: u64, content: Splice) {
        self.0.push(Replacement {
            offset,
            length,
            content,
        });
    }

    pub fn overwrite(&mut self, offset: u64, bytes: &[u8]) {
        self.replace(
            offset,
            bytes.len() as u64,
            Splice::from_bytes(bytes.to_vec()),
        );
    }

    pub fn set_u64(&mut self, offset: u64, value: u64) {
        self.overwrite(offset, &value.to_le_bytes());
    }

    /// Fails if two edits overlap, which only a malformed file leads to.
    pub fn apply(mut self, source: &Source) -> Result<Splice> {
        self.0.sort_by_key(|edit| (edit.offset, edit.length));
        let mut result = Splice::default();
        let mut position = 0;
        for Replacement {
            offset,
            length,
            content,
        } in self.0
        {
            let Some(kept) = offset.checked_sub(position) else {
                return Err(Error::damaged("the file has parts that overlap").at(offset));
            };
            result.append(Splice::of(source.slice(position, kept)?));
            result.append(content);
            position = offset.saturating_add(length);
        }
        let rest = source.len().saturating_sub(position);
        result.append(Splice::of(source.slice(position, rest)?));
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_changes_by_whole_steps_in_both_directions() {
        assert_eq!(resized_in_steps(100, 85, 8), 92);
        assert_eq!(resized_in_steps(100, 100, 8), 100);
        assert_eq!(resized_in_steps(100, 101, 8), 108);
    }

    #[test]
    fn edits_apply_by_their_offsets_in_the_original() {
        let mut edits = Edits::default();
        edits.overwrite(4, b"E");
        edits.replace(1, 2, Splice::zeros(1));
        let mut output = Vec::new();
        edits
            .apply(&Source::from_bytes(b"abcdef".into()))
            .unwrap()
            .write_to(&mut output)
            .unwrap();
        assert_eq!(output, b"a\0dEf");
    }

    #[test]
    fn edits_that_overlap_are_refused() {
        let mut edits = Edits::default();
        edits.overwrite(0, b"AB");
        edits.overwrite(1, b"BC");
        assert!(edits.apply(&Source::from_bytes(b"abc".into())).is_err());
    }
}
