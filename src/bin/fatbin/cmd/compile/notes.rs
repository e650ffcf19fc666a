//! What `compile` says on standard error.

use fatbinkit::arch::{Requirement, Sm, Suffix};
use fatbinkit::compile::{Cubin, Report, Warning};
use fatbinkit::text::base_name;

use crate::console::Console;
use crate::render::{group_by, rewriting, wording};

pub(super) fn add(console: &Console, report: &Report) {
    if !report.reading.has_device_code() {
        console.note_reading(&report.reading);
    }
    rewriting::note_some(console, &report.links_not_followed);
    if let Some(result) = &report.result {
        rewriting::note_remarks(console, result);
    }
    rewriting::note_unsupported(console, report.files.iter().map(|file| &file.status));
    rewriting::note_hard_links(console, report.split_hard_links);
    for remark in &report.remarks {
        console.note(remark);
    }
    for warning in &report.warnings {
        console.warning(&with_advice(warning));
    }
    for sentence in hollow_kernels(report) {
        console.warning(&sentence);
    }
}

/// `9.0a` names a GPU here, and whoever writes it expects the instructions of that target.
pub(super) fn warn_of_suffixes(console: &Console, report: &Report, listed: &[Requirement]) {
    for requirement in listed {
        let Requirement::Machine(wanted) = requirement else {
            continue;
        };
        let is_plain = |cubin: &&Cubin| cubin.label.sm() == Some(Sm::plain(wanted.number));
        if wanted.suffix != Suffix::Plain
            && let Some(cubin) = report.cubins.iter().find(is_plain)
        {
            console.warning(&format!(
                "{} gives {} and not {requirement}: that takes PTX built for it",
                cubin.from, cubin.label
            ));
        }
    }
}

pub(super) fn with_advice(warning: &Warning) -> String {
    match warning {
        Warning::RaisesDriver { before, .. } => format!(
            "{warning}; pass --driver {} to forbid that",
            before.number()
        ),
        Warning::HidesNewerPtx { gpu, .. } => {
            format!("{warning}; if that GPU matters, add {gpu} to --arch")
        }
        _ => warning.to_string(),
    }
}

/// For each GPU, a sentence on the kernels that the compiled PTX has no body for.
fn hollow_kernels(report: &Report) -> Vec<String> {
    let mut sentences = Vec::new();
    for (gpu, cubins) in group_by(&report.cubins, |cubin| &cubin.gpu) {
        let mut kernels = Vec::new();
        for cubin in cubins {
            let place = base_name(&cubin.container.title()).to_owned();
            let defective = cubin.defective_kernels.iter();
            kernels.extend(defective.map(|kernel| (place.clone(), kernel)));
        }
        for sentence in wording::defective_kernels(gpu, &kernels) {
            sentences.push(format!(
                "{sentence}. Compiling old PTX adds no body: only a build for {gpu} does"
            ));
        }
    }
    sentences
}
