//! Numbers and lists for people.

use fatbinkit::text::join_truncated;

/// `812 B`, `4.2 kB`, `518 MB`.
pub fn size(bytes: u64) -> String {
    let mut value = bytes as f64;
    let mut unit = "B";
    for larger in ["kB", "MB", "GB", "TB"] {
        // From here on it would round to four digits.
        if value >= 999.5 {
            value /= 1000.0;
            unit = larger;
        }
    }
    let decimals = if unit == "B" || value >= 99.95 { 0 } else { 1 };
    format!("{value:.decimals$} {unit}")
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A value for a table, or a dash when it is unknown.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// All the items, with commas between them.
pub fn join(items: impl IntoIterator<Item = impl ToString>) -> String {
    join_truncated(items, usize::MAX)
}

pub fn strings(items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_never_has_four_digits() {
        assert_eq!(
            [999, 1000, 99_949, 99_950, 999_500].map(size),
            ["999 B", "1.0 kB", "99.9 kB", "100 kB", "1.0 MB"]
        );
    }
}
