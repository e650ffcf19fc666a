//! Working on many images at once, each with a buffer to decode it into.

use std::convert::Infallible;
use std::ops::ControlFlow;

use super::{Session, Weighed, batches};
use crate::container::Image;

impl Session {
    /// Runs `work` on images in parallel, with a buffer to decode each into, and in bounded memory.
    ///
    /// `sink` gets the results in order, on this thread, and can stop the run.
    pub fn map_images<T: AsRef<Image> + Send, R: Send, B>(
        &self,
        images: impl Iterator<Item = T>,
        work: impl Fn(&T, &mut Vec<u8>) -> R + Sync,
        sink: impl FnMut(T, R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.search_images(images, work, |_| true, sink)
    }

    /// As [`map_images`](Self::map_images), where only a result that `is_hit` takes memory. So the
    /// search goes on while one image takes long.
    pub(crate) fn search_images<T: AsRef<Image> + Send, R: Send, B>(
        &self,
        images: impl Iterator<Item = T>,
        work: impl Fn(&T, &mut Vec<u8>) -> R + Sync,
        is_hit: fn(&R) -> bool,
        mut sink: impl FnMut(T, R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let work_on_one = |item| self.work_with_buffer(item, &work, is_hit);
        self.map(images.map(weigh), work_on_one, |(item, result)| {
            sink(item, result)
        })
    }

    /// As [`map_images`](Self::map_images), where small images share a job. So `work` must be quick
    /// on those, as running another program is not.
    pub(crate) fn map_images_in_batches<T: AsRef<Image> + Send, R: Send, B>(
        &self,
        images: impl Iterator<Item = T>,
        work: impl Fn(&T, &mut Vec<u8>) -> R + Sync,
        mut sink: impl FnMut(T, R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        // Decoding one part of a stream unpacks all that come before it.
        let is_slow = |item: &T| item.as_ref().is_part_of_stream();
        let batches = batches::gather(images.map(weigh), self.jobs, is_slow);
        let work_on_one = |item| self.work_with_buffer(item, &work, |_| true);
        let work_on_all = |batch: Vec<T>| batch.into_iter().map(work_on_one).collect();
        self.map(batches, work_on_all, |results: Vec<_>| {
            for (item, result) in results {
                sink(item, result)?;
            }
            ControlFlow::Continue(())
        })
    }

    /// As [`map_images_in_batches`](Self::map_images_in_batches), to the end. Here too, `work`
    /// must be quick on small images.
    pub(crate) fn for_each_image<T: AsRef<Image> + Send, R: Send>(
        &self,
        images: impl Iterator<Item = T>,
        work: impl Fn(&T, &mut Vec<u8>) -> R + Sync,
        mut sink: impl FnMut(T, R),
    ) {
        let ControlFlow::<Infallible>::Continue(()) =
            self.map_images_in_batches(images, work, |item, result| {
                sink(item, result);
                ControlFlow::Continue(())
            });
    }

    fn work_with_buffer<T: AsRef<Image>, R>(
        &self,
        item: T,
        work: impl Fn(&T, &mut Vec<u8>) -> R,
        is_hit: fn(&R) -> bool,
    ) -> Weighed<(T, R)> {
        let size = item.as_ref().size();
        let result = self.buffers.lend(size, |buffer| work(&item, buffer));
        // What is read from an image, names above all, is a fraction of it.
        Weighed {
            bytes: if is_hit(&result) { size / 4 } else { 0 },
            value: (item, result),
        }
    }
}

fn weigh<T: AsRef<Image>>(item: T) -> Weighed<T> {
    let image = item.as_ref();
    Weighed {
        bytes: image.size().saturating_add(image.stored_size()),
        value: item,
    }
}
