//! Adds, replaces and removes images in one container of a built file. This is the `edit` command.
//!
//! Unlike [`edit::edit`](crate::edit::edit), which carries out any plan, this finds the container
//! that the images are meant for, and objects to those that its program could not run.
//!
//! ```
//! use fatbinkit::amend::{self, Outcome};
//! use fatbinkit::edit::Destination;
//! use fatbinkit::{Session, pack};
//!
//! let mut options = amend::Options::new(Destination::Nowhere);
//! options.add.push(pack::Input::new("tests/fixtures/a.sm_100f.cubin"));
//! let outcome = amend::amend(&Session::new(), "samples/libdemo.so", &options)?;
//!
//! let Outcome::Done(proposal, written) = outcome else { panic!("{outcome:?}") };
//! assert_eq!(proposal.container.title(), "a.cu");
//! assert_eq!(written.images.len(), 5);
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod changes;
mod choice;
mod effects;
mod entry;
mod incoming;
mod interface;
mod linkage;
mod objection;
mod planner;
mod report;

use std::ops::ControlFlow;
use std::path::Path;

use crate::arch::ArchList;
use crate::codec::Compression;
use crate::edit::{Destination, FileStatus, OpenFile, Tree};
use crate::error::{Error, Result};
use crate::glob::PathGlob;
use crate::input::{Binary, ImageInfo, Task};
use crate::output;
use crate::pack::Input;
use crate::session::Session;
use crate::source::Source;
pub use choice::{Basis, Candidate, Likeness};
use choice::{Choice, Search};
pub use effects::Warning;
use incoming::Incoming;
pub use objection::{Cause, Objection};
use planner::Planner;
pub use report::{Action, Change, Outcome, Proposal, Written};

/// What [`amend`] changes, and where it writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Images for targets that the container lacks. Each input is a loose image, or has one
    /// container.
    pub add: Vec<Input>,
    /// Images that each take the place of the one with their label.
    pub replace: Vec<Input>,
    /// The labels to remove. A bare `90` names `sm_90`, `sm_90a` and `compute_90`.
    pub remove: ArchList,
    /// Only a container in a file or member that matches.
    pub file: Option<PathGlob>,
    /// Only a container in the member at this place in its archive, from 0. That tells apart
    /// members of one name.
    pub member: Option<usize>,
    /// Only a container with this number in its file.
    pub container: Option<usize>,
    /// Only a container whose source file matches.
    pub source: Option<PathGlob>,
    /// How new images are stored. By default, as those of their kind in the container are.
    pub compression: Option<Compression>,
    /// Write in spite of objections.
    pub force: bool,
    /// Where the result goes. With [`Destination::Nowhere`], it is still made and read back.
    pub destination: Destination,
}

impl Options {
    /// Changes nothing yet.
    pub fn new(destination: Destination) -> Self {
        Self {
            add: Vec::new(),
            replace: Vec::new(),
            remove: ArchList::default(),
            file: None,
            member: None,
            container: None,
            source: None,
            compression: None,
            force: false,
            destination,
        }
    }

    fn may_mean_file_of(&self, problem: &Error) -> bool {
        let named = self.file.as_ref().zip(problem.location());
        named.is_none_or(|(glob, location)| glob.matches(&location.to_string()))
    }

    fn check(&self) -> Result<()> {
        let inputs = self.add.iter().chain(&self.replace);
        let paths: Vec<_> = inputs.map(Input::path).collect();
        if paths.is_empty() && self.remove.is_empty() {
            return Err(Error::invalid("there is nothing to add, replace or remove"));
        }
        match &self.destination {
            Destination::File(output) => output::refuse_if_input(output, &paths),
            _ => Ok(()),
        }
    }
}

/// What one call asks for, with its images read.
#[derive(Clone, Copy)]
struct Request<'a> {
    options: &'a Options,
    incoming: &'a [Incoming],
}

/// Changes one container of the fatbin, object, library, executable, wheel or directory at `path`.
///
/// Nothing is written unless the outcome is [`Outcome::Done`]. An image that the container cannot
/// hold at all is an error: one for another vendor, say, or a second one for a target.
pub fn amend(session: &Session, path: impl AsRef<Path>, options: &Options) -> Result<Outcome> {
    options.check()?;
    let incoming = Incoming::read_all(session, options)?;
    let request = Request {
        options,
        incoming: &incoming,
    };
    let task = Task::new(session, &[&path]);
    if path.as_ref().is_dir() {
        amend_tree(&task, request)
    } else {
        amend_file(&task, request)
    }
}

/// Whether [`amend`] would have room for the new images if it stored them with `compression`.
///
/// It tries, and writes nothing. The answer is no if an input cannot be read again, as a pipe cannot.
pub fn fits_with(
    session: &Session,
    path: impl AsRef<Path>,
    options: &Options,
    compression: Compression,
) -> bool {
    let path = path.as_ref();
    let mut images = options.add.iter().chain(&options.replace);
    if !(path.is_file() || path.is_dir()) || !images.all(|image| image.path().is_file()) {
        return false;
    }
    let trial = Options {
        compression: Some(compression),
        destination: Destination::Nowhere,
        ..options.clone()
    };
    matches!(
        amend(&session.unobserved(), path, &trial),
        Ok(Outcome::Done(..))
    )
}

fn amend_file(task: &Task<'_>, request: Request<'_>) -> Result<Outcome> {
    let file = OpenFile::new(task, &request.options.destination)?;
    let session = task.session.unobserved();
    let preview = Task::new(&session, &task.paths);
    let mut search = Search::new(request);
    file.preview(&preview, &mut search)?;
    match search.conclude(&preview) {
        Ok(choice) => change_file(task, file, request, &choice),
        Err(outcome) => Ok(*outcome),
    }
}

fn change_file(
    task: &Task<'_>,
    file: OpenFile,
    request: Request<'_>,
    choice: &Choice,
) -> Result<Outcome> {
    let mut planner = Planner::new(request, choice);
    let edit = file.plan(task, &mut planner)?;
    let proposal = planner.conclude(&edit.report())?;
    if proposal.is_refused(request.options) {
        return Ok(Outcome::Refused(Box::new(proposal)));
    }
    let mut images = Vec::new();
    let result = edit.write_and_show(|name, content| {
        images = list_file(&task.session.unobserved(), name, content);
    })?;
    Ok(Outcome::Done(
        Box::new(proposal),
        Written { result, images },
    ))
}

fn amend_tree(task: &Task<'_>, request: Request<'_>) -> Result<Outcome> {
    let destination = &request.options.destination;
    let mut tree = Tree::list(task, destination)?;
    let session = task.session.unobserved();
    let preview = Task::new(&session, &task.paths);
    let mut search = Search::new(request);
    let _ = Tree::list(&preview, &Destination::Nowhere)?.search(|file_task, binary| {
        search.add(file_task, binary);
        ControlFlow::Continue(())
    });
    let reading = preview.reading();
    let mut problems = reading.problems().iter();
    if let Some(problem) = problems.find(|problem| request.options.may_mean_file_of(problem)) {
        return Err(problem.clone());
    }
    let choice = match search.conclude(&preview) {
        Ok(choice) => choice,
        // The file that is meant may be in an archive that cannot be read.
        Err(outcome) => return preview.require_no_problems().map(|()| *outcome),
    };

    // A tree is copied even where one of its files fails, so that file is tried first.
    let path = choice.container.location.path();
    let trial = Task::new(&session, &[path]);
    let file = OpenFile::new(&trial, &Destination::Nowhere)?;
    let mut outcome = change_file(&trial, file, request, &choice)?;
    let Outcome::Done(_, written) = &mut outcome else {
        return Ok(outcome);
    };

    if matches!(destination, Destination::Nowhere) {
        written.images = list_with(&session, &task.paths[0], path, &written.images);
        return Ok(outcome);
    }
    tree.exclude_all_but(path);
    let edited = tree.edit(|| Planner::new(request, &choice))?;
    let mut files = edited.files.iter();
    if !files.any(|file| file.status == FileStatus::Changed) {
        task.require_no_problems()?;
        return Err(planner::changed_meanwhile(&choice));
    }
    written.result.output = edited.result.output;
    written.result.remarks = edited.result.remarks;
    written.images.clear();
    let root = written.result.output.as_ref().unwrap_or(&task.paths[0]);
    Task::new(&session, &[root]).for_each_binary(|binary| written.images.extend(list(&binary)));
    Ok(outcome)
}

fn list(binary: &Binary) -> impl Iterator<Item = ImageInfo> {
    binary.images().map(|image| image.info())
}

fn list_file(session: &Session, name: &Path, content: &Source) -> Vec<ImageInfo> {
    let mut images = Vec::new();
    Task::new(session, &[name]).for_each_binary_in(content, |binary| images.extend(list(&binary)));
    images
}

/// The images under `root`, with `new_images` for those of the file at `changed`.
fn list_with(
    session: &Session,
    root: &Path,
    changed: &Path,
    new_images: &[ImageInfo],
) -> Vec<ImageInfo> {
    let mut images = Vec::new();
    let mut new_images = Some(new_images);
    Task::new(session, &[root]).for_each_binary(|binary| {
        if output::is_same_file(binary.location().path(), changed) {
            images.extend_from_slice(new_images.take().unwrap_or_default());
        } else {
            images.extend(list(&binary));
        }
    });
    images
}
