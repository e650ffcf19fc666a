//! Kernels that must use a class of instructions.
//!
//! Only machine code can prove that: ptxas drops and emulates instructions of the PTX.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::container::JudgedContainer;
use crate::arch::{Requirement, Sm, Suffix};
use crate::check::selector::KernelName;
use crate::check::{Cause, Finding, KernelGlob, RuleName, Severity, WholeInput};
use crate::container::Role;
use crate::coverage::Relevance;
use crate::coverage::kernels::Kernel;
use crate::error::{Error, Result};
use crate::module::{AnyClass, InstructionClass, Kind, Label};
use crate::select::Fix;

/// Kernels, and the instructions that each of them must have: `gemm*=wgmma`.
///
/// A comma joins classes that are all needed, as in `gemm*=tensor-core,tma|cp-async`.
#[derive(Clone, Debug)]
pub struct RequiredInstruction {
    kernels: KernelGlob,
    classes: Vec<AnyClass>,
}

impl FromStr for RequiredInstruction {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((glob, classes)) = text.rsplit_once('=') else {
            return Err(Error::invalid(format!(
                "the required instruction '{text}' is not KERNEL_GLOB=CLASS, as in 'gemm*=wgmma'"
            )));
        };
        Ok(Self {
            kernels: glob.parse()?,
            classes: classes.split(',').map(str::parse).collect::<Result<_>>()?,
        })
    }
}

/// A kernel, wherever it is under one path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Subject {
    path_index: usize,
    name: String,
    /// `None` where it is about any GPU.
    requirement: Option<Requirement>,
}

pub(super) struct InstructionRule<'a> {
    required: &'a [RequiredInstruction],
    /// The indices of those that some kernel matches.
    matched: BTreeSet<usize>,
    /// The kernels whose machine code was read.
    judged: BTreeSet<Subject>,
    /// Findings that another container can make void: a device link, or a cubin beside bare PTX,
    /// as in Triton's cache.
    unless_judged: Vec<(Subject, Finding)>,
}

impl<'a> InstructionRule<'a> {
    pub fn new(required: &'a [RequiredInstruction]) -> Self {
        Self {
            required,
            matched: BTreeSet::new(),
            judged: BTreeSet::new(),
            unless_judged: Vec::new(),
        }
    }

    /// What the kernel of this name must use.
    pub fn classes_for(&mut self, name: &KernelName<'_>) -> BTreeSet<&'a AnyClass> {
        let mut classes = BTreeSet::new();
        for (index, required) in self.required.iter().enumerate() {
            if required.kernels.matches(name) {
                self.matched.insert(index);
                classes.extend(&required.classes);
            }
        }
        classes
    }

    /// Judges the copies that have a body. The rules about bodies speak of the others.
    pub fn judge(
        &mut self,
        container: &JudgedContainer<'_>,
        name: &str,
        kernel: &Kernel,
        classes: &AnyClass,
    ) -> Vec<Finding> {
        let demand = ClassDemand {
            container,
            name,
            kernel,
            classes,
        };
        if demand.is_left_to_device_link() {
            let finding = demand.left_out_of_link();
            self.unless_judged.push((demand.subject(None), finding));
            return Vec::new();
        }
        if !container.is_judged_for_gpus() {
            return self.judge_images(&demand, &demand.images_without_list(), None);
        }

        let mut findings = Vec::new();
        for (requirement, taken) in container.images_taken_by_gpus() {
            // A family's GPUs may take several images. One finding says enough.
            let lacks = self.judge_images(&demand, &taken, Some(requirement));
            findings.extend(lacks.into_iter().next());
        }
        findings
    }

    fn judge_images(
        &mut self,
        demand: &ClassDemand<'_>,
        images: &[usize],
        requirement: Option<&Requirement>,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for &index in images {
            let mut lack = demand.lack_in(index);
            if let Some(finding) = &mut lack {
                finding.requirement = requirement.cloned();
            }
            if demand.is_machine_code(index) || !demand.is_loose() {
                if demand.kernel.has_body_in(index) {
                    self.judged.insert(demand.subject(None));
                    self.judged.insert(demand.subject(requirement));
                }
                findings.extend(lack);
            } else if let Some(finding) = lack {
                self.unless_judged
                    .push((demand.subject(requirement), finding));
            }
        }
        findings
    }

    pub fn finish(self, whole: &WholeInput<'_>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (subject, finding) in self.unless_judged {
            if !self.judged.contains(&subject) {
                findings.push(finding);
            }
        }
        for (index, required) in self.required.iter().enumerate() {
            if !self.matched.contains(&index) {
                let rule = RuleName::RequireInstruction;
                findings.push(super::unmatched(rule, &required.kernels, whole));
            }
        }
        findings
    }
}

/// One kernel of one container, and classes of which it must use one.
struct ClassDemand<'a> {
    container: &'a JudgedContainer<'a>,
    name: &'a str,
    kernel: &'a Kernel,
    classes: &'a AnyClass,
}

impl ClassDemand<'_> {
    fn subject(&self, requirement: Option<&Requirement>) -> Subject {
        Subject {
            path_index: self.container.binary.binary.path_index,
            name: self.name.to_owned(),
            requirement: requirement.cloned(),
        }
    }

    fn label(&self, image_index: usize) -> Label {
        self.container.get().images[image_index].label.clone()
    }

    fn is_machine_code(&self, image_index: usize) -> bool {
        self.label(image_index).kind.is_machine_code()
    }

    /// Whether the container is bare or embedded.
    fn is_loose(&self) -> bool {
        let container = self.container;
        container.binary.grid.rows()[container.row].relevance != Relevance::Required
    }

    /// A device link has the kernel again, with its callees.
    fn is_left_to_device_link(&self) -> bool {
        let container = self.container;
        if container.is_judged_for_gpus() {
            !container.supplies_gpus()
        } else {
            container.get().role == Role::Relocatable && container.binary.has_device_link()
        }
    }

    fn left_out_of_link(&self) -> Finding {
        self.finding(self.label(0), InstructionLack::NotLinked)
    }

    /// All the machine code with a body, or else the first other image with one.
    fn images_without_list(&self) -> Vec<usize> {
        let images = 0..self.container.get().images.len();
        let (machine_code, mut others): (Vec<_>, Vec<_>) = images
            .clone()
            .filter(|&index| self.kernel.has_body_in(index))
            .partition(|&index| self.is_machine_code(index));
        if !machine_code.is_empty() {
            return machine_code;
        }
        others.extend(images.filter(|&index| self.kernel.copy_in(index).is_some()));
        others.truncate(1);
        others
    }

    fn lack_in(&self, image_index: usize) -> Option<Finding> {
        let copy = self.kernel.copy_in(image_index)?;
        // A list that is not about this container leaves a hollow kernel to this rule.
        let judges_bodies =
            self.container.is_judged_for_gpus() || self.container.binary.requirements.is_empty();
        if copy.body.is_hollow() && judges_bodies {
            return None;
        }
        if !copy.body.is_hollow() && copy.mix.is_some_and(|mix| self.classes.is_in(&mix)) {
            return None;
        }
        let label = self.label(image_index);
        let (lack, fix) = match copy.mix {
            Some(mix) if mix.has_unread_calls() => (InstructionLack::UnreadCalls, None),
            Some(_) => {
                let target = label.sm().and_then(|sm| self.target_that_has_them(sm));
                let fix = target.map(|sm| Fix::AddTarget(Requirement::Machine(sm)));
                (InstructionLack::Absent, fix)
            }
            None if label.kind == Kind::Ptx => {
                (InstructionLack::NotCompiled, Some(Fix::AddMachineCode))
            }
            None => (InstructionLack::UnknownOpcodes, None),
        };
        let mut finding = self.finding(label, lack);
        finding.fix = fix;
        Some(finding)
    }

    fn finding(&self, label: Label, lack: InstructionLack) -> Finding {
        let cause = Cause::LacksInstruction {
            classes: self.classes.clone(),
            image: label.clone(),
            lack,
        };
        let rule = RuleName::RequireInstruction;
        let mut finding = self.container.about_kernel(rule, cause, self.name);
        finding.severity = Severity::Fail;
        finding.is_uncertain = lack != InstructionLack::Absent;
        finding.label = Some(label);
        finding
    }

    /// The `a` target of the same GPU, if the plain one cannot have any of the classes.
    fn target_that_has_them(&self, built_for: Sm) -> Option<Sm> {
        let class = match built_for.number {
            90 => InstructionClass::Wgmma,
            100..=110 => InstructionClass::Tcgen05,
            _ => return None,
        };
        let needs_suffix =
            self.classes.contains(class) && !self.classes.contains(InstructionClass::Mma);
        (needs_suffix && built_for.suffix == Suffix::Plain).then_some(Sm {
            suffix: Suffix::Specific,
            ..built_for
        })
    }
}

/// Why a kernel is not shown to use a class of instructions. All but the first leave it uncertain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionLack {
    /// Neither it nor its callees have one.
    Absent,
    /// It has none, and calls code that cannot be followed.
    UnreadCalls,
    /// It is PTX, which the driver has yet to compile.
    NotCompiled,
    /// Its opcodes are not known, as those of AMD's GPUs are not.
    UnknownOpcodes,
    /// It is in relocatable code, and in no machine code that was linked from that.
    NotLinked,
}
