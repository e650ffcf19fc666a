//! What becomes of each image of the chosen container. What cannot be done at all is an error here.

use super::entry::Entry;
use super::incoming::{Incoming, Intent};
use super::{Action, Change, Request};
use crate::container::fatbin::write::may_repeat_label;
use crate::container::{Container, Format, Image};
use crate::edit::EditPlan;
use crate::error::{Error, Result};
use crate::input::{ContainerRef, item_names};
use crate::module::Evidence;
use crate::text::join_truncated;

const NAMED_LABELS: usize = 12;

/// An image of the container before or after the edit.
pub(super) enum Step<'a> {
    Keep(&'a Image),
    Remove(&'a Image),
    Replace(&'a Image, &'a Incoming, Box<Entry>),
    Add(&'a Incoming, Box<Entry>),
}

impl Step<'_> {
    /// The image that the container has afterwards.
    pub fn result(&self) -> Option<&Image> {
        match self {
            Self::Keep(image) => Some(image),
            Self::Remove(_) => None,
            Self::Replace(_, _, entry) | Self::Add(_, entry) => Some(&entry.image),
        }
    }

    pub fn incoming(&self) -> Option<&Incoming> {
        match self {
            Self::Keep(_) | Self::Remove(_) => None,
            Self::Replace(_, incoming, _) | Self::Add(incoming, _) => Some(incoming),
        }
    }

    fn change(&self) -> Change {
        let from = self.incoming().map(|incoming| &incoming.location);
        match self {
            Self::Keep(image) => Change::new(Action::Kept, image, from),
            Self::Remove(image) => Change::new(Action::Removed, image, from),
            Self::Replace(_, _, entry) => Change::new(Action::Replaced, &entry.image, from),
            Self::Add(_, entry) => Change::new(Action::Added, &entry.image, from),
        }
    }
}

pub(super) struct Changes<'a> {
    pub container: ContainerRef<'a>,
    /// One for each of its images, and then one for each that is added.
    pub steps: Vec<Step<'a>>,
}

impl<'a> Changes<'a> {
    pub fn new(container: ContainerRef<'a>, request: Request<'a>) -> Result<Self> {
        let mut changes = Self {
            container,
            steps: container.get().images().iter().map(Step::Keep).collect(),
        };
        if !matches!(container.format(), Format::Fatbin | Format::OffloadBundle) {
            let format = container.format().name();
            let message = format!("is of format {format}, and only fatbins and HIP bundles change");
            return Err(Error::unsupported(message).about(&changes.subject()));
        }
        changes.remove(request)?;
        for incoming in request.incoming {
            changes.check_format(incoming)?;
            let replaced = match incoming.intent {
                Intent::Replace => Some(changes.place_of(incoming)?),
                Intent::Add => None,
            };
            let old = replaced.map(|index| container.image(index).get());
            let entry = Entry::new(incoming, &container, old, request.options.compression);
            let entry = Box::new(entry.map_err(|error| error.in_file(&incoming.location))?);
            match replaced.zip(old) {
                Some((index, old)) => changes.steps[index] = Step::Replace(old, incoming, entry),
                None => changes.add(incoming, entry)?,
            }
        }
        Ok(changes)
    }

    pub fn plan(&self) -> EditPlan {
        let mut plan = EditPlan::default();
        for (index, step) in self.steps.iter().enumerate() {
            match step {
                Step::Keep(_) => {}
                Step::Remove(_) => plan.remove(index),
                Step::Replace(_, _, new) => plan.replace(index, new.image.clone(), new.compression),
                Step::Add(_, new) => plan.add(new.image.clone(), new.compression),
            }
        }
        plan
    }

    pub fn describe(&self) -> Vec<Change> {
        self.steps.iter().map(Step::change).collect()
    }

    /// The container as it will be, to ask what a GPU takes from it.
    pub fn result(&self) -> Container {
        let images = self.steps.iter().filter_map(Step::result);
        self.container.with_images(images.cloned().collect())
    }

    /// Where the image at this index of the result comes from, if it is new.
    pub fn incoming_at(&self, index: usize) -> Option<&Incoming> {
        let mut remaining = self.steps.iter().filter(|step| step.result().is_some());
        remaining.nth(index)?.incoming()
    }

    /// `container 2 (k.cu)`.
    fn subject(&self) -> String {
        let info = self.container.info();
        match &info.source_name {
            Some(source) if !info.is_device_linked => {
                format!("container {} ({source})", info.number)
            }
            _ => format!("container {}", info.number),
        }
    }

    fn invalid(&self, predicate: String) -> Error {
        Error::invalid(predicate).about(&self.subject())
    }

    /// `has no WHAT; it has sm_80, sm_90`.
    fn lack_of(&self, what: &str) -> String {
        let labels = self.container.images().map(|image| image.get().label());
        match join_truncated(labels, NAMED_LABELS).as_str() {
            "" => format!("has no {what}, nor any other image"),
            labels => format!("has no {what}; it has {labels}"),
        }
    }

    fn remove(&mut self, request: Request<'_>) -> Result<()> {
        for item in request.options.remove.items() {
            let mut is_found = false;
            for image in self.container.images() {
                if item_names(item, image.label()) {
                    self.steps[image.index()] = Step::Remove(image.get());
                    is_found = true;
                }
            }
            if !is_found {
                let what = format!("{} image to remove", item.requirement);
                return Err(self.invalid(self.lack_of(&what)));
            }
        }
        Ok(())
    }

    fn check_format(&self, incoming: &Incoming) -> Result<()> {
        if incoming.format() == Some(self.container.format()) {
            return Ok(());
        }
        let holds = match self.container.format() {
            Format::Fatbin => "a fatbin, for NVIDIA's GPUs",
            _ => "a HIP bundle, for AMD's GPUs",
        };
        let Incoming {
            location, label, ..
        } = incoming;
        Err(self.invalid(format!(
            "is {holds}, and cannot hold the {label} image of {location}"
        )))
    }

    /// The index of the image that `incoming` replaces.
    fn place_of(&self, incoming: &Incoming) -> Result<usize> {
        let Incoming {
            location, label, ..
        } = incoming;
        let mut places: Vec<_> = self.container.images().collect();
        places.retain(|image| image.kind() == label.kind && !image.is_link_input());
        if incoming.stated.is_some() || places.iter().any(|image| image.label() == label) {
            places.retain(|image| image.label() == label);
        } else if let Some(content) = &label.target {
            // The content may not show all of a label, such as the `f` of sm_100f.
            places.retain(|image| image.label().allows(content, Evidence::Whole));
        }

        let index = match &places[..] {
            [] => {
                let lack = self.lack_of(&format!("{label} image to replace"));
                return Err(self.invalid(format!("{lack}; add {location} instead")));
            }
            [only] => only.index(),
            _ => {
                return Err(self.invalid(format!(
                    "has several images that {location} could replace; remove them, and add it"
                )));
            }
        };
        match &self.steps[index] {
            Step::Keep(_) => Ok(index),
            Step::Replace(_, other, _) => Err(self.invalid(format!(
                "has one {label} image, which both {} and {location} would replace",
                other.location
            ))),
            _ => Err(self.invalid(format!(
                "has one {label} image, which cannot be both removed and replaced"
            ))),
        }
    }

    fn add(&mut self, incoming: &'a Incoming, entry: Box<Entry>) -> Result<()> {
        let label = entry.image.label();
        let is_twin = |image: &Image| {
            image.label() == label && !may_repeat_label(image.kind(), image.entry())
        };
        let mut steps = self.steps.iter();
        let Some(twin) = steps.find(|step| step.result().is_some_and(is_twin)) else {
            self.steps.push(Step::Add(incoming, entry));
            return Ok(());
        };
        let location = &incoming.location;
        Err(self.invalid(match twin.incoming() {
            Some(other) => format!(
                "would get {label} from both {} and {location}, and a GPU takes only one",
                other.location
            ),
            None => format!(
                "already has {label}, and a GPU takes only one; replace it with {location} instead"
            ),
        }))
    }
}
