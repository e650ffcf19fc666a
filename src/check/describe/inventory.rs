//! What is kept of each binary, to describe it once it is closed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::arch::{Requirement, Sm, Suffix, Target};
use crate::check::JudgedBinary;
use crate::check::expectation::all_kernel_names;
use crate::container::Container;
use crate::coverage::{Relevance, Scope};
use crate::glob::PathGlob;
use crate::input::{Task, names};
use crate::location::{Location, SEPARATORS, base_name};
use crate::module::Kind;

const MOST_LOOSE_FILES_NAMED: usize = 8;

pub(super) struct Inventory {
    pub scope: Scope,
    /// The binaries that have required containers.
    pub libraries: Vec<Library>,
    /// The inner names of those that have only embedded or bare code.
    loose: Vec<String>,
}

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

impl SourceFile {
    /// The `a` target of that very GPU, if it has one. That has kernels which the plain one lacks.
    pub fn specific_target_for(&self, requirement: &Requirement) -> Option<&Requirement> {
        let Requirement::Machine(Sm {
            number,
            suffix: Suffix::Plain,
        }) = *requirement
        else {
            return None;
        };
        let specific = Requirement::Machine(Sm {
            number,
            suffix: Suffix::Specific,
        });
        self.targets.iter().find(|target| **target == specific)
    }
}

impl Inventory {
    pub fn new(scope: Scope) -> Self {
        Self {
            scope,
            libraries: Vec::new(),
            loose: Vec::new(),
        }
    }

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
        let location = judged.binary.location.clone();
        let inner_name = match location.members().pop() {
            Some(member) => member.to_owned(),
            None if location.path() == judged.path => location.file_name(),
            None => location.relative_to(judged.path),
        };
        if sources.is_empty() {
            if judged
                .grid
                .rows()
                .iter()
                .any(|row| row.relevance != Relevance::Empty)
            {
                self.loose.push(inner_name);
            }
            return;
        }

        let names: HashSet<_> = sources
            .iter()
            .filter_map(|source| source.name.as_ref())
            .collect();
        let has_specific_target = sources.iter().any(|source| {
            source
                .asked
                .iter()
                .any(|asked| source.specific_target_for(asked).is_some())
        });
        if (has_gap || has_specific_target) && names.len() < sources.len() {
            for (index, kernels) in all_kernel_names(task, rows.into_iter().enumerate()) {
                sources[index].kernels = kernels;
            }
        }
        self.libraries.push(Library {
            location,
            inner_name,
            sources,
        });
    }

    /// For each library, a glob without versions: the fewest last names that single it out.
    pub fn file_globs(&self) -> Vec<String> {
        let mut globs = Vec::new();
        for library in &self.libraries {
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

    /// Globs for the files of embedded and bare code. Many of one kind in a directory share one.
    pub fn loose_globs(&self) -> BTreeSet<String> {
        let mut names_by_kind: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for inner_name in &self.loose {
            let mut names = inner_name.rsplit(SEPARATORS);
            let name = names.next().unwrap_or_default();
            let directory = names
                .next()
                .map(|directory| names::stable_glob(directory) + "/");
            let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
            let kind = format!(
                "{}*{}",
                directory.unwrap_or_default(),
                globset::escape(extension)
            );
            names_by_kind.entry(kind).or_default().push(name);
        }
        let mut globs = BTreeSet::new();
        for (kind, names) in names_by_kind {
            if names.len() > MOST_LOOSE_FILES_NAMED {
                globs.insert(kind);
            } else {
                globs.extend(names.into_iter().map(names::stable_glob));
            }
        }
        globs
    }

    pub fn matching(&self, file_glob: &str) -> Vec<&Library> {
        let Ok(glob) = file_glob.parse::<PathGlob>() else {
            return Vec::new();
        };
        let is_match = |library: &&Library| glob.matches(&library.location.to_string());
        self.libraries.iter().filter(is_match).collect()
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
