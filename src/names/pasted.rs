//! Comparing a pasted name with a demangled one.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Fit;
use super::dialects::{ELLIPSIS, respell, without_cut_word, without_return_type};
use super::spelling::{Atom, OmittedBy, Spelling};
use super::words::{RequiredWords, is_word_character};

#[derive(Clone, Debug)]
pub(super) struct PastedName {
    spelling: Spelling,
    pub words: RequiredWords,
}

impl PastedName {
    /// `None` for what can only be a regular expression, or is a plain word.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_matches(['"', '\'', '`']);
        if !could_be_a_name(without_return_type(text)) {
            return None;
        }
        let start = text.trim_end_matches(|last| last == '.' || ELLIPSIS.starts_with(last));
        let whole = Self::of_respelled(&respell(start));
        if whole.is_whole() {
            return Some(whole);
        }
        let cut = Self::of_respelled(&respell(&without_cut_word(start)));
        let mut atoms = cut.spelling.atoms.iter();
        let has_word =
            atoms.any(|atom| matches!(atom, Atom::Character(c) if is_word_character(*c)));
        has_word.then_some(cut)
    }

    fn of_respelled(text: &str) -> Self {
        Self {
            spelling: Spelling::read(text),
            words: RequiredWords::of_text(text),
        }
    }

    pub fn is_whole(&self) -> bool {
        self.spelling.is_whole
    }

    pub fn has_gaps(&self) -> bool {
        self.spelling.atoms.contains(&Atom::Gap)
    }

    pub fn fit(&self, demangled: &str) -> Option<Fit> {
        let name = Spelling::read(&respell(demangled));
        let ends_with = |omitted_by, gaps| {
            let comparison = Comparison {
                name: &name,
                omitted_by,
                gaps,
            };
            comparison.ends_of(&self.spelling.atoms)
        };
        let ends = |omitted_by| ends_with(omitted_by, Gaps::Anything);
        let shortened_ends = ends(OmittedBy::Shorteners);
        if shortened_ends.is_empty() {
            return None;
        }
        if !self.is_whole() {
            let is_abridged = self.has_gaps()
                && ends_with(OmittedBy::Shorteners, Gaps::WholeWords)
                    .into_iter()
                    .any(|end| self.can_end_before(name.atoms.get(end)));
            return Some(if is_abridged {
                Fit::Abridged
            } else {
                Fit::Start
            });
        }
        if !shortened_ends.contains(&name.atoms.len()) {
            None
        } else if ends(OmittedBy::Demanglers).contains(&name.atoms.len()) {
            Some(Fit::Whole)
        } else {
            Some(Fit::Shortened)
        }
    }

    /// Where it closes the function's template arguments, the name has no more of them.
    fn can_end_before(&self, next: Option<&Atom>) -> bool {
        let atoms = &self.spelling.atoms;
        let closes_arguments = atoms.last() == Some(&Atom::Character('>'))
            && balanced_lengths(atoms).last() == Some(atoms.len());
        !closes_arguments || matches!(next, None | Some(Atom::Character('(' | ':')))
    }
}

fn could_be_a_name(text: &str) -> bool {
    static REGEX_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        let escape_or_repeat = r"\\|\.[*+?]";
        let alternative = r"(^|[^|])\|([^|]|$)";
        let class = r"(^|[[:word:]])\[([^a]|$)";
        let odd_start = r"^[*+?^)]|^\(([^a]|$)";
        let any = [escape_or_repeat, alternative, class, odd_start].join("|");
        Regex::new(&any).expect("the pattern is valid")
    });
    !text.chars().all(is_word_character) && !REGEX_SYNTAX.is_match(text)
}

/// A demangled name, of which a pasted one may leave some parts out.
struct Comparison<'a> {
    name: &'a Spelling,
    omitted_by: OmittedBy,
    gaps: Gaps,
}

/// What an ellipsis may stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gaps {
    WholeWords,
    Anything,
}

type Positions = BTreeSet<usize>;

impl Comparison<'_> {
    /// Each position in the name such that `pasted` spells all that is before it.
    ///
    /// All readings advance together, so no input makes this backtrack.
    fn ends_of(&self, pasted: &[Atom]) -> Positions {
        let mut positions = self.with_omissions(Positions::from([0]));
        for &atom in pasted {
            if positions.is_empty() {
                break;
            }
            let mut next = Positions::new();
            if atom == Atom::Gap {
                let can_border = |position: &usize| self.can_border_gap(*position);
                if let Some(first) = positions.iter().copied().find(can_border) {
                    next.extend((first..=self.name.atoms.len()).filter(can_border));
                }
            } else {
                for &position in &positions {
                    self.advance(position, atom, &mut next);
                }
            }
            positions = self.with_omissions(next);
        }
        positions
    }

    /// An underscore ends a word too, as it does in generated names.
    fn can_border_gap(&self, position: usize) -> bool {
        let around = self.name.atoms.get(position.saturating_sub(1)..=position);
        let is_inside_word = matches!(
            around,
            Some(&[Atom::Character(before), Atom::Character(after)])
                if before.is_alphanumeric() && is_word_character(after)
        );
        self.gaps == Gaps::Anything || !is_inside_word
    }

    fn with_omissions(&self, mut positions: Positions) -> Positions {
        let omissions = &self.name.omissions;
        let mut unvisited: Vec<_> = positions.iter().copied().collect();
        while let Some(position) = unvisited.pop() {
            let first = omissions.partition_point(|(part, _)| part.start < position);
            let here = omissions[first..].iter();
            for (part, by) in here.take_while(|(part, _)| part.start == position) {
                if *by <= self.omitted_by && positions.insert(part.end) {
                    unvisited.push(part.end);
                }
            }
            let next = self.name.atoms.get(position);
            if next.is_some_and(|&atom| self.is_doubtful(position, atom))
                && positions.insert(position + 1)
            {
                unvisited.push(position + 1);
            }
        }
        positions
    }

    /// Whether it means nothing that one name has `atom` at `position`, and the other does not.
    fn is_doubtful(&self, position: usize, atom: Atom) -> bool {
        let mut lambdas = self.name.lambdas.iter();
        self.omitted_by == OmittedBy::Shorteners
            && atom.is_qualifier()
            && lambdas.any(|lambda| lambda.contains(&position))
    }

    fn advance(&self, position: usize, atom: Atom, ends: &mut Positions) {
        if self.is_doubtful(position, atom) {
            ends.insert(position);
        }
        let rest = &self.name.atoms[position..];
        match atom {
            // After a pack, the tools count the arguments differently. Then only the looser
            // comparison succeeds.
            Atom::OwnArgument(index) if self.omitted_by == OmittedBy::Demanglers => {
                let place = self.name.arguments.get(index);
                let argument = place.and_then(|place| self.name.atoms.get(place.clone()));
                if let Some(argument) = argument.filter(|argument| rest.starts_with(argument)) {
                    ends.insert(position + argument.len());
                }
            }
            Atom::OwnArgument(_) | Atom::OtherArgument => {
                let is_one_type = |&length: &usize| rest[length - 1] != Atom::Character(',');
                let lengths = balanced_lengths(rest).take_while(is_one_type);
                ends.extend(lengths.map(|length| position + length));
            }
            Atom::Pack => {
                ends.insert(position);
                ends.extend(balanced_lengths(rest).map(|length| position + length));
            }
            _ if rest.first() == Some(&atom) => {
                ends.insert(position + 1);
            }
            _ => {}
        }
    }
}

/// The lengths, from 1, at which `atoms` has closed each bracket that it opened, and no other.
fn balanced_lengths(atoms: &[Atom]) -> impl Iterator<Item = usize> {
    let depths = atoms.iter().scan(0usize, |depth, atom| {
        match atom {
            Atom::Character('<' | '(') => *depth += 1,
            Atom::Character('>' | ')') => *depth = depth.checked_sub(1)?,
            _ => {}
        }
        Some(*depth)
    });
    let balanced = depths.enumerate().filter(|(_, depth)| *depth == 0);
    balanced.map(|(index, _)| index + 1)
}
