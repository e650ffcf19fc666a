//! A wheel or another zip archive with some members replaced, and its `RECORD` kept true.
//!
//! All other bytes are copied: what precedes the first member, extra fields, comments, the order of
//! the members, and those whose name a later one repeats. A zip library's writer would lose them.

mod headers;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use flate2::write::DeflateEncoder;
use zip::ZipReadOptions;
use zip::read::ZipFileEntry;

use super::remark::RemarkKind;
use super::scratch::Scratch;
use super::splice::{Edits, Splice};
use crate::error::{Error, Result};
use crate::input::zip::{all_entries, damaged_zip};
use crate::installed::{self, Fingerprint};
use crate::session::{Session, Weighed};
use crate::source::{Source, SourceReader};
use crate::{bytes, output};
use headers::{Content, DirectoryExtent, Header, Place};

const COPY_SIZE: usize = 256 << 10;
/// The memory that packing one member takes.
const PACKING_WEIGHT: u64 = 2 << 20;

pub(super) struct NewArchive {
    pub content: Splice,
    /// The indexes of the members that differ, in order.
    pub changed: Vec<usize>,
    pub remark: Option<RemarkKind>,
}

/// One record of the central directory.
struct Member {
    header: Header,
    /// The new content, packed.
    replacement: Option<Packed>,
}

struct Packed {
    data: Source,
    content: Content,
}

fn is_record(member: &str) -> bool {
    member.ends_with(".dist-info/RECORD") && member.matches('/').count() == 1
}

fn is_signature(member: &[u8]) -> bool {
    member.ends_with(b"/RECORD.jws") || member.ends_with(b"/RECORD.p7s")
}

/// The archive with `new_members`, which go by index.
pub(super) fn rebuild(
    session: &Session,
    source: &Source,
    mut new_members: BTreeMap<usize, Source>,
) -> Result<NewArchive> {
    let entries = all_entries(source)?;
    new_members.extend(new_records(source, &new_members)?);

    let mut members = Vec::new();
    let mut layout = Layout {
        source,
        prefix_size: 0,
        directory: 0..0,
    };
    for entry in &entries {
        let offset = entry.central_header_start();
        let header = Header::read(source, offset, Place::Central)?.ok_or_else(lost_header)?;
        if members.is_empty() {
            layout.prefix_size = entry.header_start().saturating_sub(header.local_offset());
            layout.directory.start = offset;
        }
        layout.directory.end = offset + header.len();
        members.push(Member {
            header,
            replacement: None,
        });
    }

    let jobs = new_members.iter().map(|(&index, content)| Job {
        index,
        content,
        is_deflated: !members[index].header.is_stored(),
    });
    for (index, packed) in pack_all(session, jobs.collect())? {
        members[index].replacement = Some(packed);
    }

    let is_signed = entries.iter().any(|entry| is_signature(entry.name_raw()));
    Ok(NewArchive {
        content: layout.assemble(members)?,
        changed: new_members.into_keys().collect(),
        remark: is_signed.then_some(RemarkKind::SignatureIsStale),
    })
}

fn lost_header() -> Error {
    Error::damaged("the zip archive is damaged: a member's header is not where it should be")
}

/// The new content of each `RECORD` that lists one of `new_members`.
fn new_records(
    source: &Source,
    new_members: &BTreeMap<usize, Source>,
) -> Result<Vec<(usize, Source)>> {
    let entries = all_entries(source)?;
    let names: Vec<_> = entries
        .iter()
        .map(|entry| bytes::text(entry.name_raw()))
        .collect();
    let mut fingerprints = HashMap::new();
    for (index, name) in names.iter().enumerate() {
        // Of two members with one name, the later is the one that gets installed.
        match new_members.get(&index) {
            Some(content) => fingerprints.insert(name.as_str(), Fingerprint::of(content)?),
            None => fingerprints.remove(name.as_str()),
        };
    }

    let mut records = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        if !is_record(&names[index]) {
            continue;
        }
        let mut old = Vec::new();
        unpack(source, entry, &mut old)?;
        let new = installed::updated_record(&old, &fingerprints);
        if new != old {
            records.push((index, Source::from_bytes(new)));
        }
    }
    Ok(records)
}

/// Reading a member to its end checks its CRC.
fn unpack(archive: &Source, entry: ZipFileEntry<'static>, output: &mut impl Write) -> Result<()> {
    let mut archive = SourceReader::new(archive);
    let member = entry.with_reader(&mut archive, ZipReadOptions::new());
    io::copy(&mut member.map_err(damaged_zip)?, output)?;
    Ok(())
}

/// A member that is to be packed.
struct Job<'a> {
    index: usize,
    content: &'a Source,
    is_deflated: bool,
}

/// Gives the results by index.
fn pack_all(session: &Session, jobs: Vec<Job<'_>>) -> Result<BTreeMap<usize, Packed>> {
    let mut scratch = Scratch::new()?;
    let mut ranges = BTreeMap::new();
    let mut contents = BTreeMap::new();
    let weighed = jobs.into_iter().map(|value| Weighed {
        value,
        bytes: PACKING_WEIGHT,
    });
    // A result holds a descriptor, so it weighs too.
    let work = |job: Job<'_>| Weighed {
        value: (job.index, pack(job.content, job.is_deflated)),
        bytes: PACKING_WEIGHT,
    };
    let flow = session.map(weighed, work, |(index, packed)| {
        let kept = packed.and_then(|packed| {
            contents.insert(index, packed.content);
            ranges.insert(index, scratch.append(&Splice::of(packed.data))?);
            Ok(())
        });
        kept.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    if let ControlFlow::Break(error) = flow {
        return Err(error);
    }
    let slices = scratch
        .slices(ranges)?
        .into_iter()
        .zip(contents.into_values());
    let packed = slices.map(|((index, data), content)| (index, Packed { data, content }));
    Ok(packed.collect())
}

fn pack(content: &Source, is_deflated: bool) -> Result<Packed> {
    let scratch = output::scratch_file()?;
    let crc = write_packed(content, is_deflated, &scratch).map_err(output::no_scratch_space)?;
    let data = Source::from_file(scratch)?;
    Ok(Packed {
        content: Content {
            is_deflated,
            crc,
            size: content.len(),
            packed_size: data.len(),
        },
        data,
    })
}

/// Gives the checksum.
fn write_packed(content: &Source, is_deflated: bool, file: &File) -> io::Result<u32> {
    let mut reader = flate2::CrcReader::new(content.reader());
    let mut writer = BufWriter::with_capacity(COPY_SIZE, file);
    if is_deflated {
        let mut encoder = DeflateEncoder::new(&mut writer, flate2::Compression::default());
        io::copy(&mut reader, &mut encoder)?;
        encoder.finish()?;
    } else {
        io::copy(&mut reader, &mut writer)?;
    }
    writer.flush()?;
    Ok(reader.crc().sum())
}

struct Layout<'a> {
    source: &'a Source,
    /// The offsets in the records count from here.
    prefix_size: u64,
    directory: std::ops::Range<u64>,
}

impl Layout<'_> {
    fn assemble(&self, mut members: Vec<Member>) -> Result<Splice> {
        let mut edits = Edits::default();
        let mut in_file_order: Vec<_> = members.iter_mut().collect();
        in_file_order.sort_by_key(|member| member.header.local_offset());
        let mut growth = 0;
        for member in in_file_order {
            let offset = member.header.local_offset();
            if growth != 0 {
                let moved = offset.saturating_add_signed(growth);
                member.header.set_local_offset(moved)?;
            }
            if let Some(packed) = member.replacement.take() {
                let start = self.prefix_size + offset;
                growth += self.replace(start, &mut member.header, packed, &mut edits)?;
            }
        }

        let mut rest = Vec::new();
        for member in &members {
            rest.extend(member.header.to_bytes());
        }
        let extent = DirectoryExtent {
            member_count: members.len() as u64,
            offset: (self.directory.start - self.prefix_size).saturating_add_signed(growth),
            size: rest.len() as u64,
        };
        let tail = self.source.peek(self.directory.end, self.source.len())?;
        rest.extend(headers::updated_tail(tail.into_owned(), &extent)?);
        let old_size = self.source.len() - self.directory.start;
        edits.replace(self.directory.start, old_size, Splice::from_bytes(rest));
        edits.apply(self.source)
    }

    /// Replaces the member whose local header is at `start`, and gives the bytes that this adds.
    fn replace(
        &self,
        start: u64,
        central: &mut Header,
        packed: Packed,
        edits: &mut Edits,
    ) -> Result<i64> {
        let mut local = Header::read(self.source, start, Place::Local)?.ok_or_else(lost_header)?;
        let data_end = start + local.len() + central.packed_size();
        let old_size = data_end + local.descriptor_size(central, self.source, data_end)? - start;

        local.set_content(packed.content)?;
        central.set_content(packed.content)?;
        let mut new = Splice::from_bytes(local.to_bytes());
        new.append(Splice::of(packed.data));
        let growth = new.len() as i64 - old_size as i64;
        edits.replace(start, old_size, new);
        Ok(growth)
    }
}

/// Fails unless every member's header can be found in `written`, and the `changed` ones unpack.
pub(super) fn read_back(written: &Source, changed: &[usize]) -> Result<()> {
    let check = || {
        for (index, entry) in all_entries(written)?.into_iter().enumerate() {
            let header = Header::read(written, entry.header_start(), Place::Local)?;
            header.ok_or_else(lost_header)?;
            if changed.binary_search(&index).is_ok() {
                unpack(written, entry, &mut io::sink())?;
            }
        }
        Ok(())
    };
    check().map_err(|error: Error| error.about("the result did not pass its check:"))
}
