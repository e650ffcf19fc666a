//! The `RECORD` of a `.dist-info` directory: rows of a path, a hash and a size.

use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Installer, Listing, Package};
use crate::error::{Error, Result};
use crate::{bytes, text};

/// A system's package manager may leave the `RECORD` out. Nothing is listed then.
pub(super) fn read(dist_info: &Path) -> Result<Vec<Listing>> {
    let manifest = dist_info.join("RECORD");
    if !manifest.exists() {
        return Ok(Vec::new());
    }
    let text = text::read_file(&manifest)?;
    let stem = dist_info.file_stem().unwrap_or_default().to_string_lossy();
    let (name, version) = stem.rsplit_once('-').unwrap_or((&stem, ""));
    let package = Arc::new(Package {
        name: project_name(name),
        version: version.to_owned(),
        installer: Installer::Pip,
        is_requested: dist_info.join("REQUESTED").exists(),
        manifest,
    });

    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut listings = Vec::new();
    for row in reader.records() {
        let row = row.map_err(|error| {
            Error::damaged(format!("not a valid RECORD: {error}")).in_path(&package.manifest)
        })?;
        listings.push(Listing {
            package: package.clone(),
            name: row.get(0).unwrap_or_default().into(),
            sha256: row.get(1).and_then(sha256_in_hex),
            size: row.get(2).and_then(|size| size.parse().ok()),
        });
    }
    Ok(listings)
}

/// A project's name as `pip install` takes it, from the form that file names have.
pub(crate) fn project_name(in_file_name: &str) -> String {
    in_file_name.to_lowercase().replace('_', "-")
}

fn sha256_in_hex(column: &str) -> Option<Box<str>> {
    let digest = URL_SAFE_NO_PAD.decode(column.strip_prefix("sha256=")?);
    Some(bytes::hex(&digest.ok()?).into())
}
