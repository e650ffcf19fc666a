//! What an image gives to the other modules of a device link, and what it needs of them.

use std::collections::BTreeSet;

use super::interface::portable_name;
use crate::container::{Container, Image};
use crate::error::Result;
use crate::module::ptx::declarations::used_names;
use crate::module::{Binding, Kind, Module};

/// The device functions that `old` defines for other modules, and `new` does not.
pub(super) fn lost_exports(old: &Module, new: &Module) -> Vec<String> {
    let callable = new.functions().iter();
    let callable: BTreeSet<_> = callable
        .filter(|function| function.binding != Binding::Local)
        .map(|function| portable_name(&function.name))
        .collect();
    let functions = old.functions().iter();
    functions
        .filter(|function| !function.is_kernel && function.binding == Binding::Global)
        .filter(|function| !callable.contains(&portable_name(&function.name)))
        .map(|function| function.name.clone())
        .collect()
}

/// What `image`, which has this `module`, needs from elsewhere, and no image of `container` did.
pub(super) fn new_imports(
    container: &Container,
    image: &Image,
    module: &Module,
) -> Result<BTreeSet<String>> {
    let mut names = imports(image, module)?;
    for old in container.images() {
        if !names.is_empty() && old.has_module() {
            names = &names - &imports(old, &old.module()?)?;
        }
    }
    Ok(names)
}

fn imports(image: &Image, module: &Module) -> Result<BTreeSet<String>> {
    let defined: BTreeSet<_> = module.defined_names().collect();
    let mut names: Vec<_> = module.needed_names().collect();
    names.retain(|name| !defined.contains(name));
    // ptxas asks for nothing that is only declared.
    if image.kind() == Kind::Ptx && !names.is_empty() {
        names = used_names(&image.decode()?, &names);
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}
