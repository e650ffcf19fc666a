//! What becomes of each image of one container.

use std::collections::BTreeMap;

use crate::codec::Compression;
use crate::container::Image;

/// The changes to one container. By default, every image is kept as it is.
///
/// Indexes are those of the container before any change. A later change to an image overrides an
/// earlier one.
#[derive(Clone, Debug, Default)]
pub struct EditPlan {
    pub(super) changes: BTreeMap<usize, Action>,
    pub(super) additions: Vec<NewImage>,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Keep,
    Remove,
    Recompress(Compression),
    Replace(Box<NewImage>),
}

#[derive(Clone, Debug)]
pub(super) struct NewImage {
    pub image: Image,
    pub compression: Compression,
}

impl EditPlan {
    /// Removes an image.
    pub fn remove(&mut self, index: usize) {
        self.changes.insert(index, Action::Remove);
    }

    /// Stores an image with another codec, if that makes it smaller.
    ///
    /// A member of a `--concat` group keeps the group's codec. A bundle is compressed as a whole,
    /// and with zstd.
    pub fn recompress(&mut self, index: usize, compression: Compression) {
        self.changes.insert(index, Action::Recompress(compression));
    }

    /// Puts `image`, from any file, in the place of another.
    pub fn replace(&mut self, index: usize, image: Image, compression: Compression) {
        let new = NewImage { image, compression };
        self.changes.insert(index, Action::Replace(Box::new(new)));
    }

    /// Adds `image`, from any file, after the others.
    pub fn add(&mut self, image: Image, compression: Compression) {
        self.additions.push(NewImage { image, compression });
    }

    pub(super) fn action(&self, index: usize) -> &Action {
        self.changes.get(&index).unwrap_or(&Action::Keep)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.additions.is_empty()
    }

    /// Whether it does more than store the same images in another way.
    pub(super) fn changes_images(&self) -> bool {
        !self.additions.is_empty() || self.changes.values().any(Action::changes_image)
    }

    pub(super) fn new_images(&self) -> impl Iterator<Item = &NewImage> {
        let replacements = self.changes.values().filter_map(|action| match action {
            Action::Replace(new) => Some(&**new),
            _ => None,
        });
        replacements.chain(&self.additions)
    }
}

impl Action {
    pub fn changes_image(&self) -> bool {
        matches!(self, Self::Remove | Self::Replace(_))
    }

    /// The image that stands in the place of `original` afterwards.
    pub fn result<'a>(&'a self, original: &'a Image) -> Option<&'a Image> {
        match self {
            Self::Keep | Self::Recompress(_) => Some(original),
            Self::Remove => None,
            Self::Replace(new) => Some(&new.image),
        }
    }
}
