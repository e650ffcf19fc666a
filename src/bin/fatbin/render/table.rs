//! Tables. This file gathers rows and chooses columns; each layout has a file of its own.

use std::borrow::Cow;

use super::{Format, Output, Tone, aligner, escape, fit, markdown, wrapping};

/// A table is laid out once it has this many rows. Later ones are printed as they come.
const MOST_HELD_ROWS: usize = 4000;
/// When piped, nothing is cut, but one long cell of a listing does not pad all the others.
const WIDEST_PADDING: usize = 60;
const NARROWEST_COLUMN: usize = 8;
pub(super) const GAP: usize = 2;

/// What a column holds, and so how it gives way when the terminal is narrow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Word,
    Number,
    Path,
    CppName,
    Prose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Shown,
    Hidden,
    /// Hidden if all rows are blank in it.
    Optional,
    /// Hidden if the held rows are blank in it, since later ones will be too.
    AsFirstRows,
}

#[derive(Clone)]
pub struct Column {
    pub(super) title: String,
    pub(super) content: Content,
    presence: Presence,
}

impl Column {
    fn new(title: &str, content: Content) -> Self {
        Self {
            title: title.into(),
            content,
            presence: Presence::Shown,
        }
    }

    pub fn left(title: &str) -> Self {
        Self::new(title, Content::Word)
    }

    pub fn right(title: &str) -> Self {
        Self::new(title, Content::Number)
    }

    pub fn path(title: &str) -> Self {
        Self::new(title, Content::Path)
    }

    pub fn cpp_name(title: &str) -> Self {
        Self::new(title, Content::CppName)
    }

    pub fn wrapped(title: &str) -> Self {
        Self::new(title, Content::Prose)
    }

    /// The column of file names, which are blank when there is only one file.
    pub fn file() -> Self {
        Self {
            presence: Presence::AsFirstRows,
            ..Self::path("FILE")
        }
    }

    /// Left out when no row has anything to say in it.
    pub fn optional(self) -> Self {
        Self {
            presence: Presence::Optional,
            ..self
        }
    }

    /// Rows still give a cell for a column that is not shown.
    pub fn shown_if(self, is_shown: bool) -> Self {
        if is_shown {
            self
        } else {
            Self {
                presence: Presence::Hidden,
                ..self
            }
        }
    }
}

#[derive(Clone)]
pub struct Cell {
    pub(super) text: String,
    pub(super) tone: Tone,
}

pub fn styled(text: impl Into<String>, tone: Tone) -> Cell {
    Cell {
        text: text.into(),
        tone,
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        styled(text, Tone::Plain)
    }
}

/// A row of cells, from anything that converts to a [`Cell`].
#[macro_export]
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($crate::render::Cell::from($cell)),*] };
}

/// The columns that are shown, with a width for each.
pub(super) struct Layout {
    pub columns: Vec<Column>,
    pub widths: Vec<usize>,
}

impl Layout {
    /// `None` if no column has a title.
    pub fn titles(&self) -> Option<Vec<Cell>> {
        let titles = self
            .columns
            .iter()
            .map(|column| styled(&column.title, Tone::Heading));
        self.columns
            .iter()
            .any(|column| !column.title.is_empty())
            .then(|| titles.collect())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Length {
    Bounded,
    /// It may have millions of rows. One look for all lengths matters more than wrapping.
    Unbounded,
}

/// Must be finished. A table without rows prints nothing.
#[must_use]
pub struct Table<'a> {
    out: &'a Output,
    columns: Vec<Column>,
    length: Length,
    held: Vec<Vec<Cell>>,
    /// Once rows are printed as they come.
    layout: Option<Layout>,
}

impl<'a> Table<'a> {
    pub fn new(out: &'a Output, columns: Vec<Column>) -> Self {
        Self {
            out,
            columns,
            length: Length::Bounded,
            held: Vec::new(),
            layout: None,
        }
    }

    /// A listing, which streams: one line for each row, in any number.
    pub fn listing(out: &'a Output, columns: Vec<Column>) -> Self {
        Self {
            length: Length::Unbounded,
            ..Self::new(out, columns)
        }
    }

    /// Whether these rows would fit the terminal with nothing cut or wrapped.
    pub fn has_room_for<const N: usize>(&self, rows: &[[String; N]]) -> bool {
        let mut needed = 0;
        for (index, column) in self.columns.iter().enumerate() {
            let widths = rows.iter().map(|row| fit::width(&row[index]));
            needed += widths.fold(fit::width(&column.title), usize::max) + GAP;
        }
        self.out.width.is_none_or(|room| needed <= room + GAP)
    }

    pub fn row(&mut self, mut cells: Vec<Cell>) {
        if self.out.is_data() || self.out.format == Format::Junit {
            return;
        }
        for cell in &mut cells {
            if let Cow::Owned(escaped) = escape::printable(&cell.text) {
                cell.text = escaped;
            }
        }
        if let Some(layout) = &self.layout {
            return self.print_row(layout, &self.shown_cells(cells));
        }
        self.held.push(cells);
        if self.held.len() > MOST_HELD_ROWS {
            self.length = Length::Unbounded;
            self.print_held();
        }
    }

    pub fn finish(mut self) {
        if !self.held.is_empty() {
            self.print_held();
        }
    }

    fn print_held(&mut self) {
        self.hide_blank_columns();
        let held = std::mem::take(&mut self.held);
        let rows: Vec<_> = held
            .into_iter()
            .map(|cells| self.shown_cells(cells))
            .collect();
        let layout = self.measure(&rows);
        match (self.out.format, self.length) {
            (Format::Markdown, _) => markdown::table_head(self.out, &layout),
            (_, Length::Bounded) => return wrapping::print(self.out, &layout, rows),
            (_, Length::Unbounded) => {
                if let Some(titles) = layout.titles() {
                    aligner::print_row(self.out, &layout, &titles);
                }
            }
        }
        for cells in &rows {
            self.print_row(&layout, cells);
        }
        self.layout = Some(layout);
    }

    fn print_row(&self, layout: &Layout, cells: &[Cell]) {
        match self.out.format {
            Format::Markdown => markdown::table_row(self.out, layout, cells),
            _ => aligner::print_row(self.out, layout, cells),
        }
    }

    fn hide_blank_columns(&mut self) {
        let has_all_rows = self.held.len() <= MOST_HELD_ROWS;
        for (index, column) in self.columns.iter_mut().enumerate() {
            let may_hide = column.presence == Presence::AsFirstRows
                || (column.presence == Presence::Optional && has_all_rows);
            if may_hide
                && self
                    .held
                    .iter()
                    .all(|row| matches!(row[index].text.as_str(), "" | "-"))
            {
                column.presence = Presence::Hidden;
            }
        }
    }

    fn shown_cells(&self, mut cells: Vec<Cell>) -> Vec<Cell> {
        let mut columns = self.columns.iter();
        cells.retain(|_| {
            columns
                .next()
                .is_some_and(|column| column.presence != Presence::Hidden)
        });
        cells
    }

    fn measure(&self, rows: &[Vec<Cell>]) -> Layout {
        let mut columns = self.columns.clone();
        columns.retain(|column| column.presence != Presence::Hidden);
        let mut widths = Vec::new();
        for (index, column) in columns.iter().enumerate() {
            let widest = rows
                .iter()
                .map(|row| fit::width(&row[index].text))
                .fold(fit::width(&column.title), usize::max);
            widths.push(widest.min(self.out.width.unwrap_or(WIDEST_PADDING)));
        }
        if let Some(room) = self.out.width {
            narrow(&columns, rows, &mut widths, room);
        }
        Layout { columns, widths }
    }
}

/// Takes from the widest columns that can give, until all fit in `room`.
fn narrow(columns: &[Column], rows: &[Vec<Cell>], widths: &mut [usize], room: usize) {
    let longest_word = |index: usize| {
        let words = rows.iter().flat_map(|row| row[index].text.split(' '));
        words.map(fit::width).max().unwrap_or(0)
    };
    let longest_words: Vec<_> = (0..columns.len()).map(longest_word).collect();

    while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
        // A name says more than a path does, so it gives way later.
        let readiness = |index: usize| match columns[index].content {
            _ if widths[index] <= NARROWEST_COLUMN => 0,
            Content::Word | Content::Number => 0,
            // A word is broken only when nothing else can give.
            Content::Prose if widths[index] <= longest_words[index] => 1,
            Content::Path => 3 * widths[index],
            Content::CppName | Content::Prose => 2 * widths[index],
        };
        match (0..columns.len()).max_by_key(|&index| readiness(index)) {
            Some(index) if readiness(index) > 0 => widths[index] -= 1,
            _ => break,
        }
    }
}
