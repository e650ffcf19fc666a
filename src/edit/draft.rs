//! An edit of one input that is worked out, and not yet written.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::placement::{self, Slot};
use super::remark::{Remark, RemarkKind};
use super::splice::Splice;
use super::verify::{self, Expected, ExpectedImage};
use super::{Destination, EditPlan, Report, archive, container, zip};
use crate::container::{Format, Role};
use crate::error::{Error, ErrorKind, Result};
use crate::host::HEAD_SIZE;
use crate::host::archive::Archive;
use crate::input::package::PackageFormat;
use crate::input::{Binary, InputFile, Task, spool};
use crate::location::Location;
use crate::output::{self, PendingFile};
use crate::source::Source;

pub(crate) struct Draft<'a> {
    task: &'a Task<'a>,
    location: Location,
    source: Source,
    output: Option<Output>,
    changes: Changes,
    remarks: Vec<Remark>,
}

struct Output {
    path: PathBuf,
    file: PendingFile,
}

enum Changes {
    /// The input is one file or static library.
    Binary(Option<NewBinary>),
    /// The input is a zip archive. New members wait in one scratch file, so that a wheel of
    /// thousands needs neither their memory nor their descriptors.
    Zip {
        scratch: File,
        members: BTreeMap<usize, Range<u64>>,
    },
}

struct NewBinary {
    content: Splice,
    containers: Vec<Expected>,
}

impl<'a> Draft<'a> {
    /// Reads the task's one path. `plan` gives one plan for each container of a binary.
    pub fn prepare(
        task: &'a Task<'a>,
        destination: &Destination,
        mut plan: impl FnMut(&Binary) -> Vec<EditPlan>,
    ) -> Result<Self> {
        let path = &task.paths[0];
        let mut draft = Self::open(task, path, destination).map_err(|error| error.in_path(path))?;
        let mut result = Ok(());
        let mut first_in_package = None;
        let mut has_editable_code = false;
        task.for_each_binary_in(&draft.source.clone(), |binary| {
            if binary.is_in_package() {
                first_in_package.get_or_insert(binary.location().clone());
            } else {
                has_editable_code = true;
            }
            if result.is_ok() {
                result = task
                    .require_no_problems()
                    .and_then(|()| draft.add(&binary, plan(&binary)));
            }
        });
        result?;
        task.require_no_problems()?;

        if let Some(location) = first_in_package
            && !has_editable_code
        {
            let message = "it is in a nested archive, which cannot be rewritten; unpack that first";
            return Err(Error::unsupported(message).in_file(&location));
        }
        Ok(draft)
    }

    fn open(task: &'a Task<'a>, path: &Path, destination: &Destination) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::unsupported(
                "it is a directory; give one file at a time",
            ));
        }
        let output_path = output_path(path, destination)?;
        let source = spool::open(path)?;
        if Archive::read(&source, None).is_some_and(|archive| archive.is_thin()) {
            return Err(Error::unsupported(
                "it is a thin archive, whose members are files of their own; give those",
            ));
        }
        let changes = match PackageFormat::of(&source.peek(0, HEAD_SIZE)?) {
            None => Changes::Binary(None),
            Some(PackageFormat::Zip) => Changes::Zip {
                scratch: output::scratch_file()?,
                members: BTreeMap::new(),
            },
            Some(format) => {
                let message = format!(
                    "it is a {} file, and of archives only wheels and static libraries can be \
                     rewritten",
                    format.name()
                );
                return Err(Error::unsupported(message));
            }
        };

        let mut output = None;
        if let Some(output_path) = output_path {
            output = Some(Output {
                file: PendingFile::edit_of(path, &output_path)?,
                path: output_path,
            });
        }
        Ok(Self {
            task,
            location: Location::new(path),
            source,
            output,
            changes,
            remarks: Vec::new(),
        })
    }

    fn add(&mut self, binary: &Binary, plans: Vec<EditPlan>) -> Result<()> {
        let mut plans = plans.into_iter();
        let mut new_files = HashMap::new();
        let mut containers = Vec::new();
        for file in binary.files() {
            let own_plans: Vec<_> = plans
                .by_ref()
                .take(file.host().containers().len())
                .collect();
            let new_file = self.rewrite_file(file, &own_plans, &mut containers);
            if let Some(content) = new_file.map_err(|error| error.in_file(file.location()))? {
                new_files.insert(file.location().clone(), content);
            }
        }
        if new_files.is_empty() {
            return Ok(());
        }
        let content = match &binary.library {
            Some(library) => archive::rebuild(library, binary.location(), &mut new_files)?,
            None => new_files.remove(binary.location()),
        };
        let Some(content) = content else {
            return Ok(());
        };

        match &mut self.changes {
            Changes::Binary(new_binary) => {
                *new_binary = Some(NewBinary {
                    content,
                    containers,
                })
            }
            Changes::Zip { scratch, members } => {
                content
                    .write_to(&*scratch)
                    .map_err(output::no_scratch_space)?;
                let written = Source::from_file(scratch.try_clone()?)?;
                let start = written.len() - content.len();
                verify::read_back(
                    self.task.session,
                    binary.location(),
                    &written.slice(start, content.len())?,
                    &containers,
                )?;
                members.extend(
                    binary
                        .location()
                        .member_index()
                        .map(|index| (index, start..written.len())),
                );
            }
        }
        Ok(())
    }

    /// Gives the file's new content if it has any, and adds what its containers must then be.
    fn rewrite_file(
        &mut self,
        file: &InputFile,
        plans: &[EditPlan],
        expected: &mut Vec<Expected>,
    ) -> Result<Option<Splice>> {
        let mut remarks = Vec::new();
        let mut slots = Vec::new();
        let is_in_package = file.is_in_package();
        if is_in_package && plans.iter().any(EditPlan::changes_images) {
            remarks.push(RemarkKind::LeftInPackage);
        }
        for (number, (container, plan)) in file.host().containers().iter().zip(plans).enumerate() {
            let mut new = None;
            if !is_in_package {
                let rewritten = container::rewrite(file.host(), container, plan, &mut remarks);
                new = rewritten.map_err(|error| error.about(&format!("container {number}:")))?;
            }
            let (new_content, images) = match new {
                Some(new) => (Some(new.content), new.images),
                None => (
                    None,
                    container
                        .images
                        .iter()
                        .map(ExpectedImage::as_it_is)
                        .collect(),
                ),
            };
            // The scan takes an embedded fatbin without images for a stray signature.
            let is_embedded_fatbin =
                container.role == Role::Embedded && container.format == Format::Fatbin;
            if !(is_embedded_fatbin && images.is_empty()) {
                expected.push(Expected::new(container, images));
            }
            slots.push(Slot {
                container,
                new_content,
            });
        }

        let mut content = None;
        if slots.iter().any(|slot| slot.new_content.is_some()) {
            let placement = placement::place(file.host(), slots)?;
            remarks.extend(placement.remarks);
            content = Some(placement.content);
        }
        for kind in remarks {
            self.remarks.push(Remark {
                location: file.location().clone(),
                kind,
            });
        }
        Ok(content)
    }

    /// Writes the result, reads it back, and puts it in place.
    pub fn write(mut self) -> Result<Report> {
        let new_size = self
            .write_content()
            .map_err(|error| error.in_file(&self.location))?;
        let mut output_path = None;
        if let Some(Output { path, file }) = self.output {
            self.task.session.tell_remarks(&file.commit_with_remarks()?);
            output_path = Some(path);
        }
        Ok(Report {
            old_size: self.source.len(),
            new_size,
            output: output_path,
            remarks: self.remarks,
        })
    }

    /// Gives the size of the result.
    fn write_content(&mut self) -> Result<u64> {
        match &self.changes {
            Changes::Binary(new_binary) => {
                let unchanged = Splice::of(self.source.clone());
                let content = new_binary.as_ref().map_or(&unchanged, |new| &new.content);
                if let Some(Output { path, file }) = &self.output {
                    content
                        .write_to(file.file())
                        .map_err(|error| output::cannot_write(path, error))?;
                    if let Some(new) = new_binary {
                        let written = Source::from_file(file.file().try_clone()?)?;
                        verify::read_back(
                            self.task.session,
                            &self.location,
                            &written,
                            &new.containers,
                        )?;
                    }
                }
                Ok(content.len())
            }
            Changes::Zip { scratch, members } => {
                let scratch = Source::from_file(scratch.try_clone()?)?;
                let mut new_members = BTreeMap::new();
                for (&index, range) in members {
                    new_members.insert(index, scratch.slice(range.start, range.end - range.start)?);
                }
                // Only writing it tells how well it compresses.
                let file = match &self.output {
                    Some(output) => output.file.file().try_clone()?,
                    None => output::scratch_file()?,
                };
                if let Some(kind) = zip::write(&self.source, &new_members, &file)? {
                    self.remarks.push(Remark {
                        location: self.location.clone(),
                        kind,
                    });
                }
                Ok(file.metadata()?.len())
            }
        }
    }
}

fn output_path(input: &Path, destination: &Destination) -> Result<Option<PathBuf>> {
    match destination {
        Destination::Nowhere => Ok(None),
        Destination::InPlace if input.is_file() => Ok(Some(input.to_owned())),
        Destination::InPlace => Err(Error::invalid(
            "only a regular file can be replaced in place",
        )),
        Destination::File(given) => {
            let path = match input.file_name() {
                Some(name) if given.is_dir() => given.join(name),
                _ => given.clone(),
            };
            if output::is_same_file(&path, input) {
                return Err(Error::new(ErrorKind::OutputIsInput, "it is the input").in_path(&path));
            }
            Ok(Some(path))
        }
    }
}
