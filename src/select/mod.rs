//! The image that a driver takes from one container.

pub mod link_unit;

use crate::arch::driver::{Driver, MinDriver};
use crate::arch::runs_on::{self, Fit};
use crate::arch::{Device, Gpu, Suffix, Target, Version, gpus};
use crate::bytes::Fields;
use crate::container::image::{Image, Kind};
use crate::container::{Container, entry};
use crate::error::Result;
use crate::module::cubin_header::NOTES_ABI;
use crate::{Compression, elf};

/// How the driver is asked for code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// An ordinary load: a cubin before PTX, then the highest number.
    #[default]
    Load,
    /// `CUDA_FORCE_PTX_JIT=1`: cubins are ignored.
    ForcePtx,
    /// `CUDA_DISABLE_PTX_JIT=1`: taking PTX is an error.
    NoJit,
    /// `cuLinkAddData`: the highest number, then a cubin before PTX.
    Link,
    /// `CU_PREFER_PTX`: a cubin of the GPU's own number, then PTX, then an older cubin.
    PreferPtx,
}

/// What happens when a GPU asks for a container's code. The order is from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// Machine code runs as it is.
    Native,
    /// Relocatable machine code is linked first.
    Link,
    /// PTX is compiled first.
    Jit,
    /// It depends on the driver.
    Uncertain,
    /// An image is chosen, but this driver or policy cannot load it.
    Fails,
    /// No image suits the GPU.
    None,
}

impl Outcome {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Link => "link",
            Self::Jit => "jit",
            Self::Uncertain => "uncertain",
            Self::Fails => "fails",
            Self::None => "none",
        }
    }
}

/// The result of [`select`].
#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) outcome: Outcome,
    pub(crate) worst: Outcome,
    pub(crate) index: Option<usize>,
    pub(crate) reason: String,
    pub(crate) floor: Option<MinDriver>,
    pub(crate) error_code: Option<u32>,
}

impl Selection {
    pub(crate) fn new(outcome: Outcome, index: Option<usize>, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            worst: outcome,
            index,
            reason: reason.into(),
            floor: None,
            error_code: None,
        }
    }

    /// What happens.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The index of the chosen image in its container.
    pub fn index(&self) -> Option<usize> {
        self.index
    }

    /// Why, in words for people.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The outcome, or for an uncertain one the worst that any driver would give.
    #[doc(hidden)]
    pub fn worst(&self) -> Outcome {
        self.worst
    }

    /// The oldest driver on which the chosen image runs on this GPU.
    #[doc(hidden)]
    pub fn floor(&self) -> Option<MinDriver> {
        self.floor
    }

    /// The CUDA error that a launch gives, where it is known.
    #[doc(hidden)]
    pub fn error_code(&self) -> Option<u32> {
        self.error_code
    }
}

/// Chooses the image that `gpu` takes from `container`. Without a `driver`, one that is new enough is assumed.
///
/// Headers decide the choice. An image is decoded only to learn which toolkit built it, and that can fail.
///
/// ```
/// use fatbinkit::{Compression, HostFile, Outcome, Policy, Source, select};
///
/// let ptx = b".version 8.8\n.target sm_80\n.address_size 64\n".to_vec();
/// let file = HostFile::read(Source::from_bytes(fatbinkit::pack([ptx], Compression::None)?), &Default::default());
/// let container = &file.containers()[0];
///
/// assert_eq!(select(container, &"h100".parse()?, None, Policy::Load)?.outcome(), Outcome::Jit);
/// assert_eq!(select(container, &"t4".parse()?, None, Policy::Load)?.outcome(), Outcome::None);
/// let old = "535".parse()?;
/// assert_eq!(select(container, &"h100".parse()?, Some(&old), Policy::Load)?.outcome(), Outcome::Fails);
/// # Ok::<(), fatbinkit::Error>(())
/// ```
pub fn select(
    container: &Container,
    gpu: &Gpu,
    driver: Option<&Driver>,
    policy: Policy,
) -> Result<Selection> {
    let asking = Query {
        container,
        gpu,
        driver,
        policy,
    };
    let contenders = asking.contenders();
    let Some(&(best, fit)) = contenders.first() else {
        return Ok(asking.nothing());
    };
    let mut selection = asking.load(best)?;
    if let Fit::Maybe(doubt) = fit {
        let mut worst = if contenders.iter().any(|&(_, fit)| fit == Fit::Yes) {
            selection.outcome
        } else {
            Outcome::None
        };
        for &(index, _) in &contenders[1..] {
            worst = worst.max(asking.load(index)?.outcome);
        }
        let fallback = contenders
            .last()
            .filter(|_| worst <= Outcome::Jit)
            .and_then(|&(index, _)| container.images[index].arch());
        if selection.outcome != Outcome::Fails {
            let reason = fallback.map_or(doubt.into(), |label| {
                format!("{doubt} (otherwise {label} runs)")
            });
            selection = Selection {
                outcome: Outcome::Uncertain,
                worst,
                reason,
                ..selection
            };
        }
    }
    Ok(selection)
}

/// One question to the driver.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub container: &'a Container,
    pub gpu: &'a Gpu,
    pub driver: Option<&'a Driver>,
    pub policy: Policy,
}

impl Query<'_> {
    /// Whether the image is a candidate at all.
    fn fit(&self, image: &Image) -> Fit {
        let is_for_linking = image
            .entry()
            .is_some_and(|entry| entry.kind_code() == entry::RELOCATABLE_PTX);
        let fit = match (&image.target, &self.gpu.0, image.kind) {
            _ if is_for_linking && self.policy != Policy::Link => Fit::No,
            (Some(Target::Nvidia(_)), _, Kind::Cubin) if self.policy == Policy::ForcePtx => Fit::No,
            (Some(Target::Nvidia(sm)), Device::Nvidia(gpu), Kind::Cubin | Kind::Bitcode) => {
                runs_on::cubin(*sm, *gpu, self.driver)
            }
            (Some(Target::Nvidia(sm)), Device::Nvidia(gpu), Kind::Ptx) => runs_on::ptx(*sm, *gpu),
            (Some(Target::Amd(id)), Device::Amd(gpu), Kind::Amdgpu | Kind::Bitcode) => {
                id.runs_on(gpu)
            }
            _ => Fit::No,
        };
        if image.is_grouped() {
            fit.and(runs_on::group(self.driver))
        } else {
            fit
        }
    }

    /// Higher ranks win.
    fn rank(&self, index: usize) -> (u32, u32, u32, Suffix, isize) {
        let image = &self.container.images[index];
        let is_ptx = image.kind == Kind::Ptx;
        let (number, suffix) = match &image.target {
            Some(Target::Nvidia(sm)) => (sm.number, sm.suffix),
            Some(Target::Amd(id)) => (id.exactness(), Suffix::Plain),
            _ => (0, Suffix::Plain),
        };
        let is_own_number = self.gpu.sm() == Some(number);
        let (first, second, third) = match self.policy {
            Policy::Link => (number, u32::from(!is_ptx), 0),
            Policy::PreferPtx => (
                u32::from(is_own_number && !is_ptx),
                u32::from(is_ptx),
                number,
            ),
            _ => (u32::from(!is_ptx), number, 0),
        };
        let last_wins = is_ptx && is_own_number && suffix == Suffix::Plain;
        (
            first,
            second,
            third,
            suffix,
            if last_wins {
                index as isize
            } else {
                -(index as isize)
            },
        )
    }

    /// The images that some driver might take, best first. Only the last can be certain.
    pub fn contenders(&self) -> Vec<(usize, Fit)> {
        let fits = self
            .container
            .images
            .iter()
            .map(|image| self.fit(image))
            .enumerate();
        let mut candidates: Vec<_> = fits.filter(|(_, fit)| *fit != Fit::No).collect();
        // Code for Thor's other name, or for an unusual AMD setting, is only a last resort.
        let is_last_resort =
            |fit| fit == runs_on::THOR || (self.gpu.sm().is_none() && fit != Fit::Yes);
        candidates.sort_by_key(|&(index, fit)| {
            std::cmp::Reverse((!is_last_resort(fit), self.rank(index)))
        });
        if let Some(certain) = candidates.iter().position(|(_, fit)| *fit == Fit::Yes) {
            candidates.truncate(certain + 1);
        }
        candidates
    }

    /// What happens once the image is chosen. The choice is final: no other is tried.
    pub(crate) fn load(&self, index: usize) -> Result<Selection> {
        let image = &self.container.images[index];
        let label = image.arch().unwrap_or_default();
        let is_exact = image.sm().map_or(label == self.gpu.to_string(), |sm| {
            Some(sm.number) == self.gpu.sm()
        });
        let mut selection = match image.kind {
            Kind::Ptx if self.policy == Policy::NoJit => Selection::new(
                Outcome::Fails,
                Some(index),
                "only PTX fits, and JIT is disabled",
            ),
            Kind::Ptx => Selection::new(Outcome::Jit, Some(index), "the driver compiles this PTX"),
            Kind::Bitcode => Selection::new(
                Outcome::Link,
                Some(index),
                "compiled when the program is linked",
            ),
            Kind::Cubin if self.policy == Policy::Link && !is_relocatable(image)? => {
                Selection::new(
                    Outcome::Fails,
                    Some(index),
                    "the linker refuses a cubin that is not relocatable (no -rdc)",
                )
            }
            _ if is_exact => Selection::new(Outcome::Native, Some(index), "exact match"),
            _ => Selection::new(
                Outcome::Native,
                Some(index),
                format!("{label} also runs on {}", self.gpu),
            ),
        };
        let mut needs = image_floors(
            self.container,
            index,
            self.driver.is_some(),
            self.policy == Policy::Link,
        )?;
        let first_toolkit = self
            .gpu
            .sm()
            .and_then(gpus::limits)
            .map(|limits| limits.first_toolkit);
        needs.extend(first_toolkit.map(|toolkit| Need {
            floor: MinDriver::cuda(toolkit),
            what: self.gpu.to_string(),
            error_code: None,
        }));
        selection.floor = needs.iter().map(|need| need.floor).max();
        let Some(driver) = self.driver else {
            return Ok(selection);
        };
        let windows = image.is_for_windows();
        let unmet = needs
            .iter()
            .filter(|need| need.floor.is_met_by(driver, windows) != Some(true));
        if let Some(need) = unmet
            .max_by_key(|need| need.floor)
            .filter(|_| selection.outcome != Outcome::Fails)
        {
            selection.reason = format!(
                "{} needs driver {} or later",
                need.what,
                need.floor.describe(windows)
            );
            selection.outcome = if need.floor.is_met_by(driver, windows).is_some() {
                Outcome::Fails
            } else {
                Outcome::Uncertain
            };
            if selection.outcome == Outcome::Uncertain {
                selection.reason += "; settle it by giving --driver as a CUDA version";
            }
            (selection.worst, selection.error_code) = (Outcome::Fails, need.error_code);
        }
        Ok(selection)
    }

    fn nothing(&self) -> Selection {
        const NO_KERNEL_IMAGE: u32 = 209;
        if self.container.is_in_kpack() {
            return Selection::new(
                Outcome::Uncertain,
                None,
                "the code was moved to a .kpack archive, which is not read; check the build before it is split",
            );
        }
        let error_code = self.gpu.sm().map(|_| NO_KERNEL_IMAGE);
        Selection {
            error_code,
            ..Selection::new(Outcome::None, None, self.why_nothing())
        }
    }

    fn why_nothing(&self) -> String {
        let images = &self.container.images;
        let Some(gpu) = self.gpu.sm().filter(|_| !images.is_empty()) else {
            return if images.is_empty() {
                "the container is empty".into()
            } else {
                format!("no code object is for {}", self.gpu)
            };
        };
        let nearest = |kind| {
            let numbered = images
                .iter()
                .enumerate()
                .filter(|(_, image)| image.kind == kind)
                .filter_map(|(index, image)| Some((index, image.sm()?)));
            let (index, _) = numbered
                .min_by_key(|(_, sm)| (sm.number > gpu, sm.number.abs_diff(gpu), sm.suffix))?;
            Some(format!(
                "{} {}",
                images[index].arch()?,
                self.why_not(index, None)
            ))
        };
        let cubin = nearest(Kind::Cubin).unwrap_or_else(|| "there is no cubin".into());
        format!(
            "{cubin}, and {}",
            nearest(Kind::Ptx).unwrap_or_else(|| "there is no PTX".into())
        )
    }

    /// Why the image at `index` loses, to the one at `winner` if there is one.
    pub fn why_not(&self, index: usize, winner: Option<usize>) -> String {
        let image = &self.container.images[index];
        let sees_groups = Query {
            driver: None,
            ..*self
        }
        .fit(image)
            != Fit::No
            && image.is_grouped();
        match (
            self.fit(image),
            winner.map(|winner| &self.container.images[winner]),
        ) {
            (Fit::No, _) if image.kind == Kind::Cubin && self.policy == Policy::ForcePtx => {
                "is ignored, as every cubin is under force-ptx".into()
            }
            (Fit::No, _) if sees_groups => {
                "is in a --concat group, which drivers before CUDA 13.5 skip".into()
            }
            (Fit::No, _) => match (image.kind, image.sm(), self.gpu.sm()) {
                (Kind::Cubin, Some(sm), Some(gpu))
                    if gpu / 10 == sm.number / 10
                        && gpu > sm.number
                        && (gpus::is_tegra(gpu) || gpu == 88) =>
                {
                    format!("is not taken by {} on this driver", self.gpu)
                }
                (Kind::Cubin, Some(sm), _) => format!("runs on {}", runs_on::cubin_reach(sm)),
                (Kind::Ptx, Some(sm), _) => format!("runs on {}", runs_on::ptx_reach(sm)),
                (Kind::Amdgpu | Kind::Bitcode, ..) => "is for another GPU".into(),
                (kind, ..) => format!("is {}, which the driver does not choose from", kind.name()),
            },
            (_, Some(winner)) if winner.arch() == image.arch() => {
                "ties, and its place in the container decides".into()
            }
            (_, Some(winner)) => format!(
                "fits, but ranks below {}",
                winner.arch().unwrap_or_default()
            ),
            (_, None) => "fits".into(),
        }
    }
}

fn is_relocatable(image: &Image) -> Result<bool> {
    Ok(!image.is_decodable() || image.head()?.u16_at(16) == elf::ET_REL)
}

/// Something about an image that only drivers from some release on can handle.
pub struct Need {
    pub floor: MinDriver,
    pub what: String,
    error_code: Option<u32>,
}

/// What the image needs of the driver, whatever the GPU. With `is_exact`, a cubin is decoded to learn its toolkit.
pub fn image_floors(
    container: &Container,
    index: usize,
    is_exact: bool,
    is_linked: bool,
) -> Result<Vec<Need>> {
    const UNSUPPORTED_PTX: u32 = 222;
    let image = &container.images[index];
    let mut needs = Vec::new();
    if image.sm().is_none() {
        return Ok(needs);
    }
    let mut need = |floor, what: String, error_code| {
        needs.push(Need {
            floor,
            what,
            error_code,
        })
    };
    if image.entry().is_some_and(|entry| entry.uses_zstd())
        || (image.is_grouped() && image.compression() == Compression::Zstd)
    {
        need(MinDriver::zstd(), "zstd compression".into(), None);
    }
    if image.is_grouped() {
        need(MinDriver::groups(), "a --concat group".into(), None);
    }
    match (image.kind, image.version) {
        (Kind::Ptx, Some(isa)) => need(
            MinDriver::ptx(isa),
            format!("PTX {isa}"),
            Some(UNSUPPORTED_PTX),
        ),
        (Kind::Cubin, _) => match toolkit(container, image, is_exact)? {
            Some(toolkit) if is_linked => need(
                MinDriver::cuda(toolkit),
                format!("linking a CUDA {toolkit} cubin"),
                None,
            ),
            Some(toolkit) => need(
                MinDriver::cubin(toolkit),
                format!("a CUDA {} cubin", toolkit.0),
                None,
            ),
            None => {}
        },
        _ => {}
    }
    Ok(needs)
}

/// The toolkit that built a cubin. Unless `is_exact`, as little is decoded as possible: in a host file one
/// compiler run made all of a container's cubins, and only CUDA 13 or later gives the newer ABI to older GPUs.
fn toolkit(container: &Container, image: &Image, is_exact: bool) -> Result<Option<Version>> {
    let shows_cuda_13 = |image: &Image| {
        image.version >= Some(Version(1, NOTES_ABI.into()))
            && image.sm().is_some_and(|sm| sm.number < 100)
    };
    let is_sibling = |other: &&Image| {
        other.kind == Kind::Cubin
            && other.version == image.version
            && (container.section.is_some() || std::ptr::eq(*other, image))
    };
    let siblings = || container.images.iter().filter(is_sibling);
    let at_least = siblings().any(shows_cuda_13).then_some(Version(13, 0));
    let witness = if is_exact {
        Some(image)
    } else {
        siblings()
            .min_by_key(|sibling| sibling.size())
            .filter(|_| at_least.is_none())
    };
    match witness.filter(|witness| witness.is_decodable()) {
        Some(witness) => Ok(witness.build_info()?.toolkit.or(at_least)),
        None => Ok(at_least),
    }
}
