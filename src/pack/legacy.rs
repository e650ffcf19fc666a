//! Packing PTX and cubins into the descriptor of CUDA 1 to 3.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::inputs::{Input, Inputs, Unit};
use super::{Options, Report};
use crate::arch::{Sm, Target};
use crate::bytes::hex;
use crate::codec::Compression;
use crate::container::legacy::Descriptor;
use crate::container::legacy::write::{LegacyImage, c_source, version_for};
use crate::container::{Format, Image, KEY_BYTES, Role};
use crate::error::{Error, Result};
use crate::input::{ContainerInfo, ImageInfo};
use crate::location::Location;
use crate::module::{self, Evidence, Kind, Label};
use crate::session::Session;
use crate::{output, resources};

/// What only a legacy descriptor can record.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LegacyOptions {
    /// Debug entries, each labelled with its cubin's target. With one cubin, no label is needed.
    pub debug_entries: Vec<Input>,
    /// Leave the descriptor empty, and put its images in this resource directory.
    pub external: Option<PathBuf>,
    /// Flags of [`Descriptor`] to set.
    pub flags: u32,
}

/// A descriptor that was written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrittenDescriptor {
    /// The name of its C variable.
    pub symbol: String,
    /// Its fields.
    pub descriptor: Descriptor,
    /// The directory that holds its images, if they are external.
    pub directory: Option<PathBuf>,
}

/// Gives the C source, and stores the images if they are external.
pub(super) fn write(
    session: &Session,
    inputs: &Inputs,
    options: &Options,
    legacy: &LegacyOptions,
    symbol: &str,
    report: &mut Report,
) -> Result<Vec<u8>> {
    if options
        .compression
        .is_some_and(|compression| compression != Compression::None)
    {
        return Err(Error::invalid("a legacy descriptor cannot be compressed"));
    }
    let [unit] = &inputs.units[..] else {
        return Err(Error::invalid(format!(
            "a legacy descriptor is one container, and the inputs hold {}",
            inputs.units.len()
        )));
    };
    let mut images = code_images(unit)?;
    for input in &legacy.debug_entries {
        output::refuse_if_input(&options.output, &[&input.path])?;
        let added = debug_entry(input, &images).and_then(|entry| add(&mut images, entry));
        added.map_err(|error| error.in_path(&input.path))?;
    }

    let key = key_of(&images);
    let original = match unit {
        Unit::Container(_, container) => container.descriptor().cloned().unwrap_or_default(),
        Unit::Loose(_) => Descriptor::default(),
    };
    let descriptor = Descriptor {
        version: version_for(&images),
        key: Some(key.clone()),
        ident: options.ident.clone().or(original.ident),
        usage_mode: options.ptxas_options.clone().or(original.usage_mode),
        flags: original.flags | legacy.flags,
        ..original
    };

    let directory = legacy
        .external
        .as_ref()
        .map(|root| resources::store(session, root, &key, &images))
        .transpose()?;
    let held: &[_] = if directory.is_some() { &[] } else { &images };
    let source = c_source(symbol, &descriptor, held);
    report.images = describe(
        &images,
        Location::new(directory.as_ref().unwrap_or(&options.output)),
        &descriptor,
    );
    report.descriptor = Some(WrittenDescriptor {
        symbol: symbol.to_owned(),
        descriptor,
        directory,
    });
    Ok(source.into_bytes())
}

fn code_images(unit: &Unit) -> Result<Vec<LegacyImage>> {
    let mut images = Vec::new();
    for (index, (location, image)) in unit.images().into_iter().enumerate() {
        let stated = match unit {
            Unit::Loose(loose) => loose[index].stated,
            Unit::Container(..) => None,
        };
        let added = convert(image, stated).and_then(|image| add(&mut images, image));
        added.map_err(|error| error.in_file(location))?;
    }
    Ok(images)
}

fn convert(image: &Image, stated: Option<Sm>) -> Result<LegacyImage> {
    let (Kind::Cubin | Kind::Ptx | Kind::Debug, Some(held)) = (image.kind(), image.sm()) else {
        return Err(Error::unsupported(format!(
            "holds {}, and a legacy descriptor takes PTX and cubins",
            image.kind().name()
        )));
    };
    let label = Label::nvidia(image.kind(), stated.unwrap_or(held));
    if !label.allows(&Target::Nvidia(held), Evidence::Whole) {
        return Err(Error::invalid(format!(
            "is for {}, which contradicts the label {label}",
            image.label()
        )));
    }
    Ok(LegacyImage {
        label,
        content: image.decode()?,
    })
}

fn add(images: &mut Vec<LegacyImage>, image: LegacyImage) -> Result<()> {
    if images.iter().any(|earlier| earlier.label == image.label) {
        return Err(Error::invalid(format!(
            "is a second {} {}",
            image.label,
            image.label.kind.name()
        )));
    }
    images.push(image);
    Ok(())
}

fn debug_entry(input: &Input, images: &[LegacyImage]) -> Result<LegacyImage> {
    let cubins: Vec<_> = images
        .iter()
        .filter(|image| image.label.kind == Kind::Cubin)
        .filter_map(|image| image.label.sm())
        .collect();
    let sm = match (&input.label, &cubins[..]) {
        (Some(label), _) => label.sm,
        (None, [only]) => *only,
        (None, _) => {
            return Err(Error::invalid(format!(
                "say which cubin it belongs to, as in sm_20={}",
                input.path.display()
            )));
        }
    };
    let content = std::fs::read(&input.path).map_err(|error| Error::io("cannot be read", error))?;
    if content.is_empty() {
        return Err(Error::invalid("the file is empty"));
    }
    Ok(LegacyImage {
        label: Label::nvidia(Kind::Debug, sm),
        content,
    })
}

fn key_of(images: &[LegacyImage]) -> String {
    let mut hash = Sha256::new();
    for image in images {
        hash.update(image.label.to_string());
        hash.update(&image.content);
    }
    hex(&hash.finalize()[..KEY_BYTES])
}

/// Only a compiler lays a descriptor out, so it cannot be read back as other containers are.
fn describe(images: &[LegacyImage], location: Location, descriptor: &Descriptor) -> Vec<ImageInfo> {
    let container = ContainerInfo {
        location,
        number: 0,
        format: Format::Legacy,
        role: Role::Loadable,
        section: None,
        offset: 0,
        size: 0,
        source_name: descriptor.ident.clone(),
        is_device_linked: false,
    };
    let mut described = Vec::new();
    for (index, image) in images.iter().enumerate() {
        let size = image.content.len() as u64;
        described.push(ImageInfo {
            container: container.clone(),
            index,
            label: image.label.clone(),
            version: module::identify(&image.content).and_then(|identity| identity.version),
            compression: Compression::None,
            is_grouped: false,
            offset: 0,
            stored_size: size,
            size,
        });
    }
    described
}
