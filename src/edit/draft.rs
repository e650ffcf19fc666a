//! The new content of one file on disk, worked out and not yet written.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::Path;

use super::editor::{BinaryOutcome, ContainerOutcome, Editor};
use super::placement::{self, Slot};
use super::remark::{Remark, RemarkKind};
use super::scratch::Scratch;
use super::splice::Splice;
use super::verify::{self, Expected, ExpectedFile};
use super::{EditPlan, Report, archive, container, elf, zip};
use crate::error::{Error, Result};
use crate::host::HEAD_SIZE;
use crate::host::archive::Archive;
use crate::input::package::PackageFormat;
use crate::input::{Binary, InputFile, Task, spool};
use crate::location::Location;
use crate::output;
use crate::session::Session;
use crate::source::Source;

pub(super) struct Draft {
    location: Location,
    source: Source,
    change: Option<Change>,
    remarks: Vec<Remark>,
}

struct Change {
    content: Splice,
    check: Check,
}

/// What the written file must be found to hold.
enum Check {
    Containers(Vec<ExpectedFile>),
    /// The members with these indexes, whose containers have been checked.
    ZipMembers(Vec<usize>),
}

/// The new members of a zip archive.
#[derive(Default)]
struct NewMembers {
    scratch: Option<Scratch>,
    by_index: BTreeMap<usize, std::ops::Range<u64>>,
}

impl Draft {
    /// Reads `path`, which is the task's one path or lies under it.
    pub fn prepare(task: &Task<'_>, path: &Path, editor: &mut impl Editor) -> Result<Self> {
        let source = spool::open(path, task.session).map_err(|error| error.in_path(path))?;
        Self::of(task, path, source, editor)
    }

    /// The same, where the file is open already.
    pub fn of(
        task: &Task<'_>,
        path: &Path,
        source: Source,
        editor: &mut impl Editor,
    ) -> Result<Self> {
        let mut draft = Self {
            source,
            location: Location::new(path),
            change: None,
            remarks: Vec::new(),
        };
        match draft.plan(task, editor) {
            Ok(()) => Ok(draft),
            Err(error) => Err(error.in_file(&draft.location)),
        }
    }

    fn plan(&mut self, task: &Task<'_>, editor: &mut impl Editor) -> Result<()> {
        let refusal = refusal(&self.source)?;
        // An archive that a walk comes upon is of interest only if it holds device code.
        if let Some(refusal) = &refusal
            && self.path() == task.paths[0]
        {
            return Err(refusal.clone());
        }

        let mut result = Ok(());
        let mut members = NewMembers::default();
        let mut first_in_package = None;
        let mut has_editable_code = false;
        let (path, source) = (self.path().to_owned(), self.source.clone());
        task.for_each_binary_at(&path, &source, |binary| {
            if binary.is_in_package() {
                first_in_package.get_or_insert(binary.location().clone());
            } else {
                has_editable_code = true;
            }
            if result.is_ok() {
                result = refusal.clone().map_or(task.require_no_problems(), Err);
            }
            if result.is_ok() {
                result = self.add(task, &binary, editor, &mut members);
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
        if let Some(scratch) = members.scratch {
            self.rebuild_zip(task.session, scratch.slices(members.by_index)?)?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        task: &Task<'_>,
        binary: &Binary,
        editor: &mut impl Editor,
        members: &mut NewMembers,
    ) -> Result<()> {
        let mut plans = editor.plan(task, binary).into_iter();
        let mut new_files = HashMap::new();
        let mut results = ContainerResults::default();
        for file in binary.files() {
            let own_plans: Vec<_> = plans
                .by_ref()
                .take(file.host().containers().len())
                .collect();
            let new_file = self.rewrite_file(file, &own_plans, &mut results);
            if let Some(content) = new_file.map_err(|error| error.in_file(file.location()))? {
                new_files.insert(file.location().clone(), content);
            }
        }
        let content = match &binary.library {
            Some(library) if !new_files.is_empty() => {
                archive::rebuild(library, binary.location(), &mut new_files)?
            }
            _ => new_files.remove(binary.location()),
        };
        let outcome = BinaryOutcome {
            new_size: content.as_ref().map_or(binary.size, Splice::len),
            containers: results.outcomes,
        };
        editor.learn(binary, &outcome);

        match (content, binary.location().member_index()) {
            (None, _) => {}
            (Some(content), None) => {
                let check = Check::Containers(results.expected);
                self.change = Some(Change { content, check });
            }
            (Some(content), Some(index)) => {
                let scratch = match &mut members.scratch {
                    Some(scratch) => scratch,
                    none => none.insert(Scratch::new()?),
                };
                let range = scratch.append(&content)?;
                let written = scratch.slice(&range)?;
                verify::read_back(task.session, binary.location(), &written, &results.expected)?;
                members.by_index.insert(index, range);
            }
        }
        Ok(())
    }

    /// Gives the file's new content if it has any, and adds what its containers must then be.
    fn rewrite_file(
        &mut self,
        file: &InputFile,
        plans: &[EditPlan],
        results: &mut ContainerResults,
    ) -> Result<Option<Splice>> {
        let mut remarks = Vec::new();
        let mut slots = Vec::new();
        let mut containers = Vec::new();
        let is_in_package = file.is_in_package();
        if is_in_package && plans.iter().any(EditPlan::changes_images) {
            remarks.push(RemarkKind::LeftInPackage);
        }
        let unchangeable = elf::unchangeable_containers(file.host(), plans)?;
        if !unchangeable.is_empty() {
            remarks.push(RemarkKind::EmbeddedKept(unchangeable.len()));
        }
        for (number, (container, plan)) in file.host().containers().iter().zip(plans).enumerate() {
            let mut new = None;
            if !is_in_package && !unchangeable.contains(&container.offset) {
                let rewritten = container::rewrite(file.host(), container, plan, &mut remarks);
                new = rewritten.map_err(|error| error.about(&format!("container {number}:")))?;
            }
            results
                .outcomes
                .push(ContainerOutcome::new(container, new.as_ref()));
            let mut new_content = None;
            match new {
                Some(new) => {
                    new_content = Some(new.content);
                    containers.push(Expected::changed(container, new.images));
                }
                None => containers.push(Expected::unchanged(container)),
            }
            slots.push(Slot {
                number,
                container,
                new_content,
            });
        }

        let mut content = None;
        let mut pinned = BTreeSet::new();
        if slots.iter().any(|slot| slot.new_content.is_some()) {
            let placement = placement::place(file.host(), slots)?;
            remarks.extend(placement.remarks);
            content = Some(placement.content);
            pinned = placement.pinned;
        }
        results.expected.push(ExpectedFile {
            original: file.host().source().clone(),
            containers,
            pinned,
        });
        for kind in remarks {
            self.remarks.push(Remark {
                location: file.location().clone(),
                kind,
            });
        }
        Ok(content)
    }

    fn rebuild_zip(&mut self, session: &Session, members: BTreeMap<usize, Source>) -> Result<()> {
        if self.is_changed() {
            return Err(Error::unsupported(
                "it is a program and a zip archive at once, and both would change",
            ));
        }
        let archive = zip::rebuild(session, &self.source, members)?;
        self.remarks.extend(archive.remark.map(|kind| Remark {
            location: self.location.clone(),
            kind,
        }));
        self.change = Some(Change {
            content: archive.content,
            check: Check::ZipMembers(archive.changed),
        });
        Ok(())
    }

    pub fn path(&self) -> &Path {
        self.location.path()
    }

    pub fn is_changed(&self) -> bool {
        self.change.is_some()
    }

    /// What writing it would do. The output is not named.
    pub fn report(&self) -> Report {
        let old_size = self.source.len();
        let change = self.change.as_ref();
        Report {
            old_size,
            new_size: change.map_or(old_size, |change| change.content.len()),
            output: None,
            remarks: self.remarks.clone(),
        }
    }

    /// Writes the result to `file`, which is to be named `name`, and reads it back.
    pub fn write_to(&self, session: &Session, file: &File, name: &Path) -> Result<Source> {
        let written = self.write_and_check(session, file, name);
        written.map_err(|error| error.in_file(&self.location))
    }

    fn write_and_check(&self, session: &Session, file: &File, name: &Path) -> Result<Source> {
        let unchanged = Splice::of(self.source.clone());
        let change = self.change.as_ref();
        let content = change.map_or(&unchanged, |change| &change.content);
        content
            .write_to(file)
            .map_err(|error| output::cannot_write(name, error))?;

        let written = Source::from_file(file.try_clone()?)?;
        match change.map(|change| &change.check) {
            Some(Check::Containers(expected)) => {
                verify::read_back(session, &self.location, &written, expected)?;
            }
            Some(Check::ZipMembers(changed)) => zip::read_back(&written, changed)?,
            None => {}
        }
        Ok(written)
    }
}

#[derive(Default)]
struct ContainerResults {
    expected: Vec<ExpectedFile>,
    outcomes: Vec<ContainerOutcome>,
}

/// Why the file cannot be rewritten, if its format shows that.
fn refusal(source: &Source) -> Result<Option<Error>> {
    if Archive::read(source, None).is_some_and(|archive| archive.is_thin()) {
        return Ok(Some(Error::unsupported(
            "it is a thin archive, whose members are files of their own; give those",
        )));
    }
    Ok(match PackageFormat::of(&source.peek(0, HEAD_SIZE)?) {
        None | Some(PackageFormat::Zip) => None,
        Some(format) => Some(Error::unsupported(format!(
            "it is a {} file, and of archives only wheels and static libraries can be rewritten",
            format.name()
        ))),
    })
}
