//! What dropping each target would save, and what its GPUs would fall back to.

use std::collections::{BTreeMap, HashSet};

use fatbinkit::internal::Query;
use fatbinkit::internal::rewrite::keep::{Plan, is_modelled};
use fatbinkit::internal::runs_on::Fit;
use fatbinkit::{Container, Gpu, Kind, Policy};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::input::Binary;
use crate::output::{Column, Entry, Tone, group_by, text};
use crate::{cells, reach};

#[derive(Serialize, JsonSchema)]
pub(super) struct Dropping {
    arch: String,
    /// Stored bytes, without embedded code, which a build flag does not remove.
    saves: u64,
    /// The GPUs that would take another cubin.
    to_other_image: Vec<String>,
    to_jit: Vec<String>,
    /// The GPUs for which at least one container would have nothing.
    to_nothing: Vec<String>,
    #[serde(skip)]
    gpus: BTreeMap<Gpu, Fallback>,
}

/// From best to worst.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Fallback {
    Image(String),
    Jit,
    Nothing,
}

#[derive(Default)]
pub(super) struct Fallbacks {
    targets: BTreeMap<String, (u64, BTreeMap<Gpu, Fallback>)>,
    /// Containers with the same labels have the same fallbacks.
    seen: HashSet<Vec<Option<String>>>,
}

impl Fallbacks {
    pub fn add(&mut self, binary: &Binary) {
        for container in binary
            .containers()
            .map(|at| at.container)
            .filter(|container| reach::is_judged(container))
        {
            for image in container
                .images()
                .iter()
                .filter(|image| is_modelled(image.kind()))
            {
                self.targets
                    .entry(image.arch().unwrap_or_default())
                    .or_default()
                    .0 += image.stored_size();
            }
            let labels: Vec<_> = container
                .images()
                .iter()
                .map(fatbinkit::Image::arch)
                .collect();
            if !self.seen.contains(&labels) && container.holds_code() {
                self.seen.insert(labels);
                reach::gpus_to_ask(container.images().iter())
                    .iter()
                    .for_each(|gpu| self.ask(container, gpu));
            }
        }
    }

    fn ask(&mut self, container: &Container, gpu: &Gpu) {
        // The image that any driver would take, or else the one that some would.
        let Some(label) = Plan::taken(container, gpu)
            .last()
            .and_then(|&index| container.images()[index].arch())
        else {
            return;
        };
        let is_certain = |container| {
            Query {
                container,
                gpu,
                driver: None,
                policy: Policy::Load,
            }
            .contenders()
            .pop()
            .filter(|&(_, fit)| fit == Fit::Yes)
        };
        let rest = container.with_images(
            container
                .images()
                .iter()
                .filter(|image| image.arch().as_ref() != Some(&label))
                .cloned()
                .collect(),
        );
        if is_certain(container).is_none() {
            return;
        }
        let fallback = match is_certain(&rest).map(|(index, _)| &rest.images()[index]) {
            Some(image) if image.kind() == Kind::Ptx => Fallback::Jit,
            Some(image) => Fallback::Image(image.arch().unwrap_or_default()),
            None => Fallback::Nothing,
        };
        let worst = self
            .targets
            .entry(label)
            .or_default()
            .1
            .entry(gpu.clone())
            .or_insert(fallback.clone());
        *worst = fallback.max(worst.clone());
    }

    pub fn finish(self) -> Vec<Dropping> {
        let row = |(arch, (saves, gpus)): (String, (u64, BTreeMap<Gpu, Fallback>))| {
            let named = |wanted: fn(&Fallback) -> bool| {
                gpus.iter()
                    .filter(|(_, fallback)| wanted(fallback))
                    .map(|(gpu, _)| reach::gpu_name(gpu))
                    .collect()
            };
            let to_other_image = named(|fallback| matches!(fallback, Fallback::Image(_)));
            Dropping {
                arch,
                saves,
                to_other_image,
                to_jit: named(|fallback| *fallback == Fallback::Jit),
                to_nothing: named(|fallback| *fallback == Fallback::Nothing),
                gpus,
            }
        };
        let mut rows: Vec<_> = self.targets.into_iter().map(row).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.saves));
        rows
    }
}

pub(super) fn print(cx: &Context, rows: &[Dropping]) {
    if !rows.is_empty() {
        cx.out.blank();
    }
    let mut table = cx.out.table(vec![
        Column::left("DROPPING"),
        Column::right("SAVES"),
        Column::wrapped("AND THEN"),
    ]);
    // What saves next to nothing is not worth the lines.
    for row in rows
        .iter()
        .filter(|row| cx.verbose || row.saves >= rows[0].saves / 100)
    {
        let mut groups = group_by(
            row.gpus
                .iter()
                .map(|(gpu, fallback)| (fallback, gpu.clone())),
        );
        groups.sort();
        let clause = |(fallback, gpus): &(&Fallback, Vec<Gpu>)| match fallback {
            Fallback::Image(label) => format!("{}: {label} instead", reach::gpu_list(gpus)),
            Fallback::Jit => format!("{}: JIT", reach::gpu_list(gpus)),
            Fallback::Nothing => format!("{}: nothing", reach::gpu_list(gpus)),
        };
        let then = if groups.is_empty() {
            "no GPU is affected".into()
        } else {
            groups.iter().map(clause).collect::<Vec<_>>().join("; ")
        };
        table.row(cells![
            &row.arch,
            text::size(row.saves),
            Entry(
                then,
                if row.to_nothing.is_empty() {
                    Tone::Plain
                } else {
                    Tone::Doubtful
                }
            )
        ]);
    }
}
