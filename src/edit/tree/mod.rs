//! Editing every file under some paths, in parallel: in place, or into a full copy.
//!
//! Each file is an edit of its own, and appears whole. One that fails is a problem of the task, and
//! stays as it was. Links are not followed, so nothing outside the paths changes but the manifests
//! that list what is inside.

mod listing;
mod worker;

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::delivery::SharedManifests;
use super::editor::Editor;
use super::remark::{Remark, RemarkKind};
use super::{Destination, Report};
use crate::error::{Error, Result};
use crate::input::{Binary, Task, names_binary, spool};
use crate::installed::Fingerprint;
use crate::location::Location;
use crate::output::{self, Loss, copy};
use listing::{Entry, LinkedFile, Listing};
use worker::{Done, Worker};

/// An edit holds the headers of a file's containers, which take at most about this share of it.
const BYTES_PER_HELD_BYTE: u64 = 32;

pub(crate) struct Tree<'a> {
    task: &'a Task<'a>,
    destination: &'a Destination,
    listing: Listing,
}

/// What became of a file that has device code.
pub(crate) struct EditedFile<E> {
    pub path: PathBuf,
    pub old_size: u64,
    pub new_size: u64,
    pub status: FileStatus,
    /// The editor that planned it.
    pub editor: E,
}

/// What became of one file that has device code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileStatus {
    /// It has new content, or would have if anything were written.
    Changed,
    /// There was nothing to change in it.
    Unchanged,
    /// It was left as it is, because it has nothing for the GPUs in question.
    NotApplicable,
    /// It was left as it is, because such a file cannot be rewritten.
    Unsupported(Error),
    /// It was left as it is, because of one of the call's problems.
    Failed,
}

/// What [`Tree::edit`] did.
pub(crate) struct TreeReport<E> {
    /// The sums over `files`.
    pub result: Report,
    /// By path.
    pub files: Vec<EditedFile<E>>,
    pub files_without_device_code: usize,
    /// The changed files whose old content has a name outside the tree, and so still takes room.
    pub split_hard_links: usize,
}

impl<'a> Tree<'a> {
    /// Lists the task's paths. Nothing is written yet.
    pub fn list(task: &'a Task<'a>, destination: &'a Destination) -> Result<Self> {
        let output = match destination {
            Destination::File(output) => Some(output.as_path()),
            _ => None,
        };
        Ok(Self {
            task,
            destination,
            listing: Listing::new(task, output)?,
        })
    }

    /// Visits binaries with device code until `visit` breaks, the cheap and likely ones first.
    ///
    /// What is wrong with the files is reported only if it never breaks: an edit follows otherwise.
    pub fn search(
        &self,
        mut visit: impl FnMut(&Task<'_>, &Binary) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut entries: Vec<_> = self.listing.files.iter().map(|file| &file.entry).collect();
        entries.retain(|entry| !entry.is_excluded);
        entries.sort_by_cached_key(|entry| {
            let name = entry.path.file_name().unwrap_or_default();
            (!names_binary(&name.to_string_lossy()), entry.metadata.len())
        });

        let session = self.task.session.unobserved();
        let mut readings = Vec::new();
        for entry in entries {
            self.task
                .session
                .observer
                .reading(&Location::new(&entry.path));
            let task = Task::new(&session, &[&self.task.paths[entry.path_index]]);
            let mut flow = ControlFlow::Continue(());
            if let Some(source) = task.ok_or_report(
                &Location::new(&entry.path),
                spool::open(&entry.path, &session),
            ) {
                task.for_each_binary_at(&entry.path, &source, |binary| {
                    if flow.is_continue() {
                        flow = visit(&task, &binary);
                    }
                });
            }
            flow?;
            readings.push((entry.path_index, task.finish()));
        }
        for (path_index, reading) in readings {
            self.task.absorb(path_index, reading);
        }
        ControlFlow::Continue(())
    }

    /// Leaves every other file unread. A copy still gets them all.
    pub fn exclude_all_but(&mut self, path: &Path) {
        for file in &mut self.listing.files {
            file.entry.is_excluded |= file.entry.path != path;
        }
    }

    /// Edits each file with an editor of its own.
    pub fn edit<E: Editor + Send>(
        &self,
        new_editor: impl Fn() -> E + Sync,
    ) -> Result<TreeReport<E>> {
        let mut report = TreeReport {
            result: Report {
                old_size: 0,
                new_size: 0,
                output: self.start_output()?,
                remarks: Vec::new(),
            },
            files: Vec::new(),
            files_without_device_code: 0,
            split_hard_links: 0,
        };
        let manifests = SharedManifests::default();
        let session = self.task.session;
        let worker = Worker {
            session: &session.unobserved(),
            roots: &self.task.paths,
            is_in_place: matches!(self.destination, Destination::InPlace),
            manifests: &manifests,
        };

        // With the largest first, no thread is left to finish one alone.
        let mut files: Vec<_> = self.listing.files.iter().collect();
        files.sort_by_key(|file| Reverse(file.entry.metadata.len()));
        let total: u64 = files.iter().map(|file| file.entry.metadata.len()).sum();
        let mut done_size = 0;
        let mut changed_copies = Vec::new();
        session.observer.progress(done_size, total);
        session.for_each(
            files.into_iter(),
            |file| file.entry.metadata.len() / BYTES_PER_HELD_BYTE,
            |file| worker.edit(file, new_editor()),
            |file, done| {
                changed_copies.extend(done.fingerprint.map(|fingerprint| (file, fingerprint)));
                self.collect(file, done, &mut report);
                done_size += file.entry.metadata.len();
                session.observer.progress(done_size, total);
            },
        );

        for link in &self.listing.symlinks {
            if let Some(destination) = &link.copy {
                self.carry_on(copy::copy_link(&link.path, destination));
            }
        }
        report.result.remarks.extend(self.links_not_followed());
        self.finish_copy(&changed_copies, &mut report.result.remarks);
        report.result.remarks.extend(manifests.remarks());
        report.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(report)
    }

    /// Makes the directories of a copy, and gives the path that the report names.
    fn start_output(&self) -> Result<Option<PathBuf>> {
        match (self.destination, &self.task.paths[..]) {
            (Destination::File(output), _) => {
                output::create_directory(output)?;
                for directory in &self.listing.directories {
                    directory
                        .copy
                        .as_deref()
                        .map_or(Ok(()), copy::start_directory)?;
                }
                Ok(Some(output.clone()))
            }
            (Destination::InPlace, [only]) => Ok(Some(only.clone())),
            _ => Ok(None),
        }
    }

    fn collect<E>(&self, file: &LinkedFile, done: Done<E>, report: &mut TreeReport<E>) {
        let is_plain = done.edited.is_none() && done.reading.is_sound() && !file.entry.is_excluded;
        report.files_without_device_code += usize::from(is_plain);
        self.task.absorb(file.entry.path_index, done.reading);
        report.result.remarks.extend(done.remarks);
        if let Some(edited) = done.edited {
            report.result.old_size += edited.old_size;
            report.result.new_size += edited.new_size;
            report.files.push(edited);
        }
        for remark in done.losses {
            // In an environment that is linked to a cache, this is so of every file.
            if let Loss::HardLinks(others) = remark.loss {
                report.split_hard_links += usize::from(others > file.other_names.len() as u64);
            } else {
                self.task.session.tell_remarks(&[remark]);
            }
        }
    }

    /// A remark on each link that leads out of the paths, to device code or to a directory.
    pub fn links_not_followed(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for link in &self.listing.symlinks {
            if !link.is_excluded
                && let Ok(target) = link.path.canonicalize()
                && !self.listing.contains(&target)
                && (target.is_dir() || (target.is_file() && self.leads_to_device_code(link)))
            {
                remarks.push(remark_on(&link.path, RemarkKind::LinkNotFollowed));
            }
        }
        remarks
    }

    fn leads_to_device_code(&self, link: &Entry) -> bool {
        let session = self.task.session.unobserved();
        let task = Task::new(&session, &[&self.task.paths[link.path_index]]);
        if let Ok(source) = spool::open(&link.path, &session) {
            task.for_each_binary_at(&link.path, &source, drop);
        }
        task.finish().has_device_code()
    }

    /// The copy's manifests can be updated only once they, and its links, are there.
    fn finish_copy(&self, changed: &[(&LinkedFile, Fingerprint)], remarks: &mut Vec<Remark>) {
        let manifests = SharedManifests::default();
        for (file, fingerprint) in changed {
            for copy in file.names().filter_map(|name| name.copy.as_deref()) {
                self.carry_on(manifests.lock().record(copy, *fingerprint));
            }
        }
        for special in &self.listing.special_files {
            if special.copy.is_some() {
                remarks.push(remark_on(&special.path, RemarkKind::NotCopied));
            }
        }
        // A directory's time and mode are set last, after those of the directories inside it.
        for directory in self.listing.directories.iter().rev() {
            if let Some(copy) = &directory.copy {
                self.carry_on(copy::finish_directory(
                    &directory.path,
                    &directory.metadata,
                    copy,
                ));
            }
        }
    }

    fn carry_on(&self, result: Result<()>) {
        if let Err(problem) = result {
            self.task.report(problem);
        }
    }
}

fn remark_on(path: &Path, kind: RemarkKind) -> Remark {
    let location = Location::new(path);
    Remark { location, kind }
}
