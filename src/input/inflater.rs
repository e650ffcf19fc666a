//! Inflating a long stream in chunks, each of which is lent where it was decoded.
//!
//! flate2 gives only a copy, which takes a seventh of the time of reading a wheel.

use std::io::{self, BufRead, BufReader};

use sirocco::Format;
use sirocco::inflate::Decoder;

use crate::source::{Source, SourceReader};

/// How far back a deflate stream can refer.
pub(super) const HISTORY_SIZE: usize = 32 << 10;
/// The first chunk is longer by the history, which it does not need. The last may be shorter.
pub(super) const CHUNK_SIZE: usize = 512 << 10;
const READ_SIZE: usize = 128 << 10;

pub(super) struct Inflater {
    stream: BufReader<SourceReader>,
    decoder: Box<Decoder>,
    buffer: Vec<u8>,
    /// Where the decoded bytes in the buffer end.
    end: usize,
    is_done: bool,
}

impl Inflater {
    pub fn new(stream: &Source) -> Self {
        Self {
            stream: BufReader::with_capacity(READ_SIZE, SourceReader::new(stream)),
            decoder: Box::new(Decoder::new(Format::Deflate)),
            buffer: vec![0; HISTORY_SIZE + CHUNK_SIZE],
            end: 0,
            is_done: false,
        }
    }

    pub fn next_chunk(&mut self) -> io::Result<Option<&[u8]>> {
        self.end -= self.decoder.make_room(&mut self.buffer);
        let start = self.end;
        let mut is_full = false;
        while !is_full && !self.is_done {
            let input = self.stream.fill_buf()?;
            let progress = self
                .decoder
                .decompress(input, &mut self.buffer, input.is_empty())?;
            self.stream.consume(progress.consumed);
            self.end += progress.output.len();
            is_full = progress.full;
            self.is_done = progress.done;
        }
        Ok((self.end > start).then(|| &self.buffer[start..self.end]))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::DeflateEncoder;

    use super::*;

    const FIRST_CHUNK_SIZE: usize = HISTORY_SIZE + CHUNK_SIZE;

    pub fn deflate(content: &[u8], level: Compression) -> Vec<u8> {
        let mut encoder = DeflateEncoder::new(Vec::new(), level);
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    fn chunks(stream: Vec<u8>) -> io::Result<Vec<Vec<u8>>> {
        let mut inflater = Inflater::new(&Source::from_bytes(stream));
        let mut chunks = Vec::new();
        while let Some(chunk) = inflater.next_chunk()? {
            chunks.push(chunk.to_vec());
        }
        Ok(chunks)
    }

    /// It repeats at almost the greatest distance, so each chunk needs the one before.
    fn content(size: usize) -> Vec<u8> {
        let numbers = (0..8000u32).flat_map(|number| number.pow(2).to_le_bytes());
        numbers.cycle().take(size).collect()
    }

    #[test]
    fn a_stream_comes_whole_wherever_it_ends() {
        let two_chunks = FIRST_CHUNK_SIZE + CHUNK_SIZE;
        for (size, lengths) in [
            (0, &[][..]),
            (1, &[1]),
            (FIRST_CHUNK_SIZE, &[FIRST_CHUNK_SIZE]),
            (FIRST_CHUNK_SIZE + 1, &[FIRST_CHUNK_SIZE, 1]),
            (two_chunks, &[FIRST_CHUNK_SIZE, CHUNK_SIZE]),
            (two_chunks + 9, &[FIRST_CHUNK_SIZE, CHUNK_SIZE, 9]),
        ] {
            let content = content(size);
            for level in [Compression::none(), Compression::default()] {
                let chunks = chunks(deflate(&content, level)).unwrap();
                assert_eq!(chunks.iter().map(Vec::len).collect::<Vec<_>>(), lengths);
                assert!(chunks.concat() == content, "{size} bytes at {level:?}");
            }
        }
    }

    #[test]
    fn a_stream_that_is_cut_is_an_error() {
        let stream = deflate(&content(2 * CHUNK_SIZE), Compression::default());
        for length in [0, 1, stream.len() / 2, stream.len() - 1] {
            let error = chunks(stream[..length].to_vec()).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof, "{length}");
        }
    }
}
