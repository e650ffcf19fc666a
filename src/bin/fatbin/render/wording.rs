//! The library's results in the program's words. Only these name a flag.

use fatbinkit::arch::{Doubt, Hardware, MinDriver, Sm};
use fatbinkit::check::{Cause, Finding, InstructionLack, Warning};
use fatbinkit::coverage::DefectiveKernel;
use fatbinkit::text::count;
use fatbinkit::{Error, ErrorKind, Fix, Gpu, Limit, Location, Outcome, Reason, demangle};

use super::{Cell, Tone, distinct, fit, styled, units};

fn with_hint(text: impl ToString, hint: Option<&str>) -> String {
    match hint {
        Some(hint) => format!("{}; {hint}", text.to_string()),
        None => text.to_string(),
    }
}

/// An error's cause, and what to do about it.
pub fn error(error: &Error) -> String {
    let hint = match error.kind() {
        ErrorKind::LimitExceeded(Limit::ImageSize) => "--max-image-size raises it",
        ErrorKind::LimitExceeded(Limit::UnpackedSize) => "--max-unpacked-size raises it",
        ErrorKind::LimitExceeded(Limit::Members) => "--max-members raises it",
        ErrorKind::NoRequirements => {
            "give one, as in --arch \"8.0;9.0\", or set `arch` in fatbin.toml"
        }
        ErrorKind::OutputExists => "--force replaces it",
        ErrorKind::ToolNotFound(tool) => {
            return format!("{}, or point to it with --{tool}", error.message());
        }
        // What the tool printed is shown apart.
        ErrorKind::ToolFailed => {
            return error
                .message()
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned();
        }
        _ => return error.message().to_owned(),
    };
    with_hint(error.message(), Some(hint))
}

pub fn unread_ptx(file: &Location) -> String {
    format!("{file}: it holds PTX as a plain string, which only --deep reads")
}

fn driver_hint(reason: &Reason) -> Option<&'static str> {
    match reason {
        Reason::InDoubt {
            doubt: Doubt::DesktopCubinOnJetson | Doubt::ConcatGroup,
            ..
        } => Some("pass --driver for a definite answer"),
        Reason::InDoubt {
            doubt: Doubt::UnknownAmdFeature,
            ..
        } => Some("give --arch the full name that rocminfo prints"),
        Reason::DriverNotKnown { .. } => Some("pass --driver a CUDA version for a definite answer"),
        _ => None,
    }
}

pub fn reason(reason: &Reason) -> String {
    with_hint(reason, driver_hint(reason))
}

pub fn is_cured_by_jit(cause: &Cause) -> bool {
    matches!(cause.reason(), Some(Reason::OnlyPtx | Reason::OnlySpirv))
}

pub fn cause(cause: &Cause) -> String {
    let hint = match (cause, cause.reason()) {
        (Cause::NoKernels, _) => Some("--allow-empty accepts that"),
        _ if is_cured_by_jit(cause) => Some("--allow-jit accepts that"),
        (_, reason) => reason.and_then(driver_hint),
    };
    with_hint(cause, hint)
}

pub fn fix(finding: &Finding) -> Option<String> {
    match finding.cause {
        Cause::NoDeviceCode => Some("pass --allow-empty if that is intended".into()),
        Cause::OnlyUnreadPtx => Some("pass --deep to check that PTX".into()),
        Cause::NoKernelMatches(_) => {
            let globs = finding.nearest.iter().map(|name| quoted_glob(name));
            let globs: Vec<_> = distinct(globs);
            (!globs.is_empty()).then(|| format!("did you mean {}?", globs.join(" or ")))
        }
        Cause::LacksInstruction {
            lack: InstructionLack::NotOnGpu,
            ..
        } => Some(
            "allow another class with |, or waive `require-instruction` for that kernel and arch"
                .into(),
        ),
        Cause::LacksInstruction { lack, .. } if lack.is_of_body() && finding.fix.is_none() => Some(
            "build it for that GPU, or waive `require-instruction` too if the host never launches it there"
                .into(),
        ),
        _ if finding.is_in_vendor_library && finding.fix.is_none() => Some(format!(
            "{} is a vendor's library; use a release of it that suits, or pass over it with --exclude",
            finding.binary.as_ref()?.file_name()
        )),
        Cause::Defective(_) if finding.is_failure() && finding.fix.is_none() => Some(format!(
            "look at the kernel's test of __CUDA_ARCH__, or waive `{}` if the host never launches it there",
            finding.rule
        )),
        _ => finding.fix.as_ref().map(Fix::to_string),
    }
}

/// A glob that matches the kernel of this mangled name.
fn quoted_glob(mangled: &str) -> String {
    const GLOB_COLUMNS: usize = 70;

    let name = demangle::without_parameters(mangled);
    let glob = fit::cut_middle(&name, GLOB_COLUMNS).replace('…', "*");
    format!("'{}'", glob.replace(['{', '}', '[', ']'], "?"))
}

pub fn warning(warning: &Warning) -> String {
    let hint = match warning {
        Warning::MendedSinceBaseline(_) => Some("--write-baseline updates it"),
        Warning::GoneSinceBaseline(_) => {
            Some("an [[expect]] in the config would make that a failure")
        }
        _ => None,
    };
    with_hint(warning, hint)
}

/// A sentence for the stale kernels that `gpu` gets, and one for the shadowed ones. Each kernel
/// comes with the name of its place.
pub fn defective_kernels(gpu: &Gpu, kernels: &[(String, &DefectiveKernel)]) -> Vec<String> {
    const KERNEL_COLUMNS: usize = 40;

    let (stale, shadowed): (Vec<_>, Vec<_>) =
        kernels.iter().partition(|(_, kernel)| kernel.is_stale());
    let mut sentences = Vec::new();
    for (noun, kernels) in [("stale kernel", stale), ("shadowed kernel", shadowed)] {
        if let Some((place, kernel)) = kernels.first() {
            sentences.push(format!(
                "{gpu} gets {}: {} in {place} is {}",
                count(kernels.len(), noun),
                fit::kernel_name(&kernel.name, KERNEL_COLUMNS),
                kernel.defect
            ));
        }
    }
    sentences
}

/// What compressing with zstd does to code that needs the driver `before`.
pub fn zstd_and_driver(before: MinDriver) -> String {
    let zstd = MinDriver::ZSTD;
    if before < zstd {
        format!(
            "zstd raises the oldest driver from {} to {zstd}",
            before.number()
        )
    } else {
        let [zstd, before] = [zstd, before].map(|driver| driver.number());
        format!("zstd needs driver {zstd}, and the code needs {before} anyway")
    }
}

pub fn outcome_cell(outcome: Outcome) -> Cell {
    match outcome {
        Outcome::Native => styled("native", Tone::Good),
        Outcome::Link => styled("link", Tone::Good),
        Outcome::Jit => styled("JIT", Tone::Doubtful),
        Outcome::Uncertain => styled("UNCERTAIN", Tone::Doubtful),
        Outcome::Fails => styled("FAILS", Tone::Bad),
        _ => styled("NO IMAGE", Tone::Bad),
    }
}

/// `8.0, 8.6`, with four or more known GPUs in a row as `5.0 to 7.2`.
pub fn gpu_list(gpus: &[Gpu]) -> String {
    let rank = |gpu: &Gpu| {
        Hardware::all()
            .iter()
            .position(|known| Some(known.sm) == gpu.sm())
    };
    let are_neighbours = |a: &Gpu, b: &Gpu| rank(a).is_some_and(|a| rank(b) == Some(a + 1));
    let mut words = Vec::new();
    for run in gpus.chunk_by(are_neighbours) {
        match run {
            [first, _, _, .., last] if rank(first) == Some(0) => {
                words.push(format!("up to {}", short_name(last)))
            }
            [first, _, _, .., last] => {
                words.push(format!("{} to {}", short_name(first), short_name(last)))
            }
            _ => words.extend(run.iter().map(short_name)),
        }
    }
    units::join(words)
}

fn short_name(gpu: &Gpu) -> String {
    match gpu.sm() {
        Some(sm) if !gpu.is_future() => Sm::plain(sm).dotted(),
        _ => gpu.report_name(),
    }
}
