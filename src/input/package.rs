//! The members of zip and tar archives, and the content of single compressed files.

use std::io::{BufReader, Cursor, Read};
use std::ops::ControlFlow;
use std::sync::Arc;

use zip::ZipArchive;

use super::open::{Content, Pending, Place};
use super::spool::{Budget, spool};
use super::{Storage, tar};
use crate::codec::ZSTD_MAGIC;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::session::Session;
use crate::source::{Source, SourceReader};
use crate::text::with_commas;

pub(super) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const EMPTY_ZIP_MAGIC: &[u8] = b"PK\x05\x06";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b, 8];
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
/// pzstd starts with a skippable frame.
const ZSTD_SKIPPABLE_MAGIC: &[u8] = &[0x50, 0x2a, 0x4d, 0x18];
/// What `zstd --long=31` writes.
const LARGEST_ZSTD_WINDOW_LOG: u32 = 31;
const READ_BUFFER_SIZE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PackageFormat {
    Zip,
    Tar,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl PackageFormat {
    pub fn of(head: &[u8]) -> Option<Self> {
        // After the block size comes the first byte of a block's magic, or of the end's.
        let is_bzip2 = matches!(head, [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..]);
        if tar::is_tar(head) {
            Some(Self::Tar)
        } else if head.starts_with(ZIP_MAGIC) || head.starts_with(EMPTY_ZIP_MAGIC) {
            Some(Self::Zip)
        } else if head.starts_with(GZIP_MAGIC) {
            Some(Self::Gzip)
        } else if head.starts_with(ZSTD_MAGIC) || head.starts_with(ZSTD_SKIPPABLE_MAGIC) {
            Some(Self::Zstd)
        } else if head.starts_with(XZ_MAGIC) {
            Some(Self::Xz)
        } else if is_bzip2 {
            Some(Self::Bzip2)
        } else {
            None
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Zip => "zip",
            Self::Tar => "tar",
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }
}

pub(super) fn check_member_count(count: u64, session: &Session) -> Result<()> {
    if count > session.max_members {
        let message = format!(
            "the archive has more members than the limit of {}",
            with_commas(session.max_members)
        );
        return Err(Error::new(
            ErrorKind::LimitExceeded(Limit::Members),
            message,
        ));
    }
    Ok(())
}

pub(super) type WalkMembers<'a> =
    &'a mut dyn FnMut(&mut dyn Iterator<Item = Pending>) -> ControlFlow<()>;

/// A package that is being read.
pub(super) struct Package<'a> {
    place: &'a Place,
    format: PackageFormat,
    pub session: &'a Session,
    pub budget: Arc<Budget>,
}

impl Package<'_> {
    pub fn member(&self, name: &str, index: usize, content: Content) -> Pending {
        let mut pending = self.content(content);
        pending.place.location = self.place.location.member(name, index);
        pending
    }

    /// What a single compressed file holds. It keeps the file's name.
    fn content(&self, content: Content) -> Pending {
        let mut place = self.place.inside(self.place.location.clone());
        place.budget = Some(self.budget.clone());
        place.storage = match (self.format, self.place.storage) {
            (PackageFormat::Zip, _) if self.place.depth == 0 => Storage::InZip,
            (_, outer @ Storage::InPackage(_)) => outer,
            (format, _) => Storage::InPackage(format),
        };
        Pending { place, content }
    }
}

/// Hands the members to `walk`. Those before any damage are still walked.
pub(super) fn walk_members(
    place: &Place,
    source: &Source,
    format: PackageFormat,
    session: &Session,
    walk: WalkMembers<'_>,
) -> Result<ControlFlow<()>> {
    let budget = match &place.budget {
        Some(outer) => outer.clone(),
        None => Arc::new(Budget::new(session.max_unpacked_size)),
    };
    let package = Package {
        place,
        format,
        session,
        budget,
    };
    let reader = BufReader::with_capacity(READ_BUFFER_SIZE, source.reader());
    let stream: Box<dyn Read> = match format {
        PackageFormat::Zip => return walk_zip(&package, source, walk),
        PackageFormat::Tar => Box::new(reader),
        PackageFormat::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        PackageFormat::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader)),
        PackageFormat::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(reader)),
        PackageFormat::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(reader)?;
            decoder.window_log_max(LARGEST_ZSTD_WINDOW_LOG)?;
            Box::new(decoder)
        }
    };
    walk_stream(&package, stream, walk)
}

fn walk_stream(
    package: &Package<'_>,
    mut stream: impl Read,
    walk: WalkMembers<'_>,
) -> Result<ControlFlow<()>> {
    let mut head = Vec::new();
    stream
        .by_ref()
        .take(tar::BLOCK_SIZE as u64)
        .read_to_end(&mut head)
        .map_err(damaged_stream)?;
    let is_tar = tar::is_tar(&head);
    let mut stream = Cursor::new(head).chain(stream);
    if is_tar {
        return tar::walk_members(package, stream, walk);
    }
    let content = Content::Open(spool(&mut stream, Some(&package.budget))?);
    Ok(walk(&mut std::iter::once(package.content(content))))
}

pub(super) fn damaged_stream(cause: std::io::Error) -> Error {
    Error::damaged(format!(
        "the compressed stream is damaged or truncated: {cause}"
    ))
}

pub(crate) fn open_zip(source: &Source) -> Result<ZipArchive<SourceReader>> {
    ZipArchive::new(SourceReader::new(source)).map_err(damaged_zip)
}

pub(crate) fn damaged_zip(cause: zip::result::ZipError) -> Error {
    Error::damaged(format!("the zip archive is damaged or truncated: {cause}"))
}

/// A zip member that a worker thread will unpack.
pub(super) struct ZipMember {
    archive: ZipArchive<SourceReader>,
    index: usize,
    budget: Arc<Budget>,
}

impl ZipMember {
    pub fn unpack(mut self) -> Result<Source> {
        let mut member = self
            .archive
            .by_index(self.index)
            .map_err(|error| Error::damaged(format!("cannot be unpacked: {error}")))?;
        spool(&mut member, Some(&self.budget))
    }
}

fn walk_zip(
    package: &Package<'_>,
    source: &Source,
    walk: WalkMembers<'_>,
) -> Result<ControlFlow<()>> {
    let archive = open_zip(source)?;
    check_member_count(archive.len() as u64, package.session)?;
    let declared_size = archive.decompressed_size().unwrap_or(0);
    package
        .budget
        .check_room(declared_size.try_into().unwrap_or(u64::MAX))?;

    let names = archive.file_names_raw().enumerate();
    let mut members = names
        .filter(|(_, name)| !name.ends_with(b"/"))
        .map(|(index, name)| {
            let member = ZipMember {
                archive: archive.clone(),
                index,
                budget: package.budget.clone(),
            };
            package.member(
                &String::from_utf8_lossy(name),
                index,
                Content::InZip(member),
            )
        });
    Ok(walk(&mut members))
}
