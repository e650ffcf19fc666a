//! `prune`: the same file, for fewer GPUs.

mod confirm;
mod wheel;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use fatbinkit::internal::limits::MAX_ARCHIVE_NESTING;
use fatbinkit::internal::rewrite::keep::{self, Plan};
use fatbinkit::internal::rewrite::splice::Splice;
use fatbinkit::internal::{LinkUnit, MinDriver, Target, rewrite, with_commas};
use fatbinkit::{Archive, Compression, Gpu, HostFile, Kind, Outcome, Policy, Source};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::{Context, ExitStatus};
use crate::input::packed::ArchiveFormat;
use crate::input::{self, misfit, spool};
use crate::options::ArchList;
use crate::output::file::{self, PendingFile};
use crate::output::{Column, Entry, Record, Tone, text};
use crate::{cells, reach};

/// Drop the cubins and PTX that the listed GPUs would never take
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  fatbin prune libtorch_cuda.so --arch 9.0 -o small/libtorch_cuda.so\n  fatbin prune pkg.whl --arch \"8.0;9.0\" --keep-ptx --dry-run"
)]
pub struct Options {
    /// A fatbin, bundle, object, static or shared library, executable or wheel
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// The GPUs that must keep running what they run now
    #[arg(long, required = true, value_name = "LIST", allow_hyphen_values = true)]
    arch: Vec<String>,
    /// The file to write, or a directory to write it into
    #[arg(short, long, value_name = "OUT", required_unless_present_any = ["in_place", "dry_run"])]
    output: Option<PathBuf>,
    /// Replace the file, atomically and with its mode
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Print the saving and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also keep the best PTX for later GPUs
    #[arg(long)]
    keep_ptx: bool,
    /// Also recompress what is kept
    #[arg(long, ignore_case = true, value_parser = ["zstd", "lz4"])]
    compress: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The input's bytes.
    before: u64,
    /// The output's bytes.
    after: u64,
    /// Null with --dry-run.
    output: Option<String>,
    targets: Vec<TargetRow>,
}

#[derive(Default, Serialize, JsonSchema)]
struct TargetRow {
    arch: String,
    kept: usize,
    dropped: usize,
    dropped_size: u64,
}

impl Record for TargetRow {
    const KEY: &'static str = "targets";
}

/// Works out the pruned form of files, and keeps account.
struct Pruner<'a> {
    cx: &'a Context,
    plan: Plan,
    targets: BTreeMap<(Kind, Option<Target>), TargetRow>,
    served: BTreeSet<Gpu>,
    /// For each GPU, the containers that had nothing for it to begin with.
    gaps: BTreeMap<Gpu, usize>,
    /// The highest floor among the containers that are pruned.
    floor: Option<MinDriver>,
    untouched: usize,
}

/// A file as it was read, with names: the file itself, or the members of a static library.
type Hosts = Vec<(String, HostFile)>;

fn read_hosts(
    cx: &Context,
    name: &str,
    source: &Source,
    depth: usize,
    hosts: &mut Hosts,
) -> Result<()> {
    let Some(archive) = Archive::read(source, None) else {
        let host = HostFile::read(source.clone(), &cx.input.read);
        if let Some(error) = host.problems().first() {
            bail!("{name}: {error}");
        }
        hosts.push((name.into(), host));
        return Ok(());
    };
    ensure!(
        !archive.is_thin(),
        "{name} is a thin archive, whose members are files of their own; prune those"
    );
    ensure!(
        depth < MAX_ARCHIVE_NESTING,
        "{name}: archives are nested more than {MAX_ARCHIVE_NESTING} deep"
    );
    if let Some(error) = archive.damage() {
        bail!("{name}: {error}");
    }
    archive.members().try_for_each(|(member, content)| {
        read_hosts(cx, &format!("{name}!{member}"), &content?, depth + 1, hosts)
    })
}

impl Pruner<'_> {
    /// Gives the files as read, for the check afterwards, and the new content if there is any.
    fn prune(&mut self, name: &str, source: &Source) -> Result<(Hosts, Option<Splice>)> {
        let mut hosts = Vec::new();
        read_hosts(self.cx, name, source, 0, &mut hosts)?;
        self.account(&hosts)?;
        let content = self.rewrite(source, &mut hosts.iter())?;
        Ok((hosts, content))
    }

    /// Walks the archives again, taking each member's reading from `hosts`.
    fn rewrite<'h>(
        &self,
        source: &Source,
        hosts: &mut impl Iterator<Item = &'h (String, HostFile)>,
    ) -> Result<Option<Splice>> {
        if let Some(archive) = Archive::read(source, None) {
            let members = archive
                .members()
                .map(|(_, content)| self.rewrite(&content?, hosts))
                .collect::<Result<Vec<_>>>()?;
            let is_changed = members.iter().any(Option::is_some);
            return Ok(is_changed
                .then(|| rewrite::rebuild_archive(source, &archive, members))
                .transpose()?);
        }
        let (name, host) = hosts
            .next()
            .context("the input changed while it was read")?;
        let pruned = rewrite::prune(host, &self.plan).map_err(|error| anyhow!("{name} {error}"))?;
        Ok(pruned.map(|pruned| {
            pruned
                .notes
                .iter()
                .for_each(|note| self.cx.note(format!("{name}: {note}")));
            pruned.content
        }))
    }

    fn account(&mut self, hosts: &[(String, HostFile)]) -> Result<()> {
        let all: Vec<_> = hosts
            .iter()
            .flat_map(|(_, host)| host.containers())
            .collect();
        let (program, prunes_any) = (
            LinkUnit::new(all.clone()),
            all.iter().any(|container| self.plan.touches(container)),
        );
        for gpu in &self.plan.gpus {
            for (container, selection) in all.iter().zip(program.select(gpu, None, Policy::Load)) {
                let is_served = selection?.outcome() <= Outcome::Uncertain;
                // Embedded code counts only where there is no other.
                let counts = if reach::is_judged(container) {
                    !program.can_do_without(container)
                } else {
                    !prunes_any
                };
                if is_served && counts {
                    self.served.insert(gpu.clone());
                } else if counts && reach::is_judged(container) && container.is_for(gpu.vendor()) {
                    *self.gaps.entry(gpu.clone()).or_default() += 1;
                }
            }
        }
        for container in all {
            if !self.plan.touches(container) {
                self.untouched += 1;
                continue;
            }
            if self.plan.compress.is_some() {
                self.floor = self.floor.max(reach::oldest_floor(container)?);
            }
            for (image, is_kept) in container.images().iter().zip(self.plan.keeps(container)) {
                let row = self
                    .targets
                    .entry((image.kind(), image.target().cloned()))
                    .or_default();
                row.arch = image.arch().unwrap_or_else(|| image.kind().name().into());
                *if is_kept {
                    &mut row.kept
                } else {
                    &mut row.dropped
                } += 1;
                row.dropped_size += if is_kept { 0 } else { image.stored_size() };
            }
        }
        Ok(())
    }
}

fn destination(options: &Options) -> Result<Option<PathBuf>> {
    ensure!(
        !options.in_place || options.path.is_file(),
        "--in-place needs a regular file"
    );
    let Some(output) = &options.output else {
        return Ok(options.in_place.then(|| options.path.clone()));
    };
    let output = options
        .path
        .file_name()
        .filter(|_| output.is_dir())
        .map_or(output.clone(), |name| output.join(name));
    ensure!(
        !file::is_same_file(&output, &options.path),
        "{} is the input; use --in-place to replace it",
        output.display()
    );
    Ok(Some(output))
}

pub fn run(cx: &Context, options: &Options) -> Result<ExitStatus> {
    let name = input::display(&options.path);
    ensure!(
        !options.path.is_dir(),
        "{name} is a directory; prune takes one file at a time"
    );
    let compress = options.compress.as_ref().map(|codec| {
        if codec.eq_ignore_ascii_case("lz4") {
            Compression::Lz4
        } else {
            Compression::Zstd
        }
    });
    let plan = Plan::new(
        ArchList::new(&options.arch)?.requirements()?,
        options.keep_ptx,
        compress,
    );
    let mut pruner = Pruner {
        cx,
        plan,
        targets: BTreeMap::new(),
        served: BTreeSet::new(),
        gaps: BTreeMap::new(),
        floor: None,
        untouched: 0,
    };
    let destination = destination(options)?.filter(|_| !options.dry_run);
    let source = spool::open(&options.path).with_context(|| name.clone())?;
    let head = source.read(0, source.len().min(1024))?;
    let mut pending = destination.as_deref().map(PendingFile::new).transpose()?;
    let cannot_write = || {
        file::cannot_write(
            destination
                .as_deref()
                .unwrap_or(Path::new("a temporary file")),
        )
    };
    let after = match ArchiveFormat::of(&head) {
        Some(ArchiveFormat::Zip) => {
            let mut target = pending
                .as_ref()
                .map_or_else(tempfile::tempfile, |pending| pending.file.try_clone())?;
            wheel::prune(&mut pruner, &name, &source, &mut target)?;
            target.metadata()?.len()
        }
        Some(_) => bail!(
            "{name} is a tar archive or a compressed file, and of archives only wheels and static libraries can be pruned"
        ),
        None => {
            let (hosts, content) = pruner.prune(&name, &source)?;
            if let Some(cause) = misfit::diagnose(&name, &head, true)
                .filter(|_| hosts.len() == 1 && misfit::is_unrecognised(&hosts[0].1))
            {
                bail!("{name}: {cause}");
            }
            let content = content.unwrap_or(Splice::of(source.clone()));
            if let Some(pending) = pending.as_mut().filter(|_| pruner.unserved().is_empty()) {
                content
                    .write_to(&mut pending.file)
                    .and_then(|()| pending.file.flush())
                    .with_context(cannot_write)?;
                confirm::same_selection(
                    cx,
                    &pruner.plan,
                    &hosts,
                    &Source::from_file(pending.file.try_clone()?)?,
                )?;
            }
            content.len()
        }
    };
    if !pruner.unserved().is_empty() {
        let what = if pruner.targets.is_empty() && pruner.untouched == 0 {
            "no device code".into()
        } else {
            format!(
                "nothing in it serves {}",
                text::join_truncated(pruner.unserved(), 9)
            )
        };
        cx.out.message(
            "error",
            Tone::Bad,
            &format!("{name}: {what}, so nothing was written"),
        );
        return Ok(ExitStatus::No);
    }
    if let Some(pending) = pending {
        if let Some(metadata) = options
            .path
            .metadata()
            .ok()
            .filter(std::fs::Metadata::is_file)
        {
            pending.file.set_permissions(metadata.permissions())?;
        }
        // The only other copy is about to go.
        if options.in_place {
            pending.file.sync_all().with_context(cannot_write)?;
        }
        pending.commit()?;
    }
    pruner.print(&name, source.len(), after, destination.as_deref());
    Ok(ExitStatus::Yes)
}

impl Pruner<'_> {
    fn unserved(&self) -> Vec<String> {
        self.plan
            .gpus
            .iter()
            .filter(|gpu| !self.served.contains(gpu))
            .map(Gpu::to_string)
            .collect()
    }

    fn print(self, name: &str, before: u64, after: u64, destination: Option<&Path>) {
        let cx = self.cx;
        let unmodelled: BTreeSet<_> = self
            .targets
            .keys()
            .filter(|(kind, _)| !keep::is_modelled(*kind))
            .map(|(kind, _)| kind.name())
            .collect();
        if !unmodelled.is_empty() {
            cx.note(format!(
                "kept every {} image, since the rules for choosing them are not known",
                text::join_truncated(unmodelled, 9)
            ));
        }
        if self.untouched > 0 {
            cx.note(format!(
                "left alone {}: embedded, bare or for another vendor",
                text::count(self.untouched, "container")
            ));
        }
        for (gpu, count) in &self.gaps {
            cx.note(format!(
                "{} had nothing for {gpu} to begin with; `fatbin check` names them",
                text::count(*count, "container")
            ));
        }
        match self
            .floor
            .filter(|_| self.plan.compress == Some(Compression::Zstd))
        {
            Some(floor) if floor < MinDriver::zstd() => cx.note(format!(
                "zstd raises the oldest driver from {} to {}",
                floor.driver(false),
                MinDriver::zstd().describe(false)
            )),
            Some(floor) => cx.note(format!(
                "zstd needs driver {}, and the code needs {} anyway",
                MinDriver::zstd().driver(false),
                floor.driver(false)
            )),
            None => {}
        }
        let report = Report {
            before,
            after,
            output: destination.map(input::display),
            targets: self.targets.into_values().collect(),
        };
        cx.out.report(&report, &report.targets);
        let mut table = cx.out.table(vec![
            Column::left("TARGET"),
            Column::right("KEPT"),
            Column::right("DROPPED"),
            Column::right("FREED"),
        ]);
        for row in &report.targets {
            let label = Entry(
                row.arch.clone(),
                if row.kept > 0 {
                    Tone::Good
                } else {
                    Tone::Faint
                },
            );
            table.row(cells![
                label,
                with_commas(row.kept as u64),
                with_commas(row.dropped as u64),
                text::size(row.dropped_size)
            ]);
        }
        drop(table);
        cx.out.blank();
        let change = format!(
            "{} to {} ({})",
            text::size(before),
            text::size(after),
            text::percent(after, before)
        );
        cx.out.styled(
            Tone::Heading,
            &match &report.output {
                Some(output) => format!("Wrote {output}: from {change}"),
                None => format!("{name} would go from {change}; nothing was written"),
            },
        );
    }
}
