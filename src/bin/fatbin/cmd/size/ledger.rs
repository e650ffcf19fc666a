//! The accounts of `size`. Each byte of the input is entered exactly once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use fatbinkit::internal::HostKind;
use fatbinkit::{Compression, Image, Module, Role};

use super::treemap::Tree;
use super::{Duplicate, Grouping, Options, Row};
use crate::context::Context;
use crate::demangle;
use crate::input::{Binary, File, Located, short_name};
use crate::modules::{self, has_module};

const HOST: &str = "(host code and data)";
const HEADERS: &str = "(container headers)";
const OTHER_FILES: &str = "(files without device code)";
const ARCHIVE: &str = "(archive headers and index)";
const RELOCATABLE: &str = "(relocatable code)";
const OVERHEAD: &str = "(symbols, data and debug info)";
const OPAQUE: &str = "(images without readable kernels)";

#[derive(Clone, Copy, Default)]
struct Bytes {
    stored: u64,
    unpacked: u64,
}

/// One kernel's copies in one target's images.
#[derive(Default)]
struct Copies {
    containers: Vec<u32>,
    stored: u64,
    smallest: u64,
}

pub(super) struct Ledger<'a> {
    cx: &'a Context,
    options: &'a Options,
    rows: HashMap<Rc<str>, Bytes>,
    /// Each distinct kernel's mangled name, and its row's name.
    names: HashMap<Rc<str>, Rc<str>>,
    duplicates: Vec<Duplicate>,
    pub tree: Tree,
    pub has_estimates: bool,
}

impl<'a> Ledger<'a> {
    pub fn new(cx: &'a Context, options: &'a Options) -> Self {
        Self {
            cx,
            options,
            rows: HashMap::new(),
            names: HashMap::new(),
            duplicates: Vec::new(),
            tree: Tree::default(),
            has_estimates: false,
        }
    }

    fn reads_kernels(&self) -> bool {
        !matches!(self.options.by, Grouping::Arch | Grouping::File)
            || self.options.duplicates
            || self.options.html.is_some()
    }

    fn credit(&mut self, row: &str, bytes: Bytes) {
        if bytes.stored > 0 || bytes.unpacked > 0 {
            let total = match self.rows.get_mut(row) {
                Some(total) => total,
                None => self.rows.entry(row.into()).or_default(),
            };
            (total.stored, total.unpacked) = (
                total.stored + bytes.stored,
                total.unpacked.saturating_add(bytes.unpacked),
            );
        }
    }

    fn short<'n>(&self, name: &'n str) -> &'n str {
        short_name(name, &self.options.input.paths)
    }

    /// Bytes that are no image's.
    fn enter_other(&mut self, file: &str, label: &str, size: u64) {
        let file = self.short(file);
        self.credit(
            if self.options.by == Grouping::File && label != ARCHIVE {
                file
            } else {
                label
            },
            Bytes {
                stored: size,
                unpacked: size,
            },
        );
        if self.options.html.is_some() {
            self.tree.add(
                &if label == OTHER_FILES {
                    [label, file]
                } else {
                    [file, label]
                },
                size,
            );
        }
    }

    pub fn add(&mut self, binary: &Binary) {
        let members: u64 = binary
            .files
            .iter()
            .map(|file| file.host.source().len())
            .sum();
        self.enter_other(
            &binary.name,
            if binary.is_library {
                ARCHIVE
            } else {
                OTHER_FILES
            },
            binary.size.saturating_sub(members),
        );
        let stored_sizes: Vec<u64> = binary
            .files
            .iter()
            .flat_map(|file| self.enter_host(file))
            .collect();
        let images = binary
            .containers()
            .zip(0..)
            .flat_map(|(at, position)| at.images().map(move |(at, image)| (at, position, image)));
        let images = images
            .zip(stored_sizes)
            .map(|((at, position, image), stored)| ((at, position, stored), image));
        if !self.reads_kernels() {
            return images.for_each(|((at, _, stored), image)| {
                self.enter_image(
                    at,
                    image,
                    None,
                    Bytes {
                        stored,
                        unpacked: image.size(),
                    },
                )
            });
        }
        // A linked file keeps its relocatable code only as a spare, whose kernels are in the linked image too.
        let is_spare = |at: &Located<'_>| {
            at.container.role() == Role::Relocatable && at.file.host.shape() == HostKind::Linked
        };
        let read = |(at, ..): &(Located<'_>, u32, u64), image: &Image, buffer: &mut Vec<u8>| {
            (has_module(image) && !is_spare(at))
                .then(|| modules::read_module(&(), image, buffer))
                .transpose()
        };
        let mut copies = HashMap::new();
        let cx = self.cx;
        cx.input
            .pipeline
            .images(images, read, |(at, position, stored), image, module| {
                let bytes = Bytes {
                    stored,
                    unpacked: image.size(),
                };
                match cx.ok_or_report(&at.file.name, module).flatten() {
                    Some(module) => {
                        self.enter_kernels(at, image, &module, bytes, position, &mut copies)
                    }
                    None => self.enter_image(
                        at,
                        image,
                        Some((if is_spare(&at) { RELOCATABLE } else { OPAQUE }, None)),
                        bytes,
                    ),
                }
            });
        self.find_duplicates(binary, copies);
    }

    /// Enters all of a file but its images, and gives their stored sizes. Images that overlap, as those of legacy
    /// descriptors can, never add up to more than the file.
    fn enter_host(&mut self, file: &File) -> Vec<u64> {
        let (mut left, mut headers, mut sizes) = (file.host.source().len(), 0, Vec::new());
        let mut take = |wanted: u64| {
            let taken = wanted.min(left);
            left -= taken;
            taken
        };
        for container in file.host.containers() {
            let first = sizes.len();
            sizes.extend(
                container
                    .images()
                    .iter()
                    .map(|image| take(image.stored_size())),
            );
            let inside = if container.format() == fatbinkit::Format::Legacy {
                0
            } else {
                sizes[first..].iter().sum()
            };
            headers += take(container.size().saturating_sub(inside));
        }
        self.enter_other(&file.name, HEADERS, headers);
        self.enter_other(
            &file.name,
            if file.host.shape() == HostKind::Containers {
                HEADERS
            } else {
                HOST
            },
            left,
        );
        sizes
    }

    /// Enters all or part of an image. `part` gives that part's row, and its kernel if it is one.
    fn enter_image(
        &mut self,
        at: Located<'_>,
        image: &Image,
        part: Option<(&str, Option<&str>)>,
        bytes: Bytes,
    ) {
        let role = at.container.role();
        let target = || {
            let label = image
                .arch()
                .unwrap_or_else(|| format!("({})", image.kind().name()));
            if role == Role::Relocatable {
                format!("{label} (relocatable)")
            } else {
                label
            }
        };
        let source = || match (at.container.source_name(), role) {
            (None, Role::Embedded) => "(embedded code)".into(),
            (None, _) if !at.container.is_device_linked() => {
                format!("{}: {}", crate::names::base_name(&at.file.name), at.title())
            }
            _ => at.title(),
        };
        match self.options.by {
            Grouping::Arch => self.credit(&target(), bytes),
            Grouping::File => self.credit(self.short(&at.file.name), bytes),
            Grouping::Source => self.credit(&source(), bytes),
            Grouping::Kernel | Grouping::Template => {
                self.credit(part.map_or(OPAQUE, |(row, _)| row), bytes)
            }
        }
        if self.options.html.is_some() {
            let leaf = part.map_or(OPAQUE, |(row, kernel)| kernel.unwrap_or(row));
            self.tree.add(
                &[self.short(&at.file.name), &target(), &source(), leaf],
                bytes.stored,
            );
        }
    }

    fn enter_kernels(
        &mut self,
        at: Located<'_>,
        image: &Image,
        module: &Module,
        bytes: Bytes,
        position: u32,
        copies: &mut HashMap<CopyKey, Copies>,
    ) {
        self.has_estimates |= image.compression() != Compression::None;
        let label: Rc<str> = image.arch().unwrap_or_default().into();
        let mut left = bytes;
        for function in module.functions() {
            let unpacked = function.footprint.min(left.unpacked);
            let stored = ((u128::from(unpacked) * u128::from(bytes.stored)
                / u128::from(bytes.unpacked.max(1))) as u64)
                .min(left.stored);
            left = Bytes {
                stored: left.stored - stored,
                unpacked: left.unpacked - unpacked,
            };
            let (name, row) = self.intern(&function.name);
            self.enter_image(
                at,
                image,
                Some((&row, Some(&name))),
                Bytes { stored, unpacked },
            );
            // The same name and the same length of code: a static kernel can share only the name.
            if function.is_kernel
                && !at.container.is_device_linked()
                && at.container.role() != Role::Embedded
            {
                let known = copies
                    .entry((name, label.clone(), function.code_size))
                    .or_insert(Copies {
                        smallest: stored,
                        ..Copies::default()
                    });
                if known.containers.last() != Some(&position) {
                    known.containers.push(position);
                    (known.stored, known.smallest) =
                        (known.stored + stored, known.smallest.min(stored));
                }
            }
        }
        self.enter_image(at, image, Some((OVERHEAD, None)), left);
    }

    fn intern(&mut self, name: &str) -> (Rc<str>, Rc<str>) {
        if let Some((name, row)) = self.names.get_key_value(name) {
            return (name.clone(), row.clone());
        }
        let name: Rc<str> = name.into();
        let row = if self.options.by == Grouping::Template {
            demangle::stable(&demangle::template(&name)).into()
        } else {
            name.clone()
        };
        self.names.insert(name.clone(), row.clone());
        (name, row)
    }

    fn find_duplicates(&mut self, binary: &Binary, copies: HashMap<CopyKey, Copies>) {
        let containers: Vec<_> = binary.containers().collect();
        let mut by_kernel: BTreeMap<Rc<str>, Vec<(Rc<str>, Copies)>> = BTreeMap::new();
        for ((name, label, _), copies) in copies
            .into_iter()
            .filter(|(_, copies)| copies.containers.len() > 1)
        {
            by_kernel.entry(name).or_default().push((label, copies));
        }
        for (name, targets) in by_kernel {
            let positions: BTreeSet<u32> = targets
                .iter()
                .flat_map(|(_, copies)| copies.containers.iter().copied())
                .collect();
            self.duplicates.push(Duplicate {
                file: binary.name.clone(),
                demangled: demangle::full(&name),
                name: name.to_string(),
                copies: targets
                    .iter()
                    .map(|(_, copies)| copies.containers.len())
                    .max()
                    .unwrap_or(0),
                wasted_size: targets
                    .iter()
                    .map(|(_, copies)| copies.stored - copies.smallest)
                    .sum(),
                archs: targets
                    .iter()
                    .map(|(label, _)| label.to_string())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect(),
                sources: positions
                    .into_iter()
                    .map(|position| containers[position as usize].title())
                    .collect(),
            });
        }
    }

    /// The rows and the duplicates, largest first.
    pub fn finish(mut self) -> (Vec<Row>, Option<Vec<Duplicate>>) {
        let looked_for_duplicates = self.reads_kernels();
        let row = |(name, bytes): (Rc<str>, Bytes)| Row {
            name: name.to_string(),
            stored_size: bytes.stored,
            size: bytes.unpacked,
            demangled: None,
        };
        let mut rows: Vec<_> = self.rows.into_iter().map(row).collect();
        rows.sort_by(|a, b| {
            b.stored_size
                .cmp(&a.stored_size)
                .then_with(|| a.name.cmp(&b.name))
        });
        self.duplicates
            .sort_by_key(|duplicate| std::cmp::Reverse(duplicate.wasted_size));
        (rows, looked_for_duplicates.then_some(self.duplicates))
    }
}

/// A kernel's mangled name, its image's label, and its code size.
type CopyKey = (Rc<str>, Rc<str>, Option<u64>);
