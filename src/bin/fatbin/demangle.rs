//! C++ names: demangled, shortened, and reduced to what survives a rebuild.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, mpsc};
use std::time::Duration;

use cpp_demangle::error::Error::TooMuchRecursion;
use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use regex::Regex;
use unicode_width::UnicodeWidthStr;

use crate::output::text;

/// Past these, a name is left mangled. Back-references let a short name expand exponentially.
const LONGEST_MANGLED: usize = 16 << 10;
const LONGEST_DEMANGLED: usize = 128 << 10;
const DEEPEST_NESTING: u32 = 160;
/// Up to this depth, even the worst backtracking is quick.
const SHALLOW_NESTING: u32 = 56;
const DEADLINE: Duration = Duration::from_secs(2);

struct Capped(String);

impl std::fmt::Write for Capped {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_DEMANGLED {
            Err(std::fmt::Error)
        } else {
            Ok(())
        }
    }
}

fn render(name: &str, options: DemangleOptions) -> String {
    // `-rdc` puts a prefix, whose length it states, before the names of static things.
    let unprefixed = name.strip_prefix("__nv_static_").and_then(|rest| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(length.parse::<usize>().ok()?.checked_add(1)?..)
    });
    let mangled = unprefixed.unwrap_or(name);
    let is_candidate = mangled.starts_with("_Z") && mangled.len() <= LONGEST_MANGLED;
    let demangled = is_candidate.then(|| match demangle(mangled, options, SHALLOW_NESTING) {
        Err(TooMuchRecursion) => demangle_with_deadline(mangled, options),
        shallow => shallow.ok().flatten(),
    });
    demangled.flatten().unwrap_or_else(|| mangled.to_owned())
}

fn demangle(
    mangled: &str,
    options: DemangleOptions,
    nesting: u32,
) -> cpp_demangle::error::Result<Option<String>> {
    let symbol = Symbol::new_with_options(
        mangled.as_bytes(),
        &ParseOptions::default().recursion_limit(nesting),
    )?;
    let mut text = Capped(String::new());
    Ok(symbol
        .structured_demangle(&mut text, &options.recursion_limit(2 * DEEPEST_NESTING))
        .ok()
        .map(|()| text.0))
}

/// The parser backtracks, so a deep and malformed name takes exponential time, and it cannot be interrupted.
/// Deep names therefore get a thread that can be left behind. After one has missed its deadline, no more are tried.
fn demangle_with_deadline(mangled: &str, options: DemangleOptions) -> Option<String> {
    static HAS_STALLED: AtomicBool = AtomicBool::new(false);
    if HAS_STALLED.load(Ordering::Relaxed) {
        return None;
    }
    let ((sender, receiver), mangled) = (mpsc::channel(), mangled.to_owned());
    std::thread::Builder::new()
        .spawn(move || sender.send(demangle(&mangled, options, DEEPEST_NESTING)))
        .ok()?;
    let outcome = receiver.recv_timeout(DEADLINE);
    HAS_STALLED.fetch_or(outcome.is_err(), Ordering::Relaxed);
    outcome.ok()?.ok()?
}

/// The whole name with its parameters, or the name itself if it is not mangled.
pub fn full(name: &str) -> String {
    render(name, DemangleOptions::new())
}

pub fn without_parameters(name: &str) -> String {
    render(name, DemangleOptions::new().no_params().no_return_type())
}

/// What all instantiations of a template have in common.
pub fn template(name: &str) -> String {
    collapse(&without_parameters(name), 0, "<>")
}

/// Demangles each distinct name once: a library repeats its names for every target.
#[derive(Default)]
pub struct Cache(Mutex<Known>);

#[derive(Default)]
struct Known {
    names: HashMap<Box<str>, Arc<str>>,
    size: usize,
}

impl Cache {
    pub fn full(&self, name: &str) -> Arc<str> {
        // Repeats lie close together, so forgetting everything now and then costs little.
        const CAPACITY: usize = 16 << 20;
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().names.get(name) {
            return known.clone();
        }
        let demangled: Arc<str> = full(name).into();
        let Known { names, size } = &mut *lock();
        if *size > CAPACITY {
            (*names, *size) = (HashMap::new(), 0);
        }
        *size += name.len() + demangled.len();
        names.insert(name.into(), demangled.clone());
        demangled
    }
}

/// A demangled name without the hashes that the compiler derives from a source file's path and content.
pub fn stable(demangled: &str) -> String {
    static HASHES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"_(INTERNAL|GLOBAL__N)_[0-9A-Za-z_]+").expect("the pattern is valid")
    });
    HASHES.replace_all(demangled, "_$1").into_owned()
}

/// Replaces what lies more than `depth` levels inside the pair of `brackets` by an ellipsis.
fn collapse(name: &str, depth: usize, brackets: &str) -> String {
    let (mut level, mut result) = (0usize, String::new());
    for c in name.replace("(anonymous namespace)", "{anonymous}").chars() {
        level = level.saturating_sub(usize::from(brackets.ends_with(c)));
        if level <= depth {
            result.push(c);
        }
        if brackets.starts_with(c) {
            level += 1;
            if level == depth + 1 {
                result.push('…');
            }
        }
    }
    result
}

/// Fits a demangled name in `width` columns: parameters go first, then template arguments from the inside out,
/// then namespaces.
pub fn shorten(name: &str, width: usize) -> String {
    if name.width() <= width {
        return name.into();
    }
    let bare = collapse(name.strip_prefix("void ").unwrap_or(name), 0, "()");
    let mut attempts = (0..4).rev().map(|depth| collapse(&bare, depth, "<>"));
    attempts
        .find(|attempt| attempt.width() <= width)
        .unwrap_or_else(|| {
            let shortest = collapse(&bare, 0, "<>");
            let mut tails = shortest
                .match_indices("::")
                .map(|(at, _)| format!("…{}", &shortest[at..]));
            let last = shortest.rsplit("::").next().unwrap_or_default();
            tails
                .find(|tail| tail.width() <= width)
                .unwrap_or_else(|| text::shorten(last, width))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_agree_with_cxxfilt() {
        assert_eq!(full("_Z2kbIfEvPT_"), "void kb<float>(float*)");
        assert_eq!(full("ka"), "ka");
        assert_eq!(
            template("_ZN2at6native4fillILi4EfEEvPT0_"),
            "at::native::fill<…>"
        );
    }

    #[test]
    fn shortening_keeps_the_function_name() {
        let name = "at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, MeanOps<float>>>(ReduceOp<float>)";
        assert_eq!(
            shorten(name, 64),
            "at::native::reduce_kernel<512, 1, at::native::ReduceOp<…>>(…)"
        );
        assert_eq!(shorten(name, 24), "…::reduce_kernel<…>(…)");
    }

    #[test]
    fn hostile_names_stay_mangled() {
        let deep = format!("_Z1f{}i{}v", "I1a".repeat(3000), "E".repeat(3000));
        let pointers = format!("_Z1f{}i", "P".repeat(9000));
        let doubling: String = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
            .chars()
            .map(|c| format!("S_IS{c}_S{c}_E"))
            .collect();
        let found_by_fuzzing = include_str!("../../../tests/fixtures/fuzz/slow_name").to_owned();
        for name in [
            deep,
            pointers,
            found_by_fuzzing,
            format!("_Z1f1aIiiE{doubling}"),
        ] {
            assert_eq!(full(&name), name);
        }
    }
}
