//! The state of one call: its paths, and what has gone wrong so far.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::deflated::HostCode;
use super::open::Content;
use super::walker::{PlainFiles, Visit, Walker};
use super::{Binary, directory};
use crate::error::{Error, Result};
use crate::location::Location;
use crate::session::{Session, SkipCause, Skipped};
use crate::source::Source;

/// How the reading of a call's inputs went. Every report has one.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub(crate) paths: Vec<PathReading>,
    problems: Vec<Error>,
    skipped: Vec<Skipped>,
    kpack_files: Vec<Location>,
    /// Whether any file holds PTX that only a deep search reads.
    pub(crate) has_unread_ptx: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct PathReading {
    pub path: PathBuf,
    pub has_device_code: bool,
    /// Whether the walk read all of it without a problem.
    pub is_sound: bool,
}

impl Reading {
    /// What could not be read or written. If there is any, the report is about the rest alone.
    pub fn problems(&self) -> &[Error] {
        &self.problems
    }

    /// What may hold a binary and was not read, in the order of the walk.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// Whether all was read, without a problem.
    pub(crate) fn is_sound(&self) -> bool {
        self.problems.is_empty() && self.paths.iter().all(|path| path.is_sound)
    }

    /// Whether any path holds a container.
    pub fn has_device_code(&self) -> bool {
        self.paths.iter().any(|path| path.has_device_code)
    }

    /// The paths that were read in full, and hold no container.
    pub fn paths_without_device_code(&self) -> impl Iterator<Item = &Path> {
        let empty = self
            .paths
            .iter()
            .filter(|path| path.is_sound && !path.has_device_code);
        empty.map(|empty| empty.path.as_path())
    }

    /// The files whose HIP code was moved to a `.kpack` archive, which is not read.
    pub fn kpack_files(&self) -> &[Location] {
        &self.kpack_files
    }
}

pub(crate) struct Task<'s> {
    pub session: &'s Session,
    pub paths: Vec<PathBuf>,
    host_code: HostCode,
    reading: RefCell<Reading>,
    reported: RefCell<HashSet<Error>>,
}

impl<'s> Task<'s> {
    pub fn new(session: &'s Session, paths: &[impl AsRef<Path>]) -> Self {
        let paths: Vec<_> = paths.iter().map(|path| path.as_ref().to_owned()).collect();
        let mut reading = Reading::default();
        for path in &paths {
            reading.paths.push(PathReading {
                path: path.clone(),
                has_device_code: false,
                is_sound: true,
            });
        }
        Self {
            session,
            paths,
            host_code: HostCode::Omit,
            reading: RefCell::new(reading),
            reported: RefCell::default(),
        }
    }

    /// For a call that reads the hosts too, and not only their device code.
    pub fn storing_host_code(self) -> Self {
        Self {
            host_code: HostCode::Store,
            ..self
        }
    }

    /// Visits every file under the paths, until `visit` breaks.
    pub fn walk(&self, plain_files: PlainFiles, mut visit: impl FnMut(Binary) -> ControlFlow<()>) {
        let walker = Walker {
            task: self,
            plain_files,
            host_code: self.host_code,
        };
        let flow = walker.walk_paths(&mut |binary| {
            self.note(&binary);
            visit(binary)
        });
        // What was never reached is not known to be empty.
        if flow.is_break() {
            for path in &mut self.reading.borrow_mut().paths {
                path.is_sound = false;
            }
        }
    }

    pub fn walk_device_code(&self, mut visit: impl FnMut(Binary) -> ControlFlow<()>) {
        self.walk(PlainFiles::Drop, |binary| {
            if binary.has_device_code() {
                visit(binary)
            } else {
                ControlFlow::Continue(())
            }
        });
    }

    /// Visits every binary that has device code. Nothing can stop it.
    pub fn for_each_binary(&self, mut visit: impl FnMut(Binary)) {
        self.walk_device_code(|binary| {
            visit(binary);
            ControlFlow::Continue(())
        });
    }

    /// As [`for_each_binary`](Self::for_each_binary), for one path. The others are not read ahead.
    pub fn for_each_binary_under(&self, path_index: usize, visit: impl FnMut(Binary)) {
        self.for_each_binary_of(self.host_code, visit, |walker, visit| {
            walker.walk_path(path_index, visit)
        });
    }

    /// As [`for_each_binary`](Self::for_each_binary), where the one path is already open.
    pub fn for_each_binary_in(&self, source: &Source, visit: impl FnMut(Binary)) {
        self.for_each_binary_at(&self.paths[0], source, visit);
    }

    /// The same, for the open file at `path`, which is the one path or lies under it.
    ///
    /// This is for edits, which copy whole programs, so host code is stored.
    pub fn for_each_binary_at(&self, path: &Path, source: &Source, visit: impl FnMut(Binary)) {
        self.for_each_binary_of(HostCode::Store, visit, |walker, visit| {
            walker.walk_source(path, source, visit)
        });
    }

    fn for_each_binary_of(
        &self,
        host_code: HostCode,
        mut visit: impl FnMut(Binary),
        walk: impl FnOnce(Walker<'_>, Visit<'_>) -> ControlFlow<()>,
    ) {
        let walker = Walker {
            task: self,
            plain_files: PlainFiles::Drop,
            host_code,
        };
        let _ = walk(walker, &mut |binary| {
            self.note(&binary);
            if binary.has_device_code() {
                visit(binary);
            }
            ControlFlow::Continue(())
        });
    }

    /// The files under `directory`, for a call that chooses among them. What cannot be listed or
    /// is excluded is reported for the path at `path_index`, as in a walk.
    pub fn files_under(
        &self,
        path_index: usize,
        directory: &Path,
        is_left_out: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let is_excluded =
            |path: &Path| is_left_out(path) || self.excludes(path_index, &Location::new(path));
        let mut files = Vec::new();
        for (path, content) in directory::files_under(directory, is_excluded) {
            match content {
                Content::Failed(error) => self.report_unread(path_index, error.in_path(&path)),
                Content::Skipped(_) if is_left_out(&path) => {}
                Content::Skipped(cause) => {
                    let location = Location::new(path);
                    self.report_skipped(path_index, Skipped { location, cause });
                }
                _ => files.push(path),
            }
        }
        files
    }

    fn note(&self, binary: &Binary) {
        let mut reading = self.reading.borrow_mut();
        reading.paths[binary.path_index].has_device_code |= binary.has_device_code();
        if let Some(container) = binary
            .containers()
            .find(|container| container.is_in_kpack())
        {
            reading.kpack_files.push(container.location().clone());
        }
    }

    /// Records a problem, once, and carries on.
    pub fn report(&self, problem: Error) {
        if self.reported.borrow_mut().insert(problem.clone()) {
            self.session.observer.problem(&problem);
            self.reading.borrow_mut().problems.push(problem);
        }
    }

    /// Records a problem that leaves a part of a path unread.
    pub fn report_unread(&self, path_index: usize, problem: Error) {
        self.reading.borrow_mut().paths[path_index].is_sound = false;
        self.report(problem);
    }

    pub(super) fn report_unread_ptx(&self, file: &Location) {
        self.session.observer.unread_ptx(file);
        self.reading.borrow_mut().has_unread_ptx = true;
    }

    pub(super) fn report_skipped(&self, path_index: usize, skipped: Skipped) {
        self.session.observer.skipped(&skipped);
        let mut reading = self.reading.borrow_mut();
        let path = &mut reading.paths[path_index];
        // What the user left out is no part of the path, unless it is all of it.
        if skipped.cause != SkipCause::Excluded || skipped.location == Location::new(&path.path) {
            path.is_sound = false;
        }
        reading.skipped.push(skipped);
    }

    /// Records that the session leaves out `location`.
    pub fn report_excluded(&self, path_index: usize, location: Location) {
        let cause = SkipCause::Excluded;
        self.report_skipped(path_index, Skipped { location, cause });
    }

    /// Takes over how another task fared with a part of the path at `path_index`.
    pub fn absorb(&self, path_index: usize, other: Reading) {
        self.reading.borrow_mut().paths[path_index].has_device_code |= other.has_device_code();
        self.reading.borrow_mut().has_unread_ptx |= other.has_unread_ptx;
        for problem in other.problems {
            self.report_unread(path_index, problem);
        }
        for skipped in other.skipped {
            self.report_skipped(path_index, skipped);
        }
        self.reading
            .borrow_mut()
            .kpack_files
            .extend(other.kpack_files);
    }

    /// Whether the session leaves out `location`, which lies under the path at `path_index`.
    pub fn excludes(&self, path_index: usize, location: &Location) -> bool {
        if self.session.excluded.is_empty() {
            return false;
        }
        let given = &self.paths[path_index];
        let mut shortest = given.components().as_path().to_string_lossy().len();
        // `.` and `..` are not names, so a glob such as `.*` does not mean them.
        if given.file_name().is_none() || given.to_string_lossy().ends_with('.') {
            shortest = given.to_string_lossy().len() + 1;
        }
        let printed = location.to_string();
        let mut globs = self.session.excluded.iter();
        globs.any(|glob| glob.covers(&printed, shortest))
    }

    /// The value, or `None` once the error is recorded as a problem of the file at `location`.
    pub fn ok_or_report<T>(&self, location: &Location, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.report(error.in_file(location));
                None
            }
        }
    }

    /// Fails with the first problem, if there has been one. A call that writes needs all its input.
    pub fn require_no_problems(&self) -> Result<()> {
        match self.reading.borrow().problems.first() {
            Some(problem) => Err(problem.clone()),
            None => Ok(()),
        }
    }

    /// How it has gone so far.
    pub fn reading(&self) -> Reading {
        self.reading.borrow().clone()
    }

    pub fn finish(self) -> Reading {
        self.reading.into_inner()
    }
}
