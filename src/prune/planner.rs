//! The plans for one file on disk, and the count of what they come to.

use std::collections::BTreeMap;

use super::keep::KeepRule;
use super::service::Service;
use super::{BinaryReport, Remainder, TargetCount};
use crate::arch::MinDriver;
use crate::codec::Compression;
use crate::container::{Container, Format, Role};
use crate::edit::{BinaryOutcome, ContainerOutcome, EditPlan, Editor};
use crate::input::{Binary, ContainerRef, Task};
use crate::module::Label;
use crate::select::min_driver;

pub(super) struct Planner<'a> {
    rule: &'a KeepRule,
    compression: Option<Compression>,
    /// Whether any image says which GPUs it is for.
    has_targets: bool,
    pub service: Service,
    pub binaries: Vec<BinaryReport>,
    pub targets: BTreeMap<Label, TargetCount>,
    pub untouched: usize,
    pub embedded_saving: u64,
    pub min_driver_before: Option<MinDriver>,
}

impl Editor for Planner<'_> {
    fn plan(&mut self, task: &Task<'_>, binary: &Binary) -> Vec<EditPlan> {
        self.service.add(task, binary);
        self.has_targets |= binary.images().any(|image| image.target().is_some());
        binary
            .containers()
            .map(|container| self.plan_container(task, container))
            .collect()
    }

    fn learn(&mut self, binary: &Binary, outcome: &BinaryOutcome) {
        // The editor leaves such a file alone, and says so.
        if binary.is_in_package() {
            return;
        }
        for (container, outcome) in binary.containers().zip(&outcome.containers) {
            if self.rule.applies_to(container) {
                self.count(&container, outcome);
            } else {
                self.untouched += 1;
                self.embedded_saving += self.rule.saving_if_embedded(container);
            }
        }
        self.binaries.push(BinaryReport {
            location: binary.location().clone(),
            old_size: binary.size,
            remainder: remainder(binary, outcome),
        });
    }

    fn wants_changes(&self) -> bool {
        self.rule.gpus.is_empty() || !self.has_targets || self.service.serves_any()
    }
}

impl<'a> Planner<'a> {
    pub fn new(rule: &'a KeepRule, compression: Option<Compression>) -> Self {
        Self {
            rule,
            compression,
            has_targets: false,
            service: Service::new(&rule.gpus),
            binaries: Vec::new(),
            targets: BTreeMap::new(),
            untouched: 0,
            embedded_saving: 0,
            min_driver_before: None,
        }
    }

    fn plan_container(&mut self, task: &Task<'_>, container: ContainerRef<'_>) -> EditPlan {
        let mut plan = EditPlan::default();
        if !self.rule.applies_to(container) {
            return plan;
        }
        let keeps = self.rule.keeps(&container);
        task.ok_or_report(container.location(), self.rule.confirm(&container, &keeps));
        for (image, &is_kept) in container.images().zip(&keeps) {
            if !is_kept {
                plan.remove(image.index());
            } else if let Some(compression) = self.compression
                && image.kind().has_selection_rules()
            {
                plan.recompress(image.index(), compression);
            }
        }

        if self.compression.is_some() && !container.file().is_in_package() {
            let needed = min_driver::of_container(&container);
            let needed = task.ok_or_report(container.location(), needed).flatten();
            self.min_driver_before = self.min_driver_before.max(needed);
        }
        plan
    }

    fn count(&mut self, container: &Container, outcome: &ContainerOutcome) {
        for (image, new_size) in container.images().iter().zip(&outcome.stored_sizes) {
            let count = self.targets.entry(image.label().clone()).or_default();
            let Some(new_size) = *new_size else {
                count.dropped += 1;
                count.dropped_size += image.stored_size();
                continue;
            };
            count.kept += 1;
            if self.compression.is_some() {
                count.compression_saving += image.stored_size().saturating_sub(new_size);
            }
        }
    }
}

fn remainder(binary: &Binary, outcome: &BinaryOutcome) -> Remainder {
    let mut remainder = Remainder::default();
    let mut freed = 0;
    for (container, outcome) in binary.containers().zip(&outcome.containers) {
        freed += container.size().saturating_sub(outcome.new_size);
        let share = match (container.format(), container.role()) {
            (Format::Bare, _) => &mut remainder.bare,
            (_, Role::Embedded) => &mut remainder.embedded,
            _ => &mut remainder.kept,
        };
        *share += outcome.new_size;
    }
    let rest = outcome.new_size.saturating_sub(remainder.total());
    let cut = binary.size.saturating_sub(outcome.new_size);
    remainder.zeros = freed.saturating_sub(cut).min(rest);
    remainder.host = rest - remainder.zeros;
    remainder
}
