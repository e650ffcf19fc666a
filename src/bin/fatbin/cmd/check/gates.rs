//! The rules other than coverage: labels, size, debug builds, kernel resources and required symbols.

use std::collections::{BTreeMap, BTreeSet};

use fatbinkit::internal::coverage::{self, Status};
use fatbinkit::internal::rewrite::keep::is_modelled;
use fatbinkit::internal::{BuildInfo, DebugInfo, Requirement, entry, with_commas};
use fatbinkit::{Function, Image, Kind, Module, SymbolKind};

use super::policy::Policy;
use super::{Finding, Rule};
use crate::context::Context;
use crate::input::{Binary, Located};
use crate::modules::{self, has_module, is_machine_code};
use crate::output::text;
use crate::{demangle, reach};

/// For each image of one binary, by container position and index, the requirements that it meets.
#[derive(Default)]
pub(super) struct Reliance(BTreeMap<(usize, usize), Vec<usize>>);

impl Reliance {
    pub fn add(&mut self, position: usize, requirement: usize, finding: &coverage::Finding) {
        if finding.status < Status::Harmless {
            finding.images.iter().for_each(|&index| {
                self.0
                    .entry((position, index))
                    .or_default()
                    .push(requirement)
            });
        }
    }

    pub fn includes(&self, position: usize, index: usize) -> bool {
        self.0.contains_key(&(position, index))
    }

    fn requirements(&self, position: usize, index: usize) -> &[usize] {
        self.0.get(&(position, index)).map_or(&[], Vec::as_slice)
    }
}

pub(super) struct Gates<'a> {
    cx: &'a Context,
    policy: &'a Policy,
    /// For each path.
    device_bytes: Vec<u64>,
    /// For each required symbol, the requirements whose images define it; `None` stands for any image at all.
    definitions: Vec<BTreeSet<Option<usize>>>,
    unjudged_ptx: usize,
    findings: Vec<Finding>,
}

impl<'a> Gates<'a> {
    pub fn new(cx: &'a Context, policy: &'a Policy, path_count: usize) -> Self {
        let definitions = vec![BTreeSet::new(); policy.required_symbols.len()];
        Self {
            cx,
            policy,
            device_bytes: vec![0; path_count],
            definitions,
            unjudged_ptx: 0,
            findings: Vec::new(),
        }
    }

    /// `is_spare` marks the containers without code, which break no rule.
    pub fn add(
        &mut self,
        binary: &Binary,
        path: &str,
        located: &[Located<'_>],
        is_spare: &[bool],
        reliance: &Reliance,
    ) {
        let policy = self.policy;
        self.device_bytes[binary.path_index] += binary
            .images()
            .map(|(_, image)| image.stored_size())
            .sum::<u64>();
        let containers = located
            .iter()
            .enumerate()
            .filter(|(position, _)| !is_spare[*position]);
        let images: Vec<_> = containers
            .flat_map(|(position, at)| at.images().map(move |(at, image)| ((position, at), image)))
            .collect();
        let finding = |rule, at, image: &Image, reason: String| Finding {
            arch: image.arch(),
            ..Finding::in_container(rule, at, path, reason)
        };
        let has_judged = located
            .iter()
            .zip(is_spare)
            .any(|(at, is_spare)| !is_spare && reach::is_judged(at.container));
        for &((position, at), image) in &images {
            let label = image.arch().unwrap_or_default();
            if policy.forbidden.matches(image) {
                self.findings.push(finding(
                    Rule::Forbid,
                    at,
                    image,
                    format!("{label} is forbidden"),
                ));
            }
            let is_needed = reliance.includes(position, at.index)
                || policy
                    .requirements
                    .iter()
                    .any(|requirement| requirement.to_string() == label);
            if policy.no_extra
                && is_modelled(image.kind())
                && !is_needed
                && (reach::is_judged(at.container) || !has_judged)
            {
                self.findings.push(finding(
                    Rule::NoExtra,
                    at,
                    image,
                    format!("{label} is neither listed nor needed"),
                ));
            }
        }
        if !policy.no_debug && !policy.reads_modules() {
            return;
        }
        let read = |_: &(usize, Located<'_>),
                    image: &Image,
                    buffer: &mut Vec<u8>|
         -> Result<(Option<BuildInfo>, Option<Module>), fatbinkit::Error> {
            let facts = (policy.no_debug && image.is_decodable())
                .then(|| image.build_info_with(buffer).cloned())
                .transpose()?;
            Ok((
                facts,
                (policy.reads_modules() && has_module(image))
                    .then(|| modules::read_module(&(), image, buffer))
                    .transpose()?,
            ))
        };
        self.cx
            .input
            .pipeline
            .images(images.into_iter(), read, |(position, at), image, read| {
                let Some((facts, module)) = self.cx.ok_or_report(&at.file.name, read) else {
                    return;
                };
                let is_flagged = image.kind() == Kind::Debug
                    || image
                        .entry()
                        .is_some_and(|entry| entry.flags() & entry::DEBUG != 0);
                if policy.no_debug
                    && (is_flagged
                        || facts.is_some_and(|facts| facts.debug == Some(DebugInfo::Full)))
                {
                    let fix = Some("build without -G".into());
                    self.findings.push(Finding {
                        fix,
                        ..finding(
                            Rule::NoDebug,
                            at,
                            image,
                            "it was built for debugging".into(),
                        )
                    });
                }
                let requirements = reliance.requirements(position, at.index);
                module
                    .iter()
                    .for_each(|module| self.note_definitions(module, requirements));
                if policy.limits_resources() {
                    self.limit_resources(
                        at,
                        image,
                        module.as_ref(),
                        requirements,
                        |rule, reason| finding(rule, at, image, reason),
                    );
                }
            });
    }

    fn note_definitions(&mut self, module: &Module, requirements: &[usize]) {
        let variables = module
            .symbols()
            .iter()
            .filter(|symbol| symbol.kind != SymbolKind::Extern)
            .map(|symbol| &symbol.name);
        let names: Vec<_> = variables
            .chain(module.functions().iter().map(|function| &function.name))
            .collect();
        for (wanted, definitions) in self
            .policy
            .required_symbols
            .iter()
            .zip(&mut self.definitions)
        {
            // A mangled name holds the last word of the readable one, which spares demangling nearly all of them.
            let word = wanted
                .split(['<', '('])
                .next()
                .and_then(|name| name.rsplit("::").next())
                .unwrap_or(wanted);
            let is_wanted = |name: &&String| {
                *name == wanted
                    || (name.contains(word)
                        && [demangle::without_parameters(name), demangle::full(name)]
                            .contains(wanted))
            };
            if names.iter().any(is_wanted) {
                definitions.extend(requirements.iter().copied().map(Some).chain([None]));
            }
        }
    }

    fn limit_resources(
        &mut self,
        at: Located<'_>,
        image: &Image,
        module: Option<&Module>,
        requirements: &[usize],
        finding: impl Fn(Rule, String) -> Finding,
    ) {
        let policy = self.policy;
        let rules = [
            (Rule::MaxRegisters, policy.max_registers.map(u64::from)),
            (Rule::MaxStack, policy.max_stack),
            (Rule::NoSpills, policy.no_spills.then_some(0)),
        ];
        let runs_as_code = requirements.iter().any(|&number| {
            matches!(
                policy.requirements[number],
                Requirement::Machine(_) | Requirement::Amd(_)
            )
        });
        if image.kind() == Kind::Debug
            || (!is_machine_code(image)
                && !runs_as_code
                && at.container.images().iter().any(is_machine_code))
        {
            self.unjudged_ptx += usize::from(image.kind() == Kind::Ptx);
            return;
        }
        for (rule, limit) in rules
            .into_iter()
            .filter_map(|(rule, limit)| Some((rule, limit?)))
        {
            // A device function's spills slow its callers; its registers and stack are counted in theirs.
            let functions = module
                .into_iter()
                .flat_map(Module::functions)
                .filter(|function| {
                    function.is_kernel || (rule == Rule::NoSpills && function.registers.is_some())
                });
            let mut unknown = Vec::new();
            for function in functions {
                match measure(rule, function) {
                    Some((value, _)) if value <= limit => {}
                    Some((value, what)) => {
                        let reason = if rule == Rule::NoSpills {
                            what
                        } else {
                            format!("{what}, over the limit of {}", with_commas(limit))
                        };
                        self.findings.push(Finding {
                            kernels: vec![function.name.clone()],
                            value: Some(value),
                            ..finding(rule, reason)
                        });
                    }
                    None => unknown.push(function.name.clone()),
                }
            }
            if module.is_none() || !unknown.is_empty() {
                let figure = if rule == Rule::NoSpills {
                    "spills"
                } else {
                    "the figure"
                };
                let (why, fix) = match is_machine_code(image) {
                    true => (
                        "the image does not record it",
                        "CUDA 12.9 or later, or a waiver",
                    ),
                    false => (
                        "it is decided when the image is compiled to machine code",
                        "machine code for this target, or a waiver",
                    ),
                };
                let reason = format!("{figure} cannot be known: {why}");
                self.findings.push(Finding {
                    kernels: unknown,
                    uncertain: true,
                    fix: Some(fix.into()),
                    ..finding(rule, reason)
                });
            }
        }
    }

    pub fn finish(mut self, paths: &[String], warnings: &mut Vec<String>) -> Vec<Finding> {
        for (path, &bytes) in paths.iter().zip(&self.device_bytes) {
            if let Some(limit) = self.policy.max_size.filter(|&limit| bytes > limit) {
                let reason = format!(
                    "its device code takes {} bytes, over the limit of {}",
                    with_commas(bytes),
                    with_commas(limit)
                );
                self.findings.push(Finding {
                    value: Some(bytes),
                    ..Finding::new(Rule::MaxSize, path, path, reason)
                });
            }
        }
        for (name, definitions) in self.policy.required_symbols.iter().zip(&self.definitions) {
            let missing = |arch, reason| Finding {
                arch,
                kernels: vec![name.clone()],
                ..Finding::new(
                    Rule::RequireSymbol,
                    &text::join_truncated(paths, 3),
                    "",
                    reason,
                )
            };
            if definitions.is_empty() {
                self.findings
                    .push(missing(None, format!("no image defines {name}")));
                continue;
            }
            let requirements = self
                .policy
                .requirements
                .iter()
                .enumerate()
                .filter(|(_, requirement)| !matches!(requirement, Requirement::Lto(_)));
            for (_, requirement) in
                requirements.filter(|(number, _)| !definitions.contains(&Some(*number)))
            {
                self.findings.push(missing(
                    Some(requirement.to_string()),
                    format!("no image that serves {requirement} defines {name}"),
                ));
            }
        }
        if self.unjudged_ptx > 0 {
            let images = text::count(self.unjudged_ptx, "PTX image");
            warnings.push(format!(
                "registers, stack and spills cannot be known for {images}; the cubins beside them were judged"
            ));
        }
        self.findings
    }
}

/// The figure that a rule limits, and the same in words. `None` when the image does not record it.
fn measure(rule: Rule, function: &Function) -> Option<(u64, String)> {
    match rule {
        Rule::MaxRegisters => function
            .registers
            .map(|count| (count.into(), text::count(count as usize, "register"))),
        Rule::MaxStack if function.has_unbounded_stack => {
            Some((u32::MAX.into(), "an unbounded stack".into()))
        }
        Rule::MaxStack => function
            .stack
            .map(|bytes| (bytes, format!("{} bytes of stack", with_commas(bytes)))),
        _ => modules::known_spills(function)
            .map(|count| (count.into(), text::count(count as usize, "spill"))),
    }
}
