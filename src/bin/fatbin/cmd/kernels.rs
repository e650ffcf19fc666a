use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use fatbinkit::internal::{gpus, with_commas};
use fatbinkit::{Function, Gpu, Image};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::{Context, ExitStatus};
use crate::input::{self, Located, short_name};
use crate::modules::{self, ASSUMED_BLOCK_SIZE, has_module};
use crate::options::{FilterOptions, Paths, parse_size};
use crate::output::{Column, Entry, Record, Table, Tone, text};
use crate::{cells, demangle};

/// List each kernel's registers, memory, spills and occupancy
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin kernels libk.so --for h100 --sort registers --top 10\n  fatbin kernels k.cubin --names"
)]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// Only names that match, mangled or demangled
    #[arg(long, value_name = "REGEX")]
    name: Option<regex::Regex>,
    /// Put the worst first, or sort by name
    #[arg(long, value_enum, ignore_case = true)]
    sort: Option<Sort>,
    /// Only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Include device functions
    #[arg(long)]
    functions: bool,
    /// Print each mangled name once, on a line of its own
    #[arg(long)]
    names: bool,
    /// Threads per block, for occupancy [default: the kernel's launch bound, else 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    block_size: Option<u64>,
    /// Dynamic shared memory per block, for occupancy
    #[arg(long, value_name = "SIZE", default_value = "0", value_parser = parse_size)]
    dynamic_shared: u64,
    #[command(flatten)]
    filter: FilterOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Sort {
    Name,
    #[value(alias = "regs")]
    Registers,
    Shared,
    Stack,
    Spills,
    #[value(alias = "size", alias = "code_size", alias = "code")]
    CodeSize,
    Occupancy,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    file: String,
    container: usize,
    index: usize,
    arch: Option<String>,
    /// Mangled.
    name: String,
    demangled: Arc<str>,
    /// On AMD, vector registers.
    registers: Option<u32>,
    /// Static shared memory as declared; on AMD, LDS.
    shared: Option<u64>,
    /// Bytes per thread, or null when it is unbounded or not recorded; on AMD, scratch.
    stack: Option<u64>,
    /// Spill and refill instructions; on AMD, spilled registers.
    spills: Option<u32>,
    code_size: Option<u64>,
    /// Resident warps as a share of the SM's most, from 0 to 1.
    occupancy: Option<f64>,
    blocks_per_sm: Option<u32>,
    limited_by: Option<&'static str>,
    /// The threads per block that the occupancy is for.
    block_size: Option<u64>,
    is_kernel: bool,
    unbounded_stack: bool,
    /// AMD's scalar registers.
    sgprs: Option<u32>,
    barriers: Option<u32>,
    /// Each as `bank:bytes`.
    constant_banks: Vec<String>,
    max_threads: Option<u64>,
    required_threads: Option<u64>,
    /// As `XxYxZ`.
    cluster: Option<String>,
    /// Each as `offset:bytes`.
    parameters: Option<Vec<String>>,
    source: Option<String>,
}

impl Record for Row {
    const KEY: &'static str = "kernels";
}

impl Row {
    fn new(
        at: Located<'_>,
        image: &Image,
        function: &Function,
        demangled: Arc<str>,
        gpu: Option<&Gpu>,
        options: &Options,
    ) -> Self {
        let limits = image
            .sm()
            .and_then(|sm| gpus::limits(gpu.and_then(Gpu::sm).unwrap_or(sm.number)));
        let threads = options
            .block_size
            .unwrap_or_else(|| modules::default_block_size(function));
        let fit = limits.and_then(|limits| {
            modules::kernel_occupancy(function, limits, threads, options.dynamic_shared)
        });
        let can_launch = function.max_threads.is_none_or(|most| threads <= most)
            && function.required_threads.is_none_or(|only| threads == only);
        Self {
            file: at.file.name.clone(),
            container: at.number,
            index: at.index,
            arch: image.arch(),
            name: function.name.clone(),
            demangled,
            registers: function.registers,
            shared: function.shared,
            stack: function.stack,
            spills: function.spills,
            code_size: function.code_size,
            occupancy: fit.map(|fit| if can_launch { fit.fraction } else { 0.0 }),
            blocks_per_sm: fit.map(|fit| if can_launch { fit.blocks } else { 0 }),
            limited_by: fit.map(|fit| {
                if can_launch {
                    fit.limited_by
                } else {
                    "launch bounds"
                }
            }),
            block_size: fit.map(|_| threads),
            is_kernel: function.is_kernel,
            unbounded_stack: function.has_unbounded_stack,
            sgprs: function.scalar_registers,
            barriers: function.barriers,
            constant_banks: function
                .constant_banks
                .iter()
                .map(|(bank, bytes)| format!("{bank}:{bytes}"))
                .collect(),
            max_threads: function.max_threads,
            required_threads: function.required_threads,
            cluster: function.cluster.map(|[x, y, z]| format!("{x}x{y}x{z}")),
            parameters: function.parameters.as_ref().map(|all| {
                all.iter()
                    .map(|(offset, bytes)| format!("{offset}:{bytes}"))
                    .collect()
            }),
            source: at.source(),
        }
    }
}

fn sort_rows(rows: &mut [Row], sort: Sort) {
    let badness = |row: &Row| match sort {
        Sort::Registers => row.registers.map(u64::from),
        Sort::Shared => row.shared,
        Sort::Stack => {
            if row.unbounded_stack {
                Some(u64::MAX)
            } else {
                row.stack
            }
        }
        Sort::Spills => row.spills.map(u64::from),
        Sort::CodeSize | Sort::Name => row.code_size,
        Sort::Occupancy => row
            .occupancy
            .map(|fraction| ((1.0 - fraction) * 1e6) as u64),
    };
    match sort {
        Sort::Name => rows.sort_by(|a, b| a.demangled.cmp(&b.demangled)),
        _ => rows.sort_by_key(|row| std::cmp::Reverse(badness(row))),
    }
}

struct Printer<'a> {
    cx: &'a Context,
    options: &'a Options,
    table: Table<'a>,
    printed_names: HashSet<String>,
    count: usize,
    has_occupancy: bool,
}

impl<'a> Printer<'a> {
    fn new(cx: &'a Context, options: &'a Options) -> Self {
        let is_narrow = !cx.verbose && cx.out.width.is_some_and(|width| width < 100);
        let is_roomy = cx.verbose || cx.out.width.is_none_or(|width| width >= 140);
        let table = cx.out.table(vec![
            Column::path("FILE"),
            Column::left("TARGET"),
            Column::right("REGS"),
            Column::right("SGPRS").optional(),
            Column::right("SHARED"),
            Column::right("STACK"),
            Column::right("SPILLS"),
            Column::left("CONST").optional().shown_if(is_roomy),
            Column::right("CODE").shown_if(!is_narrow),
            Column::right("BOUND").optional().shown_if(!is_narrow),
            Column::left("CLUSTER").optional().shown_if(is_roomy),
            Column::left("OCCUPANCY").optional(),
            Column::name("KERNEL"),
            Column::wrapped("PARAMETERS (OFFSET:BYTES)")
                .optional()
                .shown_if(cx.verbose),
        ]);
        Self {
            cx,
            options,
            table,
            printed_names: HashSet::new(),
            count: 0,
            has_occupancy: false,
        }
    }

    fn is_full(&self) -> bool {
        self.options.top.is_some_and(|top| self.count >= top)
    }

    fn print(&mut self, row: &Row) {
        let prints_names = self.options.names && !self.cx.out.is_data();
        if self.is_full() || (prints_names && !self.printed_names.insert(row.name.clone())) {
            return;
        }
        self.count += 1;
        if prints_names {
            return self
                .cx
                .out
                .raw(format!("{}\n", text::printable(&row.name)).as_bytes());
        }
        if self.cx.out.is_data() {
            return self.cx.out.record(row);
        }
        self.has_occupancy |= row.occupancy.is_some();
        let warning_if =
            |is_bad, text| Entry(text, if is_bad { Tone::Doubtful } else { Tone::Plain });
        let occupancy =
            row.occupancy
                .zip(row.limited_by)
                .map(|(fraction, limit)| match fraction < 1.0 {
                    true => {
                        format!(
                            "{:>3.0}% {}",
                            fraction * 100.0,
                            limit
                                .trim_end_matches(" memory")
                                .replace("registers", "regs")
                        )
                    }
                    false => "100%".into(),
                });
        self.table.row(cells![
            short_name(&row.file, &self.options.input.paths),
            text::or_dash(row.arch.as_ref()),
            text::or_dash(row.registers),
            text::or_dash(row.sgprs),
            text::or_dash(row.shared),
            if row.unbounded_stack {
                warning_if(true, "unbounded".into())
            } else {
                text::or_dash(row.stack).into()
            },
            warning_if(row.spills > Some(0), text::or_dash(row.spills)),
            row.constant_banks.join(" "),
            text::or_dash(row.code_size.map(text::size)),
            text::or_dash(row.required_threads.or(row.max_threads)),
            text::or_dash(row.cluster.as_ref()),
            text::or_dash(occupancy),
            if row.is_kernel {
                row.demangled.to_string()
            } else {
                format!("{} [device]", row.demangled)
            },
            row.parameters.as_deref().unwrap_or_default().join(" "),
        ]);
    }
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let (filter, paths) = (options.filter.build()?, &options.input.paths);
    cx.out.begin::<Row>();
    let (names, mut printer, mut unsorted, mut unreadable) = (
        demangle::Cache::default(),
        Printer::new(cx, options),
        Vec::new(),
        0,
    );
    let read = |_: &Located<'_>, image: &Image, buffer: &mut Vec<u8>| {
        let module = modules::read_module(&(), image, buffer)?;
        let demangle = |function: &Function| {
            (function.is_kernel || options.functions).then(|| names.full(&function.name))
        };
        let demangled: Vec<Option<Arc<str>>> = module.functions().iter().map(demangle).collect();
        Ok((module, demangled))
    };
    let is_done = std::cell::Cell::new(false);
    let has_code =
        input::each_binary(cx, paths, |binary| {
            printer.table.show("FILE", binary.is_one_of_many(paths));
            unreadable += filter
                .images(&binary)
                .filter(|(_, image)| !has_module(image))
                .count();
            let images = filter
                .images(&binary)
                .filter(|(_, image)| has_module(image))
                .take_while(|_| !cx.out.is_closed() && !is_done.get());
            cx.input.pipeline.images(images, read, |at, image, read| {
                let (module, demangled) = cx.ok_or_report(&at.file.name, read).unwrap_or_default();
                for (function, demangled) in module
                    .functions()
                    .iter()
                    .zip(demangled)
                    .filter_map(|(function, name)| Some((function, name?)))
                {
                    if options.name.as_ref().is_none_or(|name| {
                        name.is_match(&function.name) || name.is_match(&demangled)
                    }) {
                        let row =
                            Row::new(at, image, function, demangled, filter.gpu.as_ref(), options);
                        if options.sort.is_some() {
                            unsorted.push(row)
                        } else {
                            printer.print(&row)
                        }
                    }
                }
                if let Some((sort, top)) = options.sort.zip(options.top).filter(|&(_, top)| {
                    !options.names && unsorted.len() > top.saturating_add(20_000)
                }) {
                    sort_rows(&mut unsorted, sort);
                    unsorted.truncate(top);
                }
                is_done.set(printer.is_full());
            });
        });
    options
        .sort
        .into_iter()
        .for_each(|sort| sort_rows(&mut unsorted, sort));
    unsorted.iter().for_each(|row| printer.print(row));
    let Printer {
        table,
        count,
        has_occupancy,
        ..
    } = printer;
    drop(table);
    if has_occupancy {
        cx.out.blank();
        cx.out
            .styled(Tone::Faint, &assumptions(options, filter.gpu.as_ref()));
    }
    if unreadable > 0 {
        cx.note(format!(
            "left out {} whose kernels cannot be read, such as LTO-IR and bitcode",
            text::count(unreadable, "image")
        ));
    }
    Ok(cx.found(count, has_code, "kernel"))
}

fn assumptions(options: &Options, gpu: Option<&Gpu>) -> String {
    let gpu = gpu.map_or("each image's own target".into(), Gpu::to_string);
    let block = match options.block_size {
        Some(threads) => format!("blocks of {threads} threads"),
        None => format!(
            "blocks at the launch bound, or else an assumed {ASSUMED_BLOCK_SIZE} threads (--block-size)"
        ),
    };
    format!(
        "Occupancy is on {gpu}, with {} bytes of dynamic shared memory and {block}.",
        with_commas(options.dynamic_shared)
    )
}
