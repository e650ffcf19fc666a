//! The edit of one file of a tree. This runs on worker threads.

use std::path::{Path, PathBuf};

use super::listing::{Entry, LinkedFile};
use super::{EditedFile, FileStatus};
use crate::edit::delivery::{SharedManifests, replace_in_place};
use crate::edit::draft::Draft;
use crate::edit::editor::Editor;
use crate::edit::remark::Remark;
use crate::error::{ErrorKind, Result};
use crate::input::{Reading, Task};
use crate::installed::Fingerprint;
use crate::location::Location;
use crate::output;
use crate::output::copy::{self, PendingCopy};
use crate::session::Session;
use crate::source::Source;

pub(super) struct Worker<'a> {
    /// It has no observer, since that expects the thread that made the call.
    pub session: &'a Session,
    pub roots: &'a [PathBuf],
    pub is_in_place: bool,
    pub manifests: &'a SharedManifests,
}

pub(super) struct Done<E> {
    /// `None` for a file in which no device code was seen.
    pub edited: Option<EditedFile<E>>,
    pub reading: Reading,
    pub remarks: Vec<Remark>,
    pub losses: Vec<output::Remark>,
    /// That of a changed copy, if a manifest lists the original.
    pub fingerprint: Option<Fingerprint>,
}

impl Worker<'_> {
    pub fn edit<E: Editor>(&self, file: &LinkedFile, mut editor: E) -> Done<E> {
        let entry = &file.entry;
        let task = self.task_for(entry);
        let mut done = Done {
            edited: None,
            reading: Reading::default(),
            remarks: Vec::new(),
            losses: Vec::new(),
            fingerprint: None,
        };
        let old_size = entry.metadata.len();
        let mut new_size = old_size;
        let location = Location::new(&entry.path);

        let status = match self.prepare(&task, entry, &mut editor) {
            Err(status) => status,
            Ok(draft) => {
                let report = draft.report();
                match self.deliver(file, draft, &mut done) {
                    Ok(status) => {
                        new_size = report.new_size;
                        done.remarks = report.remarks;
                        status
                    }
                    Err(error) => {
                        task.report(error.in_file(&location));
                        FileStatus::Failed
                    }
                }
            }
        };
        task.ok_or_report(&location, self.finish_names(file, &status));

        done.reading = task.finish();
        done.edited = done.reading.has_device_code().then(|| EditedFile {
            path: entry.path.clone(),
            old_size,
            new_size,
            status,
            editor,
        });
        done
    }

    fn task_for(&self, entry: &Entry) -> Task<'_> {
        Task::new(self.session, &[&self.roots[entry.path_index]])
    }

    /// The draft, or why the file stays as it is.
    fn prepare(
        &self,
        task: &Task<'_>,
        entry: &Entry,
        editor: &mut impl Editor,
    ) -> std::result::Result<Draft, FileStatus> {
        if entry.is_excluded {
            return Err(FileStatus::NotApplicable);
        }
        let error = match Draft::prepare(task, &entry.path, editor) {
            Ok(draft) if editor.wants_changes() => return Ok(draft),
            Ok(_) => return Err(FileStatus::NotApplicable),
            Err(error) => error,
        };
        let is_named = entry.path == task.paths[0];
        let is_sound = task.require_no_problems().is_ok();
        let is_beyond_editing = matches!(
            error.kind(),
            ErrorKind::Unsupported | ErrorKind::NoRoom { .. }
        );
        if is_beyond_editing && is_sound && !is_named {
            return Err(FileStatus::Unsupported(error));
        }
        task.report(error);
        Err(FileStatus::Failed)
    }

    fn deliver<E>(
        &self,
        file: &LinkedFile,
        draft: Draft,
        done: &mut Done<E>,
    ) -> Result<FileStatus> {
        let entry = &file.entry;
        if !draft.is_changed() {
            return Ok(FileStatus::Unchanged);
        }
        if self.is_in_place {
            done.losses = replace_in_place(self.session, draft, self.manifests)?;
        } else if let Some(destination) = &entry.copy {
            let copy = PendingCopy::new(&entry.path, &entry.metadata, destination)?;
            let written = draft.write_to(self.session, copy.file(), destination)?;
            let is_recorded = file.names().any(|name| self.is_recorded(&name.path));
            let fingerprint = is_recorded.then(|| Fingerprint::of(&written)).transpose()?;
            drop(written);
            copy.commit()?;
            done.fingerprint = fingerprint;
        }
        Ok(FileStatus::Changed)
    }

    /// Copies a file that did not change, and makes its other names lead to what it now is.
    fn finish_names(&self, file: &LinkedFile, status: &FileStatus) -> Result<()> {
        let entry = &file.entry;
        let is_changed = *status == FileStatus::Changed;
        if let Some(destination) = &entry.copy {
            if !is_changed {
                PendingCopy::new(&entry.path, &entry.metadata, destination)?.commit_unchanged()?;
            }
            for other in file
                .other_names
                .iter()
                .filter_map(|name| name.copy.as_ref())
            {
                copy::hard_link(destination, other)?;
            }
        } else if self.is_in_place && is_changed {
            for other in &file.other_names {
                self.relink(&entry.path.canonicalize()?, &other.path.canonicalize()?)?;
            }
        }
        Ok(())
    }

    fn relink(&self, file: &Path, other_name: &Path) -> Result<()> {
        let mut fingerprint = None;
        if file != other_name && self.is_recorded(other_name) {
            fingerprint = Some(Fingerprint::of(&Source::open(file)?)?);
        }
        let link = || copy::hard_link(file, other_name);
        self.manifests.record_then(other_name, fingerprint, link)
    }

    fn is_recorded(&self, path: &Path) -> bool {
        self.manifests.lock().is_recorded(path)
    }
}
