//! Which images of a container a pruned file keeps.

use crate::arch::runs_on::{self, Fit};
use crate::arch::{Gpu, Requirement, Sm, Vendor};
use crate::container::{Container, Format, Image, Role};
use crate::coverage::{Matching, Relevance, best_labelled, is_loose};
use crate::error::{Error, Result};
use crate::host::HostKind;
use crate::input::ContainerRef;
use crate::module::Kind;
use crate::select::{Policy, Query};

/// All plain PTX suits a GPU with this number, and the newest suits it best.
const LATER_THAN_ANY_TARGET: Sm = Sm::plain(u32::MAX);

pub(super) struct KeepRule {
    /// Sorted, and each once. With none, every image stays.
    pub gpus: Vec<Gpu>,
    /// The PTX that is asked for by name, or on behalf of later GPUs.
    ptx: Vec<Requirement>,
    changes_embedded: bool,
}

impl KeepRule {
    pub fn new(options: &super::Options) -> Self {
        let requirements = options.arch.requirements();
        let mut gpus: Vec<_> = requirements.iter().flat_map(Requirement::gpus).collect();
        gpus.sort();
        gpus.dedup();

        let mut ptx = requirements;
        ptx.retain(|requirement| matches!(requirement, Requirement::Ptx(_)));
        if options.keep_ptx {
            ptx.push(Requirement::Ptx(LATER_THAN_ANY_TARGET));
        }
        Self {
            gpus,
            ptx,
            changes_embedded: options.embedded,
        }
    }

    /// Whether the container is pruned at all.
    pub fn applies_to(&self, container: ContainerRef<'_>) -> bool {
        let may_change = !is_loose(&container) || (self.changes_embedded && is_editable(container));
        may_change && self.is_for_listed_vendor(&container)
    }

    fn is_for_listed_vendor(&self, container: &Container) -> bool {
        self.gpus.is_empty() || self.gpus.iter().any(|gpu| container.is_for(gpu.vendor()))
    }

    /// The stored bytes that a container which is left alone would lose, if embedded ones were not.
    pub fn saving_if_embedded(&self, container: ContainerRef<'_>) -> u64 {
        if !is_editable(container) || !self.is_for_listed_vendor(&container) {
            return 0;
        }
        let images = container.images().zip(self.keeps(&container));
        let dropped = images.filter(|(_, is_kept)| !is_kept);
        dropped.map(|(image, _)| image.stored_size()).sum()
    }

    /// For each image, whether it stays.
    pub fn keeps(&self, container: &Container) -> Vec<bool> {
        let images = container.images();
        let mut keeps = Vec::with_capacity(images.len());
        for image in images {
            let is_for_listed_vendor = self
                .gpus
                .iter()
                .any(|gpu| image.vendor() == Some(gpu.vendor()));
            let may_go = image.kind().has_selection_rules()
                || (is_hip_spirv(image) && self.ptx.is_empty())
                || (is_loose(container) && self.is_useless_lto(image));
            keeps.push(!is_for_listed_vendor || !may_go);
        }

        // Whatever any driver might take stays. A GPU that leaves xnack open may have it either
        // way.
        for gpu in self.gpus.iter().flat_map(Gpu::in_every_setting) {
            for index in taken(container, &gpu) {
                keeps[index] = true;
            }
        }
        for requirement in &self.ptx {
            if let Some(index) = best_labelled(container, requirement, Matching::Compatible) {
                keeps[index] = true;
            }
        }

        // Keep one image of a source file without kernels: an empty container counts as missing
        // code.
        let is_source_file = container.role() == Role::Loadable && !container.is_device_linked();
        if !keeps.contains(&true)
            && is_source_file
            && Relevance::of(container) == Relevance::Empty
            && let Some(smallest) =
                (0..images.len()).min_by_key(|&index| images[index].stored_size())
        {
            keeps[smallest] = true;
        }
        keeps
    }

    /// LTO-IR links only for GPUs from its own target on. Libraries embed it for every target.
    fn is_useless_lto(&self, image: &Image) -> bool {
        let (Kind::LtoIr, Some(sm)) = (image.kind(), image.sm()) else {
            return false;
        };
        let mut numbers = self.gpus.iter().filter_map(Gpu::sm);
        self.ptx.is_empty() && numbers.all(|gpu| runs_on::ptx(sm, gpu) == Fit::No)
    }

    /// Fails unless each GPU takes from the kept images just what it takes now.
    pub fn confirm(&self, container: &Container, keeps: &[bool]) -> Result<()> {
        let kept: Vec<usize> = (0..keeps.len()).filter(|&index| keeps[index]).collect();
        let images = kept.iter().map(|&index| container.images()[index].clone());
        let pruned = container.with_images(images.collect());
        for gpu in self.gpus.iter().flat_map(Gpu::in_every_setting) {
            let afterwards = taken(&pruned, &gpu).into_iter().map(|index| kept[index]);
            if !afterwards.eq(taken(container, &gpu)) {
                let message = format!("would give {gpu} another image, so nothing was written");
                return Err(Error::unsupported(message).within("the container", container.offset()));
            }
        }
        Ok(())
    }
}

/// It is to AMD's GPUs what PTX is to NVIDIA's.
fn is_hip_spirv(image: &Image) -> bool {
    image.kind() == Kind::Spirv && image.vendor() == Some(Vendor::Amd)
}

/// Whether the editor can change such a container where it is embedded.
fn is_editable(container: ContainerRef<'_>) -> bool {
    container.file().host().kind() != HostKind::Encoded
        && matches!(container.format(), Format::Fatbin | Format::OffloadBundle)
}

/// The indexes of the images that some driver might give `gpu`, best first.
fn taken(container: &Container, gpu: &Gpu) -> Vec<usize> {
    let query = Query::load(gpu).adapted_to(container);
    let mut candidates = query.candidates(container);
    // The owner of an embedded container may as well hand it to the linker.
    if is_loose(container) {
        candidates.extend(query.with_policy(Policy::Link).candidates(container));
    }
    candidates.iter().map(|candidate| candidate.index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::Destination;
    use crate::prune::Options;
    use crate::{HostFile, ReadOptions, Source};

    #[test]
    fn dropping_the_image_that_a_gpu_takes_is_caught() {
        let source = Source::open("tests/fixtures/plain.fatbin").unwrap();
        let file = HostFile::read(source, &ReadOptions::default());
        let container = &file.containers()[0];
        let rule = KeepRule::new(&Options::new("9.0".parse().unwrap(), Destination::Nowhere));

        let keeps = rule.keeps(container);
        assert_eq!(rule.confirm(container, &keeps), Ok(()));
        let opposite: Vec<_> = keeps.iter().map(|is_kept| !is_kept).collect();
        assert!(rule.confirm(container, &opposite).is_err());
    }
}
