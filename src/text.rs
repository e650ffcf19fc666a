//! Numbers, lists and sizes as this crate's messages write them, and text as people save it.

use std::path::Path;

use crate::error::{Error, Result};
pub use crate::location::base_name;

/// Writes a number with thousands separators.
///
/// ```
/// assert_eq!(fatbinkit::text::with_commas(1234567), "1,234,567");
/// ```
pub fn with_commas(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        let digits_left = digits.len() - position;
        if position > 0 && digits_left.is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A number and a noun whose plural ends in `s`: `1 image`, `3,101 images`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", with_commas(number as u64))
}

/// Joins the first `shown` items with commas, and says how many more there are.
///
/// ```
/// assert_eq!(fatbinkit::text::join_truncated(["a", "b", "c"], 2), "a, b and 1 more");
/// ```
pub fn join_truncated(items: impl IntoIterator<Item = impl ToString>, shown: usize) -> String {
    let mut items = items.into_iter();
    let mut first = Vec::new();
    for item in items.by_ref().take(shown) {
        first.push(item.to_string());
    }
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {} more", first.join(", "), with_commas(more as u64)),
    }
}

/// Reads a size in bytes. `kB`, `MB` and `GB` are powers of 1,000, and `k`, `M` and `MiB` of 1,024.
///
/// ```
/// assert_eq!(fatbinkit::text::parse_size("1.5 kB")?, 1500);
/// assert_eq!(fatbinkit::text::parse_size("64k")?, 65536);
/// # Ok::<(), fatbinkit::Error>(())
/// ```
pub fn parse_size(text: &str) -> Result<u64> {
    let invalid = || Error::invalid("expected a size such as 4096, 500MB or 2GiB");
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let unit_start = text
        .find(|c: char| c.is_ascii_alphabetic())
        .unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_start);

    let (prefix, base): (&str, f64) = match (unit.strip_suffix("ib"), unit.strip_suffix('b')) {
        (Some(prefix), _) => (prefix, 1024.0),
        (None, Some(prefix)) => (prefix, 1000.0),
        (None, None) => (unit, 1024.0),
    };
    let power = match prefix {
        "" => 0,
        "k" => 1,
        "m" => 2,
        "g" => 3,
        "t" => 4,
        _ => return Err(invalid()),
    };
    match number.trim().parse::<f64>() {
        Ok(number) if number >= 0.0 => Ok((number * base.powi(power)) as u64),
        _ => Err(invalid()),
    }
}

/// Reads a text file. It is UTF-8, unless a byte-order mark says that it is UTF-16.
pub fn read_file(path: &Path) -> Result<String> {
    let bytes =
        std::fs::read(path).map_err(|error| Error::io("cannot be read", error).in_path(path))?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_and_binary_units_differ() {
        assert_eq!(parse_size("2GB"), Ok(2_000_000_000));
        assert_eq!(parse_size("2GiB"), Ok(2 << 30));
        assert_eq!(parse_size("1_024 b"), Ok(1024));
    }

    #[test]
    fn other_text_is_no_size() {
        for text in ["", "-1", "MB", "5 parsecs"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
