//! One part of an image as lines of text, without what only says where things lie.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, NoExpand, Regex};

use super::graph::{Graph, Mark, MarkKind, Part, Role};
use super::{Code, names, strings};
use crate::bytes;
use crate::container::Image;
use crate::error::{Error, Result};
use crate::module::{Function, Kind, Module};
use crate::toolchain::{Disassembler, Line};

const BYTES_PER_LINE: usize = 16;
const WORD_SIZE: usize = 4;
/// Integers and addresses, read as floats, are mostly outside this.
const LIKELY_FLOATS: Range<f32> = 1e-20..1e20;
/// How far before a call its return address is put in a register, at most.
const LONGEST_CALL_PREPARATION: usize = 64;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// For each of `names`: its own text, and then that of the functions and literals that it draws in.
pub(in crate::diff) fn read(
    image: &Image,
    names: &[&str],
    disassembler: &Disassembler,
) -> Result<Vec<Vec<String>>> {
    let decoded = image.decode()?;
    let Code { module, graph, .. } = Code::read(image, &decoded)?;
    let mut graph = graph.ok_or_else(|| Error::unsupported("cannot be taken apart"))?;
    let drawn_in: Vec<_> = names.iter().map(|name| graph.drawn_in_by(name)).collect();

    let mut functions: Vec<_> = drawn_in.iter().flatten().copied().collect();
    functions.retain(|&part| image.kind() != Kind::Ptx && graph.parts[part].role.is_code());
    functions.sort_unstable();
    functions.dedup();
    let places = functions
        .iter()
        .map(|&part| place_in(&module, &graph, image.kind(), part));
    let places = places.collect::<Result<Vec<_>>>()?;
    let mut disassembler = disassembler.clone();
    disassembler.labels = true;
    disassembler.source_lines = false;
    let listings = disassembler.disassemble_decoded(image, &decoded, &places)?;

    let text_of = |index: usize| {
        let part = &graph.parts[index];
        let data = bytes::range(
            &decoded,
            part.extent.start,
            part.extent.end - part.extent.start,
        );
        let data = data.unwrap_or_default();
        match functions.binary_search(&index) {
            Ok(found) => {
                let mut lines = vec![format!("{}:", names::mangled_without_hashes(&part.name))];
                lines.extend(attributes(&module.functions()[places[found]]));
                lines.extend(instructions(&graph, part, &listings[found]));
                lines
            }
            Err(_) if image.kind() == Kind::Ptx => ptx_lines(data),
            Err(_) => data_lines(part, data),
        }
    };
    let whole_text = |parts: &Vec<usize>| parts.iter().copied().flat_map(text_of).collect();
    Ok(drawn_in.iter().map(whole_text).collect())
}

fn place_in(module: &Module, graph: &Graph, kind: Kind, part: usize) -> Result<usize> {
    // Static functions of a linked cubin can share a name, but its parts are in the module's order.
    if kind == Kind::Cubin {
        return Ok(part);
    }
    let name = &graph.parts[part].name;
    let place = module
        .functions()
        .iter()
        .position(|function| function.name == *name);
    place.ok_or_else(|| Error::damaged(format!("the function {name} has no code")))
}

impl Graph {
    fn drawn_in_by(&mut self, name: &str) -> Vec<usize> {
        let is_defined = |part: &Part| !matches!(part.role, Role::Literal | Role::Extern);
        let root = self
            .parts
            .iter()
            .position(|part| is_defined(part) && part.name == name);
        let reach = root.and_then(|root| self.reach(root));
        reach.map_or_else(Vec::new, |reach| reach.drawn_in)
    }

    /// What a mark stands for, in words that survive a rebuild.
    fn describe(&self, mark: &Mark) -> String {
        let Some((part, offset)) = mark.target else {
            return "line".into();
        };
        let name = match self.parts[part].role {
            Role::Literal => "literal".into(),
            _ => names::mangled_without_hashes(&self.parts[part].name),
        };
        match offset {
            0 => name.into_owned(),
            _ => format!("{name}+{offset:#x}"),
        }
    }
}

/// What a function asks of a launch, which its instructions do not show.
fn attributes(function: &Function) -> Vec<String> {
    let parameter_bytes = function.parameters.iter().flatten();
    let parameter_bytes = parameter_bytes.map(|(offset, size)| offset.saturating_add(*size));
    let figures = [
        ("parameter_bytes", parameter_bytes.max()),
        ("max_threads", function.max_threads),
        ("required_threads", function.required_threads),
        ("registers", function.registers.map(u64::from)),
        ("shared_bytes", function.shared),
        ("stack_bytes", function.stack),
    ];
    let mut lines = Vec::new();
    for (name, figure) in figures {
        if let Some(figure @ 1..) = figure {
            lines.push(format!("    .{name} {figure}"));
        }
    }
    if let Some([x, y, z]) = function.cluster {
        lines.push(format!("    .cluster {x}, {y}, {z}"));
    }
    lines
}

fn instructions(graph: &Graph, part: &Part, listing: &[Line]) -> Vec<String> {
    let mut listing = listing.to_vec();
    let mut marks: Vec<_> = part.marks.iter().collect();
    marks.sort_by_key(|mark| mark.address);
    for line in &mut listing {
        if let Some(address) = line.address
            && let Ok(found) = marks.binary_search_by_key(&address, |mark| mark.address)
        {
            line.text = with_mark(&line.text, marks[found].kind, &graph.describe(marks[found]));
        }
    }
    name_return_addresses(&mut listing);
    // These only fill the function up to its alignment.
    while listing
        .pop_if(|last| last.text.starts_with("NOP"))
        .is_some()
    {}

    let mut lines = Vec::new();
    for line in listing {
        let margin = if line.address.is_some() { "    " } else { "" };
        // llvm-objdump repeats a branch's target as a distance from the function's start.
        let text = line.text.split(" // <").next().unwrap_or_default();
        lines.push(format!("{margin}{}", without_numbering(text)));
    }
    lines
}

fn with_mark(instruction: &str, kind: MarkKind, target: &str) -> String {
    static BANK_OPERAND: LazyLock<Regex> = LazyLock::new(|| regex(r"c\[0x[34]\] ?\[[^\]]*\]"));
    // `HFMA2` moves a number as two halves.
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"(, (lit\()?-?[0-9][^,; ]* ?)+;?$"));

    let (operand, name) = match kind {
        MarkKind::Constant => (&BANK_OPERAND, format!("c[{target}]")),
        MarkKind::Address => (&BANK_OPERAND, format!("c[&{target}]")),
        MarkKind::AddressSlot | MarkKind::Line => (&NUMBER, format!(", <{target}> ;")),
        MarkKind::Distance => (&NUMBER, format!(", <{target}>")),
    };
    operand.replace(instruction, NoExpand(&name)).into_owned()
}

/// A caller puts the address of the instruction after its call in a register.
fn name_return_addresses(listing: &mut [Line]) {
    for call in 0..listing.len() {
        if !listing[call].text.contains("CALL.") {
            continue;
        }
        let Some(next) = listing[call + 1..].iter().find_map(|line| line.address) else {
            continue;
        };
        let number = format!(" {next:#x}");
        let earlier = listing[..call].iter_mut().rev();
        for line in earlier.take(LONGEST_CALL_PREPARATION) {
            if let Some(start) = line.text.trim_end_matches([' ', ';']).strip_suffix(&number)
                && start.contains("MOV")
            {
                line.text = format!("{start} <return> ;");
                break;
            }
        }
    }
}

/// Without hashes, and without the numbers that the compiler counts through a whole file.
fn without_numbering(text: &str) -> String {
    static COUNTED: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(\$str)\$[0-9]+|(__unnamed_|\$__internal_|__local_depot)[0-9]+"));
    let text = names::mangled_without_hashes(text);
    let prefix = |found: &Captures<'_>| {
        found
            .get(1)
            .or(found.get(2))
            .map_or("", |prefix| prefix.as_str())
            .to_owned()
    };
    COUNTED.replace_all(&text, prefix).into_owned()
}

fn ptx_lines(text: &[u8]) -> Vec<String> {
    let text = bytes::text(text);
    let is_in_word = |character: char| character.is_alphanumeric() || "_$".contains(character);
    let instructions = text.lines().filter(|line| !line.trim_end().ends_with(':'));
    let words: HashSet<_> = instructions
        .flat_map(|line| line.split(|each| !is_in_word(each)))
        .collect();

    let mut lines = Vec::new();
    for line in text.lines() {
        let code = line.split("//").next().unwrap_or_default();
        let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_unused_label = code
            .strip_suffix(':')
            .is_some_and(|label| label.starts_with("$L") && !words.contains(label));
        if !code.is_empty() && !code.starts_with(".loc ") && !is_unused_label {
            let is_instruction = code.ends_with([';', ',']) && !lines.is_empty();
            let margin = if is_instruction { "    " } else { "" };
            lines.push(format!("{margin}{}", without_numbering(&code)));
        }
    }
    lines
}

/// A string as it is, and anything else as little-endian words.
fn data_lines(part: &Part, data: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    if part.role == Role::Literal {
        let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        match data.split_last() {
            None => return lines,
            Some((0, string)) if string.iter().all(is_text) => {
                let string = strings::without_paths(data);
                return vec![format!(
                    "literal: \"{}\"",
                    bytes::until_nul(&string).escape_ascii()
                )];
            }
            Some(_) => lines.push("literal:".into()),
        }
    } else {
        lines.push(format!(
            "{}: {} bytes",
            names::mangled_without_hashes(&part.name),
            part.size
        ));
    }
    if let Some(storage) = part.storage {
        lines.push(format!("    .align {}", storage.alignment));
        if storage.is_managed {
            lines.push("    .managed".into());
        }
    }
    for (index, row) in data.chunks(BYTES_PER_LINE).enumerate() {
        let word = |word: &[u8]| {
            word.iter()
                .rev()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>()
        };
        let words: Vec<_> = row.chunks(WORD_SIZE).map(word).collect();
        let mut line = format!("    +{:#06x}  {}", index * BYTES_PER_LINE, words.join(" "));
        if let Some(floats) = as_floats(row) {
            line += &format!("  // as float: {floats}");
        }
        lines.push(line);
    }
    lines
}

/// A variable's type is not recorded, so this is given only where each word is a likely float.
fn as_floats(row: &[u8]) -> Option<String> {
    let (words, rest) = row.as_chunks::<WORD_SIZE>();
    let floats = || words.iter().map(|&word| f32::from_le_bytes(word));
    let is_likely = |float: f32| LIKELY_FLOATS.contains(&float.abs());
    let all_are_likely = rest.is_empty()
        && floats().any(is_likely)
        && floats().all(|float| is_likely(float) || float.to_bits() == 0);
    let texts: Vec<_> = floats().map(|float| format!("{float:?}")).collect();
    all_are_likely.then(|| texts.join(" "))
}
