//! Long output on a terminal goes through the user's pager.
//!
//! Results are held until they overflow the screen or end. Messages for the same terminal keep
//! their place among short results. After long ones they come last, where quitting cannot lose them.

mod process;

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};

use terminal_size::{Height, Width};

use super::progress::Progress;
use super::{Stream, Tone, fit, message_line, print_message};
use process::{Choice, Process};

/// More than a pipe holds. A pager that has taken this much is at work, so no more is kept for
/// the case that it fails.
const MOST_KEPT_BYTES: usize = 2 << 20;

pub struct Pager {
    choice: Choice,
    columns: usize,
    rows: usize,
    has_colour: bool,
    progress: Progress,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    phase: Phase,
    /// The results that may yet have to be printed directly.
    kept: Vec<u8>,
    /// Whether the pager has taken more than `kept`.
    has_outgrown_copy: bool,
    /// Each with the length of `kept` when it came.
    messages: Vec<(usize, String)>,
}

#[derive(Default)]
enum Phase {
    /// The results so far fit the screen.
    #[default]
    Holding,
    Paging(Process),
    Direct,
}

impl Pager {
    /// `None` unless standard output is a terminal of known size, and the user wants a pager.
    pub fn new(has_colour: bool, progress: Progress) -> Option<Self> {
        let (Width(columns), Height(rows)) = terminal_size::terminal_size_of(io::stdout())?;
        Some(Self {
            choice: Choice::from_environment()?,
            columns: columns.into(),
            rows: rows.into(),
            has_colour,
            progress,
            state: Mutex::default(),
        })
    }

    /// Results. Once the user has quit the pager, this fails as for a closed pipe.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let state = &mut *self.state();
        let written = match &mut state.phase {
            Phase::Direct => return self.print(bytes),
            Phase::Holding => {
                state.kept.extend_from_slice(bytes);
                if self.fits_screen(&state.kept) {
                    return Ok(());
                }
                self.start(state)
            }
            Phase::Paging(process) => {
                state.has_outgrown_copy |= state.kept.len() > MOST_KEPT_BYTES;
                if !state.has_outgrown_copy {
                    state.kept.extend_from_slice(bytes);
                }
                process.write(bytes)
            }
        };
        written.or_else(|_| self.end(state))
    }

    /// A line for standard error.
    pub fn message(&self, line: String) {
        let state = &mut *self.state();
        let must_wait = match state.phase {
            Phase::Holding => !state.kept.is_empty(),
            Phase::Paging(_) => true,
            Phase::Direct => false,
        };
        if must_wait && io::stderr().is_terminal() {
            state.messages.push((state.kept.len(), line));
        } else {
            print_message(&self.progress, &line);
        }
    }

    /// Prints what is held, or waits for the user to quit the pager.
    pub fn finish(&self) -> io::Result<()> {
        self.end(&mut self.state())
    }

    /// With a row left for the prompt.
    fn fits_screen(&self, text: &[u8]) -> bool {
        let text = String::from_utf8_lossy(text);
        let rows_of = |line| {
            let width = fit::width(&anstream::adapter::strip_str(line).to_string());
            width.div_ceil(self.columns).max(1)
        };
        text.lines().take(self.rows).map(rows_of).sum::<usize>() < self.rows
    }

    fn start(&self, state: &mut State) -> io::Result<()> {
        self.progress.clear();
        let mut process = Process::start(&self.choice).inspect_err(|error| {
            // Many containers have no less, and their users asked for none.
            if !matches!(self.choice, Choice::Default) {
                self.warn(state, error);
            }
        })?;
        let written = process.write(&state.kept);
        state.phase = Phase::Paging(process);
        written
    }

    /// Goes over to printing directly, from the start if no pager has shown the results.
    fn end(&self, state: &mut State) -> io::Result<()> {
        let is_shown = match std::mem::replace(&mut state.phase, Phase::Direct) {
            Phase::Direct => return Ok(()),
            Phase::Holding => false,
            Phase::Paging(process) => {
                let ending = process.finish();
                ending.inspect_err(|error| self.warn(state, error)).is_ok()
            }
        };

        let kept = std::mem::take(&mut state.kept);
        let messages = std::mem::take(&mut state.messages);
        if is_shown || state.has_outgrown_copy {
            for (_, line) in &messages {
                print_message(&self.progress, line);
            }
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let mut printed = Ok(());
        let mut done = 0;
        for (place, line) in &messages {
            printed = printed.and_then(|()| self.print(&kept[done..*place]));
            print_message(&self.progress, line);
            done = *place;
        }
        printed.and_then(|()| self.print(&kept[done..]))
    }

    fn warn(&self, state: &mut State, error: &io::Error) {
        let message = format!(
            "the pager '{}' failed ({error}); set PAGER, or pass --no-pager",
            self.choice.name()
        );
        let line = message_line("warning", Tone::Doubtful, &message);
        state.messages.push((state.kept.len(), line));
    }

    fn print(&self, bytes: &[u8]) -> io::Result<()> {
        self.progress
            .aside(|| Stream::StandardOutput.write(bytes, self.has_colour))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
