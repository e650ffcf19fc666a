//! Which images of a container a pruned file keeps.

use crate::arch::{Gpu, Requirement, Sm};
use crate::container::{Container, Role};
use crate::coverage::{Matching, Relevance, best_labelled, is_loose};
use crate::error::{Error, Result};
use crate::select::Query;

/// All plain PTX suits a GPU with this number, and the newest suits it best.
const LATER_THAN_ANY_TARGET: Sm = Sm::plain(u32::MAX);

pub(super) struct KeepRule {
    /// Sorted, and each once.
    pub gpus: Vec<Gpu>,
    /// The PTX that is asked for by name, or on behalf of later GPUs.
    ptx: Vec<Requirement>,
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
        Self { gpus, ptx }
    }

    /// Whether the container is pruned at all. An embedded one may have its length recorded
    /// elsewhere.
    pub fn applies_to(&self, container: &Container) -> bool {
        !is_loose(container) && self.gpus.iter().any(|gpu| container.is_for(gpu.vendor()))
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
            keeps.push(!is_for_listed_vendor || !image.kind().has_selection_rules());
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

/// The indexes of the images that some driver might give `gpu`, best first.
fn taken(container: &Container, gpu: &Gpu) -> Vec<usize> {
    let candidates = Query::load(gpu).adapted_to(container).candidates(container);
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
