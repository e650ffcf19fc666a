//! The members of a tar archive, read as a stream.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::{ControlFlow, Range};

use super::open::{Content, Pending};
use super::package::{self, Package, WalkMembers};
use super::padded::skip_zeros;
use super::sparse::Sparse;
use super::spool::{Budget, spool};
use crate::bytes;
use crate::error::{Error, ErrorKind, Result};
use crate::source::truncated_file;
use crate::text::with_commas;

pub(super) const BLOCK_SIZE: usize = 512;
pub(super) const END_MARKER_SIZE: u64 = 2 * BLOCK_SIZE as u64;
/// Writers fill an archive up to a whole record, which has this size unless they are told another.
pub(super) const USUAL_RECORD_SIZE: u64 = 20 * BLOCK_SIZE as u64;
const TYPE_AT: usize = 156;
const VOLUME_LABEL: u8 = b'V';
const CONTINUED_FILE: u8 = b'M';
const MAGIC_FIELD: Range<usize> = 257..263;
const CHECKSUM_FIELD: Range<usize> = 148..156;
/// Long names and extended attributes are held in memory, so their size has a cap.
const LONGEST_HEADER: u64 = 16 << 20;

/// By its magic or, for the oldest format, which has none, by its header's checksum.
pub(super) fn is_tar(head: &[u8]) -> bool {
    if matches!(head.get(MAGIC_FIELD), Some(b"ustar\0" | b"ustar ")) {
        return true;
    }
    let Some(block) = head.get(..BLOCK_SIZE) else {
        return false;
    };
    let mut sum = 0;
    for (position, &byte) in block.iter().enumerate() {
        // The checksum counts its own field as spaces.
        sum += u32::from(if CHECKSUM_FIELD.contains(&position) {
            b' '
        } else {
            byte
        });
    }
    tar::Header::from_byte_slice(block)
        .cksum()
        .is_ok_and(|stored| stored == sum)
}

pub(super) fn walk_members(
    package: &Package<'_>,
    stream: impl Read,
    walk: WalkMembers<'_>,
) -> Result<ControlFlow<()>> {
    let meter = Meter {
        budget: &package.budget,
        allowance: Cell::new(LONGEST_HEADER),
        position: Cell::new(0),
    };
    let stream = BufReader::with_capacity(
        BLOCK_SIZE,
        Metered {
            stream,
            meter: &meter,
        },
    );
    // The tar crate rewords the errors of its reader, so a spent budget is asked for again.
    walk_archives(package, stream, &meter, walk).or_else(|error| {
        package.budget.check_room(0)?;
        Err(error)
    })
}

/// Reads to the very end, since archives may follow each other, and a checksum follows them all.
fn walk_archives(
    package: &Package<'_>,
    mut stream: impl BufRead,
    meter: &Meter<'_>,
    walk: WalkMembers<'_>,
) -> Result<ControlFlow<()>> {
    let mut count = 0;
    let mut first_gap = None;
    loop {
        meter.allowance.set(LONGEST_HEADER);
        let first_block = first_block(&mut stream).map_err(package::damaged_stream)?;
        let mut watched = EndWatch {
            stream: Cursor::new(first_block).chain(&mut stream),
            has_run_out: false,
        };
        let mut archive = tar::Archive::new(&mut watched);
        let mut members = Members {
            entries: archive.entries()?,
            package,
            meter,
            count: &mut count,
            failure: None,
        };
        if walk(&mut members).is_break() {
            return Ok(ControlFlow::Break(()));
        }
        if let Some(error) = members.failure {
            return Err(first_gap.unwrap_or(error));
        }
        if watched.has_run_out {
            return Err(Error::new(
                ErrorKind::Truncated,
                "the tar archive has no end marker (truncated download?)",
            ));
        }

        meter.allowance.set(u64::MAX);
        // The tar crate has taken one block of zeros.
        let zeros = BLOCK_SIZE as u64 + skip_zeros(&mut stream).map_err(package::damaged_stream)?;
        let is_last = stream
            .fill_buf()
            .map_err(package::damaged_stream)?
            .is_empty();
        // Without a checksum, zeros may just as well have taken the place of members.
        if !package.is_compressed() {
            let is_padding = is_last && fills_last_record(zeros, meter.position.get());
            if !is_padding {
                first_gap.get_or_insert(gap(zeros, count));
            }
        }
        if is_last {
            return first_gap.map_or(Ok(ControlFlow::Continue(())), Err);
        }
    }
}

/// Passes over a volume label, whose blank size the tar crate refuses.
fn first_block(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut block = Vec::new();
    stream.take(BLOCK_SIZE as u64).read_to_end(&mut block)?;
    if block.get(TYPE_AT) == Some(&VOLUME_LABEL) && is_tar(&block) {
        block.clear();
    }
    Ok(block)
}

/// Whether a writer would end an archive of `length` bytes with this many zeros.
///
/// Not every record size can count: any archive would pass as one record, whatever it has lost.
fn fills_last_record(zeros: u64, length: u64) -> bool {
    /// The customary large records are these times a power of two: 128, 40 or 126 blocks.
    const ODD_FACTORS: [u64; 3] = [1, 5, 63];

    let padding = zeros.saturating_sub(END_MARKER_SIZE);
    let small_sizes = (BLOCK_SIZE as u64..=USUAL_RECORD_SIZE).step_by(BLOCK_SIZE);
    let large_sizes = ODD_FACTORS.map(|factor| factor << length.trailing_zeros());
    let mut record_sizes = small_sizes.chain(large_sizes);
    record_sizes.any(|size| padding < size && length.is_multiple_of(size))
}

fn gap(zeros: u64, member_count: usize) -> Error {
    Error::damaged(format!(
        "the tar archive has {} bytes of zeros after member {member_count}, where members may be \
         missing (unfinished download?); if none is, compress the archive",
        with_commas(zeros)
    ))
}

/// The files of an archive, up to the first failure.
struct Members<'a, R: Read> {
    entries: tar::Entries<'a, R>,
    package: &'a Package<'a>,
    meter: &'a Meter<'a>,
    count: &'a mut usize,
    failure: Option<Error>,
}

impl<R: Read> Iterator for Members<'_, R> {
    type Item = Pending;

    fn next(&mut self) -> Option<Pending> {
        while self.failure.is_none() {
            let entry = self.entries.next()?;
            match self.unpack(entry) {
                Ok(Some(file)) => return Some(file),
                Ok(None) => {}
                Err(error) => self.failure = Some(error),
            }
        }
        None
    }
}

impl<R: Read> Members<'_, R> {
    /// `None` for a directory, a link or anything else that is not a file.
    fn unpack(&mut self, entry: io::Result<tar::Entry<'_, R>>) -> Result<Option<Pending>> {
        let index = *self.count;
        *self.count += 1;
        package::check_member_count(*self.count as u64, self.package.session)?;
        let mut entry = entry.map_err(|error| {
            Error::damaged(format!("the tar archive is damaged or truncated: {error}"))
        })?;

        let size = entry.size();
        self.meter
            .allowance
            .set(size.saturating_add(LONGEST_HEADER));
        let kind = entry.header().entry_type();
        if kind.as_byte() == CONTINUED_FILE {
            return Err(Error::unsupported(
                "the tar archive is one of several volumes",
            ));
        }
        if !(kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous()) {
            return Ok(None);
        }

        let mut name = bytes::text(&entry.path_bytes());
        let sparse =
            Sparse::of(&mut entry).map_err(|error| error.about(&format!("member {name}")))?;
        if let Some(own_name) = sparse.as_ref().and_then(|sparse| sparse.name.clone()) {
            name = own_name;
        }
        let subject = format!("member {name}");
        let budget = &self.package.budget;
        budget.check_room(size)?;
        let (content, size) = match sparse {
            None => (spool(&mut entry, None), size),
            Some(sparse) => {
                let whole_size = sparse.size;
                budget.spend(whole_size.saturating_sub(size))?;
                let expanded = sparse.expand(&mut entry);
                (
                    expanded.and_then(|mut file| spool(&mut file, None)),
                    whole_size,
                )
            }
        };
        let content = content.map_err(|error| error.about(&subject))?;
        if content.len() != size {
            return Err(truncated_file(size, content.len()).about(&subject));
        }
        self.meter.allowance.set(LONGEST_HEADER);
        Ok(Some(self.package.member(
            name.trim_start_matches("./"),
            index,
            Content::Open(content),
        )))
    }
}

/// Counts what the tar reader takes, to cap its headers too.
struct Meter<'a> {
    budget: &'a Budget,
    /// The bytes that may still be read before the next member's content starts.
    allowance: Cell<u64>,
    position: Cell<u64>,
}

struct Metered<'a, R> {
    stream: R,
    meter: &'a Meter<'a>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let meter = self.meter;
        let count = self.stream.read(buffer)?;
        meter.position.set(meter.position.get() + count as u64);
        meter.budget.spend(count as u64).map_err(io::Error::other)?;
        match meter.allowance.get().checked_sub(count as u64) {
            Some(left) => meter.allowance.set(left),
            None => return Err(io::Error::other("a member's header is too long")),
        }
        Ok(count)
    }
}

/// The tar crate does not tell an end marker from the end of the stream.
struct EndWatch<R> {
    stream: R,
    has_run_out: bool,
}

impl<R: Read> Read for EndWatch<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.has_run_out = count == 0 && !buffer.is_empty();
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: u64 = BLOCK_SIZE as u64;

    #[test]
    fn an_archive_of_any_length_may_have_a_customary_blocking_factor() {
        for factor in [1, 7, 20, 40, 64, 80, 126, 128, 2048] {
            for content in (1..300).map(|blocks| blocks * BLOCK) {
                let length = (content + END_MARKER_SIZE).next_multiple_of(factor * BLOCK);
                assert!(fills_last_record(length - content, length), "{factor}");
            }
        }
    }

    #[test]
    fn a_lost_record_is_no_padding() {
        let length = 101 * USUAL_RECORD_SIZE;
        let zeros = END_MARKER_SIZE + USUAL_RECORD_SIZE;
        assert!(!fills_last_record(zeros, length));
    }
}
