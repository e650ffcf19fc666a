//! Which image a GPU takes from each container, and why. It can also write that image out.
//!
//! ```
//! use fatbinkit::{Outcome, Session, resolve};
//!
//! let options = resolve::Options::new(vec!["h100".parse()?]);
//! let report = resolve::resolve(&Session::new(), &["samples/libdemo.so"], &options)?;
//!
//! assert!(!report.is_served());
//! let choices = &report.gpus[0].choices;
//! let gap = choices.iter().find(|choice| choice.selection.outcome() == Outcome::None).unwrap();
//! assert_eq!(gap.container.title(), "b.cu");
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod choice;
mod deliver;
mod search;

use std::path::{Path, PathBuf};

use crate::arch::{Driver, Gpu, Requirement};
use crate::coverage::cure::Cures;
use crate::coverage::{Coverage, Criteria, Grid, Relevance, Scope, kernels};
use crate::error::Error;
use crate::input::{Binary, ContainerRef, Reading, Task};
use crate::output;
use crate::select::Policy;
use crate::session::Session;
use crate::toolchain;
pub use choice::Choice;
use deliver::ImageResolver;
pub use search::Search;

/// Of each binary, this many gaps get the names of their kernels. Reading names takes decoding.
const DESCRIBED_GAPS: usize = 8;

/// What [`resolve`] asks, and what it writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The GPUs to ask about.
    pub gpus: Vec<Gpu>,
    /// By default, one that is new enough.
    pub driver: Option<Driver>,
    /// How the driver is asked.
    pub policy: Policy,
    /// Only the containers with these numbers in their files.
    pub containers: Vec<usize>,
    /// Resource directories and files, in which a container without a cubin looks up its key.
    pub search: Vec<PathBuf>,
    /// Compile the chosen PTX with ptxas.
    pub jit: bool,
    /// How that is done.
    pub toolchain: toolchain::Options,
    /// Where to write the chosen image. With several choices, a directory with one file for each.
    pub output: Option<PathBuf>,
    /// The same for the debug entry that belongs to the chosen cubin.
    pub debug_output: Option<PathBuf>,
}

impl Options {
    /// Asks about an ordinary load, and writes nothing.
    pub fn new(gpus: Vec<Gpu>) -> Self {
        Self {
            gpus,
            ..Self::default()
        }
    }

    fn criteria(&self) -> Criteria<'_> {
        Criteria {
            driver: self.driver.as_ref(),
            policy: self.policy,
            ..Criteria::RUNS
        }
    }
}

/// What [`resolve`] found and did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One for each GPU, in the order given.
    pub gpus: Vec<GpuResult>,
    /// What ptxas was not given, or what was not cached.
    pub remarks: Vec<toolchain::Remark>,
    /// What could not be read, compiled or written.
    pub reading: Reading,
}

/// What one GPU gets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuResult {
    /// The GPU.
    pub gpu: Gpu,
    /// Whether all the code that counts loads. See [`coverage`](crate::coverage).
    pub is_served: bool,
    /// Whether all the code that counts is one pool, in which one container is enough.
    pub is_one_pool: bool,
    /// One for each container of its vendor, in order.
    pub choices: Vec<Choice>,
}

impl Report {
    /// Whether every GPU is served.
    pub fn is_served(&self) -> bool {
        self.gpus.iter().all(|result| result.is_served)
    }

    /// The choices of all GPUs, container by container.
    pub fn choices(&self) -> Vec<&Choice> {
        let mut choices: Vec<_> = self
            .gpus
            .iter()
            .flat_map(|result| &result.choices)
            .collect();
        choices.sort_by_key(|choice| choice.sequence);
        choices
    }
}

/// Asks what each GPU takes from each container under `paths`.
pub fn resolve(
    session: &Session,
    paths: &[impl AsRef<Path>],
    options: &Options,
) -> Result<Report, Error> {
    for path in [
        &options.output,
        &options.debug_output,
        &options.toolchain.log,
    ]
    .into_iter()
    .flatten()
    {
        if !path.is_dir() {
            output::refuse_if_input(path, paths)?;
        }
    }
    let task = Task::new(session, paths);
    let requirements: Vec<_> = options.gpus.iter().map(Requirement::from).collect();
    let mut resolution = Resolution {
        task: &task,
        options,
        coverage: Coverage::new(&requirements, Scope::Container, paths.len()),
        requirements,
        choices: Vec::new(),
        resolver: ImageResolver::new(&task, options),
    };
    task.for_each_binary(|binary| resolution.add(&binary));

    let Resolution {
        coverage,
        mut choices,
        resolver,
        ..
    } = resolution;
    for choice in &mut choices {
        let deciding = coverage.deciding(choice.path_index, choice.gpu.vendor());
        choice.counts = deciding == Some(choice.relevance) && choice.relevance != Relevance::Empty;
    }
    let remarks = resolver.deliver(&mut choices);

    let mut gpus = Vec::new();
    for (column, gpu) in options.gpus.iter().enumerate() {
        let mut choices: Vec<_> = choices
            .extract_if(.., |choice| choice.column == column)
            .collect();
        let verdict = coverage.verdict(column);
        for choice in &mut choices {
            choice.is_gap = choice.counts
                && !choice.selection.is_sure_to_run()
                && !verdict.has_met_pool_at(choice.path_index);
        }
        // Asked about alone, a container without kernels loses nothing by not loading.
        let is_harmless =
            !options.containers.is_empty() && !choices.is_empty() && verdict.has_nothing_to_lose();
        gpus.push(GpuResult {
            gpu: gpu.clone(),
            is_served: verdict.is_met() || is_harmless,
            is_one_pool: verdict.is_pooled() && verdict.tally.total == 1,
            choices,
        });
    }
    Ok(Report {
        gpus,
        remarks,
        reading: task.finish(),
    })
}

struct Resolution<'a> {
    task: &'a Task<'a>,
    options: &'a Options,
    requirements: Vec<Requirement>,
    coverage: Coverage,
    choices: Vec<Choice>,
    resolver: ImageResolver<'a>,
}

impl Resolution<'_> {
    fn add(&mut self, binary: &Binary) {
        let Self { task, options, .. } = *self;
        // Containers that are linked together must be judged together, whichever are asked about.
        let containers: Vec<_> = binary.containers().collect();
        let mut grid = Grid::judge(task, &containers, &self.requirements, options.criteria());
        let is_asked = |container: &ContainerRef<'_>| {
            options.containers.is_empty() || options.containers.contains(&container.number())
        };
        // Under the other policies, the driver would pass a finished cubin over, or refuse it.
        let takes_new_cubins = matches!(options.policy, Policy::Load | Policy::NoJit);
        let offers_for =
            |requirement| Cures::offers(&containers, requirement, options.driver.as_ref());
        let offers: Option<Vec<_>> =
            takes_new_cubins.then(|| self.requirements.iter().map(offers_for).collect());
        let mut described_gaps = 0;
        let mut running_choices = Vec::new();
        let mut running_images = Vec::new();

        for (position, row) in grid.rows_mut().iter_mut().enumerate() {
            let container = containers[position];
            if !is_asked(&container) {
                continue;
            }
            let mut lookup = None;
            for (column, gpu) in options.gpus.iter().enumerate() {
                let Some(cell) = row.cell(column) else {
                    continue;
                };
                let mut choice = Choice::new(
                    container,
                    row.relevance,
                    options.criteria().query(gpu),
                    cell.selection.clone(),
                );
                choice.path_index = binary.path_index();
                choice.is_cured_by_compiling = offers
                    .as_ref()
                    .is_some_and(|offers| offers[column][position]);
                choice.column = column;
                choice.sequence = self.choices.len();

                let found = task
                    .ok_or_report(
                        container.location(),
                        search::improve(task, options, container, &mut lookup, &mut choice),
                    )
                    .flatten();
                if let Some(found) = &found {
                    row.replace_cell(column, found.cell.clone());
                }
                self.resolver.remember(container, &choice, found);

                if row.relevance == Relevance::Required
                    && !choice.selection.is_sure_to_run()
                    && described_gaps < DESCRIBED_GAPS
                {
                    choice.kernels = container.sample_kernel_names();
                    described_gaps += 1;
                }
                if let Some(index) = choice.running_image() {
                    running_choices.push(self.choices.len());
                    running_images.push((container.image(index), gpu));
                }
                self.choices.push(choice);
            }
        }
        grid.retain_rows(containers.iter().map(is_asked));
        self.coverage.add(binary.path_index(), &grid);

        let found = kernels::stale_or_shadowed_in_each(task, &running_images);
        for (choice, kernels) in running_choices.into_iter().zip(found) {
            self.choices[choice].defective_kernels = kernels;
        }
    }
}
