//! What dropping each target would save, and what its GPUs would fall back to.

use std::collections::{BTreeMap, HashSet};

use crate::arch::Gpu;
use crate::container::{Container, Role};
use crate::coverage::{Relevance, gpus_to_ask, is_loose};
use crate::input::Binary;
use crate::module::{Kind, Label};
use crate::select::Query;

/// What a build would be without one target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TargetRemoval {
    /// The target.
    pub arch: String,
    /// Stored bytes, without embedded code, which a build flag does not remove.
    pub saves: u64,
    /// The GPUs that take it now, and the worst that any container would then give them.
    pub fallbacks: BTreeMap<Gpu, Fallback>,
}

/// What a GPU would get instead, from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Fallback {
    /// Other machine code.
    Image(Label),
    /// PTX or HIP's SPIR-V, which must be compiled.
    Jit,
    /// Nothing.
    Nothing,
}

#[derive(Default)]
pub(super) struct Removals {
    targets: BTreeMap<String, TargetRemoval>,
    /// Containers with the same role and labels are asked about once.
    asked: HashSet<(Role, Vec<Label>)>,
}

impl Removals {
    pub fn add(&mut self, binary: &Binary) {
        for container in binary.containers().filter(|container| !is_loose(container)) {
            for image in container.images() {
                let is_hip_spirv = image.kind() == Kind::Spirv && image.vendor().is_some();
                if image.kind().has_selection_rules() || is_hip_spirv {
                    self.target(image.label()).saves += image.stored_size();
                }
            }
            let labels: Vec<_> = container
                .images()
                .map(|image| image.label().clone())
                .collect();
            let make = (container.role(), labels);
            if self.asked.contains(&make) || Relevance::of(&container) != Relevance::Required {
                continue;
            }
            self.asked.insert(make);
            for gpu in gpus_to_ask(container.get().images().iter()) {
                self.add_fallback(&container, gpu);
            }
        }
    }

    fn target(&mut self, label: &Label) -> &mut TargetRemoval {
        let arch = label.arch().unwrap_or_default();
        let removal = TargetRemoval {
            arch: arch.clone(),
            saves: 0,
            fallbacks: BTreeMap::new(),
        };
        self.targets.entry(arch).or_insert(removal)
    }

    fn add_fallback(&mut self, container: &Container, gpu: Gpu) {
        let query = Query::load(&gpu).adapted_to(container);
        let Some(taken) = query.certain_candidate(container) else {
            return;
        };
        let label = container.images()[taken].label();
        let mut others = container.images().to_vec();
        others.retain(|image| image.label() != label);
        let rest = container.with_images(others);

        let fallback = match query
            .certain_candidate(&rest)
            .map(|index| &rest.images()[index])
        {
            Some(image) if matches!(image.kind(), Kind::Ptx | Kind::Spirv) => Fallback::Jit,
            Some(image) => Fallback::Image(image.label().clone()),
            None => Fallback::Nothing,
        };
        let fallbacks = &mut self.target(label).fallbacks;
        if fallbacks.get(&gpu) < Some(&fallback) {
            fallbacks.insert(gpu, fallback);
        }
    }

    pub fn finish(self) -> Vec<TargetRemoval> {
        let mut removals: Vec<_> = self.targets.into_values().collect();
        removals.sort_by_key(|removal| std::cmp::Reverse(removal.saves));
        removals
    }
}
