//! Kernels that must use a class of instructions.
//!
//! Only machine code can prove that: ptxas drops and emulates instructions of the PTX.
//!
//! A kernel without a body breaks this rule as well as one about bodies, so that a waiver of that
//! other rule does not waive this one.

use std::collections::BTreeSet;
use std::str::FromStr;

use super::container::JudgedContainer;
use crate::arch::{Requirement, Sm, Suffix};
use crate::check::selector::KernelName;
use crate::check::{Cause, Finding, KernelGlob, Options, RuleName, Severity};
use crate::container::Role;
use crate::coverage::kernels::Kernel;
use crate::coverage::{Relevance, Scope};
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

/// A kernel, in whichever container of one place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Subject {
    place: Place,
    name: String,
    /// `None` where it is about any GPU.
    requirement: Option<Requirement>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// All that is under the given path with this index.
    Path(usize),
    /// The binary at this location.
    File(String),
}

pub(super) struct InstructionRule<'a> {
    required: &'a [RequiredInstruction],
    scope: Scope,
    /// The indices of those that some kernel matches.
    matched: BTreeSet<usize>,
    /// The kernels whose machine code was read.
    judged: BTreeSet<Subject>,
    /// Findings that another container can make void: a device link, or a cubin beside bare PTX,
    /// as in Triton's cache.
    unless_judged: Vec<(Subject, Finding)>,
}

impl<'a> InstructionRule<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            required: &options.required_instructions,
            scope: options.scope,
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

    /// Judges one kernel of one container.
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
            let finding = demand.finding(0, InstructionLack::NotLinked);
            let subject = demand.subject(demand.path(), None);
            self.unless_judged.push((subject, finding));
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
        let mut lacks = Vec::new();
        if images.is_empty() {
            lacks.push((0, InstructionLack::NoImage));
        } else if images.iter().all(|&index| demand.is_settled_by(index)) {
            self.note_judged(demand, requirement);
        }
        for &index in images {
            lacks.extend(demand.lack_in(index).map(|lack| (index, lack)));
        }

        let mut findings = Vec::new();
        for (index, lack) in lacks {
            let mut finding = demand.finding(index, lack);
            finding.requirement = requirement.cloned();
            match self.where_another_will_do(demand, index, lack) {
                Some(place) => {
                    let subject = demand.subject(place, requirement);
                    self.unless_judged.push((subject, finding));
                }
                None => findings.push(finding),
            }
        }
        findings
    }

    fn note_judged(&mut self, demand: &ClassDemand<'_>, requirement: Option<&Requirement>) {
        let file = (self.scope == Scope::File).then(|| demand.file());
        for place in file.into_iter().chain([demand.path()]) {
            self.judged.insert(demand.subject(place.clone(), None));
            self.judged.insert(demand.subject(place, requirement));
        }
    }

    /// The place in which another container's copy of the kernel is judged in place of this one.
    fn where_another_will_do(
        &self,
        demand: &ClassDemand<'_>,
        image_index: usize,
        lack: InstructionLack,
    ) -> Option<Place> {
        if demand.is_loose() {
            let has_nothing_to_read = lack.is_of_body() || !demand.is_machine_code(image_index);
            has_nothing_to_read.then(|| demand.path())
        } else {
            (self.scope == Scope::File && lack.is_of_body()).then(|| demand.file())
        }
    }

    /// The globs that no kernel has matched so far.
    pub fn unmatched_globs(&self) -> impl Iterator<Item = &KernelGlob> {
        let required = self.required.iter().enumerate();
        let unmatched = required.filter(|(index, _)| !self.matched.contains(index));
        unmatched.map(|(_, required)| &required.kernels)
    }

    /// The findings that no other container has made void.
    pub fn standing_findings(&self) -> impl Iterator<Item = Finding> {
        let held = self.unless_judged.iter();
        let standing = held.filter(|(subject, _)| !self.judged.contains(subject));
        standing.map(|(_, finding)| finding.clone())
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
    fn path(&self) -> Place {
        Place::Path(self.container.binary.binary.path_index)
    }

    fn file(&self) -> Place {
        Place::File(self.container.binary.binary.location.to_string())
    }

    fn subject(&self, place: Place, requirement: Option<&Requirement>) -> Subject {
        Subject {
            place,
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

    /// Whether what this image shows of the kernel stands, whatever other containers hold.
    fn is_settled_by(&self, image_index: usize) -> bool {
        self.kernel.has_body_in(image_index)
            && (self.is_machine_code(image_index) || !self.is_loose())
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

    /// `None` only where the instruction is seen.
    fn lack_in(&self, image_index: usize) -> Option<InstructionLack> {
        let Some(copy) = self.kernel.copy_in(image_index) else {
            return Some(InstructionLack::Missing);
        };
        let label = self.label(image_index);
        let is_impossible = label
            .sm()
            .is_some_and(|sm| !self.classes.exists_on(sm.number));
        Some(match copy.mix {
            _ if copy.body.is_hollow() => InstructionLack::Hollow,
            Some(mix) if self.classes.is_in(&mix) => return None,
            Some(_) if is_impossible => InstructionLack::NotOnGpu,
            Some(mix) if mix.has_unread_calls() => InstructionLack::UnreadCalls,
            Some(_) => InstructionLack::Absent,
            None if label.kind == Kind::Ptx => InstructionLack::NotCompiled,
            None => InstructionLack::UnknownOpcodes,
        })
    }

    fn finding(&self, image_index: usize, lack: InstructionLack) -> Finding {
        let label = self.label(image_index);
        let cause = Cause::LacksInstruction {
            classes: self.classes.clone(),
            image: label.clone(),
            lack,
        };
        let rule = RuleName::RequireInstruction;
        let mut finding = self.container.about_kernel(rule, cause, self.name);
        finding.severity = Severity::Fail;
        finding.is_uncertain = !lack.is_certain();
        finding.fix = self.fix(&label, lack);
        finding.label = (lack != InstructionLack::NoImage).then_some(label);
        finding
    }

    fn fix(&self, label: &Label, lack: InstructionLack) -> Option<Fix> {
        match lack {
            InstructionLack::Absent | InstructionLack::Hollow => {
                let target = self.target_that_has_them(label.sm()?)?;
                Some(Fix::AddTarget(Requirement::Machine(target)))
            }
            InstructionLack::NotCompiled => Some(Fix::AddMachineCode),
            _ => None,
        }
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

/// Why a kernel is not shown to use a class of instructions.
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
    /// The GPU has no such instruction.
    NotOnGpu,
    /// It is hollow in the image.
    Hollow,
    /// It is not in the image.
    Missing,
    /// The GPU takes no image of its container, or one whose kernels cannot be read.
    NoImage,
}

impl InstructionLack {
    fn is_certain(self) -> bool {
        matches!(
            self,
            Self::Absent | Self::NotOnGpu | Self::Hollow | Self::Missing
        )
    }

    /// Whether there is no body to look in.
    pub fn is_of_body(self) -> bool {
        matches!(self, Self::Hollow | Self::Missing | Self::NoImage)
    }
}
