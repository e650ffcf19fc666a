//! The zeros in a file that holds nothing but containers.
//!
//! Nothing registers those containers, so only the number of zeros tells padding from a container
//! that is lost.

use crate::container::Container;
use crate::error::{Error, Result};
use crate::limits::SECTOR_SIZE;
use crate::text::with_commas;

/// Less than the smallest container that holds a kernel.
const LONGEST_TAIL: u64 = 128;
/// Offload bundles are aligned to pages.
const PAGE_SIZE: u64 = 4096;

pub(super) fn check(containers: &[Container], file_size: u64) -> Result<()> {
    for (number, container) in containers.iter().enumerate() {
        let start = container.offset + container.size;
        let (end, longest) = match containers.get(number + 1) {
            Some(next) => (next.offset, SECTOR_SIZE - 1),
            None => (file_size, LONGEST_TAIL),
        };
        let zeros = end.saturating_sub(start);
        let fills_page = zeros <= PAGE_SIZE && end.is_multiple_of(PAGE_SIZE);
        let is_alignment = zeros < (1 << end.trailing_zeros());
        if zeros > longest && !fills_page && !is_alignment {
            let message = format!(
                "has {} bytes of zeros after container {number}, where others may be missing \
                 (unfinished download?)",
                with_commas(zeros)
            );
            return Err(Error::damaged(message).at(start));
        }
    }
    Ok(())
}
