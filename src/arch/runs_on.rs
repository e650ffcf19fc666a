//! Which NVIDIA GPUs can use an image with a given label.
//!
//! `docs/reference/selection.md` says how it is known.

use std::fmt;

use super::driver::{Driver, LastDriver, MinDriver, Platform};
use super::hardware::{self, Hardware};
use super::target::{Sm, Suffix};

/// Whether a GPU can use an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    Yes,
    Maybe(Doubt),
    No,
}

/// Why it cannot be told whether a GPU can use an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Doubt {
    /// The image is for sm_101 and the GPU is sm_110, or the reverse.
    ThorByOtherName,
    /// Orin takes desktop cubins only on newer drivers, and no driver was given.
    DesktopCubinOnJetson,
    /// sm_88 refused other sm_8x cubins on the one driver that was measured.
    OlderCubinOnSm88,
    /// Only newer drivers see a `--concat` group, and no driver was given.
    ConcatGroup,
    /// The AMD code needs xnack on or sramecc off, and the GPU's setting was not given.
    UnusualAmdFeature,
    /// The AMD code states xnack or sramecc, and this processor has no known usual setting.
    UnknownAmdFeature,
    /// Only Tile IR fits. Newer drivers are documented to compile it, and none was measured.
    TileIr,
    /// Only OptiX IR fits, and the rules of OptiX are not known.
    OptixIr,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ThorByOtherName => {
                "sm_101 and sm_110 both name Thor, and whether one runs on the other is not known"
            }
            Self::DesktopCubinOnJetson => "this Jetson takes desktop cubins only from CUDA 13.2",
            Self::OlderCubinOnSm88 => {
                "sm_88 refuses other sm_8x cubins on driver 580, and no later driver was measured"
            }
            Self::ConcatGroup => "drivers before CUDA 13.5 skip --concat groups",
            Self::UnusualAmdFeature => {
                "the code needs an xnack or sramecc setting that GPUs do not usually have"
            }
            Self::TileIr => {
                "drivers from CUDA 13.1 may compile this Tile IR, and older ones do not"
            }
            Self::OptixIr => "OptiX compiles this IR, not the driver",
            Self::UnknownAmdFeature => {
                "the code needs one xnack or sramecc setting, and this GPU's is not known"
            }
        })
    }
}

impl Fit {
    pub fn from_bool(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }

    /// The worse of the two.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::No, _) | (_, Self::No) => Self::No,
            (Self::Yes, fit) | (fit, _) => fit,
        }
    }
}

const ORIN: u32 = 87;
pub(super) const SM_88: u32 = 88;
const THOR_IN_CUDA_12: u32 = 101;
const THOR: u32 = 110;

fn is_thor_by_other_name(image: u32, gpu: u32) -> bool {
    matches!(
        (image, gpu),
        (THOR_IN_CUDA_12, THOR) | (THOR, THOR_IN_CUDA_12)
    )
}

fn is_later_minor(image: u32, gpu: u32) -> bool {
    image / 10 == gpu / 10 && gpu > image
}

fn is_in_family(image: u32, gpu: u32) -> bool {
    let involves_jetson = hardware::is_jetson(image) || hardware::is_jetson(gpu);
    image == gpu || (is_later_minor(image, gpu) && !involves_jetson)
}

/// The known GPUs that `sm_NNNf` code is for, `number` itself first.
pub(crate) fn family(number: u32) -> Vec<u32> {
    let mut members = vec![number];
    for gpu in Hardware::all() {
        if gpu.sm != number && is_in_family(number, gpu.sm) {
            members.push(gpu.sm);
        }
    }
    members
}

pub(crate) fn cubin(image: Sm, gpu: u32, driver: Option<&Driver>) -> Fit {
    if image.number == gpu {
        return Fit::Yes;
    }
    if is_thor_by_other_name(image.number, gpu) {
        return Fit::Maybe(Doubt::ThorByOtherName);
    }
    if is_for_one_gpu(image) || !is_later_minor(image.number, gpu) {
        return Fit::No;
    }

    let is_driver_new =
        driver.map(|driver| surely_meets(driver, MinDriver::DESKTOP_CUBINS_ON_JETSON));
    match (gpu, is_driver_new) {
        (ORIN, Some(is_new)) => Fit::from_bool(is_new),
        (ORIN, None) => Fit::Maybe(Doubt::DesktopCubinOnJetson),
        (SM_88, Some(false)) => Fit::No,
        (SM_88, _) => Fit::Maybe(Doubt::OlderCubinOnSm88),
        _ => Fit::from_bool(!hardware::is_jetson(gpu)),
    }
}

/// Whether the GPU is an exception to the rule that a cubin runs on later minor versions.
pub(crate) fn may_refuse_older_cubin(image: Sm, gpu: u32) -> bool {
    is_later_minor(image.number, gpu) && (hardware::is_jetson(gpu) || gpu == SM_88)
}

fn is_for_one_gpu(image: Sm) -> bool {
    image.suffix == Suffix::Specific || hardware::is_jetson(image.number)
}

/// This is also the rule for LTO-IR at link time.
pub(crate) fn ptx(image: Sm, gpu: u32) -> Fit {
    let fits = match image.suffix {
        Suffix::Plain => gpu >= image.number,
        Suffix::Family => is_in_family(image.number, gpu),
        Suffix::Specific => gpu == image.number,
    };
    if !fits && is_thor_by_other_name(image.number, gpu) {
        return Fit::Maybe(Doubt::ThorByOtherName);
    }
    Fit::from_bool(fits)
}

/// nvcc leaves earlier GPUs out of a Tile container, and says nothing.
pub(crate) const FIRST_TILE_GPU: u32 = 80;

pub(crate) fn tile_ir(image: Sm, gpu: u32, driver: Option<&Driver>) -> Fit {
    if driver.is_some_and(|driver| !surely_meets(driver, MinDriver::TILE_IR)) {
        return Fit::No;
    }
    Fit::Maybe(Doubt::TileIr).and(ptx(image, gpu))
}

pub(crate) fn optix_ir(image: Sm, gpu: u32) -> Fit {
    Fit::Maybe(Doubt::OptixIr).and(ptx(image, gpu))
}

/// Whether the driver sees the images of a `--concat` group, on a GPU whose `last` driver is given.
pub(crate) fn group(driver: Option<&Driver>, last: Option<LastDriver>) -> Fit {
    match driver {
        _ if last.is_some_and(|last| !last.meets(MinDriver::CONCAT_GROUPS)) => Fit::No,
        Some(driver) => Fit::from_bool(surely_meets(driver, MinDriver::CONCAT_GROUPS)),
        None => Fit::Maybe(Doubt::ConcatGroup),
    }
}

fn surely_meets(driver: &Driver, minimum: MinDriver) -> bool {
    minimum.is_met_by(driver, Platform::Linux) == Some(true)
}

/// Where a cubin with this label runs, in words.
pub(crate) fn describe_cubin_gpus(image: Sm) -> String {
    let major = image.major();
    match image.minor() {
        minor if is_for_one_gpu(image) => format!("{major}.{minor} only"),
        0 => format!("{major}.x only"),
        minor => format!("{major}.{minor} and later {major}.x only"),
    }
}

/// Where PTX with this label runs, in words.
pub(crate) fn describe_ptx_gpus(image: Sm) -> String {
    match image.suffix {
        Suffix::Plain => format!("{} and later", image.dotted()),
        Suffix::Family | Suffix::Specific => describe_cubin_gpus(image),
    }
}

/// The targets whose code one NVIDIA GPU can use.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compatibility {
    /// The cubins that it runs.
    pub cubins: Vec<Sm>,
    /// The cubins that it runs on some drivers only.
    pub cubins_on_some_drivers: Vec<Sm>,
    /// The `a` and `f` PTX that it compiles. It also compiles plain PTX up to its own number.
    pub suffixed_ptx: Vec<Sm>,
}

impl Compatibility {
    /// What the GPU with this SM number can use, of the known targets and its own.
    pub fn of(gpu: u32) -> Self {
        let mut numbers: Vec<u32> = Hardware::all().iter().map(|known| known.sm).collect();
        numbers.push(gpu);
        numbers.sort_unstable();
        numbers.dedup();

        let mut compatibility = Self::default();
        for number in numbers {
            for suffix in Suffix::ALL {
                if number >= suffix.first_sm() {
                    compatibility.add(Sm { number, suffix }, gpu);
                }
            }
        }
        compatibility
    }

    fn add(&mut self, target: Sm, gpu: u32) {
        match cubin(target, gpu, None) {
            Fit::Yes => self.cubins.push(target),
            Fit::Maybe(_) => self.cubins_on_some_drivers.push(target),
            Fit::No => {}
        }
        if target.suffix != Suffix::Plain && ptx(target, gpu) == Fit::Yes {
            self.suffixed_ptx.push(target);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sm(text: &str) -> Sm {
        Sm::parse(text).unwrap()
    }

    #[test]
    fn a_cubin_runs_on_later_minors_of_its_major() {
        assert_eq!(cubin(sm("80"), 89, None), Fit::Yes);
        assert_eq!(cubin(sm("86"), 80, None), Fit::No);
        assert_eq!(cubin(sm("89"), 90, None), Fit::No);
    }

    #[test]
    fn code_with_an_a_runs_on_one_gpu() {
        assert_eq!(cubin(sm("100a"), 103, None), Fit::No);
        assert_eq!(ptx(sm("90a"), 100), Fit::No);
    }

    #[test]
    fn orin_takes_desktop_cubins_from_cuda_13_2() {
        let on = |driver: &str| cubin(sm("80"), ORIN, Some(&driver.parse().unwrap()));
        assert_eq!(on("13.1"), Fit::No);
        assert_eq!(on("13.2"), Fit::Yes);
        assert_eq!(
            cubin(sm("80"), ORIN, None),
            Fit::Maybe(Doubt::DesktopCubinOnJetson)
        );
    }

    #[test]
    fn a_family_leaves_out_jetson_parts() {
        assert_eq!(family(100), [100, 103, 107]);
    }
}
