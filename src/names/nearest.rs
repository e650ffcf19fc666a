//! The names to suggest when none matches.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use super::dialects::respell;
use super::words::words;
use crate::demangle;

const MOST_SUGGESTED: usize = 3;
/// Only the names that share the most pieces of words with the text are demangled and compared.
const MOST_COMPARED: usize = 400;
const PIECE_LENGTH: usize = 3;
/// From 0 to 1. Below this, a name is no more than chance would bring up.
const LEAST_LIKENESS: f64 = 0.55;

/// Past this, names are no longer remembered. That costs time and suggestions, never a match.
pub(super) const MOST_REMEMBERED_BYTES: usize = 32 << 20;

/// Mangled names to make suggestions from.
#[derive(Default)]
pub(crate) struct SeenNames {
    names: HashSet<Box<str>>,
    bytes: usize,
}

impl SeenNames {
    pub fn add(&mut self, name: &str) {
        if self.bytes + name.len() <= MOST_REMEMBERED_BYTES && !self.names.contains(name) {
            self.bytes += name.len();
            self.names.insert(name.into());
        }
    }

    /// The few that resemble `text` most, nearest first.
    pub fn nearest(&self, text: &str) -> Vec<String> {
        let nearest = nearest(text, self.names.iter().map(|name| &**name));
        nearest.into_iter().map(str::to_owned).collect()
    }
}

pub(super) fn nearest<'a>(text: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted = respell(&demangle::full(text.trim()));
    let wanted_words = lowercase_words(&wanted);
    let wanted_pieces: BTreeSet<_> = wanted_words.iter().flat_map(|word| pieces(word)).collect();

    let distinct: BTreeSet<_> = names.into_iter().collect();
    let mut candidates: Vec<_> = distinct.into_iter().collect();
    candidates.sort_by_cached_key(|name| {
        let lowercase = name.to_ascii_lowercase();
        let shared = pieces(&lowercase).filter(|piece| wanted_pieces.contains(piece));
        (Reverse(shared.collect::<BTreeSet<_>>().len()), name.len())
    });
    candidates.truncate(MOST_COMPARED);

    let mut scored = Vec::new();
    for name in candidates {
        let respelled = respell(&demangle::full(name));
        let likeness = likeness(&wanted_words, &lowercase_words(&respelled));
        if likeness >= LEAST_LIKENESS {
            // Instances of one template have the same words, in different places.
            scored.push((likeness + strsim::sorensen_dice(&wanted, &respelled), name));
        }
    }
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let best = scored.into_iter().take(MOST_SUGGESTED);
    best.map(|(_, name)| name).collect()
}

fn lowercase_words(text: &str) -> BTreeSet<String> {
    words(text).map(str::to_ascii_lowercase).collect()
}

fn pieces(word: &str) -> impl Iterator<Item = &[u8]> {
    word.as_bytes().windows(PIECE_LENGTH)
}

/// How well each wanted word is met by some word of a name, from 0 to 1. Long words count more.
fn likeness(wanted_words: &BTreeSet<String>, name_words: &BTreeSet<String>) -> f64 {
    let mut met = 0.0;
    let mut total = 0.0;
    for wanted in wanted_words {
        let likenesses = name_words.iter().map(|word| word_likeness(wanted, word));
        met += wanted.len() as f64 * likenesses.fold(0.0, f64::max);
        total += wanted.len() as f64;
    }
    met / f64::max(total, 1.0)
}

/// High for a slip of the keys, and for a part of a longer word.
fn word_likeness(wanted: &str, word: &str) -> f64 {
    let is_shared = |piece: &&[u8]| pieces(word).any(|own| own == *piece);
    let shared = pieces(wanted).filter(is_shared).count();
    let as_part = shared as f64 / pieces(wanted).count().max(1) as f64;
    as_part.max(strsim::normalized_levenshtein(wanted, word))
}
