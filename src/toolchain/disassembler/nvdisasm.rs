//! Running nvdisasm, and reading what it prints.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Disassembler, Line, SourceLine, require_instructions, run_first_able, tool_failed};
use crate::arch::{Hardware, Sm, Suffix};
use crate::bytes;
use crate::error::{Error, Result};
use crate::module::cubin::Cubin;
use crate::toolchain::find::{find_all, package_of};

const TOOL: &str = "nvdisasm";
/// Without it, instructions that issue together on Maxwell and Pascal are set in braces.
const ONE_TO_A_LINE: &str = "--no-vliw";

pub(super) fn disassemble(
    options: &Disassembler,
    sm: Sm,
    cubin: &[u8],
    places: &[usize],
) -> Result<Vec<Vec<Line>>> {
    let programs = find_all(TOOL, options.nvdisasm.as_deref(), package_of(TOOL))?;
    let run = |arguments: &[OsString], input: &[u8]| {
        run_first_able(&programs, arguments, input).map_err(|error| explain(error, &programs, sm))
    };
    let parsed = Cubin::parse(cubin)?;
    let functions = parsed.functions();
    let has_labels = options.labels || options.source_lines;

    // One function needs nothing else of a cubin that may have megabytes.
    if let (&[place], false) = (places, has_labels) {
        let function = &functions[place];
        let arguments = ["--binary", &binary_name(sm), ONE_TO_A_LINE].map(OsString::from);
        let listing = run(&arguments, function.code)?;
        let lines = read_lines(listing.lines());
        return Ok(vec![require_instructions(
            lines,
            TOOL,
            &bytes::text(function.name),
        )?]);
    }

    let listed: BTreeSet<_> = places.iter().copied().collect();
    let listing = run(&arguments(options), &parsed.with_code_of(&listed))?;
    let mut sections = split_functions(&listing);
    let mut texts = HashMap::new();
    for place in listed {
        let of_that_name = sections.get_mut(&*bytes::text(functions[place].name));
        texts.insert(place, of_that_name.and_then(VecDeque::pop_front));
    }
    let read = |place: &usize| {
        let lines = read_lines(texts[place].iter().flatten().copied());
        require_instructions(lines, TOOL, &bytes::text(functions[*place].name))
    };
    places.iter().map(read).collect()
}

/// A family's code has the encoding of its first member, and CUDA 12 has no name for it.
fn binary_name(sm: Sm) -> String {
    let suffix = if sm.suffix == Suffix::Specific {
        "a"
    } else {
        ""
    };
    format!("SM{}{suffix}", sm.number)
}

fn arguments(options: &Disassembler) -> Vec<OsString> {
    let mut arguments = vec!["--print-code", "--no-dataflow", ONE_TO_A_LINE];
    if options.source_lines {
        arguments.push("--print-line-info");
    } else if !options.labels {
        // The help does not list it. cuobjdump passes it to get addresses in place of labels.
        arguments.push("-pb");
    }
    arguments.into_iter().map(OsString::from).collect()
}

/// If no installed release knows the target, says which would.
fn explain(error: Error, programs: &[PathBuf], sm: Sm) -> Error {
    if !programs.iter().all(|program| lacks(program, sm)) {
        return error;
    }
    let remedy = match Hardware::of(sm.number).map(|gpu| (gpu.first_toolkit, gpu.last_toolkit)) {
        Some((_, Some(last))) => format!(
            "install one from CUDA {last} or earlier, as with \
             `conda install -c conda-forge cuda-nvdisasm={last}`"
        ),
        Some((first, None)) => format!(
            "install one from CUDA {first} or later, as with `pip install -U nvidia-cuda-nvdisasm`"
        ),
        None => "install a newer one, as with `pip install -U nvidia-cuda-nvdisasm`".to_owned(),
    };
    let program = programs[0].display();
    tool_failed(format!("{program} does not know sm_{sm}; {remedy}"))
}

/// Whether its help lists its targets, and this is not among them.
fn lacks(program: &Path, sm: Sm) -> bool {
    let Ok(output) = Command::new(program).arg("--help").output() else {
        return false;
    };
    let help = String::from_utf8_lossy(&output.stdout);
    help.contains("'SM") && !help.contains(&format!("'SM{}'", sm.number))
}

/// The lines of each function, by name. Static functions of a linked cubin can share one.
fn split_functions(listing: &str) -> HashMap<&str, VecDeque<Vec<&str>>> {
    let mut functions: HashMap<_, VecDeque<_>> = HashMap::new();
    let mut lines = listing.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(name) = opened_function(line) {
            let own = std::iter::from_fn(|| lines.next_if(|line| opened_function(line).is_none()));
            functions.entry(name).or_default().push_back(own.collect());
        }
    }
    functions
}

fn opened_function(line: &str) -> Option<&str> {
    let line = line.trim_start();
    if let Some(section) = line.strip_prefix(".section") {
        let (name, _flags) = section.trim_start().split_once(',')?;
        return name.strip_prefix(".text.");
    }
    line.strip_prefix("Function : ")
}

fn read_lines<'a>(listing: impl Iterator<Item = &'a str>) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut source = None;
    for line in listing.map(str::trim) {
        if let Some((address, text)) = instruction(line) {
            lines.push(Line {
                address: Some(address),
                text: text.to_owned(),
                source: source.clone(),
            });
        } else if let Some(place) = source_line(line) {
            source = Some(place);
        } else if line.ends_with(':') && (line.starts_with(".L") || !lines.is_empty()) {
            // The other labels before the first instruction repeat the function's name.
            lines.push(Line::label(line.to_owned()));
        }
    }
    while lines.pop_if(|last| last.address.is_none()).is_some() {}
    lines
}

/// From `/*0040*/  STG.E [R2], R5 ;`.
fn instruction(line: &str) -> Option<(u64, &str)> {
    let (address, text) = line.strip_prefix("/*")?.split_once("*/")?;
    Some((u64::from_str_radix(address, 16).ok()?, text.trim()))
}

/// From `//## File "/src/a.cu", line 12`.
fn source_line(line: &str) -> Option<SourceLine> {
    let (file, number) = line.strip_prefix("//## File \"")?.split_once("\", line ")?;
    Some(SourceLine {
        file: file.to_owned(),
        line: number.split(' ').next()?.parse().ok()?,
    })
}
