//! Putting a description into a TOML file, and leaving the rest of that file as it is.

use std::fmt;
use std::path::Path;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value};

use super::{Entry, globs};
use crate::arch::ArchList;
use crate::check::config::{self, PYPROJECT_TABLE};
use crate::check::waiver::RECORDED_REASON;
use crate::check::{Config, Waiver};
use crate::error::{Error, Result};
use crate::text;

const WIDEST_LINE: usize = 100;
const INDENT: &str = "    ";
const EXPLANATION: &str = "
# What an expectation matches must exist. It is judged against its own `arch` if it has one, and a
# source file's list goes before its file's.
";

pub(super) struct Document {
    toml: DocumentMut,
    is_pyproject: bool,
    /// What the file says before it is changed.
    pub stored: Config,
}

impl Document {
    /// A file that exists must be a config, so that nothing else is ever written over.
    pub fn open(path: &Path) -> Result<Self> {
        let mut document = Self {
            toml: DocumentMut::new(),
            is_pyproject: config::is_pyproject(path),
            stored: Config::default(),
        };
        if path.is_file() {
            document.stored = Config::read_if_any(path)?.unwrap_or_default();
            document.toml = text::read_file(path)?
                .parse()
                .map_err(|error| Error::invalid(format!("{error}")).in_path(path))?;
        }
        if document.is_pyproject && document.place_in_pyproject().is_none() {
            let message = "has its settings in an inline table, which cannot be added to";
            return Err(Error::unsupported(message).in_path(path));
        }
        Ok(document)
    }

    fn place_in_pyproject(&mut self) -> Option<&mut Table> {
        let mut table = self.toml.as_table_mut();
        for name in PYPROJECT_TABLE {
            let mut new_table = Table::new();
            new_table.set_implicit(true);
            table = table
                .entry(name)
                .or_insert(new_table.into())
                .as_table_mut()?;
        }
        Some(table)
    }

    fn settings(&mut self) -> &mut Table {
        if self.is_pyproject {
            self.place_in_pyproject()
                .expect("it was there when the file was opened")
        } else {
            self.toml.as_table_mut()
        }
    }

    /// Takes out a key, however the file spells it.
    fn remove(&mut self, names: &[&str]) -> Option<Item> {
        let settings = self.settings();
        let is_named = |key: &str| names.contains(&config::normalize_word(key).as_str());
        let key = settings.iter().find(|(key, _)| is_named(key))?.0.to_owned();
        settings.remove(&key)
    }

    /// Sets each key in which `config` differs from the file.
    pub fn set_settings(&mut self, config: &Config) -> Result<()> {
        let stored = settings_of(&self.stored).unwrap_or_default();
        let settings = self.settings();
        if !settings
            .iter()
            .any(|(key, _)| config::normalize_word(key) == "version")
        {
            settings.insert("version", toml_edit::value(config::VERSION));
        }
        for (key, value) in settings_of(config)? {
            if stored.get(&key) != Some(&value) {
                let value: Value = value.to_string().parse().expect("toml wrote it");
                match self.settings().get_mut(&key) {
                    Some(item) => *item = value.into(),
                    None => {
                        self.remove(&[&key, &format!("{key}s")]);
                        self.settings().insert(&key, value.into());
                    }
                }
            }
        }
        Ok(())
    }

    pub fn set_expectations(&mut self, entries: &[Entry]) {
        self.remove(&["expect"]);
        let mut tables: ArrayOfTables = entries.iter().map(table_of).collect();
        if let Some(first) = tables.get_mut(0) {
            first.decor_mut().set_prefix(EXPLANATION);
        }
        self.settings().insert("expect", tables.into());
    }

    /// Keeps the waivers that people wrote in the file, and adds those in effect that it lacks.
    pub fn set_waivers(&mut self, in_effect: &[Waiver], recorded: &[Entry]) {
        let mut tables = self
            .remove(&["waiver", "waivers"])
            .and_then(|item| item.into_array_of_tables().ok())
            .unwrap_or_default();
        tables.retain(|table| table.get("reason").and_then(Item::as_str) != Some(RECORDED_REASON));

        let stored = self
            .stored
            .waiver
            .iter()
            .filter(|waiver| !waiver.is_recorded());
        let stored: Vec<_> = stored.map(entry_of).collect();
        let added = in_effect
            .iter()
            .map(entry_of)
            .filter(|entry| !stored.contains(entry));
        tables.extend(added.map(|entry| table_of(&entry)));
        tables.extend(recorded.iter().map(table_of));
        self.settings().insert("waiver", tables.into());
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.toml.fmt(f)
    }
}

/// The keys that are not at their default, with the list of GPUs in one spelling.
fn settings_of(config: &Config) -> Result<toml::Table> {
    let mut config = config.clone();
    let requirements = config::parse_lists(&config.arch)?.requirements();
    config.forbid = vec![ArchList::join(&config.forbid)?];
    config.forbid.retain(|list| !list.is_empty());

    let mut settings =
        toml::Table::try_from(config).map_err(|error| Error::invalid(error.to_string()))?;
    settings.insert("arch".into(), globs::spell_list(&requirements).into());
    settings
        .retain(|_, value| value.as_bool() != Some(false) && value.as_array() != Some(&Vec::new()));
    Ok(settings)
}

fn entry_of(waiver: &Waiver) -> Entry {
    let selector = &waiver.selector;
    Entry {
        files: selector.files.iter().map(ToString::to_string).collect(),
        sources: selector.sources.iter().map(ToString::to_string).collect(),
        kernels: selector.kernels.iter().map(ToString::to_string).collect(),
        arch: waiver.archs.join(" "),
        rule: waiver.rule.map(|rule| rule.to_string()).unwrap_or_default(),
        reason: waiver.reason.clone(),
    }
}

fn table_of(entry: &Entry) -> Table {
    let mut table = Table::new();
    for (key, globs) in [
        ("file", &entry.files),
        ("source", &entry.sources),
        ("kernel", &entry.kernels),
    ] {
        match &globs[..] {
            [] => {}
            [only] => table[key] = only.into(),
            several => table[key] = wrapped_array(key, several).into(),
        }
    }
    for (key, text) in [
        ("arch", &entry.arch),
        ("rule", &entry.rule),
        ("reason", &entry.reason),
    ] {
        if !text.is_empty() {
            table[key] = text.into();
        }
    }
    table
}

fn wrapped_array(key: &str, texts: &[String]) -> Array {
    let mut array = Array::new();
    let mut column = key.len() + " = [".len();
    for text in texts {
        let width = text.len() + r#""", "#.len();
        let mut before = " ".to_owned();
        if array.is_empty() {
            before.clear();
        } else if column + width > WIDEST_LINE {
            before = format!("\n{INDENT}");
            column = INDENT.len();
        }
        column += width;
        array.push_formatted(Value::from(text).decorated(before, ""));
    }
    array
}
