//! The runs of ptxas: collected from every file, and then done together.
//!
//! PTX and cubins wait in temporary files, so that neither their number nor their size takes memory
//! or keeps an input open.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::{ControlFlow, Range};
use std::sync::{Mutex, PoisonError};

use sha2::{Digest, Sha256};

use super::Options;
use super::build::{Builder, Failure};
use crate::container::{Container, Image};
use crate::coverage::cure::{Compilation, Cures};
use crate::edit::{EditPlan, Editor, Scratch};
use crate::error::Result;
use crate::input::{Binary, ContainerRef, Task};
use crate::session::{Session, Weighed};
use crate::source::Source;
use crate::toolchain::CompiledBy;

/// What a run of ptxas is expected to take: a start, and this much for each byte of PTX. ptxas 13.5
/// took 33 MiB for the smallest PTX of a real library, 84 MiB for 0.6 MB and 243 MiB for 7.4 MB.
const PTXAS_BASE_MEMORY: u64 = 64 << 20;
const PTXAS_MEMORY_PER_BYTE: u64 = 64;

/// Names a run by all that decides its result. A file that has changed since it was first read thus
/// cannot get another's cubins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key([u8; 32]);

impl Key {
    pub fn of(container: &Container, compilation: Compilation) -> Result<Self> {
        let ptx = &container.images[compilation.index];
        let mut hash = Sha256::new();
        let Compilation {
            target,
            stage,
            toolkits,
            ..
        } = compilation;
        hash.update(format!("{target} {} {toolkits}\n", stage.name()));
        hash.update(ptx.entry().map_or(&[][..], |header| &header.0));
        hash.update(ptx.stored_bytes()?);
        Ok(Self(hash.finalize().into()))
    }
}

/// An image whose stream waits in a temporary file.
struct Parked {
    image: Image,
    stream: Range<u64>,
}

impl Parked {
    fn new(image: &Image, scratch: &mut Scratch) -> Result<Self> {
        Ok(Self {
            stream: scratch.append_bytes(image.stored_bytes()?.into_owned())?,
            image: image.detached(),
        })
    }

    fn image_in(&self, scratch: &Source) -> Result<Image> {
        let Range { start, end } = self.stream;
        Ok(self.image.stored_in(scratch.slice(start, end - start)?))
    }
}

struct PtxasRun {
    /// It has no images.
    container: Container,
    ptx: Parked,
    compilation: Compilation,
}

/// The runs that are still to be done. Threads take turns to add to it.
#[derive(Default)]
pub(super) struct Queue(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    scratch: Option<Scratch>,
    jobs: BTreeMap<Key, PtxasRun>,
}

/// What each run gave.
pub(super) type Built = HashMap<Key, std::result::Result<(Image, CompiledBy), Failure>>;

impl Queue {
    fn add(&self, container: &Container, compilation: Compilation) -> Result<()> {
        let key = Key::of(container, compilation)?;
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if waiting.jobs.contains_key(&key) {
            return Ok(());
        }
        let scratch = match &mut waiting.scratch {
            Some(scratch) => scratch,
            none => none.insert(Scratch::new()?),
        };
        let job = PtxasRun {
            container: container.with_images(Vec::new()),
            ptx: Parked::new(&container.images[compilation.index], scratch)?,
            compilation,
        };
        waiting.jobs.insert(key, job);
        Ok(())
    }

    pub fn run(self, session: &Session, builder: Builder<'_>) -> Result<Built> {
        let waiting = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Some(inputs) = waiting.scratch else {
            return Ok(Built::new());
        };
        // Without any ptxas, each run would fail alike.
        if let Some(first) = waiting.jobs.values().next() {
            builder.require_ptxas(first.compilation)?;
        }
        let inputs = inputs.into_source()?;

        // With the largest first, no thread is left to finish one alone.
        let mut jobs: Vec<_> = waiting.jobs.into_iter().collect();
        jobs.sort_by_key(|(_, job)| Reverse(job.size()));
        let total = jobs.iter().map(|(_, job)| job.size()).sum();
        let weighed = jobs.into_iter().map(|(key, job)| Weighed {
            bytes: job.expected_memory(),
            value: (key, job),
        });

        let mut outputs = Scratch::new()?;
        let mut results = Vec::new();
        let mut done = 0;
        session.observer.compiling(done, total);
        let flow = session.map_as_finished(
            builder.options.max_memory,
            weighed,
            |(key, job)| (key, job.size(), job.run(&inputs, builder)),
            |(key, size, result)| {
                let parked = match result {
                    Ok((cubin, compiled_by)) => match Parked::new(&cubin, &mut outputs) {
                        Ok(cubin) => Ok((cubin, compiled_by)),
                        Err(error) => return ControlFlow::Break(error),
                    },
                    Err(failure) => Err(failure),
                };
                results.push((key, parked));
                done += size;
                session.observer.compiling(done, total);
                ControlFlow::Continue(())
            },
        );
        if let ControlFlow::Break(error) = flow {
            return Err(error);
        }

        let outputs = outputs.into_source()?;
        let mut built = Built::new();
        for (key, result) in results {
            let cubin = result.and_then(|(cubin, by)| Ok((cubin.image_in(&outputs)?, by)));
            built.insert(key, cubin);
        }
        Ok(built)
    }
}

impl PtxasRun {
    fn size(&self) -> u64 {
        self.ptx.image.size()
    }

    fn expected_memory(&self) -> u64 {
        let for_text = self.size().saturating_mul(PTXAS_MEMORY_PER_BYTE);
        for_text.saturating_add(PTXAS_BASE_MEMORY)
    }

    fn run(
        &self,
        inputs: &Source,
        builder: Builder<'_>,
    ) -> std::result::Result<(Image, CompiledBy), Failure> {
        let ptx = self.ptx.image_in(inputs)?;
        builder.compile(&self.container, &ptx, self.compilation)
    }
}

/// Reads one file for the queue, and changes nothing.
pub(super) struct Collector<'a> {
    options: &'a Options,
    queue: &'a Queue,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a Options, queue: &'a Queue) -> Self {
        Self { options, queue }
    }

    fn collect(&self, containers: &[ContainerRef<'_>]) -> Result<()> {
        for gpu in &self.options.gpus {
            let found = Cures::find(containers, gpu, self.options.driver.as_ref())?;
            for position in 0..containers.len() {
                for (container, compilation) in found.compilations(position) {
                    self.queue.add(&container, compilation)?;
                }
            }
        }
        Ok(())
    }
}

impl Editor for Collector<'_> {
    fn plan(&mut self, task: &Task<'_>, binary: &Binary) -> Vec<EditPlan> {
        let containers: Vec<_> = binary.containers().collect();
        task.ok_or_report(binary.location(), self.collect(&containers));
        vec![EditPlan::default(); containers.len()]
    }
}
