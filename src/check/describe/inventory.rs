//! What is kept of each binary, to describe it once it is closed.

use std::collections::{BTreeSet, HashSet};

use crate::arch::{Requirement, Target};
use crate::check::JudgedBinary;
use crate::check::expectation::all_kernel_names;
use crate::container::Container;
use crate::coverage::Relevance;
use crate::glob::PathGlob;
use crate::input::{Task, names};
use crate::location::{Location, SEPARATORS, base_name};
use crate::module::Kind;

/// The binaries that have required containers.
#[derive(Default)]
pub(super) struct Inventory(pub Vec<Library>);

pub(super) struct Library {
    pub location: Location,
    /// Its name within its package, or else within the given path.
    inner_name: String,
    pub sources: Vec<SourceFile>,
}

/// A required container.
pub(super) struct SourceFile {
    pub location: Location,
    pub number: usize,
    /// Without directories, which differ from one build machine to the next.
    pub name: Option<String>,
    /// The requirements that are about it.
    pub asked: Vec<Requirement>,
    /// What its images are labelled, as a list would ask for it.
    pub targets: Vec<Requirement>,
    /// Read only in a library whose source files cannot all be told apart by name.
    pub kernels: Vec<String>,
}

impl Inventory {
    pub fn add(&mut self, task: &Task<'_>, judged: &JudgedBinary<'_>) {
        let mut rows = Vec::new();
        let mut sources = Vec::new();
        let mut has_gap = false;
        for (number, row) in judged.grid.rows().iter().enumerate() {
            if row.relevance != Relevance::Required {
                continue;
            }
            let mut asked = Vec::new();
            for (column, requirement) in judged.requirements.iter().enumerate() {
                if let Some(cell) = row.cell(column) {
                    has_gap |= !cell.is_met();
                    asked.push(requirement.clone());
                }
            }
            let info = judged.containers[number].info();
            sources.push(SourceFile {
                name: info.origin().map(|origin| base_name(origin).to_owned()),
                location: info.location,
                number: info.number,
                asked,
                targets: targets_of(row.container),
                kernels: Vec::new(),
            });
            rows.push(row.container);
        }
        if sources.is_empty() {
            return;
        }

        let names: HashSet<_> = sources
            .iter()
            .filter_map(|source| source.name.as_ref())
            .collect();
        if has_gap && names.len() < sources.len() {
            for (index, kernels) in all_kernel_names(task, rows.into_iter().enumerate()) {
                sources[index].kernels = kernels;
            }
        }
        let location = judged.binary.location.clone();
        let inner_name = match location.members().pop() {
            Some(member) => member.to_owned(),
            None if location.path() == judged.path => location.file_name(),
            None => location.relative_to(judged.path),
        };
        self.0.push(Library {
            location,
            inner_name,
            sources,
        });
    }

    /// For each library, a glob without versions: the fewest last names that single it out.
    pub fn file_globs(&self) -> Vec<String> {
        let mut globs = Vec::new();
        for library in &self.0 {
            let names: Vec<_> = library.inner_name.split(SEPARATORS).collect();
            let mut glob = String::new();
            for start in (0..names.len()).rev() {
                glob = names::stable_glob(&names[start..].join("/"));
                if self.matching(&glob).len() == 1 {
                    break;
                }
            }
            globs.push(glob);
        }
        globs
    }

    pub fn matching(&self, file_glob: &str) -> Vec<&Library> {
        let Ok(glob) = file_glob.parse::<PathGlob>() else {
            return Vec::new();
        };
        let is_match = |library: &&Library| glob.matches(&library.location.to_string());
        self.0.iter().filter(is_match).collect()
    }
}

fn targets_of(container: &Container) -> Vec<Requirement> {
    let mut targets = BTreeSet::new();
    for image in &container.images {
        targets.extend(match (image.kind(), image.target()) {
            (Kind::Cubin, Some(Target::Nvidia(sm))) => Some(Requirement::Machine(*sm)),
            (Kind::Ptx, Some(Target::Nvidia(sm))) => Some(Requirement::Ptx(*sm)),
            (Kind::Amdgpu, Some(Target::Amd(id))) => Some(Requirement::Amd(id.clone())),
            _ => None,
        });
    }
    targets.into_iter().collect()
}
