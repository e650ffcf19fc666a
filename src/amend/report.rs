//! What became of a call.

use super::{Basis, Candidate, Objection, Options, Warning};
use crate::codec::Compression;
use crate::container::Image;
use crate::edit;
use crate::input::{ContainerInfo, ImageInfo, Reading};
use crate::location::Location;
use crate::module::Label;

/// How far [`amend`](super::amend) came.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The input has no container.
    NoDeviceCode(Reading),
    /// The options select none of these containers, which are all that the input has.
    NoneSelected(Vec<Candidate>),
    /// Any of these may be meant. Those most like the new images come first.
    Undecided(Vec<Candidate>),
    /// There are objections, and the call was not forced.
    Refused(Box<Proposal>),
    /// The result was made, and put at its destination.
    Done(Box<Proposal>, Written),
}

/// The change to one container, and what speaks against it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// The container, as it is in the input.
    pub container: ContainerInfo,
    /// Why it is this one.
    pub basis: Basis,
    /// One for each of its images, and then one for each that is added.
    pub changes: Vec<Change>,
    /// Why its program may not work afterwards.
    pub objections: Vec<Objection>,
    /// What else the change does.
    pub warnings: Vec<Warning>,
}

impl Proposal {
    pub(super) fn is_refused(&self, options: &Options) -> bool {
        !self.objections.is_empty() && !options.force
    }
}

/// What becomes of one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// What is done.
    pub action: Action,
    /// The image's kind and target.
    pub label: Label,
    /// The file that a new image comes from.
    pub from: Option<Location>,
    /// How it is stored afterwards, or was until it was removed.
    pub compression: Compression,
    /// Its unpacked size.
    pub size: u64,
}

impl Change {
    pub(super) fn new(action: Action, image: &Image, from: Option<&Location>) -> Self {
        Self {
            action,
            label: image.label().clone(),
            from: from.cloned(),
            compression: image.compression(),
            size: image.size(),
        }
    }
}

/// What a [`Change`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// The image stays as it is.
    Kept,
    /// It is new, and follows the others.
    Added,
    /// It is new, and stands where the one with its label stood.
    Replaced,
    /// It is gone.
    Removed,
}

impl Action {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kept => "kept",
            Self::Added => "added",
            Self::Replaced => "replaced",
            Self::Removed => "removed",
        }
    }
}

/// The result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The output, and the sizes of the one file on disk that changes.
    pub result: edit::Report,
    /// All the images of the output. If it went nowhere, they have the input's name.
    pub images: Vec<ImageInfo>,
}
