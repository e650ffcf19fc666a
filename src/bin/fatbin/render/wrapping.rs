//! A table of bounded length, laid out by comfy-table, which wraps long cells.

use comfy_table::presets::NOTHING;
use comfy_table::{Attribute, CellAlignment, Color, ColumnConstraint, ContentArrangement, Width};

use super::table::{Cell, Content, GAP, Layout};
use super::{Output, Tone, fit};

pub(super) fn print(out: &Output, layout: &Layout, rows: Vec<Vec<Cell>>) {
    let mut table = comfy_table::Table::new();
    table.load_style(NOTHING).force_no_tty();
    if out.has_colour {
        table.enforce_styling().style_text_only();
    }
    for mut cells in layout.titles().into_iter().chain(rows) {
        if out.width.is_some() {
            wrap_paths(layout, &mut cells);
        }
        table.add_row(cells.into_iter().map(convert));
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

/// A path has no spaces to wrap at.
fn wrap_paths(layout: &Layout, cells: &mut [Cell]) {
    for ((cell, column), &width) in cells.iter_mut().zip(&layout.columns).zip(&layout.widths) {
        if column.content == Content::Path {
            cell.text = fit::wrap_path(&cell.text, width).into();
        }
    }
}

fn convert(Cell { text, tone }: Cell) -> comfy_table::Cell {
    let cell = comfy_table::Cell::new_owned(text.into());
    match tone {
        Tone::Plain => cell,
        Tone::Heading => cell.add_attribute(Attribute::Bold),
        Tone::Faint => cell.add_attribute(Attribute::Dim),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Doubtful => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed).add_attribute(Attribute::Bold),
    }
}
