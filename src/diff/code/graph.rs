//! The parts of an image, and the digest of each with all that it draws in.

use std::collections::HashMap;
use std::ops::Range;

use twox_hash::XxHash3_128;

use super::{Fingerprint, names, strings};
use crate::diff::Subject;

/// Real images need a few times their size. One that was made to need more is compared whole.
const WORK_PER_BYTE: usize = 64;
/// The work of following one link, in bytes.
const WORK_PER_LINK: usize = 16;

/// A running hash.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest(u128);

impl Digest {
    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.add(XxHash3_128::oneshot(bytes));
    }

    pub fn add(&mut self, number: impl Into<u128>) {
        let both = [self.0.to_le_bytes(), number.into().to_le_bytes()];
        self.0 = XxHash3_128::oneshot(both.as_flattened());
    }

    pub fn value(self) -> u128 {
        self.0
    }
}

/// How a part counts in the digest of one that names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// By its content, so that it may be renamed.
    Function,
    /// By its content. It is a string or a table that the compiler made, and has no row.
    Literal,
    /// By its name. A change to its content is a row of its own.
    Named(Subject),
    /// By its name. Another module defines it.
    Extern,
}

impl Role {
    pub fn is_code(self) -> bool {
        matches!(self, Self::Function | Self::Named(Subject::Kernel))
    }
}

pub(super) struct Part {
    pub name: String,
    pub role: Role,
    pub size: u64,
    /// Where its data, or its text in PTX, is in the image.
    pub extent: Range<u64>,
    /// Its own bytes, without the addresses of other parts.
    pub content: Digest,
    /// The parts that it names, in the order of their use.
    pub links: Vec<usize>,
    /// The parts that it may read without naming them.
    pub may_read: Vec<usize>,
    /// Code that is linked later may name it.
    pub is_exported: bool,
    /// Its own code may call through a pointer.
    pub calls_indirectly: bool,
    /// For a listing of a variable in machine code. `content` has it too.
    pub storage: Option<Storage>,
    pub marks: Vec<Mark>,
}

#[derive(Clone, Copy)]
pub(super) struct Storage {
    pub alignment: u64,
    pub is_managed: bool,
}

/// A field of an instruction that the digest leaves out, and what a listing shows in its place.
#[cfg_attr(not(feature = "toolchain"), expect(dead_code))]
pub(super) struct Mark {
    /// The instruction's offset in its function.
    pub address: u64,
    pub kind: MarkKind,
    /// The part that it stands for, and an offset in that.
    pub target: Option<(usize, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MarkKind {
    /// An operand that reads a `__constant__` variable.
    Constant,
    /// An operand that reads an address from the table of addresses.
    Address,
    /// A number that is a place in that table.
    AddressSlot,
    /// A number that is the line of an assertion.
    Line,
    /// The distance from an instruction to another part.
    Distance,
}

pub(in crate::diff) struct Graph {
    pub(super) parts: Vec<Part>,
    externs: HashMap<Vec<u8>, usize>,
    /// `None` once it is spent.
    work_left: Option<usize>,
}

impl Graph {
    pub(super) fn for_image(size: usize) -> Self {
        Self {
            parts: Vec::new(),
            externs: HashMap::new(),
            work_left: Some(size.saturating_mul(WORK_PER_BYTE)),
        }
    }

    /// Whether there is work left for this many bytes. If not, there will be no fingerprints.
    pub(super) fn afford(&mut self, bytes: usize) -> bool {
        self.work_left = self.work_left.and_then(|left| left.checked_sub(bytes));
        self.work_left.is_some()
    }

    pub(super) fn add(&mut self, name: &[u8], role: Role, size: u64) -> usize {
        let name = if self.afford(name.len()) { name } else { b"" };
        self.parts.push(Part {
            name: crate::bytes::text(name),
            role,
            size,
            extent: 0..0,
            content: Digest::default(),
            links: Vec::new(),
            may_read: Vec::new(),
            is_exported: false,
            calls_indirectly: false,
            storage: None,
            marks: Vec::new(),
        });
        self.parts.len() - 1
    }

    pub(super) fn extern_named(&mut self, name: &[u8]) -> usize {
        if let Some(&part) = self.externs.get(name) {
            return part;
        }
        let part = self.add(name, Role::Extern, 0);
        if self.work_left.is_some() {
            self.externs.insert(name.to_vec(), part);
        }
        part
    }

    /// Adds bytes to a part's content. Those of a literal lose the paths of source files.
    pub(super) fn add_content(&mut self, part: usize, bytes: &[u8]) {
        if self.afford(bytes.len()) {
            let part = &mut self.parts[part];
            match part.role {
                Role::Literal => part.content.add_bytes(&strings::without_paths(bytes)),
                _ => part.content.add_bytes(bytes),
            }
        }
    }

    pub(super) fn set_storage(&mut self, part: usize, storage: Storage) {
        let part = &mut self.parts[part];
        part.content.add(storage.alignment);
        part.content.add(storage.is_managed);
        part.storage = Some(storage);
    }

    /// Records that `place` in the part `from` names an offset in another part.
    pub(super) fn link(&mut self, from: usize, place: u64, (to, offset): (usize, u64)) {
        if self.afford(WORK_PER_LINK) {
            let part = &mut self.parts[from];
            part.content
                .add(u128::from(place) << u64::BITS | u128::from(offset));
            part.links.push(to);
        }
    }

    /// `None` if the image takes too much work to take apart.
    pub fn fingerprints(mut self) -> Option<Vec<Fingerprint>> {
        let stable_names: Vec<_> = self
            .parts
            .iter()
            .map(|part| names::mangled_without_hashes(&part.name).into_owned())
            .collect();
        let name_digests: Vec<_> = stable_names
            .iter()
            .map(|name| XxHash3_128::oneshot(name.as_bytes()))
            .collect();

        let mut is_covered = vec![false; self.parts.len()];
        let mut roots = Vec::new();
        for root in 0..self.parts.len() {
            let subject = match self.parts[root].role {
                Role::Named(subject) => subject,
                Role::Function => Subject::Function,
                Role::Literal | Role::Extern => continue,
            };
            let reach = self.reach(root)?;
            if subject != Subject::Function {
                for &part in &reach.drawn_in[1..] {
                    is_covered[part] = !self.parts[part].is_exported;
                }
            }
            roots.push((root, subject, reach));
        }
        roots.retain(|(root, ..)| !is_covered[*root]);
        let digests: HashMap<_, _> = roots
            .iter()
            .map(|(root, _, reach)| (*root, self.digest(reach, &name_digests)))
            .collect();

        let mut users = vec![Vec::new(); self.parts.len()];
        for (root, _, reach) in &roots {
            for &used in &reach.named {
                self.afford(stable_names[*root].len() + stable_names[used].len())
                    .then_some(())?;
                if let Role::Named(Subject::Variable | Subject::Constant) = self.parts[used].role {
                    users[used].push(stable_names[*root].clone());
                }
            }
        }

        let mut found = Vec::new();
        for (
            root,
            subject,
            Reach {
                named, drawn_in, ..
            },
        ) in roots
        {
            let drawn_in = || drawn_in.iter().map(|&part| &self.parts[part]);
            // A sum, since the order of the parts must not matter.
            let of_use = |part| Some(digests.get(part)?.wrapping_mul(name_digests[*part] | 1));
            found.push(Fingerprint {
                name: self.parts[root].name.clone(),
                stable_name: stable_names[root].clone(),
                subject,
                digest: digests[&root],
                digest_of_uses: named.iter().filter_map(of_use).fold(0, u128::wrapping_add),
                size: self.parts[root].size,
                uses: named
                    .iter()
                    .map(|&part| stable_names[part].clone())
                    .collect(),
                users: std::mem::take(&mut users[root]),
                calls_indirectly: drawn_in().any(|part| part.calls_indirectly),
                // What no symbol covers may be code.
                holds_function: subject == Subject::Section
                    || drawn_in().any(|part| part.role == Role::Function),
            });
        }
        self.work_left.and(Some(found))
    }

    pub(super) fn reach(&mut self, root: usize) -> Option<Reach> {
        let mut reach = Reach {
            drawn_in: vec![root],
            place_of: HashMap::from([(root, 0)]),
            named: Vec::new(),
        };
        let mut next = 0;
        while let Some(&index) = reach.drawn_in.get(next) {
            next += 1;
            let link_count = self.parts[index].links.len() + self.parts[index].may_read.len();
            self.afford(link_count * WORK_PER_LINK).then_some(())?;
            let part = &self.parts[index];
            for &link in &part.links {
                if matches!(self.parts[link].role, Role::Named(_) | Role::Extern) {
                    reach.named.push(link);
                } else {
                    reach.place_of.entry(link).or_insert_with(|| {
                        reach.drawn_in.push(link);
                        reach.drawn_in.len() - 1
                    });
                }
            }
            reach.named.extend(&part.may_read);
        }
        // PTX names a kernel in its own declaration.
        reach.named.retain(|&part| part != root);
        reach.named.sort_unstable();
        reach.named.dedup();
        Some(reach)
    }

    /// Parts are numbered as they are reached, so neither their order nor recursion matters.
    fn digest(&self, reach: &Reach, name_digests: &[u128]) -> u128 {
        let mut digest = Digest::default();
        for &index in &reach.drawn_in {
            let part = &self.parts[index];
            digest.add(part.content.value());
            // The linker finds it by its name.
            if part.is_exported {
                digest.add(name_digests[index]);
            }
            for link in &part.links {
                let place = reach.place_of.get(link);
                digest.add(place.map_or(name_digests[*link], |&place| place as u128));
            }
        }
        digest.value()
    }
}

/// What one part's digest covers.
pub(super) struct Reach {
    /// The part itself, and those that count by their content.
    pub drawn_in: Vec<usize>,
    place_of: HashMap<usize, usize>,
    named: Vec<usize>,
}
