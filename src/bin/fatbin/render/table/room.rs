//! Sharing a terminal's width among the columns of a table.

use std::collections::BTreeMap;

use super::{Column, Content, GAP, HeldColumn, Need, Presence};
use crate::render::fit;
use crate::render::names::NameSet;
use crate::render::units::join;

const NARROWEST_COLUMN: usize = 8;
/// Beside a name that does not fit, a path that could be left out gets no more than this.
const WIDEST_SPARE_PATH: usize = 24;

/// What a table left out so that its names can be read.
#[derive(Default)]
pub(super) struct Omissions {
    /// Columns with one value in all rows, each as its title and that value, by index.
    uniform: BTreeMap<usize, String>,
    titles: Vec<String>,
}

impl Omissions {
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.uniform.is_empty() {
            notes.push(format!("In every row: {}.", join(self.uniform.values())));
        }
        if !self.titles.is_empty() {
            let titles = join(&self.titles);
            notes.push(format!("No room for {titles}; a pipe gets every column."));
        }
        notes
    }
}

/// The rows of a table, and the terminal's width.
pub(super) struct Room<'a> {
    pub held: &'a [HeldColumn],
    pub has_all_rows: bool,
    pub width: usize,
}

impl Room<'_> {
    /// Hides columns, the least needed first, until names have half of the width, or
    /// all that they need.
    pub fn make_for_names(&self, columns: &mut [Column]) -> Omissions {
        let mut omissions = Omissions::default();
        let is_name = |column: &Column| column.content == Content::CppName;
        let Some(names) = columns.iter().position(is_name) else {
            return omissions;
        };
        let mut widths = Vec::new();
        for (column, held) in columns.iter().zip(self.held) {
            let widest = widest(column, held);
            widths.push(match column.content {
                Content::CppName => widest.min(self.width / 2),
                Content::Path | Content::Prose => widest.min(WIDEST_SPARE_PATH),
                Content::Word | Content::Number => widest,
            });
        }

        while self.is_crowded(columns, &widths) {
            let Some(index) = last_shown(columns, Need::Detail) else {
                break;
            };
            columns[index].presence = Presence::Hidden;
        }

        // Folding loses nothing, so it is worth doing for a name that needs more than half.
        let texts = self.held[names].texts();
        let (share, needed) = (widths[names], NameSet::new(texts).needed_width());
        widths[names] = share.max(needed);
        while self.is_crowded(columns, &widths) {
            let foldable = (0..columns.len())
                .filter(|&index| columns[index].may_fold && columns[index].is_shown())
                .filter_map(|index| Some((index, self.uniform_text(index)?)));
            let Some((index, value)) = foldable.max_by_key(|&(index, _)| widths[index]) else {
                break;
            };
            columns[index].presence = Presence::Hidden;
            let uniform = format!("{} {}", columns[index].title, value.trim());
            omissions.uniform.insert(index, uniform);
        }

        widths[names] = share.min(needed);
        while self.is_crowded(columns, &widths) {
            let Some(index) = last_shown(columns, Need::Context) else {
                break;
            };
            columns[index].presence = Presence::Hidden;
            omissions.titles.insert(0, columns[index].title.clone());
        }
        omissions
    }

    fn is_crowded(&self, columns: &[Column], widths: &[usize]) -> bool {
        let shown = columns.iter().zip(widths);
        let shown = shown.filter(|(column, _)| column.is_shown());
        shown.map(|(_, width)| width + GAP).sum::<usize>() > self.width + GAP
    }

    fn uniform_text(&self, index: usize) -> Option<&str> {
        self.held[index]
            .uniform_text()
            .filter(|_| self.has_all_rows)
    }
}

fn last_shown(columns: &[Column], need: Need) -> Option<usize> {
    let is_one = |column: &Column| column.need == need && column.is_shown();
    columns.iter().rposition(is_one)
}

/// The width of the widest cell, or of the title.
pub(super) fn widest(column: &Column, held: &HeldColumn) -> usize {
    held.widest().max(fit::width(&column.title))
}

/// Takes from the widest columns that can give, until all fit in `room`.
pub(super) fn narrow(columns: &[Column], held: &[&HeldColumn], widths: &mut [usize], room: usize) {
    let longest_word = |index: usize| {
        let words = held[index].texts().flat_map(|text| text.split(' '));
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
            // It was kept because there is room for so much of it.
            Content::Path if columns[index].need != Need::Essential => {
                if widths[index] > WIDEST_SPARE_PATH {
                    usize::MAX
                } else {
                    1
                }
            }
            Content::Path => 3 * widths[index],
            Content::CppName | Content::Prose => 2 * widths[index],
        };
        match (0..columns.len()).max_by_key(|&index| readiness(index)) {
            Some(index) if readiness(index) > 0 => widths[index] -= 1,
            _ => break,
        }
    }
}
