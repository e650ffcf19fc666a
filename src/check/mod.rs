//! Whether a build covers the GPUs that it claims, and keeps to other rules.
//!
//! ```
//! use fatbinkit::{Session, check};
//!
//! let mut options = check::Options::new("8.0".parse()?);
//! options.max_registers = Some(128);
//! let report = check::check(&Session::new(), &["samples/libdemo.so"], &options)?;
//! assert!(report.passed());
//! assert_eq!(report.requirements[0].served, 2);
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod baseline;
mod cause;
mod config;
mod finding;
mod gaps;
mod options;
mod rules;
mod selected;
mod waiver;
mod warning;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::arch::{MinDriver, Requirement};
use crate::coverage::{Coverage, Grid, Verdict};
use crate::error::Result;
use crate::input::{Binary, ContainerRef, Reading, Task};
use crate::module::Label;
use crate::output;
use crate::session::Session;
use baseline::Baseline;
pub use cause::{Cause, Resource};
pub use config::Config;
pub use finding::{Acceptance, Finding, RuleName, Subject};
pub use options::{BaselineUse, Options};
use rules::Rules;
use selected::SelectedImages;
pub use waiver::Waiver;
pub use warning::Warning;

/// The result of [`check`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// One for each requirement of the list, in its order.
    pub requirements: Vec<RequirementResult>,
    /// What misses a requirement.
    pub gaps: Vec<Finding>,
    /// What breaks any other rule.
    pub violations: Vec<Finding>,
    /// What a waiver or the baseline accepts.
    pub accepted: Vec<Finding>,
    /// What deserves a look, and fails nothing.
    pub warnings: Vec<Warning>,
    /// Whether some path holds only embedded or bare code, and so was judged as one pool.
    pub is_pooled: bool,
    /// The embedded and bare containers that were not judged, because their paths hold other code.
    pub unjudged_containers: usize,
    /// The baseline that was written. None is, after any problem in reading.
    pub written_baseline: Option<PathBuf>,
    /// How the reading went.
    pub reading: Reading,
}

impl Report {
    /// Whether all input was read, and everything that failed is accepted.
    pub fn passed(&self) -> bool {
        self.gaps.is_empty() && self.violations.is_empty() && self.reading.problems().is_empty()
    }
}

/// How one requirement fares.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RequirementResult {
    /// What was asked for.
    pub requirement: Requirement,
    /// Whether it is proven, apart from accepted gaps.
    pub passed: bool,
    /// The containers that meet it, or that have no kernels and so need not.
    pub served: usize,
    /// The containers that were counted. A pool counts as one.
    pub total: usize,
    /// The labels that meet it, each with its number of containers, most used first.
    pub served_by: Vec<(Label, usize)>,
    /// The oldest driver that runs all that meets it.
    pub min_driver: Option<MinDriver>,
}

/// Checks the files, directories and archives at `paths`.
///
/// Input that cannot be read is no error here. It is in the report, which then does not pass.
pub fn check(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Result<Report> {
    options.validate()?;
    let task = Task::new(session, paths);
    let stored_baseline = match &options.baseline {
        BaselineUse::None => None,
        BaselineUse::Accept(path) => Some(Baseline::read(path)?),
        BaselineUse::Write(path) => {
            output::refuse_if_input(path, paths)?;
            None
        }
    };

    let mut checker = Checker::new(&task, options);
    task.for_each_binary(|binary| checker.add(&binary));
    let mut results = checker.conclude();

    results
        .warnings
        .extend(waiver::apply(&options.waivers, &mut results.findings));
    let mut written_baseline = None;
    let baseline = match &options.baseline {
        // A baseline of a partial reading would accept too little, or name gaps that are not there.
        BaselineUse::Write(path) if task.require_no_problems().is_ok() => {
            let baseline = Baseline::of(&results.findings);
            baseline.write(session, path)?;
            written_baseline = Some(path.clone());
            Some(baseline)
        }
        _ => stored_baseline,
    };
    if let Some(baseline) = baseline {
        results
            .warnings
            .extend(baseline.apply(&mut results.findings));
    }
    Ok(checker.report(results, written_baseline))
}

#[derive(Default)]
struct Results {
    findings: Vec<Finding>,
    warnings: Vec<Warning>,
}

struct Checker<'a> {
    task: &'a Task<'a>,
    options: &'a Options,
    requirements: Vec<Requirement>,
    coverage: Coverage,
    rules: Rules<'a>,
    results: Results,
}

impl<'a> Checker<'a> {
    fn new(task: &'a Task<'a>, options: &'a Options) -> Self {
        let requirements = options.arch.requirements();
        Self {
            task,
            options,
            coverage: Coverage::new(&requirements, options.scope, task.paths.len()),
            rules: Rules::new(options, task.paths.len()),
            requirements,
            results: Results::default(),
        }
    }

    /// Does all that needs the binary to be open.
    fn add(&mut self, binary: &Binary) {
        let containers: Vec<_> = binary.containers().collect();
        let grid = Grid::judge(
            self.task,
            &containers,
            &self.requirements,
            self.options.criteria(),
        );
        self.coverage.add(binary.path_index, &grid);

        let judged = JudgedBinary {
            binary,
            path: &self.task.paths[binary.path_index],
            selected: SelectedImages::new(&grid, &self.requirements),
            containers,
            grid,
            requirements: &self.requirements,
        };
        gaps::in_binary(self.task, &judged, self.options, &mut self.results);
        selected::verify(self.task, &judged, self.options);
        self.rules
            .visit(self.task, &judged, &mut self.results.findings);
    }

    /// Adds what can only be known once every binary is in.
    fn conclude(&mut self) -> Results {
        let mut results = std::mem::take(&mut self.results);
        let whole = WholeInput {
            coverage: &self.coverage,
            requirements: &self.requirements,
            paths: &self.task.paths,
        };
        gaps::in_whole_input(&whole, &self.task.reading(), self.options, &mut results);
        self.rules.finish(&whole, &mut results);
        results
    }

    fn report(&self, results: Results, written_baseline: Option<PathBuf>) -> Report {
        let mut report = Report {
            requirements: Vec::new(),
            gaps: Vec::new(),
            violations: Vec::new(),
            accepted: Vec::new(),
            warnings: results.warnings,
            is_pooled: false,
            unjudged_containers: 0,
            written_baseline,
            reading: self.task.reading(),
        };
        for mut finding in results.findings {
            finding.kernels.truncate(Finding::MOST_KERNELS);
            match finding.rule {
                _ if finding.accepted_by.is_some() => report.accepted.push(finding),
                RuleName::Coverage => report.gaps.push(finding),
                _ => report.violations.push(finding),
            }
        }
        for (column, requirement) in self.requirements.iter().enumerate() {
            let verdict = self.coverage.verdict(column);
            report.is_pooled |= verdict.is_pooled();
            report
                .requirements
                .push(RequirementResult::new(requirement, verdict, &report));
        }
        for path_index in 0..self.task.paths.len() {
            report.unjudged_containers += self.coverage.loose_left_out(path_index);
        }
        report
    }
}

impl RequirementResult {
    fn new(requirement: &Requirement, verdict: Verdict<'_>, report: &Report) -> Self {
        let has_gap = report
            .gaps
            .iter()
            .any(|gap| gap.requirement.as_ref() == Some(requirement));
        let has_no_code = report
            .violations
            .iter()
            .any(|finding| finding.rule == RuleName::Empty);
        let tally = verdict.tally;
        let min_driver = tally.min_driver();
        let mut served_by: Vec<_> = tally.labels.into_iter().collect();
        served_by.sort_by_cached_key(|(label, count)| (Reverse(*count), label.to_string()));
        Self {
            requirement: requirement.clone(),
            passed: !has_gap && !has_no_code && report.reading.problems().is_empty(),
            served: tally.met + tally.bystanders,
            total: tally.total + tally.bystanders,
            served_by,
            min_driver,
        }
    }
}

/// One binary, once its containers have been judged.
struct JudgedBinary<'a> {
    binary: &'a Binary,
    /// The given path that it was found under.
    path: &'a Path,
    /// In the order of the grid's rows.
    containers: Vec<ContainerRef<'a>>,
    /// In the order of the grid's columns.
    requirements: &'a [Requirement],
    grid: Grid<'a>,
    selected: SelectedImages,
}

/// All the input, once every binary has been judged.
struct WholeInput<'a> {
    coverage: &'a Coverage,
    requirements: &'a [Requirement],
    paths: &'a [PathBuf],
}
