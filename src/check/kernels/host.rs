//! The names of kernels that a host file holds.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, Match};
use object::elf::{SHT_SYMTAB, SymbolType};

use crate::bytes;
use crate::check::Finding;
use crate::elf::{self, Elf};
use crate::error::{Error, Result};
use crate::host::{HostFile, HostKind};
use crate::input::{Binary, Task};
use crate::source::Source;

const BYTES_PER_READ: u64 = 1 << 20;
/// Longer than any name that a compiler has been seen to make.
const LONGEST_SYMBOL: u64 = 1 << 20;

pub(super) fn searcher<P: AsRef<[u8]>>(
    needles: impl IntoIterator<Item = P>,
) -> Result<AhoCorasick> {
    AhoCorasick::new(needles)
        .map_err(|error| Error::unsupported(format!("has too many names to search for: {error}")))
}

/// Those of `findings` whose kernel the host names, as it must to register it with the driver.
///
/// A file that is only containers has no host. Any program may then ask for any kernel in it.
pub(super) fn those_named(
    task: &Task<'_>,
    binary: &Binary,
    mut findings: Vec<Finding>,
) -> Vec<Finding> {
    let has_no_host = binary
        .files()
        .iter()
        .any(|file| file.host().kind() == HostKind::Containers);
    if findings.is_empty() || has_no_host {
        return findings;
    }
    let names: BTreeSet<_> = findings
        .iter()
        .map(|finding| finding.kernel().to_owned())
        .collect();
    let names: Vec<_> = names.into_iter().collect();
    let named = task.ok_or_report(binary.location(), named_in(binary, &names));
    findings.retain(|finding| {
        named
            .as_ref()
            .is_some_and(|named| named.contains(finding.kernel()))
    });
    findings
}

fn named_in<'a>(binary: &Binary, names: &'a [String]) -> Result<HashSet<&'a str>> {
    let searcher = searcher(names.iter().map(|name| format!("{name}\0")))?;
    let mut named = HashSet::new();
    for file in binary.files() {
        let host = file.host();
        for range in outside_containers(host) {
            search(host.source(), range, &searcher, |_, found| {
                named.insert(names[found.pattern()].as_str());
            })?;
        }
    }
    Ok(named)
}

fn outside_containers(host: &HostFile) -> Vec<Range<u64>> {
    let mut containers: Vec<_> = host.containers().iter().collect();
    containers.sort_by_key(|container| container.offset);
    let mut ranges = Vec::new();
    let mut start = 0;
    for container in containers {
        ranges.push(start..container.offset);
        start = start.max(container.offset.saturating_add(container.size));
    }
    ranges.push(start..host.source().len());
    ranges
}

/// Visits each match with its offset in the file. One that lies between two reads may come twice.
fn search(
    source: &Source,
    range: Range<u64>,
    searcher: &AhoCorasick,
    mut visit: impl FnMut(u64, Match),
) -> Result<()> {
    let overlap = searcher.max_pattern_len() as u64;
    for start in range.clone().step_by(BYTES_PER_READ as usize) {
        let part = source.peek(start, (BYTES_PER_READ + overlap).min(range.end - start))?;
        for found in searcher.find_overlapping_iter(&*part) {
            visit(start + found.start() as u64, found);
        }
    }
    Ok(())
}

/// The symbols of these kinds in an unstripped ELF file's symbol table whose names hold what `searcher` finds.
pub(super) fn symbols_matching(
    host: &HostFile,
    kinds: &[SymbolType],
    searcher: &AhoCorasick,
) -> Result<Vec<String>> {
    let source = host.source();
    if !source.peek(0, elf::HEADER_SIZE)?.starts_with(elf::MAGIC) {
        return Ok(Vec::new());
    }
    let elf = Elf::parse(source)?;
    let Some(table) = elf.section_of_kind(SHT_SYMTAB) else {
        return Ok(Vec::new());
    };
    let Some(strings) = elf.linked_section(table) else {
        return Ok(Vec::new());
    };

    let mut matches = BTreeSet::new();
    let range = strings.offset
        ..strings
            .offset
            .saturating_add(strings.size)
            .min(source.len());
    search(source, range, searcher, |offset, _| {
        matches.insert(offset);
    })?;
    if matches.is_empty() {
        return Ok(Vec::new());
    }
    let mut starts = BTreeSet::new();
    elf.each_symbol(source, table, |_, symbol| {
        if kinds.contains(&symbol.kind) && symbol.is_defined() {
            starts.insert(strings.offset.saturating_add(symbol.name.into()));
        }
    })?;

    let nearest_starts: BTreeSet<_> = matches
        .into_iter()
        .filter_map(|offset| starts.range(..=offset).next_back())
        .collect();
    let mut names = Vec::new();
    for &start in nearest_starts {
        if let Some(length) = source.string_length(start, LONGEST_SYMBOL)? {
            let name = bytes::text(&source.read(start, length)?);
            // The match may have been in the name of another kind of symbol that follows.
            if searcher.is_match(&name) {
                names.push(name);
            }
        }
    }
    Ok(names)
}
