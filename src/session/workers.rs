//! A parallel map that keeps order and caps the bytes in flight. Rayon offers neither for a stream.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;

pub(super) const USUAL_BYTES_IN_FLIGHT: u64 = 96 << 20;
/// What even the smallest item is taken to weigh.
const ITEM_OVERHEAD: u64 = 1 << 10;
/// Enough that no worker waits for the thread that hands out the work.
pub(super) const JOBS_PER_WORKER: usize = 4;

/// How one run is carried out.
#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub thread_count: usize,
    /// Work in progress and waiting results together stay under this, unless one alone is larger.
    pub most_bytes: u64,
    pub order: Order,
}

/// The order in which results are passed on. Work always starts in the order of the items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    OfItems,
    AsFinished,
}

impl Schedule {
    pub fn in_order(thread_count: usize) -> Self {
        Self {
            thread_count,
            most_bytes: USUAL_BYTES_IN_FLIGHT,
            order: Order::OfItems,
        }
    }

    fn charge<T>(&self, item: &Weighed<T>) -> u64 {
        item.bytes
            .min(self.most_bytes)
            .saturating_add(ITEM_OVERHEAD)
    }
}

/// An item and the memory that working on it takes, or a result and the memory that it holds.
#[derive(Default)]
pub(crate) struct Weighed<T> {
    pub value: T,
    pub bytes: u64,
}

impl<T> Weighed<Vec<T>> {
    pub fn push(&mut self, item: Weighed<T>) {
        self.value.push(item.value);
        self.bytes = self.bytes.saturating_add(item.bytes);
    }
}

impl<T> FromIterator<Weighed<T>> for Weighed<Vec<T>> {
    fn from_iter<I: IntoIterator<Item = Weighed<T>>>(items: I) -> Self {
        let mut all = Self::default();
        for item in items {
            all.push(item);
        }
        all
    }
}

struct Job<T> {
    position: usize,
    charge: u64,
    item: T,
}

struct Finished<R> {
    position: usize,
    /// What the item was charged.
    charge: u64,
    /// An error is a panic, which is carried to the calling thread.
    outcome: thread::Result<Weighed<R>>,
}

pub(super) fn map<T: Send, R: Send, B>(
    schedule: Schedule,
    items: impl Iterator<Item = Weighed<T>>,
    work: impl Fn(T) -> Weighed<R> + Sync,
    mut sink: impl FnMut(R) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut items = items.fuse();
    let first_two: Vec<_> = items.by_ref().take(2).collect();
    let is_worth_threads = schedule.thread_count > 1 && first_two.len() == 2;
    let items = first_two.into_iter().chain(items).peekable();

    let (jobs, queue) = mpsc::channel();
    let (results, finished) = mpsc::channel();
    let queue = &Mutex::new(queue);
    let work = &work;
    // `jobs` moves into the scope, so that leaving it by any path lets the workers end.
    thread::scope(move |scope| {
        let mut worker_count = 0;
        while is_worth_threads && worker_count < schedule.thread_count {
            let results = results.clone();
            let worker = move || run_worker(queue, work, &results);
            // Under a tight limit on memory or processes, fewer threads must do.
            if thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                break;
            }
            worker_count += 1;
        }
        if worker_count > 0 {
            return dispatch(schedule, items, worker_count, &jobs, &finished, sink);
        }
        for item in items {
            sink(work(item.value).value)?;
        }
        ControlFlow::Continue(())
    })
}

fn run_worker<T, R>(
    queue: &Mutex<Receiver<Job<T>>>,
    work: &impl Fn(T) -> Weighed<R>,
    results: &Sender<Finished<R>>,
) {
    loop {
        let next = queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
        let Ok(Job {
            position,
            charge,
            item,
        }) = next
        else {
            return;
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(item)));
        if results
            .send(Finished {
                position,
                charge,
                outcome,
            })
            .is_err()
        {
            return;
        }
    }
}

/// Hands out items while there is room for them, and passes on results.
fn dispatch<T, R, B>(
    schedule: Schedule,
    mut items: Peekable<impl Iterator<Item = Weighed<T>>>,
    worker_count: usize,
    jobs: &Sender<Job<T>>,
    finished: &Receiver<Finished<R>>,
    mut sink: impl FnMut(R) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut next_to_send = 0;
    let mut next_to_sink = 0;
    let mut running = 0;
    let mut bytes_in_flight = 0u64;
    let mut waiting = BTreeMap::new();
    loop {
        while running < worker_count * JOBS_PER_WORKER {
            let has_room = |item: &Weighed<T>| {
                bytes_in_flight == 0
                    || bytes_in_flight.saturating_add(item.bytes) <= schedule.most_bytes
            };
            let Some(item) = items.next_if(has_room) else {
                break;
            };
            let charge = schedule.charge(&item);
            bytes_in_flight += charge;
            running += 1;
            jobs.send(Job {
                position: next_to_send,
                charge,
                item: item.value,
            })
            .expect("the queue outlives this loop");
            next_to_send += 1;
        }
        if running == 0 {
            return ControlFlow::Continue(());
        }

        let done = finished.recv().expect("workers run until the queue closes");
        let result = done
            .outcome
            .unwrap_or_else(|panic| panic::resume_unwind(panic));
        running -= 1;
        bytes_in_flight = bytes_in_flight - done.charge + schedule.charge(&result);
        let turn = match schedule.order {
            Order::OfItems => done.position,
            Order::AsFinished => next_to_sink,
        };
        waiting.insert(turn, result);

        while let Some(result) = waiting.remove(&next_to_sink) {
            bytes_in_flight -= schedule.charge(&result);
            next_to_sink += 1;
            sink(result.value)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn numbers(bytes: u64) -> impl Iterator<Item = Weighed<u64>> {
        (0..).map(move |value| Weighed { value, bytes })
    }

    #[test]
    fn results_come_in_order_until_the_sink_stops() {
        let mut seen = Vec::new();
        let double = |number| Weighed {
            value: number * 2,
            bytes: 0,
        };
        let flow = map(Schedule::in_order(4), numbers(0), double, |result| {
            seen.push(result);
            if result < 200 {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break("enough")
            }
        });
        assert_eq!(flow, ControlFlow::Break("enough"));
        assert_eq!(seen, (0..=200).step_by(2).collect::<Vec<_>>());
    }

    #[test]
    fn a_slow_item_holds_up_no_result_when_order_does_not_matter() {
        let schedule = Schedule {
            order: Order::AsFinished,
            ..Schedule::in_order(2)
        };
        let second_is_seen = Barrier::new(2);
        let work = |value| {
            if value == 0 {
                second_is_seen.wait();
            }
            Weighed { value, bytes: 0 }
        };
        let mut seen = Vec::new();
        let _ = map(schedule, numbers(0).take(2), work, |result| {
            if result == 1 {
                second_is_seen.wait();
            }
            seen.push(result);
            ControlFlow::<()>::Continue(())
        });
        assert_eq!(seen, [1, 0]);
    }

    #[test]
    fn items_that_fill_the_cap_run_one_at_a_time() {
        let running = AtomicUsize::new(0);
        let count_others = |_| {
            let others = running.fetch_add(1, Ordering::SeqCst);
            thread::yield_now();
            running.fetch_sub(1, Ordering::SeqCst);
            Weighed {
                value: others,
                bytes: 0,
            }
        };
        let flow = map(
            Schedule::in_order(4),
            numbers(USUAL_BYTES_IN_FLIGHT).take(200),
            count_others,
            |others| {
                if others == 0 {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(others)
                }
            },
        );
        assert_eq!(flow, ControlFlow::Continue(()));
    }
}
