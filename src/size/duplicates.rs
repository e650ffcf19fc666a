//! Kernels that several source files of one binary repeat.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::demangle;
use crate::input::Binary;
use crate::location::Location;

/// A kernel that was compiled into several containers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Duplicate {
    /// The file or static library.
    pub location: Location,
    /// The mangled name.
    pub name: String,
    /// The name as the source spells it.
    pub demangled: String,
    /// The most copies that one target has.
    pub copies: usize,
    /// The stored bytes of all copies but one, over all targets.
    pub wasted_size: u64,
    /// The targets in which it is repeated.
    pub archs: Vec<String>,
    /// The titles of the containers that have it.
    pub sources: Vec<String>,
}

/// Two static kernels can share a name, so copies must have the same length of code too.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct KernelKey {
    pub name: Arc<str>,
    pub arch: Arc<str>,
    pub code_size: Option<u64>,
}

struct Copies {
    /// Each one's container, by its place in the binary.
    containers: Vec<usize>,
    stored_size: u64,
    smallest: u64,
}

#[derive(Default)]
pub(super) struct DuplicateFinder(HashMap<KernelKey, Copies>);

impl DuplicateFinder {
    /// Containers must be added in order.
    pub fn add(&mut self, kernel: KernelKey, container: usize, stored_size: u64) {
        let copies = self.0.entry(kernel).or_insert(Copies {
            containers: Vec::new(),
            stored_size: 0,
            smallest: stored_size,
        });
        if copies.containers.last() != Some(&container) {
            copies.containers.push(container);
            copies.stored_size += stored_size;
            copies.smallest = copies.smallest.min(stored_size);
        }
    }

    pub fn finish(self, binary: &Binary) -> Vec<Duplicate> {
        let mut by_name: BTreeMap<Arc<str>, Vec<_>> = BTreeMap::new();
        for (kernel, copies) in self.0 {
            if copies.containers.len() > 1 {
                by_name
                    .entry(kernel.name)
                    .or_default()
                    .push((kernel.arch, copies));
            }
        }

        let containers: Vec<_> = binary.containers().collect();
        let mut duplicates = Vec::new();
        for (name, targets) in by_name {
            let mut most_copies = 0;
            let mut wasted_size = 0;
            let mut archs = BTreeSet::new();
            let mut places = BTreeSet::new();
            for (arch, copies) in targets {
                most_copies = most_copies.max(copies.containers.len());
                wasted_size += copies.stored_size - copies.smallest;
                archs.insert(arch.to_string());
                places.extend(copies.containers);
            }
            duplicates.push(Duplicate {
                location: binary.location().clone(),
                name: name.to_string(),
                demangled: demangle::full(&name),
                copies: most_copies,
                wasted_size,
                archs: archs.into_iter().collect(),
                sources: places
                    .into_iter()
                    .map(|place| containers[place].info().title())
                    .collect(),
            });
        }
        duplicates
    }
}
