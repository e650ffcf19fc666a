//! Learning the toolkit that goes with an image, without unpacking all of it.

use super::Image;
use crate::arch::{MinDriver, Sm, Version};
use crate::module::cubin::header::toolkit_in_start;

/// The notes follow the symbols and the frame tables, which are 1% of the largest cubin seen.
const START_SIZE: u64 = 4 << 20;
/// Below this, decoding once and keeping the answer costs less.
const SMALLEST_LARGE_CUBIN: u64 = 32 << 20;

impl Image {
    /// What it is compiled or linked to for the GPU numbered `sm`. Code for an `a` or `f` target
    /// keeps that suffix.
    pub(crate) fn target_on(&self, sm: u32) -> Sm {
        Sm {
            number: sm,
            ..self.sm().unwrap_or(Sm::plain(sm))
        }
    }

    /// The oldest toolkit that reads it, if it is PTX.
    pub(crate) fn toolkit_for_ptx(&self) -> Option<Version> {
        self.version.map(|isa| MinDriver::of_ptx(isa).cuda())
    }

    /// `None` if it is not large, or its start does not tell.
    pub(crate) fn toolkit_of_large_cubin(&self) -> Option<Version> {
        if self.size() < SMALLEST_LARGE_CUBIN || !self.payload.can_stream() {
            return None;
        }
        let mut start = Vec::new();
        self.payload.unpack_start(START_SIZE, &mut start).ok()?;
        toolkit_in_start(&start)
    }
}
