//! Writes images out as files, unpacked.
//!
//! ```
//! use fatbinkit::{Kind, Session, extract};
//!
//! let directory = tempfile::tempdir()?;
//! let mut options = extract::Options::new(directory.path());
//! options.filter.kinds = vec![Kind::Cubin];
//! let report = extract::extract(&Session::new(), &["samples/libdemo.so"], &options);
//!
//! assert!(report.reading.problems().is_empty());
//! assert!(std::fs::read(&report.written[0].path)?.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::container::Image;
use crate::container::fatbin::write::{EntryBuilder, write_fatbin};
use crate::error::{Error, ErrorKind, Result};
use crate::input::names::UniqueNames;
use crate::input::{Filter, ImageInfo, ImageRef, Reading, Task};
use crate::names::{Fit, NamePattern, NameSearch};
use crate::output::{self, PendingFile, Remark};
use crate::session::Session;

/// What [`extract`] writes, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// It is created when there is something to write.
    pub directory: PathBuf,
    /// The images to write.
    pub filter: Filter,
    /// Only the images that hold a kernel of this name.
    pub name: Option<NamePattern>,
    /// Replace files that exist. An input is never replaced.
    pub replace: bool,
}

impl Options {
    /// Every image, into `directory`.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            filter: Filter::default(),
            name: None,
            replace: false,
        }
    }
}

/// What [`extract`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The files, in the order of their images.
    pub written: Vec<Written>,
    /// If no name matched, the nearest ones, mangled.
    pub nearest: Vec<String>,
    /// What could not be read or written.
    pub reading: Reading,
}

/// One file that was written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// Where it came from.
    pub image: ImageInfo,
    /// Where it is now.
    pub path: PathBuf,
    /// Its length, which leaves out padding and the NUL after PTX.
    pub size: u64,
}

/// What a file of `image` holds, in `output`.
///
/// That is its unpacked bytes. An obfuscated image means nothing without its header, so it becomes
/// a fatbin of its own.
pub fn file_content(image: &Image, output: &mut Vec<u8>) -> Result<()> {
    if image.is_decodable() {
        return image.decode_into(output);
    }
    *output = write_fatbin(vec![EntryBuilder::from_image(image)?])?;
    Ok(())
}

/// The images that [`find`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Found {
    /// In order. They are in memory, as stored, and hold no file open.
    pub images: Vec<(ImageInfo, Image)>,
    /// If no name matched, the nearest ones, mangled.
    pub nearest: Vec<String>,
    /// What could not be read.
    pub reading: Reading,
}

/// The images under `paths` that pass `filter` and hold a kernel called `name`.
pub fn find(
    session: &Session,
    paths: &[impl AsRef<Path>],
    filter: &Filter,
    name: &NamePattern,
) -> Found {
    let task = Task::new(session, paths);
    let mut images = Vec::new();
    let nearest = visit_wanted(&task, filter, Some(name), |jobs| {
        for job in jobs.into_iter().filter_map(|job| job.in_memory(&task)) {
            images.push((job.info, job.image.into_owned()));
        }
    });
    Found {
        images,
        nearest,
        reading: task.finish(),
    }
}

struct Job<'a> {
    image: Cow<'a, Image>,
    info: ImageInfo,
    file_name: String,
}

impl<'a> Job<'a> {
    fn new(image: ImageRef<'a>, names: &mut UniqueNames) -> Self {
        let extension = if image.is_decodable() {
            image.kind().extension()
        } else {
            "fatbin"
        };
        let label = image
            .arch()
            .unwrap_or_else(|| image.kind().name().to_owned());
        Self {
            image: Cow::Borrowed(image.get()),
            info: image.info(),
            file_name: names.next(image.container(), &label, extension),
        }
    }

    /// The same job, for after its file is closed.
    fn in_memory(self, task: &Task<'_>) -> Option<Job<'static>> {
        let image = task.ok_or_report(&self.info.container.location, self.image.in_memory())?;
        Some(Job {
            image: Cow::Owned(image),
            info: self.info,
            file_name: self.file_name,
        })
    }
}

impl AsRef<Image> for Job<'_> {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

enum Failure {
    Reading(Error),
    Writing(Error),
    /// Another image could not be written, and that one is reported.
    AfterAnother,
}

/// Writes each image under `paths` to a file that is named for its library, source and target.
pub fn extract(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Report {
    let task = Task::new(session, paths);
    let mut written = Vec::new();
    let has_failed = AtomicBool::new(false);

    let nearest = visit_wanted(&task, &options.filter, options.name.as_ref(), |jobs| {
        if let Err(error) = prepare(&jobs, options, &task.paths) {
            return task.report(error);
        }
        let write = |job: &Job<'_>, buffer: &mut Vec<u8>| {
            write_unless_one_failed(job, &options.directory, buffer, &has_failed)
        };
        session.for_each_image(jobs.into_iter(), write, |job, result| match result {
            Ok((size, remarks)) => {
                session.tell_remarks(&remarks);
                written.push(Written {
                    image: job.info,
                    path: options.directory.join(job.file_name),
                    size,
                });
            }
            Err(Failure::Reading(error)) => {
                task.report(error.in_file(&job.info.container.location));
            }
            Err(Failure::Writing(error)) => task.report(error),
            Err(Failure::AfterAnother) => {}
        });
    });
    Report {
        written,
        nearest,
        reading: task.finish(),
    }
}

/// Visits the wanted images, a binary at a time. Gives the nearest names, if none matched.
fn visit_wanted(
    task: &Task<'_>,
    filter: &Filter,
    name: Option<&NamePattern>,
    mut visit: impl FnMut(Vec<Job<'_>>),
) -> Vec<String> {
    let search = NameSearch::new(name);
    let mut names = UniqueNames::default();
    let mut held = Vec::new();
    task.for_each_binary(|binary| {
        let images = filter.images(&binary);
        let jobs: Vec<_> = images.map(|image| Job::new(image, &mut names)).collect();
        if name.is_none() {
            return visit(jobs);
        }
        let mut undecided = Vec::new();
        visit(search.take_final(fitting(task, jobs, &search), &mut undecided));
        for (fit, job) in undecided {
            held.extend(job.in_memory(task).map(|job| (fit, job)));
        }
    });
    visit(search.keep_best(held));
    search.nearest()
}

/// The jobs whose image holds a kernel that matches, each with the best fit among its kernels.
fn fitting<'a>(
    task: &Task<'_>,
    jobs: Vec<Job<'a>>,
    search: &NameSearch<'_>,
) -> Vec<(Fit, Job<'a>)> {
    let best_fit = |job: &Job<'_>, buffer: &mut Vec<u8>| {
        let module = job.image.module_with(buffer)?;
        let fits = module.kernels().map(|kernel| search.fit(&kernel.name));
        Ok(fits.max().flatten())
    };
    let readable = jobs.into_iter().filter(|job| job.image.has_module());
    let mut found = Vec::new();
    task.session.for_each_image(readable, best_fit, |job, fit| {
        if let Some(Some(fit)) = task.ok_or_report(&job.info.container.location, fit) {
            found.push((fit, job));
        }
    });
    found
}

/// Fails before any of a binary's files is written, if one of them must not be.
fn prepare(jobs: &[Job<'_>], options: &Options, inputs: &[PathBuf]) -> Result<()> {
    for job in jobs {
        let path = options.directory.join(&job.file_name);
        if path.symlink_metadata().is_err() {
            continue;
        }
        if !options.replace {
            return Err(Error::new(ErrorKind::OutputExists, "the file exists").in_path(&path));
        }
        output::refuse_if_input(&path, inputs)?;
    }
    if jobs.is_empty() {
        return Ok(());
    }
    output::create_directory(&options.directory)
}

/// Gives the file's size, and what was lost with one that it replaced.
///
/// After one failed write the disk is most likely full, and thousands more would say the same.
fn write_unless_one_failed(
    job: &Job<'_>,
    directory: &Path,
    buffer: &mut Vec<u8>,
    has_failed: &AtomicBool,
) -> std::result::Result<(u64, Vec<Remark>), Failure> {
    if has_failed.load(Ordering::Relaxed) {
        return Err(Failure::AfterAnother);
    }
    file_content(&job.image, buffer).map_err(Failure::Reading)?;
    let file = PendingFile::replacing(directory.join(&job.file_name));
    match file.and_then(|file| file.commit_with(buffer)) {
        Ok(remarks) => Ok((buffer.len() as u64, remarks)),
        Err(_) if has_failed.swap(true, Ordering::Relaxed) => Err(Failure::AfterAnother),
        Err(error) => Err(Failure::Writing(error)),
    }
}
