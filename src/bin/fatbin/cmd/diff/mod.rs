//! `fatbin diff`.

mod screen;

use std::path::PathBuf;

use anyhow::{Result, bail};
use fatbinkit::diff::{self, ChangeKind, Gate};
use fatbinkit::text::parse_size;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::Value;

use crate::console::{Console, ExitStatus};
use crate::render::{Record, units};

/// Compare the device code of two builds
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fatbin diff pkg-1.0.whl pkg-1.1.whl
  fatbin diff old.so new.so --fail-on coverage,driver,spills,size=5% --format markdown")]
pub struct Args {
    /// A file, directory or archive
    old: PathBuf,
    /// The same, from the newer build
    new: PathBuf,
    /// Exit 1 only if one of these got worse: coverage, driver, targets, kernels, bodies, spills,
    /// stack, registers, occupancy, size=5% or size=10MB [default: on any difference]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_gate)]
    fail_on: Vec<Gate>,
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
        "size" => return Ok(Gate::GrowthInBytes(0)),
        _ => bail!(
            "expected coverage, driver, targets, kernels, bodies, spills, stack, registers, \
             occupancy or size=LIMIT"
        ),
    }))
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Whether every image unpacks to the same bytes, and the same GPUs and drivers run them.
    same: bool,
    /// In the order of `what`, and worst first within each.
    changes: Vec<Change>,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    #[schemars(schema_with = "kind_schema")]
    what: &'static str,
    /// The GPU, target, file or mangled kernel name.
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
}

impl Record for Change {
    const KEY: &'static str = "changes";
}

fn kind_schema(_: &mut SchemaGenerator) -> Schema {
    let names: Vec<_> = ChangeKind::ALL.iter().map(|kind| kind.name()).collect();
    json_schema!({ "type": "string", "enum": names })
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
    let report = diff::diff(&console.session, &args.old, &args.new);
    console.note_reading(&report.reading);

    if console.out.is_data() {
        let data = Report {
            same: report.is_same(),
            changes: report.changes.iter().map(Change::from).collect(),
        };
        console.print_report(&data, &data.changes)?;
    } else {
        screen::print(console, &report);
    }

    let passes = if args.fail_on.is_empty() {
        report.is_same()
    } else {
        !args.fail_on.iter().any(|&gate| report.trips(gate))
    };
    Ok((passes && report.reading.has_device_code()).into())
}
