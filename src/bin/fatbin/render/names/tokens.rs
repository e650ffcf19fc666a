//! A C++ name as words, brackets and punctuation, and its text with some of them left out.

const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)::";
/// Names that generators make, as in cuBLAS, list their parameters between underscores.
const LONGEST_WHOLE_WORD: usize = 40;
/// The first part of such a name is at least this long, so that it says something.
const SHORTEST_STEM: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A type, a function or a value: `unsigned long`, `Gemm`, `128`.
    Word,
    /// A namespace or a class, with its `::`.
    Qualifier,
    Open,
    Close,
    Comma,
    /// The `::` after a bracket.
    Scope,
}

pub(super) struct Token<'a> {
    pub text: &'a str,
    pub kind: Kind,
    /// How many brackets are around it.
    pub depth: usize,
    /// The innermost of them, by the index of its opening token. A closing token has its own.
    pub bracket: Option<usize>,
    /// How many commas come before it in that bracket.
    pub argument: usize,
}

pub(super) struct Name<'a> {
    /// Without the return type.
    pub tokens: Vec<Token<'a>>,
    /// The index at which the function's parameters open, or else the number of tokens.
    pub parameters: usize,
}

struct OpenBracket {
    index: usize,
    commas: usize,
}

impl<'a> Name<'a> {
    pub fn parse(name: &'a str) -> Self {
        let mut tokens = Vec::new();
        let mut open: Vec<OpenBracket> = Vec::new();
        let mut rest = without_return_type(name).trim_start();
        while !rest.is_empty() {
            let (kind, length) = next_token(rest);
            let (text, after) = rest.split_at(length);
            rest = after.trim_start();

            let bracket = open.last().map(|bracket| bracket.index);
            if kind == Kind::Close {
                open.pop();
            }
            let token = |text| Token {
                text,
                kind,
                depth: open.len(),
                bracket,
                argument: open.last().map_or(0, |bracket| bracket.commas),
            };
            if kind == Kind::Word && text.len() > LONGEST_WHOLE_WORD {
                tokens.extend(parts_of(text.trim_end()).map(token));
            } else {
                tokens.push(token(text.trim_end()));
            }
            match (kind, open.last_mut()) {
                (Kind::Comma, Some(bracket)) => bracket.commas += 1,
                (Kind::Open, _) => open.push(OpenBracket {
                    index: tokens.len() - 1,
                    commas: 0,
                }),
                _ => {}
            }
        }
        let parameters = match tokens.last() {
            Some(last) if last.text == ")" && last.depth == 0 => last.bracket,
            _ => None,
        };
        Self {
            parameters: parameters
                .filter(|&start| start > 0)
                .unwrap_or(tokens.len()),
            tokens,
        }
    }

    /// The tokens at `kept`, with an ellipsis for each run of others. Qualifiers and the parameter
    /// list leave none.
    pub fn text_of(&self, kept: &[usize]) -> String {
        let is_shown = self.with_punctuation(kept);
        let end = if is_shown.get(self.parameters) == Some(&true) {
            self.tokens.len()
        } else {
            self.parameters
        };
        let mut text = String::new();
        for (token, is_shown) in self.tokens[..end].iter().zip(is_shown) {
            match token.kind {
                Kind::Comma if is_shown => text += ", ",
                _ if is_shown => text += token.text,
                Kind::Qualifier => {}
                _ if text.ends_with('…') => {}
                _ => text.push('…'),
            }
        }
        text
    }

    /// Adds the outermost brackets, the mates of kept ones, and the marks beside kept words.
    fn with_punctuation(&self, kept: &[usize]) -> Vec<bool> {
        let tokens = &self.tokens;
        let mut is_shown = vec![false; tokens.len()];
        for &index in kept {
            is_shown[index] = true;
        }
        let shows_parameters = kept.iter().any(|&index| index >= self.parameters);
        for (index, token) in tokens.iter().enumerate() {
            is_shown[index] |= match token.kind {
                Kind::Open => token.depth == 0 && (index < self.parameters || shows_parameters),
                Kind::Close => token.bracket.is_some_and(|open| is_shown[open]),
                _ => false,
            };
        }
        for (index, token) in tokens.iter().enumerate() {
            if !matches!(token.kind, Kind::Comma | Kind::Scope) {
                continue;
            }
            let follows_shown = index > 0 && is_shown[index - 1];
            let next = (index + 1..tokens.len()).find(|&next| tokens[next].kind != Kind::Qualifier);
            let precedes_shown = next.is_some_and(|next| is_shown[next]);
            let is_in_shown_list =
                token.kind == Kind::Comma && token.bracket.is_some_and(|open| is_shown[open]);
            is_shown[index] = if is_in_shown_list {
                follows_shown || precedes_shown
            } else {
                follows_shown && precedes_shown
            };
        }
        is_shown
    }
}

fn parts_of(word: &str) -> impl Iterator<Item = &str> {
    let mut ends = word.match_indices('_').map(|(position, _)| position + 1);
    let stem_length = ends.find(|&end| end >= SHORTEST_STEM);
    let (stem, rest) = word.split_at(stem_length.unwrap_or(word.len()));
    std::iter::once(stem).chain(rest.split_inclusive('_'))
}

/// What follows the last space outside brackets, before the parameters.
fn without_return_type(name: &str) -> &str {
    let mut start = 0;
    let mut depth = 0usize;
    for (position, character) in name.char_indices() {
        match character {
            '(' if depth == 0 && !name[position..].starts_with(ANONYMOUS_NAMESPACE) => {
                return &name[start..];
            }
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            ' ' if depth == 0 => start = position + 1,
            _ => {}
        }
    }
    name
}

/// The kind and the length of the token that starts `text`.
fn next_token(text: &str) -> (Kind, usize) {
    if text.starts_with(ANONYMOUS_NAMESPACE) {
        return (Kind::Qualifier, ANONYMOUS_NAMESPACE.len());
    }
    match text.as_bytes() {
        [b'<' | b'(' | b'{', ..] => (Kind::Open, 1),
        [b'>' | b')' | b'}', ..] => (Kind::Close, 1),
        [b',', ..] => (Kind::Comma, 1),
        [b':', b':', ..] => (Kind::Scope, 2),
        [b':', ..] => (Kind::Scope, 1),
        _ => {
            let end = text.find(['<', '(', '{', '>', ')', '}', ',', ':']);
            match end {
                Some(end) if text[end..].starts_with("::") => (Kind::Qualifier, end + 2),
                _ => (Kind::Word, end.unwrap_or(text.len())),
            }
        }
    }
}
