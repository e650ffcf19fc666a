//! How much a container says about where its program runs.

use crate::container::{Container, Format, Role};

/// How a container counts, from most to least.
///
/// A path is judged by the first of these that it has. Each required container must serve a GPU.
/// Any other kind forms a pool, in which one that serves the GPU is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Relevance {
    /// The program registers it at start-up, and it has kernels, variables or relocatable code.
    Required,
    /// It is embedded or bare, so the program's own code decides whether to load it.
    Optional,
    /// The same, with neither kernels nor variables: at most device functions to link at run time.
    Fragment,
    /// It is registered, and has nothing to launch or look up. It counts only when there is no
    /// other code at all.
    Empty,
}

/// Whether a container is embedded or bare, and so is linked with no other.
pub(crate) fn is_loose(container: &Container) -> bool {
    container.role == Role::Embedded || container.format == Format::Bare
}

impl Relevance {
    /// The relevance of each of `containers`, which are those of one file or one static library.
    pub(crate) fn of_all(containers: &[&Container]) -> Vec<Self> {
        let has_relocatable_code = containers
            .iter()
            .any(|container| container.role == Role::Relocatable);
        let mut relevances = Vec::with_capacity(containers.len());
        for container in containers {
            // Pruning empties nvcc's link stub. With no relocatable code, nothing was linked in it.
            let is_emptied_stub =
                container.is_device_linked && container.images.is_empty() && !has_relocatable_code;
            relevances.push(if is_emptied_stub {
                Self::Empty
            } else {
                Self::of(container)
            });
        }
        relevances
    }

    pub(crate) fn of(container: &Container) -> Self {
        if is_loose(container) {
            if container.has_kernels_or_variables() {
                Self::Optional
            } else {
                Self::Fragment
            }
        } else if container.role == Role::Relocatable || container.has_kernels_or_variables() {
            Self::Required
        } else {
            Self::Empty
        }
    }
}
