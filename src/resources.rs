//! Resource directories: images kept outside a program, in one subdirectory for each container's
//! key.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::arch::Sm;
use crate::bytes::hex;
use crate::container::Image;
use crate::container::legacy::write::LegacyImage;
use crate::error::{Error, Result};
use crate::input::{InputFile, PlainFiles, Task};
use crate::location::{Location, SEPARATORS};
use crate::module::Kind;
use crate::output;
use crate::session::Session;

const VERSION_FILE: &str = "FORMAT";
const VERSION: &str = "fatbin resources 1";
const LONGEST_VERSION: u64 = 64;
const LONGEST_PLAIN_KEY: usize = 64;
const HASHED_KEY_BYTES: usize = 16;

/// The name that stands for a key on disk. A key comes from a file, so anything unusual is hashed.
fn directory_name(key: &str) -> String {
    let is_plain = (1..=LONGEST_PLAIN_KEY).contains(&key.len())
        && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_plain {
        key.to_ascii_lowercase()
    } else {
        format!("key-{}", hex(&Sha256::digest(key)[..HASHED_KEY_BYTES]))
    }
}

/// Whether one part of a path is `KEY` or `KEY.*`.
fn is_named_for(part: &str, key: &str) -> bool {
    let stem = part.split_once('.').map_or(part, |(stem, _)| stem);
    stem.eq_ignore_ascii_case(&directory_name(key))
}

/// Gives the subdirectory that it wrote.
pub(crate) fn store(
    session: &Session,
    root: &Path,
    key: &str,
    images: &[LegacyImage],
) -> Result<PathBuf> {
    let directory = root.join(directory_name(key));
    output::create_directory(&directory)?;
    session.write_file(
        &directory.join(VERSION_FILE),
        format!("{VERSION}\n").as_bytes(),
    )?;
    for image in images {
        let name = format!("{}.{}", image.label, image.label.kind.extension());
        session.write_file(&directory.join(name), &image.content)?;
    }
    Ok(directory)
}

/// What was found for one key.
#[derive(Default)]
pub(crate) struct Resources {
    pub images: Vec<Image>,
    /// The file of each image.
    pub locations: Vec<Location>,
    debug_files: Vec<(Sm, Vec<u8>)>,
}

impl Resources {
    /// What the directories and files in `places` hold for `key`.
    ///
    /// In a directory that is `KEY/` and `KEY.*`. In a file, it is whatever lies under such a name
    /// inside it, and any container that has the key.
    pub fn find(task: &Task<'_>, places: &[PathBuf], key: &str) -> Result<Self> {
        let mut paths = Vec::new();
        for place in places {
            paths.extend(paths_to_read(place, key).map_err(|error| error.in_path(place))?);
        }

        let session = task.session.unobserved();
        let search = Task::new(&session, &paths);
        let mut found = Self::default();
        search.walk(PlainFiles::Keep, |binary| {
            for file in binary.files() {
                search.ok_or_report(file.location(), found.add(file, key));
            }
            ControlFlow::Continue(())
        });
        for problem in search.finish().problems() {
            task.report(problem.clone());
        }
        Ok(found)
    }

    fn add(&mut self, file: &InputFile, key: &str) -> Result<()> {
        let source = file.host().source();
        let name = file.location().file_name();
        let is_named = file
            .location()
            .to_string()
            .split(SEPARATORS)
            .any(|part| is_named_for(part, key));
        if is_named
            && name == VERSION_FILE
            && source.peek(0, LONGEST_VERSION)?.trim_ascii() != VERSION.as_bytes()
        {
            return Err(Error::unsupported(format!(
                "the resource format is not '{VERSION}'; a newer fatbin may have written it"
            )));
        }
        if is_named && let Some(sm) = name.strip_suffix(".debug").and_then(Sm::from_label) {
            self.debug_files.push((sm, source.read_all()?.into_owned()));
            return Ok(());
        }
        for container in file.host().containers() {
            if is_named || container.key().is_ok_and(|own| own == key) {
                for image in container.images() {
                    self.images.push(image.in_memory()?);
                    self.locations.push(file.location().clone());
                }
            }
        }
        Ok(())
    }

    /// The debug entry that belongs to `cubin`.
    pub fn debug_entry(&self, cubin: &Image) -> Result<Option<Vec<u8>>> {
        match self
            .debug_files
            .iter()
            .find(|(sm, _)| Some(*sm) == cubin.sm())
        {
            Some((_, content)) => Ok(Some(content.clone())),
            None => debug_entry_among(&self.images, cubin),
        }
    }
}

pub(crate) fn debug_entry_among(images: &[Image], cubin: &Image) -> Result<Option<Vec<u8>>> {
    let entry = images
        .iter()
        .find(|image| image.kind() == Kind::Debug && image.sm() == cubin.sm());
    entry.map(Image::decode).transpose()
}

fn paths_to_read(place: &Path, key: &str) -> Result<Vec<PathBuf>> {
    let cannot_search = |cause| Error::io("cannot be searched", cause);
    if !place.metadata().map_err(cannot_search)?.is_dir() {
        return Ok(vec![place.to_owned()]);
    }
    let mut paths = Vec::new();
    for entry in place.read_dir().map_err(cannot_search)? {
        let entry = entry.map_err(cannot_search)?;
        if is_named_for(&entry.file_name().to_string_lossy(), key) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hexadecimal_key_names_its_directory() {
        assert_eq!(directory_name("00AB"), "00ab");
    }

    #[test]
    fn a_key_cannot_leave_the_resource_directory() {
        let name = directory_name("../../etc");
        assert!(
            name.starts_with("key-") && !name.contains(['/', '.']),
            "{name}"
        );
    }
}
