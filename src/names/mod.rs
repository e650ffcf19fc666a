//! Finding kernels by a name that was pasted from another tool, or by a regular expression.

mod dialects;
mod nearest;
mod pasted;
mod search;
mod spelling;
mod words;

use std::fmt;
use std::str::FromStr;

use regex::Regex;

use crate::demangle;
use crate::error::{Error, Result};
pub(crate) use nearest::SeenNames;
use pasted::PastedName;
pub(crate) use search::NameSearch;
use words::RequiredWords;

/// A name as another tool prints it, or a regular expression.
///
/// The text is read in these ways, and the first that finds anything decides:
///
/// 1. A whole name: mangled, or with its parameters as c++filt, cu++filt, torch.profiler or Nsight
///    spells it.
/// 2. A whole name without some of its namespaces, as Nsight Compute shortens it.
/// 3. A regular expression that the mangled or the demangled name contains.
///    `name()` is narrower: the functions of that name, whatever their parameters.
/// 4. A name as our tables abridge it, with an ellipsis for each run of whole words.
/// 5. The start of a name in any of those spellings. An ellipsis stands for anything.
///
/// ```
/// use fatbinkit::NamePattern;
///
/// let names = ["_Z5scaleILi4EEvPKf", "_Z5scaleILi8EEvPKf", "_Z7upscaleILi4EEvPKf"];
/// let pasted: NamePattern = "void scale<(int)4>(const float *)".parse()?;
/// assert_eq!(pasted.select(names), ["_Z5scaleILi4EEvPKf"]);
/// assert_eq!("scale<4>".parse::<NamePattern>()?.select(names).len(), 2);
/// assert_eq!("upskale".parse::<NamePattern>()?.nearest(names)[0], "_Z7upscaleILi4EEvPKf");
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NamePattern {
    text: String,
    regex: Option<(Regex, RequiredWords)>,
    pasted: Option<PastedName>,
}

/// In which way a name matches. A later one is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Start,
    Abridged,
    Regex,
    Shortened,
    Whole,
}

impl FromStr for NamePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pasted = PastedName::parse(text);
        let expression = match text.strip_suffix("()") {
            // As an empty group, the brackets would let in every name that holds the word.
            Some(function) if pasted.as_ref().is_some_and(PastedName::is_whole) => {
                format!("(^|[ :]){function}($|[<(])")
            }
            _ => text.to_owned(),
        };
        let regex = match Regex::new(&expression) {
            Ok(regex) => Some((regex, RequiredWords::of_regex(&expression))),
            Err(_) if pasted.is_some() => None,
            Err(error) => return Err(invalid_regex(text, &error)),
        };
        Ok(Self {
            text: text.to_owned(),
            regex,
            pasted,
        })
    }
}

fn invalid_regex(text: &str, error: &regex::Error) -> Error {
    let of_glob = text.trim_matches('*').replace('?', ".").replace('*', ".*");
    if text.starts_with(['*', '?']) && !of_glob.is_empty() && Regex::new(&of_glob).is_ok() {
        return Error::invalid(format!(
            "it takes a name or a regular expression, not a glob; write '{of_glob}'"
        ));
    }
    Error::invalid(error.to_string())
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl NamePattern {
    /// Those of the mangled `names` that it finds, in their order.
    ///
    /// Give all the names at once: whether one is found depends on whether another matches better.
    pub fn select<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let search = NameSearch::new(Some(self));
        let fitting = names
            .into_iter()
            .filter_map(|name| Some((search.fit(name)?, name)));
        search.keep_best(fitting.collect())
    }

    /// The few of the mangled `names` that resemble it most, nearest first.
    pub fn nearest<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        nearest::nearest(&self.text, names)
    }

    /// The best that any name can do.
    fn best_possible_fit(&self) -> Fit {
        let is_whole = self.pasted.as_ref().is_some_and(PastedName::is_whole);
        if is_whole || self.as_mangled().is_some() {
            Fit::Whole
        } else if self.regex.is_some() {
            Fit::Regex
        } else if self.pasted.as_ref().is_some_and(PastedName::has_gaps) {
            Fit::Abridged
        } else {
            Fit::Start
        }
    }

    fn as_mangled(&self) -> Option<&str> {
        Some(self.text.trim()).filter(|text| text.starts_with("_Z"))
    }

    /// How a name matches without being demangled.
    fn fit_of_mangled(&self, name: &str) -> Option<Fit> {
        if self.as_mangled() == Some(name) {
            return Some(Fit::Whole);
        }
        let (regex, _) = self.regex.as_ref()?;
        regex.is_match(name).then_some(Fit::Regex)
    }

    /// Whether demangling could show a better fit than `known`. It is what takes the time.
    fn is_worth_demangling(&self, name: &str, known: Option<Fit>) -> bool {
        let pasted = self.pasted.as_ref();
        let pasted = pasted.filter(|pasted| pasted.is_whole() || known.is_none());
        let regex = self.regex.as_ref().filter(|_| known.is_none());
        pasted.is_some_and(|pasted| pasted.words.are_in(name))
            || regex.is_some_and(|(_, words)| words.are_in(name))
    }

    fn fit_of_demangled(&self, name: &str) -> Option<Fit> {
        let demangled = demangle::full(name);
        let regex = self.regex.as_ref();
        let by_regex =
            regex.and_then(|(regex, _)| regex.is_match(&demangled).then_some(Fit::Regex));
        let pasted = self.pasted.as_ref();
        let pasted = pasted.filter(|pasted| pasted.words.are_in(name));
        by_regex.max(pasted.and_then(|pasted| pasted.fit(&demangled)))
    }
}

#[cfg(test)]
mod tests;
