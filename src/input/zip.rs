//! The members of a zip archive, which may follow a script or a program.

use std::ops::ControlFlow;
use std::sync::Arc;

use zip::read::{Config, ZipFileEntry};
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;
use zip::{CompressionMethod, ZipReadOptions};

use super::deflated::{Deflated, HostCode};
use super::open::Content;
use super::package::{self, Package, WalkMembers};
use super::spool::{Budget, MOST_BYTES_IN_MEMORY, spool};
use crate::bytes::{self, Fields};
use crate::error::{Error, Result};
use crate::source::{Source, SourceReader};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

/// The record that ends an archive. An empty archive is nothing else.
pub(super) mod end {
    pub const MAGIC: &[u8] = b"PK\x05\x06";
    pub const SIZE: usize = 22;
    /// With its comment.
    pub const LONGEST: u64 = SIZE as u64 + u16::MAX as u64;
    pub const MEMBER_COUNT_AT: usize = 10;
    pub const COMMENT_SIZE_AT: usize = 20;
}

/// The records of an archive's directory. Members have the same indices as in a walk.
pub(crate) fn all_entries(source: &Source) -> Result<Vec<ZipFileEntry<'static>>> {
    let entries = directory(source)?.files().and_then(Iterator::collect);
    entries.map_err(damaged_zip)
}

pub(crate) fn damaged_zip(cause: ZipError) -> Error {
    Error::damaged(format!("the zip archive is damaged or truncated: {cause}"))
}

/// Where the members start, in a file of any format that ends as an archive with members does.
pub(super) fn start_at_end_of(source: &Source) -> Result<Option<u64>> {
    if !has_end_record(source)? {
        return Ok(None);
    }
    let mut archive = directory(source)?;
    let entries = archive.files().map_err(damaged_zip)?;
    Ok(entries
        .flatten()
        .map(|entry| entry.header_start())
        .min()
        .or(Some(0)))
}

fn has_end_record(source: &Source) -> Result<bool> {
    let tail = source.peek(source.len().saturating_sub(end::LONGEST), end::LONGEST)?;
    let is_end = |record: &[u8]| {
        record.len() == end::SIZE + usize::from(record.u16_at(end::COMMENT_SIZE_AT))
            && record.u16_at(end::MEMBER_COUNT_AT) > 0
    };
    let mut starts = memchr::memmem::find_iter(&tail, end::MAGIC);
    Ok(starts.any(|start| is_end(&tail[start..])))
}

/// A member that a worker thread will unpack.
pub(super) struct ZipMember {
    archive: Source,
    entry: Box<ZipFileEntry<'static>>,
    budget: Arc<Budget>,
}

impl ZipMember {
    /// What it unpacks to, as the directory states.
    pub fn size(&self) -> u64 {
        self.entry.size()
    }

    pub fn unpack(self, host_code: HostCode) -> Result<Source> {
        let mut archive = SourceReader::new(&self.archive);
        let member = self.entry.with_reader(&mut archive, ZipReadOptions::new());
        let mut member = member.map_err(cannot_unpack)?;
        if member.compression() == CompressionMethod::Deflated
            && member.entry().size() >= MOST_BYTES_IN_MEMORY
            && let Some(start) = member.data_start()
            && let Ok(stream) = self.archive.slice(start, member.compressed_size())
        {
            let deflated = Deflated {
                stream,
                size: member.entry().size(),
                crc32: member.entry().crc32(),
            };
            return deflated.inflate(host_code, &self.budget);
        }
        spool(&mut member, Some(&self.budget))
    }
}

fn cannot_unpack(cause: ZipError) -> Error {
    let message = format!("cannot be unpacked: {cause}");
    match cause {
        ZipError::Io(_) | ZipError::InvalidArchive(_) => Error::damaged(message),
        _ => Error::unsupported(message),
    }
}

/// Unlike `ZipArchive`, which keeps only the last member of each name, this gives them all.
fn directory(source: &Source) -> Result<ZipIterable<SourceReader>> {
    ZipIterable::try_new(SourceReader::new(source), Config::default()).map_err(damaged_zip)
}

fn entries(package: &Package<'_>, source: &Source) -> Result<Vec<ZipFileEntry<'static>>> {
    package::check_member_count(directory(source)?.len() as u64, package.session)?;
    all_entries(source)
}

pub(super) fn walk_members(
    package: &Package<'_>,
    source: &Source,
    walk: WalkMembers<'_>,
) -> Result<ControlFlow<()>> {
    let entries = entries(package, source)?;
    // With its own directory lost, an archive would pass for the last one that is stored in it.
    let starts_with_member = *source.peek(0, MAGIC.len() as u64)? == *MAGIC;
    if starts_with_member && entries.iter().all(|entry| entry.header_start() != 0) {
        return Err(Error::damaged(
            "the zip archive is damaged or truncated: its directory leaves out its first member",
        ));
    }
    let sizes = entries.iter().map(|entry| entry.size());
    package
        .budget
        .check_room(sizes.fold(0, u64::saturating_add))?;

    let mut members = entries
        .into_iter()
        .enumerate()
        .filter(|(_, entry)| !entry.name_raw().ends_with(b"/"))
        .map(|(index, entry)| {
            let name = bytes::text(entry.name_raw());
            let member = ZipMember {
                archive: source.clone(),
                entry: Box::new(entry),
                budget: package.budget.clone(),
            };
            package.member(&name, index, Content::InZip(member))
        });
    Ok(walk(&mut members))
}
