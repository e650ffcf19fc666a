//! From what each source file covers to a few `[[expect]]` tables.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::inventory::{Inventory, Library, SourceFile};
use super::{Entry, globs};
use crate::arch::Requirement;
use crate::check::kernels::is_placeholder;
use crate::check::{Finding, Subject};
use crate::coverage::Scope;
use crate::location::Location;
use crate::select::Reason;

type List = BTreeSet<Requirement>;

/// A source file, and the list that describes it.
struct Described<'a> {
    source: &'a SourceFile,
    /// The part of the main list that it covers.
    covered: List,
    /// That, with `a` where it is built so. Its own targets if it covers none of the main list.
    list: List,
}

impl Described<'_> {
    fn differs_from_main_list(&self) -> bool {
        self.list != self.source.asked.iter().cloned().collect()
    }
}

/// First the files, grouped by their lists. Then each file's sources that differ from it.
pub(super) fn of(inventory: &Inventory, file_globs: &[String], findings: &[Finding]) -> Vec<Entry> {
    let unbuilt = Unbuilt::new(inventory, findings);
    let mut files_by_list: BTreeMap<Option<List>, Vec<String>> = BTreeMap::new();
    let mut exceptions = Vec::new();
    for file in file_globs.iter().collect::<BTreeSet<_>>() {
        let mut sources = Vec::new();
        for library in inventory.matching(file) {
            for source in &library.sources {
                sources.push(describe(
                    source,
                    unbuilt.covered_by(library, source),
                    inventory.scope,
                ));
            }
        }

        let file_list = list_of_file(&sources);
        exceptions.extend(exceptions_in(file, &sources, file_list.as_ref()));
        files_by_list
            .entry(file_list)
            .or_default()
            .push(file.clone());
    }

    for glob in inventory.loose_globs() {
        files_by_list.entry(None).or_default().push(glob);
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

/// The requirements that each container was not built for, by its file and number. A gap without
/// a number is in a whole binary.
struct Unbuilt<'a>(HashMap<(&'a Location, Option<usize>), Vec<&'a Requirement>>);

impl<'a> Unbuilt<'a> {
    /// A driver that is too old is no such case, nor is a GPU that nothing at all serves.
    fn new(inventory: &Inventory, findings: &'a [Finding]) -> Self {
        let mut unbuilt = Self(HashMap::new());
        for gap in findings {
            let is_in_doubt = matches!(gap.cause.reason(), Some(Reason::InDoubt { .. }));
            if (gap.is_unbuilt_target() || (gap.is_gap() && is_in_doubt))
                && let Subject::File(location) = &gap.subject
            {
                unbuilt
                    .0
                    .entry((location, gap.container))
                    .or_default()
                    .extend(&gap.requirement);
            }
        }

        let mut served = List::new();
        for library in &inventory.libraries {
            for source in &library.sources {
                served.extend(unbuilt.covered_by(library, source));
            }
        }
        for requirements in unbuilt.0.values_mut() {
            requirements.retain(|requirement| served.contains(requirement));
        }
        unbuilt
    }

    fn covered_by(&self, library: &Library, source: &SourceFile) -> List {
        let mut covered: List = source.asked.iter().cloned().collect();
        for place in [
            (&library.location, None),
            (&source.location, Some(source.number)),
        ] {
            for requirement in self.0.get(&place).into_iter().flatten() {
                covered.remove(requirement);
            }
        }
        covered
    }
}

fn describe(source: &SourceFile, covered: List, scope: Scope) -> Described<'_> {
    let mut list = List::new();
    for requirement in &covered {
        list.insert(match source.specific_target_for(requirement) {
            Some(specific) if scope != Scope::File => specific.clone(),
            _ => requirement.clone(),
        });
    }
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
    if !sources.iter().all(Described::differs_from_main_list) {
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
        if !described.differs_from_main_list() || Some(&described.list) == file_list {
            continue;
        }
        let name = described.source.name.as_deref();
        if name.is_none_or(|name| lists_by_name[name].len() > 1)
            && let Some(kernel) = telling_kernels.of(index, &described.list)
        {
            let members = members_by_list.entry(described.list.clone()).or_default();
            members.kernels.insert(kernel.to_owned());
        } else if let Some(name) = name {
            let list = match lists_by_name[name].len() {
                1 => described.list.clone(),
                _ => covered_by_all_named(name, sources),
            };
            let members = members_by_list.entry(list).or_default();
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

fn covered_by_all_named(name: &str, sources: &[Described<'_>]) -> List {
    let namesakes = sources
        .iter()
        .filter(|each| each.source.name.as_deref() == Some(name));
    let lists = namesakes.map(|each| each.covered.clone());
    lists
        .reduce(|common, list| &common & &list)
        .unwrap_or_default()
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
