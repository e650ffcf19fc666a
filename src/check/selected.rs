//! The images that a verdict rests on, and the proof that they hold what their labels say.

use std::collections::BTreeMap;

use super::{JudgedBinary, Options};
use crate::arch::Requirement;
use crate::coverage::{Grid, is_loose};
use crate::input::{ImageRef, Task};

/// The selected images of one binary are decoded in full up to this total. Past it, only their
/// ELF headers are, which keeps the check of a large wheel near the speed of unpacking it.
const MOST_BYTES_VERIFIED_IN_FULL: u64 = 256 << 20;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ImageKey {
    row: usize,
    index: usize,
}

/// For the images of one binary, the columns of the requirements that each meets.
pub(super) struct SelectedImages(BTreeMap<ImageKey, Vec<usize>>);

impl SelectedImages {
    pub fn new(grid: &Grid<'_>, requirements: &[Requirement]) -> Self {
        let mut columns_by_image: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for column in 0..requirements.len() {
            // Beside required containers, embedded ones never count. Otherwise every one that
            // meets it is selected, so that order cannot decide whose damage is found.
            let may_be_pooled = grid.required_cells(column).next().is_none();
            for (number, row) in grid.rows().iter().enumerate() {
                if let Some(cell) = row.cell(column)
                    && cell.is_met()
                    && (may_be_pooled || !is_loose(row.container))
                {
                    for &index in &cell.images {
                        let key = ImageKey { row: number, index };
                        columns_by_image.entry(key).or_default().push(column);
                    }
                }
            }
        }
        Self(columns_by_image)
    }

    pub fn columns_met_by(&self, row: usize, index: usize) -> &[usize] {
        match self.0.get(&ImageKey { row, index }) {
            Some(columns) => columns,
            None => &[],
        }
    }
}

/// Reports each selected image that is damaged or mislabelled.
pub(super) fn verify(task: &Task<'_>, judged: &JudgedBinary<'_>, options: &Options) {
    let images: Vec<ImageRef<'_>> = if options.verify {
        judged.binary.images().collect()
    } else {
        let keys = judged.selected.0.keys();
        keys.map(|key| judged.containers[key.row].image(key.index))
            .collect()
    };
    let total_size = images
        .iter()
        .map(|image| image.size())
        .fold(0, u64::saturating_add);
    let report = |image: ImageRef<'_>, outcome| {
        task.ok_or_report(image.location(), outcome);
    };
    if options.verify || total_size <= MOST_BYTES_VERIFIED_IN_FULL {
        task.session.for_each_image(
            images.into_iter(),
            |image, buffer| image.verify(buffer),
            report,
        );
    } else {
        task.session.for_each(
            images.into_iter(),
            |image| image.verify_start_cost(),
            |image| image.verify_start(),
            report,
        );
    }
}
