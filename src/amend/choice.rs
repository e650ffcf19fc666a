//! Which container is meant.

use std::collections::BTreeSet;

use super::incoming::Incoming;
use super::interface::portable_name;
use super::{Options, Outcome, Request};
use crate::container::Container;
use crate::edit::{EditPlan, Editor};
use crate::error::Result;
use crate::input::{Binary, ContainerInfo, ContainerRef, Task};
use crate::module::{Label, Module};

/// Why a container was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// The input has no other, or the options select no other.
    Only,
    /// No other has the kernels of the new images.
    SameKernels,
    /// No other has kernels or variables at all.
    OnlyCode,
}

/// A container that may be meant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// Where it is.
    pub container: ContainerInfo,
    /// The place of its file in the archive that holds that, as [`Options::member`] takes it.
    pub member: Option<usize>,
    /// Those of its images.
    pub labels: Vec<Label>,
    /// The mangled name of one of its kernels. Only selected containers are read for it.
    pub kernel: Option<String>,
    /// How its kernels compare with those of the new images.
    pub likeness: Likeness,
    has_code: bool,
}

/// How a container's kernels compare with those of a new image, from most alike to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Likeness {
    /// They are the same, and the container is for code at the image's stage of linking.
    Same,
    /// Some are the same.
    Partial,
    /// None is the same, or there is nothing to compare.
    None,
}

pub(super) struct Choice {
    pub container: ContainerInfo,
    pub basis: Basis,
}

/// Collects the containers of an input.
pub(super) struct Search<'a> {
    options: &'a Options,
    /// The first new image that has kernels, and their names.
    wanted: Option<(&'a Incoming, BTreeSet<String>)>,
    selected: Vec<Candidate>,
    others: Vec<Candidate>,
}

impl Editor for Search<'_> {
    fn plan(&mut self, task: &Task<'_>, binary: &Binary) -> Vec<EditPlan> {
        self.add(task, binary);
        vec![EditPlan::default(); binary.containers().count()]
    }
}

impl<'a> Search<'a> {
    pub fn new(request: Request<'a>) -> Self {
        let wanted = request.incoming.iter().find_map(|incoming| {
            let kernels = kernels_of(incoming.module.as_ref()?);
            (!kernels.is_empty()).then_some((incoming, kernels))
        });
        Self {
            options: request.options,
            wanted,
            selected: Vec::new(),
            others: Vec::new(),
        }
    }

    pub fn add(&mut self, task: &Task<'_>, binary: &Binary) {
        let (selected, others): (Vec<_>, Vec<_>) = binary
            .containers()
            .partition(|container| self.selects(*container));
        self.others.extend(others.into_iter().map(Candidate::new));

        let mut examined = Vec::new();
        task.session.for_each(
            selected.into_iter(),
            |container| container.largest_image_size(),
            |container| self.examine(*container),
            |container, found| examined.extend(task.ok_or_report(container.location(), found)),
        );
        self.selected.append(&mut examined);
    }

    fn selects(&self, container: ContainerRef<'_>) -> bool {
        let Options { file, source, .. } = self.options;
        let info = container.info();
        let is_numbered = |number| number == info.number;
        let is_member = |index| info.location.member_index() == Some(index);
        self.options.container.is_none_or(is_numbered)
            && self.options.member.is_none_or(is_member)
            && file
                .as_ref()
                .is_none_or(|glob| glob.matches(&info.location.to_string()))
            && source
                .as_ref()
                .is_none_or(|glob| info.origin().is_some_and(|name| glob.matches(name)))
    }

    fn examine(&self, container: ContainerRef<'_>) -> Result<Candidate> {
        let mut candidate = Candidate::new(container);
        candidate.has_code = container.has_kernels_or_variables();
        if let Some((incoming, wanted)) = &self.wanted
            && incoming.format() == Some(container.format())
            && let Some(model) = incoming.model_in(&container)
        {
            let module = model.module()?;
            candidate.kernel = module.kernels().map(|kernel| &kernel.name).min().cloned();
            candidate.likeness = likeness(&container, &kernels_of(&module), wanted);
            if !incoming.is_at_stage_of(&container)? {
                candidate.likeness = candidate.likeness.max(Likeness::Partial);
            }
        } else {
            candidate.kernel = container.sample_kernel_names().into_iter().next();
        }
        Ok(candidate)
    }

    /// The container, or else how the call ends.
    pub fn conclude(mut self, task: &Task<'_>) -> std::result::Result<Choice, Box<Outcome>> {
        let only = |passes: fn(&Candidate) -> bool, basis| {
            let mut passing = self.selected.iter().filter(|candidate| passes(candidate));
            let container = passing.next()?.container.clone();
            passing
                .next()
                .is_none()
                .then_some(Choice { container, basis })
        };
        let choice = only(|_| true, Basis::Only)
            .or_else(|| only(|it| it.likeness == Likeness::Same, Basis::SameKernels))
            .or_else(|| only(|it| it.has_code, Basis::OnlyCode));
        if let Some(choice) = choice {
            return Ok(choice);
        }

        // A tree is searched in the order of its files' sizes.
        for candidates in [&mut self.selected, &mut self.others] {
            candidates.sort_by_cached_key(|candidate| {
                let path = candidate.container.location.path().to_owned();
                (candidate.likeness, path)
            });
        }
        Err(Box::new(if !self.selected.is_empty() {
            Outcome::Undecided(self.selected)
        } else if !self.others.is_empty() {
            Outcome::NoneSelected(self.others)
        } else {
            Outcome::NoDeviceCode(task.reading())
        }))
    }
}

impl Candidate {
    fn new(container: ContainerRef<'_>) -> Self {
        let images = container.images();
        Self {
            container: container.info(),
            member: container.location().member_index(),
            labels: images.map(|image| image.label().clone()).collect(),
            kernel: None,
            likeness: Likeness::None,
            has_code: true,
        }
    }
}

fn kernels_of(module: &Module) -> BTreeSet<String> {
    let kernels = module.kernels();
    kernels.map(|kernel| portable_name(&kernel.name)).collect()
}

/// `own` are the kernels of the container's image that is nearest to the new one.
fn likeness(container: &Container, own: &BTreeSet<String>, wanted: &BTreeSet<String>) -> Likeness {
    // A source file may have more kernels for some targets than for others.
    let has_all_wanted = || {
        let names = container.all_kernel_names();
        wanted.is_subset(&names.iter().map(|name| portable_name(name)).collect())
    };
    if own.is_disjoint(wanted) {
        Likeness::None
    } else if own == wanted || (own.is_subset(wanted) && has_all_wanted()) {
        Likeness::Same
    } else {
        Likeness::Partial
    }
}
