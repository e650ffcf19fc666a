//! What every call on whole inputs needs: options, limits and threads.

mod batches;
mod buffers;
mod images;
mod skipped;
mod workers;

use std::convert::Infallible;
use std::fmt;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use crate::error::Error;
use crate::glob::PathGlob;
use crate::host::ReadOptions;
use crate::limits::{MAX_ARCHIVE_MEMBERS, MAX_UNPACKED_SIZE};
use crate::location::Location;
use crate::output::{PendingFile, Remark};
use buffers::BufferPool;
pub use skipped::{SkipCause, Skipped};
pub(crate) use workers::Weighed;
use workers::{Order, Schedule};

/// Is told what a call is doing, as it happens, on the thread that made the call.
pub trait Observer: Send + Sync {
    /// A file is about to be read.
    fn reading(&self, _file: &Location) {}

    /// A call that rewrites many files has dealt with `done` of their `total` bytes.
    fn progress(&self, _done: u64, _total: u64) {}

    /// A call that runs ptxas has compiled `done` of `total` bytes of PTX.
    fn compiling(&self, _done: u64, _total: u64) {}

    /// Something could not be read or written, and the call goes on. Its report has this too.
    fn problem(&self, _problem: &Error) {}

    /// A file holds PTX in plain strings, which only [`ReadOptions::deep`] reads.
    fn unread_ptx(&self, _file: &Location) {}

    /// A file was replaced, and the new one could not take over all that the old one had.
    fn replaced(&self, _remark: &Remark) {}

    /// Something that may hold a binary was passed over. The call's report has this too.
    fn skipped(&self, _skipped: &Skipped) {}
}

struct Unobserved;

impl Observer for Unobserved {}

/// The settings of the calls that take whole inputs. One session can serve any number of calls.
///
/// ```
/// use fatbinkit::{ReadOptions, Session};
///
/// let session = Session::new().jobs(1).read_options(ReadOptions::default().scan(false));
/// let reading = fatbinkit::input::walk(&session, &["samples/libdemo.so"], |binary| {
///     assert_eq!(binary.containers().count(), 2);
///     std::ops::ControlFlow::Continue(())
/// });
/// assert!(reading.has_device_code());
/// ```
#[derive(Clone)]
pub struct Session {
    pub(crate) read_options: ReadOptions,
    pub(crate) max_unpacked_size: u64,
    pub(crate) max_members: u64,
    pub(crate) excluded: Vec<PathGlob>,
    pub(crate) observer: Arc<dyn Observer>,
    jobs: usize,
    buffers: Arc<BufferPool>,
}

fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

impl Session {
    /// The default limits, and one thread for each core.
    pub fn new() -> Self {
        Self {
            read_options: ReadOptions::default(),
            max_unpacked_size: MAX_UNPACKED_SIZE,
            max_members: MAX_ARCHIVE_MEMBERS,
            excluded: Vec::new(),
            observer: Arc::new(Unobserved),
            jobs: core_count(),
            buffers: Arc::default(),
        }
    }

    /// How each file is searched.
    #[must_use]
    pub fn read_options(self, read_options: ReadOptions) -> Self {
        Self {
            read_options,
            ..self
        }
    }

    /// The most threads to use. No result depends on it.
    #[must_use]
    pub fn jobs(self, jobs: usize) -> Self {
        // Each thread has its own heap, so threads far beyond the cores only cost memory.
        Self {
            jobs: jobs.clamp(1, 2 * core_count()),
            ..self
        }
    }

    /// The most bytes that one archive may unpack to. 64 GiB by default.
    #[must_use]
    pub fn max_unpacked_size(self, max_unpacked_size: u64) -> Self {
        Self {
            max_unpacked_size,
            ..self
        }
    }

    /// The most members that one archive may have. A million by default.
    #[must_use]
    pub fn max_members(self, max_members: u64) -> Self {
        Self {
            max_members,
            ..self
        }
    }

    /// Leaves out each file, directory, archive and member that `glob` names. Calls add up.
    ///
    /// Directories above a given path are not tested. A call that rewrites an archive copies the
    /// excluded members as they are.
    ///
    /// ```
    /// let session = fatbinkit::Session::new().exclude("libdemo.so".parse()?);
    /// let wheel = "samples/demo-1.0-py3-none-any.whl";
    /// let reading = fatbinkit::input::walk(&session, &[wheel], |_| unreachable!());
    /// assert_eq!(reading.skipped()[0].location.file_name(), "libdemo.so");
    /// # Ok::<(), fatbinkit::Error>(())
    /// ```
    #[must_use]
    pub fn exclude(mut self, glob: PathGlob) -> Self {
        self.excluded.push(glob);
        self
    }

    /// Who is told of progress and problems.
    #[must_use]
    pub fn observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer, ..self }
    }

    /// As [`output::write`](crate::output::write), and tells the observer what was lost with a file
    /// that it replaced.
    pub fn write_file(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        self.tell_remarks(&PendingFile::following_links(path)?.commit_with(bytes)?);
        Ok(())
    }

    /// As [`write_file`](Self::write_file), but it replaces a host binary or a zip archive too, as
    /// a compiler's tools do.
    pub fn overwrite_file(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let file = PendingFile::following_links(path)?.forced();
        self.tell_remarks(&file.commit_with(bytes)?);
        Ok(())
    }

    /// As [`PendingFile::commit`], and tells the observer likewise.
    pub fn commit_file(&self, file: PendingFile) -> Result<(), Error> {
        self.tell_remarks(&file.commit_with_remarks()?);
        Ok(())
    }

    pub(crate) fn tell_remarks(&self, remarks: &[Remark]) {
        for remark in remarks {
            self.observer.replaced(remark);
        }
    }

    /// The same session, for reading something that is not the user's input.
    pub(crate) fn unobserved(&self) -> Self {
        self.clone().observer(Arc::new(Unobserved))
    }

    /// Runs `work` on each item in parallel, and `sink` on each result in order, on this thread.
    pub(crate) fn map<T: Send, R: Send, B>(
        &self,
        items: impl Iterator<Item = Weighed<T>>,
        work: impl Fn(T) -> Weighed<R> + Sync,
        sink: impl FnMut(R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        workers::map(Schedule::in_order(self.jobs), items, work, sink)
    }

    /// For work that is slow and large: `sink` gets each result as soon as it is there, and the
    /// items in progress weigh at most `most_bytes`.
    pub(crate) fn map_as_finished<T: Send, R: Send, B>(
        &self,
        most_bytes: u64,
        items: impl Iterator<Item = Weighed<T>>,
        work: impl Fn(T) -> R + Sync,
        sink: impl FnMut(R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let schedule = Schedule {
            thread_count: self.jobs,
            most_bytes,
            order: Order::AsFinished,
        };
        let work = |item| Weighed {
            value: work(item),
            bytes: 0,
        };
        workers::map(schedule, items, work, sink)
    }

    /// As [`map`](Self::map), to the end, for results that are small. `weight` gives the bytes
    /// that working on an item takes.
    pub(crate) fn for_each<T: Send, R: Send>(
        &self,
        items: impl Iterator<Item = T>,
        weight: impl Fn(&T) -> u64,
        work: impl Fn(&T) -> R + Sync,
        mut sink: impl FnMut(T, R),
    ) {
        let weighed = items.map(|item| Weighed {
            bytes: weight(&item),
            value: item,
        });
        let work = |item: T| {
            let result = work(&item);
            Weighed {
                value: (item, result),
                bytes: 0,
            }
        };
        let ControlFlow::<Infallible>::Continue(()) = self.map(weighed, work, |(item, result)| {
            sink(item, result);
            ControlFlow::Continue(())
        });
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("read_options", &self.read_options)
            .field("jobs", &self.jobs)
            .finish_non_exhaustive()
    }
}
