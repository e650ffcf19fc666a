//! Reading a result back before it is put in place.

use crate::container::{Container, Image, Role};
use crate::error::{Error, Result};
use crate::input::{Binary, Task};
use crate::location::Location;
use crate::session::Session;
use crate::source::Source;

/// What one container of the result must be.
pub(super) struct Expected {
    role: Role,
    is_device_linked: bool,
    images: Vec<ExpectedImage>,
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
    pub fn new(original: &Container, images: Vec<ExpectedImage>) -> Self {
        Self {
            role: original.role,
            is_device_linked: original.is_device_linked,
            images,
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

/// Fails unless `result`, the new form of the binary at `location`, has just these containers.
pub(super) fn read_back(
    session: &Session,
    location: &Location,
    result: &Source,
    expected: &[Expected],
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
    expected: &[Expected],
) -> Result<()> {
    let session = session.unobserved();
    // Under its whole name, the same members are excluded as when it was first read.
    let task = Task::new(&session, &[location.to_string()]);
    let mut compared = Err(Error::damaged("it has no containers"));
    task.for_each_binary_in(result, |binary| {
        // An `ar` archive may hold packages, which are visited apart and were not changed.
        if binary.location().archive().is_none() {
            compared = compare_containers(&binary, expected);
        }
    });
    task.require_no_problems().and(compared)
}

fn compare_containers(binary: &Binary, expected: &[Expected]) -> Result<()> {
    if binary.containers().count() != expected.len() {
        return Err(Error::damaged("it has another number of containers"));
    }
    for (expected, found) in expected.iter().zip(binary.containers()) {
        if !expected.is_met_by(&found)? {
            return Err(Error::damaged("is not as planned").within("the container", found.offset));
        }
    }
    Ok(())
}

fn is_same_image(expected: &Image, found: &Image) -> Result<bool> {
    if expected.label != found.label {
        return Ok(false);
    }
    let is_copied =
        expected.entry() == found.entry() && expected.stored_bytes()? == found.stored_bytes()?;
    Ok(is_copied || expected.decode()? == found.decode()?)
}
