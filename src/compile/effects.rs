//! What the new cubins of one binary do besides serving their GPU.

use super::{Cubin, Warning};
use crate::arch::runs_on::{self, Fit};
use crate::arch::{Gpu, Hardware};
use crate::coverage::Grid;
use crate::input::{Binary, ContainerRef, ImageRef};
use crate::module::Kind;
use crate::select::Query;

/// A cubin that goes into a container.
pub(super) struct Addition<'a> {
    pub container: ContainerRef<'a>,
    /// What it is compiled from: the container's own PTX, or that of a device link's parts.
    pub ptx: Vec<ImageRef<'a>>,
    pub cubin: Cubin,
}

/// Whether one GPU needs a later driver than before. It is in this `column` of the binary's `grid`.
pub(super) fn on_driver(
    binary: &Binary,
    grid: &Grid<'_>,
    column: usize,
    additions: &[Addition<'_>],
) -> Option<Warning> {
    let cells = grid.required_cells(column);
    let before = cells
        .filter_map(|(_, cell)| cell.selection.min_driver())
        .max()?;
    let cubins = additions.iter().map(|addition| &addition.cubin);
    let newest = cubins.max_by_key(|cubin| cubin.min_driver)?;
    let after = newest.min_driver.filter(|after| *after > before)?;
    Some(Warning::RaisesDriver {
        gpu: newest.gpu.clone(),
        files: vec![binary.location().clone()],
        before,
        after,
    })
}

/// The GPUs that are not `listed`, and that will take a new cubin in place of PTX which is newer
/// than the cubin's own.
pub(super) fn on_other_gpus(
    binary: &Binary,
    listed: &[Gpu],
    additions: &[Addition<'_>],
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for hardware in Hardware::all() {
        let gpu = Gpu::from_sm(hardware.sm);
        if listed.contains(&gpu) {
            continue;
        }
        let mut fitting: Vec<_> = additions
            .iter()
            .filter(|addition| addition.runs_on(hardware.sm))
            .collect();
        // The GPU takes the highest number, so that must come first in each container.
        fitting.sort_by_key(|addition| {
            (
                std::ptr::from_ref(addition.container.get()),
                std::cmp::Reverse(addition.cubin.label.sm()),
            )
        });
        fitting.dedup_by(|a, b| std::ptr::eq(a.container.get(), b.container.get()));
        let passed_over = fitting
            .iter()
            .find_map(|addition| Some((addition, addition.hidden_ptx(&gpu)?)));
        if let Some((addition, ptx)) = passed_over {
            warnings.push(Warning::HidesNewerPtx {
                gpu,
                files: vec![binary.location().clone()],
                taken: addition.cubin.label.clone(),
                passed_over: ptx.label().clone(),
            });
        }
    }
    warnings
}

impl<'a> Addition<'a> {
    fn runs_on(&self, gpu: u32) -> bool {
        let target = self.cubin.label.sm();
        target.is_some_and(|target| runs_on::cubin(target, gpu, None) == Fit::Yes)
    }

    /// The PTX that `gpu` takes today, if that is not what the cubin is compiled from.
    fn hidden_ptx(&self, gpu: &Gpu) -> Option<ImageRef<'a>> {
        let query = Query::load(gpu);
        // A device link may have an image for that GPU, whatever its parts have.
        if let Some(index) = query.certain_candidate(&self.container)
            && self.container.image(index).kind() != Kind::Ptx
        {
            return None;
        }
        self.ptx.iter().find_map(|compiled| {
            let container = compiled.container();
            let taken = container.image(query.certain_candidate(&container)?);
            (taken.kind() == Kind::Ptx && taken.label() != compiled.label()).then_some(taken)
        })
    }
}

/// The binary's `loose` containers that `gpu` would compile, unless one has machine code for it.
pub(super) fn loose_left(
    binary: &Binary,
    loose: &[ContainerRef<'_>],
    gpu: &Gpu,
) -> Option<Warning> {
    let mut containers = 0;
    for container in loose {
        let taken = Query::load(gpu).certain_candidate(container);
        match taken.map(|index| container.image(index).kind()) {
            Some(Kind::Cubin) => return None,
            Some(Kind::Ptx) => containers += 1,
            _ => {}
        }
    }
    (containers > 0).then(|| Warning::EmbeddedPtxLeft {
        gpu: gpu.clone(),
        files: vec![binary.location().clone()],
        containers,
    })
}

/// What only a real run would otherwise find: a file that cannot grow.
pub(super) fn on_room(additions: &[Addition<'_>]) -> Option<Warning> {
    let mut containers = additions.iter().map(|addition| addition.container);
    let fixed = containers.find(|container| !container.file().host().is_resizable())?;
    Some(Warning::MayNotFit {
        files: vec![fixed.location().clone()],
    })
}
