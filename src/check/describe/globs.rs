//! Making up globs and lists that people can read.

use std::collections::{BTreeMap, BTreeSet};

use crate::arch::Requirement;
use crate::demangle;

/// Two names read better than a glob, and say more.
const FEWEST_NAMES_FOR_GLOB: usize = 3;
const WORD_SEPARATORS: [char; 3] = ['_', '-', '.'];

/// `8.0 9.0a compute_90`.
pub(super) fn spell_list<'a>(requirements: impl IntoIterator<Item = &'a Requirement>) -> String {
    let spell = |requirement: &Requirement| match requirement {
        Requirement::Machine(sm) => sm.dotted(),
        other => other.to_string(),
    };
    requirements
        .into_iter()
        .map(spell)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Matches every instantiation of a kernel: `ns::gemm<*>`.
pub(super) fn of_template(mangled: &str) -> String {
    let template = demangle::template(mangled).replace("{anonymous}", "(anonymous namespace)");
    literal(&template).replace('…', "*")
}

/// Matches one instantiation: `ns::gemm<float>`.
pub(super) fn of_instance(mangled: &str) -> String {
    literal(&demangle::without_parameters(mangled))
}

/// Matches a name whatever hashes the compiler puts in it.
fn literal(name: &str) -> String {
    globset::escape(&demangle::without_hashes(name))
        .replace("_INTERNAL", "_INTERNAL*")
        .replace("_GLOBAL__N", "_GLOBAL__N*")
}

/// `start*end`, or `*middle*`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Shape<'a> {
    Ends(&'a str, &'a str),
    Middle(&'a str),
}

impl Shape<'_> {
    fn glob(&self) -> String {
        match self {
            Self::Ends(start, end) => {
                format!("{}*{}", globset::escape(start), globset::escape(end))
            }
            Self::Middle(middle) => format!("*{}*", globset::escape(middle)),
        }
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Ends(start, end) => name
                .strip_prefix(start)
                .is_some_and(|rest| rest.ends_with(end)),
            Self::Middle(middle) => name.contains(middle),
        }
    }

    fn literal_length(&self) -> usize {
        match self {
            Self::Ends(start, end) => start.len() + end.len(),
            Self::Middle(middle) => middle.len(),
        }
    }
}

/// The globs that match `name` and break it only between words. An extension alone says nothing.
fn shapes_of(name: &str) -> BTreeSet<Shape<'_>> {
    let separators: Vec<_> = name
        .match_indices(WORD_SEPARATORS)
        .map(|(at, _)| at)
        .collect();
    let mut shapes = BTreeSet::new();
    for (position, &first) in separators.iter().enumerate() {
        for &last in &separators[position + 1..] {
            shapes.insert(Shape::Ends(&name[..=first], &name[last..]));
            shapes.insert(Shape::Ends("", &name[first..]));
            shapes.insert(Shape::Middle(&name[first..last]));
        }
    }
    shapes
}

/// Few globs that together match all of `names`, and none of `others`.
pub(super) fn exact_cover(mut names: BTreeSet<&str>, others: &[&str]) -> Vec<String> {
    let mut names_by_shape: BTreeMap<Shape<'_>, Vec<&str>> = BTreeMap::new();
    for &name in &names {
        for shape in shapes_of(name) {
            names_by_shape.entry(shape).or_default().push(name);
        }
    }
    names_by_shape.retain(|shape, matched| {
        matched.len() >= FEWEST_NAMES_FOR_GLOB && !others.iter().any(|other| shape.matches(other))
    });

    let mut globs = Vec::new();
    // Of the globs that cover the most, the narrowest is least likely to take in a new file.
    while let Some((shape, _)) = names_by_shape
        .iter()
        .max_by_key(|(shape, matched)| (matched.len(), shape.literal_length()))
    {
        globs.push(shape.glob());
        names.retain(|name| !shape.matches(name));
        names_by_shape.retain(|_, matched| {
            matched.retain(|name| names.contains(name));
            matched.len() >= FEWEST_NAMES_FOR_GLOB
        });
    }
    globs.extend(names.into_iter().map(globset::escape));
    globs
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOPPER: [&str; 3] = ["mm_f16_sm90.cu", "mm_f8_sm90.cu", "mm_i8_sm90.cu"];

    #[test]
    fn a_glob_is_as_narrow_as_its_names_allow() {
        assert_eq!(exact_cover(HOPPER.into(), &["norm.cu"]), ["mm_*_sm90.cu"]);
    }

    #[test]
    fn no_glob_takes_in_another_file() {
        assert_eq!(exact_cover(HOPPER.into(), &["mm_any_sm90.cu"]), HOPPER);
    }

    #[test]
    fn a_template_glob_leaves_out_arguments_and_hashes() {
        let kernel = "_ZN30_GLOBAL__N__061d03f2_4_w_cu_ck2akIiEEvPT_";
        assert_eq!(of_template(kernel), "(anonymous namespace)::ak<*>");
    }
}
