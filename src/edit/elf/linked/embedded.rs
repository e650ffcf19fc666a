//! Embedded containers that their owner does not treat as a whole.

use std::collections::BTreeSet;

use super::loads::offsets_of;
use super::pointers;
use crate::container::Container;
use crate::edit::addresses::{Addresses, byte_at};
use crate::elf::{Elf, Segment};
use crate::error::Result;
use crate::source::Source;

/// A pointer to a field of the container's own header stays right, whatever follows it.
const HEADER_SIZE: u64 = 16;

/// The offsets of those of `containers` that a relocation points into, as at one of their images.
pub(in crate::edit) fn pointed_into(
    file: &Source,
    elf: &Elf,
    containers: &[&Container],
) -> Result<BTreeSet<u64>> {
    let mut interiors = Vec::new();
    for container in containers {
        let is_its_load = |load: &&Segment| offsets_of(load).contains(&container.offset);
        if let Some(load) = elf.loads().find(is_its_load) {
            let start = load.address.wrapping_add(container.offset - load.offset);
            let interior = start.wrapping_add(HEADER_SIZE)..start.wrapping_add(container.size);
            interiors.push((container.offset, interior));
        }
    }
    let watched = interiors.iter().map(|(_, range)| range.clone()).collect();
    let pointers = pointers::find(file, elf, &watched)?.list;
    let targets: Addresses = pointers.iter().map(|it| byte_at(it.target)).collect();
    interiors.retain(|(_, interior)| targets.overlaps(interior));
    Ok(interiors.into_iter().map(|(offset, _)| offset).collect())
}
