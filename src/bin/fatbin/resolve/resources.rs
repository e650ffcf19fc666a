//! Resource directories: images kept outside a program, in one subdirectory for each container's key.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use fatbinkit::internal::legacy_write::LegacyImage;
use fatbinkit::internal::{Sm, Target, hex};
use fatbinkit::{Image, Source};
use sha2::{Digest, Sha256};

use crate::context::{Context, Problem};
use crate::input::{self, Settings};
use crate::names::base_name;
use crate::output::file;

const VERSION_FILE: &str = "FORMAT";
const VERSION: &str = "fatbin resources 1";

/// The name that stands for a key on disk. A key comes from a file, so anything unusual is hashed.
fn directory_name(key: &str) -> String {
    let is_usual =
        (1..=64).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_usual {
        key.to_ascii_lowercase()
    } else {
        format!("key-{}", hex(&Sha256::digest(key)[..16]))
    }
}

pub fn store(root: &Path, key: &str, images: &[LegacyImage]) -> Result<PathBuf> {
    let directory = root.join(directory_name(key));
    file::create_directory(&directory)?;
    file::write(
        &directory.join(VERSION_FILE),
        format!("{VERSION}\n").as_bytes(),
    )?;
    for image in images {
        let name = format!(
            "{}.{}",
            image.kind.label(&Target::Nvidia(image.sm)),
            image.kind.extension()
        );
        file::write(&directory.join(name), &image.content)?;
    }
    Ok(directory)
}

#[derive(Default)]
pub struct Resources {
    /// Each with the name of its file.
    pub images: Vec<(String, Image)>,
    pub debug_entries: Vec<(Sm, Source)>,
}

/// What the resource directories and files in `places` hold for `key`.
///
/// In a directory that is `KEY/` and `KEY.*`. In a file, it is whatever lies under such a name inside it, and any
/// container that has the key.
pub fn find(cx: &Context, places: &[PathBuf], key: &str) -> Result<Resources> {
    let name = directory_name(key);
    let is_for_key = |component: &str| {
        component
            .split('.')
            .next()
            .is_some_and(|stem| stem.eq_ignore_ascii_case(&name))
    };
    let mut paths = Vec::new();
    for place in places {
        if place.is_dir() {
            let entries = place
                .read_dir()
                .with_context(|| place.display().to_string())?
                .flatten();
            let mut matching: Vec<_> = entries
                .filter(|entry| is_for_key(&entry.file_name().to_string_lossy()))
                .map(|entry| entry.path())
                .collect();
            matching.sort();
            paths.append(&mut matching);
        } else {
            ensure!(
                place.exists(),
                "--search names {}, which does not exist",
                place.display()
            );
            paths.push(place.clone());
        }
    }
    let mut found = Resources::default();
    input::walk(
        cx,
        &Settings {
            keeps_plain_files: true,
            ..cx.input.clone()
        },
        &paths,
        |binary| {
            for file in &binary.files {
                let (source, is_named) = (
                    file.host.source(),
                    file.name.split(['/', '\\', '!']).any(is_for_key),
                );
                let debug_target = base_name(&file.name)
                    .strip_suffix(".debug")
                    .and_then(Sm::from_label);
                if is_named
                    && base_name(&file.name) == VERSION_FILE
                    && !source
                        .read(0, source.len().min(64))
                        .is_ok_and(|text| text.trim_ascii() == VERSION.as_bytes())
                {
                    cx.problem(Problem::new(
                    &file.name,
                    format!("the resource format is not '{VERSION}'; a newer fatbin may have written it"),
                ));
                } else if let Some(sm) = debug_target.filter(|_| is_named) {
                    found.debug_entries.push((sm, source.clone()));
                } else {
                    let containers = file.host.containers().iter().filter(|container| {
                        is_named || container.key().is_ok_and(|own| own == key)
                    });
                    found.images.extend(
                        containers
                            .flat_map(|container| container.images())
                            .map(|image| (file.name.clone(), image.clone())),
                    );
                }
            }
        },
    );
    Ok(found)
}
