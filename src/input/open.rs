//! Opening one file or member, and telling what it is. This runs on worker threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::package::{PackageFormat, ZipMember};
use super::spool::{self, Budget};
use super::{PlainFiles, Storage, sniff};
use crate::error::{Error, Result};
use crate::host::archive::Archive;
use crate::host::{HEAD_SIZE, HostFile, HostKind};
use crate::location::Location;
use crate::session::{Session, SkipCause, Weighed};
use crate::source::Source;

/// Where a file stands in the walk.
#[derive(Clone)]
pub(super) struct Place {
    pub location: Location,
    pub path_index: usize,
    pub origin: Origin,
    pub storage: Storage,
    /// How many archives are around it.
    pub depth: usize,
    /// What the outermost package may still unpack.
    pub budget: Option<Arc<Budget>>,
}

/// How the walk came to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The user named this very file.
    Named,
    /// It lies in a directory or an archive.
    Found,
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
            budget: None,
        }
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
            _ => spool::MOST_BYTES_IN_MEMORY,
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
    pub fn open(self, session: &Session, mut plain_files: PlainFiles) -> Weighed<(Place, Opened)> {
        let Self { place, content } = self;
        let weight = content.weight();
        let source = match content {
            Content::OnDisk => spool::open(place.location.path()),
            Content::Open(source) => Ok(source),
            Content::InLibrary(source) => {
                // A library is rebuilt and sized member by member, so it needs them all.
                plain_files = PlainFiles::Keep;
                Ok(source)
            }
            Content::InZip(member) => member.unpack(),
            Content::Failed(error) => Err(error),
            Content::Skipped(cause) => {
                return Weighed {
                    value: (place, Opened::Skipped(cause)),
                    bytes: 0,
                };
            }
        };
        let opened = source
            .and_then(|source| recognise(source, &place, session, plain_files))
            .unwrap_or_else(Opened::Failed);
        let bytes = match opened {
            Opened::Plain { .. } | Opened::Failed(_) => 0,
            _ => weight,
        };
        Weighed {
            value: (place, opened),
            bytes,
        }
    }
}

fn recognise(
    source: Source,
    place: &Place,
    session: &Session,
    plain_files: PlainFiles,
) -> Result<Opened> {
    let head = source.peek(0, HEAD_SIZE)?.into_owned();
    if let Some(archive) = Archive::read(&source, directory_of(place).as_deref()) {
        return Ok(Opened::Library(source, archive));
    }
    if let Some(format) = PackageFormat::of(&head) {
        return Ok(Opened::Package(source, format));
    }

    let host = HostFile::read(source, &session.read_options);
    if !host.problems().is_empty() {
        return Ok(Opened::Host(host));
    }
    let has_containers = !host.containers().is_empty();
    if host.kind() == HostKind::Other {
        let name = place.location.file_name();
        if has_containers {
            sniff::check_blob(&name)?;
        } else {
            sniff::check_unknown_file(&name, &head, place.origin)?;
        }
    }
    if has_containers || host.has_unread_ptx() || plain_files == PlainFiles::Keep {
        return Ok(Opened::Host(host));
    }
    Ok(Opened::Plain {
        size: host.source().len(),
    })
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
