//! What is kept of one side of a comparison.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use twox_hash::XxHash3_128;

use super::bodies::{self, Bodies};
use super::code::{Code, Fingerprint, Graph};
use super::definitions::{Definitions, Origin};
use super::{Options, push_tightly};
use crate::arch::Hardware;
use crate::codec::Compression;
use crate::container::Image;
use crate::coverage::Survey;
use crate::coverage::kernels::{KernelTable, KernelTables};
use crate::error::Result;
use crate::input::names::stable_name;
use crate::input::{Binary, ImageRef, Task};
use crate::module::{Function, KernelBody, Label, Module, StackSize};

/// Where code is kept, that of a file up to this size is read into memory. A directory of objects
/// may have more files than a process may keep open.
const LARGEST_FILE_IN_MEMORY: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct Build {
    pub libraries: BTreeMap<String, Library>,
    pub survey: Survey,
    /// The stored bytes of each target.
    pub sizes: BTreeMap<Label, u64>,
    /// With those that the filter leaves out.
    pub all_targets: BTreeSet<Label>,
    pub compressions: BTreeSet<Compression>,
}

#[derive(Default)]
pub(super) struct Library {
    /// The name that survives a release.
    pub name: String,
    pub survey: Survey,
    /// A hash of each image's label and unpacked bytes, in sorted order.
    pub image_hashes: Vec<u128>,
    /// By mangled name.
    pub kernels: HashMap<String, Kernel>,
    pub definitions: Definitions,
}

#[derive(Default)]
pub(super) struct Kernel {
    pub targets: Vec<Figures>,
    pub bodies: Bodies,
}

/// A kernel's figures for one target. Of several copies, the worst.
pub(super) struct Figures {
    pub arch: Rc<str>,
    pub registers: Option<u32>,
    pub stack: StackSize,
    pub spills: Option<u32>,
    pub occupancy_percent: Option<u32>,
}

impl Build {
    pub fn read(task: &Task<'_>, path_index: usize, options: &Options) -> Self {
        let mut build = Self::default();
        task.for_each_binary_under(path_index, |binary| build.add(task, &binary, options));
        build
    }

    fn add(&mut self, task: &Task<'_>, binary: &Binary, options: &Options) {
        let filter = &options.filter;
        let name = stable_name(
            &binary.location().to_string(),
            &task.paths[binary.path_index()],
        );
        let library = self.libraries.entry(name.clone()).or_default();
        library.name = name;
        let mut tables = KernelTables::default();
        task.session
            .for_each_image(filter.images(binary), read_image, |image, content| {
                if let Some(content) = task.ok_or_report(image.location(), content) {
                    library.image_hashes.push(content.hash);
                    library.add_kernels(&image, &content.module);
                    match content.fingerprints {
                        Some(fingerprints) => {
                            let kept = options.keep_code.then(|| keep(task, binary, &image));
                            let origin = Origin::new(&image, kept.flatten());
                            library.definitions.add(origin, fingerprints);
                        }
                        None => library.definitions.add_opaque(image.label(), content.hash),
                    }
                    if let Some(bodies) = content.bodies
                        && let Some(table) = tables.add(image, bodies)
                    {
                        library.add_bodies(&table);
                    }
                }
            });
        if let Some(table) = tables.finish() {
            library.add_bodies(&table);
        }
        library.image_hashes.sort_unstable();

        let survey = Survey::of(
            task,
            binary
                .containers()
                .filter(|each| filter.allows_container(each)),
        );
        library.survey.merge(survey.clone());
        self.survey.merge(survey);

        // nvcc's link stub has a target of its own, which says nothing about the build.
        let is_own = |image: &ImageRef<'_>| !image.container().is_link_stub();
        for image in binary.images().filter(is_own) {
            self.all_targets.insert(image.label().clone());
        }
        for image in filter.images(binary).filter(is_own) {
            *self.sizes.entry(image.label().clone()).or_default() += image.stored_size();
            if image.compression() != Compression::None {
                self.compressions.insert(image.compression());
            }
        }
    }
}

fn keep(task: &Task<'_>, binary: &Binary, image: &ImageRef<'_>) -> Option<Image> {
    if binary.size <= LARGEST_FILE_IN_MEMORY {
        task.ok_or_report(image.location(), image.in_memory())
    } else {
        Some(image.get().clone())
    }
}

struct Content {
    hash: u128,
    module: Module,
    /// `None` for a kind of image whose kernels cannot be read.
    bodies: Option<Vec<KernelBody>>,
    /// `None` if the image can only be compared whole.
    fingerprints: Option<Vec<Fingerprint>>,
}

fn read_image(image: &ImageRef<'_>, buffer: &mut Vec<u8>) -> Result<Content> {
    image.content_into(buffer)?;
    let arch = image.arch().unwrap_or_default();
    let code = Code::read(image, buffer)?;
    Ok(Content {
        hash: XxHash3_128::oneshot(buffer) ^ XxHash3_128::oneshot(arch.as_bytes()),
        module: code.module,
        bodies: code.bodies,
        fingerprints: code.graph.and_then(Graph::fingerprints),
    })
}

impl Library {
    /// What the other build has of a file that only one has.
    pub fn absent(&self) -> Self {
        Self {
            name: self.name.clone(),
            ..Self::default()
        }
    }

    fn add_bodies(&mut self, table: &KernelTable<'_>) {
        let mut taken_images = bodies::taken_images(table.container());
        for taken in &mut taken_images {
            taken.take_if(|&mut index| !table.is_read(index));
        }
        for (name, copies) in table.kernels() {
            if let Some(kernel) = self.kernels.get_mut(name) {
                kernel.bodies.add(copies, &taken_images);
            }
        }
    }

    fn add_kernels(&mut self, image: &Image, module: &Module) {
        let arch: Rc<str> = image.arch().unwrap_or_default().into();
        let hardware = image.sm().and_then(|sm| Hardware::of(sm.number));
        for kernel in module.kernels() {
            let figures = Figures::new(kernel, arch.clone(), hardware);
            let targets = &mut self.kernels.entry(kernel.name.clone()).or_default().targets;
            match targets.iter_mut().find(|known| known.arch == arch) {
                Some(known) => known.keep_worst(&figures),
                None => push_tightly(targets, figures),
            }
        }
    }
}

impl Figures {
    fn new(kernel: &Function, arch: Rc<str>, hardware: Option<&Hardware>) -> Self {
        let occupancy = hardware
            .and_then(|hardware| kernel.occupancy(hardware, kernel.default_block_size(), 0));
        Self {
            arch,
            registers: kernel.registers,
            stack: kernel.stack_size(),
            spills: kernel.known_spills(),
            occupancy_percent: occupancy
                .map(|occupancy| (occupancy.fraction * 100.0).round() as u32),
        }
    }

    fn keep_worst(&mut self, other: &Self) {
        self.registers = self.registers.max(other.registers);
        self.stack = self.stack.max(other.stack);
        self.spills = self.spills.max(other.spills);
        self.occupancy_percent = self
            .occupancy_percent
            .into_iter()
            .chain(other.occupancy_percent)
            .min();
    }
}
