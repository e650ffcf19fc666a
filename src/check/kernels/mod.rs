//! The rules about kernels.
//!
//! `docs/reference/check.md` says why the defaults are as narrow as they are.

mod container;
mod everywhere;
mod host;
mod instructions;
mod pool;
mod stubs;

use std::collections::BTreeSet;

use super::selector::{KernelGlob, KernelName};
use super::{Cause, Finding, JudgedBinary, Options, RuleName, WholeInput};
use crate::arch::Vendor;
use crate::container::Image;
use crate::coverage::kernels::{KernelTable, KernelTables};
use crate::coverage::{Relevance, Scope};
use crate::input::{ImageRef, Task};
use crate::names::SeenNames;
use container::JudgedContainer;
pub use everywhere::BuiltFor;
pub(super) use everywhere::is_placeholder;
use instructions::InstructionRule;
pub use instructions::{InstructionLack, RequiredInstruction};
use pool::Pools;
use stubs::LaunchStubs;

pub(super) struct KernelRules<'a> {
    options: &'a Options,
    /// The indices of the required globs that some kernel matches.
    matched_globs: BTreeSet<usize>,
    instructions: InstructionRule<'a>,
    /// What to make suggestions from, gathered for as long as some glob has no match.
    seen_names: SeenNames,
    pools: Pools,
    /// Findings in embedded code, which count only where a path has no other code.
    if_pooled: Vec<(usize, Finding)>,
}

/// An image to read, and the row of its container.
struct RowImage<'a> {
    row: usize,
    image: ImageRef<'a>,
}

impl AsRef<Image> for RowImage<'_> {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

/// What is found in one binary.
struct BinaryFindings {
    findings: Vec<Finding>,
    /// Missing kernels. The compiler often leaves one in a single image, and nothing launches it.
    if_host_names_it: Vec<Finding>,
    stubs: LaunchStubs,
}

impl BinaryFindings {
    fn add(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            if finding.rule == RuleName::Missing && !finding.is_failure() {
                self.if_host_names_it.push(finding);
            } else {
                self.findings.push(finding);
            }
        }
    }
}

impl<'a> KernelRules<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            matched_globs: BTreeSet::new(),
            instructions: InstructionRule::new(options),
            seen_names: SeenNames::default(),
            pools: Pools::default(),
            if_pooled: Vec::new(),
        }
    }

    /// Decodes the images in parallel, and holds the names of one container at a time.
    pub fn visit(&mut self, task: &Task<'_>, judged: &JudgedBinary<'_>) -> Vec<Finding> {
        let images = self.images_to_read(judged);
        if images.is_empty() {
            return Vec::new();
        }
        let mut found = BinaryFindings {
            findings: Vec::new(),
            if_host_names_it: Vec::new(),
            stubs: LaunchStubs::of(task, judged),
        };

        let needs_mixes = !self.options.required_instructions.is_empty();
        let read = |item: &RowImage<'_>, buffer: &mut Vec<u8>| {
            if needs_mixes {
                item.image.bodies_and_mixes_with(buffer)
            } else {
                item.image.bodies_with(buffer)
            }
        };
        let mut tables = KernelTables::default();
        let mut current_row = 0;
        task.session.for_each_image(
            images.into_iter(),
            read,
            |RowImage { row, image }, bodies| {
                let Some(bodies) = task.ok_or_report(image.location(), bodies) else {
                    // Any stub's kernel may be in this image.
                    found.stubs = LaunchStubs::default();
                    return;
                };
                if let Some(table) = tables.add(image, bodies) {
                    self.judge(judged, current_row, &table, &mut found);
                }
                current_row = row;
            },
        );
        if let Some(table) = tables.finish() {
            self.judge(judged, current_row, &table, &mut found);
        }

        let mut findings = found.findings;
        findings.extend(host::those_named(
            task,
            judged.binary,
            found.if_host_names_it,
        ));
        findings.extend(found.stubs.without_kernel(task, judged));
        findings
    }

    fn images_to_read<'b>(&self, judged: &JudgedBinary<'b>) -> Vec<RowImage<'b>> {
        let options = self.options;
        let rows = judged.grid.rows();
        let has_required = rows.iter().any(|row| row.relevance == Relevance::Required);
        let demands_all = options.scope == Scope::Kernel;

        let mut images = Vec::new();
        for (row, container) in judged.containers.iter().enumerate() {
            let is_wanted = match rows[row].relevance {
                Relevance::Empty | Relevance::Fragment => false,
                _ if options.names_kernels() => true,
                _ if judged.requirements.is_empty() && !demands_all => false,
                Relevance::Required => true,
                // It takes two images for one of them to be stale.
                _ => !has_required && (demands_all || container.get().images().len() > 1),
            };
            if is_wanted {
                let readable = container.images().filter(|image| image.has_module());
                images.extend(readable.map(|image| RowImage { row, image }));
            }
        }
        images
    }

    fn judge(
        &mut self,
        judged: &JudgedBinary<'_>,
        row: usize,
        table: &KernelTable<'_>,
        found: &mut BinaryFindings,
    ) {
        let container = JudgedContainer::new(judged, row, table, self.options);
        let is_required = judged.grid.rows()[row].relevance == Relevance::Required;
        let any_container_will_do = !is_required || self.options.scope == Scope::File;
        let may_need_suggestions = self.unmatched_globs().next().is_some();

        for (name, kernel) in table.kernels() {
            if may_need_suggestions {
                self.seen_names.add(name);
            }
            found.stubs.resolve(name);
            let kernel_name = KernelName::new(name);
            let mut demand = self.demand_on(&kernel_name);
            for classes in self.instructions.classes_for(&kernel_name) {
                demand = Demand::Body;
                found.add(self.instructions.judge(&container, name, kernel, classes));
            }
            if any_container_will_do && demand != Demand::None {
                self.pools.add(&container, name, kernel, demand);
            } else if is_required {
                found.add(container.defects(name, kernel, demand));
            } else {
                self.add_if_pooled(judged, container.defects(name, kernel, demand));
            }
        }
        if is_required {
            found
                .findings
                .extend(everywhere::findings(&container, self.options.scope));
        }
    }

    /// The program looks up the kernels of embedded code by itself, so none is known to be missing.
    fn add_if_pooled(&mut self, judged: &JudgedBinary<'_>, findings: Vec<Finding>) {
        for finding in findings {
            if finding.rule != RuleName::Missing {
                self.if_pooled.push((judged.binary.path_index, finding));
            }
        }
    }

    fn demand_on(&mut self, name: &KernelName<'_>) -> Demand {
        let mut demand = match self.options.scope {
            Scope::Kernel => Demand::BodyIfAnyImageHasOne,
            _ => Demand::None,
        };
        for (index, glob) in self.options.required_kernels.iter().enumerate() {
            if glob.matches(name) {
                self.matched_globs.insert(index);
                demand = Demand::Body;
            }
        }
        demand
    }

    /// The globs that no kernel has matched so far, each with its rule.
    fn unmatched_globs(&self) -> impl Iterator<Item = (RuleName, &KernelGlob)> {
        let of_kernels = self.options.required_kernels.iter().enumerate();
        let of_kernels = of_kernels
            .filter(|(index, _)| !self.matched_globs.contains(index))
            .map(|(_, glob)| (RuleName::RequireKernel, glob));
        let of_instructions = self.instructions.unmatched_globs();
        of_kernels.chain(of_instructions.map(|glob| (RuleName::RequireInstruction, glob)))
    }

    fn unmatched(&self, rule: RuleName, glob: &KernelGlob, whole: &WholeInput<'_>) -> Finding {
        let glob = glob.to_string();
        let cause = Cause::NoKernelMatches(glob.clone());
        let mut finding = Finding::about_all(rule, cause, whole.paths);
        finding.nearest = self.seen_names.nearest(&glob);
        finding.kernels = vec![glob];
        finding
    }

    pub fn finish(self, whole: &WholeInput<'_>) -> Vec<Finding> {
        let unmatched: Vec<_> = self
            .unmatched_globs()
            .map(|(rule, glob)| self.unmatched(rule, glob, whole))
            .collect();
        let is_pooled = |path_index| {
            Vendor::ALL.into_iter().any(|vendor| {
                whole.coverage.deciding(path_index, vendor) == Some(Relevance::Optional)
            })
        };
        let mut findings = Vec::new();
        for (path_index, finding) in self.if_pooled {
            if is_pooled(path_index) {
                findings.push(finding);
            }
        }
        findings.extend(self.pools.findings(is_pooled));
        findings.extend(unmatched);
        findings.extend(self.instructions.standing_findings());
        findings
    }
}

/// What the options ask of one kernel on each required GPU, beyond the default rules.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    None,
    BodyIfAnyImageHasOne,
    Body,
}
