//! What a host program relies on in an image: its kernels, their parameters, and its variables.
//!
//! The host's own code is not read. It was built together with the container's images, so those
//! stand for it.

use std::collections::{BTreeMap, BTreeSet};

use super::Cause;
use crate::container::{Container, Image};
use crate::demangle;
use crate::error::Result;
use crate::module::{Label, Module, SymbolKind};

/// ptxas aligns a parameter within its constant bank, whose start for parameters depends on the
/// target and is a multiple of only this.
const BANK_ALIGNMENT: u64 = 16;

#[derive(Clone)]
enum Item {
    /// With each parameter's offset and size, where those are recorded.
    Kernel(Option<Vec<(u64, u64)>>),
    Variable(SymbolKind, Option<u64>),
}

type Items = BTreeMap<String, Item>;

fn items_of(module: &Module) -> Items {
    let mut items = Items::new();
    for kernel in module.kernels() {
        items.insert(kernel.name.clone(), Item::Kernel(kernel.parameters.clone()));
    }
    for symbol in module.symbols() {
        if !symbol.is_compiler_made && symbol.kind != SymbolKind::Extern {
            let variable = Item::Variable(symbol.kind, symbol.size);
            items.insert(symbol.name.clone(), variable);
        }
    }
    items
}

/// A mangled name, without what depends on where its source file lay.
pub(super) fn without_hashes(name: &str) -> String {
    const MARKS: [&str; 3] = ["_GLOBAL__N_", "_INTERNAL_", "__nv_static_"];

    if MARKS.iter().any(|mark| name.contains(mark)) {
        demangle::without_hashes(&demangle::full(name))
    } else {
        name.to_owned()
    }
}

/// How `module`, which has this `label`, differs from `model`, an image of `container`. Each cause
/// comes with the mangled name that it is about.
pub(super) fn differences(
    container: &Container,
    model: &Image,
    label: &Label,
    module: &Module,
) -> Result<Vec<(String, Cause)>> {
    let old = items_of(&model.module()?);
    let mut differences = Vec::new();
    let mut unmatched = items_of(module);
    let mut missing = Vec::new();
    for (name, item) in &old {
        match unmatched.remove(name) {
            Some(new) => differences.extend(compare(name, item, &new, model.label() == label)),
            None => missing.push((name, item)),
        }
    }

    // A source file may have more kernels for some targets than for others.
    for image in container.images() {
        if unmatched.is_empty() || !image.has_module() || std::ptr::eq(image, model) {
            continue;
        }
        for (name, item) in items_of(&image.module()?) {
            if let Some(new) = unmatched.remove(&name) {
                differences.extend(compare(&name, &item, &new, image.label() == label));
            }
        }
    }

    let mut new_names: BTreeSet<_> = unmatched.keys().map(|name| without_hashes(name)).collect();
    for (name, item) in missing {
        let cause = match item {
            _ if new_names.remove(&without_hashes(name)) => Cause::OtherHash,
            Item::Kernel(_) => Cause::MissingKernel,
            Item::Variable(..) => Cause::MissingVariable,
        };
        differences.push((name.clone(), cause));
    }
    for (name, item) in unmatched {
        let cause = match item {
            _ if !new_names.contains(&without_hashes(&name)) => continue,
            Item::Kernel(_) => Cause::NewKernel,
            Item::Variable(..) => Cause::NewVariable,
        };
        differences.push((name, cause));
    }
    Ok(differences)
}

fn compare(name: &str, old: &Item, new: &Item, is_same_label: bool) -> Option<(String, Cause)> {
    let cause = match (old.clone(), new.clone()) {
        (Item::Kernel(old), Item::Kernel(new)) => {
            let (old, new) = (old?, new?);
            if is_same_layout(&old, &new, is_same_label) {
                return None;
            }
            Cause::Parameters { old, new }
        }
        (Item::Variable(old_kind, old_size), Item::Variable(new_kind, new_size)) => {
            let is_resized = old_size.zip(new_size).is_some_and(|(old, new)| old != new);
            if old_kind == new_kind && !is_resized {
                return None;
            }
            Cause::Variable {
                old: (old_kind, old_size),
                new: (new_kind, new_size),
            }
        }
        (Item::Kernel(_), Item::Variable(..)) => Cause::MissingKernel,
        (Item::Variable(..), Item::Kernel(_)) => Cause::MissingVariable,
    };
    Some((name.to_owned(), cause))
}

fn is_same_layout(old: &[(u64, u64)], new: &[(u64, u64)], is_same_label: bool) -> bool {
    let sizes = |parameters: &[(u64, u64)]| -> Vec<_> {
        parameters.iter().map(|&(_, size)| size).collect()
    };
    // Only a parameter that is larger than the bank's alignment can ask for a stricter one.
    let may_shift = !is_same_label && old.iter().any(|&(_, size)| size > BANK_ALIGNMENT);
    old == new || (may_shift && sizes(old) == sizes(new))
}

/// What `module` uses that neither it nor the driver defines.
pub(super) fn undefined_names(module: &Module) -> Vec<String> {
    let is_from_driver =
        |name: &str| name.starts_with("__") || matches!(name, "vprintf" | "malloc" | "free");
    let defined: BTreeSet<_> = module.defined_names().collect();
    let mut names = Vec::new();
    for symbol in module.symbols() {
        let name = symbol.name.as_str();
        if symbol.kind == SymbolKind::Extern && !is_from_driver(name) && !defined.contains(name) {
            names.push(name.to_owned());
        }
    }
    names
}
