//! Tables. This file gathers rows and chooses columns; each layout has a file of its own.

mod held;
mod room;

use compact_str::CompactString;

use super::names::NameSet;
use super::{Format, Output, Tone, aligner, fit, markdown, wrapping};
use held::HeldColumn;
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

    fn is_shown(&self) -> bool {
        self.presence != Presence::Hidden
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
pub struct Cell<Text = CompactString> {
    /// A listing has thousands of rows, and most cells are short enough to need no allocation.
    pub(super) text: Text,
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
    pub fn titles(&self) -> Option<Vec<Cell<&str>>> {
        let titles = self.columns.iter().map(|column| Cell {
            text: column.title.as_str(),
            tone: Tone::Heading,
        });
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
    /// One for each column. Those that are known to be hidden stay empty.
    held: Vec<HeldColumn>,
    held_row_count: usize,
    /// Once the first rows are printed.
    layout: Option<Layout>,
    omissions: Omissions,
}

impl<'a> Table<'a> {
    pub fn new(out: &'a Output, columns: Vec<Column>) -> Self {
        Self {
            out,
            held: columns.iter().map(|_| HeldColumn::default()).collect(),
            held_row_count: 0,
            columns,
            length: Length::Bounded,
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
        debug_assert_eq!(cells.len(), self.columns.len());
        // Without this, a short row would take its last cells from the next one.
        cells.resize_with(self.columns.len(), || "".into());
        for ((cell, column), held) in cells.iter().zip(&self.columns).zip(&mut self.held) {
            if column.is_shown() {
                held.push(&cell.text, cell.tone);
            }
        }
        self.held_row_count += 1;
        if self.held_row_count > MOST_HELD_ROWS {
            self.length = Length::Unbounded;
            self.print_held();
        }
    }

    pub fn finish(self) {
        self.finish_with_notes();
    }

    /// For a table whose columns can give way. The caller prints the notes that say which did.
    pub fn finish_with_notes(mut self) -> Vec<String> {
        if self.held_row_count > 0 {
            self.print_held();
        }
        self.omissions.notes()
    }

    fn print_held(&mut self) {
        let is_start = self.layout.is_none();
        if is_start {
            self.choose_columns();
        }
        let layout = self.layout.take().unwrap_or_else(|| self.measure());
        self.shorten_names(&layout);

        let rows = held::rows(&self.shown(), self.held_row_count);
        if self.out.format == Format::Markdown {
            if is_start {
                markdown::table_head(self.out, &layout);
            }
            rows.for_each(|cells| markdown::table_row(self.out, &cells));
        } else if self.length == Length::Bounded {
            wrapping::print(self.out, &layout, rows);
        } else {
            let titles = layout.titles().filter(|_| is_start);
            for cells in titles.into_iter().chain(rows) {
                aligner::print_row(self.out, &layout, &cells);
            }
        }
        self.held.iter_mut().for_each(HeldColumn::clear);
        self.held_row_count = 0;
        self.layout = Some(layout);
    }

    /// Wrapped, one template's name could fill a screen.
    fn shorten_names(&mut self, layout: &Layout) {
        let all = self.columns.iter().zip(&mut self.held);
        let shown = all.filter(|(column, _)| column.is_shown());
        for ((column, names), &room) in shown.zip(&layout.widths) {
            let width = match self.out.width {
                _ if column.content != Content::CppName => continue,
                _ if self.out.format == Format::Markdown => WIDEST_MARKDOWN_NAME,
                Some(_) => room,
                None => continue,
            };
            let shortened = NameSet::new(names.texts()).shortened(width);
            let mut short_names = HeldColumn::default();
            for name in names.cells() {
                short_names.push(&shortened[name.text], name.tone);
            }
            *names = short_names;
        }
    }

    fn choose_columns(&mut self) {
        self.hide_blank_columns();
        if let Some(width) = self.out.width {
            let room = Room {
                held: &self.held,
                has_all_rows: self.held_row_count <= MOST_HELD_ROWS,
                width,
            };
            self.omissions = room.make_for_names(&mut self.columns);
        }
    }

    fn hide_blank_columns(&mut self) {
        let has_all_rows = self.held_row_count <= MOST_HELD_ROWS;
        for (column, held) in self.columns.iter_mut().zip(&self.held) {
            // A terminal has no room to keep for what later rows might have.
            let is_spare = column.need != Need::Essential && self.out.width.is_some();
            let may_hide = column.presence == Presence::AsFirstRows
                || (column.presence == Presence::Optional && (has_all_rows || is_spare));
            if may_hide && held.texts().all(|text| matches!(text, "" | "-")) {
                column.presence = Presence::Hidden;
            }
        }
    }

    /// The cells of the columns that are shown.
    fn shown(&self) -> Vec<&HeldColumn> {
        let all = self.columns.iter().zip(&self.held);
        all.filter_map(|(column, held)| column.is_shown().then_some(held))
            .collect()
    }

    fn measure(&self) -> Layout {
        let mut columns = self.columns.clone();
        columns.retain(Column::is_shown);
        let held = self.shown();
        let mut widths = Vec::new();
        for (column, held) in columns.iter().zip(&held) {
            let widest = room::widest(column, held);
            widths.push(widest.min(self.out.width.unwrap_or(WIDEST_PADDING)));
        }
        if let Some(width) = self.out.width {
            room::narrow(&columns, &held, &mut widths, width);
        }
        Layout { columns, widths }
    }
}
