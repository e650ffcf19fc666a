use anyhow::Result;

use crate::cells;
use crate::context::{Context, ExitStatus};
use crate::input::{self, short_name};
use crate::options::{FilterOptions, Paths};
use crate::output::rows::ImageRow;
use crate::output::{Column, text};

/// List the images: one row for each cubin, PTX text or other piece of device code
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin list libk.so\n  fatbin list torch.whl --for h100 --json"
)]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    #[command(flatten)]
    filter: FilterOptions,
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let (filter, paths) = (options.filter.build()?, &options.input.paths);
    cx.out.begin::<ImageRow>();
    let mut table = cx.out.table(vec![
        Column::path("FILE"),
        Column::right("IMAGE"),
        Column::left("ROLE"),
        Column::left("KIND"),
        Column::left("TARGET"),
        Column::left("PTX").optional(),
        Column::left("CODEC"),
        Column::right("STORED"),
        Column::right("SIZE"),
        Column::left("SECTION").shown_if(cx.verbose),
        Column::right("OFFSET").shown_if(cx.verbose),
        Column::path("SOURCE").optional(),
    ]);
    let mut count = 0;
    let has_code = input::each_binary(cx, paths, |binary| {
        table.show("FILE", binary.is_one_of_many(paths));
        for (at, image) in filter.images(&binary) {
            count += 1;
            let row = ImageRow::new(at, image);
            cx.out.record(&row);
            if !cx.out.is_data() {
                table.row(cells![
                    short_name(&row.file, paths),
                    format!("{}:{}", row.container, row.index),
                    row.role,
                    row.kind,
                    text::or_dash(row.arch),
                    text::or_dash(row.version.filter(|_| image.kind() == fatbinkit::Kind::Ptx)),
                    row.compression,
                    text::size(row.stored_size),
                    text::size(row.size),
                    text::or_dash(row.section),
                    format!("{:#x}", row.offset),
                    text::or_dash(row.source),
                ]);
            }
        }
    });
    Ok(cx.found(count, has_code, "image"))
}
