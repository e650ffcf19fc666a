//! Which part holds each byte of an ELF image's code and data.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::graph::{Graph, Role};
use crate::bytes;
use crate::diff::Subject;

/// A section's index, and an offset in it.
pub(super) type Place = (usize, u64);

/// A variable up to this size needs no more alignment than its size.
const LARGEST_SCALAR: u64 = 8;

struct Span {
    end: u64,
    part: usize,
}

#[derive(Default)]
pub(super) struct Memory {
    spans: BTreeMap<Place, Span>,
    /// For each section, the part that stands for what no symbol covers.
    remainders: HashMap<usize, usize>,
}

impl Memory {
    pub fn assign(&mut self, (section, start): Place, size: u64, part: usize) {
        let end = start.saturating_add(size);
        if size > 0 {
            self.spans
                .entry((section, start))
                .or_insert(Span { end, part });
        }
    }

    /// The part at a place, and the offset in it.
    pub fn part_at(&self, place @ (section, offset): Place) -> Option<(usize, u64)> {
        let (&(_, start), span) = self.spans.range((section, 0)..=place).next_back()?;
        (offset < span.end).then_some((span.part, offset - start))
    }

    /// The parts that start in a range of a section, each with its start.
    pub fn parts_in(
        &self,
        section: usize,
        range: Range<u64>,
    ) -> impl Iterator<Item = (u64, usize)> {
        let spans = self
            .spans
            .range((section, range.start)..(section, range.end));
        spans.map(|(&(_, start), span)| (start, span.part))
    }

    /// As [`part_at`](Self::part_at). What no symbol covers belongs to a part named for its section.
    pub fn resolve(
        &mut self,
        graph: &mut Graph,
        place: Place,
        section_name: &[u8],
    ) -> (usize, u64) {
        match self.part_at(place) {
            Some(found) => found,
            None => (self.remainder(graph, place.0, section_name), place.1),
        }
    }

    pub fn remainder(&mut self, graph: &mut Graph, section: usize, name: &[u8]) -> usize {
        let add = || graph.add(name, Role::Named(Subject::Section), 0);
        *self.remainders.entry(section).or_insert_with(add)
    }

    /// Gives the bytes of a section that no symbol covers to its remainder, unless they are padding.
    pub fn add_remainder(
        &mut self,
        graph: &mut Graph,
        (section, name, data): (usize, &[u8], &[u8]),
        is_padding: fn(&[u8]) -> bool,
    ) {
        if !graph.afford(data.len()) {
            return;
        }
        let mut gaps = Vec::new();
        let mut covered = 0;
        for (&(_, start), span) in self.spans.range((section, 0)..(section, data.len() as u64)) {
            gaps.push(covered..start);
            covered = covered.max(span.end);
        }
        gaps.push(covered..data.len() as u64);

        for Range { start, end } in gaps {
            let gap = bytes::range(data, start, end.saturating_sub(start)).unwrap_or_default();
            if !is_padding(gap) {
                let part = self.remainder(graph, section, name);
                graph.parts[part].size += gap.len() as u64;
                graph.parts[part].content.add(start);
                graph.add_content(part, gap);
            }
        }
    }
}

/// The alignment that a variable is sure to have. ELF does not record the one that it asked for.
pub(super) fn alignment(section_alignment: u64, offset: u64, size: u64) -> u64 {
    let alignment = 1 << (section_alignment.max(1) | offset).trailing_zeros();
    if size <= LARGEST_SCALAR {
        size.next_power_of_two().min(alignment)
    } else {
        alignment
    }
}

pub(super) fn is_zeros(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}
