//! Buffers to decode images into.
//!
//! Fresh memory for each image would cost as much time in page faults as the decoding does.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::workers::USUAL_BYTES_IN_FLIGHT;

/// With less, buffers that were in use together would not all be kept.
const MOST_IDLE_BYTES: usize = USUAL_BYTES_IN_FLIGHT as usize;

/// The idle buffers, smallest first.
#[derive(Default)]
pub(super) struct BufferPool(Mutex<Vec<Vec<u8>>>);

impl BufferPool {
    /// Lends `work` a buffer, if possible one that already has room for `size` bytes.
    pub fn lend<R>(&self, size: u64, work: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        let mut buffer = self.take(size);
        let result = work(&mut buffer);
        self.give_back(buffer);
        result
    }

    fn take(&self, size: u64) -> Vec<u8> {
        let mut idle = self.lock();
        if let Some(index) = idle
            .iter()
            .position(|buffer| buffer.capacity() as u64 >= size)
        {
            return idle.remove(index);
        }
        // A huge image is decoded alone, so the others would only add to the peak.
        if size > MOST_IDLE_BYTES as u64 {
            idle.clear();
            return Vec::new();
        }
        let mut largest = idle.pop().unwrap_or_default();
        drop(idle);
        // Growing keeps the pages that it has. A lack of memory is for the decoder to report.
        largest.clear();
        let _ = largest.try_reserve_exact(size as usize);
        largest
    }

    fn give_back(&self, buffer: Vec<u8>) {
        let mut idle = self.lock();
        idle.push(buffer);
        idle.sort_by_key(Vec::capacity);
        while idle.iter().map(Vec::capacity).sum::<usize>() > MOST_IDLE_BYTES {
            idle.pop();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
