//! Demangling each distinct name once: a library repeats its names for every target.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Repeats lie close together, so forgetting everything at this size costs little.
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Cache(Mutex<Known>);

#[derive(Default)]
struct Known {
    names: HashMap<Box<str>, Arc<str>>,
    bytes: usize,
}

impl Cache {
    pub fn full(&self, name: &str) -> Arc<str> {
        if let Some(demangled) = self.lock().names.get(name) {
            return demangled.clone();
        }
        // The lock is not held meanwhile, so other threads can demangle too.
        let demangled: Arc<str> = super::full(name).into();

        let mut known = self.lock();
        if known.bytes > MOST_BYTES {
            *known = Known::default();
        }
        known.bytes += name.len() + demangled.len();
        known.names.insert(name.into(), demangled.clone());
        demangled
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
