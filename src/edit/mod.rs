//! Pruning of containers and of the files around them.

mod archive;
mod container;
mod elf_linked;
mod elf_object;
pub mod keep;
mod packing;
pub mod splice;

use crate::container::{Container, Format};
use crate::elf::{self, Elf};
use crate::error::{Error, Result};
use crate::host::{HostFile, HostKind};
pub use archive::rebuild_archive;
use keep::Plan;
use splice::{Edits, Splice};

pub struct Pruned {
    pub content: Splice,
    /// What the user should know: above all, why a file kept its length.
    pub notes: Vec<String>,
}

/// A container and its new bytes, if it has any.
type Rewritten<'a> = (&'a Container, Option<Splice>);

/// Why a file cannot be shortened safely, or that it cannot be read.
enum Refusal {
    Unsafe(String),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Attempt<T> = std::result::Result<T, Refusal>;

fn refuse<T>(reason: impl Into<String>) -> Attempt<T> {
    Err(Refusal::Unsafe(reason.into()))
}

/// The file with only what `plan` keeps, or `None` when nothing would change.
pub fn prune(file: &HostFile, plan: &Plan) -> Result<Option<Pruned>> {
    let mut containers: Vec<Rewritten<'_>> = Vec::new();
    for found in file.containers() {
        let keeps = if plan.touches(found) {
            plan.keeps(found)
        } else {
            Vec::new()
        };
        if found.format == Format::OffloadBundle
            && file.shape() != HostKind::Containers
            && keeps.contains(&false)
        {
            return Err(Error::at(
                found.offset,
                "holds a HIP bundle, and only a bundle that is a file of its own can be pruned",
            ));
        }
        let is_rewritable = plan.touches(found)
            && (found.format != Format::OffloadBundle || file.shape() == HostKind::Containers);
        let rewritten = if is_rewritable {
            container::rewrite(file.source(), found, &keeps, plan.compress)?
        } else {
            None
        };
        containers.push((found, rewritten));
    }
    if containers.iter().all(|(_, rewritten)| rewritten.is_none()) {
        return Ok(None);
    }
    containers.sort_by_key(|(container, _)| container.offset);
    let attempt = if file.shape() == HostKind::Containers {
        pack_loose(file, &containers)
    } else {
        shorten(file, &containers)
    };
    match attempt {
        Ok(pruned) => Ok(Some(pruned)),
        Err(Refusal::Failed(error)) => Err(error),
        Err(Refusal::Unsafe(reason)) => {
            let mut edits = Edits::default();
            overwrite_in_place(&containers, &mut edits);
            let note = format!(
                "pruned in place at the same length, because {reason}; it now compresses better"
            );
            Ok(Some(Pruned {
                content: edits.apply(file.source())?,
                notes: vec![note],
            }))
        }
    }
}

fn pack_loose(file: &HostFile, containers: &[Rewritten<'_>]) -> Attempt<Pruned> {
    Ok(Pruned {
        content: packing::pack(file.source(), containers, 0)?.0,
        notes: Vec::new(),
    })
}

/// Each container keeps its start, and what it no longer needs becomes zeros.
fn overwrite_in_place(containers: &[Rewritten<'_>], edits: &mut Edits) {
    for (container, rewritten) in containers {
        if let Some(mut rewritten) = rewritten.clone() {
            rewritten.pad_to(container.size);
            edits.replace(container.offset, container.size, rewritten);
        }
    }
}

fn shorten(file: &HostFile, containers: &[Rewritten<'_>]) -> Attempt<Pruned> {
    let source = file.source();
    if *source.peek(0, 4)? != *elf::MAGIC {
        return refuse(format!(
            "it is a {}, and only ELF files can be shortened (a signature must be made anew)",
            file.host()
        ));
    }
    let elf = Elf::parse(source)?;
    if !elf.header.is_64
        || !matches!(elf.header.machine, elf::EM_X86_64 | elf::EM_AARCH64)
        || elf.header.endian != object::Endianness::Little
    {
        return refuse("only x86-64 and AArch64 files can be shortened");
    }
    let mut edits = Edits::default();
    let sections = packing::PackedSection::all(source, &elf, containers, &mut edits)?;
    let notes = match elf.header.kind {
        elf::ET_REL => {
            elf_object::shorten(source, &elf, sections, &mut edits).map(|()| Vec::new())?
        }
        _ => elf_linked::shorten(source, &elf, sections, &mut edits)?,
    };
    Ok(Pruned {
        content: edits.apply(source)?,
        notes,
    })
}
