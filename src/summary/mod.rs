//! What a build holds: its targets, their sizes, which GPUs run it, and the oldest driver.
//!
//! ```
//! use fatbinkit::{Gpu, Outcome, Session, summary};
//!
//! let report = summary::summarize(&Session::new(), &["samples/libdemo.so"], &Default::default());
//!
//! let a100: Gpu = "a100".parse()?;
//! let support = &report.builds[0].support;
//! let on_a100 = support.gpus.iter().find(|answer| answer.gpu == a100).unwrap();
//! assert_eq!(on_a100.outcome, Outcome::Native);
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod container;
mod totals;

use std::collections::BTreeMap;
use std::path::Path;

use crate::container::{Format, Role};
use crate::coverage::{Support, Survey};
use crate::input::{Binary, ImageRef, InputFile, Reading, Task};
use crate::location::Location;
use crate::module::Label;
use crate::session::Session;
pub use container::{ContainerDetail, ImageDetail, describe_container};
pub use totals::Totals;

/// Up to this much unpacked code in a binary, every image is decoded.
const DECODED_IN_FULL: u64 = 256 << 20;
/// The kernels of a file are named if it is a few bare images and nothing else.
const MOST_BARE_IMAGES: usize = 8;

/// How much [`summarize`] reads and reports.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Decode every image. By default, in a binary of over 256 MiB of code, the smallest image of
    /// each target stands for the rest.
    pub decode_all: bool,
    /// Also fill [`Report::files`] and [`Report::images`].
    pub itemize: bool,
}

/// What [`summarize`] and [`describe_container`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// One for each path that has device code.
    pub builds: Vec<Build>,
    /// Each file that has device code.
    pub files: Vec<FileSummary>,
    /// The images that were decoded.
    pub images: Vec<ImageDetail>,
    /// The containers that have an identity worth knowing: legacy descriptors, and the only fatbin
    /// of a binary.
    pub containers: Vec<ContainerDetail>,
    /// What could not be read.
    pub reading: Reading,
}

/// Everything under one path.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Build {
    /// Which of the given paths it is.
    pub path_index: usize,
    /// The files and static libraries that have device code.
    pub binaries: Vec<BinarySummary>,
    /// How many containers have each role.
    pub roles: BTreeMap<Role, usize>,
    /// The images of each kind and target.
    pub targets: BTreeMap<Label, Totals>,
    /// Which GPUs run it.
    pub support: Support,
    /// Whether only a sample of the images was decoded.
    pub is_sampled: bool,
    /// The mangled kernel names of the binaries that are bare images.
    pub bare_kernels: Vec<String>,
    /// Its part of [`Report::containers`].
    pub containers: Vec<ContainerDetail>,
}

/// A file or a static library.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BinarySummary {
    /// Where it is.
    pub location: Location,
    /// What it is, or what its members are, as [`HostFile::host`](crate::HostFile::host) says.
    pub host: String,
    /// The number of members, if it is a static library.
    pub members: Option<usize>,
    /// Its bytes.
    pub size: u64,
    /// The bytes that its images take.
    pub stored_size: u64,
}

/// One file, taken alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileSummary {
    /// Where it is.
    pub location: Location,
    /// What it is, as [`HostFile::host`](crate::HostFile::host) says.
    pub host: String,
    /// Its bytes.
    pub size: u64,
    /// The number of its containers.
    pub containers: usize,
    /// The images of each kind and target, by their headers alone.
    pub targets: BTreeMap<Label, Totals>,
    /// Which GPUs run it.
    pub support: Support,
}

/// Summarises each of `paths`.
pub fn summarize(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Report {
    let task = Task::new(session, paths);
    let mut report = Report::default();
    let mut builds: BTreeMap<usize, (Build, Survey)> = BTreeMap::new();

    task.for_each_binary(|binary| {
        let (build, survey) = builds.entry(binary.path_index()).or_default();
        let decoded = build.add(&task, &binary, options);
        survey.merge(Survey::of(&task, binary.containers()));
        if options.itemize {
            report.images.extend(decoded);
            let files = binary
                .files()
                .iter()
                .filter(|file| file.containers().next().is_some());
            report
                .files
                .extend(files.map(|file| FileSummary::of(&task, file)));
        }
    });

    for (path_index, (mut build, survey)) in builds {
        build.path_index = path_index;
        build.support = survey.support();
        report.containers.extend(build.containers.iter().cloned());
        report.builds.push(build);
    }
    report.reading = task.finish();
    report
}

impl Build {
    /// Gives the images that it decoded.
    fn add(&mut self, task: &Task<'_>, binary: &Binary, options: &Options) -> Vec<ImageDetail> {
        let containers: Vec<_> = binary.containers().collect();
        self.binaries.push(BinarySummary {
            location: binary.location().clone(),
            host: containers[0].file().host().host().to_owned(),
            members: binary.is_library().then_some(binary.files().len()),
            size: binary.size,
            stored_size: binary.stored_size(),
        });
        for container in &containers {
            *self.roles.entry(container.role()).or_default() += 1;
        }
        let mut unpacked_size: u64 = 0;
        for image in binary.images() {
            self.targets
                .entry(image.label().clone())
                .or_default()
                .add_header(&image);
            unpacked_size = unpacked_size.saturating_add(image.size());
        }

        let is_sampled = !options.decode_all && unpacked_size > DECODED_IN_FULL;
        self.is_sampled |= is_sampled;
        let to_decode = if is_sampled {
            smallest_of_each_target(binary)
        } else {
            binary.images().collect()
        };
        let decoded = self.decode(task, to_decode);

        for &container in &containers {
            let is_only_fatbin = containers.len() == 1 && container.format() == Format::Fatbin;
            // A fatbin's key is a hash of all its images.
            if container.format() == Format::Legacy || (is_only_fatbin && !is_sampled) {
                self.containers.push(ContainerDetail::of(task, container));
            }
        }
        let is_bare = containers
            .iter()
            .all(|container| container.format() == Format::Bare);
        if is_bare && containers.len() <= MOST_BARE_IMAGES {
            for image in binary.images().filter(|image| image.has_module()) {
                let module = task
                    .ok_or_report(image.location(), image.module())
                    .unwrap_or_default();
                self.bare_kernels
                    .extend(module.kernels().map(|kernel| kernel.name.clone()));
            }
        }
        decoded
    }

    fn decode(&mut self, task: &Task<'_>, mut images: Vec<ImageRef<'_>>) -> Vec<ImageDetail> {
        images.retain(|image| image.is_decodable());
        let mut decoded = Vec::new();
        let read =
            |image: &ImageRef<'_>, buffer: &mut Vec<u8>| image.build_info_with(buffer).cloned();
        task.session
            .for_each_image(images.into_iter(), read, |image, build_info| {
                let Some(build_info) = task.ok_or_report(image.location(), build_info) else {
                    return;
                };
                self.targets
                    .entry(image.label().clone())
                    .or_default()
                    .add_content(image.kind(), &build_info);
                decoded.push(ImageDetail {
                    image: image.info(),
                    build_info,
                    header: None,
                });
            });
        decoded
    }
}

fn smallest_of_each_target(binary: &Binary) -> Vec<ImageRef<'_>> {
    let mut smallest = BTreeMap::new();
    for image in binary.images() {
        let best = smallest
            .entry((image.get().label(), image.container().role()))
            .or_insert(image);
        if image.size() < best.size() {
            *best = image;
        }
    }
    smallest.into_values().collect()
}

impl FileSummary {
    fn of(task: &Task<'_>, file: &InputFile) -> Self {
        let mut targets: BTreeMap<Label, Totals> = BTreeMap::new();
        for container in file.host().containers() {
            for image in container.images() {
                targets
                    .entry(image.label().clone())
                    .or_default()
                    .add_header(image);
            }
        }
        Self {
            location: file.location().clone(),
            host: file.host().host().to_owned(),
            size: file.size(),
            containers: file.host().containers().len(),
            targets,
            support: Survey::of(task, file.containers()).support(),
        }
    }
}
