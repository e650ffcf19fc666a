//! Each requirement must be met by an image that defines this variable or kernel.

use std::collections::BTreeSet;

use super::{Decoded, Depth, Rule, VisitedImage};
use crate::arch::Requirement;
use crate::check::{Cause, Finding, Results, RuleName, WholeInput};
use crate::coverage::Relevance;
use crate::demangle;

pub(super) struct RequireSymbol<'a> {
    /// Mangled or readable.
    name: &'a str,
    /// Its last word, which its mangled form holds too. That spares demangling nearly all names.
    last_word: &'a str,
    is_defined_anywhere: bool,
    definitions: BTreeSet<Definition>,
}

/// A definition in an image that meets the requirement in `column`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Definition {
    column: usize,
    path_index: usize,
    is_in_required_container: bool,
}

impl<'a> RequireSymbol<'a> {
    pub fn new(name: &'a str) -> Self {
        let qualified_name = name.split(['<', '(']).next().unwrap_or(name);
        let last_word = qualified_name.rsplit("::").next().unwrap_or(name);
        Self {
            name,
            last_word,
            is_defined_anywhere: false,
            definitions: BTreeSet::new(),
        }
    }

    fn is_named_by(&self, mangled: &str) -> bool {
        if mangled == self.name {
            return true;
        }
        mangled.contains(self.last_word)
            && (demangle::without_parameters(mangled) == self.name
                || demangle::full(mangled) == self.name)
    }

    /// Embedded or bare code only counts in a path that is judged as a pool. There, device
    /// functions without kernels count too, since they are what a program links at run time.
    fn is_defined_for(&self, column: usize, whole: &WholeInput<'_>) -> bool {
        let vendor = whole.requirements[column].gpu().vendor();
        self.definitions.iter().any(|definition| {
            let deciding = whole.coverage.deciding(definition.path_index, vendor);
            let counts =
                definition.is_in_required_container || deciding != Some(Relevance::Required);
            definition.column == column && counts
        })
    }

    fn finding(&self, requirement: Option<&Requirement>, whole: &WholeInput<'_>) -> Finding {
        let cause = Cause::Undefined(self.name.to_owned());
        let mut finding = Finding::about_all(RuleName::RequireSymbol, cause, whole.paths);
        finding.requirement = requirement.cloned();
        finding.kernels = vec![self.name.to_owned()];
        finding
    }
}

impl Rule for RequireSymbol<'_> {
    fn depth(&self) -> Depth {
        Depth::Module
    }

    fn visit_image(&mut self, visited: &VisitedImage<'_>, decoded: &Decoded, _: &mut Vec<Finding>) {
        let Some(module) = &decoded.module else {
            return;
        };
        if module.defined_names().any(|name| self.is_named_by(name)) {
            self.is_defined_anywhere = true;
            for &column in visited.columns_met {
                self.definitions.insert(Definition {
                    column,
                    path_index: visited.path_index,
                    is_in_required_container: visited.relevance == Relevance::Required,
                });
            }
        }
    }

    fn finish(&self, whole: &WholeInput<'_>, results: &mut Results) {
        if !self.is_defined_anywhere {
            results.findings.push(self.finding(None, whole));
            return;
        }
        for (column, requirement) in whole.requirements.iter().enumerate() {
            // The symbols of LTO-IR cannot be read.
            if !matches!(requirement, Requirement::Lto(_)) && !self.is_defined_for(column, whole) {
                results
                    .findings
                    .push(self.finding(Some(requirement), whole));
            }
        }
    }
}
