//! What is kept of one side of a comparison.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use twox_hash::XxHash3_128;

use crate::arch::Hardware;
use crate::codec::Compression;
use crate::container::Image;
use crate::coverage::Survey;
use crate::error::Result;
use crate::input::names::stable_name;
use crate::input::{Binary, ImageRef, Task};
use crate::module::{Function, Label, Module, StackSize};

#[derive(Default)]
pub(super) struct Build {
    pub libraries: BTreeMap<String, Library>,
    pub survey: Survey,
    /// The stored bytes of each target.
    pub sizes: BTreeMap<Label, u64>,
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
    pub kernels: HashMap<String, Vec<Figures>>,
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
    pub fn add(&mut self, task: &Task<'_>, binary: &Binary) {
        let name = stable_name(
            &binary.location().to_string(),
            &task.paths[binary.path_index()],
        );
        let library = self.libraries.entry(name.clone()).or_default();
        library.name = name;
        task.session
            .for_each_image(binary.images(), read_image, |image, content| {
                if let Some((hash, module)) = task.ok_or_report(image.location(), content) {
                    library.image_hashes.push(hash);
                    library.add_kernels(&image, &module);
                }
            });
        library.image_hashes.sort_unstable();

        let survey = Survey::of(task, binary.containers());
        library.survey.merge(survey.clone());
        self.survey.merge(survey);

        // nvcc's link stub has a target of its own, which says nothing about the build.
        for image in binary
            .images()
            .filter(|image| !image.container().is_link_stub())
        {
            *self.sizes.entry(image.label().clone()).or_default() += image.stored_size();
            if image.compression() != Compression::None {
                self.compressions.insert(image.compression());
            }
        }
    }
}

fn read_image(image: &ImageRef<'_>, buffer: &mut Vec<u8>) -> Result<(u128, Module)> {
    image.content_into(buffer)?;
    let arch = image.arch().unwrap_or_default();
    let hash = XxHash3_128::oneshot(buffer) ^ XxHash3_128::oneshot(arch.as_bytes());
    let module = if image.has_module() {
        image.module_from(buffer)?
    } else {
        Module::default()
    };
    Ok((hash, module))
}

impl Library {
    fn add_kernels(&mut self, image: &Image, module: &Module) {
        let arch: Rc<str> = image.arch().unwrap_or_default().into();
        let hardware = image.sm().and_then(|sm| Hardware::of(sm.number));
        for kernel in module.kernels() {
            let figures = Figures::new(kernel, arch.clone(), hardware);
            let targets = self.kernels.entry(kernel.name.clone()).or_default();
            match targets.iter_mut().find(|known| known.arch == arch) {
                Some(known) => known.keep_worst(&figures),
                None => targets.push(figures),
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
