//! cuobjdump's `-l` and `-x` options, and the names that it gives to images.

use std::path::Path;

use anyhow::Result;
use fatbinkit::internal::cubin::Cubin;
use fatbinkit::internal::{Sm, Suffix, cubin_header, entry};
use fatbinkit::{Format, Image, Kind};

use super::Job;
use crate::input::Located;
use crate::output::file::PendingFile;

/// What is listed or extracted, in the order of the counters.
const ITEMS: [(&str, &str); 3] = [
    ("elf", "ELF file"),
    ("ptx", "PTX file"),
    ("text", "SASS text section"),
];
const ELF: usize = 0;
const PTX: usize = 1;
const TEXT: usize = 2;

pub(super) struct Listing<'a> {
    job: &'a Job<'a>,
    stem: String,
    /// For each item: `None` when it is not asked for, else the name parts that choose what to extract.
    wanted: [Option<Vec<&'a str>>; 3],
    is_extracting: bool,
    counters: [usize; 3],
}

fn without_extension(name: &str) -> &str {
    let base = name.rsplit('/').next().unwrap_or(name);
    base.rsplit_once('.').map_or(base, |(stem, _)| stem)
}

/// A cubin is named by its content, which has no `f`, and which may have an `a` that the header lacks.
pub(super) fn cubin_target(image: &Image) -> Sm {
    let sm = image.sm().unwrap_or(Sm::plain(0));
    let is_specific = sm.suffix == Suffix::Specific
        || image
            .entry()
            .and_then(|entry| entry.compat_records())
            .is_some_and(cubin_header::marks_specific);
    Sm {
        suffix: if is_specific {
            Suffix::Specific
        } else {
            Suffix::Plain
        },
        ..sm
    }
}

impl<'a> Listing<'a> {
    pub fn new(job: &'a Job<'a>, given: &Path) -> Self {
        let arguments = job.arguments;
        let is_extracting = ITEMS
            .iter()
            .any(|(item, _)| arguments.has(&format!("extract-{item}")));
        let mut wanted = ITEMS.map(|(item, _)| match is_extracting {
            true => {
                Some(arguments.list(&format!("extract-{item}"))).filter(|parts| !parts.is_empty())
            }
            false => arguments.has(&format!("list-{item}")).then(Vec::new),
        });
        if wanted[ELF].is_some() || wanted[PTX].is_some() {
            wanted[TEXT] = None;
        }
        let stem = without_extension(
            &job.path
                .file_name()
                .unwrap_or(given.as_os_str())
                .to_string_lossy(),
        )
        .to_owned();
        Self {
            job,
            stem,
            wanted,
            is_extracting,
            counters: [0; 3],
        }
    }

    pub fn is_asked(&self) -> bool {
        self.wanted.iter().any(Option::is_some)
    }

    fn is_chosen(&self, item: usize, name: &str) -> bool {
        self.wanted[item].as_ref().is_some_and(|parts| {
            parts.is_empty()
                || parts
                    .iter()
                    .any(|part| *part == "all" || name.contains(part))
        })
    }

    /// The start of an image's names, when it does not come from the input's name and a counter.
    fn own_name(&self, at: &Located<'_>, image: &Image) -> Option<String> {
        let identifier = image
            .entry()
            .and_then(|entry| entry.identifier())
            .map(String::from_utf8_lossy);
        let joined = identifier.map(|text| {
            text.split(' ')
                .filter(|piece| !piece.is_empty())
                .map(without_extension)
                .collect::<Vec<_>>()
                .join("-")
        });
        joined.or((at.container.format() == Format::Bare).then(|| self.stem.clone()))
    }

    pub fn add(&mut self, images: Vec<(Located<'_>, &Image)>) -> Result<()> {
        if self.wanted[TEXT].is_some() {
            return self.add_functions(images);
        }
        let mut chosen = Vec::new();
        for (at, image) in images {
            let (item, target, extension) = match image.kind() {
                Kind::Ptx => (PTX, image.sm().unwrap_or(Sm::plain(0)), "ptx"),
                Kind::Cubin => (ELF, cubin_target(image), "cubin"),
                _ if image
                    .entry()
                    .is_some_and(|entry| entry.kind_code() == entry::MERCURY) =>
                {
                    (ELF, cubin_target(image), "cubin")
                }
                _ => continue,
            };
            self.counters[item] += 1;
            let counter = self.counters[item];
            let name = format!(
                "{}.sm_{target}.{extension}",
                self.own_name(&at, image)
                    .unwrap_or_else(|| format!("{}.{counter}", self.stem))
            );
            let options = String::from_utf8_lossy(
                image
                    .entry()
                    .and_then(|entry| entry.options())
                    .unwrap_or_default(),
            );
            let line = match (self.is_extracting, item) {
                (true, PTX) => {
                    format!(
                        "Extracting PTX file and ptxas options {counter:4}: {name} -arch=sm_{target} {options}\n"
                    )
                }
                (true, _) => format!("Extracting ELF file {counter:4}: {name}\n"),
                (false, _) => format!("{} {counter:4}: {name}\n", ITEMS[item].1),
            };
            chosen.extend(self.is_chosen(item, &name).then_some(((line, name), image)));
        }
        if !self.is_extracting {
            chosen
                .iter()
                .for_each(|((line, _), _)| self.job.print(line.as_bytes()));
            return Ok(());
        }
        let stage = |(_, name): &(String, String), image: &Image, buffer: &mut Vec<u8>| {
            image
                .decode_into(buffer)
                .map_err(Into::into)
                .and_then(|()| staged(name, buffer))
        };
        let mut outcome = Ok(());
        // Names can repeat, and then the last image wins, so files are put in place in order.
        self.job
            .cx
            .input
            .pipeline
            .images(chosen.into_iter(), stage, |(line, name), _, file| {
                if outcome.is_ok() {
                    self.job.print(line.as_bytes());
                    outcome = file.and_then(|file| self.commit(&name, file));
                }
            });
        outcome
    }

    fn commit(&self, name: &str, file: PendingFile) -> Result<()> {
        crate::output::file::refuse_input_as_output(
            Path::new(name),
            std::slice::from_ref(&self.job.path),
        )?;
        file.commit()
    }

    fn add_functions(&mut self, images: Vec<(Located<'_>, &Image)>) -> Result<()> {
        let is_extracting = self.is_extracting;
        let read = |_: &Located<'_>,
                    image: &Image,
                    buffer: &mut Vec<u8>|
         -> Result<Vec<(String, Vec<u8>)>> {
            image.decode_into(buffer)?;
            let functions = Cubin::parse(buffer)?.routines.into_iter();
            Ok(functions
                .map(|routine| {
                    (
                        String::from_utf8_lossy(routine.name).into_owned(),
                        if is_extracting {
                            routine.code.to_vec()
                        } else {
                            Vec::new()
                        },
                    )
                })
                .collect())
        };
        let mut outcome = Ok(());
        self.job.cx.input.pipeline.images(
            images
                .into_iter()
                .filter(|(_, image)| image.kind() == Kind::Cubin),
            read,
            |at, image, functions| {
                if outcome.is_ok() {
                    outcome = functions.and_then(|functions| {
                        functions.iter().try_for_each(|(function, code)| {
                            self.add_function(&at, image, function, code)
                        })
                    });
                }
            },
        );
        outcome
    }

    fn add_function(
        &mut self,
        at: &Located<'_>,
        image: &Image,
        function: &str,
        code: &[u8],
    ) -> Result<()> {
        self.counters[TEXT] += 1;
        let name = format!(
            "{}-{function}.sm_{}.elf.bin",
            self.own_name(at, image).unwrap_or("x".into()),
            cubin_target(image)
        );
        if !self.is_chosen(TEXT, &name) {
            return Ok(());
        }
        let verb = if self.is_extracting {
            "Extracting "
        } else {
            ""
        };
        self.job.print(
            format!("{verb}SASS text section {} : {name}\n", self.counters[TEXT]).as_bytes(),
        );
        if self.is_extracting {
            self.commit(&name, staged(&name, code)?)
        } else {
            Ok(())
        }
    }

    pub fn finish(&self) {
        for item in [ELF, PTX]
            .into_iter()
            .filter(|&item| self.wanted[item].is_some() && self.counters[item] == 0)
        {
            self.job.say(
                "info",
                &format!(
                    "No {} found to extract from '{}'. You may try with -all option.",
                    ITEMS[item].1,
                    self.job.path.display()
                ),
            );
        }
    }
}

/// A file in the current directory, written but not yet in place. A name from the input cannot lead elsewhere.
fn staged(name: &str, content: &[u8]) -> Result<PendingFile> {
    let mut pending = PendingFile::at(
        name.replace(|c: char| c.is_control() || "/\\:".contains(c), "_")
            .into(),
    )?;
    pending.write(content)?;
    Ok(pending)
}
