//! Looking in resource directories for what a container lacks.

use std::rc::Rc;

use super::{Choice, Options};
use crate::container::Image;
use crate::container::legacy::Descriptor;
use crate::coverage::{Cell, Jit};
use crate::error::Result;
use crate::input::{ContainerRef, Task};
use crate::location::Location;
use crate::resources::Resources;
use crate::select::Outcome;

/// What came of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Search {
    /// The chosen image is in this file.
    Found(Location),
    /// The resources have nothing better than the container has.
    NothingBetter {
        /// The key that was looked up.
        key: String,
    },
    /// The container's descriptor forbids searching.
    Forbidden,
}

pub(super) struct Found {
    pub image: Image,
    pub resources: Rc<Resources>,
    /// What the container now gives the GPU.
    pub cell: Cell,
}

/// What was found for one container's key. That is the same for every GPU.
pub(super) struct Lookup {
    key: String,
    resources: Rc<Resources>,
}

/// Replaces `choice` with a better one from the resources, if they have one. `lookup` is the
/// container's, and is filled when it is first needed.
pub(super) fn improve(
    task: &Task<'_>,
    options: &Options,
    container: ContainerRef<'_>,
    lookup: &mut Option<Lookup>,
    choice: &mut Choice,
) -> Result<Option<Found>> {
    let own_outcome = choice.selection.outcome();
    if options.search.is_empty() || matches!(own_outcome, Outcome::Native | Outcome::Link) {
        return Ok(None);
    }
    if container
        .descriptor()
        .is_some_and(|descriptor| descriptor.has_flag(Descriptor::NO_SEARCH))
    {
        choice.search = Some(Search::Forbidden);
        return Ok(None);
    }

    let Lookup { key, resources } = match lookup {
        Some(known) => known,
        None => {
            let key = container.key()?;
            let resources = Rc::new(Resources::find(task, &options.search, &key)?);
            lookup.insert(Lookup { key, resources })
        }
    };
    let outside = container.with_images(resources.images.clone());
    let gpu = choice.gpu.clone();
    let query = options.criteria().query(&gpu);
    let selection = query.select(&outside)?;
    let is_better = selection.is_sure_to_run() && selection.outcome() < own_outcome;
    let Some(index) = selection.index().filter(|_| is_better) else {
        choice.search = Some(Search::NothingBetter { key: key.clone() });
        return Ok(None);
    };

    choice.selection = selection.clone();
    choice.explain(&outside, query);
    choice.search = Some(Search::Found(resources.locations[index].clone()));
    let mut cell = Cell::from_selection(selection, &outside, Jit::Accepted);
    // The image is none of the container's own.
    cell.images.clear();
    Ok(Some(Found {
        image: resources.images[index].clone(),
        resources: resources.clone(),
        cell,
    }))
}
