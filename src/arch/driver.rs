//! NVIDIA drivers, and the oldest one that each feature needs.

use std::fmt;
use std::str::FromStr;

use super::Version;
use crate::error::{Error, Result};

/// CUDA release, the PTX ISA that it brought, and its first Linux and Windows drivers.
/// A bare branch stands where the exact number is not published.
const RELEASES: &[(Version, Version, &str, &str)] = &[
    (Version(1, 0), Version(1, 0), "100", "100"),
    (Version(1, 1), Version(1, 1), "169", "169"),
    (Version(2, 0), Version(1, 2), "177", "177"),
    (Version(2, 1), Version(1, 3), "180", "180"),
    (Version(2, 2), Version(1, 4), "185", "185"),
    (Version(2, 3), Version(1, 5), "190", "190"),
    (Version(3, 0), Version(2, 0), "195", "195"),
    (Version(3, 1), Version(2, 1), "256", "256"),
    (Version(3, 2), Version(2, 2), "260", "260"),
    (Version(4, 0), Version(2, 3), "270", "270"),
    (Version(4, 1), Version(3, 0), "285", "285"),
    (Version(4, 2), Version(3, 0), "295", "295"),
    (Version(5, 0), Version(3, 1), "302", "302"),
    (Version(5, 5), Version(3, 2), "319", "319"),
    (Version(6, 0), Version(4, 0), "331", "331"),
    (Version(6, 5), Version(4, 1), "340", "340"),
    (Version(7, 0), Version(4, 2), "346.46", "347.62"),
    (Version(7, 5), Version(4, 3), "352.31", "353.66"),
    (Version(8, 0), Version(5, 0), "367.48", "369.30"),
    (Version(9, 0), Version(6, 0), "384.81", "385.54"),
    (Version(9, 1), Version(6, 1), "390.46", "391.29"),
    (Version(9, 2), Version(6, 2), "396.26", "397.44"),
    (Version(10, 0), Version(6, 3), "410.48", "411.31"),
    (Version(10, 1), Version(6, 4), "418.39", "418.96"),
    (Version(10, 2), Version(6, 5), "440.33", "441.22"),
    (Version(11, 0), Version(7, 0), "450.51.05", "451.48"),
    (Version(11, 1), Version(7, 1), "455.23", "456.38"),
    (Version(11, 2), Version(7, 2), "460.27.03", "460.82"),
    (Version(11, 3), Version(7, 3), "465.19.01", "465.89"),
    (Version(11, 4), Version(7, 4), "470.42.01", "471.11"),
    (Version(11, 5), Version(7, 5), "495.29.05", "496.04"),
    (Version(11, 6), Version(7, 6), "510.39.01", "511.23"),
    (Version(11, 7), Version(7, 7), "515.43.04", "516.01"),
    (Version(11, 8), Version(7, 8), "520.61.05", "520.06"),
    (Version(12, 0), Version(8, 0), "525.60.13", "527.41"),
    (Version(12, 1), Version(8, 1), "530.30.02", "531.14"),
    (Version(12, 2), Version(8, 2), "535.54.03", "536.25"),
    (Version(12, 3), Version(8, 3), "545.23.06", "545.84"),
    (Version(12, 4), Version(8, 4), "550.54.14", "551.61"),
    (Version(12, 5), Version(8, 5), "555.42.02", "555.85"),
    (Version(12, 6), Version(8, 5), "560", "560"),
    (Version(12, 7), Version(8, 6), "565", "565"),
    (Version(12, 8), Version(8, 7), "570.26", "570.65"),
    (Version(12, 9), Version(8, 8), "575.51.03", "576.02"),
    (Version(13, 0), Version(9, 0), "580.65.06", "580"),
    (Version(13, 1), Version(9, 1), "590.44.01", "590"),
    (Version(13, 2), Version(9, 2), "595", "595"),
    (Version(13, 3), Version(9, 3), "610", "610"),
    (Version(13, 4), Version(9, 4), "615", "615"),
    (Version(13, 5), Version(9, 5), "620", "620"),
];

/// An NVIDIA driver. It parses from `535.104.05`, from `535` (that branch's newest release) or from a
/// CUDA version such as `12.2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Driver {
    text: String,
    known_by: KnownBy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum KnownBy {
    Cuda(Version),
    Number(Vec<u32>),
}

impl FromStr for Driver {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let text = text
            .trim_start_matches("cuda")
            .trim_start_matches(['r', 'v', ' ', '-']);
        let known_by = match numbers(text).as_deref() {
            Some(&[major @ 1..100, minor @ ..100, ..]) => {
                KnownBy::Cuda(Version(major as u16, minor as u16))
            }
            Some(&[major @ 1..100]) => KnownBy::Cuda(Version(major as u16, 0)),
            Some(parts @ &[100..10_000, ..]) if parts.len() <= 3 => KnownBy::Number(parts.to_vec()),
            _ => {
                return Err(Error::new(
                    "expected a driver such as 535.104.05 or 535, or a CUDA version such as 12.2",
                ));
            }
        };
        Ok(Self {
            text: text.to_owned(),
            known_by,
        })
    }
}

fn numbers(text: &str) -> Option<Vec<u32>> {
    text.split('.').map(|part| part.parse().ok()).collect()
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known_by {
            KnownBy::Cuda(version) => write!(f, "for CUDA {version}"),
            KnownBy::Number(_) => f.write_str(&self.text),
        }
    }
}

/// The oldest driver that has some feature. Floors order from old to new.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MinDriver {
    pub cuda: Version,
    /// The Linux and Windows drivers; `None` for a release newer than the table.
    drivers: Option<(&'static str, &'static str)>,
}

impl MinDriver {
    pub fn cuda(cuda: Version) -> Self {
        let release = RELEASES.iter().find(|release| release.0 >= cuda);
        Self {
            cuda,
            drivers: release.map(|release| (release.2, release.3)),
        }
    }

    pub fn zstd() -> Self {
        Self::cuda(Version(12, 4))
    }

    pub fn groups() -> Self {
        Self::cuda(Version(13, 5))
    }

    /// The first driver that can compile this PTX ISA. Since 9.0, the ISA is numbered 4 below its toolkit.
    pub fn ptx(isa: Version) -> Self {
        let release = RELEASES.iter().find(|release| release.1 >= isa);
        Self::cuda(release.map_or(Version(isa.0.saturating_add(4), isa.1), |release| release.0))
    }

    /// The first driver that loads a cubin from this toolkit: since CUDA 11, any driver of its major release.
    pub fn cubin(toolkit: Version) -> Self {
        match toolkit.0 {
            ..11 => Self::cuda(toolkit),
            11 => Self {
                cuda: Version(11, 0),
                drivers: Some(("450.80.02", "452.39")),
            },
            major => Self::cuda(Version(major, 0)),
        }
    }

    /// The driver's number, or the CUDA release where that is not known. Either is valid as a [`Driver`].
    pub fn driver(&self, windows: bool) -> String {
        match self.drivers {
            Some((linux, on_windows)) => if windows { on_windows } else { linux }.to_owned(),
            None => format!("CUDA {}", self.cuda),
        }
    }

    /// `550.54.14 (CUDA 12.4)`.
    pub fn describe(&self, windows: bool) -> String {
        match self.drivers {
            Some(_) => format!("{} (CUDA {})", self.driver(windows), self.cuda),
            None => format!("for CUDA {}", self.cuda),
        }
    }

    /// Whether `driver` is new enough; `None` when both are newer than the table.
    pub fn is_met_by(&self, driver: &Driver, windows: bool) -> Option<bool> {
        let number = match &driver.known_by {
            KnownBy::Cuda(version) => return Some(*version >= self.cuda),
            KnownBy::Number(number) => number,
        };
        let Some((linux, on_windows)) = self.drivers else {
            let newest_branch = numbers(RELEASES.last()?.2)?[0];
            return (number[0] <= newest_branch).then_some(false);
        };
        // Windows drivers always have two parts, and a branch is named alike on both systems.
        let floor = numbers(if windows && number.len() == 2 {
            on_windows
        } else {
            linux
        })?;
        Some(if number.len() == 1 {
            number[0] >= floor[0]
        } else {
            *number >= floor
        })
    }
}
