//! The JSON of `check`.

use fatbinkit::check::{self, RequirementResult, RuleName};
use fatbinkit::{Body, Fix};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;

use crate::render::{Record, wording};

#[derive(Serialize, JsonSchema)]
pub struct Report {
    ok: bool,
    /// How the architecture list was read.
    read_as: String,
    /// Whether some path held only embedded or bare code, which is judged as one pool.
    pooled: bool,
    pub(super) requirements: Vec<RequirementRow>,
    /// The containers that miss a requirement.
    gaps: Vec<Finding>,
    /// The kernels that have no body where they should: one row for each kernel and requirement.
    kernel_findings: Vec<KernelFinding>,
    /// What breaks any other rule.
    violations: Vec<Finding>,
    /// What a waiver or the baseline accepts.
    accepted: Vec<Finding>,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RequirementRow {
    arch: String,
    ok: bool,
    served: usize,
    total: usize,
    /// The labels that serve it.
    served_by: Vec<String>,
    /// The oldest driver that runs all that serves it.
    min_driver: Option<String>,
    /// How many of `kernel_findings` fail on it, and how many warn.
    kernel_failures: usize,
    kernel_warnings: usize,
}

impl Record for RequirementRow {
    const KEY: &'static str = "requirements";
}

#[derive(Serialize, JsonSchema)]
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
    #[schemars(schema_with = "rule_schema")]
    rule: RuleName,
    reason: String,
    /// Whether the answer cannot be told from the file. That does not pass either.
    uncertain: bool,
    /// The figure that is over its limit.
    value: Option<u64>,
    /// The waiver's reason, or `baseline`.
    accepted_by: Option<String>,
    /// Whether `fatbin compile` would cure it.
    compilable: bool,
}

#[derive(Serialize, JsonSchema)]
struct KernelFinding {
    file: String,
    /// Null when the kernel is in no image, and its file has several containers.
    container: Option<usize>,
    source: Option<String>,
    /// The requirement. Null when the finding holds for every GPU.
    arch: Option<String>,
    /// Mangled.
    name: String,
    /// `empty`, `printf`, `assert`, `trap`, `gutted` or `missing`.
    body: &'static str,
    /// What the kernel prints.
    message: Option<String>,
    #[schemars(schema_with = "kernel_rule_schema")]
    rule: RuleName,
    /// `fail` or `warn`.
    severity: &'static str,
    reason: String,
    fix: Option<String>,
}

fn kernel_rule_schema(_: &mut SchemaGenerator) -> Schema {
    let rules: Vec<_> = RuleName::ALL
        .iter()
        .filter(|rule| rule.is_about_bodies())
        .collect();
    json_schema!({ "type": "string", "enum": rules })
}

fn rule_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "string", "enum": RuleName::ALL })
}

impl Report {
    pub(super) fn new(report: &check::Report, read_as: String) -> Self {
        let rows = |findings: &[check::Finding]| findings.iter().map(Finding::from).collect();
        Self {
            ok: report.passed(),
            read_as,
            pooled: report.is_pooled,
            requirements: report
                .requirements
                .iter()
                .map(RequirementRow::from)
                .collect(),
            gaps: rows(&report.gaps),
            kernel_findings: report
                .kernel_findings
                .iter()
                .map(KernelFinding::from)
                .collect(),
            violations: rows(&report.violations),
            accepted: rows(&report.accepted),
            warnings: report.warnings.iter().map(wording::warning).collect(),
        }
    }
}

impl From<&RequirementResult> for RequirementRow {
    fn from(result: &RequirementResult) -> Self {
        Self {
            arch: result.requirement.to_string(),
            ok: result.passed,
            served: result.served,
            total: result.total,
            served_by: result
                .served_by
                .iter()
                .map(|(label, _)| label.to_string())
                .collect(),
            min_driver: result.min_driver.map(|driver| driver.number()),
            kernel_failures: result.kernel_failures,
            kernel_warnings: result.kernel_warnings,
        }
    }
}

impl From<&check::Finding> for Finding {
    fn from(finding: &check::Finding) -> Self {
        Self {
            file: finding.subject.to_string(),
            container: finding.container,
            source: finding.source.clone(),
            arch: finding.arch(),
            kernels: finding.kernels.clone(),
            fix: fix(finding),
            rule: finding.rule,
            reason: wording::cause(&finding.cause),
            uncertain: finding.is_uncertain,
            value: finding.value(),
            accepted_by: finding.accepted_by.as_ref().map(ToString::to_string),
            compilable: finding.is_cured_by_compiling,
        }
    }
}

impl From<&check::Finding> for KernelFinding {
    fn from(finding: &check::Finding) -> Self {
        Self {
            file: finding.subject.to_string(),
            container: finding.container,
            source: finding.source.clone(),
            arch: finding.arch(),
            name: finding.kernel().to_owned(),
            body: finding.body.map_or("missing", Body::name),
            message: finding.message.clone(),
            rule: finding.rule,
            severity: finding.severity.name(),
            reason: wording::cause(&finding.cause),
            fix: fix(finding),
        }
    }
}

/// The compiler flag, where that is all there is to do, or else the advice.
fn fix(finding: &check::Finding) -> Option<String> {
    let flag = finding.fix.as_ref().and_then(Fix::compiler_flag);
    flag.or_else(|| wording::fix(finding))
}
