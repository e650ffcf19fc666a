//! From a choice to a file: the container's own cubin, else one found by --search, else compiled PTX.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use fatbinkit::internal::legacy;
use fatbinkit::{Container, Image, Kind, Outcome, Source};

use super::{Choice, Options, Question};
use crate::context::{Context, Problem};
use crate::input::{self, Located};
use crate::names::UniqueNames;
use crate::output::file;
use crate::resolve::jit::Jit;
use crate::resolve::resources;

/// An image that will be compiled or written once all choices are known.
struct Parcel {
    choice: usize,
    container: Container,
    image: Image,
    sm: Option<u32>,
    debug_entry: Option<Source>,
    /// The name within an output directory, without the extension.
    name: String,
}

pub struct Delivery<'a> {
    cx: &'a Context,
    options: &'a Options,
    parcels: Vec<Parcel>,
    names: UniqueNames,
}

impl<'a> Delivery<'a> {
    pub fn new(cx: &'a Context, options: &'a Options) -> Result<Self> {
        let outputs = [&options.output, &options.debug_out, &options.compiler.log];
        outputs
            .into_iter()
            .flatten()
            .filter(|path| !path.is_dir())
            .try_for_each(|path| file::refuse_input_as_output(path, &options.input.paths))?;
        Ok(Self {
            cx,
            options,
            parcels: Vec::new(),
            names: UniqueNames::default(),
        })
    }

    /// Improves `choice` from the resources, and remembers its image if that is to be compiled or written.
    pub fn resolve(
        &mut self,
        at: Located<'_>,
        question: Question<'_>,
        choice: &mut Choice,
        position: usize,
    ) {
        if let Err(error) = self.try_resolve(at, question, choice, position) {
            self.cx.problem(Problem::new(&at.file.name, error));
        }
    }

    fn try_resolve(
        &mut self,
        at: Located<'_>,
        question: Question<'_>,
        choice: &mut Choice,
        position: usize,
    ) -> Result<()> {
        let mut image = choice
            .row
            .index
            .map(|index| at.container.images()[index].clone());
        let mut debug_entries = Vec::new();
        let is_searchable = at
            .container
            .descriptor()
            .is_none_or(|descriptor| descriptor.flags & legacy::NO_SEARCH == 0);
        if !self.options.search.is_empty() && choice.outcome > Outcome::Link && !is_searchable {
            choice.row.reason += "; the descriptor forbids searching";
        } else if !self.options.search.is_empty() && choice.outcome > Outcome::Link {
            let key = at.container.key()?;
            let found = resources::find(self.cx, &self.options.search, &key)?;
            let outside = at.container.with_images(
                found
                    .images
                    .iter()
                    .map(|(_, image)| image.clone())
                    .collect(),
            );
            let selection =
                fatbinkit::select(&outside, question.gpu, question.driver, question.policy)?;
            match selection.index().filter(|_| {
                selection.outcome() < choice.outcome && selection.worst() <= Outcome::Jit
            }) {
                Some(index) => {
                    let better = Choice::new(
                        Located {
                            container: &outside,
                            ..at
                        },
                        question,
                        &selection,
                        choice.row.matters,
                    );
                    *choice = Choice {
                        path_index: choice.path_index,
                        gpu_index: choice.gpu_index,
                        ..better
                    };
                    (choice.row.index, choice.row.answered_by) = (None, Some("search"));
                    choice.row.reason = format!("found by search, in {}", found.images[index].0);
                    (image, debug_entries) =
                        (Some(found.images[index].1.clone()), found.debug_entries);
                    let in_containers = found
                        .images
                        .iter()
                        .filter(|(_, image)| image.kind() == Kind::Debug);
                    debug_entries.extend(in_containers.filter_map(|(_, entry)| {
                        Some((entry.sm()?, Source::from_bytes(entry.decode().ok()?)))
                    }));
                }
                None => {
                    choice.row.reason += &format!("; --search has nothing better for key {key}")
                }
            }
        }
        let Options {
            output,
            debug_out,
            jit,
            ..
        } = self.options;
        let is_wanted = output.is_some() || debug_out.is_some() || *jit;
        let Some(image) = image.filter(|_| is_wanted && choice.outcome <= Outcome::Uncertain)
        else {
            return Ok(());
        };
        let own_entry = at
            .container
            .images()
            .iter()
            .find(|entry| entry.kind() == Kind::Debug && entry.sm() == image.sm());
        let found_entry = debug_entries
            .into_iter()
            .find(|(sm, _)| Some(*sm) == image.sm())
            .map(|(_, entry)| entry);
        let debug_entry = found_entry
            .or(own_entry
                .map(Image::decode)
                .transpose()?
                .map(Source::from_bytes))
            .filter(|_| image.kind() == Kind::Cubin);
        let name = self.names.for_container(at, &question.gpu.to_string(), "");
        self.parcels.push(Parcel {
            choice: position,
            container: at.container.clone(),
            image,
            sm: question.gpu.sm(),
            debug_entry,
            name,
        });
        Ok(())
    }

    pub fn finish(self, choices: &mut [Choice]) -> Result<()> {
        let jit = Jit::new(self.cx, &self.options.compiler);
        // Relocatable code that is already part of a linked image is not loaded by itself.
        let has_own_file = |choice: &Choice| {
            choice.row.matters
                && !(choice.row.role == "relocatable" && choice.outcome == Outcome::Native)
        };
        let asked = choices.iter().filter(|choice| has_own_file(choice)).count();
        let is_wanted = |choice: &Choice| has_own_file(choice) || asked == 0;
        let is_many = choices.iter().filter(|choice| is_wanted(choice)).count() > 1;
        let parcels: Vec<_> = self
            .parcels
            .iter()
            .filter(|parcel| is_wanted(&choices[parcel.choice]))
            .collect();
        let delivered = parcels.into_iter().try_for_each(|parcel| {
            let choice = &mut choices[parcel.choice];
            self.deliver(&jit, parcel, choice, is_many)
                .with_context(|| format!("{}: {}", choice.row.file, choice.title))
        });
        jit.save_log().and(delivered)
    }

    fn deliver(
        &self,
        jit: &Jit<'_>,
        parcel: &Parcel,
        choice: &mut Choice,
        is_many: bool,
    ) -> Result<()> {
        let (content, kind) = match parcel
            .sm
            .filter(|_| self.options.jit && parcel.image.kind() == Kind::Ptx)
        {
            Some(sm) => {
                let (cubin, was_cached) =
                    jit.compile(&parcel.container, &parcel.image, sm, false)?;
                choice.row.answered_by = Some(if was_cached { "cache" } else { "ptxas" });
                let how = if was_cached {
                    "compiled before, and taken from the cache"
                } else {
                    "compiled by ptxas"
                };
                choice.row.reason = if choice.row.index.is_some() {
                    how.into()
                } else {
                    format!("{}; {how}", choice.row.reason)
                };
                (cubin, Kind::Cubin)
            }
            None => (parcel.image.decode()?, parcel.image.kind()),
        };
        let write = |target: &Path, kind: Kind, content: &[u8]| -> Result<PathBuf> {
            let is_directory =
                is_many || target.is_dir() || target.as_os_str().to_string_lossy().ends_with('/');
            let path = if is_directory {
                target.join(format!("{}{}", parcel.name, kind.extension()))
            } else {
                target.to_owned()
            };
            if is_directory {
                file::create_directory(target)?;
                file::refuse_input_as_output(&path, &self.options.input.paths)?;
            }
            file::write(&path, content).map(|()| path)
        };
        if let Some(target) = &self.options.output {
            choice.row.path = Some(input::display(&write(target, kind, &content)?));
        }
        match (&self.options.debug_out, &parcel.debug_entry) {
            (Some(target), Some(entry)) => {
                drop(write(target, Kind::Debug, &entry.read(0, entry.len())?)?)
            }
            (Some(_), None) => self.cx.note(format!(
                "{}: {} has no debug entry for {}",
                choice.row.file,
                choice.title,
                choice.row.arch.as_deref().unwrap_or("it")
            )),
            (None, _) => {}
        }
        Ok(())
    }
}
