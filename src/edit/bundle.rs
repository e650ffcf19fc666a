//! The bytes of one HIP bundle after its plan.

use super::container::{NewContainer, planned_images};
use super::plan::{Action, EditPlan, NewImage};
use super::remark::RemarkKind;
use super::splice::Splice;
use super::verify::ExpectedImage;
use crate::codec::Compression;
use crate::container::Container;
use crate::container::bundle::write::{self, BundleEntry, DEFAULT_COMPRESSED_VERSION, Encoding};
use crate::container::bundle::{ALIGNMENT, Envelope};
use crate::error::Result;
use crate::host::{HostFile, HostKind};

/// Slow, so it is tried only when the usual level does not beat the bundle's first writer.
const STRONG_ZSTD_LEVEL: i32 = 19;

/// `None` when nothing would change.
pub(super) fn rewrite(
    host: &HostFile,
    container: &Container,
    envelope: &Envelope,
    plan: &EditPlan,
    remarks: &mut Vec<RemarkKind>,
) -> Result<Option<NewContainer>> {
    let encoding = encoding(container, envelope, plan);
    let is_newly_compressed = encoding.is_some() && envelope.compressed_version.is_none();
    if !plan.changes_images() && !is_newly_compressed {
        return Ok(None);
    }

    let mut content = plain_bundle(host, container, envelope, plan)?;
    if let Some(encoding) = encoding {
        content = compress(&content, encoding, container.size)?;
    }
    let mut remark = None;
    let is_kept = content.len() > container.size && plan.new_images().next().is_none();
    if is_kept && plan.changes_images() {
        remark = Some(RemarkKind::BundleKept);
    } else if !is_kept && is_newly_compressed && host.kind() != HostKind::Containers {
        remark = Some(RemarkKind::BundleCompressed);
    }
    remarks.extend(remark.filter(|remark| !remarks.contains(remark)));
    if is_kept {
        return Ok(None);
    }
    let images = planned_images(container, plan).map(ExpectedImage::as_it_is);
    Ok(Some(NewContainer {
        content,
        images: images.collect(),
    }))
}

/// A compressed bundle keeps its version and its codec, which its runtime is known to read.
fn encoding(container: &Container, envelope: &Envelope, plan: &EditPlan) -> Option<Encoding> {
    if let Some(version) = envelope.compressed_version {
        let mut encoding = Encoding::zstd(version);
        if let Some(image) = container.images.first() {
            encoding.compression = image.compression();
        }
        return Some(encoding);
    }
    let asks_to_compress = |action: &Action| match action {
        Action::Recompress(compression) => *compression != Compression::None,
        _ => false,
    };
    let is_to_compress = plan.changes.values().any(asks_to_compress)
        || plan
            .new_images()
            .any(|new| new.compression != Compression::None);
    is_to_compress.then_some(Encoding::zstd(DEFAULT_COMPRESSED_VERSION))
}

/// Images that are stored plain are not read, only referred to.
fn plain_bundle(
    host: &HostFile,
    container: &Container,
    envelope: &Envelope,
    plan: &EditPlan,
) -> Result<Splice> {
    let mut entries = Vec::new();
    for (index, (id, image)) in envelope.ids.iter().zip(&container.images).enumerate() {
        match plan.action(index) {
            Action::Keep | Action::Recompress(_) => {
                let content = match image.compression() {
                    Compression::None => {
                        Splice::of(host.source().slice(image.offset(), image.size())?)
                    }
                    _ => Splice::from_bytes(image.decode()?),
                };
                entries.push((id.clone(), content));
            }
            Action::Replace(new) => entries.push(new_entry(new)?),
            Action::Remove => {}
        }
    }
    for new in &plan.additions {
        entries.push(new_entry(new)?);
    }

    let sizes: Vec<_> = entries
        .iter()
        .map(|(id, content)| (id.as_str(), content.len()))
        .collect();
    let mut bundle = Splice::from_bytes(write::directory(envelope.host_id.as_deref(), &sizes));
    for (_, content) in entries {
        bundle.pad_to(bundle.len().next_multiple_of(ALIGNMENT));
        bundle.append(content);
    }
    Ok(bundle)
}

fn new_entry(new: &NewImage) -> Result<(String, Splice)> {
    let entry = BundleEntry::for_hip(&new.image.label, new.image.decode()?)
        .map_err(|error| error.about("cannot take an image that"))?;
    Ok((entry.id, Splice::from_bytes(entry.content)))
}

fn compress(bundle: &Splice, mut encoding: Encoding, old_size: u64) -> Result<Splice> {
    let mut plain = Vec::new();
    bundle.write_to(&mut plain)?;
    let mut compressed = encoding.compress(&plain)?;
    if compressed.len() as u64 > old_size {
        encoding.zstd_level = STRONG_ZSTD_LEVEL;
        compressed = encoding.compress(&plain)?;
    }
    Ok(Splice::from_bytes(compressed))
}
