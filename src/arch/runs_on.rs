//! Which NVIDIA GPUs can use an image with a given label.

use super::driver::{Driver, MinDriver};
use super::gpus::{self, is_tegra};
use super::{Sm, Suffix, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Yes,
    /// It cannot be told from what is known. The text says why, and how to settle it.
    Maybe(&'static str),
    No,
}

impl Fit {
    pub fn from_bool(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::No, _) | (_, Self::No) => Self::No,
            (Self::Yes, fit) | (fit, _) => fit,
        }
    }
}

pub(crate) const THOR: Fit =
    Fit::Maybe("sm_101 and sm_110 both name Thor, and no driver was measured across the two names");

fn is_thor_by_other_name(image: u32, gpu: u32) -> bool {
    matches!((image, gpu), (101, 110) | (110, 101))
}

fn is_later_minor(image: u32, gpu: u32) -> bool {
    image / 10 == gpu / 10 && gpu > image
}

fn is_in_family(image: u32, gpu: u32) -> bool {
    image == gpu || (is_later_minor(image, gpu) && !is_tegra(image) && !is_tegra(gpu))
}

/// The known GPUs that `sm_NNNf` code is for, `number` itself first.
pub fn family(number: u32) -> Vec<u32> {
    let later = gpus::ALL
        .iter()
        .map(|limits| limits.sm)
        .filter(|&gpu| gpu != number && is_in_family(number, gpu));
    std::iter::once(number).chain(later).collect()
}

pub fn cubin(image: Sm, gpu: u32, driver: Option<&Driver>) -> Fit {
    if image.number == gpu {
        return Fit::Yes;
    }
    if is_thor_by_other_name(image.number, gpu) {
        return THOR;
    }
    if image.suffix == Suffix::Specific
        || is_tegra(image.number)
        || !is_later_minor(image.number, gpu)
    {
        return Fit::No;
    }
    let takes_desktop_code =
        driver.map(|driver| MinDriver::cuda(Version(13, 2)).is_met_by(driver, false) == Some(true));
    match (gpu, takes_desktop_code) {
        (72 | 87, Some(takes)) => Fit::from_bool(takes),
        (72 | 87, None) => Fit::Maybe(
            "this Jetson takes desktop cubins only from CUDA 13.2; settle it with --driver",
        ),
        (88, Some(false)) => Fit::No,
        (88, _) => Fit::Maybe(
            "sm_88 refuses other sm_8x cubins on driver 580, and no later driver was measured",
        ),
        _ => Fit::from_bool(!is_tegra(gpu)),
    }
}

/// Also the rule for LTO-IR at link time.
pub fn ptx(image: Sm, gpu: u32) -> Fit {
    let fits = match image.suffix {
        Suffix::Plain => gpu >= image.number,
        Suffix::Family => is_in_family(image.number, gpu),
        Suffix::Specific => gpu == image.number,
    };
    if !fits && is_thor_by_other_name(image.number, gpu) {
        THOR
    } else {
        Fit::from_bool(fits)
    }
}

/// Whether the driver sees the images of a `--concat` group.
pub fn group(driver: Option<&Driver>) -> Fit {
    match driver {
        Some(driver) => Fit::from_bool(MinDriver::groups().is_met_by(driver, false) == Some(true)),
        None => {
            Fit::Maybe("drivers before CUDA 13.5 skip --concat groups; settle it with --driver")
        }
    }
}

/// Where a cubin with this label runs, in words.
pub fn cubin_reach(image: Sm) -> String {
    let (major, minor) = (image.number / 10, image.number % 10);
    match minor {
        _ if image.suffix == Suffix::Specific || is_tegra(image.number) => {
            format!("{major}.{minor} only")
        }
        0 => format!("{major}.x only"),
        _ => format!("{major}.{minor} and later {major}.x only"),
    }
}

/// Where PTX with this label runs, in words.
pub fn ptx_reach(image: Sm) -> String {
    match image.suffix {
        Suffix::Plain => format!("{} and later", image.dotted()),
        _ => cubin_reach(image),
    }
}
