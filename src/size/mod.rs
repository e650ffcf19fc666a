//! Where every byte of the input goes.
//!
//! ```
//! use fatbinkit::{Session, size};
//!
//! let report = size::measure(&Session::new(), &["samples/libdemo.so"], &Default::default());
//!
//! assert_eq!(report.total, std::fs::metadata("samples/libdemo.so")?.len());
//! assert!(report.rows.iter().any(|row| row.name == "sm_80"));
//! for removal in &report.removals {
//!     println!("dropping {} saves {} bytes", removal.arch, removal.saves);
//! }
//! # Ok::<(), std::io::Error>(())
//! ```

mod breakdown;
mod compression;
mod duplicates;
mod removal;
mod sections;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;

use crate::host::HostKind;
use crate::input::{Binary, PlainFiles, Reading, Task};
use crate::names::NamePattern;
use crate::session::Session;
use breakdown::SizeBreakdown;
pub use compression::CompressionEstimate;
pub use duplicates::Duplicate;
use removal::Removals;
pub use removal::{Fallback, TargetRemoval};
pub use tree::Node;

/// What a row stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// A target.
    #[default]
    Arch,
    /// A file.
    File,
    /// A source file.
    Source,
    /// A kernel or device function, by mangled name.
    Kernel,
    /// All the instances of a template.
    Template,
    /// What the sections of the images hold: code, constants, debug information and so on.
    Section,
}

/// What [`measure`] works out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What a row stands for.
    pub by: Grouping,
    /// Count only the bytes of the kernels and device functions of this name.
    pub name: Option<NamePattern>,
    /// Look for duplicates even if nothing else needs the kernels to be read.
    pub duplicates: bool,
    /// Fill [`Report::tree`].
    pub tree: bool,
}

impl Options {
    fn reads_kernels(&self) -> bool {
        let is_by_kernel = matches!(
            self.by,
            Grouping::Source | Grouping::Kernel | Grouping::Template
        );
        self.duplicates || self.tree || self.name.is_some() || is_by_kernel
    }

    fn reads_sections(&self) -> bool {
        self.by == Grouping::Section && self.name.is_none()
    }

    /// Dropping and compressing apply to whole images.
    fn estimates_savings(&self) -> bool {
        self.by == Grouping::Arch && self.name.is_none()
    }
}

/// What [`measure`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The input files' bytes; for a package, its members'; with [`Options::name`], those
    /// functions'. The rows' stored sizes add up to it.
    pub total: u64,
    /// The size of the packages as given, if any path is one.
    pub download_size: Option<u64>,
    /// Largest first.
    pub rows: Vec<Row>,
    /// With [`Grouping::Arch`], what dropping each target would do. Largest saving first.
    pub removals: Vec<TargetRemoval>,
    /// With [`Grouping::Arch`], what zstd would save.
    pub compression: Option<CompressionEstimate>,
    /// Most waste first. `None` if the kernels were not read.
    pub duplicates: Option<Vec<Duplicate>>,
    /// Stored bytes by file, target, source file and kernel.
    pub tree: Option<Node>,
    /// Whether some kernel's or section's stored size is an estimate, because its image is compressed.
    pub has_estimates: bool,
    /// The bytes of object files, which a linker may have to join.
    pub object_size: u64,
    /// If no name matched, the nearest ones, mangled.
    pub nearest: Vec<String>,
    /// What could not be read.
    pub reading: Reading,
}

/// The bytes of one target, file, source file, kernel, template or kind of section.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// Its name. That of a remainder describes it, in parentheses.
    pub name: String,
    /// Whether it holds bytes that belong to nothing of the chosen kind, such as host code.
    pub is_remainder: bool,
    /// Its bytes in the files.
    pub stored_size: u64,
    /// Its bytes when unpacked.
    pub size: u64,
}

/// Accounts for each byte under `paths`, exactly once.
pub fn measure(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Report {
    let task = Task::new(session, paths);
    let mut breakdown = SizeBreakdown::new(&task, options);
    let mut removals = Removals::default();
    let mut compression = CompressionEstimate::default();
    let mut package_sizes = BTreeMap::new();
    let mut object_size = 0;

    task.walk(PlainFiles::Drop, |binary| {
        breakdown.add(&binary);
        if options.estimates_savings() {
            removals.add(&binary);
            compression.add(session, &binary);
        }
        if let Some(size) = package_size(&binary, &task.paths[binary.path_index()]) {
            package_sizes.insert(binary.path_index(), size);
        }
        for file in binary
            .files()
            .iter()
            .filter(|file| file.host().kind() == HostKind::Object)
        {
            object_size += file.size();
        }
        std::ops::ControlFlow::Continue(())
    });

    let nearest = breakdown.finish_search();
    let rows = breakdown.rows();
    let SizeBreakdown {
        mut duplicates,
        tree,
        has_estimates,
        ..
    } = breakdown;
    duplicates.sort_by_key(|duplicate| std::cmp::Reverse(duplicate.wasted_size));
    Report {
        total: rows.iter().map(|row| row.stored_size).sum(),
        download_size: (!package_sizes.is_empty()).then(|| package_sizes.values().sum()),
        rows,
        removals: removals.finish(),
        compression: options.estimates_savings().then_some(compression),
        duplicates: options.reads_kernels().then_some(duplicates),
        tree,
        has_estimates,
        object_size,
        nearest,
        reading: task.finish(),
    }
}

/// The size of the file at `path`, if `binary` was unpacked from it.
fn package_size(binary: &Binary, path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    let is_member = binary.location().archive().is_some();
    let is_decompressed = !binary.is_library() && binary.size != metadata.len();
    (metadata.is_file() && (is_member || is_decompressed)).then_some(metadata.len())
}
