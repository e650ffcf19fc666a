//! A package's file in `conda-meta`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Installer, Listing, Package};
use crate::error::{Error, Result};
use crate::text;

#[derive(Deserialize)]
struct Manifest {
    name: String,
    version: String,
    requested_spec: Option<String>,
    #[serde(default)]
    files: Vec<Box<str>>,
    /// Old releases of conda do not write it.
    paths_data: Option<PathsData>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PathsData {
    paths: Vec<PathData>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PathData {
    #[serde(rename = "_path")]
    path: Box<str>,
    sha256: Option<Box<str>>,
    /// The hash once the environment's own path has been written into the file.
    sha256_in_prefix: Option<Box<str>>,
    size_in_bytes: Option<u64>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Listing>> {
    let manifest: Manifest = serde_json::from_str(&text::read_file(path)?).map_err(|error| {
        Error::damaged(format!("not a valid conda package record: {error}")).in_path(path)
    })?;
    // For a dependency, conda writes Python's word for nothing.
    let spec = manifest.requested_spec.unwrap_or_default();
    let package = Arc::new(Package {
        is_requested: !matches!(spec.as_str(), "" | "None"),
        name: manifest.name,
        version: manifest.version,
        installer: Installer::Conda,
        manifest: path.to_owned(),
    });

    let mut data_by_name = HashMap::new();
    for name in manifest.files {
        data_by_name.insert(name, PathData::default());
    }
    for data in manifest.paths_data.unwrap_or_default().paths {
        data_by_name.insert(data.path.clone(), data);
    }
    let listings = data_by_name.into_iter().map(|(name, data)| Listing {
        package: package.clone(),
        name,
        size: data.size_in_bytes,
        sha256: data.sha256_in_prefix.or(data.sha256),
    });
    Ok(listings.collect())
}
