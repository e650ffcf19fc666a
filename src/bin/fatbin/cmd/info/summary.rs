//! The one screen that `info` prints for each path.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use fatbinkit::internal::{Target, with_commas};
use fatbinkit::{Compression, Format, Image, Kind, Outcome, Role};

use crate::cells;
use crate::context::Context;
use crate::input::{Binary, Located, short_name};
use crate::modules::has_module;
use crate::output::rows::outcome_cell;
use crate::output::{Column, Entry, Tone, group_by, text};
use crate::reach::{self, Reach};

use super::container::ContainerRow;
use super::{DetailRow, Report, distinct, print_fields, ptx_version};

/// Up to this much unpacked code, every image is read. Beyond it, the smallest of each target stands for the rest.
const READ_IN_FULL: u64 = 256 << 20;

/// What is said about one path.
#[derive(Default)]
pub(super) struct Summary {
    pub path_index: usize,
    name: String,
    host: String,
    size: u64,
    /// The name and device bytes of each binary.
    binaries: Vec<(String, u64)>,
    roles: BTreeMap<Role, usize>,
    targets: BTreeMap<(Kind, Option<Target>), TargetTotal>,
    reach: Reach,
    is_sampled: bool,
    kernels: Vec<String>,
    containers: Vec<Vec<(&'static str, String)>>,
}

#[derive(Default)]
struct TargetTotal {
    images: usize,
    stored: u64,
    size: u64,
    codecs: BTreeSet<Compression>,
    ptx_versions: BTreeSet<(u16, u16)>,
    /// What was decoded says, by column.
    facts: [BTreeSet<String>; 4],
}

impl Summary {
    pub fn new(path_index: usize) -> Self {
        Self {
            path_index,
            ..Self::default()
        }
    }

    pub fn add(&mut self, cx: &Context, binary: &Binary, report: &mut Report) {
        let containers: Vec<_> = binary.containers().collect();
        let host = containers[0].file.host.host();
        self.host = if binary.is_library {
            format!(
                "archive of {} ({host})",
                text::count(binary.files.len(), "member")
            )
        } else {
            host.into()
        };
        (self.name, self.size) = (binary.name.clone(), self.size + binary.size);
        self.binaries.push((
            binary.name.clone(),
            binary.images().map(|(_, image)| image.stored_size()).sum(),
        ));
        containers
            .iter()
            .for_each(|at| *self.roles.entry(at.container.role()).or_default() += 1);
        let mut smallest = BTreeMap::new();
        for (at, image) in binary.images() {
            let total = self
                .targets
                .entry((image.kind(), image.target().cloned()))
                .or_default();
            (total.images, total.stored, total.size) = (
                total.images + 1,
                total.stored + image.stored_size(),
                total.size.saturating_add(image.size()),
            );
            total.codecs.insert(image.compression());
            total.ptx_versions.extend(ptx_version(image));
            let best = smallest
                .entry((image.kind(), image.target(), at.container.role()))
                .or_insert((at, image));
            *best = std::cmp::min_by_key(*best, (at, image), |(_, image)| image.size());
        }
        let is_sampled = !cx.verbose
            && binary
                .images()
                .map(|(_, image)| image.size())
                .fold(0, u64::saturating_add)
                > READ_IN_FULL;
        self.is_sampled |= is_sampled;
        self.read_facts(
            cx,
            if is_sampled {
                smallest.into_values().collect()
            } else {
                binary.images().collect()
            },
            report,
        );
        self.reach.add(cx, &containers);
        for at in containers.iter().filter(|at| {
            at.container.format() == Format::Legacy
                || (containers.len() == 1 && !is_sampled && at.container.format() == Format::Fatbin)
        }) {
            let row = ContainerRow::new(cx, *at);
            self.containers.push(row.identity());
            report.containers.push(row);
        }
        if containers
            .iter()
            .all(|at| at.container.format() == Format::Bare)
            && containers.len() <= 8
        {
            for (at, image) in binary.images().filter(|(_, image)| has_module(image)) {
                let module = cx
                    .ok_or_report(&at.file.name, image.module())
                    .unwrap_or_default();
                self.kernels
                    .extend(module.kernels().map(|kernel| kernel.name.clone()));
            }
        }
    }

    fn read_facts(
        &mut self,
        cx: &Context,
        images: Vec<(Located<'_>, &Image)>,
        report: &mut Report,
    ) {
        let read = |_: &Located<'_>, image: &Image, buffer: &mut Vec<u8>| {
            image.build_info_with(buffer).cloned()
        };
        cx.input.pipeline.images(
            images.into_iter().filter(|(_, image)| image.is_decodable()),
            read,
            |at, image, facts| {
                let Some(facts) = cx.ok_or_report(&at.file.name, facts) else {
                    return;
                };
                let row = DetailRow::new(at, image, &facts);
                let other_virtual_arch = row
                    .virtual_arch
                    .clone()
                    .filter(|_| image.kind() == Kind::Cubin);
                let values = [
                    row.toolkit.clone(),
                    other_virtual_arch,
                    row.stage.map(Into::into),
                    row.debug.filter(|debug| *debug != "none").map(Into::into),
                ];
                let total = self
                    .targets
                    .entry((image.kind(), image.target().cloned()))
                    .or_default();
                total
                    .facts
                    .iter_mut()
                    .zip(values)
                    .for_each(|(seen, value)| seen.extend(value));
                if cx.out.is_data() {
                    report.images.push(row);
                }
            },
        );
    }

    pub fn print(&self, cx: &Context, path: &[PathBuf]) {
        let title = match self.binaries.len() {
            1 => format!("{}: {}, {}", self.name, self.host, text::size(self.size)),
            count => format!(
                "{}: {count} files with device code, {}",
                path[0].display(),
                text::size(self.size)
            ),
        };
        cx.out.styled(Tone::Heading, &title);
        print_fields(cx, self.overview(cx, path));
        cx.out.blank();
        self.print_targets(cx);
        self.print_gpus(cx);
        for fields in self
            .containers
            .iter()
            .filter(|fields| fields.len() > 1)
            .take(if cx.verbose { usize::MAX } else { 3 })
        {
            cx.out.blank();
            print_fields(cx, fields.clone());
        }
    }

    fn all_facts(&self, column: usize) -> BTreeSet<&String> {
        self.targets
            .values()
            .flat_map(|total| &total.facts[column])
            .collect()
    }

    fn overview(&self, cx: &Context, path: &[PathBuf]) -> Vec<(&'static str, String)> {
        let totals = || self.targets.values();
        let (stored, size) = (
            totals().map(|total| total.stored).sum(),
            totals()
                .map(|total| total.size)
                .fold(0, u64::saturating_add),
        );
        let images = text::count(totals().map(|total| total.images).sum(), "image");
        let roles = joined(
            self.roles
                .iter()
                .map(|(role, count)| format!("{} {}", with_commas(*count as u64), role.name())),
        );
        let codecs =
            joined(distinct(totals().flat_map(|total| &total.codecs)).map(|codec| codec.name()));
        let mut binaries: Vec<_> = self
            .binaries
            .iter()
            .filter(|_| self.binaries.len() > 1)
            .collect();
        binaries.sort_by_key(|(_, stored)| std::cmp::Reverse(*stored));
        let files = binaries.iter().map(|(name, stored)| {
            format!(
                "{} ({})",
                if cx.verbose {
                    short_name(name, path)
                } else {
                    crate::names::base_name(name)
                },
                text::size(*stored)
            )
        });
        let built = [(0, "CUDA "), (2, ""), (3, "debug info: ")]
            .map(|(column, prefix)| (self.all_facts(column), prefix));
        let built: Vec<_> = built
            .iter()
            .filter(|(values, _)| !values.is_empty())
            .map(|(values, prefix)| format!("{prefix}{}", joined(values)))
            .collect();
        let sampled = if self.is_sampled {
            " (sampled; -v reads all)"
        } else {
            ""
        };
        let fields = [
            (
                "Files",
                text::join_truncated(files, if cx.verbose { usize::MAX } else { 3 }),
            ),
            ("Containers", format!("{roles}; {images}")),
            (
                "Device code",
                format!(
                    "{} ({}), {} unpacked; compression: {codecs}",
                    text::size(stored),
                    text::percent(stored, self.size),
                    text::size(size)
                ),
            ),
            ("Built as", format!("{}{sampled}", built.join("; "))),
            ("Kernels", text::join_truncated(&self.kernels, 6)),
            (
                "Oldest driver",
                self.reach
                    .oldest_driver()
                    .map(|floor| floor.describe(self.reach.is_for_windows))
                    .unwrap_or_default(),
            ),
        ];
        let key = self
            .containers
            .iter()
            .filter(|fields| fields.len() == 1 && self.binaries.len() == 1)
            .flatten()
            .cloned();
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .chain(key)
            .collect()
    }

    fn print_targets(&self, cx: &Context) {
        // A column that says the same for every target was said in the overview.
        let varies = |column| cx.verbose || self.all_facts(column).len() > 1;
        let mut table = cx.out.table(vec![
            Column::left("TARGET"),
            Column::right("IMAGES"),
            Column::right("STORED"),
            Column::right("UNPACKED"),
            Column::wrapped("PTX").optional(),
            Column::wrapped("CUDA").optional().shown_if(varies(0)),
            Column::wrapped("FROM").optional(),
            Column::wrapped("STAGE").optional().shown_if(cx.verbose),
            Column::left("DEBUG").optional(),
        ]);
        for ((kind, target), total) in &self.targets {
            let label = match (target, kind) {
                (
                    Some(target),
                    Kind::Cubin | Kind::Ptx | Kind::LtoIr | Kind::TileIr | Kind::Amdgpu,
                ) => kind.label(target),
                (Some(target), _) => format!("{} ({})", kind.label(target), kind.name()),
                (None, _) => kind.name().into(),
            };
            let ptx = joined(
                total
                    .ptx_versions
                    .iter()
                    .map(|(major, minor)| format!("{major}.{minor}")),
            );
            let [toolkit, from, stage, debug] = total.facts.each_ref().map(joined);
            let is_own = matches!(target, Some(Target::Nvidia(sm)) if from == format!("compute_{}", sm.number));
            let from = if is_own && !cx.verbose {
                String::new()
            } else {
                from
            };
            table.row(cells![
                label,
                with_commas(total.images as u64),
                text::size(total.stored),
                text::size(total.size),
                ptx,
                toolkit,
                from,
                stage,
                debug
            ]);
        }
    }

    fn print_gpus(&self, cx: &Context) {
        let verdicts = self
            .reach
            .gpus()
            .into_iter()
            .map(|gpu| (self.reach.verdict(&gpu), gpu));
        let oldest = self.reach.oldest_driver();
        // A GPU that is newer than the oldest driver needs a newer one anyway; only what the file adds is news.
        let news = |floor, gpu: &fatbinkit::Gpu| {
            Option::filter(floor, |&floor| {
                Some(floor) > oldest && Some(floor.cuda) > reach::first_toolkit(gpu)
            })
        };
        let mut groups = group_by(verdicts.map(|(verdict, gpu)| {
            (
                (
                    verdict.outcome,
                    verdict.served == 0,
                    news(verdict.floor, &gpu),
                ),
                (gpu, verdict),
            )
        }));
        groups.sort_by_key(|(key, _)| *key);
        if !groups.is_empty() {
            cx.out.blank();
        }
        let mut table = cx.out.table(vec![
            Column::left("RUNS"),
            Column::wrapped("ON"),
            Column::wrapped("").optional(),
        ]);
        for ((outcome, is_unserved, floor), members) in groups {
            let gpus: Vec<_> = members.iter().map(|(gpu, _)| gpu.clone()).collect();
            let most = members
                .iter()
                .map(|(_, verdict)| (verdict.served, verdict.total))
                .max()
                .unwrap_or_default();
            let (word, remark) = match outcome {
                Outcome::None if is_unserved => {
                    (Entry("not at all".into(), Tone::Bad), String::new())
                }
                Outcome::None => (
                    Entry("only in part".into(), Tone::Bad),
                    format!("at most {} of {} containers load", most.0, most.1),
                ),
                Outcome::Native => (
                    Entry("natively".into(), Tone::Good),
                    text::join_truncated(
                        gpus.iter()
                            .filter_map(|gpu| gpu.products().first().copied()),
                        6,
                    ),
                ),
                Outcome::Link => (
                    Entry("once linked".into(), Tone::Good),
                    "from relocatable code".into(),
                ),
                Outcome::Uncertain => (
                    Entry("maybe".into(), Tone::Doubtful),
                    "it depends on the driver".into(),
                ),
                other => (Entry("by JIT".into(), outcome_cell(other).1), String::new()),
            };
            let driver = floor
                .map(|floor| format!("from driver {}", floor.describe(self.reach.is_for_windows)));
            table.row(cells![
                word,
                reach::gpu_list(&gpus),
                driver
                    .filter(|_| outcome != Outcome::Uncertain)
                    .unwrap_or(remark)
            ]);
        }
        drop(table);
        if self.reach.is_pooled() {
            cx.out.styled(
                Tone::Faint,
                "Pooled: this is all embedded or bare code, so one image that suits a GPU counts.",
            );
        }
    }
}
fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
