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

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::container::Image;
use crate::container::fatbin::write::{EntryBuilder, write_fatbin};
use crate::error::{Error, ErrorKind, Result};
use crate::input::names::UniqueNames;
use crate::input::{Filter, ImageInfo, ImageRef, Reading, Task};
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
    /// Replace files that exist. An input is never replaced.
    pub replace: bool,
}

impl Options {
    /// Every image, into `directory`.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            filter: Filter::default(),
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

struct Job<'a> {
    image: ImageRef<'a>,
    path: PathBuf,
}

impl AsRef<Image> for Job<'_> {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

enum Failure {
    Reading(Error),
    Writing(Error),
}

/// Writes each image under `paths` to a file that is named for its library, source and target.
pub fn extract(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Report {
    let task = Task::new(session, paths);
    let mut names = UniqueNames::default();
    let mut written = Vec::new();
    // After one failed write the disk is most likely full, and thousands more would say the same.
    let has_failed = AtomicBool::new(false);

    task.for_each_binary(|binary| {
        let mut jobs = Vec::new();
        for image in options.filter.images(&binary) {
            let extension = if image.is_decodable() {
                image.kind().extension()
            } else {
                "fatbin"
            };
            let label = image
                .arch()
                .unwrap_or_else(|| image.kind().name().to_owned());
            let name = names.next(image.container(), &label, extension);
            jobs.push(Job {
                image,
                path: options.directory.join(name),
            });
        }
        if let Err(error) = prepare(&jobs, options, &task.paths) {
            return task.report(error);
        }

        let jobs = jobs
            .into_iter()
            .take_while(|_| !has_failed.load(Ordering::Relaxed));
        session.for_each_image(jobs, write, |job, result| match result {
            Ok((size, remarks)) => {
                session.tell_remarks(&remarks);
                written.push(Written {
                    image: job.image.info(),
                    path: job.path,
                    size,
                });
            }
            Err(Failure::Reading(error)) => task.report(error.in_file(job.image.location())),
            Err(Failure::Writing(error)) => {
                if !has_failed.swap(true, Ordering::Relaxed) {
                    task.report(error);
                }
            }
        });
    });
    Report {
        written,
        reading: task.finish(),
    }
}

/// Fails before any of a binary's files is written, if one of them must not be.
fn prepare(jobs: &[Job<'_>], options: &Options, inputs: &[PathBuf]) -> Result<()> {
    for job in jobs {
        if job.path.symlink_metadata().is_err() {
            continue;
        }
        if !options.replace {
            return Err(Error::new(ErrorKind::OutputExists, "the file exists").in_path(&job.path));
        }
        output::refuse_if_input(&job.path, inputs)?;
    }
    if jobs.is_empty() {
        return Ok(());
    }
    output::create_directory(&options.directory)
}

/// Gives the file's size, and what was lost with one that it replaced.
fn write(job: &Job<'_>, buffer: &mut Vec<u8>) -> std::result::Result<(u64, Vec<Remark>), Failure> {
    file_content(&job.image, buffer).map_err(Failure::Reading)?;
    let file = PendingFile::replacing(job.path.clone()).map_err(Failure::Writing)?;
    let remarks = file.commit_with(buffer).map_err(Failure::Writing)?;
    Ok((buffer.len() as u64, remarks))
}
