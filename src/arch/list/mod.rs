//! Architecture lists.

mod nvcc;
mod parse;
mod range;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::gpu::Gpu;
use super::requirement::Requirement;
use crate::error::{Error, Result};
use crate::text;

/// A list of architectures. It parses from the spellings of PyTorch, CMake, nvcc and ROCm, and
/// prints how it was read: `machine code for 8.0, 12.0; PTX for 12.0`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArchList {
    items: Vec<Item>,
}

/// One thing that a word of the list asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Item {
    pub requirement: Requirement,
    pub spelling: Spelling,
}

/// How exactly a word names an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// It gives the kind too, as `sm_90` and `90-virtual` do.
    Label,
    /// It gives only a number or a product, as `90` and `h100` do.
    Bare,
}

impl ArchList {
    /// Joins several lists into the text of one. A list of the form `@FILE` is read from that file.
    pub fn join(lists: &[String]) -> Result<String> {
        let mut texts = Vec::new();
        for list in lists {
            match list.trim().strip_prefix('@') {
                Some(path) => texts.push(text::read_file(Path::new(path))?),
                None => texts.push(list.clone()),
            }
        }
        Ok(texts.join("\n"))
    }

    /// Whether the text of a list has the word `native`, which needs [`Self::parse_with_native`].
    pub fn names_native(text: &str) -> bool {
        parse::names_native(text)
    }

    /// Parses a list in which the word `native` stands for these GPUs.
    pub fn parse_with_native(text: &str, native: &[Gpu]) -> Result<Self> {
        let items = parse::items(text, native)?;
        Ok(Self { items })
    }

    /// Whether it asks for nothing. Only the default list does.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// What it asks for, in order and without repeats.
    pub fn requirements(&self) -> Vec<Requirement> {
        let mut requirements = Vec::new();
        for item in &self.items {
            if !requirements.contains(&item.requirement) {
                requirements.push(item.requirement.clone());
            }
        }
        requirements
    }

    /// The GPUs that it names, in order and without repeats. A family gives all its members.
    pub fn gpus(&self) -> Vec<Gpu> {
        let mut gpus = Vec::new();
        for item in &self.items {
            for gpu in item.requirement.gpus() {
                if !gpus.contains(&gpu) {
                    gpus.push(gpu);
                }
            }
        }
        gpus
    }

    pub(crate) fn items(&self) -> &[Item] {
        &self.items
    }
}

impl FromStr for ArchList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self {
            items: parse::items(text, &[])?,
        })
    }
}

impl FromStr for Gpu {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let requirements = text.parse::<ArchList>()?.requirements();
        let mut gpus: Vec<_> = requirements.iter().map(Requirement::gpu).collect();
        gpus.dedup();
        match &gpus[..] {
            [gpu] => Ok(gpu.clone()),
            _ => Err(Error::invalid(format!(
                "'{text}' names several targets, and one GPU is needed here"
            ))),
        }
    }
}

impl fmt::Display for ArchList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut machine = Vec::new();
        let mut ptx = Vec::new();
        let mut lto = Vec::new();
        let mut tile = Vec::new();
        let mut amd = Vec::new();
        for requirement in self.requirements() {
            match requirement {
                Requirement::Machine(sm) => machine.push(sm.dotted()),
                Requirement::Ptx(sm) => ptx.push(sm.dotted()),
                Requirement::Lto(sm) => lto.push(sm.dotted()),
                Requirement::Tile(sm) => tile.push(sm.dotted()),
                Requirement::Amd(id) => amd.push(id.to_string()),
            }
        }

        let mut clauses = Vec::new();
        for (kind, targets) in [
            ("machine code", machine),
            ("PTX", ptx),
            ("LTO-IR", lto),
            ("Tile IR", tile),
            ("AMD code", amd),
        ] {
            if !targets.is_empty() {
                clauses.push(format!("{kind} for {}", targets.join(", ")));
            }
        }
        f.write_str(&clauses.join("; "))
    }
}
