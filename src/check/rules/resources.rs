//! No kernel may use too many registers or too much stack, or spill.

use super::{Decoded, Depth, Rule, VisitedImage};
use crate::check::{Cause, Finding, Options, Resource, Results, RuleName, Warning, WholeInput};
use crate::module::{Function, Kind, Module, StackSize};
use crate::select::Fix;

pub(super) struct Resources {
    limits: Vec<ResourceLimit>,
    unjudged_ptx_images: usize,
}

#[derive(Clone, Copy)]
enum ResourceLimit {
    Registers(u32),
    Stack(u64),
    NoSpills,
}

#[derive(Debug, PartialEq, Eq)]
enum Measure {
    Within,
    Over(Cause),
    Unknown,
}

impl ResourceLimit {
    fn rule(self) -> RuleName {
        match self {
            Self::Registers(_) => RuleName::MaxRegisters,
            Self::Stack(_) => RuleName::MaxStack,
            Self::NoSpills => RuleName::NoSpills,
        }
    }

    fn resource(self) -> Resource {
        match self {
            Self::Registers(_) => Resource::Registers,
            Self::Stack(_) => Resource::Stack,
            Self::NoSpills => Resource::Spills,
        }
    }

    /// A device function's spills slow its callers. Its registers and stack are counted in theirs.
    fn applies_to(self, function: &Function) -> bool {
        function.is_kernel || (matches!(self, Self::NoSpills) && function.registers.is_some())
    }

    fn measure(self, function: &Function) -> Measure {
        match self {
            Self::Registers(limit) => match function.registers {
                None => Measure::Unknown,
                Some(registers) if registers <= limit => Measure::Within,
                Some(registers) => Measure::Over(Cause::TooManyRegisters { registers, limit }),
            },
            Self::Stack(limit) => match function.stack_size() {
                StackSize::Unknown => Measure::Unknown,
                StackSize::Bytes(bytes) if bytes <= limit => Measure::Within,
                stack => Measure::Over(Cause::TooMuchStack { stack, limit }),
            },
            Self::NoSpills => match function.known_spills() {
                None => Measure::Unknown,
                Some(0) => Measure::Within,
                Some(spills) => Measure::Over(Cause::Spills(spills)),
            },
        }
    }

    fn check(
        self,
        visited: &VisitedImage<'_>,
        module: Option<&Module>,
        findings: &mut Vec<Finding>,
    ) {
        let Some(module) = module else {
            findings.push(self.unknown(visited, Vec::new()));
            return;
        };
        let mut unknown = Vec::new();
        for function in module.functions() {
            if !self.applies_to(function) {
                continue;
            }
            match self.measure(function) {
                Measure::Within => {}
                Measure::Unknown => unknown.push(function.name.clone()),
                Measure::Over(cause) => {
                    let mut finding = visited.finding(self.rule(), cause);
                    finding.kernels = vec![function.name.clone()];
                    findings.push(finding);
                }
            }
        }
        if !unknown.is_empty() {
            findings.push(self.unknown(visited, unknown));
        }
    }

    /// A figure that cannot be known does not pass.
    fn unknown(self, visited: &VisitedImage<'_>, kernels: Vec<String>) -> Finding {
        let (cause, fix) = if visited.image.kind().is_machine_code() {
            (Cause::NotRecorded(self.resource()), Fix::NewerToolkit)
        } else {
            (Cause::NotCompiled(self.resource()), Fix::AddMachineCode)
        };
        let mut finding = visited.finding(self.rule(), cause);
        finding.kernels = kernels;
        finding.is_uncertain = true;
        finding.fix = Some(fix);
        finding
    }
}

impl Resources {
    pub fn new(options: &Options) -> Self {
        let mut limits = Vec::new();
        limits.extend(options.max_registers.map(ResourceLimit::Registers));
        limits.extend(options.max_stack.map(ResourceLimit::Stack));
        if options.no_spills {
            limits.push(ResourceLimit::NoSpills);
        }
        Self {
            limits,
            unjudged_ptx_images: 0,
        }
    }
}

impl Rule for Resources {
    fn depth(&self) -> Depth {
        Depth::Module
    }

    fn visit_image(
        &mut self,
        visited: &VisitedImage<'_>,
        decoded: &Decoded,
        findings: &mut Vec<Finding>,
    ) {
        if !must_be_judged(visited) {
            self.unjudged_ptx_images += usize::from(visited.image.kind() == Kind::Ptx);
            return;
        }
        for limit in &self.limits {
            limit.check(visited, decoded.module.as_ref(), findings);
        }
    }

    fn finish(&self, _: &WholeInput<'_>, results: &mut Results) {
        if self.unjudged_ptx_images > 0 {
            results
                .warnings
                .push(Warning::UnjudgedPtx(self.unjudged_ptx_images));
        }
    }
}

/// The machine code of a container speaks for its PTX too, unless a required GPU runs that PTX.
fn must_be_judged(visited: &VisitedImage<'_>) -> bool {
    match visited.image.kind() {
        Kind::Debug => return false,
        kind if kind.is_machine_code() => return true,
        _ => {}
    }
    let is_run_by_jit = visited
        .columns_met
        .iter()
        .any(|&column| visited.requirements[column].is_machine_code());
    let mut siblings = visited.image.container().images();
    is_run_by_jit || !siblings.any(|image| image.kind().is_machine_code())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unbounded_stack_is_over_every_limit() {
        let recursive = Function {
            has_unbounded_stack: true,
            ..Function::default()
        };
        let cause = Cause::TooMuchStack {
            stack: StackSize::Unbounded,
            limit: u64::MAX,
        };
        assert_eq!(
            ResourceLimit::Stack(u64::MAX).measure(&recursive),
            Measure::Over(cause)
        );
    }

    #[test]
    fn code_without_a_stack_cannot_have_spilled() {
        let with_stack = |bytes| Function {
            stack: Some(bytes),
            ..Function::default()
        };
        assert_eq!(
            ResourceLimit::NoSpills.measure(&with_stack(0)),
            Measure::Within
        );
        assert_eq!(
            ResourceLimit::NoSpills.measure(&with_stack(8)),
            Measure::Unknown
        );
    }
}
