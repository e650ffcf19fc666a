//! Judging each binary against each requirement, as it is read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use fatbinkit::internal::coverage::{self, Rules, Status};
use fatbinkit::internal::{LinkUnit, MinDriver, Requirement, Vendor};
use fatbinkit::{Image, Kind};

use super::gates::{Gates, Reliance};
use super::policy::Policy;
use super::{Finding, RequirementRow, Rule};
use crate::context::Context;
use crate::input::{self, Binary, Located};
use crate::modules;
use crate::output::text;
use crate::reach;

/// The images that a verdict rests on are decoded in full up to this total for one binary. Past it, and without
/// --verify, only their first bytes are.
const VERIFIED_IN_FULL: u64 = 256 << 20;

#[derive(Default)]
struct Tally {
    served: usize,
    total: usize,
    served_by: BTreeMap<String, usize>,
    floor: Option<MinDriver>,
    is_for_windows: bool,
}

impl Tally {
    fn count(&mut self, candidate: &Candidate) {
        self.total += 1;
        if candidate.finding.status <= Status::Harmless {
            self.served += 1;
            candidate
                .labels
                .iter()
                .for_each(|label| *self.served_by.entry(label.clone()).or_default() += 1);
            self.floor = self.floor.max(candidate.finding.floor);
            self.is_for_windows |= candidate.is_for_windows;
        }
    }
}

/// One container's finding, kept apart from its file.
#[derive(Clone)]
struct Candidate {
    finding: coverage::Finding,
    labels: BTreeSet<String>,
    is_for_windows: bool,
}

impl Candidate {
    fn new(at: Located<'_>, finding: coverage::Finding) -> Self {
        let images = || {
            finding
                .images
                .iter()
                .map(|&index| &at.container.images()[index])
        };
        Self {
            labels: images().filter_map(Image::arch).collect(),
            is_for_windows: images().any(Image::is_for_windows),
            finding,
        }
    }

    /// Keeps the better of two. A container without code serves nothing.
    fn keep_best(best: &mut Option<Self>, other: Self) {
        let is_candidate = !matches!(other.finding.status, Status::Skipped | Status::Harmless);
        if is_candidate
            && best
                .as_ref()
                .is_none_or(|best| other.finding.status < best.finding.status)
        {
            *best = Some(other);
        }
    }
}

#[derive(Default)]
struct PathState {
    has_device_code: bool,
    /// The vendors for which a container was judged on its own.
    judged: BTreeSet<Vendor>,
    embedded: usize,
    /// For each requirement, the best that embedded and bare code offers.
    pool: Vec<Option<Candidate>>,
}

pub(super) struct Judge<'a> {
    cx: &'a Context,
    policy: &'a Policy,
    paths: Vec<String>,
    states: Vec<PathState>,
    tallies: Vec<Tally>,
    gates: Gates<'a>,
    findings: Vec<Finding>,
    warnings: Vec<String>,
}

pub(super) struct Verdicts {
    pub requirements: Vec<RequirementRow>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    pub pooled: bool,
}

impl<'a> Judge<'a> {
    pub fn new(cx: &'a Context, policy: &'a Policy, paths: &[PathBuf]) -> Self {
        Self {
            cx,
            policy,
            paths: paths.iter().map(|path| input::display(path)).collect(),
            states: paths
                .iter()
                .map(|_| PathState {
                    pool: vec![None; policy.requirements.len()],
                    ..PathState::default()
                })
                .collect(),
            tallies: policy
                .requirements
                .iter()
                .map(|_| Tally::default())
                .collect(),
            gates: Gates::new(cx, policy, paths.len()),
            findings: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn rules(&self) -> Rules<'a> {
        Rules {
            driver: self.policy.driver.as_ref(),
            allow_jit: self.policy.allow_jit,
            exact: self.policy.exact,
        }
    }

    pub fn add(&mut self, binary: &Binary) {
        let located: Vec<_> = binary.containers().collect();
        if located.is_empty() {
            return;
        }
        let (judged, pooled): (Vec<usize>, Vec<usize>) =
            (0..located.len()).partition(|&position| reach::is_judged(located[position].container));
        let program = LinkUnit::new(
            judged
                .iter()
                .map(|&position| located[position].container)
                .collect(),
        );
        self.decode_ahead(
            &judged
                .iter()
                .map(|&position| located[position])
                .collect::<Vec<_>>(),
        );
        let state = &mut self.states[binary.path_index];
        (state.has_device_code, state.embedded) = (true, state.embedded + pooled.len());
        let with_code = program
            .containers()
            .iter()
            .filter(|container| !program.can_do_without(container));
        state.judged.extend(with_code.flat_map(|container| {
            [Vendor::Nvidia, Vendor::Amd]
                .into_iter()
                .filter(|&vendor| container.is_for(vendor))
        }));

        let (mut reliance, first_finding) = (Reliance::default(), self.findings.len());
        let mut gap_positions = Vec::new();
        for (number, requirement) in self.policy.requirements.iter().enumerate() {
            let findings = judged
                .iter()
                .zip(coverage::judge(&program, requirement, self.rules()));
            let findings = findings.filter_map(|(&position, finding)| {
                Some((
                    position,
                    self.cx
                        .ok_or_report(&located[position].file.name, finding)?,
                ))
            });
            let mut findings: Vec<_> = findings
                .filter(|(_, finding)| finding.status != Status::Skipped)
                .collect();
            findings
                .iter()
                .for_each(|(position, finding)| reliance.add(*position, number, finding));
            if findings
                .iter()
                .any(|(_, finding)| finding.status == Status::LinkedAtLoad)
            {
                let cost = "its relocatable code is linked at load time, on every start; give the device link that -gencode too";
                self.warnings.push(format!(
                    "{} has no linked image for {requirement}, so {cost}",
                    binary.name
                ));
            }
            // A container without code is no proof of anything; it counts as served only beside one that has code.
            let has_code = findings
                .iter()
                .any(|(position, _)| !program.can_do_without(located[*position].container));
            let is_stub = |position: usize| {
                located[position].container.is_device_linked()
                    && program.can_do_without(located[position].container)
            };
            if !has_code {
                let pool = &mut self.states[binary.path_index].pool[number];
                findings
                    .drain(..)
                    .filter(|_| pooled.is_empty())
                    .for_each(|(position, finding)| {
                        Candidate::keep_best(pool, Candidate::new(located[position], finding))
                    });
            }
            findings.retain(|(position, _)| {
                !(is_stub(*position)
                    || (self.policy.is_by_file
                        && program.can_do_without(located[*position].container)))
            });
            self.record(binary, &located, number, findings, &mut gap_positions);
            if !self.states[binary.path_index]
                .judged
                .contains(&requirement.gpu().vendor())
            {
                self.pool(binary.path_index, &located, &pooled, number, &mut reliance);
            }
        }
        self.name_kernels(&located, first_finding, &gap_positions);
        self.verify(&located, &reliance);
        let is_spare = |at: &Located<'_>| {
            reach::is_judged(at.container) && program.can_do_without(at.container)
        };
        self.gates.add(
            binary,
            &self.paths[binary.path_index],
            &located,
            &located.iter().map(is_spare).collect::<Vec<_>>(),
            &reliance,
        );
    }

    /// Containers remember what was decoded, so doing that in parallel first makes the judging instant.
    fn decode_ahead(&self, judged: &[Located<'_>]) {
        let (requirements, rules) = (&self.policy.requirements, self.rules());
        let decode = |at: &Located<'_>| {
            let alone = LinkUnit::new(vec![at.container]);
            requirements
                .iter()
                .for_each(|requirement| drop(coverage::judge(&alone, requirement, rules)));
            (at.container.holds_code(), 0)
        };
        let largest = |at: &Located<'_>| {
            at.container
                .images()
                .iter()
                .map(Image::size)
                .max()
                .unwrap_or(0)
        };
        self.cx
            .input
            .pipeline
            .map(judged.iter().map(|at| (at, largest(at))), decode, drop);
    }

    fn record(
        &mut self,
        binary: &Binary,
        located: &[Located<'_>],
        number: usize,
        findings: Vec<(usize, coverage::Finding)>,
        gap_positions: &mut Vec<Option<usize>>,
    ) {
        let (requirement, path) = (
            &self.policy.requirements[number],
            &self.paths[binary.path_index],
        );
        let count = findings.len();
        let candidates = findings.into_iter().map(|(position, finding)| {
            (Some(position), Candidate::new(located[position], finding))
        });
        let candidates: Vec<_> = match self.policy.is_by_file {
            true => Vec::from_iter(
                candidates
                    .min_by_key(|(_, candidate)| candidate.finding.status)
                    .map(|(_, best)| (None, best)),
            ),
            false => candidates.collect(),
        };
        for (position, candidate) in candidates {
            self.tallies[number].count(&candidate);
            let finding = match position {
                Some(position) => {
                    Finding::in_container(Rule::Coverage, located[position], path, "")
                }
                None => Finding::new(
                    Rule::Coverage,
                    &binary.name,
                    path,
                    format!(
                        "none of its {} serves it; in one, ",
                        text::count(count, "container")
                    ),
                ),
            };
            if let Some(gap) = gap(finding, requirement, &candidate.finding) {
                self.findings.push(gap);
                gap_positions.push(position);
            }
        }
    }

    fn pool(
        &mut self,
        path_index: usize,
        located: &[Located<'_>],
        pooled: &[usize],
        number: usize,
        reliance: &mut Reliance,
    ) {
        for &position in pooled {
            let is_met = self.states[path_index].pool[number]
                .as_ref()
                .is_some_and(|best| best.finding.status == Status::Met);
            if is_met && !self.policy.reads_modules() && !self.policy.no_extra {
                break;
            }
            let at = located[position];
            let findings = coverage::judge(
                &LinkUnit::new(vec![at.container]),
                &self.policy.requirements[number],
                self.rules(),
            );
            for mut finding in findings
                .into_iter()
                .filter_map(|finding| self.cx.ok_or_report(&at.file.name, finding))
            {
                if finding.status == Status::Harmless {
                    (finding.status, finding.reason) = (Status::Gap, "it does not serve it".into());
                }
                reliance.add(position, number, &finding);
                Candidate::keep_best(
                    &mut self.states[path_index].pool[number],
                    Candidate::new(at, finding),
                );
            }
        }
    }

    fn name_kernels(&mut self, located: &[Located<'_>], first: usize, positions: &[Option<usize>]) {
        let is_complete = self
            .policy
            .waivers
            .iter()
            .any(|waiver| waiver.names_kernels());
        let distinct: BTreeSet<usize> = positions.iter().flatten().copied().collect();
        let mut names = BTreeMap::new();
        let read = |position: usize| {
            let mut kernels = modules::kernel_names(located[position].container, is_complete);
            kernels.truncate(if is_complete { usize::MAX } else { 20 });
            ((position, kernels), 0)
        };
        let costed = distinct
            .into_iter()
            .map(|position| (position, located[position].container.size()));
        self.cx
            .input
            .pipeline
            .map(costed, read, |(position, kernels)| {
                drop(names.insert(position, kernels))
            });
        for (finding, position) in self.findings[first..].iter_mut().zip(positions) {
            finding.kernels = position
                .and_then(|position| names.get(&position).cloned())
                .unwrap_or_default();
        }
    }

    fn verify(&self, located: &[Located<'_>], reliance: &Reliance) {
        let all = located
            .iter()
            .enumerate()
            .flat_map(|(position, at)| at.images().map(move |(at, image)| (position, at, image)));
        let wanted: Vec<_> = all
            .filter(|(position, at, _)| {
                self.policy.verify || reliance.includes(*position, at.index)
            })
            .map(|(_, at, image)| (at, image))
            .collect();
        let is_full = self.policy.verify
            || wanted
                .iter()
                .map(|(_, image)| image.size())
                .fold(0, u64::saturating_add)
                <= VERIFIED_IN_FULL;
        let report =
            |at: Located<'_>, outcome| self.cx.ok_or_report(&at.file.name, outcome).unwrap_or(());
        if is_full {
            self.cx.input.pipeline.images(
                wanted.into_iter(),
                |_, image, buffer| image.verify(buffer),
                |at, _, outcome| report(at, outcome),
            );
        } else {
            let is_streamed = |image: &Image| {
                image.kind() != Kind::Ptx && image.compression() != fatbinkit::Compression::Lz4
            };
            let costed = wanted.into_iter().map(|(at, image)| {
                (
                    (at, image),
                    if is_streamed(image) { 0 } else { image.size() },
                )
            });
            self.cx.input.pipeline.map(
                costed,
                |(at, image)| ((at, image.verify_start(&mut Vec::new())), 0),
                |(at, outcome)| report(at, outcome),
            );
        }
    }

    pub fn finish(mut self, is_sound: &[bool]) -> Verdicts {
        let mut pooled = false;
        for (state, path) in self.states.iter().zip(&self.paths) {
            for (number, (requirement, best)) in
                self.policy.requirements.iter().zip(&state.pool).enumerate()
            {
                let Some(best) = best
                    .as_ref()
                    .filter(|_| !state.judged.contains(&requirement.gpu().vendor()))
                else {
                    continue;
                };
                pooled |= state.embedded > 0;
                self.tallies[number].count(best);
                let start = if state.embedded > 1 {
                    format!(
                        "none of its {} serves it; in one, ",
                        text::count(state.embedded, "pooled container")
                    )
                } else {
                    String::new()
                };
                self.findings.extend(gap(
                    Finding::new(Rule::Coverage, path, path, start),
                    requirement,
                    &best.finding,
                ));
            }
            if state.embedded > 0 && !state.judged.is_empty() {
                self.cx.note(format!(
                    "not judged: {}, which the program's own code chooses among",
                    text::count(state.embedded, "embedded or bare container")
                ));
            }
        }
        self.judge_absences(is_sound);
        self.findings
            .extend(self.gates.finish(&self.paths, &mut self.warnings));
        let row = |(requirement, tally): (&Requirement, Tally)| {
            let mut served_by: Vec<_> = tally.served_by.into_iter().collect();
            served_by.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            let (served_by, served_by_counts) = served_by.into_iter().unzip();
            let min_driver = tally.floor.map(|floor| floor.driver(tally.is_for_windows));
            RequirementRow {
                arch: requirement.to_string(),
                ok: false,
                served: tally.served,
                total: tally.total,
                served_by,
                min_driver,
                served_by_counts,
            }
        };
        let requirements = self
            .policy
            .requirements
            .iter()
            .zip(self.tallies)
            .map(row)
            .collect();
        Verdicts {
            requirements,
            findings: self.findings,
            warnings: self.warnings,
            pooled,
        }
    }

    /// Nothing to judge must never look like nothing wrong.
    fn judge_absences(&mut self, is_sound: &[bool]) {
        let everything = text::join_truncated(&self.paths, 3);
        if self.states.iter().all(|state| !state.has_device_code) {
            if !self.policy.allow_empty && !is_sound.contains(&false) {
                let fix = Some("pass --allow-empty if that is intended".into());
                self.findings.push(Finding {
                    fix,
                    ..Finding::new(
                        Rule::Empty,
                        &everything,
                        "",
                        "there is no device code at all",
                    )
                });
            }
            return;
        }
        let empty = self
            .states
            .iter()
            .zip(&self.paths)
            .zip(is_sound)
            .filter(|((state, _), is_sound)| !state.has_device_code && **is_sound);
        self.warnings
            .extend(empty.map(|((_, path), _)| format!("{path} has no device code")));
        let has_code = self
            .states
            .iter()
            .any(|state| !state.judged.is_empty() || state.embedded > 0);
        for (requirement, _) in self
            .policy
            .requirements
            .iter()
            .zip(&self.tallies)
            .filter(|(_, tally)| tally.total == 0)
        {
            let vendor = requirement.gpu().vendor().name();
            let reason = if has_code {
                format!("no container holds {vendor} code that could meet it")
            } else {
                "no container holds any kernel or variable".into()
            };
            if has_code || !self.policy.allow_empty {
                let finding = Finding::new(Rule::Coverage, &everything, "", reason);
                self.findings.push(Finding {
                    arch: Some(requirement.to_string()),
                    fix: Some(requirement.flag()),
                    ..finding
                });
            }
        }
    }
}

/// Completes `start` as a gap, unless the requirement is met.
fn gap(start: Finding, requirement: &Requirement, finding: &coverage::Finding) -> Option<Finding> {
    const UNSUPPORTED_PTX: u32 = 222;
    let is_ptx_too_new = finding.error_code == Some(UNSUPPORTED_PTX);
    let fix = match finding.is_driver_too_old {
        true if is_ptx_too_new && matches!(requirement, Requirement::Machine(_)) => {
            requirement.flag()
        }
        true if finding.reason.starts_with("zstd") => "--compress-mode=speed".into(),
        true => "an older CUDA toolkit, or a newer --driver".into(),
        false => requirement.flag(),
    };
    let reason = format!(
        "{}{}{}",
        start.reason,
        finding.reason,
        if is_ptx_too_new { " (error 222)" } else { "" }
    );
    let uncertain = finding.status == Status::Uncertain;
    (finding.status > Status::Harmless).then(|| Finding {
        arch: Some(requirement.to_string()),
        fix: Some(fix),
        reason,
        uncertain,
        ..start
    })
}
