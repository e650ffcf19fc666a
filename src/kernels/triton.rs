//! The launch that Triton records in a JSON file beside each cubin of its cache.
//!
//! Triton's kernels declare no shared memory. They get all of it when they are launched.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::arch::Hardware;
use crate::error::{Error, Result};
use crate::input::ImageRef;
use crate::module::{Function, Kind};
use crate::text;

/// Triton's files take a few kilobytes. A larger one is another program's.
const LARGEST_FILE: u64 = 1 << 20;
/// A JSON file that has none of these is another program's too.
const TRITON_KEYS: &[&str] = &["num_warps", "num_stages", "triton_version"];

/// How Triton launches a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TritonLaunch {
    /// The JSON file that says so.
    pub file: PathBuf,
    /// Threads per block.
    pub threads: u64,
    /// Bytes of dynamic shared memory per block.
    pub dynamic_shared: u64,
    kernel: String,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    num_warps: u32,
    shared: u64,
}

impl TritonLaunch {
    /// `None` unless `image` is a `NAME.cubin` on disk, and Triton's `NAME.json` lies beside it.
    pub(super) fn beside<'a>(
        image: ImageRef<'_>,
        mut functions: impl Iterator<Item = &'a Function>,
    ) -> Result<Option<Self>> {
        let Some(file) = metadata_file(image) else {
            return Ok(None);
        };
        let in_file = |error: Error| error.in_path(&file);
        let Some(launch) = Self::parse(&text::read_file(&file)?, &file).map_err(in_file)? else {
            return Ok(None);
        };
        if !functions.any(|function| launch.is_for(function)) {
            let message = format!("is about {}, which the cubin lacks", launch.kernel);
            return Err(in_file(Error::damaged(message)));
        }
        Ok(Some(launch))
    }

    fn parse(text: &str, file: &Path) -> Result<Option<Self>> {
        let json: Value = serde_json::from_str(text)
            .map_err(|error| Error::damaged(format!("is not valid JSON: {error}")))?;
        if TRITON_KEYS.iter().all(|key| json.get(key).is_none()) {
            return Ok(None);
        }
        let metadata: Metadata = serde_json::from_value(json)
            .map_err(|error| Error::damaged(format!("is not as Triton writes it: {error}")))?;
        Ok(Some(Self {
            file: file.to_owned(),
            threads: u64::from(metadata.num_warps) * u64::from(Hardware::WARP_SIZE),
            dynamic_shared: metadata.shared,
            kernel: metadata.name,
        }))
    }

    pub(super) fn is_for(&self, function: &Function) -> bool {
        function.is_kernel && function.name == self.kernel
    }
}

fn metadata_file(image: ImageRef<'_>) -> Option<PathBuf> {
    let location = image.location();
    let is_on_disk = location.archive().is_none();
    if image.kind() != Kind::Cubin || !is_on_disk || location.path().extension()? != "cubin" {
        return None;
    }
    let file = location.path().with_extension("json");
    let facts = file.metadata().ok()?;
    (facts.is_file() && facts.len() <= LARGEST_FILE).then_some(file)
}
