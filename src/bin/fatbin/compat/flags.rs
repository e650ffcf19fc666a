//! The command-line rules that NVIDIA's programs share: `-short` and `--long`, `=` or a space, and
//! options files.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// Gives the text of an options file.
type ReadFile = fn(&Path) -> Result<String, fatbinkit::Error>;

const DEEPEST_NESTING: usize = 16;

pub struct Flag {
    pub long: &'static str,
    pub short: &'static str,
    /// What its value is called; empty for a switch.
    pub value: &'static str,
    pub help: &'static str,
}

impl Flag {
    fn is_named(&self, name: &str) -> bool {
        name.strip_prefix("--") == Some(self.long) || name.strip_prefix('-') == Some(self.short)
    }
}

/// A flag without `help` is left out of the help.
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
    pub fn parse(words: &[OsString], flags: &[Flag]) -> Result<Self> {
        Self::parse_with(words, flags, fatbinkit::text::read_file)
    }

    pub fn parse_with(words: &[OsString], flags: &[Flag], read_file: ReadFile) -> Result<Self> {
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
        ensure!(
            depth < DEEPEST_NESTING,
            "Options files are nested too deeply"
        );
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let Some(text) = word
                .to_str()
                .filter(|text| text.starts_with('-') && *text != "-")
            else {
                self.files.push(word.clone());
                continue;
            };
            let (name, attached) = match text.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (text, None),
            };
            let Some(flag) = flags.iter().chain(COMMON).find(|flag| flag.is_named(name)) else {
                bail!("Unknown option '{name}'");
            };
            let value = match attached {
                Some(value) => value.to_owned(),
                None if flag.value.is_empty() => String::new(),
                None => match words.next() {
                    Some(next) => next.to_string_lossy().into_owned(),
                    None => bail!("argument expected after '{name}'"),
                },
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
