//! Strings, without what only says where the source was compiled.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes;

/// A string without the directories of source files, and without any `FILE:LINE`. Text such as
/// `n/box.h` may be an expression, so a directory must start at the root or with a dot.
pub(super) fn without_paths(string: &[u8]) -> Cow<'_, [u8]> {
    static PATH: LazyLock<bytes::Regex> = LazyLock::new(|| {
        let word = r"[\w.+~@-]";
        let path = r"[\w./\\+~@-]";
        let suffix = r"\.(?:cu|cuh|hip|c|cc|cpp|cxx|h|hh|hpp|hxx|inl|inc)";
        let root = r"(?:[A-Za-z]:|\.{0,2})[/\\]";
        // Nothing that follows a `%` starts a path: it is a conversion.
        let before = r#"(?<before>^|(?:^|[^%])[\s\x00"'`(\[<=,:])"#;
        let alone = format!(r"^{root}(?:[^%:\n\x00]*[/\\])?(?<alone>{word}+{suffix}\x00)$");
        let with_line = format!(r"(?:{root})?{path}+{suffix}(?<colon>:)[0-9]+");
        let with_directory = format!(r"{root}(?:{path}*[/\\])?(?<base>{word}+{suffix})\b");
        let pattern = format!("(?-u){alone}|{before}(?:{with_line}|{with_directory})");
        bytes::Regex::new(&pattern).expect("the pattern is valid")
    });
    PATH.replace_all(string, &b"${before}${alone}${colon}${base}"[..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_leave_a_string_and_the_rest_stays() {
        for (string, stable) in [
            ("/my build/k.cuh\0", "k.cuh\0"),
            ("C:\\my build\\k.cu\0", "k.cu\0"),
            ("at k.cu:12: bad %d\0", "at :: bad %d\0"),
            ("/src/k.cu:12\0", ":\0"),
            ("in ../src/k.h, bad\0", "in k.h, bad\0"),
            ("shape.h\0", "shape.h\0"),
            ("%d/dims.h\n\0", "%d/dims.h\n\0"),
            ("% d/dims.h:1\0", "% d/dims.h:1\0"),
            ("n/img.h = %d\0", "n/img.h = %d\0"),
            ("box.h = %d\0", "box.h = %d\0"),
        ] {
            assert_eq!(without_paths(string.as_bytes()), stable.as_bytes());
        }
    }
}
