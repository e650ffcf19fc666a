//! Descriptions of containers and images for reports. They hold no file open.

use std::sync::Arc;

use crate::arch::Version;
use crate::codec::Compression;
use crate::container::{Container, Format, Image, Role};
use crate::location::Location;
use crate::module::Label;

/// Where a container is, and what its host says about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ContainerInfo {
    /// The file that holds it.
    pub location: Location,
    /// Its place in the file, from 0.
    pub number: usize,
    /// The layout that it is stored in.
    pub format: Format,
    /// How it reaches the driver.
    pub role: Role,
    /// The section of the host file that holds it.
    pub section: Option<Arc<str>>,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its bytes in the file, headers included.
    pub size: u64,
    /// The source file that it was compiled from, where the file records that.
    pub source_name: Option<String>,
    /// Whether it is the result of a device link.
    pub is_device_linked: bool,
}

impl ContainerInfo {
    pub(crate) fn new(location: &Location, number: usize, container: &Container) -> Self {
        Self {
            location: location.clone(),
            number,
            format: container.format,
            role: container.role,
            section: container.section.clone(),
            offset: container.offset,
            size: container.size,
            source_name: container.source_name.clone(),
            is_device_linked: container.is_device_linked,
        }
    }

    /// Its source file, or `(device link)`. Baselines and waivers know a container by this.
    pub fn origin(&self) -> Option<&str> {
        if self.is_device_linked {
            Some("(device link)")
        } else {
            self.source_name.as_deref()
        }
    }

    /// What a person would call it: its origin, or else its number.
    pub fn title(&self) -> String {
        match self.origin() {
            Some(origin) => origin.to_owned(),
            None => format!("container {}", self.number),
        }
    }
}

/// Where an image is, and what its header says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImageInfo {
    /// The container that holds it.
    pub container: ContainerInfo,
    /// Its place in the container, from 0.
    pub index: usize,
    /// Its kind and target.
    pub label: Label,
    /// The ISA of PTX, or another kind's code version.
    pub version: Option<Version>,
    /// How it is stored.
    pub compression: Compression,
    /// Whether it is a member of a `--concat` group.
    pub is_grouped: bool,
    /// Where its stored bytes start in the file.
    pub offset: u64,
    /// Its bytes in the file, with padding and without its header.
    pub stored_size: u64,
    /// Its unpacked size by the header.
    pub size: u64,
}

impl ImageInfo {
    pub(crate) fn new(container: ContainerInfo, index: usize, image: &Image) -> Self {
        Self {
            container,
            index,
            label: image.label.clone(),
            version: image.version,
            compression: image.compression(),
            is_grouped: image.is_grouped(),
            offset: image.offset(),
            stored_size: image.stored_size(),
            size: image.size(),
        }
    }
}
