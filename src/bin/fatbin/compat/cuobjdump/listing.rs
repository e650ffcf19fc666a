//! cuobjdump's `-l` and `-x` options, and the names that it gives to images.

use std::collections::BTreeMap;

use anyhow::Result;
use fatbinkit::arch::Sm;
use fatbinkit::input::ImageRef;
use fatbinkit::output::{self, PendingFile};
use fatbinkit::raw::{Cubin, EntryKind};
use fatbinkit::{Format, Image, Kind};

use super::{Job, cubin_target, stop_on_error};
use crate::compat::text::Level;

/// What is listed or extracted. Each has a counter of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Elf,
    Ptx,
    Text,
}

impl Item {
    const ALL: [Self; 3] = [Self::Elf, Self::Ptx, Self::Text];

    fn of(image: &Image) -> Option<Self> {
        let is_mercury = image
            .entry()
            .is_some_and(|entry| entry.kind() == EntryKind::MERCURY);
        match image.kind() {
            Kind::Ptx => Some(Self::Ptx),
            kind if kind == Kind::Cubin || is_mercury => Some(Self::Elf),
            _ => None,
        }
    }

    fn flag(self, action: Action) -> &'static str {
        match (action, self) {
            (Action::List, Self::Elf) => "list-elf",
            (Action::List, Self::Ptx) => "list-ptx",
            (Action::List, Self::Text) => "list-text",
            (Action::Extract, Self::Elf) => "extract-elf",
            (Action::Extract, Self::Ptx) => "extract-ptx",
            (Action::Extract, Self::Text) => "extract-text",
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Elf => "ELF file",
            Self::Ptx => "PTX file",
            Self::Text => "SASS text section",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    List,
    Extract,
}

/// An item that is asked for.
struct Request<'a> {
    /// A name must hold one of these to be extracted.
    name_parts: Vec<&'a str>,
    counter: usize,
}

/// An image that is listed or extracted.
struct Chosen<'a> {
    image: ImageRef<'a>,
    name: String,
    line: String,
}

impl AsRef<Image> for Chosen<'_> {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

pub(super) struct Listing<'a> {
    job: &'a Job<'a>,
    action: Action,
    requests: BTreeMap<Item, Request<'a>>,
    input_stem: String,
}

fn without_extension(name: &str) -> &str {
    let base = name.rsplit('/').next().unwrap_or(name);
    base.rsplit_once('.').map_or(base, |(stem, _)| stem)
}

impl<'a> Listing<'a> {
    /// `None` unless a flag asks for one.
    pub fn new(job: &'a Job<'a>) -> Option<Self> {
        let arguments = job.arguments;
        let is_asked = |action| {
            Item::ALL
                .iter()
                .any(|item| arguments.has(item.flag(action)))
        };
        let action = [Action::Extract, Action::List]
            .into_iter()
            .find(|&action| is_asked(action))?;

        let mut requests = BTreeMap::new();
        for item in Item::ALL {
            // Text gives way to either of the others.
            if arguments.has(item.flag(action)) && (item != Item::Text || requests.is_empty()) {
                requests.insert(
                    item,
                    Request {
                        name_parts: arguments.list(item.flag(action)),
                        counter: 0,
                    },
                );
            }
        }
        let file_name = job.path.file_name().unwrap_or_default().to_string_lossy();
        Some(Self {
            job,
            action,
            requests,
            input_stem: without_extension(&file_name).to_owned(),
        })
    }

    /// Counts one more of `item`, if that is asked for.
    fn count(&mut self, item: Item) -> Option<usize> {
        let request = self.requests.get_mut(&item)?;
        request.counter += 1;
        Some(request.counter)
    }

    fn is_chosen(&self, item: Item, name: &str) -> bool {
        let mut parts = self.requests[&item].name_parts.iter();
        self.action == Action::List || parts.any(|part| *part == "all" || name.contains(part))
    }

    /// The start of an image's names, when it does not come from the input's name and a counter.
    fn own_name(&self, image: ImageRef<'_>) -> Option<String> {
        if let Some(identifier) = image.entry().and_then(|entry| entry.identifier()) {
            let identifier = String::from_utf8_lossy(identifier);
            let files = identifier.split(' ').filter(|file| !file.is_empty());
            return Some(files.map(without_extension).collect::<Vec<_>>().join("-"));
        }
        (image.container().format() == Format::Bare).then(|| self.input_stem.clone())
    }

    pub fn add(&mut self, mut images: Vec<ImageRef<'_>>) -> Result<()> {
        images.retain(|&image| self.job.has_arch(image));
        if self.requests.contains_key(&Item::Text) {
            return self.add_functions(images);
        }
        let chosen: Vec<_> = images
            .into_iter()
            .filter_map(|image| self.choose(image))
            .collect();
        if self.action == Action::List {
            for Chosen { line, .. } in &chosen {
                self.job.print(line.as_bytes());
            }
            return Ok(());
        }

        let write = |chosen: &Chosen<'_>, buffer: &mut Vec<u8>| {
            chosen.image.decode_into(buffer)?;
            pending_file(&chosen.name, buffer)
        };
        // Names can repeat, and then the last image wins, so files are put in place in order.
        let flow = self
            .job
            .session
            .map_images(chosen.into_iter(), write, |chosen, file| {
                self.job.print(chosen.line.as_bytes());
                stop_on_error(file.and_then(|file| self.commit(&chosen.name, file)))
            });
        flow.break_value().map_or(Ok(()), Err)
    }

    fn choose<'i>(&mut self, image: ImageRef<'i>) -> Option<Chosen<'i>> {
        let item = Item::of(&image)?;
        let counter = self.count(item)?;
        let (target, extension) = match item {
            Item::Ptx => (image.label().sm().unwrap_or(Sm::plain(0)), "ptx"),
            _ => (cubin_target(image), "cubin"),
        };
        let stem = self
            .own_name(image)
            .unwrap_or_else(|| format!("{}.{counter}", self.input_stem));
        let name = format!("{stem}.sm_{target}.{extension}");

        let title = item.title();
        let line = match (self.action, item) {
            (Action::List, _) => format!("{title} {counter:4}: {name}\n"),
            (Action::Extract, Item::Ptx) => {
                let options = image
                    .entry()
                    .and_then(|entry| entry.options())
                    .unwrap_or_default();
                let options = format!("-arch=sm_{target} {}", String::from_utf8_lossy(options));
                format!("Extracting {title} and ptxas options {counter:4}: {name} {options}\n")
            }
            (Action::Extract, _) => format!("Extracting {title} {counter:4}: {name}\n"),
        };
        self.is_chosen(item, &name)
            .then_some(Chosen { image, name, line })
    }

    fn commit(&self, name: &str, file: PendingFile) -> Result<()> {
        output::refuse_if_input(name.as_ref(), &[&self.job.path])?;
        Ok(self.job.session.commit_file(file)?)
    }

    fn add_functions(&mut self, mut images: Vec<ImageRef<'_>>) -> Result<()> {
        images.retain(|image| image.kind() == Kind::Cubin);
        let action = self.action;
        let read = |image: &ImageRef<'_>, buffer: &mut Vec<u8>| -> Result<Vec<(String, Vec<u8>)>> {
            image.decode_into(buffer)?;
            let mut functions = Vec::new();
            for function in Cubin::parse(buffer)?.functions() {
                let code = if action == Action::Extract {
                    function.code
                } else {
                    &[]
                };
                functions.push((
                    String::from_utf8_lossy(function.name).into_owned(),
                    code.to_vec(),
                ));
            }
            Ok(functions)
        };
        let job = self.job;
        let flow = job
            .session
            .map_images(images.into_iter(), read, |image, functions| {
                let add_each = || {
                    for (function, code) in functions? {
                        self.add_function(image, &function, &code)?;
                    }
                    Ok(())
                };
                stop_on_error(add_each())
            });
        flow.break_value().map_or(Ok(()), Err)
    }

    fn add_function(&mut self, image: ImageRef<'_>, function: &str, code: &[u8]) -> Result<()> {
        let counter = self.count(Item::Text).unwrap_or_default();
        let stem = self.own_name(image).unwrap_or("x".into());
        let name = format!("{stem}-{function}.sm_{}.elf.bin", cubin_target(image));
        if !self.is_chosen(Item::Text, &name) {
            return Ok(());
        }
        let line = format!("{} {counter} : {name}\n", Item::Text.title());
        if self.action == Action::List {
            self.job.print(line.as_bytes());
            return Ok(());
        }
        self.job.print(format!("Extracting {line}").as_bytes());
        self.commit(&name, pending_file(&name, code)?)
    }

    pub fn finish(&self) {
        let path = self.job.path.display();
        for (&item, request) in &self.requests {
            if request.counter == 0 && item != Item::Text {
                let message = format!(
                    "No {} found to extract from '{path}'. You may try with -all option.",
                    item.title()
                );
                self.job.say(Level::Info, &message);
            }
        }
    }
}

/// A file in the current directory. A name from the input cannot lead elsewhere.
fn pending_file(name: &str, content: &[u8]) -> Result<PendingFile> {
    let name = name.replace(|c: char| c.is_control() || "/\\:".contains(c), "_");
    let mut file = PendingFile::replacing(name.into())?;
    file.append(content)?;
    Ok(file)
}
