//! Requirements that name an image and not a GPU: PTX, LTO-IR, `a` targets and exact labels.

use std::cmp::Reverse;

use super::cell::{Cell, Criteria, Jit, Matching, Status};
use crate::arch::runs_on::{self, Fit};
use crate::arch::{Gpu, Requirement, Sm, Suffix};
use crate::container::{Container, Image, Role};
use crate::error::Result;
use crate::module::Kind;
use crate::select::{Outcome, Reason, Selection};

pub(super) fn judge(
    containers: &[&Container],
    requirement: &Requirement,
    criteria: Criteria<'_>,
) -> Vec<Result<Option<Cell>>> {
    let mut cells = Vec::with_capacity(containers.len());
    for container in containers {
        cells.push(judge_one(container, requirement, criteria));
    }
    if requirement.is_machine_code() && are_all_parts_met(containers, &cells) {
        let gpu = requirement.gpu();
        for (container, cell) in containers.iter().zip(&mut cells) {
            // Another linked image that suits the GPU would be taken, and nothing linked.
            if container.is_device_linked && criteria.query(&gpu).candidates(container).is_empty() {
                let selection = Selection::new(
                    Outcome::Link,
                    None,
                    Reason::LinkedAtLoad(requirement.clone()),
                );
                *cell = Ok(Some(Cell::new(Status::LinkedAtLoad, selection)));
            }
        }
    }
    cells
}

/// Whether there is relocatable code, and all of it meets the requirement.
fn are_all_parts_met(containers: &[&Container], cells: &[Result<Option<Cell>>]) -> bool {
    let mut has_parts = false;
    for (container, cell) in containers.iter().zip(cells) {
        if container.role == Role::Relocatable {
            has_parts = true;
            if !matches!(cell, Ok(Some(cell)) if cell.status == Status::Met) {
                return false;
            }
        }
    }
    has_parts
}

fn judge_one(
    container: &Container,
    requirement: &Requirement,
    criteria: Criteria<'_>,
) -> Result<Option<Cell>> {
    // A device link gives machine code. Its PTX and LTO-IR stay in the parts.
    if container.is_device_linked && !requirement.is_machine_code() {
        return Ok(None);
    }
    let is_in_host = container.section.is_some();
    if matches!(requirement, Requirement::Lto(_))
        && is_in_host
        && container.role != Role::Relocatable
    {
        return Ok(Some(Cell::gap(Reason::NotRelocatable)));
    }
    let best = best_labelled(container, requirement, criteria.matching)
        .or_else(|| tile_ir_in_place_of_ptx(container, requirement, criteria.matching));
    let Some(index) = best else {
        return Ok(Some(without_image(
            container,
            requirement,
            criteria.matching,
        )));
    };

    // PTX is asked for on behalf of later GPUs, so the driver need not know the one it is named
    // for.
    let gpu = if requirement.is_machine_code() {
        requirement.gpu()
    } else {
        Gpu::future()
    };
    let selection = criteria.query(&gpu).take(container, index)?;
    if container.images[index].is_grouped()
        && let Fit::Maybe(doubt) = runs_on::group(criteria.driver, gpu.last_driver())
    {
        let selection = selection.in_doubt(
            Outcome::None,
            Reason::InDoubt {
                doubt,
                fallback: None,
            },
        );
        return Ok(Some(Cell::new(Status::Uncertain, selection)));
    }
    Ok(Some(Cell::from_selection(
        selection,
        container,
        Jit::Accepted,
    )))
}

/// The best image that meets a requirement by its label alone.
pub(crate) fn best_labelled(
    container: &Container,
    requirement: &Requirement,
    matching: Matching,
) -> Option<usize> {
    let images = container.images.iter().enumerate();
    let suitable = images.filter(|(_, image)| meets(image, requirement, matching));
    // Every driver sees an image outside a group. Then the newest wins, and then the first.
    let (index, _) =
        suitable.max_by_key(|&(index, image)| (!image.is_grouped(), image.sm(), Reverse(index)))?;
    Some(index)
}

/// Tile code has no PTX. For `code=compute_90`, nvcc gives it Tile IR of that target.
fn tile_ir_in_place_of_ptx(
    container: &Container,
    requirement: &Requirement,
    matching: Matching,
) -> Option<usize> {
    let &Requirement::Ptx(wanted) = requirement else {
        return None;
    };
    let is_suitable =
        |sm: Sm| sm == wanted || (matching == Matching::Compatible && is_as_portable(sm, wanted));
    let mut images = container.images.iter();
    images.position(|image| image.kind() == Kind::TileIr && image.sm().is_some_and(is_suitable))
}

fn meets(image: &Image, requirement: &Requirement, matching: Matching) -> bool {
    match (requirement, image.kind(), image.sm()) {
        (Requirement::Ptx(wanted), Kind::Ptx, Some(sm)) if matching == Matching::Compatible => {
            is_as_portable(sm, *wanted)
        }
        _ => image.label.is_named_by(requirement),
    }
}

/// Whether PTX for `sm` runs wherever PTX for `wanted` does.
fn is_as_portable(sm: Sm, wanted: Sm) -> bool {
    match (wanted.suffix, sm.suffix) {
        (Suffix::Plain, Suffix::Plain) => sm.number <= wanted.number,
        (Suffix::Family, Suffix::Plain | Suffix::Family) => {
            runs_on::ptx(sm, wanted.number) == Fit::Yes
        }
        _ => sm == wanted,
    }
}

fn without_image(container: &Container, requirement: &Requirement, matching: Matching) -> Cell {
    if container.is_in_kpack() {
        return Cell::new(
            Status::Uncertain,
            Selection::new(Outcome::Uncertain, None, Reason::InKpack),
        );
    }
    let any_portable_ptx_would_do = matching == Matching::Compatible
        && matches!(requirement, Requirement::Ptx(wanted) if wanted.suffix != Suffix::Specific);
    if !any_portable_ptx_would_do {
        return Cell::gap(Reason::NoSuchLabel(requirement.clone()));
    }
    let targets_of = |kind| {
        let images = container
            .images
            .iter()
            .filter(move |image| image.kind() == kind);
        images.filter_map(Image::sm)
    };
    match targets_of(Kind::Ptx).min_by_key(|sm| (sm.suffix, sm.number)) {
        Some(most_portable) => Cell::gap(Reason::PtxTooNarrow(most_portable)),
        None => Cell::gap(Reason::NoPtx {
            newest_cubin: targets_of(Kind::Cubin).max(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stands_for(ptx: &str, wanted: &str) -> bool {
        is_as_portable(Sm::parse(ptx).unwrap(), Sm::parse(wanted).unwrap())
    }

    #[test]
    fn older_plain_ptx_stands_for_newer() {
        assert!(stands_for("80", "90"));
        assert!(stands_for("90", "100f"));
        assert!(!stands_for("90", "80"));
    }

    #[test]
    fn suffixed_ptx_never_stands_for_plain() {
        assert!(!stands_for("90a", "90"));
        assert!(!stands_for("100f", "120"));
    }
}
