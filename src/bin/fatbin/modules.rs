//! What several commands ask of an image's kernels.

use fatbinkit::internal::gpus::Limits;
use fatbinkit::internal::occupancy::{Launch, Occupancy, occupancy};
use fatbinkit::{Function, Image, Kind};

use crate::pipeline::with_buffer;

/// The block size that occupancy assumes for a kernel without a launch bound.
pub const ASSUMED_BLOCK_SIZE: u64 = 256;

/// Whether kernels and symbols can be read from the image.
pub fn has_module(image: &Image) -> bool {
    fatbinkit::Module::can_read(image.kind()) && image.is_decodable()
}

/// Whether the image is machine code.
pub fn is_machine_code(image: &Image) -> bool {
    matches!(image.kind(), Kind::Cubin | Kind::Amdgpu)
}

/// The work of `Pipeline::images` that reads each image's kernels and symbols.
pub fn read_module<T>(
    _: &T,
    image: &Image,
    buffer: &mut Vec<u8>,
) -> Result<fatbinkit::Module, fatbinkit::Error> {
    image.decode_into(buffer)?;
    image.module_from(buffer)
}

/// A container's kernels, from its smallest image that has any, or with `is_complete` from all of them.
pub fn kernel_names(container: &fatbinkit::Container, is_complete: bool) -> Vec<String> {
    let mut images: Vec<_> = container.images().iter().collect();
    images.sort_by_key(|image| image.size());
    let mut names = std::collections::BTreeSet::new();
    for image in images {
        let module =
            with_buffer(image.size(), |buffer| read_module(&(), image, buffer)).unwrap_or_default();
        names.extend(module.kernels().map(|kernel| kernel.name.clone()));
        if !is_complete && !names.is_empty() {
            break;
        }
    }
    names.into_iter().collect()
}

pub fn default_block_size(kernel: &Function) -> u64 {
    kernel
        .required_threads
        .or(kernel.max_threads)
        .unwrap_or(ASSUMED_BLOCK_SIZE)
}

/// `None` without a register count, and for a device function.
pub fn kernel_occupancy(
    kernel: &Function,
    gpu: &Limits,
    threads: u64,
    dynamic_shared: u64,
) -> Option<Occupancy> {
    let registers = kernel.registers.filter(|_| kernel.is_kernel)?;
    let shared = kernel.shared.unwrap_or(0).saturating_add(dynamic_shared);
    Some(occupancy(
        gpu,
        Launch {
            threads,
            registers,
            shared,
            barriers: kernel.barriers.unwrap_or(0),
        },
    ))
}

/// Code with no stack has nowhere to spill to, whatever the compiler recorded.
pub fn known_spills(function: &Function) -> Option<u32> {
    function.spills.or((function.stack == Some(0)).then_some(0))
}
