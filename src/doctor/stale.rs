//! Kernels that are compiled from PTX for an older GPU, in which they have no body.

use super::{Cause, Diagnosis, Remedy, Symptom, Verdict};
use crate::arch::Gpu;
use crate::coverage::DefectiveKernel;
use crate::coverage::kernels::stale_or_shadowed_in_each;
use crate::input::{ImageRef, Task};

/// The stale kernels of a library.
pub(super) struct Stale {
    diagnosis: Diagnosis,
    /// Whether the images that were searched have no other kernel.
    is_all: bool,
}

impl Stale {
    /// Searches the images that `gpu` takes. `None` if no kernel is stale.
    pub fn find(task: &Task<'_>, images: &[ImageRef<'_>], gpu: &Gpu) -> Option<Self> {
        let taken: Vec<_> = images.iter().map(|&image| (image, gpu)).collect();
        let mut stale = stale_or_shadowed_in_each(task, &taken).concat();
        stale.retain(DefectiveKernel::is_stale);

        let with_message = stale.iter().find(|kernel| kernel.message.is_some());
        let example = with_message.or(stale.first())?;
        let cause = Cause::Stale {
            kernels: stale.len(),
            example: example.name.clone(),
        };
        let symptom = Symptom::HollowKernels(example.message.clone());
        Some(Self {
            diagnosis: Diagnosis::new(cause, Some(symptom), Remedy::BuildFor(gpu.clone())),
            is_all: !has_more_kernels_than(images, stale.len()),
        })
    }

    /// The verdict on the library, which may have other containers that run.
    pub fn verdict(self, has_other_code: bool) -> (Verdict, Option<Diagnosis>) {
        if self.is_all && !has_other_code {
            self.diagnosis.giving(Verdict::Fails)
        } else {
            self.diagnosis.giving(Verdict::Partial)
        }
    }
}

fn has_more_kernels_than(images: &[ImageRef<'_>], limit: usize) -> bool {
    let mut count = 0;
    images.iter().any(|image| {
        count += image.module().map_or(0, |module| module.kernels().count());
        count > limit
    })
}
