//! Letting light items share a job.
//!
//! Each job's result wakes the thread that orders them, which takes a core from a worker. On
//! thousands of images, that adds a twentieth to the time.

use super::workers::{JOBS_PER_WORKER, USUAL_BYTES_IN_FLIGHT, Weighed};

/// A batch's results are held until its last is there, and may weigh more than tiny items do.
const MOST_ITEMS_IN_BATCH: usize = 32;

/// Runs of `items`, in order, short enough that each of `thread_count` threads has some. An item
/// that `is_slow`, however little it weighs, ends its run.
pub(super) fn gather<T>(
    items: impl Iterator<Item = Weighed<T>>,
    thread_count: usize,
    is_slow: impl Fn(&T) -> bool,
) -> impl Iterator<Item = Weighed<Vec<T>>> {
    let queue_length = thread_count.saturating_mul(JOBS_PER_WORKER) as u64;
    let mut items = items.fuse();
    let mut bytes_so_far = 0u64;
    std::iter::from_fn(move || {
        // The other threads idle during the last batch, so each is only a share of all before it.
        let enough_bytes = bytes_so_far.min(USUAL_BYTES_IN_FLIGHT) / queue_length;
        let mut batch = Weighed::default();
        for item in items.by_ref().take(MOST_ITEMS_IN_BATCH) {
            let is_last = is_slow(&item.value);
            batch.push(item);
            if is_last || batch.bytes >= enough_bytes {
                break;
            }
        }
        bytes_so_far = bytes_so_far.saturating_add(batch.bytes);
        (!batch.value.is_empty()).then_some(batch)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEBIBYTE: u64 = 1 << 20;

    /// The length of each batch.
    fn lengths(weights: &[u64], thread_count: usize) -> Vec<usize> {
        let items = weights.iter().enumerate();
        let items = items.map(|(value, &bytes)| Weighed { value, bytes });
        let batches: Vec<_> = gather(items, thread_count, |_| false).collect();

        let positions = batches.iter().flat_map(|batch| batch.value.iter().copied());
        assert!(positions.eq(0..weights.len()), "each comes once, in order");
        batches.iter().map(|batch| batch.value.len()).collect()
    }

    #[test]
    fn a_few_items_each_get_a_job() {
        assert_eq!(lengths(&[MEBIBYTE; 8], 2), [1; 8]);
        assert_eq!(lengths(&[], 2), [0; 0]);
    }

    #[test]
    fn batches_grow_until_a_full_queue_holds_the_bytes_in_flight() {
        let longest = |thread_count| lengths(&[MEBIBYTE; 1000], thread_count).into_iter().max();
        assert_eq!(longest(2), Some(12));
        assert_eq!(longest(8), Some(3));
        assert_eq!(longest(usize::MAX), Some(1));
    }

    #[test]
    fn a_heavy_item_ends_its_batch() {
        assert_eq!(lengths(&[u64::MAX, 1, 1, u64::MAX, 1], 2), [1, 3, 1]);
    }

    #[test]
    fn a_slow_item_ends_its_batch() {
        let items = [MEBIBYTE, 1, 2, 1, 1].map(|bytes| Weighed {
            value: bytes,
            bytes,
        });
        let batches = gather(items.into_iter(), 2, |&value| value == 2);
        let batches: Vec<_> = batches.map(|batch| batch.value).collect();
        assert_eq!(batches, [&[MEBIBYTE][..], &[1, 2], &[1, 1]]);
    }

    #[test]
    fn tiny_items_do_not_all_share_one_batch() {
        let weights = [&[MEBIBYTE][..], &[1; 70]].concat();
        assert_eq!(lengths(&weights, 2), [1, 32, 32, 6]);
    }
}
