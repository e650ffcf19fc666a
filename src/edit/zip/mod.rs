//! A wheel or another zip archive with some members replaced, and its `RECORD` kept true.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use zip::{ZipArchive, ZipWriter};

use super::remark::RemarkKind;
use crate::error::{Error, Result};
use crate::input::package::{damaged_zip, open_zip};
use crate::source::{Source, SourceReader};

const COPY_SIZE: usize = 256 << 10;

/// The hash and size columns of a `RECORD`.
struct Fingerprint {
    hash: String,
    size: u64,
}

fn cannot_write(cause: impl std::fmt::Display) -> Error {
    Error::io("the new archive cannot be written", cause)
}

fn is_record(member: &str) -> bool {
    member.ends_with(".dist-info/RECORD") && member.matches('/').count() == 1
}

fn is_signature(member: &str) -> bool {
    member.ends_with("/RECORD.jws") || member.ends_with("/RECORD.p7s")
}

/// Writes the archive with `new_members`, which go by index. Other members are copied still packed.
pub(super) fn write(
    source: &Source,
    new_members: &BTreeMap<usize, Source>,
    output: &File,
) -> Result<Option<RemarkKind>> {
    let mut archive = open_zip(source)?;
    let names: Vec<_> = archive
        .file_names_raw()
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect();
    // RECORD goes last, since it needs every other member's hash.
    let mut order: Vec<_> = (0..names.len()).collect();
    order.sort_by_key(|&index| is_record(&names[index]));

    let mut writer = ZipWriter::new(BufWriter::new(output));
    let mut changed = HashMap::new();
    for index in order {
        let name = names[index].as_str();
        let content = match new_members.get(&index) {
            Some(content) => content.clone(),
            None if is_record(name) && !changed.is_empty() => {
                updated_record(&mut archive, index, &changed)?
            }
            None => {
                writer
                    .raw_copy_file(archive.by_index_raw(index).map_err(damaged_zip)?)
                    .map_err(cannot_write)?;
                continue;
            }
        };
        let options = archive.by_index_raw(index).map_err(damaged_zip)?.options();
        let needs_zip64 = content.len() >= u64::from(u32::MAX);
        writer
            .start_file(name, options.large_file(needs_zip64))
            .map_err(cannot_write)?;
        changed.insert(name, copy(&content, &mut writer).map_err(cannot_write)?);
    }
    writer
        .finish()
        .map_err(cannot_write)?
        .flush()
        .map_err(cannot_write)?;
    read_back(output, &changed)?;

    let has_stale_signature = !changed.is_empty() && names.iter().any(|name| is_signature(name));
    Ok(has_stale_signature.then_some(RemarkKind::SignatureIsStale))
}

fn copy(content: &Source, output: &mut impl Write) -> io::Result<Fingerprint> {
    let mut reader = content.reader();
    let mut hash = Sha256::new();
    let mut buffer = vec![0; COPY_SIZE];
    while let count @ 1.. = reader.read(&mut buffer)? {
        hash.update(&buffer[..count]);
        output.write_all(&buffer[..count])?;
    }
    Ok(Fingerprint {
        hash: format!("sha256={}", URL_SAFE_NO_PAD.encode(hash.finalize())),
        size: content.len(),
    })
}

fn updated_record(
    archive: &mut ZipArchive<SourceReader>,
    index: usize,
    changed: &HashMap<&str, Fingerprint>,
) -> Result<Source> {
    let record = archive.by_index(index).map_err(damaged_zip)?;
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(record);
    let mut writer = csv::WriterBuilder::new()
        .flexible(true)
        .from_writer(Vec::new());
    for row in reader.records() {
        let row = row.map_err(|error| {
            Error::damaged(format!("the wheel's RECORD cannot be read: {error}"))
        })?;
        let member = row.get(0).unwrap_or_default();
        let written = match changed.get(member) {
            Some(Fingerprint { hash, size }) => {
                writer.write_record([member, hash, &size.to_string()])
            }
            None => writer.write_record(&row),
        };
        written.map_err(cannot_write)?;
    }
    Ok(Source::from_bytes(
        writer.into_inner().map_err(cannot_write)?,
    ))
}

/// Reading a member to its end checks its CRC.
fn read_back(output: &File, changed: &HashMap<&str, Fingerprint>) -> Result<()> {
    let mut archive = open_zip(&Source::from_file(output.try_clone()?)?)?;
    for (name, fingerprint) in changed {
        let mut member = archive.by_name(name).map_err(cannot_write)?;
        if io::copy(&mut member, &mut io::sink()).map_err(cannot_write)? != fingerprint.size {
            return Err(cannot_write(format!("{name} was cut short")));
        }
    }
    Ok(())
}
