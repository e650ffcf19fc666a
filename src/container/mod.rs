//! Containers and their images, with one module for each format.

pub(crate) mod bare;
pub(crate) mod bundle;
mod emptiness;
mod extent;
pub(crate) mod fatbin;
mod image;
pub(crate) mod legacy;
pub(crate) mod offload;
mod payload;
mod toolkit;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use crate::arch::Vendor;
use crate::bytes;
use crate::error::{Error, Result};
use crate::module::Module;
pub(crate) use extent::Extent;
use fatbin::EntryHeader;
pub use image::Image;

/// The layout that a container is stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NVIDIA's fat binary, since CUDA 4.
    Fatbin,
    /// The descriptor of CUDA 1 to 3.
    Legacy,
    /// Clang's offload bundle, which HIP uses.
    OffloadBundle,
    /// LLVM's offloading records.
    LlvmOffload,
    /// An image outside any container.
    Bare,
}

impl Format {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fatbin => "fatbin",
            Self::Legacy => "legacy",
            Self::OffloadBundle => "offload-bundle",
            Self::LlvmOffload => "llvm-offload",
            Self::Bare => "bare",
        }
    }
}

/// How a container reaches the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// In a fatbin section, named by a registration wrapper, or a file of its own.
    Loadable,
    /// Separately compiled (`-rdc`) code, which is linked before it runs.
    Relocatable,
    /// Anywhere else: its owner's code decides whether to load it.
    Embedded,
}

impl Role {
    /// Every role.
    pub const ALL: &[Self] = &[Self::Loadable, Self::Relocatable, Self::Embedded];

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Loadable => "loadable",
            Self::Relocatable => "relocatable",
            Self::Embedded => "embedded",
        }
    }
}

/// The images made from one source file or one device link. The driver takes at most one of them.
#[derive(Clone, Debug)]
pub struct Container {
    pub(crate) format: Format,
    pub(crate) role: Role,
    pub(crate) section: Option<Arc<str>>,
    pub(crate) offset: u64,
    pub(crate) size: u64,
    /// The zeros that follow it in a section that holds only containers. It can grow into them.
    pub(crate) spare_size: u64,
    pub(crate) source_name: Option<String>,
    pub(crate) is_device_linked: bool,
    /// Whether the host registers it as a source file's Tile code.
    pub(crate) is_for_tile: bool,
    pub(crate) images: Vec<Image>,
    pub(crate) detail: Detail,
    /// Whether it is shown to have neither kernels nor variables.
    is_empty: OnceLock<Result<bool>>,
}

/// What only one format records.
#[derive(Clone, Debug)]
pub(crate) enum Detail {
    None,
    Fatbin {
        groups: Vec<fatbin::Group>,
    },
    Legacy(Box<legacy::Descriptor>),
    Bundle(bundle::Envelope),
    /// A HIP wrapper whose code was moved to a `.kpack` archive.
    Kpack,
}

/// How much of a SHA-256 makes a key.
pub(crate) const KEY_BYTES: usize = 8;

impl Container {
    pub(crate) fn new(
        format: Format,
        offset: u64,
        size: u64,
        images: Vec<Image>,
        detail: Detail,
    ) -> Self {
        Self {
            format,
            role: Role::Embedded,
            section: None,
            offset,
            size,
            spare_size: 0,
            source_name: None,
            is_device_linked: false,
            is_for_tile: false,
            images,
            detail,
            is_empty: OnceLock::new(),
        }
    }

    /// The layout that it is stored in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// How it reaches the driver.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The section of the host file that holds it.
    pub fn section(&self) -> Option<&str> {
        self.section.as_deref()
    }

    /// Where it starts in its file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its bytes in the file, headers included.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The source file that it was compiled from, where the file records that.
    pub fn source_name(&self) -> Option<&str> {
        self.source_name.as_deref()
    }

    /// Whether it is the result of a device link.
    pub fn is_device_linked(&self) -> bool {
        self.is_device_linked
    }

    /// Its images, in stored order.
    pub fn images(&self) -> &[Image] {
        &self.images
    }

    /// Sixteen hex digits that identify the device code, whatever its compression.
    /// A legacy descriptor stores its own key, which may be any text.
    pub fn key(&self) -> Result<String> {
        if let Some(descriptor) = self.descriptor()
            && let Some(key) = &descriptor.key
        {
            return Ok(key.clone());
        }
        let mut hash = Sha256::new();
        let mut content = Vec::new();
        for image in &self.images {
            image.content_into(&mut content)?;
            let arch = image.arch().unwrap_or_default();
            hash.update(format!(
                "{} {arch} {}\n",
                image.kind().name(),
                content.len()
            ));
            hash.update(&content);
        }
        Ok(bytes::hex(&hash.finalize()[..KEY_BYTES]))
    }

    /// The fields of a legacy descriptor, if it is one.
    pub fn descriptor(&self) -> Option<&legacy::Descriptor> {
        match &self.detail {
            Detail::Legacy(descriptor) => Some(descriptor),
            _ => None,
        }
    }

    /// The header of the `--concat` group whose first member is the image at `index`.
    pub fn group_starting_at(&self, index: usize) -> Option<&EntryHeader> {
        let group = self.group_of(index)?;
        (group.members.start == index).then_some(&group.header)
    }

    pub(crate) fn group_of(&self, index: usize) -> Option<&fatbin::Group> {
        let Detail::Fatbin { groups } = &self.detail else {
            return None;
        };
        let earlier_groups = groups.partition_point(|group| group.members.end <= index);
        groups
            .get(earlier_groups)
            .filter(|group| group.members.contains(&index))
    }

    /// The same container with other images, to ask what a GPU would take from those.
    pub(crate) fn with_images(&self, images: Vec<Image>) -> Self {
        Self {
            images,
            section: None,
            is_empty: OnceLock::new(),
            ..self.clone()
        }
    }

    /// Notes that `size` bytes have entered its file before it.
    pub(crate) fn shift(&mut self, size: u64) {
        self.offset += size;
        for image in &mut self.images {
            image.payload.offset += size;
        }
    }

    /// A copy that holds no file open. It can no longer be decoded, but keeps what it has learnt.
    pub(crate) fn detached(&self) -> Self {
        Self {
            images: self.images.iter().map(Image::detached).collect(),
            ..self.clone()
        }
    }

    /// A copy that holds no file open, and can still be decoded.
    pub(crate) fn in_memory(&self) -> Result<Self> {
        let mut images: Vec<Image> = Vec::new();
        for image in &self.images {
            images.push(match images.last() {
                Some(last) if last.shares_stream_with(image) => {
                    image.stored_in(last.payload.stored.clone())
                }
                _ => image.in_memory()?,
            });
        }
        Ok(Self {
            images,
            ..self.clone()
        })
    }

    /// The memory that decoding its images one after another takes.
    pub(crate) fn largest_image_size(&self) -> u64 {
        self.images.iter().map(Image::size).max().unwrap_or(0)
    }

    pub(crate) fn is_in_kpack(&self) -> bool {
        matches!(self.detail, Detail::Kpack)
    }

    /// Whether GPUs of `vendor` would look here for their code.
    pub(crate) fn is_for(&self, vendor: Vendor) -> bool {
        match self.format {
            Format::Fatbin | Format::Legacy => vendor == Vendor::Nvidia,
            Format::OffloadBundle if self.images.is_empty() => vendor == Vendor::Amd,
            _ => self
                .images
                .iter()
                .any(|image| image.vendor() == Some(vendor)),
        }
    }

    /// nvcc runs a device link even for a program without relocatable code. This is its result.
    pub(crate) fn is_link_stub(&self) -> bool {
        self.is_device_linked && !self.has_kernels_or_variables()
    }

    /// The sorted names of the kernels in its smallest image that has any. That is cheap, and
    /// enough to say what the container is.
    pub(crate) fn sample_kernel_names(&self) -> Vec<String> {
        let mut images: Vec<_> = self.images.iter().collect();
        images.sort_by_key(|image| image.size());
        for image in images {
            let names = kernel_names([image]);
            if !names.is_empty() {
                return names;
            }
        }
        Vec::new()
    }

    /// The sorted names of the kernels in all of its images.
    pub(crate) fn all_kernel_names(&self) -> Vec<String> {
        kernel_names(&self.images)
    }
}

fn kernel_names<'a>(images: impl IntoIterator<Item = &'a Image>) -> Vec<String> {
    let mut names = BTreeSet::new();
    let mut buffer = Vec::new();
    for image in images {
        let module: Module = image.module_with(&mut buffer).unwrap_or_default();
        names.extend(module.kernels().map(|kernel| kernel.name.clone()));
    }
    names.into_iter().collect()
}

/// A container, and the damage that ended its reading early.
pub(crate) struct PartialContainer {
    pub container: Container,
    pub damage: Option<Error>,
}

impl PartialContainer {
    /// The container, if all of it was read.
    pub fn into_sound(self) -> Result<Container> {
        match self.damage {
            Some(damage) => Err(damage),
            None => Ok(self.container),
        }
    }
}

impl From<Container> for PartialContainer {
    fn from(container: Container) -> Self {
        Self {
            container,
            damage: None,
        }
    }
}
