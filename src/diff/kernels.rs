//! Pairing the kernels of two libraries, and comparing their figures.

use std::collections::HashMap;

use super::bodies::{Bodies, Lack};
use super::build::{Figures, Library};
use super::code::mangled_without_hashes;
use super::pairing::Pairing;
use super::{Change, ChangeKind, Value};
use crate::demangle;
use crate::module::StackSize;

#[derive(Clone, Copy)]
struct Kernel<'a> {
    name: &'a str,
    targets: &'a [Figures],
    bodies: &'a Bodies,
}

/// What makes two kernels one, from the strictest to the loosest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Symbol,
    NameWithoutHashes,
    NameWithoutParameters,
}

impl Likeness {
    const ALL: [Self; 3] = [
        Self::Symbol,
        Self::NameWithoutHashes,
        Self::NameWithoutParameters,
    ];

    fn key(self, name: &str) -> String {
        match self {
            Self::Symbol => name.to_owned(),
            Self::NameWithoutHashes => demangle::without_hashes(&demangle::full(name)),
            Self::NameWithoutParameters => {
                demangle::without_hashes(&demangle::without_parameters(name))
            }
        }
    }
}

struct Comparison<'a> {
    file: &'a str,
    changes: &'a mut Vec<Change>,
}

/// Gives the new name of each kernel whose parameters changed, by its old one. Neither has hashes.
pub(super) fn compare(
    old: &Library,
    new: &Library,
    changes: &mut Vec<Change>,
) -> HashMap<String, String> {
    let mut renamed = HashMap::new();
    let mut comparison = Comparison {
        file: &new.name,
        changes,
    };
    let mut pairing = Pairing::new(sorted_kernels(old), sorted_kernels(new));
    for likeness in Likeness::ALL {
        for mut alike in pairing.take_alike(|kernel| likeness.key(kernel.name)) {
            let pair_count = alike.old.len().min(alike.new.len());
            for (old, new) in alike
                .old
                .drain(..pair_count)
                .zip(alike.new.drain(..pair_count))
            {
                comparison.compare_pair(old, new, likeness);
                if likeness == Likeness::NameWithoutParameters {
                    renamed.insert(
                        mangled_without_hashes(old.name).into(),
                        mangled_without_hashes(new.name).into(),
                    );
                }
            }
            // Copies in several source files differ only in their hashes, and are still one kernel.
            let are_spare_copies = likeness == Likeness::NameWithoutHashes && pair_count > 0;
            if !are_spare_copies {
                pairing.put_back(alike);
            }
        }
    }

    for kernel in pairing.removed {
        comparison.add(ChangeKind::KernelRemoved, kernel);
    }
    for kernel in pairing.added {
        comparison.add_new_kernel(kernel);
    }
    renamed
}

fn sorted_kernels(library: &Library) -> Vec<Kernel<'_>> {
    let mut kernels: Vec<_> = library
        .kernels
        .iter()
        .map(|(name, kernel)| Kernel {
            name,
            targets: &kernel.targets,
            bodies: &kernel.bodies,
        })
        .collect();
    kernels.sort_by_key(|kernel| kernel.name);
    kernels
}

impl Comparison<'_> {
    /// Adds a change, and gives it back to be filled in.
    fn add(&mut self, kind: ChangeKind, kernel: Kernel<'_>) -> &mut Change {
        let mut change = Change::new(kind, kernel.name);
        change.file = Some(self.file.to_owned());
        change.demangled = Some(demangle::full(kernel.name));
        let index = self.changes.len();
        self.changes.push(change);
        &mut self.changes[index]
    }

    fn add_new_kernel(&mut self, kernel: Kernel<'_>) {
        self.add(ChangeKind::KernelAdded, kernel);
        // A new kernel that spills is a new spill.
        for figures in kernel.targets {
            if let Some(spills @ 1..) = figures.spills {
                let change = self.add(ChangeKind::Spills, kernel);
                change.new = Some(Value::Number(spills.into()));
                change.arch = Some(figures.arch.to_string());
                change.is_worse = true;
                change.magnitude = spills.into();
            }
        }
    }

    fn compare_pair(&mut self, old: Kernel<'_>, new: Kernel<'_>, likeness: Likeness) {
        if likeness == Likeness::NameWithoutParameters {
            let change = self.add(ChangeKind::KernelChanged, new);
            change.old = Some(Value::Signature(demangle::full(old.name)));
            change.new = Some(Value::Signature(demangle::full(new.name)));
        }
        for loss in old.bodies.lost_in(new.bodies) {
            let change = self.add(ChangeKind::BodyLost, new);
            change.old = Some(Value::Body(loss.old));
            change.new = Some(match loss.new {
                Lack::Hollow(body) => Value::Body(body),
                Lack::Missing => Value::Missing,
            });
            change.arch = Some(loss.gpu.to_string());
            change.gpu = Some(loss.gpu);
        }
        for after in new.targets {
            if let Some(before) = old.targets.iter().find(|before| before.arch == after.arch) {
                self.compare_figures(new, before, after);
            }
        }
    }

    fn compare_figures(&mut self, kernel: Kernel<'_>, before: &Figures, after: &Figures) {
        for kind in [
            ChangeKind::Spills,
            ChangeKind::Occupancy,
            ChangeKind::Stack,
            ChangeKind::Registers,
        ] {
            let (Some(old), Some(new)) = (figure(before, kind), figure(after, kind)) else {
                continue;
            };
            if old == new {
                continue;
            }
            let change = self.add(kind, kernel);
            change.arch = Some(after.arch.to_string());
            change.is_worse = if kind == ChangeKind::Occupancy {
                new.amount < old.amount
            } else {
                new.amount > old.amount
            };
            change.magnitude = old.amount.abs_diff(new.amount);
            change.old = Some(old.value);
            change.new = Some(new.value);
        }
    }
}

#[derive(PartialEq)]
struct Figure {
    amount: u64,
    value: Value,
}

fn figure(figures: &Figures, kind: ChangeKind) -> Option<Figure> {
    let number = |amount| Figure {
        amount,
        value: Value::Number(amount),
    };
    Some(match (kind, figures.stack) {
        (ChangeKind::Spills, _) => number(figures.spills?.into()),
        (ChangeKind::Registers, _) => number(figures.registers?.into()),
        (ChangeKind::Stack, StackSize::Bytes(bytes)) => number(bytes),
        (ChangeKind::Stack, StackSize::Unbounded) => Figure {
            amount: u64::MAX,
            value: Value::Unbounded,
        },
        (ChangeKind::Occupancy, _) => {
            let amount = figures.occupancy_percent?.into();
            Figure {
                amount,
                value: Value::Percent(amount),
            }
        }
        _ => return None,
    })
}
