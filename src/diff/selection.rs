//! The changes that bear on the kernels with one name.

use std::collections::{HashMap, HashSet};

use super::build::Library;
use super::code::without_hashes;
use super::{Change, ChangeKind};
use crate::names::NamePattern;

/// The stable names of what a pattern finds in either build, and of all that this uses.
pub(super) struct Selection(HashSet<String>);

impl Selection {
    /// `renamed` pairs the stable names of the kernels whose parameters changed. If nothing is
    /// found, the error has the nearest names.
    pub fn new(
        pattern: &NamePattern,
        libraries: &[&Library],
        renamed: &[HashMap<String, String>],
    ) -> Result<Self, Vec<String>> {
        let mut names = HashSet::new();
        for library in libraries {
            names.extend(library.kernels.keys().map(String::as_str));
            names.extend(library.definitions.names());
        }
        let found = pattern.select(names.iter().copied());
        if found.is_empty() {
            return Err(pattern
                .nearest(names)
                .into_iter()
                .map(str::to_owned)
                .collect());
        }

        let mut selected: HashSet<_> = found
            .iter()
            .map(|name| without_hashes(name).into_owned())
            .collect();
        for (old, new) in renamed.iter().flatten() {
            if selected.contains(old) || selected.contains(new) {
                selected.extend([old.clone(), new.clone()]);
            }
        }

        // In relocatable code, what a kernel calls may be in any other file.
        let mut unvisited: Vec<_> = selected.iter().cloned().collect();
        while let Some(name) = unvisited.pop() {
            for used in libraries
                .iter()
                .flat_map(|library| library.definitions.uses_of(&name))
            {
                if selected.insert(used.to_owned()) {
                    unvisited.push(used.to_owned());
                }
            }
        }
        Ok(Self(selected))
    }

    pub fn keeps(&self, change: &Change) -> bool {
        // An image that cannot be taken apart may hold any kernel.
        change.kind == ChangeKind::NotCompared
            || change.demangled.is_some() && self.0.contains(&*without_hashes(&change.name))
    }
}
