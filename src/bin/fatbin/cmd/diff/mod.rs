//! `fatbin diff`.

mod code;
mod screen;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fatbinkit::diff::{self, ChangeKind, Gate, Options, Subject};
use fatbinkit::text::parse_size;
use fatbinkit::{Label, NamePattern};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::Value;

use crate::args::{DisassemblerArgs, FilterArgs, NAME_HELP};
use crate::console::{Console, ExitStatus};
use crate::render::{Record, units};

/// Compare the device code of two builds
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin diff pkg-1.0.whl pkg-1.1.whl
  fatbin diff before.so after.so --fail-on code
  fatbin diff before.so after.so --sass --for h100 --name softmax
  fatbin diff old.so new.so --fail-on coverage,driver,spills,size=5% --format markdown")]
pub struct Args {
    /// A file, directory or archive
    old: PathBuf,
    /// The same, from the newer build
    new: PathBuf,
    /// Exit 1 only if one of these got worse: coverage, driver, targets, kernels, bodies, spills,
    /// stack, registers, occupancy, size=5% or size=10MB. With code, exit 1 unless all code is
    /// proven the same [default: on any difference]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_gate)]
    fail_on: Vec<Gate>,
    #[arg(long, help = NAME_HELP)]
    name: Option<NamePattern>,
    /// Show how the code changed, as a unified diff
    #[arg(long)]
    sass: bool,
    #[command(flatten)]
    disassembler: DisassemblerArgs,
    #[command(flatten)]
    filter: FilterArgs,
}

fn parse_gate(text: &str) -> Result<Gate> {
    let text = text.trim().to_ascii_lowercase();
    if let Some(limit) = text.strip_prefix("size=") {
        let Some(percent) = limit.strip_suffix('%') else {
            return Ok(Gate::GrowthInBytes(parse_size(limit)?));
        };
        return match percent.trim().parse::<f64>() {
            Ok(percent) if percent.is_finite() => Ok(Gate::GrowthInPercent(percent)),
            _ => bail!("expected size=5%"),
        };
    }
    Ok(Gate::Worse(match text.as_str() {
        "coverage" => ChangeKind::Coverage,
        "driver" => ChangeKind::Driver,
        "targets" => ChangeKind::TargetRemoved,
        "kernels" => ChangeKind::KernelRemoved,
        "bodies" => ChangeKind::BodyLost,
        "spills" => ChangeKind::Spills,
        "stack" => ChangeKind::Stack,
        "registers" => ChangeKind::Registers,
        "occupancy" => ChangeKind::Occupancy,
        "code" => return Ok(Gate::Code),
        "size" => return Ok(Gate::GrowthInBytes(0)),
        _ => bail!(
            "expected code, coverage, driver, targets, kernels, bodies, spills, stack, \
             registers, occupancy or size=LIMIT"
        ),
    }))
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Whether every image unpacks to the same bytes, and the same GPUs and drivers run them.
    same: bool,
    /// Whether all kernels and variables are proven to have the same code and values.
    same_code: bool,
    /// In the order of `what`, and worst first within each.
    changes: Vec<Change>,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    #[schemars(schema_with = "kind_schema")]
    what: &'static str,
    /// The GPU, target, file or mangled name.
    name: String,
    /// A number, a string or null.
    old: Value,
    new: Value,
    /// Whether it is a change for the worse.
    worse: bool,
    /// Without its version; null for a change to the whole build.
    file: Option<String>,
    arch: Option<String>,
    demangled: Option<String>,
    /// For `code-changed`: what `name` is.
    #[schemars(schema_with = "subject_schema")]
    subject: Option<&'static str>,
    /// For `code-changed`: the mangled names of the kernels that use it, or may.
    used_by: Vec<String>,
    /// For `code-changed`, with `--sass`: the lines of a unified diff.
    diff: Option<Vec<String>>,
}

impl Record for Change {
    const KEY: &'static str = "changes";
}

fn kind_schema(_: &mut SchemaGenerator) -> Schema {
    let names: Vec<_> = ChangeKind::ALL.iter().map(|kind| kind.name()).collect();
    json_schema!({ "type": "string", "enum": names })
}

fn subject_schema(_: &mut SchemaGenerator) -> Schema {
    let names = Subject::ALL.iter().map(|subject| Some(subject.name()));
    let names: Vec<_> = names.chain([None]).collect();
    json_schema!({ "type": ["string", "null"], "enum": names })
}

impl From<&diff::Change> for Change {
    fn from(change: &diff::Change) -> Self {
        Self {
            what: change.kind.name(),
            name: change.name.clone(),
            old: json_value(change.old.as_ref()),
            new: json_value(change.new.as_ref()),
            worse: change.is_worse,
            file: change.file.clone(),
            arch: change.arch.clone(),
            demangled: change.demangled.clone(),
            subject: change.subject.map(Subject::name),
            used_by: change.used_by.clone(),
            diff: None,
        }
    }
}

fn json_value(value: Option<&diff::Value>) -> Value {
    match value {
        None => Value::Null,
        Some(diff::Value::Number(number)) => Value::from(*number),
        Some(diff::Value::Percent(percent)) => Value::from(*percent as f64 / 100.0),
        Some(other) => Value::from(word(Some(other))),
    }
}

fn word(value: Option<&diff::Value>) -> String {
    match value {
        Some(diff::Value::Number(number)) => number.to_string(),
        Some(diff::Value::Percent(percent)) => format!("{percent}%"),
        Some(diff::Value::Unbounded) => "unbounded".into(),
        Some(diff::Value::Outcome(outcome)) => outcome.name().into(),
        Some(diff::Value::Partial) => "partial".into(),
        Some(diff::Value::Driver(driver)) => driver.number(),
        Some(diff::Value::Compressions(codecs)) if codecs.is_empty() => "none".into(),
        Some(diff::Value::Compressions(codecs)) => {
            units::join(codecs.iter().map(|codec| codec.name()))
        }
        Some(diff::Value::Signature(signature)) => signature.clone(),
        Some(diff::Value::Body(body)) => body.name().into(),
        Some(diff::Value::Missing) => "missing".into(),
        _ => "-".into(),
    }
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    if args.name.is_some() && args.fail_on.iter().any(is_about_whole_build) {
        bail!("--fail-on coverage, driver, targets and size judge whole builds; leave out --name");
    }
    let mut options = Options::default();
    options.filter = args.filter.to_filter()?;
    options.name = args.name.clone();
    options.keep_code = args.sass;
    let disassembler = args.disassembler.to_disassembler();

    let report = diff::diff_with(&console.session, &args.old, &args.new, &options);
    let has_images = report.old_size > 0 || report.new_size > 0;
    let noun = if args.name.is_some() && has_images {
        "kernel"
    } else {
        "image"
    };
    console.conclude_listing(&report.reading, report.has_match.into(), noun);
    console.note_nearest(&report.nearest);
    if !report.has_match && !has_images {
        note_targets(console, &args.old, &report.old_targets);
        note_targets(console, &args.new, &report.new_targets);
    }

    if console.out.is_data() {
        let mut data = Report {
            same: report.is_same(),
            same_code: report.has_same_code(),
            changes: report.changes.iter().map(Change::from).collect(),
        };
        let listed = report.for_each_listing(&disassembler, |index, lines| {
            data.changes[index].diff = Some(lines);
            ControlFlow::Continue(())
        });
        listed.unwrap_or_else(|error| console.error(&error.into()));
        console.print_report(&data, &data.changes)?;
    } else {
        console.out.end_progress();
        screen::print(console, &report, &options);
        code::print_listings(console, &report, &disassembler)?;
    }

    let passes = if args.fail_on.is_empty() {
        report.is_same()
    } else {
        !args.fail_on.iter().any(|&gate| report.trips(gate))
    };
    Ok((passes && report.has_match).into())
}

fn note_targets(console: &Console, path: &Path, targets: &[Label]) {
    if !targets.is_empty() {
        console.note(format!("{} has {}", path.display(), units::join(targets)));
    }
}

fn is_about_whole_build(gate: &Gate) -> bool {
    matches!(
        gate,
        Gate::Worse(ChangeKind::Coverage | ChangeKind::Driver | ChangeKind::TargetRemoved)
            | Gate::GrowthInBytes(_)
            | Gate::GrowthInPercent(_)
    )
}
