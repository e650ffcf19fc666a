//! A new image as its container will store it.

use super::incoming::{Incoming, is_for_linker};
use crate::codec::Compression;
use crate::container::fatbin::EntryHeader;
use crate::container::fatbin::write::{EntryBuilder, Origin};
use crate::container::{Container, Format, Image};
use crate::error::{Error, Result};
use crate::module::Kind;

/// What nvcc records with the PTX of separately compiled code.
const RELOCATABLE_OPTIONS: &[u8] = b"--compile-only";

/// An image that is ready for a plan.
pub(super) struct Entry {
    pub image: Image,
    pub compression: Compression,
}

impl Entry {
    /// `replaced` is the image of `container` whose place it takes. An error is about the new image.
    pub fn new(
        incoming: &Incoming,
        container: &Container,
        replaced: Option<&Image>,
        compression: Option<Compression>,
    ) -> Result<Self> {
        if container.format() == Format::OffloadBundle {
            // A bundle is compressed as a whole, and stays so if it is.
            return Ok(Self {
                image: incoming.image.clone(),
                compression: compression.unwrap_or(Compression::None),
            });
        }

        let mut alike: Vec<_> = container.images().iter().collect();
        alike.retain(|image| image.kind() == incoming.label.kind && !image.is_link_input());
        if let Some(replaced) = replaced {
            alike = vec![replaced];
        }
        let entry = if incoming.image.is_decodable() {
            labelled_entry(incoming, container, replaced, alike.last().copied())?
        } else {
            EntryBuilder::from_image(&incoming.image)?
        };
        let compression = compression.unwrap_or_else(|| usual_compression(&alike));
        let image = entry.compress(compression)?.into_image()?;
        Ok(Self {
            compression: image.compression(),
            image,
        })
    }
}

/// An entry with the container's identifier, and the options of `alike`, which is of its kind.
fn labelled_entry(
    incoming: &Incoming,
    container: &Container,
    replaced: Option<&Image>,
    alike: Option<&Image>,
) -> Result<EntryBuilder> {
    let own_header = incoming.image.entry();
    let model = alike.or(container.images().first()).and_then(Image::entry);
    let mut origin = model
        .or(own_header)
        .map(Origin::shared_with)
        .unwrap_or_default();
    if alike.is_none() {
        origin.options = match own_header.and_then(EntryHeader::options) {
            Some(options) => options,
            None if incoming.label.kind == Kind::Ptx && is_for_linker(container)? => {
                RELOCATABLE_OPTIONS
            }
            None => &[],
        };
    }
    // The content clears this flag if it must.
    origin.flags |= EntryHeader::IS_64_BIT;

    let target = replaced.and_then(Image::sm).or(incoming.stated);
    let entry = EntryBuilder::from_content(incoming.image.decode()?, target, origin)?;
    let bits = |header: &EntryHeader| match header.has_flag(EntryHeader::IS_64_BIT) {
        true => 64,
        false => 32,
    };
    match model.map(bits) {
        Some(theirs) if theirs != bits(entry.header()) => Err(Error::invalid(format!(
            "is {}-bit code, and the container's is {theirs}-bit",
            bits(entry.header())
        ))),
        _ => Ok(entry),
    }
}

/// The codec that the images share. If they share none, LZ4, which every driver reads.
fn usual_compression(alike: &[&Image]) -> Compression {
    let is_shared = |codec| !alike.is_empty() && alike.iter().all(|it| it.compression() == codec);
    let mut codecs = [Compression::None, Compression::Zstd].into_iter();
    codecs
        .find(|&codec| is_shared(codec))
        .unwrap_or(Compression::Lz4)
}
