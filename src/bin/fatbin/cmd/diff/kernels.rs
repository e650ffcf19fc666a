//! Pairing the kernels of two builds, and comparing their figures.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::json;

use super::build::{Figures, Library, UNBOUNDED};
use super::{Change, What};
use crate::demangle;

type Targets = [(Rc<str>, Figures)];

/// The kernels that are not yet paired, by mangled name.
type Side<'a> = Vec<(&'a String, &'a Targets)>;

pub(super) fn compare(old: &Library, new: &Library, changes: &mut Vec<Change>) {
    let [mut olds, mut news] = [old, new].map(|library| {
        let mut kernels: Side<'_> = library
            .kernels
            .iter()
            .map(|(name, targets)| (name, &targets[..]))
            .collect();
        kernels.sort_by_key(|(name, _)| *name);
        kernels
    });
    let change = |what, name: &str| Change {
        file: Some(new.name.clone()),
        demangled: Some(demangle::full(name)),
        ..Change::new(what, name)
    };
    // From the strictest likeness to the loosest: the same symbol, the same but for hashes, the same but for parameters.
    let likenesses: [fn(&str) -> String; 3] = [
        str::to_owned,
        |name| demangle::stable(&demangle::full(name)),
        |name| demangle::stable(&demangle::without_parameters(name)),
    ];
    for (round, likeness) in likenesses.into_iter().enumerate() {
        let mut alike: BTreeMap<String, (Side<'_>, Side<'_>)> = BTreeMap::new();
        olds.drain(..)
            .for_each(|kernel| alike.entry(likeness(kernel.0)).or_default().0.push(kernel));
        news.drain(..)
            .for_each(|kernel| alike.entry(likeness(kernel.0)).or_default().1.push(kernel));
        for (mut old_kernels, mut new_kernels) in alike.into_values() {
            let pairs = old_kernels.len().min(new_kernels.len());
            for ((old_name, old_targets), (name, new_targets)) in
                old_kernels.drain(..pairs).zip(new_kernels.drain(..pairs))
            {
                if round == 2 {
                    changes.push(Change {
                        old: json!(demangle::full(old_name)),
                        new: json!(demangle::full(name)),
                        ..change(What::KernelChanged, name)
                    });
                }
                compare_figures(old_targets, new_targets, |what| change(what, name), changes);
            }
            // Copies in several source files differ only in their hashes, and are still one kernel.
            if round != 1 || pairs == 0 {
                olds.append(&mut old_kernels);
                news.append(&mut new_kernels);
            }
        }
    }
    changes.extend(
        olds.iter()
            .map(|(name, _)| change(What::KernelRemoved, name)),
    );
    for (name, targets) in news {
        changes.push(change(What::KernelAdded, name));
        // A new kernel that spills is a new spill.
        let spilling = targets.iter().filter_map(|(label, figures)| {
            Some((label, figures.spills.filter(|&spills| spills > 0)?))
        });
        changes.extend(spilling.map(|(label, spills)| Change {
            new: json!(spills),
            arch: Some(label.to_string()),
            worse: true,
            weight: spills,
            ..change(What::Spills, name)
        }));
    }
}

fn compare_figures(
    old: &Targets,
    new: &Targets,
    change: impl Fn(What) -> Change,
    changes: &mut Vec<Change>,
) {
    for (label, after) in new {
        let Some((_, before)) = old.iter().find(|(known, _)| known == label) else {
            continue;
        };
        let figures = [
            (What::Spills, before.spills, after.spills),
            (What::Occupancy, before.occupancy, after.occupancy),
            (What::Stack, before.stack, after.stack),
            (What::Registers, before.registers, after.registers),
        ];
        for (what, before, after) in figures
            .into_iter()
            .filter_map(|(what, before, after)| Some((what, before?, after?)))
            .filter(|(_, a, b)| a != b)
        {
            let value = |figure: u64| match what {
                What::Occupancy => json!(figure as f64 / 100.0),
                What::Stack if figure == UNBOUNDED => json!("unbounded"),
                _ => json!(figure),
            };
            let worse = (after > before) != (what == What::Occupancy);
            changes.push(Change {
                old: value(before),
                new: value(after),
                arch: Some(label.to_string()),
                worse,
                weight: before.abs_diff(after),
                ..change(what)
            });
        }
    }
}
