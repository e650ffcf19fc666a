//! The members of a tar archive, read as a stream.

use std::cell::Cell;
use std::io::{self, Read};
use std::ops::{ControlFlow, Range};

use super::open::{Content, Pending};
use super::package::{self, Package, WalkMembers};
use super::spool::{Budget, spool};
use crate::bytes;
use crate::error::{Error, ErrorKind, Result};
use crate::source::truncated_file;

pub(super) const BLOCK_SIZE: usize = 512;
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
        has_run_out: Cell::new(false),
    };
    // The tar crate rewords the errors of its reader, so a spent budget is asked for again.
    walk_metered(
        package,
        Metered {
            stream,
            meter: &meter,
        },
        walk,
    )
    .or_else(|error| {
        package.budget.check_room(0)?;
        Err(error)
    })
}

fn walk_metered(
    package: &Package<'_>,
    stream: Metered<'_, impl Read>,
    walk: WalkMembers<'_>,
) -> Result<ControlFlow<()>> {
    let meter = stream.meter;
    let mut archive = tar::Archive::new(stream);
    let mut members = Members {
        entries: archive.entries()?,
        package,
        meter,
        count: 0,
        failure: None,
    };
    if walk(&mut members).is_break() {
        return Ok(ControlFlow::Break(()));
    }
    if let Some(error) = members.failure {
        return Err(error);
    }
    if meter.has_run_out.get() {
        return Err(Error::new(
            ErrorKind::Truncated,
            "the tar archive has no end marker (truncated download?)",
        ));
    }
    // The compressor's checksum comes after the end marker.
    meter.allowance.set(u64::MAX);
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(package::damaged_stream)?;
    Ok(ControlFlow::Continue(()))
}

/// The files of an archive, up to the first failure.
struct Members<'a, R: Read> {
    entries: tar::Entries<'a, R>,
    package: &'a Package<'a>,
    meter: &'a Meter<'a>,
    count: usize,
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
        let index = self.count;
        self.count += 1;
        package::check_member_count(self.count as u64, self.package.session)?;
        let mut entry = entry.map_err(|error| {
            Error::damaged(format!("the tar archive is damaged or truncated: {error}"))
        })?;

        let size = entry.size();
        self.meter
            .allowance
            .set(size.saturating_add(LONGEST_HEADER));
        let kind = entry.header().entry_type();
        if !(kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous()) {
            return Ok(None);
        }

        let name = bytes::text(&entry.path_bytes());
        let subject = format!("member {name}");
        self.package.budget.check_room(size)?;
        let content = spool(&mut entry, None).map_err(|error| error.about(&subject))?;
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

/// Counts what the tar reader takes, to cap its headers too and to tell a proper end from a cut.
struct Meter<'a> {
    budget: &'a Budget,
    /// The bytes that may still be read before the next member's content starts.
    allowance: Cell<u64>,
    has_run_out: Cell<bool>,
}

struct Metered<'a, R> {
    stream: R,
    meter: &'a Meter<'a>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let meter = self.meter;
        let count = self.stream.read(buffer)?;
        meter.has_run_out.set(count == 0 && !buffer.is_empty());
        meter.budget.spend(count as u64).map_err(io::Error::other)?;
        match meter.allowance.get().checked_sub(count as u64) {
            Some(left) => meter.allowance.set(left),
            None => return Err(io::Error::other("a member's header is too long")),
        }
        Ok(count)
    }
}
