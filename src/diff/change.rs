//! One difference between two builds.

use super::definitions::KeptCode;
use super::sides::Sides;
use crate::arch::{Gpu, MinDriver};
use crate::codec::Compression;
use crate::module::Body;
use crate::select::Outcome;

/// What a [`Change`] is about, in the order of importance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// A kernel had a body on one GPU, and is now hollow or missing there.
    BodyLost,
    /// What a GPU gets.
    Coverage,
    /// The oldest driver, of the build or of one GPU.
    Driver,
    /// A file with device code is gone.
    FileRemoved,
    /// A file with device code is new.
    FileAdded,
    /// No image has this label any more.
    TargetRemoved,
    /// No image had this label before.
    TargetAdded,
    /// The codecs in use.
    Compression,
    /// The stored bytes of one target.
    Size,
    /// A kernel is gone.
    KernelRemoved,
    /// A kernel is new.
    KernelAdded,
    /// A kernel has other parameters.
    KernelChanged,
    /// A kernel's spills.
    Spills,
    /// A kernel's occupancy.
    Occupancy,
    /// A kernel's stack.
    Stack,
    /// A kernel's registers.
    Registers,
    /// A file's images unpack to other bytes. The values are the numbers of its images.
    Code,
    /// The code or the data of one [`Subject`] for one target. The values are its bytes, and there
    /// is none where a build lacks it.
    CodeChanged,
    /// A file's images for one target differ, and cannot be taken apart to say how. The values are
    /// their numbers.
    NotCompared,
}

impl ChangeKind {
    /// Every kind, in order.
    pub const ALL: &[Self] = &[
        Self::BodyLost,
        Self::Coverage,
        Self::Driver,
        Self::FileRemoved,
        Self::FileAdded,
        Self::TargetRemoved,
        Self::TargetAdded,
        Self::Compression,
        Self::Size,
        Self::KernelRemoved,
        Self::KernelAdded,
        Self::KernelChanged,
        Self::Spills,
        Self::Occupancy,
        Self::Stack,
        Self::Registers,
        Self::Code,
        Self::CodeChanged,
        Self::NotCompared,
    ];

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::BodyLost => "body-lost",
            Self::Coverage => "coverage",
            Self::Driver => "driver",
            Self::FileRemoved => "file-removed",
            Self::FileAdded => "file-added",
            Self::TargetRemoved => "target-removed",
            Self::TargetAdded => "target-added",
            Self::Compression => "compression",
            Self::Size => "size",
            Self::KernelRemoved => "kernel-removed",
            Self::KernelAdded => "kernel-added",
            Self::KernelChanged => "kernel-changed",
            Self::Spills => "spills",
            Self::Occupancy => "occupancy",
            Self::Stack => "stack",
            Self::Registers => "registers",
            Self::Code => "code",
            Self::CodeChanged => "code-changed",
            Self::NotCompared => "not-compared",
        }
    }

    /// Whether it says which GPUs and drivers run a build.
    pub(super) fn is_about_support(self) -> bool {
        matches!(self, Self::Coverage | Self::Driver)
    }
}

/// What a [`ChangeKind::CodeChanged`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Subject {
    /// A kernel, with the functions that it calls and the strings and tables that they use.
    Kernel,
    /// A `__constant__` variable.
    Constant,
    /// A `__device__` or `__managed__` variable.
    Variable,
    /// A device function that other code may be linked to, or that no kernel calls.
    Function,
    /// The bytes of a section that no symbol covers.
    Section,
}

impl Subject {
    /// Every subject.
    pub const ALL: &[Self] = &[
        Self::Kernel,
        Self::Constant,
        Self::Variable,
        Self::Function,
        Self::Section,
    ];

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Constant => "constant",
            Self::Variable => "variable",
            Self::Function => "function",
            Self::Section => "section",
        }
    }
}

/// What something was, or has become.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Bytes, registers, spills or images.
    Number(u64),
    /// An occupancy, in percent.
    Percent(u64),
    /// A stack without a bound.
    Unbounded,
    /// How a GPU runs the build.
    Outcome(Outcome),
    /// Some containers serve a GPU, and others do not.
    Partial,
    /// The oldest driver.
    Driver(MinDriver),
    /// The codecs in use.
    Compressions(Vec<Compression>),
    /// A kernel's demangled name, with its parameters.
    Signature(String),
    /// What a kernel does on one GPU.
    Body(Body),
    /// A kernel is not in the image that one GPU takes.
    Missing,
}

/// One difference.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// What it is about.
    pub kind: ChangeKind,
    /// The GPU, target, file or mangled name. The build's own driver is named `oldest`.
    pub name: String,
    /// The value in the old build.
    pub old: Option<Value>,
    /// The value in the new build.
    pub new: Option<Value>,
    /// Whether it is a change for the worse.
    pub is_worse: bool,
    /// How large it is among its kind. For [`ChangeKind::Code`], the images that are new or
    /// changed.
    pub magnitude: u64,
    /// The file's name without its version. `None` for a change to the whole build.
    pub file: Option<String>,
    /// The GPU, for a change to what one GPU gets or needs.
    pub gpu: Option<Gpu>,
    /// The target, for a change to a kernel's figures, body or code.
    pub arch: Option<String>,
    /// A kernel's name as the source spells it.
    pub demangled: Option<String>,
    /// What `name` is, for a change to code.
    pub subject: Option<Subject>,
    /// For a change to code: the mangled names of the kernels that use it, or may.
    pub used_by: Vec<String>,
    /// For a variable with the same value: it has more or fewer copies, or other kernels share them.
    pub is_shared_otherwise: bool,
    #[cfg_attr(not(feature = "toolchain"), expect(dead_code))]
    pub(super) kept_code: Sides<Option<KeptCode>>,
}

impl Change {
    pub(super) fn new(kind: ChangeKind, name: impl Into<String>) -> Self {
        let is_removal = matches!(
            kind,
            ChangeKind::BodyLost
                | ChangeKind::FileRemoved
                | ChangeKind::TargetRemoved
                | ChangeKind::KernelRemoved
        );
        Self {
            kind,
            name: name.into(),
            old: None,
            new: None,
            is_worse: is_removal,
            magnitude: 0,
            file: None,
            gpu: None,
            arch: None,
            demangled: None,
            subject: None,
            used_by: Vec::new(),
            is_shared_otherwise: false,
            kept_code: Sides::default(),
        }
    }

    pub(super) fn between(self, old: Value, new: Value) -> Self {
        Self {
            old: Some(old),
            new: Some(new),
            ..self
        }
    }
}
