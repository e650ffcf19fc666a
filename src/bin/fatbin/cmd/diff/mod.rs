//! `diff`: what changed between two builds, starting with what breaks users.

mod build;
mod kernels;
mod report;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use fatbinkit::{Gpu, Outcome};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::context::{Context, ExitStatus};
use crate::options::parse_size;
use crate::output::Record;
use crate::reach::{self, Reach};
use build::{Build, Library};

/// Compare the device code of two builds
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin diff pkg-1.0.whl pkg-1.1.whl\n  fatbin diff old.so new.so --fail-on coverage,driver,spills,size=5% --format markdown"
)]
pub struct Options {
    /// A file, directory or archive
    old: PathBuf,
    /// The same, from the newer build
    new: PathBuf,
    /// Exit 1 only if one of these got worse: coverage, driver, targets, kernels, spills, stack, registers,
    /// occupancy, size=5% or size=10MB [default: on any difference]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = Gate::parse)]
    fail_on: Vec<Gate>,
}

#[derive(Clone, Copy)]
enum Gate {
    Worse(What),
    GrowthInPercent(f64),
    GrowthInBytes(u64),
}

impl Gate {
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        if let Some(limit) = text.strip_prefix("size=") {
            let Some(percent) = limit.strip_suffix('%') else {
                return parse_size(limit).map(Self::GrowthInBytes);
            };
            return percent
                .trim()
                .parse()
                .ok()
                .filter(|percent: &f64| percent.is_finite())
                .map(Self::GrowthInPercent)
                .context("expected size=5%");
        }
        Ok(Self::Worse(match &*text {
            "coverage" => What::Coverage,
            "driver" => What::Driver,
            "targets" => What::TargetRemoved,
            "kernels" => What::KernelRemoved,
            "spills" => What::Spills,
            "stack" => What::Stack,
            "registers" => What::Registers,
            "occupancy" => What::Occupancy,
            "size" => return Ok(Self::GrowthInBytes(0)),
            _ => {
                bail!(
                    "expected coverage, driver, targets, kernels, spills, stack, registers, occupancy or size=LIMIT"
                )
            }
        }))
    }

    fn is_tripped(self, changes: &[Change], [old, new]: [u64; 2]) -> bool {
        match self {
            Self::Worse(what) => changes
                .iter()
                .any(|change| change.what == what && change.worse),
            Self::GrowthInPercent(percent) => new as f64 > old as f64 * (1.0 + percent / 100.0),
            Self::GrowthInBytes(bytes) => new.saturating_sub(old) > bytes,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Whether every image unpacks to the same bytes, and the same GPUs and drivers run them.
    same: bool,
    /// In the order of `what`, and worst first within each.
    changes: Vec<Change>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum What {
    Coverage,
    Driver,
    FileRemoved,
    FileAdded,
    TargetRemoved,
    TargetAdded,
    Compression,
    Size,
    KernelRemoved,
    KernelAdded,
    KernelChanged,
    Spills,
    Occupancy,
    Stack,
    Registers,
    Code,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    what: What,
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
    #[serde(skip)]
    weight: u64,
    #[serde(skip)]
    gpu: Option<Gpu>,
}

impl Record for Change {
    const KEY: &'static str = "changes";
}

impl Change {
    fn new(what: What, name: &str) -> Self {
        let worse = matches!(
            what,
            What::FileRemoved | What::TargetRemoved | What::KernelRemoved
        );
        Self {
            what,
            name: name.into(),
            old: Value::Null,
            new: Value::Null,
            worse,
            file: None,
            arch: None,
            demangled: None,
            weight: 0,
            gpu: None,
        }
    }
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let (old, new) = (Build::read(cx, &options.old), Build::read(cx, &options.new));
    let mut changes = Vec::new();
    compare_reach(&old.reach, &new.reach, None, &mut changes);
    compare_targets(&old, &new, &mut changes);
    let pairs = pair_files(&old, &new);
    for pair in &pairs {
        match *pair {
            (Some(old), Some(new)) => {
                if pairs.len() > 1 {
                    compare_reach(&old.reach, &new.reach, Some(&new.name), &mut changes);
                }
                kernels::compare(old, new, &mut changes);
                let differing = new
                    .code
                    .iter()
                    .filter(|hash| old.code.binary_search(hash).is_err())
                    .count();
                let code = Change {
                    old: json!(old.code.len()),
                    new: json!(new.code.len()),
                    weight: differing as u64,
                    ..Change::new(What::Code, &new.name)
                };
                changes.extend((old.code != new.code).then_some(code));
            }
            (Some(old), None) => changes.push(Change::new(What::FileRemoved, &old.name)),
            (None, new) => changes.extend(new.map(|new| Change::new(What::FileAdded, &new.name))),
        }
    }
    changes.sort_by_key(|change| (change.what, !change.worse, std::cmp::Reverse(change.weight)));
    let same = !cx.has_problems()
        && changes
            .iter()
            .all(|change| matches!(change.what, What::Compression | What::Size));
    let totals = [&old, &new].map(|build| build.sizes.values().sum());
    let fails = if options.fail_on.is_empty() {
        !same
    } else {
        options
            .fail_on
            .iter()
            .any(|gate| gate.is_tripped(&changes, totals))
    };
    let report = Report { same, changes };
    cx.out.report(&report, &report.changes);
    report::print(cx, &report, totals);
    let has_code = !old.libraries.is_empty() || !new.libraries.is_empty();
    Ok((has_code && !fails).into())
}

/// Pairs by whole name, then by base name, then by that without digits; and one file left on each side with each other.
fn pair_files<'a>(
    old: &'a Build,
    new: &'a Build,
) -> Vec<(Option<&'a Library>, Option<&'a Library>)> {
    let base = |name: &str| crate::names::base_name(name).to_owned();
    let is_single = old.libraries.len() == 1 && new.libraries.len() == 1;
    let likenesses: [&dyn Fn(&str) -> String; 4] = [
        &str::to_owned,
        &base,
        &|name| base(name).replace(|c: char| c.is_ascii_digit(), ""),
        &|name| {
            if is_single {
                String::new()
            } else {
                name.into()
            }
        },
    ];
    let (mut olds, mut news): (Vec<_>, Vec<_>) = (
        old.libraries.values().collect(),
        new.libraries.values().collect(),
    );
    let mut pairs = Vec::new();
    for likeness in likenesses {
        let mut alike = std::collections::BTreeMap::<String, (Vec<&Library>, Vec<&Library>)>::new();
        olds.drain(..).for_each(|library| {
            alike
                .entry(likeness(&library.name))
                .or_default()
                .0
                .push(library)
        });
        news.drain(..).for_each(|library| {
            alike
                .entry(likeness(&library.name))
                .or_default()
                .1
                .push(library)
        });
        for (mut old, mut new) in alike.into_values() {
            if let ([only_old], [only_new]) = (&old[..], &new[..]) {
                pairs.push((Some(*only_old), Some(*only_new)));
            } else {
                olds.append(&mut old);
                news.append(&mut new);
            }
        }
    }
    pairs.extend(
        olds.into_iter()
            .map(|old| (Some(old), None))
            .chain(news.into_iter().map(|new| (None, Some(new)))),
    );
    pairs
}

/// With `file`, adds only what the change to the whole build does not already say.
fn compare_reach(old: &Reach, new: &Reach, file: Option<&str>, changes: &mut Vec<Change>) {
    let mut add = |change: Change| {
        let is_said = changes.iter().any(|known| {
            known.file.is_none()
                && (known.what, &known.name, known.worse)
                    == (change.what, &change.name, change.worse)
        });
        if !is_said && (file.is_none() || change.worse) {
            changes.push(Change {
                file: file.map(Into::into),
                ..change
            });
        }
    };
    let mut newer_drivers = Vec::new();
    for gpu in old.gpus().union(&new.gpus()) {
        let (before, after) = (old.verdict(gpu), new.verdict(gpu));
        let word = |verdict: reach::Verdict| {
            if verdict.outcome == Outcome::None && verdict.served > 0 {
                "partial"
            } else {
                verdict.outcome.name()
            }
        };
        // A GPU that was served in part is worse off when more containers leave it out.
        let rank = |verdict: reach::Verdict| {
            (
                verdict.outcome,
                verdict.served == 0,
                if verdict.served == 0 {
                    0
                } else {
                    verdict.total - verdict.served
                },
            )
        };
        if rank(before) != rank(after) {
            let change = Change {
                old: json!(word(before)),
                new: json!(word(after)),
                gpu: Some(gpu.clone()),
                ..Change::new(What::Coverage, &reach::gpu_name(gpu))
            };
            add(Change {
                worse: rank(after) > rank(before),
                ..change
            });
        } else if let Some(floors) = before
            .floor
            .zip(after.floor)
            .filter(|(before, after)| after > before && Some(*after) > new.oldest_driver())
        {
            newer_drivers.push((gpu.clone(), floors));
        }
    }
    let driver = |name: &str,
                  (before, after): (
        fatbinkit::internal::MinDriver,
        fatbinkit::internal::MinDriver,
    )| {
        Change {
            old: json!(before.driver(old.is_for_windows)),
            new: json!(after.driver(new.is_for_windows)),
            worse: after > before,
            ..Change::new(What::Driver, name)
        }
    };
    old.oldest_driver()
        .zip(new.oldest_driver())
        .filter(|(before, after)| before != after)
        .into_iter()
        .for_each(|floors| add(driver("oldest", floors)));
    newer_drivers.into_iter().for_each(|(gpu, floors)| {
        add(Change {
            gpu: Some(gpu.clone()),
            ..driver(&reach::gpu_name(&gpu), floors)
        })
    });
}

fn compare_targets(old: &Build, new: &Build, changes: &mut Vec<Change>) {
    for label @ (kind, target) in old
        .sizes
        .keys()
        .chain(new.sizes.keys())
        .collect::<BTreeSet<_>>()
    {
        let (before, after) = (old.sizes.get(label), new.sizes.get(label));
        let what = match (before, after) {
            (Some(_), None) => What::TargetRemoved,
            (None, _) => What::TargetAdded,
            _ if before == after => continue,
            _ => What::Size,
        };
        let change = Change::new(
            what,
            &target
                .as_ref()
                .map_or(kind.name().into(), |target| kind.label(target)),
        );
        let weight = before
            .zip(after)
            .map_or(0, |(before, after)| before.abs_diff(*after));
        changes.push(Change {
            old: json!(before),
            new: json!(after),
            worse: change.worse || (what == What::Size && after > before),
            weight,
            ..change
        });
    }
    let codecs = |build: &Build| {
        json!(if build.codecs.is_empty() {
            "none".into()
        } else {
            crate::output::text::join_truncated(build.codecs.iter().map(|codec| codec.name()), 9)
        })
    };
    if old.codecs != new.codecs {
        changes.push(Change {
            old: codecs(old),
            new: codecs(new),
            ..Change::new(What::Compression, "compression")
        });
    }
}
