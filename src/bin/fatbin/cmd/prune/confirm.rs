//! Reading the output back before it is put in place.

use anyhow::{Context as _, Result, ensure};
use fatbinkit::internal::rewrite::keep::Plan;
use fatbinkit::{HostFile, Image, Source};

use crate::context::Context;

/// Fails unless each listed GPU takes the same bytes from every container of `output` as it did from `before`.
pub(super) fn same_selection(
    cx: &Context,
    plan: &Plan,
    before: &[(String, HostFile)],
    output: &Source,
) -> Result<()> {
    compare(cx, plan, before, output)
        .context("the pruned file did not pass its check, so nothing was written")
}

fn compare(
    cx: &Context,
    plan: &Plan,
    before: &[(String, HostFile)],
    output: &Source,
) -> Result<()> {
    let mut after = Vec::new();
    super::read_hosts(cx, "the output", output, 0, &mut after)?;
    ensure!(
        after.len() == before.len(),
        "it has another number of members"
    );
    for ((name, old), (_, new)) in before.iter().zip(&after) {
        ensure!(
            old.containers().len() == new.containers().len(),
            "{name} has another number of containers"
        );
        for (number, (old, new)) in old.containers().iter().zip(new.containers()).enumerate() {
            let identity =
                |container: &fatbinkit::Container| (container.role(), container.is_device_linked());
            ensure!(
                identity(old) == identity(new),
                "container {number} of {name} has another role"
            );
            for gpu in &plan.gpus {
                let (was, is) = (Plan::taken(old, gpu), Plan::taken(new, gpu));
                let mut is_same = was.len() == is.len();
                for (was, is) in was.into_iter().zip(is) {
                    is_same &= is_same_image(&old.images()[was], &new.images()[is])?;
                }
                ensure!(
                    is_same,
                    "{gpu} would take another image from container {number} of {name}"
                );
            }
        }
    }
    Ok(())
}

fn is_same_image(old: &Image, new: &Image) -> Result<bool> {
    if old.arch() != new.arch() || old.is_grouped() != new.is_grouped() {
        return Ok(false);
    }
    let is_copied = old.entry().is_some()
        && old.entry() == new.entry()
        && old.stored_bytes()? == new.stored_bytes()?;
    Ok(is_copied || old.decode()? == new.decode()?)
}
