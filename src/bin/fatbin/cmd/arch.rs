use anyhow::{Result, bail};
use fatbinkit::Gpu;
use fatbinkit::internal::gpus::{self, Limits};
use fatbinkit::internal::runs_on::{self, Fit};
use fatbinkit::internal::{Sm, Suffix, with_commas};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cells;
use crate::context::{Context, ExitStatus};
use crate::options::ArchList;
use crate::output::{Column, Entry, Record, text};

/// Show the limits of NVIDIA architectures, side by side
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  fatbin arch\n  fatbin arch a100 h100 12.0")]
pub struct Options {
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
        let limits = gpus::limits(sm);
        let numbers = gpus::ALL
            .iter()
            .map(|limits| limits.sm)
            .filter(|&known| known != sm)
            .chain([sm]);
        let suffixes = [
            (Suffix::Plain, 0),
            (Suffix::Family, 100),
            (Suffix::Specific, 90),
        ];
        let mut labels: Vec<Sm> = numbers
            .flat_map(|number| {
                suffixes
                    .into_iter()
                    .filter(move |(_, first)| number >= *first)
                    .map(move |(suffix, _)| Sm { number, suffix })
            })
            .collect();
        labels.sort();
        let cubins = |wanted: fn(Fit) -> bool| {
            labels
                .iter()
                .filter(|&&label| wanted(runs_on::cubin(label, sm, None)))
                .map(|label| format!("sm_{label}"))
                .collect()
        };
        let ptx = labels
            .iter()
            .filter(|&&label| label.suffix != Suffix::Plain && runs_on::ptx(label, sm) == Fit::Yes);
        Self {
            arch: format!("sm_{sm}"),
            family: limits.map(|limits| limits.family),
            max_threads_per_sm: limits.map(|limits| limits.threads_per_sm),
            max_blocks_per_sm: limits.map(|limits| limits.blocks_per_sm),
            registers_per_sm: limits.map(|limits| limits.registers_per_sm),
            shared_per_sm: limits.map(|limits| limits.shared_per_sm),
            gpus: Gpu::from_sm(sm).products(),
            warp_size: limits.map(|_| Limits::WARP_SIZE),
            max_threads_per_block: limits.map(Limits::threads_per_block),
            registers_per_block: limits.map(|limits| limits.registers_per_block),
            registers_per_thread: limits.map(Limits::registers_per_thread),
            register_unit: limits.map(Limits::register_unit),
            register_unit_per: limits.map(|limits| {
                if limits.allocates_registers_by_block() {
                    "block"
                } else {
                    "warp"
                }
            }),
            shared_per_block: limits.map(|limits| limits.shared_per_block),
            shared_unit: limits.map(Limits::shared_unit),
            shared_reserved_per_block: limits.map(Limits::reserved_shared),
            shared_banks: limits.map(Limits::shared_banks),
            first_toolkit: limits.map(|limits| limits.first_toolkit.to_string()),
            last_toolkit: limits
                .and_then(|limits| limits.last_toolkit)
                .map(|version| version.to_string()),
            runs: cubins(|fit| fit == Fit::Yes),
            may_run: cubins(|fit| matches!(fit, Fit::Maybe(_))),
            compiles: ptx.map(|label| format!("compute_{label}")).collect(),
        }
    }

    fn toolkits(&self) -> String {
        known(self.first_toolkit.as_ref().map(|first| {
            format!(
                "{first} to {}",
                self.last_toolkit.as_deref().unwrap_or("now")
            )
        }))
    }

    fn properties(&self) -> [(&'static str, String); 19] {
        let plain_ptx = format!("up to {}", self.arch.replace("sm", "compute"));
        [
            ("Family", known(self.family)),
            ("GPUs", text::join_truncated(&self.gpus, 9)),
            ("CUDA toolkits", self.toolkits()),
            ("Warp size", number(self.warp_size)),
            ("Threads per SM", number(self.max_threads_per_sm)),
            ("Threads per block", number(self.max_threads_per_block)),
            ("Blocks per SM", number(self.max_blocks_per_sm)),
            ("Registers per SM", number(self.registers_per_sm)),
            ("Registers per block", number(self.registers_per_block)),
            ("Registers per thread", number(self.registers_per_thread)),
            (
                "Register unit",
                known(
                    self.register_unit
                        .zip(self.register_unit_per)
                        .map(|(unit, per)| format!("{unit} per {per}")),
                ),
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
            (
                "Compiles PTX",
                text::join_truncated(std::iter::once(&plain_ptx).chain(&self.compiles), 9),
            ),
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

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let mut rows: Vec<Row> = Vec::new();
    if options.gpus.is_empty() {
        rows.extend(gpus::ALL.iter().map(|limits| Row::new(limits.sm)));
        overview(cx, &rows);
    } else {
        for gpu in ArchList::new(&options.gpus)?.gpus()? {
            let Some(sm) = gpu.sm() else {
                bail!("{gpu} is an AMD GPU, and only the limits of NVIDIA's are known")
            };
            rows.push(Row::new(sm));
        }
        side_by_side(cx, &rows);
    }
    let report = Report {
        architectures: rows,
    };
    cx.out.report(&report, &report.architectures);
    Ok(ExitStatus::Yes)
}

fn overview(cx: &Context, rows: &[Row]) {
    let per_sm = ["THREADS", "BLOCKS", "REGS", "SHARED"].map(Column::right);
    let columns = [Column::left("ARCH"), Column::left("FAMILY")]
        .into_iter()
        .chain(per_sm)
        .chain([Column::left("CUDA"), Column::wrapped("GPUS")]);
    let mut table = cx.out.table(columns.collect());
    for row in rows {
        let [threads, blocks] = [row.max_threads_per_sm, row.max_blocks_per_sm].map(number);
        let registers = known(
            row.registers_per_sm
                .map(|count| format!("{}K", count / 1024)),
        );
        let gpus = row.gpus[..row.gpus.len().min(2)].join(", ");
        table.row(cells![
            &row.arch,
            known(row.family),
            threads,
            blocks,
            registers,
            kibibytes(row.shared_per_sm),
            row.toolkits(),
            gpus
        ]);
    }
}

fn side_by_side(cx: &Context, rows: &[Row]) {
    let mut table = cx.out.table(
        std::iter::once(Column::left(""))
            .chain(rows.iter().map(|row| Column::wrapped(&row.arch)))
            .collect(),
    );
    let columns: Vec<_> = rows.iter().map(Row::properties).collect();
    for (line, (name, _)) in columns[0].iter().enumerate() {
        let values = || columns.iter().map(|column| &column[line].1);
        if values().any(|value| !value.is_empty()) {
            table.row(
                std::iter::once(Entry::from(*name))
                    .chain(values().map(Entry::from))
                    .collect(),
            );
        }
    }
}
