//! The only threads that do work: a parallel map that keeps order and caps the bytes in flight.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError, mpsc};

use fatbinkit::Image;

/// Work in progress and finished results together stay under this, unless one item alone is larger.
const BYTES_IN_FLIGHT: u64 = 96 << 20;
/// What any waiting item is taken to cost.
const ITEM_OVERHEAD: u64 = 1 << 10;

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub jobs: usize,
}

impl Pipeline {
    /// Runs `work` on each item in parallel, and `sink` on each result in order, on this thread.
    ///
    /// Each item comes with the bytes that working on it takes, and each result with the bytes that it holds.
    pub fn map<T: Send, R: Send>(
        self,
        items: impl Iterator<Item = (T, u64)>,
        work: impl Fn(T) -> (R, u64) + Sync,
        mut sink: impl FnMut(R),
    ) {
        let mut items = items.fuse();
        let first: Vec<_> = items.by_ref().take(2).collect();
        let is_serial = self.jobs == 1 || first.len() < 2;
        let mut items = first.into_iter().chain(items).enumerate().peekable();
        let (tasks, queue) = mpsc::channel::<(usize, (T, u64))>();
        let (queue, work) = (&Mutex::new(queue), &work);
        std::thread::scope(move |scope| {
            let (results, finished) = mpsc::channel();
            let spawn = |_: &usize| {
                let results = results.clone();
                let next = move || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
                let worker = move || {
                    while let Ok((position, (item, cost))) = next() {
                        let _ = results.send((
                            position,
                            cost,
                            catch_unwind(AssertUnwindSafe(|| work(item))),
                        ));
                    }
                };
                std::thread::Builder::new()
                    .spawn_scoped(scope, worker)
                    .is_ok()
            };
            let workers = if is_serial {
                0
            } else {
                (0..self.jobs).take_while(spawn).count()
            };
            if workers == 0 {
                return items.for_each(|(_, (item, _))| sink(work(item).0));
            }
            let (mut waiting, mut next_due, mut running, mut bytes) = (BTreeMap::new(), 0, 0, 0u64);
            loop {
                while running < workers * 4
                    && let Some(task) = items.next_if(|(_, (_, cost))| {
                        bytes == 0 || bytes.saturating_add(*cost) <= BYTES_IN_FLIGHT
                    })
                {
                    let (position, (item, cost)) = task;
                    let cost = cost.min(BYTES_IN_FLIGHT) + ITEM_OVERHEAD;
                    (running, bytes) = (running + 1, bytes + cost);
                    let _ = tasks.send((position, (item, cost)));
                }
                let Some((position, cost, outcome)) =
                    (running > 0).then(|| finished.recv().ok()).flatten()
                else {
                    break;
                };
                let (result, held) = outcome.unwrap_or_else(|panic| resume_unwind(panic));
                let held = held.min(BYTES_IN_FLIGHT) + ITEM_OVERHEAD;
                (running, bytes) = (running - 1, bytes - cost + held);
                waiting.insert(position, (result, held));
                while let Some((result, held)) = waiting.remove(&next_due) {
                    sink(result);
                    (next_due, bytes) = (next_due + 1, bytes - held);
                }
            }
        });
    }

    /// Runs `work` on images, with a buffer to decode each into. `T` says where an image came from.
    pub fn images<'a, T: Send, R: Send>(
        self,
        images: impl Iterator<Item = (T, &'a Image)>,
        work: impl Fn(&T, &Image, &mut Vec<u8>) -> R + Sync,
        mut sink: impl FnMut(T, &'a Image, R),
    ) {
        let costed = images.map(|(tag, image)| {
            (
                (tag, image),
                image.size().saturating_add(image.stored_size()),
            )
        });
        let decode = |(tag, image): (T, &'a Image)| {
            let result = with_buffer(image.size(), |buffer| work(&tag, image, buffer));
            // What is read from an image, names above all, is a fraction of it.
            ((tag, image, result), image.size() / 4)
        };
        self.map(costed, decode, |(tag, image, result)| {
            sink(tag, image, result)
        });
    }
}

/// Lends a buffer from a shared pool. Fresh memory for each image would spend as long in page faults as in decoding.
pub fn with_buffer<R>(size: u64, work: impl FnOnce(&mut Vec<u8>) -> R) -> R {
    static POOL: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    const POOL_SIZE: usize = 64 << 20;
    let lock = || POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let mut buffer = {
        let mut pool = lock();
        match pool
            .iter()
            .position(|buffer| buffer.capacity() as u64 >= size)
        {
            Some(index) => pool.remove(index),
            None if size > POOL_SIZE as u64 => std::mem::take(&mut *pool).pop().unwrap_or_default(),
            None => pool.pop().unwrap_or_default(),
        }
    };
    let result = work(&mut buffer);
    let mut pool = lock();
    pool.push(buffer);
    pool.sort_by_key(Vec::capacity);
    while pool.iter().map(Vec::capacity).sum::<usize>() > POOL_SIZE {
        pool.pop();
    }
    result
}
