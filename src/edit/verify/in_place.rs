//! Whether a file of any format, whose containers grew where they lie, is otherwise the same.

use super::memory::{READ_SIZE, is_all_zeros};
use super::{Counterparts, require};
use crate::edit::addresses::Addresses;
use crate::error::Result;
use crate::source::Source;

/// `old` and `new` have the same length, and each container has the same start in both.
pub(super) fn compare(old: &Source, new: &Source, containers: &[Counterparts]) -> Result<()> {
    let mut changed = Vec::new();
    for container in containers.iter().filter(|it| it.is_changed) {
        let start = container.old.start;
        let growth = container.largest_size() - container.old_size();
        let was_free = is_all_zeros(&old.slice(container.old.end, growth)?)?;
        require(was_free, "the container", start, "has grown over data")?;
        changed.push(start..start + container.largest_size());
    }
    for offsets in Addresses::from_iter(changed).gaps_in(0..old.len()) {
        for start in offsets.clone().step_by(READ_SIZE as usize) {
            let size = READ_SIZE.min(offsets.end - start);
            let is_same = old.read(start, size)? == new.read(start, size)?;
            require(is_same, "the data", start, "of the input has changed")?;
        }
    }
    Ok(())
}
