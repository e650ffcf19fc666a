//! `pack --legacy`: the descriptor of CUDA 1 to 3, as C source.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use fatbinkit::Kind;
use fatbinkit::internal::legacy::{Descriptor, NO_CACHE, NO_SEARCH};
use fatbinkit::internal::legacy_write::{self, LegacyImage};
use fatbinkit::internal::{Sm, Target, bare, hex};
use sha2::{Digest, Sha256};

use super::{Codec, Inputs, Report};
use crate::context::{Context, ExitStatus};
use crate::input;
use crate::output::file;
use crate::output::rows::ImageRow;
use crate::resolve::resources;

#[derive(clap::Args)]
#[group(id = "legacy-options")]
#[command(next_help_heading = "The descriptor of CUDA 1 to 3")]
pub struct Options {
    /// Write a legacy descriptor, as C source
    #[arg(long)]
    pub legacy: bool,
    /// Add a debug entry for a cubin, as in sm_20=k.debug; the label may be left out when there is one cubin
    #[arg(long, value_name = "LABEL=FILE", requires = "legacy")]
    debug: Vec<PathBuf>,
    /// Leave the descriptor empty, and put its images in this resource directory
    #[arg(
        long,
        value_name = "DIR",
        requires = "legacy",
        conflicts_with = "no_search"
    )]
    external: Option<PathBuf>,
    /// Forbid looking for its images in resource directories
    #[arg(long, requires = "legacy")]
    no_search: bool,
    /// Forbid caching what is compiled from its PTX
    #[arg(long, requires = "legacy")]
    no_cache: bool,
}

fn gather(inputs: &Inputs, options: &super::Options) -> Result<Vec<LegacyImage>> {
    let sources = inputs.containers.len() + usize::from(!inputs.loose.is_empty());
    ensure!(
        sources == 1,
        "a legacy descriptor is one container, and the inputs hold {sources}"
    );
    let mut images: Vec<LegacyImage> = Vec::new();
    let mut add = |file: &str, image: LegacyImage| {
        let label = image.kind.label(&Target::Nvidia(image.sm));
        ensure!(
            !images
                .iter()
                .any(|other| (other.kind, other.sm) == (image.kind, image.sm)),
            "{file} is a second {label} {}",
            image.kind.name()
        );
        images.push(image);
        Ok(())
    };
    let mut cubins = Vec::new();
    for (position, (file, image)) in inputs.images().enumerate() {
        let (Kind::Cubin | Kind::Ptx | Kind::Debug, Some(held)) = (image.kind(), image.sm()) else {
            bail!(
                "{file} holds {}, and a legacy descriptor takes PTX and cubins",
                image.kind().name()
            );
        };
        let sm = inputs
            .loose
            .get(position)
            .and_then(|loose| loose.label)
            .unwrap_or(held);
        ensure!(
            bare::label_fits(
                image.kind(),
                &Target::Nvidia(sm),
                &Target::Nvidia(held),
                true
            ),
            "{file} is for sm_{held}, which contradicts the label sm_{sm}"
        );
        cubins.extend((image.kind() == Kind::Cubin).then_some(sm));
        add(
            file,
            LegacyImage {
                kind: image.kind(),
                sm,
                content: image.decode()?,
            },
        )?;
    }
    for argument in &options.legacy.debug {
        let (label, path) = super::split_label(argument);
        file::refuse_input_as_output(&options.output, std::slice::from_ref(&path))?;
        let only_cubin: Option<Sm> = cubins.first().copied().filter(|_| cubins.len() == 1);
        let sm = label.map(|(_, sm)| sm).or(only_cubin).with_context(|| {
            format!(
                "say which cubin {0} belongs to, as in --debug sm_20={0}",
                path.display()
            )
        })?;
        let content = std::fs::read(&path).with_context(|| input::display(&path))?;
        ensure!(!content.is_empty(), "{} is empty", path.display());
        add(
            &input::display(&path),
            LegacyImage {
                kind: Kind::Debug,
                sm,
                content,
            },
        )?;
    }
    Ok(images)
}

pub(super) fn run(
    cx: &Context,
    options: &super::Options,
    inputs: &Inputs,
    symbol: &str,
) -> Result<ExitStatus> {
    ensure!(
        matches!(options.compress, Codec::Auto | Codec::None),
        "a legacy descriptor cannot be compressed"
    );
    let images = gather(inputs, options)?;
    let mut hash = Sha256::new();
    images.iter().for_each(|image| {
        hash.update(
            [
                image.kind.label(&Target::Nvidia(image.sm)).as_bytes(),
                &image.content,
            ]
            .concat(),
        )
    });
    let key = hex(&hash.finalize()[..8]);
    let Options {
        external,
        no_search,
        no_cache,
        ..
    } = &options.legacy;
    let original = inputs
        .containers
        .first()
        .and_then(|(_, container)| container.descriptor())
        .cloned()
        .unwrap_or_default();
    let descriptor = Descriptor {
        version: legacy_write::version_for(&images),
        key: Some(key.clone()),
        ident: options.ident.clone().or(original.ident),
        usage_mode: options.usage_mode.clone().or(original.usage_mode),
        flags: original.flags
            | if *no_search { NO_SEARCH } else { 0 }
            | if *no_cache { NO_CACHE } else { 0 },
        ..original
    };
    let stored_in = external
        .as_ref()
        .map(|root| resources::store(root, &key, &images))
        .transpose()?;
    let source = legacy_write::c_source(
        symbol,
        &descriptor,
        if external.is_some() { &[] } else { &images },
    );
    file::write(&options.output, source.as_bytes())?;

    let row = |(index, image): (usize, &LegacyImage)| ImageRow {
        file: input::display(stored_in.as_ref().unwrap_or(&options.output)),
        container: 0,
        index,
        format: "legacy",
        role: "loadable",
        section: None,
        offset: 0,
        kind: image.kind.name(),
        arch: Some(image.kind.label(&Target::Nvidia(image.sm))),
        version: bare::identify(&image.content)
            .and_then(|identity| identity.version)
            .map(|version| version.to_string()),
        compression: "none",
        stored_size: image.content.len() as u64,
        size: image.content.len() as u64,
        source: descriptor.ident.clone(),
        container_offset: 0,
    };
    let report = Report {
        images: images.iter().enumerate().map(row).collect(),
        min_driver: None,
        key: Some(key.clone()),
    };
    super::print(cx, &options.output, source.len(), &report);
    let place = stored_in.map(|directory| format!("; its images are in {}", directory.display()));
    cx.out.line(&format!(
        "Descriptor {symbol}, version {}, key {key}{}",
        descriptor.version,
        place.unwrap_or_default()
    ));
    Ok(ExitStatus::Yes)
}
