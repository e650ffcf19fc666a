//! Packing AMD code objects into offload bundles.

use super::inputs::{Inputs, Unit};
use crate::codec::Compression;
use crate::container::bundle::ALIGNMENT;
use crate::container::bundle::write::{self, BundleEntry, DEFAULT_COMPRESSED_VERSION};
use crate::error::{Error, Result};

/// Unless zstd is asked for, bundles are plain: runtimes before ROCm 6 read no others.
pub(super) fn write(inputs: &Inputs, compression: Option<Compression>) -> Result<Vec<u8>> {
    if let Some(other) = compression
        && !matches!(other, Compression::None | Compression::Zstd)
    {
        return Err(Error::invalid(format!(
            "an offload bundle cannot be compressed with {}; use zstd or none",
            other.name()
        )));
    }
    let mut bytes = Vec::new();
    for unit in &inputs.units {
        let entries = entries_of(unit)?;
        if entries.is_empty() {
            continue;
        }
        let mut bundle = write::plain(None, entries);
        if compression == Some(Compression::Zstd) {
            bundle = write::compress(&bundle, DEFAULT_COMPRESSED_VERSION)?;
        }
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT as usize), 0);
        bytes.extend(bundle);
    }
    Ok(bytes)
}

fn entries_of(unit: &Unit) -> Result<Vec<BundleEntry>> {
    let images = unit.images();
    let mut entries: Vec<BundleEntry> = Vec::new();
    for &(location, image) in &images {
        let entry = image
            .decode()
            .and_then(|content| BundleEntry::for_hip(image.label(), content));
        let entry = entry.map_err(|error| error.in_file(location))?;
        if let Some(twin) = entries.iter().position(|earlier| earlier.id == entry.id) {
            let (earlier, _) = images[twin];
            return Err(Error::invalid(format!(
                "{earlier} and {location} are both for {}, and the runtime takes only one",
                image.label()
            )));
        }
        entries.push(entry);
    }
    Ok(entries)
}
