//! `fatbin arch`.

use anyhow::{Result, bail};
use fatbinkit::Gpu;
use fatbinkit::arch::{Compatibility, Hardware, RegisterAllocation, Sm};
use fatbinkit::text::with_commas;
use schemars::JsonSchema;
use serde::Serialize;

use crate::args::arch_list;
use crate::cells;
use crate::console::{Console, ExitStatus};
use crate::render::units::join;
use crate::render::{Cell, Column, Record, Table};

/// Show the limits of NVIDIA architectures, side by side
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  fatbin arch\n  fatbin arch a100 h100 12.0")]
pub struct Args {
    /// The GPUs to show [default: an overview of all]
    #[arg(value_name = "GPU")]
    gpus: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    architectures: Vec<Row>,
}

/// Every limit is null for an architecture that is not in the table.
#[derive(Serialize, JsonSchema)]
struct Row {
    arch: String,
    family: Option<&'static str>,
    max_threads_per_sm: Option<u32>,
    max_blocks_per_sm: Option<u32>,
    registers_per_sm: Option<u32>,
    shared_per_sm: Option<u32>,
    gpus: Vec<&'static str>,
    warp_size: Option<u32>,
    max_threads_per_block: Option<u32>,
    registers_per_block: Option<u32>,
    registers_per_thread: Option<u32>,
    register_unit: Option<u32>,
    /// `block` or `warp`.
    register_unit_per: Option<&'static str>,
    shared_per_block: Option<u32>,
    shared_unit: Option<u32>,
    shared_reserved_per_block: Option<u32>,
    shared_banks: Option<u32>,
    first_toolkit: Option<String>,
    /// Null too while current toolkits still target it.
    last_toolkit: Option<String>,
    /// The last driver branch or L4T release that supports it. Null while current ones do.
    last_driver: Option<String>,
    /// The cubins that it runs.
    runs: Vec<String>,
    /// The cubins that it runs on some drivers only.
    may_run: Vec<String>,
    /// The `a` and `f` PTX that it compiles, besides plain PTX up to its own number.
    compiles: Vec<String>,
}

impl Record for Row {
    const KEY: &'static str = "architectures";
}

impl Row {
    fn new(sm: u32) -> Self {
        let hardware = Hardware::of(sm);
        let compatibility = Compatibility::of(sm);
        let labels = |prefix: &str, targets: &[Sm]| {
            targets
                .iter()
                .map(|target| format!("{prefix}_{target}"))
                .collect()
        };
        Self {
            arch: format!("sm_{sm}"),
            family: hardware.map(|hardware| hardware.family),
            max_threads_per_sm: hardware.map(|hardware| hardware.threads_per_sm),
            max_blocks_per_sm: hardware.map(|hardware| hardware.blocks_per_sm),
            registers_per_sm: hardware.map(|hardware| hardware.registers_per_sm),
            shared_per_sm: hardware.map(|hardware| hardware.shared_per_sm),
            gpus: Gpu::from_sm(sm).products(),
            warp_size: hardware.and(Some(Hardware::WARP_SIZE)),
            max_threads_per_block: hardware.map(Hardware::threads_per_block),
            registers_per_block: hardware.map(|hardware| hardware.registers_per_block),
            registers_per_thread: hardware.map(Hardware::registers_per_thread),
            register_unit: hardware.map(Hardware::register_unit),
            register_unit_per: hardware.map(|hardware| match hardware.register_allocation() {
                RegisterAllocation::PerBlock => "block",
                _ => "warp",
            }),
            shared_per_block: hardware.map(|hardware| hardware.shared_per_block),
            shared_unit: hardware.map(Hardware::shared_unit),
            shared_reserved_per_block: hardware.map(Hardware::reserved_shared),
            shared_banks: hardware.map(Hardware::shared_banks),
            first_toolkit: hardware.map(|hardware| hardware.first_toolkit.to_string()),
            last_toolkit: hardware.and_then(|hardware| Some(hardware.last_toolkit?.to_string())),
            last_driver: Gpu::from_sm(sm).last_driver().map(|last| last.number()),
            runs: labels("sm", &compatibility.cubins),
            may_run: labels("sm", &compatibility.cubins_on_some_drivers),
            compiles: labels("compute", &compatibility.suffixed_ptx),
        }
    }

    fn toolkits(&self) -> String {
        let last = self.last_toolkit.as_deref().unwrap_or("now");
        known(
            self.first_toolkit
                .as_ref()
                .map(|first| format!("{first} to {last}")),
        )
    }

    fn properties(&self) -> Vec<(&'static str, String)> {
        let register_unit = self.register_unit.zip(self.register_unit_per);
        let mut ptx = vec![format!("up to {}", self.arch.replace("sm", "compute"))];
        ptx.extend_from_slice(&self.compiles);
        vec![
            ("Family", known(self.family)),
            ("GPUs", join(&self.gpus)),
            ("CUDA toolkits", self.toolkits()),
            ("Last driver", self.last_driver.clone().unwrap_or_default()),
            ("Warp size", number(self.warp_size)),
            ("Threads per SM", number(self.max_threads_per_sm)),
            ("Threads per block", number(self.max_threads_per_block)),
            ("Blocks per SM", number(self.max_blocks_per_sm)),
            ("Registers per SM", number(self.registers_per_sm)),
            ("Registers per block", number(self.registers_per_block)),
            ("Registers per thread", number(self.registers_per_thread)),
            (
                "Register unit",
                known(register_unit.map(|(unit, per)| format!("{unit} per {per}"))),
            ),
            ("Shared per SM", kibibytes(self.shared_per_sm)),
            ("Shared per block", kibibytes(self.shared_per_block)),
            (
                "Shared unit",
                known(self.shared_unit.map(|unit| format!("{unit} bytes"))),
            ),
            (
                "Shared reserved per block",
                kibibytes(self.shared_reserved_per_block),
            ),
            ("Shared banks", number(self.shared_banks)),
            ("Runs cubins", self.runs.join(" ")),
            ("On some drivers also", self.may_run.join(" ")),
            ("Compiles PTX", join(ptx)),
        ]
    }
}

fn known(value: Option<impl ToString>) -> String {
    value.map_or("unknown".into(), |value| value.to_string())
}

fn number(value: Option<u32>) -> String {
    known(value.map(|value| with_commas(value.into())))
}

fn kibibytes(value: Option<u32>) -> String {
    known(value.map(|bytes| format!("{} KiB", bytes / 1024)))
}

pub fn run(console: &Console, args: &Args) -> Result<ExitStatus> {
    let mut rows = Vec::new();
    if args.gpus.is_empty() {
        rows.extend(Hardware::all().iter().map(|hardware| Row::new(hardware.sm)));
        print_overview(console, &rows);
    } else {
        for gpu in arch_list(&args.gpus)?.gpus() {
            let Some(sm) = gpu.sm() else {
                bail!("{gpu} is an AMD GPU, and only the limits of NVIDIA's are known");
            };
            rows.push(Row::new(sm));
        }
        print_side_by_side(console, &rows);
    }
    let report = Report {
        architectures: rows,
    };
    console.print_report(&report, &report.architectures)?;
    Ok(ExitStatus::Yes)
}

fn print_overview(console: &Console, rows: &[Row]) {
    let columns = vec![
        Column::left("ARCH"),
        Column::left("FAMILY"),
        Column::right("THREADS"),
        Column::right("BLOCKS"),
        Column::right("REGS"),
        Column::right("SHARED"),
        Column::left("CUDA"),
        Column::wrapped("GPUS"),
    ];
    let mut table = Table::new(&console.out, columns);
    for row in rows {
        table.row(cells![
            &row.arch,
            known(row.family),
            number(row.max_threads_per_sm),
            number(row.max_blocks_per_sm),
            known(
                row.registers_per_sm
                    .map(|count| format!("{}K", count / 1024))
            ),
            kibibytes(row.shared_per_sm),
            row.toolkits(),
            join(row.gpus.iter().take(2)),
        ]);
    }
    table.finish();
}

fn print_side_by_side(console: &Console, rows: &[Row]) {
    let mut columns = vec![Column::left("")];
    columns.extend(rows.iter().map(|row| Column::wrapped(&row.arch)));
    let mut table = Table::new(&console.out, columns);

    let properties: Vec<_> = rows.iter().map(Row::properties).collect();
    for (line, &(name, _)) in properties[0].iter().enumerate() {
        let values: Vec<_> = properties
            .iter()
            .map(|of_gpu| &of_gpu[line])
            .map(|(_, value)| value)
            .collect();
        if values.iter().any(|value| !value.is_empty()) {
            let mut cells = cells![name];
            cells.extend(values.into_iter().map(Cell::from));
            table.row(cells);
        }
    }
    table.finish();
}
