//! What one GPU and one driver need of a container, and which toolkits can give it.

use super::{Compilation, Cure, LinkInput, Linking};
use crate::arch::runs_on::Fit;
use crate::arch::{Doubt, Driver, Gpu, Platform, Sm, Toolkits, Version};
use crate::container::{Container, Format, Image, Role};
use crate::coverage::Hindrance;
use crate::coverage::kernels::has_stale_kernel;
use crate::input::{ContainerRef, Storage};
use crate::module::{Kind, Stage};
use crate::select::{DriverFeature, Policy, Query, Reason, Selection};

/// The GPU that is to be served, and the driver that must load the result.
#[derive(Clone, Copy)]
pub(super) struct Machine<'a> {
    pub gpu: &'a Gpu,
    pub sm: u32,
    pub driver: Option<&'a Driver>,
}

type Attempt<T> = std::result::Result<T, Hindrance>;

impl<'a> Machine<'a> {
    pub fn query(self) -> Query<'a> {
        Query {
            gpu: self.gpu,
            driver: self.driver,
            policy: Policy::Load,
        }
    }

    /// For a container by itself, from which the GPU gets `selection`.
    pub fn cure(self, container: ContainerRef<'_>, selection: &Selection) -> Attempt<Cure> {
        self.check_driver()?;
        if let Some(index) = selection.index()
            && self.lacks_only_codec(&container, index)
        {
            check_changeable(container)?;
            return Ok(Cure::Recompress { image: index });
        }

        let Some(index) = self.best_ptx(&container) else {
            return Err(Hindrance::NoPtx(selection.why().clone()));
        };
        self.compiling(container, index)
    }

    /// A cubin for an older GPU keeps the driver from newer PTX. That needs a cure only where the
    /// cubin has a stale kernel.
    pub fn cure_for_hidden_ptx(self, container: ContainerRef<'_>, selection: &Selection) -> Cure {
        if container.role == Role::Loadable
            && let Some(taken) = selection.index()
            && let Some(ptx) = self.hidden_ptx(&container, taken)
        {
            return self
                .compiling(container, ptx)
                .unwrap_or_else(Cure::Impossible);
        }
        Cure::NotNeeded
    }

    /// The best PTX, if it is newer than the image at `taken` and that has a stale kernel.
    pub fn hidden_ptx(self, container: &Container, taken: usize) -> Option<usize> {
        let ptx = self.best_ptx(container)?;
        let number = |index: usize| container.images[index].sm().map(|sm| sm.number);
        let is_hidden = number(ptx) > number(taken) && has_stale_kernel(container, self.gpu, taken);
        is_hidden.then_some(ptx)
    }

    fn compiling(self, container: ContainerRef<'_>, ptx: usize) -> Attempt<Cure> {
        check_changeable(container)?;
        self.check_target_is_free(&container)?;
        let mut compilation = self.compilation(&container, ptx);
        check_any(compilation.toolkits)?;
        // Relocatable code may reach the driver's linker, which reads no later toolkit's.
        if compilation.stage == Stage::Object
            && let Some(cuda) = self.newest_cuda()
        {
            compilation.toolkits = compilation.toolkits.up_to(cuda);
            if compilation.toolkits.is_empty() {
                return Err(Hindrance::NoToolkitForLinker(compilation.toolkits.oldest()));
            }
        }
        Ok(Cure::Compile(compilation))
    }

    fn check_driver(self) -> Attempt<()> {
        if let Some(reason) = self.query().driver_too_new() {
            return Err(Hindrance::Driver(reason));
        }
        let (Some(driver), Some(hardware)) = (self.driver, self.gpu.hardware()) else {
            return Ok(());
        };
        let feature = DriverFeature::Gpu {
            sm: hardware.sm,
            first_toolkit: hardware.first_toolkit,
        };
        let needs = feature.min_driver();
        match needs.is_met_by(driver, Platform::Linux) {
            Some(false) => Err(Hindrance::Driver(Reason::DriverTooOld { feature, needs })),
            _ => Ok(()),
        }
    }

    /// The CUDA release of the driver, or else of the last driver that the GPU has.
    fn newest_cuda(self) -> Option<Version> {
        let last = self.gpu.last_driver().map(|last| last.cuda());
        self.driver.and_then(Driver::cuda).or(last)
    }

    fn lacks_only_codec(self, container: &Container, index: usize) -> bool {
        let image = &container.images[index];
        let query = self.query().adapted_to(container);
        image.kind() == Kind::Cubin
            && image.is_decodable()
            && !image.is_grouped()
            && query.is_sure_to_fit(image)
            && query
                .lacking_features(container, image)
                .is_ok_and(|lacking| lacking == [DriverFeature::Zstd])
    }

    /// The PTX that a driver would take if there were no cubin, and if it could read all.
    fn best_ptx(self, container: &Container) -> Option<usize> {
        let query = Query::load(self.gpu).with_policy(Policy::ForcePtx);
        let is_usable = |index: usize, fit| {
            let image = &container.images[index];
            image.kind() == Kind::Ptx
                && image.is_decodable()
                && matches!(fit, Fit::Yes | Fit::Maybe(Doubt::ConcatGroup))
        };
        let mut candidates = query.candidates(container).into_iter();
        let best = candidates.find(|candidate| is_usable(candidate.index, candidate.fit))?;
        Some(best.index)
    }

    fn check_target_is_free(self, container: &Container) -> Attempt<()> {
        let is_own = |image: &&Image| {
            image.kind() == Kind::Cubin && image.sm().is_some_and(|sm| sm.number == self.sm)
        };
        match container.images.iter().find(is_own) {
            Some(cubin) => Err(Hindrance::TargetTaken(cubin.label.clone())),
            None => Ok(()),
        }
    }

    fn compilation(self, container: &Container, index: usize) -> Compilation {
        let ptx = &container.images[index];
        Compilation {
            index,
            target: ptx.target_on(self.sm),
            stage: match container.role {
                Role::Relocatable => Stage::Object,
                _ => Stage::Linked,
            },
            toolkits: self.toolkits().since(ptx.toolkit_for_ptx()),
        }
    }

    /// Those that build for the GPU, and whose linked cubins the driver loads.
    fn toolkits(self) -> Toolkits {
        let toolkits = Toolkits::for_gpu(self.sm);
        self.newest_cuda()
            .map_or(toolkits, |cuda| toolkits.loadable_by(cuda))
    }

    /// What a link for the GPU takes from a relocatable container.
    pub fn link_input(self, part: &Container) -> Option<LinkInput> {
        let query = Query::load(self.gpu).with_policy(Policy::Link);
        let index = query.certain_candidate(part)?;
        Some(match part.images[index].kind() {
            Kind::Ptx => LinkInput::Ptx(self.compilation(part, index)),
            _ => LinkInput::Cubin(index),
        })
    }

    pub fn linking(
        self,
        link: ContainerRef<'_>,
        containers: &[ContainerRef<'_>],
    ) -> Attempt<Linking> {
        self.check_driver()?;
        check_changeable(link)?;
        self.check_target_is_free(&link)?;
        let mut linking = Linking {
            target: Sm::plain(self.sm),
            toolkits: self.toolkits(),
            inputs: Vec::new(),
        };
        for (position, part) in containers.iter().enumerate() {
            if part.role != Role::Relocatable || !part.is_for(self.gpu.vendor()) {
                continue;
            }
            let input = self.link_input(part).ok_or(Hindrance::PartLacksCode)?;
            let (index, toolkit) = match input {
                LinkInput::Ptx(ptx) => (ptx.index, Some(ptx.toolkits.oldest())),
                LinkInput::Cubin(index) => {
                    let build = part.images[index].build_info();
                    (index, build.ok().and_then(|build| build.toolkit))
                }
            };
            let suffix = part.images[index].target_on(self.sm).suffix;
            linking.target.suffix = linking.target.suffix.max(suffix);
            linking.toolkits = linking.toolkits.since(toolkit);
            linking.inputs.push((position, input));
        }
        check_any(linking.toolkits)?;
        Ok(linking)
    }
}

fn check_changeable(container: ContainerRef<'_>) -> Attempt<()> {
    if container.format != Format::Fatbin {
        Err(Hindrance::Format(container.format))
    } else if container.file().is_in_package() {
        Err(Hindrance::InPackage)
    } else if container.file().storage == Storage::InThinArchive {
        Err(Hindrance::InThinArchive)
    } else {
        Ok(())
    }
}

fn check_any(toolkits: Toolkits) -> Attempt<()> {
    if toolkits.is_empty() {
        return Err(Hindrance::NoToolkit(toolkits.oldest()));
    }
    Ok(())
}
