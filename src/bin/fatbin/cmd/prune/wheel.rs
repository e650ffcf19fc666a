//! Pruning the members of a wheel or another zip archive, and keeping its RECORD true.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Read, Write};

use anyhow::{Context as _, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fatbinkit::Source;
use sha2::{Digest, Sha256};

use super::{Pruner, confirm};
use crate::input::packed::{ArchiveFormat, open_zip};
use crate::input::spool::{Budget, spool};

pub(super) fn prune(
    pruner: &mut Pruner<'_>,
    name: &str,
    source: &Source,
    output: &mut File,
) -> Result<()> {
    let cx = pruner.cx;
    let mut archive = open_zip(source).with_context(|| name.to_owned())?;
    let names: Vec<String> = archive
        .file_names_raw()
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect();
    let is_record =
        |member: &str| member.ends_with(".dist-info/RECORD") && member.matches('/').count() == 1;
    let mut order: Vec<usize> = (0..names.len()).collect();
    // RECORD needs every other member's hash.
    order.sort_by_key(|&index| is_record(&names[index]));
    let budget = Budget::new(cx.input.max_unpacked_size);
    let (mut writer, mut changed) = (
        zip::ZipWriter::new(BufWriter::new(&mut *output)),
        HashMap::new(),
    );
    for index in order {
        let (member, full_name) = (&names[index], format!("{name}!{}", names[index]));
        cx.out.progress(&full_name);
        let mut entry = archive.by_index(index).with_context(|| full_name.clone())?;
        let settings = entry
            .options()
            .large_file(entry.size() >= u64::from(u32::MAX));
        let content = spool(&mut entry, Some(&budget)).with_context(|| full_name.clone())?;
        drop(entry);
        let replacement = match is_record(member) {
            true if !changed.is_empty() => {
                Some(Source::from_bytes(updated_record(&content, &changed)?))
            }
            true => None,
            false => pruned_member(pruner, &full_name, &content)?,
        };
        let Some(replacement) = replacement else {
            writer
                .raw_copy_file(archive.by_index_raw(index)?)
                .context("cannot write the wheel")?;
            continue;
        };
        writer.start_file(member, settings)?;
        let (mut reader, mut hash, mut buffer) =
            (replacement.reader(), Sha256::new(), vec![0; 256 << 10]);
        while let count @ 1.. = reader.read(&mut buffer)? {
            hash.update(&buffer[..count]);
            writer
                .write_all(&buffer[..count])
                .context("cannot write the wheel")?;
        }
        changed.insert(
            member.clone(),
            [
                format!("sha256={}", URL_SAFE_NO_PAD.encode(hash.finalize())),
                replacement.len().to_string(),
            ],
        );
    }
    writer
        .finish()
        .context("cannot write the wheel")?
        .flush()
        .context("cannot write the wheel")?;
    if !changed.is_empty()
        && names
            .iter()
            .any(|member| member.ends_with("/RECORD.jws") || member.ends_with("/RECORD.p7s"))
    {
        cx.note("the wheel's signature no longer matches its RECORD; sign it again");
    }
    // Reading a member to its end checks its CRC.
    let mut written = open_zip(&Source::from_file(output.try_clone()?)?)?;
    for (member, [_, size]) in &changed {
        ensure!(
            std::io::copy(&mut written.by_name(member)?, &mut std::io::sink())?.to_string()
                == *size,
            "{member} was not written whole"
        );
    }
    Ok(())
}

fn pruned_member(pruner: &mut Pruner<'_>, name: &str, content: &Source) -> Result<Option<Source>> {
    if ArchiveFormat::of(&content.read(0, content.len().min(1024))?).is_some() {
        pruner.cx.note(format!(
            "{name} is an archive inside the archive, and was left alone"
        ));
        return Ok(None);
    }
    let (hosts, Some(pruned)) = pruner.prune(name, content)? else {
        return Ok(None);
    };
    let mut file = tempfile::tempfile()?;
    pruned
        .write_to(&mut file)
        .context("cannot write a temporary file")?;
    let pruned = Source::from_file(file)?;
    confirm::same_selection(pruner.cx, &pruner.plan, &hosts, &pruned)?;
    Ok(Some(pruned))
}

/// `changed` gives the hash and size columns by member name.
fn updated_record(record: &Source, changed: &HashMap<String, [String; 2]>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new()
        .flexible(true)
        .from_writer(Vec::new());
    for row in csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(record.reader())
        .records()
    {
        let row = row.context("the wheel's RECORD cannot be read")?;
        match row.get(0).and_then(|member| changed.get_key_value(member)) {
            Some((member, [hash, size])) => writer.write_record([member, hash, size])?,
            None => writer.write_record(&row)?,
        }
    }
    Ok(writer.into_inner()?)
}
