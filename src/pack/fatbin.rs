//! Packing NVIDIA images into fatbin containers.

use super::inputs::{Inputs, Loose, Unit};
use super::{CodecEffect, Options, Report, oldest_driver, read_back};
use crate::arch::{MinDriver, Sm};
use crate::codec::Compression;
use crate::container::fatbin::write::{EntryBuilder, Origin, Twins, find_twins, write_compressed};
use crate::container::{Container, Image};
use crate::error::{Error, Result};
use crate::input::Task;
use crate::location::Location;
use crate::module::Kind;

/// The containers, back to back.
pub(super) fn write(
    task: &Task<'_>,
    inputs: &Inputs,
    options: &Options,
    report: &mut Report,
) -> Result<Vec<u8>> {
    let mut containers = Vec::new();
    for unit in &inputs.units {
        containers.push(match unit {
            Unit::Loose(images) => loose_entries(images, options)?,
            Unit::Container(location, container) => converted_entries(location, container, report)
                .map_err(|error| error.in_file(location))?,
        });
    }
    if let Some(compression) = options.compression
        && compression != Compression::Zstd
    {
        return write_all(&containers, compression);
    }

    // Every driver reads LZ4, so this form needs only what the code itself needs.
    let portable = write_all(&containers, Compression::Lz4)?;
    let needs = DriverNeeds::of(task, &portable, options);
    let zstd = Some(MinDriver::ZSTD);
    if options.compression.is_none() && needs.any_container < zstd {
        if needs.all_containers < zstd {
            report.codec_effect = Some(CodecEffect::ZstdAvoided);
        }
        return Ok(portable);
    }
    if needs.all_containers < zstd {
        report.codec_effect = needs.all_containers.map(CodecEffect::ZstdRaisedDriverFrom);
    }
    write_all(&containers, Compression::Zstd)
}

fn write_all(containers: &[Vec<EntryBuilder>], compression: Compression) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for entries in containers {
        bytes.extend(write_compressed(entries.iter().cloned(), compression)?);
    }
    Ok(bytes)
}

/// The oldest drivers on which some GPU runs the output.
struct DriverNeeds {
    /// This is the one that is reported.
    all_containers: Option<MinDriver>,
    /// A program may load one container and leave the others.
    any_container: Option<MinDriver>,
}

impl DriverNeeds {
    fn of(task: &Task<'_>, containers: &[u8], options: &Options) -> Self {
        let file = read_back(task, containers, options);
        let each = file
            .containers()
            .filter_map(|container| oldest_driver(task, [container].into_iter()));
        Self {
            any_container: each.min(),
            all_containers: oldest_driver(task, file.containers()),
        }
    }
}

/// An entry for an image that has no header of its own.
fn new_entry(
    image: &Image,
    stated: Option<Sm>,
    ident: Option<&str>,
    ptxas_options: Option<&str>,
) -> Result<EntryBuilder> {
    let mut origin = Origin {
        identifier: ident.unwrap_or_default().as_bytes(),
        ..Origin::default()
    };
    if image.kind() == Kind::Ptx {
        origin.options = ptxas_options.unwrap_or_default().as_bytes();
    }
    EntryBuilder::from_content(image.decode()?, stated, origin)
}

fn loose_entries(images: &[Loose], options: &Options) -> Result<Vec<EntryBuilder>> {
    let mut entries = Vec::new();
    for Loose {
        location,
        image,
        stated,
    } in images
    {
        let entry = match image.entry() {
            Some(_) => EntryBuilder::from_image(image),
            None => new_entry(
                image,
                *stated,
                options.ident.as_deref(),
                options.ptxas_options.as_deref(),
            ),
        };
        entries.push(entry.map_err(|error| error.in_file(location))?);
    }
    if let Some(Twins {
        first,
        second,
        label,
    }) = find_twins(&entries)
    {
        let first = &images[first].location;
        let second = &images[second].location;
        return Err(Error::invalid(format!(
            "{first} and {second} are both {label}, and the driver would only ever take one; \
             link them, or pack them apart"
        )));
    }
    Ok(entries)
}

fn converted_entries(
    location: &Location,
    container: &Container,
    report: &mut Report,
) -> Result<Vec<EntryBuilder>> {
    let mut entries = Vec::new();
    for image in container.images() {
        let is_text_cubin = image.kind() == Kind::Cubin && image.version().is_none();
        if is_text_cubin || image.kind() == Kind::Debug {
            report
                .left_out
                .push((location.clone(), image.label().clone()));
            continue;
        }
        let entry = match container.descriptor() {
            Some(descriptor) => new_entry(
                image,
                image.sm(),
                descriptor.ident.as_deref(),
                descriptor.usage_mode.as_deref(),
            ),
            None => EntryBuilder::from_image(image),
        };
        entries.push(entry.map_err(|error| error.about(&format!("the {} image", image.label())))?);
    }

    if entries.is_empty() && container.descriptor().is_some() {
        return Err(Error::unsupported(
            "its legacy descriptor has neither PTX nor an ELF cubin, so a fatbin can hold none \
             of it",
        ));
    }
    if let Some(Twins { label, .. }) = find_twins(&entries) {
        let error = Error::invalid(format!(
            "has two {label} images, and the driver would only ever take one"
        ));
        return Err(error.within("the container", container.offset()));
    }
    Ok(entries)
}
