//! Machine code that was compiled from PTX for an older GPU than its label names.
//!
//! `__CUDA_ARCH__` had the PTX's number, so such code lacks whatever that PTX lacks.

use crate::arch::Gpu;
use crate::container::Container;
use crate::module::Kind;
use crate::select::Query;

/// The SM number for which the source of the image at `index` was compiled.
///
/// A cubin records it, and is decoded only where [`may_hide_newer_code`] holds.
pub(crate) fn source_sm(container: &Container, index: usize) -> Option<u32> {
    let image = &container.images[index];
    let labelled = image.sm()?.number;
    if !may_hide_newer_code(container, index) {
        return Some(labelled);
    }
    // Whoever reads its kernels reports a cubin that cannot be decoded.
    let recorded = image.build_info().ok().and_then(|build| build.virtual_sm);
    Some(recorded.unwrap_or(labelled))
}

/// Whether the image at `index` is a cubin that may come from the container's own PTX, while another
/// image is for a later GPU than that PTX is, and no later than the cubin. Headers tell this.
pub(crate) fn may_hide_newer_code(container: &Container, index: usize) -> bool {
    let cubin = &container.images[index];
    let Some(target) = cubin.sm().filter(|_| cubin.kind() == Kind::Cubin) else {
        return false;
    };
    let mut newest_ptx = None;
    let mut newest_other = None;
    for (other, image) in container.images.iter().enumerate() {
        let number = image.sm().map(|sm| sm.number);
        if other == index || number > Some(target.number) {
            continue;
        }
        newest_other = newest_other.max(number);
        if image.kind() == Kind::Ptx {
            newest_ptx = newest_ptx.max(number);
        }
    }
    newest_ptx.is_some() && newest_other > newest_ptx
}

/// The index of the PTX in `part` that was compiled for the image which `gpu` takes from the device
/// `link`. `None` if the link took a cubin from it.
pub(crate) fn ptx_behind_link(part: &Container, link: &Container, gpu: &Gpu) -> Option<usize> {
    let linked = &link.images[Query::load(gpu).certain_candidate(link)?];
    let linked_for = Gpu::from_sm(linked.sm()?.number);
    let index = Query::load(&linked_for).certain_candidate(part)?;
    (part.images[index].kind() == Kind::Ptx).then_some(index)
}
