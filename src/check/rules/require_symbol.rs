//! Each requirement must be met by an image that defines this variable, or this kernel with a body.

use std::collections::{BTreeSet, HashSet};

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
    /// The requirements that are met by an image in which it is a hollow kernel. `None` is any.
    hollow_columns: BTreeSet<Option<usize>>,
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
            hollow_columns: BTreeSet::new(),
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
        let vendor = whole.main_list()[column].gpu().vendor();
        self.definitions.iter().any(|definition| {
            let deciding = whole.coverage.deciding(definition.path_index, vendor);
            let counts =
                definition.is_in_required_container || deciding != Some(Relevance::Required);
            definition.column == column && counts
        })
    }

    fn finding(&self, requirement: Option<&Requirement>, whole: &WholeInput<'_>) -> Finding {
        let column = whole
            .main_list()
            .iter()
            .position(|known| Some(known) == requirement);
        let cause = if self.hollow_columns.contains(&column) {
            Cause::OnlyHollow(self.name.to_owned())
        } else {
            Cause::Undefined(self.name.to_owned())
        };
        let mut finding = Finding::about_all(RuleName::RequireSymbol, cause, whole.paths);
        finding.requirement = requirement.cloned();
        finding.kernels = vec![self.name.to_owned()];
        finding
    }
}

impl Rule for RequireSymbol<'_> {
    fn depth(&self) -> Depth {
        Depth::Bodies
    }

    fn visit_image(&mut self, visited: &VisitedImage<'_>, decoded: &Decoded, _: &mut Vec<Finding>) {
        let Some(module) = &decoded.module else {
            return;
        };

        let names: Vec<_> = module
            .defined_names()
            .filter(|name| self.is_named_by(name))
            .collect();
        if names.is_empty() {
            return;
        }
        let hollow = decoded
            .bodies
            .iter()
            .filter(|kernel| kernel.body.is_hollow());
        let hollow: HashSet<_> = hollow.map(|kernel| kernel.name.as_str()).collect();
        if names.iter().all(|name| hollow.contains(name)) {
            self.hollow_columns.insert(None);
            self.hollow_columns
                .extend(visited.columns_met.iter().copied().map(Some));
        } else {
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
        for (column, requirement) in whole.main_list().iter().enumerate() {
            // The symbols of LTO-IR and Tile IR cannot be read.
            if !matches!(requirement, Requirement::Lto(_) | Requirement::Tile(_))
                && !self.is_defined_for(column, whole)
            {
                results
                    .findings
                    .push(self.finding(Some(requirement), whole));
            }
        }
    }
}
