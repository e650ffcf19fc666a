//! The last driver of each GPU that NVIDIA has retired.

use std::fmt;

use super::{Driver, KnownBy, MinDriver};
use crate::arch::target::Version;

/// The newest driver that supports a retired GPU. It prints as `580 (CUDA 13.0)`.
///
/// ```
/// let last = "v100".parse::<fatbinkit::Gpu>()?.last_driver().unwrap();
/// assert_eq!(last.number(), "580");
/// assert!(last.is_older_than(&"590.44.01".parse()?));
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LastDriver {
    cuda: Version,
    series: Series,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Series {
    /// A branch spans several numbers on Windows: 470 went on to 475.14.
    Desktop {
        branch: u32,
        highest_number: u32,
    },
    Jetson {
        l4t: u32,
    },
}

impl LastDriver {
    /// `None` while current drivers support the GPU.
    pub(crate) fn of(sm: u32) -> Option<Self> {
        let desktop = |branch, highest_number| Series::Desktop {
            branch,
            highest_number,
        };
        let (series, cuda) = match sm {
            32 => (Series::Jetson { l4t: 21 }, 65),
            53 | 62 => (Series::Jetson { l4t: 32 }, 102),
            // L4T 35 comes with CUDA 11.4, and its cuda-compat packages reach 12.2.
            72 => (Series::Jetson { l4t: 35 }, 122),
            10..20 => (desktop(340, 342), 65),
            20..30 => (desktop(390, 394), 91),
            30..50 => (desktop(470, 479), 114),
            50..75 => (desktop(580, 589), 130),
            _ => return None,
        };
        Some(Self {
            cuda: Version::from_tenths(cuda),
            series,
        })
    }

    /// The newest CUDA release whose features it has.
    pub fn cuda(&self) -> Version {
        self.cuda
    }

    /// Its branch, or a Jetson's L4T release. Either parses as a [`Driver`].
    pub fn number(&self) -> String {
        match self.series {
            Series::Desktop { branch, .. } => branch.to_string(),
            Series::Jetson { l4t } => format!("L4T {l4t}"),
        }
    }

    /// Whether `driver` came later, and so does not support the GPU.
    pub fn is_older_than(&self, driver: &Driver) -> bool {
        match (&driver.known_by, self.series) {
            (KnownBy::Number(number), Series::Desktop { highest_number, .. }) => {
                number[0] > highest_number
            }
            _ => driver.cuda().is_some_and(|cuda| cuda > self.cuda),
        }
    }

    /// Whether some driver for the GPU meets `minimum`.
    pub(crate) fn meets(&self, minimum: MinDriver) -> bool {
        minimum.cuda <= self.cuda
    }
}

impl fmt::Display for LastDriver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.series {
            Series::Desktop { .. } => write!(f, "{} (CUDA {})", self.number(), self.cuda),
            Series::Jetson { .. } => write!(f, "{} (up to CUDA {})", self.number(), self.cuda),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_too_new(sm: u32, driver: &str) -> bool {
        LastDriver::of(sm).is_some_and(|last| last.is_older_than(&driver.parse().unwrap()))
    }

    #[test]
    fn each_generation_ends_with_its_branch_on_linux_and_windows() {
        for (sm, supporting, first_without) in [
            (13, ["340.108", "342.01", "6.5"], "343.22"),
            (21, ["390.157", "392.68", "9.1"], "396.26"),
            (37, ["470.256.02", "475.14", "11.4"], "495.29.05"),
            (50, ["580.178.04", "582.28", "13.0"], "590"),
            (70, ["580", "581.15", "12.2"], "13.1"),
            (53, ["32.7.6", "JetPack 4.6", "10.2"], "35.1"),
            (72, ["35.6.1", "JetPack 5", "12.2"], "540.4.0"),
        ] {
            for driver in supporting {
                assert!(!is_too_new(sm, driver), "sm_{sm} on {driver}");
            }
            assert!(is_too_new(sm, first_without), "sm_{sm} on {first_without}");
        }
    }

    #[test]
    fn no_driver_is_too_new_for_turing() {
        assert!(!is_too_new(75, "999"));
    }
}
