//! On which GPUs each kernel has a body.

use crate::arch::{Gpu, Hardware};
use crate::container::Container;
use crate::coverage::kernels::Kernel;
use crate::module::Body;
use crate::select::Query;

/// What the copies of one kernel give each known GPU, in the order of [`Hardware::all`].
pub(super) struct Bodies(Box<[OnGpu]>);

/// A template may be instantiated in several source files, with a body in only some.
#[derive(Clone, Copy, Default)]
struct OnGpu {
    with_body: Option<Body>,
    without_body: Option<Lack>,
}

/// What a GPU gets in place of a body.
#[derive(Clone, Copy)]
pub(super) enum Lack {
    Hollow(Body),
    Missing,
}

pub(super) struct LostBody {
    pub gpu: Gpu,
    pub old: Body,
    pub new: Lack,
}

fn known_gpus() -> impl Iterator<Item = Gpu> {
    Hardware::all()
        .iter()
        .map(|hardware| Gpu::from_sm(hardware.sm))
}

/// For each known GPU, the index of the image that it takes.
pub(super) fn taken_images(container: &Container) -> Vec<Option<usize>> {
    let taken = |gpu| {
        Query::load(&gpu)
            .adapted_to(container)
            .certain_candidate(container)
    };
    known_gpus().map(taken).collect()
}

impl Default for Bodies {
    fn default() -> Self {
        Self(vec![OnGpu::default(); Hardware::all().len()].into())
    }
}

impl Bodies {
    /// Adds the kernel's copies in one container. A GPU that takes nothing is a matter of coverage.
    pub fn add(&mut self, kernel: &Kernel, taken_images: &[Option<usize>]) {
        for (on_gpu, taken) in self.0.iter_mut().zip(taken_images) {
            match taken.map(|image| kernel.body_in(image)) {
                Some(Some(body)) if body.is_hollow() => {
                    on_gpu.without_body = Some(Lack::Hollow(body))
                }
                Some(Some(body)) => on_gpu.with_body = Some(body),
                Some(None) => on_gpu.without_body = Some(Lack::Missing),
                None => {}
            }
        }
    }

    pub fn lost_in(&self, new: &Self) -> Vec<LostBody> {
        let mut losses = Vec::new();
        for (gpu, (before, after)) in known_gpus().zip(self.0.iter().zip(&new.0)) {
            let was_and_is_mixed = before.without_body.is_some() && after.with_body.is_some();
            if let (Some(old), Some(new)) = (before.with_body, after.without_body)
                && !was_and_is_mixed
            {
                losses.push(LostBody { gpu, old, new });
            }
        }
        losses
    }
}
