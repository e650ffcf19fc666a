//! From a choice to a file: the container's own cubin, or one found by a search, or compiled PTX.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::search::Found;
use super::{Choice, Options};
use crate::container::{Container, Image};
use crate::error::Result;
use crate::input::names::UniqueNames;
use crate::input::{ContainerRef, Task};
use crate::module::{Kind, Stage};
use crate::output;
use crate::resources::{Resources, debug_entry_among};
use crate::select::Reason;
use crate::toolchain::{Compiler, Remark};

/// An image that is compiled or written once it is known which choices count.
struct PendingOutput {
    /// The sequence number of its choice.
    choice: usize,
    /// Its container, with no images but the debug entries.
    container: Container,
    image: Image,
    resources: Rc<Resources>,
    /// Its name in an output directory, up to the extension.
    stem: String,
}

pub(super) struct ImageResolver<'a> {
    task: &'a Task<'a>,
    options: &'a Options,
    compiler: Compiler<'a>,
    pending: Vec<PendingOutput>,
    names: UniqueNames,
    has_many_outputs: bool,
}

impl<'a> ImageResolver<'a> {
    pub fn new(task: &'a Task<'a>, options: &'a Options) -> Self {
        Self {
            task,
            options,
            compiler: Compiler::new(&options.toolchain),
            pending: Vec::new(),
            names: UniqueNames::default(),
            has_many_outputs: false,
        }
    }

    /// Holds on to the chosen image, if it is to be compiled or written.
    pub fn remember(&mut self, container: ContainerRef<'_>, choice: &Choice, found: Option<Found>) {
        let is_wanted = self.options.jit
            || self.options.output.is_some()
            || self.options.debug_output.is_some();
        if !is_wanted || !choice.selection.outcome().may_run() {
            return;
        }
        let (image, resources) = match (found, choice.selection.index()) {
            (Some(found), _) => (found.image, found.resources),
            (None, Some(index)) => (container.image(index).get().clone(), Rc::default()),
            (None, None) => return,
        };
        // There may be more files than can be open at once.
        let held = image
            .in_memory()
            .and_then(|image| Ok((image, debug_entries_alone(&container)?)));
        let Some((image, debug_entries)) = self.task.ok_or_report(container.location(), held)
        else {
            return;
        };
        let stem = self.names.next(container, &choice.gpu.to_string(), "");
        self.pending.push(PendingOutput {
            choice: choice.sequence,
            container: debug_entries,
            image,
            resources,
            stem,
        });
    }

    /// Compiles and writes, up to the first failure, which it reports.
    pub fn deliver(mut self, choices: &mut [Choice]) -> Vec<Remark> {
        let is_loaded_itself =
            |choice: &Choice| choice.counts && *choice.selection.why() != Reason::PartOfLinkedImage;
        let is_none_loaded = !choices.iter().any(is_loaded_itself);
        let gets_file = |choice: &Choice| is_none_loaded || is_loaded_itself(choice);
        self.has_many_outputs = choices.iter().filter(|choice| gets_file(choice)).count() > 1;

        for pending in std::mem::take(&mut self.pending) {
            let choice = &mut choices[pending.choice];
            if gets_file(choice)
                && let Err(error) = self.deliver_one(&pending, choice)
            {
                let error = match error.location() {
                    Some(_) => error,
                    None => error.about(&format!("{}:", choice.container.title())),
                };
                self.task.report(error.in_file(&choice.container.location));
                break;
            }
        }
        if let Err(error) = self.compiler.save_log(self.task.session) {
            self.task.report(error);
        }
        self.compiler.remarks()
    }

    fn deliver_one(&self, pending: &PendingOutput, choice: &mut Choice) -> Result<()> {
        let PendingOutput {
            container, image, ..
        } = pending;
        let mut kind = image.kind();
        let content = match choice.gpu.sm() {
            Some(sm) if self.options.jit && kind == Kind::Ptx => {
                let (cubin, compiled_by) =
                    self.compiler.compile(container, image, sm, Stage::Linked)?;
                choice.compiled_by = Some(compiled_by);
                kind = Kind::Cubin;
                cubin
            }
            _ => image.decode()?,
        };
        if let Some(target) = &self.options.output {
            choice.path = Some(self.write(target, pending, kind, &content)?);
        }
        if let Some(target) = &self.options.debug_output {
            match pending.debug_entry()? {
                Some(entry) => {
                    self.write(target, pending, Kind::Debug, &entry)?;
                }
                None => choice.lacks_debug_entry = true,
            }
        }
        Ok(())
    }

    fn write(
        &self,
        target: &Path,
        pending: &PendingOutput,
        kind: Kind,
        content: &[u8],
    ) -> Result<PathBuf> {
        let mut path = target.to_owned();
        if self.has_many_outputs || target.is_dir() || target.to_string_lossy().ends_with('/') {
            output::create_directory(target)?;
            path.push(format!("{}{}", pending.stem, kind.extension()));
            output::refuse_if_input(&path, &self.task.paths)?;
        }
        self.task.session.write_file(&path, content)?;
        Ok(path)
    }
}

fn debug_entries_alone(container: &Container) -> Result<Container> {
    let mut entries = container.images().to_vec();
    entries.retain(|image| image.kind() == Kind::Debug);
    container.with_images(entries).in_memory()
}

impl PendingOutput {
    fn debug_entry(&self) -> Result<Option<Vec<u8>>> {
        if self.image.kind() != Kind::Cubin {
            return Ok(None);
        }
        match self.resources.debug_entry(&self.image)? {
            Some(entry) => Ok(Some(entry)),
            None => debug_entry_among(self.container.images(), &self.image),
        }
    }
}
