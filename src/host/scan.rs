//! Searching the bytes that no known section explains.

use std::ops::Range;

use memchr::memmem::Finder;

use super::wrappers;
use crate::codec::ZSTD_MAGIC;
use crate::container::{Container, bare, bundle, fatbin, offload};
use crate::elf;
use crate::error::Result;
use crate::source::Source;

/// Small enough to stay in the processor's cache while each pattern is searched for.
const CHUNK_SIZE: u64 = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pattern {
    Fatbin,
    Elf,
    Bundle,
    CompressedBundle,
    Offload,
    Wrapper,
    Zstd,
    Ptx,
}

pub(super) const USUAL: &[Pattern] = &[
    Pattern::Fatbin,
    Pattern::Elf,
    Pattern::Bundle,
    Pattern::CompressedBundle,
    Pattern::Offload,
    Pattern::Wrapper,
];
pub(super) const DEEP: &[Pattern] = &[Pattern::Zstd, Pattern::Ptx];

impl Pattern {
    fn bytes(self) -> &'static [u8] {
        match self {
            Self::Fatbin => fatbin::SIGNATURE,
            Self::Elf => elf::MAGIC,
            Self::Bundle => bundle::MAGIC,
            Self::CompressedBundle => bundle::COMPRESSED_MAGIC,
            Self::Offload => offload::MAGIC,
            Self::Wrapper => &wrappers::CUDA_MAGIC,
            Self::Zstd => ZSTD_MAGIC,
            Self::Ptx => b".version",
        }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    pub containers: Vec<Container>,
    /// Where something that looks like a registration wrapper lies.
    pub wrappers: Vec<u64>,
}

/// Finds what is sound in `span`. A candidate that does not read cleanly is a coincidence, not damage.
pub(super) fn scan(
    file: &Source,
    span: Range<u64>,
    patterns: &[Pattern],
    limit: u64,
    findings: &mut Findings,
) -> Result<()> {
    let finders: Vec<_> = patterns
        .iter()
        .map(|&pattern| (pattern, Finder::new(pattern.bytes())))
        .collect();
    let overlap = bundle::MAGIC.len() as u64;
    let mut buffer = vec![0; (span.end - span.start).min(CHUNK_SIZE + overlap) as usize];
    // Everything before `claimed` belongs to a container that was already found.
    let (mut position, mut claimed) = (span.start, span.start);
    while position < span.end {
        let chunk = &mut buffer[..(span.end - position).min(CHUNK_SIZE + overlap) as usize];
        file.read_into(position, chunk)?;
        let mut hits = Vec::new();
        for (pattern, finder) in &finders {
            hits.extend(
                finder
                    .find_iter(chunk)
                    .filter(|&at| (at as u64) < CHUNK_SIZE)
                    .map(|at| (position + at as u64, *pattern)),
            );
        }
        hits.sort_unstable();
        for (offset, pattern) in hits {
            let found = match pattern {
                _ if offset < claimed => None,
                Pattern::Fatbin => {
                    let sound = fatbin::read(file, offset, span.end, limit)
                        .ok()
                        .filter(|read| read.damage.is_none());
                    // Programs that write fatbins hold the signature as a constant, followed by zeros.
                    sound
                        .map(|read| read.container)
                        .filter(|container| !container.images.is_empty())
                }
                Pattern::Elf => bare::read_elf(file, offset, span.end, limit).ok(),
                Pattern::Bundle => bundle::read(file, offset, span.end, limit).ok(),
                Pattern::CompressedBundle => {
                    bundle::read_compressed(file, offset, span.end, limit).ok()
                }
                Pattern::Offload => offload::read(file, offset, span.end, limit).ok(),
                Pattern::Zstd => bare::read_zstd(file, offset, limit),
                Pattern::Ptx => bare::read_ptx_string(file, offset, claimed, limit),
                Pattern::Wrapper => {
                    findings.wrappers.push(offset);
                    None
                }
            };
            if let Some(container) = found {
                claimed = container.offset + container.size;
                findings.containers.push(container);
            }
        }
        position = claimed.max(position + CHUNK_SIZE);
    }
    Ok(())
}

/// The parts of a file of `length` bytes that `covered` leaves out.
pub(super) fn gaps(mut covered: Vec<Range<u64>>, length: u64) -> Vec<Range<u64>> {
    covered.sort_by_key(|range| range.start);
    let (mut gaps, mut position) = (Vec::new(), 0);
    for range in covered.into_iter().chain(std::iter::once(length..length)) {
        // Nothing that is searched for is shorter than this.
        if range.start.min(length) >= position + 16 {
            gaps.push(position..range.start.min(length));
        }
        position = position.max(range.end);
    }
    gaps
}
