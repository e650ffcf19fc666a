//! A table of bounded length, laid out by comfy-table, which wraps long cells.

use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, CellAlignment, Color, ColumnConstraint, ContentArrangement, Width};

use super::table::{Cell, Content, GAP, Layout};
use super::{Output, Tone, fit};

pub(super) fn print<'a>(
    out: &Output,
    layout: &'a Layout,
    rows: impl Iterator<Item = Vec<Cell<&'a str>>>,
) {
    let mut table = comfy_table::Table::new();
    table.load_style(NOTHING).force_no_tty();
    if out.has_colour {
        table.enforce_styling().style_text_only();
    }
    for cells in layout.titles().into_iter().chain(rows) {
        let cells = cells.iter().zip(&layout.columns).zip(&layout.widths);
        table.add_row(cells.map(|((cell, column), &width)| {
            // A path has no spaces to wrap at.
            if column.content == Content::Path && out.width.is_some() {
                convert(fit::wrap_path(cell.text, width), cell.tone)
            } else {
                convert(cell.text.to_owned(), cell.tone)
            }
        }));
    }

    if out.width.is_some() {
        table.set_content_arrangement(ContentArrangement::Dynamic);
    }
    for ((column, ours), &width) in table
        .column_iter_mut()
        .zip(&layout.columns)
        .zip(&layout.widths)
    {
        column.set_padding((0, GAP as u16));
        if ours.content == Content::Number {
            column.set_cell_alignment(CellAlignment::Right);
        }
        if out.width.is_some() {
            column.set_constraint(ColumnConstraint::Absolute(Width::Fixed(
                (width + GAP) as u16,
            )));
        }
    }
    for line in table.lines() {
        out.rendered_line(line.trim_end());
    }
}

fn convert(text: String, tone: Tone) -> comfy_table::Cell {
    let cell = comfy_table::Cell::new_owned(text);
    match tone {
        Tone::Plain => cell,
        Tone::Heading => cell.add_attribute(Attribute::Bold),
        Tone::Faint => cell.add_attribute(Attribute::Dim),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Doubtful => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed).add_attribute(Attribute::Bold),
    }
}
