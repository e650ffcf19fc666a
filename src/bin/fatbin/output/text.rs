//! Numbers for people, and the escaping that keeps text from a file text wherever it is put.

use std::borrow::Cow;

use anyhow::{Context, Result};
use fatbinkit::internal::with_commas;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `812 B`, `4.2 kB`, `518 MB`.
pub fn size(bytes: u64) -> String {
    let (mut value, mut unit) = (bytes as f64, "B");
    for larger in ["kB", "MB", "GB", "TB"] {
        if value >= 999.5 {
            (value, unit) = (value / 1000.0, larger);
        }
    }
    format!(
        "{value:.*} {unit}",
        usize::from(unit != "B" && value < 99.95)
    )
}

/// Reads `512`, `64k`, `1.5 GB` or `2GiB`. kB, MB and GB are powers of 1,000; the rest are powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let (number, unit) = text.split_at(
        text.find(|c: char| c.is_ascii_alphabetic())
            .unwrap_or(text.len()),
    );
    let power = |letter: &str| {
        ["", "k", "m", "g", "t"]
            .iter()
            .position(|known| *known == letter)
    };
    let scale = match unit.strip_suffix('b').filter(|_| !unit.ends_with("ib")) {
        Some(letter) => power(letter).map(|power| 1000f64.powi(power as i32)),
        None => power(unit.trim_end_matches("ib")).map(|power| 1024f64.powi(power as i32)),
    };
    let number = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0);
    Ok(number
        .zip(scale)
        .map(|(number, scale)| number * scale)
        .context("expected a size such as 4096, 500MB or 2GiB")? as u64)
}

/// `1 image`, `3,101 images`.
pub fn count(number: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        with_commas(number as u64),
        if number == 1 { "" } else { "s" }
    )
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// The first few items, and how many more there are.
pub fn join_truncated<S: AsRef<str>>(items: impl IntoIterator<Item = S>, shown: usize) -> String {
    let mut items = items.into_iter();
    let first = items
        .by_ref()
        .take(shown)
        .map(|item| item.as_ref().to_owned())
        .collect::<Vec<_>>()
        .join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {} more", with_commas(more as u64)),
    }
}

/// A value for a table, or a dash when it is unknown.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// Control characters, and those that reorder or break a line.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn replace<'a>(
    text: &'a str,
    is_special: impl Fn(char) -> bool,
    escape: impl Fn(char) -> String,
) -> Cow<'a, str> {
    if !text.contains(&is_special) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| {
            if is_special(c) {
                escape(c)
            } else {
                c.to_string()
            }
        })
        .collect()
}

fn is_plain_ascii(text: &str) -> bool {
    // Without an early exit, this loop is vectorised.
    text.bytes().fold(true, |is_plain, byte| {
        is_plain & (b' '..=b'~').contains(&byte)
    })
}

pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text) {
        return Cow::Borrowed(text);
    }
    replace(text, is_unprintable, |c| {
        if c.is_ascii() {
            format!("\\x{:02x}", c as u32)
        } else {
            c.escape_unicode().to_string()
        }
    })
}

/// Writes the characters that `is_special` picks as `\u` escapes. They can only be inside the JSON's strings.
pub fn escape_json(json: &str, is_special: fn(char) -> bool) -> Cow<'_, str> {
    if is_plain_ascii(json) && !is_special('<') {
        return Cow::Borrowed(json);
    }
    replace(json, is_special, |c| format!("\\u{:04x}", c as u32))
}

pub fn markdown(text: &str) -> String {
    let text: Vec<char> = printable(text).chars().collect();
    let is_in_word = |at: usize| {
        at > 0
            && text[at - 1].is_alphanumeric()
            && text.get(at + 1).is_some_and(|next| next.is_alphanumeric())
    };
    let escape = |(at, &c): (usize, &char)| match c {
        '_' if is_in_word(at) => c.to_string(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.iter().enumerate().map(escape).collect()
}

pub fn xml(text: &str) -> String {
    replace(
        &printable(text),
        |c| "&<>\"'".contains(c),
        |c| format!("&#{};", c as u32),
    )
    .into_owned()
}

/// For the message of a GitHub Actions command, or with `is_property` for one of its properties.
pub fn github(text: &str, is_property: bool) -> String {
    replace(
        &printable(text),
        |c| c == '%' || (is_property && ":,".contains(c)),
        |c| format!("%{:02X}", c as u32),
    )
    .into_owned()
}

/// One component of a file name that is safe on every system.
pub fn file_name(text: &str) -> String {
    let safe = text.chars().map(|c| {
        if c.is_ascii_alphanumeric() || "._+-".contains(c) {
            c
        } else {
            '_'
        }
    });
    let name = safe.take(120).collect::<String>().replace("..", "_");
    let name = name.trim_start_matches(['.', '-']).trim_end_matches('.');
    let stem = name
        .split('.')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let is_device = matches!(
        stem.trim_end_matches(|c: char| c.is_ascii_digit()),
        "" | "con" | "prn" | "aux" | "nul" | "com" | "lpt"
    );
    if is_device {
        format!("_{name}")
    } else {
        name.into()
    }
}

/// Cuts the middle out of `text` so that it takes `width` columns.
pub fn shorten(text: &str, width: usize) -> String {
    fn fitting(
        characters: impl Iterator<Item = char>,
        mut room: usize,
    ) -> impl Iterator<Item = char> {
        characters.take_while(move |c| {
            room.checked_sub(c.width().unwrap_or(0))
                .map(|left| room = left)
                .is_some()
        })
    }
    if text.width() <= width {
        return text.into();
    }
    let start: String = fitting(text.chars(), width / 2).collect();
    let end: Vec<char> = fitting(text.chars().rev(), width.saturating_sub(width / 2 + 1)).collect();
    format!("{start}…{}", end.iter().rev().collect::<String>())
}

/// Breaks a line at spaces. Later lines are indented like the first, and by two more if that is indented at all.
pub fn wrap(line: &str, width: Option<usize>) -> String {
    let Some(width) = width.filter(|&width| line.width() > width) else {
        return line.into();
    };
    let indent = line.len() - line.trim_start_matches(' ').len();
    let hanging = if indent > 0 { indent + 2 } else { 0 };
    let lines = wrap_words(&line[indent..], width.saturating_sub(hanging));
    format!(
        "{}{}",
        &line[..indent],
        lines.join(&format!("\n{}", " ".repeat(hanging)))
    )
}

pub fn wrap_words(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines
            .last_mut()
            .filter(|line| line.width() + 1 + word.width() <= width)
        {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(shorten(word, width)),
        }
    }
    lines
}

/// Text from a file for a terminal, with its line breaks and tabs.
pub fn printable_lines(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    replace(
        &text,
        |c| is_unprintable(c) && !matches!(c, '\n' | '\t'),
        |c| printable(&c.to_string()).into_owned(),
    )
    .into_owned()
}
