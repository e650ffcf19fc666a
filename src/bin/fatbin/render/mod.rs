//! Standard output, as text for people or data for programs. Each format has a file.

mod aligner;
mod batch;
pub mod csv;
pub mod escape;
pub mod fit;
pub mod github;
pub mod json;
pub mod junit;
mod markdown;
pub mod names;
pub mod offer;
pub mod pager;
pub mod progress;
pub mod rewriting;
pub mod rows;
mod table;
pub mod treemap;
pub mod units;
pub mod wording;
mod wrapping;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use schemars::JsonSchema;
use serde::Serialize;

pub use batch::{Batch, EmitBatch, LongText};
use pager::Pager;
use progress::Progress;
pub use table::{Cell, Column, Need, Table, styled};

const BUFFER_SIZE: usize = 64 << 10;
const DEFAULT_WIDTH: usize = 80;
const NARROWEST_WIDTH: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    Markdown,
    Junit,
    Github,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Heading,
    Faint,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Doubtful => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }
}

/// A row of a command's main list, which is all that CSV holds.
pub trait Record: Serialize + JsonSchema {
    /// The list's key in the JSON object.
    const KEY: &'static str;
}

/// Gives a row of a listing to the output. It breaks once the output is closed.
pub type Emit<'a, R> = &'a mut dyn FnMut(&R) -> ControlFlow<()>;

/// Where results are printed.
#[derive(Clone, Copy, Default)]
pub enum Stream {
    #[default]
    StandardOutput,
    StandardError,
    /// Kept for `into_bytes`.
    Memory,
}

impl Stream {
    fn wants_colour(self) -> bool {
        let choice = match self {
            Self::StandardOutput => anstream::AutoStream::choice(&io::stdout()),
            Self::StandardError => anstream::AutoStream::choice(&io::stderr()),
            Self::Memory => anstream::ColorChoice::Never,
        };
        choice != anstream::ColorChoice::Never
    }

    /// `None` for a pipe or a file, unless the user gives a width.
    fn width(self) -> Option<usize> {
        let given = std::env::var("FATBIN_WIDTH").ok();
        if let Some(columns) = given.and_then(|columns| columns.parse::<u16>().ok()) {
            return Some(columns.into());
        }
        self.is_terminal().then(|| {
            terminal_size::terminal_size().map_or(DEFAULT_WIDTH, |(width, _)| width.0.into())
        })
    }

    fn is_terminal(self) -> bool {
        match self {
            Self::StandardOutput => io::stdout().is_terminal(),
            Self::StandardError => io::stderr().is_terminal(),
            Self::Memory => false,
        }
    }

    fn write(self, bytes: &[u8], has_colour: bool) -> io::Result<()> {
        let write = |stream: &mut dyn Write| stream.write_all(bytes).and_then(|()| stream.flush());
        // Old Windows consoles need colours translated.
        match self {
            Self::StandardOutput if has_colour => write(&mut anstream::stdout()),
            Self::StandardOutput => write(&mut io::stdout()),
            Self::StandardError => write(&mut anstream::stderr()),
            // `Output` keeps those bytes itself.
            Self::Memory => Ok(()),
        }
    }
}

/// A note, warning or error. Whatever came from a file stays text.
pub fn message_line(label: &str, tone: Tone, message: &str) -> String {
    let style = tone.style();
    format!("{style}{label}:{style:#} {}", escape::printable(message))
}

pub fn print_message(progress: &Progress, line: &str) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = progress.aside(|| writeln!(anstream::stderr(), "{line}"));
}

/// Writes never fail here. The first error closes the output, and `finish` gives it back.
pub struct Output {
    pub format: Format,
    /// The terminal's columns, or `None` when piped.
    pub width: Option<usize>,
    stream: Stream,
    has_colour: bool,
    buffer: RefCell<Vec<u8>>,
    kept: RefCell<Vec<u8>>,
    failure: RefCell<Option<io::Error>>,
    progress: Progress,
    pager: Option<Arc<Pager>>,
}

impl Output {
    pub fn new(format: Format, stream: Stream, progress: Progress) -> Self {
        let mut width = None;
        let mut has_colour = false;
        if format == Format::Table {
            has_colour = stream.wants_colour();
            width = stream.width().map(|columns| columns.max(NARROWEST_WIDTH));
        }
        Self {
            format,
            width,
            stream,
            has_colour,
            buffer: RefCell::default(),
            kept: RefCell::default(),
            failure: RefCell::default(),
            progress,
            pager: None,
        }
    }

    /// From now on, long results for a terminal go through the user's pager. Messages must then go
    /// through it too.
    pub fn use_pager(&mut self) -> Option<Arc<Pager>> {
        if matches!(self.stream, Stream::StandardOutput) {
            self.pager = Pager::new(self.has_colour, self.progress.clone()).map(Arc::new);
        }
        self.pager.clone()
    }

    /// Ends the spinner, for a command that has read all and prints at intervals.
    pub fn end_progress(&self) {
        self.progress.clear();
    }

    /// Whether results go out as records, and not as lines and tables.
    pub fn is_data(&self) -> bool {
        matches!(self.format, Format::Json | Format::Csv)
    }

    /// Breaks when nothing more can be written, so that a long listing may as well stop.
    pub fn flow(&self) -> ControlFlow<()> {
        match *self.failure.borrow() {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    /// Bytes as they are.
    pub fn raw(&self, bytes: &[u8]) {
        let mut buffer = self.buffer.borrow_mut();
        // On a terminal, results and messages must appear in the order that they were made.
        if self.width.is_none() && buffer.len() + bytes.len() < BUFFER_SIZE {
            return buffer.extend_from_slice(bytes);
        }
        drop(buffer);
        self.send_buffer();
        self.send(bytes);
    }

    pub fn send_buffer(&self) {
        let mut buffer = self.buffer.borrow_mut();
        self.send(&buffer);
        buffer.clear();
    }

    fn send(&self, bytes: &[u8]) {
        if self.flow().is_break() || bytes.is_empty() {
            return;
        }
        let sent = match (&self.pager, self.stream) {
            (_, Stream::Memory) => self.kept.borrow_mut().write_all(bytes),
            (Some(pager), _) => pager.write(bytes),
            (None, stream) => self.progress.aside(|| stream.write(bytes, self.has_colour)),
        };
        self.failure.replace(sent.err());
    }

    fn paint<'a>(&self, text: &'a str, tone: Tone) -> Cow<'a, str> {
        let style = tone.style();
        if self.has_colour && !text.is_empty() {
            format!("{style}{text}{style:#}").into()
        } else {
            text.into()
        }
    }

    /// One line of prose. Whatever came from a file stays text.
    pub fn styled(&self, tone: Tone, line: &str) {
        let line = escape::printable(line);
        match self.format {
            Format::Json | Format::Csv | Format::Junit => {}
            Format::Markdown => self.rendered_line(markdown::line(tone, &line)),
            Format::Table | Format::Github => {
                self.rendered_line(self.paint(&fit::wrap(&line, self.width), tone))
            }
        }
    }

    pub fn line(&self, line: &str) {
        self.styled(Tone::Plain, line);
    }

    /// A command to paste, which is therefore never wrapped.
    pub fn command(&self, command: &str) {
        let command = escape::printable(command);
        match self.format {
            Format::Json | Format::Csv | Format::Junit => {}
            Format::Markdown => self.rendered_line(format!("\n    {command}\n")),
            Format::Table | Format::Github => self.rendered_line(format!("  {command}")),
        }
    }

    pub fn blank(&self) {
        self.line("");
    }

    /// Lines of code, which are never wrapped. Whatever came from a file stays text.
    pub fn code(&self, lines: &[(Tone, String)]) {
        let margin = if self.format == Format::Markdown {
            markdown::CODE_MARGIN
        } else {
            ""
        };
        let mut text = String::new();
        for (tone, line) in lines {
            let line = line.replace('\t', "    ");
            text.extend([margin, &self.paint(&escape::printable(&line), *tone), "\n"]);
        }
        self.raw(text.as_bytes());
    }

    /// A line that is escaped and painted already.
    fn rendered_line(&self, line: impl Into<String>) {
        let mut line = line.into();
        if self.format == Format::Github {
            line = github::log_line(&line);
        }
        self.raw((line + "\n").as_bytes());
    }

    /// A table without titles: a name and a value on each line.
    pub fn fields(&self, fields: impl IntoIterator<Item = (&'static str, String)>) {
        let mut table = Table::new(self, vec![Column::left(""), Column::wrapped("")]);
        for (name, value) in fields {
            table.row(vec![styled(name, Tone::Faint), value.into()]);
        }
        table.finish();
    }

    /// All that was printed to `Stream::Memory`.
    pub fn into_bytes(self) -> Vec<u8> {
        self.send_buffer();
        self.kept.into_inner()
    }

    /// A closed pipe or a pager that was quit is no error: the reader has what it wanted.
    pub fn finish(&self) -> io::Result<()> {
        self.send_buffer();
        self.progress.clear();
        let paged = self.pager.as_deref().map_or(Ok(()), Pager::finish);
        match self.failure.take().or(paged.err()) {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.raw(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Groups items by `key`, in order of first appearance.
pub fn group_by<K: PartialEq, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let key = key(&item);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

/// The items without repeats, in order of first appearance.
pub fn distinct(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect()
}
