//! The plans for one file on disk: which cubins go in, and which containers stay without.

use std::collections::HashSet;

use super::build::Failure;
use super::effects::{self, Addition};
use super::maker::Made;
use super::run::Run;
use super::{Cubin, Unserved, Warning};
use crate::arch::Gpu;
use crate::coverage::cure::{Cure, Cures};
use crate::coverage::{Hindrance, Relevance, is_loose, kernels};
use crate::edit::{EditPlan, Editor};
use crate::input::{Binary, ContainerRef, Task};

pub(super) struct Planner<'a> {
    run: &'a Run<'a>,
    pub cubins: Vec<Cubin>,
    pub unserved: Vec<Unserved>,
    pub warnings: Vec<Warning>,
}

impl Editor for Planner<'_> {
    fn plan(&mut self, task: &Task<'_>, binary: &Binary) -> Vec<EditPlan> {
        let containers: Vec<_> = binary.containers().collect();
        let mut plans = vec![EditPlan::default(); containers.len()];
        let (loose, registered): (Vec<_>, Vec<_>) =
            containers.iter().partition(|container| is_loose(container));
        let grid = self.run.judge(task, &registered);
        // Loose containers are many, and count only where none is required.
        let mut relevances = grid.rows().iter().map(|row| row.relevance);
        if !relevances.any(|relevance| relevance == Relevance::Required) {
            self.run.judge(task, &loose);
        }

        let options = self.run.options();
        let mut additions = Vec::new();
        let mut recompressed = HashSet::new();
        for (column, gpu) in options.gpus.iter().enumerate() {
            let found = Cures::find(&containers, gpu, options.driver.as_ref());
            let Some(found) = task.ok_or_report(binary.location(), found) else {
                break;
            };
            let first_new = additions.len();
            for (position, cure) in found.cures.iter().enumerate() {
                let container = containers[position];
                // One cubin may be what several listed GPUs take.
                if let Cure::Recompress { image } = cure
                    && !recompressed.insert((position, *image))
                {
                    continue;
                }
                match self.run.maker.carry_out(&containers, position, gpu, cure) {
                    Ok(None) => {}
                    Ok(Some(made)) => {
                        let compiled = found.compilations(position).into_iter();
                        additions.push(Addition {
                            container,
                            ptx: compiled.map(|(from, ptx)| from.image(ptx.index)).collect(),
                            cubin: accept(cure, made, &mut plans[position]),
                        });
                    }
                    Err(Failure::Hindered(hindrance)) => self.refuse(container, gpu, hindrance),
                    Err(Failure::Problem(error)) => {
                        task.report(error.in_file(container.location()))
                    }
                }
            }
            let own = &additions[first_new..];
            self.warnings
                .extend(effects::on_driver(binary, &grid, column, own));
            self.warnings
                .extend(effects::loose_left(binary, &loose, gpu));
        }
        self.warnings
            .extend(effects::on_other_gpus(binary, &options.gpus, &additions));
        if !options.writes() {
            self.warnings.extend(effects::on_room(&additions));
        }
        self.add_cubins(task, additions);
        plans
    }
}

impl<'a> Planner<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        Self {
            run,
            cubins: Vec::new(),
            unserved: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Nothing is lost where a container without kernels stays as it is.
    fn refuse(&mut self, container: ContainerRef<'_>, gpu: &Gpu, hindrance: Hindrance) {
        if Relevance::of(&container) == Relevance::Empty && !container.is_device_linked {
            return;
        }
        self.unserved.push(Unserved {
            location: container.location().clone(),
            container: Some(container.info()),
            gpu: gpu.clone(),
            hindrance,
        });
    }

    /// Adds the cubins to the report, each with the kernels that its PTX has no body for.
    fn add_cubins(&mut self, task: &Task<'_>, mut additions: Vec<Addition<'_>>) {
        let mut compiled = Vec::new();
        for addition in &additions {
            compiled.extend(addition.ptx.iter().map(|&ptx| (ptx, &addition.cubin.gpu)));
        }
        let mut found = kernels::stale_or_shadowed_in_each(task, &compiled).into_iter();
        for addition in &mut additions {
            let own = found.by_ref().take(addition.ptx.len());
            addition.cubin.defective_kernels = own.flatten().collect();
        }
        self.cubins
            .extend(additions.into_iter().map(|addition| addition.cubin));
    }
}

/// Puts what was made into the container's `plan`.
fn accept(cure: &Cure, made: Made, plan: &mut EditPlan) -> Cubin {
    if let Some(new) = made.image {
        let compression = new.compression();
        match cure {
            Cure::Recompress { image } => plan.replace(*image, new, compression),
            _ => plan.add(new, compression),
        }
    }
    made.cubin
}
