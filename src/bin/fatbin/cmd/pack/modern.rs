//! Packing NVIDIA images into fatbin containers.

use anyhow::{Result, anyhow, bail};
use fatbinkit::internal::MinDriver;
use fatbinkit::internal::fatbin_write::{self, DEFAULT_LEVEL, EntryBuilder, Origin};
use fatbinkit::{Compression, Container, HostFile, Kind, ReadOptions, Source};

use super::{Codec, Inputs, Options};
use crate::context::Context;
use crate::reach;

/// The containers back to back, and what the codec does to the oldest driver.
pub(super) fn fatbins(
    cx: &Context,
    inputs: &Inputs,
    options: &Options,
) -> Result<(Vec<u8>, Option<String>)> {
    let mut groups = inputs
        .containers
        .iter()
        .map(|(file, container)| converted(cx, file, container))
        .collect::<Result<Vec<_>>>()?;
    if !inputs.loose.is_empty() {
        groups.insert(inputs.loose_position, loose(inputs, options)?);
    }
    let write = |compression| -> Result<Vec<u8>> {
        let container = |drafts: &Vec<EntryBuilder>| {
            fatbin_write::container(
                drafts
                    .iter()
                    .map(|draft| draft.clone().compress(compression, DEFAULT_LEVEL))
                    .collect::<Result<_, _>>()?,
            )
        };
        Ok(groups
            .iter()
            .map(container)
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    };
    // The floor of the code itself is that of the LZ4 form, which every driver reads.
    let portable = write(Compression::Lz4)?;
    let read_back = HostFile::read(
        Source::from_bytes(portable.clone()),
        &ReadOptions::default().max_image_size(u64::MAX),
    );
    let floors = read_back
        .containers()
        .iter()
        .map(reach::oldest_floor)
        .collect::<Result<Vec<_>, _>>()?;
    let code_floor = floors.into_iter().flatten().min();
    let zstd_is_free = code_floor.is_some_and(|floor| floor >= MinDriver::zstd());
    Ok(match options.compress {
        Codec::None => (write(Compression::None)?, None),
        Codec::Lz4 => (portable, None),
        Codec::Auto if !zstd_is_free => (
            portable,
            Some(format!(
                "; lz4, because zstd would raise that to {}",
                MinDriver::zstd().driver(false)
            )),
        ),
        Codec::Auto | Codec::Zstd => {
            let raised = code_floor
                .filter(|_| !zstd_is_free)
                .map(|floor| format!("; zstd raised it from {}", floor.driver(false)));
            (write(Compression::Zstd)?, raised)
        }
    })
}

fn loose(inputs: &Inputs, options: &Options) -> Result<Vec<EntryBuilder>> {
    let mut drafts = Vec::new();
    for loose in &inputs.loose {
        let ptxas_options = options
            .usage_mode
            .as_deref()
            .filter(|_| loose.image.kind() == Kind::Ptx)
            .unwrap_or_default();
        let origin = Origin {
            identifier: options.ident.as_deref().unwrap_or_default().as_bytes(),
            options: ptxas_options.as_bytes(),
            ..Origin::default()
        };
        let draft = match loose.image.entry() {
            Some(_) => EntryBuilder::from_image(&loose.image),
            None => loose
                .image
                .decode()
                .and_then(|content| EntryBuilder::from_content(content, loose.label, origin)),
        };
        drafts.push(draft.map_err(|error| anyhow!("{} {error}", loose.file))?);
    }
    if let Some((first, second, label)) = fatbin_write::find_twins(&drafts) {
        let (first, second) = (&inputs.loose[first].file, &inputs.loose[second].file);
        bail!(
            "{first} and {second} are both {label}, and the driver would only ever take one; link them, or pack them apart"
        );
    }
    Ok(drafts)
}

fn converted(cx: &Context, file: &str, container: &Container) -> Result<Vec<EntryBuilder>> {
    let descriptor = container.descriptor();
    let mut drafts = Vec::new();
    for image in container.images() {
        let label = image.arch().unwrap_or_default();
        // Only a text cubin has no version.
        if image.kind() == Kind::Debug || (image.kind() == Kind::Cubin && image.version().is_none())
        {
            cx.note(format!(
                "{file}: the {label} {} is left out, since a fatbin cannot hold it",
                if image.kind() == Kind::Debug {
                    "debug entry"
                } else {
                    "text cubin"
                }
            ));
            continue;
        }
        let draft = match descriptor {
            None => EntryBuilder::from_image(image),
            Some(descriptor) => {
                let options = descriptor
                    .usage_mode
                    .as_deref()
                    .filter(|_| image.kind() == Kind::Ptx)
                    .unwrap_or_default();
                let origin = Origin {
                    identifier: descriptor.ident.as_deref().unwrap_or_default().as_bytes(),
                    options: options.as_bytes(),
                    ..Origin::default()
                };
                image
                    .decode()
                    .and_then(|content| EntryBuilder::from_content(content, image.sm(), origin))
            }
        };
        drafts.push(draft.map_err(|error| anyhow!("{file}: the {label} image {error}"))?);
    }
    if drafts.is_empty() && descriptor.is_some() {
        bail!(
            "{file}: its legacy descriptor has neither PTX nor an ELF cubin, so a fatbin can hold none of it"
        );
    }
    if let Some((_, _, label)) = fatbin_write::find_twins(&drafts) {
        bail!(
            "{file}: the container at {:#x} has two {label} images, and the driver would only ever take one",
            container.offset()
        );
    }
    Ok(drafts)
}
