//! The code of single kernels: SASS through nvdisasm, AMD's through llvm-objdump, or PTX.
//!
//! ```
//! use std::ops::ControlFlow;
//! use fatbinkit::{Session, disasm};
//!
//! let mut options = disasm::Options::default();
//! options.name = Some("ka".parse()?);
//! options.language = disasm::Language::Ptx;
//! let listing = disasm::disasm(&Session::new(), &["samples/libdemo.so"], &options, |code| {
//!     assert!(code.lines[0].text.starts_with(".visible .entry ka("));
//!     ControlFlow::Continue(())
//! });
//! assert_eq!(listing.count, 1);
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod ptx;
mod reader;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use crate::container::Image;
use crate::error::{ErrorKind, Result};
use crate::input::{Binary, Filter, ImageInfo, ImageRef, Reading, Task};
use crate::module::{Function, Kind, Label};
use crate::names::NamePattern;
use crate::select::{Policy, Query};
use crate::session::Session;
pub use crate::toolchain::{Disassembler, Line, SourceLine};
use reader::{Matches, Reader};

/// Which form of a kernel is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// That of cubins and AMD code objects.
    #[default]
    Machine,
    /// PTX, which needs no other program.
    Ptx,
}

impl Language {
    fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Cubin | Kind::Amdgpu => Some(Self::Machine),
            Kind::Ptx => Some(Self::Ptx),
            _ => None,
        }
    }
}

/// What [`disasm`] shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The images to read. For PTX, its GPU takes what it would compile if it had no cubin.
    pub filter: Filter,
    /// Only the kernels of this name.
    pub name: Option<NamePattern>,
    /// Show device functions too.
    pub device_functions: bool,
    /// Machine code or PTX.
    pub language: Language,
    /// The programs to run, and what to ask of them. PTX heeds its `source_lines` too.
    pub disassembler: Disassembler,
}

/// One function of one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Code {
    /// The image that holds it.
    pub image: Arc<ImageInfo>,
    /// Its name and figures.
    pub function: Function,
    /// Its instructions and labels.
    pub lines: Vec<Line>,
}

/// How a call of [`disasm`] went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The functions that were visited.
    pub count: usize,
    /// The images in the language that was asked for that pass the filter.
    pub searched_images: usize,
    /// Those in the other language that pass it.
    pub other_images: usize,
    /// What the filter's GPU kept from being searched.
    pub passed_over: PassedOver,
    /// If no name matched, the nearest ones, mangled.
    pub nearest: Vec<String>,
    /// What could not be read or disassembled.
    pub reading: Reading,
}

/// The containers that have code in the language that was asked for, but none for the filter's GPU.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PassedOver {
    /// How many there are.
    pub containers: usize,
    /// What that code is built for, each label once.
    pub labels: Vec<Label>,
}

impl PassedOver {
    fn add(&mut self, binary: &Binary, options: &Options, searched: &[ImageRef<'_>]) {
        let mut filter = options.filter.clone();
        if filter.gpu.take().is_none() {
            return;
        }
        let container_of = |image: &ImageRef<'_>| image.container().number();
        let served: HashSet<_> = searched.iter().map(container_of).collect();
        let mut unserved = HashSet::new();
        for image in images_in(binary, &filter, options.language) {
            if served.contains(&container_of(&image)) {
                continue;
            }
            unserved.insert(container_of(&image));
            if !self.labels.contains(image.label()) {
                self.labels.push(image.label().clone());
            }
        }
        self.containers += unserved.len();
    }
}

/// An image whose functions are shown at the end, unless another name matches better.
struct HeldImage {
    image: Image,
    info: ImageInfo,
    places: Vec<usize>,
}

impl AsRef<Image> for HeldImage {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

/// Visits the code of each matching kernel under `paths`, until `visit` breaks.
pub fn disasm(
    session: &Session,
    paths: &[impl AsRef<Path>],
    options: &Options,
    mut visit: impl FnMut(Code) -> ControlFlow<()>,
) -> Listing {
    let task = Task::new(session, paths);
    let reader = Reader::new(options);
    let mut count = 0;
    let mut show = |info: &ImageInfo, codes: Result<Vec<Code>>| {
        let codes = codes.unwrap_or_else(|error| {
            // A missing tool is no file's fault, and is reported once.
            task.report(match error.kind() {
                ErrorKind::ToolNotFound(_) => error,
                _ => error.in_file(&info.container.location),
            });
            Vec::new()
        });
        codes.into_iter().try_for_each(|code| {
            count += 1;
            visit(code)
        })
    };

    let mut held = Vec::new();
    let mut searched_images = 0;
    let mut other_images = 0;
    let mut passed_over = PassedOver::default();
    task.walk_device_code(|binary| {
        let other_language = match options.language {
            Language::Machine => Language::Ptx,
            Language::Ptx => Language::Machine,
        };
        other_images += images_in(&binary, &options.filter, other_language).len();
        let images = images_in(&binary, &options.filter, options.language);
        searched_images += images.len();
        passed_over.add(&binary, options, &images);

        let search = |image: &ImageRef<'_>, buffer: &mut Vec<u8>| reader.search(*image, buffer);
        let is_hit = |found: &Result<Matches>| !matches!(found, Ok(Matches::Nothing));
        session.search_images(images.into_iter(), search, is_hit, |image, found| {
            match task.ok_or_report(image.location(), found) {
                Some(Matches::Certain(codes)) => show(&image.info(), codes)?,
                Some(Matches::Possible(fit, places)) => {
                    let info = image.info();
                    if let Some(image) = task.ok_or_report(image.location(), image.in_memory()) {
                        held.push((
                            fit,
                            HeldImage {
                                image,
                                info,
                                places,
                            },
                        ));
                    }
                }
                Some(Matches::Nothing) | None => {}
            }
            ControlFlow::Continue(())
        })
    });

    let read = |held: &HeldImage, buffer: &mut Vec<u8>| {
        let module = held.image.module_with(buffer)?;
        reader.read(&held.image, &held.info, buffer, &module, &held.places)
    };
    let best = reader.names.keep_best(held);
    let _ = session.map_images(best.into_iter(), read, |held, codes| {
        show(&held.info, codes)
    });
    Listing {
        count,
        searched_images,
        other_images,
        passed_over,
        nearest: reader.names.nearest(),
        reading: task.finish(),
    }
}

fn images_in<'a>(binary: &'a Binary, filter: &Filter, language: Language) -> Vec<ImageRef<'a>> {
    let mut filter = filter.clone();
    let compiling_gpu = filter.gpu.take_if(|_| language == Language::Ptx);
    let is_compiled = |image: &ImageRef<'_>| {
        compiling_gpu.as_ref().is_none_or(|gpu| {
            let query = Query::load(gpu).with_policy(Policy::ForcePtx);
            let taken = query.candidates(&image.container());
            taken.iter().any(|each| each.index == image.index())
        })
    };
    let images = filter.images(binary);
    let readable = images.filter(|image| image.has_module());
    readable
        .filter(|image| Language::of(image.kind()) == Some(language) && is_compiled(image))
        .collect()
}
