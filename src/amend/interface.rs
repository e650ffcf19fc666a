//! What a host program relies on in an image: its kernels, their parameters, and its variables.
//!
//! The host's own code is not read. It was built together with the container's images, so those
//! stand for it.

use std::collections::{BTreeMap, BTreeSet};

use super::Cause;
use crate::container::{Container, Image};
use crate::demangle;
use crate::error::Result;
use crate::module::{Kind, Label, Module, SymbolKind};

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
pub(super) fn portable_name(name: &str) -> String {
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
    model_module: &Module,
    label: &Label,
    module: &Module,
) -> Result<Vec<(String, Cause)>> {
    let is_same_bank = |image: &Image| share_bank_layout(image.label(), label);
    let old = items_of(model_module);
    let mut differences = Vec::new();
    let mut unmatched = items_of(module);
    let mut missing = Vec::new();
    for (name, item) in &old {
        match unmatched.remove(name) {
            Some(new) => differences.extend(compare(name, item, &new, is_same_bank(model))),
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
                differences.extend(compare(&name, &item, &new, is_same_bank(image)));
            }
        }
    }

    let mut new_names: BTreeSet<_> = unmatched.keys().map(|name| portable_name(name)).collect();
    for (name, item) in missing {
        let cause = match item {
            _ if new_names.remove(&portable_name(name)) => Cause::OtherHash,
            Item::Kernel(_) => Cause::MissingKernel,
            Item::Variable(..) => Cause::MissingVariable,
        };
        differences.push((name.clone(), cause));
    }
    for (name, item) in unmatched {
        let cause = match item {
            _ if !new_names.contains(&portable_name(&name)) => continue,
            Item::Kernel(_) => Cause::NewKernel,
            Item::Variable(..) => Cause::NewVariable,
        };
        differences.push((name, cause));
    }
    Ok(differences)
}

fn compare(name: &str, old: &Item, new: &Item, is_same_bank: bool) -> Option<(String, Cause)> {
    let cause = match (old.clone(), new.clone()) {
        (Item::Kernel(old), Item::Kernel(new)) => {
            let (old, new) = (old?, new?);
            if old == new || (!is_same_bank && differ_by_bank(&old, &new)) {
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

/// Whether the parameters of images with these labels start at the same place in their bank.
fn share_bank_layout(a: &Label, b: &Label) -> bool {
    let number = |label: &Label| label.sm().map(|sm| sm.number);
    a.kind == b.kind && (a.kind == Kind::Ptx || number(a) == number(b))
}

/// Whether the layouts differ only as one kernel's do between targets: in the padding before a
/// parameter that may be aligned more strictly than the bank.
fn differ_by_bank(old: &[(u64, u64)], new: &[(u64, u64)]) -> bool {
    let (mut old_end, mut new_end) = (0, 0);
    for (&(old_at, size), &(new_at, new_size)) in old.iter().zip(new) {
        let is_padded_alike = old_at.wrapping_sub(old_end) == new_at.wrapping_sub(new_end);
        // A type's size is a multiple of its alignment.
        let may_be_stricter = size.is_multiple_of(2 * BANK_ALIGNMENT)
            && old_at.is_multiple_of(BANK_ALIGNMENT)
            && new_at.is_multiple_of(BANK_ALIGNMENT);
        if size != new_size || !(is_padded_alike || may_be_stricter) {
            return false;
        }
        (old_end, new_end) = (old_at.wrapping_add(size), new_at.wrapping_add(size));
    }
    old.len() == new.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_overaligned_parameter_shifts_between_targets() {
        // What ptxas makes of `.align 64` for sm_80 and for sm_90.
        let old = [(0, 8), (32, 128), (160, 4)];
        assert!(differ_by_bank(&old, &[(0, 8), (48, 128), (176, 4)]));
        assert!(!differ_by_bank(&old, &[(0, 8), (8, 128), (136, 4)]));
        assert!(!differ_by_bank(&old, &[(0, 8), (48, 128), (180, 4)]));
        assert!(!differ_by_bank(&old, &[(0, 8), (32, 128)]));
    }
}
