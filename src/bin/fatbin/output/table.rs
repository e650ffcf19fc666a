//! Aligned columns. Widths come from the first rows, so that a listing of any length streams.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

use super::{Format, Output, Tone, text};
use crate::demangle;

const MEASURED_ROWS: usize = 4000;
/// When piped, nothing is cut, but one long cell does not pad all the others.
const WIDEST_PADDING: usize = 60;
const GAP: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Left,
    Right,
    /// Loses its middle when the terminal is narrow.
    Path,
    /// A C++ name, which loses its template arguments first.
    Name,
    Wrapped,
}

#[derive(Clone)]
pub struct Column {
    title: String,
    fit: Fit,
    is_shown: bool,
    is_optional: bool,
}

impl Column {
    fn new(title: &str, fit: Fit) -> Self {
        Self {
            title: title.into(),
            fit,
            is_shown: true,
            is_optional: false,
        }
    }

    pub fn left(title: &str) -> Self {
        Self::new(title, Fit::Left)
    }

    pub fn right(title: &str) -> Self {
        Self::new(title, Fit::Right)
    }

    pub fn path(title: &str) -> Self {
        Self::new(title, Fit::Path)
    }

    pub fn name(title: &str) -> Self {
        Self::new(title, Fit::Name)
    }

    pub fn wrapped(title: &str) -> Self {
        Self::new(title, Fit::Wrapped)
    }

    /// Rows still give a cell for a column that is not shown.
    pub fn shown_if(self, is_shown: bool) -> Self {
        Self { is_shown, ..self }
    }

    /// Left out when no row has anything to say in it.
    pub fn optional(self) -> Self {
        Self {
            is_optional: true,
            ..self
        }
    }
}

#[derive(Clone)]
pub struct Entry(pub String, pub Tone);

impl<T: Into<String>> From<T> for Entry {
    fn from(text: T) -> Self {
        Self(text.into(), Tone::Plain)
    }
}

/// A row of cells, from anything that converts to an [`Entry`].
#[macro_export]
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($crate::output::Entry::from($cell)),*] };
}

/// Prints what remains when it is dropped. A table without rows prints nothing.
pub struct Table<'a> {
    out: &'a Output,
    columns: Vec<Column>,
    held: Vec<Vec<Entry>>,
    widths: Option<Vec<usize>>,
}

impl<'a> Table<'a> {
    pub(super) fn new(out: &'a Output, columns: Vec<Column>) -> Self {
        Self {
            out,
            columns,
            held: Vec::new(),
            widths: None,
        }
    }

    pub fn show(&mut self, title: &str, is_shown: bool) {
        if self.widths.is_none() {
            self.columns
                .iter_mut()
                .filter(|column| column.title == title)
                .for_each(|column| column.is_shown = is_shown);
        }
    }

    pub fn row(&mut self, mut cells: Vec<Entry>) {
        if self.out.is_data() || self.out.format == Format::Junit {
            return;
        }
        for cell in &mut cells {
            if let Cow::Owned(escaped) = text::printable(&cell.0) {
                cell.0 = escaped;
            }
        }
        match &self.widths {
            Some(widths) => self.print(&cells, widths),
            None if self.held.len() < MEASURED_ROWS => self.held.push(cells),
            None => {
                self.held.push(cells);
                self.release();
            }
        }
    }

    fn release(&mut self) {
        let held = std::mem::take(&mut self.held);
        let is_complete = held.len() <= MEASURED_ROWS;
        for (index, column) in self.columns.iter_mut().enumerate() {
            let is_blank = held
                .iter()
                .all(|row| matches!(row[index].0.as_str(), "" | "-"));
            column.is_shown &= !(column.is_optional && is_blank && is_complete);
        }
        let widths = self.measure(&held);
        let titles: Vec<_> = self
            .columns
            .iter()
            .map(|column| Entry(column.title.clone(), Tone::Heading))
            .collect();
        if self.out.format == Format::Markdown {
            self.print(&titles, &widths);
            let rules = self
                .columns
                .iter()
                .filter(|column| column.is_shown)
                .map(|column| {
                    if column.fit == Fit::Right {
                        "--:|"
                    } else {
                        "---|"
                    }
                });
            self.out
                .raw(format!("|{}\n", rules.collect::<String>()).as_bytes());
        } else if titles.iter().any(|title| !title.0.is_empty()) {
            self.print(&titles, &widths);
        }
        held.iter().for_each(|row| self.print(row, &widths));
        self.widths = Some(widths);
    }

    fn measure(&self, rows: &[Vec<Entry>]) -> Vec<usize> {
        let natural = |(index, column): (usize, &Column)| {
            rows.iter()
                .map(|row| columns_of(&row[index].0))
                .fold(column.title.width(), usize::max)
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(natural).collect();
        let Some(room) = self.out.width else {
            return widths
                .into_iter()
                .map(|width| width.min(WIDEST_PADDING))
                .collect();
        };
        widths
            .iter_mut()
            .for_each(|width| *width = room.min(*width));
        let shown = || {
            self.columns
                .iter()
                .enumerate()
                .filter(|(_, column)| column.is_shown)
        };
        while shown().map(|(index, _)| widths[index] + GAP).sum::<usize>() > room + GAP {
            // A name says more than a path does, so it gives way later.
            let giving = shown().filter(|&(index, column)| {
                !matches!(column.fit, Fit::Left | Fit::Right) && widths[index] > 10
            });
            let weight = |&(index, column): &(usize, &Column)| {
                widths[index] * if column.fit == Fit::Path { 3 } else { 2 }
            };
            let Some((index, _)) = giving.max_by_key(weight) else {
                break;
            };
            widths[index] -= 1;
        }
        widths
    }

    fn print(&self, cells: &[Entry], widths: &[usize]) {
        let shown = || {
            self.columns
                .iter()
                .zip(cells)
                .zip(widths)
                .filter(|((column, _), _)| column.is_shown)
        };
        if self.out.format == Format::Markdown {
            let cell = |((column, cell), _): ((&Column, &Entry), _)| {
                format!(
                    " {} |",
                    text::markdown(&if column.fit == Fit::Name {
                        demangle::shorten(&cell.0, 100)
                    } else {
                        cell.0.clone()
                    })
                )
            };
            return self
                .out
                .raw(format!("|{}\n", shown().map(cell).collect::<String>()).as_bytes());
        }
        // Piped, every cell is one line and is printed as it is.
        let fit = |((column, cell), &width): ((&Column, &Entry), &usize)| match column.fit {
            Fit::Path => vec![text::shorten(&cell.0, width)],
            Fit::Name => vec![demangle::shorten(&cell.0, width)],
            Fit::Wrapped => text::wrap_words(&cell.0, width),
            Fit::Left | Fit::Right => vec![cell.0.clone()],
        };
        let fitted: Vec<Vec<String>> = shown()
            .filter(|_| self.out.width.is_some())
            .map(fit)
            .collect();
        for line_number in 0..fitted.iter().map(Vec::len).max().unwrap_or(1) {
            let mut line = String::with_capacity(160);
            for (position, ((column, cell), width)) in shown().enumerate() {
                let text = fitted.get(position).map_or(&*cell.0, |lines| {
                    lines.get(line_number).map_or("", String::as_str)
                });
                let padding = width.saturating_sub(columns_of(text));
                let (before, after) = if column.fit == Fit::Right {
                    (padding, GAP)
                } else {
                    (0, padding + GAP)
                };
                line.extend(std::iter::repeat_n(' ', before));
                line += &self.out.paint(text, cell.1);
                line.extend(std::iter::repeat_n(' ', after));
            }
            line.truncate(line.trim_end().len());
            match self.out.format {
                Format::Github => self.out.line(&line),
                _ => self.out.raw((line + "\n").as_bytes()),
            }
        }
    }
}

fn columns_of(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.width()
    }
}

impl Drop for Table<'_> {
    fn drop(&mut self) {
        if !self.held.is_empty() {
            self.release();
        }
    }
}
