//! Making text fit a number of columns.

use fatbinkit::demangle;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// How deep template arguments are shown, at most, in a name that is too long.
const DEEPEST_TEMPLATE: usize = 3;

pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.width()
    }
}

/// Cuts the middle out of `text`.
pub fn cut_middle(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    let start: String = take_columns(text.chars(), columns / 2)
        .into_iter()
        .collect();
    let end = take_columns(text.chars().rev(), columns.saturating_sub(columns / 2 + 1));
    format!("{start}…{}", end.into_iter().rev().collect::<String>())
}

fn take_columns(characters: impl Iterator<Item = char>, columns: usize) -> Vec<char> {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    characters.take_while(fits).collect()
}

/// Shortens a C++ name. It loses its parameters, then template arguments, then namespaces.
pub fn cpp_name(name: &str, columns: usize) -> String {
    if width(name) <= columns {
        return name.into();
    }
    let bare = demangle::collapse(name.strip_prefix("void ").unwrap_or(name), 0, ['(', ')']);
    let mut collapsed = String::new();
    for depth in (0..=DEEPEST_TEMPLATE).rev() {
        collapsed = demangle::collapse(&bare, depth, ['<', '>']);
        if width(&collapsed) <= columns {
            return collapsed;
        }
    }
    for (position, _) in collapsed.match_indices("::") {
        let tail = format!("…{}", &collapsed[position..]);
        if width(&tail) <= columns {
            return tail;
        }
    }
    cut_middle(collapsed.rsplit("::").next().unwrap_or_default(), columns)
}

/// A mangled name, as prose mentions it.
pub fn kernel_name(mangled: &str, columns: usize) -> String {
    cpp_name(&demangle::without_parameters(mangled), columns)
}

/// Breaks a line at spaces. If it is indented, later lines are indented by two more.
pub fn wrap(line: &str, columns: Option<usize>) -> String {
    let Some(columns) = columns.filter(|&columns| width(line) > columns) else {
        return line.into();
    };
    let text = line.trim_start_matches(' ');
    let indent = &line[..line.len() - text.len()];
    let hanging = if indent.is_empty() {
        String::new()
    } else {
        format!("{indent}  ")
    };
    let lines = wrap_words(text, columns.saturating_sub(hanging.len()));
    format!("{indent}{}", lines.join(&format!("\n{hanging}")))
}

/// Breaks a path after its separators, and loses none of them.
pub fn wrap_path(path: &str, columns: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for part in path.split_inclusive(['/', '\\', '!']) {
        match lines.last_mut() {
            Some(line) if width(line) + width(part) <= columns => line.push_str(part),
            _ => lines.push(part.to_owned()),
        }
    }
    lines.join("\n")
}

pub fn wrap_words(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if width(line) + 1 + width(word) <= columns => {
                line.push(' ');
                line.push_str(word);
            }
            // A word that is too long overflows. It may be a path, which must be copied whole.
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_loses_its_parameters_before_its_template_arguments() {
        let name = "void ns::scale<float>(float const*, float*, int)";
        assert_eq!(cpp_name(name, 20), "ns::scale<float>(…)");
        assert_eq!(cpp_name(name, 15), "ns::scale<…>(…)");
    }

    #[test]
    fn a_wrapped_path_keeps_every_separator() {
        assert_eq!(wrap_path("/dist/p.whl!p/k.so", 8), "/dist/\np.whl!p/\nk.so");
    }

    #[test]
    fn a_path_in_a_sentence_is_never_cut() {
        assert_eq!(wrap("Wrote a/long/path.", Some(8)), "Wrote\na/long/path.");
    }

    #[test]
    fn wide_characters_count_as_two_columns() {
        assert_eq!(cut_middle("一二三四五六", 7), "一…六");
    }
}
