//! One search of many names, from any number of threads.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::nearest::{MOST_REMEMBERED_BYTES, SeenNames};
use super::{Fit, NamePattern};

/// A match counts only if no name matches better, which may not be known until the end. So a
/// caller uses at once what [`take_final`](Self::take_final) gives, and holds the rest for
/// [`keep_best`](Self::keep_best).
pub(crate) struct NameSearch<'a> {
    /// Without one, every name is found.
    pattern: Option<&'a NamePattern>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    best: Option<Fit>,
    /// A library repeats its names for every target.
    demangled: HashMap<Box<str>, Option<Fit>>,
    /// What to make suggestions from, for as long as nothing matches.
    misses: SeenNames,
    demangled_bytes: usize,
}

impl Progress {
    fn remember_miss(&mut self, name: &str) {
        if self.best.is_none() {
            self.misses.add(name);
        }
    }

    fn make_room(&mut self, name: &str) -> bool {
        self.demangled_bytes += name.len();
        self.demangled_bytes <= MOST_REMEMBERED_BYTES
    }
}

impl<'a> NameSearch<'a> {
    pub fn new(pattern: Option<&'a NamePattern>) -> Self {
        Self {
            pattern,
            progress: Mutex::default(),
        }
    }

    /// How the mangled `name` matches. `None` too if another name has matched better.
    pub fn fit(&self, name: &str) -> Option<Fit> {
        let Some(pattern) = self.pattern else {
            return Some(Fit::Whole);
        };
        let fit = self.own_fit(pattern, name)?;
        let mut progress = self.progress();
        progress.best = progress.best.max(Some(fit));
        (progress.best == Some(fit)).then_some(fit)
    }

    /// Whether `name` matches, for a name that may turn out not to count.
    pub fn could_fit(&self, name: &str) -> bool {
        self.pattern
            .is_none_or(|pattern| self.own_fit(pattern, name).is_some())
    }

    fn own_fit(&self, pattern: &NamePattern, name: &str) -> Option<Fit> {
        let mut fit = pattern.fit_of_mangled(name);
        if pattern.is_worth_demangling(name, fit) {
            fit = fit.max(self.fit_of_demangled(pattern, name));
        }
        if fit.is_none() {
            self.progress().remember_miss(name);
        }
        fit
    }

    fn fit_of_demangled(&self, pattern: &NamePattern, name: &str) -> Option<Fit> {
        if let Some(&known) = self.progress().demangled.get(name) {
            return known;
        }
        // The lock is not held meanwhile, so other threads can demangle too.
        let fit = pattern.fit_of_demangled(name);
        let mut progress = self.progress();
        if progress.make_room(name) {
            progress.demangled.insert(name.into(), fit);
        }
        fit
    }

    /// Whether no name could match better.
    pub fn is_final(&self, fit: Fit) -> bool {
        self.pattern
            .is_none_or(|pattern| fit == pattern.best_possible_fit())
    }

    /// Gives the items of `found` that are final, and adds the others to `held`.
    pub fn take_final<T>(&self, found: Vec<(Fit, T)>, held: &mut Vec<(Fit, T)>) -> Vec<T> {
        let mut certain = Vec::new();
        for (fit, item) in found {
            if self.is_final(fit) {
                certain.push(item);
            } else {
                held.push((fit, item));
            }
        }
        certain
    }

    /// Once every name has been seen: the items that no name matched better than.
    pub fn keep_best<T>(&self, held: Vec<(Fit, T)>) -> Vec<T> {
        let best = self.progress().best;
        let kept = held.into_iter().filter(|(fit, _)| Some(*fit) >= best);
        kept.map(|(_, item)| item).collect()
    }

    /// Once every name has been seen, and if none matched: the nearest, mangled.
    pub fn nearest(&self) -> Vec<String> {
        let progress = self.progress();
        let (Some(pattern), None) = (self.pattern, progress.best) else {
            return Vec::new();
        };
        progress.misses.nearest(&pattern.text)
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
