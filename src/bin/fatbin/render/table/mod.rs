//! Tables. This file gathers rows and chooses columns; each layout has a file of its own.

mod room;

use std::borrow::Cow;

use compact_str::CompactString;

use super::names::NameSet;
use super::{Format, Output, Tone, aligner, escape, fit, markdown, wrapping};
use room::{Omissions, Room};

/// A table is laid out once it has this many rows. Later ones are printed as many at a time.
const MOST_HELD_ROWS: usize = 4000;
/// When piped, nothing is cut, but one long cell of a listing does not pad all the others.
const WIDEST_PADDING: usize = 60;
const WIDEST_MARKDOWN_NAME: usize = 100;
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

/// Whether a column may be left out where a terminal has too little room for names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Essential,
    /// It stays as long as the names can be told apart.
    Context,
    /// It stays as long as the names are whole, or have half of the width.
    Detail,
}

#[derive(Clone)]
pub struct Column {
    pub(super) title: String,
    pub(super) content: Content,
    presence: Presence,
    need: Need,
    may_fold: bool,
}

impl Column {
    fn new(title: &str, content: Content) -> Self {
        Self {
            title: title.into(),
            content,
            presence: Presence::Shown,
            need: Need::Essential,
            may_fold: false,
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

    pub fn need(self, need: Need) -> Self {
        Self { need, ..self }
    }

    /// Where names need the room and all rows have one value in it, a note may take its place.
    pub fn foldable(self) -> Self {
        Self {
            may_fold: true,
            ..self
        }
    }

    /// It stays, however little room there is.
    pub fn kept(self) -> Self {
        Self {
            need: Need::Essential,
            may_fold: false,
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
    /// Thousands of rows are held, and most cells are short enough to need no allocation.
    pub(super) text: CompactString,
    pub(super) tone: Tone,
}

pub fn styled(text: impl Into<CompactString>, tone: Tone) -> Cell {
    Cell {
        text: text.into(),
        tone,
    }
}

impl<T: Into<CompactString>> From<T> for Cell {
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
    /// Once the first rows are printed.
    layout: Option<Layout>,
    omissions: Omissions,
}

impl<'a> Table<'a> {
    pub fn new(out: &'a Output, columns: Vec<Column>) -> Self {
        Self {
            out,
            columns,
            length: Length::Bounded,
            held: Vec::new(),
            layout: None,
            omissions: Omissions::default(),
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
                cell.text = escaped.into();
            }
        }
        self.held.push(cells);
        if self.held.len() > MOST_HELD_ROWS {
            self.length = Length::Unbounded;
            self.print_held();
        }
    }

    pub fn finish(self) {
        self.finish_with_notes();
    }

    /// For a table whose columns can give way. The caller prints the notes that say which did.
    pub fn finish_with_notes(mut self) -> Vec<String> {
        if !self.held.is_empty() {
            self.print_held();
        }
        self.omissions.notes()
    }

    fn print_held(&mut self) {
        let is_start = self.layout.is_none();
        if is_start {
            self.choose_columns();
        }
        let held = std::mem::take(&mut self.held);
        let mut rows: Vec<_> = held
            .into_iter()
            .map(|cells| self.shown_cells(cells))
            .collect();
        let layout = self.layout.take().unwrap_or_else(|| self.measure(&rows));
        self.shorten_names(&layout, &mut rows);
        match (self.out.format, self.length) {
            _ if !is_start => {}
            (Format::Markdown, _) => markdown::table_head(self.out, &layout),
            (_, Length::Bounded) => return wrapping::print(self.out, &layout, rows),
            (_, Length::Unbounded) => {
                if let Some(titles) = layout.titles() {
                    aligner::print_row(self.out, &layout, &titles);
                }
            }
        }
        for cells in &rows {
            match self.out.format {
                Format::Markdown => markdown::table_row(self.out, cells),
                _ => aligner::print_row(self.out, &layout, cells),
            }
        }
        self.layout = Some(layout);
    }

    /// Wrapped, one template's name could fill a screen.
    fn shorten_names(&self, layout: &Layout, rows: &mut [Vec<Cell>]) {
        for (index, column) in layout.columns.iter().enumerate() {
            let width = match self.out.width {
                _ if column.content != Content::CppName => continue,
                _ if self.out.format == Format::Markdown => WIDEST_MARKDOWN_NAME,
                Some(_) => layout.widths[index],
                None => continue,
            };
            let names = || rows.iter().map(|row| row[index].text.as_str());
            let shortened = NameSet::new(names()).shortened(width);
            let texts: Vec<_> = names().map(|name| shortened[name].clone()).collect();
            for (row, text) in rows.iter_mut().zip(texts) {
                row[index].text = text.into();
            }
        }
    }

    fn choose_columns(&mut self) {
        self.hide_blank_columns();
        if let Some(width) = self.out.width {
            let room = Room {
                rows: &self.held,
                has_all_rows: self.held.len() <= MOST_HELD_ROWS,
                width,
            };
            self.omissions = room.make_for_names(&mut self.columns);
        }
    }

    fn hide_blank_columns(&mut self) {
        let has_all_rows = self.held.len() <= MOST_HELD_ROWS;
        for (index, column) in self.columns.iter_mut().enumerate() {
            // A terminal has no room to keep for what later rows might have.
            let is_spare = column.need != Need::Essential && self.out.width.is_some();
            let may_hide = column.presence == Presence::AsFirstRows
                || (column.presence == Presence::Optional && (has_all_rows || is_spare));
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
            let widest = room::widest(column, rows, index);
            widths.push(widest.min(self.out.width.unwrap_or(WIDEST_PADDING)));
        }
        if let Some(width) = self.out.width {
            room::narrow(&columns, rows, &mut widths, width);
        }
        Layout { columns, widths }
    }
}
