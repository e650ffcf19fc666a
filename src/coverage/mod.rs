//! Whether each container of a program meets one requirement of an architecture list.

use crate::arch::driver::{Driver, MinDriver};
use crate::arch::list::Requirement;
use crate::arch::runs_on::{self, Fit};
use crate::arch::{Gpu, Sm, Suffix, Target, gpus};
use crate::container::image::{Image, Kind};
use crate::container::{Container, Role};
use crate::error::Result;
use crate::select::link_unit::LinkUnit;
use crate::select::{Outcome, Policy, Query, Selection};

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules<'a> {
    pub driver: Option<&'a Driver>,
    pub allow_jit: bool,
    pub exact: bool,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// The requirement is not about this container.
    Skipped,
    Met,
    /// Met, but only by linking each time the program starts.
    LinkedAtLoad,
    /// Not met, by a container that has nothing to launch or look up.
    Harmless,
    Uncertain,
    Gap,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub status: Status,
    /// The images that the verdict rests on.
    pub images: Vec<usize>,
    pub reason: String,
    pub floor: Option<MinDriver>,
    pub error_code: Option<u32>,
    /// Whether the right image is there, and the driver is too old for it.
    pub is_driver_too_old: bool,
}

impl Finding {
    fn new(status: Status, reason: impl Into<String>) -> Self {
        Self {
            status,
            images: Vec::new(),
            reason: reason.into(),
            floor: None,
            error_code: None,
            is_driver_too_old: false,
        }
    }

    fn from_selection(selection: Selection, container: &Container, allow_jit: bool) -> Self {
        let (status, reason) = match (selection.outcome, selection.worst) {
            (_, Outcome::Link) if container.is_device_linked => {
                (Status::LinkedAtLoad, selection.reason)
            }
            (_, Outcome::Jit) if allow_jit && container.is_device_linked => {
                (Status::LinkedAtLoad, selection.reason)
            }
            (_, Outcome::Native | Outcome::Link) => (Status::Met, selection.reason),
            (_, Outcome::Jit) if allow_jit => (Status::Met, selection.reason),
            (Outcome::Uncertain, _) => (Status::Uncertain, selection.reason),
            (Outcome::Jit, _) => (
                Status::Gap,
                "only PTX fits, so it runs by JIT (--allow-jit accepts that)".into(),
            ),
            _ => (Status::Gap, selection.reason),
        };
        let is_driver_too_old = selection.outcome == Outcome::Fails;
        Self {
            status,
            images: Vec::from_iter(selection.index),
            reason,
            floor: selection.floor,
            error_code: selection.error_code,
            is_driver_too_old,
        }
    }

    /// The worse of two findings, resting on the images of both.
    fn and(self, other: Self) -> Self {
        let (mut worse, better) = if other.status > self.status {
            (other, self)
        } else {
            (self, other)
        };
        worse.images.extend(better.images);
        worse.images.sort_unstable();
        worse.images.dedup();
        worse
    }
}

/// One finding for each container of `program`, in order.
pub fn judge(
    program: &LinkUnit<'_>,
    requirement: &Requirement,
    rules: Rules<'_>,
) -> Vec<Result<Finding>> {
    let mut findings = match requirement {
        Requirement::Machine(Sm {
            suffix: Suffix::Plain | Suffix::Family,
            ..
        })
        | Requirement::Amd(_)
            if !rules.exact =>
        {
            by_selection(program, requirement, rules)
        }
        _ => by_label(program, requirement, rules),
    };
    for (container, finding) in program.containers().iter().zip(findings.iter_mut()) {
        let Ok(finding) = finding else { continue };
        let is_spare = || program.can_do_without(container);
        if !container.is_for(requirement.gpu().vendor()) {
            *finding = Finding::new(Status::Skipped, "");
        } else if finding.status > Status::Harmless && is_spare() {
            *finding = Finding::new(Status::Harmless, "it holds no kernels and no variables");
        }
    }
    findings
}

fn by_selection(
    program: &LinkUnit<'_>,
    requirement: &Requirement,
    rules: Rules<'_>,
) -> Vec<Result<Finding>> {
    let for_gpu = |gpu: &Gpu| -> Vec<Result<Finding>> {
        let selections = program
            .select(gpu, rules.driver, Policy::Load)
            .into_iter()
            .zip(program.containers());
        selections
            .map(|(selection, container)| {
                Ok(Finding::from_selection(
                    selection?,
                    container,
                    rules.allow_jit,
                ))
            })
            .collect()
    };
    // A family is not failed for a member that is newer than the driver.
    let driver_knows = |gpu: &&Gpu| {
        let floor = gpu
            .sm()
            .and_then(gpus::limits)
            .map(|limits| MinDriver::cuda(limits.first_toolkit));
        floor
            .zip(rules.driver)
            .is_none_or(|(floor, driver)| floor.is_met_by(driver, false) != Some(false))
    };
    let gpus = requirement.gpus();
    gpus[1..]
        .iter()
        .filter(driver_knows)
        .fold(for_gpu(&gpus[0]), |so_far, gpu| {
            so_far
                .into_iter()
                .zip(for_gpu(gpu))
                .map(|(a, b)| Ok(a?.and(b?)))
                .collect()
        })
}

/// The best image that answers a requirement by its label alone.
pub fn labelled(container: &Container, requirement: &Requirement, exact: bool) -> Option<usize> {
    let answers = |image: &Image| match (requirement, image.kind, &image.target) {
        (Requirement::Ptx(wanted), Kind::Ptx, Some(Target::Nvidia(sm))) if !exact => {
            match (wanted.suffix, sm.suffix) {
                (Suffix::Plain, Suffix::Plain) => sm.number <= wanted.number,
                (Suffix::Family, Suffix::Plain | Suffix::Family) => {
                    runs_on::ptx(*sm, wanted.number) == Fit::Yes
                }
                _ => sm == wanted,
            }
        }
        (Requirement::Ptx(wanted), Kind::Ptx, Some(Target::Nvidia(sm)))
        | (Requirement::Lto(wanted), Kind::LtoIr, Some(Target::Nvidia(sm)))
        | (Requirement::Machine(wanted), Kind::Cubin | Kind::Bitcode, Some(Target::Nvidia(sm))) => {
            sm == wanted
        }
        (Requirement::Amd(wanted), Kind::Amdgpu | Kind::Bitcode, Some(Target::Amd(id))) => {
            id == wanted
        }
        _ => false,
    };
    let matching = container
        .images
        .iter()
        .enumerate()
        .filter(|(_, image)| answers(image));
    matching
        .max_by_key(|&(index, image)| (!image.is_grouped(), image.sm(), std::cmp::Reverse(index)))
        .map(|(index, _)| index)
}

fn by_label(
    program: &LinkUnit<'_>,
    requirement: &Requirement,
    rules: Rules<'_>,
) -> Vec<Result<Finding>> {
    let gpu = requirement.gpu();
    let is_portable = matches!(requirement, Requirement::Ptx(_) | Requirement::Lto(_));
    // Plain PTX is asked for on behalf of later GPUs, so the driver need not know the one that it is named after.
    let loader = if is_portable {
        Gpu::from_sm(0)
    } else {
        gpu.clone()
    };
    let finding = |container: &&Container| {
        let index = match labelled(container, requirement, rules.exact) {
            _ if is_portable && container.is_device_linked => {
                return Ok(Finding::new(Status::Skipped, ""));
            }
            _ if matches!(requirement, Requirement::Lto(_))
                && container.role != Role::Relocatable
                && container.section.is_some() =>
            {
                return Ok(Finding::new(
                    Status::Gap,
                    "it is not relocatable, so it has no LTO-IR",
                ));
            }
            None if container.is_in_kpack() => {
                return Ok(Finding::new(
                    Status::Uncertain,
                    "the code was moved to a .kpack archive, which is not read",
                ));
            }
            None => {
                return Ok(Finding::new(
                    Status::Gap,
                    why_missing(container, requirement, rules.exact),
                ));
            }
            Some(index) => index,
        };
        let selection = Query {
            container,
            gpu: &loader,
            driver: rules.driver,
            policy: Policy::Load,
        }
        .load(index)?;
        let finding = Finding::from_selection(selection, container, true);
        Ok(match runs_on::group(rules.driver) {
            Fit::Maybe(doubt) if container.images[index].is_grouped() => Finding {
                status: Status::Uncertain,
                reason: doubt.into(),
                ..finding
            },
            _ => finding,
        })
    };
    let mut findings: Vec<Result<Finding>> = program.containers().iter().map(finding).collect();
    let parts = program
        .containers()
        .iter()
        .zip(&findings)
        .filter(|(container, _)| container.role == Role::Relocatable);
    if parts
        .map(|(_, finding)| {
            finding
                .as_ref()
                .is_ok_and(|finding| finding.status == Status::Met)
        })
        .reduce(|a, b| a && b)
        == Some(true)
    {
        // Another linked image that suits the GPU would be taken instead of a link at load time.
        let has_none = |container: &Container| {
            Query {
                container,
                gpu: &gpu,
                driver: rules.driver,
                policy: Policy::Load,
            }
            .contenders()
            .is_empty()
        };
        for (container, finding) in program.containers().iter().zip(&mut findings) {
            if container.is_device_linked && !is_portable && has_none(container) {
                let reason = format!(
                    "no linked image is for {requirement}, so the relocatable code is linked at load time"
                );
                *finding = Ok(Finding::new(Status::LinkedAtLoad, reason));
            }
        }
    }
    findings
}

fn why_missing(container: &Container, requirement: &Requirement, exact: bool) -> String {
    let ptx = container
        .images
        .iter()
        .filter(|image| image.kind == Kind::Ptx)
        .filter_map(Image::sm);
    let newest = container
        .images
        .iter()
        .filter(|image| image.kind == Kind::Cubin)
        .filter_map(Image::sm)
        .max();
    match (
        requirement,
        ptx.min_by_key(|sm| (sm.suffix, sm.number)),
        newest,
    ) {
        (Requirement::Ptx(wanted), ..) if exact || wanted.suffix == Suffix::Specific => {
            format!("no image is labelled {requirement}")
        }
        (Requirement::Ptx(_), Some(sm), _) => {
            format!("its PTX, compute_{sm}, runs on {}", runs_on::ptx_reach(sm))
        }
        (Requirement::Ptx(_), None, Some(newest)) => {
            format!("no PTX: GPUs after {}.x cannot run it", newest.number / 10)
        }
        (Requirement::Ptx(_), None, None) => "no PTX".into(),
        _ => format!("no image is labelled {requirement}"),
    }
}
