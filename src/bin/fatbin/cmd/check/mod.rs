//! `check`: does the build cover these GPUs, and keep to the policy?

mod accept;
mod ci;
mod gates;
mod judge;
mod policy;
mod report;

use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::internal::list;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::{Context, ExitStatus};
use crate::input;
use crate::options::Paths;
use crate::output::{Format, Record, file};
use policy::{Policy, Settings};

/// Prove that a build covers the GPUs it claims; made for CI
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin check dist/*.whl --arch \"7.5;8.0;9.0;12.0+PTX\"
  fatbin check libk.so --config fatbin.toml --format github")]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// Read settings and waivers from this TOML file; flags take precedence
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Record today's failures in this file, and accept them
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    ok: bool,
    /// How the architecture list was read.
    read_as: String,
    /// Whether some path held only embedded or bare code, which is judged as one pool.
    pooled: bool,
    requirements: Vec<RequirementRow>,
    /// The containers that miss a requirement.
    gaps: Vec<Finding>,
    /// What breaks any other rule.
    violations: Vec<Finding>,
    /// What a waiver or the baseline accepts.
    accepted: Vec<Finding>,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct RequirementRow {
    arch: String,
    ok: bool,
    served: usize,
    total: usize,
    /// The labels that serve it.
    served_by: Vec<String>,
    /// The oldest driver that runs all that serves it.
    min_driver: Option<String>,
    #[serde(skip)]
    served_by_counts: Vec<usize>,
}

impl Record for RequirementRow {
    const KEY: &'static str = "requirements";
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Rule {
    Coverage,
    Empty,
    Forbid,
    NoExtra,
    NoDebug,
    MaxSize,
    MaxRegisters,
    MaxStack,
    NoSpills,
    RequireSymbol,
}

impl Rule {
    fn name(self) -> String {
        serde_json::to_value(self)
            .ok()
            .and_then(|name| name.as_str().map(str::to_owned))
            .unwrap_or_default()
    }
}

#[derive(Clone, Serialize, JsonSchema)]
struct Finding {
    file: String,
    /// Null when the finding is about a whole file or path.
    container: Option<usize>,
    source: Option<String>,
    /// The requirement that is missed, or the label of the image at fault.
    arch: Option<String>,
    /// Mangled; at most 20.
    kernels: Vec<String>,
    fix: Option<String>,
    rule: Rule,
    reason: String,
    /// Whether the answer cannot be told from the file. That does not pass either.
    uncertain: bool,
    /// The figure that is over its limit.
    value: Option<u64>,
    /// The waiver's reason, or `baseline`.
    accepted_by: Option<String>,
    /// The file's name as a baseline keeps it.
    #[serde(skip)]
    stable_file: String,
}

impl Finding {
    fn new(rule: Rule, file: &str, path: &str, reason: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            container: None,
            source: None,
            arch: None,
            kernels: Vec::new(),
            fix: None,
            rule,
            reason: reason.into(),
            uncertain: false,
            value: None,
            accepted_by: None,
            stable_file: crate::names::stable_file_name(file, path),
        }
    }

    fn in_container(
        rule: Rule,
        at: input::Located<'_>,
        path: &str,
        reason: impl Into<String>,
    ) -> Self {
        let source = if at.container.is_device_linked() {
            Some(at.title())
        } else {
            at.source()
        };
        Self {
            container: Some(at.number),
            source,
            ..Self::new(rule, &at.file.name, path, reason)
        }
    }
}

pub fn run(cx: &Context, options: Options) -> Result<ExitStatus> {
    let paths = &options.input.paths;
    let outcome = check(
        cx,
        paths,
        options.config,
        options.write_baseline,
        options.settings,
    );
    if let (Err(_), Format::Json) = (&outcome, cx.out.format) {
        cx.out.field("ok", &false);
    }
    let report = outcome?;
    match cx.out.format {
        Format::Json | Format::Csv => cx.out.report(&report, &report.requirements),
        Format::Junit => ci::junit(cx, &report),
        Format::Github => {
            ci::github(cx, &report);
            report::print(cx, paths, &report);
        }
        Format::Table | Format::Markdown => report::print(cx, paths, &report),
    }
    Ok(report.ok.into())
}

fn check(
    cx: &Context,
    paths: &[PathBuf],
    config: Option<PathBuf>,
    write_baseline: Option<PathBuf>,
    flags: Settings,
) -> Result<Report> {
    let policy = Policy::new(flags, config.as_deref())?;
    let baseline = policy
        .baseline
        .as_deref()
        .filter(|_| write_baseline.is_none())
        .map(accept::Baseline::read)
        .transpose()?;
    let mut judge = judge::Judge::new(cx, &policy, paths);
    let is_sound = input::walk(cx, &cx.input, paths, |binary| judge.add(&binary));
    let judge::Verdicts {
        mut requirements,
        mut findings,
        mut warnings,
        pooled,
    } = judge.finish(&is_sound);

    warnings.extend(accept::waive(&policy.waivers, &mut findings));
    let baseline = match write_baseline {
        // A baseline of a partial reading would accept less, or name gaps that are not there.
        Some(path) if !cx.has_problems() => {
            file::refuse_input_as_output(&path, &[paths, config.as_slice()].concat())?;
            let baseline = accept::Baseline::of(&findings);
            baseline.write(&path)?;
            cx.note(format!("wrote the baseline {}", path.display()));
            Some(baseline)
        }
        _ => baseline,
    };
    warnings.extend(baseline.and_then(|baseline| baseline.accept(&mut findings)));
    findings
        .iter_mut()
        .for_each(|finding| finding.kernels.truncate(20));
    let (accepted, failures): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .partition(|finding| finding.accepted_by.is_some());
    let (gaps, violations): (Vec<_>, Vec<_>) = failures
        .into_iter()
        .partition(|finding| finding.rule == Rule::Coverage);
    let is_empty = violations.iter().any(|finding| finding.rule == Rule::Empty);
    for requirement in &mut requirements {
        requirement.ok = !is_empty
            && !cx.has_problems()
            && !gaps
                .iter()
                .any(|gap| gap.arch.as_ref() == Some(&requirement.arch));
    }
    let ok = gaps.is_empty() && violations.is_empty() && !cx.has_problems();
    Ok(Report {
        ok,
        read_as: list::describe(&policy.requirements),
        pooled,
        requirements,
        gaps,
        violations,
        accepted,
        warnings,
    })
}
