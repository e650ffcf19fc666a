//! The kernels of one container against one GPU.
//!
//! The driver takes one image and never looks at the others. So a kernel that is hollow or missing
//! in that image is lost to the GPU, whatever the rest hold.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Defect, DefectiveKernel, origin};
use crate::arch::{Gpu, Sm, Suffix};
use crate::container::{Container, Image};
use crate::error::Result;
use crate::input::{ImageRef, Task};
use crate::module::{Body, KernelBody, Kind};
use crate::select::Query;

/// What each kernel of a container is, in each image that has been read.
pub(crate) struct KernelTable<'a> {
    container: &'a Container,
    is_read: Vec<bool>,
    kernels: BTreeMap<String, Kernel>,
}

/// One kernel's copies, by the index of their image.
#[derive(Default)]
pub(crate) struct Kernel(BTreeMap<usize, KernelBody>);

impl Kernel {
    pub fn copies(&self) -> impl Iterator<Item = &KernelBody> {
        self.0.values()
    }

    /// `None` if that image lacks the kernel.
    pub fn copy_in(&self, image: usize) -> Option<&KernelBody> {
        self.0.get(&image)
    }

    pub fn body_in(&self, image: usize) -> Option<Body> {
        Some(self.copy_in(image)?.body)
    }

    pub fn has_body_in(&self, image: usize) -> bool {
        self.body_in(image).is_some_and(|body| !body.is_hollow())
    }

    pub fn has_body_somewhere(&self) -> bool {
        self.copies().any(|copy| !copy.body.is_hollow())
    }

    /// Linking can leave several static kernels under one name. The name then has a body if any of
    /// them has, and the instructions that all with a body have.
    fn add_copy(&mut self, image: usize, copy: KernelBody) {
        match self.0.get_mut(&image) {
            Some(namesake) if !namesake.body.is_hollow() => {
                if let (Some(kept), Some(mix)) = (&mut namesake.mix, &copy.mix)
                    && !copy.body.is_hollow()
                {
                    kept.keep_common(mix);
                }
            }
            _ => {
                self.0.insert(image, copy);
            }
        }
    }

    /// PTX keeps the stores that follow a trap, and ptxas drops them. Where a cubin shows that
    /// this happened, the PTX of the same target is no better.
    fn carry_traps_over_to_ptx(&mut self, images: &[Image]) {
        let mut trapping_targets = Vec::new();
        for (&index, copy) in &self.0 {
            if copy.body == Body::Trap && images[index].kind() == Kind::Cubin {
                trapping_targets.push(images[index].sm());
            }
        }
        for (&index, copy) in &mut self.0 {
            let image = &images[index];
            if copy.has_trap && image.kind() == Kind::Ptx && trapping_targets.contains(&image.sm())
            {
                copy.body = Body::Trap;
            }
        }
    }
}

/// The image that a GPU takes, and the others whose bodies make a hollow kernel in it suspect.
pub(crate) struct Choice {
    pub taken: usize,
    /// For a later GPU than the taken one's source was compiled for, and no later than this GPU.
    /// The newest comes first.
    newer: Vec<usize>,
    runnable: Vec<usize>,
}

impl Choice {
    pub fn new(container: &Container, gpu: &Gpu, taken: usize) -> Self {
        let taken_number = origin::source_sm(container, taken);
        let is_newer = |sm: Sm| {
            // Code for one GPU or family says nothing about GPUs that do not exist yet.
            let concerns_gpu = !gpu.is_future() || sm.suffix == Suffix::Plain;
            concerns_gpu && Some(sm.number) > taken_number && Some(sm.number) <= gpu.sm()
        };
        let mut newer = Vec::new();
        let mut runnable = Vec::new();
        for (index, image) in container.images.iter().enumerate() {
            if index == taken || !image.has_module() {
                continue;
            }
            if image.sm().is_some_and(is_newer) {
                newer.push(index);
            } else if Query::load(gpu).is_sure_to_fit(image) {
                runnable.push(index);
            }
        }
        newer.sort_by_key(|&index| Reverse(container.images[index].sm()));
        Self {
            taken,
            newer,
            runnable,
        }
    }

    pub fn has_newer_image(&self) -> bool {
        !self.newer.is_empty()
    }

    fn rivals(&self) -> impl Iterator<Item = usize> {
        self.newer.iter().chain(&self.runnable).copied()
    }
}

impl<'a> KernelTable<'a> {
    fn new(container: &'a Container) -> Self {
        Self {
            container,
            is_read: vec![false; container.images.len()],
            kernels: BTreeMap::new(),
        }
    }

    /// Records the kernels of the image at `index`.
    fn add(&mut self, index: usize, bodies: Vec<KernelBody>) {
        self.is_read[index] = true;
        for mut copy in bodies {
            let name = std::mem::take(&mut copy.name);
            let kernel = self.kernels.entry(name).or_default();
            let has_trap = copy.has_trap;
            kernel.add_copy(index, copy);
            if has_trap {
                kernel.carry_traps_over_to_ptx(&self.container.images);
            }
        }
    }

    pub fn container(&self) -> &'a Container {
        self.container
    }

    pub fn is_read(&self, index: usize) -> bool {
        self.is_read[index]
    }

    /// By mangled name.
    pub fn kernels(&self) -> impl Iterator<Item = (&str, &Kernel)> {
        self.kernels
            .iter()
            .map(|(name, kernel)| (name.as_str(), kernel))
    }

    /// Whether the kernel is stale, shadowed or missing. That is rare, and this is quick.
    pub fn is_suspect(&self, kernel: &Kernel, choice: &Choice) -> bool {
        match kernel.0.get(&choice.taken) {
            Some(copy) => {
                copy.body.is_hollow() && choice.rivals().any(|index| kernel.has_body_in(index))
            }
            None => true,
        }
    }

    /// `None` if the kernel has a body in the image that is taken. That image must have been read.
    pub fn judge(&self, name: &str, kernel: &Kernel, choice: &Choice) -> Option<DefectiveKernel> {
        if kernel.has_body_in(choice.taken) {
            return None;
        }
        let label_of = |index: usize| self.container.images[index].label.clone();
        let with_body = |images: &[usize]| {
            let index = images.iter().find(|&&index| kernel.has_body_in(index))?;
            Some(label_of(*index))
        };
        let copy = kernel.0.get(&choice.taken);
        let taken = label_of(choice.taken);
        let defect = if copy.is_none() {
            Defect::Missing { taken }
        } else if let Some(newer) = with_body(&choice.newer) {
            Defect::Stale { taken, newer }
        } else if let Some(runnable) = with_body(&choice.runnable) {
            Defect::Shadowed { taken, runnable }
        } else {
            Defect::Hollow { taken }
        };
        Some(DefectiveKernel {
            name: name.to_owned(),
            defect,
            body: copy.map(|copy| copy.body),
            message: copy.and_then(|copy| copy.message.clone()),
        })
    }
}

/// Makes tables of images that come container by container, and holds only one at a time.
#[derive(Default)]
pub(crate) struct KernelTables<'a>(Option<KernelTable<'a>>);

impl<'a> KernelTables<'a> {
    /// Gives the table of the container before, if `image` starts a new one.
    pub fn add(&mut self, image: ImageRef<'a>, bodies: Vec<KernelBody>) -> Option<KernelTable<'a>> {
        let container = image.container().get();
        let finished = self
            .0
            .take_if(|table| !std::ptr::eq(table.container, container));
        let table = self.0.get_or_insert_with(|| KernelTable::new(container));
        table.add(image.index(), bodies);
        finished
    }

    /// The table of the last container.
    pub fn finish(self) -> Option<KernelTable<'a>> {
        self.0
    }
}

/// The stale and the shadowed kernels of the image at `taken`, which `gpu` takes.
///
/// It decodes as little as it can: nothing where no other image concerns the GPU, and only the
/// taken image where that has no hollow kernel.
fn stale_or_shadowed(
    container: &Container,
    gpu: &Gpu,
    taken: usize,
) -> Result<Vec<DefectiveKernel>> {
    let choice = Choice::new(container, gpu, taken);
    let image = &container.images[taken];
    // Only NVIDIA's code can be shown to be hollow.
    if choice.rivals().next().is_none() || image.sm().is_none() || !image.has_module() {
        return Ok(Vec::new());
    }
    let mut buffer = Vec::new();
    let bodies = image.bodies_with(&mut buffer)?;
    if !bodies.iter().any(|copy| copy.body.is_hollow()) {
        return Ok(Vec::new());
    }

    let mut table = KernelTable::new(container);
    table.add(taken, bodies);
    for index in choice.rivals() {
        table.add(index, container.images[index].bodies_with(&mut buffer)?);
    }
    let mut defective = Vec::new();
    for (name, kernel) in table.kernels() {
        defective.extend(table.judge(name, kernel, &choice));
    }
    defective.retain(|kernel| {
        matches!(
            kernel.defect,
            Defect::Stale { .. } | Defect::Shadowed { .. }
        )
    });
    Ok(defective)
}

/// Whether `gpu` would lose a kernel's body by running the image at `taken`. An image that cannot be
/// read is reported by whoever judges the container.
pub(crate) fn has_stale_kernel(container: &Container, gpu: &Gpu, taken: usize) -> bool {
    stale_or_shadowed(container, gpu, taken)
        .is_ok_and(|kernels| kernels.iter().any(DefectiveKernel::is_stale))
}

/// [`stale_or_shadowed`] for each image and the GPU that takes it, in parallel.
pub(crate) fn stale_or_shadowed_in_each(
    task: &Task<'_>,
    taken: &[(ImageRef<'_>, &Gpu)],
) -> Vec<Vec<DefectiveKernel>> {
    let mut found = Vec::with_capacity(taken.len());
    task.session.for_each(
        taken.iter(),
        |(image, _)| image.container().largest_image_size(),
        |(image, gpu)| stale_or_shadowed(&image.container(), gpu, image.index()),
        |(image, _), kernels| {
            found.push(
                task.ok_or_report(image.location(), kernels)
                    .unwrap_or_default(),
            )
        },
    );
    found
}
