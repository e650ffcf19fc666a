//! NVIDIA drivers, and the oldest one that each feature needs.

mod jetson;
mod last;

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use super::target::Version;
use crate::error::{Error, Result};
pub use last::LastDriver;

/// A CUDA release, the PTX ISA that it brought, and its first drivers.
struct Release {
    cuda: Version,
    ptx: Version,
    drivers: DriverNumbers,
}

/// A bare branch stands where the exact number is not published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct DriverNumbers {
    linux: &'static str,
    windows: &'static str,
}

/// Versions are written without their dot: 129 is 12.9.
const fn release(cuda: u16, ptx: u16, linux: &'static str, windows: &'static str) -> Release {
    Release {
        cuda: Version::from_tenths(cuda),
        ptx: Version::from_tenths(ptx),
        drivers: DriverNumbers { linux, windows },
    }
}

const RELEASES: &[Release] = &[
    release(10, 10, "100", "100"),
    release(11, 11, "169", "169"),
    release(20, 12, "177", "177"),
    release(21, 13, "180", "180"),
    release(22, 14, "185", "185"),
    release(23, 15, "190", "190"),
    release(30, 20, "195", "195"),
    release(31, 21, "256", "256"),
    release(32, 22, "260", "260"),
    release(40, 23, "270", "270"),
    release(41, 30, "285", "285"),
    release(42, 30, "295", "295"),
    release(50, 31, "302", "302"),
    release(55, 32, "319", "319"),
    release(60, 40, "331", "331"),
    release(65, 41, "340", "340"),
    release(70, 42, "346.46", "347.62"),
    release(75, 43, "352.31", "353.66"),
    release(80, 50, "367.48", "369.30"),
    release(90, 60, "384.81", "385.54"),
    release(91, 61, "390.46", "391.29"),
    release(92, 62, "396.26", "397.44"),
    release(100, 63, "410.48", "411.31"),
    release(101, 64, "418.39", "418.96"),
    release(102, 65, "440.33", "441.22"),
    release(110, 70, "450.51.05", "451.48"),
    release(111, 71, "455.23", "456.38"),
    release(112, 72, "460.27.03", "460.82"),
    release(113, 73, "465.19.01", "465.89"),
    release(114, 74, "470.42.01", "471.11"),
    release(115, 75, "495.29.05", "496.04"),
    release(116, 76, "510.39.01", "511.23"),
    release(117, 77, "515.43.04", "516.01"),
    release(118, 78, "520.61.05", "520.06"),
    release(120, 80, "525.60.13", "527.41"),
    release(121, 81, "530.30.02", "531.14"),
    release(122, 82, "535.54.03", "536.25"),
    release(123, 83, "545.23.06", "545.84"),
    release(124, 84, "550.54.14", "551.61"),
    release(125, 85, "555.42.02", "555.85"),
    release(126, 85, "560.28.03", "560.76"),
    release(127, 86, "565", "565"),
    release(128, 87, "570.26", "570.65"),
    release(129, 88, "575.51.03", "576.02"),
    release(130, 90, "580.65.06", "580"),
    release(131, 91, "590.44.01", "590"),
    release(132, 92, "595", "595"),
    release(133, 93, "610", "610"),
    release(134, 94, "615", "615"),
    release(135, 95, "620", "620"),
];

/// An NVIDIA driver. It parses from `535.104.05`, from `535` (that branch's newest release), from a
/// CUDA version such as `12.2`, or from a Jetson's `L4T 36.4.3` or `JetPack 6.2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Driver {
    /// `None` where only the CUDA version was given.
    name: Option<String>,
    known_by: KnownBy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum KnownBy {
    Cuda(Version),
    /// The branch, and up to two more parts.
    Number(Vec<u32>),
}

/// Lower numbers are CUDA versions and L4T releases.
const FIRST_BRANCH: u32 = 100;

impl Driver {
    /// The driver whose newest CUDA version is `cuda`.
    pub fn of_cuda(cuda: Version) -> Self {
        Self {
            name: None,
            known_by: KnownBy::Cuda(cuda),
        }
    }

    /// This driver, where it is known to provide `cuda` whatever its number says.
    pub fn with_cuda(self, cuda: Version) -> Self {
        Self {
            known_by: KnownBy::Cuda(cuda),
            ..self
        }
    }

    /// A word that parses as a driver which is judged alike: its number, or its CUDA version.
    pub fn spelling(&self) -> String {
        match &self.known_by {
            KnownBy::Cuda(cuda) => cuda.to_string(),
            KnownBy::Number(_) => self.to_string(),
        }
    }

    /// The newest CUDA version that it provides, of those in the built-in table if only its number
    /// is known.
    pub fn cuda(&self) -> Option<Version> {
        if let KnownBy::Cuda(cuda) = self.known_by {
            return Some(cuda);
        }
        let mut releases = RELEASES.iter().map(|release| release.cuda);
        releases
            .rfind(|cuda| MinDriver::of_cuda(*cuda).is_met_by(self, Platform::Linux) == Some(true))
    }

    fn of_jetson(name: String, cuda: Option<Version>) -> Result<Self> {
        match cuda {
            Some(cuda) => Ok(Self {
                name: Some(name),
                known_by: KnownBy::Cuda(cuda),
            }),
            None => Err(Error::invalid(format!(
                "{name} is not a known Jetson release; give its CUDA version, such as 12.6"
            ))),
        }
    }
}

impl FromStr for Driver {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = || {
            Error::invalid(
                "expected a driver such as 535.104.05 or 535, a CUDA version such as 12.2, \
                 or a Jetson release such as 36.4.3",
            )
        };
        let text = text.trim().to_ascii_lowercase();
        let prefixes = ["cuda", "l4t", "jetpack"];
        let prefix = prefixes.into_iter().find(|prefix| text.starts_with(prefix));
        let digits = text[prefix.map_or(0, str::len)..].trim_start_matches(['r', 'v', ' ', '-']);
        let number = split_numbers(digits).ok_or_else(refusal)?;
        if let (None, Some(nvidias_number)) = (prefix, from_device_manager(&number)) {
            return nvidias_number.parse();
        }

        let cuda = |major: u32, minor: u32| Self::of_cuda(Version::new(major as u16, minor as u16));
        match (prefix, &number[..]) {
            (Some("jetpack"), _) => Self::of_jetson(
                format!("JetPack {digits}"),
                jetson::cuda_of_jetpack(&number),
            ),
            (Some("l4t"), _) | (None, [jetson::FIRST_L4T..=jetson::LAST_L4T, ..]) => {
                Self::of_jetson(format!("L4T {digits}"), jetson::cuda_of_l4t(&number))
            }
            (_, &[major @ 1..FIRST_BRANCH]) => Ok(cuda(major, 0)),
            (_, &[major @ 1..FIRST_BRANCH, minor @ ..100, ..]) => Ok(cuda(major, minor)),
            (_, [FIRST_BRANCH..10_000, ..]) if number.len() <= 3 => Ok(Self {
                name: Some(digits.to_owned()),
                known_by: match jetson::cuda_of_driver(&number) {
                    Some(cuda) => KnownBy::Cuda(cuda),
                    None => KnownBy::Number(number),
                },
            }),
            _ => Err(refusal()),
        }
    }
}

/// `560.94` from `32.0.15.6094`. Windows shows a driver so, with NVIDIA's number in the last five
/// digits.
fn from_device_manager(number: &[u32]) -> Option<String> {
    let &[_, _, high @ 11..20, low @ ..10_000] = number else {
        return None;
    };
    let digits = high % 10 * 10_000 + low;
    Some(format!("{}.{:02}", digits / 100, digits % 100))
}

fn split_numbers(text: &str) -> Option<Vec<u32>> {
    text.split('.').map(|part| part.parse().ok()).collect()
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().unwrap_or_default();
        match self.known_by {
            KnownBy::Cuda(cuda) if name.is_empty() => write!(f, "for CUDA {cuda}"),
            KnownBy::Cuda(cuda) => write!(f, "{name} (CUDA {cuda})"),
            KnownBy::Number(_) => f.write_str(name),
        }
    }
}

/// The system that code was built for. Each numbers its drivers in its own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Platform {
    /// Linux, and any system that is not Windows.
    #[default]
    Linux,
    /// Windows.
    Windows,
}

/// The oldest driver that can do something. It prints as `550.54.14 (CUDA 12.4)`.
///
/// These order from old to new. The platform only decides which number is shown.
#[derive(Clone, Copy, Debug)]
pub struct MinDriver {
    cuda: Version,
    /// `None` for a release that is newer than the table.
    drivers: Option<DriverNumbers>,
    platform: Platform,
}

impl MinDriver {
    /// The oldest driver that reads zstd.
    pub const ZSTD: Self = Self::of_cuda(Version::new(12, 4));
    pub(crate) const DESKTOP_CUBINS_ON_JETSON: Self = Self::of_cuda(Version::new(13, 2));
    pub(crate) const TILE_IR: Self = Self::of_cuda(Version::new(13, 1));
    pub(crate) const CONCAT_GROUPS: Self = Self::of_cuda(Version::new(13, 5));

    /// The first driver of a CUDA release.
    pub(crate) const fn of_cuda(cuda: Version) -> Self {
        let mut drivers = None;
        let mut index = 0;
        while drivers.is_none() && index < RELEASES.len() {
            let known = RELEASES[index].cuda;
            if known.major > cuda.major || (known.major == cuda.major && known.minor >= cuda.minor)
            {
                drivers = Some(RELEASES[index].drivers);
            }
            index += 1;
        }
        Self {
            cuda,
            drivers,
            platform: Platform::Linux,
        }
    }

    /// The first driver that can compile this PTX ISA.
    pub(crate) fn of_ptx(isa: Version) -> Self {
        match RELEASES.iter().find(|release| release.ptx >= isa) {
            Some(release) => Self::of_cuda(release.cuda),
            // Since PTX 9.0, the ISA is numbered 4 below its toolkit.
            None => Self::of_cuda(Version::new(isa.major.saturating_add(4), isa.minor)),
        }
    }

    /// The first driver that loads a cubin from this toolkit. Since CUDA 11, that is the first
    /// driver of its major release.
    pub(crate) fn of_cubin(toolkit: Version) -> Self {
        match toolkit.major {
            ..11 => Self::of_cuda(toolkit),
            // Minor version compatibility began a little after 11.0 did.
            11 => Self {
                drivers: Some(DriverNumbers {
                    linux: "450.80.02",
                    windows: "452.39",
                }),
                ..Self::of_cuda(Version::new(11, 0))
            },
            major => Self::of_cuda(Version::new(major, 0)),
        }
    }

    pub(crate) fn on(self, platform: Platform) -> Self {
        Self { platform, ..self }
    }

    /// The CUDA release that came with it.
    pub fn cuda(&self) -> Version {
        self.cuda
    }

    /// Its number, or the CUDA release where that is not known. Either parses as a [`Driver`].
    pub fn number(&self) -> String {
        match (self.drivers, self.platform) {
            (Some(drivers), Platform::Linux) => drivers.linux.to_owned(),
            (Some(drivers), Platform::Windows) => drivers.windows.to_owned(),
            (None, _) => format!("CUDA {}", self.cuda),
        }
    }

    /// Whether `driver` is new enough. `None` when both are newer than the table.
    pub(crate) fn is_met_by(&self, driver: &Driver, platform: Platform) -> Option<bool> {
        let number = match &driver.known_by {
            KnownBy::Cuda(version) => return Some(*version >= self.cuda),
            KnownBy::Number(number) => number,
        };
        let branch = number[0];
        let Some(drivers) = self.drivers else {
            let newest_known_branch = split_numbers(RELEASES.last()?.drivers.linux)?[0];
            return if branch <= newest_known_branch {
                Some(false)
            } else {
                None
            };
        };

        // Windows drivers always have two parts, and a branch is named alike on both systems.
        let is_windows_number = platform == Platform::Windows && number.len() == 2;
        let minimum = split_numbers(if is_windows_number {
            drivers.windows
        } else {
            drivers.linux
        })?;
        let is_whole_branch = number.len() == 1;
        Some(if is_whole_branch {
            branch >= minimum[0]
        } else {
            *number >= minimum
        })
    }

    fn age(&self) -> (Version, Option<DriverNumbers>) {
        (self.cuda, self.drivers)
    }
}

impl PartialEq for MinDriver {
    fn eq(&self, other: &Self) -> bool {
        self.age() == other.age()
    }
}

impl Eq for MinDriver {}

impl PartialOrd for MinDriver {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for MinDriver {
    fn cmp(&self, other: &Self) -> Ordering {
        self.age().cmp(&other.age())
    }
}

impl fmt::Display for MinDriver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.drivers {
            Some(_) => write!(f, "{} (CUDA {})", self.number(), self.cuda),
            None => write!(f, "for CUDA {}", self.cuda),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads_zstd(driver: &str, platform: Platform) -> Option<bool> {
        MinDriver::ZSTD.is_met_by(&driver.parse().unwrap(), platform)
    }

    #[test]
    fn a_bare_branch_stands_for_its_newest_release() {
        assert_eq!(reads_zstd("550", Platform::Linux), Some(true));
        assert_eq!(reads_zstd("550.40.07", Platform::Linux), Some(false));
    }

    #[test]
    fn windows_code_is_compared_with_windows_drivers() {
        assert_eq!(reads_zstd("551.23", Platform::Linux), Some(true));
        assert_eq!(reads_zstd("551.23", Platform::Windows), Some(false));
    }

    #[test]
    fn a_cubin_needs_only_the_first_driver_of_its_major_release() {
        assert_eq!(
            MinDriver::of_cubin(Version::new(12, 9)).number(),
            "525.60.13"
        );
    }

    #[test]
    fn jetson_numbers_give_the_cuda_version_of_their_release() {
        for (text, cuda) in [
            ("540.2.0", "12.2"),
            ("540.4.0", "12.6"),
            ("540.5.0", "12.6"),
            ("580.00", "13.0"),
            ("R32.7.6", "10.2"),
            ("35.6.5", "11.4"),
            ("L4T R36.3", "12.2"),
            ("36.4.3", "12.6"),
            ("36", "12.6"),
            ("JetPack 6.2.1", "12.6"),
            ("jetpack-7.2", "13.2"),
        ] {
            let driver: Driver = text.parse().unwrap();
            assert_eq!(driver.cuda(), Version::parse(cuda), "{text}");
        }
    }

    #[test]
    fn a_jetson_release_past_the_table_is_refused() {
        for text in ["41.1", "JetPack 8", "L4T 12.2"] {
            let error = text.parse::<Driver>().unwrap_err().to_string();
            assert!(error.contains("not a known Jetson release"), "{error}");
        }
    }

    #[test]
    fn a_number_far_past_jetsons_is_a_cuda_version() {
        let driver: Driver = "99".parse().unwrap();
        assert_eq!(driver.cuda(), Version::parse("99.0"));
    }

    #[test]
    fn windows_own_number_for_a_driver_is_no_jetson_release() {
        for (shown, number) in [("32.0.15.6094", "560.94"), ("30.0.14.7111", "471.11")] {
            assert_eq!(shown.parse::<Driver>().unwrap().to_string(), number);
        }
    }

    #[test]
    fn cuda_12_6_has_its_published_drivers() {
        let minimum = MinDriver::of_cuda(Version::new(12, 6));
        assert_eq!(minimum.number(), "560.28.03");
        assert_eq!(minimum.on(Platform::Windows).number(), "560.76");
    }

    #[test]
    fn nothing_is_guessed_past_the_table() {
        let future_ptx = MinDriver::of_ptx(Version::new(9, 9));
        assert_eq!(
            future_ptx.is_met_by(&"620".parse().unwrap(), Platform::Linux),
            Some(false)
        );
        assert_eq!(
            future_ptx.is_met_by(&"700".parse().unwrap(), Platform::Linux),
            None
        );
    }
}
