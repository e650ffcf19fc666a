//! The config file: the settings of a check, as people write them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize};
use toml::{Table, Value};

use super::expectation::ExpectTable;
use super::waiver::WaiverTable;
use super::{BaselineUse, Expectation, Options, Waiver, selector};
use crate::arch::ArchList;
use crate::coverage::Scope;
use crate::error::{Error, Result};
use crate::text;

pub(super) const VERSION: i64 = 1;
const FILE_NAME: &str = "fatbin.toml";
const PYPROJECT: &str = "pyproject.toml";
pub(super) const PYPROJECT_TABLE: [&str; 2] = ["tool", "fatbin"];

/// The settings of a check as text, from a config file or from flags. Each field is a key.
///
/// ```
/// use fatbinkit::check::Config;
///
/// let directory = tempfile::tempdir()?;
/// let path = directory.path().join("fatbin.toml");
/// std::fs::write(&path, "arch = [8.0, 9.0]\nmax-size = '2 MB'")?;
///
/// let options = Config::read(&path)?.into_options()?;
/// assert_eq!(options.arch.to_string(), "machine code for 8.0, 9.0");
/// assert_eq!(options.max_size, Some(2_000_000));
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Config {
    /// Architecture lists, or `@FILE`.
    #[serde(deserialize_with = "arch_lists")]
    pub arch: Vec<String>,
    /// A driver's number, or a CUDA version.
    #[serde(deserialize_with = "optional_text")]
    pub driver: Option<String>,
    /// See [`Options::allow_jit`].
    pub allow_jit: bool,
    /// See [`Options::exact`].
    pub exact: bool,
    /// See [`Options::scope`].
    pub scope: Option<Scope>,
    /// See [`Options::allow_empty`].
    pub allow_empty: bool,
    /// See [`Options::verify`].
    pub verify: bool,
    /// See [`Options::excluded`].
    #[serde(deserialize_with = "texts")]
    pub exclude: Vec<String>,
    /// See [`Options::no_kernels`].
    pub no_kernels: bool,
    /// See [`Options::strict`].
    pub strict: bool,
    /// The baseline to accept.
    #[serde(skip_serializing)]
    pub baseline: Option<PathBuf>,
    /// Architecture lists, or `@FILE`.
    #[serde(deserialize_with = "texts")]
    pub forbid: Vec<String>,
    /// See [`Options::no_extra`].
    pub no_extra: bool,
    /// See [`Options::no_debug`].
    pub no_debug: bool,
    /// A size, such as `500MB`.
    #[serde(deserialize_with = "optional_text")]
    pub max_size: Option<String>,
    /// See [`Options::max_registers`].
    pub max_registers: Option<u32>,
    /// A size, such as `1k`.
    #[serde(deserialize_with = "optional_text")]
    pub max_stack: Option<String>,
    /// See [`Options::no_spills`].
    pub no_spills: bool,
    /// See [`Options::required_symbols`].
    #[serde(deserialize_with = "texts", alias = "require-symbols")]
    pub require_symbol: Vec<String>,
    /// See [`Options::required_kernels`].
    #[serde(deserialize_with = "texts", alias = "require-kernels")]
    pub require_kernel: Vec<String>,
    /// See [`Options::required_instructions`].
    #[serde(deserialize_with = "texts", alias = "require-instructions")]
    pub require_instruction: Vec<String>,
    /// The `[[expect]]` tables.
    #[serde(deserialize_with = "expectations", skip_serializing)]
    pub expect: Vec<Expectation>,
    /// The `[[waiver]]` tables.
    #[serde(deserialize_with = "waivers", alias = "waivers", skip_serializing)]
    pub waiver: Vec<Waiver>,
}

impl Config {
    /// The config of the project that `directory` is in: the nearest `fatbin.toml`, or
    /// `pyproject.toml` with a `[tool.fatbin]`. The search ends at the top of a Git repository.
    pub fn find(directory: &Path) -> Result<Option<PathBuf>> {
        for directory in directory.ancestors() {
            for name in [FILE_NAME, PYPROJECT] {
                let path = directory.join(name);
                if path.is_file() && Self::read_if_any(&path)?.is_some() {
                    return Ok(Some(path));
                }
            }
            if directory.join(".git").exists() {
                break;
            }
        }
        Ok(None)
    }

    /// Reads a TOML file, or the `[tool.fatbin]` of a `pyproject.toml`. Paths in it count from its
    /// own directory.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_if_any(path)?
            .ok_or_else(|| Error::invalid("has no [tool.fatbin] table").in_path(path))
    }

    /// `None` for a `pyproject.toml` that says nothing about fatbin.
    pub(super) fn read_if_any(path: &Path) -> Result<Option<Self>> {
        let in_file = |error: Error| error.in_path(path);
        let mut table = parse_table(&text::read_file(path)?).map_err(in_file)?;
        if is_pyproject(path) {
            for name in PYPROJECT_TABLE {
                match table.remove(name) {
                    Some(Value::Table(inner)) => table = inner,
                    _ => return Ok(None),
                }
            }
        }
        let mut config = Self::from_table(table).map_err(in_file)?;
        let directory = path.parent().unwrap_or(Path::new(""));
        config.baseline = config.baseline.map(|baseline| directory.join(baseline));
        for list in config.arch.iter_mut().chain(&mut config.forbid) {
            if let Some(file) = list.strip_prefix('@') {
                *list = format!("@{}", directory.join(file).display());
            }
        }
        Ok(Some(config))
    }

    fn from_table(table: Table) -> Result<Self> {
        let mut table = normalize_table(table)?;
        match table.remove("version") {
            None | Some(Value::Integer(VERSION)) => {}
            Some(Value::String(quoted)) if quoted.trim().parse() == Ok(VERSION) => {}
            Some(other) => {
                return Err(Error::unsupported(format!(
                    "the config has version {other}, and this fatbin reads version {VERSION}"
                )));
            }
        }
        table.try_into().map_err(|error: toml::de::Error| {
            Error::invalid(error.to_string().trim().replace('\n', " "))
        })
    }

    /// These settings, with `overrides` in their place where it has any.
    ///
    /// Excluded files, forbidden labels, required names, expectations and waivers add up.
    #[must_use]
    pub fn overridden_by(self, overrides: Self) -> Self {
        Self {
            arch: if overrides.arch.is_empty() {
                self.arch
            } else {
                overrides.arch
            },
            driver: overrides.driver.or(self.driver),
            allow_jit: overrides.allow_jit || self.allow_jit,
            exact: overrides.exact || self.exact,
            scope: overrides.scope.or(self.scope),
            allow_empty: overrides.allow_empty || self.allow_empty,
            verify: overrides.verify || self.verify,
            exclude: without_repeats(overrides.exclude, self.exclude),
            no_kernels: overrides.no_kernels || self.no_kernels,
            strict: overrides.strict || self.strict,
            baseline: overrides.baseline.or(self.baseline),
            forbid: without_repeats(overrides.forbid, self.forbid),
            no_extra: overrides.no_extra || self.no_extra,
            no_debug: overrides.no_debug || self.no_debug,
            max_size: overrides.max_size.or(self.max_size),
            max_registers: overrides.max_registers.or(self.max_registers),
            max_stack: overrides.max_stack.or(self.max_stack),
            no_spills: overrides.no_spills || self.no_spills,
            require_symbol: without_repeats(overrides.require_symbol, self.require_symbol),
            require_kernel: without_repeats(overrides.require_kernel, self.require_kernel),
            require_instruction: without_repeats(
                overrides.require_instruction,
                self.require_instruction,
            ),
            expect: [overrides.expect, self.expect].concat(),
            waiver: [overrides.waiver, self.waiver].concat(),
        }
    }

    /// Parses the lists, the driver and the sizes.
    pub fn into_options(self) -> Result<Options> {
        Ok(Options {
            arch: parse_lists(&self.arch)?,
            driver: parse_setting("driver", self.driver, str::parse)?,
            allow_jit: self.allow_jit,
            exact: self.exact,
            scope: self.scope.unwrap_or_default(),
            allow_empty: self.allow_empty,
            verify: self.verify,
            excluded: selector::parse_all(&self.exclude)?,
            no_kernels: self.no_kernels,
            strict: self.strict,
            expectations: self.expect,
            forbid: parse_lists(&self.forbid)?,
            no_extra: self.no_extra,
            no_debug: self.no_debug,
            max_size: parse_setting("max-size", self.max_size, text::parse_size)?,
            max_registers: self.max_registers,
            max_stack: parse_setting("max-stack", self.max_stack, text::parse_size)?,
            no_spills: self.no_spills,
            required_symbols: self.require_symbol,
            required_kernels: selector::parse_all(&self.require_kernel)?,
            required_instructions: selector::parse_all(&self.require_instruction)?,
            waivers: self.waiver,
            baseline: self.baseline.map_or(BaselineUse::None, BaselineUse::Accept),
        })
    }
}

pub(super) fn without_repeats(mut first: Vec<String>, second: Vec<String>) -> Vec<String> {
    for text in second {
        if !first.contains(&text) {
            first.push(text);
        }
    }
    first
}

pub(super) fn is_pyproject(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == PYPROJECT)
}

fn parse_table(text: &str) -> Result<Table> {
    text.parse().map_err(|error| syntax_error(text, &error))
}

pub(super) fn parse_lists(lists: &[String]) -> Result<ArchList> {
    if lists.is_empty() {
        return Ok(ArchList::default());
    }
    ArchList::join(lists)?.parse()
}

fn parse_setting<T>(
    key: &str,
    text: Option<String>,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    let Some(text) = text else {
        return Ok(None);
    };
    parse(&text)
        .map(Some)
        .map_err(|error| error.about(&format!("{key} '{text}':")))
}

fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let position = error.span().map_or(0, |span| span.start);
    let line = 1 + text
        .bytes()
        .take(position)
        .filter(|&byte| byte == b'\n')
        .count();
    Error::invalid(format!("line {line}: {}", error.message()))
}

/// Lets keys and the names of modes be written in any letter case, and with `_` for `-`.
fn normalize_table(table: Table) -> Result<Table> {
    let mut normalized = Table::new();
    for (key, value) in table {
        let key = normalize_word(&key);
        let value = match value {
            Value::String(mode) if key == "rule" || key == "scope" => normalize_word(&mode).into(),
            other => normalize_value(other)?,
        };
        if normalized.insert(key.clone(), value).is_some() {
            return Err(Error::invalid(format!("`{key}` is set twice")));
        }
    }
    Ok(normalized)
}

fn normalize_value(value: Value) -> Result<Value> {
    Ok(match value {
        Value::Table(table) => normalize_table(table)?.into(),
        Value::Array(values) => Value::Array(
            values
                .into_iter()
                .map(normalize_value)
                .collect::<Result<_>>()?,
        ),
        other => other,
    })
}

pub(super) fn normalize_word(word: &str) -> String {
    word.trim().to_lowercase().replace('_', "-")
}

/// People leave the quotes off numbers.
fn scalar_text<E: serde::de::Error>(value: Value) -> std::result::Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        // A compute capability has one decimal. A driver's 550.50 would lose its last zero.
        Value::Float(number) if number < 100.0 => Ok(format!("{number:?}")),
        _ => Err(E::custom("expected a string in quotes")),
    }
}

type Parsed<'de, T, D> = std::result::Result<T, <D as Deserializer<'de>>::Error>;

fn optional_text<'de, D: Deserializer<'de>>(deserializer: D) -> Parsed<'de, Option<String>, D> {
    scalar_text(Value::deserialize(deserializer)?).map(Some)
}

/// One value, or an array of them.
fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Parsed<'de, Vec<String>, D> {
    match Value::deserialize(deserializer)? {
        Value::Array(values) => values.into_iter().map(scalar_text).collect(),
        value => Ok(vec![scalar_text(value)?]),
    }
}

/// An empty array must not read as a missing key, which checks no GPU, or waives every one.
pub(super) fn arch_lists<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Parsed<'de, Vec<String>, D> {
    let lists = texts(deserializer)?;
    if lists.is_empty() {
        return Err(serde::de::Error::custom("the list of GPUs is empty"));
    }
    Ok(lists)
}

/// An empty array must not read as a missing key, which matches everything.
pub(super) fn globs<'de, D: Deserializer<'de>>(deserializer: D) -> Parsed<'de, Vec<String>, D> {
    let globs = texts(deserializer)?;
    if globs.is_empty() {
        return Err(serde::de::Error::custom("the list of globs is empty"));
    }
    Ok(globs)
}

fn expectations<'de, D: Deserializer<'de>>(deserializer: D) -> Parsed<'de, Vec<Expectation>, D> {
    let mut expectations = Vec::new();
    for table in Vec::<ExpectTable>::deserialize(deserializer)? {
        expectations.push(Expectation::from_table(&table).map_err(serde::de::Error::custom)?);
    }
    Ok(expectations)
}

fn waivers<'de, D: Deserializer<'de>>(deserializer: D) -> Parsed<'de, Vec<Waiver>, D> {
    let mut waivers = Vec::new();
    for table in Vec::<WaiverTable>::deserialize(deserializer)? {
        waivers.push(Waiver::from_table(table).map_err(serde::de::Error::custom)?);
    }
    Ok(waivers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config> {
        Config::from_table(parse_table(text)?)
    }

    fn refusal(text: &str) -> String {
        parse(text).unwrap_err().to_string()
    }

    #[test]
    fn keys_may_have_any_case_and_underscores() {
        let config = parse("Scope = 'File'\nALLOW_JIT = true").unwrap();
        assert_eq!((config.scope, config.allow_jit), (Some(Scope::File), true));
    }

    #[test]
    fn a_key_in_two_spellings_is_set_twice() {
        assert!(refusal("allow-jit = true\nallow_jit = false").contains("set twice"));
    }

    #[test]
    fn a_driver_that_would_lose_a_zero_needs_quotes() {
        assert!(refusal("driver = 550.50").contains("quotes"));
    }

    #[test]
    fn a_later_version_is_refused() {
        assert!(refusal("version = 2").contains("version 2"));
    }

    #[test]
    fn a_waiver_needs_a_reason_and_a_glob() {
        assert!(refusal("[[waiver]]\nfile = '*'").contains("reason"));
        assert!(refusal("[[waiver]]\nreason = 'all'").contains("needs a file, source or kernel"));
    }
}
