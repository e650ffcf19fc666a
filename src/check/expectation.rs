//! What a file or a source file is for: it must exist, and may have a list of its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;

use super::selector::{KernelName, Selector};
use super::{Cause, Finding, Options, RuleName, WholeInput, config};
use crate::arch::{ArchList, Requirement};
use crate::container::Container;
use crate::coverage::{Grid, Relevance};
use crate::error::{Error, Result};
use crate::input::{ContainerRef, Task};
use crate::select::Fix;

/// What matches it must exist, and is judged against its list in place of the main one. It comes
/// from a [`Config`](super::Config).
#[derive(Clone, Debug)]
pub struct Expectation {
    pub(super) selector: Selector,
    /// Empty if it only demands that something exists.
    pub(super) arch: ArchList,
}

/// An `[[expect]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectTable {
    #[serde(default, deserialize_with = "config::globs")]
    file: Vec<String>,
    #[serde(default, deserialize_with = "config::globs")]
    source: Vec<String>,
    #[serde(default, deserialize_with = "config::globs")]
    kernel: Vec<String>,
    #[serde(default, deserialize_with = "config::arch_lists")]
    arch: Vec<String>,
    /// For people to read.
    #[serde(default, rename = "reason")]
    _reason: String,
}

impl Expectation {
    pub(super) fn from_table(table: &ExpectTable) -> Result<Self> {
        let selector = Selector::parse(&table.file, &table.source, &table.kernel)?;
        if selector.patterns().is_empty() {
            return Err(Error::invalid(
                "an expectation needs a file, source or kernel",
            ));
        }
        let mut arch = ArchList::default();
        if !table.arch.is_empty() {
            arch = table.arch.join("\n").parse()?;
        }
        Ok(Self { selector, arch })
    }

    fn precedence(&self) -> Precedence {
        if self.selector.sources.is_empty() && self.selector.kernels.is_empty() {
            Precedence::WholeFile
        } else {
            Precedence::SourceFile
        }
    }
}

/// Of the lists that match a container, it is judged against all those of the highest precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    WholeFile,
    SourceFile,
}

/// Every list of a check. Each requirement has one column, however many lists name it.
pub(super) struct Lists<'a> {
    /// Those of the main list come first.
    pub requirements: Vec<Requirement>,
    pub main_count: usize,
    expectations: Vec<Tracked<'a>>,
    /// The main columns that some container is excused from, and whether such a one meets it.
    excused: BTreeMap<usize, bool>,
}

/// An expectation, and what has been seen of it so far.
struct Tracked<'a> {
    expectation: &'a Expectation,
    columns: Vec<usize>,
    /// The patterns that have matched a container.
    matched: BTreeSet<(ExpectKey, String)>,
    /// Whether a file that it names has code without a source name.
    has_met_unnamed_source: bool,
    /// Whether its list was the one for any container.
    has_applied: bool,
    /// The columns in which a required container was judged, or any other was found to serve.
    settled: BTreeSet<usize>,
}

/// A key of an `[[expect]]` table that holds globs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ExpectKey {
    /// `file`.
    File,
    /// `source`.
    Source,
    /// `kernel`.
    Kernel,
}

impl ExpectKey {
    /// The key as it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Source => "source",
            Self::Kernel => "kernel",
        }
    }
}

/// What a container is matched by.
struct Names<'a> {
    file: String,
    source: Option<&'a str>,
    kernels: Vec<KernelName<'a>>,
}

impl<'a> Lists<'a> {
    pub fn new(options: &'a Options) -> Self {
        let mut requirements = options.arch.requirements();
        let main_count = requirements.len();
        let mut expectations = Vec::new();
        for expectation in &options.expectations {
            let mut columns = Vec::new();
            for requirement in expectation.arch.requirements() {
                let known = requirements.iter().position(|known| *known == requirement);
                columns.push(known.unwrap_or(requirements.len()));
                if known.is_none() {
                    requirements.push(requirement);
                }
            }
            expectations.push(Tracked {
                expectation,
                columns,
                matched: BTreeSet::new(),
                has_met_unnamed_source: false,
                has_applied: false,
                settled: BTreeSet::new(),
            });
        }
        Self {
            requirements,
            main_count,
            expectations,
            excused: BTreeMap::new(),
        }
    }

    /// Leaves in each row of `grid` only the cells of the list that its container is judged by.
    pub fn apply(&mut self, task: &Task<'_>, containers: &[ContainerRef<'_>], grid: &mut Grid<'_>) {
        if self.expectations.is_empty() {
            return;
        }
        let kernel_names = self.kernel_names(task, containers);
        for (number, (container, row)) in containers.iter().zip(grid.rows_mut()).enumerate() {
            let info = container.info();
            let kernels = kernel_names.get(&number).into_iter().flatten();
            let names = Names {
                file: info.location.to_string(),
                source: info.origin(),
                kernels: kernels.map(|name| KernelName::new(name)).collect(),
            };
            let has_code = row.relevance != Relevance::Empty;

            let mut columns = BTreeSet::new();
            for tracked in self.lists_for(&names, has_code) {
                columns.extend(&tracked.columns);
                tracked.has_applied |= has_code;
                for &column in &tracked.columns {
                    let is_settled = row.cell(column).is_some_and(|cell| {
                        row.relevance == Relevance::Required || (has_code && cell.is_met())
                    });
                    if is_settled {
                        tracked.settled.insert(column);
                    }
                }
            }
            if columns.is_empty() {
                columns.extend(0..self.main_count);
            }

            for column in (0..self.requirements.len()).filter(|column| !columns.contains(column)) {
                if let Some(cell) = row.excuse(column)
                    && column < self.main_count
                    && has_code
                {
                    *self.excused.entry(column).or_default() |= cell.is_met();
                }
            }
        }
    }

    /// The kernels of each container that an expectation with kernel globs may match, by its row.
    fn kernel_names(
        &self,
        task: &Task<'_>,
        containers: &[ContainerRef<'_>],
    ) -> HashMap<usize, Vec<String>> {
        let is_needed = |container: &ContainerRef<'_>| {
            self.expectations.iter().any(|tracked| {
                let selector = &tracked.expectation.selector;
                !selector.kernels.is_empty()
                    && selector.allows_file(&container.location().to_string())
                    && selector.allows_source(container.info().origin())
            })
        };
        let needed = containers
            .iter()
            .enumerate()
            .filter(|(_, container)| is_needed(container));
        all_kernel_names(task, needed.map(|(row, container)| (row, container.get())))
    }

    /// The expectations whose lists a container is judged by. Notes every glob that matches it.
    fn lists_for(&mut self, names: &Names<'_>, has_code: bool) -> Vec<&mut Tracked<'a>> {
        let mut matching = Vec::new();
        for tracked in &mut self.expectations {
            let selector = &tracked.expectation.selector;
            if has_code && names.source.is_none() && selector.allows_file(&names.file) {
                tracked.has_met_unnamed_source = true;
            }
            let Some(patterns) = matching_patterns(selector, names) else {
                continue;
            };
            // A source file whose kernels were all compiled out is as good as gone.
            if has_code {
                tracked.matched.extend(patterns);
            }
            if !tracked.columns.is_empty() {
                matching.push(tracked);
            }
        }
        let precedence_of = |tracked: &&mut Tracked<'_>| tracked.expectation.precedence();
        let highest = matching.iter().map(precedence_of).max();
        matching.retain(|tracked| Some(precedence_of(tracked)) == highest);
        matching
    }

    /// `None` if no container was excused from this column. Otherwise, whether one serves it.
    pub fn is_served_by_excused(&self, column: usize) -> Option<bool> {
        self.excused.get(&column).copied()
    }

    /// What was expected and never came, and the lists that no gap in a container speaks for.
    pub fn findings(&self, whole: &WholeInput<'_>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for tracked in &self.expectations {
            let selector = &tracked.expectation.selector;
            let files: Vec<_> = selector.files.iter().map(ToString::to_string).collect();
            for (key, pattern) in patterns_that_must_match(selector) {
                if tracked.matched.contains(&(key, pattern.clone())) {
                    continue;
                }
                let within = if key == ExpectKey::File {
                    &[][..]
                } else {
                    &files
                };
                let cause = Cause::Unmatched {
                    key,
                    pattern,
                    within: within.to_vec(),
                    is_stripped: key == ExpectKey::Source
                        && tracked.has_met_unnamed_source
                        && tracked.matched.is_empty(),
                };
                findings.push(Finding::about_all(RuleName::Expect, cause, whole.paths));
            }

            for column in &tracked.columns {
                if tracked.has_applied && !tracked.settled.contains(column) {
                    let requirement = &self.requirements[*column];
                    let cause = Cause::NoMatchCovers(selector.patterns());
                    let mut gap = Finding::about_all(RuleName::Coverage, cause, whole.paths);
                    gap.requirement = Some(requirement.clone());
                    gap.fix = Some(Fix::AddTarget(requirement.clone()));
                    findings.push(gap);
                }
            }
        }
        findings
    }
}

/// A lone file glob is matched whenever a source or kernel in it is, and is not reported beside it.
fn patterns_that_must_match(selector: &Selector) -> Vec<(ExpectKey, String)> {
    let mut patterns = Vec::new();
    for glob in &selector.sources {
        patterns.push((ExpectKey::Source, glob.to_string()));
    }
    for glob in &selector.kernels {
        patterns.push((ExpectKey::Kernel, glob.to_string()));
    }
    if patterns.is_empty() || selector.files.len() > 1 {
        for glob in &selector.files {
            patterns.push((ExpectKey::File, glob.to_string()));
        }
    }
    patterns
}

/// The patterns that match a container, if the selector as a whole does.
fn matching_patterns(selector: &Selector, names: &Names<'_>) -> Option<Vec<(ExpectKey, String)>> {
    if !selector.allows_file(&names.file) || !selector.allows_source(names.source) {
        return None;
    }
    let mut patterns = Vec::new();
    for glob in &selector.kernels {
        if names.kernels.iter().any(|name| glob.matches(name)) {
            patterns.push((ExpectKey::Kernel, glob.to_string()));
        }
    }
    if patterns.is_empty() && !selector.kernels.is_empty() {
        return None;
    }
    for glob in &selector.files {
        if glob.matches(&names.file) {
            patterns.push((ExpectKey::File, glob.to_string()));
        }
    }
    for glob in &selector.sources {
        if names.source.is_some_and(|source| glob.matches(source)) {
            patterns.push((ExpectKey::Source, glob.to_string()));
        }
    }
    Some(patterns)
}

/// The names of the kernels in all images of each container, by the number that comes with it.
pub(super) fn all_kernel_names<'c>(
    task: &Task<'_>,
    containers: impl Iterator<Item = (usize, &'c Container)>,
) -> HashMap<usize, Vec<String>> {
    let mut names_by_row = HashMap::new();
    task.session.for_each(
        containers,
        |(_, container)| container.largest_image_size(),
        |(_, container)| container.all_kernel_names(),
        |(row, _), names| {
            names_by_row.insert(row, names);
        },
    );
    names_by_row
}
