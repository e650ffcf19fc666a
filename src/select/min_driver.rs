//! What an image needs of the driver.

use std::fmt;

use crate::arch::{MinDriver, Version};
use crate::codec::Compression;
use crate::container::{Container, Image};
use crate::error::Result;
use crate::module::Kind;
use crate::module::cubin::header::NOTES_ABI;

/// Something that only drivers from some release on can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DriverFeature {
    /// Unpack zstd.
    Zstd,
    /// See the members of a `--concat` group.
    ConcatGroup,
    /// Compile PTX of this ISA.
    Ptx(Version),
    /// Load a cubin from this toolkit.
    LoadCubin(Version),
    /// Link a cubin from this toolkit.
    LinkCubin(Version),
    /// Drive a GPU.
    Gpu {
        /// Its SM number.
        sm: u32,
        /// The first CUDA release that targets it.
        first_toolkit: Version,
    },
    /// Compile Tile IR.
    TileIr,
}

impl DriverFeature {
    /// Whether it is about how the code is stored, and not about the code.
    pub(crate) fn is_packing(&self) -> bool {
        matches!(self, Self::Zstd | Self::ConcatGroup)
    }

    pub(crate) fn min_driver(&self) -> MinDriver {
        match *self {
            Self::Zstd => MinDriver::ZSTD,
            Self::ConcatGroup => MinDriver::CONCAT_GROUPS,
            Self::TileIr => MinDriver::TILE_IR,
            Self::Ptx(isa) => MinDriver::of_ptx(isa),
            Self::LoadCubin(toolkit) => MinDriver::of_cubin(toolkit),
            Self::LinkCubin(toolkit)
            | Self::Gpu {
                first_toolkit: toolkit,
                ..
            } => MinDriver::of_cuda(toolkit),
        }
    }
}

impl fmt::Display for DriverFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Zstd => f.write_str("zstd compression"),
            Self::ConcatGroup => f.write_str("a --concat group"),
            Self::TileIr => f.write_str("Tile IR"),
            Self::Ptx(isa) => write!(f, "PTX {isa}"),
            Self::LoadCubin(toolkit) => write!(f, "a CUDA {} cubin", toolkit.major),
            Self::LinkCubin(toolkit) => write!(f, "linking a CUDA {toolkit} cubin"),
            Self::Gpu { sm, .. } => write!(f, "sm_{sm}"),
        }
    }
}

/// How a cubin's toolkit is learnt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    /// From the cubin itself, which is decoded.
    Exact,
    /// From as little decoding as possible.
    Estimate,
}

/// What `image`, one of those in `container`, needs of the driver on any GPU.
pub(crate) fn features(
    container: &Container,
    image: &Image,
    precision: Precision,
) -> Result<Vec<DriverFeature>> {
    let mut features = Vec::new();
    if image.sm().is_none() {
        return Ok(features);
    }
    let is_in_zstd_group = image.is_grouped() && image.compression() == Compression::Zstd;
    if is_in_zstd_group || image.entry().is_some_and(|entry| entry.uses_zstd()) {
        features.push(DriverFeature::Zstd);
    }
    if image.is_grouped() {
        features.push(DriverFeature::ConcatGroup);
    }
    match image.kind() {
        Kind::Ptx => features.extend(image.version.map(DriverFeature::Ptx)),
        Kind::TileIr => features.push(DriverFeature::TileIr),
        Kind::Cubin => {
            features.extend(toolkit(container, image, precision)?.map(DriverFeature::LoadCubin))
        }
        _ => {}
    }
    Ok(features)
}

/// The oldest driver that can load any of the container's images.
pub(crate) fn of_container(container: &Container) -> Result<Option<MinDriver>> {
    let mut of_images = Vec::new();
    for image in &container.images {
        if matches!(image.kind(), Kind::Cubin | Kind::Ptx) {
            let features = features(container, image, Precision::Estimate)?;
            of_images.extend(features.iter().map(DriverFeature::min_driver).max());
        }
    }
    // nvcc's link stub is never loaded.
    if container.is_link_stub() {
        return Ok(None);
    }
    Ok(of_images.into_iter().min())
}

/// The toolkit that built a cubin.
fn toolkit(container: &Container, cubin: &Image, precision: Precision) -> Result<Option<Version>> {
    // In a host file, one run of the compiler made the cubins of a container. Only those that
    // follow PTX may have been compiled from it later, with another toolkit.
    let is_after_ptx = |image: &Image| {
        let mut earlier = container
            .images
            .iter()
            .take_while(|other| !std::ptr::eq(*other, image));
        let number = |image: &Image| image.sm().map(|sm| sm.number);
        earlier.any(|other| other.kind() == Kind::Ptx && number(other) <= number(image))
    };
    let is_from_build = |image: &Image| {
        container.section.is_some() && image.kind() == Kind::Cubin && !is_after_ptx(image)
    };
    let has_siblings = is_from_build(cubin);
    let siblings = || {
        container.images.iter().filter(|other| {
            std::ptr::eq(*other, cubin)
                || (has_siblings && other.version == cubin.version && is_from_build(other))
        })
    };
    let at_least = siblings()
        .any(is_from_cuda_13_or_later)
        .then_some(Version::new(13, 0));

    if precision == Precision::Exact
        && let Some(toolkit) = cubin.toolkit_of_large_cubin()
    {
        return Ok(Some(toolkit));
    }
    let witness = match precision {
        Precision::Exact => cubin,
        Precision::Estimate if at_least.is_some() => return Ok(at_least),
        Precision::Estimate => siblings()
            .min_by_key(|sibling| sibling.size())
            .unwrap_or(cubin),
    };
    if !witness.is_decodable() {
        return Ok(at_least);
    }
    Ok(witness.build_info()?.toolkit.or(at_least))
}

/// CUDA 12.8 gave the newer ELF ABI to sm_100 and later. Only CUDA 13 gives it to older GPUs.
fn is_from_cuda_13_or_later(cubin: &Image) -> bool {
    let has_newer_abi = cubin.version >= Some(Version::new(1, NOTES_ABI.into()));
    has_newer_abi && cubin.sm().is_some_and(|sm| sm.number < 100)
}
