//! Jetson's numbers, which are not on the desktop's scale.

use crate::arch::target::Version;

/// The first release of Jetson Linux (L4T), and of JetPack, to come with a CUDA version.
struct Release {
    l4t: Version,
    jetpack: Version,
    cuda: Version,
}

/// Versions are written without their dot: 364 is 36.4.
const fn release(l4t: u16, jetpack: u16, cuda: u16) -> Release {
    Release {
        l4t: Version::from_tenths(l4t),
        jetpack: Version::from_tenths(jetpack),
        cuda: Version::from_tenths(cuda),
    }
}

const RELEASES: &[Release] = &[
    release(210, 10, 65),
    release(230, 20, 70),
    release(242, 23, 80),
    release(282, 32, 90),
    release(310, 40, 100),
    release(324, 44, 102),
    release(340, 50, 114),
    release(360, 60, 122),
    release(364, 61, 126),
    release(380, 70, 130),
    release(390, 72, 132),
];

/// Lower numbers are CUDA versions.
pub(super) const FIRST_L4T: u32 = RELEASES[0].l4t.major as u32;
/// This leaves room for releases to come, which must not be taken for CUDA versions.
pub(super) const LAST_L4T: u32 = 49;

/// The CUDA version of an L4T release such as 36.4.3.
pub(super) fn cuda_of_l4t(number: &[u32]) -> Option<Version> {
    cuda_of(number, |release| release.l4t)
}

/// The CUDA version of a JetPack release such as 6.2.
pub(super) fn cuda_of_jetpack(number: &[u32]) -> Option<Version> {
    cuda_of(number, |release| release.jetpack)
}

/// A bare major stands for its newest release. A major that is newer than the table is not known.
fn cuda_of(number: &[u32], column: fn(&Release) -> Version) -> Option<Version> {
    let major = u16::try_from(*number.first()?).ok()?;
    let minor = match number.get(1) {
        Some(minor) => u16::try_from(*minor).ok()?,
        None => u16::MAX,
    };
    if major > column(RELEASES.last()?).major {
        return None;
    }
    let wanted = Version::new(major, minor);
    let release = RELEASES.iter().rfind(|release| column(release) <= wanted)?;
    Some(release.cuda)
}

/// The CUDA version of a driver number that only a Jetson's nvidia-smi prints.
pub(super) fn cuda_of_driver(number: &[u32]) -> Option<Version> {
    match number {
        [540, ..4, ..] => Some(Version::new(12, 2)),
        [540, ..] => Some(Version::new(12, 6)),
        [580, 0] => Some(Version::new(13, 0)),
        _ => None,
    }
}
