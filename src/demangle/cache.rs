//! Demangling each distinct name once: a library repeats its names for every target.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Repeats lie close together, so forgetting everything at this size costs little.
const MOST_BYTES: usize = 16 << 20;

/// Names are long, so they are hashed, compared and demangled while no lock is held.
#[derive(Default)]
pub(crate) struct Cache {
    hasher: RandomState,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    by_hash: HashMap<u64, Name>,
    bytes: usize,
}

#[derive(Clone)]
struct Name {
    mangled: Arc<str>,
    demangled: Arc<str>,
}

impl Cache {
    pub fn full(&self, mangled: &str) -> Arc<str> {
        let hash = self.hasher.hash_one(mangled);
        let found = self.lock().by_hash.get(&hash).cloned();
        if let Some(name) = found.filter(|name| *name.mangled == *mangled) {
            return name.demangled;
        }
        let name = Name {
            mangled: mangled.into(),
            demangled: super::full(mangled).into(),
        };

        let mut known = self.lock();
        if known.bytes > MOST_BYTES {
            *known = Known::default();
        }
        known.bytes += name.mangled.len() + name.demangled.len();
        known.by_hash.insert(hash, name.clone());
        name.demangled
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
