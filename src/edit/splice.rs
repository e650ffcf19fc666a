//! A new file, as pieces of the old one and new bytes. Nothing is copied until it is written.

use std::io::{self, Write};
use std::ops::Range;

use crate::error::{Error, Result};
use crate::source::{Source, truncated_file};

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

    fn part(&self, start: u64, len: u64) -> Result<Self> {
        Ok(match self {
            Self::Copy(source) => Self::Copy(source.slice(start, len)?),
            Self::Zeros(_) => Self::Zeros(len),
        })
    }
}

/// Hands out the parts of a splice, from its start to its end.
struct Cursor<'a> {
    pieces: &'a [Piece],
    /// Where the first of `pieces` starts.
    position: u64,
}

impl Cursor<'_> {
    /// `range` must not start before an earlier one.
    fn take(&mut self, range: &Range<u64>) -> Result<Splice> {
        let mut taken = Splice::default();
        while range.start + taken.len < range.end {
            let Some((piece, rest)) = self.pieces.split_first() else {
                return Err(truncated_file(range.end, self.position));
            };
            let start = range.start + taken.len - self.position;
            if start < piece.len() {
                let len = piece.len().min(range.end - self.position) - start;
                taken.pieces.push(piece.part(start, len)?);
                taken.len += len;
            } else {
                self.position += piece.len();
                self.pieces = rest;
            }
        }
        Ok(taken)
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

    fn cursor(&self) -> Cursor<'_> {
        Cursor {
            pieces: &self.pieces,
            position: 0,
        }
    }

    pub fn slice(&self, range: &Range<u64>) -> Result<Self> {
        self.cursor().take(range)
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
#[derive(Clone, Debug, Default)]
pub(super) struct Edits(Vec<Replacement>);

#[derive(Clone, Debug)]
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

    pub fn set_u16(&mut self, offset: u64, value: u16) {
        self.overwrite(offset, &value.to_le_bytes());
    }

    pub fn apply(self, source: &Source) -> Result<Splice> {
        self.apply_to(&Splice::of(source.clone()))
    }

    /// Fails if two edits overlap, which only a malformed file leads to.
    pub fn apply_to(mut self, original: &Splice) -> Result<Splice> {
        let mut cursor = original.cursor();
        self.0.sort_by_key(|edit| (edit.offset, edit.length));
        let mut result = Splice::default();
        let mut position = 0;
        for Replacement {
            offset,
            length,
            content,
        } in self.0
        {
            if offset < position {
                return Err(Error::damaged("the file has parts that overlap").at(offset));
            }
            result.append(cursor.take(&(position..offset))?);
            result.append(content);
            position = offset.saturating_add(length);
        }
        if position > original.len {
            return Err(truncated_file(position, original.len));
        }
        result.append(cursor.take(&(position..original.len))?);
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
    fn a_slice_spans_pieces() {
        let mut splice = Splice::from_bytes(b"abc".into());
        splice.pad_to(5);
        splice.append(Splice::from_bytes(b"def".into()));
        let mut output = Vec::new();
        splice
            .slice(&(2..6))
            .unwrap()
            .write_to(&mut output)
            .unwrap();
        assert_eq!(output, b"c\0\0d");
        assert!(splice.slice(&(2..9)).is_err());
    }

    #[test]
    fn edits_that_overlap_are_refused() {
        let mut edits = Edits::default();
        edits.overwrite(0, b"AB");
        edits.overwrite(1, b"BC");
        assert!(edits.apply(&Source::from_bytes(b"abc".into())).is_err());
    }
}
