//! Sizes as a tree.

use std::collections::HashMap;
use std::sync::Arc;

/// Some stored bytes, and the parts that they divide into.
#[derive(Clone, Debug, Default)]
pub struct Node {
    size: u64,
    children: HashMap<Arc<str>, Node>,
}

impl Node {
    /// Its bytes, with those of its children.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its parts and their names, largest first. A kernel's name is mangled.
    pub fn children(&self) -> Vec<(&str, &Self)> {
        let mut children: Vec<_> = self
            .children
            .iter()
            .map(|(name, child)| (&**name, child))
            .collect();
        children.sort_by_key(|&(name, child)| (std::cmp::Reverse(child.size), name));
        children
    }

    pub(super) fn add(&mut self, path: &[&Arc<str>], size: u64) {
        if size == 0 {
            return;
        }
        self.size += size;
        if let Some((&name, rest)) = path.split_first() {
            self.children
                .entry(name.clone())
                .or_default()
                .add(rest, size);
        }
    }
}
