//! Results on standard output, as text for people or data for programs; messages and progress on standard error.

mod data;
pub mod file;
mod progress;
pub mod rows;
mod table;
pub mod text;

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use schemars::JsonSchema;
use serde::Serialize;

pub use data::SCHEMA_VERSION;
use progress::Progress;
pub use table::{Column, Entry, Table};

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
    fn style(self) -> Style {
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

/// Writes never fail here. The first error closes the output, and [`finish`](Self::finish) gives it back.
pub struct Output {
    pub format: Format,
    /// The terminal's columns, or `None` when piped.
    pub width: Option<usize>,
    has_colour: bool,
    buffer: RefCell<Vec<u8>>,
    failure: RefCell<Option<io::Error>>,
    json: Cell<data::JsonState>,
    progress: Progress,
}

impl Output {
    pub fn new(format: Format) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let columns = terminal_size::terminal_size().map_or(80, |(width, _)| width.0.into());
        Self {
            format,
            width: (is_terminal && format == Format::Table).then_some(columns.max(40)),
            has_colour: format == Format::Table
                && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never,
            buffer: RefCell::default(),
            failure: RefCell::default(),
            json: Cell::default(),
            progress: Progress::new(),
        }
    }

    /// Whether results go out as records, and not as lines and tables.
    pub fn is_data(&self) -> bool {
        matches!(self.format, Format::Json | Format::Csv)
    }

    /// Whether nothing more can be written, so that a long listing may as well stop.
    pub fn is_closed(&self) -> bool {
        self.failure.borrow().is_some()
    }

    /// Bytes as they are.
    pub fn raw(&self, bytes: &[u8]) {
        const BUFFER_SIZE: usize = 64 << 10;
        if self.buffer.borrow().len() + bytes.len() < BUFFER_SIZE {
            return self.buffer.borrow_mut().extend_from_slice(bytes);
        }
        self.flush();
        self.send(bytes);
    }

    pub fn flush(&self) {
        let mut buffer = self.buffer.take();
        self.send(&buffer);
        buffer.clear();
        self.buffer.replace(buffer);
    }

    fn send(&self, bytes: &[u8]) {
        if self.is_closed() || bytes.is_empty() {
            return;
        }
        let write = |stream: &mut dyn Write| stream.write_all(bytes).and_then(|()| stream.flush());
        // Old Windows consoles need colours translated.
        let sent = self.progress.aside(|| {
            if self.has_colour {
                write(&mut anstream::stdout())
            } else {
                write(&mut io::stdout())
            }
        });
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
        let rendered = match self.format {
            Format::Json | Format::Csv | Format::Junit => return,
            Format::Markdown if line.is_empty() => String::new(),
            Format::Markdown if matches!(tone, Tone::Heading | Tone::Bad) => {
                format!("**{}**\n", text::markdown(line.trim()))
            }
            Format::Markdown if line.starts_with(' ') => {
                format!("- {}", text::markdown(line.trim()))
            }
            Format::Markdown => format!("{}\n", text::markdown(line)),
            // A line that starts with `::` is a command to GitHub Actions.
            Format::Github => {
                let guard = if line.trim_start().starts_with("::") {
                    "> "
                } else {
                    ""
                };
                format!("{guard}{}", text::printable(line).replace("##[", "## ["))
            }
            Format::Table => self
                .paint(&text::wrap(&text::printable(line), self.width), tone)
                .into_owned(),
        };
        self.raw(format!("{rendered}\n").as_bytes());
    }

    pub fn line(&self, line: &str) {
        self.styled(Tone::Plain, line);
    }

    pub fn blank(&self) {
        self.line("");
    }

    pub fn table(&self, columns: Vec<Column>) -> Table<'_> {
        Table::new(self, columns)
    }

    /// A message on standard error.
    pub fn message(&self, label: &str, tone: Tone, message: &str) {
        if self.width.is_some() {
            self.flush();
        }
        let style = tone.style();
        let _ = self.progress.aside(|| {
            writeln!(
                anstream::stderr(),
                "{style}{label}:{style:#} {}",
                text::printable(message)
            )
        });
    }

    /// Names the file being read, once work has taken a second.
    pub fn progress(&self, file: &str) {
        self.progress.show(file);
    }

    /// A closed pipe is no error: the reader has what it wanted.
    pub fn finish(&self) -> io::Result<()> {
        self.end_json();
        self.flush();
        self.progress.clear();
        self.failure
            .take()
            .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
            .map_or(Ok(()), Err)
    }
}

/// Groups the items that have equal keys, in order of first appearance.
pub fn group_by<K: PartialEq, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
