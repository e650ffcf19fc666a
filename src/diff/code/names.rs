//! Symbol names, without what only says where, or in which file, the source was compiled.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// How the names begin that compilers give to strings, tables and other things without one.
const LITERAL_PREFIXES: &[&str] = &[
    "$",
    ".str",
    ".L",
    "__unnamed_",
    "__const.",
    "__const_$_",
    "__cudart_",
    "__hip_cuid_",
    "__func__",
    "__FUNCTION__",
    "__PRETTY_FUNCTION__",
    "constinit",
    "switch.table",
    "switch_$_table",
];

pub(super) fn is_literal(name: &[u8]) -> bool {
    LITERAL_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// Whether it is one of the empty objects that libcu++ and Thrust leave in every source file.
pub(super) fn is_tag(name: &[u8], size: u64, is_all_zeros: bool) -> bool {
    size == 1 && is_all_zeros && memchr::memmem::find(name, b"_INTERNAL_").is_some()
}

/// A mangled name without the hashes of anonymous namespaces and of internal linkage.
pub(in crate::diff) fn mangled_without_hashes(name: &str) -> Cow<'_, str> {
    // A length, and then the start of the identifier that has it.
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(__nv_static_)([0-9]{1,3})_|([0-9]{2,3})(_INTERNAL_|_GLOBAL__N_)|\.(?:intern|static)\.[0-9a-f]+";
        Regex::new(pattern).expect("the pattern is valid")
    });

    let mut stable = String::new();
    let mut rest = name;
    while let Some(found) = MARKER.captures(rest) {
        let whole = found.get_match();
        let (kept_end, marker, end) = match (found.get(2), found.get(3), found.get(4)) {
            (Some(length), ..) => {
                let length: usize = length.as_str().parse().unwrap_or_default();
                (whole.start(), "", whole.end() + length + 1)
            }
            (_, Some(digits), Some(marker)) => {
                let (digit_count, length) =
                    identifier_length(digits.as_str(), &rest[marker.end()..], marker.len());
                (
                    marker.start() - digit_count,
                    marker.as_str(),
                    marker.start() + length,
                )
            }
            _ => (whole.start(), "", whole.end()),
        };
        let Some(after) = rest.get(end.max(whole.end())..) else {
            break;
        };
        stable += &rest[..kept_end];
        stable += marker;
        rest = after;
    }
    if rest.len() == name.len() {
        name.into()
    } else {
        (stable + rest).into()
    }
}

/// How many of `digits` are an identifier's length, and that length. The first of three digits may
/// end the name before, as in `3c10`. nvcc's hashes state the length of a file name that they hold.
fn identifier_length(digits: &str, hash: &str, marker_length: usize) -> (usize, usize) {
    let file_name_length = hash.trim_start_matches('_').split('_').nth(1);
    let file_name_length: usize = file_name_length
        .and_then(|length| length.parse().ok())
        .unwrap_or(0);
    let last_two: usize = digits[digits.len() - 2..].parse().unwrap_or_default();
    if last_two > marker_length.saturating_add(file_name_length) {
        (2, last_two)
    } else {
        (digits.len(), digits.parse().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_leave_a_name_and_the_rest_stays() {
        let long_file = format!("_ZN110_GLOBAL__N__4f220917_80_{}_123451fEv", "x".repeat(80));
        for (name, stable) in [
            (
                "_ZN35_GLOBAL__N__4f220917_7_rich_cu_gain6hiddenEPf",
                "_ZN_GLOBAL__N_6hiddenEPf",
            ),
            (
                "_ZN3c1035_GLOBAL__N__4f220917_7_rich_cu_gain1kEv",
                "_ZN3c10_GLOBAL__N_1kEv",
            ),
            (
                "_ZN33_INTERNAL_4f220917_7_rich_cu_gain1fEv",
                "_ZN_INTERNAL_1fEv",
            ),
            (
                "__nv_static_24__4f220917_7_rich_cu_gain__Z2swPdi",
                "_Z2swPdi",
            ),
            (
                "_ZN12_GLOBAL__N_11kEv.intern.4e53adab",
                "_ZN_GLOBAL__N_1kEv",
            ),
            (&long_file, "_ZN_GLOBAL__N_1fEv"),
            ("_Z99_INTERNAL_cut", "_Z99_INTERNAL_cut"),
        ] {
            assert_eq!(mangled_without_hashes(name), stable);
        }
    }
}
