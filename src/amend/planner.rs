//! The plans for one file on disk: one for the chosen container, and none for the rest.

use super::changes::Changes;
use super::choice::Choice;
use super::effects::Effects;
use super::{Proposal, Request};
use crate::edit::{self, EditPlan, Editor, RemarkKind};
use crate::error::{Error, Result};
use crate::input::{Binary, ContainerRef, Task};

pub(super) struct Planner<'a> {
    request: Request<'a>,
    choice: &'a Choice,
    proposal: Option<Proposal>,
}

impl Editor for Planner<'_> {
    fn plan(&mut self, task: &Task<'_>, binary: &Binary) -> Vec<EditPlan> {
        let chosen = &self.choice.container;
        let mut plans = Vec::new();
        for container in binary.containers() {
            let mut plan = None;
            if container.number() == chosen.number && *container.location() == chosen.location {
                plan = task.ok_or_report(&chosen.location, self.propose(binary, container));
            }
            plans.push(plan.unwrap_or_default());
        }
        plans
    }
}

impl<'a> Planner<'a> {
    pub fn new(request: Request<'a>, choice: &'a Choice) -> Self {
        Self {
            request,
            choice,
            proposal: None,
        }
    }

    /// The plan is empty if the proposal is refused.
    fn propose(&mut self, binary: &Binary, container: ContainerRef<'_>) -> Result<EditPlan> {
        let changes = Changes::new(container, self.request)?;
        let effects = Effects::of(binary, &changes)?;
        let proposal = self.proposal.insert(Proposal {
            container: container.info(),
            basis: self.choice.basis,
            changes: changes.describe(),
            objections: effects.objections,
            warnings: effects.warnings,
        });
        if proposal.is_refused(self.request.options) {
            return Ok(EditPlan::default());
        }
        Ok(changes.plan())
    }

    /// `outline` is what the editor made of the plan. Where pruning may leave a container as it is,
    /// this must not.
    pub fn conclude(self, outline: &edit::Report) -> Result<Proposal> {
        for remark in &outline.remarks {
            let cause = match remark.kind {
                RemarkKind::EmbeddedKept(_) => "the program has pointers to the images inside it",
                RemarkKind::LeftInPackage => "it is in an archive inside the archive",
                RemarkKind::GroupKept => "its --concat group would be no smaller without the image",
                RemarkKind::BundleKept => "it is compressed, and would be no smaller",
                _ => continue,
            };
            let number = self.choice.container.number;
            let message = format!("container {number} cannot be changed, because {cause}");
            return Err(Error::unsupported(message).in_file(&remark.location));
        }
        self.proposal.ok_or_else(|| changed_meanwhile(self.choice))
    }
}

pub(super) fn changed_meanwhile(choice: &Choice) -> Error {
    Error::invalid("it changed while it was read").in_file(&choice.container.location)
}
