//! Host files: where their containers are, and which source made them.

pub mod archive;
pub(crate) mod elf_host;
pub(crate) mod layout;
mod pe_macho;
mod scan;
mod search;
pub(crate) mod wrappers;

use crate::container::{Container, Role, bare};
use crate::elf::{self, Elf};
use crate::error::{Error, Result};
use crate::limits::MAX_IMAGE_SIZE;
use crate::source::Source;
use layout::Layout;
use search::Search;

/// How thoroughly [`HostFile::read`] looks.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    scan: bool,
    deep: bool,
    max_image_size: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            scan: true,
            deep: false,
            max_image_size: MAX_IMAGE_SIZE,
        }
    }
}

impl ReadOptions {
    /// Whether to search outside the known sections for containers and bare cubins. On by default.
    #[must_use]
    pub fn scan(self, scan: bool) -> Self {
        Self { scan, ..self }
    }

    /// Whether to search also for zstd frames that hold cubins, and for PTX strings. Off by default.
    #[must_use]
    pub fn deep(self, deep: bool) -> Self {
        Self { deep, ..self }
    }

    /// The most that one image may unpack to. 2 GiB by default.
    #[must_use]
    pub fn max_image_size(self, max_image_size: u64) -> Self {
        Self {
            max_image_size,
            ..self
        }
    }
}

/// What sort of file holds the containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKind {
    /// Containers back to back, and nothing else.
    Containers,
    /// One image.
    Image,
    Object,
    /// An executable or a shared library.
    Linked,
    /// None of the formats that are known.
    Other,
}

/// One file and the containers in it. Reading it touches headers; images are decoded only on request.
#[derive(Clone, Debug)]
pub struct HostFile {
    source: Source,
    host: String,
    shape: HostKind,
    containers: Vec<Container>,
    problems: Vec<Error>,
}

impl HostFile {
    /// Recognises `source` by its content and finds its containers. For a static library, see [`Archive`](crate::Archive).
    ///
    /// This never fails as a whole: what could be read is in [`containers`](Self::containers), and what could not
    /// is in [`problems`](Self::problems). No containers and no problems means no device code.
    pub fn read(source: Source, options: &ReadOptions) -> Self {
        let mut file = Self {
            source: source.clone(),
            host: "data".into(),
            shape: HostKind::Other,
            containers: Vec::new(),
            problems: Vec::new(),
        };
        if let Err(error) = file.fill(&source, options) {
            file.problems.push(error);
        }
        file
    }

    /// What the file is, in a few words: `ELF x86-64 shared library`, `fatbin`.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The containers of the known sections in file order, then those that the scan found.
    pub fn containers(&self) -> &[Container] {
        &self.containers
    }

    /// The damage that was found. If there is any, the containers may not be all.
    pub fn problems(&self) -> &[Error] {
        &self.problems
    }

    /// The file's bytes.
    pub fn source(&self) -> &Source {
        &self.source
    }

    #[doc(hidden)]
    pub fn shape(&self) -> HostKind {
        self.shape
    }

    fn fill(&mut self, source: &Source, options: &ReadOptions) -> Result<()> {
        let head = source.peek(0, 1024)?;
        let flat = Layout::new(source, Vec::new(), Vec::new(), 8);
        if search::starts_container(&head) {
            let mut search = Search::new(&flat, options);
            search.sequence(0..source.len(), Role::Loadable)?;
            (self.containers, self.problems, self.shape) =
                (search.containers, search.problems, HostKind::Containers);
            self.host = self
                .containers
                .first()
                .map_or("fatbin", |container| container.format.name())
                .into();
            return Ok(());
        }
        if let Some(container) = bare::read_file(source, options.max_image_size)? {
            (self.host, self.shape) = (container.images[0].kind.name().into(), HostKind::Image);
            self.containers.push(Container {
                role: Role::Loadable,
                ..container
            });
            return Ok(());
        }
        let opened = match &*head {
            head if head.starts_with(elf::MAGIC) => self.fill_from_elf(source, head, options),
            head if pe_macho::recognises(head) => self.fill_from_pe_or_macho(source, options),
            _ => return self.search(&flat, options),
        };
        // With the headers lost, the scan still lists what survives.
        opened.or_else(|error| {
            self.problems.push(error);
            if self.containers.is_empty() {
                self.search(&flat, &options.clone().scan(true))
            } else {
                Ok(())
            }
        })
    }

    fn fill_from_elf(&mut self, source: &Source, head: &[u8], options: &ReadOptions) -> Result<()> {
        let header = elf::Header::parse(head)?;
        self.shape = if header.kind == elf::ET_REL {
            HostKind::Object
        } else {
            HostKind::Linked
        };
        let elf = match Elf::parse(source) {
            Ok(elf) => {
                self.problems
                    .extend(elf_host::check_length(source, &elf).err());
                elf
            }
            Err(error) => {
                let elf = Elf::without_sections(header, source)?;
                self.problems.push(error);
                elf
            }
        };
        self.host = elf_host::describe(source, &elf);
        let layout = elf_host::layout(source, &elf);
        self.search(&layout, options)?;
        if self.containers.is_empty() {
            Ok(())
        } else {
            elf_host::name_sources(&layout, &elf, &mut self.containers)
        }
    }

    fn fill_from_pe_or_macho(&mut self, source: &Source, options: &ReadOptions) -> Result<()> {
        let opened = pe_macho::open(source)?;
        (self.host, self.shape) = (
            opened.description,
            if opened.is_object {
                HostKind::Object
            } else {
                HostKind::Linked
            },
        );
        self.problems.extend(opened.damage);
        self.search(&opened.layout, options)?;
        if let [
            Container {
                source_name: name @ None,
                ..
            },
        ] = &mut self.containers[..]
        {
            *name = opened.source_name;
        }
        Ok(())
    }

    fn search(&mut self, layout: &Layout<'_>, options: &ReadOptions) -> Result<()> {
        let mut search = Search::new(layout, options);
        search.problems = std::mem::take(&mut self.problems);
        let outcome = search.host(self.shape == HostKind::Object);
        (self.containers, self.problems) = (search.containers, search.problems);
        outcome
    }
}
