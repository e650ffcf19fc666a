//! Every field of one container.

use std::path::Path;

use super::{FileSummary, Report};
use crate::container::fatbin::EntryHeader;
use crate::container::legacy::Descriptor;
use crate::input::{ContainerInfo, ContainerRef, ImageInfo, ImageRef, Task};
use crate::module::BuildInfo;
use crate::session::Session;

/// A container and what identifies it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ContainerDetail {
    /// Where it is.
    pub container: ContainerInfo,
    /// See [`Container::key`](crate::Container::key). `None` if an image cannot be read.
    pub key: Option<String>,
    /// The fields of a legacy descriptor.
    pub descriptor: Option<Descriptor>,
}

/// An image and what its content says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImageDetail {
    /// Where it is.
    pub image: ImageInfo,
    /// How it was built. It is empty if the image cannot be decoded.
    pub build_info: BuildInfo,
    /// From [`describe_container`], the header of a fatbin's entry.
    pub header: Option<EntryHeader>,
}

impl ContainerDetail {
    pub(super) fn of(task: &Task<'_>, container: ContainerRef<'_>) -> Self {
        Self {
            container: container.info(),
            key: task.ok_or_report(container.location(), container.key()),
            descriptor: container.descriptor().cloned(),
        }
    }
}

/// Describes the container that has this number in each file under `paths`.
///
/// The report has those containers, their files and their images, and no builds.
pub fn describe_container(session: &Session, paths: &[impl AsRef<Path>], number: usize) -> Report {
    let task = Task::new(session, paths);
    let mut report = Report::default();
    task.for_each_binary(|binary| {
        for container in binary
            .containers()
            .filter(|container| container.number() == number)
        {
            report.files.push(FileSummary::of(&task, container.file()));
            report
                .containers
                .push(ContainerDetail::of(&task, container));
            report
                .images
                .extend(container.images().map(|image| describe_image(&task, image)));
        }
    });
    report.reading = task.finish();
    report
}

fn describe_image(task: &Task<'_>, image: ImageRef<'_>) -> ImageDetail {
    let mut build_info = None;
    if image.is_decodable() {
        build_info = task.ok_or_report(image.location(), image.build_info().cloned());
    }
    ImageDetail {
        image: image.info(),
        build_info: build_info.unwrap_or_default(),
        header: image.entry().cloned(),
    }
}
