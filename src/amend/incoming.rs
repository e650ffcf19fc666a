//! The images that are to go into a container.

use super::Options;
use crate::arch::{Sm, Vendor};
use crate::container::{Container, Format, Image, Role};
use crate::error::Result;
use crate::location::Location;
use crate::module::{Kind, Label, Module};
use crate::pack::Loose;
use crate::session::Session;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Add,
    Replace,
}

pub(super) struct Incoming {
    pub intent: Intent,
    pub location: Location,
    pub image: Image,
    /// The target that the user, the file's name or its former container gives it.
    pub stated: Option<Sm>,
    /// With the stated target, or else with that of the content.
    pub label: Label,
    /// `None` for a kind whose kernels cannot be read.
    pub module: Option<Module>,
    /// Whether it is machine code that must still be linked.
    pub is_relocatable: bool,
}

impl Incoming {
    pub fn read_all(session: &Session, options: &Options) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        let lists = [
            (Intent::Replace, &options.replace),
            (Intent::Add, &options.add),
        ];
        for (intent, inputs) in lists {
            for input in inputs {
                for loose in input.read_images(session)? {
                    let location = loose.location.clone();
                    all.push(Self::new(intent, loose).map_err(|error| error.in_file(&location))?);
                }
            }
        }
        Ok(all)
    }

    fn new(intent: Intent, loose: Loose) -> Result<Self> {
        let Loose {
            location,
            image,
            stated,
        } = loose;
        let mut label = image.label().clone();
        if let Some(sm) = stated {
            label = Label::nvidia(image.kind(), sm);
        } else if image.entry().is_none()
            && image.vendor() == Some(Vendor::Nvidia)
            && let Some(target) = &image.build_info()?.target
        {
            // A loose cubin is labelled from its first bytes, which may not show an `a`.
            label = label.with_target(target);
        }
        Ok(Self {
            intent,
            location,
            stated,
            label,
            module: image.has_module().then(|| image.module()).transpose()?,
            is_relocatable: is_readable_machine_code(&image) && image.is_relocatable()?,
            image,
        })
    }

    /// The format of the containers that can hold it, if any can.
    pub fn format(&self) -> Option<Format> {
        match (self.image.kind(), self.image.vendor()) {
            (Kind::Cubin | Kind::Ptx | Kind::LtoIr | Kind::TileIr, _) => Some(Format::Fatbin),
            (Kind::Amdgpu | Kind::Spirv, Some(Vendor::Amd)) => Some(Format::OffloadBundle),
            _ => None,
        }
    }

    /// Whether it is linked or relocatable as the machine code of `container` must be.
    pub fn is_at_stage_of(&self, container: &Container) -> Result<bool> {
        Ok(!is_readable_machine_code(&self.image)
            || self.is_relocatable == is_for_linker(container)?)
    }

    /// The readable image of `container` that it should be most like: one of its kind if there is
    /// any, and then the one of the nearest target, from below if possible.
    pub fn model_in<'a>(&self, container: &'a Container) -> Option<&'a Image> {
        let number = |label: &Label| label.sm().map_or(0, |sm| sm.number);
        let own = number(&self.label);
        let readable = container.images().iter().filter(|image| image.has_module());
        readable.min_by_key(|image| {
            let other = number(image.label());
            (
                image.kind() != self.label.kind,
                other > own,
                other.abs_diff(own),
                *image.label() != self.label,
            )
        })
    }
}

fn is_readable_machine_code(image: &Image) -> bool {
    image.kind().is_machine_code() && image.is_decodable()
}

/// Whether its code is linked before it runs. Only its cubins show that of a fatbin on its own.
pub(super) fn is_for_linker(container: &Container) -> Result<bool> {
    let mut images = container.images().iter();
    match images.find(|image| is_readable_machine_code(image)) {
        _ if container.role() == Role::Relocatable => Ok(true),
        Some(image) => image.is_relocatable(),
        None => Ok(false),
    }
}
