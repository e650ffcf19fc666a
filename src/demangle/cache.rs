//! Demangling each distinct name once: a library repeats its names for every target.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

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
    by_hash: HashMap<u128, Arc<Name>>,
    bytes: usize,
}

struct Name {
    mangled: Box<str>,
    /// Empty while the thread that first met the name demangles it.
    demangled: OnceLock<Arc<str>>,
}

impl Cache {
    pub fn full(&self, mangled: &str) -> Arc<str> {
        self.find_or_demangle(mangled).demangled()
    }

    /// Threads that read one source file's images have the same names at the same time, and so
    /// share the work.
    pub fn all_in_full<'a>(&self, mangled: impl Iterator<Item = &'a str>) -> Vec<Arc<str>> {
        // A thread waits for the others' names only once it has done all that they had not begun.
        let names: Vec<_> = mangled
            .map(|mangled| self.find_or_demangle(mangled))
            .collect();
        names.iter().map(|name| name.demangled()).collect()
    }

    /// A name that is found may still be in the hands of another thread.
    fn find_or_demangle(&self, mangled: &str) -> Arc<Name> {
        let hash = XxHash3_128::oneshot(mangled.as_bytes());
        let mut known = self.lock();
        if let Some(name) = known.by_hash.get(&hash).cloned() {
            drop(known);
            let is_same = *name.mangled == *mangled;
            return if is_same { name } else { Name::new(mangled) };
        }
        if known.bytes > MOST_BYTES {
            *known = Known::default();
        }
        let name = Name::new(mangled);
        known.by_hash.insert(hash, name.clone());
        drop(known);

        let bytes = mangled.len() + name.demangled().len();
        self.lock().bytes += bytes;
        name
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Name {
    fn new(mangled: &str) -> Arc<Self> {
        Arc::new(Self {
            mangled: mangled.into(),
            demangled: OnceLock::new(),
        })
    }

    fn demangled(&self) -> Arc<str> {
        let demangle = || super::full(&self.mangled).into();
        self.demangled.get_or_init(demangle).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_meet_the_same_names_each_get_all_and_none_is_demangled_twice() {
        let mangled: Vec<_> = (0..500).map(|size| format!("_Z1kILi{size}EEvv")).collect();
        let cache = Cache::default();
        let all = || cache.all_in_full(mangled.iter().map(String::as_str));
        let (ours, theirs) = std::thread::scope(|scope| {
            let other = scope.spawn(all);
            (all(), other.join().unwrap())
        });
        for size in 0..500 {
            assert_eq!(*ours[size], format!("void k<{size}>()"));
            assert!(Arc::ptr_eq(&ours[size], &theirs[size]));
        }
    }
}
