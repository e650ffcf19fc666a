//! How much work a mangled name can cost.
//!
//! The demangler backtracks. Where two readings are possible it tries both, so a malformed name
//! takes twice as long for each such place that the fault lies inside. One pass over the name
//! counts those places, so that the decision to demangle never depends on the machine's load.

/// Real names stay far below this: most of their nesting has only one reading.
const MOST_DOUBLINGS: usize = 12;

/// Something that an `E` closes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    Unambiguous,
    /// The arguments of a template that is named by a back-reference or a parameter.
    Ambiguous,
    /// `L` starts a literal or a local name, so it is ambiguous too.
    Literal,
}

pub(super) fn is_affordable(mangled: &str) -> bool {
    let mut open = Vec::new();
    let mut rest = mangled.as_bytes();
    while let Some((&code, after)) = rest.split_first() {
        rest = match code {
            b'0'..=b'9' => skip_number_or_identifier(rest, open.last()),
            b'S' | b'T' | b'A' => skip_reference(after, &mut open),
            b'E' => {
                open.pop();
                after
            }
            b'L' => {
                open.push(Bracket::Literal);
                after
            }
            b'I' | b'J' | b'N' | b'X' | b'F' | b'Z' => {
                open.push(Bracket::Unambiguous);
                after
            }
            _ => after,
        };
        let opened_ambiguity = matches!(code, b'S' | b'T' | b'L');
        if opened_ambiguity && doublings(&open) > MOST_DOUBLINGS {
            return false;
        }
    }
    true
}

fn doublings(open: &[Bracket]) -> usize {
    open.iter()
        .filter(|bracket| **bracket != Bracket::Unambiguous)
        .count()
}

/// Digits are a literal's value if they end it, and otherwise the length of an identifier.
fn skip_number_or_identifier<'a>(text: &'a [u8], inside: Option<&Bracket>) -> &'a [u8] {
    let digit_count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(digit_count);
    if inside == Some(&Bracket::Literal) && rest.starts_with(b"E") {
        return rest;
    }
    let length = String::from_utf8_lossy(digits)
        .parse()
        .unwrap_or(usize::MAX);
    // A length that runs past the end is no identifier, and the parser tries other readings.
    rest.get(length..).unwrap_or(rest)
}

/// Skips the `2_` of `S2_`, `T2_` or `A2_`, and opens the template arguments that follow it.
fn skip_reference<'a>(text: &'a [u8], open: &mut Vec<Bracket>) -> &'a [u8] {
    let is_index = |byte: &&u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    let index_length = text.iter().take_while(is_index).count();
    let rest = match text {
        // A standard abbreviation, such as `Sa` for std::allocator.
        [b'a'..=b'z', rest @ ..] => rest,
        _ => text[index_length..].strip_prefix(b"_").unwrap_or(text),
    };
    match rest.strip_prefix(b"I") {
        Some(arguments) => {
            open.push(Bracket::Ambiguous);
            arguments
        }
        None => rest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_back_references_are_too_much_work() {
        assert!(!is_affordable(&format!("_Z1f{}0", "IS_".repeat(30))));
    }

    #[test]
    fn the_name_that_the_fuzzer_found_is_too_much_work() {
        assert!(!is_affordable(include_str!(
            "../../tests/fixtures/fuzz/slow_name"
        )));
    }

    #[test]
    fn references_and_literals_side_by_side_cost_nothing() {
        assert!(is_affordable(&format!(
            "_Z1fI{}Ev",
            "S_IiELi128E".repeat(100)
        )));
    }
}
