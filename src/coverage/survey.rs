//! Which GPUs run a build, when no list says which to ask about.
//!
//! The last file may name a GPU that the first must be asked about too. So a survey keeps one
//! container of each distinct make, detached from its file, and judges them all at the end.

use std::collections::{BTreeSet, HashMap};

use super::cell::Criteria;
use super::{Coverage, Grid, Relevance, Scope};
use crate::arch::{Gpu, Hardware, MinDriver, Platform, Requirement, Target};
use crate::container::{Container, Format, Image, Role};
use crate::error::Result;
use crate::input::{ContainerRef, Task};
use crate::module::{Kind, Label};
use crate::select::min_driver::{self, Precision};
use crate::select::{DriverFeature, Outcome};

/// What a survey may have to decode of one container: a few small images.
const DECODING_WEIGHT: u64 = 1 << 20;

/// Which GPUs run a build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Support {
    /// Every known GPU of the vendors that it has code for, and any other that it names.
    pub gpus: Vec<GpuSupport>,
    /// The oldest driver on which some GPU runs all of it.
    pub oldest_driver: Option<MinDriver>,
    /// Whether a vendor's code is all embedded or bare, so that one container that serves a GPU is
    /// enough.
    pub is_pooled: bool,
}

/// What one GPU gets from a build.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuSupport {
    /// The GPU. See [`Gpu::is_future`].
    pub gpu: Gpu,
    /// The worst over the containers that count. It is `None` if any gives the GPU nothing.
    pub outcome: Outcome,
    /// The containers that give it something. A pool counts as one.
    pub served: usize,
    /// The containers that count.
    pub total: usize,
    /// The oldest driver on which it runs them all.
    pub min_driver: Option<MinDriver>,
}

/// The binaries of one build.
#[derive(Clone, Default)]
pub(crate) struct Survey {
    binaries: Vec<Vec<Sample>>,
    /// The oldest driver that can load something from every container.
    min_driver_of_any_image: Option<MinDriver>,
    platform: Platform,
}

#[derive(Clone)]
struct Sample {
    container: Container,
    copies: usize,
}

/// All that an ordinary load, on a driver that is new enough, can learn about a container.
///
/// Working it out also makes the container keep each answer, so that it can then be detached.
#[derive(PartialEq, Eq, Hash)]
struct Make {
    format: Format,
    role: Role,
    is_device_linked: bool,
    is_in_kpack: bool,
    relevance: Relevance,
    images: Vec<ImageMake>,
}

#[derive(PartialEq, Eq, Hash)]
struct ImageMake {
    label: Label,
    true_label: Label,
    is_for_linker: bool,
    is_refused_by_linker: bool,
    features: Vec<DriverFeature>,
}

impl Make {
    fn of(container: &Container) -> Result<Self> {
        let mut images = Vec::new();
        for image in &container.images {
            let is_linked_cubin = container.role == Role::Relocatable
                && image.kind() == Kind::Cubin
                && image.is_decodable();
            images.push(ImageMake {
                label: image.label.clone(),
                true_label: image.true_label(),
                is_for_linker: image.is_link_input(),
                is_refused_by_linker: is_linked_cubin && !image.is_relocatable()?,
                features: min_driver::features(container, image, Precision::Estimate)?,
            });
        }
        Ok(Self {
            format: container.format,
            role: container.role,
            is_device_linked: container.is_device_linked,
            is_in_kpack: container.is_in_kpack(),
            relevance: Relevance::of(container),
            images,
        })
    }
}

impl Survey {
    /// The survey of one file or static library.
    pub fn of<'a>(task: &Task<'_>, containers: impl Iterator<Item = ContainerRef<'a>>) -> Self {
        let mut survey = Self::default();
        let mut samples: Vec<Sample> = Vec::new();
        let mut sample_by_make = HashMap::new();

        let examine = |container: &ContainerRef<'_>| {
            (Make::of(container), min_driver::of_container(container))
        };
        task.session.for_each(
            containers,
            |_| DECODING_WEIGHT,
            examine,
            |container, (make, min_driver)| {
                let min_driver = task
                    .ok_or_report(container.location(), min_driver)
                    .flatten();
                survey.min_driver_of_any_image = survey.min_driver_of_any_image.max(min_driver);
                for image in container.images() {
                    survey.platform = survey.platform.max(image.platform());
                }

                // One that cannot be read is like no other.
                let index = match task.ok_or_report(container.location(), make) {
                    Some(make) => *sample_by_make.entry(make).or_insert(samples.len()),
                    None => samples.len(),
                };
                match samples.get_mut(index) {
                    Some(sample) => sample.copies += 1,
                    None => samples.push(Sample {
                        container: container.detached(),
                        copies: 1,
                    }),
                }
            },
        );
        survey.binaries.push(samples);
        survey
    }

    /// Adds more binaries of the same build.
    pub fn merge(&mut self, other: Self) {
        self.binaries.extend(other.binaries);
        self.min_driver_of_any_image = self
            .min_driver_of_any_image
            .max(other.min_driver_of_any_image);
        self.platform = self.platform.max(other.platform);
    }

    /// The GPUs that are worth asking about.
    pub fn gpus(&self) -> BTreeSet<Gpu> {
        let samples = self.binaries.iter().flatten();
        gpus_to_ask(samples.flat_map(|sample| &sample.container.images))
    }

    pub fn support(&self) -> Support {
        self.support_for(&self.gpus())
    }

    pub fn support_for(&self, gpus: &BTreeSet<Gpu>) -> Support {
        let coverage = self.coverage(gpus);
        let mut support = Support::default();
        for (column, gpu) in gpus.iter().enumerate() {
            let verdict = coverage.verdict(column);
            support.is_pooled |= verdict.is_pooled();

            let tally = verdict.tally;
            let mut answer = GpuSupport {
                gpu: gpu.clone(),
                outcome: Outcome::None,
                served: tally.may_run(),
                total: tally.total,
                min_driver: None,
            };
            if let Some(worst) = tally.worst
                && answer.served == answer.total
            {
                answer.outcome = worst;
                answer.min_driver = tally
                    .min_driver_with_uncertain()
                    .map(|driver| driver.on(self.platform));
            }
            support.gpus.push(answer);
        }

        let of_some_gpu = support.gpus.iter().filter_map(|gpu| gpu.min_driver).min();
        let oldest_driver = of_some_gpu.or(self.min_driver_of_any_image);
        support.oldest_driver = oldest_driver.map(|driver| driver.on(self.platform));
        support
    }

    fn coverage(&self, gpus: &BTreeSet<Gpu>) -> Coverage {
        let requirements: Vec<_> = gpus.iter().map(Requirement::from).collect();
        let mut coverage = Coverage::new(&requirements, Scope::Container, 1);
        for samples in &self.binaries {
            let containers: Vec<_> = samples.iter().map(|sample| &sample.container).collect();
            let mut grid = Grid::judge_decoded(&containers, &requirements, Criteria::RUNS);
            for (row, sample) in grid.rows_mut().iter_mut().zip(samples) {
                row.copies = sample.copies;
            }
            coverage.add(0, &grid);
        }
        coverage
    }
}

/// The GPUs that the images name. With any NVIDIA code, also every known and future NVIDIA GPU.
pub(crate) fn gpus_to_ask<'a>(images: impl Iterator<Item = &'a Image>) -> BTreeSet<Gpu> {
    let targets: BTreeSet<_> = images.filter_map(Image::target).collect();
    let mut gpus = BTreeSet::new();
    for target in &targets {
        match target {
            Target::Nvidia(sm) => {
                gpus.insert(Gpu::from_sm(sm.number));
            }
            Target::Amd(id) => gpus.extend(Requirement::Amd(id.clone()).gpus()),
            Target::Named(_) => {}
        }
    }
    if targets.iter().any(|target| target.sm().is_some()) {
        gpus.extend(Hardware::all().iter().map(|known| Gpu::from_sm(known.sm)));
        gpus.insert(Gpu::future());
    }
    gpus
}
