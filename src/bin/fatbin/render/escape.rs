//! Keeping text from a file from acting on a terminal, or on whatever else reads the output.

use std::borrow::Cow;

/// Control characters, and those that reorder or break a line.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

pub(super) fn is_plain_ascii(text: impl AsRef<[u8]>) -> bool {
    // Without an early exit, this loop is vectorised.
    text.as_ref().iter().fold(true, |is_plain, byte| {
        is_plain & (b' '..=b'~').contains(byte)
    })
}

/// Whether a JSON string can hold `text` as it is.
pub fn is_plain_json(text: &str) -> bool {
    is_plain_ascii(text) && memchr::memchr2(b'"', b'\\', text.as_bytes()).is_none()
}

/// `text`, with `escape` applied to each character that `is_special`.
fn replace(
    text: &str,
    is_special: impl Fn(char) -> bool,
    escape: impl Fn(char) -> String,
) -> Cow<'_, str> {
    if !text.contains(&is_special) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_special(c) {
            escaped += &escape(c);
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

fn as_code(c: char) -> String {
    if c.is_ascii() {
        format!("\\x{:02x}", u32::from(c))
    } else {
        c.escape_unicode().to_string()
    }
}

pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return Cow::Borrowed(text);
    }
    replace(text, is_unprintable, as_code)
}

/// The same for a whole text, which keeps its line breaks and tabs.
pub fn printable_lines(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    replace(
        &text,
        |c| is_unprintable(c) && !matches!(c, '\n' | '\t'),
        as_code,
    )
    .into_owned()
}

/// The same for JSON, which allows such characters raw. It keeps its value.
pub fn json_printable(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return Cow::Borrowed(text);
    }
    replace(text, is_unprintable, |c| format!("\\u{:04x}", u32::from(c)))
}

/// For text that is printable already.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for (position, c) in text.char_indices() {
        let is_in_word = || {
            text[..position].ends_with(char::is_alphanumeric)
                && text[position + 1..].starts_with(char::is_alphanumeric)
        };
        match c {
            '_' if is_in_word() => escaped.push(c),
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub fn xml(text: &str) -> String {
    let text = printable(text);
    replace(
        &text,
        |c| "&<>\"'".contains(c),
        |c| format!("&#{};", u32::from(c)),
    )
    .into_owned()
}

/// For a GitHub Actions command, in which the `special` characters have a meaning.
pub fn percent_encode(text: &str, special: &str) -> String {
    let text = printable(text);
    replace(
        &text,
        |c| special.contains(c),
        |c| format!("%{:02X}", u32::from(c)),
    )
    .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_direction_overrides_are_shown_as_codes() {
        assert_eq!(printable("a\x1b[2J\u{202e}é"), "a\\x1b[2J\\u{202e}é");
    }
}
