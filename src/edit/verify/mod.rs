//! Reading a result back before it is put in place.

mod freed;
mod in_place;
mod layout;
mod memory;

use std::collections::BTreeSet;
use std::ops::Range;

use crate::container::{Container, Format, Image, Role};
use crate::error::{Error, Result};
use crate::host::{HostFile, HostKind, ReadOptions};
use crate::input::{Binary, Task};
use crate::location::Location;
use crate::session::Session;
use crate::source::Source;

/// What one file of the result must be.
pub(super) struct ExpectedFile {
    pub original: Source,
    pub containers: Vec<Expected>,
    /// The numbers of the containers in fatbin sections that must keep their addresses.
    pub pinned: BTreeSet<usize>,
}

/// What one container of the result must be.
pub(super) struct Expected {
    role: Role,
    is_device_linked: bool,
    images: Vec<ExpectedImage>,
    old_offsets: Range<u64>,
    is_changed: bool,
    /// The scan takes an embedded fatbin without images for a stray signature.
    is_findable: bool,
}

pub(super) struct ExpectedImage {
    pub image: Image,
    /// Older drivers skip a `--concat` group, so this decides what runs too.
    pub is_grouped: bool,
    /// The bytes that it will take. Where it shares a stream, its share of the old one.
    pub stored_size: u64,
}

impl ExpectedImage {
    /// An image that is in a group afterwards only if it is now.
    pub fn as_it_is(image: &Image) -> Self {
        Self {
            image: image.clone(),
            is_grouped: image.is_grouped(),
            stored_size: image.stored_size(),
        }
    }
}

impl Expected {
    pub fn unchanged(original: &Container) -> Self {
        let images = original.images.iter().map(ExpectedImage::as_it_is);
        Self {
            is_changed: false,
            ..Self::changed(original, images.collect())
        }
    }

    pub fn changed(original: &Container, images: Vec<ExpectedImage>) -> Self {
        let is_embedded_fatbin =
            original.role == Role::Embedded && original.format == Format::Fatbin;
        Self {
            role: original.role,
            is_device_linked: original.is_device_linked,
            is_findable: !(is_embedded_fatbin && images.is_empty()),
            images,
            old_offsets: offsets_of(original),
            is_changed: true,
        }
    }

    fn is_met_by(&self, found: &Container) -> Result<bool> {
        if found.role != self.role
            || found.is_device_linked != self.is_device_linked
            || found.images.len() != self.images.len()
        {
            return Ok(false);
        }
        for (expected, found) in self.images.iter().zip(&found.images) {
            if expected.is_grouped != found.is_grouped() || !is_same_image(&expected.image, found)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// One container before and after, by its file offsets.
struct Counterparts {
    old: Range<u64>,
    /// `None` if it is embedded and has no images left, so that it is no longer found.
    new: Option<Range<u64>>,
    is_changed: bool,
    is_pinned: bool,
}

impl Counterparts {
    fn old_size(&self) -> u64 {
        self.old.end - self.old.start
    }

    /// The larger of its old and its new size.
    fn largest_size(&self) -> u64 {
        let new_size = self.new.as_ref().map_or(0, |new| new.end - new.start);
        new_size.max(self.old_size())
    }

    fn has_grown(&self) -> bool {
        self.largest_size() > self.old_size()
    }
}

fn require(holds: bool, subject: &str, address: u64, fault: &str) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::damaged(format!("{subject} at {address:#x} {fault}")))
}

/// Fails unless `result`, the new form of the binary at `location`, has just these containers.
pub(super) fn read_back(
    session: &Session,
    location: &Location,
    result: &Source,
    expected: &[ExpectedFile],
) -> Result<()> {
    let compared = compare(session, location, result, expected);
    compared.map_err(|error| {
        let message = format!(
            "the result did not pass its check, so nothing was written: {}",
            error.message()
        );
        Error::new(error.kind(), message).in_file(location)
    })
}

fn compare(
    session: &Session,
    location: &Location,
    result: &Source,
    expected: &[ExpectedFile],
) -> Result<()> {
    let session = session.unobserved();
    // Under its whole name, the same members are excluded as when it was first read.
    let task = Task::new(&session, &[location.to_string()]);
    let mut compared = None;
    task.for_each_binary_in(result, |binary| {
        // An `ar` archive may hold packages, which are visited apart and were not changed.
        if binary.location().archive().is_none() {
            compared = Some(compare_files(&binary, expected));
        }
    });
    task.require_no_problems()?;
    compared.unwrap_or_else(|| {
        // The walk passes over a file in which no container is found.
        let file = HostFile::read(result.clone(), &ReadOptions::default().scan(false));
        expected.iter().try_for_each(|it| compare_file(&file, it))
    })
}

fn compare_files(binary: &Binary, expected: &[ExpectedFile]) -> Result<()> {
    if binary.files().len() != expected.len() {
        return Err(Error::damaged("it has another number of members"));
    }
    for (found, expected) in binary.files().iter().zip(expected) {
        compare_file(found.host(), expected)?;
    }
    Ok(())
}

fn compare_file(file: &HostFile, expected: &ExpectedFile) -> Result<()> {
    let findable = expected.containers.iter().filter(|it| it.is_findable);
    if file.containers().len() != findable.count() {
        return Err(Error::damaged("it has another number of containers"));
    }
    let mut all_found = file.containers().iter();
    let mut counterparts = Vec::new();
    for (number, container) in expected.containers.iter().enumerate() {
        let found = container.is_findable.then(|| all_found.next()).flatten();
        if let Some(found) = found
            && !container.is_met_by(found)?
        {
            return Err(Error::damaged("is not as planned").within("the container", found.offset));
        }
        counterparts.push(Counterparts {
            old: container.old_offsets.clone(),
            new: found.map(offsets_of),
            is_changed: container.is_changed,
            is_pinned: expected.pinned.contains(&number),
        });
    }

    let has_moved = |it: &Counterparts| it.new.as_ref().is_some_and(|n| n.start != it.old.start);
    let has_new_layout =
        file.source().len() != expected.original.len() || counterparts.iter().any(has_moved);
    let (old, new) = (&expected.original, file.source());
    let is_linked = file.kind() == HostKind::Linked;
    if is_linked && has_new_layout {
        layout::compare(old, new, &counterparts)?;
    } else if is_linked && counterparts.iter().any(Counterparts::has_grown) {
        // The symbols of an ELF file give the new lengths too.
        in_place::compare(old, new, &counterparts)
            .or_else(|fault| layout::compare(old, new, &counterparts).map_err(|_| fault))?;
    }
    Ok(())
}

fn offsets_of(container: &Container) -> Range<u64> {
    container.offset..container.offset + container.size
}

fn is_same_image(expected: &Image, found: &Image) -> Result<bool> {
    if expected.label != found.label {
        return Ok(false);
    }
    let is_copied =
        expected.entry() == found.entry() && expected.stored_bytes()? == found.stored_bytes()?;
    Ok(is_copied || expected.decode()? == found.decode()?)
}
