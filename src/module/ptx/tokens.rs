//! Splitting PTX into tokens.

use memchr::{memchr2, memmem};

use crate::bytes;

/// Words, strings and single marks, without comments.
///
/// A dot starts a new word, except inside a number: `ld.shared` is two tokens, and `8.0` is one.
#[derive(Clone)]
pub(crate) struct Tokens<'a> {
    text: &'a [u8],
    pub position: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text: bytes::until_nul(text),
            position: 0,
        }
    }

    pub fn peek(&self) -> Option<&'a [u8]> {
        self.clone().next()
    }

    /// Takes the next token if it is `token`.
    pub fn accept(&mut self, token: &[u8]) -> bool {
        self.peek() == Some(token) && self.next().is_some()
    }

    /// After `.loc`: `1 2 3, function_name LABEL+4, inlined_at 1 2 3` has no semicolon.
    pub fn skip_source_location(&mut self) {
        while let Some([b'0'..=b'9', ..] | b"," | b"+" | b"inlined_at" | b"function_name") =
            self.peek()
        {
            if self.next() == Some(b"function_name") {
                let _label = self.next();
            }
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        while let Some(length) = blank_length(&self.text[self.position..]) {
            self.position += length;
        }
        let rest = &self.text[self.position..];
        let length = token_length(rest)?;
        self.position += length;
        Some(&rest[..length])
    }
}

/// The length of the white space or the comment that starts `text`.
fn blank_length(text: &[u8]) -> Option<usize> {
    match text {
        [first, ..] if first.is_ascii_whitespace() => Some(1),
        [b'/', b'/', ..] => Some(memchr2(b'\n', b'\r', text).unwrap_or(text.len())),
        [b'/', b'*', inside @ ..] => match memmem::find(inside, b"*/") {
            Some(length) => Some(length + "/**/".len()),
            None => Some(text.len()),
        },
        _ => None,
    }
}

fn token_length(text: &[u8]) -> Option<usize> {
    let (&first, rest) = text.split_first()?;
    let rest_length = match first {
        b'"' => match memchr2(b'"', b'\n', rest) {
            Some(closing_quote) => closing_quote + 1,
            None => rest.len(),
        },
        b'0'..=b'9' => rest
            .iter()
            .take_while(|&&byte| is_in_word(byte) || byte == b'.')
            .count(),
        _ if first == b'.' || is_in_word(first) => {
            rest.iter().take_while(|&&byte| is_in_word(byte)).count()
        }
        _ => 0,
    };
    Some(1 + rest_length)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_vanish_except_inside_strings() {
        let tokens: Vec<_> = Tokens::new(b"ld.u32 /* a */ \"/*{\" // b\n8.0;")
            .map(bytes::text)
            .collect();
        assert_eq!(tokens, ["ld", ".u32", "\"/*{\"", "8.0", ";"]);
    }
}
