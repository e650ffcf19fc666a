//! Entering each byte of the input in exactly one row.

use std::collections::HashMap;
use std::sync::Arc;

use super::duplicates::{DuplicateFinder, KernelKey};
use super::sections::{self, Content, Contents};
use super::{Duplicate, Grouping, Node, Options, Row};
use crate::codec::Compression;
use crate::container::{Format, Image, Role};
use crate::demangle;
use crate::host::HostKind;
use crate::input::{Binary, ContainerRef, ImageRef, InputFile, Task};
use crate::location::Location;
use crate::module::Module;
use crate::names::{Fit, NameSearch};

/// Bytes that are no kernel's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Remainder {
    Host,
    Headers,
    OtherFiles,
    Archive,
    RelocatableCopy,
    ImageOverhead,
    OpaqueImages,
}

impl Remainder {
    fn name(self) -> Name {
        Name::remainder(match self {
            Self::Host => "(host code and data)",
            Self::Headers => "(container headers)",
            Self::OtherFiles => "(files without device code)",
            Self::Archive => "(archive headers and index)",
            Self::RelocatableCopy => "(relocatable code)",
            Self::ImageOverhead => "(symbols, data and debug info)",
            Self::OpaqueImages => "(images without readable kernels)",
        })
    }
}

/// The name of a row, or of a node of the tree.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name {
    text: Arc<str>,
    is_remainder: bool,
}

impl Name {
    fn new(text: impl Into<Arc<str>>) -> Self {
        Self {
            text: text.into(),
            is_remainder: false,
        }
    }

    fn remainder(text: impl Into<Arc<str>>) -> Self {
        Self {
            text: text.into(),
            is_remainder: true,
        }
    }
}

impl From<Content> for Name {
    fn from(content: Content) -> Self {
        Self {
            text: content.name().into(),
            is_remainder: content.is_remainder(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Bytes {
    stored: u64,
    unpacked: u64,
}

impl Bytes {
    /// Takes `unpacked` bytes from these, which are left of `whole`, with their stored share.
    fn take(&mut self, unpacked: u64, whole: Self) -> Self {
        let unpacked = unpacked.min(self.unpacked);
        let share =
            u128::from(unpacked) * u128::from(whole.stored) / u128::from(whole.unpacked.max(1));
        let stored = (share as u64).min(self.stored);
        self.stored -= stored;
        self.unpacked -= unpacked;
        Self { stored, unpacked }
    }
}

/// An image, and the names that its bytes go under.
struct Account<'a> {
    image: ImageRef<'a>,
    /// Its container's place in the binary.
    container_place: usize,
    bytes: Bytes,
    place: Place,
}

#[derive(Clone)]
struct Place {
    file: Name,
    target: Name,
    source: Name,
}

impl AsRef<Image> for Account<'_> {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

/// The names that one part of an image goes under.
#[derive(Clone)]
struct Part {
    kernel: Name,
    template: Name,
}

impl From<Remainder> for Part {
    fn from(remainder: Remainder) -> Self {
        Self {
            kernel: remainder.name(),
            template: remainder.name(),
        }
    }
}

/// Some bytes of an image.
struct Entry {
    place: Place,
    part: Part,
    bytes: Bytes,
    /// What they hold, if the rows divide single functions so.
    contents: Option<Contents>,
}

pub(super) struct SizeBreakdown<'a> {
    task: &'a Task<'a>,
    options: &'a Options,
    rows: HashMap<Name, Bytes>,
    search: NameSearch<'a>,
    /// The functions that count unless another name matches better.
    held: Vec<(Fit, Entry)>,
    /// By mangled name, so that each is stored and demangled once.
    functions: HashMap<Arc<str>, Part>,
    pub duplicates: Vec<Duplicate>,
    pub tree: Option<Node>,
    pub has_estimates: bool,
}

impl<'a> SizeBreakdown<'a> {
    pub fn new(task: &'a Task<'a>, options: &'a Options) -> Self {
        Self {
            task,
            options,
            rows: HashMap::new(),
            search: NameSearch::new(options.name.as_ref()),
            held: Vec::new(),
            functions: HashMap::new(),
            duplicates: Vec::new(),
            tree: options.tree.then(Node::default),
            has_estimates: false,
        }
    }

    pub fn add(&mut self, binary: &Binary) {
        let size_of_files: u64 = binary.files().iter().map(InputFile::size).sum();
        let rest = if binary.is_library() {
            Remainder::Archive
        } else {
            Remainder::OtherFiles
        };
        self.enter_remainder(
            &self.file_name(binary.location()),
            rest,
            binary.size.saturating_sub(size_of_files),
        );

        let mut accounts = Vec::new();
        let mut containers_before = 0;
        for file in binary.files() {
            accounts.extend(self.enter_host(file, containers_before));
            containers_before += file.host().containers().len();
        }
        if self.options.reads_sections() {
            self.enter_sections(&accounts);
        }
        if self.options.reads_kernels() {
            self.enter_kernels(binary, accounts);
        } else {
            for account in accounts {
                self.enter_rest_of_image(&account, Remainder::OpaqueImages, account.bytes);
            }
        }
    }

    /// Enters what was held back. Gives the nearest names, if none matched.
    pub fn finish_search(&mut self) -> Vec<String> {
        for entry in self.search.keep_best(std::mem::take(&mut self.held)) {
            self.enter(&entry);
        }
        self.duplicates
            .retain(|duplicate| self.search.fit(&duplicate.name).is_some());
        self.search.nearest()
    }

    /// The rows, largest first.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::with_capacity(self.rows.len());
        for (name, bytes) in &self.rows {
            rows.push(Row {
                name: name.text.to_string(),
                is_remainder: name.is_remainder,
                stored_size: bytes.stored,
                size: bytes.unpacked,
            });
        }
        rows.sort_by(|a, b| {
            b.stored_size
                .cmp(&a.stored_size)
                .then_with(|| a.name.cmp(&b.name))
        });
        rows
    }

    fn file_name(&self, location: &Location) -> Name {
        match &self.task.paths[..] {
            [only] => Name::new(location.relative_to(only)),
            _ => Name::new(location.to_string()),
        }
    }

    /// Enters all of a file but its images, and opens an account for each of those.
    fn enter_host<'f>(
        &mut self,
        file: &'f InputFile,
        containers_before: usize,
    ) -> Vec<Account<'f>> {
        // The images of legacy descriptors can overlap, and must not add up to more than the file.
        let mut left = file.size();
        let mut take = |wanted: u64| {
            let taken = wanted.min(left);
            left -= taken;
            taken
        };

        let file_name = self.file_name(file.location());
        let mut accounts = Vec::new();
        let mut headers = 0;
        for container in file.containers() {
            let source = source_name(container);
            let mut header_size = container.size();
            for image in container.images() {
                let stored = take(image.stored_size());
                // A descriptor points to its images, and does not hold them.
                if container.format() != Format::Legacy {
                    header_size = header_size.saturating_sub(stored);
                }
                accounts.push(Account {
                    image,
                    container_place: containers_before + container.number(),
                    bytes: Bytes {
                        stored,
                        unpacked: image.size(),
                    },
                    place: Place {
                        file: file_name.clone(),
                        target: target_name(image),
                        source: source.clone(),
                    },
                });
            }
            headers += take(header_size);
        }

        let rest = if file.host().kind() == HostKind::Containers {
            Remainder::Headers
        } else {
            Remainder::Host
        };
        self.enter_remainder(&file_name, Remainder::Headers, headers);
        self.enter_remainder(&file_name, rest, left);
        accounts
    }

    fn enter_sections(&mut self, accounts: &[Account<'_>]) {
        let task = self.task;
        let read = |account: &&Account<'_>, buffer: &mut Vec<u8>| {
            sections::of_image(&account.image, buffer)
        };
        task.session
            .for_each_image(accounts.iter(), read, |account, contents| {
                let image = account.image;
                let contents = task.ok_or_report(image.location(), contents);
                let whole = || [(Content::Whole(image.kind()), image.size())].into();
                let contents = contents.unwrap_or_else(whole);
                self.has_estimates |=
                    contents.len() > 1 && image.compression() != Compression::None;
                self.credit_contents(&contents, account.bytes, Content::HeadersAndPadding);
            });
    }

    /// Divides `whole` among the rows of `contents`, and gives what is left to that of `rest`.
    fn credit_contents(&mut self, contents: &Contents, whole: Bytes, rest: Content) {
        let mut left = whole;
        for (&content, &size) in contents {
            self.credit(&content.into(), left.take(size, whole));
        }
        self.credit(&rest.into(), left);
    }

    fn enter_kernels(&mut self, binary: &Binary, accounts: Vec<Account<'_>>) {
        let task = self.task;
        let mut finder = DuplicateFinder::default();
        let read = |account: &Account<'_>, buffer: &mut Vec<u8>| {
            let is_wanted =
                account.image.has_module() && !account.image.container().is_relocatable_copy();
            is_wanted
                .then(|| account.image.module_with(buffer))
                .transpose()
        };
        task.session
            .for_each_image(accounts.into_iter(), read, |account, module| {
                if let Some(Some(module)) = task.ok_or_report(account.image.location(), module) {
                    self.enter_module(&account, &module, &mut finder);
                } else if account.image.container().is_relocatable_copy() {
                    self.enter_rest_of_image(&account, Remainder::RelocatableCopy, account.bytes);
                } else {
                    self.enter_rest_of_image(&account, Remainder::OpaqueImages, account.bytes);
                }
            });
        self.duplicates.extend(finder.finish(binary));
    }

    fn enter_module(
        &mut self,
        account: &Account<'_>,
        module: &Module,
        finder: &mut DuplicateFinder,
    ) {
        let container = account.image.container();
        let is_of_one_source = !container.is_device_linked() && container.role() != Role::Embedded;
        let arch: Arc<str> = account.image.arch().unwrap_or_default().into();
        self.has_estimates |= account.image.compression() != Compression::None;

        let is_by_contents = self.options.by == Grouping::Section && self.options.name.is_some();

        let whole = account.bytes;
        let mut left = whole;
        let mut entries = Vec::new();
        for function in module.functions() {
            let bytes = left.take(function.footprint, whole);
            let Some(fit) = self.search.fit(&function.name) else {
                continue;
            };
            let part = self.part_of_function(&function.name);
            if function.is_kernel && is_of_one_source {
                let kernel = KernelKey {
                    name: part.kernel.text.clone(),
                    arch: arch.clone(),
                    code_size: function.code_size,
                };
                finder.add(kernel, account.container_place, bytes.stored);
            }
            let entry = Entry {
                place: account.place.clone(),
                part,
                bytes,
                contents: is_by_contents
                    .then(|| sections::of_function(function, account.image.kind())),
            };
            entries.push((fit, entry));
        }
        for entry in self.search.take_final(entries, &mut self.held) {
            self.enter(&entry);
        }
        self.enter_rest_of_image(account, Remainder::ImageOverhead, left);
    }

    fn part_of_function(&mut self, name: &str) -> Part {
        if let Some(part) = self.functions.get(name) {
            return part.clone();
        }
        let kernel = Name::new(name);
        let template = match self.options.by {
            Grouping::Template => Name::new(demangle::without_hashes(&demangle::template(name))),
            _ => kernel.clone(),
        };
        let part = Part { kernel, template };
        self.functions
            .insert(part.kernel.text.clone(), part.clone());
        part
    }

    fn enter_rest_of_image(&mut self, account: &Account<'_>, remainder: Remainder, bytes: Bytes) {
        if self.options.name.is_none() {
            self.enter(&Entry {
                place: account.place.clone(),
                part: remainder.into(),
                bytes,
                contents: None,
            });
        }
    }

    fn enter(&mut self, entry: &Entry) {
        let Entry {
            place,
            part,
            bytes,
            contents,
        } = entry;
        match (self.options.by, contents) {
            (Grouping::Arch, _) => self.credit(&place.target, *bytes),
            (Grouping::File, _) => self.credit(&place.file, *bytes),
            (Grouping::Source, _) => self.credit(&place.source, *bytes),
            (Grouping::Kernel, _) => self.credit(&part.kernel, *bytes),
            (Grouping::Template, _) => self.credit(&part.template, *bytes),
            (Grouping::Section, Some(contents)) => {
                self.credit_contents(contents, *bytes, Content::RestOfFunction)
            }
            // `enter_sections` has credited the whole image.
            (Grouping::Section, None) => {}
        }
        if let Some(tree) = &mut self.tree {
            let path = [&place.file, &place.target, &place.source, &part.kernel];
            tree.add(&path.map(|name| &name.text), bytes.stored);
        }
    }

    fn enter_remainder(&mut self, file: &Name, remainder: Remainder, size: u64) {
        if self.options.name.is_some() {
            return;
        }
        let name = remainder.name();
        let is_part_of_file = self.options.by == Grouping::File && remainder != Remainder::Archive;
        self.credit(
            if is_part_of_file { file } else { &name },
            Bytes {
                stored: size,
                unpacked: size,
            },
        );
        match (&mut self.tree, remainder) {
            (Some(tree), Remainder::OtherFiles) => tree.add(&[&name.text, &file.text], size),
            (Some(tree), _) => tree.add(&[&file.text, &name.text], size),
            (None, _) => {}
        }
    }

    fn credit(&mut self, row: &Name, bytes: Bytes) {
        if bytes.stored > 0 || bytes.unpacked > 0 {
            let total = self.rows.entry(row.clone()).or_default();
            total.stored += bytes.stored;
            total.unpacked = total.unpacked.saturating_add(bytes.unpacked);
        }
    }
}

fn target_name(image: ImageRef<'_>) -> Name {
    let suffix = if image.container().role() == Role::Relocatable {
        " (relocatable)"
    } else {
        ""
    };
    match image.arch() {
        Some(arch) => Name::new(arch + suffix),
        None => Name::remainder(format!("({}){suffix}", image.kind().name())),
    }
}

fn source_name(container: ContainerRef<'_>) -> Name {
    let info = container.info();
    if info.source_name.is_none() && info.role == Role::Embedded {
        return Name::remainder("(embedded code)");
    }
    match info.origin() {
        Some(origin) => Name::new(origin),
        None => Name::new(format!("{}: {}", info.location.file_name(), info.title())),
    }
}
