//! One container with fewer images.

use super::splice::Splice;
use crate::codec::Compression;
use crate::container::fatbin::Group;
use crate::container::fatbin_write::{self, DEFAULT_LEVEL, EntryBuilder};
use crate::container::image::Image;
use crate::container::{Container, Detail, bundle};
use crate::error::{Error, Result};
use crate::source::Source;

/// The container with only the images in `keeps`, in their order. `None` when nothing would change.
pub(super) fn rewrite(
    file: &Source,
    container: &Container,
    keeps: &[bool],
    compress: Option<Compression>,
) -> Result<Option<Splice>> {
    let drops_any = keeps.contains(&false);
    match &container.detail {
        Detail::Fatbin { groups } => {
            let (entries, recompressed) = entries(file, container, groups, keeps, compress)?;
            let mut rewritten = Splice::from_bytes(fatbin_write::header(entries.len())?);
            rewritten.append(entries);
            Ok((drops_any || recompressed).then_some(rewritten))
        }
        Detail::Bundle(envelope)
            if drops_any || (compress.is_some() && envelope.compressed_version.is_none()) =>
        {
            let kept = envelope
                .ids
                .iter()
                .zip(&container.images)
                .zip(keeps)
                .filter(|(_, keep)| **keep);
            let entries = kept
                .map(|((id, image), _)| Ok((id.clone(), image.decode()?)))
                .collect::<Result<Vec<_>>>()?;
            let plain = bundle::write(envelope.host_id.as_deref(), &entries);
            let version = envelope.compressed_version.or(compress.map(|_| 2));
            Ok(Some(Splice::from_bytes(match version {
                Some(version) => bundle::compress(&plain, version)?,
                None => plain,
            })))
        }
        _ if drops_any => Err(Error::at(
            container.offset,
            format!(
                "holds a container of format {}, which cannot be pruned",
                container.format.name()
            ),
        )),
        _ => Ok(None),
    }
}

/// The kept entries, and whether any was compressed anew.
fn entries(
    file: &Source,
    container: &Container,
    groups: &[Group],
    keeps: &[bool],
    compress: Option<Compression>,
) -> Result<(Splice, bool)> {
    let (mut entries, mut recompressed) = (Splice::default(), false);
    for (index, image) in container.images.iter().enumerate() {
        if image.is_grouped() {
            if let Some(group) = Group::starting_at(groups, index) {
                entries.append(regroup(
                    file,
                    group,
                    &container.images[group.members.clone()],
                    &keeps[group.members.clone()],
                )?);
            }
        } else if let (true, Some(entry)) = (keeps[index], &image.entry) {
            let original = file.slice(
                image.offset() - entry.0.len() as u64,
                entry.0.len() as u64 + entry.payload_size(),
            )?;
            let codec = compress.filter(|&codec| {
                codec != image.compression()
                    && super::keep::is_modelled(image.kind)
                    && image.is_decodable()
            });
            let packed = codec
                .map(|codec| EntryBuilder::from_image(image)?.compress(codec, DEFAULT_LEVEL))
                .transpose()?
                .map(EntryBuilder::into_bytes);
            let packed = packed.filter(|bytes| (bytes.len() as u64) < original.len());
            recompressed |= packed.is_some();
            entries.append(packed.map_or_else(|| Splice::of(original), Splice::from_bytes));
        }
    }
    Ok((entries, recompressed))
}

/// Kept members stay in a group. Outside one, older drivers would start to see them.
fn regroup(file: &Source, group: &Group, members: &[Image], keeps: &[bool]) -> Result<Splice> {
    let header_size = group.entry.0.len() as u64;
    let original = Splice::of(file.slice(
        members[0].offset() - header_size,
        header_size + group.entry.payload_size(),
    )?);
    if !keeps.contains(&true) {
        return Ok(Splice::default());
    }
    if !keeps.contains(&false) || !members[0].is_decodable() {
        return Ok(original);
    }
    let kept = members
        .iter()
        .zip(keeps)
        .filter(|(_, keep)| **keep)
        .map(|(image, _)| EntryBuilder::from_image(image));
    let smaller = EntryBuilder::group(kept.collect::<Result<_>>()?, &group.entry)
        .compress(members[0].compression(), DEFAULT_LEVEL)?
        .into_bytes();
    Ok(if (smaller.len() as u64) < original.len() {
        Splice::from_bytes(smaller)
    } else {
        original
    })
}
