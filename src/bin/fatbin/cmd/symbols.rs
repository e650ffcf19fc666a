//! `fatbin symbols`.

use std::ops::ControlFlow;

use anyhow::Result;
use fatbinkit::kernels::{self, ListedSymbol, NamePattern, SymbolOptions};
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::{FilterArgs, NAME_HELP, Paths};
use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::units::or_dash;
use crate::render::{Column, Record, Table};

/// List variables, texture references and undefined names
#[derive(clap::Args)]
#[command(after_help = "Example:\n  fatbin symbols libk.so --for h100")]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    /// Include the symbols that the compiler made for itself
    #[arg(long)]
    all: bool,
    #[arg(long, help = NAME_HELP)]
    name: Option<NamePattern>,
    #[command(flatten)]
    filter: FilterArgs,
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

impl From<ListedSymbol> for Row {
    fn from(listed: ListedSymbol) -> Self {
        let container = &listed.image.container;
        Self {
            file: container.location.to_string(),
            container: container.number,
            index: listed.image.index,
            arch: listed.image.label.arch(),
            name: listed.symbol.name,
            kind: listed.symbol.kind.name(),
            size: listed.symbol.size,
            demangled: listed.demangled,
            source: container.source_name.clone(),
        }
    }
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let mut options = SymbolOptions::default();
    options.filter = args.filter.to_filter()?;
    options.name = args.name.clone();
    options.compiler_made = args.all;

    let mut status = ExitStatus::No;
    let mut list = |show: &mut dyn FnMut(ListedSymbol) -> ControlFlow<()>| {
        let listing = kernels::symbols(&console.session, &args.input.paths, &options, show);
        status = console.conclude_listing(&listing.reading, listing.count, "symbol");
        console.note_nearest(&listing.nearest);
    };
    if console.out.is_data() {
        console.stream_rows(|emit| list(&mut |symbol| emit(&Row::from(symbol))))?;
        return Ok(status);
    }

    let columns = vec![
        Column::file(),
        Column::path("SOURCE").optional(),
        Column::left("TARGET"),
        Column::left("KIND"),
        Column::right("BYTES"),
        Column::cpp_name("SYMBOL"),
    ];
    let mut table = Table::listing(&console.out, columns);
    list(&mut |ListedSymbol {
                   image,
                   symbol,
                   demangled,
                   ..
               }| {
        table.row(cells![
            args.input.name_if_needed(&image.container.location),
            or_dash(image.container.source_name.as_ref()),
            or_dash(image.label.arch()),
            symbol.kind.name(),
            or_dash(symbol.size),
            demangled,
        ]);
        console.out.flow()
    });
    table.finish();
    Ok(status)
}
