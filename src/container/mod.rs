//! Containers and their images: one file per format.

pub mod bare;
pub mod bundle;
pub mod fatbin;
pub mod image;
pub mod legacy;
pub mod offload;

pub use fatbin::{entry, write as fatbin_write};
pub use legacy::write as legacy_write;

use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use crate::arch::{Target, Vendor};
use crate::bytes;
use crate::error::{Error, Result};
use image::{Image, Kind};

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
    pub(crate) source_name: Option<String>,
    pub(crate) is_device_linked: bool,
    pub(crate) images: Vec<Image>,
    pub(crate) detail: Detail,
    pub(crate) holds_code: OnceLock<bool>,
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

/// An image without kernels or variables is a few kilobytes, and under this size with debug information.
const LARGEST_IMAGE_WITHOUT_CODE: u64 = 512 << 10;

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
            source_name: None,
            is_device_linked: false,
            images,
            detail,
            holds_code: OnceLock::new(),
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
        if let Some(key) = self
            .descriptor()
            .and_then(|descriptor| descriptor.key.clone())
        {
            return Ok(key);
        }
        let mut hash = Sha256::new();
        for image in &self.images {
            let bytes = if image.is_decodable() {
                image.decode()?
            } else {
                image.stored_bytes()?
            };
            hash.update(format!(
                "{} {} {}\n",
                image.kind().name(),
                image.arch().unwrap_or_default(),
                bytes.len()
            ));
            hash.update(bytes);
        }
        Ok(bytes::hex(&hash.finalize()[..8]))
    }

    #[doc(hidden)]
    pub fn descriptor(&self) -> Option<&legacy::Descriptor> {
        if let Detail::Legacy(descriptor) = &self.detail {
            Some(descriptor)
        } else {
            None
        }
    }

    /// The same container with other images, to ask what a GPU would take from those.
    #[doc(hidden)]
    #[must_use]
    pub fn with_images(&self, images: Vec<Image>) -> Self {
        Self {
            images,
            section: None,
            holds_code: OnceLock::new(),
            ..self.clone()
        }
    }

    /// The header of the `--concat` group whose first member is the image at `index`.
    #[doc(hidden)]
    pub fn group_starting_at(&self, index: usize) -> Option<&entry::EntryHeader> {
        let Detail::Fatbin { groups } = &self.detail else {
            return None;
        };
        fatbin::Group::starting_at(groups, index).map(|group| &group.entry)
    }

    #[doc(hidden)]
    pub fn is_in_kpack(&self) -> bool {
        matches!(self.detail, Detail::Kpack)
    }

    /// Whether GPUs of `vendor` would look here for their code.
    #[doc(hidden)]
    pub fn is_for(&self, vendor: Vendor) -> bool {
        match self.format {
            Format::Fatbin | Format::Legacy => vendor == Vendor::Nvidia,
            Format::OffloadBundle if self.images.is_empty() => vendor == Vendor::Amd,
            _ => self
                .images
                .iter()
                .any(|image| image.target.as_ref().and_then(Target::vendor) == Some(vendor)),
        }
    }

    /// False only when every image is shown to have neither kernels nor variables, as in nvcc's link stub.
    #[doc(hidden)]
    pub fn holds_code(&self) -> bool {
        *self.holds_code.get_or_init(|| {
            let is_code = |image: &&Image| image.kind() != Kind::Debug;
            let mut images = self.images.iter().filter(is_code);
            self.images.is_empty()
                || images
                    .clone()
                    .any(|image| image.size() > LARGEST_IMAGE_WITHOUT_CODE)
                || images.any(|image| !image.module().is_ok_and(|module| module.is_empty()))
        })
    }
}

/// A container, and the damage that ended its reading early.
pub(crate) struct PartialContainer {
    pub container: Container,
    pub damage: Option<Error>,
}

impl From<Container> for PartialContainer {
    fn from(container: Container) -> Self {
        Self {
            container,
            damage: None,
        }
    }
}
