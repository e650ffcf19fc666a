//! `disasm` for people.

use fatbinkit::disasm::{Code, Line};
use fatbinkit::text::count;
use fatbinkit::{Function, Kind, StackSize, demangle};

use crate::render::Tone;
use crate::render::units::{join, size};

/// Enough for `@!UP0`, so that the mnemonics line up.
const PREDICATE_COLUMNS: usize = 5;

/// A heading in comments, and the code.
pub(super) fn lines(code: &Code) -> Vec<(Tone, String)> {
    let name = &code.function.name;
    let demangled = demangle::full(name);
    let mut lines = vec![(Tone::Heading, format!("// {demangled}"))];
    if demangled != *name {
        lines.push((Tone::Faint, format!("// {name}")));
    }
    let container = &code.image.container;
    let label = &code.image.label;
    let place = format!("// {}, {}, {label}", container.location, container.title());
    lines.push((Tone::Faint, place));
    lines.push((
        Tone::Faint,
        format!("// {}", resources(&code.function, label.kind)),
    ));

    let mut source = None;
    for line in &code.lines {
        if let Some(place) = line.source.as_ref().filter(|place| Some(*place) != source) {
            lines.push((Tone::Good, format!("// {}:{}", place.file, place.line)));
            source = Some(place);
        }
        lines.push((Tone::Plain, text(line, label.kind)));
    }
    lines
}

/// The figures are exact and have the units of the table of kernels.
fn resources(function: &Function, kind: Kind) -> String {
    let counted = |number: Option<u32>, noun| Some(count(number? as usize, noun));
    let sized = |bytes: Option<u64>, what| Some(format!("{} B {what}", bytes?));
    let spill = match kind {
        _ if function.spills == Some(0) => "spill",
        Kind::Amdgpu => "spilled register",
        _ => "spill instruction",
    };
    let stack = match function.stack_size() {
        StackSize::Unbounded => Some("unbounded stack".to_owned()),
        _ => sized(function.stack, "stack"),
    };
    let figures = [
        counted(function.registers, "register"),
        counted(function.scalar_registers, "scalar register"),
        sized(function.shared, "shared"),
        stack,
        counted(function.spills, spill),
        function
            .code_size
            .map(|bytes| format!("{} of code", size(bytes))),
    ];
    join(figures.into_iter().flatten())
}

fn text(line: &Line, kind: Kind) -> String {
    let Some(address) = line.address else {
        return line.text.clone();
    };
    if kind != Kind::Cubin {
        return format!("  /*{address:04x}*/  {}", line.text);
    }
    let (predicate, instruction) = match line.text.split_once(' ') {
        Some(parts) if line.text.starts_with('@') => parts,
        _ => ("", line.text.as_str()),
    };
    format!("  /*{address:04x}*/ {predicate:>PREDICATE_COLUMNS$} {instruction}")
}
