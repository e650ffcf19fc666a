//! `disasm` for programs.

use fatbinkit::demangle;
use fatbinkit::disasm::{Code, Line};
use schemars::JsonSchema;
use serde::Serialize;

use crate::render::Record;

/// Which function of which image it is.
#[derive(Clone, Serialize, JsonSchema)]
struct Identity {
    file: String,
    container: usize,
    index: usize,
    arch: Option<String>,
    /// Mangled.
    name: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    #[serde(flatten)]
    identity: Identity,
    demangled: String,
    source: Option<String>,
    /// `cubin`, `amdgpu` or `ptx`.
    kind: &'static str,
    is_kernel: bool,
    /// These five are as in `kernels`.
    registers: Option<u32>,
    shared: Option<u64>,
    stack: Option<u64>,
    spills: Option<u32>,
    code_size: Option<u64>,
    lines: Vec<LineRow>,
}

impl Record for Row {
    const KEY: &'static str = "kernels";
}

#[derive(Serialize, JsonSchema)]
struct LineRow {
    /// An instruction's offset in its function. Null for a label, and in PTX.
    address: Option<u64>,
    text: String,
    /// With `--lines`, where the image records them.
    source_file: Option<String>,
    source_line: Option<u32>,
}

/// A cell is no place for a whole function, so CSV has a row for each line.
#[derive(Serialize, JsonSchema)]
pub struct CsvRow {
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    line: LineRow,
}

impl Record for CsvRow {
    const KEY: &'static str = "lines";
}

impl From<&Code> for Identity {
    fn from(
        Code {
            image, function, ..
        }: &Code,
    ) -> Self {
        Self {
            file: image.container.location.to_string(),
            container: image.container.number,
            index: image.index,
            arch: image.label.arch(),
            name: function.name.clone(),
        }
    }
}

impl From<Line> for LineRow {
    fn from(line: Line) -> Self {
        let (source_file, source_line) = line.source.map(|place| (place.file, place.line)).unzip();
        Self {
            address: line.address,
            text: line.text.trim_start().to_owned(),
            source_file,
            source_line,
        }
    }
}

impl From<Code> for Row {
    fn from(code: Code) -> Self {
        let function = &code.function;
        Self {
            identity: Identity::from(&code),
            demangled: demangle::full(&function.name),
            source: code.image.container.source_name.clone(),
            kind: code.image.label.kind.name(),
            is_kernel: function.is_kernel,
            registers: function.registers,
            shared: function.shared,
            stack: function.stack,
            spills: function.spills,
            code_size: function.code_size,
            lines: code.lines.into_iter().map(LineRow::from).collect(),
        }
    }
}

impl CsvRow {
    pub fn all_of(code: Code) -> impl ExactSizeIterator<Item = Self> {
        let identity = Identity::from(&code);
        code.lines.into_iter().map(move |line| Self {
            identity: identity.clone(),
            line: line.into(),
        })
    }
}
