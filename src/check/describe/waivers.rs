//! From today's kernel warnings to a few `[[waiver]]` tables.

use std::collections::{BTreeMap, BTreeSet};

use super::inventory::Inventory;
use super::{Entry, globs};
use crate::arch::Requirement;
use crate::check::{Finding, RuleName, Waiver};

/// It also marks the waivers that the next writing replaces. One with any other reason is kept.
pub(super) const RECORDED_REASON: &str = "recorded as found; not reviewed";

pub(super) fn is_recorded(waiver: &Waiver) -> bool {
    waiver.reason == RECORDED_REASON
}

/// One waiver for each file, rule and set of GPUs. It names kernels by their templates.
pub(super) fn of(inventory: &Inventory, file_globs: &[String], findings: &[Finding]) -> Vec<Entry> {
    type Targets<'a> = BTreeSet<&'a Requirement>;

    let mut targets_by_kernel: BTreeMap<(&String, RuleName, String), Targets<'_>> = BTreeMap::new();
    for (library, file) in inventory.0.iter().zip(file_globs) {
        for warning in findings {
            if !warning.is_failure() && warning.binary.as_ref() == Some(&library.location) {
                let key = (file, warning.rule, globs::of_template(&warning.kernels[0]));
                targets_by_kernel
                    .entry(key)
                    .or_default()
                    .extend(&warning.requirement);
            }
        }
    }

    let mut kernels_by_group: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for ((file, rule, kernel), targets) in targets_by_kernel {
        kernels_by_group
            .entry((file, rule, targets))
            .or_default()
            .push(kernel);
    }
    let mut entries = Vec::new();
    for ((file, rule, targets), kernels) in kernels_by_group {
        entries.push(Entry {
            files: vec![file.clone()],
            kernels,
            arch: globs::spell_list(targets),
            rule: rule.to_string(),
            reason: RECORDED_REASON.to_owned(),
            ..Entry::default()
        });
    }
    entries
}
