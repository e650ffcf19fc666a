//! Where the new containers go in their file.

use std::collections::BTreeSet;

use super::elf;
use super::remark::{Obstacle, RemarkKind};
use super::splice::{Edits, Splice};
use crate::container::{Container, Format, bundle, fatbin};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{HostFile, HostKind};
use crate::source::Source;
use crate::text::with_commas;

/// A container, and its new bytes if it has any.
#[derive(Clone)]
pub(super) struct Slot<'a> {
    /// Its place among the file's containers.
    pub number: usize,
    pub container: &'a Container,
    pub new_content: Option<Splice>,
}

impl Slot<'_> {
    pub fn grows(&self) -> bool {
        self.new_content
            .as_ref()
            .is_some_and(|content| content.len() > self.container.size)
    }

    /// The bytes that it can take without moving, or moving anything else.
    pub fn room(&self) -> u64 {
        self.container.size + self.container.spare_size
    }

    pub fn new_size(&self) -> u64 {
        let content = self.new_content.as_ref();
        content.map_or(self.container.size, Splice::len)
    }

    /// Its bytes after the edit. `file` is the one that it is in now.
    pub fn content(&self, file: &Source) -> Result<Splice> {
        match &self.new_content {
            Some(content) => Ok(content.clone()),
            None => Ok(Splice::of(
                file.slice(self.container.offset, self.container.size)?,
            )),
        }
    }

    pub fn alignment(&self) -> u64 {
        match self.container.format {
            Format::OffloadBundle => bundle::ALIGNMENT,
            _ => fatbin::ALIGNMENT,
        }
    }
}

/// A file with its new containers in it.
pub(super) struct Placement {
    pub content: Splice,
    pub remarks: Vec<RemarkKind>,
    /// The numbers of the containers in fatbin sections that had to keep their addresses.
    pub pinned: BTreeSet<usize>,
}

impl Placement {
    pub fn of(content: Splice) -> Self {
        Self {
            content,
            remarks: Vec::new(),
            pinned: BTreeSet::new(),
        }
    }
}

/// Why a file cannot be resized.
pub(super) enum Refusal {
    /// It is not safe. The containers can still be overwritten where they are.
    Unsafe(Obstacle),
    Failed(Error),
}

impl Refusal {
    /// The error, when a container needed the file to be resized.
    pub fn into_error(self, shortfall: Shortfall) -> Error {
        match self {
            Self::Unsafe(obstacle) => shortfall.into_error(&obstacle),
            Self::Failed(error) => error,
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self::Unsafe(obstacle)
    }
}

pub(super) type Attempt<T> = std::result::Result<T, Refusal>;

/// A container that has grown, and the bytes by which it does not fit.
#[derive(Clone, Copy)]
pub(super) struct Shortfall {
    pub container: usize,
    pub lacking: u64,
}

impl Shortfall {
    /// `obstacle` is why no room can be made.
    fn into_error(self, obstacle: &Obstacle) -> Error {
        let Self { container, lacking } = self;
        let cause = match obstacle {
            Obstacle::NotElf(host) => format!("this is a {host}, and only ELF files can grow"),
            Obstacle::OutsideSections => "it lies outside the fatbin sections".to_owned(),
            other => format!("the file cannot grow, because {other}"),
        };
        let message = format!(
            "container {container} needs {} more bytes than it has room for: {cause}",
            with_commas(lacking)
        );
        Error::new(ErrorKind::NoRoom { container, lacking }, message)
    }
}

/// Resizes the file to fit where that is safe, and otherwise keeps its length.
pub(super) fn place(host: &HostFile, mut slots: Vec<Slot<'_>>) -> Result<Placement> {
    if host.kind() == HostKind::Encoded {
        let message = format!("it is {}, which cannot be rewritten", host.host());
        return Err(Error::unsupported(message));
    }
    slots.sort_by_key(|slot| slot.container.offset);
    if host.kind() == HostKind::Containers {
        let packed = Packed::new(host.source(), &slots, 0)?;
        return Ok(Placement::of(packed.content));
    }

    match elf::resize(host, &slots) {
        Ok(placement) => Ok(placement),
        Err(Refusal::Failed(error)) => Err(error),
        Err(Refusal::Unsafe(obstacle)) => {
            let mut edits = Edits::default();
            overwrite(&slots, &obstacle, &mut edits)?;
            Ok(Placement {
                remarks: remark_on_same_length(&slots, obstacle)
                    .into_iter()
                    .collect(),
                ..Placement::of(edits.apply(host.source())?)
            })
        }
    }
}

fn remark_on_same_length(slots: &[Slot<'_>], obstacle: Obstacle) -> Option<RemarkKind> {
    if slots
        .iter()
        .any(|slot| slot.new_size() < slot.container.size)
    {
        return Some(RemarkKind::KeptLength(obstacle));
    }
    matches!(obstacle, Obstacle::NotElf(_)).then_some(RemarkKind::MayBeSigned)
}

/// Each container keeps its start, and what it no longer needs becomes zeros. `obstacle` is why.
pub(super) fn overwrite(slots: &[Slot<'_>], obstacle: &Obstacle, edits: &mut Edits) -> Result<()> {
    for slot in slots {
        let Container { offset, size, .. } = *slot.container;
        if slot.new_size() > slot.room() {
            let shortfall = Shortfall {
                container: slot.number,
                lacking: slot.new_size() - slot.room(),
            };
            return Err(shortfall.into_error(obstacle));
        }
        if let Some(mut content) = slot.new_content.clone() {
            content.pad_to(size);
            edits.replace(offset, content.len(), content);
        }
    }
    Ok(())
}

/// Containers back to back.
pub(super) struct Packed {
    pub content: Splice,
    pub moves: Vec<Move>,
}

/// A container's start and size, before and after. Starts count from the first container's section.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub from: u64,
    pub to: u64,
    pub old_size: u64,
    pub new_size: u64,
}

impl Packed {
    /// `base` is where the containers' section starts in the file.
    pub fn new(file: &Source, slots: &[Slot<'_>], base: u64) -> Result<Self> {
        let mut content = Splice::default();
        let mut moves = Vec::new();
        for slot in slots {
            let container = slot.container;
            content.pad_to(content.len().next_multiple_of(slot.alignment()));
            let bytes = slot.content(file)?;
            moves.push(Move {
                from: container.offset - base,
                to: content.len(),
                old_size: container.size,
                new_size: bytes.len(),
            });
            content.append(bytes);
        }
        Ok(Self { content, moves })
    }
}
