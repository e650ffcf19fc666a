//! `kernels` for people.

use fatbinkit::arch::{Occupancy, OccupancyLimit};
use fatbinkit::kernels::{self, Kernel, Listing, Options};
use fatbinkit::text::{base_name, with_commas};
use fatbinkit::{Function, InstructionClass, Kind, StackSize};

use super::rows::{class_names, cluster_shape, pairs};
use super::{Args, Sort};
use crate::cells;
use crate::console::Console;
use crate::render::units::{or_dash, size};
use crate::render::{Cell, Column, Need, Table, Tone, escape, styled};

/// Which figures stand between a kernel's place and its name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Resources,
    Mix,
    /// A hollow kernel's figures say nothing, so its message takes their place.
    Hollow,
}

/// A kernel's cells, and what the notes under the table must explain of them.
struct Row {
    cells: Vec<Cell>,
    launches: Launches,
    has_unread_calls: bool,
}

impl Row {
    fn new(view: View, kernel: &Kernel, args: &Args) -> Self {
        Self {
            cells: cells(view, kernel, args),
            launches: Launches {
                are_assumed: kernel.occupancy.is_some() && kernel.triton.is_none(),
                are_tritons: kernel.occupancy.is_some() && kernel.triton.is_some(),
            },
            has_unread_calls: kernel.mix.is_some_and(|mix| mix.has_unread_calls()),
        }
    }
}

/// What the rows' occupancy rests on.
#[derive(Default)]
struct Launches {
    are_assumed: bool,
    are_tritons: bool,
}

pub(super) fn print(console: &Console, args: &Args, options: &Options) -> Listing {
    let out = &console.out;
    let paths = &args.input.paths;
    if args.names {
        return kernels::kernels(&console.session, paths, options, |kernel| {
            out.raw(format!("{}\n", escape::printable(&kernel.function.name)).as_bytes());
            out.flow()
        });
    }

    let view = if args.mix {
        View::Mix
    } else if args.hollow {
        View::Hollow
    } else {
        View::Resources
    };
    let mut table = Table::listing(out, columns(view, args, console.verbose));
    let mut launches = Launches::default();
    let mut has_unread_calls = false;
    // The threads that read the kernels make their cells too.
    let make_rows = |kernels: Vec<Kernel>| {
        let rows = kernels.iter().map(|kernel| Row::new(view, kernel, args));
        rows.collect::<Vec<_>>()
    };
    let listing =
        kernels::kernels_in_batches(&console.session, paths, options, make_rows, |rows| {
            for row in rows {
                launches.are_tritons |= row.launches.are_tritons;
                launches.are_assumed |= row.launches.are_assumed;
                has_unread_calls |= row.has_unread_calls;
                table.row(row.cells);
            }
            out.flow()
        });

    let mut notes = table.finish_with_notes();
    match view {
        View::Resources => notes.extend(launches.describe(options)),
        View::Mix if has_unread_calls => {
            notes.push("+ marks calls of pointers or externs, which are not counted.".into());
        }
        _ => {}
    }
    if !notes.is_empty() {
        out.blank();
    }
    for note in notes {
        out.styled(Tone::Faint, &note);
    }
    listing
}

fn columns(view: View, args: &Args, is_verbose: bool) -> Vec<Column> {
    let mut columns = vec![
        Column::file().need(Need::Context).foldable(),
        Column::path("SOURCE")
            .optional()
            .need(Need::Context)
            .foldable(),
        Column::left("TARGET").foldable(),
    ];
    match view {
        View::Resources => columns.extend(resource_columns(args)),
        View::Mix => {
            columns.push(Column::right("TOTAL"));
            let title = |class: &InstructionClass| class.name().to_uppercase();
            let titles = InstructionClass::ALL.iter().map(title);
            columns.extend(titles.map(|title| Column::right(&title).foldable()));
        }
        View::Hollow => columns.push(Column::left("BODY")),
    }
    columns.extend([
        Column::cpp_name("KERNEL"),
        Column::left("").optional().shown_if(args.functions),
        Column::wrapped("MESSAGE")
            .optional()
            .shown_if(view == View::Hollow),
        Column::wrapped("PARAMETERS (OFFSET:BYTES)")
            .optional()
            .shown_if(is_verbose && view == View::Resources),
    ]);
    if is_verbose {
        columns = columns.into_iter().map(Column::kept).collect();
    }
    columns
}

fn resource_columns(args: &Args) -> Vec<Column> {
    let kept_for = |sort, column: Column| {
        if args.sort == Some(sort) {
            column.kept()
        } else {
            column
        }
    };
    let detail = |column: Column| column.optional().need(Need::Detail);
    vec![
        Column::right("REGS"),
        Column::right("SGPRS").optional().need(Need::Context),
        kept_for(Sort::Shared, Column::right("SHARED").foldable()),
        Column::right("DYNAMIC").optional().need(Need::Context),
        kept_for(Sort::Stack, Column::right("STACK").foldable()),
        kept_for(Sort::Spills, Column::right("SPILLS").foldable()),
        Column::left("OCCUPANCY").optional(),
        detail(Column::left("USES")),
        kept_for(Sort::CodeSize, detail(Column::right("CODE"))),
        detail(Column::right("BOUND")),
        detail(Column::left("CLUSTER")),
        detail(Column::left("CONST")),
        Column::left("HOLLOW").optional(),
    ]
}

fn cells(view: View, kernel: &Kernel, args: &Args) -> Vec<Cell> {
    let (container, function) = (&kernel.image.container, &kernel.function);
    let mut cells = cells![
        args.input.name_if_needed(&container.location),
        or_dash(container.source_name.as_deref().map(base_name)),
        or_dash(kernel.image.label.arch()),
    ];
    match view {
        View::Resources => cells.extend(resource_cells(kernel)),
        View::Mix => cells.extend(mix_cells(kernel)),
        View::Hollow => cells.push(hollow_class(kernel)),
    }
    cells.extend(cells![
        &*kernel.demangled,
        if function.is_kernel { "" } else { "[device]" },
        or_dash(kernel.message.as_ref()),
        pairs(function.parameters.as_deref().unwrap_or_default()).join(" "),
    ]);
    cells
}

fn resource_cells(kernel: &Kernel) -> Vec<Cell> {
    let function = &kernel.function;
    let stack = match function.stack_size() {
        StackSize::Unbounded => styled("unbounded", Tone::Doubtful),
        _ => bytes(function.stack).into(),
    };
    let dynamic_shared = kernel.triton.as_ref().map(|_| kernel.dynamic_shared);
    cells![
        or_dash(function.registers),
        or_dash(function.scalar_registers),
        bytes(function.shared),
        bytes(dynamic_shared),
        stack,
        spills(kernel),
        or_dash(kernel.occupancy.map(occupancy_text)),
        uses(kernel),
        or_dash(function.code_size.map(size)),
        or_dash(function.required_threads.or(function.max_threads)),
        or_dash(function.cluster.map(cluster_shape)),
        pairs(&function.constant_banks).join(" "),
        hollow_class(kernel),
    ]
}

/// Every byte counts towards a limit, so these are not rounded.
fn bytes(count: Option<u64>) -> String {
    or_dash(count.map(|count| format!("{count} B")))
}

fn spills(kernel: &Kernel) -> Cell {
    let unit = match kernel.image.label.kind {
        Kind::Amdgpu => "regs",
        _ => "instr",
    };
    match kernel.function.spills {
        None => "-".into(),
        Some(0) => "0".into(),
        Some(count) => styled(format!("{count} {unit}"), Tone::Doubtful),
    }
}

fn uses(kernel: &Kernel) -> String {
    let Some(mix) = kernel.mix else {
        return "-".into();
    };
    let mut names = class_names(mix);
    if mix.has_unread_calls() {
        names.push("?");
    }
    names.join(",")
}

fn mix_cells(kernel: &Kernel) -> Vec<Cell> {
    let total = kernel.mix.map(|mix| {
        let mark = if mix.has_unread_calls() { "+" } else { "" };
        format!("{}{mark}", mix.total())
    });
    let mut cells = cells![or_dash(total)];
    for &class in InstructionClass::ALL {
        let count = kernel.mix.map(|mix| mix.count(class));
        let tone = if count > Some(0) {
            Tone::Plain
        } else {
            Tone::Faint
        };
        cells.push(styled(or_dash(count), tone));
    }
    cells
}

fn hollow_class(kernel: &Kernel) -> Cell {
    match kernel.body {
        Some(body) if body.is_hollow() => styled(body.name(), Tone::Doubtful),
        _ => "-".into(),
    }
}

fn occupancy_text(occupancy: Occupancy) -> String {
    let limit = match occupancy.limited_by {
        _ if occupancy.fraction >= 1.0 => return "100%".into(),
        OccupancyLimit::Registers => "regs",
        OccupancyLimit::SharedMemory => "shared",
        other => other.name(),
    };
    format!("{:>3.0}% {limit}", occupancy.fraction * 100.0)
}

impl Launches {
    fn describe(&self, options: &Options) -> Option<String> {
        let gpu = match &options.filter.gpu {
            Some(gpu) => gpu.to_string(),
            None => "each image's own target".into(),
        };
        let given_shared = format!(
            "{} bytes of dynamic shared memory",
            with_commas(options.dynamic_shared)
        );
        let given_blocks = options
            .block_size
            .map(|threads| format!("blocks of {threads} threads"));

        let tritons = match (options.force_dynamic_shared, &given_blocks) {
            (false, None) => "the dynamic shared memory and warps that Triton records".into(),
            (false, Some(blocks)) => format!("Triton's dynamic shared memory and {blocks}"),
            (true, None) => format!("{given_shared} and Triton's warps"),
            (true, Some(blocks)) => format!("{given_shared} and {blocks}"),
        };
        let blocks = given_blocks.unwrap_or_else(|| {
            format!(
                "blocks at the launch bound, or else an assumed {} threads (--block-size)",
                Function::ASSUMED_BLOCK_SIZE
            )
        });
        let assumed = format!("{given_shared} and {blocks}");
        let launch = match (self.are_tritons, self.are_assumed) {
            (false, false) => return None,
            (true, false) => tritons,
            (false, true) => assumed,
            (true, true) => format!("{tritons}; for other kernels, with {assumed}"),
        };
        Some(format!("Occupancy is on {gpu}, with {launch}."))
    }
}
