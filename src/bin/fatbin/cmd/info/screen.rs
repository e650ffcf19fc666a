//! The one screen that `info` prints for each path.

use std::cmp::Reverse;
use std::path::Path;

use fatbinkit::arch::MinDriver;
use fatbinkit::coverage::GpuSupport;
use fatbinkit::summary::{Build, Totals};
use fatbinkit::text::{count, join_truncated, with_commas};
use fatbinkit::{Kind, Label, Outcome};

use super::container::identity;
use crate::cells;
use crate::console::Console;
use crate::render::units::{join, percent, size};
use crate::render::{Cell, Column, Table, Tone, group_by, styled, wording};

const LISTED_FILES: usize = 3;
const LISTED_DESCRIPTORS: usize = 3;
const LISTED_KERNELS: usize = 6;
const LISTED_PRODUCTS: usize = 6;

pub(super) fn print(console: &Console, build: &Build, path: &Path) {
    let out = &console.out;
    let totals = Totals::sum(build.targets.values());
    out.styled(Tone::Heading, &title(build, path));
    out.fields(overview(console, build, &totals, path));
    out.blank();
    print_targets(console, build, &totals);
    print_gpus(console, build);

    let descriptors = build
        .containers
        .iter()
        .filter(|detail| detail.descriptor.is_some());
    for detail in descriptors.take(console.at_most(LISTED_DESCRIPTORS)) {
        out.blank();
        out.fields(identity(detail));
    }
}

fn size_of_binaries(build: &Build) -> u64 {
    build.binaries.iter().map(|binary| binary.size).sum()
}

fn title(build: &Build, path: &Path) -> String {
    let size = size(size_of_binaries(build));
    let [only] = &build.binaries[..] else {
        return format!(
            "{}: {} files with device code, {size}",
            path.display(),
            build.binaries.len()
        );
    };
    match only.members {
        Some(members) => format!(
            "{}: archive of {} ({}), {size}",
            only.location,
            count(members, "member"),
            only.host
        ),
        None => format!("{}: {}, {size}", only.location, only.host),
    }
}

fn overview(
    console: &Console,
    build: &Build,
    totals: &Totals,
    path: &Path,
) -> Vec<(&'static str, String)> {
    let roles = build
        .roles
        .iter()
        .map(|(role, &containers)| format!("{} {}", with_commas(containers as u64), role.name()));
    let codecs = join(totals.compressions.iter().map(|codec| codec.name()));
    let device_code = format!(
        "{} ({}), {} unpacked; compression: {}",
        size(totals.stored_size),
        percent(totals.stored_size, size_of_binaries(build)),
        size(totals.size),
        if codecs.is_empty() { "none" } else { &codecs },
    );
    let mut fields = vec![
        ("Files", largest_files(console, build, path)),
        (
            "Containers",
            format!("{}; {}", join(roles), count(totals.images, "image")),
        ),
        ("Device code", device_code),
        ("Built as", built_as(build, totals)),
        (
            "Kernels",
            join_truncated(&build.bare_kernels, LISTED_KERNELS),
        ),
        ("Oldest driver", join(build.support.oldest_driver)),
    ];
    fields.retain(|(_, value)| !value.is_empty());
    if let ([_], [only]) = (&build.binaries[..], &build.containers[..])
        && only.descriptor.is_none()
    {
        fields.extend(identity(only));
    }
    fields
}

/// Empty for a single file, which the title names.
fn largest_files(console: &Console, build: &Build, path: &Path) -> String {
    if build.binaries.len() == 1 {
        return String::new();
    }
    let mut binaries: Vec<_> = build.binaries.iter().collect();
    binaries.sort_by_key(|binary| Reverse(binary.stored_size));
    let mut files = Vec::new();
    for binary in binaries {
        let name = if console.verbose {
            binary.location.relative_to(path)
        } else {
            binary.location.file_name()
        };
        files.push(format!("{name} ({})", size(binary.stored_size)));
    }
    join_truncated(files, console.at_most(LISTED_FILES))
}

fn stages(totals: &Totals) -> String {
    join(totals.stages.iter().map(|stage| stage.name()))
}

fn debug_levels(totals: &Totals) -> String {
    join(totals.debug.iter().map(|level| level.name()))
}

fn built_as(build: &Build, totals: &Totals) -> String {
    let mut clauses = Vec::new();
    for (prefix, values) in [
        ("CUDA ", join(&totals.toolkits)),
        ("", stages(totals)),
        ("debug info: ", debug_levels(totals)),
    ] {
        if !values.is_empty() {
            clauses.push(format!("{prefix}{values}"));
        }
    }
    let sampled = if build.is_sampled {
        " (sampled; -v reads all)"
    } else {
        ""
    };
    clauses.join("; ") + sampled
}

fn print_targets(console: &Console, build: &Build, all: &Totals) {
    // One toolkit for every target has been named in the overview.
    let shows_toolkits = console.verbose || all.toolkits.len() > 1;
    let columns = vec![
        Column::left("TARGET"),
        Column::right("IMAGES"),
        Column::right("STORED"),
        Column::right("UNPACKED"),
        Column::wrapped("PTX").optional(),
        Column::wrapped("CUDA").optional().shown_if(shows_toolkits),
        Column::wrapped("FROM").optional(),
        Column::wrapped("STAGE")
            .optional()
            .shown_if(console.verbose),
        Column::left("DEBUG").optional(),
    ];
    let mut table = Table::new(&console.out, columns);
    for (label, totals) in &build.targets {
        let is_from_own_ptx = totals
            .virtual_sms
            .iter()
            .copied()
            .eq(label.sm().map(|sm| sm.number));
        let mut compiled_from = String::new();
        if console.verbose || !is_from_own_ptx {
            compiled_from = join(
                totals
                    .virtual_sms
                    .iter()
                    .map(|number| format!("compute_{number}")),
            );
        }
        table.row(cells![
            target_name(label),
            with_commas(totals.images as u64),
            size(totals.stored_size),
            size(totals.size),
            join(&totals.ptx_versions),
            join(&totals.toolkits),
            compiled_from,
            stages(totals),
            debug_levels(totals),
        ]);
    }
    table.finish();
}

fn target_name(label: &Label) -> String {
    let spelling_shows_kind = matches!(
        label.kind,
        Kind::Cubin | Kind::Ptx | Kind::LtoIr | Kind::TileIr | Kind::Amdgpu
    );
    match label.arch() {
        Some(arch) if !spelling_shows_kind => format!("{arch} ({})", label.kind.name()),
        _ => label.to_string(),
    }
}

/// What GPUs must have in common to share a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Answer {
    outcome: Outcome,
    gets_nothing: bool,
    newer_driver: Option<MinDriver>,
}

impl Answer {
    fn of(support: &GpuSupport, oldest_driver: Option<MinDriver>) -> Self {
        // A GPU that is newer than the oldest driver needs a newer one anyway.
        let first_toolkit = support
            .gpu
            .hardware()
            .map(|hardware| hardware.first_toolkit);
        let is_news = |driver: &MinDriver| {
            Some(*driver) > oldest_driver && Some(driver.cuda()) > first_toolkit
        };
        Self {
            outcome: support.outcome,
            gets_nothing: support.served == 0,
            newer_driver: support.min_driver.filter(is_news),
        }
    }

    fn cell(self) -> Cell {
        match self.outcome {
            Outcome::Native => styled("natively", Tone::Good),
            Outcome::Link => styled("once linked", Tone::Good),
            Outcome::Jit => styled("by JIT", Tone::Doubtful),
            Outcome::Uncertain => styled("maybe", Tone::Doubtful),
            _ if self.gets_nothing => styled("not at all", Tone::Bad),
            _ => styled("only in part", Tone::Bad),
        }
    }

    fn remark(self, build: &Build, members: &[&GpuSupport]) -> String {
        match (self.outcome, self.newer_driver) {
            (Outcome::Uncertain, _) => doubt(build).into(),
            (_, Some(driver)) => format!("from driver {driver}"),
            (Outcome::Native, _) => {
                let products = members
                    .iter()
                    .filter_map(|support| support.gpu.products().first().copied());
                join_truncated(products, LISTED_PRODUCTS)
            }
            (Outcome::Link, _) => "from relocatable code".into(),
            (Outcome::None, _) if !self.gets_nothing => {
                let (served, total) = members
                    .iter()
                    .map(|support| (support.served, support.total))
                    .max()
                    .unwrap_or_default();
                format!("at most {served} of {total} containers load")
            }
            _ => String::new(),
        }
    }
}

/// Why some GPUs only maybe run the build.
fn doubt(build: &Build) -> &'static str {
    let is_for_optix = |label: &Label| label.kind == Kind::OptixIr;
    if build.targets.keys().all(is_for_optix) {
        "OptiX compiles it, not the driver"
    } else if build.targets.keys().any(is_for_optix) {
        "it depends on the driver, or on OptiX"
    } else {
        "it depends on the driver"
    }
}

fn print_gpus(console: &Console, build: &Build) {
    let support = &build.support;
    if support.gpus.is_empty() {
        return;
    }
    let mut groups = group_by(&support.gpus, |gpu| Answer::of(gpu, support.oldest_driver));
    groups.sort_by_key(|(answer, _)| *answer);

    console.out.blank();
    let columns = vec![
        Column::left("RUNS"),
        Column::wrapped("ON"),
        Column::wrapped("").optional(),
    ];
    let mut table = Table::new(&console.out, columns);
    for (answer, members) in groups {
        let gpus: Vec<_> = members.iter().map(|member| member.gpu.clone()).collect();
        table.row(cells![
            answer.cell(),
            wording::gpu_list(&gpus),
            answer.remark(build, &members)
        ]);
    }
    table.finish();
    if support.is_pooled {
        console.out.styled(
            Tone::Faint,
            "Pooled: this is all embedded or bare code, so one image that suits a GPU counts.",
        );
    }
}
