//! The rows that a table holds until it has chosen its columns and their widths.

use super::Cell;
use crate::render::{Tone, escape, fit};

/// One column's cells. Thousands are held, so their texts lie back to back.
#[derive(Default)]
pub(super) struct HeldColumn {
    text: String,
    cells: Vec<HeldCell>,
    widest: usize,
}

struct HeldCell {
    length: u32,
    tone: Tone,
}

impl HeldColumn {
    /// Whatever came from a file stays text.
    pub fn push(&mut self, text: &str, tone: Tone) {
        let text = escape::printable(text);
        // A 32-bit length halves what a short cell takes, and no name comes near it.
        let text = &text[..text.floor_char_boundary(u32::MAX as usize)];
        self.widest = self.widest.max(fit::width(text));
        self.text += text;
        let length = text.len() as u32;
        self.cells.push(HeldCell { length, tone });
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.cells.clear();
        self.widest = 0;
    }

    /// The width of the widest cell.
    pub fn widest(&self) -> usize {
        self.widest
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<&str>> {
        let mut rest = self.text.as_str();
        self.cells.iter().map(move |&HeldCell { length, tone }| {
            let text;
            (text, rest) = rest.split_at(length as usize);
            Cell { text, tone }
        })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells().map(|cell| cell.text)
    }

    /// The text of all cells, if they have the same.
    pub fn uniform_text(&self) -> Option<&str> {
        let first = self.texts().next()?;
        self.texts().all(|text| text == first).then_some(first)
    }
}

/// The first `count` rows of `columns`.
pub(super) fn rows<'a>(
    columns: &[&'a HeldColumn],
    count: usize,
) -> impl Iterator<Item = Vec<Cell<&'a str>>> + use<'a> {
    let mut columns: Vec<_> = columns.iter().map(|column| column.cells()).collect();
    (0..count).map(move |_| {
        let cells = columns.iter_mut().map(Iterator::next);
        cells
            .map(|cell| cell.expect("a row has a cell for each column"))
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_gives_back_each_cell_as_printable_text() {
        let mut column = HeldColumn::default();
        for text in ["一二三", "", "\x1b"] {
            column.push(text, Tone::Plain);
        }
        assert_eq!(column.texts().collect::<Vec<_>>(), ["一二三", "", "\\x1b"]);
        assert_eq!((column.widest(), column.uniform_text()), (6, None));

        column.clear();
        column.push("a", Tone::Plain);
        assert_eq!((column.widest(), column.uniform_text()), (1, Some("a")));
    }
}
