//! What `diff` keeps of one side.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use fatbinkit::internal::{Target, gpus};
use fatbinkit::{Compression, Function, Image, Kind};
use twox_hash::XxHash3_128;

use crate::context::Context;
use crate::input::{self, Located};
use crate::modules::{self, has_module};
use crate::names::stable_file_name;
use crate::reach::Reach;

pub(super) type Label = (Kind, Option<Target>);

/// A kernel's figures for one target; of several copies, the worst.
#[derive(Clone, Copy, Default)]
pub(super) struct Figures {
    pub registers: Option<u64>,
    pub stack: Option<u64>,
    pub spills: Option<u64>,
    /// In percent.
    pub occupancy: Option<u64>,
}

pub(super) const UNBOUNDED: u64 = u32::MAX as u64;

impl Figures {
    fn new(image: &Image, kernel: &Function) -> Self {
        let limits = image.sm().and_then(|sm| gpus::limits(sm.number));
        let fit = limits.and_then(|limits| {
            modules::kernel_occupancy(kernel, limits, modules::default_block_size(kernel), 0)
        });
        Self {
            registers: kernel.registers.map(u64::from),
            stack: if kernel.has_unbounded_stack {
                Some(UNBOUNDED)
            } else {
                kernel.stack
            },
            spills: modules::known_spills(kernel).map(u64::from),
            occupancy: fit.map(|fit| (fit.fraction * 100.0).round() as u64),
        }
    }

    pub fn worst(self, other: Self) -> Self {
        Self {
            registers: self.registers.max(other.registers),
            stack: self.stack.max(other.stack),
            spills: self.spills.max(other.spills),
            occupancy: self.occupancy.into_iter().chain(other.occupancy).min(),
        }
    }
}

#[derive(Default)]
pub(super) struct Library {
    pub name: String,
    pub reach: Reach,
    /// A hash of each image's label and unpacked bytes.
    pub code: Vec<u128>,
    /// By mangled name, the figures for each target.
    pub kernels: HashMap<String, Vec<(Rc<str>, Figures)>>,
}

#[derive(Default)]
pub(super) struct Build {
    /// By the name that survives a release.
    pub libraries: BTreeMap<String, Library>,
    pub reach: Reach,
    pub sizes: BTreeMap<Label, u64>,
    pub codecs: BTreeSet<Compression>,
}

impl Build {
    pub fn read(cx: &Context, path: &Path) -> Self {
        let mut build = Self::default();
        input::each_binary(cx, &[path.to_owned()], |binary| {
            let stable_name = stable_file_name(&binary.name, &input::display(path));
            let library = build.libraries.entry(stable_name.clone()).or_default();
            library.name = stable_name;
            let read = |_: &Located<'_>, image: &Image, buffer: &mut Vec<u8>| {
                if image.is_decodable() {
                    image.decode_into(buffer)?
                } else {
                    *buffer = image.stored_bytes()?
                }
                let module = has_module(image)
                    .then(|| image.module_from(buffer))
                    .transpose()?;
                let hash = XxHash3_128::oneshot(buffer)
                    ^ XxHash3_128::oneshot(image.arch().unwrap_or_default().as_bytes());
                Ok((hash, module.unwrap_or_default()))
            };
            cx.input
                .pipeline
                .images(binary.images(), read, |at, image, read| {
                    let Some((hash, module)) = cx.ok_or_report(&at.file.name, read) else {
                        return;
                    };
                    library.code.push(hash);
                    let label: Rc<str> = image.arch().unwrap_or_default().into();
                    for kernel in module.kernels() {
                        let (targets, figures) = (
                            library.kernels.entry(kernel.name.clone()).or_default(),
                            Figures::new(image, kernel),
                        );
                        match targets.iter_mut().find(|(known, _)| *known == label) {
                            Some((_, known)) => *known = known.worst(figures),
                            None => targets.push((label.clone(), figures)),
                        }
                    }
                });
            library.code.sort_unstable();
            let containers: Vec<_> = binary.containers().collect();
            library.reach.add(cx, &containers);
            build.reach.add(cx, &containers);
            // nvcc's link stub has a target of its own, which says nothing about the build.
            for (_, image) in binary
                .images()
                .filter(|(at, _)| at.container.holds_code() || !at.container.is_device_linked())
            {
                *build
                    .sizes
                    .entry((image.kind(), image.target().cloned()))
                    .or_default() += image.stored_size();
                build
                    .codecs
                    .extend(Some(image.compression()).filter(|&codec| codec != Compression::None));
            }
        });
        build
    }
}
