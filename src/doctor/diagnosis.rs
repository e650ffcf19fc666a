//! What is wrong with a library, how its user sees that, and what they can do.

use std::fmt;

use super::Verdict;
use crate::arch::{Driver, Gpu, LastDriver, MinDriver, Requirement, Vendor, Version};
use crate::error::Error;
use crate::installed::Installer;
use crate::select::{CudaError, DriverFeature, Reason, Selection};
use crate::text::count;

/// Why a library does not simply run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What is wrong.
    pub cause: Cause,
    /// What the user sees, where that is known.
    pub symptom: Option<Symptom>,
    /// What the user can do.
    pub remedy: Option<Remedy>,
}

/// What is wrong with a library. It prints as a clause: `no code for sm_70`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// No image suits this GPU.
    NoCode(Gpu),
    /// The driver is too old for the code, too new for the GPU, or refuses it for another reason.
    Refused(Reason),
    /// The file cannot be read as what it should be.
    Damaged(Error),
    /// The GPU takes an image that was compiled for an older one, in which kernels have no body.
    Stale {
        /// How many kernels.
        kernels: usize,
        /// The mangled name of one.
        example: String,
    },
    /// Whether it runs depends on something that is not known.
    InDoubt(Reason),
    /// Only PTX suits this GPU, or only SPIR-V if it is AMD's.
    OnlyPtx(Gpu),
}

impl Cause {
    /// The name used in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NoCode(_) => "no-code",
            Self::Refused(Reason::DriverTooOld { .. }) => "driver-too-old",
            Self::Refused(Reason::DriverTooNew { .. }) => "driver-too-new",
            Self::Refused(Reason::PastLastDriver { .. }) => "gpu-too-old",
            Self::Refused(_) => "refused",
            Self::Damaged(_) => "damaged",
            Self::Stale { .. } => "stale",
            Self::InDoubt(_) => "in-doubt",
            Self::OnlyPtx(_) => "only-ptx",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCode(gpu) => write!(f, "no code for {gpu}"),
            Self::Refused(reason @ Reason::DriverTooOld { .. }) => {
                write!(f, "the driver is too old: {reason}")
            }
            Self::Refused(reason) | Self::InDoubt(reason) => reason.fmt(f),
            Self::Damaged(error) => write!(f, "damaged: {}", error.message()),
            Self::Stale { kernels, .. } => write!(
                f,
                "the GPU takes code for an older one, which leaves {} without a body",
                count(*kernels, "stale kernel")
            ),
            Self::OnlyPtx(gpu) => write!(f, "no machine code for {gpu}"),
        }
    }
}

/// How a fault shows. It prints as the error's number and words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symptom {
    /// The driver gives this error.
    Cuda(CudaError),
    /// The CUDA runtime refuses to start on a driver of an older major release.
    InsufficientDriver,
    /// The driver cannot unpack the image.
    InvalidImage,
    /// The driver does not list the GPU.
    NoDevice,
    /// HIP finds no code object for the GPU.
    NoHipBinary,
    /// The system's loader refuses the file, or the process dies on reading it.
    LoadFailure,
    /// Kernels do nothing, or print this.
    HollowKernels(Option<String>),
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cuda(error) => write!(f, "error {}, \"{}\"", error.code(), error.description()),
            Self::InsufficientDriver => f.write_str(
                "error 35, \"CUDA driver version is insufficient for CUDA runtime version\"",
            ),
            Self::InvalidImage => f.write_str("error 200, \"device kernel image is invalid\""),
            Self::NoDevice => f.write_str("error 100, \"no CUDA-capable device is detected\""),
            Self::NoHipBinary => {
                f.write_str("hipErrorNoBinaryForGpu, or \"invalid device function\"")
            }
            Self::LoadFailure => {
                f.write_str("\"invalid ELF header\", \"file too short\", or a crash on loading")
            }
            Self::HollowKernels(Some(message)) => write!(f, "\"{}\"", message.trim()),
            Self::HollowKernels(None) => f.write_str("wrong results or a failed launch"),
        }
    }
}

/// What a user can do. It prints as advice.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Install a build that has machine code for this GPU, or make one.
    BuildFor(Gpu),
    /// Install a build for the GPUs of this vendor.
    BuildForVendor(Vendor),
    /// Update the driver, or install a build from an older toolkit.
    NewerDriverOrOlderBuild(MinDriver),
    /// Update the driver, or install a build that the present one supports.
    NewerDriverOrBuildFor {
        /// The driver that the code needs.
        needs: MinDriver,
        /// The newest CUDA of the present driver.
        cuda: Version,
    },
    /// Update the driver, since older ones do not know the GPU.
    NewerDriver(MinDriver),
    /// Go back to this driver.
    OlderDriver(LastDriver),
    /// Install this package again.
    Reinstall {
        /// What installed it.
        installer: Installer,
        /// Its name.
        name: String,
        /// Its version.
        version: String,
    },
    /// Download or build the file again.
    Replace,
    /// Install another release, since this one was published with the damage.
    OtherRelease,
    /// Keep the driver's cache from one run to the next, or install a build for this GPU.
    KeepJitCache(Gpu),
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuildFor(gpu) => write!(
                f,
                "install a build for {gpu}{}, or compile one with {}",
                toolkits_for(gpu),
                Requirement::from(gpu).compiler_flag()
            ),
            Self::BuildForVendor(Vendor::Amd) => f.write_str("install a ROCm build"),
            Self::BuildForVendor(Vendor::Nvidia) => f.write_str("install a CUDA build"),
            Self::NewerDriverOrOlderBuild(driver) => write!(
                f,
                "update the driver to {} or later, or install a build for a CUDA before {}",
                driver.number(),
                driver.cuda()
            ),
            Self::NewerDriverOrBuildFor { needs, cuda } => write!(
                f,
                "update the driver to {} or later, or install a build for CUDA {cuda} or older",
                needs.number()
            ),
            Self::NewerDriver(driver) => {
                write!(f, "update the driver to {} or later", driver.number())
            }
            Self::OlderDriver(driver) => write!(f, "go back to driver {}", driver.number()),
            Self::Reinstall {
                installer,
                name,
                version,
            } => {
                let command = match installer {
                    Installer::Pip => "pip install --force-reinstall --no-deps --no-cache-dir",
                    Installer::Conda => "conda install --force-reinstall",
                };
                // This line gets pasted into a shell, and a manifest can hold any text.
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c);
                if name.chars().chain(version.chars()).all(is_plain) && !name.starts_with('-') {
                    write!(f, "install it again: {command} {name}=={version}")
                } else {
                    f.write_str("install it again")
                }
            }
            Self::Replace => f.write_str("download or build the file again"),
            Self::OtherRelease => f.write_str("install another release: this one came damaged"),
            Self::KeepJitCache(gpu) => write!(
                f,
                "keep the driver's cache (CUDA_CACHE_PATH) between runs, or install a build for {gpu}"
            ),
        }
    }
}

/// ` (CUDA 12.8 or later)`, for a GPU that not every toolkit in use can target.
fn toolkits_for(gpu: &Gpu) -> String {
    const OLDEST_MAJOR_IN_USE: u16 = 11;

    let Some(hardware) = gpu.hardware() else {
        return String::new();
    };
    match hardware.last_toolkit {
        Some(last) => format!(" (CUDA {last} or older)"),
        None if hardware.first_toolkit.major >= OLDEST_MAJOR_IN_USE => {
            format!(" (CUDA {} or later)", hardware.first_toolkit)
        }
        None => String::new(),
    }
}

impl Diagnosis {
    /// Of a container that does not run on `gpu`.
    pub(super) fn of_failure(selection: &Selection, gpu: &Gpu, driver: Option<&Driver>) -> Self {
        let reason = selection.why();
        let build_for_gpu = Remedy::BuildFor(gpu.clone());
        let (symptom, remedy) = match reason {
            Reason::DriverTooOld { feature, needs } => {
                let remedy = remedy_for_lacking(feature, *needs, driver);
                (symptom_of_lacking(feature), remedy)
            }
            Reason::DriverTooNew { last, .. } => {
                (Some(Symptom::NoDevice), Remedy::OlderDriver(*last))
            }
            Reason::PastLastDriver { feature, .. } => (symptom_of_lacking(feature), build_for_gpu),
            Reason::NothingFits { .. }
            | Reason::NoCodeObject { .. }
            | Reason::OnlyOtherCodeObjects { .. }
            | Reason::EmptyContainer
            | Reason::EmptyTileContainer => {
                let symptom = match gpu.vendor() {
                    Vendor::Nvidia => selection.cuda_error().map(Symptom::Cuda),
                    Vendor::Amd => Some(Symptom::NoHipBinary),
                };
                return Self::new(Cause::NoCode(gpu.clone()), symptom, build_for_gpu);
            }
            _ => (selection.cuda_error().map(Symptom::Cuda), build_for_gpu),
        };
        Self::new(Cause::Refused(reason.clone()), symptom, remedy)
    }

    /// Of a library whose code is all for the other vendor's GPUs.
    pub(super) fn of_other_vendor(gpu: &Gpu) -> Self {
        let remedy = Remedy::BuildForVendor(gpu.vendor());
        // The error is the other vendor's, and depends on how much of its software is installed.
        Self::new(Cause::NoCode(gpu.clone()), None, remedy)
    }

    pub(super) fn of_doubt(selection: &Selection) -> Self {
        Self {
            cause: Cause::InDoubt(selection.why().clone()),
            symptom: None,
            remedy: None,
        }
    }

    pub(super) fn of_jit(gpu: &Gpu) -> Self {
        let remedy = match gpu.vendor() {
            Vendor::Nvidia => Remedy::KeepJitCache(gpu.clone()),
            Vendor::Amd => Remedy::BuildFor(gpu.clone()),
        };
        Self::new(Cause::OnlyPtx(gpu.clone()), None, remedy)
    }

    pub(super) fn new(cause: Cause, symptom: Option<Symptom>, remedy: Remedy) -> Self {
        Self {
            cause,
            symptom,
            remedy: Some(remedy),
        }
    }

    pub(super) fn giving(self, verdict: Verdict) -> (Verdict, Option<Self>) {
        (verdict, Some(self))
    }
}

fn remedy_for_lacking(
    feature: &DriverFeature,
    needs: MinDriver,
    driver: Option<&Driver>,
) -> Remedy {
    match (feature, driver.and_then(Driver::cuda)) {
        (DriverFeature::Gpu { .. }, _) => Remedy::NewerDriver(needs),
        // A driver loads the cubins of every toolkit of its own major release.
        (DriverFeature::LoadCubin(_), Some(cuda)) if cuda.major + 1 == needs.cuda().major => {
            Remedy::NewerDriverOrOlderBuild(needs)
        }
        (_, Some(cuda)) => Remedy::NewerDriverOrBuildFor { needs, cuda },
        (_, None) => Remedy::NewerDriverOrOlderBuild(needs),
    }
}

fn symptom_of_lacking(feature: &DriverFeature) -> Option<Symptom> {
    match feature {
        DriverFeature::Ptx(_) => Some(Symptom::Cuda(CudaError::UnsupportedPtx)),
        DriverFeature::LoadCubin(_) => Some(Symptom::InsufficientDriver),
        DriverFeature::Zstd => Some(Symptom::InvalidImage),
        DriverFeature::ConcatGroup => Some(Symptom::Cuda(CudaError::NoKernelImage)),
        DriverFeature::Gpu { .. } => Some(Symptom::NoDevice),
        DriverFeature::LinkCubin(_) | DriverFeature::TileIr => None,
    }
}
