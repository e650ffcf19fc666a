//! A new file, described as pieces of the old one and new bytes. Nothing is copied until it is written.

use std::io::{self, Write};

use crate::error::Result;
use crate::source::Source;

#[derive(Clone, Debug, Default)]
pub struct Splice {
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

    pub(crate) fn zeros(count: u64) -> Self {
        Self {
            len: count,
            pieces: vec![Piece::Zeros(count)],
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn append(&mut self, mut other: Self) {
        self.len += other.len;
        self.pieces.append(&mut other.pieces);
    }

    pub(crate) fn pad_to(&mut self, len: u64) {
        self.append(Self::zeros(len.saturating_sub(self.len)));
    }

    pub fn write_to(&self, output: &mut dyn Write) -> io::Result<()> {
        const STEP: u64 = 256 << 10;
        let mut buffer = vec![0; STEP.min(self.len) as usize];
        // Thousands of pieces are small, and the kernel copies whole, aligned blocks much faster.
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
                (done, filled) = (done + count as u64, filled + count);
                if filled == buffer.len() {
                    output.write_all(&buffer)?;
                    filled = 0;
                }
            }
        }
        output.write_all(&buffer[..filled])
    }
}

/// Replacements of ranges of one file, by offsets in the original.
#[derive(Debug, Default)]
pub(crate) struct Edits(Vec<(u64, u64, Splice)>);

impl Edits {
    pub fn replace(&mut self, offset: u64, length: u64, with: Splice) {
        self.0.push((offset, length, with));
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
        self.0.sort_by_key(|&(offset, length, _)| (offset, length));
        let (mut result, mut position) = (Splice::default(), 0);
        for (offset, length, with) in self.0 {
            let kept = offset
                .checked_sub(position)
                .ok_or_else(|| crate::Error::at(offset, "has parts that overlap"))?;
            result.append(Splice::of(source.slice(position, kept)?));
            result.append(with);
            position = offset.saturating_add(length);
        }
        result.append(Splice::of(
            source.slice(position, source.len().saturating_sub(position))?,
        ));
        Ok(result)
    }
}
