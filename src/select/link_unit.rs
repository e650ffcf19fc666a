//! How device linking ties the containers of one program together.
//!
//! These rules were measured with two source files on sm_90; see `docs/reference/selection.md`.

use super::{CudaError, Outcome, Policy, Query, Reason, Selection};
use crate::arch::Requirement;
use crate::arch::runs_on::{self, Fit};
use crate::container::{Container, Role};
use crate::error::Result;
use crate::module::Kind;

/// One selection for each of `containers`, which are those of one file or one static library.
pub(crate) fn select_all(containers: &[&Container], query: Query<'_>) -> Vec<Result<Selection>> {
    let is_linked = has_linked_images(containers, query);
    let mut selections = Vec::with_capacity(containers.len());
    for container in containers {
        selections.push(match container.role {
            Role::Relocatable if is_linked => select_linked_part(container, query),
            Role::Relocatable => select_unlinked_part(container, query),
            Role::Loadable | Role::Embedded => query.select(container),
        });
    }

    // Where the device link has nothing, the runtime links the parts, if each has something.
    let worst_part = worst_part(containers, &selections, query);
    if let Some(worst_part) = worst_part
        && worst_part.runs()
    {
        for (container, selection) in containers.iter().zip(&mut selections) {
            if let Ok(selection) = selection
                && container.is_device_linked
                && selection.outcome == Outcome::None
            {
                let reason = Reason::LinkedAtLoad(Requirement::from(query.gpu));
                *selection = Selection::new(worst_part.max(Outcome::Link), None, reason);
            }
        }
    }
    selections
}

/// Whether there is a device link with code, and each such link has machine code for the GPU.
pub(crate) fn has_linked_images(containers: &[&Container], query: Query<'_>) -> bool {
    let mut has_link = false;
    for container in containers {
        if container.is_device_linked && container.has_kernels_or_variables() {
            has_link = true;
            let is_native = query
                .select(container)
                .is_ok_and(|selection| selection.worst == Outcome::Native);
            if !is_native || container.role == Role::Relocatable {
                return false;
            }
        }
    }
    has_link
}

fn worst_part(
    containers: &[&Container],
    selections: &[Result<Selection>],
    query: Query<'_>,
) -> Option<Outcome> {
    let mut worst = None;
    for (container, selection) in containers.iter().zip(selections) {
        if container.role == Role::Relocatable && container.is_for(query.gpu.vendor()) {
            let outcome = selection
                .as_ref()
                .map_or(Outcome::None, |selection| selection.worst);
            worst = worst.max(Some(outcome));
        }
    }
    worst
}

/// The link compiled any PTX or LTO-IR, so those are enough. A part with nothing is still a gap.
fn select_linked_part(container: &Container, query: Query<'_>) -> Result<Selection> {
    let loadable = query.with_policy(Policy::Load).certain_candidate(container);
    match loadable.or_else(|| usable_lto(container, query)) {
        Some(index) => Ok(Selection::new(
            Outcome::Native,
            Some(index),
            Reason::PartOfLinkedImage,
        )),
        None => select_unlinked_part(container, query),
    }
}

fn select_unlinked_part(container: &Container, query: Query<'_>) -> Result<Selection> {
    let mut selection = query.adapted_to(container).select(container)?;
    Ok(match selection.outcome {
        Outcome::Native => selection.changed_to(Outcome::Link, Reason::Relocatable),
        Outcome::Jit if query.policy == Policy::NoJit => {
            Selection::new(Outcome::Fails, selection.index, Reason::JitDisabled)
        }
        Outcome::None if query.driver_too_new().is_none() => {
            if let Some(lto) = usable_lto(container, query) {
                return Ok(Selection::new(
                    Outcome::Uncertain,
                    Some(lto),
                    Reason::OnlyLtoIr,
                ));
            }
            selection.cuda_error = selection.cuda_error.and(Some(CudaError::SymbolNotFound));
            selection
        }
        _ => selection,
    })
}

/// The LTO-IR that a link for the GPU would compile.
fn usable_lto(container: &Container, query: Query<'_>) -> Option<usize> {
    let gpu = query.gpu.sm()?;
    let mut usable = Vec::new();
    for (index, image) in container.images.iter().enumerate() {
        if image.kind() == Kind::LtoIr
            && let Some(sm) = image.sm()
            && runs_on::ptx(sm, gpu) == Fit::Yes
        {
            usable.push((sm, index));
        }
    }
    let (_, best) = usable.into_iter().max()?;
    Some(best)
}
