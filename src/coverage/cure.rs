//! What would give a GPU machine code from a built file, without building it again.
//!
//! `compile` carries these out, and `check`, `doctor` and `select` offer them.

use super::{Hindrance, Relevance, is_loose};
use crate::arch::runs_on::Fit;
use crate::arch::{Doubt, Driver, Gpu, Platform, Requirement, Sm, Suffix, Toolkits, Version};
use crate::container::{Container, Format, Image, Role};
use crate::error::Result;
use crate::host::HostKind;
use crate::input::ContainerRef;
use crate::module::{Kind, Stage};
use crate::select::{DriverFeature, Outcome, Policy, Query, Reason, Selection, link_unit};

/// What one container needs for one GPU.
#[derive(Clone, Debug)]
pub(crate) enum Cure {
    /// It has machine code that loads, has nothing to lose, is for another vendor, or is loose.
    NotNeeded,
    Compile(Compilation),
    /// The cubin at this index loads once it is stored with a codec that every driver reads.
    Recompress(usize),
    /// It is the device link, which must be done for this GPU too.
    Link(Linking),
    /// It is separately compiled, and fares as its device link does.
    WithDeviceLink(usize),
    Impossible(Hindrance),
}

/// One run of ptxas.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Compilation {
    /// The index of the PTX in its container.
    pub index: usize,
    pub target: Sm,
    pub stage: Stage,
    /// Those that can do it, and whose result the driver loads.
    pub toolkits: Toolkits,
}

/// One run of nvlink.
#[derive(Clone, Debug)]
pub(crate) struct Linking {
    pub target: Sm,
    pub toolkits: Toolkits,
    /// Each with the position of its container.
    pub inputs: Vec<(usize, LinkInput)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum LinkInput {
    /// The index of a relocatable cubin.
    Cubin(usize),
    Ptx(Compilation),
}

/// The cures for the containers of one binary, and one GPU.
pub(crate) struct Cures<'a> {
    containers: &'a [ContainerRef<'a>],
    /// In the order of `containers`.
    pub cures: Vec<Cure>,
}

/// The GPU that is to be served, and the driver that must load the result.
#[derive(Clone, Copy)]
struct Machine<'a> {
    gpu: &'a Gpu,
    sm: u32,
    driver: Option<&'a Driver>,
}

impl<'a> Cures<'a> {
    /// `containers` are those of one binary.
    pub fn find(
        containers: &'a [ContainerRef<'a>],
        gpu: &Gpu,
        driver: Option<&Driver>,
    ) -> Result<Self> {
        let mut found = Self {
            containers,
            cures: vec![Cure::NotNeeded; containers.len()],
        };
        let Some(sm) = gpu.sm() else {
            return Ok(found);
        };
        let machine = Machine { gpu, sm, driver };
        let is_registered =
            |container: &Container| !is_loose(container) && container.is_for(gpu.vendor());
        let positions: Vec<_> = (0..containers.len())
            .filter(|&position| is_registered(&containers[position]))
            .collect();
        let registered: Vec<_> = positions.iter().map(|&at| containers[at].get()).collect();
        let selections = link_unit::select_all(&registered, machine.query());
        let relevances = Relevance::of_all(&registered);

        let mut needy_parts = Vec::new();
        for (row, selection) in selections.into_iter().enumerate() {
            let (position, selection) = (positions[row], selection?);
            if selection.worst <= Outcome::Link {
                continue;
            }
            found.cures[position] = match machine.cure(containers[position], &selection) {
                Ok(cure) => cure,
                Err(_) if relevances[row] == Relevance::Empty => Cure::NotNeeded,
                Err(hindrance) => Cure::Impossible(hindrance),
            };
            if containers[position].role == Role::Relocatable {
                needy_parts.push(position);
            }
        }
        if !needy_parts.is_empty() {
            found.leave_to_device_link(machine, &needy_parts);
        }
        Ok(found)
    }

    /// The target of the cubin that would serve the container at `position`.
    ///
    /// `None` for a file that cannot grow, although the result might happen to fit.
    fn new_target(&self, position: usize) -> Option<Sm> {
        let container = self.containers[position];
        if !container.file().host().is_resizable() {
            return None;
        }
        match &self.cures[position] {
            Cure::Compile(compilation) => Some(compilation.target),
            Cure::Recompress(index) => container.image(*index).sm(),
            Cure::Link(linking) => Some(linking.target),
            Cure::WithDeviceLink(link) => self.new_target(*link),
            Cure::NotNeeded | Cure::Impossible(_) => None,
        }
    }

    /// For each of `containers`, which are those of one binary, whether `compile` would make it
    /// meet `requirement`.
    pub fn offers(
        containers: &'a [ContainerRef<'a>],
        requirement: &Requirement,
        driver: Option<&Driver>,
    ) -> Vec<bool> {
        let Requirement::Machine(wanted) = requirement else {
            return vec![false; containers.len()];
        };
        // What cannot be read is reported by whoever judged it.
        let found = Self::find(containers, &requirement.gpu(), driver).ok();
        let suits = |target: Sm| wanted.suffix == Suffix::Plain || wanted.suffix == target.suffix;
        (0..containers.len())
            .map(|position| {
                found
                    .as_ref()
                    .and_then(|found| found.new_target(position))
                    .is_some_and(suits)
            })
            .collect()
    }

    /// Where there is a device link, its image is what runs, and cubins in its parts do not help.
    fn leave_to_device_link(&mut self, machine: Machine<'_>, needy_parts: &[usize]) {
        let is_link = |position: &usize| self.containers[*position].is_device_linked;
        let links: Vec<_> = (0..self.containers.len()).filter(is_link).collect();
        let link = match links[..] {
            [] => return,
            [only] if self.containers[only].file().host().kind() == HostKind::Linked => only,
            [_] => return self.refuse(needy_parts, &links, &Hindrance::DeviceLinkNotFinal),
            _ => return self.refuse(needy_parts, &links, &Hindrance::SeveralDeviceLinks),
        };

        let container = self.containers[link];
        let selection = machine.query().select(&container);
        let has_image = selection.is_ok_and(|selection| selection.worst == Outcome::Native);
        if has_image && container.has_kernels_or_variables() {
            return;
        }

        let mut has_all_parts = true;
        for &part in needy_parts {
            if machine.link_input(&self.containers[part]).is_some() {
                self.cures[part] = Cure::WithDeviceLink(link);
            } else {
                has_all_parts = false;
            }
        }
        if matches!(self.cures[link], Cure::Recompress(_)) {
            return;
        }
        let linking = if has_all_parts {
            machine.linking(container, self.containers)
        } else {
            Err(Hindrance::PartLacksCode)
        };
        self.cures[link] = linking.map_or_else(Cure::Impossible, Cure::Link);
    }

    fn refuse(&mut self, needy_parts: &[usize], links: &[usize], hindrance: &Hindrance) {
        for &position in needy_parts.iter().chain(links) {
            let cure = &mut self.cures[position];
            let has_own_cause =
                needy_parts.contains(&position) && matches!(cure, Cure::Impossible(_));
            if !has_own_cause && !matches!(cure, Cure::NotNeeded | Cure::Recompress(_)) {
                *cure = Cure::Impossible(hindrance.clone());
            }
        }
    }
}

type Attempt<T> = std::result::Result<T, Hindrance>;

impl<'a> Machine<'a> {
    fn query(self) -> Query<'a> {
        Query {
            gpu: self.gpu,
            driver: self.driver,
            policy: Policy::Load,
        }
    }

    /// For a container by itself, from which the GPU gets `selection`.
    fn cure(self, container: ContainerRef<'_>, selection: &Selection) -> Attempt<Cure> {
        self.check_driver()?;
        if let Some(index) = selection.index()
            && self.lacks_only_codec(&container, index)
        {
            check_changeable(container)?;
            return Ok(Cure::Recompress(index));
        }

        let Some(index) = self.best_ptx(&container) else {
            return Err(Hindrance::NoPtx(selection.why().clone()));
        };
        check_changeable(container)?;
        self.check_target_is_free(&container)?;
        let mut compilation = self.compilation(&container, index);
        // Relocatable code may reach the driver's linker, which reads no later toolkit's.
        if compilation.stage == Stage::Object
            && let Some(cuda) = self.newest_cuda()
        {
            compilation.toolkits = compilation.toolkits.up_to(cuda);
        }
        check_any(compilation.toolkits)?;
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
            target: self.target_of(ptx),
            stage: match container.role {
                Role::Relocatable => Stage::Object,
                _ => Stage::Linked,
            },
            toolkits: self.toolkits().since(ptx.toolkit_for_ptx()),
        }
    }

    /// PTX for an `a` or `f` target compiles only for a target with the same suffix.
    fn target_of(self, image: &Image) -> Sm {
        Sm {
            number: self.sm,
            ..image.sm().unwrap_or(Sm::plain(self.sm))
        }
    }

    /// Those that build for the GPU, and whose linked cubins the driver loads.
    fn toolkits(self) -> Toolkits {
        let toolkits = Toolkits::for_gpu(self.sm);
        self.newest_cuda()
            .map_or(toolkits, |cuda| toolkits.loadable_by(cuda))
    }

    /// What a link for the GPU takes from a relocatable container.
    fn link_input(self, part: &Container) -> Option<LinkInput> {
        let query = Query::load(self.gpu).with_policy(Policy::Link);
        let index = query.certain_candidate(part)?;
        Some(match part.images[index].kind() {
            Kind::Ptx => LinkInput::Ptx(self.compilation(part, index)),
            _ => LinkInput::Cubin(index),
        })
    }

    fn linking(self, link: ContainerRef<'_>, containers: &[ContainerRef<'_>]) -> Attempt<Linking> {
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
            let suffix = self.target_of(&part.images[index]).suffix;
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
