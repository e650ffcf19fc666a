//! From what each source file covers to a few `[[expect]]` tables.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::inventory::{Inventory, SourceFile};
use super::{Entry, globs};
use crate::arch::Requirement;
use crate::check::kernels::is_placeholder;
use crate::check::{Finding, Subject};
use crate::location::Location;
use crate::select::Reason;

type List = BTreeSet<Requirement>;

/// A source file, and the list that describes it.
struct Described<'a> {
    source: &'a SourceFile,
    /// The part of the main list that it covers.
    covered: List,
    /// That, or its own targets if it covers none of the main list.
    list: List,
}

impl Described<'_> {
    fn has_gap(&self) -> bool {
        self.covered.len() < self.source.asked.len()
    }
}

/// First the files, grouped by their lists. Then each file's sources that differ from it.
pub(super) fn of(inventory: &Inventory, file_globs: &[String], findings: &[Finding]) -> Vec<Entry> {
    let unbuilt = unbuilt_targets(findings);
    let mut files_by_list: BTreeMap<Option<List>, Vec<String>> = BTreeMap::new();
    let mut exceptions = Vec::new();
    for file in file_globs.iter().collect::<BTreeSet<_>>() {
        let libraries = inventory.matching(file);
        let sources = libraries.iter().flat_map(|library| &library.sources);
        let sources: Vec<_> = sources.map(|source| describe(source, &unbuilt)).collect();

        let file_list = list_of_file(&sources);
        exceptions.extend(exceptions_in(file, &sources, file_list.as_ref()));
        files_by_list
            .entry(file_list)
            .or_default()
            .push(file.clone());
    }

    let mut entries = Vec::new();
    for (list, files) in files_by_list {
        entries.push(Entry {
            files,
            arch: globs::spell_list(list.iter().flatten()),
            ..Entry::default()
        });
    }
    entries.extend(exceptions);
    entries
}

/// For each container, the requirements that it was not built for. An old driver is no such case.
fn unbuilt_targets(findings: &[Finding]) -> HashMap<(&Location, usize), Vec<&Requirement>> {
    let mut unbuilt: HashMap<_, Vec<_>> = HashMap::new();
    for gap in findings {
        let is_in_doubt = matches!(gap.cause.reason(), Some(Reason::InDoubt { .. }));
        if (gap.is_missing_target() || (gap.is_gap() && is_in_doubt))
            && let (Subject::File(location), Some(number)) = (&gap.subject, gap.container)
        {
            unbuilt
                .entry((location, number))
                .or_default()
                .extend(&gap.requirement);
        }
    }
    unbuilt
}

fn describe<'a>(
    source: &'a SourceFile,
    unbuilt: &HashMap<(&Location, usize), Vec<&Requirement>>,
) -> Described<'a> {
    let mut covered: List = source.asked.iter().cloned().collect();
    for requirement in unbuilt
        .get(&(&source.location, source.number))
        .into_iter()
        .flatten()
    {
        covered.remove(requirement);
    }
    let mut list = covered.clone();
    if list.is_empty() && !source.asked.is_empty() {
        list.extend(source.targets.iter().cloned());
    }
    Described {
        source,
        covered,
        list,
    }
}

/// The list of the source file that covers all that any other does, so that a new source file is
/// held to the most. `None` stands for the main list.
fn list_of_file(sources: &[Described<'_>]) -> Option<List> {
    if !sources.iter().all(Described::has_gap) {
        return None;
    }
    let mut counts: BTreeMap<&List, usize> = BTreeMap::new();
    let all_covered: List = sources
        .iter()
        .flat_map(|each| each.covered.clone())
        .collect();
    for described in sources {
        if described.covered == all_covered && !described.list.is_empty() {
            *counts.entry(&described.list).or_default() += 1;
        }
    }
    let (commonest, _) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    Some(commonest.clone())
}

/// How the source files that share one list are named.
#[derive(Default)]
struct Members<'a> {
    sources: BTreeSet<&'a str>,
    kernels: BTreeSet<String>,
}

fn exceptions_in(file: &str, sources: &[Described<'_>], file_list: Option<&List>) -> Vec<Entry> {
    let mut lists_by_name: BTreeMap<&str, BTreeSet<&List>> = BTreeMap::new();
    for described in sources {
        if let Some(name) = &described.source.name {
            lists_by_name
                .entry(name)
                .or_default()
                .insert(&described.list);
        }
    }
    let telling_kernels = TellingKernels::new(sources);

    let mut members_by_list: BTreeMap<List, Members<'_>> = BTreeMap::new();
    for (index, described) in sources.iter().enumerate() {
        if !described.has_gap() || Some(&described.list) == file_list {
            continue;
        }
        let name = described.source.name.as_deref();
        if name.is_none_or(|name| lists_by_name[name].len() > 1)
            && let Some(kernel) = telling_kernels.of(index, &described.list)
        {
            let members = members_by_list.entry(described.list.clone()).or_default();
            members.kernels.insert(kernel.to_owned());
        } else if let Some(name) = name {
            let members = members_by_list
                .entry(common_part(&lists_by_name[name]))
                .or_default();
            members.sources.insert(name);
        }
    }

    let mut entries = Vec::new();
    for (list, members) in members_by_list {
        // Nothing can describe these, and the check says so.
        if list.is_empty() {
            continue;
        }
        let entry = || Entry {
            files: vec![file.to_owned()],
            arch: globs::spell_list(&list),
            ..Entry::default()
        };
        if !members.sources.is_empty() {
            let others = lists_by_name
                .keys()
                .filter(|name| !members.sources.contains(*name));
            let others: Vec<_> = others.copied().collect();
            let sources = globs::exact_cover(members.sources, &others);
            entries.push(Entry { sources, ..entry() });
        }
        if !members.kernels.is_empty() {
            let kernels = members.kernels.into_iter().collect();
            entries.push(Entry { kernels, ..entry() });
        }
    }
    entries
}

fn common_part(lists: &BTreeSet<&List>) -> List {
    let mut common: List = lists.iter().flat_map(|list| list.iter().cloned()).collect();
    common.retain(|requirement| lists.iter().all(|list| list.contains(requirement)));
    common
}

/// Where names do not tell source files apart, as in a stripped library, their kernels may.
struct TellingKernels<'a> {
    globs_by_source: Vec<BTreeSet<String>>,
    /// The lists of all the source files that each glob matches.
    lists_by_glob: HashMap<String, BTreeSet<&'a List>>,
    /// How many those are.
    counts: HashMap<String, usize>,
}

impl<'a> TellingKernels<'a> {
    fn new(sources: &'a [Described<'_>]) -> Self {
        let mut telling = Self {
            globs_by_source: Vec::new(),
            lists_by_glob: HashMap::new(),
            counts: HashMap::new(),
        };
        for described in sources {
            let mut globs = BTreeSet::new();
            for name in described
                .source
                .kernels
                .iter()
                .filter(|name| !is_placeholder(name))
            {
                globs.insert(globs::of_template(name));
                globs.insert(globs::of_instance(name));
            }
            for glob in &globs {
                let lists = telling.lists_by_glob.entry(glob.clone()).or_default();
                lists.insert(&described.list);
                *telling.counts.entry(glob.clone()).or_default() += 1;
            }
            telling.globs_by_source.push(globs);
        }
        telling
    }

    /// A glob for a kernel of one source file, that only source files with the same list have.
    /// One that serves for many is best, and then a short one.
    fn of(&self, source: usize, list: &List) -> Option<&str> {
        let is_telling = |glob: &&String| self.lists_by_glob[*glob].iter().all(|own| *own == list);
        let telling = self.globs_by_source[source].iter().filter(is_telling);
        let best = telling.min_by_key(|glob| (Reverse(self.counts[*glob]), glob.len()))?;
        Some(best)
    }
}
