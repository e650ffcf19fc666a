//! What the program says about itself: completions, manual pages and JSON Schemas.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::context::{Context, ExitStatus, Problem};
use crate::output::{Record, SCHEMA_VERSION, file};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  fatbin completions bash > ~/.local/share/bash-completion/completions/fatbin"
)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Write the manual pages into a directory
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fatbin manpages ~/.local/share/man/man1")]
pub struct Manpages {
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

/// Print the JSON Schema of a command's --json output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fatbin schema check")]
pub struct Schema {
    #[arg(value_name = "COMMAND")]
    name: String,
}

pub fn completions(
    cx: &Context,
    options: &Completions,
    mut command: clap::Command,
) -> Result<ExitStatus> {
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut command, "fatbin", &mut script);
    cx.out.suppress_report();
    cx.out.raw(&script);
    Ok(ExitStatus::Yes)
}

pub fn manpages(options: &Manpages, command: clap::Command) -> Result<ExitStatus> {
    file::create_directory(&options.directory)?;
    let mut command = command.disable_help_subcommand(true);
    command.build();
    for command in std::iter::once(&command).chain(command.get_subcommands()) {
        let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render(&mut text)?;
        file::write(&options.directory.join(page.get_filename()), &text)?;
    }
    Ok(ExitStatus::Yes)
}

/// A command's name, and what makes the schema of its own keys.
pub type SchemaSource = (&'static str, fn() -> Value);

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

pub fn schema_of_rows<R: Record>() -> Value {
    json!({ "properties": { R::KEY: { "type": "array", "items": schema_of::<R>() } } })
}

pub fn schema(cx: &Context, options: &Schema, sources: &[SchemaSource]) -> Result<ExitStatus> {
    let names = || {
        sources
            .iter()
            .map(|(name, _)| *name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (name, make) = sources
        .iter()
        .find(|(name, _)| *name == options.name)
        .with_context(|| format!("the commands with JSON output are {}", names()))?;
    let mut properties = json!({ "schema_version": { "const": SCHEMA_VERSION } });
    make()["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| properties[key] = value.clone());
    properties["notes"] = schema_of::<Vec<String>>();
    properties["problems"] = schema_of::<Vec<Problem>>();
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("fatbin {name} --json"),
        "description": "Later releases may add keys. The command's own keys are absent when it could not run.",
        "type": "object",
        "properties": properties,
        "required": ["schema_version", "notes", "problems"],
    });
    cx.out.suppress_report();
    cx.out.raw(format!("{schema:#}\n").as_bytes());
    Ok(ExitStatus::Yes)
}
