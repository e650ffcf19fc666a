//! `fatbin list`.

use std::ops::ControlFlow;

use anyhow::Result;
use compact_str::format_compact;
use fatbinkit::Kind;
use fatbinkit::input::{self, Filter, ImageInfo};

use crate::args::{FilterArgs, Paths};
use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::rows::ImageRow;
use crate::render::units::{or_dash, size};
use crate::render::{Cell, Column, Table};

/// List each cubin, PTX text and other image
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin list libk.so\n  fatbin list torch.whl --for h100 --json"
)]
pub struct Args {
    #[command(flatten)]
    input: Paths,
    #[command(flatten)]
    filter: FilterArgs,
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let filter = args.filter.to_filter()?;
    let mut status = ExitStatus::No;
    if console.out.is_data() {
        console.stream_rows(|emit| {
            status = list(console, args, &filter, |image| emit(&ImageRow::from(image)))
        })?;
    } else {
        let mut table = Table::listing(&console.out, columns(console));
        status = list(console, args, &filter, |image| {
            table.row(cells(image, &args.input));
            console.out.flow()
        });
        table.finish();
    }
    Ok(status)
}

fn list(
    console: &Console,
    args: &Args,
    filter: &Filter,
    mut show: impl FnMut(&ImageInfo) -> ControlFlow<()>,
) -> ExitStatus {
    let mut count = 0;
    let reading = input::walk(&console.session, &args.input.paths, |binary| {
        for image in filter.images(&binary) {
            count += 1;
            show(&image.info())?;
        }
        ControlFlow::Continue(())
    });
    console.conclude_listing(&reading, count, "image")
}

fn columns(console: &Console) -> Vec<Column> {
    vec![
        Column::file(),
        Column::right("IMAGE"),
        Column::left("ROLE"),
        Column::left("KIND"),
        Column::left("TARGET"),
        Column::left("PTX").optional(),
        Column::left("CODEC"),
        Column::right("STORED"),
        Column::right("SIZE"),
        Column::left("SECTION").shown_if(console.verbose),
        Column::right("OFFSET").shown_if(console.verbose),
        Column::path("SOURCE").optional(),
    ]
}

fn cells(image: &ImageInfo, input: &Paths) -> Vec<Cell> {
    let container = &image.container;
    let ptx_version = if image.label.kind == Kind::Ptx {
        image.version
    } else {
        None
    };
    cells![
        input.name_if_needed(&container.location),
        format_compact!("{}:{}", container.number, image.index),
        container.role.name(),
        image.label.kind.name(),
        or_dash(image.label.arch()),
        or_dash(ptx_version),
        image.compression.name(),
        size(image.stored_size),
        size(image.size),
        or_dash(container.section.as_ref()),
        format_compact!("{:#x}", image.offset),
        or_dash(container.source_name.as_ref()),
    ]
}
