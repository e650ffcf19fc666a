//! Sums over images.

use std::collections::BTreeSet;

use crate::arch::Version;
use crate::codec::Compression;
use crate::container::Image;
use crate::module::{BuildInfo, DebugInfo, Kind, Stage};

/// What some images add up to. The last four sets come from the images that were decoded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Totals {
    /// How many there are.
    pub images: usize,
    /// Their bytes in the files.
    pub stored_size: u64,
    /// Their bytes when unpacked.
    pub size: u64,
    /// How they are stored.
    pub compressions: BTreeSet<Compression>,
    /// The ISA versions of the PTX.
    pub ptx_versions: BTreeSet<Version>,
    /// The CUDA toolkits that built them.
    pub toolkits: BTreeSet<Version>,
    /// The virtual architectures that the cubins were compiled from.
    pub virtual_sms: BTreeSet<u32>,
    /// How far they were linked.
    pub stages: BTreeSet<Stage>,
    /// The debug information of those that have some.
    pub debug: BTreeSet<DebugInfo>,
}

impl Totals {
    /// The sum of several.
    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum.images += part.images;
            sum.stored_size += part.stored_size;
            sum.size = sum.size.saturating_add(part.size);
            sum.compressions.extend(&part.compressions);
            sum.ptx_versions.extend(&part.ptx_versions);
            sum.toolkits.extend(&part.toolkits);
            sum.virtual_sms.extend(&part.virtual_sms);
            sum.stages.extend(&part.stages);
            sum.debug.extend(&part.debug);
        }
        sum
    }

    pub(super) fn add_header(&mut self, image: &Image) {
        self.images += 1;
        self.stored_size += image.stored_size();
        self.size = self.size.saturating_add(image.size());
        self.compressions.insert(image.compression());
        if image.kind() == Kind::Ptx {
            self.ptx_versions.extend(image.version);
        }
    }

    pub(super) fn add_content(&mut self, kind: Kind, build_info: &BuildInfo) {
        self.toolkits.extend(build_info.toolkit);
        self.stages.extend(build_info.stage);
        if kind == Kind::Cubin {
            self.virtual_sms.extend(build_info.virtual_sm);
        }
        if build_info.debug != Some(DebugInfo::None) {
            self.debug.extend(build_info.debug);
        }
    }
}
