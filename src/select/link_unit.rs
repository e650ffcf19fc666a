//! What a GPU gets from each container of one program, given how device linking ties them together.

use crate::arch::Gpu;
use crate::arch::driver::Driver;
use crate::arch::runs_on::{self, Fit};
use crate::container::image::Kind;
use crate::container::{Container, Role};
use crate::error::Result;
use crate::select::{Outcome, Policy, Query, Selection, select};

/// The containers that are linked together: those of one file, or of one static library.
pub struct LinkUnit<'a> {
    containers: Vec<&'a Container>,
    has_relocatable_code: bool,
}

impl<'a> LinkUnit<'a> {
    pub fn new(containers: Vec<&'a Container>) -> Self {
        let has_relocatable_code = containers
            .iter()
            .any(|container| container.role == Role::Relocatable);
        Self {
            containers,
            has_relocatable_code,
        }
    }

    pub fn containers(&self) -> &[&'a Container] {
        &self.containers
    }

    /// Whether the program still works when this container gives the GPU nothing.
    pub fn can_do_without(&self, container: &Container) -> bool {
        // Pruning empties nvcc's link stub. With no relocatable code beside it, there was nothing to link.
        let is_emptied_stub =
            container.is_device_linked && container.images.is_empty() && !self.has_relocatable_code;
        container.role == Role::Loadable && (is_emptied_stub || !container.holds_code())
    }

    /// One selection for each container, in order.
    pub fn select(
        &self,
        gpu: &Gpu,
        driver: Option<&Driver>,
        policy: Policy,
    ) -> Vec<Result<Selection>> {
        let loaded = |container: &&Container| {
            (container.role != Role::Relocatable).then(|| select(container, gpu, driver, policy))
        };
        let loaded: Vec<_> = self.containers.iter().map(loaded).collect();
        let links = self
            .containers
            .iter()
            .zip(&loaded)
            .filter(|(container, _)| container.is_device_linked && container.holds_code());
        let is_linked = links
            .map(|(_, selection)| {
                matches!(
                    selection,
                    Some(Ok(Selection {
                        worst: Outcome::Native,
                        ..
                    }))
                )
            })
            .reduce(|a, b| a && b);
        let relocatable = |container| {
            relocatable(
                Query {
                    container,
                    gpu,
                    driver,
                    policy,
                },
                is_linked == Some(true),
            )
        };
        let mut selections: Vec<_> = self
            .containers
            .iter()
            .zip(loaded)
            .map(|(container, selection)| selection.unwrap_or_else(|| relocatable(container)))
            .collect();

        let parts = self
            .containers
            .iter()
            .zip(&selections)
            .filter(|(container, _)| {
                container.role == Role::Relocatable && container.is_for(gpu.vendor())
            });
        let worst_part = parts
            .map(|(_, selection)| {
                selection
                    .as_ref()
                    .map_or(Outcome::None, |selection| selection.worst)
            })
            .max();
        if let Some(worst_part) = worst_part.filter(|&worst| worst <= Outcome::Jit) {
            for (container, selection) in self.containers.iter().zip(&mut selections) {
                if container.is_device_linked
                    && selection
                        .as_ref()
                        .is_ok_and(|selection| selection.outcome == Outcome::None)
                {
                    let reason = format!(
                        "no linked image is for {gpu}, so the relocatable code is linked at load time"
                    );
                    *selection = Ok(Selection::new(worst_part.max(Outcome::Link), None, reason));
                }
            }
        }
        selections
    }
}

/// The LTO-IR that a link for the GPU would compile.
fn usable_lto(asking: &Query<'_>) -> Option<usize> {
    let images = asking
        .container
        .images
        .iter()
        .enumerate()
        .filter(|(_, image)| image.kind == Kind::LtoIr);
    let usable = images.filter(|(_, image)| {
        image
            .sm()
            .zip(asking.gpu.sm())
            .is_some_and(|(sm, gpu)| runs_on::ptx(sm, gpu) == Fit::Yes)
    });
    usable
        .max_by_key(|(_, image)| image.sm())
        .map(|(index, _)| index)
}

fn relocatable(asking: Query<'_>, is_linked: bool) -> Result<Selection> {
    const SYMBOL_NOT_FOUND: u32 = 500;
    let policy = if matches!(asking.policy, Policy::Load | Policy::NoJit) {
        Policy::Link
    } else {
        asking.policy
    };
    if is_linked {
        let certain = Query {
            policy: Policy::Load,
            ..asking
        }
        .contenders()
        .pop()
        .filter(|&(_, fit)| fit == Fit::Yes);
        if let Some(index) = certain
            .map(|(index, _)| index)
            .or_else(|| usable_lto(&asking))
        {
            return Ok(Selection::new(
                Outcome::Native,
                Some(index),
                "part of the linked image",
            ));
        }
    }
    let selection = select(asking.container, asking.gpu, asking.driver, policy)?;
    Ok(match (selection.outcome, usable_lto(&asking)) {
        (Outcome::Native, _) => Selection {
            outcome: Outcome::Link,
            worst: Outcome::Link,
            reason: "relocatable code, linked before it runs".into(),
            ..selection
        },
        (Outcome::Jit, _) if asking.policy == Policy::NoJit => Selection::new(
            Outcome::Fails,
            selection.index,
            "only PTX fits, and JIT is disabled",
        ),
        (Outcome::None, Some(lto)) => {
            let reason = format!(
                "only LTO-IR fits, and nothing here is linked for {}; settle it by checking the linked file",
                asking.gpu
            );
            Selection::new(Outcome::Uncertain, Some(lto), reason)
        }
        (Outcome::None, None) => Selection {
            error_code: selection.error_code.map(|_| SYMBOL_NOT_FOUND),
            ..selection
        },
        _ => selection,
    })
}
