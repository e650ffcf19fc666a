//! What every command shares: settings, output, and the problems met on the way.

use std::cell::RefCell;
use std::fmt::Display;
use std::process::ExitCode;

use schemars::JsonSchema;
use serde::Serialize;

use crate::input::Settings;
use crate::options::Global;
use crate::output::{Output, Tone};

/// A command's answer. Any problem outranks it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExitStatus {
    Yes,
    No,
}

impl From<bool> for ExitStatus {
    fn from(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }
}

/// Something that could not be read or written.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Problem {
    pub file: Option<String>,
    pub offset: Option<u64>,
    pub message: String,
}

impl Problem {
    pub fn new(file: &str, cause: impl Display) -> Self {
        Self {
            file: Some(file.to_owned()),
            offset: None,
            message: format!("{cause:#}"),
        }
    }

    pub fn from_error(file: &str, error: &fatbinkit::Error) -> Self {
        Self {
            offset: error.offset(),
            ..Self::new(file, error)
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.file
            .iter()
            .try_for_each(|file| write!(f, "{file}: "))?;
        f.write_str(&self.message)
    }
}

pub struct Context {
    pub out: Output,
    pub input: Settings,
    pub verbose: bool,
    /// Whether problems are left for the command to word in its own way.
    pub is_quiet: bool,
    problems: RefCell<Vec<Problem>>,
    seen: RefCell<std::collections::HashSet<Problem>>,
    notes: RefCell<Vec<String>>,
}

impl Context {
    pub fn new(global: &Global) -> Self {
        Self {
            out: Output::new(global.format()),
            input: global.input_settings(),
            verbose: global.verbose,
            is_quiet: false,
            problems: RefCell::default(),
            seen: RefCell::default(),
            notes: RefCell::default(),
        }
    }

    /// Reports a problem, once, and carries on.
    pub fn problem(&self, problem: Problem) {
        if self.seen.borrow_mut().insert(problem.clone()) {
            if !self.is_quiet {
                self.out.message("error", Tone::Bad, &problem.to_string());
            }
            self.problems.borrow_mut().push(problem);
        }
    }

    /// The value, or `None` once the error is reported as a problem of `file`.
    pub fn ok_or_report<T>(&self, file: &str, result: Result<T, fatbinkit::Error>) -> Option<T> {
        result
            .map_err(|error| self.problem(Problem::from_error(file, &error)))
            .ok()
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.problems.borrow().clone()
    }

    pub fn has_problems(&self) -> bool {
        !self.problems.borrow().is_empty()
    }

    /// Tells the user something that is neither a result nor trouble.
    pub fn note(&self, note: impl Into<String>) {
        let note = note.into();
        self.out.message("note", Tone::Heading, &note);
        self.notes.borrow_mut().push(note);
    }

    /// The answer of a listing with `count` rows. An empty one says so, unless the lack of device code was said already.
    pub fn found(&self, count: usize, has_device_code: bool, noun: &str) -> ExitStatus {
        if count == 0 && has_device_code && !self.has_problems() {
            self.note(format!("no {noun} matches"));
        }
        (count > 0).into()
    }

    pub fn finish(self, answer: anyhow::Result<ExitStatus>) -> ExitCode {
        if let Err(error) = &answer {
            self.problem(Problem {
                file: None,
                offset: None,
                message: format!("{error:#}"),
            });
        }
        self.out.field("notes", &*self.notes.borrow());
        self.out.field("problems", &*self.problems.borrow());
        if let Err(error) = self.out.finish() {
            self.problem(Problem::new("standard output", error));
        }
        ExitCode::from(match answer {
            Ok(ExitStatus::Yes) if !self.has_problems() => 0,
            Ok(ExitStatus::No) if !self.has_problems() => 1,
            _ => 2,
        })
    }
}
