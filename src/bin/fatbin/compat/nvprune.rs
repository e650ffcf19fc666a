//! Standing in for NVIDIA's nvprune 12.9.

use std::ffi::OsString;
use std::io::{Write, stderr};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use fatbinkit::arch::{Requirement, Sm};
use fatbinkit::edit::Destination;
use fatbinkit::prune::by_label::{self, Options, Report};
use fatbinkit::text::{count, join_truncated};
use fatbinkit::{Location, output};

use super::flags::{Arguments, Flag, flag};
use super::text::{self, Level};
use crate::render::{Output, escape};

pub const PROGRAM: &str = "nvprune";
const NAMED_CONTAINERS: usize = 3;

const FLAGS: &[Flag] = &[
    flag(
        "arch",
        "arch",
        "LABEL",
        "Keep this label alone: sm_90, compute_90",
    ),
    flag(
        "generate-code",
        "gencode",
        "arch=A,code=C",
        "Keep the labels in `code`; may be repeated",
    ),
    flag(
        "include-possible-codes",
        "ipc",
        "",
        "Also keep all code that the GPU can use",
    ),
    flag(
        "no-relocatable-elf",
        "no-relocatable-elf",
        "",
        "Drop relocatable cubins",
    ),
    flag("output-file", "o", "FILE", "Write the result here"),
    flag("verbose", "v", "", "Name each file that is pruned"),
];

pub fn main(out: &Output, words: &[OsString]) -> Result<ExitCode> {
    let arguments = Arguments::parse(words, FLAGS)?;
    if arguments.has("version") {
        out.raw(text::version(PROGRAM, "12.9").as_bytes());
    } else if arguments.has("help") || arguments.is_empty() {
        let example = "nvprune -arch sm_90 libk.a -o small/libk.a";
        out.raw(text::help("nvprune [options] <file>", FLAGS, example).as_bytes());
    } else {
        prune(out, &arguments)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn prune(out: &Output, arguments: &Arguments) -> Result<()> {
    let labels = labels(out, arguments)?;
    let output = arguments.value("output-file").map(Path::new);
    let output = output.context("Must specify output file with -o option")?;
    let [input] = &arguments.files[..] else {
        bail!("Exactly one input file must be given");
    };
    let destination = match output::refuse_if_input(output, &[input]) {
        Ok(()) => Destination::File(output.to_owned()),
        // Under another name, the same file must not be replaced in its stead.
        Err(_) if output.canonicalize()? == Path::new(input).canonicalize()? => {
            Destination::InPlace
        }
        Err(error) => return Err(error.into()),
    };

    let mut options = Options::new(labels, destination);
    options.keep_usable = arguments.has("include-possible-codes");
    options.drop_relocatable_cubins = arguments.has("no-relocatable-elf");
    let report = by_label::prune(&text::session(PROGRAM), input, &options)?;

    if arguments.has("verbose") {
        for file in &report.files {
            // If standard error is closed, there is nowhere left to say so.
            let _ = writeln!(stderr(), "prune {}", escape::printable(&file_name(file)));
        }
    }
    for warning in warnings(&report) {
        text::message(out, PROGRAM, Level::Warning, &warning);
    }
    Ok(())
}

fn file_name(file: &Location) -> String {
    let mut name = file.path().display().to_string();
    for member in file.members() {
        name += &format!(":{member}");
    }
    name
}

fn warnings(report: &Report) -> Vec<String> {
    let mut warnings = Vec::new();
    if report.files.is_empty() {
        warnings.push("No registered NVIDIA device code, so the file was copied".into());
    } else if report.kept == 0 {
        warnings.push(
            "No device code that matched architecture, so stripped out all device code".into(),
        );
    } else if !report.emptied.is_empty() {
        let names = report.emptied.iter().map(|container| {
            let file = container.location.file_name();
            match &container.source_name {
                Some(source) => format!("{source} in {file}"),
                None => format!("container {} of {file}", container.number),
            }
        });
        warnings.push(format!(
            "Nothing matched in {}, whose kernels can no longer run: {}",
            count(report.emptied.len(), "container"),
            join_truncated(names, NAMED_CONTAINERS)
        ));
    }
    warnings.extend(report.result.remarks.iter().map(ToString::to_string));
    warnings
}

fn labels(out: &Output, arguments: &Arguments) -> Result<Vec<Requirement>> {
    let mut names = Vec::new();
    for specification in arguments.values("generate-code") {
        names.extend(codes(specification)?);
    }
    match arguments.value("arch") {
        None if !names.is_empty() => {}
        Some(last) if names.is_empty() => {
            if arguments.values("arch").any(|earlier| earlier != last) {
                let warning = "incompatible redefinition for option 'arch', the last value of \
                               this option was used";
                text::message(out, PROGRAM, Level::Warning, warning);
            }
            names.push(last);
        }
        _ => bail!("Either -arch or -gencode must be specified"),
    }
    names.into_iter().map(label).collect()
}

/// The values of `code` in `arch=compute_80,code=[sm_80,compute_80]`.
fn codes(specification: &str) -> Result<Vec<&str>> {
    let mut is_in_list = false;
    let parts = specification.split(|c: char| {
        is_in_list ^= matches!(c, '[' | ']' | '"');
        c == ',' && !is_in_list
    });
    let mut codes = Vec::new();
    for part in parts {
        match part.split_once('=') {
            Some(("code", list)) => codes.extend(list.trim_matches(['[', ']', '"']).split(',')),
            Some(("arch", _)) => {}
            Some((keyword, _)) => {
                bail!("Keyword '{keyword}' is not defined for option 'generate-code'")
            }
            None => bail!("'{part}' is not in 'keyword=value' format"),
        }
    }
    Ok(codes)
}

fn label(name: &str) -> Result<Requirement> {
    let (kind, target) = name.split_once('_').unwrap_or_default();
    match (kind, Sm::parse(target)) {
        ("sm", Some(sm)) => Ok(Requirement::Machine(sm)),
        ("compute", Some(sm)) => Ok(Requirement::Ptx(sm)),
        ("lto", Some(sm)) => Ok(Requirement::Lto(sm)),
        _ => bail!("Unknown arch name '{name}'"),
    }
}
