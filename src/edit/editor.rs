//! What decides the plans of one input, and what it is told of them.

use super::EditPlan;
use super::container::NewContainer;
use crate::container::{Container, Image};
use crate::input::{Binary, ContainerRef, Task};

/// Plans the changes to one file on disk: a binary, or an archive of them.
pub(crate) trait Editor {
    /// One plan for each container of `binary`. A problem reported to `task` stops the edit.
    fn plan(&mut self, task: &Task<'_>, binary: &Binary) -> Vec<EditPlan>;

    /// What those plans come to. An image may stay although its plan removes it.
    fn learn(&mut self, _binary: &Binary, _outcome: &BinaryOutcome) {}

    /// Asked once all of the file is planned. If not, a tree's file stays as it is.
    fn wants_changes(&self) -> bool {
        true
    }
}

pub(crate) struct BinaryOutcome {
    pub new_size: u64,
    /// In the order of the binary's containers.
    pub containers: Vec<ContainerOutcome>,
}

pub(crate) struct ContainerOutcome {
    pub new_size: u64,
    /// For each of the old images, the bytes that it takes now, or `None` if it is gone.
    pub stored_sizes: Vec<Option<u64>>,
}

impl ContainerOutcome {
    pub(super) fn new(old: &Container, new: Option<&NewContainer>) -> Self {
        let Some(new) = new else {
            let sizes = old.images.iter().map(Image::stored_size);
            return Self {
                new_size: old.size,
                stored_sizes: sizes.map(Some).collect(),
            };
        };
        let mut stored_sizes = Vec::with_capacity(old.images.len());
        let mut later = &new.images[..];
        for image in &old.images {
            let position = later.iter().position(|new| {
                new.image.label == image.label && new.image.offset() == image.offset()
            });
            stored_sizes.push(position.map(|position| later[position].stored_size));
            later = &later[position.map_or(0, |position| position + 1)..];
        }

        // Images that are compressed together have only shares of their container.
        let new_size = new.content.len();
        let sum: u64 = stored_sizes.iter().flatten().sum();
        if sum > new_size {
            for size in stored_sizes.iter_mut().flatten() {
                *size = (u128::from(*size) * u128::from(new_size) / u128::from(sum)) as u64;
            }
        }
        Self {
            new_size,
            stored_sizes,
        }
    }
}

/// Plans each container by itself.
pub(super) struct EachContainer<F>(pub F);

impl<F: FnMut(ContainerRef<'_>) -> EditPlan> Editor for EachContainer<F> {
    fn plan(&mut self, _task: &Task<'_>, binary: &Binary) -> Vec<EditPlan> {
        binary.containers().map(&mut self.0).collect()
    }
}
