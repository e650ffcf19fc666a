//! A temporary file with holes, which are filled if anyone reads them.

use std::fs::File;
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::OnceLock;

use crate::error::{Error, Result};

/// Writes the content of all the holes into the file.
pub(crate) trait FillHoles: Send + Sync + RefUnwindSafe {
    fn fill(&self, file: &File, holes: &[Range<u64>]) -> Result<()>;
}

pub(super) struct Abridged {
    file: File,
    /// In order.
    holes: Vec<Range<u64>>,
    filler: Box<dyn FillHoles>,
    /// How the one attempt to fill them went.
    filled: OnceLock<Result<()>>,
}

impl Abridged {
    pub fn new(file: File, holes: Vec<Range<u64>>, filler: Box<dyn FillHoles>) -> Self {
        Self {
            file,
            holes,
            filler,
            filled: OnceLock::new(),
        }
    }

    /// The holes that overlap `range` and are still empty.
    pub fn holes_in(&self, range: Range<u64>) -> &[Range<u64>] {
        if self.filled.get() == Some(&Ok(())) {
            return &[];
        }
        let before = self.holes.partition_point(|hole| hole.end <= range.start);
        let rest = &self.holes[before..];
        &rest[..rest.partition_point(|hole| hole.start < range.end)]
    }

    /// The file, once it has its true bytes in `range`.
    pub fn file_with(&self, range: Range<u64>) -> Result<&File> {
        if !self.holes_in(range).is_empty() {
            let fill = || self.filler.fill(&self.file, &self.holes);
            self.filled.get_or_init(fill).clone()?;
        }
        Ok(&self.file)
    }

    /// Why the holes could not be filled, if that was tried.
    pub fn failure(&self) -> Option<&Error> {
        self.filled.get()?.as_ref().err()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::platform;
    use crate::source::Source;

    const DIGITS: &[u8] = b"0123456789";

    struct Digits;

    impl FillHoles for Digits {
        fn fill(&self, file: &File, _holes: &[Range<u64>]) -> Result<()> {
            Ok(platform::write_all_at(file, DIGITS, 0)?)
        }
    }

    fn abridged() -> Source {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"01___56_89").unwrap();
        Source::abridged(file, vec![2..5, 7..8], Digits).unwrap()
    }

    #[test]
    fn every_read_gives_the_true_bytes_and_only_one_of_a_hole_fills_them() {
        for offset in 0..9 {
            let source = abridged();
            assert_eq!(
                *source.read(offset, 2).unwrap(),
                DIGITS[offset as usize..][..2]
            );
            let has_holes = source.stored_parts(0..10).len() > 1;
            assert_eq!(has_holes, matches!(offset, 0 | 5 | 8), "{offset}");
        }
    }

    #[test]
    fn a_slice_has_its_stored_parts_at_its_own_offsets() {
        let slice = abridged().slice(3, 7).unwrap();
        assert_eq!(slice.stored_parts(0..7), [2..4, 5..7]);
        assert_eq!(slice.stored_parts(3..6), [3..4, 5..6]);
        assert_eq!(slice.stored_parts(0..2), []);
    }
}
