//! The kernels, variables and exported functions of a library, and which of them changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::code::Fingerprint;
use super::sharing;
use super::sides::Sides;
use super::{Change, ChangeKind, Subject, Value, push_tightly};
use crate::container::Image;
use crate::demangle;
use crate::input::ImageRef;
use crate::location::base_name;
use crate::module::Label;

/// A name without its hashes.
pub(super) type StableName = Rc<str>;

#[derive(Default)]
pub(super) struct Definitions {
    by_name: HashMap<StableName, Vec<Definition>>,
    /// The hashes of the images that cannot be taken apart.
    opaque_images: BTreeMap<Label, BTreeSet<u128>>,
    /// A library repeats its names for every target.
    names: HashSet<Rc<str>>,
}

/// What one image has under a name.
struct Definition {
    name: Rc<str>,
    origin: Rc<Origin>,
    subject: Subject,
    digest: u128,
    digest_of_uses: u128,
    size: u64,
    uses: Box<[StableName]>,
    users: Box<[StableName]>,
    calls_indirectly: bool,
    holds_function: bool,
}

pub(super) struct Origin {
    label: Label,
    source: Option<String>,
    /// Only where the code is to be shown.
    image: Option<Arc<Image>>,
}

/// Where one side of a change can be read again.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "toolchain"), expect(dead_code))]
pub(super) struct KeptCode {
    pub image: Arc<Image>,
    pub name: String,
}

impl Origin {
    pub fn new(image: &ImageRef<'_>, kept: Option<Image>) -> Self {
        let source = image.container().get().source_name();
        Self {
            label: image.label().clone(),
            source: source.map(|path| base_name(path).to_owned()),
            image: kept.map(Arc::new),
        }
    }
}

impl Definitions {
    pub fn add(&mut self, origin: Origin, fingerprints: Vec<Fingerprint>) {
        let origin = Rc::new(origin);
        for found in fingerprints {
            let definition = Definition {
                name: self.intern(&found.name),
                origin: origin.clone(),
                subject: found.subject,
                digest: found.digest,
                digest_of_uses: found.digest_of_uses,
                size: found.size,
                uses: found.uses.iter().map(|name| self.intern(name)).collect(),
                users: found.users.iter().map(|name| self.intern(name)).collect(),
                calls_indirectly: found.calls_indirectly,
                holds_function: found.holds_function,
            };
            let stable_name = self.intern(&found.stable_name);
            push_tightly(self.by_name.entry(stable_name).or_default(), definition);
        }
    }

    pub fn add_opaque(&mut self, label: &Label, hash: u128) {
        self.opaque_images
            .entry(label.clone())
            .or_default()
            .insert(hash);
    }

    fn intern(&mut self, name: &str) -> Rc<str> {
        if let Some(known) = self.names.get(name) {
            return known.clone();
        }
        let name: Rc<str> = name.into();
        self.names.insert(name.clone());
        name
    }

    /// As the images spell them, some more than once.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.values().flatten().map(|each| &*each.name)
    }

    /// The variables, kernels and externs that the code under `stable_name` names.
    pub fn uses_of(&self, stable_name: &str) -> impl Iterator<Item = &str> {
        let definitions = self.by_name.get(stable_name).into_iter().flatten();
        definitions.flat_map(|each| &each.uses).map(|name| &**name)
    }

    /// The targets for which the code under `stable_name` may call through a pointer.
    pub fn targets_with_indirect_calls(&self, stable_name: &str) -> impl Iterator<Item = &Label> {
        let definitions = self.by_name.get(stable_name).into_iter().flatten();
        definitions
            .filter(|each| each.calls_indirectly)
            .map(|each| &each.origin.label)
    }

    /// The stable names under which a change to a device function for `target` can be reported.
    pub fn holders_of_functions(&self, target: &Label) -> impl Iterator<Item = &str> {
        let is_holder =
            move |each: &Definition| each.holds_function && each.origin.label == *target;
        self.by_name
            .iter()
            .filter(move |(_, definitions)| definitions.iter().any(is_holder))
            .map(|(name, _)| &**name)
    }
}

/// The definitions of one name for one target, in the order of their images. A template has one in
/// each source file that instantiates it, and unrelated static things can share a name.
#[derive(Default)]
struct Namesakes<'a> {
    old: Vec<&'a Definition>,
    new: Vec<&'a Definition>,
}

/// The two definitions that show a change best. At least one is there.
type Difference<'a> = Sides<Option<&'a Definition>>;

impl<'a> Namesakes<'a> {
    fn all(&self) -> impl Iterator<Item = &'a Definition> {
        self.old.iter().chain(&self.new).copied()
    }

    /// Where both builds have the same source files, the order of linking does not matter.
    fn sort_by_source(&mut self) {
        let sources = |side: &[&'a Definition]| {
            let mut sources: Vec<_> = side.iter().map(|each| &each.origin.source).collect();
            sources.sort();
            sources
        };
        if self.old.len() > 1 && sources(&self.old) == sources(&self.new) {
            self.old.sort_by_key(|each| &each.origin.source);
            self.new.sort_by_key(|each| &each.origin.source);
        }
    }

    fn first(&self) -> Difference<'a> {
        Sides {
            old: self.old.first().copied(),
            new: self.new.first().copied(),
        }
    }

    fn is_shared_alike(&self, known: &Known<'_>) -> bool {
        if self.old.len() <= 1 && self.new.len() <= 1 {
            return true;
        }
        let old = self.old.iter().map(|copy| {
            let users = copy.users.iter();
            users.map(|user| known.new_name(user)).collect()
        });
        let new = self
            .new
            .iter()
            .map(|copy| copy.users.iter().map(|user| &**user).collect());
        sharing::is_same(&Sides {
            old: old.collect(),
            new: new.collect(),
        })
    }

    /// Copies that are all alike are no difference in content. Ones that differ must each stay in
    /// their place, or two files could swap them unseen.
    fn difference(&self, digest: fn(&Definition) -> u128) -> Option<Difference<'a>> {
        let (Some(&last_old), Some(&last_new)) = (self.old.last(), self.new.last()) else {
            return Some(self.first());
        };
        if self.all().all(|each| digest(each) == digest(last_old)) {
            return None;
        }
        let mut pairs = self.old.iter().zip(&self.new);
        let (old, new) = match pairs.find(|(old, new)| digest(old) != digest(new)) {
            Some((&old, &new)) => (old, new),
            None if self.old.len() == self.new.len() => return None,
            None => (last_old, last_new),
        };
        Some(Sides { old, new }.map(|&side| Some(side)))
    }
}

/// What other changes have said already.
pub(super) struct Known<'a> {
    /// The new stable name of each kernel whose parameters changed, by its old one.
    pub renamed: &'a HashMap<String, String>,
    /// The mangled names of the kernels that only one build has.
    pub lone_kernels: &'a HashSet<String>,
    /// The targets that only one build has.
    pub lone_targets: &'a BTreeSet<Label>,
}

impl<'a> Known<'a> {
    fn new_name(&self, old_name: &'a str) -> &'a str {
        self.renamed.get(old_name).map_or(old_name, String::as_str)
    }
}

pub(super) fn compare(
    file: &str,
    old: &Definitions,
    new: &Definitions,
    known: &Known<'_>,
    changes: &mut Vec<Change>,
) {
    let mut differences = BTreeMap::new();
    let mut rebound = Vec::new();
    let mut shared_otherwise = HashSet::new();
    for_each_name(old, new, known, |name, label, namesakes| {
        if let Some(difference) = namesakes.difference(|each| each.digest) {
            differences.insert((name, label), difference);
        } else if !namesakes.is_shared_alike(known) {
            differences.insert((name, label), namesakes.first());
            shared_otherwise.insert((name, label));
        } else if let Some(difference) = namesakes.difference(|each| each.digest_of_uses) {
            rebound.push(((name, label), difference));
        }
    });

    // Unchanged code is named only if no change to a variable explains why it now reads other
    // values. It has then been moved to a file with another variable of the same name.
    rebound.retain(|((_, label), difference)| {
        let sides = difference.old.into_iter().chain(difference.new);
        let mut uses = sides.flat_map(|each| &each.uses);
        !uses.any(|used| differences.contains_key(&(&**used, *label)))
    });
    differences.extend(rebound);

    differences.retain(
        |(_, label), difference| match (difference.old, difference.new) {
            (Some(only), None) | (None, Some(only)) => {
                !known.lone_targets.contains(label) && !known.lone_kernels.contains(&*only.name)
            }
            _ => true,
        },
    );

    let mut users = users_of(new, &differences);
    changes.reserve(differences.len());
    for (key @ (_, label), difference) in differences {
        if let Some(mut change) = change_of(difference) {
            change.file = Some(file.to_owned());
            change.arch = Some(label.to_string());
            change.is_shared_otherwise = shared_otherwise.contains(&key);
            let users = users.remove(&key).into_iter().flatten();
            change.used_by = users.map(str::to_owned).collect();
            changes.push(change);
        }
    }
    changes.extend(compare_opaque_images(file, old, new, known));
}

fn for_each_name<'a>(
    old: &'a Definitions,
    new: &'a Definitions,
    known: &Known<'a>,
    mut visit: impl FnMut(&'a str, &'a Label, &Namesakes<'a>),
) {
    let mut by_name: HashMap<&str, Namesakes<'_>> = HashMap::new();
    for (name, definitions) in &old.by_name {
        let name = known.new_name(name);
        by_name.entry(name).or_default().old.extend(definitions);
    }
    for (name, definitions) in &new.by_name {
        by_name.entry(name).or_default().new.extend(definitions);
    }

    for (name, Namesakes { old, new }) in by_name {
        let mut by_label: BTreeMap<_, Namesakes<'_>> = BTreeMap::new();
        for each in old {
            by_label
                .entry(&each.origin.label)
                .or_default()
                .old
                .push(each);
        }
        for each in new {
            by_label
                .entry(&each.origin.label)
                .or_default()
                .new
                .push(each);
        }
        for (label, mut namesakes) in by_label {
            namesakes.sort_by_source();
            visit(name, label, &namesakes);
        }
    }
}

/// A stable name and a target.
type Key<'a> = (&'a str, &'a Label);

/// The kernels that name each of the things that changed.
fn users_of<'a>(
    library: &'a Definitions,
    differences: &BTreeMap<Key<'a>, Difference<'a>>,
) -> HashMap<Key<'a>, BTreeSet<&'a str>> {
    let mut users: HashMap<_, BTreeSet<_>> = HashMap::new();
    let definitions = library.by_name.values().flatten();
    for kernel in definitions.filter(|each| each.subject == Subject::Kernel) {
        for used in &kernel.uses {
            let key = (&**used, &kernel.origin.label);
            if differences.contains_key(&key) {
                users.entry(key).or_default().insert(&*kernel.name);
            }
        }
    }
    users
}

fn change_of(difference @ Sides { old, new }: Difference<'_>) -> Option<Change> {
    let latest = new.or(old)?;
    let size = |side: Option<&Definition>| side.map_or(0, |each| each.size);
    let kept = |&side: &Option<&Definition>| {
        Some(KeptCode {
            image: side?.origin.image.clone()?,
            name: side?.name.to_string(),
        })
    };
    Some(Change {
        old: old.map(|old| Value::Number(old.size)),
        new: new.map(|new| Value::Number(new.size)),
        magnitude: size(old).abs_diff(size(new)),
        demangled: Some(demangle::full(&latest.name)),
        subject: Some(latest.subject),
        kept_code: difference.map(kept),
        ..Change::new(ChangeKind::CodeChanged, &*latest.name)
    })
}

fn compare_opaque_images(
    file: &str,
    old: &Definitions,
    new: &Definitions,
    known: &Known<'_>,
) -> Vec<Change> {
    let labels: BTreeSet<_> = old
        .opaque_images
        .keys()
        .chain(new.opaque_images.keys())
        .collect();
    let count =
        |images: Option<&BTreeSet<u128>>| Value::Number(images.map_or(0, BTreeSet::len) as u64);
    let mut changes = Vec::new();
    for label in labels {
        let (before, after) = (old.opaque_images.get(label), new.opaque_images.get(label));
        if before != after && !known.lone_targets.contains(label) {
            let mut change =
                Change::new(ChangeKind::NotCompared, file).between(count(before), count(after));
            change.file = Some(file.to_owned());
            change.arch = Some(label.to_string());
            changes.push(change);
        }
    }
    changes
}
