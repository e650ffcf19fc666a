//! Which images of a container a pruned file keeps.

use crate::arch::list::Requirement;
use crate::arch::{Gpu, Sm, Suffix};
use crate::codec::Compression;
use crate::container::image::Kind;
use crate::container::{Container, Role};
use crate::coverage;
use crate::select::{Policy, Query};

#[derive(Clone, Debug)]
pub struct Plan {
    requirements: Vec<Requirement>,
    pub gpus: Vec<Gpu>,
    keep_ptx: bool,
    pub compress: Option<Compression>,
}

/// Whether the selection rules say anything about images of this kind. Others are never dropped.
pub fn is_modelled(kind: Kind) -> bool {
    matches!(kind, Kind::Cubin | Kind::Ptx | Kind::Amdgpu)
}

impl Plan {
    pub fn new(
        requirements: Vec<Requirement>,
        keep_ptx: bool,
        compress: Option<Compression>,
    ) -> Self {
        let mut gpus: Vec<Gpu> = requirements.iter().flat_map(Requirement::gpus).collect();
        gpus.sort();
        gpus.dedup();
        Self {
            requirements,
            gpus,
            keep_ptx,
            compress,
        }
    }

    /// Whether the container is pruned at all. Embedded ones may have their length recorded elsewhere.
    pub fn touches(&self, container: &Container) -> bool {
        container.role != Role::Embedded
            && container.format != crate::Format::Bare
            && self.gpus.iter().any(|gpu| container.is_for(gpu.vendor()))
    }

    /// Every image that some driver might give `gpu`, best first.
    pub fn taken(container: &Container, gpu: &Gpu) -> Vec<usize> {
        let policy = if container.role == Role::Relocatable {
            Policy::Link
        } else {
            Policy::Load
        };
        Query {
            container,
            gpu,
            driver: None,
            policy,
        }
        .contenders()
        .into_iter()
        .map(|(index, _)| index)
        .collect()
    }

    /// For each image, whether it stays.
    pub fn keeps(&self, container: &Container) -> Vec<bool> {
        let is_other_vendor = |image: &crate::Image| {
            !self
                .gpus
                .iter()
                .any(|gpu| image.target().and_then(|target| target.vendor()) == Some(gpu.vendor()))
        };
        let mut keeps: Vec<bool> = container
            .images
            .iter()
            .map(|image| !is_modelled(image.kind) || is_other_vendor(image))
            .collect();
        // A GPU that leaves xnack open may have it either way.
        let taken = self
            .gpus
            .iter()
            .flat_map(Gpu::settings)
            .flat_map(|gpu| Self::taken(container, &gpu));
        let asked_ptx = self
            .requirements
            .iter()
            .filter(|requirement| matches!(requirement, Requirement::Ptx(_)));
        let later_gpus = Requirement::Ptx(Sm {
            number: u32::MAX,
            suffix: Suffix::Plain,
        });
        let ptx = asked_ptx
            .chain(self.keep_ptx.then_some(&later_gpus))
            .filter_map(|requirement| coverage::labelled(container, requirement, false));
        taken.chain(ptx).for_each(|index| keeps[index] = true);
        // Emptied, the container of a source file without kernels could no longer be told from a gap.
        if !keeps.contains(&true)
            && container.role == Role::Loadable
            && !container.is_device_linked
            && !container.holds_code()
        {
            let smallest =
                (0..keeps.len()).min_by_key(|&index| container.images[index].stored_size());
            smallest.into_iter().for_each(|index| keeps[index] = true);
        }
        keeps
    }
}
