//! The kernels of one container against each requirement.

use super::Demand;
use crate::arch::{Gpu, Requirement, Suffix};
use crate::check::{Cause, Finding, JudgedBinary, Options, RuleName, Severity};
use crate::container::Role;
use crate::coverage::kernels::{Choice, Kernel, KernelTable};
use crate::coverage::{Cell, Defect, DefectiveKernel, Status, origin};
use crate::input::ContainerRef;
use crate::select::Fix;

pub(super) struct JudgedContainer<'a> {
    pub binary: &'a JudgedBinary<'a>,
    pub row: usize,
    pub table: &'a KernelTable<'a>,
    /// For each requirement that is about this container, its column and what it gets.
    supplies: Vec<(usize, Supply<'a>)>,
}

/// What a container gives the GPUs of one requirement.
enum Supply<'a> {
    /// A family's GPUs may take different images.
    Images(Vec<Choice>),
    /// The kernels of the image that is taken cannot be read.
    Unreadable(usize),
    Gap(&'a Cell),
}

impl<'a> JudgedContainer<'a> {
    pub fn new(
        binary: &'a JudgedBinary<'a>,
        row: usize,
        table: &'a KernelTable<'a>,
        options: &Options,
    ) -> Self {
        let mut container = Self {
            binary,
            row,
            table,
            supplies: Vec::new(),
        };
        for column in 0..binary.requirements.len() {
            if let Some(supply) = container.supply(column, options) {
                container.supplies.push((column, supply));
            }
        }
        container
    }

    pub fn get(&self) -> ContainerRef<'a> {
        self.binary.containers[self.row]
    }

    fn is_replaced_by_link(&self, column: usize) -> bool {
        self.get().role == Role::Relocatable && self.binary.is_met_by_device_link(column)
    }

    /// The device link's own images are judged in place of a part's. But where the link compiled the
    /// part's PTX, only the part has the images that show its kernels to be stale.
    fn supply_through_link(&self, column: usize) -> Option<Supply<'a>> {
        let [link] = self.binary.device_links[..] else {
            return None;
        };
        let (part, link) = (self.get().get(), self.binary.containers[link].get());
        let mut choices = Vec::new();
        for gpu in self.binary.requirements[column].gpus() {
            if let Some(ptx) = origin::ptx_behind_link(part, link, &gpu)
                && self.table.is_read(ptx)
            {
                let choice = Choice::new(part, &gpu, ptx);
                choices.extend(choice.has_newer_image().then_some(choice));
            }
        }
        (!choices.is_empty()).then_some(Supply::Images(choices))
    }

    /// `None` where the requirement is not about it, or another container holds what runs.
    fn supply(&self, column: usize, options: &Options) -> Option<Supply<'a>> {
        let container = self.get().get();
        let cell = self.binary.grid.rows()[self.row].cell(column)?;
        if self.is_replaced_by_link(column) {
            return self.supply_through_link(column);
        }
        if cell.status == Status::LinkedAtLoad && cell.images.is_empty() {
            return None;
        }
        if !cell.is_met() {
            return Some(Supply::Gap(cell));
        }

        let mut choices = Vec::new();
        match &self.binary.requirements[column] {
            Requirement::Lto(_) | Requirement::Tile(_) => return None,
            // PTX is asked for on behalf of later GPUs.
            Requirement::Ptx(_) => {
                choices.push(Choice::new(
                    container,
                    &Gpu::future(),
                    cell.selection.index?,
                ));
            }
            requirement => {
                for gpu in requirement.gpus() {
                    let query = options.criteria().query(&gpu).adapted_to(container);
                    if let Ok(selection) = query.select(container)
                        && selection.outcome.may_run()
                        && let Some(taken) = selection.index
                    {
                        choices.push(Choice::new(container, &gpu, taken));
                    }
                }
            }
        }
        let unread = choices
            .iter()
            .find(|choice| !self.table.is_read(choice.taken));
        Some(match unread {
            Some(choice) => Supply::Unreadable(choice.taken),
            None => Supply::Images(choices),
        })
    }

    /// Whether some requirement that names GPUs is about this container.
    pub fn is_judged_for_gpus(&self) -> bool {
        let row = &self.binary.grid.rows()[self.row];
        let mut requirements = self.binary.requirements.iter().enumerate();
        requirements.any(|(column, requirement)| {
            requirement.is_machine_code() && row.cell(column).is_some()
        })
    }

    /// Whether it is what some such requirement gets, or fails to get. If not, a device link is.
    pub fn supplies_gpus(&self) -> bool {
        self.supplies_for_gpus().next().is_some()
    }

    fn supplies_for_gpus(&self) -> impl Iterator<Item = &(usize, Supply<'a>)> {
        self.supplies.iter().filter(|&&(column, _)| {
            self.binary.requirements[column].is_machine_code() && !self.is_replaced_by_link(column)
        })
    }

    /// Each such requirement, with the indices of the images that its GPUs take. There are none
    /// where it is not met, or the image cannot be read.
    pub fn images_taken_by_gpus(&self) -> Vec<(&Requirement, Vec<usize>)> {
        let row = &self.binary.grid.rows()[self.row];
        let mut taken = Vec::new();
        for (column, supply) in self.supplies_for_gpus() {
            let requirement = &self.binary.requirements[*column];
            let indices = match (supply, row.cell(*column)) {
                (Supply::Images(choices), Some(cell)) if choices.is_empty() => cell.images.clone(),
                (Supply::Images(choices), _) => choices.iter().map(|choice| choice.taken).collect(),
                (Supply::Gap(_) | Supply::Unreadable(_), _) => Vec::new(),
            };
            taken.push((requirement, indices));
        }
        taken
    }

    /// The findings about one kernel, at most one for each requirement.
    pub fn defects(&self, name: &str, kernel: &Kernel, demand: Demand) -> Vec<Finding> {
        let is_demanded = match demand {
            Demand::None => false,
            Demand::BodyIfAnyImageHasOne => kernel.has_body_somewhere(),
            Demand::Body => true,
        };
        let mut findings = Vec::new();
        if demand == Demand::Body && self.binary.requirements.is_empty() {
            findings.extend(self.hollow_everywhere(name, kernel));
        }
        for (column, supply) in &self.supplies {
            let is_worth_a_finding = match supply {
                Supply::Images(choices) => {
                    let is_suspect = |choice| self.table.is_suspect(kernel, choice);
                    is_demanded || choices.iter().any(is_suspect)
                }
                // The gap says it already, once for all its kernels.
                Supply::Gap(_) => demand == Demand::Body,
                Supply::Unreadable(_) => is_demanded,
            };
            if is_worth_a_finding
                && let Some(mut finding) = self.lack(name, kernel, *column, supply)
            {
                if is_demanded {
                    finding.severity = Severity::Fail;
                }
                findings.push(finding);
            }
        }
        findings
    }

    /// What a demand comes to where there is no list of GPUs.
    pub fn hollow_everywhere(&self, name: &str, kernel: &Kernel) -> Option<Finding> {
        if kernel.has_body_somewhere() {
            return None;
        }
        let copy = kernel.copies().next()?;
        let mut finding = self.about_kernel(RuleName::Hollow, Cause::HollowEverywhere, name);
        finding.severity = Severity::Fail;
        finding.body = Some(copy.body);
        finding.message.clone_from(&copy.message);
        Some(finding)
    }

    /// For each requirement that is about it, the column, and why the kernel has no body there.
    pub fn lacks(&self, name: &str, kernel: &Kernel) -> Vec<(usize, Option<Finding>)> {
        let supplies = self.supplies.iter();
        supplies
            .map(|(column, supply)| (*column, self.lack(name, kernel, *column, supply)))
            .collect()
    }

    fn lack(
        &self,
        name: &str,
        kernel: &Kernel,
        column: usize,
        supply: &Supply<'_>,
    ) -> Option<Finding> {
        let requirement = &self.binary.requirements[column];
        let mut finding = match supply {
            Supply::Images(choices) => {
                let judge = |choice| self.table.judge(name, kernel, choice);
                let defective = choices.iter().filter_map(judge);
                let worst = defective.min_by(|a, b| a.defect.cmp(&b.defect))?;
                self.about_defect(worst, requirement)
            }
            Supply::Unreadable(index) => {
                let cause = Cause::KernelsNotReadable(self.get().images[*index].label.clone());
                let mut finding = self.about_kernel(RuleName::Missing, cause, name);
                finding.is_uncertain = true;
                finding
            }
            Supply::Gap(cell) => {
                let cause = Cause::Uncovered(cell.selection.why().clone());
                let mut finding = self.about_kernel(RuleName::Missing, cause, name);
                finding.is_uncertain = cell.status == Status::Uncertain;
                finding.fix = self.binary.grid.rows()[self.row].fix(cell, requirement);
                finding
            }
        };
        finding.requirement = Some(requirement.clone());
        Some(finding)
    }

    fn about_defect(&self, kernel: DefectiveKernel, requirement: &Requirement) -> Finding {
        let rule = match kernel.defect {
            Defect::Stale { .. } => RuleName::Stale,
            Defect::Shadowed { .. } => RuleName::Shadowed,
            Defect::Hollow { .. } => RuleName::Hollow,
            Defect::Missing { .. } => RuleName::Missing,
        };
        let fix = match (&kernel.defect, requirement) {
            (Defect::Stale { newer, .. }, Requirement::Ptx(_)) => newer.sm().map(Requirement::Ptx),
            // The source asks for one GPU or family there, so another target would be as hollow.
            (Defect::Stale { newer, .. }, _)
                if newer.sm().is_some_and(|sm| sm.suffix != Suffix::Plain) =>
            {
                None
            }
            (Defect::Stale { .. }, _) => Some(requirement.clone()),
            _ => None,
        };
        let mut finding = self.about_kernel(rule, Cause::Defective(kernel.defect), &kernel.name);
        // A requirement for PTX names no GPU that is known to be hurt.
        if rule == RuleName::Stale && requirement.is_machine_code() {
            finding.severity = Severity::Fail;
        }
        finding.body = kernel.body;
        finding.message = kernel.message;
        finding.fix = fix.map(Fix::AddTarget);
        finding
    }

    /// A warning, until the caller makes it a failure.
    pub fn about_kernel(&self, rule: RuleName, cause: Cause, name: &str) -> Finding {
        let mut finding = Finding::about_container(rule, cause, self.get(), self.binary.path);
        finding.kernels = vec![name.to_owned()];
        finding.severity = Severity::Warn;
        finding
    }
}
