use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::{Context, ExitStatus};
use crate::input::{self, short_name};
use crate::modules::{self, has_module};
use crate::options::{FilterOptions, Paths};
use crate::output::{Column, Record, text};
use crate::{cells, demangle};

/// List the variables, texture references and undefined names of each image
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fatbin symbols libk.so --for h100")]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// Include the symbols that the compiler made for itself
    #[arg(long)]
    all: bool,
    /// Only names that match, mangled or demangled
    #[arg(long, value_name = "REGEX")]
    name: Option<regex::Regex>,
    #[command(flatten)]
    filter: FilterOptions,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    file: String,
    container: usize,
    index: usize,
    arch: Option<String>,
    /// Mangled, as `cuModuleGetGlobal` takes it.
    name: String,
    kind: &'static str,
    size: Option<u64>,
    demangled: String,
    source: Option<String>,
}

impl Record for Row {
    const KEY: &'static str = "symbols";
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let (filter, paths) = (options.filter.build()?, &options.input.paths);
    cx.out.begin::<Row>();
    let mut table = cx.out.table(vec![
        Column::path("FILE"),
        Column::path("SOURCE").optional(),
        Column::left("TARGET"),
        Column::left("KIND"),
        Column::right("BYTES"),
        Column::name("SYMBOL"),
    ]);
    let mut count = 0;
    let has_code = input::each_binary(cx, paths, |binary| {
        table.show("FILE", binary.is_one_of_many(paths));
        let images = filter
            .images(&binary)
            .filter(|(_, image)| has_module(image))
            .take_while(|_| !cx.out.is_closed());
        cx.input
            .pipeline
            .images(images, modules::read_module, |at, image, module| {
                let module = cx.ok_or_report(&at.file.name, module).unwrap_or_default();
                for symbol in module
                    .symbols()
                    .iter()
                    .filter(|symbol| options.all || !symbol.is_compiler_made)
                {
                    let row = Row {
                        file: at.file.name.clone(),
                        container: at.number,
                        index: at.index,
                        arch: image.arch(),
                        name: symbol.name.clone(),
                        kind: symbol.kind.name(),
                        size: symbol.size,
                        demangled: demangle::full(&symbol.name),
                        source: at.source(),
                    };
                    if options.name.as_ref().is_none_or(|name| {
                        name.is_match(&row.name) || name.is_match(&row.demangled)
                    }) {
                        count += 1;
                        cx.out.record(&row);
                        let file = short_name(&row.file, paths);
                        table.row(cells![
                            file,
                            text::or_dash(row.source),
                            text::or_dash(row.arch),
                            row.kind,
                            text::or_dash(row.size),
                            row.demangled
                        ]);
                    }
                }
            });
    });
    Ok(cx.found(count, has_code, "symbol"))
}
