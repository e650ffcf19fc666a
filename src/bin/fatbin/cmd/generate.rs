//! What the program says about itself: completions, manual pages and JSON Schemas.

use std::path::PathBuf;

use anyhow::{Result, bail};
use fatbinkit::output;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{
    arch, check, compile, diff, disasm, doctor, edit, extract, info, kernels, link, pack, prune,
    select, size, symbols,
};
use crate::console::{Console, ExitStatus, Problem};
use crate::render::json::SCHEMA_VERSION;
use crate::render::rows::ImageRow;
use crate::render::{Record, units};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  fatbin completions bash > ~/.local/share/bash-completion/completions/fatbin")]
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
    console: &Console,
    args: &Completions,
    mut command: clap::Command,
) -> ExitStatus {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "fatbin", &mut script);
    console.print_content(&script);
    ExitStatus::Yes
}

pub fn manpages(console: &Console, args: &Manpages, command: clap::Command) -> Result<ExitStatus> {
    output::create_directory(&args.directory)?;
    let mut command = command.disable_help_subcommand(true);
    command.build();
    for command in std::iter::once(&command).chain(command.get_subcommands()) {
        let page = clap_mangen::Man::new(command.clone());
        let mut text = Vec::new();
        page.render(&mut text)?;
        console
            .session
            .write_file(&args.directory.join(page.get_filename()), &text)?;
    }
    Ok(ExitStatus::Yes)
}

/// Each command that has JSON output, and the schema of its own keys.
fn command_schemas() -> Vec<(&'static str, Value)> {
    vec![
        ("arch", schema_of::<arch::Report>()),
        ("check", schema_of::<check::Report>()),
        ("compile", schema_of::<compile::Report>()),
        ("diff", schema_of::<diff::Report>()),
        ("disasm", schema_of_rows::<disasm::Row>()),
        ("doctor", schema_of::<doctor::Report>()),
        ("edit", schema_of::<edit::Report>()),
        ("extract", schema_of_rows::<extract::Row>()),
        ("info", schema_of::<info::Report>()),
        ("kernels", schema_of_rows::<kernels::Row>()),
        ("link", schema_of_rows::<link::Row>()),
        ("list", schema_of_rows::<ImageRow>()),
        ("pack", schema_of::<pack::Report>()),
        ("prune", schema_of::<prune::Report>()),
        ("select", schema_of_rows::<select::Row>()),
        ("size", schema_of::<size::Report>()),
        ("symbols", schema_of_rows::<symbols::Row>()),
    ]
}

fn schema_of<T: JsonSchema>() -> Value {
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

fn schema_of_rows<R: Record>() -> Value {
    json!({ "properties": { R::KEY: { "type": "array", "items": schema_of::<R>() } } })
}

pub fn schema(console: &Console, args: &Schema) -> Result<ExitStatus> {
    let schemas = command_schemas();
    let Some((name, own)) = schemas.iter().find(|(name, _)| *name == args.name) else {
        bail!(
            "the commands with JSON output are {}",
            units::join(schemas.iter().map(|(name, _)| name))
        );
    };
    let mut properties = json!({ "schema_version": { "const": SCHEMA_VERSION } });
    for (key, value) in own["properties"].as_object().into_iter().flatten() {
        properties[key] = value.clone();
    }
    properties["notes"] = schema_of::<Vec<String>>();
    properties["problems"] = schema_of::<Vec<Problem>>();

    let description =
        "Later releases may add keys. The command's own keys are absent when it could not run.";
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("fatbin {name} --json"),
        "description": description,
        "type": "object",
        "properties": properties,
        "required": ["schema_version", "notes", "problems"],
    });
    console.print_content(format!("{schema:#}\n").as_bytes());
    Ok(ExitStatus::Yes)
}
