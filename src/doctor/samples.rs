//! The containers of a library that decide its verdict, with a few standing for all that are alike.
//!
//! Headers decide which image a GPU takes, and only the toolkit must be decoded. A library with
//! thousands of containers has a few dozen kinds of header, each written by one toolkit.

use std::collections::HashMap;

use crate::arch::{Vendor, Version};
use crate::codec::Compression;
use crate::container::{Container, Format, Image, Role};
use crate::coverage::{Relevance, is_loose};
use crate::input::{Binary, ContainerRef, Task};
use crate::module::Label;

/// Up to this many containers of one make are each judged for themselves.
const SAMPLES_OF_A_MAKE: usize = 4;
/// Enough small containers that handing them to a thread is worth it.
const BATCH_SIZE: usize = 64;
/// What telling a container's relevance may have to decode.
const DECODING_WEIGHT: u64 = 1 << 20;

/// Containers that get the same answer. The first is the one that is judged.
pub(super) struct Sample<'a> {
    pub containers: Vec<ContainerRef<'a>>,
}

/// What a container's headers say.
#[derive(PartialEq, Eq, Hash)]
struct Make<'a> {
    format: Format,
    role: Role,
    is_device_linked: bool,
    relevance: Option<Relevance>,
    images: Vec<ImageMake<'a>>,
}

#[derive(PartialEq, Eq, Hash)]
struct ImageMake<'a> {
    label: &'a Label,
    version: Option<Version>,
    compression: Compression,
    is_grouped: bool,
    is_for_linker: bool,
}

impl<'a> Make<'a> {
    fn of(container: &'a Container) -> Self {
        let image_make = |image: &'a Image| ImageMake {
            label: image.label(),
            version: image.version,
            compression: image.compression(),
            is_grouped: image.is_grouped(),
            is_for_linker: image.is_link_input(),
        };
        Self {
            format: container.format,
            role: container.role,
            is_device_linked: container.is_device_linked,
            relevance: (!is_loose(container)).then(|| Relevance::of(container)),
            images: container.images.iter().map(image_make).collect(),
        }
    }
}

/// The samples of the containers for `vendor`: the registered ones, or else the loose ones.
pub(super) fn take<'a>(task: &Task<'_>, binary: &'a Binary, vendor: Vendor) -> Vec<Sample<'a>> {
    let for_vendor = binary
        .containers()
        .filter(|container| container.is_for(vendor));
    let (loose, registered): (Vec<_>, Vec<_>) =
        for_vendor.partition(|container| is_loose(container));

    // A container keeps its relevance, so working that out in parallel first saves time below.
    task.session.for_each(
        registered.chunks(BATCH_SIZE),
        |_| DECODING_WEIGHT,
        |batch| {
            for container in *batch {
                Relevance::of(container);
            }
        },
        |_, ()| {},
    );
    let plain: Vec<_> = registered.iter().map(|container| container.get()).collect();
    if Relevance::of_all(&plain).contains(&Relevance::Required) {
        return by_make(registered).into_iter().flat_map(split).collect();
    }

    // What has neither a cubin nor PTX, such as LTO-IR, is input for a compiler.
    let is_for_driver = |container: &ContainerRef<'_>| {
        let mut images = container.get().images.iter();
        images.any(|image| image.kind().has_selection_rules())
    };
    let makes = by_make(loose.into_iter().filter(is_for_driver).collect());
    let mut samples = Vec::new();
    task.session.for_each(
        makes.into_iter(),
        |_| DECODING_WEIGHT,
        |alike| first_with_kernels(alike),
        |mut alike, first| {
            if let Some(first) = first {
                alike.swap(0, first);
                samples.push(Sample { containers: alike });
            }
        },
    );
    samples
}

/// The containers of each make, smallest first.
fn by_make(containers: Vec<ContainerRef<'_>>) -> Vec<Vec<ContainerRef<'_>>> {
    let mut makes: Vec<Vec<ContainerRef<'_>>> = Vec::new();
    let mut index_by_make = HashMap::new();
    for container in containers {
        let make = Make::of(container.get());
        let index = *index_by_make.entry(make).or_insert(makes.len());
        match makes.get_mut(index) {
            Some(alike) => alike.push(container),
            None => makes.push(vec![container]),
        }
    }
    for alike in &mut makes {
        alike.sort_by_key(|container| container.size());
    }
    makes
}

fn split(mut alike: Vec<ContainerRef<'_>>) -> Vec<Sample<'_>> {
    // Whether relocatable code can be linked is not in its headers.
    let alone = match alike[0].role() {
        Role::Relocatable => alike.len(),
        _ => alike.len().min(SAMPLES_OF_A_MAKE - 1),
    };
    let rest = alike.split_off(alone);
    let mut groups: Vec<_> = alike.into_iter().map(|one| vec![one]).collect();
    if !rest.is_empty() {
        groups.push(rest);
    }
    let samples = groups.into_iter().map(|containers| Sample { containers });
    samples.collect()
}

fn first_with_kernels(alike: &[ContainerRef<'_>]) -> Option<usize> {
    alike
        .iter()
        .position(|container| Relevance::of(container) == Relevance::Optional)
}
