//! The rows of a listing, printed one at a time. comfy-table must hold them all.

use super::table::{Cell, Content, GAP, Layout};
use super::{Output, fit};

const SPACES: &str = "                ";

pub(super) fn print_row(out: &Output, layout: &Layout, cells: &[Cell<&str>]) {
    // Piped, every cell is one line and is printed as it is.
    if out.width.is_none() {
        return print_line(out, layout, cells, |index| cells[index].text);
    }

    let mut fitted = Vec::new();
    for ((cell, column), &width) in cells.iter().zip(&layout.columns).zip(&layout.widths) {
        fitted.push(match column.content {
            Content::Word | Content::Number | Content::CppName => vec![cell.text.to_string()],
            Content::Path => vec![fit::cut_middle(cell.text, width)],
            Content::Prose => fit::wrap_words(cell.text, width),
        });
    }
    let height = fitted.iter().map(Vec::len).max().unwrap_or(0);
    for line in 0..height {
        print_line(out, layout, cells, |index| {
            fitted[index].get(line).map_or("", String::as_str)
        });
    }
}

fn print_line<'a>(
    out: &Output,
    layout: &Layout,
    cells: &[Cell<&str>],
    text_of: impl Fn(usize) -> &'a str,
) {
    let widths = cells.iter().zip(&layout.widths);
    let length = widths.map(|(cell, &width)| width.max(cell.text.len()) + GAP);
    let mut line = String::with_capacity(length.sum::<usize>() + SPACES.len());
    for (index, cell) in cells.iter().enumerate() {
        let text = text_of(index);
        let padding = layout.widths[index].saturating_sub(fit::width(text));
        let before = if layout.columns[index].content == Content::Number {
            padding
        } else {
            0
        };
        push_spaces(&mut line, before);
        line += &out.paint(text, cell.tone);
        push_spaces(&mut line, padding - before + GAP);
    }
    line.truncate(line.trim_end().len());
    out.rendered_line(line);
}

fn push_spaces(line: &mut String, count: usize) {
    // Adding a fixed length and taking some back is much faster than adding one at a time.
    let end = line.len() + count;
    while line.len() < end {
        line.push_str(SPACES);
    }
    line.truncate(end);
}
