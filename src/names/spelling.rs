//! A demangled name in a form that can be compared, whichever tool printed it.
//!
//! Spaces are gone, and `const` follows what it qualifies. The parts that only some tools print
//! are marked.

use std::ops::{Range, RangeInclusive};

use super::dialects::ELLIPSIS;
use super::words::is_word_character;

/// The words that continue a type. After a space, any other word starts a function's name.
const TYPE_WORDS: &[&str] = &["char", "short", "int", "long", "double", "__int128", "type"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Atom {
    Character(char),
    Const,
    Volatile,
    /// cu++filt's `T1` in the function's own parameters: its template argument at this index.
    OwnArgument(usize),
    /// The same in any other function's parameters: some one type.
    OtherArgument,
    /// `T1...`: any number of types, with the comma before them.
    Pack,
    /// An ellipsis: anything.
    Gap,
}

impl Atom {
    pub fn is_qualifier(self) -> bool {
        matches!(
            self,
            Self::Const | Self::Volatile | Self::Character('*' | '&')
        )
    }
}

/// Which tools leave a part out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OmittedBy {
    /// Return types and parameters of other functions, and the namespace of static things.
    Demanglers,
    /// Namespaces, and the types of numbers.
    Shorteners,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Spelling {
    pub atoms: Vec<Atom>,
    /// In the order of their starts.
    pub omissions: Vec<(Range<usize>, OmittedBy)>,
    /// The function's own template arguments.
    pub arguments: Vec<Range<usize>>,
    /// Each lambda, from its parameters to its number. Our demangler moves the qualifiers of a
    /// lambda into its parameters, so those here cannot be trusted.
    pub lambdas: Vec<RangeInclusive<usize>>,
    /// Whether it goes on to the end of a list of parameters, with nothing left out.
    pub is_whole: bool,
}

/// An open bracket, and what is known of the item of its list that is being read.
#[derive(Default)]
struct Level {
    /// `None` outside all brackets.
    bracket: Option<char>,
    /// Where the bracket is.
    start: usize,
    item: Item,
}

#[derive(Default)]
struct Item {
    start: usize,
    /// Those that came before the type, and are put after it.
    qualifiers: Vec<Atom>,
    /// Whether it is the address of a function.
    is_address: bool,
    has_placeholder: bool,
}

/// c++filt puts these around a function whose address is taken. No other tool does.
const SILENT_BRACKET: char = '&';

#[derive(Default)]
struct Reader {
    spelling: Spelling,
    level: Level,
    outer_levels: Vec<Level>,
    has_own_parameters: bool,
}

impl Spelling {
    /// Reads the result of [`respell`](super::dialects::respell).
    pub fn read(respelled: &str) -> Self {
        let mut reader = Reader::default();
        let mut rest = respelled;
        loop {
            let trimmed = rest.trim_start();
            let follows_space = trimmed.len() < rest.len();
            let Some(first) = trimmed.chars().next() else {
                return reader.finish();
            };
            let after_word = trimmed.trim_start_matches(is_word_character);
            let word = &trimmed[..trimmed.len() - after_word.len()];
            if word.is_empty() {
                rest = &trimmed[first.len_utf8()..];
                reader.punctuation(first, follows_space, rest);
            } else {
                rest = reader.word(word, follows_space, after_word);
            }
        }
    }
}

impl Reader {
    fn end(&self) -> usize {
        self.spelling.atoms.len()
    }

    fn push(&mut self, text: &str) {
        self.spelling
            .atoms
            .extend(text.chars().map(Atom::Character));
    }

    fn omit_from(&mut self, start: usize, by: OmittedBy) {
        self.spelling.omissions.push((start..self.end(), by));
    }

    fn is_item_empty(&self) -> bool {
        self.end() == self.level.item.start
    }

    fn brackets(&self) -> impl Iterator<Item = char> {
        let levels = self.outer_levels.iter().chain([&self.level]);
        levels.filter_map(|level| level.bracket)
    }

    /// Gives the text that is left to read.
    fn word<'a>(&mut self, word: &str, follows_space: bool, rest: &'a str) -> &'a str {
        let qualifier = match word {
            "const" => Some(Atom::Const),
            "volatile" => Some(Atom::Volatile),
            _ => None,
        };
        if let Some(qualifier) = qualifier {
            if self.is_item_empty() {
                self.level.item.qualifiers.push(qualifier);
            } else {
                self.spelling.atoms.push(qualifier);
            }
            return rest;
        }
        if follows_space && !self.is_item_empty() && !TYPE_WORDS.contains(&word) {
            self.omit_from(self.level.item.start, OmittedBy::Demanglers);
        }
        if let Some(placeholder) = self.placeholder(word) {
            self.spelling.atoms.push(placeholder);
            self.level.item.has_placeholder = true;
            return rest;
        }

        let start = self.end();
        self.push(word);
        let Some(rest) = rest.strip_prefix("::") else {
            return rest;
        };
        self.push("::");
        if word.starts_with("_INTERNAL_") {
            self.omit_from(start, OmittedBy::Demanglers);
        } else {
            self.omit_from(start, OmittedBy::Shorteners);
        }
        rest
    }

    /// Outside a list of parameters, `T1` is a type of that name.
    fn placeholder(&self, word: &str) -> Option<Atom> {
        let index = word.strip_prefix('T')?.parse::<usize>().ok()?;
        let lists = self.brackets().filter(|&bracket| bracket == '(').count();
        match (lists, self.brackets().next()) {
            (0, _) => None,
            (1, Some('(')) => Some(Atom::OwnArgument(index.checked_sub(1)?)),
            _ => Some(Atom::OtherArgument),
        }
    }

    fn punctuation(&mut self, mark: char, follows_space: bool, rest: &str) {
        match mark {
            '&' if self.is_item_empty() => {
                self.push("&");
                self.level.item.start = self.end();
                self.level.item.is_address = true;
            }
            '(' if self.is_item_empty() && self.level.item.is_address => self.open(SILENT_BRACKET),
            // A space sets off the brackets of a declarator, as in `const float (*)[3]`.
            '(' if follows_space && !rest.starts_with(')') => {
                self.put_qualifiers();
                self.open(mark);
            }
            '(' | '<' => self.open(mark),
            '>' if self.level.bracket == Some('<') => self.close('>'),
            ')' => self.close_parenthesis(rest),
            ',' => self.next_item(),
            '*' | '&' | '[' => {
                self.put_qualifiers();
                self.spelling.atoms.push(Atom::Character(mark));
            }
            _ if ELLIPSIS.starts_with(mark) => self.ellipsis(),
            _ => self.spelling.atoms.push(Atom::Character(mark)),
        }
    }

    fn put_qualifiers(&mut self) {
        self.spelling.atoms.append(&mut self.level.item.qualifiers);
    }

    fn ellipsis(&mut self) {
        if !self.level.item.has_placeholder {
            return self.spelling.atoms.push(Atom::Gap);
        }
        self.spelling.atoms.truncate(self.level.item.start);
        self.level.item.qualifiers.clear();
        self.drop_last_comma();
        self.spelling.atoms.push(Atom::Pack);
        self.level.item.start = self.end() - 1;
    }

    /// An empty pack leaves one behind.
    fn drop_last_comma(&mut self) {
        let atoms = &mut self.spelling.atoms;
        atoms.pop_if(|last| *last == Atom::Character(','));
    }

    fn open(&mut self, bracket: char) {
        if self.outer_levels.is_empty() && bracket == '<' {
            self.spelling.arguments.clear();
        }
        let start = self.end();
        if bracket != SILENT_BRACKET {
            self.spelling.atoms.push(Atom::Character(bracket));
        }
        let inner = Level {
            bracket: Some(bracket),
            start,
            item: Item {
                start: self.end(),
                ..Item::default()
            },
        };
        let outer = std::mem::replace(&mut self.level, inner);
        self.outer_levels.push(outer);
    }

    fn end_item(&mut self) {
        self.put_qualifiers();
        if self.outer_levels.len() == 1 && self.level.bracket == Some('<') {
            let argument = self.level.item.start - usize::from(self.level.item.is_address);
            self.spelling.arguments.push(argument..self.end());
        }
    }

    fn next_item(&mut self) {
        self.end_item();
        if !self.is_item_empty() {
            self.push(",");
        }
        self.level.item = Item {
            start: self.end(),
            ..Item::default()
        };
    }

    fn close(&mut self, bracket: char) {
        self.end_item();
        if self.is_item_empty() {
            self.drop_last_comma();
        }
        if self.level.bracket != Some(SILENT_BRACKET) {
            self.spelling.atoms.push(Atom::Character(bracket));
        }
        self.leave_level();
    }

    fn leave_level(&mut self) {
        if let Some(mut outer) = self.outer_levels.pop() {
            outer.item.has_placeholder |= self.level.item.has_placeholder;
            self.level = outer;
        }
    }

    fn close_parenthesis(&mut self, rest: &str) {
        // What is still open was a comparison.
        while self.level.bracket == Some('<') {
            self.leave_level();
        }
        let Level { start, bracket, .. } = self.level;
        self.close(')');
        self.has_own_parameters |= self.outer_levels.is_empty();

        let is_cast = rest.starts_with(|next: char| next == '-' || next.is_ascii_digit());
        if is_cast {
            self.omit_from(start, OmittedBy::Shorteners);
        } else if rest.starts_with('#') {
            let number_length = rest.find(';').map_or(0, |last| last + 1);
            let lambda = start..=self.end() + number_length;
            self.spelling.lambdas.push(lambda);
        } else if self.level.item.is_address && bracket == Some('(') {
            self.omit_from(start, OmittedBy::Demanglers);
        }
    }

    fn finish(self) -> Spelling {
        let mut spelling = self.spelling;
        let atoms = &spelling.atoms;
        spelling.is_whole = self.has_own_parameters
            && self.outer_levels.is_empty()
            && atoms.last() == Some(&Atom::Character(')'))
            && !atoms.contains(&Atom::Gap);

        // A pack or a dropped comma may have taken the place of what was marked.
        let length = atoms.len();
        spelling.omissions.retain(|(part, _)| part.end <= length);
        spelling.omissions.sort_by_key(|(part, _)| part.start);
        spelling
    }
}
