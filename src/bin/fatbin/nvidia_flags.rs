//! The command-line rules that NVIDIA's programs share: `-short` and `--long`, `=` or a space, and options files.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// Gives the text of an options file.
pub type ReadFile = fn(&Path) -> Result<String>;

pub struct Flag {
    pub long: &'static str,
    pub short: &'static str,
    /// What its value is called; empty for a switch.
    pub value: &'static str,
    pub help: &'static str,
}

pub const fn flag(
    long: &'static str,
    short: &'static str,
    value: &'static str,
    help: &'static str,
) -> Flag {
    Flag {
        long,
        short,
        value,
        help,
    }
}

pub const COMMON: &[Flag] = &[
    flag(
        "options-file",
        "optf",
        "FILE,...",
        "Read more options from these files",
    ),
    flag("version", "V", "", "Print the version"),
    flag("help", "h", "", "Print this help"),
];

#[derive(Default)]
pub struct Arguments {
    /// By long name, in order.
    given: Vec<(&'static str, String)>,
    pub files: Vec<OsString>,
}

impl Arguments {
    pub fn parse(words: &[OsString], flags: &[Flag], read_file: ReadFile) -> Result<Self> {
        let mut arguments = Self::default();
        arguments.read(words, flags, read_file, 0)?;
        Ok(arguments)
    }

    fn read(
        &mut self,
        words: &[OsString],
        flags: &[Flag],
        read_file: ReadFile,
        depth: usize,
    ) -> Result<()> {
        ensure!(depth < 16, "Options files are nested too deeply");
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let Some(text) = word
                .to_str()
                .filter(|text| text.starts_with('-') && text.len() > 1)
            else {
                self.files.push(word.clone());
                continue;
            };
            let (name, attached) = text
                .split_once('=')
                .map_or((text, None), |(name, value)| (name, Some(value.to_owned())));
            let is_named = |flag: &&Flag| {
                name.strip_prefix("--") == Some(flag.long) || name[1..] == *flag.short
            };
            let Some(flag) = flags.iter().chain(COMMON).find(is_named) else {
                bail!("Unknown option '{name}'")
            };
            let value = match attached {
                None if !flag.value.is_empty() => words
                    .next()
                    .with_context(|| format!("argument expected after '{name}'"))?
                    .to_string_lossy()
                    .into_owned(),
                attached => attached.unwrap_or_default(),
            };
            if flag.long == "options-file" {
                for path in value.split(',') {
                    let text = read_file(path.as_ref())
                        .with_context(|| format!("Could not open options file '{path}'"))?;
                    self.read(&split_words(&text), flags, read_file, depth + 1)?;
                }
            }
            self.given.push((flag.long, value));
        }
        Ok(())
    }

    pub fn values(&self, long: &str) -> impl Iterator<Item = &str> {
        self.given
            .iter()
            .filter(move |(name, _)| *name == long)
            .map(|(_, value)| value.as_str())
    }

    pub fn value(&self, long: &str) -> Option<&str> {
        self.values(long).last()
    }

    /// The values of a flag that takes a list.
    pub fn list(&self, long: &str) -> Vec<&str> {
        self.values(long).flat_map(|list| list.split(',')).collect()
    }

    pub fn has(&self, long: &str) -> bool {
        self.value(long).is_some_and(|value| value != "false")
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty() && self.files.is_empty()
    }
}

/// Splits at white space, except between double quotes.
fn split_words(text: &str) -> Vec<OsString> {
    let mut is_quoted = false;
    let words = text.split(|c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    words
        .filter(|word| !word.is_empty())
        .map(|word| word.replace('"', "").into())
        .collect()
}
