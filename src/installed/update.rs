//! Keeping manifests true when an installed file changes.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};
use sha2::{Digest, Sha256};

use super::{HASH_CHUNK_SIZE, Installer, Listing, Manifests};
use crate::error::{Error, Result};
use crate::output::PendingFile;
use crate::source::Source;
use crate::{bytes, text};

/// What manifests record of a file's content.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fingerprint {
    pub(super) sha256: [u8; 32],
    size: u64,
}

impl Fingerprint {
    pub fn of(content: &Source) -> Result<Self> {
        let mut reader = content.reader();
        let mut hash = Sha256::new();
        let mut buffer = vec![0; HASH_CHUNK_SIZE];
        while let count @ 1.. = reader.read(&mut buffer)? {
            hash.update(&buffer[..count]);
        }
        Ok(Self {
            sha256: hash.finalize().into(),
            size: content.len(),
        })
    }
}

/// By the name that a manifest gives each file.
type Fingerprints<'a> = HashMap<&'a str, Fingerprint>;

/// Rewrites the manifests around the files that it is told of.
#[derive(Default)]
pub(crate) struct Updater {
    manifests: Manifests,
    /// For each file, the listed links that lead to it. conda gives those the file's hash.
    links: HashMap<PathBuf, Vec<PathBuf>>,
    /// How many paths were listed when `links` was made.
    paths_seen: usize,
}

impl Updater {
    /// Whether any manifest records the hash or the size of `file`.
    pub fn is_recorded(&mut self, file: &Path) -> bool {
        !self.listings(file).is_empty()
    }

    /// Makes every manifest that records `file` give it `fingerprint`.
    pub fn record(&mut self, file: &Path, fingerprint: Fingerprint) -> Result<()> {
        let listings = self.listings(file);
        self.rewrite(&listings, fingerprint)
    }

    /// The manifests that could not be read, and so were not updated.
    pub fn take_problems(&mut self) -> Vec<Error> {
        self.manifests.take_problems()
    }

    fn listings(&mut self, file: &Path) -> Vec<Listing> {
        let Ok(file) = file.canonicalize() else {
            return Vec::new();
        };
        let mut listings = self.manifests.listings(&file);
        self.find_links();
        for link in self.links.get(&file).into_iter().flatten() {
            listings.extend_from_slice(&self.manifests.listings[link]);
        }
        listings.retain(|listing| listing.size.is_some() || listing.sha256.is_some());
        listings
    }

    fn find_links(&mut self) {
        if self.paths_seen == self.manifests.listings.len() {
            return;
        }
        self.paths_seen = self.manifests.listings.len();
        self.links.clear();
        for path in self.manifests.listings.keys() {
            if path.is_symlink()
                && let Ok(target) = path.canonicalize()
            {
                self.links.entry(target).or_default().push(path.clone());
            }
        }
    }

    fn rewrite(&mut self, listings: &[Listing], fingerprint: Fingerprint) -> Result<()> {
        let mut by_manifest: BTreeMap<_, Fingerprints<'_>> = BTreeMap::new();
        for listing in listings {
            let key = (listing.package.installer, &listing.package.manifest);
            let fingerprints = by_manifest.entry(key).or_default();
            fingerprints.insert(&listing.name, fingerprint);
        }
        for ((installer, manifest), fingerprints) in by_manifest {
            let content = updated(manifest, installer, &fingerprints);
            let content = content.map_err(|error| error.in_path(manifest))?;
            replace(manifest, &content)?;

            // A conda package lists the `RECORD` that it holds.
            if installer == Installer::Pip {
                let mut listings = self.listings(manifest);
                listings.retain(|listing| listing.package.installer == Installer::Conda);
                self.rewrite(&listings, Fingerprint::of(&Source::from_bytes(content))?)?;
            }
        }
        Ok(())
    }
}

fn updated(
    manifest: &Path,
    installer: Installer,
    fingerprints: &Fingerprints<'_>,
) -> Result<Vec<u8>> {
    if manifest.parent().is_some_and(Path::is_symlink) {
        return Err(Error::invalid(
            "cannot be updated: its directory is a link, which others may share",
        ));
    }
    match installer {
        Installer::Pip => Ok(updated_record(&std::fs::read(manifest)?, fingerprints)),
        Installer::Conda => updated_conda_meta(&text::read_file(manifest)?, fingerprints),
    }
}

/// An installer may have linked the manifest to its cache, so the name gets a new file.
fn replace(manifest: &Path, content: &[u8]) -> Result<()> {
    let mut file = PendingFile::replacing(manifest.to_owned())?;
    file.append(content)?;
    file.file().sync_all()?;
    file.commit()
}

/// A `RECORD` in which only the hash and the size of those files differ.
pub(crate) fn updated_record(record: &[u8], fingerprints: &Fingerprints<'_>) -> Vec<u8> {
    let mut updated = Vec::with_capacity(record.len());
    for line in record.split_inclusive(|&byte| byte == b'\n') {
        let row = line.trim_ascii_end();
        // Only the first of the three columns can hold a comma.
        let path = row.rsplitn(3, |&byte| byte == b',').nth(2).unwrap_or(b"");
        match fingerprints.get(unquoted(path).as_str()) {
            Some(Fingerprint { sha256, size }) => {
                updated.extend(path);
                updated
                    .extend(format!(",sha256={},{size}", URL_SAFE_NO_PAD.encode(sha256)).bytes());
                updated.extend(&line[row.len()..]);
            }
            None => updated.extend(line),
        }
    }
    updated
}

fn unquoted(column: &[u8]) -> String {
    const BYTE_ORDER_MARK: char = '\u{feff}';

    let column = bytes::text(column);
    let column = column.trim_start_matches(BYTE_ORDER_MARK);
    match column
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(inner) => inner.replace("\"\"", "\""),
        None => column.to_owned(),
    }
}

fn updated_conda_meta(text: &str, fingerprints: &Fingerprints<'_>) -> Result<Vec<u8>> {
    let invalid = |error| Error::damaged(format!("not a valid conda package record: {error}"));
    let mut manifest: Value = serde_json::from_str(text).map_err(invalid)?;
    let paths = manifest.pointer_mut("/paths_data/paths");
    for entry in paths.and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(fingerprint) = entry["_path"]
            .as_str()
            .and_then(|name| fingerprints.get(name))
        {
            update_conda_entry(entry, fingerprint);
        }
    }

    // conda indents by two spaces, and mamba by four.
    let second_line = text.lines().nth(1).unwrap_or_default();
    let indent = &second_line[..second_line.len() - second_line.trim_ascii_start().len()];
    let mut updated = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    let mut serializer = Serializer::with_formatter(&mut updated, formatter);
    manifest.serialize(&mut serializer).map_err(invalid)?;
    updated.extend(text[text.trim_ascii_end().len()..].bytes());
    Ok(updated)
}

fn update_conda_entry(entry: &mut Value, fingerprint: &Fingerprint) {
    let hash = Value::from(bytes::hex(&fingerprint.sha256));
    // Where the two differ, `sha256` is that of the file in the package, which has not changed.
    let in_prefix = &entry["sha256_in_prefix"];
    if !entry["sha256"].is_null() && (in_prefix.is_null() || *in_prefix == entry["sha256"]) {
        entry["sha256"] = hash.clone();
    }
    entry["sha256_in_prefix"] = hash;
    entry["size_in_bytes"] = fingerprint.size.into();
}
