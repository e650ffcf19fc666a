//! What `doctor` answers.

use std::fmt;
use std::path::PathBuf;

use super::Diagnosis;
use crate::arch::Gpu;
use crate::error::Error;
use crate::input::Reading;
use crate::installed::Installer;
use crate::location::Location;
use crate::module::Label;
use crate::text::join_truncated;

/// The result of [`doctor`](super::doctor).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One answer for each GPU, in the order that they were asked about.
    pub gpus: Vec<GpuReport>,
    /// What was left out, and why.
    pub remarks: Vec<Remark>,
    /// Whether any file has device code, loaded at run time or not.
    pub has_device_code: bool,
    /// What could not be read. A damaged library is a diagnosis, unless it is one of the paths.
    pub reading: Reading,
}

impl Report {
    /// Whether some package fails on some GPU.
    pub fn has_failures(&self) -> bool {
        let mut packages = self.gpus.iter().flat_map(|gpu| &gpu.packages);
        packages.any(|package| package.verdict == Verdict::Fails)
    }

    /// Whether every file that might be loaded was there, and could be read.
    pub fn is_complete(&self) -> bool {
        let is_absence = |remark: &Remark| {
            matches!(
                remark,
                Remark::NotFound { .. } | Remark::Deleted(_) | Remark::Missing { .. }
            )
        };
        self.reading.problems().is_empty() && !self.remarks.iter().any(is_absence)
    }
}

/// The answer for one GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuReport {
    /// The GPU.
    pub gpu: Gpu,
    /// The packages that have device code or a damaged library, worst first.
    pub packages: Vec<Package>,
}

/// How a package or a library fares on a GPU. The order is from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// It has machine code for the GPU.
    Ok,
    /// It runs, once the driver has compiled some PTX.
    Jit,
    /// A part cannot run, while the rest does.
    Partial,
    /// It depends on something that is not known, such as the driver.
    Uncertain,
    /// None of its device code can run, or it is damaged.
    Fails,
}

impl Verdict {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Jit => "jit",
            Self::Partial => "partial",
            Self::Uncertain => "uncertain",
            Self::Fails => "fails",
        }
    }
}

/// An installed package, a package's archive, or a library that belongs to none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Package {
    /// Its name, or the file's where there is no package.
    pub name: String,
    /// `None` where there is no package.
    pub version: Option<String>,
    /// `None` where it is not installed.
    pub installer: Option<Installer>,
    /// How it fares.
    pub verdict: Verdict,
    /// The bytes of PTX that a cold start compiles, if it uses every library.
    pub jit_size: u64,
    /// Its libraries. The one that explains the verdict comes first, and then the worst.
    pub libraries: Vec<Library>,
}

impl Package {
    /// The library that explains the verdict. There is none when that is `Ok`.
    pub fn culprit(&self) -> Option<(&Library, &Diagnosis)> {
        let library = self.libraries.first()?;
        let diagnosis = library.diagnosis.as_ref()?;
        (self.verdict != Verdict::Ok).then_some((library, diagnosis))
    }

    /// The libraries of which some or all cannot run.
    pub fn suspects(&self) -> impl Iterator<Item = &Library> {
        let libraries = self.libraries.iter();
        libraries.filter(|library| matches!(library.verdict, Verdict::Partial | Verdict::Fails))
    }
}

/// A shared library or a program. A package's separate files of device code count as one library.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Library {
    /// The file, or the directory that holds the separate files.
    pub location: Location,
    /// How it fares.
    pub verdict: Verdict,
    /// The containers that run on the GPU, or may.
    pub served: usize,
    /// Of those, the ones that the driver has to compile.
    pub compiled: usize,
    /// The containers that count.
    pub total: usize,
    /// Whether its own code chooses among those containers, so that one is enough.
    pub is_pooled: bool,
    /// The bytes of PTX that the driver compiles for it.
    pub jit_size: u64,
    /// The targets that it has code for.
    pub built_for: Vec<Label>,
    /// Why the verdict is not `Ok`. One that is `Ok` has this if the driver refuses or compiles a
    /// small part.
    pub diagnosis: Option<Diagnosis>,
    /// Whether [compiling](crate::compile) its PTX would cure that.
    pub is_cured_by_compiling: bool,
}

/// Something that was left out of the answer. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remark {
    /// The loader would not find a library.
    NotFound {
        /// The library's name.
        name: String,
        /// The first file that links to it.
        needed_by: PathBuf,
    },
    /// The process has a file mapped that is no longer on disk.
    Deleted(PathBuf),
    /// Libraries that a package installed are gone.
    Missing {
        /// The package's name.
        package: String,
        /// Where they should be.
        libraries: Vec<PathBuf>,
    },
    /// A manifest cannot be read, so its libraries go by their own names.
    BadManifest(Error),
    /// All the device code is of kinds that are not loaded at run time.
    NothingIsLoaded,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound { name, needed_by } => write!(
                f,
                "{}: links to {name}, which was not found and so is not examined",
                needed_by.display()
            ),
            Self::Deleted(path) => write!(
                f,
                "{}: replaced or deleted since the process loaded it, and so not examined",
                path.display()
            ),
            Self::Missing { package, libraries } => write!(
                f,
                "{package} has lost {}; install it again, unless that was meant",
                join_truncated(libraries.iter().map(|path| path.display()), 1)
            ),
            Self::BadManifest(error) => write!(f, "{error}; its libraries go by their own names"),
            Self::NothingIsLoaded => {
                f.write_str("there is device code, but no kernel that is loaded at run time")
            }
        }
    }
}
