//! The changes that bear on the kernels with one name.

use std::collections::{HashMap, HashSet};

use super::build::Library;
use super::code::mangled_without_hashes;
use super::{Change, ChangeKind};
use crate::names::NamePattern;

/// The stable names of what a pattern finds in either build, and of all that this uses or may call.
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
            .map(|name| mangled_without_hashes(name).into_owned())
            .collect();
        for (old, new) in renamed.iter().flatten() {
            if selected.contains(old) || selected.contains(new) {
                selected.extend([old.clone(), new.clone()]);
            }
        }

        // In relocatable code, what a kernel calls may be in any other file.
        let mut unvisited: Vec<_> = selected.iter().cloned().collect();
        let mut visited_targets = HashSet::new();
        let definitions = || libraries.iter().map(|library| &library.definitions);
        while let Some(name) = unvisited.pop() {
            let mut reached: Vec<_> = definitions().flat_map(|each| each.uses_of(&name)).collect();
            // A call through a pointer can lead to any function.
            for target in definitions().flat_map(|each| each.targets_with_indirect_calls(&name)) {
                if visited_targets.insert(target.clone()) {
                    reached
                        .extend(definitions().flat_map(|each| each.holders_of_functions(target)));
                }
            }
            for used in reached {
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
            || change.demangled.is_some() && self.0.contains(&*mangled_without_hashes(&change.name))
    }
}
