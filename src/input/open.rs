//! Opening one file or member, and telling what it is. This runs on worker threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::deflated::HostCode;
use super::package::PackageFormat;
use super::promise::Promise;
use super::spool::{self, Budget};
use super::zip::{self, ZipMember};
use super::{PlainFiles, Storage, sniff};
use crate::error::{Error, ErrorKind, Result};
use crate::host::archive::Archive;
use crate::host::{HEAD_SIZE, HostFile, HostKind};
use crate::location::Location;
use crate::session::{Session, SkipCause, Weighed};
use crate::source::Source;

const LARGEST_QUICK_FILE: u64 = 32 << 10;

/// Where a file stands in the walk.
#[derive(Clone)]
pub(super) struct Place {
    pub location: Location,
    pub path_index: usize,
    pub origin: Origin,
    pub storage: Storage,
    /// How many archives are around it.
    pub depth: usize,
    /// Whether it came out of a compressed stream, and so is just what was put in.
    pub is_decompressed: bool,
    /// What the outermost package may still unpack.
    pub budget: Option<Arc<Budget>>,
}

/// How the walk came to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The user named this very file.
    Named,
    /// It lies in a directory or a package.
    Found,
    /// It is a member of a static library.
    InLibrary,
}

impl Place {
    pub fn named(path: &Path, path_index: usize) -> Self {
        Self {
            origin: Origin::Named,
            ..Self::found(path, path_index)
        }
    }

    pub fn found(path: &Path, path_index: usize) -> Self {
        Self {
            location: Location::new(path),
            path_index,
            origin: Origin::Found,
            storage: Storage::Plain,
            depth: 0,
            is_decompressed: false,
            budget: None,
        }
    }

    pub fn promise(&self) -> Option<Promise> {
        Promise::of(&self.location.file_name())
    }

    /// The place of a file in the archive that is here.
    pub fn inside(&self, location: Location) -> Self {
        Self {
            location,
            origin: Origin::Found,
            depth: self.depth + 1,
            ..self.clone()
        }
    }
}

/// A file that has not been opened yet.
pub(super) struct Pending {
    pub place: Place,
    pub content: Content,
}

pub(super) enum Content {
    OnDisk,
    Open(Source),
    InLibrary(Source),
    InZip(ZipMember),
    Skipped(SkipCause),
    Failed(Error),
}

impl Content {
    /// The memory that it may take once open. An open file counts too, so that few are open at
    /// once.
    pub fn weight(&self) -> u64 {
        match self {
            Self::InLibrary(_) => 0,
            // Its bytes, and a generous share for what is parsed from them.
            Self::InZip(_) if self.is_quick_to_open() => 8 * LARGEST_QUICK_FILE,
            _ => spool::MOST_BYTES_IN_MEMORY,
        }
    }

    /// Whether opening it takes hardly longer than handing it to another thread.
    pub fn is_quick_to_open(&self) -> bool {
        match self {
            Self::InLibrary(source) => source.len() <= LARGEST_QUICK_FILE,
            Self::InZip(member) => member.size() <= LARGEST_QUICK_FILE,
            _ => false,
        }
    }
}

pub(super) enum Opened {
    Host(HostFile),
    /// A file without device code.
    Plain {
        size: u64,
    },
    Library(Source, Archive),
    Package(Source, PackageFormat),
    Skipped(SkipCause),
    Failed(Error),
}

impl Pending {
    /// Gives the parts of the file. Most files have one; a program may be followed by a package.
    pub fn open(
        self,
        session: &Session,
        plain_files: PlainFiles,
        host_code: HostCode,
    ) -> Weighed<(Place, Vec<Opened>)> {
        let Self { place, content } = self;
        let weight = content.weight();
        let parts = open(content, &place, session, plain_files, host_code)
            .unwrap_or_else(|error| vec![Opened::Failed(error)]);
        let is_closed = |part: &Opened| {
            matches!(
                part,
                Opened::Plain { .. } | Opened::Skipped(_) | Opened::Failed(_)
            )
        };
        Weighed {
            bytes: if parts.iter().all(is_closed) {
                0
            } else {
                weight
            },
            value: (place, parts),
        }
    }
}

fn open(
    content: Content,
    place: &Place,
    session: &Session,
    mut plain_files: PlainFiles,
    host_code: HostCode,
) -> Result<Vec<Opened>> {
    let source = match content {
        Content::OnDisk => spool::open(place.location.path(), session)?,
        Content::Open(source) => source,
        Content::InLibrary(source) => {
            // A library is rebuilt and sized member by member, so it needs them all.
            plain_files = PlainFiles::Keep;
            source
        }
        Content::InZip(member) => member.unpack(host_code)?,
        Content::Skipped(cause) => return Ok(vec![Opened::Skipped(cause)]),
        Content::Failed(error) => return Err(error),
    };
    recognise(source, place, session, plain_files)
}

fn recognise(
    source: Source,
    place: &Place,
    session: &Session,
    plain_files: PlainFiles,
) -> Result<Vec<Opened>> {
    let head = source.peek(0, HEAD_SIZE)?.into_owned();
    if let Some(archive) = Archive::read(&source, directory_of(place).as_deref()) {
        return Ok(vec![Opened::Library(source, archive)]);
    }
    if let Some(format) = PackageFormat::of(&head) {
        return Ok(vec![Opened::Package(source, format)]);
    }

    let host = HostFile::read(source.clone(), &session.read_options);
    if let Some(start) = zip::start_at_end_of(&source)? {
        let package = Opened::Package(source, PackageFormat::AppendedZip);
        let has_own_code = host
            .containers()
            .iter()
            .any(|container| container.offset() < start);
        if host.kind() == HostKind::Other && !has_own_code {
            return Ok(vec![package]);
        }
        return Ok(vec![Opened::host(host, plain_files), package]);
    }

    let mut parts = Vec::new();
    if host.problems().is_empty() {
        match sniff::check(&host, &head, place) {
            Ok(cause) => parts.extend(cause.map(Opened::Skipped)),
            // What the scan found in a package that is not opened can still be listed.
            Err(error)
                if error.kind() == ErrorKind::Unsupported && !host.containers().is_empty() =>
            {
                parts.push(Opened::Failed(error));
            }
            Err(error) => return Err(error),
        }
    }
    parts.push(Opened::host(host, plain_files));
    Ok(parts)
}

impl Opened {
    fn host(host: HostFile, plain_files: PlainFiles) -> Self {
        let is_plain =
            host.containers().is_empty() && host.problems().is_empty() && !host.has_unread_ptx();
        if is_plain && plain_files == PlainFiles::Drop {
            let size = host.source().len();
            return Self::Plain { size };
        }
        Self::Host(host)
    }
}

/// The directory that a thin archive's paths count from. Only a file on disk has one.
fn directory_of(place: &Place) -> Option<PathBuf> {
    let path = place.location.path();
    if place.depth > 0 || spool::is_standard_input(path) {
        return None;
    }
    // They count from where the archive really is, and not from a link to it.
    let path = if path.is_symlink() {
        path.canonicalize().ok()?
    } else {
        path.to_owned()
    };
    Some(path.parent()?.to_owned())
}
