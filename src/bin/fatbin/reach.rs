//! Which GPUs run a set of binaries, and from which driver on.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use fatbinkit::internal::{LinkUnit, MinDriver, Requirement, Target, Vendor, gpus, image_floors};
use fatbinkit::{Container, Format, Gpu, Image, Kind, Outcome, Policy, Role};

use crate::context::Context;
use crate::input::Located;

/// Stands for the GPUs that do not exist yet.
const LATER_SM: u32 = 990;

/// Whether a container is judged on its own, and not as one of a pool.
pub fn is_judged(container: &Container) -> bool {
    container.role() != Role::Embedded && container.format() != Format::Bare
}

/// What one GPU gets from the containers that give it anything.
#[derive(Clone, Copy, Default)]
struct Tally {
    served: usize,
    worst: Option<Outcome>,
    floor: Option<MinDriver>,
}

#[derive(Clone, Default)]
struct Side {
    tallies: BTreeMap<Gpu, Tally>,
    totals: BTreeMap<Vendor, usize>,
}

#[derive(Clone, Default)]
pub struct Reach {
    judged: Side,
    /// Embedded and bare code, where one container that serves a GPU is enough.
    pooled: Side,
    /// The oldest driver that can load something from every container.
    loose_floor: Option<MinDriver>,
    pub is_for_windows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Verdict {
    /// `None` when some container gives the GPU nothing.
    pub outcome: Outcome,
    pub served: usize,
    pub total: usize,
    pub floor: Option<MinDriver>,
}

/// Every known NVIDIA GPU, later ones, and any other that the containers name.
pub fn gpus_to_ask<'a>(images: impl Iterator<Item = &'a Image>) -> BTreeSet<Gpu> {
    let targets: BTreeSet<_> = images.filter_map(Image::target).collect();
    let known = gpus::ALL.iter().map(|limits| limits.sm).chain([LATER_SM]);
    let mut gpus = BTreeSet::new();
    for target in targets {
        match target {
            Target::Nvidia(sm) => gpus.extend(known.clone().chain([sm.number]).map(Gpu::from_sm)),
            Target::Amd(id) => gpus.extend(Requirement::Amd(id.clone()).gpus()),
            Target::Named(_) => {}
        }
    }
    gpus
}

impl Reach {
    /// Takes in containers that are linked together.
    pub fn add(&mut self, cx: &Context, containers: &[Located<'_>]) {
        let (judged, mut pooled): (Vec<Located<'_>>, Vec<_>) =
            containers.iter().partition(|at| is_judged(at.container));
        let mut labels = HashSet::new();
        pooled.retain(|at| {
            labels.insert(
                at.container
                    .images()
                    .iter()
                    .map(|image| (image.arch(), image.version(), image.compression()))
                    .collect::<Vec<_>>(),
            )
        });
        let images = || containers.iter().flat_map(|at| at.container.images());
        self.is_for_windows |= images().any(Image::is_for_windows);
        let gpus = gpus_to_ask(images());
        // What little must be decoded is decoded here, in parallel, and remembered by the images.
        let floors = judged.iter().chain(&pooled).map(|at| (at, 1 << 20));
        let floor = |at| ((at, oldest_floor(Located::clone(at).container)), 0);
        cx.input.pipeline.map(floors, floor, |(at, floor)| {
            self.loose_floor = self
                .loose_floor
                .max(cx.ok_or_report(&at.file.name, floor).flatten());
        });
        self.judged.add(cx, &judged, &gpus, false);
        pooled
            .chunks(1)
            .for_each(|one| self.pooled.add(cx, one, &gpus, true));
    }

    fn side(&self, vendor: Vendor) -> (&Side, bool) {
        if self.judged.totals.contains_key(&vendor) {
            (&self.judged, false)
        } else {
            (&self.pooled, true)
        }
    }

    pub fn is_pooled(&self) -> bool {
        self.pooled.totals.keys().any(|&vendor| self.side(vendor).1)
    }

    pub fn gpus(&self) -> BTreeSet<Gpu> {
        self.judged
            .tallies
            .keys()
            .chain(self.pooled.tallies.keys())
            .cloned()
            .collect()
    }

    pub fn verdict(&self, gpu: &Gpu) -> Verdict {
        let (side, is_pooled) = self.side(gpu.vendor());
        let tally = side.tallies.get(gpu).copied().unwrap_or_default();
        let (served, total) = if is_pooled {
            (tally.served.min(1), 1)
        } else {
            (tally.served, side.totals[&gpu.vendor()])
        };
        let outcome = tally
            .worst
            .filter(|_| served == total)
            .unwrap_or(Outcome::None);
        Verdict {
            outcome,
            served,
            total,
            floor: tally.floor.filter(|_| outcome != Outcome::None),
        }
    }

    /// The oldest driver on which at least one GPU runs everything.
    pub fn oldest_driver(&self) -> Option<MinDriver> {
        self.gpus()
            .iter()
            .filter_map(|gpu| self.verdict(gpu).floor)
            .min()
            .or(self.loose_floor)
    }
}

/// The oldest driver that can load any of the container's images. `None` too for one that does not matter.
pub fn oldest_floor(container: &Container) -> Result<Option<MinDriver>, fatbinkit::Error> {
    let mut floors = Vec::new();
    for (index, _) in container
        .images()
        .iter()
        .enumerate()
        .filter(|(_, image)| matches!(image.kind(), Kind::Cubin | Kind::Ptx))
    {
        floors.extend(
            image_floors(container, index, false, false)?
                .iter()
                .map(|need| need.floor)
                .max(),
        );
    }
    Ok(floors
        .into_iter()
        .min()
        .filter(|_| container.holds_code() || !container.is_device_linked()))
}

impl Side {
    fn add(
        &mut self,
        cx: &Context,
        containers: &[Located<'_>],
        gpus: &BTreeSet<Gpu>,
        is_pool: bool,
    ) {
        let program = LinkUnit::new(containers.iter().map(|at| at.container).collect());
        // A file of nothing but empty containers is still described by them.
        let has_code = containers
            .iter()
            .any(|at| !program.can_do_without(at.container));
        let matters = |at: &Located<'_>, vendor| {
            at.container.is_for(vendor) && !(has_code && program.can_do_without(at.container))
        };
        if !has_code && !is_pool && containers.iter().all(|at| at.container.is_device_linked()) {
            return;
        }
        for vendor in [Vendor::Nvidia, Vendor::Amd] {
            let count = containers.iter().filter(|at| matters(at, vendor)).count();
            if count > 0 {
                *self.totals.entry(vendor).or_default() += count;
            }
        }
        for gpu in gpus {
            let tally = self.tallies.entry(gpu.clone()).or_default();
            for (at, selection) in containers
                .iter()
                .zip(program.select(gpu, None, Policy::Load))
                .filter(|(at, _)| matters(at, gpu.vendor()))
            {
                let Some(selection) = cx
                    .ok_or_report(&at.file.name, selection)
                    .filter(|selection| selection.outcome() <= Outcome::Uncertain)
                else {
                    continue;
                };
                let outcome = Some(selection.worst().min(Outcome::Uncertain));
                tally.served += 1;
                if !is_pool {
                    (tally.worst, tally.floor) =
                        (tally.worst.max(outcome), tally.floor.max(selection.floor()));
                } else if tally.worst.is_none()
                    || (outcome, selection.floor()) < (tally.worst, tally.floor)
                {
                    (tally.worst, tally.floor) = (outcome, selection.floor());
                }
            }
        }
    }
}

pub fn gpu_name(gpu: &Gpu) -> String {
    if gpu.sm() == Some(LATER_SM) {
        "later GPUs".into()
    } else {
        gpu.to_string()
    }
}

/// `8.0, 8.6`, with long runs of known GPUs as `5.0 to 7.2`.
pub fn gpu_list(gpus: &[Gpu]) -> String {
    let position = |gpu: &Gpu| {
        gpus::ALL
            .iter()
            .position(|limits| Some(limits.sm) == gpu.sm())
    };
    let short = |gpu: &Gpu| {
        gpu.sm()
            .filter(|&sm| sm != LATER_SM)
            .map_or_else(|| gpu_name(gpu), |sm| format!("{}.{}", sm / 10, sm % 10))
    };
    let runs = gpus.chunk_by(|a, b| position(a).is_some_and(|a| position(b) == Some(a + 1)));
    let words = runs.flat_map(|run| match run {
        [first, _, _, .., last] if position(first) == Some(0) => {
            vec![format!("up to {}", short(last))]
        }
        [first, _, _, .., last] => vec![format!("{} to {}", short(first), short(last))],
        _ => run.iter().map(short).collect(),
    });
    words.collect::<Vec<_>>().join(", ")
}

pub fn is_real(gpu: &Gpu) -> bool {
    gpu.sm() != Some(LATER_SM)
}

pub fn first_toolkit(gpu: &Gpu) -> Option<fatbinkit::internal::Version> {
    gpus::limits(gpu.sm()?).map(|limits| limits.first_toolkit)
}
