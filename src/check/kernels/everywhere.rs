//! Kernels that have a body in no image, whatever GPU is asked about.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::container::JudgedContainer;
use crate::arch::{Requirement, Sm, Suffix};
use crate::check::{Cause, Finding, RuleName, Severity};
use crate::container::{Container, Role};
use crate::coverage::Scope;
use crate::coverage::kernels::Kernel;
use crate::module::{Body, KernelBody};
use crate::select::Fix;
use crate::text::join_truncated;

/// One hollow kernel in a file of its own is usually a deliberate no-op.
const FEWEST_KERNELS_OF_DEAD_SOURCE: usize = 2;
/// From this GPU on, some instructions exist only in an `a` target.
const FIRST_SM_WITH_SUFFIX: u32 = 90;

/// The likely cause of a kernel that is hollow in every image: `built for sm_90, needs sm_90a`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuiltFor {
    /// The targets of its images.
    pub targets: Vec<Sm>,
    /// The target that it seems to need.
    pub needs: Option<Sm>,
}

impl BuiltFor {
    fn new(container: &Container, message: Option<&str>) -> Self {
        let targets: BTreeSet<_> = container
            .images
            .iter()
            .filter_map(|image| image.sm())
            .collect();
        let mut needs = message.and_then(specific_target_named_in);
        if needs.is_none() && targets.iter().all(|sm| sm.suffix == Suffix::Plain) {
            let first = targets.iter().find(|sm| sm.number >= FIRST_SM_WITH_SUFFIX);
            needs = first.map(|sm| specific(sm.number));
        }
        Self {
            needs: needs.filter(|needs| !targets.contains(needs)),
            targets: targets.into_iter().collect(),
        }
    }
}

impl fmt::Display for BuiltFor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets = join_truncated(self.targets.iter().map(|sm| format!("sm_{sm}")), 4);
        match self.needs {
            Some(needs) if self.targets.contains(&Sm::plain(needs.number)) => {
                write!(f, "built for sm_{}, needs sm_{needs}", needs.number)
            }
            Some(needs) => write!(f, "built for {targets}, needs sm_{needs}"),
            None => write!(f, "built only for {targets}"),
        }
    }
}

fn specific(number: u32) -> Sm {
    Sm {
        number,
        suffix: Suffix::Specific,
    }
}

/// `sm_90a`, from a text such as `without CUTE_ARCH_MMA_SM90A_ENABLED`.
fn specific_target_named_in(message: &str) -> Option<Sm> {
    static TARGET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i)sm_?([0-9]{2,3})a").expect("the pattern is valid"));
    Some(specific(TARGET.captures(message)?[1].parse().ok()?))
}

/// CUB puts an empty kernel in every file that includes it, to ask the driver which image it took.
pub(in crate::check) fn is_placeholder(mangled: &str) -> bool {
    mangled.contains("11EmptyKernel")
}

/// The copy that shows a kernel to fail wherever it is launched.
pub(super) fn trapping_copy(kernel: &Kernel) -> Option<&KernelBody> {
    if kernel.has_body_somewhere() {
        return None;
    }
    let failing = kernel.copies().filter(|copy| copy.is_failing_stand_in());
    failing.max_by_key(|copy| copy.message.is_some())
}

pub(super) fn about_trap(
    container: &JudgedContainer<'_>,
    name: &str,
    copy: &KernelBody,
) -> Finding {
    let built_for = BuiltFor::new(&container.get(), copy.message.as_deref());
    let needs = built_for.needs;
    let cause = Cause::TrapsEverywhere(built_for);
    let finding = container.about_kernel(RuleName::TrapsEverywhere, cause, name);
    with_copy(finding, copy, needs)
}

fn with_copy(mut finding: Finding, copy: &KernelBody, needs: Option<Sm>) -> Finding {
    finding.body = Some(copy.body);
    finding.message.clone_from(&copy.message);
    finding.fix = needs.map(|sm| Fix::AddTarget(Requirement::Machine(sm)));
    finding
}

pub(super) fn findings(container: &JudgedContainer<'_>, scope: Scope) -> Vec<Finding> {
    let mut findings = Vec::new();
    // A device link holds the kernels of its parts again, with their callees, and is no source file.
    if container.get().role != Role::Relocatable || !container.binary.has_device_link() {
        findings.extend(traps(container, scope));
    }
    if !container.get().is_device_linked {
        findings.extend(dead_source(container));
    }
    findings
}

fn traps(container: &JudgedContainer<'_>, scope: Scope) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, kernel) in container.table.kernels() {
        if let Some(copy) = trapping_copy(kernel) {
            let mut finding = about_trap(container, name, copy);
            if scope == Scope::Kernel {
                finding.severity = Severity::Fail;
            }
            findings.push(finding);
        }
    }
    findings
}

/// One finding for each kernel of a source file in which none does anything.
fn dead_source(container: &JudgedContainer<'_>) -> Vec<Finding> {
    let mut hollow = Vec::new();
    for (name, kernel) in container.table.kernels() {
        if kernel.has_body_somewhere() {
            return Vec::new();
        }
        // A kernel that only asserts is usually one that validates its input.
        let only_asserts = kernel.copies().any(|copy| copy.body == Body::Assert);
        if !is_placeholder(name) && !only_asserts {
            let telling_copy = kernel.copies().max_by_key(|copy| copy.message.is_some());
            hollow.extend(telling_copy.map(|copy| (name, copy)));
        }
    }
    if hollow.len() < FEWEST_KERNELS_OF_DEAD_SOURCE {
        return Vec::new();
    }

    let message = hollow.iter().find_map(|(_, copy)| copy.message.as_deref());
    let built_for = BuiltFor::new(&container.get(), message);
    let mut findings = Vec::new();
    for (name, copy) in hollow {
        let cause = Cause::DeadSource(built_for.clone());
        let finding = container.about_kernel(RuleName::DeadSource, cause, name);
        findings.push(with_copy(finding, copy, built_for.needs));
    }
    findings
}
