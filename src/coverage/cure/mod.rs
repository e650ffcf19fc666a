//! What would give a GPU machine code from a built file, without building it again.
//!
//! `compile` carries these out, and `check`, `doctor` and `select` offer them.

mod device_link;
mod machine;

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
}
