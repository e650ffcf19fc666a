//! Telling a damaged library, which is a diagnosis, from a file that could not be examined.

use std::collections::HashSet;

use super::owner::Owners;
use super::package::Packages;
use super::{Cause, Diagnosis, Remedy, Symptom};
use crate::error::{Error, ErrorKind};
use crate::input::Task;
use crate::location::Location;

/// Adds the damaged libraries among `problems` to `packages`, and reports the rest to `task`.
pub(super) fn sort_problems(
    task: &Task<'_>,
    problems: &[Error],
    never_loaded: &HashSet<Location>,
    owners: &mut Owners,
    packages: &mut Packages,
) {
    let mut seen = HashSet::new();
    for problem in problems {
        let is_damage = matches!(problem.kind(), ErrorKind::Truncated | ErrorKind::Damaged);
        let Some(location) = problem.location().filter(|_| is_damage) else {
            task.report(problem.clone());
            continue;
        };
        if owners.is_named(location) {
            task.report(problem.clone());
        }
        let mut holders = std::iter::successors(Some(location), |inner| inner.archive());
        if holders.any(|holder| never_loaded.contains(holder)) || !seen.insert(location) {
            continue;
        }

        let remedy = match owners.listing(location) {
            Some(listing) if listing.is_intact(location.path()) == Some(true) => {
                // Packages ship placeholders, and broken files for their own tests.
                if !packages.has_file(location) {
                    continue;
                }
                Remedy::OtherRelease
            }
            Some(listing) => Remedy::Reinstall {
                installer: listing.package.installer,
                name: listing.package.name.clone(),
                version: listing.package.version.clone(),
            },
            None => Remedy::Replace,
        };
        let cause = Cause::Damaged(problem.clone());
        let diagnosis = Diagnosis::new(cause, Some(Symptom::LoadFailure), remedy);
        packages.add_damaged(owners, location, diagnosis);
    }
}
