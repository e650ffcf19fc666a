//! Running llvm-objdump on AMD code, and reading what it prints.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Disassembler, Line, SourceLine, require_instructions, run_first_able, tool_failed};
use crate::error::{Error, ErrorKind, Result};
use crate::module::Label;
use crate::module::amdgpu::{self, CodeExtent};
use crate::toolchain::find::{children, directories_in};

const TOOL: &str = "llvm-objdump";
/// Past this, the whole code object is disassembled. Windows allows a command line 32 KiB.
const LONGEST_SYMBOL_LIST: usize = 24 << 10;
const DEFAULT_ROCM_HOME: &str = "/opt/rocm";

pub(super) fn disassemble(
    options: &Disassembler,
    label: &Label,
    code_object: &[u8],
    places: &[usize],
) -> Result<Vec<Vec<Line>>> {
    let programs = find_all(options.llvm_objdump.as_deref())?;
    let extents = amdgpu::code_extents(code_object, places)?;

    let mut arguments = vec!["--disassemble".to_owned(), "--disassemble-zeroes".into()];
    if options.labels {
        arguments.push("--symbolize-operands".into());
    }
    if options.source_lines {
        arguments.push("--line-numbers".into());
    }
    let symbols = extents.iter().flat_map(|extent| extent.symbols.clone());
    let symbols = symbols.collect::<Vec<_>>().join(",");
    if symbols.len() <= LONGEST_SYMBOL_LIST {
        arguments.push(format!("--disassemble-symbols={symbols}"));
    }
    let arguments: Vec<_> = arguments.into_iter().map(OsString::from).collect();
    let listing = run_first_able(&programs, &arguments, code_object)
        .map_err(|error| explain(error, &programs[0], label))?;

    let printed = read_listing(&listing);
    let lines_of =
        |extent: &CodeExtent| require_instructions(lines_in(extent, &printed), TOOL, &extent.name);
    extents.iter().map(lines_of).collect()
}

/// Every llvm-objdump: on `PATH`, in ROCm, then Debian's `llvm-objdump-19` and the like, newest
/// first. There is at least one.
fn find_all(given: Option<&Path>) -> Result<Vec<PathBuf>> {
    let file_name = format!("{TOOL}{}", env::consts::EXE_SUFFIX);
    let mut found = match given {
        Some(directory) if directory.is_dir() => vec![directory.join(file_name)],
        Some(path) => vec![std::path::absolute(path)?],
        None => {
            let mut directories = directories_in("PATH");
            let numbered = numbered_programs(&directories);
            let mut homes = directories_in("ROCM_PATH");
            if homes.is_empty() && cfg!(unix) {
                homes.push(DEFAULT_ROCM_HOME.into());
            }
            directories.extend(homes.iter().map(|home| home.join("llvm/bin")));
            let plain = directories.iter().map(|each| each.join(&file_name));
            plain.chain(numbered).collect()
        }
    };
    found.retain(|path| path.is_file());
    if !found.is_empty() {
        return Ok(found);
    }
    let place = match given {
        Some(path) => format!("at {}", path.display()),
        None => "on PATH or in ROCM_PATH".to_owned(),
    };
    let message = format!("{TOOL} was not found {place}; install LLVM or ROCm");
    Err(Error::new(ErrorKind::ToolNotFound(TOOL), message))
}

fn numbered_programs(directories: &[PathBuf]) -> Vec<PathBuf> {
    let release = |path: &Path| -> Option<u32> {
        let name = path.file_name()?.to_str()?;
        name.strip_prefix(TOOL)?.strip_prefix('-')?.parse().ok()
    };
    let mut programs: Vec<_> = directories.iter().flat_map(|each| children(each)).collect();
    programs.retain(|path| release(path).is_some());
    programs.sort_by_key(|path| std::cmp::Reverse(release(path)));
    programs
}

/// It has no list of its processors. It says this of any that it does not know.
fn explain(error: Error, program: &Path, label: &Label) -> Error {
    if !error.message().contains("can't find target") {
        return error;
    }
    tool_failed(format!(
        "{} does not know {label}; install a newer LLVM or ROCm",
        program.display()
    ))
}

/// An instruction or a label, at its address in a section.
struct Printed<'a> {
    section: &'a str,
    address: u64,
    line: Line,
}

/// In the order of sections and addresses.
fn read_listing(listing: &str) -> Vec<Printed<'_>> {
    let mut printed = Vec::new();
    let mut section = "";
    let mut source = None;
    for text in listing.lines() {
        let (address, line) = if let Some(name) = text.strip_prefix("Disassembly of section ") {
            section = name.trim_end_matches(':');
            continue;
        } else if let Some(comment) = text.strip_prefix("; ") {
            source = source_line(comment);
            continue;
        } else if let Some((address, text)) = instruction(text) {
            let line = Line {
                address: Some(address),
                text,
                source: source.clone(),
            };
            (address, line)
        } else if let Some((address, name)) = label(text) {
            (address, Line::label(format!("{name}:")))
        } else {
            continue;
        };
        printed.push(Printed {
            section,
            address,
            line,
        });
    }
    printed.sort_by_key(|each| (each.section, each.address));
    printed
}

fn lines_in(extent: &CodeExtent, printed: &[Printed<'_>]) -> Vec<Line> {
    let start = extent.addresses.start;
    let position = |address| {
        printed.partition_point(|each| (each.section, each.address) < (&extent.section, address))
    };
    let mut lines = Vec::new();
    for each in &printed[position(start)..position(extent.addresses.end)] {
        if each.line.text.strip_suffix(':') != Some(&extent.name) {
            let mut line = each.line.clone();
            line.address = line.address.map(|address| address - start);
            lines.push(line);
        }
    }
    lines
}

/// From `s_cbranch_scc1 50  // 000000001610: BF850032 <k+0xdc>`. The target stays.
fn instruction(line: &str) -> Option<(u64, String)> {
    let (text, comment) = line.strip_prefix('\t')?.split_once("// ")?;
    let (address, encoding) = comment.split_once(':')?;
    let mut text = text.trim().to_owned();
    if let Some(target) = encoding.find('<') {
        text = format!("{text} // {}", &encoding[target..]);
    }
    Some((u64::from_str_radix(address, 16).ok()?, text))
}

/// From `0000000000001604 <loop>:`.
fn label(line: &str) -> Option<(u64, &str)> {
    let (address, name) = line.strip_suffix(">:")?.split_once(" <")?;
    Some((u64::from_str_radix(address, 16).ok()?, name))
}

/// From `/src/k.hip:12`, which may go on with a discriminator.
fn source_line(comment: &str) -> Option<SourceLine> {
    let (file, number) = comment.rsplit_once(':')?;
    Some(SourceLine {
        file: file.to_owned(),
        line: number.split(' ').next()?.parse().ok()?,
    })
}
