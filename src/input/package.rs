//! The members of zip and tar archives, and the content of single compressed files.

use std::io::{BufReader, Cursor, Read};
use std::ops::ControlFlow;
use std::sync::Arc;

use super::open::{Content, Pending, Place};
use super::padded::Streams;
use super::spool::{Budget, spool};
use super::{Storage, tar, zip};
use crate::codec::ZSTD_MAGIC;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::session::Session;
use crate::source::Source;
use crate::text::with_commas;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b, 8];
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const READ_BUFFER_SIZE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PackageFormat {
    Zip,
    /// A zip archive that follows a script or a program.
    AppendedZip,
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
        // pzstd and seekable streams start with one of the sixteen skippable frames.
        let is_skippable_frame = matches!(head, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]);
        if tar::is_tar(head) {
            Some(Self::Tar)
        } else if head.starts_with(zip::MAGIC) || head.starts_with(zip::end::MAGIC) {
            Some(Self::Zip)
        } else if head.starts_with(GZIP_MAGIC) {
            Some(Self::Gzip)
        } else if head.starts_with(ZSTD_MAGIC) || is_skippable_frame {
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
            Self::Zip | Self::AppendedZip => "zip",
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

    /// Whether a checksum vouches for each of its bytes.
    pub fn is_compressed(&self) -> bool {
        self.format != PackageFormat::Tar
    }

    /// What a single compressed file holds. It keeps the file's name.
    fn content(&self, content: Content) -> Pending {
        let mut place = self.place.inside(self.place.location.clone());
        place.is_decompressed = self.is_compressed();
        place.budget = Some(self.budget.clone());
        place.storage = match (self.format, self.place.storage) {
            (PackageFormat::Zip | PackageFormat::AppendedZip, _) if self.place.depth == 0 => {
                Storage::InZip
            }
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
        PackageFormat::Zip | PackageFormat::AppendedZip => {
            return zip::walk_members(&package, source, walk);
        }
        PackageFormat::Tar => Box::new(reader),
        PackageFormat::Gzip => Box::new(Streams::<flate2::bufread::GzDecoder<_>, _>::new(reader)?),
        PackageFormat::Bzip2 => Box::new(Streams::<bzip2::bufread::BzDecoder<_>, _>::new(reader)?),
        PackageFormat::Zstd => Box::new(Streams::<zstd::Decoder<'_, _>, _>::new(reader)?),
        // Padding is a part of this format.
        PackageFormat::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader)),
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
