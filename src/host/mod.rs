//! Host files: where their containers are, and which source file made each.

pub(crate) mod archive;
pub(crate) mod bitcode;
mod c_source;
pub(crate) mod elf;
mod encoded;
mod layout;
mod padding;
mod pe_macho;
pub(crate) mod scan;
mod search;
mod source_names;
mod wrappers;

use crate::container::{Container, Role, bare};
use crate::elf::{Elf, Header, MAGIC as ELF_MAGIC};
use crate::error::{Error, Result};
pub(crate) use crate::limits::HEAD_SIZE;
use crate::limits::MAX_IMAGE_SIZE;
use crate::source::Source;
use layout::Layout;
use search::Search;
#[cfg(feature = "engines")]
pub(crate) use wrappers::is_wrapper_section;

/// How thoroughly [`HostFile::read`] looks.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    scan: bool,
    deep: bool,
    is_at_run_time: bool,
    max_image_size: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            scan: true,
            deep: false,
            is_at_run_time: false,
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

    /// Whether to search also for zstd frames that hold cubins, and for PTX strings. Off by
    /// default.
    #[must_use]
    pub fn deep(self, deep: bool) -> Self {
        Self { deep, ..self }
    }

    /// Searches for what a running program can load: in its data alone, and for PTX strings too.
    pub(crate) fn at_run_time(self) -> Self {
        Self {
            is_at_run_time: true,
            ..self
        }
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
pub(crate) enum HostKind {
    /// Containers back to back, and nothing else.
    Containers,
    /// One image.
    Image,
    /// A compiler's output, not yet linked.
    Object,
    /// An executable or a shared library.
    Linked,
    /// C source or bitcode, in which device code does not lie byte for byte.
    Encoded,
    /// None of the formats that are known.
    Other,
}

/// One file and the containers in it. Reading it touches headers; images are decoded only on
/// request.
#[derive(Clone, Debug)]
pub struct HostFile {
    source: Source,
    host: String,
    kind: HostKind,
    containers: Vec<Container>,
    problems: Vec<Error>,
    has_unread_ptx: bool,
}

impl HostFile {
    /// Recognises `source` by its content and finds its containers.
    ///
    /// For a static library, see [`Archive`](crate::Archive).
    ///
    /// This never fails as a whole: what could be read is in [`containers`](Self::containers), and
    /// what could not is in [`problems`](Self::problems). No containers and no problems means no
    /// device code.
    pub fn read(source: Source, options: &ReadOptions) -> Self {
        let mut file = Self {
            source: source.clone(),
            host: "data".into(),
            kind: HostKind::Other,
            containers: Vec::new(),
            problems: Vec::new(),
            has_unread_ptx: false,
        };
        if let Err(error) = file.fill(&source, options) {
            file.problems.push(error);
        }
        if let Err(error) = file.restore_device_code()
            && !file.problems.contains(&error)
        {
            file.problems.push(error);
        }
        file
    }

    /// For an abridged file. The scan takes what it cannot read for no device code, and so does a
    /// later look at an image's header. So no hole may be left in an image, and a failure to fill
    /// one, as on a full disk, must be reported here.
    fn restore_device_code(&self) -> Result<()> {
        for image in self.containers.iter().flat_map(Container::images) {
            image.stored_stream().fill_holes()?;
        }
        self.source.failure_to_fill().cloned().map_or(Ok(()), Err)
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

    /// Whether the scan saw PTX in a plain string, which only [`ReadOptions::deep`] reads.
    pub fn has_unread_ptx(&self) -> bool {
        self.has_unread_ptx
    }

    /// The file's bytes.
    pub fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn kind(&self) -> HostKind {
        self.kind
    }

    /// Whether its format lets containers grow. Its layout may still forbid that.
    pub(crate) fn is_resizable(&self) -> bool {
        let head = self.source.peek(0, ELF_MAGIC.len() as u64);
        self.kind == HostKind::Containers || head.is_ok_and(|head| *head == *ELF_MAGIC)
    }

    fn fill(&mut self, source: &Source, options: &ReadOptions) -> Result<()> {
        let head = source.peek(0, HEAD_SIZE)?;
        let without_sections = Layout::new(source, Vec::new(), Vec::new(), 8);
        if search::starts_container(&head) {
            return self.fill_from_containers(&without_sections, options);
        }
        if self.fill_from_host_bitcode(&head, options)? {
            return Ok(());
        }
        if let Some(mut container) = bare::read_file(source, options.max_image_size)? {
            self.host = container.images[0].kind().name().into();
            self.kind = HostKind::Image;
            container.role = Role::Loadable;
            self.containers.push(container);
            return Ok(());
        }

        let outcome = if head.starts_with(crate::elf::MAGIC) {
            self.fill_from_elf(source, &head, options)
        } else if pe_macho::recognises(&head) {
            self.fill_from_pe_or_macho(source, options)
        } else if self.fill_from_c_source(&head, options)? {
            return Ok(());
        } else {
            return self.search(&without_sections, options);
        };
        if let Err(error) = outcome {
            self.problems.push(error);
            // With the headers lost, the scan still lists what survives.
            if self.containers.is_empty() {
                self.search(&without_sections, &options.clone().scan(true))?;
            }
        }
        Ok(())
    }

    fn fill_from_containers(&mut self, layout: &Layout<'_>, options: &ReadOptions) -> Result<()> {
        self.kind = HostKind::Containers;
        let mut search = Search::new(layout, options, &mut self.containers, &mut self.problems);
        search.read_sequence(0..layout.file.len(), Role::Loadable)?;
        if self.problems.is_empty() {
            self.problems
                .extend(padding::check(&self.containers, layout.file.len()).err());
        }
        self.host = match self.containers.first() {
            Some(container) => container.format.name().into(),
            None => "fatbin".into(),
        };
        Ok(())
    }

    fn fill_from_elf(&mut self, source: &Source, head: &[u8], options: &ReadOptions) -> Result<()> {
        let header = Header::parse(head)?;
        self.kind = if header.is_relocatable() {
            HostKind::Object
        } else {
            HostKind::Linked
        };
        let tables = match Elf::parse(source) {
            Ok(tables) => {
                self.problems
                    .extend(elf::check_whole(source, &tables).err());
                tables
            }
            // The section table comes last, so it is the first thing that a cut takes.
            Err(error) => {
                let segments_alone = Elf::without_sections(header, source)?;
                self.problems.push(error);
                segments_alone
            }
        };
        self.host = elf::describe(source, &tables);
        let layout = elf::layout(source, &tables);
        self.search(&layout, options)?;
        if tables.sections.is_empty() && self.problems.is_empty() {
            wrappers::check_none_is_lost(&layout, &self.containers)?;
        }
        source_names::from_elf_symbols(&layout, &tables, &mut self.containers)
    }

    fn fill_from_pe_or_macho(&mut self, source: &Source, options: &ReadOptions) -> Result<()> {
        let opened = pe_macho::open(source)?;
        self.host = opened.description;
        self.kind = opened.kind;
        self.problems.extend(opened.damage);
        self.search(&opened.layout, options)?;
        if let [only] = &mut self.containers[..]
            && only.source_name.is_none()
        {
            only.source_name = opened.source_name;
        }
        Ok(())
    }

    fn search(&mut self, layout: &Layout<'_>, options: &ReadOptions) -> Result<()> {
        let mut search = Search::new(layout, options, &mut self.containers, &mut self.problems);
        search.read_host(self.kind)?;
        self.has_unread_ptx |= search.has_unread_ptx;
        Ok(())
    }
}
