//! Opening one file or member, and telling what it is. This runs on worker threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use fatbinkit::internal::HostKind;
use fatbinkit::{Archive, HostFile, Source};

use super::packed::{ArchiveFormat, ZipMember};
use super::spool::{self, Budget};
use super::{Settings, misfit};

pub enum Content {
    Path(PathBuf),
    /// Part of a static library.
    Member(Source),
    Unpacked(Source),
    Zip(ZipMember),
    Failed(String),
    /// What is left once the entry has been opened.
    Taken,
}

impl Content {
    pub fn cost(&self) -> u64 {
        match self {
            Self::Member(_) => 0,
            _ => spool::MEMORY_LIMIT,
        }
    }
}

pub struct Entry {
    pub name: String,
    pub path_index: usize,
    pub content: Content,
    /// Whether the user named this very file.
    pub is_named: bool,
    /// How many archives are around it.
    pub depth: usize,
    /// What the outermost archive may still unpack.
    pub budget: Option<Arc<Budget>>,
}

pub enum Opened {
    Host(HostFile),
    /// A file of this size without device code.
    Plain(u64),
    Library(Source, Archive),
    Packed(Source, ArchiveFormat),
    Failed(String),
}

impl Entry {
    pub fn member(&self, name: &str, content: Content) -> Self {
        let name = format!("{}!{name}", self.name);
        Self {
            name,
            path_index: self.path_index,
            content,
            is_named: false,
            depth: self.depth + 1,
            budget: self.budget.clone(),
        }
    }

    /// Also gives the bytes that the result holds. An open file counts too, so that few are open at once.
    pub fn open(mut self, settings: &Settings) -> ((Self, Opened), u64) {
        let content = std::mem::replace(&mut self.content, Content::Taken);
        let cost = content.cost();
        let opened = self
            .recognise(content, settings)
            .unwrap_or_else(|error| Opened::Failed(format!("{error:#}")));
        let held = if matches!(opened, Opened::Plain(_) | Opened::Failed(_)) {
            0
        } else {
            cost
        };
        ((self, opened), held)
    }

    fn recognise(&self, content: Content, settings: &Settings) -> Result<Opened> {
        let is_member = matches!(content, Content::Member(_));
        let (source, directory) = match content {
            Content::Path(path) => (
                spool::open(&path)?,
                (path.as_os_str() != "-").then(|| real_directory(&path)),
            ),
            Content::Member(source) | Content::Unpacked(source) => (source, None),
            Content::Zip(member) => (member.unpack(self.budget.as_deref())?, None),
            Content::Failed(message) => return Ok(Opened::Failed(message)),
            Content::Taken => unreachable!("an entry is opened once"),
        };
        if let Some(archive) = Archive::read(&source, directory.as_deref()) {
            return Ok(Opened::Library(source, archive));
        }
        let head = source.read(0, source.len().min(1024))?.into_owned();
        if let Some(packing) = ArchiveFormat::of(&head) {
            return Ok(Opened::Packed(source, packing));
        }
        let host = HostFile::read(source, &settings.read);
        // With its header gone, a library would otherwise pass for a blob of embedded code.
        if host.shape() == HostKind::Other
            && host.problems().is_empty()
            && !host.containers().is_empty()
            && misfit::is_shared_library(&self.name)
        {
            return Ok(Opened::Failed(misfit::NO_HEADER.into()));
        }
        if !host.containers().is_empty() || !host.problems().is_empty() {
            return Ok(Opened::Host(host));
        }
        Ok(
            match misfit::diagnose(&self.name, &head, self.is_named)
                .filter(|_| misfit::is_unrecognised(&host))
            {
                Some(cause) => Opened::Failed(cause.into()),
                None if is_member || settings.keeps_plain_files => Opened::Host(host),
                None => Opened::Plain(host.source().len()),
            },
        )
    }
}

/// A thin archive's paths count from where it really is, not from a link to it.
fn real_directory(path: &Path) -> PathBuf {
    let path = if path.is_symlink() {
        path.canonicalize().unwrap_or_else(|_| path.to_owned())
    } else {
        path.to_owned()
    };
    path.parent().map(Path::to_owned).unwrap_or_default()
}
