//! The screen of `fatbin doctor`: a row for each package, and then what to do about each cause.

use std::collections::BTreeSet;
use std::path::PathBuf;

use fatbinkit::arch::{Sm, Vendor};
use fatbinkit::doctor::{Cause, GpuReport, Library, Options, Package, Remedy, Report, Verdict};
use fatbinkit::text::{count, join_truncated};
use fatbinkit::{Gpu, Label, Reason};

use super::rows;
use crate::cells;
use crate::console::Console;
use crate::render::offer::Offer;
use crate::render::{Cell, Column, Format, Table, Tone, distinct, group_by, styled, units};

const NAMES_SHOWN: usize = 3;

pub fn print(console: &Console, report: &Report, paths: &[PathBuf], options: &Options) {
    let answered = report.gpus.iter().filter(|gpu| !gpu.packages.is_empty());
    for (position, answer) in answered.enumerate() {
        if position > 0 {
            console.out.blank();
        }
        let title = title(&answer.gpu, paths, options);
        console.out.styled(Tone::Heading, &title);
        packages(console, answer);
        if console.verbose {
            libraries(console, answer, paths);
        }
        causes(console, answer);
        console.out.blank();
        conclusion(console, report, answer);
        offer_compiling(console, answer, options);
        if answer.packages[0].verdict != Verdict::Fails {
            where_else_to_look(console, answer);
        }
    }
    if console.out.format == Format::Markdown && report.has_device_code {
        let version = env!("CARGO_PKG_VERSION");
        console.out.line(&format!("From fatbin doctor {version}."));
    }
}

fn title(gpu: &Gpu, paths: &[PathBuf], options: &Options) -> String {
    let mut subjects = units::strings(paths.iter().map(|path| path.display()));
    subjects.extend(options.pid.map(|pid| format!("Process {pid}")));
    let mut title = format!("{} on {gpu}", join_truncated(subjects, NAMES_SHOWN));
    if let Some(hardware) = gpu.hardware() {
        title += &format!(" ({})", hardware.family);
    }
    match &options.driver {
        Some(driver) if gpu.sm().is_some() => title + &format!(", driver {driver}"),
        _ => title,
    }
}

fn verdict_cell(verdict: Verdict) -> Cell {
    match verdict {
        Verdict::Ok => styled("ok", Tone::Good),
        Verdict::Fails => styled("FAILS", Tone::Bad),
        other => styled(other.name(), Tone::Doubtful),
    }
}

fn packages(console: &Console, answer: &GpuReport) {
    let columns = vec![
        Column::path("PACKAGE"),
        Column::left("VERSION").optional(),
        Column::left("VERDICT"),
        Column::wrapped("WHY").optional(),
    ];
    let mut table = Table::new(&console.out, columns);
    for package in &answer.packages {
        let why = match (package.verdict, package.culprit()) {
            (_, None) => String::new(),
            (Verdict::Partial, Some(_)) => {
                let names = package.suspects().map(|one| one.location.file_name());
                format!("suspect: {}", join_truncated(names, 1))
            }
            (_, Some((library, _))) => in_brief(library, package.jit_size),
        };
        table.row(cells![
            &package.name,
            units::or_dash(package.version.as_ref()),
            verdict_cell(package.verdict),
            why,
        ]);
    }
    table.finish();
}

fn libraries(console: &Console, answer: &GpuReport, paths: &[PathBuf]) {
    console.out.blank();
    let columns = vec![
        Column::path("LIBRARY"),
        Column::left("VERDICT"),
        Column::right("SERVED"),
        Column::left("WHY").optional(),
    ];
    let mut table = Table::listing(&console.out, columns);
    for library in answer.packages.iter().flat_map(|one| &one.libraries) {
        let name = match paths {
            [only] if library.location.path().starts_with(only) => {
                library.location.relative_to(only)
            }
            _ => library.location.to_string(),
        };
        let name = name.rsplit("-packages/").next().unwrap_or(&name);
        let mut why = in_brief(library, library.jit_size);
        if library.verdict == Verdict::Ok && !why.is_empty() {
            why = format!("in part: {why}");
        }
        let served = format!("{}/{}", library.served, library.total);
        table.row(cells![name, verdict_cell(library.verdict), served, why]);
    }
    table.finish();
}

/// A library's cause in a few words.
fn in_brief(library: &Library, jit_size: u64) -> String {
    let Some(diagnosis) = &library.diagnosis else {
        return String::new();
    };
    match &diagnosis.remedy {
        Some(Remedy::BuildForVendor(Vendor::Amd)) => return "built for CUDA".into(),
        Some(Remedy::BuildForVendor(Vendor::Nvidia)) => return "built for ROCm".into(),
        _ => {}
    }
    match &diagnosis.cause {
        Cause::NoCode(gpu) if !library.built_for.is_empty() => {
            targets_in_brief(&library.built_for, gpu)
        }
        Cause::Refused(Reason::DriverTooOld { needs, .. }) => {
            format!("needs driver {}", needs.number())
        }
        Cause::Refused(Reason::DriverTooNew { .. }) => "the driver is too new".into(),
        Cause::Refused(Reason::PastLastDriver { .. }) => "too new for this GPU".into(),
        Cause::Damaged(_) => "damaged".into(),
        Cause::Stale { kernels, .. } => count(*kernels, "stale kernel"),
        Cause::InDoubt(_) => "may not run".into(),
        Cause::OnlyPtx(gpu) => format!("compiles {}", rows::jit_load(gpu, jit_size)),
        other => other.to_string(),
    }
}

/// `built for 7.0, 8.0`, or `built for 7.5 to 12.1` where the GPU lies outside that range.
fn targets_in_brief(labels: &[Label], gpu: &Gpu) -> String {
    let numbers: BTreeSet<_> = labels
        .iter()
        .filter_map(Label::sm)
        .map(|sm| sm.number)
        .collect();
    let dotted = |number: &u32| Sm::plain(*number).dotted();
    let (Some(first), Some(last)) = (numbers.first(), numbers.last()) else {
        // AMD's names are long, and have no order.
        return match labels {
            [only] => format!("built for {only}"),
            _ => format!("no code for {gpu}"),
        };
    };
    if gpu.sm().is_some_and(|sm| (first..=last).contains(&&sm)) {
        format!("no code for {gpu}")
    } else if numbers.len() <= NAMES_SHOWN {
        format!("built for {}", units::join(numbers.iter().map(dotted)))
    } else {
        format!("built for {} to {}", dotted(first), dotted(last))
    }
}

/// One paragraph for each cause. Packages that share their cause and their remedy share it.
fn causes(console: &Console, answer: &GpuReport) {
    let worst = answer.packages[0].verdict;
    let mut explained = Vec::new();
    for package in &answer.packages {
        // Beside a failure, the rest is noise.
        let is_shown = console.verbose
            || (package.verdict > Verdict::Jit
                && (package.verdict == Verdict::Fails || worst != Verdict::Fails));
        if let Some((library, diagnosis)) = package.culprit().filter(|_| is_shown) {
            explained.push((package, library, diagnosis));
        }
    }

    let groups = group_by(explained, |(package, _, diagnosis)| {
        (package.verdict, diagnosis.cause.name(), &diagnosis.remedy)
    });
    for ((verdict, _, remedy), members) in groups {
        let (package, library, diagnosis) = members[0];
        let names = members.iter().map(|(package, ..)| &package.name);
        let names = join_truncated(names, console.at_most(NAMES_SHOWN));

        let out = &console.out;
        out.blank();
        match verdict {
            Verdict::Fails => out.styled(Tone::Bad, &format!("Fails: {names}")),
            Verdict::Partial => out.styled(Tone::Heading, &format!("Suspect: {names}")),
            Verdict::Jit => out.styled(Tone::Heading, &format!("Slow to start: {names}")),
            _ => out.styled(Tone::Heading, &format!("Uncertain: {names}")),
        }
        out.line(&format!(
            "  Why: {}",
            rows::package_reason(package, library)
        ));
        if let Some(symptom) = &diagnosis.symptom {
            let label = if verdict == Verdict::Fails {
                "You see"
            } else {
                "If it is used"
            };
            out.line(&format!("  {label}: {symptom}"));
        }
        if let Some(remedy) = remedy {
            out.line(&format!("  Fix: {remedy}"));
        }
    }
}

fn conclusion(console: &Console, report: &Report, answer: &GpuReport) {
    let with = |verdict| {
        let packages = answer.packages.iter();
        packages.filter(move |one| one.verdict == verdict)
    };
    let is_for_other_gpus = |library: &Library| {
        let cause = library.diagnosis.as_ref().map(|found| &found.cause);
        matches!(cause, Some(Cause::NoCode(_)))
    };
    let mut suspects = with(Verdict::Partial).flat_map(Package::suspects);
    let are_all_for_other_gpus = suspects.all(is_for_other_gpus);

    let (tone, text) = match answer.packages[0].verdict {
        Verdict::Fails => {
            let failing = with(Verdict::Fails).count();
            let all = count(answer.packages.len(), "package");
            (Tone::Bad, format!("Failed: {failing} of {all}."))
        }
        Verdict::Uncertain => (Tone::Doubtful, "No package is sure to fail.".into()),
        _ if !report.is_complete() => (
            Tone::Doubtful,
            "No package fails, but some files are missing or could not be read.".into(),
        ),
        Verdict::Partial if are_all_for_other_gpus => (
            Tone::Good,
            "No package fails. A suspect is often meant for other GPUs, and never used.".into(),
        ),
        Verdict::Partial => (
            Tone::Doubtful,
            "No package fails as a whole, but a suspect goes wrong if it is used.".into(),
        ),
        _ => (
            Tone::Good,
            format!("Healthy: every package has code for {}.", answer.gpu),
        ),
    };
    console.out.styled(tone, &text);
}

/// Beside a failure, a slow start is noise.
fn offer_compiling(console: &Console, answer: &GpuReport, options: &Options) {
    let has_failure = answer.packages[0].verdict == Verdict::Fails;
    let mut offer = Offer::default();
    let mut names = Vec::new();
    for package in &answer.packages {
        if package.verdict == Verdict::Ok || (has_failure && package.verdict != Verdict::Fails) {
            continue;
        }
        for library in &package.libraries {
            if library.is_cured_by_compiling && library.verdict != Verdict::Ok {
                offer.add(&library.location, &answer.gpu);
                names.push(package.name.clone());
            }
        }
    }
    let names = join_truncated(distinct(names), NAMES_SHOWN);
    let introduction = format!("This gives {names} machine code, from the PTX that is there:");
    offer.print(console, &introduction, &[], options.driver.as_ref());
}

/// A source file that missed the GPU looks like a container that is meant for another one.
fn where_else_to_look(console: &Console, answer: &GpuReport) {
    let has_gaps =
        |library: &&Library| !library.is_pooled && (1..library.total).contains(&library.served);
    let (packaged, own): (Vec<&Package>, Vec<&Package>) = answer
        .packages
        .iter()
        .partition(|package| package.version.is_some());

    // A build of the user's own seldom has a container for each GPU, so there a gap is worth a look.
    let own_with_gaps = own.iter().flat_map(|one| &one.libraries).filter(has_gaps);
    let shown: Vec<_> = own_with_gaps.take(console.at_most(1)).collect();
    let error = match answer.gpu.vendor() {
        Vendor::Amd => "hipErrorNoBinaryForGpu",
        _ => "error 209",
    };
    for library in &shown {
        console.out.line(&format!(
            "If you see {error}: {} has nothing for this GPU in {} of its {} containers, and \
             `fatbin check` names their source files.",
            library.location,
            library.total - library.served,
            library.total
        ));
    }

    let mut libraries = packaged.iter().flat_map(|one| &one.libraries);
    if shown.is_empty() && !console.verbose && libraries.any(|library| has_gaps(&library)) {
        let text = "Still failing? --verbose shows the libraries that serve this GPU only in part.";
        console.out.line(text);
    }
}
