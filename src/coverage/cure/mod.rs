//! What would give a GPU machine code from a built file, without building it again.
//!
//! `compile` carries these out, and `check`, `doctor` and `select` offer them.

mod device_link;
mod machine;

use super::kernels::has_stale_kernel;
use super::{Hindrance, Relevance, is_loose};
use crate::arch::{Driver, Gpu, Requirement, Sm, Suffix, Toolkits};
use crate::container::{Container, Role};
use crate::error::Result;
use crate::input::ContainerRef;
use crate::module::Stage;
use crate::select::{Outcome, link_unit};
use machine::Machine;

/// What one container needs for one GPU.
#[derive(Clone, Debug)]
pub(crate) enum Cure {
    /// It has machine code that loads, has nothing to lose, is for another vendor, or is loose.
    NotNeeded,
    Compile(Compilation),
    /// This cubin of it loads once it is stored with a codec that every driver reads.
    Recompress {
        image: usize,
    },
    /// It is the device link, which must be done for this GPU too.
    Link(Linking),
    /// It is separately compiled, and fares as the container at the position `link` does.
    WithDeviceLink {
        link: usize,
    },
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
        let mut is_linked_at_load = false;
        for (row, selection) in selections.into_iter().enumerate() {
            let (position, selection) = (positions[row], selection?);
            let container = containers[position];
            is_linked_at_load |= selection.worst == Outcome::Link;
            if selection.worst <= Outcome::Link {
                found.cures[position] = machine.cure_for_hidden_ptx(container, &selection);
                continue;
            }
            found.cures[position] = match machine.cure(container, &selection) {
                Ok(cure) => cure,
                Err(_) if relevances[row] == Relevance::Empty => Cure::NotNeeded,
                Err(hindrance) => Cure::Impossible(hindrance),
            };
            if container.role == Role::Relocatable {
                needy_parts.push(position);
            }
        }
        if !needy_parts.is_empty() {
            found.leave_to_device_link(machine, &needy_parts);
        } else if is_linked_at_load || found.link_hides_ptx(machine) {
            found.link_if_possible(machine);
        }
        Ok(found)
    }

    /// The runs of ptxas that the cure at `position` takes, each with the container of its PTX.
    pub fn compilations(&self, position: usize) -> Vec<(ContainerRef<'a>, Compilation)> {
        match &self.cures[position] {
            Cure::Compile(compilation) => vec![(self.containers[position], *compilation)],
            Cure::Link(linking) => {
                let mut compilations = Vec::new();
                for &(part, input) in &linking.inputs {
                    if let LinkInput::Ptx(compilation) = input {
                        compilations.push((self.containers[part], compilation));
                    }
                }
                compilations
            }
            _ => Vec::new(),
        }
    }

    /// Whether the cure at `position` gives every kernel the body that a newer image has for it.
    fn is_whole(&self, position: usize, gpu: &Gpu) -> bool {
        let compilations = self.compilations(position);
        !compilations
            .iter()
            .any(|(container, ptx)| has_stale_kernel(container, gpu, ptx.index))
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
            Cure::Recompress { image } => container.image(*image).sm(),
            Cure::Link(linking) => Some(linking.target),
            Cure::NotNeeded | Cure::WithDeviceLink { .. } | Cure::Impossible(_) => None,
        }
    }

    /// For each of `containers`, which are those of one binary, whether `compile` would make it
    /// meet `requirement`, with no stale kernel.
    pub fn offers(
        containers: &'a [ContainerRef<'a>],
        requirement: &Requirement,
        driver: Option<&Driver>,
    ) -> Vec<bool> {
        let mut offers = vec![false; containers.len()];
        let Requirement::Machine(wanted) = requirement else {
            return offers;
        };
        let gpu = requirement.gpu();
        // What cannot be read is reported by whoever judged it.
        let Ok(found) = Self::find(containers, &gpu, driver) else {
            return offers;
        };
        let suits = |target: Sm| wanted.suffix == Suffix::Plain || wanted.suffix == target.suffix;
        for (position, offer) in offers.iter_mut().enumerate() {
            *offer =
                found.new_target(position).is_some_and(suits) && found.is_whole(position, &gpu);
        }
        for (position, cure) in found.cures.iter().enumerate() {
            if let Cure::WithDeviceLink { link } = cure {
                offers[position] = offers[*link];
            }
        }
        offers
    }
}
