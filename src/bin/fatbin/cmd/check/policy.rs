//! What `check` demands: flags and the config file, merged and validated once.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fatbinkit::Driver;
use fatbinkit::internal::Requirement;
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

use super::accept::Waiver;
use crate::options::{ArchList, Labels, parse_size, read_text};

const CONFIG_VERSION: i64 = 1;

/// Each setting is both a flag and a key of the config file.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The architecture list, as the build spells it, or @FILE
    #[arg(
        long,
        value_name = "LIST",
        allow_hyphen_values = true,
        help_heading = "Coverage"
    )]
    #[serde(deserialize_with = "texts")]
    arch: Vec<String>,
    /// Let PTX meet a requirement for machine code
    #[arg(long, help_heading = "Coverage")]
    allow_jit: bool,
    /// Demand images with exactly the listed labels
    #[arg(long, help_heading = "Coverage")]
    exact: bool,
    /// The oldest driver (535.104.05, 535) or CUDA version (12.2) that must load it
    #[arg(long, value_name = "VERSION", help_heading = "Coverage")]
    #[serde(deserialize_with = "text")]
    driver: Option<String>,
    /// With `file`, one container that meets a requirement is enough for its file [default: container]
    #[arg(long, ignore_case = true, value_parser = ["container", "file"], help_heading = "Coverage")]
    scope: Option<String>,
    /// Pass when there is no device code at all
    #[arg(long, help_heading = "Coverage")]
    allow_empty: bool,
    /// Decode every image, and compare it with its header
    #[arg(long, help_heading = "Coverage")]
    verify: bool,
    /// Accept the failures recorded in this file
    #[arg(long, value_name = "FILE", help_heading = "Coverage")]
    baseline: Option<PathBuf>,
    /// Fail on images with these labels
    #[arg(
        long,
        value_name = "LIST",
        allow_hyphen_values = true,
        help_heading = "Other rules"
    )]
    #[serde(deserialize_with = "texts")]
    forbid: Vec<String>,
    /// Fail on images that no requirement names or needs
    #[arg(long, help_heading = "Other rules")]
    no_extra: bool,
    /// Fail on device code built for debugging (-G)
    #[arg(long, help_heading = "Other rules")]
    no_debug: bool,
    /// Fail when the device code stored under one path is larger
    #[arg(long, value_name = "SIZE", help_heading = "Other rules")]
    #[serde(deserialize_with = "text")]
    max_size: Option<String>,
    /// Fail on kernels that use more registers
    #[arg(long, value_name = "N", help_heading = "Other rules")]
    max_registers: Option<u32>,
    /// Fail on kernels that use more stack
    #[arg(long, value_name = "SIZE", help_heading = "Other rules")]
    #[serde(deserialize_with = "text")]
    max_stack: Option<String>,
    /// Fail on code that spills registers
    #[arg(long, help_heading = "Other rules")]
    no_spills: bool,
    /// Fail unless each requirement is served by an image that defines this variable or kernel
    #[arg(long, value_name = "NAME", help_heading = "Other rules")]
    #[serde(deserialize_with = "texts", alias = "require-symbols")]
    require_symbol: Vec<String>,
    #[arg(skip)]
    #[serde(alias = "waivers")]
    waiver: Vec<Waiver>,
}

fn scalar(value: Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        // A compute capability has one decimal. A driver's 550.50 would lose its last zero.
        Value::Float(number) if number < 100.0 => Ok(format!("{number:?}")),
        _ => Err("expected a string in quotes"),
    }
}

fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    scalar(Value::deserialize(deserializer)?)
        .map(Some)
        .map_err(serde::de::Error::custom)
}

pub(super) fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let values = match Value::deserialize(deserializer)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    values
        .into_iter()
        .map(scalar)
        .collect::<Result<_, _>>()
        .map_err(serde::de::Error::custom)
}

/// Lets keys be written in any letter case, and with `_` for `-`.
fn normalize(value: Value) -> Result<Value> {
    Ok(match value {
        Value::Table(table) => {
            let mut normalized = Table::new();
            for (key, value) in table {
                let key = key.trim().to_lowercase().replace('_', "-");
                let value = match value {
                    Value::String(word) if matches!(&*key, "rule" | "scope") => {
                        word.trim().to_lowercase().replace('_', "-").into()
                    }
                    value => normalize(value)?,
                };
                ensure!(
                    normalized.insert(key.clone(), value).is_none(),
                    "`{key}` is set twice"
                );
            }
            normalized.into()
        }
        Value::Array(values) => {
            Value::Array(values.into_iter().map(normalize).collect::<Result<_>>()?)
        }
        value => value,
    })
}

impl Settings {
    fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let parse = || -> Result<Self> {
            let table = text.parse::<Table>().map_err(|error| {
                let line = error.span().map_or(1, |span| {
                    text[..span.start.min(text.len())].matches('\n').count() + 1
                });
                anyhow::anyhow!("line {line}: {}", error.message())
            })?;
            let Value::Table(mut table) = normalize(table.into())? else {
                bail!("expected a table")
            };
            match table.remove("version") {
                None | Some(Value::Integer(CONFIG_VERSION)) => {}
                Some(Value::String(quoted)) if quoted.trim().parse() == Ok(CONFIG_VERSION) => {}
                Some(other) => {
                    bail!("it has version {other}, and this fatbin reads version {CONFIG_VERSION}")
                }
            }
            let mut settings: Self = table.try_into().map_err(|error| {
                anyhow::anyhow!("{}", error.to_string().trim().replace('\n', " "))
            })?;
            ensure!(
                matches!(settings.scope.as_deref(), None | Some("container" | "file")),
                "`scope` must be \"container\" or \"file\""
            );
            settings.waiver.iter_mut().try_for_each(Waiver::prepare)?;
            // Paths in the file count from where it is.
            let beside = |other: &Path| path.parent().unwrap_or(Path::new("")).join(other);
            settings.baseline = settings.baseline.as_deref().map(beside);
            for list in settings.arch.iter_mut().chain(&mut settings.forbid) {
                *list = list.strip_prefix('@').map_or(list.clone(), |file| {
                    format!("@{}", beside(file.as_ref()).display())
                });
            }
            Ok(settings)
        };
        parse().with_context(|| path.display().to_string())
    }
}

pub struct Policy {
    pub requirements: Vec<Requirement>,
    pub driver: Option<Driver>,
    pub allow_jit: bool,
    pub exact: bool,
    pub is_by_file: bool,
    pub allow_empty: bool,
    pub verify: bool,
    pub baseline: Option<PathBuf>,
    pub forbidden: Labels,
    pub no_extra: bool,
    pub no_debug: bool,
    pub max_size: Option<u64>,
    pub max_registers: Option<u32>,
    pub max_stack: Option<u64>,
    pub no_spills: bool,
    pub required_symbols: Vec<String>,
    pub waivers: Vec<Waiver>,
}

impl Policy {
    pub fn new(flags: Settings, config: Option<&Path>) -> Result<Self> {
        let file = config.map(Settings::read).transpose()?.unwrap_or_default();
        let arch = if flags.arch.is_empty() {
            file.arch
        } else {
            flags.arch
        };
        let list = (!arch.is_empty())
            .then(|| ArchList::new(&arch))
            .transpose()?;
        let size = |text: Option<String>, name: &str| {
            text.map(|text| parse_size(&text).with_context(|| format!("{name} '{text}'")))
                .transpose()
        };
        let driver = flags
            .driver
            .or(file.driver)
            .map(|text| {
                text.parse::<Driver>()
                    .with_context(|| format!("driver '{text}'"))
            })
            .transpose()?;
        let policy = Self {
            requirements: list
                .as_ref()
                .map(ArchList::requirements)
                .transpose()?
                .unwrap_or_default(),
            driver: driver.or(list.and_then(|list| list.native_driver)),
            allow_jit: flags.allow_jit || file.allow_jit,
            exact: flags.exact || file.exact,
            is_by_file: flags
                .scope
                .or(file.scope)
                .is_some_and(|scope| scope.eq_ignore_ascii_case("file")),
            allow_empty: flags.allow_empty || file.allow_empty,
            verify: flags.verify || file.verify,
            baseline: flags.baseline.or(file.baseline),
            forbidden: Labels::new(&[flags.forbid, file.forbid].concat())?,
            no_extra: flags.no_extra || file.no_extra,
            no_debug: flags.no_debug || file.no_debug,
            max_size: size(flags.max_size.or(file.max_size), "max-size")?,
            max_registers: flags.max_registers.or(file.max_registers),
            max_stack: size(flags.max_stack.or(file.max_stack), "max-stack")?,
            no_spills: flags.no_spills || file.no_spills,
            required_symbols: [flags.require_symbol, file.require_symbol].concat(),
            waivers: file.waiver,
        };
        let has_other_rule = policy.reads_modules()
            || policy.no_debug
            || policy.verify
            || policy.max_size.is_some()
            || !policy.forbidden.is_empty();
        let needs_list =
            !has_other_rule || policy.no_extra || policy.exact || policy.driver.is_some();
        ensure!(
            !needs_list || !policy.requirements.is_empty(),
            "say which GPUs to check for: give --arch, or `arch` in the config file"
        );
        Ok(policy)
    }

    pub fn limits_resources(&self) -> bool {
        self.max_registers.is_some() || self.max_stack.is_some() || self.no_spills
    }

    pub fn reads_modules(&self) -> bool {
        self.limits_resources() || !self.required_symbols.is_empty()
    }
}
