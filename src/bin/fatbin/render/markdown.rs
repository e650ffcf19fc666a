//! Lines and tables for a pull-request comment. The text that comes here is printable already.

use super::table::{Cell, Content, Layout};
use super::{Output, Tone, escape};

/// Unlike a fence, a margin cannot be ended by what the code holds.
pub(super) const CODE_MARGIN: &str = "    ";

pub(super) fn line(tone: Tone, line: &str) -> String {
    let text = escape::markdown(line.trim());
    match tone {
        _ if line.is_empty() => String::new(),
        Tone::Heading | Tone::Bad => format!("**{text}**\n"),
        _ if line.starts_with(' ') => format!("- {text}"),
        _ => format!("{text}\n"),
    }
}

pub(super) fn table_head(out: &Output, layout: &Layout) {
    let titles: Vec<_> = layout
        .columns
        .iter()
        .map(|column| Cell {
            text: column.title.as_str(),
            tone: Tone::Plain,
        })
        .collect();
    table_row(out, &titles);
    let mut rule = String::from("|");
    for column in &layout.columns {
        rule += if column.content == Content::Number {
            "--:|"
        } else {
            "---|"
        };
    }
    out.rendered_line(rule);
}

pub(super) fn table_row(out: &Output, cells: &[Cell<&str>]) {
    let mut row = String::from("|");
    for cell in cells {
        row += &format!(" {} |", escape::markdown(cell.text));
    }
    out.rendered_line(row);
}
