//! Putting a draft where it is to go, with the manifests that list it kept true.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::draft::Draft;
use super::editor::Editor;
use super::remark::{Remark, RemarkKind};
use super::{Destination, Report};
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Task, spool};
use crate::installed::{Fingerprint, Updater};
use crate::location::Location;
use crate::output::{self, PendingDirectory, PendingFile};
use crate::session::Session;
use crate::source::Source;

/// The edit of one named file, which is worked out and not yet written.
pub(crate) struct FileEdit<'a> {
    session: &'a Session,
    draft: Draft,
    target: Target,
}

enum Target {
    Nowhere,
    InPlace,
    Elsewhere(Box<NewFile>),
}

/// The file is dropped before its directory, which can then be removed.
struct NewFile {
    path: PathBuf,
    file: PendingFile,
    _directory: Option<PendingDirectory>,
}

/// The input and the output of such an edit, before it is planned.
pub(crate) struct OpenFile {
    source: Source,
    target: Target,
}

impl OpenFile {
    /// Opens the task's one path. An output that cannot be written is found first.
    pub fn new(task: &Task<'_>, destination: &Destination) -> Result<Self> {
        let path = &task.paths[0];
        let in_input = |error: Error| error.in_path(path);
        let target = Target::open(path, destination).map_err(in_input)?;
        let source = spool::open(path, task.session).map_err(in_input)?;
        Ok(Self { source, target })
    }

    /// Shows `editor` what an edit would show it, and carries out none of its plans.
    pub fn preview(&self, task: &Task<'_>, editor: &mut impl Editor) -> Result<()> {
        Draft::of(task, &task.paths[0], self.source.clone(), editor).map(drop)
    }

    pub fn plan<'a>(self, task: &Task<'a>, editor: &mut impl Editor) -> Result<FileEdit<'a>> {
        Ok(FileEdit {
            session: task.session,
            draft: Draft::of(task, &task.paths[0], self.source, editor)?,
            target: self.target,
        })
    }
}

impl<'a> FileEdit<'a> {
    /// Opens and plans the task's one path.
    pub fn prepare(
        task: &Task<'a>,
        destination: &Destination,
        editor: &mut impl Editor,
    ) -> Result<Self> {
        OpenFile::new(task, destination)?.plan(task, editor)
    }

    pub fn is_changed(&self) -> bool {
        self.draft.is_changed()
    }

    /// What writing it would do. The output is not named.
    pub fn report(&self) -> Report {
        self.draft.report()
    }

    /// Writes the result, reads it back, and puts it in place.
    pub fn write(self) -> Result<Report> {
        self.deliver(|_, _| {})
    }

    /// The same, and gives `show` the result and its name. One that goes nowhere is made for that,
    /// and has the input's name.
    pub fn write_and_show(self, show: impl FnOnce(&Path, &Source)) -> Result<Report> {
        let input = self.draft.path().to_owned();
        match self.target {
            Target::Elsewhere(..) => self.deliver(show),
            Target::InPlace => {
                let report = self.write()?;
                show(&input, &Source::open(&input)?);
                Ok(report)
            }
            Target::Nowhere => {
                let scratch = output::scratch_file()?;
                show(
                    &input,
                    &self
                        .draft
                        .write_to(self.session, &scratch, &std::env::temp_dir())?,
                );
                Ok(self.report())
            }
        }
    }

    /// `show` sees a result that goes elsewhere, since standard output cannot be read afterwards.
    fn deliver(self, show: impl FnOnce(&Path, &Source)) -> Result<Report> {
        let Self {
            session,
            draft,
            target,
        } = self;
        let mut report = draft.report();
        match target {
            Target::Nowhere => {}
            Target::InPlace => {
                report.output = Some(draft.path().to_owned());
                if draft.is_changed() {
                    let manifests = SharedManifests::default();
                    session.tell_remarks(&replace_in_place(session, draft, &manifests)?);
                    report.remarks.extend(manifests.remarks());
                }
            }
            Target::Elsewhere(new) => {
                show(
                    &new.path,
                    &draft.write_to(session, new.file.file(), &new.path)?,
                );
                session.tell_remarks(&new.file.commit_with_remarks()?);
                report.output = Some(new.path);
            }
        }
        Ok(report)
    }
}

impl Target {
    fn open(input: &Path, destination: &Destination) -> Result<Self> {
        if input.is_dir() {
            return Err(Error::unsupported(
                "it is a directory; give one file at a time",
            ));
        }
        match destination {
            Destination::Nowhere => Ok(Self::Nowhere),
            Destination::InPlace if input.is_file() => Ok(Self::InPlace),
            Destination::InPlace => Err(Error::invalid(
                "only a regular file can be replaced in place",
            )),
            Destination::File(given) => {
                let directory = ends_in_separator(given)
                    .then(|| PendingDirectory::create(given))
                    .transpose()?;
                let path = match input.file_name() {
                    Some(name) if given.is_dir() => given.join(name),
                    _ => given.clone(),
                };
                if output::is_same_file(&path, input) {
                    return Err(output_is_input(&path));
                }
                let file = PendingFile::edit_of(input, &path)?;
                Ok(Self::Elsewhere(Box::new(NewFile {
                    path,
                    file,
                    _directory: directory,
                })))
            }
        }
    }
}

fn ends_in_separator(path: &Path) -> bool {
    path.to_string_lossy().ends_with(std::path::is_separator)
}

pub(super) fn output_is_input(output: &Path) -> Error {
    Error::new(ErrorKind::OutputIsInput, "it is the input").in_path(output)
}

/// The `RECORD` files and `conda-meta` around the files of one run. Threads take turns with them.
#[derive(Default)]
pub(super) struct SharedManifests(Mutex<Updater>);

impl SharedManifests {
    pub fn lock(&self) -> MutexGuard<'_, Updater> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `replace`, which gives `path` content with this fingerprint, if that is known.
    ///
    /// The manifests change first. A run that is killed in between leaves the old file, which the
    /// next run changes. In the other order it would find nothing to do, and they would stay wrong.
    pub fn record_then<T>(
        &self,
        path: &Path,
        fingerprint: Option<Fingerprint>,
        replace: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(fingerprint) = fingerprint else {
            return replace();
        };
        let recorded = self.lock().record(path, fingerprint);
        recorded.and_then(|()| replace()).inspect_err(|_| {
            // The error in hand is the one to report.
            if let Ok(old) = Source::open(path).and_then(|old| Fingerprint::of(&old)) {
                let _ = self.lock().record(path, old);
            }
        })
    }

    pub fn remarks(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for problem in self.lock().take_problems() {
            remarks.extend(problem.location().map(|manifest: &Location| Remark {
                location: manifest.clone(),
                kind: RemarkKind::ManifestUnread(problem.message().to_owned()),
            }));
        }
        remarks
    }
}

/// Gives what the new file could not take over from the old one.
pub(super) fn replace_in_place(
    session: &Session,
    draft: Draft,
    manifests: &SharedManifests,
) -> Result<Vec<output::Remark>> {
    let path = &draft.path().to_owned();
    let file = PendingFile::edit_of(path, path)?;
    let written = draft.write_to(session, file.file(), path)?;
    let is_recorded = manifests.lock().is_recorded(path);
    let fingerprint = is_recorded.then(|| Fingerprint::of(&written)).transpose()?;
    // Windows cannot replace a file that is open.
    drop((written, draft));
    // Waiting for the disk comes first, so that the manifests are not ahead of the file for long.
    let synced = file.file().sync_all();
    synced.map_err(|error| output::cannot_write(path, error))?;
    manifests.record_then(path, fingerprint, || file.commit_with_remarks())
}
