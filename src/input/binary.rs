//! What the walker finds, and cheap handles to its parts.

use std::ops::Deref;

use super::package::PackageFormat;
use super::{ContainerInfo, ImageInfo};
use crate::container::{Container, Image, Role};
use crate::host::{HostFile, HostKind};
use crate::location::Location;
use crate::source::Source;

/// What is linked as one: a single file, or the members of a static library.
#[derive(Debug)]
pub struct Binary {
    pub(crate) location: Location,
    pub(crate) path_index: usize,
    pub(crate) size: u64,
    /// The archive's own bytes, if it is a static library.
    pub(crate) library: Option<Source>,
    /// Empty for a single file without device code, unless those are kept.
    pub(crate) files: Vec<InputFile>,
}

/// One file of a [`Binary`].
#[derive(Debug)]
pub struct InputFile {
    pub(crate) location: Location,
    pub(crate) host: HostFile,
    pub(crate) storage: Storage,
}

/// How a file is stored, as far as that decides whether it can be rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// It is on disk, or in a static library that is.
    Plain,
    /// It is a member of a zip archive on disk, or in a static library that is.
    InZip,
    InThinArchive,
    /// It is in some other package, or in a package inside an archive.
    InPackage(PackageFormat),
}

impl Binary {
    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Which of the given paths it was found under.
    pub fn path_index(&self) -> usize {
        self.path_index
    }

    /// Whether it is a static library.
    pub fn is_library(&self) -> bool {
        self.library.is_some()
    }

    /// The file itself, or the members of a static library.
    pub fn files(&self) -> &[InputFile] {
        &self.files
    }

    /// The containers of all its files, in order.
    pub fn containers(&self) -> impl Iterator<Item = ContainerRef<'_>> {
        self.files.iter().flat_map(InputFile::containers)
    }

    /// The images of all its containers, in order.
    pub fn images(&self) -> impl Iterator<Item = ImageRef<'_>> {
        self.containers().flat_map(ContainerRef::images)
    }

    pub(crate) fn is_in_package(&self) -> bool {
        self.files.iter().any(InputFile::is_in_package)
    }

    pub(crate) fn has_device_code(&self) -> bool {
        self.containers().next().is_some()
    }

    /// The bytes that its images take in its files.
    pub(crate) fn stored_size(&self) -> u64 {
        self.images().map(|image| image.stored_size()).sum()
    }
}

impl InputFile {
    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// What was read from it.
    pub fn host(&self) -> &HostFile {
        &self.host
    }

    /// Its containers, in order.
    pub fn containers(&self) -> impl Iterator<Item = ContainerRef<'_>> {
        (0..self.host.containers().len()).map(|number| ContainerRef { file: self, number })
    }

    /// Whether it lies in a package that cannot be rewritten.
    pub(crate) fn is_in_package(&self) -> bool {
        matches!(self.storage, Storage::InPackage(_))
    }

    pub(crate) fn size(&self) -> u64 {
        self.host.source().len()
    }
}

/// A [`Container`] that knows where it is.
#[derive(Clone, Copy, Debug)]
pub struct ContainerRef<'a> {
    file: &'a InputFile,
    number: usize,
}

impl<'a> ContainerRef<'a> {
    /// The container itself, for as long as its file lives.
    pub fn get(self) -> &'a Container {
        &self.file.host.containers()[self.number]
    }

    /// The file that holds it.
    pub fn file(self) -> &'a InputFile {
        self.file
    }

    /// Where that file is.
    pub fn location(self) -> &'a Location {
        &self.file.location
    }

    /// Its place in the file, from 0.
    pub fn number(self) -> usize {
        self.number
    }

    /// A linked file keeps its relocatable code, whose kernels are in the linked image too.
    pub(crate) fn is_relocatable_copy(self) -> bool {
        self.role() == Role::Relocatable && self.file.host.kind() == HostKind::Linked
    }

    /// Its images, in stored order.
    pub fn images(self) -> impl Iterator<Item = ImageRef<'a>> {
        (0..self.get().images().len()).map(move |index| self.image(index))
    }

    pub(crate) fn image(self, index: usize) -> ImageRef<'a> {
        ImageRef {
            container: self,
            index,
        }
    }

    /// A description that outlives the file.
    pub fn info(self) -> ContainerInfo {
        ContainerInfo::new(self.location(), self.number, self.get())
    }
}

impl Deref for ContainerRef<'_> {
    type Target = Container;

    fn deref(&self) -> &Container {
        self.get()
    }
}

/// An [`Image`] that knows where it is.
#[derive(Clone, Copy, Debug)]
pub struct ImageRef<'a> {
    container: ContainerRef<'a>,
    index: usize,
}

impl<'a> ImageRef<'a> {
    /// The image itself, for as long as its file lives.
    pub fn get(self) -> &'a Image {
        &self.container.get().images()[self.index]
    }

    /// The container that holds it.
    pub fn container(self) -> ContainerRef<'a> {
        self.container
    }

    /// Where the file that holds it is.
    pub fn location(self) -> &'a Location {
        self.container.location()
    }

    /// Its place in the container, from 0.
    pub fn index(self) -> usize {
        self.index
    }

    /// A description that outlives the file.
    pub fn info(self) -> ImageInfo {
        ImageInfo::new(self.container.info(), self.index, self.get())
    }
}

impl Deref for ImageRef<'_> {
    type Target = Image;

    fn deref(&self) -> &Image {
        self.get()
    }
}

impl AsRef<Image> for ImageRef<'_> {
    fn as_ref(&self) -> &Image {
        self.get()
    }
}
