//! A loose image that is given beside the container that it belongs in.

use std::collections::HashSet;

use super::inputs::{Inputs, Loose, Unit};
use crate::container::Container;
use crate::location::Location;

/// A loose image that has kernels of a given container, and yet was packed apart from it.
///
/// [`amend`](crate::amend) would put it into that container.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stray {
    /// The image's file.
    pub image: Location,
    /// The container's file.
    pub container: Location,
    /// Whether the container has an image with its label already.
    pub is_replacement: bool,
}

impl Stray {
    pub(super) fn find(inputs: &Inputs) -> Option<Self> {
        let mut loose: &[Loose] = &[];
        let mut containers = Vec::new();
        for unit in &inputs.units {
            match unit {
                Unit::Loose(all) => loose = all,
                Unit::Container(location, container) => containers.push((location, container)),
            }
        }
        if containers.is_empty() {
            return None;
        }

        // What cannot be read is reported when it is packed.
        let (loose, module) = loose
            .iter()
            .find_map(|loose| Some((loose, loose.image.module().ok()?)))?;
        let kernels: HashSet<_> = module.kernels().map(|kernel| &kernel.name).collect();
        let shares_kernel = |container: &Container| {
            let names = container.sample_kernel_names();
            names.iter().any(|name| kernels.contains(name))
        };
        let (location, container) = containers.into_iter().find(|(location, container)| {
            **location != loose.location && shares_kernel(container)
        })?;
        let mut images = container.images().iter();
        Some(Self {
            image: loose.location.clone(),
            container: location.clone(),
            is_replacement: images.any(|image| image.label() == loose.image.label()),
        })
    }
}
