//! What every command is given: a session, standard output, and a place for errors and notes.

use std::cell::Cell;
use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use fatbinkit::input::Reading;
use fatbinkit::{Error, ErrorKind, Location, Observer, PathGlob, Session, SkipCause, Skipped};
use fatbinkit::{demangle, output};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::Global;
use crate::render::pager::Pager;
use crate::render::progress::Progress;
use crate::render::{Batch, Emit, EmitBatch, Format, Output, Record, Stream, Tone};
use crate::render::{csv, distinct, fit, github, json, message_line, print_message, wording};

/// A command's answer. Any problem outranks it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Yes = 0,
    No = 1,
    Error = 2,
}

impl From<bool> for ExitStatus {
    fn from(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }
}

/// Something that could not be read or written.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Problem {
    file: Option<String>,
    offset: Option<u64>,
    message: String,
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        Self {
            file: error.location().map(Location::to_string),
            offset: error.offset(),
            message: wording::error(error),
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{file}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// A mirror of packages may hold thousands of files that cannot be read.
const MOST_SKIPPED_SHOWN: usize = 10;
const MOST_UNREAD_PTX_SHOWN: usize = 3;
/// A longer name is shortened, in a way that `--name` still takes.
const LONGEST_SUGGESTION: usize = 300;

/// Standard error. The library tells it of each problem as it happens.
struct Diagnostics {
    progress: Progress,
    pager: Option<Arc<Pager>>,
    format: Format,
    verbose: bool,
    problems: Mutex<Problems>,
    notes: Mutex<Vec<String>>,
    skipped_count: AtomicUsize,
    unread_ptx_count: AtomicUsize,
}

#[derive(Default)]
struct Problems {
    in_order: Vec<Problem>,
    seen: HashSet<Problem>,
}

impl Diagnostics {
    fn problems(&self) -> MutexGuard<'_, Problems> {
        self.problems.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn notes(&self) -> MutexGuard<'_, Vec<String>> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, note: String) {
        self.print("note", Tone::Heading, &note);
        self.notes().push(note);
    }

    fn mention_unshown(&self) {
        let count = self.skipped_count.load(Ordering::Relaxed);
        if !self.verbose && count > MOST_SKIPPED_SHOWN {
            let more = count - MOST_SKIPPED_SHOWN;
            let message = format!("{more} more not read; --verbose names them");
            self.print("warning", Tone::Doubtful, &message);
        }
    }

    fn print(&self, label: &str, tone: Tone, message: &str) {
        let mut line = message_line(label, tone, message);
        // The runner reads commands from both streams.
        if self.format == Format::Github {
            line = github::log_line(&line);
        }
        match &self.pager {
            Some(pager) => pager.message(line),
            None => print_message(&self.progress, &line),
        }
    }

    fn add(&self, problem: Problem) {
        let mut problems = self.problems();
        if problems.seen.insert(problem.clone()) {
            self.print("error", Tone::Bad, &problem.to_string());
            problems.in_order.push(problem);
        }
    }
}

impl Observer for Diagnostics {
    fn reading(&self, file: &Location) {
        self.progress.show(file);
    }

    fn progress(&self, done: u64, total: u64) {
        self.progress.show_share(done, total);
    }

    fn compiling(&self, done: u64, total: u64) {
        self.progress.show_compiling(done, total);
    }

    fn problem(&self, error: &Error) {
        if error.kind() == ErrorKind::ToolFailed {
            for line in error.message().lines().skip(1) {
                self.print("log", Tone::Faint, line);
            }
        }
        self.add(error.into());
    }

    fn unread_ptx(&self, file: &Location) {
        let earlier = self.unread_ptx_count.fetch_add(1, Ordering::Relaxed);
        if earlier < MOST_UNREAD_PTX_SHOWN || self.verbose {
            self.note(wording::unread_ptx(file));
        } else if earlier == MOST_UNREAD_PTX_SHOWN {
            self.note("more files hold PTX that only --deep reads; --verbose names them".into());
        }
    }

    fn replaced(&self, remark: &output::Remark) {
        self.note(remark.to_string());
    }

    fn skipped(&self, skipped: &Skipped) {
        let message = skipped.to_string();
        if skipped.cause == SkipCause::Excluded {
            if self.verbose {
                self.print("note", Tone::Heading, &message);
            }
        } else if self.skipped_count.fetch_add(1, Ordering::Relaxed) < MOST_SKIPPED_SHOWN
            || self.verbose
        {
            self.print("warning", Tone::Doubtful, &message);
        }
        self.notes().push(message);
    }
}

pub struct Console {
    pub out: Output,
    pub session: Session,
    pub verbose: bool,
    pub excluded: Vec<PathGlob>,
    is_scanning: bool,
    diagnostics: Arc<Diagnostics>,
    /// Whether `--json` has yet to print its one object.
    owes_json: Cell<bool>,
}

impl Console {
    pub fn new(global: &Global, report_stream: Stream) -> Self {
        let progress = Progress::new();
        let mut out = Output::new(global.format(), report_stream, progress.clone());
        let pager = if global.no_pager {
            None
        } else {
            out.use_pager()
        };
        let diagnostics = Arc::new(Diagnostics {
            progress,
            pager,
            format: global.format(),
            verbose: global.verbose,
            problems: Mutex::default(),
            notes: Mutex::default(),
            skipped_count: AtomicUsize::new(0),
            unread_ptx_count: AtomicUsize::new(0),
        });
        Self {
            out,
            session: global.session().observer(diagnostics.clone()),
            verbose: global.verbose,
            excluded: global.exclude.clone(),
            is_scanning: !global.no_scan,
            diagnostics,
            owes_json: Cell::new(global.format() == Format::Json),
        }
    }

    /// What `print` would print in `format`.
    pub fn capture(&self, format: Format, print: impl FnOnce(&Self)) -> Vec<u8> {
        let console = Self {
            out: Output::new(format, Stream::Memory, self.diagnostics.progress.clone()),
            session: self.session.clone(),
            verbose: self.verbose,
            excluded: self.excluded.clone(),
            is_scanning: self.is_scanning,
            diagnostics: self.diagnostics.clone(),
            owes_json: Cell::new(format == Format::Json),
        };
        print(&console);
        console.out.into_bytes()
    }

    /// How many of some things to show: `count`, or all with `--verbose`.
    pub fn at_most(&self, count: usize) -> usize {
        if self.verbose { usize::MAX } else { count }
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.diagnostics.problems().in_order.clone()
    }

    pub fn has_problems(&self) -> bool {
        !self.diagnostics.problems().in_order.is_empty()
    }

    /// Reports a problem with the file at `location`, and carries on.
    pub fn problem_in(&self, location: &Location, error: &Error) {
        self.diagnostics.add(Problem {
            file: Some(location.to_string()),
            ..error.into()
        });
    }

    /// Reports an error, and carries on.
    pub fn error(&self, error: &anyhow::Error) {
        match error.downcast_ref::<Error>() {
            Some(error) => self.diagnostics.problem(error),
            None => self.diagnostics.add(Problem {
                file: None,
                offset: None,
                message: format!("{error:#}"),
            }),
        }
    }

    /// Says why the answer is no. That is no problem, so the exit status is not 2.
    pub fn refusal(&self, message: &str) {
        self.diagnostics.print("error", Tone::Bad, message);
    }

    /// Tells the user something that is neither a result nor an error.
    pub fn note(&self, note: impl ToString) {
        self.diagnostics.note(note.to_string());
    }

    /// Tells the user of a result that may not be what they want. The report has it too.
    pub fn warning(&self, warning: &impl ToString) {
        self.diagnostics
            .print("warning", Tone::Doubtful, &warning.to_string());
    }

    /// Names the paths that have no device code, or some that cannot be seen.
    pub fn note_reading(&self, reading: &Reading) {
        for file in reading.kpack_files() {
            self.note(format!(
                "{file}: its HIP code was moved out to a .kpack archive, which fatbin does not read"
            ));
        }
        let mut skipped = reading.skipped().iter();
        if !reading.has_device_code() && skipped.any(|file| file.cause == SkipCause::Excluded) {
            self.note("--exclude left some input out; --verbose names it");
        }
        let hint = if self.is_scanning {
            ""
        } else {
            " in the known sections; try without --no-scan"
        };
        for path in reading.paths_without_device_code() {
            self.note(format!("{}: no device code{hint}", path.display()));
        }
    }

    /// The status of a listing of `count` rows. An empty one says why it is.
    pub fn conclude_listing(&self, reading: &Reading, count: usize, noun: &str) -> ExitStatus {
        self.note_reading(reading);
        if count == 0 && reading.has_device_code() && !self.has_problems() {
            self.note(format!("no {noun} matches"));
        }
        (count > 0).into()
    }

    /// Suggests these mangled names in place of one that was not found.
    pub fn note_nearest(&self, names: &[String]) {
        let readable = names
            .iter()
            .map(|name| fit::cpp_name(&demangle::full(name), LONGEST_SUGGESTION));
        for name in distinct(readable) {
            self.note(format!("did you mean '{name}'?"));
        }
    }

    /// Prints a whole report as JSON, or its main list as CSV. No note may follow.
    pub fn print_report<R: Record>(&self, report: &impl Serialize, main_list: &[R]) -> Result<()> {
        match self.out.format {
            Format::Csv => self.print_rows(main_list),
            _ => self.print_json(report),
        }
    }

    /// The same, for a report that is one list.
    pub fn print_rows<R: Record>(&self, rows: &[R]) -> Result<()> {
        self.stream_rows(|emit| {
            let _ = rows.iter().try_for_each(emit);
        })
    }

    /// Prints as JSON or CSV the rows that `produce` gives, as they come. It may add notes.
    pub fn stream_rows<R: Record>(&self, produce: impl FnOnce(Emit<'_, R>)) -> Result<()> {
        self.stream_batches(|emit| {
            produce(&mut |row| emit(Batch::<R>::new(self.out.format, std::iter::once(row))));
        })
    }

    /// The same, for rows that other threads have encoded.
    pub fn stream_batches<R: Record>(&self, produce: impl FnOnce(EmitBatch<'_, R>)) -> Result<()> {
        match self.out.format {
            Format::Csv => csv::write(&self.out, produce),
            _ => self.print_json(&json::Rows::new(&self.out, produce)),
        }
    }

    /// With `--json`, prints the object: these keys, then the notes and the problems.
    pub fn print_json(&self, keys: &impl Serialize) -> Result<()> {
        if !self.owes_json.replace(false) {
            return Ok(());
        }
        json::write(
            &self.out,
            keys,
            || self.diagnostics.notes().clone(),
            || self.problems(),
        )
    }

    /// Prints a file's content, which takes the place of any report.
    pub fn print_content(&self, content: &[u8]) {
        self.owes_json.set(false);
        self.out.raw(content);
    }

    pub fn finish(self, status: Result<ExitStatus>) -> ExitCode {
        let mut status = status.unwrap_or_else(|error| {
            self.error(&error);
            ExitStatus::Error
        });
        self.diagnostics.mention_unshown();
        let printed = self
            .print_json(&serde_json::Map::new())
            .and_then(|()| Ok(self.out.finish()?));
        if let Err(error) = printed {
            self.error(&error.context("standard output"));
        }
        if self.has_problems() {
            status = ExitStatus::Error;
        }
        ExitCode::from(status as u8)
    }
}
