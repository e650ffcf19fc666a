//! Sets of addresses, or of file offsets.

use std::ops::Range;

pub(super) fn byte_at(address: u64) -> Range<u64> {
    address..address.saturating_add(1)
}

pub(super) fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

/// Ranges that are in order and do not overlap.
#[derive(Default)]
pub(super) struct Addresses(Vec<Range<u64>>);

impl FromIterator<Range<u64>> for Addresses {
    /// Ranges that overlap become one. Those that only touch stay apart.
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut ranges = Vec::from_iter(ranges);
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        let mut merged: Vec<Range<u64>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.start < last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        Self(merged)
    }
}

impl Addresses {
    pub fn ranges(&self) -> &[Range<u64>] {
        &self.0
    }

    /// Its ranges that end after `address`.
    fn from(&self, address: u64) -> &[Range<u64>] {
        &self.0[self.0.partition_point(|range| range.end <= address)..]
    }

    pub fn contains(&self, address: u64) -> bool {
        self.overlaps(&byte_at(address))
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        let next = self.from(range.start).first();
        next.is_some_and(|next| overlap(next, range))
    }

    /// The parts of `range` that are not in the set.
    pub fn gaps_in(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let mut gaps = Vec::new();
        let mut start = range.start;
        for taken in self.from(range.start) {
            if taken.start >= range.end {
                break;
            }
            gaps.push(start..taken.start);
            start = taken.end;
        }
        gaps.push(start..range.end);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_merge_only_where_they_overlap() {
        let set = Addresses::from_iter([20..30, 0..8, 5..10, 10..12, 40..40]);
        assert_eq!(set.ranges(), [0..10, 10..12, 20..30]);
        assert!(set.contains(29) && !set.contains(30));
        assert_eq!(set.gaps_in(4..50), [12..20, 30..50]);
    }
}
