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
mod describe;
mod expectation;
mod finding;
mod gaps;
mod kernels;
mod options;
mod report;
mod rules;
mod selected;
mod selector;
mod vendor;
mod waiver;
mod warning;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::arch::Requirement;
use crate::coverage::{Coverage, Grid, Relevance, Status};
use crate::error::Result;
use crate::input::{Binary, ContainerRef, Task, names};
use crate::location::Location;
use crate::output;
use crate::session::{Session, SkipCause};
use baseline::Baseline;
pub use cause::{Cause, Resource};
pub use config::Config;
pub use describe::write_config;
use expectation::Lists;
pub use expectation::{ExpectKey, Expectation};
pub use finding::{Acceptance, Finding, RuleName, Severity, Subject};
use kernels::KernelRules;
pub use kernels::{BuiltFor, InstructionLack, RequiredInstruction};
pub use options::{BaselineUse, Options};
pub use report::{Report, RequirementResult};
use rules::Rules;
use selected::SelectedImages;
pub use selector::KernelGlob;
pub use waiver::Waiver;
pub use warning::Warning;

/// Checks the files, directories and archives at `paths`.
///
/// Input that cannot be read is no error here. It is in the report, which then does not pass.
pub fn check(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Result<Report> {
    options.validate()?;
    let session = &options.session(session);
    let task = options.task(session, paths);
    let stored_baseline = match &options.baseline {
        BaselineUse::None => None,
        BaselineUse::Accept(path) => Some(Baseline::read(path)?),
        BaselineUse::Write(path) => {
            output::refuse_if_input(path, paths)?;
            None
        }
    };

    let mut checker = Checker::new(&task, options);
    task.for_each_binary(|binary| checker.add(&binary, |_| {}));
    let mut results = checker.conclude();

    let unused_waivers = waiver::apply(&options.waivers, &mut results.findings);
    results.warnings.extend(unused_waivers);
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
    if let Some(mut baseline) = baseline {
        results
            .warnings
            .extend(baseline.forget_all_but(&results.stable_file_names));
        results
            .warnings
            .extend(baseline.apply(&mut results.findings));
    }
    for skipped in task.reading().skipped() {
        if skipped.cause != SkipCause::Excluded {
            results.warnings.push(Warning::Skipped(skipped.clone()));
        }
    }
    if options.strict {
        results.make_strict();
    }
    let mut report = Report::new(results, &checker.whole_input(), task.reading());
    report.written_baseline = written_baseline;
    Ok(report)
}

#[derive(Default)]
struct Results {
    findings: Vec<Finding>,
    warnings: Vec<Warning>,
    warnings_fail: bool,
    source_files: usize,
    split_by_gpu: Vec<Location>,
    /// The files with device code, as a baseline names them.
    stable_file_names: BTreeSet<String>,
}

impl Results {
    fn make_strict(&mut self) {
        self.warnings_fail = true;
        for finding in &mut self.findings {
            finding.severity = Severity::Fail;
        }
    }

    fn count(&mut self, judged: &JudgedBinary<'_>) {
        for row in judged.grid.rows() {
            self.source_files +=
                usize::from(row.relevance == Relevance::Required || row.is_bystander());
        }
        for file in judged.binary.files() {
            if file.containers().next().is_some() {
                let name = names::stable_name(&file.location().to_string(), judged.path);
                self.stable_file_names.insert(name);
            }
        }
    }
}

struct Checker<'a> {
    task: &'a Task<'a>,
    options: &'a Options,
    lists: Lists<'a>,
    coverage: Coverage,
    rules: Rules<'a>,
    kernel_rules: Option<KernelRules<'a>>,
    results: Results,
}

impl<'a> Checker<'a> {
    fn new(task: &'a Task<'a>, options: &'a Options) -> Self {
        let lists = Lists::new(options);
        Self {
            task,
            options,
            coverage: Coverage::new(&lists.requirements, options.scope, task.paths.len()),
            lists,
            rules: Rules::new(options, task.paths.len()),
            kernel_rules: (!options.no_kernels).then(|| KernelRules::new(options)),
            results: Results::default(),
        }
    }

    /// Does all that needs the binary to be open, and then shows it to `inspect`.
    fn add(&mut self, binary: &Binary, inspect: impl FnOnce(&JudgedBinary<'_>)) {
        let Self { task, options, .. } = *self;
        let containers: Vec<_> = binary.containers().collect();
        let mut grid = Grid::judge(
            task,
            &containers,
            &self.lists.requirements,
            options.criteria(),
        );
        self.lists.apply(task, &containers, &mut grid);
        self.coverage.add(binary.path_index, &grid);

        let requirements = &self.lists.requirements;
        let judged = JudgedBinary {
            binary,
            path: &task.paths[binary.path_index],
            selected: SelectedImages::new(&grid, requirements),
            device_links: device_links(&grid),
            containers,
            grid,
            requirements,
        };
        let results = &mut self.results;
        let earlier_findings = results.findings.len();
        results.count(&judged);
        gaps::in_binary(task, &judged, options, results);
        selected::verify(task, &judged, options);
        self.rules.visit(task, &judged, &mut results.findings);
        if let Some(kernel_rules) = &mut self.kernel_rules {
            results.findings.extend(kernel_rules.visit(task, &judged));
        }
        for finding in &mut results.findings[earlier_findings..] {
            finding.found_in(&binary.location);
        }
        inspect(&judged);
    }

    /// Adds what can only be known once every binary is in.
    fn conclude(&mut self) -> Results {
        let mut results = std::mem::take(&mut self.results);
        let kernel_rules = self.kernel_rules.take();
        let whole = self.whole_input();
        gaps::in_whole_input(&whole, &self.task.reading(), self.options, &mut results);
        results.findings.extend(self.lists.findings(&whole));
        self.rules.finish(&whole, &mut results);
        if let Some(kernel_rules) = kernel_rules {
            results.findings.extend(kernel_rules.finish(&whole));
        }
        results
    }

    fn whole_input(&self) -> WholeInput<'_> {
        WholeInput {
            coverage: &self.coverage,
            lists: &self.lists,
            paths: &self.task.paths,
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
    /// The rows of the device links that have code.
    device_links: Vec<usize>,
}

fn device_links(grid: &Grid<'_>) -> Vec<usize> {
    let mut links = Vec::new();
    for (number, row) in grid.rows().iter().enumerate() {
        if row.container.is_device_linked && row.relevance == Relevance::Required {
            links.push(number);
        }
    }
    links
}

impl JudgedBinary<'_> {
    fn has_device_link(&self) -> bool {
        !self.device_links.is_empty()
    }

    /// Whether the GPUs of a requirement run linked images, and never see the relocatable parts.
    fn is_met_by_device_link(&self, column: usize) -> bool {
        let is_met = |&link: &usize| {
            let cell = self.grid.rows()[link].cell(column);
            cell.is_some_and(|cell| cell.status == Status::Met)
        };
        self.has_device_link() && self.device_links.iter().all(is_met)
    }
}

/// All the input, once every binary has been judged.
struct WholeInput<'a> {
    coverage: &'a Coverage,
    lists: &'a Lists<'a>,
    paths: &'a [PathBuf],
}

impl WholeInput<'_> {
    /// The requirements that are for the whole build. They have the first columns.
    fn main_list(&self) -> &[Requirement] {
        &self.lists.requirements[..self.lists.main_count]
    }
}
