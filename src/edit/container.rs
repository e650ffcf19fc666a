//! The bytes of one container after its plan. Where they go is not decided here.

use super::bundle;
use super::plan::{Action, EditPlan, NewImage};
use super::remark::RemarkKind;
use super::splice::Splice;
use super::verify::ExpectedImage;
use crate::codec::Compression;
use crate::container::fatbin::write::{EntryBuilder, container_header, may_repeat_label};
use crate::container::fatbin::{EntryHeader, Group};
use crate::container::{Container, Detail, Format, Image};
use crate::error::{Error, Result};
use crate::host::HostFile;
use crate::source::Source;

/// A container as it will be.
pub(super) struct NewContainer {
    pub content: Splice,
    /// What it must be found to hold when it is read back.
    pub images: Vec<ExpectedImage>,
}

/// `None` when nothing would change.
pub(super) fn rewrite(
    host: &HostFile,
    container: &Container,
    plan: &EditPlan,
    remarks: &mut Vec<RemarkKind>,
) -> Result<Option<NewContainer>> {
    if plan.is_empty() {
        return Ok(None);
    }
    check_plan(container, plan)?;

    match &container.detail {
        Detail::Fatbin { .. } => rewrite_fatbin(host.source(), container, plan, remarks),
        Detail::Bundle(envelope) => bundle::rewrite(host, container, envelope, plan, remarks),
        _ if !plan.changes_images() => Ok(None),
        _ if container.format == Format::OffloadBundle => Err(Error::unsupported(
            "is a HIP bundle whose images lie apart, which cannot be changed",
        )),
        _ => Err(Error::unsupported(format!(
            "is of format {}, which cannot be changed",
            container.format.name()
        ))),
    }
}

fn check_plan(container: &Container, plan: &EditPlan) -> Result<()> {
    if let Some((&last, _)) = plan.changes.last_key_value()
        && last >= container.images.len()
    {
        return Err(Error::invalid(format!("has no image {last}")));
    }
    let must_be_alone = |image: &Image| !may_repeat_label(image.kind(), image.entry());
    for NewImage { image, .. } in plan.new_images() {
        let twins = planned_images(container, plan)
            .filter(|other| other.label == image.label && must_be_alone(other));
        if must_be_alone(image) && twins.count() > 1 {
            return Err(Error::invalid(format!(
                "would have two {} images, and the driver only ever takes one",
                image.label
            )));
        }
    }
    Ok(())
}

pub(super) fn planned_images<'a>(
    container: &'a Container,
    plan: &'a EditPlan,
) -> impl Iterator<Item = &'a Image> {
    let images = container.images.iter().enumerate();
    let in_place = images.filter_map(|(index, image)| plan.action(index).result(image));
    in_place.chain(plan.additions.iter().map(|new| &new.image))
}

fn rewrite_fatbin(
    file: &Source,
    container: &Container,
    plan: &EditPlan,
    remarks: &mut Vec<RemarkKind>,
) -> Result<Option<NewContainer>> {
    let mut entries = Entries {
        file,
        content: Splice::default(),
        images: Vec::new(),
        is_changed: false,
    };
    for (index, image) in container.images.iter().enumerate() {
        match (container.group_of(index), image.entry()) {
            (Some(group), _) if group.members.start == index => {
                entries.push_group(container, group, plan, remarks)?
            }
            (None, Some(header)) => entries.push_image(image, header, plan.action(index))?,
            _ => {}
        }
    }
    for new in &plan.additions {
        entries.push_new(new)?;
    }
    if !entries.is_changed {
        return Ok(None);
    }

    let mut content = Splice::from_bytes(container_header(entries.content.len())?);
    content.append(entries.content);
    Ok(Some(NewContainer {
        content,
        images: entries.images,
    }))
}

/// The entries of a new fatbin. Those that do not change are not read, only referred to.
struct Entries<'a> {
    file: &'a Source,
    content: Splice,
    images: Vec<ExpectedImage>,
    is_changed: bool,
}

impl Entries<'_> {
    fn stored_entry(&self, header: &EntryHeader, payload_offset: u64) -> Result<Source> {
        let header_size = header.0.len() as u64;
        self.file.slice(
            payload_offset - header_size,
            header_size + header.payload_size(),
        )
    }

    fn push_rebuilt(&mut self, entry: Vec<u8>) {
        self.content.append(Splice::from_bytes(entry));
        self.is_changed = true;
    }

    fn push_new(&mut self, new: &NewImage) -> Result<()> {
        self.content.append(entry_for(new)?);
        self.is_changed = true;
        self.images.push(ExpectedImage {
            is_grouped: false,
            ..ExpectedImage::as_it_is(&new.image)
        });
        Ok(())
    }

    fn push_image(&mut self, image: &Image, header: &EntryHeader, action: &Action) -> Result<()> {
        let original = self.stored_entry(header, image.offset())?;
        let mut recompressed = None;
        match action {
            Action::Remove => {
                self.is_changed = true;
                return Ok(());
            }
            Action::Replace(new) => return self.push_new(new),
            Action::Recompress(compression)
                if *compression != image.compression() && image.is_decodable() =>
            {
                recompressed = Some(
                    EntryBuilder::from_image(image)?
                        .compress(*compression)?
                        .into_bytes(),
                );
            }
            Action::Recompress(_) | Action::Keep => {}
        }
        let mut expected = ExpectedImage::as_it_is(image);
        match recompressed {
            Some(entry) if (entry.len() as u64) < original.len() => {
                let saving = original.len() - entry.len() as u64;
                expected.stored_size = expected.stored_size.saturating_sub(saving);
                self.push_rebuilt(entry);
            }
            _ => self.content.append(Splice::of(original)),
        }
        self.images.push(expected);
        Ok(())
    }

    /// Members stay in a group. Outside one, older drivers would start to see them.
    fn push_group(
        &mut self,
        container: &Container,
        group: &Group,
        plan: &EditPlan,
        remarks: &mut Vec<RemarkKind>,
    ) -> Result<()> {
        let members = &container.images[group.members.clone()];
        let actions: Vec<_> = group
            .members
            .clone()
            .map(|index| plan.action(index))
            .collect();
        let original = self.stored_entry(&group.header, members[0].offset())?;
        let planned: Vec<_> = actions
            .iter()
            .zip(members)
            .filter_map(|(action, member)| action.result(member))
            .collect();
        if planned.is_empty() {
            self.is_changed = true;
            return Ok(());
        }

        if actions.iter().any(|action| action.changes_image()) {
            let has_replacement = actions
                .iter()
                .any(|action| matches!(action, Action::Replace(_)));
            if members[0].is_decodable() || has_replacement {
                let entry = regroup(&planned, group, members[0].compression())?;
                if has_replacement || (entry.len() as u64) < original.len() {
                    self.push_rebuilt(entry);
                    for image in planned {
                        self.images.push(ExpectedImage {
                            is_grouped: true,
                            ..ExpectedImage::as_it_is(image)
                        });
                    }
                    return Ok(());
                }
            }
            remarks.push(RemarkKind::GroupKept);
        }
        self.content.append(Splice::of(original));
        self.images
            .extend(members.iter().map(ExpectedImage::as_it_is));
        Ok(())
    }
}

/// An image that is already stored as it should be stays on disk until it is written.
fn entry_for(NewImage { image, compression }: &NewImage) -> Result<Splice> {
    if let Some(header) = image.entry()
        && image.compression() == *compression
        && !image.is_grouped()
    {
        let mut entry = Splice::from_bytes(header.0.clone());
        entry.append(Splice::of(image.stored_stream().clone()));
        entry.pad_to(header.len() + header.payload_size());
        return Ok(entry);
    }
    let entry = EntryBuilder::from_image(image)
        .map_err(|error| error.about("cannot take an image that"))?;
    Ok(Splice::from_bytes(
        entry.compress(*compression)?.into_bytes(),
    ))
}

fn regroup(members: &[&Image], group: &Group, compression: Compression) -> Result<Vec<u8>> {
    let mut entries = Vec::new();
    for member in members {
        entries.push(EntryBuilder::from_image(member)?);
    }
    let entry = EntryBuilder::group(entries, group.header.flags());
    Ok(entry.compress(compression)?.into_bytes())
}
