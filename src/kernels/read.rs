//! From images to rows, in parallel.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::{Kernel, Listing, Options, TritonLaunch, readable_images};
use crate::arch::{Gpu, Hardware, Occupancy, OccupancyLimit};
use crate::demangle;
use crate::error::{Error, Result};
use crate::input::{ImageRef, Task};
use crate::module::body::FunctionCode;
use crate::module::{Body, Function, InstructionMix};
use crate::names::{Fit, NameSearch};
use crate::session::Session;

/// Why no more rows are wanted.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// There are enough. The walk goes on, so that a bad path is still reported.
    Full,
    ByVisitor,
}

pub(super) struct Reader<'a> {
    task: Task<'a>,
    rows: RowMaker<'a>,
    unreadable_images: usize,
    unknown_uses: usize,
    ignored_launch_files: Vec<Error>,
}

/// What the threads that read images share.
struct RowMaker<'a> {
    options: &'a Options,
    search: &'a NameSearch<'a>,
    names: demangle::Cache,
}

/// What one image adds to a listing.
struct ImageRows<R> {
    rows: R,
    unknown_uses: usize,
    ignored_launch_file: Option<Error>,
}

impl<'a> Reader<'a> {
    pub fn new(
        session: &'a Session,
        paths: &[impl AsRef<Path>],
        options: &'a Options,
        search: &'a NameSearch<'a>,
    ) -> Self {
        Self {
            task: Task::new(session, paths),
            rows: RowMaker {
                options,
                search,
                names: demangle::Cache::default(),
            },
            unreadable_images: 0,
            unknown_uses: 0,
            ignored_launch_files: Vec::new(),
        }
    }

    /// `prepare` runs on the thread that reads an image, and `sink` on this one, in stored order.
    pub fn read<R: Send>(
        &mut self,
        prepare: impl Fn(Vec<(Fit, Kernel)>) -> R + Sync,
        mut sink: impl FnMut(R) -> ControlFlow<Stop>,
    ) {
        let (task, rows) = (&self.task, &self.rows);
        let read = |image: &ImageRef<'_>, buffer: &mut Vec<u8>| rows.read(*image, buffer, &prepare);
        let mut take = |image: ImageRef<'_>, found: Result<ImageRows<R>>| {
            let Some(found) = task.ok_or_report(image.location(), found) else {
                return ControlFlow::Continue(());
            };
            self.unknown_uses += found.unknown_uses;
            self.ignored_launch_files.extend(found.ignored_launch_file);
            sink(found.rows)
        };
        let mut flow = ControlFlow::Continue(());
        task.walk_device_code(|binary| {
            let images =
                readable_images(&binary, &rows.options.filter, &mut self.unreadable_images);
            if flow.is_continue() {
                flow = task
                    .session
                    .map_images_in_batches(images.into_iter(), read, &mut take);
            }
            match flow {
                ControlFlow::Break(Stop::ByVisitor) => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        });
    }

    pub fn finish(self, count: usize) -> Listing {
        Listing {
            count,
            unreadable_images: self.unreadable_images,
            unknown_uses: self.unknown_uses,
            ignored_launch_files: self.ignored_launch_files,
            nearest: self.rows.search.nearest(),
            reading: self.task.finish(),
        }
    }
}

impl RowMaker<'_> {
    fn read<R>(
        &self,
        image: ImageRef<'_>,
        buffer: &mut Vec<u8>,
        prepare: impl Fn(Vec<(Fit, Kernel)>) -> R,
    ) -> Result<ImageRows<R>> {
        let options = self.options;
        let info = Arc::new(image.info());
        let chosen_sm = options.filter.gpu.as_ref().and_then(Gpu::sm);
        let hardware = image
            .sm()
            .and_then(|own| Hardware::of(chosen_sm.unwrap_or(own.number)));
        let functions = image.functions_with(buffer)?;
        let (triton, ignored_launch_file) =
            match TritonLaunch::beside(image, functions.iter().map(|code| &code.function)) {
                Ok(launch) => (launch, None),
                Err(error) => (None, Some(error)),
            };

        let (listed, unknown_uses) = self.choose(functions);
        let mangled = listed.iter().map(|(_, code)| code.function.name.as_str());
        let names = self.names.all_in_full(mangled);

        let mut kernels = Vec::with_capacity(listed.len());
        for ((fit, code), demangled) in listed.into_iter().zip(names) {
            let FunctionCode {
                function,
                verdict,
                mix,
            } = code;
            let triton = triton.clone().filter(|launch| launch.is_for(&function));
            let block = Block::new(&function, triton.as_ref(), options);
            let kernel = Kernel {
                image: info.clone(),
                occupancy: hardware.and_then(|hardware| block.occupancy(&function, hardware)),
                demangled,
                function,
                body: verdict.as_ref().map(|verdict| verdict.body),
                message: verdict.and_then(|verdict| verdict.message),
                mix,
                block_size: block.threads,
                dynamic_shared: block.dynamic_shared,
                triton,
            };
            kernels.push((fit, kernel));
        }
        Ok(ImageRows {
            rows: prepare(kernels),
            unknown_uses,
            ignored_launch_file,
        })
    }

    /// The functions to list, and how many were left out although they may use the wanted classes.
    fn choose(&self, functions: Vec<FunctionCode>) -> (Vec<(Fit, FunctionCode)>, usize) {
        let options = self.options;
        let mut listed = Vec::with_capacity(functions.len());
        let mut unknown_uses = 0;
        for code in functions {
            if !code.function.is_kernel && !options.device_functions {
                continue;
            }
            let Some(fit) = self.search.fit(&code.function.name) else {
                continue;
            };
            let body = code.verdict.as_ref().map(|verdict| verdict.body);
            if options.hollow_only && !body.is_some_and(Body::is_hollow) {
                continue;
            }
            if uses_each_class(code.mix, options) {
                listed.push((fit, code));
            } else if code.mix.is_none_or(|mix| mix.has_unread_calls()) {
                unknown_uses += 1;
            }
        }
        (listed, unknown_uses)
    }
}

fn uses_each_class(mix: Option<InstructionMix>, options: &Options) -> bool {
    let mut wanted = options.uses.iter();
    wanted.all(|classes| mix.is_some_and(|mix| classes.is_in(&mix)))
}

/// The block that a kernel's occupancy is for.
struct Block {
    threads: u64,
    dynamic_shared: u64,
}

impl Block {
    /// The options go before Triton's record, and that before the defaults.
    fn new(function: &Function, triton: Option<&TritonLaunch>, options: &Options) -> Self {
        let is_shared_given = options.dynamic_shared > 0 || options.force_dynamic_shared;
        Self {
            threads: options
                .block_size
                .or(triton.map(|launch| launch.threads))
                .unwrap_or(function.default_block_size()),
            dynamic_shared: match triton {
                Some(launch) if !is_shared_given => launch.dynamic_shared,
                _ => options.dynamic_shared,
            },
        }
    }

    fn occupancy(&self, function: &Function, hardware: &Hardware) -> Option<Occupancy> {
        let occupancy = function.occupancy(hardware, self.threads, self.dynamic_shared)?;
        if function.accepts_block_size(self.threads) {
            Some(occupancy)
        } else {
            Some(Occupancy::failed_launch(OccupancyLimit::LaunchBounds))
        }
    }
}
