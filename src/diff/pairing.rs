//! Finding which library of the new build is which of the old.

use std::collections::BTreeMap;

use super::build::{Build, Library};
use crate::location::base_name;

/// The things of two builds, of which some have been found to be the same.
pub(super) struct Pairing<T> {
    pub pairs: Vec<(T, T)>,
    pub removed: Vec<T>,
    pub added: Vec<T>,
}

/// Things that are not yet paired, and share one key.
pub(super) struct Alike<T> {
    pub old: Vec<T>,
    pub new: Vec<T>,
}

impl<T> Pairing<T> {
    pub fn new(old: Vec<T>, new: Vec<T>) -> Self {
        Self {
            pairs: Vec::new(),
            removed: old,
            added: new,
        }
    }

    /// Takes out all that is not yet paired, in groups by `key`.
    pub fn take_alike(&mut self, key: impl Fn(&T) -> String) -> Vec<Alike<T>> {
        let mut groups = BTreeMap::new();
        let empty = || Alike {
            old: Vec::new(),
            new: Vec::new(),
        };
        for item in self.removed.drain(..) {
            groups
                .entry(key(&item))
                .or_insert_with(empty)
                .old
                .push(item);
        }
        for item in self.added.drain(..) {
            groups
                .entry(key(&item))
                .or_insert_with(empty)
                .new
                .push(item);
        }
        groups.into_values().collect()
    }

    pub fn put_back(&mut self, alike: Alike<T>) {
        self.removed.extend(alike.old);
        self.added.extend(alike.new);
    }

    /// Pairs those that alone on each side have their key.
    fn pair_unique(&mut self, key: impl Fn(&T) -> String) {
        for alike in self.take_alike(key) {
            if alike.old.len() == 1 && alike.new.len() == 1 {
                self.pairs.extend(alike.old.into_iter().zip(alike.new));
            } else {
                self.put_back(alike);
            }
        }
    }
}

/// Pairs by whole name, then by base name, then by that without digits. Two builds of one library
/// each are paired whatever their names.
pub(super) fn pair_libraries<'a>(old: &'a Build, new: &'a Build) -> Pairing<&'a Library> {
    let mut pairing = Pairing::new(
        old.libraries.values().collect(),
        new.libraries.values().collect(),
    );
    if old.libraries.len() == 1 && new.libraries.len() == 1 {
        pairing.pair_unique(|_| String::new());
    }
    pairing.pair_unique(|library: &&Library| library.name.clone());
    pairing.pair_unique(|library| base_name(&library.name).to_owned());
    pairing
        .pair_unique(|library| base_name(&library.name).replace(|c: char| c.is_ascii_digit(), ""));
    pairing
}
