//! Ruling a name out without demangling it.
//!
//! A mangled name holds each identifier of the source as it is. So a word that no demangler makes
//! up can be in the demangled name only if it is in the mangled one.

use regex_syntax::hir::HirKind;

/// Every word that a demangler prints where the mangled name has a code.
const MADE_UP_WORDS: &str = "\
    T TLS VTT _Accum _BitInt _Complex _Float _Fract _Imaginary _Sat __bf __float __int __restrict \
    __vector _t abi alignof allocator anonymous argument auto basic_iostream basic_istream \
    basic_ostream basic_string bfloat block bool char_traits class clone co_await complex \
    const_cast construction constructors covariant decimal decltype default delete destructors \
    double dynamic_cast enum false float for friend function global guard half imaginary \
    initialization instance invocation java keyed lambda literal long namespace new noexcept non \
    nullptr_t offset operator override parm reference reinterpret_cast resource return short \
    sizeof static_cast std struct template temporary this throw thunk to transaction true typeid \
    typeinfo typename ull union unnamed unsigned variable virtual void volatile vtable wchar_t \
    wrapper x";

/// Words that the mangled form of every matching name contains.
#[derive(Clone, Debug, Default)]
pub(super) struct RequiredWords(Vec<String>);

impl RequiredWords {
    /// For the names that hold all of `text`.
    pub fn of_text(text: &str) -> Self {
        let from_source = words(text).filter(|word| is_from_source(word));
        let mut required: Vec<_> = from_source.map(str::to_owned).collect();
        // The longest is the most likely to rule a name out.
        required.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        required.dedup();
        Self(required)
    }

    /// For the names that `regex` matches.
    pub fn of_regex(regex: &str) -> Self {
        let Ok(syntax) = regex_syntax::parse(regex) else {
            return Self::default();
        };
        let parts = match syntax.kind() {
            HirKind::Concat(parts) => &parts[..],
            _ => std::slice::from_ref(&syntax),
        };
        let mut literals = Vec::new();
        for part in parts {
            if let HirKind::Literal(literal) = part.kind() {
                literals.push(String::from_utf8_lossy(&literal.0));
            }
        }
        Self::of_text(&literals.join(" "))
    }

    pub fn are_in(&self, mangled: &str) -> bool {
        self.0.iter().all(|word| mangled.contains(word.as_str()))
    }
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The identifiers, keywords and numbers in `text`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character))
        .filter(|word| !word.is_empty())
}

/// A word may be cut at either end, and a demangler adds numbers to its own, as in `_Float16`.
fn is_from_source(word: &str) -> bool {
    word.split(|character: char| character.is_ascii_digit())
        .any(|letters| !MADE_UP_WORDS.contains(letters))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sources_own_words_are_required() {
        let text = "void c10::scale<unsigned long, 3ul>(const T1 *, std::nullptr_t, _Float16)";
        assert_eq!(RequiredWords::of_text(text).0, ["scale"]);
    }

    #[test]
    fn a_regex_requires_only_what_every_match_holds() {
        assert_eq!(
            RequiredWords::of_regex("^flash_(fwd|bwd).*Half<s?").0,
            ["flash_", "Half"]
        );
        assert!(RequiredWords::of_regex("gemm|softmax").0.is_empty());
        assert!(RequiredWords::of_regex("(?i)gemm").0.is_empty());
    }
}
