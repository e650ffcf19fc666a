//! The one walk over inputs. Files are opened in parallel, and visited in order.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use super::deflated::HostCode;
use super::open::{Content, Opened, Origin, Pending, Place};
use super::package::{self, PackageFormat};
use super::{Binary, InputFile, Storage, Task, directory};
use crate::error::{Error, ErrorKind};
use crate::host::archive::Archive;
use crate::limits::{Limit, MAX_ARCHIVE_NESTING};
use crate::location::Location;
use crate::session::{SkipCause, Skipped, Weighed};
use crate::source::Source;

/// A wheel has thousands of small files, and waking a thread for each would take as long as they do.
const MOST_FILES_IN_BATCH: usize = 32;

/// What becomes of the bytes of a file without device code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlainFiles {
    /// Only its size is given. Thousands of small files can then wait behind one large one.
    Drop,
    Keep,
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(Binary) -> ControlFlow<()>;

pub(super) struct Walker<'a> {
    pub task: &'a Task<'a>,
    pub plain_files: PlainFiles,
    pub host_code: HostCode,
}

impl Walker<'_> {
    pub fn walk_paths(&self, visit: Visit<'_>) -> ControlFlow<()> {
        let paths = self.task.paths.iter().enumerate();
        self.walk(
            &mut paths.flat_map(|(index, path)| self.files_of(path, index)),
            visit,
        )
    }

    pub fn walk_path(&self, path_index: usize, visit: Visit<'_>) -> ControlFlow<()> {
        let files = self.files_of(&self.task.paths[path_index], path_index);
        self.walk(&mut files.into_iter(), visit)
    }

    /// Walks `source` as the content of `path`, which is the task's first path or lies under it.
    pub fn walk_source(&self, path: &Path, source: &Source, visit: Visit<'_>) -> ControlFlow<()> {
        let place = if path == self.task.paths[0] {
            Place::named(path, 0)
        } else {
            Place::found(path, 0)
        };
        let pending = Pending {
            place,
            content: Content::Open(source.clone()),
        };
        self.walk(&mut std::iter::once(pending), visit)
    }

    fn files_of(&self, path: &Path, path_index: usize) -> Vec<Pending> {
        if !path.is_dir() {
            return vec![Pending {
                place: Place::named(path, path_index),
                content: Content::OnDisk,
            }];
        }
        let is_excluded = |path: &Path| self.task.excludes(path_index, &Location::new(path));
        let mut files = Vec::new();
        for (file, content) in directory::files_under(path, is_excluded) {
            let place = Place::found(&file, path_index);
            files.push(Pending { place, content });
        }
        files
    }

    fn walk(&self, files: &mut dyn Iterator<Item = Pending>, visit: Visit<'_>) -> ControlFlow<()> {
        let session = self.task.session;
        let (plain_files, host_code) = (self.plain_files, self.host_code);
        let open_all = |batch: Vec<Pending>| {
            let opened = batch
                .into_iter()
                .map(|pending| pending.open(session, plain_files, host_code));
            opened.collect::<Weighed<Vec<_>>>()
        };
        let batches = std::iter::from_fn(|| self.next_batch(files));
        session.map(batches, open_all, |opened| {
            for (place, parts) in opened {
                for part in parts {
                    self.take(&place, part, visit)?;
                }
            }
            ControlFlow::Continue(())
        })
    }

    /// The files that one thread is to open: some that are quick, and at most one that is not.
    fn next_batch(
        &self,
        files: &mut dyn Iterator<Item = Pending>,
    ) -> Option<Weighed<Vec<Pending>>> {
        let mut batch = Weighed::default();
        for mut pending in files.take(MOST_FILES_IN_BATCH) {
            let place = &pending.place;
            if self.task.excludes(place.path_index, &place.location) {
                pending.content = Content::Skipped(SkipCause::Excluded);
            }
            self.task.session.observer.reading(&place.location);
            let is_quick = pending.content.is_quick_to_open();
            batch.push(Weighed {
                bytes: pending.content.weight(),
                value: pending,
            });
            if !is_quick {
                break;
            }
        }
        (!batch.value.is_empty()).then_some(batch)
    }

    fn report(&self, place: &Place, problem: Error) {
        self.task
            .report_unread(place.path_index, problem.in_file(&place.location));
    }

    fn take(&self, place: &Place, opened: Opened, visit: Visit<'_>) -> ControlFlow<()> {
        match opened {
            Opened::Failed(error) => self.report(place, error),
            Opened::Skipped(cause) => {
                let location = place.location.clone();
                self.task
                    .report_skipped(place.path_index, Skipped { location, cause });
            }
            Opened::Plain { size } => visit(binary_at(place, size))?,
            Opened::Host(host) => {
                for problem in host.problems() {
                    self.report(place, problem.clone());
                }
                if host.has_unread_ptx() {
                    self.task.report_unread_ptx(&place.location);
                }
                let mut binary = binary_at(place, host.source().len());
                binary.files.push(InputFile {
                    location: place.location.clone(),
                    host,
                    storage: place.storage,
                });
                visit(binary)?;
            }
            Opened::Library(..) | Opened::Package(..) if place.depth >= MAX_ARCHIVE_NESTING => {
                let message = format!("archives are nested more than {MAX_ARCHIVE_NESTING} deep");
                self.report(
                    place,
                    Error::new(ErrorKind::LimitExceeded(Limit::Nesting), message),
                );
            }
            Opened::Library(source, archive) => {
                self.walk_library(place, source, &archive, visit)?
            }
            Opened::Package(source, format) => self.walk_package(place, &source, format, visit)?,
        }
        ControlFlow::Continue(())
    }

    fn walk_package(
        &self,
        place: &Place,
        source: &Source,
        format: PackageFormat,
        visit: Visit<'_>,
    ) -> ControlFlow<()> {
        let mut walk_members =
            |members: &mut dyn Iterator<Item = Pending>| self.walk(members, visit);
        package::walk_members(place, source, format, self.task.session, &mut walk_members)
            .unwrap_or_else(|error| {
                self.report(place, error);
                ControlFlow::Continue(())
            })
    }

    /// The members of a static library are linked together, so they are visited as one binary.
    fn walk_library(
        &self,
        place: &Place,
        source: Source,
        archive: &Archive,
        visit: Visit<'_>,
    ) -> ControlFlow<()> {
        let members = members_of(place, archive);
        if let Err(error) = package::check_member_count(members.len() as u64, self.task.session) {
            self.report(place, error);
            return ControlFlow::Continue(());
        }
        let own_members: HashSet<Location> = members
            .iter()
            .map(|member| member.place.location.clone())
            .collect();

        let mut library = binary_at(place, source.len());
        library.library = Some(source);
        let mut holds_packages = false;
        self.walk(&mut members.into_iter(), &mut |mut binary| {
            // A Debian package is an `ar` archive of tar archives, and those are not linked.
            if !own_members.contains(&binary.location) {
                holds_packages = true;
                return visit(binary);
            }
            if archive.is_thin() {
                library.size += binary.size;
            }
            library.files.append(&mut binary.files);
            ControlFlow::Continue(())
        })?;

        if let Some(damage) = archive.damage() {
            self.report(place, damage.clone());
        }
        if holds_packages {
            library.size = library.files.iter().map(InputFile::size).sum();
        }
        visit(library)
    }
}

fn binary_at(place: &Place, size: u64) -> Binary {
    Binary {
        location: place.location.clone(),
        path_index: place.path_index,
        size,
        library: None,
        files: Vec::new(),
    }
}

fn members_of(library: &Place, archive: &Archive) -> Vec<Pending> {
    let mut members = Vec::new();
    for (index, (name, content)) in archive.members().enumerate() {
        let mut place = library.inside(library.location.member(&name, index));
        place.origin = Origin::InLibrary;
        if archive.is_thin() {
            place.storage = Storage::InThinArchive;
        }
        let content = match content {
            Ok(source) => Content::InLibrary(source),
            Err(error) => Content::Failed(error),
        };
        members.push(Pending { place, content });
    }
    members
}
