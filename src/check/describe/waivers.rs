//! From today's kernel warnings to a few `[[waiver]]` tables.

use std::collections::{BTreeMap, BTreeSet};

use super::inventory::Inventory;
use super::{Entry, globs};
use crate::arch::Requirement;
use crate::check::waiver::RECORDED_REASON;
use crate::check::{Finding, RuleName};

/// One waiver for each file, rule and set of GPUs. It names kernels by their templates.
pub(super) fn of(inventory: &Inventory, file_globs: &[String], findings: &[Finding]) -> Vec<Entry> {
    /// `None` stands for every GPU.
    type Targets<'a> = BTreeSet<Option<&'a Requirement>>;

    let mut targets_by_kernel: BTreeMap<(&String, RuleName, String), Targets<'_>> = BTreeMap::new();
    for (library, file) in inventory.libraries.iter().zip(file_globs) {
        for warning in findings {
            if !warning.is_failure() && warning.binary.as_ref() == Some(&library.location) {
                let key = (file, warning.rule, globs::of_template(warning.kernel()));
                targets_by_kernel
                    .entry(key)
                    .or_default()
                    .insert(warning.requirement.as_ref());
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
        let listed: Option<Vec<_>> = targets.into_iter().collect();
        entries.push(Entry {
            files: vec![file.clone()],
            kernels,
            arch: globs::spell_list(listed.unwrap_or_default()),
            rule: rule.to_string(),
            reason: RECORDED_REASON.to_owned(),
            ..Entry::default()
        });
    }
    entries
}
