//! Demangling each distinct name once: a library repeats its names for every target.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use twox_hash::XxHash3_128;

/// Repeats lie close together, so forgetting everything at this size costs little.
const MOST_BYTES: usize = 16 << 20;

/// Names are long, so they are hashed, compared and demangled while no lock is held.
#[derive(Default)]
pub(crate) struct Cache {
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    by_hash: HashMap<u128, Name>,
    bytes: usize,
}

#[derive(Clone)]
struct Name {
    mangled: Arc<str>,
    demangled: Arc<str>,
}

impl Cache {
    pub fn full(&self, mangled: &str) -> Arc<str> {
        let hash = XxHash3_128::oneshot(mangled.as_bytes());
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
