//! Numbers and lists for people.

use fatbinkit::text::join_truncated;

/// `812 B`, `4.2 kB`, `518 MB`.
pub fn size(bytes: u64) -> String {
    // A listing has thousands of sizes, so this uses neither fractions nor `format!`.
    let [mut whole, mut tenth] = [itoa::Buffer::new(); 2];
    if bytes < 1000 {
        return [whole.format(bytes), " B"].concat();
    }
    let count_of = |step: u64| bytes.saturating_add(step / 2) / step;
    let mut unit = "kB";
    let mut unit_size = 1000;
    for larger in ["MB", "GB", "TB"] {
        if count_of(unit_size) >= 1000 {
            unit = larger;
            unit_size *= 1000;
        }
    }
    let tenths = count_of(unit_size / 10);
    if tenths < 1000 {
        [
            whole.format(tenths / 10),
            ".",
            tenth.format(tenths % 10),
            " ",
            unit,
        ]
        .concat()
    } else {
        [whole.format(count_of(unit_size)), " ", unit].concat()
    }
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A value for a table, or a dash when it is unknown.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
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

    #[test]
    fn a_size_is_rounded_half_up_whatever_its_unit() {
        assert_eq!(
            [0, 1149, 1150, 1250, 518_137_633, u64::MAX].map(size),
            ["0 B", "1.1 kB", "1.2 kB", "1.3 kB", "518 MB", "18446744 TB"]
        );
    }
}
