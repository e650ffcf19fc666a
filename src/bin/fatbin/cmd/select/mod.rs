//! `select`: what each GPU takes from each container.

mod deliver;
mod report;

use std::path::PathBuf;

use anyhow::Result;
use fatbinkit::internal::{LinkUnit, MinDriver, Query, Requirement, Sm};
use fatbinkit::{Driver, Gpu, Image, Kind, Outcome, Policy, Selection};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::{Context, ExitStatus};
use crate::input::{self, Binary, Located};
use crate::options::{ArchList, Paths, PolicyName};
use crate::output::Record;
use crate::reach;
use crate::resolve::jit::JitOptions;
use deliver::Delivery;

/// Say which image a GPU takes from each container, and why; optionally write it out
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin select libk.so --arch h100 --driver 580\n  fatbin select k.fatbin --arch 12.0 --jit -o k.cubin"
)]
pub struct Options {
    #[command(flatten)]
    input: Paths,
    /// The GPUs: sm_90, 9.0, h100, gfx942, native, or a list
    #[arg(long, required = true, value_name = "GPU", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// A driver (535.104.05, or 535 for its newest release) or a CUDA version (12.2) [default: one new enough]
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// How the driver is asked
    #[arg(long, value_enum, ignore_case = true, default_value = "load")]
    policy: PolicyName,
    /// Only these containers, counted from 0 in each file
    #[arg(long, value_name = "N", value_delimiter = ',')]
    container: Vec<usize>,
    /// Write the chosen image; with several containers or GPUs, a directory with one file for each
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write the debug entry that belongs to the chosen cubin
    #[arg(long, value_name = "FILE")]
    debug_out: Option<PathBuf>,
    /// When the container has no cubin for the GPU, look up its key in this resource directory or file
    #[arg(long, value_name = "DIR")]
    search: Vec<PathBuf>,
    /// Compile the chosen PTX with ptxas
    #[arg(long)]
    jit: bool,
    #[command(flatten)]
    compiler: JitOptions,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Row {
    file: String,
    container: usize,
    source: Option<String>,
    gpu: String,
    /// `native`, `link`, `jit`, `uncertain`, `fails` or `none`.
    outcome: &'static str,
    /// Null when nothing was chosen, or the image came from --search.
    index: Option<usize>,
    arch: Option<String>,
    reason: String,
    role: &'static str,
    /// False for a container that the program can do without, and for embedded code.
    matters: bool,
    min_driver: Option<String>,
    /// Why each other image loses.
    losers: Vec<String>,
    /// The compiler flag that closes a gap.
    fix: Option<String>,
    /// `container`, `search`, `ptxas` or `cache`.
    answered_by: Option<&'static str>,
    /// The file that -o wrote.
    path: Option<String>,
}

impl Record for Row {
    const KEY: &'static str = "selections";
}

/// A row, with what the table and the exit status need besides.
struct Choice {
    row: Row,
    path_index: usize,
    gpu_index: usize,
    title: String,
    outcome: Outcome,
    is_loadable: bool,
    is_pooled: bool,
    floor: Option<MinDriver>,
    is_for_windows: bool,
    error_code: Option<u32>,
    /// Filled for the first few gaps.
    kernels: Vec<String>,
}

#[derive(Clone, Copy)]
struct Question<'a> {
    gpu: &'a Gpu,
    driver: Option<&'a Driver>,
    policy: Policy,
}

impl Choice {
    fn new(at: Located<'_>, question: Question<'_>, selection: &Selection, matters: bool) -> Self {
        let Question {
            gpu,
            driver,
            policy,
        } = question;
        let policy =
            if at.container.role() == fatbinkit::Role::Relocatable && policy == Policy::Load {
                Policy::Link
            } else {
                policy
            };
        let asking = Query {
            container: at.container,
            gpu,
            driver,
            policy,
        };
        let others = at
            .container
            .images()
            .iter()
            .enumerate()
            .filter(|(index, _)| Some(*index) != selection.index());
        let loser = |(index, image): (usize, &Image)| {
            format!(
                "{} {}",
                image.arch().unwrap_or_else(|| format!("image {index}")),
                asking.why_not(index, selection.index())
            )
        };
        let is_loadable = selection.worst() <= Outcome::Jit;
        let wanted = gpu
            .sm()
            .filter(|_| policy == Policy::ForcePtx)
            .map_or(Requirement::from(gpu), |sm| Requirement::Ptx(Sm::plain(sm)));
        let chosen = selection.index().map(|index| &at.container.images()[index]);
        let is_for_windows = chosen.is_some_and(Image::is_for_windows);
        let can_be_fixed = selection.outcome() != Outcome::Fails
            || chosen.is_some_and(|image| image.kind() == Kind::Ptx && policy != Policy::ForcePtx);
        let is_spare = !matters && !is_loadable && reach::is_judged(at.container);
        let row = Row {
            file: at.file.name.clone(),
            container: at.number,
            source: at.source(),
            gpu: gpu.to_string(),
            outcome: selection.outcome().name(),
            index: selection.index(),
            arch: chosen.and_then(Image::arch),
            reason: if is_spare {
                "it holds no kernels and no variables, so nothing is lost".into()
            } else {
                selection.reason().into()
            },
            role: at.container.role().name(),
            matters,
            min_driver: selection.floor().map(|floor| floor.driver(is_for_windows)),
            losers: others.map(loser).collect(),
            fix: (!is_loadable && !is_spare && can_be_fixed && !at.container.is_in_kpack())
                .then(|| wanted.flag()),
            answered_by: selection.index().map(|_| "container"),
            path: None,
        };
        let (outcome, floor, error_code, is_pooled) = (
            selection.outcome(),
            selection.floor(),
            selection.error_code(),
            !reach::is_judged(at.container),
        );
        Self {
            row,
            path_index: 0,
            gpu_index: 0,
            title: at.title(),
            outcome,
            is_loadable,
            is_pooled,
            floor,
            is_for_windows,
            error_code,
            kernels: Vec::new(),
        }
    }
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let list = ArchList::new(&options.arch)?;
    let (gpus, driver) = (list.gpus()?, options.driver.clone().or(list.native_driver));
    let questions: Vec<_> = gpus
        .iter()
        .map(|gpu| Question {
            gpu,
            driver: driver.as_ref(),
            policy: options.policy.into(),
        })
        .collect();
    let (mut choices, mut delivery) = (Vec::new(), Delivery::new(cx, options)?);
    let has_code = input::each_binary(cx, &options.input.paths, |binary| {
        choose(
            cx,
            options,
            &binary,
            &questions,
            &mut delivery,
            &mut choices,
        )
    });
    // Embedded and bare code counts only where a path has nothing else, and then as one pool.
    let mut is_served = has_code;
    for gpu_index in 0..gpus.len() {
        let mut own: Vec<_> = choices
            .iter_mut()
            .filter(|choice| choice.gpu_index == gpu_index)
            .collect();
        is_served &= !own.is_empty();
        for path in own.chunk_by_mut(|a, b| a.path_index == b.path_index) {
            if path.iter().any(|choice| choice.row.matters) {
                is_served &= path
                    .iter()
                    .all(|choice| choice.is_loadable || !choice.row.matters);
            } else {
                let has_pool = path.iter().any(|choice| choice.is_pooled);
                path.iter_mut()
                    .for_each(|choice| choice.row.matters = choice.is_pooled);
                is_served &= !has_pool
                    || path
                        .iter()
                        .any(|choice| choice.is_pooled && choice.is_loadable);
            }
        }
    }
    let delivered = delivery.finish(&mut choices);
    cx.out.begin::<Row>();
    choices.iter().for_each(|choice| cx.out.record(&choice.row));
    for (gpu_index, question) in questions.iter().enumerate().filter(|_| has_code) {
        report::print(cx, &options.input.paths, *question, gpu_index, &choices);
    }
    delivered.map(|()| is_served.into())
}

fn choose(
    cx: &Context,
    options: &Options,
    binary: &Binary,
    questions: &[Question<'_>],
    delivery: &mut Delivery<'_>,
    choices: &mut Vec<Choice>,
) {
    let located: Vec<_> = binary.containers().collect();
    let program = LinkUnit::new(located.iter().map(|at| at.container).collect());
    // Images remember what was decoded, so doing that in parallel first makes the pass below instant.
    let warm = |at: &Located<'_>| {
        (
            questions.iter().for_each(|ask| {
                drop(fatbinkit::select(
                    at.container,
                    ask.gpu,
                    ask.driver,
                    ask.policy,
                ))
            }),
            0,
        )
    };
    cx.input.pipeline.map(
        located.iter().map(|at| (at, at.container.size())),
        warm,
        drop,
    );
    let mut answers: Vec<_> = questions
        .iter()
        .map(|ask| program.select(ask.gpu, ask.driver, ask.policy).into_iter())
        .collect();
    let mut described_gaps = 0;
    for at in located.iter().copied() {
        for (gpu_index, (question, answers)) in questions.iter().zip(&mut answers).enumerate() {
            let is_wanted = options.container.is_empty() || options.container.contains(&at.number);
            let answer = answers
                .next()
                .filter(|_| is_wanted && at.container.is_for(question.gpu.vendor()));
            let Some(selection) = answer.and_then(|answer| cx.ok_or_report(&at.file.name, answer))
            else {
                continue;
            };
            let matters = reach::is_judged(at.container) && !program.can_do_without(at.container);
            let mut choice = Choice {
                path_index: binary.path_index,
                gpu_index,
                ..Choice::new(at, *question, &selection, matters)
            };
            delivery.resolve(at, *question, &mut choice, choices.len());
            if matters && !choice.is_loadable && described_gaps < 8 {
                choice.kernels = crate::modules::kernel_names(at.container, false);
                described_gaps += 1;
            }
            choices.push(choice);
        }
    }
}
