//! The image that a driver takes from one container.

mod fix;
pub(crate) mod link_unit;
pub(crate) mod min_driver;
mod query;
mod reason;

use std::sync::OnceLock;

use crate::arch::{Driver, Gpu, MinDriver};
use crate::container::Container;
use crate::error::Result;
pub use fix::Fix;
pub use min_driver::DriverFeature;
pub(crate) use query::Query;
pub use reason::{Reason, Rejection, RejectionCause};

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
    /// PTX, or AMD's SPIR-V, is compiled first.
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

    /// Whether the code runs for certain.
    pub(crate) fn runs(self) -> bool {
        self <= Self::Jit
    }

    /// Whether the code runs on some driver at least.
    pub(crate) fn may_run(self) -> bool {
        self <= Self::Uncertain
    }
}

/// The error that the CUDA driver gives when code cannot be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CudaError {
    /// Nothing in the container suits the GPU.
    NoKernelImage,
    /// The PTX is newer than the driver.
    UnsupportedPtx,
    /// A relocatable container has nothing for the GPU.
    SymbolNotFound,
}

impl CudaError {
    /// Its `CUresult`.
    pub fn code(self) -> u32 {
        match self {
            Self::NoKernelImage => 209,
            Self::UnsupportedPtx => 222,
            Self::SymbolNotFound => 500,
        }
    }

    /// The words by which users know it.
    pub fn description(self) -> &'static str {
        match self {
            Self::NoKernelImage => "no kernel image is available",
            Self::UnsupportedPtx => "the PTX was compiled with an unsupported toolchain",
            Self::SymbolNotFound => "a named symbol was not found",
        }
    }
}

/// The result of [`select`].
#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) outcome: Outcome,
    /// The outcome, or for an uncertain one the worst that any driver would give.
    pub(crate) worst: Outcome,
    pub(crate) index: Option<usize>,
    pub(crate) min_driver: Option<MinDriver>,
    pub(crate) cuda_error: Option<CudaError>,
    reason: Reason,
    reason_text: OnceLock<Box<str>>,
}

impl Selection {
    pub(crate) fn new(outcome: Outcome, index: Option<usize>, reason: Reason) -> Self {
        Self {
            outcome,
            worst: outcome,
            index,
            min_driver: None,
            cuda_error: None,
            reason,
            reason_text: OnceLock::new(),
        }
    }

    /// The same image, with another outcome.
    pub(crate) fn changed_to(self, outcome: Outcome, reason: Reason) -> Self {
        Self {
            min_driver: self.min_driver,
            cuda_error: self.cuda_error,
            ..Self::new(outcome, self.index, reason)
        }
    }

    /// The same image, which must be compiled, where machine code was asked for.
    pub(crate) fn where_jit_is_refused(self) -> Self {
        let reason = match self.reason {
            Reason::CompiledByHip => Reason::OnlySpirv,
            _ => Reason::OnlyPtx,
        };
        self.changed_to(Outcome::Jit, reason)
    }

    /// The same image, where it depends on the driver and `worst` may happen.
    pub(crate) fn in_doubt(self, worst: Outcome, reason: Reason) -> Self {
        Self {
            worst,
            ..self.changed_to(Outcome::Uncertain, reason)
        }
    }

    /// What happens.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Whether the code runs on every driver that was asked about. An uncertain outcome can have
    /// this too, when only the choice between two images is uncertain.
    pub fn is_sure_to_run(&self) -> bool {
        self.worst.runs()
    }

    /// The index of the chosen image in its container.
    pub fn index(&self) -> Option<usize> {
        self.index
    }

    /// The image whose kernels run. A part of a device link has none: the linked image has them.
    pub(crate) fn running_image(&self) -> Option<usize> {
        let runs_itself = self.is_sure_to_run() && self.reason != Reason::PartOfLinkedImage;
        if runs_itself { self.index } else { None }
    }

    /// Why, in words for people.
    pub fn reason(&self) -> &str {
        self.reason_text
            .get_or_init(|| self.reason.to_string().into())
    }

    /// Why, as data.
    pub fn why(&self) -> &Reason {
        &self.reason
    }

    /// The oldest driver on which the chosen image runs on this GPU.
    pub fn min_driver(&self) -> Option<MinDriver> {
        self.min_driver
    }

    /// The error that a launch gives, where it is known.
    pub fn cuda_error(&self) -> Option<CudaError> {
        self.cuda_error
    }
}

/// Chooses the image that `gpu` takes from `container`. Without a `driver`, one that is new enough
/// is assumed.
///
/// Headers decide the choice. An image is decoded only to learn which toolkit built it, and that
/// can fail.
///
/// ```
/// use fatbinkit::{Compression, HostFile, Outcome, Policy, Source, select};
///
/// let ptx = b".version 8.8\n.target sm_80\n.address_size 64\n".to_vec();
/// let fatbin = fatbinkit::pack([ptx], Compression::None)?;
/// let file = HostFile::read(Source::from_bytes(fatbin), &Default::default());
/// let container = &file.containers()[0];
///
/// assert_eq!(select(container, &"h100".parse()?, None, Policy::Load)?.outcome(), Outcome::Jit);
/// assert_eq!(select(container, &"t4".parse()?, None, Policy::Load)?.outcome(), Outcome::None);
/// let old = "535".parse()?;
/// let selection = select(container, &"h100".parse()?, Some(&old), Policy::Load)?;
/// assert_eq!(selection.outcome(), Outcome::Fails);
/// # Ok::<(), fatbinkit::Error>(())
/// ```
pub fn select(
    container: &Container,
    gpu: &Gpu,
    driver: Option<&Driver>,
    policy: Policy,
) -> Result<Selection> {
    Query {
        gpu,
        driver,
        policy,
    }
    .select(container)
}
