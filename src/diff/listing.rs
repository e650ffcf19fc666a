//! How the code changed, as a unified diff.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex::{Captures, Regex};
use similar::{Algorithm, DiffTag};

use super::Report;
use super::code::text;
use super::definitions::KeptCode;
use crate::error::Result;
use crate::toolchain::Disassembler;

const CONTEXT_LINES: usize = 3;
/// Machine code repeats most lines, and this aligns on the rare ones.
const ALGORITHM: Algorithm = Algorithm::Histogram;

/// The labels of nvdisasm, of nvcc's PTX and of llvm-objdump.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.L_[x_]*[0-9]+|\$L__BB[0-9]+_[0-9]+|\bL[0-9]+\b").expect("the pattern is valid")
});

impl Report {
    /// Gives `visit` the lines of a unified diff for each change to code, with its index in
    /// [`changes`](Self::changes). The changes to one pair of images come together.
    ///
    /// There are no lines where the change does not show in a listing, as one to scheduling
    /// does not. Nothing is visited without
    /// [`Options::keep_code`](super::Options::keep_code).
    pub fn for_each_listing(
        &self,
        disassembler: &Disassembler,
        mut visit: impl FnMut(usize, Vec<String>) -> ControlFlow<()>,
    ) -> Result<()> {
        for batch in self.batches() {
            let kept = || batch.iter().map(|&index| &self.changes[index].kept_code);
            let old = texts(kept().map(|sides| sides.old.as_ref()), disassembler)?;
            let new = texts(kept().map(|sides| sides.new.as_ref()), disassembler)?;
            for (index, (old, new)) in batch.into_iter().zip(old.into_iter().zip(new)) {
                if visit(index, unified_diff(old, new)).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// nvdisasm is slow to start, so it runs once for all that changed in an image.
    fn batches(&self) -> Vec<Vec<usize>> {
        let mut batches: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (index, change) in self.changes.iter().enumerate() {
            let images = change
                .kept_code
                .map(|code| code.as_ref().map(|code| Arc::as_ptr(&code.image)));
            if images.old.or(images.new).is_some() {
                batches.entry(images).or_default().push(index);
            }
        }
        batches.into_values().collect()
    }
}

/// The text of each change of a batch in one build. Either all are in one image, or none is there.
fn texts<'a>(
    batch: impl ExactSizeIterator<Item = Option<&'a KeptCode>>,
    disassembler: &Disassembler,
) -> Result<Vec<Vec<String>>> {
    let count = batch.len();
    let kept: Vec<_> = batch.flatten().collect();
    let names: Vec<_> = kept.iter().map(|code| code.name.as_str()).collect();
    match kept.first() {
        Some(code) => text::read(&code.image, &names, disassembler),
        None => Ok(vec![Vec::new(); count]),
    }
}

fn unified_diff(mut old: Vec<String>, mut new: Vec<String>) -> Vec<String> {
    number_labels_alike(&mut old, &mut new);
    let operations = similar::capture_diff_slices(ALGORITHM, &old, &new);
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        lines.push(similar::udiff::UnifiedHunkHeader::new(&hunk).to_string());
        for change in hunk
            .iter()
            .flat_map(|operation| operation.iter_changes(&old, &new))
        {
            lines.push(format!("{}{}", change.tag(), change.value()));
        }
    }
    lines
}

/// One new label would renumber all after it. So the texts are first aligned without the numbers,
/// and labels that then stand at the same place get the same one.
fn number_labels_alike(old: &mut [String], new: &mut [String]) {
    let unnumbered = |lines: &[String]| -> Vec<_> {
        lines
            .iter()
            .map(|line| LABEL.replace_all(line, ".L").into_owned())
            .collect()
    };
    let defined = |line: &String| Some(LABEL.find(line.strip_suffix(':')?)?.as_str().to_owned());

    let (mut old_numbers, mut new_numbers) = (HashMap::new(), HashMap::new());
    let mut next = 0;
    for operation in similar::capture_diff_slices(ALGORITHM, &unnumbered(old), &unnumbered(new)) {
        let first = next;
        for label in old[operation.old_range()].iter().filter_map(defined) {
            old_numbers.insert(label, next);
            next += 1;
        }
        if operation.tag() == DiffTag::Equal {
            next = first;
        }
        for label in new[operation.new_range()].iter().filter_map(defined) {
            new_numbers.insert(label, next);
            next += 1;
        }
    }

    for (lines, numbers) in [(old, old_numbers), (new, new_numbers)] {
        let renumber = |label: &Captures<'_>| match numbers.get(&label[0]) {
            Some(number) => format!(".L{number}"),
            None => label[0].to_owned(),
        };
        for line in lines {
            *line = LABEL.replace_all(line, renumber).into_owned();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed_lines(old: &str, new: &str) -> Vec<String> {
        let lines = |text: &str| text.split('|').map(str::to_owned).collect();
        let mut diff = unified_diff(lines(old), lines(new));
        diff.retain(|line| line.starts_with(['+', '-']));
        diff
    }

    #[test]
    fn a_new_label_does_not_renumber_the_others() {
        let old = "A|BRA .L_x_0|B|.L_x_0:|C";
        let new = "@P0 BRA .L_x_7|D|.L_x_7:|A|BRA .L_x_8|B|.L_x_8:|C";
        assert_eq!(changed_lines(old, new), ["+@P0 BRA .L0", "+D", "+.L0:"]);
    }

    #[test]
    fn a_branch_to_another_label_shows() {
        let old = "BRA .L_x_0|.L_x_0:|A|.L_x_1:|B";
        let new = "BRA .L_x_1|.L_x_0:|A|.L_x_1:|B";
        assert_eq!(changed_lines(old, new), ["-BRA .L0", "+BRA .L1"]);
    }
}
