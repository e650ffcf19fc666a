//! C++ names in readable form.
//!
//! ```
//! use fatbinkit::demangle;
//!
//! assert_eq!(demangle::full("_Z2kbIfEvPT_"), "void kb<float>(float*)");
//! assert_eq!(demangle::without_parameters("_Z2kbIfEvPT_"), "kb<float>");
//! assert_eq!(demangle::full("not_mangled"), "not_mangled");
//! ```

mod cache;
mod deep;
mod work;

use std::fmt;
use std::sync::LazyLock;

use cpp_demangle::error::Error::TooMuchRecursion;
use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use regex::Regex;

pub(crate) use cache::Cache;

/// Past these, a name is left mangled. Back-references let a short name expand exponentially.
const LONGEST_MANGLED: usize = 16 << 10;
const LONGEST_DEMANGLED: usize = 128 << 10;
const DEEPEST_NESTING: u32 = 160;
/// Up to this depth, even the worst backtracking is quick.
const SHALLOW_NESTING: u32 = 56;

/// The whole name with its parameters, or the name itself if it cannot be demangled.
pub fn full(name: &str) -> String {
    demangle_or_keep(name, DemangleOptions::new())
}

/// As [`full`], without the parameters and the return type.
pub fn without_parameters(name: &str) -> String {
    demangle_or_keep(name, DemangleOptions::new().no_params().no_return_type())
}

/// What all instantiations of a template have in common.
pub(crate) fn template(name: &str) -> String {
    collapse(&without_parameters(name), 0, ['<', '>'])
}

/// Removes the hashes that the compiler derives from a source file's path and content.
pub(crate) fn without_hashes(demangled: &str) -> String {
    static HASHES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"_(INTERNAL|GLOBAL__N)_[0-9A-Za-z_]+").expect("the pattern is valid")
    });
    HASHES.replace_all(demangled, "_$1").into_owned()
}

/// Replaces what lies more than `depth` levels inside a pair of brackets with an ellipsis.
///
/// ```
/// assert_eq!(fatbinkit::demangle::collapse("f<a<b>, c>", 1, ['<', '>']), "f<a<…>, c>");
/// ```
pub fn collapse(demangled: &str, depth: usize, [open, close]: [char; 2]) -> String {
    let mut collapsed = String::new();
    let mut level = 0usize;
    for character in demangled
        .replace("(anonymous namespace)", "{anonymous}")
        .chars()
    {
        if character == close {
            level = level.saturating_sub(1);
        }
        if level <= depth {
            collapsed.push(character);
        }
        if character == open {
            if level == depth {
                collapsed.push('…');
            }
            level += 1;
        }
    }
    collapsed
}

fn demangle_or_keep(name: &str, options: DemangleOptions) -> String {
    let mangled = without_static_prefix(name);
    demangle(mangled, options).unwrap_or_else(|| mangled.to_owned())
}

/// `-rdc` puts a prefix, whose length it states, before the names of static things.
pub(crate) fn without_static_prefix(name: &str) -> &str {
    let mangled = name.strip_prefix("__nv_static_").and_then(|rest| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(length.parse::<usize>().ok()?.checked_add(1)?..)
    });
    mangled.unwrap_or(name)
}

fn demangle(mangled: &str, options: DemangleOptions) -> Option<String> {
    if !mangled.starts_with("_Z") || mangled.len() > LONGEST_MANGLED {
        return None;
    }
    match parse(mangled, SHALLOW_NESTING) {
        Ok(symbol) => print(&symbol, options),
        Err(TooMuchRecursion) if work::is_affordable(mangled) => deep::demangle(mangled, options),
        Err(_) => None,
    }
}

fn parse(mangled: &str, nesting: u32) -> cpp_demangle::error::Result<Symbol<&[u8]>> {
    Symbol::new_with_options(
        mangled.as_bytes(),
        &ParseOptions::default().recursion_limit(nesting),
    )
}

fn print(symbol: &Symbol<&[u8]>, options: DemangleOptions) -> Option<String> {
    let mut text = CappedText::default();
    symbol
        .structured_demangle(&mut text, &options.recursion_limit(2 * DEEPEST_NESTING))
        .ok()?;
    Some(text.0)
}

#[derive(Default)]
struct CappedText(String);

impl fmt::Write for CappedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_DEMANGLED {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_loses_its_arguments() {
        assert_eq!(
            template("_ZN2at6native4fillILi4EfEEvPT0_"),
            "at::native::fill<…>"
        );
    }

    #[test]
    fn deep_but_sound_names_are_demangled_one_after_another() {
        for depth in 15..18 {
            let name = format!("_Z1fI{}i{}Evv", "N1a1bI".repeat(depth), "EE".repeat(depth));
            let expected = format!(
                "void f<{}int>{}()",
                "a::b<".repeat(depth),
                " >".repeat(depth)
            );
            assert_eq!(full(&name), expected);
        }
    }

    #[test]
    fn names_that_nest_too_deeply_stay_mangled() {
        let templates = format!("_Z1f{}i{}v", "I1a".repeat(3000), "E".repeat(3000));
        let pointers = format!("_Z1f{}i", "P".repeat(9000));
        assert_eq!(full(&templates), templates);
        assert_eq!(full(&pointers), pointers);
    }

    #[test]
    fn a_name_that_doubles_with_each_reference_stays_mangled() {
        let mut name = String::from("_Z1f1aIiiE");
        for reference in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars() {
            name += &format!("S_IS{reference}_S{reference}_E");
        }
        assert_eq!(full(&name), name);
    }
}
