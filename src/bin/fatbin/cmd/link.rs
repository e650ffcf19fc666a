use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result};
use fatbinkit::internal::{Sm, Suffix};
use fatbinkit::{Container, Driver, Gpu, Image, Kind, Module, Outcome, Policy, Role, SymbolKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::{Context, ExitStatus};
use crate::input::{self, Binary, Located};
use crate::options::{ArchList, Paths};
use crate::output::rows::outcome_cell;
use crate::output::{Column, Entry, Record, Tone, file, text};
use crate::resolve::jit::{Jit, JitOptions};
use crate::resolve::tools;
use crate::{cells, demangle};

/// Link cubins, PTX, fatbins, objects and libraries into one cubin, as the driver would at run time
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  fatbin link main.o helpers.ptx libmath.a --arch h100 -o program.cubin"
)]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// The GPU to link for
    #[arg(long, value_name = "GPU")]
    arch: String,
    /// The cubin to write
    #[arg(short, long, value_name = "OUT", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// How an image is chosen from each container
    #[arg(long, ignore_case = true, default_value = "link", value_parser = ["link", "prefer-ptx"])]
    policy: String,
    /// Refuse what this driver's linker would refuse
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// Show the plan and write nothing; needs none of NVIDIA's programs
    #[arg(long)]
    dry_run: bool,
    /// The nvlink to use [default: from PATH, CUDA_HOME or NVIDIA's pip package]
    #[arg(long, value_name = "PATH")]
    nvlink: Option<PathBuf>,
    #[command(flatten)]
    compiler: JitOptions,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    file: String,
    container: usize,
    source: Option<String>,
    gpu: String,
    outcome: &'static str,
    index: Option<usize>,
    arch: Option<String>,
    reason: String,
    /// False too for a library member that nothing needs.
    linked: bool,
    /// The names that it needs and no input defines.
    unresolved: Vec<String>,
}

impl Record for Row {
    const KEY: &'static str = "selections";
}

struct Part {
    row: Row,
    outcome: Outcome,
    chosen: Option<(Container, Image, Module)>,
}

impl Part {
    fn new(
        cx: &Context,
        at: Located<'_>,
        gpu: &Gpu,
        options: &Options,
        is_in_library: bool,
    ) -> Option<Self> {
        let policy = if options.policy.eq_ignore_ascii_case("link") {
            Policy::Link
        } else {
            Policy::PreferPtx
        };
        let selection = cx.ok_or_report(
            &at.file.name,
            fatbinkit::select(at.container, gpu, options.driver.as_ref(), policy),
        )?;
        let image = selection.index().map(|index| &at.container.images()[index]);
        let chosen = match image.filter(|_| selection.outcome() <= Outcome::Uncertain) {
            Some(image) => Some((
                at.container.clone(),
                image.clone(),
                cx.ok_or_report(&at.file.name, image.module())?,
            )),
            None => None,
        };
        let row = Row {
            file: at.file.name.clone(),
            container: at.number,
            source: at.source(),
            gpu: gpu.to_string(),
            outcome: selection.outcome().name(),
            index: selection.index(),
            arch: image.and_then(Image::arch),
            reason: if selection.outcome() == Outcome::Jit {
                "compiled by ptxas first".into()
            } else {
                selection.reason().into()
            },
            // From a library, only what can be launched or is needed is taken.
            linked: chosen
                .as_ref()
                .is_some_and(|(_, _, module)| !is_in_library || module.kernels().next().is_some()),
            unresolved: Vec::new(),
        };
        Some(Self {
            row,
            outcome: selection.outcome(),
            chosen,
        })
    }

    fn defined(&self) -> impl Iterator<Item = &String> {
        self.chosen.iter().flat_map(|(_, _, module)| {
            let variables = module
                .symbols()
                .iter()
                .filter(|symbol| symbol.kind != SymbolKind::Extern);
            module
                .functions()
                .iter()
                .map(|function| &function.name)
                .chain(variables.map(|symbol| &symbol.name))
        })
    }

    fn needed(&self) -> impl Iterator<Item = &String> {
        let is_from_driver = |name: &str| {
            matches!(name, "vprintf" | "malloc" | "free" | "__assertfail")
                || name.starts_with("__cuda_syscall")
                || name.starts_with("cnp")
        };
        let symbols = self
            .chosen
            .iter()
            .flat_map(|(_, _, module)| module.symbols());
        symbols
            .filter(move |symbol| {
                symbol.kind == SymbolKind::Extern
                    && !symbol.is_compiler_made
                    && !is_from_driver(&symbol.name)
            })
            .map(|symbol| &symbol.name)
    }
}

/// Takes in the library members that define what is missing, and marks what stays missing.
fn resolve(parts: &mut [Part]) {
    loop {
        let linked = || parts.iter().filter(|part| part.row.linked);
        let defined: HashSet<_> = linked().flat_map(Part::defined).collect();
        let missing: HashSet<String> = linked()
            .flat_map(Part::needed)
            .filter(|name| !defined.contains(name))
            .cloned()
            .collect();
        match parts
            .iter()
            .position(|part| !part.row.linked && part.defined().any(|name| missing.contains(name)))
        {
            Some(provider) => parts[provider].row.linked = true,
            None => {
                for part in parts.iter_mut().filter(|part| part.row.linked) {
                    part.row.unresolved = part
                        .needed()
                        .filter(|name| missing.contains(*name))
                        .cloned()
                        .collect();
                }
                return;
            }
        }
    }
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let (gpu, _) = ArchList::one_gpu(&options.arch)?;
    let sm = gpu
        .sm()
        .with_context(|| format!("{gpu} is an AMD GPU, and only NVIDIA code can be linked"))?;
    [&options.output, &options.compiler.log]
        .into_iter()
        .flatten()
        .try_for_each(|path| file::refuse_input_as_output(path, &options.input.paths))?;
    let mut parts = Vec::new();
    input::each_binary(cx, &options.input.paths, |binary: Binary| {
        // A device link's result repeats the relocatable code beside it.
        let is_input = |at: &Located<'_>| {
            at.container.role() != Role::Embedded && !at.container.is_device_linked()
        };
        let before = parts.len();
        parts.extend(
            binary
                .containers()
                .filter(is_input)
                .filter_map(|at| Part::new(cx, at, &gpu, options, binary.is_library)),
        );
        if parts[before..]
            .iter()
            .all(|part| part.outcome == Outcome::None)
        {
            cx.note(format!(
                "warning: {} adds nothing for {gpu}; the driver would drop it in silence",
                binary.name
            ));
        }
    });
    resolve(&mut parts);
    let unresolved = print_plan(cx, &parts);
    let is_refused = parts.iter().any(|part| part.outcome == Outcome::Fails);
    let is_empty = !parts.iter().any(|part| part.row.linked);
    if is_refused || is_empty || unresolved > 0 || cx.has_problems() {
        cx.note(if is_empty && !is_refused {
            format!("no input has code for {gpu}, so nothing was linked")
        } else {
            "nothing was linked".into()
        });
        return Ok(ExitStatus::No);
    }
    if let Some(output) = options.output.as_ref().filter(|_| !options.dry_run) {
        let jit = Jit::new(cx, &options.compiler);
        let cubin = link(&jit, &parts, sm, options);
        jit.save_log()?;
        let cubin = cubin?;
        file::write(output, &cubin)?;
        cx.out.blank();
        cx.out.line(&format!(
            "Wrote {}: {gpu}, {}",
            output.display(),
            text::size(cubin.len() as u64)
        ));
    }
    Ok(ExitStatus::Yes)
}

/// Gives the number of unresolved names.
fn print_plan(cx: &Context, parts: &[Part]) -> usize {
    cx.out.begin::<Row>();
    let mut table = cx.out.table(vec![
        Column::path("INPUT"),
        Column::left("RESULT"),
        Column::left("IMAGE"),
        Column::wrapped("WHY"),
    ]);
    let mut needers: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
    for Part {
        row,
        outcome,
        chosen,
    } in parts
    {
        cx.out.record(row);
        let is_spare = chosen.is_some() && !row.linked;
        let (result, why) = if is_spare {
            (
                Entry("unused".into(), Tone::Faint),
                "nothing needs this member",
            )
        } else {
            (outcome_cell(*outcome), &*row.reason)
        };
        table.row(cells![
            &row.file,
            result,
            text::or_dash(row.arch.as_ref()),
            why
        ]);
        row.unresolved
            .iter()
            .for_each(|name| needers.entry(name).or_default().push(&row.file));
    }
    drop(table);
    for (name, files) in &needers {
        let readable = Some(demangle::full(name))
            .filter(|readable| readable != *name)
            .map(|readable| format!(" ({readable})"));
        cx.note(format!(
            "unresolved: {name}{}, needed by {}",
            readable.unwrap_or_default(),
            text::join_truncated(files, 4)
        ));
    }
    needers.len()
}

fn link(jit: &Jit<'_>, parts: &[Part], sm: u32, options: &Options) -> Result<Vec<u8>> {
    let nvlink = tools::find("nvlink", options.nvlink.as_deref(), "--nvlink")?;
    let scratch = tempfile::tempdir()?;
    let (mut command, mut suffix) = (Command::new(nvlink), Suffix::Plain);
    for (position, part) in parts.iter().enumerate().filter(|(_, part)| part.row.linked) {
        let Some((container, image, _)) = &part.chosen else {
            continue;
        };
        let cubin = if image.kind() == Kind::Ptx {
            jit.compile(container, image, sm, true)
                .with_context(|| part.row.file.clone())?
                .0
        } else {
            image.decode()?
        };
        // nvlink names its inputs in messages.
        let name = format!(
            "{position}-{}.cubin",
            text::file_name(crate::names::base_name(&part.row.file))
        );
        std::fs::write(scratch.path().join(&name), cubin)?;
        command.arg(name);
        suffix = suffix.max(image.sm().map_or(Suffix::Plain, |sm| sm.suffix));
    }
    jit.run(
        "nvlink",
        command
            .current_dir(&scratch)
            .arg(format!("--arch=sm_{}", Sm { number: sm, suffix }))
            .args(["-m64", "-o", "linked.cubin"]),
    )?;
    std::fs::read(scratch.path().join("linked.cubin")).context("nvlink wrote no cubin")
}
