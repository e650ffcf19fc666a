//! The words for a symbol's fields, which `-symbols` shares, and the symbol table of `-elf`.

use std::io::{self, Write};

use fatbinkit::raw::CubinSymbol;

use super::Page;

/// The names of a symbol's fields, by their ELF values.
const STANDARD_KINDS: [&str; 6] = ["NOTYPE", "OBJECT", "FUNC", "SECTION", "FILE", "COMMON"];
const BINDINGS: [&str; 3] = ["LOCAL", "GLOBAL", "WEAK"];
const VISIBILITIES: [&str; 4] = ["DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED"];
const MEMORY_SPACES: [&str; 6] = [
    "",
    "GLOBAL",
    "SHARED",
    "LOCAL",
    "CONSTANT",
    "RESERVED_SHARED",
];
const OBSCURE: u8 = 0x08;

pub fn kind(symbol: &CubinSymbol<'_>) -> &'static str {
    match symbol.kind {
        CubinSymbol::TEXTURE => "CUDA_TEXTURE",
        CubinSymbol::SAMPLER => "CUDA_SAMPLER",
        CubinSymbol::SURFACE => "CUDA_SURFACE",
        CubinSymbol::OBJECT => "CUDA_OBJECT",
        standard => STANDARD_KINDS.get(usize::from(standard)).unwrap_or(&"?"),
    }
}

pub fn binding(symbol: &CubinSymbol<'_>) -> &'static str {
    BINDINGS.get(usize::from(symbol.binding)).unwrap_or(&"?")
}

pub fn visibility(symbol: &CubinSymbol<'_>) -> &'static str {
    VISIBILITIES[usize::from(symbol.visibility())]
}

/// Its memory space and its flags. Empty if it has neither.
pub fn marks(symbol: &CubinSymbol<'_>) -> String {
    let space = MEMORY_SPACES.get(usize::from(symbol.memory_space()));
    let mut marks = Vec::from_iter(space.copied().filter(|space| !space.is_empty()));
    let is_variable = matches!(kind(symbol), "OBJECT" | "CUDA_OBJECT");
    for (flag, name) in [
        (
            CubinSymbol::ENTRY,
            if is_variable {
                "UNIFIED_OBJECT"
            } else {
                "ENTRY"
            },
        ),
        (CubinSymbol::MANAGED, "MANAGED"),
        (OBSCURE, "OBSCURE"),
    ] {
        if symbol.other & flag != 0 {
            marks.push(name);
        }
    }
    marks.join("|")
}

/// As C's `%#x` has it.
fn hex(number: u64) -> String {
    match number {
        0 => "0".into(),
        _ => format!("{number:#x}"),
    }
}

pub(super) fn print_table(symbols: &[CubinSymbol<'_>], page: &mut Page) -> io::Result<()> {
    let titles = [
        "Num", "Value", "Size", "Type", "Bind", "Vis", "Other", "Ndx",
    ];
    print_row(titles, b"Name", page)?;
    for (index, symbol) in symbols.iter().enumerate() {
        let marks = marks(symbol);
        let cells: [&str; 8] = [
            &hex(index as u64),
            &hex(symbol.value),
            &hex(symbol.size),
            kind(symbol),
            binding(symbol),
            visibility(symbol),
            if marks.is_empty() { "-" } else { &marks },
            &hex(symbol.section.into()),
        ];
        let name = if symbol.name.is_empty() {
            b"(null)"
        } else {
            symbol.name
        };
        print_row(cells, name, page)?;
    }
    Ok(())
}

fn print_row(cells: [&str; 8], name: &[u8], page: &mut Page) -> io::Result<()> {
    let [
        index,
        value,
        size,
        kind,
        binding,
        visibility,
        marks,
        section,
    ] = cells;
    write!(page, "{index:>6} {value:>16} {size:>16}  ")?;
    write!(
        page,
        "{kind:<14}{binding:<8}{visibility:<11}{marks:<34}{section:>6}  "
    )?;
    page.put(&[name, b"\n"])
}
