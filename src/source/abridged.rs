//! A copy of a stream with some parts left out, which still reads as the whole.

use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::OnceLock;

use super::Source;
use crate::error::{Error, Result};

/// Makes the copy again, with nothing left out.
pub(super) type CopyWhole = Box<dyn Fn() -> Result<Source> + Send + Sync + RefUnwindSafe>;

pub(super) struct Abridged {
    /// It has the stream's length, and zeros in the omitted parts.
    stored: Source,
    /// In order.
    omitted: Vec<Range<u64>>,
    copy_whole: CopyWhole,
    /// Made by the first read that touches an omitted part.
    whole: OnceLock<Result<Source>>,
}

impl Abridged {
    pub fn new(stored: Source, omitted: Vec<Range<u64>>, copy_whole: CopyWhole) -> Self {
        Self {
            stored,
            omitted,
            copy_whole,
            whole: OnceLock::new(),
        }
    }

    /// The omitted parts that overlap `range`.
    pub fn omitted_in(&self, range: Range<u64>) -> &[Range<u64>] {
        let before = self.omitted.partition_point(|part| part.end <= range.start);
        let rest = &self.omitted[before..];
        &rest[..rest.partition_point(|part| part.start < range.end)]
    }

    pub fn read_into(&self, position: u64, buffer: &mut [u8]) -> Result<()> {
        let range = position..position + buffer.len() as u64;
        if self.omitted_in(range).is_empty() {
            return self.stored.read_into(position, buffer);
        }
        let whole = self.whole.get_or_init(&self.copy_whole);
        whole
            .as_ref()
            .map_err(Error::clone)?
            .read_into(position, buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn abridged(
        copy_whole: impl Fn() -> Result<Source> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Source {
        let stored = Source::from_bytes(b"01___56_89".to_vec());
        Source::abridged(stored, vec![2..5, 7..8], copy_whole)
    }

    #[test]
    fn the_whole_is_copied_once_and_only_for_an_omitted_part() {
        let copies = Arc::new(AtomicUsize::new(0));
        let counter = copies.clone();
        let source = abridged(move || {
            counter.fetch_add(1, Ordering::Relaxed);
            Ok(Source::from_bytes(b"0123456789".to_vec()))
        });
        for (offset, stored) in [(0, b"01"), (5, b"56"), (8, b"89")] {
            assert_eq!(&*source.read(offset, 2).unwrap(), stored);
        }
        assert_eq!(copies.load(Ordering::Relaxed), 0);
        for (offset, in_part) in [(1, b"12"), (4, b"45"), (6, b"67")] {
            assert_eq!(&*source.read(offset, 2).unwrap(), in_part);
        }
        assert_eq!(copies.load(Ordering::Relaxed), 1);
    }

    #[test]
    fn an_omitted_part_that_cannot_be_had_is_an_error_and_not_zeros() {
        let source = abridged(|| Err(Error::damaged("is gone")));
        assert!(source.read(3, 1).is_err());
    }

    #[test]
    fn a_slice_has_its_stored_parts_at_its_own_offsets() {
        let slice = abridged(|| unreachable!()).slice(3, 7).unwrap();
        assert_eq!(slice.stored_parts(0..7), [2..4, 5..7]);
        assert_eq!(slice.stored_parts(3..6), [3..4, 5..6]);
        assert_eq!(slice.stored_parts(0..2), []);
    }
}
