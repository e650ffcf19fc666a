//! From machine code to text, through nvdisasm or llvm-objdump.

mod llvm_objdump;
mod nvdisasm;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::tool_failed;
use crate::container::Image;
use crate::error::{Error, Result};
use crate::module::{Kind, text_cubin};
use crate::output;

/// Disassembles single functions of cubins and AMD code objects.
///
/// ```no_run
/// use fatbinkit::{HostFile, ReadOptions, Source, toolchain::Disassembler};
///
/// let file = HostFile::read(Source::open("samples/libdemo.so")?, &ReadOptions::default());
/// let cubin = &file.containers()[0].images()[0];
/// for line in &Disassembler::default().disassemble(cubin, &["ka"])?[0] {
///     println!("{}", line.text);
/// }
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Disassembler {
    /// The nvdisasm to use. Otherwise, the first that reads the code: see [`find`](super::find).
    pub nvdisasm: Option<PathBuf>,
    /// The llvm-objdump to use. Otherwise, the first on `PATH` or in ROCm that reads the code.
    pub llvm_objdump: Option<PathBuf>,
    /// Name the targets of branches and calls. Otherwise they are addresses, as in cuobjdump.
    pub labels: bool,
    /// Fill in [`Line::source`]. nvdisasm gives that only together with labels.
    pub source_lines: bool,
}

/// One line of a function's code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// An instruction's offset in its function. `None` for a label, and in PTX.
    pub address: Option<u64>,
    /// As the tool spells it, without the address and the encoding. A label ends with a colon.
    pub text: String,
    /// What it was compiled from, if that was asked for and the image records it.
    pub source: Option<SourceLine>,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path on the machine that compiled it.
    pub file: String,
    /// From 1.
    pub line: u32,
}

impl Line {
    fn label(text: String) -> Self {
        Self {
            address: None,
            text,
            source: None,
        }
    }
}

impl Disassembler {
    /// The code of each function with one of these mangled names, in their order.
    ///
    /// nvdisasm takes a third of a second to start, so ask for all of an image's functions at once.
    pub fn disassemble(&self, image: &Image, names: &[&str]) -> Result<Vec<Vec<Line>>> {
        let decoded = image.decode()?;
        let module = image.module_from(&decoded)?;
        let mut places = Vec::new();
        for name in names {
            let mut functions = module.functions().iter();
            let place = functions.position(|function| function.name == *name);
            places.push(place.ok_or_else(|| {
                Error::invalid(format!("the {} image has no {name}", image.label()))
            })?);
        }
        self.disassemble_decoded(image, &decoded, &places)
    }

    /// The same, for the functions at these places in the image's module.
    pub(crate) fn disassemble_decoded(
        &self,
        image: &Image,
        decoded: &[u8],
        places: &[usize],
    ) -> Result<Vec<Vec<Line>>> {
        match (image.kind(), image.sm()) {
            _ if places.is_empty() => Ok(Vec::new()),
            (Kind::Cubin, Some(sm)) if !text_cubin::is_text_cubin(decoded) => {
                nvdisasm::disassemble(self, sm, decoded, places)
            }
            (Kind::Amdgpu, _) => llvm_objdump::disassemble(self, image.label(), decoded, places),
            _ => Err(Error::unsupported(format!(
                "no disassembler reads this {} image",
                image.label()
            ))),
        }
    }
}

/// Runs each of `programs` on `input` until one succeeds, and gives what that one printed.
///
/// Each release reads only some targets, and refuses the others at once.
fn run_first_able(programs: &[PathBuf], arguments: &[OsString], input: &[u8]) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new().map_err(output::no_scratch_space)?;
    file.write_all(input).map_err(output::no_scratch_space)?;
    let file = file.into_temp_path();

    let mut result = run(&programs[0], arguments, &file);
    for program in &programs[1..] {
        result = result.or_else(|first| run(program, arguments, &file).map_err(|_| first));
    }
    result
}

fn run(program: &Path, arguments: &[OsString], input: &Path) -> Result<String> {
    let name = program.display();
    let output = Command::new(program).args(arguments).arg(input).output();
    let output = output.map_err(|error| tool_failed(format!("cannot run {name}: {error}")))?;
    if !output.status.success() {
        // Without the temporary file's name, the same failure on many images is reported once.
        let log = String::from_utf8_lossy(&output.stderr);
        let log = log.trim_end().replace(&*input.to_string_lossy(), "image");
        return Err(tool_failed(format!(
            "{name} failed ({})\n{log}",
            output.status
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A function that comes back without an instruction must not pass for an empty one.
fn require_instructions(lines: Vec<Line>, tool: &str, function: &str) -> Result<Vec<Line>> {
    if lines.iter().any(|line| line.address.is_some()) {
        Ok(lines)
    } else {
        Err(tool_failed(format!(
            "{tool} printed no code for {function}"
        )))
    }
}
