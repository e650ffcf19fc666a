//! One library against each GPU.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::samples::{self, Sample};
use super::stale::Stale;
use super::{Diagnosis, Library, Options, Verdict};
use crate::arch::{Driver, Gpu, Requirement, Vendor};
use crate::container::Role;
use crate::coverage::cure::Cures;
use crate::coverage::{Cell, Criteria, Grid, Relevance, Status, origin};
use crate::host::HostKind;
use crate::input::{Binary, ImageRef, Task};
use crate::location::Location;
use crate::module::{Kind, Label};
use crate::select::Outcome;

/// How a file's device code reaches the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// It is in a program or a shared library.
    Linked,
    /// It is a file of its own, which some program may choose to load.
    Separate,
}

impl Form {
    /// `None` for what is never loaded: objects, static libraries and data.
    pub fn of(binary: &Binary) -> Option<Self> {
        let [file] = binary.files() else {
            return None;
        };
        match file.host().kind() {
            _ if binary.is_library() => None,
            HostKind::Linked => Some(Self::Linked),
            HostKind::Containers | HostKind::Image => Some(Self::Separate),
            HostKind::Object | HostKind::Encoded | HostKind::Other => None,
        }
    }
}

/// One file, judged.
pub(super) struct Judged {
    pub location: Location,
    /// One for each GPU. There are none if the file has no kernels.
    pub answers: Vec<Answer>,
}

#[derive(Clone)]
pub(super) struct Answer {
    pub library: Library,
    pub form: Form,
    /// The bytes of the containers that count.
    pub size: u64,
    pub is_for_other_vendor: bool,
}

impl Judged {
    pub fn of(task: &Task<'_>, binary: &Binary, form: Form, options: &Options) -> Self {
        let mut samples_by_vendor = BTreeMap::new();
        for vendor in Vendor::ALL {
            let samples = samples::take(task, binary, vendor);
            if !samples.is_empty() {
                samples_by_vendor.insert(vendor, samples);
            }
        }

        let mut answers = Vec::new();
        if let Some(any_samples) = samples_by_vendor.values().next() {
            for gpu in &options.gpus {
                let samples = samples_by_vendor.get(&gpu.vendor());
                let described = samples.unwrap_or(any_samples);
                let containers = described.iter().flat_map(|sample| &sample.containers);
                let mut library = Library::unjudged(binary.location());
                library.built_for = targets(described);
                match samples {
                    Some(samples) => judge(task, samples, gpu, options, &mut library),
                    None => library.diagnosis = Some(Diagnosis::of_other_vendor(gpu)),
                }
                answers.push(Answer {
                    library,
                    form,
                    size: containers.map(|container| container.size()).sum(),
                    is_for_other_vendor: samples.is_none(),
                });
            }
        }
        Self {
            location: binary.location().clone(),
            answers,
        }
    }
}

impl Library {
    /// It fails until it is shown to run.
    pub(super) fn unjudged(location: &Location) -> Self {
        Self {
            location: location.clone(),
            verdict: Verdict::Fails,
            served: 0,
            compiled: 0,
            total: 0,
            is_pooled: false,
            jit_size: 0,
            built_for: Vec::new(),
            diagnosis: None,
            is_cured_by_compiling: false,
        }
    }
}

fn targets(samples: &[Sample<'_>]) -> Vec<Label> {
    let mut labels = BTreeSet::new();
    for sample in samples {
        let container = sample.containers[0].get();
        if Relevance::of(container) != Relevance::Empty {
            let images = container.images.iter();
            let loadable = images.filter(|image| image.kind().has_selection_rules());
            labels.extend(loadable.map(|image| image.label.clone()));
        }
    }
    labels.into_iter().collect()
}

/// A sample that counts, and what the GPU gets from it.
struct Finding<'a> {
    /// Its place among the samples.
    position: usize,
    sample: &'a Sample<'a>,
    cell: &'a Cell,
}

impl Finding<'_> {
    fn count(&self) -> usize {
        self.sample.containers.len()
    }

    /// The image that the GPU takes, in each container that it stands for.
    fn images(&self) -> impl Iterator<Item = ImageRef<'_>> {
        let index = self.cell.selection.index();
        let containers = self.sample.containers.iter();
        containers.filter_map(move |container| Some(container.image(index?)))
    }
}

/// The findings of one library, by how they end.
#[derive(Default)]
struct Findings<'a> {
    native: Vec<Finding<'a>>,
    jit: Vec<Finding<'a>>,
    uncertain: Vec<Finding<'a>>,
    /// There is an image for the GPU, and the driver cannot load it.
    refused: Vec<Finding<'a>>,
    for_other_gpus: Vec<Finding<'a>>,
}

fn count(findings: &[Finding<'_>]) -> usize {
    findings.iter().map(Finding::count).sum()
}

/// For code that runs natively, PTX is what a device link has compiled.
fn may_be_from_older_ptx(image: &ImageRef<'_>) -> bool {
    image.kind() == Kind::Ptx || origin::may_hide_newer_code(&image.container(), image.index())
}

fn judge(
    task: &Task<'_>,
    samples: &[Sample<'_>],
    gpu: &Gpu,
    options: &Options,
    library: &mut Library,
) {
    let criteria = Criteria {
        driver: options.driver.as_ref(),
        ..Criteria::RUNS
    };
    let containers: Vec<_> = samples.iter().map(|sample| sample.containers[0]).collect();
    let grid = Grid::judge(task, &containers, &[Requirement::from(gpu)], criteria);

    let mut findings = Findings::default();
    for (position, (sample, row)) in samples.iter().zip(grid.rows()).enumerate() {
        if row.relevance == Relevance::Empty {
            continue;
        }
        library.total += sample.containers.len();
        library.is_pooled = row.relevance != Relevance::Required;
        // One that cannot be read has been reported, and becomes the library's damage.
        let Some(cell) = row.cell(0) else { continue };
        let list = match (cell.status, cell.selection.worst) {
            (Status::Uncertain, _) => &mut findings.uncertain,
            (Status::Gap, Outcome::Fails) => &mut findings.refused,
            (Status::Gap, _) => &mut findings.for_other_gpus,
            (_, Outcome::Jit) => &mut findings.jit,
            _ => &mut findings.native,
        };
        list.push(Finding {
            position,
            sample,
            cell,
        });
    }

    library.served = count(&findings.native) + count(&findings.jit) + count(&findings.uncertain);
    if library.is_pooled {
        findings.keep_only_the_best();
    }
    library.compiled = count(&findings.jit);
    let mut suspects: Vec<_> = findings.jit.iter().flat_map(Finding::images).collect();
    suspects.retain(|image| matches!(image.kind(), Kind::Ptx | Kind::Spirv));
    library.jit_size = suspects.iter().map(|image| image.size()).sum();
    let mut has_other_code = !findings.uncertain.is_empty();
    for finding in &findings.native {
        let before = suspects.len();
        suspects.extend(finding.images().filter(may_be_from_older_ptx));
        has_other_code |= suspects.len() == before;
    }
    (library.verdict, library.diagnosis) = match Stale::find(task, &suspects, gpu) {
        Some(stale) => stale.verdict(has_other_code),
        None => {
            let driver = options.driver.as_ref();
            library.is_cured_by_compiling = findings.ailing().next().is_some()
                && findings.are_cured_by(&Cures::offers(
                    &containers,
                    &Requirement::from(gpu),
                    driver,
                ));
            findings.verdict(gpu, driver)
        }
    };
}

impl Findings<'_> {
    /// A program that chooses among its containers is taken to choose well.
    fn keep_only_the_best(&mut self) {
        let mut has_better = false;
        for list in [
            &mut self.native,
            &mut self.jit,
            &mut self.uncertain,
            &mut self.refused,
        ] {
            if has_better {
                list.clear();
            }
            has_better |= !list.is_empty();
        }
    }

    fn ailing(&self) -> impl Iterator<Item = &Finding<'_>> {
        self.jit.iter().chain(&self.uncertain).chain(&self.refused)
    }

    fn are_cured_by(&self, offers: &[bool]) -> bool {
        self.ailing().all(|finding| offers[finding.position])
    }

    fn verdict(&self, gpu: &Gpu, driver: Option<&Driver>) -> (Verdict, Option<Diagnosis>) {
        let running = count(&self.native) + count(&self.jit);
        let refusal = commonest_failure(&self.refused, gpu, driver);
        if running == 0 && self.uncertain.is_empty() {
            let failure = refusal.or_else(|| commonest_failure(&self.for_other_gpus, gpu, driver));
            return (Verdict::Fails, failure);
        }
        if let Some(finding) = self.uncertain.first() {
            return Diagnosis::of_doubt(&finding.cell.selection).giving(Verdict::Uncertain);
        }
        // A few refusals are containers for another GPU whose PTX happens to fit this one.
        if count(&self.refused) >= running {
            return (Verdict::Partial, refusal);
        }
        if self.jit.is_empty() {
            return (Verdict::Ok, refusal);
        }
        // So are a few that would be compiled, in a library that has containers for each GPU.
        let is_split_by_gpu = !self.for_other_gpus.is_empty();
        if is_split_by_gpu && count(&self.native) > count(&self.jit) {
            return Diagnosis::of_jit(gpu).giving(Verdict::Ok);
        }
        Diagnosis::of_jit(gpu).giving(Verdict::Jit)
    }
}

fn commonest_failure(
    findings: &[Finding<'_>],
    gpu: &Gpu,
    driver: Option<&Driver>,
) -> Option<Diagnosis> {
    let mut counted: Vec<(Diagnosis, usize)> = Vec::new();
    // Where the driver refuses a device link, it refuses its parts too. Mending the first is enough.
    let is_part = |finding: &&Finding<'_>| {
        let is_refused = finding.cell.selection.outcome() == Outcome::Fails;
        is_refused && finding.sample.containers[0].role() == Role::Relocatable
    };
    let has_only_parts = findings.iter().all(|finding| is_part(&finding));
    for finding in findings
        .iter()
        .filter(|finding| has_only_parts || !is_part(finding))
    {
        let diagnosis = Diagnosis::of_failure(&finding.cell.selection, gpu, driver);
        let is_same = |known: &Diagnosis| {
            known.cause == diagnosis.cause && known.symptom == diagnosis.symptom
        };
        match counted.iter_mut().find(|(known, _)| is_same(known)) {
            Some((_, count)) => *count += finding.count(),
            None => counted.push((diagnosis, finding.count())),
        }
    }
    let (diagnosis, _) = counted
        .into_iter()
        .min_by_key(|(_, count)| Reverse(*count))?;
    Some(diagnosis)
}
