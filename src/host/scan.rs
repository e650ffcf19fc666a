//! Searching the bytes that no known section explains.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use super::wrappers;
use crate::codec::ZSTD_MAGIC;
use crate::container::{Container, Extent, bare, bundle, fatbin, offload};
use crate::elf;
use crate::error::{Error, Result};

/// Small enough to stay in the processor's cache from the read to the search.
const CHUNK_SIZE: u64 = 128 << 10;
pub(crate) const LONGEST_PATTERN: u64 = bundle::MAGIC.len() as u64;
/// Chunks overlap, so that no pattern is missed at a border.
const OVERLAP: u64 = LONGEST_PATTERN;
/// Nothing that is searched for is smaller than this.
const SMALLEST_FIND: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    Fatbin,
    Elf,
    Bundle,
    CompressedBundle,
    Offload,
    Wrapper,
    Zstd,
    Ptx,
    /// The same, where only its place is wanted.
    PtxPlace,
}

impl Pattern {
    pub const CONTAINERS: &[Self] = &[
        Self::Fatbin,
        Self::Bundle,
        Self::CompressedBundle,
        Self::Offload,
    ];
    pub const USUAL: &[Self] = &[
        Self::Fatbin,
        Self::Elf,
        Self::Bundle,
        Self::CompressedBundle,
        Self::Offload,
        Self::Wrapper,
        Self::PtxPlace,
    ];
    pub const DEEP: &[Self] = &[Self::Zstd, Self::Ptx];

    fn bytes(self) -> &'static [u8] {
        match self {
            Self::Fatbin => fatbin::SIGNATURE,
            Self::Elf => elf::MAGIC,
            Self::Bundle => bundle::MAGIC,
            Self::CompressedBundle => bundle::COMPRESSED_MAGIC,
            Self::Offload => offload::MAGIC,
            Self::Wrapper => &wrappers::CUDA_MAGIC,
            Self::Zstd => ZSTD_MAGIC,
            Self::Ptx | Self::PtxPlace => b".version",
        }
    }

    /// What is wrong with a match that does not read cleanly, if it is too like device code to be a
    /// coincidence.
    fn damage(self, at_match: Extent<'_>) -> Option<Error> {
        let (part, error) = match self {
            Self::Fatbin => {
                let read = fatbin::read(at_match).ok()?;
                read.container.images.first()?;
                ("the embedded container", read.damage?)
            }
            Self::Elf if bare::starts_device_code(at_match) => {
                let error = bare::read_elf(at_match).err()?;
                ("the embedded code", error.about("is damaged:"))
            }
            _ => return None,
        };
        Some(error.within(part, at_match.start))
    }

    /// The container at a match, if it reads cleanly.
    fn read(self, at_match: Extent<'_>, earliest_start: u64) -> Option<Container> {
        match self {
            Self::Fatbin => {
                let container = fatbin::read(at_match).ok()?.into_sound().ok()?;
                // Programs that write fatbins hold the signature as a constant, followed by zeros.
                (!container.images.is_empty()).then_some(container)
            }
            Self::Elf => bare::read_elf(at_match).ok(),
            Self::Bundle => bundle::read::plain(at_match).ok(),
            Self::CompressedBundle => bundle::read::compressed(at_match).ok(),
            Self::Offload => offload::read(at_match).ok(),
            Self::Zstd => bare::read_zstd(at_match),
            Self::Ptx => bare::read_ptx_string(at_match, earliest_start),
            Self::Wrapper | Self::PtxPlace => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    pub containers: Vec<Container>,
    /// What is surely device code, and cannot be read.
    pub damage: Vec<Error>,
    /// Where something that looks like a registration wrapper lies.
    pub wrappers: Vec<u64>,
    /// Where PTX may start.
    pub ptx: Vec<u64>,
}

impl Findings {
    /// Records a match. `claimed` is where the last container ends; the result is its new value.
    fn add(&mut self, pattern: Pattern, at_match: Extent<'_>, claimed: u64) -> u64 {
        if pattern == Pattern::Wrapper {
            self.wrappers.push(at_match.start);
        } else if pattern == Pattern::PtxPlace {
            self.ptx.push(at_match.start);
        } else if let Some(container) = pattern.read(at_match, claimed) {
            let end = container.offset + container.size;
            self.containers.push(container);
            return end;
        } else {
            self.damage.extend(pattern.damage(at_match));
        }
        claimed
    }
}

/// Adds what is sound in `extent` to `findings`.
pub(super) fn scan(
    extent: Extent<'_>,
    patterns: &[Pattern],
    findings: &mut Findings,
) -> Result<()> {
    let mut buffer = vec![0; extent.len().min(CHUNK_SIZE + OVERLAP) as usize];
    // Everything before this belongs to a container that was already found.
    let mut claimed = extent.start;
    for part in extent.file.stored_parts(extent.start..extent.end) {
        let mut position = claimed.max(part.start);
        while position < part.end {
            let chunk_size = (part.end - position).min(CHUNK_SIZE + OVERLAP);
            let chunk = &mut buffer[..chunk_size as usize];
            extent.file.read_into(position, chunk)?;

            for (distance, pattern) in matches(chunk, patterns) {
                let offset = position + distance;
                // A match in the overlap is found again in the next chunk.
                if offset >= claimed && distance < CHUNK_SIZE {
                    claimed = findings.add(pattern, extent.starting_at(offset), claimed);
                }
            }
            position = claimed.max(position + CHUNK_SIZE);
        }
    }
    Ok(())
}

static ANY_PATTERN: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let all = Pattern::USUAL.iter().chain(Pattern::DEEP);
    AhoCorasick::builder()
        // The default kind of search does not use vector instructions.
        .match_kind(MatchKind::LeftmostFirst)
        .build(all.map(|pattern| pattern.bytes()))
        .expect("the patterns are few and short")
});

/// False if no scan, however deep, has anything to look at in `bytes`.
pub(crate) fn has_any_pattern(bytes: &[u8]) -> bool {
    ANY_PATTERN.find(bytes).is_some()
}

/// Where each of `patterns` occurs in `chunk`, in order. Matches may overlap.
fn matches(chunk: &[u8], patterns: &[Pattern]) -> Vec<(u64, Pattern)> {
    let mut matches = Vec::new();
    let mut rest = Input::new(chunk);
    while let Some(found) = ANY_PATTERN.find(rest.clone()) {
        for &pattern in patterns {
            if chunk[found.start()..].starts_with(pattern.bytes()) {
                matches.push((found.start() as u64, pattern));
            }
        }
        rest.set_start(found.start() + 1);
    }
    matches
}

/// The parts of a file of `length` bytes that `covered` leaves out.
pub(super) fn gaps(mut covered: Vec<Range<u64>>, length: u64) -> Vec<Range<u64>> {
    covered.sort_by_key(|range| range.start);
    covered.push(length..length);
    let mut gaps = Vec::new();
    let mut position = 0;
    for range in covered {
        let gap_end = range.start.min(length);
        if gap_end >= position + SMALLEST_FIND {
            gaps.push(position..gap_end);
        }
        position = position.max(range.end);
    }
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wanted_patterns_match_and_they_come_in_order() {
        let chunk = [b".version", ZSTD_MAGIC, elf::MAGIC, b".version"].concat();
        assert_eq!(
            matches(&chunk, &[Pattern::Elf, Pattern::Ptx]),
            [(0, Pattern::Ptx), (12, Pattern::Elf), (16, Pattern::Ptx)]
        );
    }

    #[test]
    fn no_pattern_is_longer_than_the_longest() {
        for pattern in Pattern::USUAL.iter().chain(Pattern::DEEP) {
            assert!(pattern.bytes().len() as u64 <= LONGEST_PATTERN);
        }
    }

    #[test]
    fn gaps_skip_what_overlapping_ranges_cover() {
        assert_eq!(
            gaps(vec![300..400, 100..350, 404..500], 600),
            [0..100, 500..600]
        );
    }
}
